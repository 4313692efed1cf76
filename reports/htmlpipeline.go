package reports

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/hopsim/hopsim/internal/analysis"
	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/workloads"
)

// The most rows of each chart of a CTA, and the most findings that link to the timeline.
const maxPipelineRows, maxSubjects = 160, 50

// htmlPipeline is the recording, as html/pipeline.js takes it. That file says what each field means.
type htmlPipeline struct {
	CTAs     []pipelineCTA               `json:"ctas"`
	Subjects map[string]*pipelineSubject `json:"subjects"`
	// leftOut counts the recorded CTAs that the page has no room for.
	leftOut int
}

type pipelineCTA struct {
	Name     string            `json:"name"`
	Note     string            `json:"note"`
	Whole    [2]sim.Cycles     `json:"whole"`
	Opening  [2]sim.Cycles     `json:"opening"`
	Stop     *sim.Cycles       `json:"stop"`
	Kinds    []pieceKind       `json:"kinds"`
	Rows     []pipelineRow     `json:"rows"`
	Barriers []pipelineBarrier `json:"barriers"`
	index    int64
}

type pipelineRow struct {
	Name   string          `json:"name"`
	Group  string          `json:"group"`
	Pieces [][3]sim.Cycles `json:"pieces"`
}

// pieceKind is all of a piece but its cycles. The pieces of a loop share a few kinds, which keeps the page small.
type pieceKind struct {
	Look   int    `json:"look"`
	Label  string `json:"label"`
	What   string `json:"what"`
	Where  string `json:"where"`
	Anchor string `json:"anchor"`
	// Ending is "never" in a deadlock, and "cut" if something else stopped the kernel first.
	Ending string `json:"ending"`
}

type pipelineBarrier struct {
	Name   string     `json:"name"`
	Stuck  string     `json:"stuck"`
	States [][4]int64 `json:"states"`
}

type pipelineSubject struct {
	CTA   int         `json:"cta"`
	Row   string      `json:"row"`
	Start *sim.Cycles `json:"start"`
}

func (p *htmlPage) timeline(v *htmlView) {
	if p.Pipeline == nil {
		v.Empty = "No activity was recorded."
		return
	}
	var legend []legendEntry
	for _, look := range spanLooks() {
		legend = append(legend, look.legendEntry)
	}
	v.Strip = htmlKeys(legend)
	v.Note = when(p.Pipeline.leftOut > 0, "The page has no room for "+plural(p.Pipeline.leftOut, "more recorded CTA")+". --ctas chooses, and --trace has them all.")
}

func (p *htmlPage) barriers(v *htmlView) {
	if p.Pipeline == nil || !slices.ContainsFunc(p.Pipeline.CTAs, func(c pipelineCTA) bool { return len(c.Barriers) > 0 }) {
		v.Empty = "No recorded CTA used an mbarrier."
		return
	}
	// pipeline.js knows these by their order.
	v.Strip = htmlKeys([]legendEntry{
		{skyBlue, "pending arrivals"}, {orange, "tx-count: bytes expected minus completed"}, {purple, "more bytes than expected so far"},
		{vermillion, "what keeps the phase from ending"}, {ink, "a phase ends"},
	})
}

// newHTMLPipeline returns nil if nothing was recorded. The CTA that the page opens on comes first, and has the first call
// on the room.
func newHTMLPipeline(r *workloads.Result, anchors map[sim.Frame]string) *htmlPipeline {
	first := newView(r)
	if len(first.all) == 0 {
		return nil
	}
	p := &htmlPipeline{Subjects: map[string]*pipelineSubject{}}
	c := newPipelineCTA(first, anchors)
	centre := c.Opening[0]
	if len(r.Findings) > 0 {
		if _, span := subjectOf(first, r.Findings[0]); span != nil {
			centre = span.End
		}
	}
	for attempt := 0; c.bytes() > pipelineBytes; attempt++ {
		if attempt == 40 {
			return nil // Only made-up results have so much in a single cycle.
		}
		c.narrow(centre)
	}
	p.CTAs = []pipelineCTA{c}
	room := pipelineBytes - c.bytes()
	for _, other := range r.CTAs {
		if other.Index == first.cta {
			continue
		}
		if room > 0 {
			c = newPipelineCTA(viewOf(r, other.Index), anchors)
			room -= c.bytes()
		}
		if room <= 0 {
			p.leftOut++
			continue
		}
		p.CTAs = append(p.CTAs, c)
	}
	p.addSubjects(r)
	return p
}

