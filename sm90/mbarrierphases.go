package sm90

import (
	"fmt"
	"slices"

	"github.com/hopsim/hopsim/mbarrier"
	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90/internal/ledger"
	"github.com/hopsim/hopsim/sm90/internal/record"
)

// liveMBarrier is an mbarrier in a CTA's shared memory, with its times and its sleepers.
type liveMBarrier struct {
	ledger.Barrier
	cta *cta
	// updatedAt is the time of the latest change, and phaseAt when the current phase began.
	updatedAt, phaseAt sim.Cycles
	// sleepers may include warps that something else has woken since.
	sleepers []*Warp
	// fed is set once a copy has been sent to it, tested once anyone has tested it, and closed when its life is over.
	fed, tested, closed bool
	// seenPhase is the latest phase whose start a wait has seen.
	seenPhase int64
	// reportUnseen reports an arrival in a later phase than that. It is put off until the barrier's first test.
	reportUnseen func()
}

// failedTest is a test that sleeping lanes have failed.
type failedTest struct {
	barrier *liveMBarrier
	state   mbarrier.State
}

func (c *cta) mbarrierAt(offset uint32) *liveMBarrier {
	for _, b := range c.mbarriers {
		if b.ID.Offset == offset {
			return b
		}
	}
	return nil
}

func (b *liveMBarrier) emitOp(w *Warp, op Op, kind record.MBarrierKind) {
	var r record.MBarrierOp
	w.describe(&r.Op, op)
	r.Kind, r.Barrier, r.Phase, r.Count = kind, b.ID, b.Phase(), b.InitCount
	w.emit(&r)
}

func (b *liveMBarrier) state() record.MBarrierState {
	return record.MBarrierState{Origin: b.cta.origin(), Offset: b.ID.Offset, At: b.updatedAt, Phase: b.Phase(), Pending: b.Pending(), TxBytes: b.TxCount()}
}

func (b *liveMBarrier) emitState() {
	r := b.state()
	b.cta.cluster.m.observers.emit(&r)
}

// arrive counts the arrivals of an operation's lanes, at a cycle.
func (b *liveMBarrier) arrive(w *Warp, op Op, a Arrival, at sim.Cycles) mbarrier.State {
	phase, lanes := b.Phase(), op.Lanes.Count()
	if b.seenPhase < phase {
		b.noteUnseenArrival(w, op)
	}
	state, err := b.ArriveAt(op.Site.internal(), mbarrier.Arrival{Count: a.Count * lanes, ExpectBytes: a.ExpectBytes * lanes, Drop: a.Drop, NoComplete: a.NoComplete})
	b.check(w, op, err)
	l := b.Ledger(phase)
	w.m.observers.emitCount(w, op, record.MBarrierCount{Arrivals: a.Count * lanes, ExpectBytes: a.ExpectBytes * lanes})
	b.updated(w, phase, at, l.Arrivals == int64(a.Count*lanes) && l.ExpectedBytes == 0 && b.cta == w.cta)
	return state
}

// charge enters a copy in the ledger of the phase that it belongs to.
func (b *liveMBarrier) charge(w *Warp, site SiteID, bytes int) record.Receiver {
	b.fed = true
	return record.Receiver{Barrier: b.ID, Phase: b.Charge(w.Rank(), site.internal(), bytes, w.synchronised)}
}

// land is the complete_tx of some bytes of a copy.
func (b *liveMBarrier) land(w *Warp, op Op, bytes int) {
	phase := b.Phase()
	b.check(w, op, b.CompleteTx(bytes))
	b.updated(w, phase, w.m.chip.Now, false)
}

// updated follows each change that a warp, or its copy, makes to the barrier, which was in a phase before it.
// Alone says that nothing but this change has counted towards that phase.
func (b *liveMBarrier) updated(by *Warp, phase int64, at sim.Cycles, alone bool) {
	b.updatedAt = max(b.updatedAt, at)
	b.emitState()
	by.m.watchdog.spin.Changed()
	if b.Phase() == phase || b.closed {
		return
	}
	cl := b.cta.cluster
	cl.phaseEnds++
	b.StampEnd(cl.phaseEnds)
	if alone {
		by.noteSync()
	}
	b.judgeBefore(b.OldestOpenPhase())
	by.emit(&record.PhaseEnd{
		Origin: by.origin, Barrier: b.ID, Phase: phase, BeganAt: b.phaseAt, At: b.updatedAt,
		CompletedBytes: b.Ledger(phase).CompletedBytes, LastArrival: b.LastArrival, Alone: alone,
	})
	b.phaseAt = b.updatedAt
	for _, w := range b.sleepers {
		w.wake(b.phaseAt, func(wt *wait) bool {
			if !b.endsWait(wt) {
				return false
			}
			b.seenPhase = b.Phase()
			return true
		})
	}
	b.sleepers = b.sleepers[:0]
}

