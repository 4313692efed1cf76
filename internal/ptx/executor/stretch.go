package executor

import (
	"github.com/hopsim/hopsim/internal/ptx/ir"
	"github.com/hopsim/hopsim/internal/ptx/regfile"
	"github.com/hopsim/hopsim/internal/ptx/scoreboard"
	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90"
)

// Most of what a kernel executes is index arithmetic on bases and strides. A warp takes a stretch of it in one step:
// first all of the values, then all of the times, and then the issue slots of each source line.

// stretches has what that needs, with an element for each pc.
type stretches struct {
	steps  []step
	values []regfile.Affine
	times  []scoreboard.Arithmetic
	places []place
	// wholes has those that a timer has needed.
	wholes    []wholeStretch
	registers int
}

// place is where an instruction stands in its stretch.
type place struct {
	// end is the pc after the stretch, or the instruction's own if it is in none. LineEnd is the same for the
	// instructions whose slots are taken together.
	end, lineEnd int32
	// slotsBefore sums the slots of the program's stretches up to here.
	slotsBefore int32
	// nextSpecial is the first pc from here on that reads a special register, or else is at least end.
	nextSpecial int32
	// special is the constant that stands for the special register which the instruction reads.
	special ir.Reg
}

// wholeStretch is the timing of the instructions from a pc to the end of its stretch.
type wholeStretch struct {
	*scoreboard.Stretch
	end   int32
	lines []sourceLine
}

// sourceLine is the issue slots of some instructions of one site, and the first of them.
type sourceLine struct {
	first *step
	slots int32
}

// appendLines appends those of the instructions of a stretch from one pc to before another.
func (all *stretches) appendLines(lines []sourceLine, pc, end int32) []sourceLine {
	for pc < end {
		next := min(all.places[pc].lineEnd, end)
		if slots := all.places[next].slotsBefore - all.places[pc].slotsBefore; slots > 0 {
			lines = append(lines, sourceLine{&all.steps[pc], slots})
		}
		pc = next
	}
	return lines
}

// findStretches prepares them. It adds a constant to the pool for each read of a special register.
func (p *Program) findStretches(zero ir.Reg) {
	n := len(p.steps)
	all := stretches{
		steps: p.steps, values: make([]regfile.Affine, n), times: make([]scoreboard.Arithmetic, n), places: make([]place, n+1),
		wholes: make([]wholeStretch, n), registers: len(p.ir.Registers),
	}
	for pc := range p.steps {
		s, at := &p.steps[pc], &all.places[pc]
		value := s.affine
		if s.Op == ir.ReadSpecial && !s.ReadsAccumulator && !s.FeedsWgmma {
			at.special = ^ir.Reg(len(p.pool.Constants))
			p.pool.Constants = append(p.pool.Constants, regfile.Value{})
			value = regfile.AffineOf(&ir.Instr{Op: ir.Move, Dst: s.Dst, Src: []ir.Reg{at.special}}, zero)
		}
		all.places[pc+1].slotsBefore = at.slotsBefore
		if value.Exact && !s.watched {
			all.values[pc] = value
			all.times[pc] = scoreboard.Arithmetic{Needs: &s.needs, To: value.To, ExtraSlots: sim.Cycles(s.extra), Slots: s.slots, Latency: s.latency}
			all.places[pc+1].slotsBefore += s.extra + int32(s.slots)
		}
	}
	all.places[n].end, all.places[n].nextSpecial = int32(n), int32(n)
	for pc := int32(n) - 1; pc >= 0; pc-- {
		at, next := &all.places[pc], &all.places[pc+1]
		at.end, at.lineEnd, at.nextSpecial = pc+1, pc+1, next.nextSpecial
		if at.special != 0 {
			at.nextSpecial = pc
		}
		switch {
		case !all.values[pc].Exact:
			at.end = pc
		case next.end > pc+1 && !p.steps[pc].guard.Present && !p.steps[pc+1].guard.Present:
			at.end = next.end
			// The machine counts more slots at once than a warp has lanes as fewer, towards its limits.
			if p.steps[pc].Site == p.steps[pc+1].Site && all.places[next.lineEnd].slotsBefore-at.slotsBefore <= sm90.WarpSize {
				at.lineEnd = next.lineEnd
			}
		}
		p.steps[pc].inStretch = at.end > pc
	}
	p.stretches = all
}

// runStretch executes the stretch at the warp's pc for as long as its values are affine, and reports whether any were.
func runStretch(w *warp, active lanes) bool {
	g, p := &w.groups, w.p
	places, first := p.stretches.places, g.PC
	end := places[first].end
	if active != g.Live || w.undefined.Any() {
		// Other lanes may be waiting at the next instruction, or its operands may have to be followed.
		end = first + 1
	}
	for pc := places[first].nextSpecial; pc < end; pc = places[pc+1].nextSpecial {
		setSpecial(w, &p.steps[pc], &p.pool.Constants[^places[pc].special])
	}
	end = first + int32(w.regs.RunAffine(p.stretches.values[first:end], active))
	if end == first {
		return false
	}
	g.PC = end
	w.chargeStretch(first, end, active)
	return true
}
