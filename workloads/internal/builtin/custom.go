package builtin

import (
	"fmt"

	"github.com/hopsim/hopsim/internal/intmath"
	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/workloads/layout"
)

// Funcs is a user's stencil, as workloads.StencilFuncs describes it, with no function left nil.
type Funcs struct {
	Window   func(out layout.Coord) (lo, hi layout.Coord)
	Load     func(tap layout.Coord) (from layout.Coord, read bool, otherwise float64)
	Init     func() float64
	Compute  func(tap layout.Coord, acc, x float64) float64
	Finalize func(out layout.Coord, acc float64) float64
}

// DefaultWindow is the window that the spec gives an output.
func (p *Plan) DefaultWindow(out layout.Coord) (lo, hi layout.Coord) {
	lo = p.firstTap(out)
	return lo, sum(lo, p.window.reach)
}

// LaunchFuncs is Launch for a direct stencil that f defines.
func (p *Plan) LaunchFuncs(f Funcs, d *sm90.Device, in, out uint64) (sm90.Launch, error) {
	return p.launch(d, in, out, func(w *warp) {
		for turn := range w.turns {
			origin := w.findTile(turn)
			to := w.out().Window(origin, w.tile)
			for pass := range w.outSweep.Passes() {
				outputs := w.outSweep.Points(pass, w.Index())
				outputs.Lanes = to.Inside(outputs)
				if outputs.Lanes != 0 {
					w.applyFuncs(&f, origin, outputs)
					w.Label("finalize and store")
					w.Compute(1)
					to.Store(w.Warp, &w.values[0], outputs)
				}
			}
		}
	})
}

// walk is one thread's way through its window.
type walk struct {
	out, first, size coord
	taps             int64
	acc              float64
}

// applyFuncs leaves the outputs in the first register. Lanes with fewer taps drop out of the loop early.
func (w *warp) applyFuncs(f *Funcs, origin coord, outputs layout.Points) {
	var walks [sm90.WarpSize]walk
	var most int64
	w.Label("map the window")
	w.Compute(2 * len(w.Spec.Axes))
	for l := range outputs.Lanes.All() {
		walks[l] = w.startWalk(f, sum(origin, outputs.At[l]))
		most = max(most, walks[l].taps)
	}
	v, t := &w.values[0], w.In.DType
	for i := range most {
		var live, reading sm90.Lanes
		var x [sm90.WarpSize]float64
		for l := range outputs.Lanes.All() {
			if i < walks[l].taps {
				var read bool
				w.firstTaps[l], live = w.tapOf(&walks[l], i), live|1<<l
				w.mapped[l], read, x[l] = f.Load(w.firstTaps[l])
				if read {
					reading |= 1 << l
				}
			}
		}
		w.Label("load a tap from the input")
		if missed := reading &^ w.in.Load(w.Warp, v, layout.Points{Lanes: reading, At: w.mapped}); missed != 0 {
			l := missed.First()
			w.Fault(sim.Finding{Code: sim.OutOfBounds, Severity: sim.Error,
				Message: fmt.Sprintf("for output %v, Load reads in%v, outside the shape %v", walks[l].out[:w.rank], w.mapped[l][:w.rank], w.In.Shape),
				Fix:     "have Load map the tap into the input, or return false and a value"})
		}
		w.Label("compute")
		w.Compute(1, v)
		for l := range live.All() {
			if reading.Has(l) {
				x[l] = t.Float(t.Load(v.Lane(l)))
			}
			walks[l].acc = f.Compute(w.firstTaps[l], walks[l].acc, x[l])
		}
	}
	for l := range outputs.Lanes.All() {
		t.Store(v.Lane(l), t.FromFloat(f.Finalize(walks[l].out, walks[l].acc)))
	}
}

func (w *warp) startWalk(f *Funcs, out coord) walk {
	k := walk{out: out, first: out, taps: 1, acc: f.Init()}
	lo, hi := f.Window(out)
	for _, d := range w.Spec.Axes {
		k.first[d] = lo[d]
		if hi[d] > lo[d] {
			k.size[d] = intmath.CeilDiv(int64(min(uint64(hi[d]-lo[d]), productCap)), w.window.dilation[d])
		}
		k.taps = cappedProduct(k.taps, k.size[d])
	}
	if k.taps > maxTaps {
		w.Fault(sim.Finding{Code: sim.Trap, Severity: sim.Error,
			Message: fmt.Sprintf("the window of output %v, from %v to %v, has more than the limit of %d taps", out[:w.rank], lo[:w.rank], hi[:w.rank], maxTaps),
			Fix:     "have Window return a smaller one"})
	}
	return k
}

// tapOf gives the tap with a row-major number.
func (w *warp) tapOf(k *walk, number int64) coord {
	tap := k.first
	for d := w.inner; d >= 0; d-- {
		if k.size[d] > 0 {
			tap[d], number = tap[d]+number%k.size[d]*w.window.dilation[d], number/k.size[d]
		}
	}
	return tap
}
