package foresee

import (
	"slices"

	"github.com/hopsim/hopsim/internal/ptx/ir"
)

// slice is some instructions of a range of code, with all in the range that decides their operands or whether they run.
// A thread that executes only the members gives each of them the same operands.
type slice struct {
	Loop
	code []ir.Instr
	// member has an element for each pc from Top to Latch.
	member []bool
	needed map[ir.Reg]bool
}

func (k *Kernel) newSlice(within Loop) *slice {
	return &slice{Loop: within, code: k.code, member: make([]bool, within.Latch-within.Top+1), needed: map[ir.Reg]bool{}}
}

// steering gives the slice that decides when a thread leaves a loop.
func (k *Kernel) steering(l Loop) *slice {
	s := k.newSlice(l)
	s.add(func(pc int32) bool { return pc == l.Latch || l.leaves(&k.code[pc]) })
	return s
}

func (s *slice) has(pc int32) bool { return s.member[pc-s.Top] }

// members yields the pcs in order.
func (s *slice) members(yield func(pc int32) bool) {
	for i, isMember := range s.member {
		if isMember && !yield(s.Top+int32(i)) {
			return
		}
	}
}

// add takes in the chosen instructions and what they depend on, and reports whether any was new.
func (s *slice) add(chosen func(pc int32) bool) (grew bool) {
	// before counts the members in front of each pc, as they were when the pass began.
	before := make([]int32, len(s.member)+1)
	isNeeded := func(r ir.Reg) bool { return s.needed[r] }
	for again := true; again; {
		again = false
		for i, isMember := range s.member {
			before[i+1] = before[i]
			if isMember {
				before[i+1]++
			}
		}
		for pc := s.Latch; pc >= s.Top; pc-- {
			in := &s.code[pc]
			passesMember := func(target int32) bool { return s.Contains(target) && before[pc-s.Top] != before[target-s.Top] }
			if s.has(pc) || !chosen(pc) && !slices.ContainsFunc(in.Dst, isNeeded) && !slices.ContainsFunc(in.Targets, passesMember) {
				continue
			}
			s.member[pc-s.Top], again, grew = true, true, true
			in.EachUse(func(r ir.Reg) { s.needed[r] = true })
		}
	}
	return grew
}
