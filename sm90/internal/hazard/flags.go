package hazard

import (
	"slices"

	"github.com/hopsim/hopsim/sm90/internal/record"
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

// flagAt gives some bytes at an address, which lie in one line. Where has all of the key but the line.
func flagAt(where flagKey, address uint64, bytes int) flagBytes {
	where.line = address &^ (lineBytes - 1)
	first := uint8(address % lineBytes)
	return flagBytes{where, byteRange(first, first+uint8(bytes))}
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
	near map[audience]offers[*clock]
	wide offers[*gridClock]
}

// audience is the threads of one CTA of a cluster, or of all.
type audience struct {
	cluster *Cluster
	rank    int
}

const allRanks = -1

// nearAudience is those for whom a release of .cta scope on a flag counts. In shared memory it is the whole cluster:
// CUTLASS waits for its peers with that scope, and too narrow a release there has a finding of its own.
func (w *Warp) nearAudience(f flagKey) audience {
	if f.home != nil {
		return audience{w.cluster, allRanks}
	}
	return audience{w.cluster, w.rank}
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
}

// mayUseFlags reports whether an access could acquire, release or end anything.
func (w *Warp) mayUseFlags(use flagUse) bool {
	return use.Strong && use.Lanes != 0 && (use.Acquire || len(w.cluster.grid.flags) > 0 || use.writes && w.hasOffer(use.Op))
}

// hasOffer reports whether a strong write has anything to pass on.
func (w *Warp) hasOffer(op Op) bool {
	return op.Release || slices.ContainsFunc(w.views, func(v view) bool {
		c := v.clock
		return v.lanes&op.Lanes != 0 && (c.others != nil || c.hasReleased())
	})
}

// exactLaneAccesses is how many accesses of a launch may be followed lane by lane. Each costs as much as 32 others,
// and leaves a clock for each word, so the lanes of later ones count as one thread. That invents no race.
const exactLaneAccesses = 512

// useFlags follows the order that a strong access passes through memory. FlagOf gives the bytes of a lane.
func (w *Warp) useFlags(use flagUse, flagOf func(lane int) flagBytes) {
	g, lanes := w.cluster.grid, use.Lanes
	flags, repeats := g.gather(lanes, flagOf)
	oneFlag := len(flags) == 1 && flags[0] == flagOf(lanes.First())
	offers := use.writes && w.hasOffer(use.Op)
	meets := use.reads && !use.unread && slices.ContainsFunc(flags, func(f flagBytes) bool { return g.flags[f.flagKey] != nil })
	lanesDiffer := lanes.Count() > 1 && (offers || meets && !oneFlag)
	if lanesDiffer && g.laneAccesses < exactLaneAccesses {
		g.laneAccesses++
		start, end := w.time, w.time
		for l := range lanes.All() {
			w.time, use.Lanes = start, 1<<l
			w.useFlagsTogether(use, append(flags[:0], flagOf(l)))
			end = max(end, w.time)
		}
		w.time = end
		return
	}
	g.mergedLanes = g.mergedLanes || lanesDiffer
	if meets && g.mergedLanes {
		g.log.notChecked.Add("which lane each flag orders, after a launch's first 512 warp-wide releases and acquires")
	}
	w.useFlagsTogether(use, flags)
	// An atomic's lanes take turns, so those on one flag read what each other release.
	if offers && use.reads && !use.unread && repeats {
		w.observe(use.Op, flags)
	}
}

// gather gives the bytes of some lanes, line by line, and reports whether any two lanes share some.
func (g *grid) gather(lanes smem.Lanes, flagOf func(lane int) flagBytes) (flags []flagBytes, repeats bool) {
	flags = g.gathered[:0]
	for l := range lanes.All() {
		f := flagOf(l)
		i := slices.IndexFunc(flags, func(old flagBytes) bool { return old.flagKey == f.flagKey })
		if i < 0 {
			flags = append(flags, f)
			continue
		}
		repeats = repeats || flags[i].bytes.meets(f.bytes)
		flags[i].bytes = flags[i].bytes.or(f.bytes)
	}
	return flags, repeats
}

// useFlagsTogether is useFlags, for lanes that count as one thread.
func (w *Warp) useFlagsTogether(use flagUse, flags []flagBytes) {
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
	if use.writes && w.hasOffer(use.Op) {
		w.signal(use.Op, flags)
	}
}

// signal adds what a strong write releases to each of some flags.
func (w *Warp) signal(op Op, flags []flagBytes) {
	if op.Release {
		w.flush(op)
	}
	var near gathering
	w.release(op, &near)
	near.frozen = true
	order := flagOrder{near: &near.clock}
	if c := w.cluster; flags[0].home == nil {
		order.wide = c.exported(w.offerAt(record.GPUScope, op, order.near, &c.grid.scratch))
		if len(c.ctas) > 1 {
			order.peers = w.offerAt(record.ClusterScope, op, order.near, &gathering{clock: clock{frozen: true}})
		}
	}
	w.offer(flags, order)
	if !op.Release || !op.BeyondCluster {
		for own := range w.fencesOf(op.Lanes) {
			w.offerAgain(flags, own.sent)
		}
	}
	if op.Release {
		for own := range w.ownFences(op.Lanes) {
			for _, order.flagBytes = range flags {
				own.sent.add(order)
			}
		}
	}
}

// offerAgain repeats the earlier releases on any of some flags.
func (w *Warp) offerAgain(flags []flagBytes, sent recentFlags) {
	for _, earlier := range sent {
		for _, f := range flags {
			if both := f.common(earlier.flagBytes); !both.bytes.empty() {
				w.offer([]flagBytes{both}, earlier)
			}
		}
	}
}

// offer adds the clocks of a release to the chains of some flags.
func (w *Warp) offer(flags []flagBytes, o flagOrder) {
	c := w.cluster
	joinNear, joinPeers := joiner(o.near, joinedClocks), joiner(o.peers, joinedClocks)
	joinWide := joiner(o.wide, func(a, b *gridClock) *gridClock { return a.join(b, ordered) })
	for _, f := range flags {
		line, near := c.grid.flagLine(f.flagKey), w.nearAudience(f.flagKey)
		own, listed := line.near[near]
		if !listed {
			c.offered = append(c.offered, f.flagKey)
		}
		line.near[near] = own.add(offer[*clock]{f.bytes, o.near}, joinNear)
		if peers := (audience{c, allRanks}); o.peers != nil {
			line.near[peers] = line.near[peers].add(offer[*clock]{f.bytes, o.peers}, joinPeers)
		}
		if o.wide != nil {
			line.wide = line.wide.add(offer[*gridClock]{f.bytes, o.wide}, joinWide)
		}
	}
}

// offerAt gives the part of a write's offer to its own CTA that holds at a wider scope. It may fill and return a spare clock.
func (w *Warp) offerAt(scope record.Scope, op Op, near *clock, spare *gathering) *clock {
	if op.Release && op.scope() >= scope {
		return near
	}
	spare.reset()
	spare.joinExecuted(near)
	w.tellFenced(spare, scope, op.Lanes)
	return &spare.clock
}

// observe teaches the lanes of a read what has been released through each of some flags.
func (w *Warp) observe(op Op, flags []flagBytes) {
	c := w.cluster
	var taken flagOrder
	take := func(o flagOrder) {
		if o.near != nil && o.near != taken.near {
			w.acquire(op, o.near)
			taken.near = o.near
		}
		if o.peers != nil && o.peers != taken.peers {
			w.acquireAt(record.ClusterScope, op, o.peers)
			taken.peers = o.peers
		}
		taken.wide = taken.wide.join(o.wide, ordered)
	}
	meet := func(o flagOrder) {
		if o.bytes.empty() {
			return
		}
		take(o)
		if !op.Acquire || o.peers != nil && !op.BeyondCTA || o.wide != nil && !op.BeyondCluster {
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
		line := c.grid.flags[f.flagKey]
		if line == nil {
			continue
		}
		within := func(bytes byteSet) flagBytes { return flagBytes{f.flagKey, bytes.and(f.bytes)} }
		for _, o := range line.near[w.nearAudience(f.flagKey)] {
			meet(flagOrder{flagBytes: within(o.bytes), near: o.clock})
		}
		if f.home == nil && len(c.ctas) > 1 {
			for _, o := range line.near[audience{c, allRanks}] {
				meet(flagOrder{flagBytes: within(o.bytes), peers: o.clock})
			}
		}
		for _, o := range line.wide {
			meet(flagOrder{flagBytes: within(o.bytes), wide: o.clock})
		}
	}
	if taken.wide != nil {
		c.receive(&c.grid.scratch.clock, taken.wide)
		w.acquireAt(record.GPUScope, op, &c.grid.scratch.clock)
	}
}

// flagLine gives a line that is ready for an offer.
func (g *grid) flagLine(key flagKey) *flagLine {
	line := g.flags[key]
	if line == nil {
		line = new(flagLine)
		g.flags[key] = line
	}
	if line.near == nil {
		line.near = map[audience]offers[*clock]{}
	}
	return line
}

// endChains is a store over some flags.
func (g *grid) endChains(flags []flagBytes) {
	for _, f := range flags {
		if line := g.flags[f.flagKey]; line != nil {
			line.wide = line.wide.end(f.bytes)
			for to, own := range line.near {
				line.near[to] = own.end(f.bytes)
			}
		}
	}
}

// withdrawOffers forgets what a cluster that has ended released to its own threads.
func (c *Cluster) withdrawOffers() {
	for _, key := range c.offered {
		line := c.grid.flags[key]
		if line == nil {
			continue
		}
		for rank := allRanks; rank < len(c.ctas); rank++ {
			delete(line.near, audience{c, rank})
		}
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