// addSubjects notes where each finding is to be seen, if its CTA is on the page.
func (p *htmlPipeline) addSubjects(r *workloads.Result) {
	views := map[int64]view{}
	findings, _ := capped(r.Findings, maxSubjects)
	for i, f := range findings {
		cta := analysis.SubjectOf(&r.Result, f).CTA
		place := slices.IndexFunc(p.CTAs, func(c pipelineCTA) bool { return c.index == cta })
		if place < 0 {
			continue
		}
		if _, ok := views[cta]; !ok {
			views[cta] = viewOf(r, cta)
		}
		row, span := subjectOf(views[cta], f)
		subject := &pipelineSubject{CTA: place, Row: rowName(row)}
		if span != nil {
			subject.Start = &span.Start
		}
		p.Subjects[findingID(i)] = subject
	}
}

func rowName(name string) string { return clipStart(name, 40) }

// subjectOf gives the row and the span that a finding is about, as far as they are known: the phase of the barrier that
// it names, or else a wait at its line that never ended.
func subjectOf(v view, f sim.Finding) (row string, span *sm90.Span) {
	subject := analysis.SubjectOf(&v.run.Result, f)
	for _, t := range v.all {
		for i, s := range t.spans {
			var found bool
			switch {
			case subject.Barrier == "":
				found = s.Kind == sm90.SpanWait && s.Unfinished && s.Site.File == f.File && s.Site.Line == f.Line
			case s.Kind == sm90.SpanPhase && s.Track == subject.Barrier:
				found = strings.HasPrefix(s.Name+":", fmt.Sprintf("phase %d:", subject.Phase)) || subject.Phase < 0 && s.Unfinished
			}
			if found {
				return t.name, &t.spans[i]
			}
		}
	}
	return subject.Barrier, nil
}

func (c *pipelineCTA) bytes() int {
	text, _ := json.Marshal(c) // It has only numbers and strings.
	return len(text)
}

// narrow drops a quarter of the CTA's cycles, those furthest from a centre.
func (c *pipelineCTA) narrow(centre sim.Cycles) {
	length := (c.Whole[1] - c.Whole[0]) * 3 / 4
	from := max(min(centre-length/2, c.Whole[1]-length), c.Whole[0])
	to := from + max(length, 1)
	c.Whole = [2]sim.Cycles{from, to}
	c.Note = fmt.Sprintf("The page has room only for cycles %s to %s; --trace has more.", count(from), count(to))
	var kinds []pieceKind
	renumbered := map[sim.Cycles]sim.Cycles{}
	for i := range c.Rows {
		row := &c.Rows[i]
		row.Pieces = slices.DeleteFunc(row.Pieces, func(p [3]sim.Cycles) bool { return p[0] > to || p[0]+p[1] < from && c.Kinds[p[2]].Ending != "never" })
		for j, piece := range row.Pieces {
			if _, ok := renumbered[piece[2]]; !ok {
				renumbered[piece[2]], kinds = sim.Cycles(len(kinds)), append(kinds, c.Kinds[piece[2]])
			}
			row.Pieces[j][2] = renumbered[piece[2]]
		}
	}
	c.Kinds = kinds
	for i := range c.Barriers {
		b := &c.Barriers[i]
		after := func(at sim.Cycles) int {
			n, _ := slices.BinarySearchFunc(b.States, int64(at)+1, func(s [4]int64, at int64) int { return cmp.Compare(s[0], at) })
			return n
		}
		if after(to) < len(b.States) {
			b.Stuck = ""
		}
		b.States = b.States[max(after(from)-1, 0):after(to)]
	}
}
