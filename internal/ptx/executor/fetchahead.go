package executor

import (
	"slices"

	"github.com/hopsim/hopsim/internal/hostcache"
	"github.com/hopsim/hopsim/internal/ptx/ir"
)

// FetchStruct and FetchState have the host fetch what the warp's next step will need.

func (w *warp) FetchStruct() { hostcache.Fetch(w) }

func (w *warp) FetchState() {
	w.regs.Fetch(w.p.firstAccumulator)
	w.board.Fetch(w.p.firstAccumulator)
	if w.wgmmas != nil {
		hostcache.Fetch(w.wgmmas)
	}
}

// firstAccumulator gives the lowest register that a wgmma adds to, or else the number of registers. A pass has put them last.
func firstAccumulator(code *ir.Program) int {
	first := ir.Reg(len(code.Registers))
	for pc := range code.Code {
		if in := &code.Code[pc]; in.Op == ir.WgmmaAccumulate {
			first = min(first, slices.Min(in.Dst))
		}
	}
	return int(first)
}
