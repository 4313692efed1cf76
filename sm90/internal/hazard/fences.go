package hazard

import (
	"iter"
	"slices"

	"github.com/hopsim/hopsim/smem"
)

// fences is what the memory fences of some lanes release and acquire. Lanes that execute one fence or one access to
// flags together count as one thread in it, as they are one instruction on the chip.
type fences struct {
	lanes smem.Lanes
	// last is their last fence, and lastWide their last one of GPU scope. A relaxed write releases what they knew.
	last, lastWide fence
	// seen is what relaxed reads have met within the cluster, and seenWide beyond it. The next fence whose scope is
	// wide enough acquires it.
	seen, seenWide clock
	// A release on a flag also serves as a fence for their later writes of that flag, and an acquire for their earlier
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

// fence is what some lanes knew at a fence. Its clock is nil if there has been none.
type fence struct {
	clock *clock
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

// addFences gives some lanes fences that know nothing. It reuses the storage of earlier clusters.
func (w *Warp) addFences(lanes smem.Lanes) *fences {
	n := len(w.fences)
	w.fences = slices.Grow(w.fences, 1)[:n+1]
	if w.fences[n] == nil {
		w.fences[n] = new(fences)
	}
	f := w.fences[n]
	f.reset()
	f.lanes = lanes
	return f
}

// fencesOf gives the fences that any of some lanes has.
func (w *Warp) fencesOf(lanes smem.Lanes) iter.Seq[*fences] {
	return func(yield func(*fences) bool) {
		for _, f := range w.fences {
			if f.lanes&lanes != 0 && !yield(f) {
				return
			}
		}
	}
}

// ownFences is fencesOf, after making sure that no other lane has the same ones.
func (w *Warp) ownFences(lanes smem.Lanes) iter.Seq[*fences] {
	w.splitFences(lanes)
	return w.fencesOf(lanes)
}

func (w *Warp) splitFences(lanes smem.Lanes) {
	for f := range w.fencesOf(lanes) {
		if f.lanes&w.live&^lanes == 0 {
			continue
		}
		own := w.addFences(f.lanes & lanes)
		f.lanes &^= lanes
		own.last, own.lastWide, own.sent, own.met = f.last, f.lastWide, append(own.sent, f.sent...), append(own.met, f.met...)
		own.seen.join(&f.seen)
		own.seenWide.join(&f.seenWide)
	}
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
	for f := range w.fencesOf(op.Lanes) {
		w.acquire(op, &f.seen)
		if op.BeyondCluster {
			w.acquire(op, &f.seenWide)
		}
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
	var g gathering
	now := fence{&g.clock, releasePoint{op, w.time}}
	w.flush(op)
	w.release(op, &g)
	g.frozen = true
	for f := range w.ownFences(op.Lanes) {
		f.last = now
		if op.BeyondCluster {
			f.lastWide = now
		}
	}
}

func joinedClocks(a, b *clock) *clock {
	sum := &clock{frozen: true}
	sum.join(a)
	sum.join(b)
	return sum
}
