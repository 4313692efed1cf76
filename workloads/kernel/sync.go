package kernel

import (
	"github.com/hopsim/hopsim/internal/tape"
	"github.com/hopsim/hopsim/mbarrier"
	"github.com/hopsim/hopsim/sm90"
)

// InitBarrier is mbarrier.init.
func (w *Warp) InitBarrier(barrier uint32, count int) {
	w.m.InitBarrier(w.op(sm90.Synchronizing), barrier, count)
}

// InvalidateBarrier is mbarrier.inval.
func (w *Warp) InvalidateBarrier(barrier uint32) {
	w.m.InvalidateBarrier(w.op(sm90.Synchronizing), barrier)
}

// Arrive is mbarrier.arrive by each active lane. The barrier may be in another CTA.
func (w *Warp) Arrive(barrier uint32) mbarrier.State {
	return w.arrive(w.op(sm90.Synchronizing), sm90.Arrival{Barrier: barrier, Count: 1})
}

// ArriveExpect is mbarrier.arrive.expect_tx.
func (w *Warp) ArriveExpect(barrier uint32, bytes int) mbarrier.State {
	return w.arrive(w.op(sm90.Synchronizing), sm90.Arrival{Barrier: barrier, Count: 1, ExpectBytes: bytes})
}

// ArriveWith is any form of mbarrier.arrive or arrive_drop.
func (w *Warp) ArriveWith(a sm90.Arrival) mbarrier.State {
	return w.arrive(w.op(sm90.Synchronizing), a)
}

func (w *Warp) arrive(op sm90.Op, a sm90.Arrival) mbarrier.State {
	op.Semantics, op.Scope = sm90.Release, sm90.ClusterScope
	state, _ := w.m.Arrive(op, a)
	return state
}

// ArriveAfterCopies is cp.async.mbarrier.arrive: each lane arrives once its earlier cp.async are done.
// With counted, which is .noinc, the barrier's count must include these arrivals.
func (w *Warp) ArriveAfterCopies(barrier uint32, counted bool) {
	w.m.ArriveAfterCopies(w.op(sm90.Synchronizing), barrier, counted)
}

// Expect is mbarrier.expect_tx.
func (w *Warp) Expect(barrier uint32, bytes int) {
	w.m.ExpectTx(w.op(sm90.Synchronizing), barrier, bytes)
}

// Complete is mbarrier.complete_tx.
func (w *Warp) Complete(barrier uint32, bytes int) {
	w.m.CompleteTx(w.op(sm90.Synchronizing), barrier, bytes)
}

// Wait is a try_wait.parity loop: it returns once the barrier's current phase does not have the given parity.
func (w *Warp) Wait(barrier uint32, parity int) {
	w.wait(w.op(sm90.Synchronizing), barrier, mbarrier.Parity(parity))
}

// WaitState is a try_wait loop: it returns once the phase of an arrival is over.
func (w *Warp) WaitState(barrier uint32, s mbarrier.State) {
	w.wait(w.op(sm90.Synchronizing), barrier, s)
}

// Test is mbarrier.test_wait.parity. It never waits.
func (w *Warp) Test(barrier uint32, parity int) bool {
	return test(w.m, w.op(sm90.Synchronizing), sm90.Poll{Barrier: barrier, State: mbarrier.Parity(parity)}, nil)
}

// test reports whether a phase is over, and if so stalls for the answer.
func test(m *sm90.Warp, op sm90.Op, poll sm90.Poll, taped *tape.Writer) bool {
	op.Semantics, op.Scope = sm90.Acquire, sm90.ClusterScope
	over, ready := m.TestWait(op, poll.Barrier, poll.State)
	if over && taped == nil {
		m.Stall(op.Site, ready)
	}
	return over
}

// testOrSleep is one round of a wait. It reports whether that is over.
func testOrSleep(m *sm90.Warp, op sm90.Op, poll sm90.Poll, taped *tape.Writer) bool {
	if taped != nil {
		taped.Covered = true
	}
	over := test(m, op, poll, taped)
	if !over {
		m.Sleep(op, []sm90.Poll{poll}, false)
	}
	return over
}

func (w *Warp) wait(op sm90.Op, barrier uint32, s mbarrier.State) {
	poll := sm90.Poll{Barrier: barrier, State: s}
	if w.tape != nil {
		w.tapeWait(op, poll)
	}
	for !testOrSleep(w.m, op, poll, w.tape) {
		w.block()
	}
}

// SyncThreads is __syncthreads.
func (w *Warp) SyncThreads() {
	w.m.Barrier(w.op(sm90.WithinSM), 0, 0, true, 0)
	w.block()
}

// SyncNamed is bar.sync on one of the 16 named barriers, for that many threads.
func (w *Warp) SyncNamed(id, threads int) {
	w.m.Barrier(w.op(sm90.WithinSM), id, threads, true, 0)
	w.block()
}

// ArriveNamed is bar.arrive.
func (w *Warp) ArriveNamed(id, threads int) {
	w.m.Barrier(w.op(sm90.WithinSM), id, threads, false, 0)
	w.block()
}

// SyncWarp is __syncwarp over the active lanes.
func (w *Warp) SyncWarp() { w.m.SyncWarp(w.op(sm90.WithinSM)) }

// ClusterArrive is barrier.cluster.arrive, with sm90.Release or sm90.Relaxed.
func (w *Warp) ClusterArrive(s sm90.Semantics) {
	op := w.op(sm90.Synchronizing)
	op.Semantics = s
	w.m.ClusterArrive(op)
}

// ClusterWait is barrier.cluster.wait.
func (w *Warp) ClusterWait() {
	w.m.ClusterWait(w.op(sm90.Synchronizing))
	w.block()
}

// SyncCluster is cluster.sync(): a releasing arrival, then the wait.
func (w *Warp) SyncCluster() {
	op := w.op(sm90.Synchronizing)
	op.Semantics = sm90.Release
	w.m.ClusterArrive(op)
	w.m.ClusterWait(op)
	w.block()
}

// Fence executes a fence. A memory fence is acq_rel at GPU scope.
func (w *Warp) Fence(f sm90.Fence) {
	op := w.op(sm90.Synchronizing)
	op.Semantics, op.Scope = sm90.AcquireRelease, sm90.GPUScope
	w.m.Fence(op, f)
}
