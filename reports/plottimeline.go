package reports

import (
	"fmt"
	"slices"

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

// timelineFigure shows one CTA, for as long as its spans can be told apart.
func timelineFigure(r *workloads.Result) figure {
	f := figure{name: "timeline", title: "Pipeline timeline", empty: "No activity was recorded."}
	v := newView(r)
	if len(v.shown) == 0 {
		return f
	}
	f.title += " of " + v.name
	f.subtitle = join("; ", v.extent(),
		when(len(v.shown) < len(v.all), fmt.Sprintf("%d of %d warps, buffers and barriers", len(v.shown), len(v.all))))
	f.x = v.axis(9)
	tops, spare := []float64{0}, maxTracks+2-len(v.shown)
	for _, t := range v.shown {
		// A row with many copies in flight grows, while the slide has room.
		extra := min(t.strips(v)/3, 3, spare)
		top, height := f.y.end, float64(1+extra)
		f.y.ticks = append(f.y.ticks, tick{top + height/2, clip(t.name, 32)})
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
		if look.stuck {
			end = v.to
		}
		if !look.draws(s, v.deadlocked) || s.Start > v.to || end < v.from || len(rects) == maxTrackRects {
			continue
		}
		strip := slices.IndexFunc(busyUntil, func(t sim.Cycles) bool { return t <= s.Start || look.group != copyTracks })
		if strip < 0 {
			strip, busyUntil = len(busyUntil), append(busyUntil, 0)
		}
		busyUntil[strip] = end
		rects = append(rects, rect{x0: v.x(s.Start), x1: v.x(end), y0: float64(strip), fill: look.fill, inside: spanLabel(v.run, s)})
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
