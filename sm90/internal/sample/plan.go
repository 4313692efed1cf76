package sample

import (
	"cmp"
	"slices"

	"github.com/hopsim/hopsim/sim"
)

// segment is consecutive items that are simulated together.
type segment struct {
	Range
	// standsFor is how many items of the launch it accounts for, its own included. A probe accounts for none.
	standsFor int64
	// like is set on a probe, to the segment whose work it must match.
	like *segment

	before, after tally
	// cycles is its whole time. Its last wave starts at lastWave, and slope is the cycles from one item to the next
	// once the first have ended, or 0 if it is too short to tell.
	cycles          sim.Cycles
	lastWave, slope float64
}

// The length of a window in waves, between which the budget decides.
const leastWaves, mostWaves = 4, 8

// leastTiles is the shortest window of tiles. Where few CTAs take them, a few waves are too short to even out HBM's pace.
const leastTiles = 256

// planner chooses the segments of a row-major array of items.
//
// A unit is an item, a row, a plane and so on: the largest that is not much longer than a window need be. A block is
// the units along the next axis. Of a block it takes the first units, a window of those that follow, and the last.
// Along each axis further out it takes the first block, one in the middle and the last. So every edge and corner is
// run, and weighs what it does in the whole.
type planner struct {
	head, leastWindow, window, wave, unit int64
	probes                                bool
}

// planSample lists the segments in order. The first starts at item 0 and has at least head items.
func planSample(shape []int64, head, affordable, wave, lead int64, probes bool) []*segment {
	waves := min(max(affordable/wave, leastWaves), mostWaves)
	p := planner{head: head, leastWindow: lead + waves*wave, wave: wave, unit: 1, probes: probes}
	p.window = max(p.leastWindow, head*3/2)
	if !probes {
		p.window = max(p.window, leastTiles)
	}
	for n := len(shape); n > 1 && p.unit*shape[n-1] <= p.window*3/2; n-- {
		p.unit, shape = p.unit*shape[n-1], shape[:n-1]
	}
	plan := p.blocks(0, shape)
	slices.SortFunc(plan, func(a, b *segment) int { return cmp.Compare(a.First, b.First) })
	return plan
}

func newSegment(first, count int64) *segment {
	return &segment{Range: Range{first, count}, standsFor: count}
}

// whole rounds items up to whole units.
func (p *planner) whole(items int64) int64 { return (items + p.unit - 1) / p.unit * p.unit }

// lateIndex is where a probe sees a trend best, and leaves little after it in which the work could change unseen.
func lateIndex(n int64) int64 { return n - 1 - n/32 }

// blocks plans an array of units that starts at an item.
func (p *planner) blocks(first int64, shape []int64) []*segment {
	if len(shape) == 1 {
		return p.block(first, shape[0]*p.unit)
	}
	n, stride := shape[0], CountItems(shape[1:])*p.unit
	plan := p.blocks(first, shape[1:])
	if n > 2 {
		middle := p.blocks(first+n/2*stride, shape[1:])
		for _, g := range middle {
			g.standsFor *= n - 2
		}
		if late := lateIndex(n - 1); p.probes && late > n/2 {
			// The block's own last probe, or else all of it, is run again in a late block.
			like := middle[len(middle)-1]
			middle = append(middle, newProbe(like.First+(late-n/2)*stride, like.Count, like))
		}
		plan = append(plan, middle...)
	}
	if n > 1 {
		plan = append(plan, p.blocks(first+(n-1)*stride, shape[1:])...)
	}
	return plan
}

func (p *planner) block(first, items int64) []*segment {
	edge := p.whole(p.wave)
	head := edge
	if first == 0 {
		head = p.whole(p.head)
	}
	count := max(p.whole(p.leastWindow), p.whole(p.window-p.unit/2))
	skipped := items - head - count - edge
	if skipped <= 4*edge {
		return []*segment{newSegment(first, items)}
	}
	window := newSegment(first+head, count)
	window.standsFor += skipped
	plan := []*segment{newSegment(first, head), window, newSegment(first+items-edge, edge)}
	if p.probes {
		plan = append(plan, p.probe(window, skipped)...)
	}
	return plan
}

// probe places probes among the items that are skipped after a window: a first one that the others must match, a late
// one, and one for work that rises and falls again. Where a unit is long, each is the same wave of its unit.
func (p *planner) probe(window *segment, skipped int64) []*segment {
	first, count, like := window.First+window.Count, p.whole(p.wave), window
	late := lateIndex((skipped-count)/p.unit+1) * p.unit
	if p.unit > 2*p.wave {
		first, count, like = first+p.unit/2, p.wave, nil
	}
	early := newProbe(first, count, like)
	return []*segment{early, newProbe(first+late/2/p.unit*p.unit, count, early), newProbe(first+late, count, early)}
}

// newProbe makes a segment that is run only to compare its work with another's.
func newProbe(first, count int64, like *segment) *segment {
	return &segment{Range: Range{first, count}, like: like}
}

// CountItems is the number of items in an array of a shape.
func CountItems(extents []int64) int64 {
	n := int64(1)
	for _, extent := range extents {
		n *= extent
	}
	return n
}
