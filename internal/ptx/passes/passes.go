// Package passes rewrites and annotates a program between lowering and execution. Each pass is a function of an
// *ir.Program, and Run gives their order. Users are not meant to call it.
package passes

import "github.com/hopsim/hopsim/internal/ptx/ir"

// Run takes a program as package lower makes it, and readies it for package executor.
func Run(p *ir.Program) {
	// These change the code.
	FoldConstants(p)
	OrderBlocks(p)

	// These record facts about it, and so come after all that change it.
	MarkUnread(p)
	MarkSpareLoads(p)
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
