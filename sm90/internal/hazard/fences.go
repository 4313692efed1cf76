package hazard

import (
	"iter"
	"slices"

	"github.com/hopsim/hopsim/sm90/internal/record"
	"github.com/hopsim/hopsim/smem"
)

// fences is what the memory fences of some lanes release and acquire.
type fences struct {
	lanes smem.Lanes
	// last is their last fence of at least each scope. A relaxed write releases what they knew there.
	last [scopes]fence
	// seen is what relaxed reads have met. The next fence of at least each scope acquires it.
	seen [scopes]clock
	// A release on a flag also serves as a fence for their later writes of that flag, and an acquire for their earlier
	// reads. Sent has those releases, and met what those reads have met.
	sent, met recentFlags
}

const scopes = record.GPUScope + 1

// flagOrder is what has passed through a flag, to each scope. Any of its clocks may be nil.
type flagOrder struct {
	flagBytes
	near, peers *clock
	wide        *gridClock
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
	f.last, f.sent, f.met = [scopes]fence{}, f.sent[:0], f.met[:0]
	for s := range f.seen {
		f.seen[s].reset()
	}
}

// addFences gives some lanes fences that know nothing. It reuses the storage of earlier clusters.
func (w *Warp) addFences(lanes smem.Lanes) *fences {
	w.cluster.grid.work += workOfFences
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
		if len(w.fences) == 0 {
			w.addFences(smem.AllLanes)
		}
		for _, f := range w.fences {
			w.cluster.grid.work += workOfJudging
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
		own.last, own.sent, own.met = f.last, append(own.sent, f.sent...), append(own.met, f.met...)
		for s := range f.seen {
			own.seen[s].join(&f.seen[s])
		}
	}
}

// promote copies all that some lanes know and have done into another layer.
func (w *Warp) promote(lanes smem.Lanes, l layer) {
	w.edit(lanes, func(c *clock, own smem.Lanes) {
		c.include(l, ordered)
		w.learnOwn(c, own, l, w.now())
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
		own := op
		own.Lanes &= f.lanes
		for s := range op.scope() + 1 {
			w.acquire(own, &f.seen[s])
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
	point := releasePoint{op, w.time}
	w.flush(op)
	for _, v := range w.views {
		lanes := v.lanes & op.Lanes
		if lanes == 0 {
			continue
		}
		knew := w.copyOf(v.clock)
		knew.addOwn(ordered, w.now())
		knew.frozen = true
		for f := range w.ownFences(lanes) {
			for s := range op.scope() + 1 {
				f.last[s] = fence{knew, point}
			}
		}
	}
	w.time++
}

// tellFenced adds what some lanes knew at their last fences of at least a scope to a gathering.
func (w *Warp) tellFenced(to *gathering, scope record.Scope, lanes smem.Lanes) {
	for f := range w.fencesOf(lanes) {
		if last := f.last[scope].clock; last != nil {
			w.tell(to, last, f.lanes&lanes)
		}
	}
}

func joinedClocks(a, b *clock) *clock {
	sum := &clock{frozen: true}
	sum.join(a)
	sum.join(b)
	return sum
}
