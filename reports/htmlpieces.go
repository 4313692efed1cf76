package reports

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90"
)

// newPipelineCTA lays out all that was recorded of a view's CTA. The warps come last, since they can be many and alike.
func newPipelineCTA(v view, anchors map[sim.Frame]string) pipelineCTA {
	c := pipelineCTA{
		index: v.cta, Name: clip(v.name, 80), Opening: [2]sim.Cycles{v.from, v.to}, Whole: [2]sim.Cycles{v.from, v.to},
		Rows: []pipelineRow{}, Barriers: []pipelineBarrier{},
	}
	if !v.run.Time.Finished {
		c.Stop = &v.run.Time.Cycles
	}
	kinds, looks, moreRows := map[pieceKind]int{}, spanLooks(), 0
	for _, group := range []struct {
		number int
		name   string
	}{{copyTracks, "copies"}, {barrierTracks, "phases"}, {warpTracks, "warps"}} {
		for _, t := range v.all {
			if t.group != group.number {
				continue
			}
			if t.group != warpTracks && len(c.Rows) >= maxPipelineRows {
				moreRows++
				continue
			}
			row := pipelineRow{Name: rowName(t.name), Group: group.name, Pieces: [][3]sim.Cycles{}}
			for _, s := range withRunningPieces(t.spans, cmp.Or(v.fullAt, math.MaxInt64)) {
				kind := v.kindOf(s, looks, anchors)
				if _, ok := kinds[kind]; !ok {
					kinds[kind], c.Kinds = len(c.Kinds), append(c.Kinds, kind)
				}
				row.Pieces = append(row.Pieces, [3]sim.Cycles{s.Start, s.End - s.Start, sim.Cycles(kinds[kind])})
				c.Whole = [2]sim.Cycles{min(c.Whole[0], s.Start), max(c.Whole[1], s.End)}
			}
			c.Rows = append(c.Rows, row)
		}
	}
	shown, moreBarriers := capped(histories(v.run, v.cta), maxPipelineRows/2)
	for _, h := range shown {
		b := pipelineBarrier{Name: rowName(h.name), Stuck: when(h.stuck, shortfall(h.states[len(h.states)-1]))}
		for _, s := range h.states {
			b.States = append(b.States, [4]int64{int64(s.At), s.Phase, int64(s.Pending), int64(s.TxBytes)})
		}
		c.Barriers = append(c.Barriers, b)
	}
	c.Note = join(" ", when(v.fullAt > 0, "The recording was full at cycle "+count(v.fullAt)+", so the rows end there, but for waits."),
		when(moreRows+moreBarriers > 0, "Rows left out: "+count(moreRows+moreBarriers)+"; --trace has them all."))
	return c
}

// withRunningPieces replaces the span of a warp's whole life by the pieces of it in which the warp neither stalled nor
// slept. Each has the site at which it ended. Nothing is known past the cycle at which the recording was full.
func withRunningPieces(spans []sm90.Span, fullAt sim.Cycles) []sm90.Span {
	i := slices.IndexFunc(spans, func(s sm90.Span) bool { return s.Kind == sm90.SpanWarp })
	if i < 0 {
		return spans
	}
	var pieces []sm90.Span
	life, at := spans[i], spans[i].Start
	runUntil := func(end sim.Cycles, site sim.Site, unfinished bool) {
		if at < min(end, fullAt) {
			piece := life
			piece.Start, piece.End, piece.Site, piece.Unfinished = at, min(end, fullAt), site, unfinished && end <= fullAt
			pieces = append(pieces, piece)
		}
	}
	// A wait for wgmmas is recorded as a stall too, and is to show once.
	wakes := map[sim.Cycles]bool{}
	for _, s := range spans {
		if s.Kind == sm90.SpanWait && !s.Unfinished {
			wakes[s.End] = true
		}
	}
	for _, s := range spans {
		if s.Kind == sm90.SpanWait || s.Kind == sm90.SpanStall && !wakes[s.End] {
			runUntil(s.Start, s.Site, false)
			pieces, at = append(pieces, s), max(at, s.End)
		}
	}
	runUntil(life.End, sim.Site{}, life.Unfinished)
	return pieces
}

func (v view) kindOf(s sm90.Span, looks []spanLook, anchors map[sim.Frame]string) pieceKind {
	k := pieceKind{
		Look:  slices.IndexFunc(looks, func(l spanLook) bool { return l.draws(s, v.deadlocked) }),
		Label: spanLabel(v.run, s), Anchor: anchors[sim.Frame{File: s.Site.File, Line: s.Site.Line}], Ending: when(s.Unfinished, "cut"),
	}
	if looks[k.Look].stuck {
		k.Ending = "never"
	}
	line := join(": ", clipStart(place(s.Site), 40), clip(strings.TrimSpace(s.Site.Text), 80))
	switch s.Kind {
	case sm90.SpanWarp:
		k.What, k.Where = "running", when(line != "", "until it stops at "+line)
	case sm90.SpanStall:
		k.What, k.Where = "stalled", line
	case sm90.SpanWait:
		k.What, k.Where = "asleep on "+k.Label, line
	case sm90.SpanPhase:
		k.What = k.Label + when(s.Bytes > 0, "; "+plural(s.Bytes, "byte")+" landed")
	default:
		k.What = k.Label + when(s.Bytes > 0, " of "+plural(s.Bytes, "byte"))
		k.Where = join("\n", join(", ", when(s.Issuer != "", "issued by "+clip(s.Issuer, 40)+when(s.IssuerCTA != s.CTA, fmt.Sprint(" of CTA ", s.IssuerCTA))),
			when(s.Barrier != "", "completes on "+rowName(s.Barrier))), line)
	}
	return k
}
