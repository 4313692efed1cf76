package hazard

import (
	"fmt"
	"slices"

	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90/internal/fault"
	"github.com/hopsim/hopsim/sm90/internal/record"
	"github.com/hopsim/hopsim/smem"
)

// Barrier is the ordering that passes through one mbarrier.
type Barrier struct {
	rank   int
	offset uint32
	// component is its place in a clock. Barriers that follow each other at one address share it,
	// so phase counts on from base.
	component   int
	base, phase uint32
	live, used  bool
	// awaited is set once a wait has passed. Until then, which phase an arrival falls in matters to nobody.
	awaited bool

	init          *access
	initLanes     smem.Lanes
	initFenced    bool
	overwrittenBy *access
	invalSite     siteID

	// multicast is the component of the multicast loads whose first receiver it is, or 0 before the first.
	multicast int

	// arriving is all that has been released into it, and passed is that as of the last completed phase.
	arriving gathering
	passed   clock
	// waits has each warp's last wait that has passed in this phase. The phase must not be able to end before them.
	waits []passedWait
}

type passedWait struct {
	warp *Warp
	lane int
	time uint32
	site siteID
	// stale is set if the wait told the warp nothing new.
	stale bool
}

// index counts from the barrier's init, as its author does.
func (p phase) index() uint32 { return p.number - p.barrier.base }

func (p phase) String() string { return fmt.Sprintf("phase %d of %s", p.index(), p.barrier.name()) }

func (b *Barrier) phaseOf(index int64) phase { return phase{b, b.base + uint32(index)} }

// knownPhase is the first phase of a barrier that the warp does not know to be over.
func (w *Warp) knownPhase(b *Barrier) uint32 { return max(w.ran(b.component), b.base) }

const barrierBytes = record.MBarrierBytes

func (b *Barrier) name() string { return b.init.warp.cluster.names.MBarrier(b.offset) }

// InitBarrier is mbarrier.init.
func (w *Warp) InitBarrier(op Op, offset uint32) *Barrier {
	t := &w.cluster.ctas[w.rank]
	b := &Barrier{rank: w.rank, offset: offset, live: true, initLanes: op.Lanes}
	// Threads that all initialise one barrier alike do not race.
	op.Strong = true
	b.init = w.newAccess(op, barrierInit, w.rank)
	b.init.completes.barrier, b.init.after = b, phase{}
	if i := slices.Index(t.barrierOffsets, offset); i >= 0 {
		old := t.barriers[i]
		b.component, b.base, b.phase, old.live = old.component, old.phase+1, old.phase+1, false
		t.barriers[i] = b
	} else {
		b.component = w.newComponent()
		t.barriers, t.barrierOffsets = append(t.barriers, b), append(t.barrierOffsets, offset)
	}
	w.sweep(b.init, w.rank, op.Lanes&-op.Lanes, []Range{{offset, barrierBytes}})
	return b
}

// Invalidate is mbarrier.inval.
func (w *Warp) Invalidate(op Op, b *Barrier) {
	w.use(op, b)
	b.live, b.invalSite = false, op.Site
}

// invalidateAgain is mbarrier.inval on a barrier that is no longer live.
func (w *Warp) invalidateAgain(op Op, b *Barrier) {
	if w.cluster.log.holdsBack() {
		return
	}
	w.report(secondInval, op, b.invalSite, func(f *sim.Finding) string {
		f.Code, f.Severity = sim.BarrierMisuse, sim.Warning
		f.Message = fmt.Sprintf("%s invalidates %s a second time; PTX leaves that undefined, though it works on the chip", w.thread(op.Lanes.First()), b.name())
		f.Fix = "let one thread run mbarrier.inval, once for each mbarrier.init"
		return "it is first invalidated here"
	})
}

// InitFence is fence.mbarrier_init, which lets a relaxed arrival publish the thread's own mbarrier.init.
func (w *Warp) InitFence() {
	for _, b := range w.cluster.ctas[w.rank].barriers {
		b.initFenced = b.initFenced || b.init.warp == w || b.init.time <= w.ran(b.init.warp.id)
	}
}

