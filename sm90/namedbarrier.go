package sm90

import (
	"cmp"
	"fmt"

	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90/internal/record"
)

// namedBarrierIDs is the number of a CTA's hardware barriers.
const namedBarrierIDs = 16

// namedBarriers is a CTA's hardware barriers. They count whole warps: a warp arrives once all of its live lanes have.
type namedBarriers struct {
	// open has a bit for each barrier whose round has begun.
	open   Lanes
	rounds [namedBarrierIDs]namedRound
}

// namedRound is a barrier from its first arrival until it lets its warps go on.
type namedRound struct {
	// threads is what the round waits for, or 0 for every live warp.
	threads int
	// site is that of the first arrival.
	site SiteID
	// waiters has a bit for each of the arrivedWarps that waits. The last of them was past its issue slot at lastAt.
	waiters      Lanes
	arrivedWarps int
	lastAt       sim.Cycles
	votes        votes
}

// votes counts the threads at a barrier, and those whose predicate is true.
type votes struct{ yes, all int }

// namedArrivals is one warp's part in the named barriers.
type namedArrivals struct {
	// votes is the result of its last round.
	votes votes
	// split has a bit for each barrier at which some of its lanes are early.
	split Lanes
}

// Barrier is barrier.sync and, without sync, barrier.arrive. Threads is a multiple of 32, or 0 for the whole CTA.
// Yes is the lanes whose predicate is true, for barrier.red.
func (w *Warp) Barrier(op Op, id, threads int, sync bool, yes Lanes) {
	if w.tape != nil {
		w.tape.barrier(op, id, threads, sync)
	}
	w.issue(op.Site)
	named := &w.cta.named
	round := named.join(w, op.Site, id, threads)
	if round == nil {
		return
	}
	arrived := op.Lanes
	if arrived != w.live || w.atNamed.split.Has(id) {
		arrived |= w.early[id]
		w.early[id] = arrived
		w.atNamed.split |= 1 << id
	}
	var r record.NamedArrive
	w.describe(&r.Op, op)
	r.ID, r.Threads, r.CompletesWarp = id, threads, arrived == w.live
	w.m.observers.emitUncounted(&r)
	round.votes.yes += (yes & op.Lanes).Count()
	round.votes.all += op.Lanes.Count()
	w.sleep(op, record.Awaited{Kind: record.OnNamedBarrier, BarrierID: id}).arriveOnly = !sync
	if arrived == w.live {
		named.count(w, id)
	}
}

// Votes gives the result of the warp's last barrier: how many threads took part, and how many of them said yes.
func (w *Warp) Votes() (yes, all int) { return w.atNamed.votes.yes, w.atNamed.votes.all }

// reset drops the rounds that an earlier CTA left open.
func (n *namedBarriers) reset() {
	for id := range n.open.All() {
		n.rounds[id] = namedRound{}
	}
	n.open = 0
}

// join gives the round of a barrier, and begins it if need be. On a fault it gives nil.
func (n *namedBarriers) join(w *Warp, site SiteID, id, threads int) *namedRound {
	if id < 0 || id >= namedBarrierIDs || threads < 0 || threads%WarpSize != 0 {
		w.Fault(site, sim.Finding{
			Code: sim.BarrierMisuse, Message: fmt.Sprintf("%v uses barrier %d for %d threads", w, id, threads),
			Fix: "a barrier's number is 0 to 15, and its thread count a multiple of 32",
		})
		return nil
	}
	round := &n.rounds[id]
	if all := len(w.cta.warps) * WarpSize; round.votes.all == 0 {
		round.threads, round.site = threads, site
		n.open |= 1 << id
	} else if cmp.Or(round.threads, all) != cmp.Or(threads, all) {
		w.Fault(site, sim.Finding{
			Code:    sim.BarrierMisuse,
			Message: fmt.Sprintf("%v joins barrier %d for %s, but others wait there for %s", w, id, threadCount(threads), threadCount(round.threads)),
			Related: []sim.Related{w.m.names.Related(round.site.internal(), "the others arrived here")},
			Fix:     "give each group of threads its own barrier number; __syncthreads() uses 0",
		})
		return nil
	}
	return round
}

func threadCount(threads int) string {
	if threads == 0 {
		return "the whole CTA"
	}
	return fmt.Sprintf("%d threads", threads)
}

// count counts a warp at a barrier, once all of its live lanes are there.
func (n *namedBarriers) count(w *Warp, id int) {
	round, now := &n.rounds[id], w.clock.Now
	if w.atNamed.split.Has(id) {
		w.early[id] = 0
		w.atNamed.split &^= 1 << id
	}
	round.arrivedWarps++
	round.lastAt = max(round.lastAt, now)
	if len(w.waits) != 1 || w.waits[0].arriveOnly {
		w.wake(now, func(wt *wait) bool { return wt.arriveOnly && wt.BarrierID == id })
	}
	if w.asleep != 0 {
		round.waiters |= 1 << w.Index()
	}
	n.endIfComplete(w.cta, id, now)
}

// lanesHaveExited counts a warp at each barrier where it waited only for those lanes.
func (n *namedBarriers) lanesHaveExited(w *Warp) {
	for id := range (n.open & w.atNamed.split).All() {
		if w.early[id] != 0 && w.early[id] == w.live {
			n.count(w, id)
		}
	}
}

// warpHasExited ends the rounds that waited only for that warp.
func (n *namedBarriers) warpHasExited(c *cta, at sim.Cycles) {
	for id := range n.open.All() {
		n.endIfComplete(c, id, at)
	}
}

// endIfComplete ends a round if its count is met, or if it lacks only warps that have exited.
func (n *namedBarriers) endIfComplete(c *cta, id int, at sim.Cycles) {
	open := &n.rounds[id]
	countMet := open.threads != 0 && open.arrivedWarps*WarpSize >= open.threads
	restHaveExited := open.waiters.Count() >= c.liveWarps && open.threads <= len(c.warps)*WarpSize
	if open.arrivedWarps == 0 || !countMet && !restHaveExited {
		return
	}
	round, m := *open, c.cluster.m
	*open = namedRound{}
	n.open &^= 1 << id
	m.observers.emit(&record.NamedRoundEnd{Origin: c.origin(), ID: id, Waiters: round.waiters, WholeCTA: !countMet || round.arrivedWarps == len(c.warps)})
	at = m.chip.PassNamedBarrier(max(at, round.lastAt), round.arrivedWarps)
	for i := range round.waiters.All() {
		c.fetchAfter(i)
		w := &c.warps[i]
		w.atNamed.votes = round.votes
		w.noteSync()
		w.wake(at, func(wt *wait) bool { return wt.Kind == record.OnNamedBarrier && wt.BarrierID == id })
	}
}
