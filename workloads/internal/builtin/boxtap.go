package builtin

import (
	"github.com/hopsim/hopsim/internal/intmath"
	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/smem"
	"github.com/hopsim/hopsim/workloads/kernel"
	"github.com/hopsim/hopsim/workloads/layout"
)

// Most tiles of a stencil have the same box in shared memory, so each warp reads its taps where it did for the last tile.
// This file keeps those addresses.

// keptLoads bounds the prepared loads of all boxes together.
const keptLoads = 1 << 17

// boxTap is a box shifted by the offset of one of the window's loads.
type boxTap struct {
	view layout.Tensor
	// loads has one for each warp in each pass, or is empty if those are too many.
	loads []preparedLoad
	warps int
}

// preparedLoad is the answer of layout.Tensor.Prepare, once it has been asked.
type preparedLoad struct {
	ref       kernel.Ref
	slots     int
	asked, ok bool
}

// tapsOf gives a boxTap for each of the window's loads.
func (a *arguments) tapsOf(box layout.Tensor) []boxTap {
	taps := a.boxTaps[box]
	if taps != nil {
		return taps
	}
	warps := int(intmath.CeilDiv(int64(a.Spec.Threads), sm90.WarpSize))
	loads := a.outSweep.Passes() * warps
	if loads*len(a.window.loads) > keptLoads/8 {
		loads = 0
	}
	for _, load := range a.window.loads {
		taps = append(taps, boxTap{box.Shift(load.offset), make([]preparedLoad, loads), warps})
	}
	if a.boxTaps == nil || len(a.boxTaps)*len(taps)*(loads+2) > keptLoads {
		a.boxTaps = map[layout.Tensor][]boxTap{}
	}
	a.boxTaps[box] = taps
	return taps
}

// read is the view's Load, for a warp's points in a pass.
func (t *boxTap) read(w *kernel.Warp, v *kernel.Value, pass int, p *layout.Points) sm90.Lanes {
	if p.Lanes == smem.AllLanes && len(t.loads) > 0 {
		l := &t.loads[pass*t.warps+w.Index()]
		if !l.asked {
			l.ref, l.slots, l.ok = t.view.Prepare(*p)
			l.asked = true
		}
		if l.ok {
			w.Compute(l.slots)
			w.Load(v, l.ref)
			return smem.AllLanes
		}
	}
	return t.view.Load(w, v, *p)
}
