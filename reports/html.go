package reports

import (
	"embed"
	"fmt"
	"html/template"
	"io"
	"slices"
	"strings"

	"github.com/hopsim/hopsim/internal/analysis"
	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/workloads"
)

//go:embed html.tmpl htmlcompare.tmpl html.css html.js
var htmlFiles embed.FS

// The most bytes that each part of the page may take. Together with the fixed parts, they keep the page under 5 MB.
const (
	findingsBytes = 400_000
	sourceBytes   = 1_000_000
	picturesBytes = 2_600_000
	outputBytes   = 100_000
)

const (
	maxHTMLAccesses = 8
	maxHTMLRows     = 64
	maxHTMLText     = 1000
)

// HTML writes a run's report as one page that needs no other file. Several of its parts need sm90.Options.Record.
func HTML(w io.Writer, r *workloads.Result) error { return HTMLViews(w, r) }

// HTMLViews writes a page with only the named views of HTML's page, to be shown in a frame. The page tells its parent
// how tall it is, in messages of the form {hopsimHeight: pixels}. With no names, it writes HTML's page.
//
// The views are verdict, summary, findings, source, calls, banks, swizzle, box, timeline, barriers, ledger, multicast,
// bytes, roofline, resources and checks.
func HTMLViews(w io.Writer, r *workloads.Result, views ...string) error {
	if err := checkArguments(w, r); err != nil {
		return err
	}
	for _, name := range views {
		if !slices.Contains(allViews(), name) {
			return fmt.Errorf("there is no view %q; use %s", name, strings.Join(allViews(), ", "))
		}
	}
	p, err := newHTMLPage(analyzed(r))
	if err != nil {
		return err
	}
	p.Embedded, p.views = len(views) > 0, views
	return writePage(w, "html.tmpl", p)
}

func allViews() []string {
	return strings.Fields("verdict summary findings source calls banks swizzle box timeline barriers ledger multicast bytes roofline resources checks")
}

// Shows reports whether the page has a view.
func (p *htmlPage) Shows(view string) bool { return !p.Embedded || slices.Contains(p.views, view) }

// writePage fills in one of the templates.
func writePage(w io.Writer, name string, data any) error {
	t, err := template.New(name).Funcs(template.FuncMap{
		"css": func() (template.CSS, error) { b, err := htmlFiles.ReadFile("html.css"); return template.CSS(b), err },
		"js":  func() (template.JS, error) { b, err := htmlFiles.ReadFile("html.js"); return template.JS(b), err },
	}).ParseFS(htmlFiles, "*.tmpl")
	if err != nil {
		return err
	}
	return t.Execute(w, data)
}

// htmlPage is what the template shows.
type htmlPage struct {
	Embedded       bool
	views          []string
	Title, Verdict string
	OK             bool
	Summary        []field
	Findings       []htmlFinding
	MoreFindings   string
	Source         htmlSource
	Calls          []htmlCall

	Banks, Swizzles, Boxes                                    gallery
	Timeline, Barriers, Multicast, Bytes, Roofline, Resources gallery

	Traffic                []field
	Levels, Ledger, Checks htmlTable
	Output                 string
}

// budget is the bytes that a part of the page may still take.
type budget int

// spend takes the size of the escaped texts and of their markup from the budget, and reports whether they fit.
func (b *budget) spend(markupBytes int, texts ...string) bool {
	*b -= budget(markupBytes)
	for _, text := range texts {
		*b -= budget(len(template.HTMLEscapeString(text)) + 4*strings.Count(text, "+")) // html/template escapes + too
	}
	return *b >= 0
}

