package reports

import (
	"fmt"
	"slices"

	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/workloads"
)

// The most barriers, and the most changes of each, that one picture shows.
const (
	maxBarrierRows  = 16
	maxBarrierSteps = 64
)

// history is the states of one barrier.
type history struct {
	name   string
	states []sm90.BarrierState
	// stuck is set if a warp waits for it in a deadlock.
	stuck bool
}

// histories returns the barriers of a CTA that were signalled or waited for, in the order of their initialisation.
func histories(r *workloads.Result, cta int64) []history {
	var list []history
	index := map[string]int{}
	for _, s := range r.BarrierStates {
		if s.CTA != cta {
			continue
		}
		if _, ok := index[s.Barrier]; !ok {
			index[s.Barrier], list = len(list), append(list, history{name: s.Barrier})
		}
		h := &list[index[s.Barrier]]
		h.states = append(h.states, s)
	}
	deadlocked := isDeadlocked(r)
	for _, s := range r.Timeline {
		if i, ok := index[s.Track]; ok && deadlocked && s.CTA == cta && s.Kind == sm90.SpanPhase && s.Unfinished {
			list[i].stuck = true
		}
	}
	return slices.DeleteFunc(list, func(h history) bool { return len(h.states) == 1 && !h.stuck })
}

// barriersFigure shows each barrier's pending arrivals and tx-count, over the same cycles as the timeline.
func barriersFigure(r *workloads.Result) figure {
	f := figure{name: "barriers", title: "Barrier counts", empty: "No mbarrier was used by the CTA that is shown."}
	v := newView(r)
	all := histories(r, v.cta)
	if len(all) == 0 {
		return f
	}
	shown := slices.Clone(all)
	for i := len(shown) - 1; i >= 0 && len(shown) > maxBarrierRows; i-- {
		if !shown[i].stuck {
			shown = slices.Delete(shown, i, i+1)
		}
	}
	shown, _ = capped(shown, maxBarrierRows)
	f.title += " of " + v.name + ": a phase ends when both are zero"
	f.subtitle = join("; ", v.extent(), when(len(shown) < len(all), fmt.Sprintf("%d of %d barriers", len(shown), len(all))))
	f.legend = []legendEntry{{skyBlue, "pending arrivals"}, {orange, "tx-count: bytes expected minus completed"}, {ink, "a phase ends"}}
	if slices.ContainsFunc(shown, func(h history) bool { return h.stuck }) {
		f.legend = append(f.legend, legendEntry{vermillion, "what keeps the phase from ending"})
	}
	f.panels = []figure{
		countPanel(v, shown, "Pending arrivals", true, skyBlue, func(s sm90.BarrierState) int { return s.Pending }),
		countPanel(v, shown, "tx-count of the same barriers (bytes)", false, orange, func(s sm90.BarrierState) int { return s.TxBytes }),
	}
	return f
}

// countPanel gives each barrier a row with a scale of its own, which its label states.
func countPanel(v view, rows []history, title string, named bool, colour rgb, of func(sm90.BarrierState) int) figure {
	p := figure{title: title, x: v.axis(5)}
	var names []string
	for row, h := range rows {
		steps := v.steps(h.states)
		least, most := 0, 0
		for _, s := range steps {
			least, most = min(least, of(s.BarrierState)), max(most, of(s.BarrierState))
		}
		scale := count(least) + when(most > least, " to "+count(most))
		names = append(names, join(": ", when(named, clipStart(h.name, 24)), scale))
		top := float64(row)
		height := func(n int) float64 { return top + 0.9 - 0.75*float64(n-least)/float64(max(most-least, 1)) }
		area := polyline{colour: colour, filled: true, spots: []spot{{0, height(0)}}}
		var marks []polyline
		for i, s := range steps {
			n := of(s.BarrierState)
			if i == 0 {
				area.spots[0].x = s.x0
			}
			area.spots = append(area.spots, spot{s.x0, height(n)}, spot{s.x1, height(n)})
			if i > 0 && s.Phase != steps[i-1].Phase {
				marks = append(marks, polyline{colour: ink, width: 1, spots: []spot{{s.x0, top + 0.1}, {s.x0, top + 0.95}}})
			}
			if i == len(steps)-1 {
				area.spots = append(area.spots, spot{s.x1, height(0)})
				if h.stuck && n != 0 {
					marks = append(marks, polyline{colour: vermillion, width: 5, spots: []spot{{s.x1, height(n)}}, label: imbalance(n), raise: 9})
				}
			}
		}
		p.lines = append(p.lines, polyline{colour: grey, width: 0.75, spots: []spot{{0, height(0)}, {p.x.end, height(0)}}}, area)
		p.lines = append(p.lines, marks...)
	}
	p.y = nameAxis("", names)
	return p
}

// imbalance words a count that a phase needs to be zero.
func imbalance(n int) string {
	if n < 0 {
		return count(-n) + " too many"
	}
	return count(n) + " missing"
}

// step is a state, and where it lies on a view's axis.
type step struct {
	sm90.BarrierState
	x0, x1 float64
}

// steps returns the states that lie within the view. Where several are too close in time to tell apart, it keeps two of
// them: the one with the largest tx-count, and the last.
func (v view) steps(states []sm90.BarrierState) []step {
	const slots = 4 * maxBarrierSteps
	slot := func(at sim.Cycles) sim.Cycles { return (at - v.from) * slots / (v.to - v.from) }
	var steps []step
	for i, s := range states {
		if s.At > v.to || i+1 < len(states) && states[i+1].At <= v.from {
			continue
		}
		next := step{s, v.x(s.At), v.x(v.to)}
		n := len(steps)
		if n > 1 && slot(steps[n-2].At) == slot(s.At) {
			if steps[n-1].TxBytes > steps[n-2].TxBytes {
				steps[n-1].x0 = steps[n-2].x0
				steps[n-2] = steps[n-1]
			}
			steps, n = steps[:n-1], n-1
		}
		if n > 0 {
			steps[n-1].x1 = next.x0
		}
		steps = append(steps, next)
	}
	return steps
}
