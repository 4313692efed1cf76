package deadlock

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90/internal/ledger"
	"github.com/hopsim/hopsim/sm90/internal/names"
	"github.com/hopsim/hopsim/sm90/internal/record"
)

// explain says what the awaited thing lacks, and what usually mends that.
func (c *Cluster) explain(w waiters) (state, fix string) {
	switch w.Kind {
	case record.OnMBarrier:
		return explainMBarrier(w.MBarrier)
	case record.OnRegisters:
		return c.explainRegisters(w)
	case record.OnWarpgroup:
		return c.explainWarpgroup(w)
	case record.OnMemory:
		return "is polled by a loop that nobody will end",
			"check who should write it: CTAs that have not started cannot, so a grid-wide wait needs every CTA resident"
	}
	state = fmt.Sprintf("has %d of the %d threads it needs", w.ArrivedThreads, w.NeededThreads)
	if w.Kind == record.OnNamedBarrier {
		return state, "every thread that the barrier counts must reach it, the same number of times: look for a branch or an early loop exit around it"
	}
	return state, "every thread of the cluster that has not exited must arrive in each round"
}

func explainMBarrier(b *ledger.Barrier) (state, fix string) {
	state = fmt.Sprintf("is stuck in phase %d with %d of %s missing", b.Phase(), b.Pending(), names.Plural(b.Count(), "arrival", "arrivals"))
	if b.Untouched() {
		return state, "nobody arrives in this phase: check the wait's parity, and that both sides run the same number of iterations"
	}
	if b.Pending() == 0 {
		state = fmt.Sprintf("is stuck in phase %d with no arrivals missing", b.Phase())
	}
	l := b.Ledger(b.Phase())
	switch tx := b.TxCount(); {
	case tx > 0:
		state += fmt.Sprintf(" and %d bytes missing (%d expected, %d delivered)", tx, l.ExpectedBytes, l.CompletedBytes)
		fix = fmt.Sprintf("expect the %d bytes that are really sent, or issue the copies that are missing", l.CompletedBytes)
		if l.CompletedBytes == 0 {
			fix = "no bytes were sent to this phase: check that the copy is issued, names this barrier and, under multicast, has this CTA in its mask"
		}
	case tx < 0 && l.ExpectedBytes == 0:
		state += fmt.Sprintf(" and is never armed, though %d bytes have landed", l.CompletedBytes)
		fix = fmt.Sprintf("call arrive.expect_tx(%d) in this CTA too: each receiver arms its own barrier", l.CompletedBytes)
	case tx < 0:
		state += fmt.Sprintf(" and %d bytes too many (%d expected, %d delivered)", -tx, l.ExpectedBytes, l.CompletedBytes)
		fix = "expect_tx must announce every byte that lands in this CTA during the phase, from all senders"
	default:
		state += " and no bytes missing"
		fix = fmt.Sprintf("only %d arrived: match the barrier's count to the threads that arrive", b.Count()-b.Pending())
	}
	return state, fix
}

func (c *Cluster) explainRegisters(w waiters) (state, fix string) {
	start, warps := c.StartingRegisters, c.Names.Warps()
	return fmt.Sprintf("asks for %d registers a thread, which the CTA's pool cannot give: its %d warps started with %d each", w.Registers, warps, start),
		fmt.Sprintf("the counts after setmaxnreg, summed over the warps, must not pass %d; if ptxas -v does not report %d registers, set `registers` to its count", start*warps, start)
}

// warpgroupOf gives the first warp of the waiters' warpgroup, and the warps of it that the block has.
func (c *Cluster) warpgroupOf(w waiters) (first int, warps []Warp) {
	first, warps = w.threads[0]/record.WarpSize&^(record.WarpgroupWarps-1), c.Warps[w.rank]
	return first, warps[first:min(first+record.WarpgroupWarps, len(warps))]
}

// warpgroupHasDiverged reports whether a wgmma lacks warps that went another way, and not one that is merely late
// because it waits for data or registers.
func (c *Cluster) warpgroupHasDiverged(w waiters) bool {
	_, warps := c.warpgroupOf(w)
	return !slices.ContainsFunc(warps, func(w Warp) bool { return w.waitsOn(record.OnMBarrier, record.OnRegisters) })
}

// SkippedWgmma gives the mistake behind the deadlock, and its site, if that is a wgmma that part of a warpgroup skips.
func (c *Cluster) SkippedWgmma() (f sim.Finding, site record.SiteID, found bool) {
	for _, w := range c.waiters() {
		if w.Kind == record.OnWarpgroup && c.warpgroupHasDiverged(w) {
			state, fix := c.explainWarpgroup(w)
			return sim.Finding{Code: sim.WarpSync, Message: fmt.Sprintf("a wgmma in %s %s", c.Names.CTA(w.rank), state), Fix: fix}, w.Site, true
		}
	}
	return sim.Finding{}, 0, false
}

// explainWarpgroup says which warps a wgmma lacks.
func (c *Cluster) explainWarpgroup(w waiters) (state, fix string) {
	first, warps := c.warpgroupOf(w)
	var absent []string
	for i := range record.WarpgroupWarps {
		switch {
		case i >= len(warps):
			absent = append(absent, fmt.Sprintf("the block has no warp %d", first+i))
		case warps[i].Live == 0:
			absent = append(absent, fmt.Sprintf("warp %d has exited", first+i))
		case !warps[i].waitsOn(record.OnWarpgroup):
			absent = append(absent, fmt.Sprintf("warp %d waits elsewhere", first+i))
		}
	}
	return fmt.Sprintf("needs warps %d-%d, but %s", first, first+record.WarpgroupWarps-1, strings.Join(absent, " and ")),
		"all 128 threads of a warpgroup must execute each wgmma, and a warpgroup starts at a multiple of 128 threads: give a lone producer warp the last place in the block"
}