func newHTMLPage(r *workloads.Result) (*htmlPage, error) {
	p := &htmlPage{Title: "hopsim", Verdict: clip(verdictLine(r), maxHTMLText), OK: r.OK() && r.Time.Finished, Checks: checksTable(r), Ledger: ledgerTable(r)}
	if r.Spec != nil {
		p.Title = clip(workload(r.Spec), 200)
	}
	var text page
	summary(&text, r)
	p.Summary, text = text.fields, page{}
	traffic(&text, r)
	p.Traffic = text.fields
	if len(text.rows) > 0 {
		p.Levels = htmlTable{Align: "lrrl", Head: []string{"level", "read", "written", ""}}
		for _, row := range text.rows[1:] {
			p.Levels.add(false, row...)
		}
	}
	accesses, _ := capped(analysis.ByWorstAccess(r.Sites), maxHTMLAccesses)
	p.Source = newHTMLSource(r, accesses)
	p.Calls = newHTMLCalls(r, p.Source.anchors)
	p.addFindings(r.Findings)
	room := budget(outputBytes)
	for line := range strings.Lines(r.Output) {
		line = clip(strings.TrimRight(line, "\r\n"), maxHTMLText) + "\n"
		if !room.spend(0, line) {
			p.Output += "... and more; --json has it all"
			break
		}
		p.Output += line
	}
	return p, p.addPictures(r, accesses)
}

func (p *htmlPage) addPictures(r *workloads.Result, accesses []*sm90.SiteCounts) error {
	var banks []figure
	for _, s := range accesses {
		banks = append(banks, accessFigure(s))
	}
	if len(banks) == 0 {
		banks = []figure{{name: "banks", empty: "No thread touched shared memory."}}
	}
	// The pictures that can grow large come last, so that they are the ones left out if the budget runs out.
	room := budget(picturesBytes)
	for _, part := range []struct {
		to      *gallery
		figures []figure
	}{
		{&p.Bytes, []figure{bytesFigure(r)}}, {&p.Roofline, []figure{rooflineFigure(r)}}, {&p.Resources, []figure{resourcesFigure(r)}},
		{&p.Multicast, []figure{multicastFigure(r)}}, {&p.Banks, banks}, {&p.Timeline, []figure{timelineFigure(r)}},
		{&p.Swizzles, swizzleFigures(r)}, {&p.Boxes, boxFigures(r)}, {&p.Barriers, []figure{barriersFigure(r)}},
	} {
		for i, f := range part.figures {
			f.caption = caption(r)
			picture, err := newHTMLPicture(f, i, &room)
			if err != nil {
				return err
			}
			*part.to = append(*part.to, picture)
		}
	}
	return nil
}

// gallery is pictures of one kind, of which the page shows one at a time.
type gallery []htmlPicture

type htmlPicture struct {
	ID, Tab string
	// Instead is the text that is shown when there is no picture.
	Instead string
	SVG     template.HTML
	Spots   []hotspot
}

// hotspot is a rectangle of a picture, in points from its top left, and what pointing at it shows.
type hotspot struct {
	X, Y, Width, Height float32
	Tip                 string
}

func newHTMLPicture(f figure, index int, room *budget) (htmlPicture, error) {
	p := htmlPicture{ID: fmt.Sprintf("%s-%d", f.name, index), Tab: f.tab, Instead: f.empty}
	if f.blank() {
		return p, nil
	}
	var svg strings.Builder
	var spots []hotspot
	f.hotspots = &spots
	if err := f.writeSVG(&svg); err != nil {
		return p, err
	}
	left := *room
	if !left.spend(svg.Len()) {
		p.Instead = "This picture would make the page too large; --plots draws it."
		return p, nil
	}
	// vgsvg escapes all text. Only its XML prologue has no place in a page.
	_, element, _ := strings.Cut(svg.String(), "<svg")
	p.SVG, p.Instead, *room = template.HTML("<svg"+element), "", left
	if !slices.ContainsFunc(spots, func(s hotspot) bool { return !left.spend(90, s.Tip) }) {
		p.Spots, *room = spots, left
	}
	return p, nil
}

type htmlFinding struct {
	Severity, Code, Message, Details, Fix, Repeats string
	Places                                         []htmlPlace
}

// htmlPlace is a line that takes part in a finding.
type htmlPlace struct{ Place, Anchor, Message, Text, Calls string }