// use checks that an operation follows the barrier's init, and that the barrier's bytes are intact.
func (w *Warp) use(op Op, b *Barrier) {
	c, init := w.cluster, b.init
	b.used = true
	if by := b.overwrittenBy; by != nil {
		w.report(clobbered, op, by.site, func(f *sim.Finding) string {
			f.Code, f.Fix = sim.BarrierMisuse, "keep barriers apart from data: check the sizes and offsets of the buffers beside it"
			f.Message = fmt.Sprintf("%s uses %s, whose bytes have been overwritten", w.thread(op.Lanes.First()), b.name())
			return "they are written here"
		})
	}
	for _, v := range w.views {
		lanes := v.lanes & op.Lanes
		if init.warp == w {
			lanes &^= b.initLanes
		}
		if lanes == 0 || init.time <= v.clock.of[ordered].at(init.warp.id).latest() {
			continue
		}
		switch ran := init.time <= v.clock.ran(init.warp.id); {
		case ran && b.initFenced, !ran && b.rank != w.rank && !w.knowsStarted(b.rank):
			// The second is reported as an access to a CTA that may not have started.
		case ran:
			w.report(unfencedInit, op, init.site, func(f *sim.Finding) string {
				f.Code, f.Severity = sim.BarrierMisuse, sim.Warning
				f.Message = fmt.Sprintf("%s uses %s after a relaxed barrier, which does not publish its init", w.thread(lanes.First()), b.name())
				f.Fix = "run fence.mbarrier_init.release.cluster after the init, or use the releasing form of barrier.cluster.arrive"
				return "initialised here"
			})
		default:
			w.report(earlyUse, op, init.site, func(f *sim.Finding) string {
				f.Code, f.Fix = sim.BarrierMisuse, fault.SyncAfterInit
				f.Message = fmt.Sprintf("%s uses %s, but nothing orders that after its init", w.thread(lanes.First()), b.name())
				if b.rank != w.rank {
					f.Fix = fault.ClusterSyncAfterInit
				}
				return c.names.Thread(b.rank, init.warp.index, b.initLanes.First()) + " initialises it here"
			})
		}
	}
}

// report logs a problem between an operation and another site. Describe fills in the finding, which starts as
// an error, and says what the other site does.
func (w *Warp) report(p problem, op Op, other siteID, describe func(*sim.Finding) string) {
	names := w.cluster.names
	w.cluster.log.add(logKey{p, op.Site, other}, func() sim.Finding {
		f := sim.Finding{Severity: sim.Error, Site: names.Site(op.Site)}
		if what := describe(&f); what != "" {
			f.Related = append(f.Related, sim.Related{Site: names.Site(other), Message: what})
		}
		return f
	})
}

// Arrive is any operation that counts towards the barrier's phase. It comes at the issue, even for a remote barrier.
func (w *Warp) Arrive(op Op, b *Barrier) {
	w.use(op, b)
	if b.rank != w.rank {
		w.newAccess(op, Atomic, b.rank)
	} else if known := w.knownPhase(b); known < b.phase && b.awaited {
		w.report(earlyArrival, op, 0, func(f *sim.Finding) string {
			f.Code = sim.MissedPhase
			f.Message = fmt.Sprintf("%s arrives in %v, but nothing orders that after the end of phase %d, so it can count for the wrong phase",
				w.thread(op.Lanes.First()), phase{b, b.phase}, known-b.base)
			f.Fix = "before arriving again, wait on this barrier or for a thread that has; and match its count to the threads that arrive"
			return ""
		})
	}
	w.release(op, &b.arriving)
}

// Send is the issue of a copy that completes on the barrier, and that the machine has entered in the ledger of a phase.
// It is early unless its issuer knows that the phase before that one is over.
func (w *Warp) Send(op Op, b *Barrier, index int64) {
	w.use(op, b)
	known, charged := w.knownPhase(b), b.phaseOf(index)
	// A copy's completion orders only the copy, but shows that its issuer got this far.
	w.release(Op{Lanes: op.Lanes}, &b.arriving)
	if known < charged.number {
		w.report(earlyCopy, op, b.init.site, func(f *sim.Finding) string {
			f.Code = sim.MissedPhase
			f.Message = fmt.Sprintf("%s issues a copy for %v, but nothing orders it after the end of phase %d; its bytes can count for the wrong phase",
				w.thread(op.Lanes.First()), charged, known-b.base)
			f.Fix = "wait until the previous use of the barrier has been seen, usually through an empty barrier, before issuing the next copy"
			return ""
		})
	}
}

