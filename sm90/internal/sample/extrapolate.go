package sample

import (
	"cmp"
	"math"
	"slices"

	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90/internal/counters"
	"github.com/hopsim/hopsim/sm90/internal/timing"
)

// tally is a copy of the counters, taken while the chip is drained.
type tally struct {
	load
	counters counters.Set
}

func (s *Sampler) tally() tally { return tally{s.load().plus(s.skips().load), s.Counters.Clone()} }

// busy is the cycles of work that the segment gave a kind of resource.
func (g *segment) busy(r timing.Resource) float64 { return g.after.busy[r] - g.before.busy[r] }

// measure times the segment that has just drained.
func (s *Sampler) measure(g *segment, began sim.Cycles) {
	g.cycles = s.Chip.End + s.skips().cycles - began
	// A wave's mean start moves evenly whether CTAs flow or go in lockstep. But persistent CTAs take no work from
	// each other, so the last one counts, unless it has only to wait for the others to leave it the memory system.
	persistent := s.Dispatcher.Persistent()
	slowestCounts := persistent && !g.fillsMemorySystem()
	waveStart := func(first int64) float64 {
		starts := s.starts[first:min(first+s.wave, int64(len(s.starts)))]
		if slowestCounts {
			return float64(slices.Max(starts) - began)
		}
		var sum sim.Cycles
		for _, at := range starts {
			sum += at - began
		}
		return float64(sum) / float64(len(starts))
	}
	last := max(int64(len(s.starts))-s.wave, 0)
	g.lastWave = waveStart(last)
	// CTAs that start together take some waves to fall out of step.
	if from := max(s.lead, last/2/s.wave*s.wave); last >= from+2*s.wave {
		g.slope = (g.lastWave - waveStart(from)) / float64(last-from)
		if persistent && !slowestCounts {
			// The mean leaves out the CTAs that lag, and the whole time counts them and the drain in full. Some of
			// that lag would grow with the launch, so the pace lies between, and nearer to the mean.
			g.slope = (2*g.pace(0) + float64(g.cycles)/float64(g.Count)) / 3
		}
	}
}

// fillsMemorySystem reports whether a resource that all SMs share was busy for most of the segment's cycles.
func (g *segment) fillsMemorySystem() bool {
	const share = 0.8
	return max(g.busy(timing.HBM), g.busy(timing.L2), g.busy(timing.L2Link)) >= share*float64(g.cycles)
}

// pace is the cycles that each item would take in an unbroken run: no fewer than the busiest resource needs, and no
// more than they took with the chip filling and draining. A segment that is too short to have a slope uses the fallback.
func (g *segment) pace(fallback float64) float64 {
	pace := cmp.Or(g.slope, fallback)
	for r := range timing.Resources {
		pace = max(pace, g.busy(r)/float64(g.Count))
	}
	return min(pace, float64(g.cycles)/float64(g.Count))
}

// Extrapolate makes the chip's end, its traffic, the counters and the given busy cycles those of the whole launch.
// It does nothing if the launch ran in full or was stopped.
func (s *Sampler) Extrapolate(busy *timing.Busy) {
	whole := s.load().plus(s.skips().load)
	s.Chip.End, s.Chip.Memory.Traffic, *busy = s.Chip.End+s.skips().cycles, whole.traffic, whole.busy
	if s.plan == nil || s.Log.Stopped {
		return
	}
	head := s.plan[0]
	window := slices.MaxFunc(s.plan, func(a, b *segment) int { return cmp.Compare(a.standsFor, b.standsFor) })
	// The time has three parts: the head, until its last wave starts; every later item, at the pace of its segment;
	// and the draining of the chip, for which the window's last wave stands.
	cycles := head.lastWave + float64(window.cycles) - window.lastWave
	for _, g := range s.plan[1:] {
		// The conversions forbid a fused multiply-add, which only some hosts would make.
		cycles += float64(g.pace(window.pace(0)) * float64(g.standsFor))
		for r := range timing.Resources {
			busy[r] += float64(g.busy(r) * (float64(g.standsFor)/float64(g.Count) - 1))
		}
		s.Counters.Scale(&g.before.counters, &g.after.counters, g.weigh)
		counters.Scale(&s.Chip.Memory.Traffic, g.before.traffic, g.after.traffic, g.weigh)
	}
	s.Chip.End = s.Chip.Start + sim.Cycles(math.Round(cycles))
}

// weigh turns a count over the segment's own items into one over all that it stands for.
func (g *segment) weigh(n int64) int64 { return rescale(n, g.standsFor, g.Count) }

// rescale is n x to / from, rounded, without overflowing.
func rescale(n, to, from int64) int64 { return n/from*to + (n%from*to+from/2)/from }
