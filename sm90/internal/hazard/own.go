package hazard

import "github.com/hopsim/hopsim/smem"

// Lanes that run a fence or a wait_group together each learn something of themselves, and nothing of each other. They
// go on sharing a clock, which lists such steps apart until it is known whose they are.

// ownStep is a tick of a warp or of its copies, which each lane that has the clock knows for itself alone.
type ownStep struct {
	layer layer
	tick
}

func (c *clock) addOwn(l layer, t tick) {
	for i := range c.own {
		if s := &c.own[i]; s.layer == l && s.component == t.component {
			s.time = max(s.time, t.time)
			return
		}
	}
	c.own = append(c.own, ownStep{l, t})
}

// ownsTick reports whether each lane knows that its own part of a tick is over.
func (c *clock) ownsTick(t tick) bool {
	for _, s := range c.own {
		if s.layer == ordered && s.component == t.component {
			return t.time <= s.time
		}
	}
	return false
}

// upTo is the component that says that some lanes have got as far as a tick. If they are all the live lanes, the
// warp's own component covers those that have exited too.
func (w *Warp) upTo(t tick, lanes smem.Lanes) known {
	if lanes == smem.AllLanes || int(t.component) == w.id && w.live&^lanes == 0 {
		return known{all: t.time}
	}
	return known{some: t.time, lanes: lanes}
}

// tell adds all that some lanes know, from their clock, to a gathering.
func (w *Warp) tell(to *gathering, from *clock, lanes smem.Lanes) {
	to.take(from)
	for _, s := range from.own {
		to.of[s.layer].add(int(s.component), w.upTo(s.tick, lanes))
	}
}

// tellExecuted is tell, as far as clock.joinExecuted goes.
func (w *Warp) tellExecuted(to, from *clock, lanes smem.Lanes) {
	to.joinExecuted(from)
	for _, s := range from.own {
		if s.layer >= flushed {
			to.of[s.layer].add(int(s.component), w.upTo(s.tick, lanes))
		}
	}
}

// tellAll is tell, for each clock that any of some lanes has.
func (w *Warp) tellAll(to *gathering, lanes smem.Lanes) {
	for _, v := range w.views {
		if v.lanes&lanes != 0 {
			w.tell(to, v.clock, v.lanes&lanes)
		}
	}
}

// settle enters the own steps of some lanes in their clock's vectors. They must be one lane, or be about to meet.
func (w *Warp) settle(lanes smem.Lanes) {
	for _, v := range w.views {
		if v.lanes&lanes == 0 || len(v.clock.own) == 0 {
			continue
		}
		w.edit(v.lanes&lanes, func(c *clock, lanes smem.Lanes) {
			for _, s := range c.own {
				c.of[s.layer].add(int(s.component), w.upTo(s.tick, lanes))
			}
			c.own = c.own[:0]
		})
	}
}

// learnOwn has each lane that shares a clock learn that its own part of a tick is in a layer.
func (w *Warp) learnOwn(c *clock, lanes smem.Lanes, l layer, t tick) {
	if lanes.Count() == 1 {
		c.of[l].add(int(t.component), w.upTo(t, lanes))
	} else {
		c.addOwn(l, t)
	}
}
