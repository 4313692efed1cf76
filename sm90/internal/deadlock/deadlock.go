// Package deadlock explains why a cluster cannot proceed: who waits, on what, what that lacks, and which wait is the
// likeliest cause of the others. It works on a snapshot, and changes nothing. It is not for users.
package deadlock

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90/internal/ledger"
	"github.com/hopsim/hopsim/sm90/internal/names"
	"github.com/hopsim/hopsim/sm90/internal/record"
	"github.com/hopsim/hopsim/smem"
)

// Cluster is a snapshot of one cluster.
type Cluster struct {
	ledger.Cluster
	// Warps is by rank, and then by index in the CTA.
	Warps [][]Warp
	// StartingRegisters is what each thread had before any setmaxnreg.
	StartingRegisters int
}

// Warp is a snapshot of one warp.
type Warp struct {
	Live smem.Lanes
	// Site is that of its last operation.
	Site  record.SiteID
	Waits []Wait
	Trips []Trips
}

// Wait is some sleeping lanes.
type Wait struct {
	record.Awaited
	Site  record.SiteID
	Lanes smem.Lanes
	// MBarrier is set if that is what they sleep on.
	MBarrier *ledger.Barrier
	// ArrivedThreads and NeededThreads are the state of a named barrier or of the cluster barrier.
	ArrivedThreads, NeededThreads int
}

func (w *Warp) waitsOn(kinds ...record.WaitKind) bool {
	return slices.ContainsFunc(w.Waits, func(wt Wait) bool { return slices.Contains(kinds, wt.Kind) })
}

// waiters is the threads of one CTA that wait at one site for one thing.
type waiters struct {
	*Wait
	rank    int
	object  string
	threads []int
}

// Explain words the deadlock of a cluster that has live warps and nothing in flight. It returns the site to report it at.
func (c *Cluster) Explain() (sim.Finding, record.SiteID) {
	all := c.waiters()
	if len(all) == 0 {
		return c.explainParkedLanes()
	}
	cause := slices.MinFunc(all, func(a, b waiters) int { return cmp.Compare(c.innocence(a), c.innocence(b)) })
	state, fix := c.explain(cause)
	if neverStarted(all) {
		// The producer is to blame, and it has fewer threads than its consumers.
		cause = slices.MinFunc(all, func(a, b waiters) int { return cmp.Compare(len(a.threads), len(b.threads)) })
		state, _ = c.explain(cause)
		fix = "each side waits for the other to go first: a producer's first wait on an empty barrier takes parity 1, which passes at once"
	}
	f := sim.Finding{
		Code: sim.Deadlock, Fix: fix,
		Message: fmt.Sprintf("%s in %s %s; nothing is in flight", cause.object, c.Names.CTA(cause.rank), state),
	}
	for _, w := range all {
		text := fmt.Sprintf("%s of %s: waiting on %s", threadRanges(w.threads), c.Names.CTA(w.rank), w.object)
		if w.rank != cause.rank || w.object != cause.object {
			state, _ := c.explain(w)
			text += ", which " + state
		}
		f.Related = append(f.Related, c.Names.Related(w.Site, "%s", text))
	}
	if cause.MBarrier != nil {
		sites, details := c.Evidence(cause.MBarrier)
		f.Related, f.Details = append(f.Related, sites...), details
	}
	c.ExplainTrips(&f)
	f.Details = append(f.Details, c.exits(cause.rank)...)
	return f, cause.Site
}

// explainParkedLanes is for a cluster in which no lane sleeps: each waits for others of its own warp.
func (c *Cluster) explainParkedLanes() (sim.Finding, record.SiteID) {
	for rank, warps := range c.Warps {
		for i, w := range warps {
			if w.Live != 0 {
				return sim.Finding{
					Code:    sim.Deadlock,
					Message: fmt.Sprintf("lanes %v of %s wait for lanes of their warp that never come", w.Live, c.Names.Warp(rank, i)),
					Fix:     "every lane that a warp-wide instruction's mask names must execute it",
				}, w.Site
			}
		}
	}
	panic("deadlock: the cluster has no live warp")
}

// exits lists the CTAs that have exited, and the warps that have in the CTA of the cause.
func (c *Cluster) exits(causeRank int) (lines []string) {
	for rank, warps := range c.Warps {
		exited := 0
		for _, w := range warps {
			if w.Live == 0 {
				exited++
			}
		}
		if exited == len(warps) {
			lines = append(lines, c.Names.CTA(rank)+" has exited")
		} else if rank == causeRank && exited > 0 {
			lines = append(lines, fmt.Sprintf("%s of %s exited", names.Plural(exited, "warp", "warps"), c.Names.CTA(rank)))
		}
	}
	return lines
}

func (c *Cluster) waiters() (all []waiters) {
	for rank, warps := range c.Warps {
		for index, warp := range warps {
			for i := range warp.Waits {
				wt := &warp.Waits[i]
				object := c.Names.Awaited(wt.Awaited)
				at := slices.IndexFunc(all, func(w waiters) bool { return w.rank == rank && w.Site == wt.Site && w.object == object })
				if at < 0 {
					at, all = len(all), append(all, waiters{Wait: wt, rank: rank, object: object})
				}
				for l := range wt.Lanes.All() {
					all[at].threads = append(all[at].threads, index*record.WarpSize+l)
				}
			}
		}
	}
	return all
}

// neverStarted reports whether all waits are on mbarriers that nothing has touched since their init, and not all on the same.
func neverStarted(all []waiters) (several bool) {
	for _, w := range all {
		if w.MBarrier == nil || w.MBarrier.Phase() != 0 || !w.MBarrier.Untouched() {
			return false
		}
		several = several || w.object != all[0].object
	}
	return several
}

// innocence ranks the waits. It is lowest for one that no other waiter could have ended, which makes it the cause.
func (c *Cluster) innocence(w waiters) int {
	switch {
	case w.Kind == record.OnRegisters, w.Kind == record.OnWarpgroup && c.warpgroupHasDiverged(w):
		return 0
	case w.MBarrier == nil:
		return 4 + int(w.Kind)
	case w.MBarrier.Pending() == 0:
		// It lacks only bytes, and none is in flight.
		return 1
	case !w.MBarrier.Untouched():
		return 2
	}
	return 3
}

// threadRanges gives "thread 5" or "threads 0-31,64".
func threadRanges(threads []int) string {
	if len(threads) == 1 {
		return fmt.Sprintf("thread %d", threads[0])
	}
	threads = slices.Sorted(slices.Values(threads))
	var ranges []string
	for i := 0; i < len(threads); i++ {
		first := i
		for i+1 < len(threads) && threads[i+1] == threads[i]+1 {
			i++
		}
		if text := fmt.Sprint(threads[first]); i == first {
			ranges = append(ranges, text)
		} else {
			ranges = append(ranges, fmt.Sprintf("%s-%d", text, threads[i]))
		}
	}
	return "threads " + strings.Join(ranges, ",")
}
