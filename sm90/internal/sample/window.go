package sample

import (
	"iter"
	"maps"
	"math"
	"slices"

	"github.com/hopsim/hopsim/internal/steady"
)

// maxUnitIterations bounds a unit, whose length is a common multiple of periods.
const maxUnitIterations = 256

// windowPlan is the length of a window.
//
// Loops that work together, such as a producer's and a consumer's, may be unrolled differently, but they go round their
// ring of stages equally often. So a unit is the fewest laps in which each loop runs a whole number of its periods.
type windowPlan struct {
	units      int
	iterations map[steady.Loop]int
	warps      int
}

// loopShape is what the warps in one loop have in common.
type loopShape struct {
	period, left     int
	lapsPerIteration float64
}

// laps is that of one period. A loop with no ring counts each iteration as a lap.
func (l loopShape) laps() int {
	if laps := int(math.Round(l.lapsPerIteration * float64(l.period))); laps > 0 {
		return laps
	}
	return l.period
}

// planWindow plans a window of at least some units, and reports whether every warp that is awake has room for one.
func planWindow(warps iter.Seq2[*steady.Warp, bool], leastUnits int) (plan windowPlan, ok bool) {
	shapes := map[steady.Loop]loopShape{}
	for w, awake := range warps {
		p, ok := w.Prospect()
		if !ok && !awake {
			continue
		}
		// A ring's first stages were filled before the loop began, so its first iterations are too quick.
		if !ok || p.Done < p.Period/4 || p.Left < p.Period {
			return plan, false
		}
		shape, known := shapes[p.Loop]
		if !known {
			shape = loopShape{period: 1, left: p.Left}
		}
		shapes[p.Loop] = loopShape{lcm(shape.period, p.Period), min(shape.left, p.Left), max(shape.lapsPerIteration, p.LapsPerIteration)}
		plan.warps++
	}
	unitLaps, unitsLeft := 1, math.MaxInt
	for _, shape := range shapes {
		unitLaps = lcm(unitLaps, shape.laps())
	}
	plan.iterations = map[steady.Loop]int{}
	for loop, shape := range shapes {
		if max(shape.period, unitLaps) > maxUnitIterations {
			return plan, false
		}
		plan.iterations[loop] = shape.period * unitLaps / shape.laps()
		unitsLeft = min(unitsLeft, shape.left/plan.iterations[loop])
	}
	plan.units = max(leastUnits, unitsLeft/windowsPerCourse)
	for loop := range plan.iterations {
		plan.iterations[loop] *= plan.units
	}
	return plan, plan.warps > 0 && plan.units <= unitsLeft
}

// lcm is the least common multiple, or anything above maxUnitIterations if that is.
func lcm(a, b int) int {
	multiple := a
	for multiple%b != 0 && multiple <= maxUnitIterations {
		multiple += a
	}
	return multiple
}

// measurement is the time that the warps took for their windows.
type measurement struct {
	// broken is set if a warp has left its steady iterations.
	broken bool
	// cycles is the mean of all warps. The means of each loop and each SM lie from fastest to slowest.
	cycles, fastest, slowest float64
	// windowsLeft is how many more windows every warp has ahead of it.
	windowsLeft int
	sms         int
}

// measure reports whether all of the windows are over, and if so how long they took.
func (plan *windowPlan) measure(warps iter.Seq2[*steady.Warp, bool]) (m measurement, over bool) {
	type sum struct{ cycles, warps int64 }
	all, byLoop, bySM := sum{}, map[steady.Loop]sum{}, map[int]sum{}
	m.windowsLeft = math.MaxInt
	for w := range warps {
		if !w.HasWindow() {
			continue
		}
		p, ok := w.Prospect()
		cycles, over := w.WindowCycles()
		if !ok || !over {
			return measurement{broken: !ok}, false
		}
		all = sum{all.cycles + int64(cycles), all.warps + 1}
		byLoop[p.Loop] = sum{byLoop[p.Loop].cycles + int64(cycles), byLoop[p.Loop].warps + 1}
		bySM[w.SM] = sum{bySM[w.SM].cycles + int64(cycles), bySM[w.SM].warps + 1}
		m.windowsLeft = min(m.windowsLeft, p.Left/plan.iterations[p.Loop])
	}
	if all.warps != int64(plan.warps) {
		return measurement{broken: true}, false
	}
	m.cycles = float64(all.cycles) / float64(all.warps)
	m.fastest, m.slowest, m.sms = m.cycles, m.cycles, len(bySM)
	for _, s := range slices.AppendSeq(slices.Collect(maps.Values(byLoop)), maps.Values(bySM)) {
		mean := float64(s.cycles) / float64(s.warps)
		m.fastest, m.slowest = min(m.fastest, mean), max(m.slowest, mean)
	}
	return m, true
}
