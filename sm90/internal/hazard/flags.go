package hazard

import (
	"slices"

	"github.com/hopsim/hopsim/smem"
)

// This file follows the order that passes through flags: bytes of shared or global memory that one thread writes
// strongly and another reads. See the PTX ISA, "Release and Acquire Patterns" and "Observation order".

// flagKey names a line of global memory or, if it has a home, a line of shared memory in the CTA of a rank.
type flagKey struct {
	home *Cluster
	rank int
	line uint64
}

type flagBytes struct {
	flagKey
	bytes byteSet
}

// common gives the bytes that both have.
func (f flagBytes) common(o flagBytes) flagBytes {
	if f.flagKey != o.flagKey {
		return flagBytes{}
	}
	return flagBytes{f.flagKey, f.bytes.and(o.bytes)}
}

// flagLine has the releases that a read of a line's bytes would meet.
type flagLine struct {
	// near has each resident cluster's releases for its own threads, and wide what they offer to the other clusters.
	near map[*Cluster]offers[*clock]
	wide offers[*gridClock]
}

// offer is what a chain of writes has released through some bytes: a store, and the atomics since.
type offer[C comparable] struct {
	bytes byteSet
	clock C
}

// offers is a line's offers, no two of which share a byte.
type offers[C comparable] []offer[C]

// add lengthens the chains of some bytes by a release.
func (list offers[C]) add(more offer[C], join func(C) C) offers[C] {
	for i := range len(list) {
		old := &list[i]
		sum := offer[C]{bytes: old.bytes.and(more.bytes)}
		if sum.bytes.empty() {
			continue
		}
		sum.clock, more.bytes = join(old.clock), more.bytes.without(sum.bytes)
		if sum.bytes == old.bytes {
			*old = sum
		} else {
			old.bytes = old.bytes.without(sum.bytes)
			list = append(list, sum)
		}
	}
	if !more.bytes.empty() {
		list = append(list, more)
	}
	return list
}

// end ends the chains of some bytes.
func (list offers[C]) end(bytes byteSet) offers[C] {
	for i := range list {
		list[i].bytes = list[i].bytes.without(bytes)
	}
	return slices.DeleteFunc(list, func(o offer[C]) bool { return o.bytes.empty() })
}

// joiner joins clocks with one more. Flags that had the same clock before share one afterwards too.
func joiner[C comparable](more C, join func(a, b C) C) func(C) C {
	before, after := more, more
	return func(old C) C {
		if old != before {
			before, after = old, join(old, more)
		}
		return after
	}
}

// flagUse is an access that may pass order on.
type flagUse struct {
	Op
	reads, writes bool
	// unread is set on an atomic whose result nothing uses. Which releases it follows is luck, so it acquires none.
	unread bool
	// repeats is set if several lanes are on one flag.
	repeats bool
}

// gather adds one lane's bytes to those of the access.
func (use *flagUse) gather(flags []flagBytes, f flagBytes) []flagBytes {
	i := slices.IndexFunc(flags, func(old flagBytes) bool { return old.flagKey == f.flagKey })
	if i < 0 {
		return append(flags, f)
	}
	use.repeats = use.repeats || flags[i].bytes.meets(f.bytes)
	flags[i].bytes = flags[i].bytes.or(f.bytes)
	return flags
}

// mayUseFlags reports whether an access could acquire, release or end anything.
func (w *Warp) mayUseFlags(use flagUse) bool {
	return use.Strong && (use.Acquire || len(w.cluster.grid.flags) > 0 || use.writes && w.hasOffer(use.Op))
}

// hasOffer reports whether a strong write has anything to pass on.
func (w *Warp) hasOffer(op Op) bool {
	return op.Release || slices.ContainsFunc(w.views, func(v view) bool {
		c := v.clock
		return v.lanes&op.Lanes != 0 && (c.others != nil || len(c.of[flushed])+len(c.of[fencedGlobal])+len(c.of[mapReleased]) > 0)
	})
}

// useFlags follows the order that a strong access passes through memory.
func (w *Warp) useFlags(use flagUse, flags []flagBytes) {
	if use.Acquire {
		w.invalidateL1(use.Op)
	}
	switch {
	case use.unread && use.Acquire:
		w.acquireSeen(use.Op)
	case use.unread:
	case use.reads:
		w.observe(use.Op, flags)
	default:
		w.cluster.grid.endChains(flags)
	}
	if !use.writes || !w.hasOffer(use.Op) {
		return
	}
	w.signal(use.Op, flags)
	// An atomic's lanes take turns, so those on one flag read what each other release, in an order that nobody knows.
	if use.reads && use.repeats && !use.unread {
		w.observe(use.Op, flags)
	}
}

