package passes

import (
	"slices"

	"github.com/hopsim/hopsim/internal/ptx/ir"
)

func writesAccumulators(in *ir.Instr) bool { return in.Op == ir.MMA || in.Op == ir.WgmmaAccumulate }

// MarkAccumulatorReads finds the instructions that may read a wgmma's result, which must have been waited for.
// It follows results through copies: compilers put those between the wgmmas of a chain, and ptxas removes them.
func MarkAccumulatorReads(p *ir.Program) {
	results := newRegisterSet(p)
	for grew := true; grew; {
		grew = false
		for pc := range p.Code {
			in := &p.Code[pc]
			copies := in.Op == ir.Move || in.Op == ir.Repack
			if in.Op == ir.WgmmaAccumulate || copies && slices.ContainsFunc(in.Src, results.has) {
				grew = results.add(in.Dst...) || grew
			}
		}
	}
	for pc := range p.Code {
		in := &p.Code[pc]
		in.ReadsAccumulator = slices.ContainsFunc(in.Inputs(), results.has)
	}
}

// MarkWgmmaOperands finds the instructions that write the accumulators of a wgmma or its registers of A, at once or
// through copies.
func MarkWgmmaOperands(p *ir.Program) {
	operands, accumulatorOf, aOf := newRegisterSet(p), map[ir.Reg][]int32{}, map[ir.Reg][]int32{}
	for pc := range p.Code {
		in := &p.Code[pc]
		if in.Op != ir.WgmmaAccumulate {
			continue
		}
		for _, r := range in.Dst {
			operands.add(r)
			accumulatorOf[r] = append(accumulatorOf[r], int32(pc))
		}
		for _, r := range in.Inputs()[1:] {
			operands.add(r)
			aOf[r] = append(aOf[r], int32(pc))
		}
	}
	for grew := true; grew; {
		grew = false
		for pc := len(p.Code) - 1; pc >= 0; pc-- {
			in := &p.Code[pc]
			in.FeedsWgmma = in.Op != ir.WgmmaAccumulate && slices.ContainsFunc(in.Dst, operands.has)
			if in.FeedsWgmma && (in.Op == ir.Move || in.Op == ir.Repack) {
				grew = operands.add(in.Src...) || grew
			}
		}
	}
	union := func(users map[ir.Reg][]int32, regs []ir.Reg) (pcs []int32) {
		for _, r := range regs {
			pcs = append(pcs, users[r]...)
		}
		slices.Sort(pcs)
		return slices.Compact(pcs)
	}
	for pc := range p.Code {
		if in := &p.Code[pc]; in.FeedsWgmma {
			in.WritesAccumulatorOf, in.WritesAOf = union(accumulatorOf, in.Dst), union(aOf, in.Dst)
		}
	}
}
