package sm90

import (
	"cmp"
	"fmt"

	"github.com/hopsim/hopsim/sm90/internal/deadlock"
	"github.com/hopsim/hopsim/sm90/internal/names"
	"github.com/hopsim/hopsim/sm90/internal/record"
)

// reportDeadlock stops a launch whose warps all wait while nothing is in flight. It explains the first stuck cluster.
func (d *watchdog) reportDeadlock() {
	m := d.m
	var first *cluster
	stuckCTAs := 0
	for _, cl := range m.clusters.all {
		stuckCTAs += cl.runningCTAs
		if cl.runningCTAs > 0 && (first == nil || cl.names.Index < first.names.Index) {
			first = cl
		}
	}
	// A phase that has all of its arrivals, or whose CTA has gone, will never expect more bytes.
	for rank := range first.ctas {
		for _, b := range first.ctas[rank].mbarriers {
			if b.Pending() == 0 || b.cta.liveWarps == 0 {
				b.judgeBefore(b.Phase() + 1)
			}
		}
	}
	if d.stillQuiet() {
		// Since then, loops have only been retried to see whether they would give up.
		m.chip.Now = d.quietAt
	}
	for w := range m.clusters.liveWarps {
		for _, wt := range w.waits {
			r := wt.record(w, m.chip.Now)
			r.Deadlocked = true
			w.emit(&r)
		}
	}

	for rank := range first.ctas {
		for i := range first.ctas[rank].warpgroups {
			first.ctas[rank].warpgroups[i].reportSkippedChanges()
		}
	}
	stuck := first.snapshot()
	if cause, site, found := stuck.SkippedWgmma(); found {
		m.log.Report(site, cause)
	}
	f, site := stuck.Explain()
	extent := fmt.Sprintf("%d of %s cannot proceed", stuckCTAs, names.Plural(m.launch.Grid.Count(), "CTA", "CTAs"))
	if unstarted := m.launch.Grid.Count() - m.dispatcher.StartedCTAs; unstarted > 0 && m.dispatcher.First == 0 {
		extent += fmt.Sprintf(", and %d never start", unstarted)
	}
	f.Details, f.Count = append(f.Details, extent), int64(stuckCTAs)
	m.log.Fault(site, f)
}

// snapshot describes the cluster's warps and barriers as they are now, for a diagnosis.
func (cl *cluster) snapshot() *deadlock.Cluster {
	s := &deadlock.Cluster{StartingRegisters: cl.m.launch.startingRegisters()}
	s.Names = cl.names
	for rank := range cl.ctas {
		c := &cl.ctas[rank]
		for _, b := range c.mbarriers {
			s.Barriers = append(s.Barriers, &b.Barrier)
		}
		warps := make([]deadlock.Warp, len(c.warps))
		for i := range c.warps {
			w := &c.warps[i]
			warps[i] = deadlock.Warp{Live: w.live, Site: w.site.internal()}
			if trips := cl.m.observers.trips; trips != nil {
				warps[i].Trips = trips.Of(w.origin)
			}
			for j := range w.waits {
				warps[i].Waits = append(warps[i].Waits, w.waits[j].snapshot(c))
			}
		}
		s.Warps = append(s.Warps, warps)
	}
	return s
}

func (wt *wait) snapshot(c *cta) deadlock.Wait {
	s := deadlock.Wait{Awaited: wt.Awaited, Site: wt.op.Site.internal(), Lanes: wt.op.Lanes}
	switch wt.Kind {
	case record.OnMBarrier:
		s.MBarrier = &wt.tests[0].barrier.Barrier
	case record.OnNamedBarrier:
		round := &c.named.rounds[wt.BarrierID]
		s.ArrivedThreads, s.NeededThreads = round.votes.all, cmp.Or(round.threads, c.liveThreads())
	case record.OnClusterBarrier:
		s.ArrivedThreads, s.NeededThreads = c.cluster.barrier.arrivedThreads, c.cluster.barrier.liveThreads
	}
	return s
}