// signal adds what a strong write releases to each of some flags.
func (w *Warp) signal(op Op, flags []flagBytes) {
	if len(flags) == 0 {
		return
	}
	c := w.cluster
	if op.Release {
		w.flush(op)
	}
	var near gathering
	w.release(op, &near)
	near.frozen = true
	var wide *gridClock
	if flags[0].home == nil {
		wide = w.wideOffer(op, &near.clock)
	}
	c.offer(flags, &near.clock, wide)
	if !op.Release || !op.BeyondCluster {
		for own := range w.fencesOf(op.Lanes) {
			c.offerAgain(flags, own.sent)
		}
	}
	if op.Release {
		for own := range w.ownFences(op.Lanes) {
			for _, f := range flags {
				own.sent.add(flagOrder{f, &near.clock, wide})
			}
		}
	}
}

// offerAgain repeats the earlier releases on any of some flags.
func (c *Cluster) offerAgain(flags []flagBytes, sent recentFlags) {
	for _, earlier := range sent {
		for _, f := range flags {
			if both := f.common(earlier.flagBytes); !both.bytes.empty() {
				c.offer([]flagBytes{both}, earlier.near, earlier.wide)
			}
		}
	}
}

// offer adds a release to the chains of some flags: one clock for this cluster and, unless it is nil, one for the others.
func (c *Cluster) offer(flags []flagBytes, near *clock, wide *gridClock) {
	joinNear := joiner(near, joinedClocks)
	joinWide := joiner(wide, func(a, b *gridClock) *gridClock { return a.join(b, ordered) })
	for _, f := range flags {
		line := c.grid.flagLine(f.flagKey)
		own, listed := line.near[c]
		if !listed {
			c.offered = append(c.offered, f.flagKey)
		}
		line.near[c] = own.add(offer[*clock]{f.bytes, near}, joinNear)
		if wide != nil {
			line.wide = line.wide.add(offer[*gridClock]{f.bytes, wide}, joinWide)
		}
	}
}

// wideOffer gives the part of a write's offer to its own cluster that holds for the others too.
func (w *Warp) wideOffer(op Op, near *clock) *gridClock {
	if op.Release && op.BeyondCluster {
		return w.cluster.exported(near)
	}
	wide := &w.cluster.grid.scratch
	wide.reset()
	wide.joinExecuted(near)
	for f := range w.fencesOf(op.Lanes) {
		if f.lastWide.clock != nil {
			wide.join(f.lastWide.clock)
		}
	}
	return w.cluster.exported(wide)
}

// observe teaches the lanes of a read what has been released through each of some flags.
func (w *Warp) observe(op Op, flags []flagBytes) {
	c := w.cluster
	var last *clock
	var wide *gridClock
	take := func(o flagOrder) {
		if o.near != nil && o.near != last {
			w.acquire(op, o.near)
			last = o.near
		}
		wide = wide.join(o.wide, ordered)
	}
	meet := func(o flagOrder) {
		if o.bytes.empty() {
			return
		}
		take(o)
		if !op.Acquire || o.wide != nil && !op.BeyondCluster {
			for own := range w.ownFences(op.Lanes) {
				own.met.add(o)
			}
		}
	}
	for _, f := range flags {
		for own := range w.fencesOf(op.Lanes) {
			for _, earlier := range own.met {
				if op.Acquire && !f.common(earlier.flagBytes).bytes.empty() {
					take(earlier)
				}
			}
		}
		if line := c.grid.flags[f.flagKey]; line != nil {
			for _, o := range line.near[c] {
				meet(flagOrder{flagBytes: flagBytes{f.flagKey, o.bytes.and(f.bytes)}, near: o.clock})
			}
			for _, o := range line.wide {
				meet(flagOrder{flagBytes: flagBytes{f.flagKey, o.bytes.and(f.bytes)}, wide: o.clock})
			}
		}
	}
	if wide == nil {
		return
	}
	met := &c.grid.scratch
	c.receive(met, wide)
	if op.Acquire && op.BeyondCluster {
		w.acquire(op, met)
		return
	}
	for own := range w.ownFences(op.Lanes) {
		own.seenWide.join(met)
	}
	w.edit(op.Lanes, func(c *clock, _ smem.Lanes) { c.joinExecuted(met) })
}

// flagLine gives a line that is ready for an offer.
func (g *grid) flagLine(key flagKey) *flagLine {
	line := g.flags[key]
	if line == nil {
		line = new(flagLine)
		g.flags[key] = line
	}
	if line.near == nil {
		line.near = map[*Cluster]offers[*clock]{}
	}
	return line
}

// endChains is a store over some flags.
func (g *grid) endChains(flags []flagBytes) {
	for _, f := range flags {
		if line := g.flags[f.flagKey]; line != nil {
			line.wide = line.wide.end(f.bytes)
			for c, own := range line.near {
				line.near[c] = own.end(f.bytes)
			}
		}
	}
}

// withdrawOffers forgets what a cluster that has ended released to its own threads.
func (c *Cluster) withdrawOffers() {
	for _, key := range c.offered {
		line := c.grid.flags[key]
		delete(line.near, c)
		switch {
		case len(line.near) > 0:
		case len(line.wide) > 0:
			line.near = nil
		default:
			delete(c.grid.flags, key)
		}
	}
	c.offered = c.offered[:0]
}