func (b *liveMBarrier) endsWait(wt *wait) bool {
	return slices.ContainsFunc(wt.tests, func(t failedTest) bool { return t.barrier == b })
}

// awaited reports whether any lanes sleep on the barrier.
func (b *liveMBarrier) awaited() bool {
	for _, w := range b.sleepers {
		for i := range w.waits {
			if b.endsWait(&w.waits[i]) {
				return true
			}
		}
	}
	return false
}

// judgeBefore reports each earlier phase that was sent more than it expects. No more expect_tx can come for them.
func (b *liveMBarrier) judgeBefore(phase int64) {
	for _, l := range b.JudgeBefore(phase) {
		snapshot := b.cta.cluster.snapshot()
		f := snapshot.Surplus(&b.Barrier, l)
		if l.ExpectedBytes == 0 {
			snapshot.ExplainTrips(&f)
		}
		b.cta.cluster.m.log.Add(f)
	}
}

// replace makes way for another init at the barrier's address, which is a fault unless the barrier is idle.
func (b *liveMBarrier) replace(w *Warp, op Op) {
	if b.Untouched() && !b.awaited() {
		b.remove()
	} else {
		b.check(w, op, fmt.Errorf("it is initialised again in the middle of phase %d", b.Phase()))
	}
}

func (b *liveMBarrier) remove() {
	b.close()
	b.cta.mbarriers = slices.DeleteFunc(b.cta.mbarriers, func(other *liveMBarrier) bool { return other == b })
}

// close ends the barrier's life. If the launch was stopped, the current phase might yet have been armed, and is not judged.
func (b *liveMBarrier) close() {
	if b.closed {
		return
	}
	m := b.cta.cluster.m
	b.judgeBefore(b.Phase())
	if !m.log.Stopped {
		b.judgeBefore(b.Phase() + 1)
	}
	b.closed = true
	m.observers.emit(&record.MBarrierEnd{
		Origin: b.cta.origin(), Offset: b.ID.Offset, Phases: b.Phase(), Totals: b.Totals(),
		CutShort: m.log.Stopped && b.Pending() == 0, LastArrival: b.LastArrival,
	})
}

// check faults on an error from the state machine, and reports whether there was none.
func (b *liveMBarrier) check(w *Warp, op Op, err error) bool {
	if err != nil {
		w.Fault(op.Site, b.misuse(w, op, err.Error()))
	}
	return err == nil
}

func (b *liveMBarrier) misuse(w *Warp, op Op, what string) sim.Finding {
	who := w.Thread(op.Lanes.First())
	if op.Lanes.Count() > 1 {
		who = fmt.Sprintf("lanes %v of %v", op.Lanes, w)
	}
	f := sim.Finding{
		Code: sim.BarrierMisuse, Message: fmt.Sprintf("%s, used by %s: %s", w.m.names.MBarrier(b.ID.Offset), who, what),
		Fix: "every thread that executes an arrive counts: match the barrier's count to them, or elect one thread",
	}
	if b.InitSite != op.Site.internal() {
		f.Related = []sim.Related{w.m.names.Related(b.InitSite, "initialised here, with a count of %d", b.Count())}
	}
	return f
}

// noteUnseenArrival reports an arrival in a phase whose start no wait has seen, which PTX leaves undefined.
// A barrier that nobody ever tests can do no harm, so the report is put off until somebody does.
func (b *liveMBarrier) noteUnseenArrival(w *Warp, op Op) {
	if b.reportUnseen != nil {
		return
	}
	f := b.misuse(w, op, fmt.Sprintf("too many arrivals: this one falls in phase %d before any wait has seen phase %d complete", b.Phase(), b.Phase()-1))
	f.Fix = "match the barrier's count to the threads that arrive, and let none arrive again until a wait has seen the phase end"
	if b.tested {
		w.Report(op.Site, f)
	} else {
		b.reportUnseen = func() { w.Report(op.Site, f) }
	}
}

// noteTest makes the reports that are due when the barrier is tested for a state.
func (b *liveMBarrier) noteTest(w *Warp, op Op, s mbarrier.State) {
	b.tested = true
	if b.reportUnseen != nil {
		b.reportUnseen()
		b.reportUnseen = nil
	}
	if phase, ok := s.Phase(); ok && phase < b.Phase()-1 {
		f := b.misuse(w, op, fmt.Sprintf("a wait has the state of phase %d, but the barrier is already in phase %d", phase, b.Phase()))
		f.Fix = "a state is valid in its own phase and the next only: wait before the barrier can complete twice"
		w.Report(op.Site, f)
	}
}
