package sample

import (
	"slices"

	"github.com/hopsim/hopsim/sim"
)

// Sample becomes an sm90.Sample.
type Sample struct {
	Unit          string
	Simulated     int64
	Total         int64
	Ranges        []Range
	SkippedCycles sim.Cycles
	Reason        string
	Extrapolated  []string
	NotChecked    []string
}

// Range becomes an sm90.Range.
type Range struct {
	First int64
	Count int64
}

// Account says what was simulated, once the launch has ended.
func (s *Sampler) Account() *Sample {
	d := s.Dispatcher
	out, each := &Sample{Unit: "tiles", Reason: s.reason}, int64(1)
	if !s.Tiled {
		out.Unit, each = "CTAs", int64(d.Ranks)
	}
	add := func(first, count int64) {
		if n := len(out.Ranges); n > 0 && out.Ranges[n-1].First+out.Ranges[n-1].Count == first*each {
			out.Ranges[n-1].Count += count * each
		} else {
			out.Ranges = append(out.Ranges, Range{first * each, count * each})
		}
		out.Simulated += count * each
	}
	out.Total = d.Items * each
	switch {
	case s.Log.Stopped:
		for _, g := range s.plan[:max(slices.IndexFunc(s.plan, func(g *segment) bool { return g.First == d.First }), 0)] {
			add(g.First, g.Count)
		}
		add(d.First, d.Claimed-d.First)
		out.Reason = "the kernel did not finish"
	case s.plan != nil:
		for _, g := range s.plan {
			add(g.First, g.Count)
		}
		out.NotChecked = []string{"faults and hazards in the other " + out.Unit}
		if !s.l2Filled {
			out.NotChecked = append(out.NotChecked, "HBM traffic once L2 is full")
		}
	case s.loops.HasSkipped():
		out.Unit, out.Ranges = "instructions", []Range{}
		out.Simulated, out.Total = s.Chip.Issued, s.Chip.Issued+s.skips().instructions
	default:
		add(0, d.Items)
		if s.reason != "" {
			break
		}
		out.Reason = "the launch ends before it is steady"
		if d.Items <= s.wave {
			out.Reason = "the grid is a single wave, as a persistent kernel's is, so no CTA can stand for another"
		}
	}
	if s.loops.HasSkipped() {
		out.Reason, out.SkippedCycles = "", s.skips().cycles
		out.NotChecked = append(out.NotChecked, "faults and hazards in the skipped iterations of loops")
	}
	if out.Reason == "" {
		out.Extrapolated = []string{"time", "counters", "sites", "resources"}
	} else if s.loops != nil && !s.Log.Stopped {
		out.Reason += "; " + s.loops.whyNoSkip()
	}
	return out
}