func (p *htmlPage) addFindings(all []sim.Finding) {
	room := budget(findingsBytes)
	for _, f := range all {
		h := htmlFinding{
			Severity: string(f.Severity), Code: string(f.Code), Message: clip(f.Message, maxHTMLText), Fix: clip(f.Fix, maxHTMLText),
			Repeats: when(f.Count > 1 && f.Code != sim.Deadlock, "This happened "+count(f.Count)+" times; the first is shown."),
		}
		details, moreDetails := capped(f.Details, maxDetails)
		for _, line := range details {
			h.Details += clip(line, 300) + "\n"
		}
		related, moreRelated := capped(f.Related, maxRelated)
		h.Details += when(moreDetails+moreRelated > 0, "... and more; --json has it all")
		fits := room.spend(400, h.Message, h.Fix, h.Details)
		for _, at := range slices.Concat([]sim.Related{{Site: f.Site}}, related) {
			if at.File == "" && at.Message == "" {
				continue
			}
			l := htmlPlace{
				clipStart(place(at.Site), 80), p.Source.anchors[sim.Frame{File: at.File, Line: at.Line}], clip(at.Message, 300),
				clip(strings.TrimSpace(at.Text), 200), clip(calls(f, at.Site), 200),
			}
			if slices.ContainsFunc(h.Places, func(o htmlPlace) bool { return o.Place == l.Place && o.Text == l.Text }) {
				l.Text = ""
			}
			h.Places, fits = append(h.Places, l), room.spend(150, l.Place, l.Message, l.Text, l.Calls)
		}
		// Findings list causes before effects, so a deadlock comes late. Show it even if the budget has run out.
		if fits || f.Code == sim.Deadlock && !slices.ContainsFunc(p.Findings, func(o htmlFinding) bool { return o.Code == h.Code }) {
			p.Findings = append(p.Findings, h)
		}
	}
	more := len(all) - len(p.Findings)
	p.MoreFindings = when(more > 0, "... and "+plural(more, "more finding")+"; --json has them all.")
}

type htmlTable struct {
	// Align has an l or an r for each column.
	Align string
	Head  []string
	Rows  []htmlRow
	More  int
}

type htmlRow struct {
	Bad   bool
	Cells []string
}

// Right reports whether a column is aligned on the right.
func (t htmlTable) Right(column int) bool { return t.Align[column] == 'r' }

func (t *htmlTable) add(bad bool, cells ...string) {
	if len(t.Rows) == maxHTMLRows {
		t.More++
		return
	}
	row := htmlRow{Bad: bad}
	for _, cell := range cells {
		row.Cells = append(row.Cells, clip(cell, 200))
	}
	t.Rows = append(t.Rows, row)
}

func checksTable(r *workloads.Result) htmlTable {
	t := htmlTable{Align: "lrrll", Head: []string{"check", "expected", "simulated", "unit", "outcome"}}
	for _, passed := range []bool{false, true} {
		for _, c := range r.Checks {
			expected := count(c.Expected)
			if isRange(c) {
				expected += " to " + count(*c.ExpectedMax)
			}
			if c.OK == passed {
				t.add(!c.OK, c.Name, expected, count(c.Simulated), c.Unit, when(c.OK, "ok")+when(!c.OK, join(": ", "FAILED", c.Detail)))
			}
		}
	}
	return t
}

func ledgerTable(r *workloads.Result) htmlTable {
	t := htmlTable{Align: "lrrrrrr", Head: []string{"barrier, all CTAs", "count", "phases", "arrivals", "bytes expected", "bytes completed", "cycles waited"}}
	for _, b := range r.MBarrier.Barriers {
		t.add(b.ExpectedBytes != b.CompletedBytes, ledgerRow{b, 1}.name(), count(b.Count), count(b.Phases), count(b.Arrivals),
			count(b.ExpectedBytes), count(b.CompletedBytes), count(b.WaitCycles))
	}
	return t
}