// Complete ends a phase. Alone, if not nil, is a warp whose one arrival was all that the phase had.
func (c *Cluster) Complete(b *Barrier, alone *Warp, site siteID) {
	for _, wt := range b.waits {
		if wt.time > b.arriving.ran(wt.warp.id) {
			b.reportLap(wt, site)
		}
	}
	b.waits = b.waits[:0]
	b.phase++
	b.arriving.of[ordered].add(b.component, known{all: b.phase})
	b.passed.reset()
	b.passed.join(&b.arriving.clock)
	if alone != nil {
		alone.edit(alone.live, func(c *clock, _ smem.Lanes) { c.of[executed].add(b.component, known{all: b.phase}) })
	}
}

// Abandon is Complete for a phase that had all of its arrivals when the launch stopped. It reports only the waits that
// passed at once on the phase before, since those are a likely cause of the stop.
func (b *Barrier) Abandon(arrival siteID) {
	for _, wt := range b.waits {
		if wt.stale && b.phase > b.base && wt.time > b.arriving.ran(wt.warp.id) {
			b.reportLap(wt, arrival)
		}
	}
}

func (b *Barrier) reportLap(wt passedWait, arrival siteID) {
	w, now := wt.warp, phase{b, b.phase}
	p := lapped
	if wt.stale && b.phase > b.base {
		p = spentParity
	}
	w.report(p, Op{Site: wt.site}, arrival, func(f *sim.Finding) string {
		f.Code = sim.MissedPhase
		f.Message = fmt.Sprintf("%s can be lapped: nothing stops %v from completing before this wait returns", w.thread(wt.lane), now)
		f.Details = []string{fmt.Sprintf("parity %d would then read as not yet over, and the wait would hang or take a later phase", (now.index()+1)&1)}
		f.Fix = "make the barrier's next use wait for this thread, through an empty barrier that it arrives on or a __syncthreads()"
		if wt.stale {
			f.Message = fmt.Sprintf("%s waits with parity %d, which passes at once while %v is still running", w.thread(wt.lane), (now.index()+1)&1, now)
			f.Details = []string{fmt.Sprintf("if the wait is meant for phase %d, it returns too early; if not, it hangs whenever that phase ends first", now.index())}
			parity := fmt.Sprintf("wait for use k of a barrier with parity k & 1, here %d", now.index()&1)
			if p == spentParity {
				f.Fix = parity
			} else {
				// A producer's first wait on an empty barrier is meant to pass at once.
				f.Fix = parity + "; if it is meant to pass at once, make those who arrive wait for this thread first"
			}
		}
		return fmt.Sprintf("%v gets its last arrival here", now)
	})
}

// Wait is a test that has passed, by a parity or by the state of an arrival.
func (w *Warp) Wait(op Op, b *Barrier, byParity bool) {
	w.use(op, b)
	known := w.knownPhase(b)
	b.awaited = true
	if byParity && b.phase >= known+2 {
		w.reportStale(op, b, known, fmt.Sprintf("in this run, phase %d did", b.phase-1-b.base))
	}
	if b.phase > b.base {
		w.acquire(op, &b.passed)
		w.waited = phase{b, b.phase - 1}
	}
	wt := passedWait{w, op.Lanes.First(), w.time, op.Site, known == b.phase}
	if i := slices.IndexFunc(b.waits, func(old passedWait) bool { return old.warp == w }); i >= 0 {
		b.waits[i] = wt
	} else {
		b.waits = append(b.waits, wt)
	}
}

// Stuck is a wait that will never end. It is reported if a phase that would have ended it has gone by.
func (w *Warp) Stuck(op Op, b *Barrier) {
	if known := w.knownPhase(b); b.phase > known {
		w.reportStale(op, b, known, fmt.Sprintf("in this run it was lapped, and hangs in phase %d", b.phase-b.base))
	}
}

func (w *Warp) reportStale(op Op, b *Barrier, known uint32, outcome string) {
	w.report(stalePhase, op, b.init.site, func(f *sim.Finding) string {
		f.Code = sim.MissedPhase
		f.Message = fmt.Sprintf("%s waits on %s with a parity that more than one phase can satisfy; %s", w.thread(op.Lanes.First()), b.name(), outcome)
		f.Details = []string{fmt.Sprintf("for all this thread knows, the barrier may still be in phase %d", known-b.base)}
		f.Fix = "wait for every phase in turn, use k with parity k & 1, and let no phase complete until the waiters have seen the one before"
		return ""
	})
}
