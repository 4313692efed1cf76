package hazard

import (
	"slices"

	"github.com/hopsim/hopsim/smem"
)

// fences is what a warp's memory fences release and acquire.
type fences struct {
	// last is its last fence, and lastWide its last one of GPU scope. A relaxed write releases what they knew.
	last, lastWide fence
	// seen is what relaxed reads have met within the cluster, and seenWide beyond it. The next fence whose scope is
	// wide enough acquires it.
	seen, seenWide clock
	// A release on a flag also serves as a fence for the warp's later writes of that flag, and an acquire for its earlier
	// reads. Sent has those releases, and met what those reads have met.
	sent, met recentFlags
}

// flagOrder is what has passed through a flag, within the cluster and beyond it. Either clock may be nil.
type flagOrder struct {
	flagBytes
	near *clock
	wide *gridClock
}

type recentFlags []flagOrder

func (r *recentFlags) add(o flagOrder) {
	const kept = 16
	if slices.Contains(*r, o) {
		return
	}
	if len(*r) == kept {
		*r = slices.Delete(*r, 0, 1)
	}
	*r = append(*r, o)
}

// fence is what some lanes knew at a fence.
type fence struct {
	clock *clock
	lanes smem.Lanes
	releasePoint
}

// releasePoint is a fence or a releasing write, for the wording of findings. The zero value is neither.
type releasePoint struct {
	op   Op
	time uint32
}

func (f *fences) reset() {
	f.last, f.lastWide, f.sent, f.met = fence{}, fence{}, f.sent[:0], f.met[:0]
	f.seen.reset()
	f.seenWide.reset()
}

// promote copies all that some lanes know and have done into another layer.
func (w *Warp) promote(lanes smem.Lanes, l layer) {
	w.edit(lanes, func(c *clock, own smem.Lanes) {
		c.include(l, ordered)
		c.of[l].add(w.id, w.step(own))
		// A shuffle in place of a barrier, or a missing acquire, is reported as that and not as a missing fence too.
		if l >= flushed {
			c.include(l, exchanged)
		}
		if l > released {
			c.include(l, flushed)
			c.include(l, released)
		}
	})
	w.time++
}

// ProxyFence is fence.proxy.async for shared memory. It counts anywhere on the way from a thread's access to a copy's issue.
func (w *Warp) ProxyFence(op Op) { w.promote(op.Lanes, fenced) }

// globalProxyFence is the same for global memory.
func (w *Warp) globalProxyFence(op Op) {
	if w.cluster.touchedGlobal {
		w.promote(op.Lanes, fencedGlobal)
	}
}

// flush is the first half of a fence or of a releasing write: all that the lanes know reaches the operation's scope.
func (w *Warp) flush(op Op) {
	w.promote(op.Lanes, flushed)
	if op.BeyondCTA && len(w.cluster.ctas) > 1 {
		w.promote(op.Lanes, published)
	}
	if op.BeyondCluster {
		w.promote(op.Lanes, released)
	}
}

// acquireSeen acquires what relaxed reads have met, as far as an operation's scope goes.
func (w *Warp) acquireSeen(op Op) {
	w.acquire(op, &w.fences.seen)
	if op.BeyondCluster {
		w.acquire(op, &w.fences.seenWide)
	}
}

// MemoryFence is fence and membar.
func (w *Warp) MemoryFence(op Op) {
	if op.Acquire {
		w.acquireSeen(op)
	}
	if !op.Release {
		return
	}
	point := releasePoint{op, w.time}
	w.flush(op)
	var g gathering
	w.release(op, &g)
	g.frozen = true
	w.fences.last.moveTo(w, point, &g.clock)
	if op.BeyondCluster {
		w.fences.lastWide.moveTo(w, point, &g.clock)
	}
}

func (f *fence) moveTo(w *Warp, point releasePoint, knows *clock) {
	if f.lanes&w.live&^point.op.Lanes != 0 {
		// Other lanes still rely on their own fence.
		knows = joinedClocks(knows, f.clock)
	}
	*f = fence{knows, f.lanes | point.op.Lanes, point}
}

func joinedClocks(a, b *clock) *clock {
	sum := &clock{frozen: true}
	sum.join(a)
	sum.join(b)
	return sum
}
