package sm90

import (
	"fmt"
	"slices"

	"github.com/hopsim/hopsim/internal/spin"
	"github.com/hopsim/hopsim/mbarrier"
	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90/internal/fault"
	"github.com/hopsim/hopsim/sm90/internal/record"
)

// Poll is a test_wait that failed.
type Poll struct {
	Barrier uint32
	State   mbarrier.State
}

// InitBarrier is mbarrier.init. Several lanes may initialise one barrier alike, and an idle one may be initialised again.
func (w *Warp) InitBarrier(op Op, address uint32, count int) {
	if w.tape != nil {
		w.tape.initBarrier(op, address, count)
	}
	at := w.issue(op.Site)
	c, offset := mbarrierOperand{w, op, address, "mbarrier.init"}.locate(false)
	if c == nil {
		return
	}
	b, old := &liveMBarrier{cta: c, updatedAt: at, phaseAt: at}, c.mbarrierAt(offset)
	b.ID = record.Barrier{Rank: c.rank, Offset: offset}
	if b.check(w, op, b.InitAt(op.Site.internal(), count)) && old != nil {
		old.replace(w, op)
	}
	if w.m.log.Stopped {
		b.emitOp(w, op, record.InitFaults)
		return
	}
	c.mbarriers = append(c.mbarriers, b)
	b.emitOp(w, op, record.Init)
	b.emitState()
	w.clock.InitMBarrier(op.Site.internal(), at)
}

// InvalidateBarrier is mbarrier.inval. PTX leaves it undefined on a barrier that is already invalidated. That does
// nothing here, because libcu++'s own tests do it and pass on the chip.
func (w *Warp) InvalidateBarrier(op Op, address uint32) {
	w.issue(op.Site)
	operand := mbarrierOperand{w, op, address, "mbarrier.inval"}
	c, offset := operand.locate(false)
	if c == nil {
		return
	}
	invalidatedBefore := slices.Contains(c.invalidated, offset)
	if invalidatedBefore && c.mbarrierAt(offset) == nil {
		w.emit(&record.MBarrierOp{Op: w.recordOf(op), Kind: record.InvalidateAgain, Barrier: record.Barrier{Rank: c.rank, Offset: offset}})
		return
	}
	b := operand.findLocal()
	if b == nil {
		return
	}
	b.remove()
	b.emitOp(w, op, record.Invalidate)
	if !invalidatedBefore {
		c.invalidated = append(c.invalidated, offset)
	}
}

// Arrive is mbarrier.arrive and arrive_drop. A barrier in another CTA is reached later, and returns no state.
func (w *Warp) Arrive(op Op, a Arrival) (mbarrier.State, Token) {
	if w.tape != nil {
		w.tape.arrive(op, a)
	}
	at := w.issue(op.Site)
	b := mbarrierOperand{w, op, a.Barrier, "mbarrier.arrive"}.find(!a.NoComplete)
	if b == nil {
		return 0, at
	}
	kind := record.Arrive
	if a.ExpectBytes != 0 {
		kind = record.ArriveExpectTx
	}
	b.emitOp(w, op, kind)
	if b.cta != w.cta {
		w.cta.cluster.later(w.clock.ReachPeer(b.cta.rank, at), func() { b.arrive(w, op, a, w.m.chip.Now) })
		return 0, at
	}
	countsAt, ready := w.clock.Arrive(op.Site.internal(), kind, at)
	return b.arrive(w, op, a, countsAt), ready
}

// ExpectTx is mbarrier.expect_tx by each lane.
func (w *Warp) ExpectTx(op Op, address uint32, bytes int) {
	mbarrierOperand{w, op, address, "mbarrier.expect_tx"}.changeTx(func(b *liveMBarrier) error {
		w.m.observers.emitCount(w, op, record.MBarrierCount{ExpectBytes: bytes * op.Lanes.Count()})
		return b.ExpectAt(op.Site.internal(), bytes*op.Lanes.Count())
	})
}

// CompleteTx is mbarrier.complete_tx by each lane.
func (w *Warp) CompleteTx(op Op, address uint32, bytes int) {
	mbarrierOperand{w, op, address, "mbarrier.complete_tx"}.changeTx(func(b *liveMBarrier) error {
		w.m.observers.emitCount(w, op, record.MBarrierCount{CompleteBytes: bytes * op.Lanes.Count()})
		return b.CompleteAt(w.Rank(), op.Site.internal(), bytes*op.Lanes.Count())
	})
}

// TestWait is test_wait, and try_wait without its sleep. It gives the answer and when it is ready.
func (w *Warp) TestWait(op Op, address uint32, s mbarrier.State) (bool, Token) {
	at := w.issue(op.Site)
	b := mbarrierOperand{w, op, address, "wait"}.findLocal()
	if b == nil {
		return true, at
	}
	b.noteTest(w, op, s)
	if !b.Test(s) {
		spin.Of(w).Polled(spin.Poll{Site: int32(op.Site), Lanes: op.Lanes, Test: spin.Test{Barrier: b.ID.Offset, State: s}})
		b.emitOp(w, op, record.TestFails)
		return false, w.m.chip.TestMBarrier(at)
	}
	kind := record.PassesByParity
	if _, hasPhase := s.Phase(); hasPhase {
		kind = record.PassesByState
	}
	b.emitOp(w, op, kind)
	b.seenPhase = b.Phase()
	w.noteSync()
	return true, w.m.chip.TestMBarrier(max(at, b.phaseAt))
}

