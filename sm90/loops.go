package sm90

import (
	"iter"
	"math"

	"github.com/hopsim/hopsim/internal/steady"
	"github.com/hopsim/hopsim/mbarrier"
	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90/internal/counters"
	"github.com/hopsim/hopsim/sm90/internal/record"
)

// skippingClusters is the machine's side of sampling along loops. It implements sample.Clusters.
type skippingClusters struct {
	m *machine
	// These are from when the window opened. The same warps are live until it closes, or else it stands for nothing.
	phases  map[*liveMBarrier]int64
	starved []sim.Cycles
}

// followLoops lets a warp that has just begun take part.
func (w *Warp) followLoops() {
	if w.steady == nil {
		w.steady = new(steady.Warp)
	}
	w.steady.Begin(&w.m.loops.Steady, w.cta.sm)
	if code, ok := w.code.(steady.Follower); ok {
		code.FollowLoops(w.steady)
	}
}

// emitOwn emits a record that belongs to the warp, whichever warp is running, so that it is counted with the warp's others.
func (w *Warp) emitOwn(r record.Record) {
	loops := w.m.loops
	if !loops.HasWindow() {
		w.emit(r)
		return
	}
	was := loops.CountsAside()
	loops.CountAside(w.steady.InWindow())
	w.emit(r)
	loops.CountAside(was)
}

func (c *skippingClusters) Warps() iter.Seq2[*steady.Warp, bool] {
	return func(yield func(*steady.Warp, bool) bool) {
		for w := range c.m.clusters.liveWarps {
			if !yield(w.steady, w.Ready() != 0) {
				return
			}
		}
	}
}

func (c *skippingClusters) BeginWindow() {
	c.phases, c.starved = map[*liveMBarrier]int64{}, c.starved[:0]
	for w := range c.m.clusters.liveWarps {
		var soFar record.WarpEnd
		w.clock.End(&soFar)
		c.starved = append(c.starved, soFar.StarvedCycles)
		for _, b := range w.cta.mbarriers {
			c.phases[b] = b.Phase()
		}
	}
}

func (c *skippingClusters) CountWindow(window *counters.Set, cycles sim.Cycles, share float64) {
	starved := c.starved
	for w := range c.m.clusters.liveWarps {
		var life record.WarpEnd
		w.clock.End(&life)
		life.BeganAt, life.At = 0, cycles
		life.StarvedCycles = sim.Cycles(float64(life.StarvedCycles-starved[0]) * share)
		starved = starved[1:]
		window.Consume(&life)
		for _, wt := range w.waits {
			if !w.steady.HasWindow() {
				window.Consume(new(wt.record(w, wt.since+cycles)))
			}
		}
	}
	c.countPhases(window, share)
}

// countPhases counts the phases of the window, each like the last that its barrier has completed.
func (c *skippingClusters) countPhases(window *counters.Set, share float64) {
	// The CTAs are not quite in step, so a barrier goes by the mean of all that have its place.
	type gain struct{ phases, barriers int64 }
	gains := map[record.Barrier]gain{}
	for b, was := range c.phases {
		gains[b.ID] = gain{gains[b.ID].phases + b.Phase() - was, gains[b.ID].barriers + 1}
	}
	for b := range c.phases {
		// Parities repeat from one window to the next, so a window has an even number of phases.
		g := gains[b.ID]
		phases := 2 * int64(math.Round(float64(g.phases)*share/float64(2*g.barriers)))
		if last := b.Ledger(b.Phase() - 1); last != nil {
			totals := mbarrier.Totals{Arrivals: phases * last.Arrivals, ExpectedBytes: phases * last.ExpectedBytes, CompletedBytes: phases * last.CompletedBytes}
			window.Consume(&record.MBarrierEnd{Offset: b.ID.Offset, Phases: phases, Totals: totals})
		}
	}
}
