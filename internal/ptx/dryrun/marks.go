package dryrun

import (
	"math"

	"github.com/hopsim/hopsim/internal/ptx/ir"
	"github.com/hopsim/hopsim/internal/ptx/regfile"
	"github.com/hopsim/hopsim/sm90/gmem"
)

// operand is a source that goes into a mark.
type operand struct {
	reg ir.Reg
	// bits is those that count.
	bits uint64
	// space is that of an address, and ir.Shared for anything else. Of a global address only two things count: its place
	// in a sector, and how the lanes are spaced.
	space ir.Space
}

func markedOperands(in *ir.Instr) (marked []operand) {
	for i, r := range decisiveSources(in) {
		o := operand{r, math.MaxUint32, ir.Shared}
		switch form := in.Form.(type) {
		case *ir.Bulk:
			if field := form.Operands[i].Field; field == ir.BulkCoord || field == ir.BulkOffset || field == ir.BulkMap {
				continue
			} else if field == ir.BulkGlobal {
				o.space = ir.Global
			}
		case *ir.Access:
			if i == 0 && in.Op == ir.CopyAsync {
				o.space = ir.Global
			} else if i == 0 && (in.Op == ir.Load || in.Op == ir.Store || in.Op == ir.Atomic) {
				o.space = form.Space
			}
		}
		if in.Op == ir.Prefetch {
			o.space = ir.Global
		} else if in.Op == ir.TestWait && i == 1 {
			o.bits = 1
		}
		if !r.IsConstant() {
			marked = append(marked, o)
		}
	}
	return marked
}

func markedSources(in *ir.Instr) (sources []ir.Reg) {
	for _, o := range markedOperands(in) {
		sources = append(sources, o.reg)
	}
	return sources
}

type hash uint64

func (h *hash) mix(x uint64) {
	*h = (*h ^ hash(x)) * 0x9e3779b97f4a7c15
	*h ^= *h>>32 + 1
}

// mixValue mixes in all the bits of some lanes.
func (h *hash) mixValue(v *regfile.Value, lanes regfile.Lanes) {
	if !v.Spread() {
		h.mix(v.Base)
		h.mix(v.Stride)
		return
	}
	for l := range lanes.All() {
		h.mix(v.At(l))
	}
}

// marker hashes the work of one iteration after another, and counts the laps of the first ring that they wait on.
type marker struct {
	hash
	laps int
	// barrier is the first mbarrier whose parity was waited for, or 0, and parity the last such parity.
	barrier, parity uint64
}

// take gives the mark of the iteration that has ended.
func (m *marker) take() uint32 {
	mark := uint32(m.hash)
	m.hash = 0
	return mark
}

func (m *marker) add(s *step, regs *regfile.File, active regfile.Lanes) {
	m.mix(uint64(s.pc)<<32 | uint64(active))
	for _, o := range s.marked {
		v := regs.Get(o.reg)
		first := v.At(active.First())
		if o.space == ir.Shared || o.space == ir.Generic && ir.SpaceAt(first) == ir.Shared {
			m.mix(first & o.bits)
		} else {
			m.mix(first % gmem.SectorBytes)
		}
		// Only the lanes that break an even spacing are mixed in, so the form in which a value is held does not matter.
		rest := active & (active - 1)
		if rest == 0 {
			continue
		}
		m.mix((v.At(rest.First()) - first) & o.bits)
		if v.Spread() {
			m.addUneven(v, active, o.bits)
		}
	}
	if s.Op == ir.TestWait && s.Form.(*ir.MBarrier).Parity {
		l := active.First()
		m.countLap(regs.Get(s.Src[0]).At(l)&math.MaxUint32, regs.Get(s.Src[1]).At(l)&1)
	}
}

// addUneven mixes in each lane that is off the line through the first two.
func (m *marker) addUneven(v *regfile.Value, active regfile.Lanes, bits uint64) {
	first, second := active.First(), (active & (active - 1)).First()
	rise := v.At(second) - v.At(first)
	for l := range active.All() {
		if off := ((v.At(l)-v.At(first))*uint64(second-first) - rise*uint64(l-first)) & bits; off != 0 {
			m.mix(off<<5 | uint64(l))
		}
	}
}

func (m *marker) countLap(barrier, parity uint64) {
	if m.barrier == 0 {
		m.barrier, m.parity = barrier, parity
	}
	if barrier == m.barrier && parity != m.parity {
		m.laps, m.parity = m.laps+1, parity
	}
}