// Sleep puts lanes to sleep until one of the tests that they failed would pass. With mayTimeOut they are also woken
// once nothing else in the launch can move, in case their loop gives up by itself.
func (w *Warp) Sleep(op Op, polls []Poll, mayTimeOut bool) {
	var tests []failedTest
	for _, p := range polls {
		b := mbarrierOperand{w, op, p.Barrier, "wait"}.findLocal()
		if b == nil || b.Test(p.State) {
			return
		}
		tests = append(tests, failedTest{b, p.State})
	}
	if len(tests) == 0 {
		return
	}
	for _, t := range tests {
		if !slices.Contains(t.barrier.sleepers, w) {
			t.barrier.sleepers = append(t.barrier.sleepers, w)
		}
	}
	wt := w.sleep(op, record.Awaited{Kind: record.OnMBarrier, Offset: tests[0].barrier.ID.Offset})
	wt.tests, wt.mayTimeOut = tests, mayTimeOut
}

// mbarrierOperand is the address that an operation gives for an mbarrier.
type mbarrierOperand struct {
	warp    *Warp
	op      Op
	address uint32
	// what names the operation.
	what string
}

// locate checks the address, which may lie in another CTA if remoteOK. On a fault it gives nil.
func (o mbarrierOperand) locate(remoteOK bool) (*cta, uint32) {
	w, site, lane := o.warp, o.op.Site, o.op.Lanes.First()
	c, offset := w.cta.locate(o.address, record.MBarrierBytes)
	switch {
	case w.m.log.Stopped || o.op.Lanes == 0:
	case c == nil:
		w.Fault(site, badAddress{w, lane, "barrier for " + o.what}.outsideShared(o.address, record.MBarrierBytes))
	case offset%record.MBarrierBytes != 0:
		w.Fault(site, badAddress{w, lane, "barrier for " + o.what}.misalignedShared(offset, record.MBarrierBytes))
	case c != w.cta && !remoteOK:
		w.Fault(site, sim.Finding{
			Code:    sim.BarrierMisuse,
			Message: fmt.Sprintf("%s: %s on %s of rank %d works only in the barrier's own CTA", w.Thread(lane), o.what, w.m.names.MBarrier(offset), c.rank),
			Fix:     "only arrivals, expect_tx and complete_tx reach another CTA; let each CTA initialise and wait on its own barrier",
		})
	default:
		return c, offset
	}
	return nil, 0
}

// lookUp gives the barrier if there is one at the address, and reports nothing.
func (o mbarrierOperand) lookUp() *liveMBarrier {
	if c, offset := o.warp.cta.locate(o.address, record.MBarrierBytes); c != nil {
		return c.mbarrierAt(offset)
	}
	return nil
}

// findLocal and findInCluster give the barrier, for an operation that cannot reach another CTA and for one that can.
// On a fault they give nil.
func (o mbarrierOperand) findLocal() *liveMBarrier     { return o.find(false) }
func (o mbarrierOperand) findInCluster() *liveMBarrier { return o.find(true) }

func (o mbarrierOperand) find(remoteOK bool) *liveMBarrier {
	c, offset := o.locate(remoteOK)
	if c == nil {
		return nil
	}
	if b := c.mbarrierAt(offset); b != nil {
		return b
	}
	w := o.warp
	f := sim.Finding{
		Code: sim.BarrierMisuse,
		Message: fmt.Sprintf("%s: %s on %s (shared address %#x), which is not initialised",
			w.Thread(o.op.Lanes.First()), o.what, w.m.names.MBarrier(offset), offset),
		Fix: fault.SyncAfterInit,
	}
	if c != w.cta {
		w.emit(&record.MBarrierOp{Op: w.recordOf(o.op), Kind: record.NotInitialised, Barrier: record.Barrier{Rank: c.rank, Offset: offset}})
		f.Message += fmt.Sprintf(" yet in rank %d", c.rank)
		f.Fix = fault.ClusterSyncAfterInit
	}
	w.Fault(o.op.Site, f)
	return nil
}

// changeTx issues an operation that changes only the tx-count.
func (o mbarrierOperand) changeTx(change func(*liveMBarrier) error) {
	w, op := o.warp, o.op
	at := w.issue(op.Site)
	b := o.findInCluster()
	if b == nil {
		return
	}
	op.Semantics = Relaxed
	b.emitOp(w, op, record.ChangeTx)
	apply := func() {
		phase := b.Phase()
		b.check(w, op, change(b))
		b.updated(w, phase, max(at, w.m.chip.Now), false)
	}
	if b.cta == w.cta {
		apply()
	} else {
		w.cta.cluster.later(w.clock.ReachPeer(b.cta.rank, at), apply)
	}
}
