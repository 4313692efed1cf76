package hazard

import (
	"fmt"

	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/smem"
)

// namedBarrier is what the checker keeps of a named barrier.
type namedBarrier struct {
	gathering
	// arrivals are this round's. previous are those of the last round that some warps did not wait for,
	// and unaware is those warps, until they arrive again.
	arrivals, previous []namedArrival
	unaware            uint32
}

type namedArrival struct {
	warp *Warp
	time uint32
	op   Op
}

func (b *namedBarrier) reset() {
	b.gathering.reset()
	b.arrivals, b.unaware = b.arrivals[:0], 0
}

// ArriveNamed is an arrival at a named barrier.
func (w *Warp) ArriveNamed(op Op, id int) {
	b := &w.cluster.ctas[w.rank].named[id]
	if b.unaware&(1<<w.index) != 0 {
		b.unaware &^= 1 << w.index
		w.checkRoundOver(op, id, b.previous)
	}
	b.arrivals = append(b.arrivals, namedArrival{w, w.time, op})
	op.Release = true
	w.release(op, &b.gathering)
}

// checkRoundOver reports a warp that comes back to a barrier and could take another's place in the round before.
// The PTX ISA warns of this under "barrier{.cta}".
func (w *Warp) checkRoundOver(op Op, id int, round []namedArrival) {
	for _, a := range round {
		if a.warp != w && w.ran(a.warp.id) < a.time {
			w.reportEarlyRound(op, id, a, "may not have arrived here yet")
			return
		}
	}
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
				a.warp.reportEarlyRound(a.op, id, first, "arrived here in the same round")
				return
			}
		}
	}
}

func (w *Warp) reportEarlyRound(op Op, id int, other namedArrival, what string) {
	w.report(earlyRound, op, other.op.Site, func(f *sim.Finding) string {
		f.Code = sim.BarrierMisuse
		f.Message = fmt.Sprintf("%s arrives at barrier %d again, but nothing orders that after the end of the round that it last joined; it can be counted twice there", w.thread(op.Lanes.First()), id)
		f.Fix = "between a bar.arrive and the next use of that barrier, wait for the other side on a second one; give each stage its own pair"
		return other.warp.thread(other.op.Lanes.First()) + " " + what
	})
}

// PassNamed ends a round of a named barrier, for the warps that wait. If it needed every warp that is left,
// it also follows those that have exited.
func (c *Cluster) PassNamed(rank, id int, warps uint32, everyWarp bool) {
	t := &c.ctas[rank]
	b := &t.named[id]
	if everyWarp {
		b.join(&t.left.clock)
	}
	var arrived uint32
	for _, a := range b.arrivals {
		arrived |= 1 << a.warp.index
	}
	if unaware := arrived &^ warps; unaware != 0 {
		checkCountedOnce(id, b.arrivals, unaware)
		b.unaware, b.previous, b.arrivals = unaware, b.arrivals, b.previous
	}
	b.arrivals = b.arrivals[:0]
	round := b.finish()
	for i := range smem.Lanes(warps).All() {
		c.Warp(rank, i).adopt(smem.AllLanes, round)
	}
}
