package passes

import (
	"slices"

	"github.com/hopsim/hopsim/internal/ptx/ir"
)

// maxSlicedInstructions bounds the loops that are searched. The course of a longer one is taken to depend on all of it.
const maxSlicedInstructions = 4096

// MarkLoopDependences finds what the course of each loop depends on: what its iterations do to memory, and when they
// end. It gives each Latch the carried registers of that kind as its sources, and notes whether a clock is involved.
//
// The executor takes two iterations that agree on those registers for the same wait. Others, such as a count of tries
// or the length of a back-off, may differ between them.
func MarkLoopDependences(p *ir.Program, live Liveness) {
	for pc := range p.Code {
		latch := &p.Code[pc]
		if latch.Op != ir.Latch {
			continue
		}
		latch.Src = slices.Clone(live.Carried[int32(pc)])
		s := loopSlice{code: p.Code, top: latch.Targets[0], latch: int32(pc), read: map[ir.Reg]bool{}}
		if body := p.Code[s.top:pc]; len(body) > maxSlicedInstructions {
			latch.DependsOnClock = slices.ContainsFunc(body, func(in ir.Instr) bool { return in.Op == ir.ReadClock })
			continue
		}
		s.grow()
		latch.Src = slices.DeleteFunc(latch.Src, func(r ir.Reg) bool { return !s.read[r] })
		latch.DependsOnClock = s.readsClock
	}
}

// loopSlice is a backward slice: the instructions of a loop on which its course depends.
type loopSlice struct {
	code       []ir.Instr
	top, latch int32
	// members is indexed from top, and read holds the registers that the members read.
	members    []bool
	read       map[ir.Reg]bool
	readsClock bool
}

// grow adds members until no more belong.
func (s *loopSlice) grow() {
	s.members = make([]bool, s.latch-s.top+1)
	for grew := true; grew; {
		grew = false
		for pc := s.latch - 1; pc >= s.top; pc-- {
			if !s.members[pc-s.top] && s.belongs(pc) {
				s.members[pc-s.top], grew = true, true
				s.code[pc].EachUse(func(r ir.Reg) { s.read[r] = true })
				s.readsClock = s.readsClock || s.code[pc].Op == ir.ReadClock
			}
		}
	}
}

// belongs reports whether an instruction is a member, by those that are known so far.
func (s *loopSlice) belongs(pc int32) bool {
	in := &s.code[pc]
	switch t := in.Traits(); {
	case in.Op == ir.Sleep || in.Op == ir.Latch:
		return false
	case t.Class != ir.Ordered && len(in.Targets) > 0:
		// A branch belongs if it can leave the loop, or if a member is control dependent on it.
		from, to := s.governed(pc)
		return to > s.latch || slices.Contains(s.members[from-s.top:to-s.top], true)
	case in.Op == ir.ReadClock || t.Class == ir.Arithmetic && !t.WarpWide:
		return slices.ContainsFunc(in.Dst, func(r ir.Reg) bool { return s.read[r] })
	}
	return true
}

// governed gives the instructions that a branch may skip or repeat: up to where all of its paths meet again.
func (s *loopSlice) governed(branch int32) (from, to int32) {
	from, to = branch, branch+1
	for pc := branch; pc < to && to <= s.latch; pc++ {
		for _, t := range s.code[pc].Targets {
			from, to = min(from, t), max(to, t)
		}
	}
	return from, to
}

// loopDepths gives, for each pc, how many loops it lies in. It needs OrderBlocks.
func loopDepths(p *ir.Program) []int {
	depths := make([]int, len(p.Code)+1)
	for pc := range p.Code {
		if p.Code[pc].Op == ir.Latch {
			depths[p.Code[pc].Targets[0]]++
			depths[pc+1]--
		}
	}
	for pc := range p.Code {
		depths[pc+1] += depths[pc]
	}
	return depths
}
