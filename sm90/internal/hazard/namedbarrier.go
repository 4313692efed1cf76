package hazard

import (
	"fmt"
	"slices"

	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90/internal/record"
	"github.com/hopsim/hopsim/smem"
)

// namedBarrier is what the checker keeps of a named barrier. The barrier only counts arrivals, so its rounds have the
// same members in every schedule only if each arrival is ordered after the whole round before its own.
type namedBarrier struct {
	gathering
	// arrivals are this round's, and previous those that they must follow.
	arrivals, previous []namedArrival
	// aware has a bit for each warp that is known to follow all of previous, because it waited for that round.
	aware uint32
}

type namedArrival struct {
	warp *Warp
	time uint32
	op   Op
	// alone is set if the barrier counts a single warp, which then meets no other.
	alone bool
}

func (b *namedBarrier) reset() {
	b.gathering.reset()
	b.arrivals, b.previous, b.aware = b.arrivals[:0], b.previous[:0], 0
}

// ArriveNamed is an arrival at a named barrier.
func (w *Warp) ArriveNamed(op Op, id int) {
	t := &w.cluster.ctas[w.rank]
	if t.named[id] == nil {
		t.named[id] = new(namedBarrier)
	}
	b := t.named[id]
	t.namedUsed |= 1 << id
	b.arrivals = append(b.arrivals, namedArrival{warp: w, time: w.time, op: op})
	op.Release = true
	w.release(op, &b.gathering)
}

// arriveInTurn is ArriveNamed, and checks that the arrival cannot fall in the round before.
func (w *Warp) arriveInTurn(op Op, id, threads int, completesWarp bool) {
	w.ArriveNamed(op, id)
	b := w.cluster.ctas[w.rank].named[id]
	a := &b.arrivals[len(b.arrivals)-1]
	a.alone = threads == record.WarpSize
	if completesWarp && b.aware&(1<<w.index) == 0 && len(b.previous) > 0 {
		a.checkRoundOver(id, b.previous)
	}
}

// checkRoundOver reports an arrival that could take another's place in the round before.
// The PTX ISA warns of this under "barrier{.cta}".
func (a namedArrival) checkRoundOver(id int, round []namedArrival) {
	w := a.warp
	i := slices.IndexFunc(round, func(other namedArrival) bool {
		return other.warp != w && !(a.alone && other.alone) && w.ran(other.warp.id) < other.time
	})
	if i < 0 {
		return
	}
	if members := warpsIn(round); members&(1<<w.index) == 0 {
		a.reportWrongWarps(id, round[i], members)
	} else {
		a.reportCountedTwice(id, round[i], "may not have arrived here yet")
	}
}

// warpsIn has a bit for each warp that arrives.
func warpsIn(arrivals []namedArrival) (warps uint32) {
	for _, a := range arrivals {
		warps |= 1 << a.warp.index
	}
	return warps
}

// checkCountedOnce reports a warp that arrived twice in a round and did not wait for it. One that arrives and then
// waits gives itself a turn, as FlashAttention-3's first warpgroup does.
func checkCountedOnce(id int, round []namedArrival, unaware uint32) {
	for i, a := range round {
		if unaware&(1<<a.warp.index) == 0 {
			continue
		}
		for _, first := range round[:i] {
			if first.warp == a.warp && first.op.Lanes&a.op.Lanes != 0 {
				a.reportCountedTwice(id, first, "arrived here in the same round")
				return
			}
		}
	}
}

func (a namedArrival) thread() string { return a.warp.thread(a.op.Lanes.First()) }

func (a namedArrival) reportCountedTwice(id int, other namedArrival, what string) {
	a.report(id, other, what, func(f *sim.Finding) {
		f.Message = fmt.Sprintf("%s arrives at barrier %d again, but nothing orders that after the end of the round that it last joined; it can be counted twice there", a.thread(), id)
		f.Fix = "between a bar.arrive and the next use of that barrier, wait for the other side on a second one; give each stage its own pair"
	})
}

func (a namedArrival) reportWrongWarps(id int, other namedArrival, members uint32) {
	a.report(id, other, "arrives here, and may be overtaken", func(f *sim.Finding) {
		round := fmt.Sprint("warps ", smem.Lanes(members))
		if smem.Lanes(members).Count() == 1 {
			round = fmt.Sprint("warp ", smem.Lanes(members))
		}
		f.Message = fmt.Sprintf("the wrong warps can meet at barrier %d: %s arrives there, but nothing orders that after the round of %s",
			id, a.warp.cluster.names.Warp(a.warp.rank, a.warp.index), round)
		f.Details = []string{"a named barrier only counts threads, so whichever warps come first make up a round"}
		f.Fix = "give each group of warps its own barrier number, count every warp that uses it, or make the groups take turns"
	})
}

// report logs one finding for each barrier, because its rounds mean nothing once one of them can go wrong.
func (a namedArrival) report(id int, other namedArrival, whatOtherDoes string, describe func(*sim.Finding)) {
	c := a.warp.cluster
	c.log.add(logKey{problem: earlyRound, other: siteID(id)}, func() sim.Finding {
		f := sim.Finding{Code: sim.BarrierMisuse, Severity: sim.Error, Site: c.names.Site(a.op.Site)}
		f.Related = []sim.Related{c.names.Related(other.op.Site, "%s %s", other.thread(), whatOtherDoes)}
		describe(&f)
		return f
	})
}

// endRound makes this round the one that later arrivals must follow.
func (b *namedBarrier) endRound(id int, waiters uint32) {
	if unaware := warpsIn(b.arrivals) &^ waiters; unaware != 0 && !b.arrivals[0].alone {
		checkCountedOnce(id, b.arrivals, unaware)
	}
	if last := b.arrivals[len(b.arrivals)-1]; last.alone {
		// Rounds of one warp need not follow each other, so this one cannot stand for those of other warps.
		b.previous = append(slices.DeleteFunc(b.previous, func(a namedArrival) bool { return a.warp == last.warp }), last)
		b.aware &= waiters
	} else {
		b.previous, b.arrivals, b.aware = b.arrivals, b.previous, waiters
	}
	b.arrivals = b.arrivals[:0]
}

// PassNamed ends a round of a named barrier, for the warps that wait. If it needed every warp that is left,
// it also follows those that have exited.
func (c *Cluster) PassNamed(rank, id int, warps uint32, everyWarp bool) {
	t := &c.ctas[rank]
	b := t.named[id]
	if everyWarp {
		b.join(&t.left.clock)
	}
	b.endRound(id, warps)
	earlier := &c.rounds[c.roundsEnded%len(c.rounds)]
	round := b.finishAs(*earlier)
	*earlier, c.roundsEnded = round, c.roundsEnded+1
	for i := range smem.Lanes(warps).All() {
		c.Warp(rank, i).adopt(smem.AllLanes, round)
	}
}
