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
	steps     []step
	from      []stretch
	times     []scoreboard.Arithmetic
	registers int
	// wholes has the timing of each stretch that has run in full. It lies apart because a replay fills it in.
	wholes []wholeStretch
}

// stretch is the instructions from one pc to the end of their stretch. It has no values if that one is in none.
type stretch struct {
	values   []regfile.Affine
	specials []specialRead
	// lineLength counts the first instructions whose slots are taken together, and slots sums those of all.
	lineLength, slots int32
}

// specialRead is an instruction that reads a special register, with the constant that stands for that.
type specialRead struct {
	step     *step
	constant ir.Reg
}

// wholeStretch is the timing of a stretch of some length.
type wholeStretch struct {
	*scoreboard.Stretch
	length int32
	lines  []sourceLine
}

// sourceLine is the issue slots of some instructions of one site, and the first of them.
type sourceLine struct {
	first *step
	slots int32
}

// findStretches prepares them. It adds a constant to the pool for each read of a special register.
func (p *Program) findStretches(zero ir.Reg) {
	n := len(p.steps)
	all := stretches{p.steps, make([]stretch, n+1), make([]scoreboard.Arithmetic, n), len(p.ir.Registers), make([]wholeStretch, n)}
	values, specials := make([]regfile.Affine, n), make([]specialRead, n)
	for pc, firstSpecial := n-1, n; pc >= 0; pc-- {
		s, at, next := &p.steps[pc], &all.from[pc], all.from[pc+1]
		values[pc] = s.affine
		readsSpecial := s.Op == ir.ReadSpecial && !s.ReadsAccumulator && !s.FeedsWgmma
		s.inStretch = (s.affine.Exact || readsSpecial) && !s.watched
		if !s.inStretch {
			continue
		}
		if next.values == nil || s.guard.Present || p.steps[pc+1].guard.Present {
			next = stretch{}
		}
		specialCount := len(next.specials)
		if readsSpecial {
			constant := ^ir.Reg(len(p.pool.Constants))
			p.pool.Constants = append(p.pool.Constants, regfile.Value{})
			values[pc] = regfile.AffineOf(&ir.Instr{Op: ir.Move, Dst: s.Dst, Src: []ir.Reg{constant}}, zero)
			firstSpecial, specialCount = firstSpecial-1, specialCount+1
			specials[firstSpecial] = specialRead{s, constant}
		}
		all.times[pc] = scoreboard.Arithmetic{Needs: &s.needs, To: values[pc].To, ExtraSlots: sim.Cycles(s.extra), Slots: s.slots, Latency: s.latency}
		*at = stretch{values[pc:][:1+len(next.values)], specials[firstSpecial:][:specialCount], 1, s.extra + int32(s.slots) + next.slots}
		// The machine counts more slots at once than a warp has lanes as fewer, towards its limits.
		if next.values != nil && s.Site == p.steps[pc+1].Site && all.slotsOf(int32(pc), 1+next.lineLength) <= sm90.WarpSize {
			at.lineLength += next.lineLength
		}
	}
	p.stretches = all
}

// slotsOf sums the slots of so many instructions of a stretch, from a pc on.
func (all *stretches) slotsOf(pc, length int32) int32 {
	if int(length) == len(all.from[pc].values) {
		return all.from[pc].slots
	}
	return all.from[pc].slots - all.from[pc+length].slots
}

// appendLines appends the lines of those instructions.
func (all *stretches) appendLines(lines []sourceLine, pc, length int32) []sourceLine {
	for length > 0 {
		n := min(all.from[pc].lineLength, length)
		if slots := all.slotsOf(pc, n); slots > 0 {
			lines = append(lines, sourceLine{&all.steps[pc], slots})
		}
		pc, length = pc+n, length-n
	}
	return lines
}

// runStretch executes the stretch at the warp's pc for as long as its values are affine, and reports whether any were.
func runStretch(w *warp, active lanes) bool {
	first := w.groups.PC
	s := &w.p.stretches.from[first]
	for _, read := range s.specials {
		setSpecial(w, read.step, &w.p.pool.Constants[^read.constant])
	}
	values := s.values
	if active != w.groups.Live || w.undefined.Any() {
		// Other lanes may be waiting at the next instruction, or its operands may have to be followed.
		values = values[:1]
	}
	length := int32(w.regs.RunAffine(values, active))
	if length == 0 {
		return false
	}
	w.groups.PC += length
	w.chargeStretch(first, length, active)
	return true
}
