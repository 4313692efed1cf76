package loader

import (
	"cmp"

	"github.com/hopsim/hopsim/sm90"
)

// LikelyRegisters stands in for the registers per thread that ptxas would report, which PTX does not state.
//
// A kernel with setmaxnreg starts with all that its launch bounds allow, for its warps to divide among themselves.
// Any other is given 32, plus the accumulators of its largest wgmma.
func (e *Entry) LikelyRegisters(block ...int) int {
	const (
		plain, granule = 32, 8
		// Each of an SM's four schedulers has this many registers for each lane of its warps.
		laneRegisters = 512
	)
	accumulators, divides := 0, false
	for _, in := range e.function.Body {
		divides = divides || in.Opcode == "setmaxnreg"
		if in.Opcode == "wgmma" && len(in.Operands) > 0 {
			accumulators = max(accumulators, len(in.Operands[0].Elements))
		}
	}
	if !divides && accumulators == 0 {
		return plain
	}
	threads := cmp.Or(e.RequiredBlock, e.MaxBlock, directiveShape(block))
	ctas := max(directiveShape(e.function.Directives["minnctapersm"])[0], 1)
	warps := (int(threads.Count()) + sm90.WarpSize - 1) / sm90.WarpSize * ctas
	most := min(laneRegisters/max((warps+3)/4, 1)/granule*granule, cmp.Or(e.MaxRegisters, sm90.MaxRegisters), sm90.MaxRegisters)
	if !divides {
		most = min(most, plain+accumulators)
	}
	return max(most, 1)
}
