package scoreboard

import (
	"slices"

	"github.com/hopsim/hopsim/internal/ptx/ir"
	"github.com/hopsim/hopsim/sim"
)

// Arithmetic is the timing of an instruction that computes one register.
type Arithmetic struct {
	Needs *Needs
	To    ir.Reg
	// The warp spends ExtraSlots before the instruction's own Slots. With none of those it is free, and its result is
	// ready when its operands are.
	ExtraSlots, Slots, Latency sim.Cycles
}

// Stretch is consecutive arithmetic. The registers that it starts from are mostly ready when the warp comes to it, and
// then its times are always the same from there on, so they are worked out once.
type Stretch struct {
	list []Arithmetic
	// inputs is the registers that it reads before it has written them.
	inputs []ir.Reg
	// These are the times if all inputs are ready at 0.
	results   []result
	allIssued sim.Cycles
}

type result struct {
	to    ir.Reg
	ready sim.Cycles
}

// NewStretch prepares instructions that all live lanes execute, in a program of so many registers.
func NewStretch(list []Arithmetic, registers int) *Stretch {
	s, b := &Stretch{list: list}, New(registers)
	b.RunEach(list, 0, false)
	var written []ir.Reg
	for _, a := range list {
		for _, r := range a.Needs.reads {
			if !slices.Contains(written, r) && !slices.Contains(s.inputs, r) {
				s.inputs = append(s.inputs, r)
			}
		}
		if !slices.Contains(written, a.To) {
			written, s.results = append(written, a.To), append(s.results, result{a.To, b.ready[a.To]})
		}
	}
	s.allIssued = b.allIssued
	return s
}

// Run takes a stretch that the warp comes to now. It may give now for a time that is past, which delays nothing.
func (b *Board) Run(s *Stretch, now sim.Cycles) {
	ready := b.ready
	for _, r := range s.inputs {
		if ready[r] > now {
			b.RunEach(s.list, now, false)
			return
		}
	}
	for _, r := range s.results {
		ready[r.to] = now + r.ready
	}
	b.IssuedEarly(now + s.allIssued)
}

// RunEach takes consecutive instructions, of which the warp comes to the first now. Partial is as for Write.
func (b *Board) RunEach(list []Arithmetic, now sim.Cycles, partial bool) {
	for i := range list {
		a := &list[i]
		ready := b.OperandsReady(a.Needs)
		now += a.ExtraSlots
		if a.Slots != 0 {
			ready = b.Compute(ready, now, a.Slots, a.Latency)
			now += a.Slots
		}
		b.Write(a.To, ready, partial)
	}
}
