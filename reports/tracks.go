package reports

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/workloads"
)

// track is one row of the timeline.
type track struct {
	name  string
	group int
	spans []sm90.Span
}

// The groups of tracks, from the top.
const (
	warpTracks = iota
	copyTracks
	barrierTracks
)

// spanLook is how one kind of span is drawn. The loads and stores of a buffer share a row, so that an overlap between
// them, which is a bug in the kernel, is easy to see.
type spanLook struct {
	kind  sm90.SpanKind
	stuck bool
	legendEntry
	group       int
	top, bottom float64
}

// spanLooks lists the looks in drawing order, so that a wait is drawn over the span of its warp.
func spanLooks() []spanLook {
	return []spanLook{
		{sm90.SpanWarp, false, legendEntry{green, "running"}, warpTracks, 0.15, 0.85},
		{sm90.SpanStall, false, legendEntry{yellow, "stalled"}, warpTracks, 0.15, 0.85},
		{sm90.SpanWait, false, legendEntry{paleGrey, "asleep, and on what"}, warpTracks, 0.15, 0.85},
		{sm90.SpanWait, true, legendEntry{vermillion, "never woken"}, warpTracks, 0.15, 0.85},
		{sm90.SpanLoad, false, legendEntry{blue, "load in flight"}, copyTracks, 0.08, 0.5},
		{sm90.SpanStore, false, legendEntry{orange, "store, until it reaches L2"}, copyTracks, 0.5, 0.92},
		{sm90.SpanPhase, false, legendEntry{purple, "barrier phase"}, barrierTracks, 0.15, 0.85},
		{sm90.SpanPhase, true, legendEntry{ink, "never completed"}, barrierTracks, 0.15, 0.85},
	}
}

// draws reports whether a span has this look. A wait or a phase that a fault cut short might well have ended, so only
// those of a deadlock are drawn as stuck.
func (look spanLook) draws(s sm90.Span, deadlocked bool) bool {
	return s.Kind == look.kind && look.stuck == (deadlocked && s.Unfinished && (s.Kind == sm90.SpanWait || s.Kind == sm90.SpanPhase))
}

func isDeadlocked(r *workloads.Result) bool {
	return slices.ContainsFunc(r.Findings, func(f sim.Finding) bool { return f.Code == sim.Deadlock })
}

func spanLabel(r *workloads.Result, s sm90.Span) string {
	switch {
	case s.Kind == sm90.SpanWarp:
		return ""
	case s.Kind == sm90.SpanStall:
		return siteName(s.Site)
	case s.Kind == sm90.SpanPhase && s.Unfinished:
		for _, state := range slices.Backward(r.BarrierStates) {
			if state.CTA == s.CTA && state.Barrier == s.Track {
				return shortfall(state)
			}
		}
	}
	return clip(s.Name, 60)
}

// shortfall says what keeps a phase from ending: "phase 2 lacks 1 arrival and has 512 bytes too many".
func shortfall(s sm90.BarrierState) string {
	lacks := join(" and ", when(s.Pending > 0, plural(s.Pending, "arrival")), when(s.TxBytes > 0, plural(s.TxBytes, "byte")))
	return join(" ", fmt.Sprint("phase ", s.Phase),
		join(" and ", when(lacks != "", "lacks "+lacks), when(s.TxBytes < 0, "has "+plural(-s.TxBytes, "byte")+" too many")))
}

// siteName is short: the label of a Go kernel's step, or else a line number.
func siteName(s sim.Site) string {
	if strings.HasSuffix(s.File, ".go") && s.Text != "" {
		return clip(s.Text, 40)
	}
	return when(s.Line > 0, fmt.Sprint("line ", s.Line))
}

// tracks sorts one CTA's spans into rows, by group and name. Each stage of a ring has a row.
// Of the cp.async copies into a buffer, it keeps only those of the first warp that made one, since the other warps'
// look the same.
func tracks(timeline []sm90.Span, cta int64) []track {
	type id struct {
		name  string
		group int
	}
	var list []track
	index, copier, looks := map[id]int{}, map[string]string{}, spanLooks()
	for _, s := range timeline {
		look := slices.IndexFunc(looks, func(l spanLook) bool { return l.draws(s, false) })
		if s.CTA != cta || look < 0 {
			continue
		}
		if s.Name == "cp.async" {
			copier[s.Track] = cmp.Or(copier[s.Track], s.Issuer)
			if copier[s.Track] != s.Issuer {
				continue
			}
		}
		row := id{cmp.Or(s.Stage, s.Track), looks[look].group}
		if _, ok := index[row]; !ok {
			index[row], list = len(list), append(list, track{name: row.name, group: row.group})
		}
		list[index[row]].spans = append(list[index[row]].spans, s)
	}
	slices.SortFunc(list, func(a, b track) int { return cmp.Or(cmp.Compare(a.group, b.group), compareNames(a.name, b.name)) })
	return list
}

// compareNames puts shorter names first, so that "warp 2" is above "warp 10".
func compareNames(a, b string) int { return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b)) }
