package reports

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"gonum.org/v1/plot"

	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/workloads"
)

// The most tracks, and the most rectangles on each, that one picture shows.
const (
	maxTracks     = 24
	maxWarpTracks = 8
	maxTrackRects = 2 * maxWarpSpans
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
	kind       sm90.SpanKind
	unfinished bool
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

func (look spanLook) draws(s sm90.Span) bool {
	return s.Kind == look.kind && (s.Unfinished == look.unfinished || s.Kind != sm90.SpanWait && s.Kind != sm90.SpanPhase)
}

// timelineFigure shows one CTA, for as long as its spans can be told apart.
func timelineFigure(r *workloads.Result) figure {
	f := figure{name: "timeline", title: "Pipeline timeline", empty: "No activity was recorded."}
	v := newView(r)
	if len(v.shown) == 0 {
		return f
	}
	f.title += " of " + v.name
	f.subtitle = join("; ", v.extent(r),
		when(len(v.shown) < len(v.all), fmt.Sprintf("%d of %d warps, buffers and barriers", len(v.shown), len(v.all))))
	f.x = v.axis(9)
	hung := slices.ContainsFunc(r.Findings, func(f sim.Finding) bool { return f.Code == sim.Deadlock })
	tops, spare := []float64{0}, maxTracks+2-len(v.shown)
	for _, t := range v.shown {
		// A row with many copies in flight grows, while the slide has room.
		extra := min(t.strips(v)/3, 3, spare)
		top, height := f.y.end, float64(1+extra)
		f.y.ticks = append(f.y.ticks, plot.Tick{Value: top + height/2, Label: clip(t.name, 32)})
		f.y.end, tops, spare = top+height, append(tops, top+height), spare-extra
	}
	for _, look := range spanLooks() {
		before := len(f.rects)
		for row, t := range v.shown {
			for _, b := range look.rects(t.spans, v) {
				top, height := tops[row], tops[row+1]-tops[row]
				b.y0, b.y1 = top+b.y0*height, top+b.y1*height
				f.rects = append(f.rects, b)
			}
		}
		if look.unfinished && !hung {
			look.text = string(look.kind) + " cut short"
		}
		if len(f.rects) > before {
			f.legend = append(f.legend, look.legendEntry)
		}
	}
	return f
}

// strips is the most spans of one kind that the track has at once.
func (t track) strips(v view) (most int) {
	for _, look := range spanLooks() {
		tops := map[float64]bool{}
		for _, b := range look.rects(t.spans, v) {
			tops[b.y0] = true
		}
		most = max(most, len(tops))
	}
	return most
}

// rects draws the spans of look's kind that are in view, in a row from 0 to 1.
// Copies that are in flight together get a strip each.
func (look spanLook) rects(spans []sm90.Span, v view) []rect {
	var rects []rect
	var busyUntil []sim.Cycles // by strip
	for _, s := range spans {
		end := s.End
		if s.Unfinished && s.Kind != sm90.SpanWarp {
			end = v.to
		}
		if !look.draws(s) || s.Start > v.to || end < v.from || len(rects) == maxTrackRects {
			continue
		}
		strip := slices.IndexFunc(busyUntil, func(t sim.Cycles) bool { return t <= s.Start || look.group != copyTracks })
		if strip < 0 {
			strip, busyUntil = len(busyUntil), append(busyUntil, 0)
		}
		busyUntil[strip] = end
		rects = append(rects, rect{x0: v.x(s.Start), x1: v.x(end), y0: float64(strip), fill: look.fill, inside: spanLabel(s), tip: spanTip(s)})
	}
	if look.group == copyTracks && !slices.ContainsFunc(spans, func(s sm90.Span) bool { return s.Kind != look.kind }) {
		look.top, look.bottom = 0.15, 0.85
	}
	pitch := (look.bottom - look.top) / float64(max(len(busyUntil), 1))
	for i := range rects {
		b := &rects[i]
		b.y0 = look.top + b.y0*pitch
		b.y1 = b.y0 + 0.92*pitch
	}
	return rects
}

func spanLabel(s sm90.Span) string {
	switch s.Kind {
	case sm90.SpanWarp:
		return ""
	case sm90.SpanStall:
		return siteName(s.Site)
	}
	return clip(s.Name, 60)
}

// siteName is short: the label of a Go kernel's step, or else a line number.
func siteName(s sim.Site) string {
	if strings.HasSuffix(s.File, ".go") && s.Text != "" {
		return clip(s.Text, 40)
	}
	return when(s.Line > 0, fmt.Sprint("line ", s.Line))
}

func spanTip(s sm90.Span) string {
	interval := fmt.Sprintf("cycles %s to %s (%s)", count(s.Start), count(s.End), count(s.End-s.Start))
	if s.Unfinished {
		interval = "from cycle " + count(s.Start) + " until the kernel stopped"
	}
	return join("\n",
		clip(s.Track, 32)+": "+when(s.Kind == sm90.SpanWait, "asleep on ")+clip(s.Name, 48)+when(s.Bytes > 0, ", "+plural(s.Bytes, "byte")), interval,
		join(", ", when(s.Issuer != "", "issued by "+s.Issuer+when(s.IssuerCTA != s.CTA, fmt.Sprint(" of CTA ", s.IssuerCTA))),
			when(s.Barrier != "", "completes on "+clip(s.Barrier, 32))),
		join(": ", clipStart(place(s.Site), 32), clip(strings.TrimSpace(s.Site.Text), 60)))
}

// tracks sorts one CTA's spans into rows, by group and name. Of the cp.async copies into a buffer, it keeps only those
// of the first warp that made one, since the other warps' look the same.
func tracks(timeline []sm90.Span, cta int64) []track {
	type id struct {
		name  string
		group int
	}
	var list []track
	index, copier, looks := map[id]int{}, map[string]string{}, spanLooks()
	for _, s := range timeline {
		look := slices.IndexFunc(looks, func(l spanLook) bool { return l.draws(s) })
		if s.CTA != cta || look < 0 {
			continue
		}
		if s.Name == "cp.async" {
			copier[s.Track] = cmp.Or(copier[s.Track], s.Issuer)
			if copier[s.Track] != s.Issuer {
				continue
			}
		}
		row := id{s.Track, looks[look].group}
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

// fitTracks chooses the tracks that fit in the picture. It drops warps first, since they mostly act alike, but keeps
// the last warp, which is often the producer. It then drops other tracks from the bottom, keeping those with a span
// that never ended.
func fitTracks(all []track) []track {
	warps := 0
	for warps < len(all) && all[warps].group == warpTracks {
		warps++
	}
	shown := slices.Clone(all)
	if drop := min(len(all)-maxTracks, warps-maxWarpTracks); drop > 0 {
		shown = slices.Delete(shown, warps-1-drop, warps-1)
	}
	for i := len(shown) - 1; i >= maxWarpTracks && len(shown) > maxTracks; i-- {
		if !slices.ContainsFunc(shown[i].spans, func(s sm90.Span) bool { return s.Unfinished }) {
			shown = slices.Delete(shown, i, i+1)
		}
	}
	shown, _ = capped(shown, maxTracks)
	return shown
}
