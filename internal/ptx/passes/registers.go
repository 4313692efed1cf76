package passes

import (
	"cmp"
	"slices"

	"github.com/hopsim/hopsim/internal/ptx/ir"
)

// ShareRegisters gives one register to values whose ranges do not overlap, and records the LastUses of stores.
// It saves the host's memory, and does not model ptxas: compilers use thousands of registers, and a full chip holds
// thousands of warps.
func ShareRegisters(p *ir.Program, live Liveness) {
	renamed, count := linearScan(live.Ranges)
	putAccumulatorsLast(p, renamed, count)
	rename := func(r ir.Reg) ir.Reg {
		if r.IsConstant() {
			return r
		}
		return renamed[r]
	}
	for pc := range p.Code {
		in := &p.Code[pc]
		if in.Traits().Stores != 0 {
			usedLater := func(r ir.Reg) bool { return r.IsConstant() || live.Ranges[r].Last > int32(pc) }
			in.LastUses = ir.Mapped(slices.DeleteFunc(slices.Clone(in.Src), usedLater), rename)
		}
		in.Dst = ir.Mapped(in.Dst, rename)
		in.MapSources(rename)
	}
	shareAccumulatorLists(p)
	p.Registers = slices.Repeat([]ir.Register{{Bits: 64}}, count)
}

// putAccumulatorsLast changes the numbers so that those of wgmmas' accumulators are the highest. The few registers that a
// main loop computes with then lie together in the host's cache.
func putAccumulatorsLast(p *ir.Program, numbers []ir.Reg, count int) {
	accumulates := make([]bool, max(count, 1))
	for pc := range p.Code {
		if in := &p.Code[pc]; in.Op == ir.WgmmaAccumulate {
			for _, r := range in.Dst {
				accumulates[numbers[r]] = true
			}
		}
	}
	changed, next := make([]ir.Reg, len(accumulates)), ir.Reg(0)
	for _, last := range []bool{false, true} {
		for number := range accumulates {
			if accumulates[number] == last {
				changed[number] = next
				next++
			}
		}
	}
	for r, number := range numbers {
		numbers[r] = changed[number]
	}
}

// shareAccumulatorLists gives consecutive wgmmas that add to the same registers one list of them, so that the scoreboard
// can tell as much without reading it.
func shareAccumulatorLists(p *ir.Program) {
	var last []ir.Reg
	for pc := range p.Code {
		if in := &p.Code[pc]; in.Op == ir.WgmmaAccumulate {
			if slices.Equal(in.Dst, last) {
				in.Dst = last
			}
			last = in.Dst
		}
	}
}

// linearScan numbers the ranges so that those that overlap have different numbers, and says how many numbers it used.
func linearScan(ranges []Range) (numbers []ir.Reg, count int) {
	var byStart []ir.Reg
	for r := range ranges {
		if ranges[r].Last >= 0 {
			byStart = append(byStart, ir.Reg(r))
		}
	}
	byEnd := slices.Clone(byStart)
	slices.SortStableFunc(byStart, func(a, b ir.Reg) int { return cmp.Compare(ranges[a].First, ranges[b].First) })
	slices.SortStableFunc(byEnd, func(a, b ir.Reg) int { return cmp.Compare(ranges[a].Last, ranges[b].Last) })
	numbers = make([]ir.Reg, len(ranges))
	var free []ir.Reg
	for _, r := range byStart {
		for ; ranges[byEnd[0]].Last < ranges[r].First; byEnd = byEnd[1:] {
			free = append(free, numbers[byEnd[0]])
		}
		if n := len(free); n > 0 {
			numbers[r], free = free[n-1], free[:n-1]
		} else {
			numbers[r] = ir.Reg(count)
			count++
		}
	}
	return numbers, count
}
