package builtin

import (
	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/workloads/kernel"
	"github.com/hopsim/hopsim/workloads/layout"
	"github.com/hopsim/hopsim/workloads/spec"
)

// tapReader makes one of the window's loads, by its number, for each lane's point in a pass. It returns the lanes for which
// the tap counts.
type tapReader func(v *kernel.Value, pass, load int, p *layout.Points) sm90.Lanes

// directStencil reads every tap from global memory, and leaves their reuse to L1.
func (w *warp) directStencil() {
	input := w.in.Vectorize(w.window.loadVector)
	for turn := range w.turns {
		origin := w.findTile(turn)
		first := w.firstTap(origin)
		w.reduceTile(origin, func(v *kernel.Value, _, load int, p *layout.Points) sm90.Lanes {
			w.Label("load a tap from the input")
			if loaded := w.loadInput(v, input, sum(first, w.window.loads[load].offset), *p); w.Spec.Boundary == spec.Skip {
				return loaded
			}
			return p.Lanes
		})
	}
}

// stagedStencil reads every tap from the box in shared memory.
func (w *warp) stagedStencil(stage layout.Writable, origin coord) {
	if w.remaps() && w.Spec.Method != spec.LdSt {
		w.repairHalo(stage, origin)
	}
	first, _ := w.needed(origin)
	box := stage.Shift(first).Vectorize(w.window.loadVector)
	if w.Spec.Boundary == spec.Skip {
		box = box.Clip(w.in.Shift(w.firstTap(origin)).Bounds())
	}
	taps := w.tapsOf(box.Tensor)
	w.reduceTile(origin, func(v *kernel.Value, pass, load int, p *layout.Points) sm90.Lanes {
		// The label lasts for a batch of loads.
		if load%tapsTogether == 0 {
			w.Label("read a tap from the box")
		}
		return taps[load].read(w.Warp, v, pass, p)
	})
}

func (w *warp) reduceTile(origin coord, read tapReader) {
	to := w.out().Window(origin, w.tile).Vectorize(w.Spec.Vector) // the tile of outputs to compute and store
	for pass := range w.outSweep.Passes() {
		outputs := w.outSweep.Points(pass, w.Index())
		outputs.Lanes = to.Inside(outputs)
		if outputs.Lanes == 0 {
			continue
		}
		sum := w.takeSum()
		sum.firstTaps = w.strided(outputs)
		for first := 0; first < len(w.window.loads); first += tapsTogether {
			w.reduceTaps(sum, pass, first, &to.Tensor, &outputs, read)
		}
		w.Label("store the results")
		w.Compute(w.finishSum(sum, outputs.Lanes))
		to.Store(w.Warp, &w.values[0], outputs)
	}
}

// strided gives each output's first tap, relative to that of the tile.
func (w *warp) strided(outputs layout.Points) layout.Points {
	if !w.window.isStrided() {
		return outputs
	}
	for l := range outputs.Lanes.All() {
		for d := range w.rank {
			w.firstTaps[l][d] = outputs.At[l][d] * w.window.stride[d]
		}
	}
	return layout.Points{Lanes: outputs.Lanes, At: w.firstTaps}
}

// reduceTaps issues a batch of loads together, from the first one given, then adds each to the outputs that use it.
func (w *warp) reduceTaps(sum *tapSum, pass, first int, tile *layout.Tensor, outputs *layout.Points, read tapReader) {
	batch := w.window.loads[first:min(first+tapsTogether, len(w.window.loads))]
	var counted [tapsTogether]sm90.Lanes
	for i := range batch {
		points := &sum.firstTaps
		if batch[i].firstOutput > 0 {
			var along coord
			along[w.inner] = int64(batch[i].firstOutput)
			points = &sum.someFirstTaps
			*points = sum.firstTaps.Only(tile.Shift(along).Inside(*outputs))
		}
		counted[i] = read(&sum.taps[i], pass, first+i, points)
	}
	w.Label("combine the taps")
	for i := range batch {
		w.Compute(len(batch[i].uses), &sum.taps[i])
		for _, use := range batch[i].uses {
			sum.add(use, &sum.taps[i], counted[i])
		}
	}
}

func sum(a, b coord) coord {
	for d := range a {
		a[d] += b[d]
	}
	return a
}
