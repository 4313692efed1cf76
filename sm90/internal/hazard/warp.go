package hazard

import (
	"slices"

	"github.com/hopsim/hopsim/sm90/internal/record"
	"github.com/hopsim/hopsim/smem"
)

// Warp is one warp's knowledge, and the operations that change it.
type Warp struct {
	cluster *Cluster
	// id is its component in a clock.
	id, rank, index int
	// time is its own logical time. Accesses are stamped with it, and it moves on at each release or fence.
	time uint32
	live smem.Lanes
	// views divides the lanes by what they know. There is one unless some lanes have waited alone.
	views []view
	// lessons counts the changes to what its lanes know, and to which are live.
	lessons uint32
	// actors counts those that it has begun, each of which has a component too.
	actors uint32
	// firstView is the storage of views while there is one, which spares the host a cache miss.
	firstView [1]view
	// spare has clocks to reuse.
	spare []*clock

	// fences divides the lanes by the fences and flags that they have met. It is empty until it is needed.
	fences []*fences
	// inFlight is nil until it is needed. A full chip has thousands of warps, and their size shows in the host's cache.
	inFlight *inFlight
	// warpgroup is nil until its first wgmma.
	warpgroup *warpgroup
	// waited is the last mbarrier phase that it saw complete.
	waited phase
	// lastLoad is its last plain load, which further loads of that site may share.
	lastLoad *access
}

// inFlight is a warp's asynchronous operations.
type inFlight struct {
	globalCopies
	groups [Groups][]grouped
	// wgmmaGroups has what a wait for each pending group will learn.
	wgmmaGroups []*clock
}

func (w *Warp) async() *inFlight {
	if w.inFlight == nil {
		w.inFlight = new(inFlight)
	}
	return w.inFlight
}

// view is some lanes of a warp that all know the same.
type view struct {
	lanes smem.Lanes
	clock *clock
}

func (w *Warp) begin(live smem.Lanes) {
	for _, v := range w.views {
		w.discard(v.clock)
	}
	w.time, w.live, w.views = 1, live, append(w.views[:0], view{smem.AllLanes, &w.cluster.emptyClock})
	w.waited, w.warpgroup, w.lastLoad, w.fences, w.actors = phase{}, nil, nil, w.fences[:0], 0
	if f := w.inFlight; f != nil {
		f.reset()
		f.wgmmaGroups = f.wgmmaGroups[:0]
		for g := range f.groups {
			f.groups[g] = f.groups[g][:0]
		}
	}
}

func (w *Warp) discard(c *clock) {
	if !c.frozen {
		w.spare = append(w.spare, c)
	}
}

func (w *Warp) copyOf(from *clock) *clock {
	w.cluster.grid.work += workOfClock
	var c *clock
	if n := len(w.spare); n > 0 {
		c, w.spare = w.spare[n-1], w.spare[:n-1]
		c.reset()
	} else {
		c = new(clock)
	}
	c.join(from)
	c.own = append(c.own, from.own...)
	return c
}

// now is the warp's present step.
func (w *Warp) now() tick { return tick{int32(w.id), w.time} }

// step is the component that says that some lanes have got as far as now.
func (w *Warp) step(lanes smem.Lanes) known { return w.upTo(w.now(), lanes) }

// edit calls f with each clock that some lanes have, after making sure that no other lane or warp uses it.
func (w *Warp) edit(lanes smem.Lanes, f func(c *clock, lanes smem.Lanes)) {
	w.lessons++
	for i := range w.views {
		w.cluster.grid.work += workOfJudging
		v := &w.views[i]
		switch {
		case v.lanes&lanes == 0:
			continue
		case v.lanes&w.live&^lanes != 0:
			own := view{v.lanes & lanes, w.copyOf(v.clock)}
			v.lanes &^= lanes
			w.views = append(w.views, own)
			v = &w.views[len(w.views)-1]
		case v.clock.frozen:
			v.clock = w.copyOf(v.clock)
		}
		v.clock.snapshot = nil
		f(v.clock, v.lanes&lanes)
	}
}

// adopt gives some lanes a clock that includes all that they knew.
func (w *Warp) adopt(lanes smem.Lanes, c *clock) {
	w.lessons++
	if only := &w.views[0]; len(w.views) == 1 && only.lanes&w.live&^lanes == 0 {
		w.discard(only.clock)
		only.lanes, only.clock = lanes, c
		return
	}
	w.views = slices.DeleteFunc(w.views, func(v view) bool {
		gone := v.lanes&w.live&^lanes == 0
		if gone {
			w.discard(v.clock)
		}
		return gone
	})
	for i := range w.views {
		w.views[i].lanes &^= lanes
	}
	w.views = append(w.views, view{lanes, c})
}

// release makes known what an operation's lanes know and have done: as happens-before if it releases or follows a
// fence, otherwise only as having run.
func (w *Warp) release(op Op, to *gathering) {
	beyond := op.Release && op.BeyondCTA && len(w.cluster.ctas) > 1
	if last := to.last; op.Release && !beyond && op.Lanes == w.live && len(w.views) == 1 && w.views[0].clock == last && len(last.own) == 0 {
		// The whole warp knows just what the one before it did, and so has only its own time to add.
		to.of[ordered].grow(w.id + 1)
		if k := &to.of[ordered][w.id]; k.latest() < w.time {
			*k = known{all: w.time}
			w.time++
			return
		}
	}
	for _, v := range w.views {
		switch {
		case v.lanes&op.Lanes == 0:
			continue
		case op.Release:
			w.tell(to, v.clock, v.lanes&op.Lanes)
		default:
			w.tellExecuted(&to.clock, v.clock, v.lanes&op.Lanes)
		}
		if beyond {
			to.of[published].join(v.clock.of[ordered])
		}
	}
	now := w.step(op.Lanes)
	if op.Release {
		to.of[ordered].add(w.id, now)
	} else {
		to.of[executed].add(w.id, now)
		if op.Strong {
			w.tellFenced(to, record.CTAScope, op.Lanes)
		}
	}
	if beyond {
		to.of[published].add(w.id, now)
	}
	w.time++
}

// acquire teaches an operation's lanes what was released: at once if it acquires, otherwise at their next fence.
func (w *Warp) acquire(op Op, from *clock) { w.acquireAt(record.CTAScope, op, from) }

// acquireAt is acquire, for a release that only an operation or a fence of at least some scope can acquire.
func (w *Warp) acquireAt(scope record.Scope, op Op, from *clock) {
	if op.Acquire && op.scope() >= scope {
		w.invalidateL1(op)
		w.edit(op.Lanes, func(c *clock, _ smem.Lanes) { c.join(from) })
		return
	}
	for f := range w.ownFences(op.Lanes) {
		f.seen[scope].join(from)
	}
	w.edit(op.Lanes, func(c *clock, _ smem.Lanes) { c.joinExecuted(from) })
}

// ran is the latest step of a component that any lane knows to have run.
func (w *Warp) ran(component int) (latest uint32) {
	for _, v := range w.views {
		latest = max(latest, v.clock.ran(component))
	}
	return latest
}

// Sync orders some lanes with each other, as __syncwarp and the aligned instructions do.
func (w *Warp) Sync(lanes smem.Lanes) {
	w.settle(lanes)
	if len(w.views) > 1 {
		all := w.copyOf(&w.cluster.emptyClock)
		for _, v := range w.views {
			if v.lanes&lanes != 0 {
				all.join(v.clock)
			}
		}
		w.adopt(lanes, all)
	}
	w.edit(lanes, func(c *clock, _ smem.Lanes) { c.of[ordered].add(w.id, w.step(lanes)) })
	w.time++
}
