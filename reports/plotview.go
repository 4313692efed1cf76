package reports

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/hopsim/hopsim/internal/analysis"
	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/workloads"
)

// The most spans of one track that can be told apart in a picture.
const (
	maxTrackSpans = 24
	maxWarpSpans  = 80
)

// view is the CTA and the cycles that the timeline and the barrier counts show.
type view struct {
	run        *workloads.Result
	deadlocked bool
	cta        int64
	name       string
	all, shown []track
	from, to   sim.Cycles
	// fullAt is the cycle at which the CTA's recording reached its size limit, or 0.
	fullAt sim.Cycles
}

// newView shows the CTA that the first finding names, if it was recorded. Otherwise it shows the first CTA with an
// unfinished span, preferably a barrier phase, or else the first of all.
func newView(r *workloads.Result) view {
	if len(r.Timeline) == 0 {
		return view{run: r, to: 8}
	}
	named := int64(-1)
	if len(r.Findings) > 0 {
		named = analysis.SubjectOf(&r.Result, r.Findings[0]).CTA
	}
	interest := func(s sm90.Span) int {
		switch {
		case s.CTA == named:
			return 3
		case !s.Unfinished:
			return 0
		case s.Kind != sm90.SpanPhase:
			return 1
		}
		return 2
	}
	return viewOf(r, slices.MinFunc(r.Timeline, func(a, b sm90.Span) int { return cmp.Or(interest(b)-interest(a), cmp.Compare(a.CTA, b.CTA)) }).CTA)
}

// viewOf chooses the cycles to show of a CTA: its start after a normal run, and its end after a hang or a fault.
func viewOf(r *workloads.Result, cta int64) view {
	v := view{run: r, deadlocked: isDeadlocked(r), cta: cta}
	v.name = fmt.Sprintf("CTA %d", v.cta)
	if i := slices.IndexFunc(r.CTAs, func(c sm90.RecordedCTA) bool { return c.Index == v.cta }); i >= 0 {
		v.name, v.fullAt = r.CTAs[i].Name, r.CTAs[i].FullAt
	}
	v.all = tracks(r.Timeline, v.cta)
	v.shown = fitTracks(v.all)
	v.from, v.to = math.MaxInt64, 0
	stopped := false
	for _, t := range v.shown {
		for _, s := range t.spans {
			v.from, v.to, stopped = min(v.from, s.Start), max(v.to, s.End), stopped || s.Unfinished
		}
	}
	if v.from < v.to/20 || len(v.shown) == 0 {
		v.from = 0
	}
	v.narrow(stopped)
	if stopped && v.deadlocked {
		v.to += (v.to - v.from) / 4 // room for what never ends
	}
	v.to = max(v.to, v.from+8)
	return v
}

// narrow shortens the view until it covers only recorded cycles and no track has too many spans. It cuts the end of the
// view, or the start if keepEnd is set.
func (v *view) narrow(keepEnd bool) {
	switch {
	case v.fullAt > 0 && keepEnd:
		v.from = max(v.fullAt, v.to-100)
	case v.fullAt > 0:
		v.to = min(v.to, v.fullAt)
	}
	for _, t := range v.shown {
		var ends []sim.Cycles
		for _, s := range t.spans {
			ends = append(ends, s.End)
		}
		most := maxTrackSpans
		if t.group == warpTracks {
			most = maxWarpSpans
		}
		slices.Sort(ends)
		switch {
		case len(ends) <= most:
		case keepEnd:
			v.from = max(v.from, ends[len(ends)-most-1])
		default:
			v.to = min(v.to, ends[most-1])
		}
	}
}

func (v view) x(at sim.Cycles) float64 { return float64(min(max(at, v.from), v.to) - v.from) }

func (v view) extent() string {
	r := v.run
	all := "of the run's " + plural(r.Time.Cycles, "cycle")
	switch {
	case v.from > 0:
		return fmt.Sprintf("Cycles %s to %s %s", count(v.from), count(min(v.to, max(r.Time.Cycles, v.from))), all)
	case v.to < r.Time.Cycles:
		return fmt.Sprintf("The first %s %s", count(v.to), all)
	}
	return "The whole run"
}

// axis has at most that many ticks, at round cycles.
func (v view) axis(ticks int) axis {
	a := axis{label: "cycles since launch", end: v.x(v.to)}
	step := sim.Cycles(1)
	for i := 0; (v.to-v.from)/step >= sim.Cycles(ticks); i++ {
		step = step * []sim.Cycles{4, 5, 4}[i%3] / 2
	}
	for at := (v.from + step - 1) / step * step; at <= v.to; at += step {
		a.ticks = append(a.ticks, tick{v.x(at), count(at)})
		a.rules = append(a.rules, v.x(at))
	}
	return a
}

// caption says which run a picture shows.
func caption(r *workloads.Result) string {
	text := ""
	if r.Spec != nil {
		text = join(", ", workload(r.Spec), tiling(r.Spec))
	}
	return join("; ", when(!r.Time.Finished, "DID NOT FINISH: stopped at cycle "+count(int64(r.Time.Cycles))),
		when(r.Time.Schedule != 0, "times are perturbed"), when(r.Sample.Partial(), "from a sample"),
		text, when(r.GPU.Name != "", "simulated "+r.GPU.Name))
}
