package hazard

import "slices"

// vector has a component for each warp and barrier. Those past its end are zero.
type vector []known

func (v vector) at(i int) known {
	if i < len(v) {
		return v[i]
	}
	return known{}
}

func (v *vector) grow(n int) {
	if missing := n - len(*v); missing > 0 {
		*v = append(*v, make(vector, missing)...)
	}
}

func (v *vector) add(i int, k known) {
	v.grow(i + 1)
	(*v)[i].add(k)
}

func (v *vector) join(o vector) {
	if len(*v) == 0 {
		*v = append(*v, o...)
		return
	}
	v.grow(len(o))
	own := (*v)[:len(o)]
	for i := range o {
		// These are the first two cases of add. They are by far the commonest, and add is too long to be inlined.
		switch k, other := &own[i], &o[i]; {
		case other.latest() <= k.all:
		case k.latest() <= other.all:
			*k = *other
		case *k != *other:
			k.add(*other)
		}
	}
}

// actorComponents places the barriers, warpgroups and queues of copies in a vector, after the warps. All clusters of a
// launch share it, so those that do alike have equal clocks, whichever of their warps comes first.
type actorComponents map[actorName]int

// actorName is the component that began an actor, and a number that it gives to no other.
type actorName struct {
	parent int
	number uint32
}

func (c *Cluster) componentOf(name actorName) int {
	places := c.grid.actors
	if _, ok := places[name]; !ok {
		places[name] = len(c.warps) + len(places)
	}
	return places[name]
}

// newComponent gives that of the next actor that the warp begins.
func (w *Warp) newComponent() int {
	w.actors++
	return w.cluster.componentOf(actorName{w.id, w.actors})
}

// layer is one of the relations that a clock follows. Most kernels leave all but the first empty.
type layer int

const (
	// ordered is happens-before.
	ordered layer = iota
	// executed adds what is only known to have run, through relaxed operations.
	executed
	// exchanged adds what would be ordered if shuffles and votes ordered memory.
	exchanged
	// fenced is what lies behind a fence.proxy.async for shared memory.
	fenced
	// flushed is what lies behind a fence or a releasing write of any scope, published behind a release of cluster
	// scope or more, and released behind one of GPU scope. These, and the layers after them, need no acquire to be
	// passed on: they tell what has already left its thread.
	flushed
	published
	released
	// fencedGlobal is what lies behind a fence.proxy.async for global memory, and mapReleased behind a
	// fence.proxy.tensormap::generic.release.
	fencedGlobal
	mapReleased
	layers
)

// clock is what some lanes, or a barrier, know of everything else: a vector clock for each layer.
type clock struct {
	of [layers]vector
	// others is what they know of other clusters. It is nil until they have read a flag that one of those has set.
	others *gridClock
	// own is what each of the lanes knows of itself alone. A join does not pass it on.
	own []ownStep
	// frozen is set once several warps or barriers may point to the clock. It is copied before any change.
	frozen bool
	// snapshot is a clock of a course that is known to match this one, or nil. Whoever changes this one clears it.
	snapshot *clock
}

func (c *clock) reset() {
	for l := range c.of {
		c.of[l] = c.of[l][:0]
	}
	c.others, c.own, c.snapshot = nil, c.own[:0], nil
}

func (c *clock) join(o *clock) {
	for l := range o.of {
		if len(o.of[l]) > 0 {
			c.of[l].join(o.of[l])
		}
	}
	if o.others != nil {
		c.others = c.others.join(o.others, ordered)
	}
}

// joinExecuted takes in only that the other's past has run, and what of it has been released.
func (c *clock) joinExecuted(o *clock) {
	c.of[executed].join(o.of[ordered])
	c.of[executed].join(o.of[executed])
	c.of[executed].join(o.of[exchanged])
	for l := flushed; l < layers; l++ {
		if len(o.of[l]) > 0 {
			c.of[l].join(o.of[l])
		}
	}
	if o.others != nil {
		c.others = c.others.join(o.others, flushed)
	}
}

// include adds what one layer has to another.
func (c *clock) include(to, from layer) {
	c.of[to].join(c.of[from])
	c.others = c.others.include(to, from)
	for _, s := range c.own {
		if s.layer == from {
			c.addOwn(to, s.tick)
		}
	}
}

// hasReleased reports whether the clock has anything that is passed on without a release.
func (c *clock) hasReleased() bool {
	return len(c.of[flushed])+len(c.of[fencedGlobal])+len(c.of[mapReleased]) > 0 ||
		slices.ContainsFunc(c.own, func(s ownStep) bool { return s.layer >= flushed })
}

// ran is the latest step of a component that is known to have run, in any lane.
func (c *clock) ran(i int) uint32 {
	return max(c.of[ordered].at(i).latest(), c.of[executed].at(i).latest(), c.of[exchanged].at(i).latest())
}

// gathering is a clock that many warps release into, such as that of a barrier's round.
type gathering struct {
	clock
	// last is the frozen clock that it took in last. The warps that passed one barrier all bring that to the next.
	last *clock
}

func (g *gathering) reset() {
	g.clock.reset()
	g.last = nil
}

func (g *gathering) take(c *clock) {
	if c != g.last {
		g.join(c)
	}
	if c.frozen {
		g.last = c
	}
}

// finish gives what was gathered as a frozen clock, and starts again.
func (g *gathering) finish() *clock {
	c := &clock{frozen: true}
	c.join(&g.clock)
	g.reset()
	return c
}

// finishAs is finish. It gives an earlier frozen clock, which may be nil, in place of a new one that would equal it.
func (g *gathering) finishAs(earlier *clock) *clock {
	same := earlier != nil && earlier.others == g.others
	for l := 0; same && l < len(g.of); l++ {
		same = slices.Equal(earlier.of[l], g.of[l])
	}
	if !same {
		return g.finish()
	}
	g.reset()
	return earlier
}
