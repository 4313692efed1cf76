package hazard

import "github.com/hopsim/hopsim/smem"

// known is one component of a vector clock. Of a warp, every lane's steps are known up to the time all, and those of
// some lanes up to the later time some. Of a barrier, all is the number of its phases that are known to be over.
type known struct {
	all, some uint32
	lanes     smem.Lanes
}

// add takes in what another knows. With three or more different times it errs towards knowing too much,
// which can hide a race between divergent lanes but never invents one.
func (k *known) add(o known) {
	k.all = max(k.all, o.all)
	switch {
	case o.some <= k.all:
	case k.some <= k.all:
		k.some, k.lanes = o.some, o.lanes
	case k.lanes|o.lanes != smem.AllLanes:
		k.some, k.lanes = max(k.some, o.some), k.lanes|o.lanes
	case o.some > k.some:
		*k = known{k.some, o.some, o.lanes}
	default:
		k.all = o.some
	}
}

// missing gives those of some lanes whose step at a time is not known.
func (k known) missing(time uint32, lanes smem.Lanes) smem.Lanes {
	switch {
	case time <= k.all:
		return 0
	case time <= k.some:
		return lanes &^ k.lanes
	}
	return lanes
}

func (k known) latest() uint32 { return max(k.all, k.some) }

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
	for i, k := range o {
		(*v)[i].add(k)
	}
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
	// frozen is set once several warps or barriers may point to the clock. It is copied before any change.
	frozen bool
}

func (c *clock) reset() {
	for l := range c.of {
		c.of[l] = c.of[l][:0]
	}
	c.others = nil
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
