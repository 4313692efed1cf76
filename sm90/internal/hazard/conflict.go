package hazard

import (
	"math/bits"

	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/smem"
)

// problem is a kind of hazard. Of those that share a finding's code, the likelier causes come first.
type problem uint8

const (
	none problem = iota
	race
	// laneRace is a write after reads by a warp of which only other lanes are ordered before it.
	laneRace
	// exchangeRace is a race with a shuffle or a vote between its accesses.
	exchangeRace
	// narrowScope is a read of a store from another CTA that was released at CTA scope.
	narrowScope
	// A copy follows a thread's write and reads it, or overwrites it, or overwrites what a thread read, with no proxy fence.
	unfencedWrite
	unfencedOverwrite
	unfencedRead
	uninitialized
	// misread is a wgmma whose descriptor has another swizzle than the copy that filled its tile.
	misread
	// offPeriod is threads that swizzle offsets into a tile which a copy swizzles by its address.
	offPeriod
	liveBarrier

	earlyUse
	unfencedInit
	clobbered
	secondInval
	// earlyRound is an arrival at a named barrier that can fall in the round before.
	earlyRound
	// spentParity is a wait whose parity belongs to a phase that its warp has already seen end.
	spentParity
	lapped
	stalePhase
	earlyCopy
	earlyArrival
	notStarted
	outlived
)

// conflict is the bytes in which the current access has one problem with one other site.
type conflict struct {
	problem       problem
	old           *access
	oldLane, lane int
	first, end    uint32
	bytes         int
	lastNoted     uint32
}

// span gives the first byte of a set within its word, and the distance to its last.
func span(bytes uint8) (first, count uint32) {
	first = uint32(bits.TrailingZeros8(bytes))
	return first, uint32(bits.Len8(bytes)) - first
}

// note records a problem with the current word.
func (v *visit) note(p problem, old *access, oldLanes smem.Lanes) {
	v.unrepeatable, v.cluster.reuse.particular = true, true
	if p == race && v.followsExchange(old, oldLanes) {
		p = exchangeRace
	}
	first, count := span(v.bytes)
	first += v.address &^ (wordBytes - 1)
	if v.spanBytes > 0 {
		first, count = v.address, v.spanBytes
	}
	for i := range v.conflicts {
		if c := &v.conflicts[i]; c.problem == p && c.old.site == old.site {
			if c.lastNoted != first {
				c.first, c.end, c.bytes, c.lastNoted = min(c.first, first), max(c.end, first+count), c.bytes+int(count), first
			}
			return
		}
	}
	lane := int(v.lane)
	if old.warp == v.access.warp && old != v.access && !old.kind.asynchronous() {
		// Name two different threads.
		if others := oldLanes &^ (1 << lane); others != 0 {
			oldLanes = others
		} else if others := v.lanes &^ oldLanes; others != 0 {
			lane = others.First()
		}
	}
	v.conflicts = append(v.conflicts, conflict{p, old, oldLanes.First(), lane, first, first + count, int(count), first})
}

func (v *visit) finish() {
	for i := range v.conflicts {
		c := &v.conflicts[i]
		if c.problem == liveBarrier && v.access.kind.writes() {
			b := c.old.completes.barrier
			b.overwrittenBy = v.access
			if !b.used {
				// Triton initialises barriers that it never uses, in bytes that go on to hold a tile. A later use is an error.
				continue
			}
		}
		key := logKey{c.problem, v.access.site, c.old.site}
		if c.problem == race {
			// Which of the two came first is luck.
			key.site, key.other = min(key.site, key.other), max(key.site, key.other)
		}
		v.cluster.log.add(key, func() sim.Finding { return v.describe(c) })
	}
}
