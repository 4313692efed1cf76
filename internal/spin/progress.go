package spin

import "slices"

// A loop that keeps changing things is no wait, and may still never end. So the launch also counts the work of
// simulating it, and gives up after maxIdleWork with no progress. Progress is whatever can happen only so often: a warp
// going straight ahead or ending, a loop coming nearer to its end, a load of a new line, or a Go kernel reaching new memory.

// Work estimates what the host spends on a launch, from the operations alone, so that it is the same on every host.
// A unit is about a nanosecond of a server's core.
type Work int64

// Progress is the work of a launch, and how much of it has led nowhere. The zero value is ready.
type Progress struct {
	// Work is all so far. The machine and the front end add to it.
	Work Work
	// madeAt is Work at the last call of Made, and excused what Excuse has accounted for since.
	madeAt, excused Work
	// warpEndedAt is Work when a warp last ended.
	warpEndedAt Work
	// WatchLoops is set once the front end is to tell of its loops' tests. A launch of short warps never gets that far.
	WatchLoops bool
	// loaded has a bit for each line of global memory that has been loaded since then, in groups of 64.
	loaded map[uint64]uint64
}

// Made notes progress.
func (p *Progress) Made() { p.madeAt, p.excused = p.Work, 0 }

// WarpEnded notes that kind of progress.
func (p *Progress) WarpEnded() {
	p.Made()
	p.warpEndedAt = p.Work
}

// Excuse notes progress that accounts for only so much work.
func (p *Progress) Excuse(w Work) { p.excused = min(p.excused+w, p.Work-p.madeAt) }

// Loaded notes a load from a line of global memory, by its number. A loop may be looking for the value that ends it, as
// in a scan to a sentinel or a walk along a list, so each new line excuses some work.
func (p *Progress) Loaded(line uint64) {
	const workPerNewLine = 4000
	if p.loaded == nil {
		p.loaded = map[uint64]uint64{}
	}
	group, bit := line/64, uint64(1)<<(line%64)
	if p.loaded[group]&bit == 0 {
		p.loaded[group] |= bit
		p.Excuse(workPerNewLine)
	}
}

// Stuck reports whether the launch has gone too long without progress. It is to be called now and then.
func (p *Progress) Stuck() bool {
	p.WatchLoops = p.WatchLoops || p.Work-p.warpEndedAt > unwatchedWork
	return p.Work-p.madeAt-p.excused > maxIdleWork
}

// MayBeEndless reports whether the launch has made no progress for long enough to watch its loops and see some.
func (p *Progress) MayBeEndless() bool { return p.Work-p.madeAt > 2*unwatchedWork }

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
