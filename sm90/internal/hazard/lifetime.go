package hazard

import (
	"fmt"

	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/smem"
)

// pendingUse is an access that must be over before the CTA whose memory it uses exits.
type pendingUse struct {
	access *access
	lanes  smem.Lanes
}

// noteUse notes an access that must be over before the CTA exits, in place of the last one like it.
func (t *cta) noteUse(a *access, lanes smem.Lanes) {
	for i, v := range t.inUse {
		if old := v.access; old.warp == a.warp && old.kind == a.kind && old.completes.barrier == a.completes.barrier && old.site == a.site {
			t.inUse[i] = pendingUse{a, lanes}
			return
		}
	}
	t.inUse = append(t.inUse, pendingUse{a, lanes})
}

func (w *Warp) knowsStarted(rank int) bool {
	warps := w.cluster.warpsOf(rank)
	for i := range warps {
		if w.ran(warps[i].id) > 0 {
			return true
		}
	}
	return false
}

// checkRemote checks that an access to another CTA lies within that CTA's life.
func (w *Warp) checkRemote(op Op, a *access, rank int) {
	t := &w.cluster.ctas[rank]
	w.CheckStarted(op, rank)
	if t.exited {
		w.cluster.reportOutlived(rank, pendingUse{a, op.Lanes})
	} else {
		t.noteUse(a, op.Lanes)
	}
}

// CheckStarted reports an operation on another CTA that is not known to have started.
func (w *Warp) CheckStarted(op Op, rank int) {
	if w.knowsStarted(rank) {
		return
	}
	w.report(notStarted, op, 0, func(f *sim.Finding) string {
		f.Code = sim.ClusterLifetime
		f.Message = fmt.Sprintf("%s reaches into %s, which may not have started or initialised its barriers yet", w.thread(op.Lanes.First()), w.cluster.names.CTA(rank))
		f.Fix = "put a cluster barrier after the set-up and before the first remote access"
		return ""
	})
}

// Exit ends some lanes.
func (w *Warp) Exit(op Op) {
	op.Release = true
	w.release(op, &w.cluster.ctas[w.rank].left)
	w.live &^= op.Lanes
	w.lessons++
}

// end follows the exit of the warp's last lanes, at a site.
func (w *Warp) end(site siteID, lastOfCTA bool) {
	w.EndWgmma()
	if lastOfCTA {
		w.cluster.Retire(w.rank, site)
	}
}

// Retire ends a CTA, whose last warp exited at a site.
func (c *Cluster) Retire(rank int, site siteID) {
	t := &c.ctas[rank]
	t.exited, t.exitSite = true, site
	if c.allHaveExited() {
		c.endCourse()
	}
	for _, v := range t.inUse {
		a := v.access
		over := !a.kind.asynchronous() && a.time <= t.left.ran(a.warp.id) || a.waited != 0
		if b := a.completes.barrier; b != nil {
			over = a.completes.number < t.left.ran(b.component)
		}
		if !over {
			c.reportOutlived(rank, v)
		}
	}
}

func (c *Cluster) allHaveExited() bool {
	for rank := range c.ctas {
		if !c.ctas[rank].exited {
			return false
		}
	}
	return true
}

func (c *Cluster) reportOutlived(rank int, v pendingUse) {
	a, target := v.access, c.names.CTA(rank)
	a.warp.report(outlived, Op{Site: a.site}, c.ctas[rank].exitSite, func(f *sim.Finding) string {
		f.Code = sim.ClusterLifetime
		f.Message = fmt.Sprintf("nothing keeps %s from exiting while %s uses its shared memory", target, a.actor(v.lanes.First()))
		f.Fix = "end the kernel with a cluster barrier, or let each CTA wait for everything that is sent to it"
		switch {
		case a.remote && a.kind.asynchronous():
			f.Fix = "let the receiver wait on the copy's barrier before it exits; a cluster barrier does not wait for copies"
		case !a.remote && a.completes.barrier == nil:
			f.Code, f.Severity = sim.Race, sim.Warning
			f.Fix = "in the issuing thread, run commit_group and cp.async.bulk.wait_group.read 0 before exiting"
		case !a.remote && a.kind.writes():
			f.Code, f.Severity = sim.Race, sim.Warning
			f.Fix = fmt.Sprintf("wait for %v before exiting, or do not issue the copy", a.completes)
		}
		return "the CTA's last warp exits here"
	})
}
