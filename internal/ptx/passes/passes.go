// Package passes rewrites and annotates a program between lowering and execution. Each pass is a function of an
// *ir.Program, and Run gives their order. Users are not meant to call it.
package passes

import "github.com/hopsim/hopsim/internal/ptx/ir"

// Rewrite does to a program from package lower what ptxas would do to its code.
func Rewrite(p *ir.Program) {
	SplitRegisters(p)
	FoldConstants(p)
	Unroll(p)
	OrderBlocks(p)
	FuseMultiplyAdds(p)
	MergeSharedAccesses(p)
	MarkFolded(p)
	MarkSetUp(p)
}

// Run takes a program as package lower makes it, and readies it for package executor. It spills some words of each thread.
func Run(p *ir.Program, spillWords int) {
	Rewrite(p)
	AddSpills(p, spillWords)

	// These record facts about the code, and so come after all that change it.
	MarkUnread(p)
	MarkIncrements(p)
	MarkSpareLoads(p)
	MarkBranches(p)
	MarkDeferred(p)
	MarkRecordedClock(p)
	if p.Has(ir.MMA) || p.Has(ir.WgmmaAccumulate) {
		MarkAccumulatorReads(p)
		MarkWgmmaOperands(p)
		MarkInertMMA(p)
	}
	live := FindLiveness(p)
	MarkLoopDependences(p, live)

	// After this a register holds several of the kernel's values in turn.
	ShareRegisters(p, live)
}

// registerSet is a set of a program's registers. It never has a constant.
type registerSet []bool

func newRegisterSet(p *ir.Program) registerSet { return make(registerSet, len(p.Registers)) }

func (s registerSet) has(r ir.Reg) bool { return !r.IsConstant() && s[r] }

// add reports whether any of the registers is new.
func (s registerSet) add(regs ...ir.Reg) (grew bool) {
	for _, r := range regs {
		if !r.IsConstant() && !s[r] {
			s[r], grew = true, true
		}
	}
	return grew
}
