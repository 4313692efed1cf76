package spin

import "slices"

// LoopTest is a comparison in a loop, as one lane makes it.
type LoopTest struct {
	// PC is the comparison's, and the innermost loop around it is the pcs from Top to before End.
	PC, Top, End int32
	Lane         int32
}

// approach follows the distance between the two sides of a LoopTest.
type approach struct {
	LoopTest
	// latest is the last distance, and credited the last that counted as progress.
	latest, credited uint64
	// strayed is set once the distance has grown, as that of a counter and its bound never does.
	strayed bool
}

// Course tells whether one warp is on its way to an end. It is ready once Begin has been called.
type Course struct {
	approaches []approach
	drifts     map[int32]drift
	// laps counts the iterations since the warp last came to a new loop or nearer to the end of one, and lappedInStep
	// is set if one has ended in the present step.
	laps         int32
	lappedInStep bool
	// furthestEnd is the pc after the furthest loop that it has gone round.
	furthestEnd int32
}

// Begin starts a new warp.
func (c *Course) Begin() { *c = Course{approaches: c.approaches[:0]} }

// Lap notes that lanes go round the loop that ends before a pc.
func (c *Course) Lap(end int32) {
	if end > c.furthestEnd {
		c.furthestEnd, c.laps = end, 0
	}
	c.laps, c.lappedInStep = min(c.laps+1, trustedLaps), true
}

// EndStep reports whether a step that has ended at a pc was progress: whether it went straight ahead, through code that
// no loop is yet suspected of repeating for ever. On a full chip one pass through a long kernel is much work.
func (c *Course) EndStep(pc int32) bool {
	straight := !c.lappedInStep
	c.lappedInStep = false
	return straight && (c.laps < trustedLaps || pc >= c.furthestEnd)
}

// Nearer takes the distance between the sides of a test, and reports whether that is progress: whether it has shrunk
// by a good part, and never grown. The loops inside then start afresh. So every nest of loops can make progress only
// so often, and a nest of counted loops makes it all the time.
func (c *Course) Nearer(test LoopTest, distance uint64) bool {
	var a *approach
	for i := range c.approaches {
		switch other := &c.approaches[i]; {
		case other.PC == test.PC && other.strayed:
			// One lane has shown that this is no counter, though others may seem to near their bounds by chance.
			return false
		case other.LoopTest == test:
			a = other
		}
	}
	known := a != nil
	if known {
		a.strayed, a.latest = distance > a.latest, distance
		if a.strayed || distance >= a.credited-a.credited/approachParts {
			return false
		}
		a.credited, c.laps = distance, 0
	} else {
		c.approaches = append(c.approaches, approach{LoopTest: test, latest: distance, credited: distance})
	}
	c.approaches = slices.DeleteFunc(c.approaches, func(a approach) bool { return a.isInside(test) })
	return known
}

// isInside reports whether a test's loop lies within that of another, and is not the same.
func (t LoopTest) isInside(outer LoopTest) bool {
	return t.Top >= outer.Top && t.End <= outer.End && t.End-t.Top < outer.End-outer.Top
}

// drift follows a value from one iteration to the next.
type drift struct {
	latest uint64
	// laps counts the iterations in a row in which it has grown or, if negative, fallen.
	laps int
}

// IsCounting takes a value that an instruction has given, and reports whether it has grown in each of the last few
// iterations. It is then a counter, and for Nearer to judge. Data that converges often falls like that, so a fall
// counts only with mayFall.
func (c *Course) IsCounting(pc int32, value uint64, mayFall bool) bool {
	if c.drifts == nil {
		c.drifts = map[int32]drift{}
	}
	before, known := c.drifts[pc]
	now := drift{latest: value}
	switch {
	case known && value > before.latest:
		now.laps = max(before.laps, 0) + 1
	case known && value < before.latest:
		now.laps = min(before.laps, 0) - 1
	}
	c.drifts[pc] = now
	return now.laps >= trustedLaps || mayFall && now.laps <= -trustedLaps
}
