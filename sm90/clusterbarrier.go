package sm90

import (
	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90/internal/record"
)

// clusterBarrier counts the threads of a cluster that have not exited, and those of them that have arrived.
type clusterBarrier struct {
	liveThreads, arrivedThreads int
	// lastAt is the time of the latest arrival or exit, and overAt when the last round ended.
	lastAt, overAt sim.Cycles
}

// clusterArrivals is one warp's part in the cluster barrier.
type clusterArrivals struct {
	// arrived is the lanes that have arrived in this round, and passed those whose round is over but that have not waited.
	arrived, passed Lanes
}

// ClusterArrive is barrier.cluster.arrive. Unless Relaxed, it releases.
func (w *Warp) ClusterArrive(op Op) {
	w.issue(op.Site)
	if twice := op.Lanes & (w.atCluster.arrived | w.atCluster.passed); twice != 0 {
		w.Fault(op.Site, sim.Finding{
			Code: sim.BarrierMisuse, Message: w.Thread(twice.First()) + " arrives at the cluster barrier twice with no wait between",
			Fix: "follow each barrier.cluster.arrive with a barrier.cluster.wait",
		})
		return
	}
	if op.Semantics != Relaxed {
		op.Semantics, op.Scope = Release, ClusterScope
	}
	r := record.ClusterArrive{Op: w.recordOf(op)}
	w.emit(&r)
	w.clock.ClusterArrive(&r)
	b := &w.cta.cluster.barrier
	w.atCluster.arrived |= op.Lanes
	b.arrivedThreads += op.Lanes.Count()
	b.endIfComplete(w.cta.cluster, w.clock.Now)
}

// ClusterWait is barrier.cluster.wait.
func (w *Warp) ClusterWait(op Op) {
	at := w.issue(op.Site)
	if op.Lanes&^w.atCluster.passed != 0 {
		w.sleep(op, record.Awaited{Kind: record.OnClusterBarrier})
		return
	}
	b := &w.cta.cluster.barrier
	b.endWait(w, op)
	w.Stall(op.Site, w.m.chip.PassClusterBarrier(max(at, b.overAt)))
}

func (b *clusterBarrier) endWait(w *Warp, op Op) {
	w.atCluster.passed &^= op.Lanes
	w.noteSync()
	w.emit(&record.ClusterWaitEnd{Op: w.recordOf(op)})
}

// lanesHaveExited stops the barrier from waiting for some lanes.
func (b *clusterBarrier) lanesHaveExited(w *Warp, lanes Lanes) {
	b.liveThreads -= lanes.Count()
	b.arrivedThreads -= (w.atCluster.arrived & lanes).Count()
	w.atCluster.arrived &^= lanes
	b.endIfComplete(w.cta.cluster, w.clock.Now)
}

// endIfComplete ends the round if every live thread has arrived.
func (b *clusterBarrier) endIfComplete(cl *cluster, at sim.Cycles) {
	b.lastAt = max(b.lastAt, at)
	if b.arrivedThreads == 0 || b.arrivedThreads < b.liveThreads {
		return
	}
	b.arrivedThreads, b.overAt = 0, b.lastAt
	cl.m.observers.emit(&record.ClusterRoundEnd{Origin: record.Origin{Slot: cl.slot}})
	for w := range cl.liveWarps {
		w.atCluster = clusterArrivals{passed: w.atCluster.passed | w.atCluster.arrived}
		w.wake(cl.m.chip.PassClusterBarrier(b.overAt), func(wt *wait) bool {
			if wt.Kind != record.OnClusterBarrier {
				return false
			}
			b.endWait(w, wt.op)
			return true
		})
	}
}
