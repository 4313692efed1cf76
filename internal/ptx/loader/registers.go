package loader

import (
	"cmp"

	"github.com/hopsim/hopsim/internal/ptx/ir"
	"github.com/hopsim/hopsim/internal/ptx/lower"
	"github.com/hopsim/hopsim/internal/ptx/passes"
	"github.com/hopsim/hopsim/sm90"
)

// needs is what a kernel's code asks of the register file.
type needs struct {
	passes.Demand
	// divides is set if it has setmaxnreg.
	divides bool
}

// findNeeds compiles a kernel as far as that takes. One that does not compile needs nothing, and fails when it is launched.
func (e *Entry) findNeeds() needs {
	code, err := lower.Kernel(e.module.linked().KernelAlone(e.function), lower.Options{RegistersKnown: true})
	if err != nil {
		return needs{}
	}
	passes.Rewrite(code)
	return needs{passes.FindDemand(code), code.Has(ir.SetRegisters)}
}

// registerLimit is the most registers that a thread can have, if the CTAs that the launch bounds ask for are to fit an SM.
// A block stands in for the bounds of a kernel that has none.
func (e *Entry) registerLimit(block ...int) int {
	// Each of an SM's four schedulers has laneRegisters for each lane of its warps.
	const granule, laneRegisters = 8, 512
	threads := cmp.Or(e.RequiredBlock, e.MaxBlock, directiveShape(block))
	ctas := max(directiveShape(e.function.Directives["minnctapersm"])[0], 1)
	warps := (int(threads.Count()) + sm90.WarpSize - 1) / sm90.WarpSize * ctas
	return max(min(laneRegisters/max((warps+3)/4, 1)/granule*granule, cmp.Or(e.MaxRegisters, sm90.MaxRegisters), sm90.MaxRegisters), 1)
}

// LikelyRegisters estimates the registers per thread that ptxas would report, which PTX does not state. It never gives
// too many for the block. A kernel with setmaxnreg starts with all that it may have, for its warps to divide.
func (e *Entry) LikelyRegisters(block ...int) int {
	if e.needs().divides {
		return e.registerLimit(block...)
	}
	return min(max(e.needs().Likely, 1), e.registerLimit(block...))
}

// likelySpillWords estimates how many registers too few the kernel's own limit leaves it. ptxas can save an eighth or so
// by computing values again, so a kernel that is only that far over gets none.
func (e *Entry) likelySpillWords() int {
	if limit, n := e.registerLimit(), e.needs(); !n.divides && n.Least > limit+limit/8 {
		return n.Least - limit
	}
	return 0
}
