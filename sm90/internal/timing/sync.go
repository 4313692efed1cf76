package timing

import (
	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90/internal/record"
)

// Release is the cost of releasing beyond the CTA: the warp's stores arrive, and then a round trip to L2 follows.
func (w *Warp) Release(site record.SiteID, scope record.Scope) {
	if scope != record.CTAScope {
		w.Stall(site, max(w.Now, w.writtenAt)+w.chip.config.L2Hit)
	}
}

// AwaitWrite makes the warp's next release wait for a write that arrives at a cycle, as it does for the warp's own stores.
func (w *Warp) AwaitWrite(arrivesAt sim.Cycles) { w.writtenAt = max(w.writtenAt, arrivesAt) }

// Fence stalls the warp until a fence is over.
func (w *Warp) Fence(r *record.Fence) {
	switch r.Kind {
	case record.MemoryFence:
		w.Release(r.Site, r.Scope)
	case record.AsyncFence, record.AsyncGlobalFence, record.AsyncSharedFence:
		w.Stall(r.Site, r.At+w.chip.config.ProxyFence)
	case record.TensorMapFence:
		w.Stall(r.Site, max(r.At, w.writtenAt)+w.chip.config.L2Hit)
	}
}

// reachMBarrier returns when an operation on an mbarrier has its turn at the data pipe. It follows the accesses in the
// pipe's queue, but not the wgmmas and copies that have booked the pipe far ahead.
func (w *Warp) reachMBarrier(at sim.Cycles) sim.Cycles {
	return max(at, min(w.sm.serveWavefronts(at, 1)-1, at+w.chip.config.LSUQueue))
}

// InitMBarrier stalls the warp until an mbarrier.init is over.
func (w *Warp) InitMBarrier(site record.SiteID, at sim.Cycles) {
	w.Stall(site, w.reachMBarrier(at)+w.chip.config.MBarrierInit)
}

// Arrive times an arrival at an mbarrier of the warp's own CTA. It returns when the arrival counts, and when its
// state is back.
func (w *Warp) Arrive(site record.SiteID, kind record.MBarrierKind, at sim.Cycles) (counts, ready sim.Cycles) {
	counts = w.reachMBarrier(at)
	if kind == record.ArriveExpectTx {
		return counts, counts + w.chip.config.MBarrierExpect
	}
	return counts, counts + w.chip.config.MBarrierArrive
}

// ArriveAfterCopies returns when an arrival counts that waits for copies which land at a cycle.
func (c *Chip) ArriveAfterCopies(landedAt sim.Cycles) sim.Cycles {
	return landedAt + c.config.MBarrierArrive
}

// TestMBarrier returns when the answer is back to a test that is decided at a cycle.
func (c *Chip) TestMBarrier(decidedAt sim.Cycles) sim.Cycles {
	return decidedAt + c.config.MBarrierWait
}

// PassNamedBarrier returns when the warps at a named barrier go on. The last of them was past its issue slot at lastAt.
func (c *Chip) PassNamedBarrier(lastAt sim.Cycles, warps int) sim.Cycles {
	return lastAt - 1 + c.config.NamedBarrier + sim.Cycles(sim.Work(warps)*c.config.NamedBarrierWarp/sim.Cycle)
}

// ClusterArrive stalls the warp until the arrival that it has just issued counts.
func (w *Warp) ClusterArrive(r *record.ClusterArrive) {
	if r.Semantics == record.Release {
		w.Release(r.Site, r.Scope)
	}
	w.Stall(r.Site, w.Now-1+w.chip.config.ClusterBarrier)
}

// PassClusterBarrier returns when a wait ends that both has been issued and has its round complete at a cycle.
func (c *Chip) PassClusterBarrier(at sim.Cycles) sim.Cycles { return at + c.config.ClusterBarrier }
