package builtin

import (
	"github.com/hopsim/hopsim/internal/intmath"
	"github.com/hopsim/hopsim/sim/dtype"
	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/tma"
	"github.com/hopsim/hopsim/workloads/kernel"
	"github.com/hopsim/hopsim/workloads/layout"
	"github.com/hopsim/hopsim/workloads/spec"
)

// needed returns the part of a tile's box that the tile's outputs read, from lo up to but not including hi, relative to
// the start of the box. The box can be larger than that for two reasons: its rows start and end on aligned addresses,
// and a tile at the edge of the tensor has fewer outputs than the others.
func (p *Plan) needed(origin coord) (lo, hi coord) {
	first, start, span := p.firstTap(origin), p.boxOrigin(origin), p.span(p.inside(origin))
	for d := range p.rank {
		lo[d] = first[d] - start[d]
		hi[d] = lo[d] + span[d]
	}
	return lo, hi
}

// fetchWithHalo fills the needed part of a stage through registers, applying the boundary on the way.
func (w *warp) fetchWithHalo(stage layout.Writable, origin coord) {
	start, to := w.boxOrigin(origin), stage.Clip(w.needed(origin))
	w.move(w.elementSweep, func(v *kernel.Value, p layout.Points) sm90.Lanes {
		w.Label("load the input and its halo")
		p = p.Only(to.Inside(p))
		w.loadInput(v, w.in, start, p)
		return p.Lanes
	}, func(v *kernel.Value, p layout.Points) {
		w.Label("write a row of the box")
		to.Store(w.Warp, v, p)
	})
}

// repairHalo replaces the zeros that an asynchronous fetch leaves outside the input.
func (w *warp) repairHalo(stage layout.Writable, origin coord) {
	start, to := w.boxOrigin(origin), stage.Clip(w.needed(origin))
	input := w.in.Shift(start)
	lo, hi := to.Bounds()
	if insideLo, insideHi := to.Clip(input.Bounds()).Bounds(); insideLo == lo && insideHi == hi {
		return
	}
	w.move(w.elementSweep, func(v *kernel.Value, p layout.Points) sm90.Lanes {
		w.Label("load the halo beyond the edge")
		return w.loadInput(v, w.in, start, p.Only(to.Inside(p)&^input.Inside(p)))
	}, func(v *kernel.Value, p layout.Points) {
		w.Label("repair the halo")
		if w.Spec.Method == spec.TMA && w.In.DType == dtype.TF32 {
			// Match the rest of the box, which the tensor map has rounded.
			w.Compute(1, v)
			for l := range p.Lanes.All() {
				tma.RoundTF32(v.Lane(l))
			}
		}
		to.Store(w.Warp, v, p)
	})
	w.Label("wait for the repaired halo")
	w.SyncThreads()
}

// loadInput loads the points, moved by shift, from a view of the whole input. Points outside it are clamped or
// wrapped if the boundary says so, and otherwise read as zero. It returns the lanes that touched memory.
func (w *warp) loadInput(v *kernel.Value, input layout.Tensor, shift coord, p layout.Points) sm90.Lanes {
	shifted := input.Shift(shift)
	if !w.remaps() || shifted.Inside(p) == p.Lanes {
		loaded := shifted.Load(w.Warp, v, p)
		for l := range (p.Lanes &^ loaded).All() {
			bytes, pitch := v.Lanes(0)
			clear(bytes[l*pitch:][:pitch])
		}
		return loaded
	}
	for l := range p.Lanes.All() {
		for d, n := range w.In.Shape {
			if x := p.At[l][d] + shift[d]; w.Spec.Boundary == spec.Clamp {
				w.mapped[l][d] = min(max(x, 0), n-1)
			} else {
				w.mapped[l][d] = intmath.Mod(x, n)
			}
		}
	}
	w.Compute(2 * len(w.Spec.Axes))
	return input.Load(w.Warp, v, layout.Points{Lanes: p.Lanes, At: w.mapped})
}
