package reports

import (
	"slices"
	"strings"

	"github.com/hopsim/hopsim/internal/analysis"
	"github.com/hopsim/hopsim/internal/ptx/link"
	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/workloads"
	"github.com/hopsim/hopsim/workloads/spec"
)

// maxHTMLAccesses is the most lines whose lanes and banks are drawn.
const maxHTMLAccesses = 8

// htmlPage is what html/report.tmpl shows.
type htmlPage struct {
	Title string
	// Embedded is set for a page of chosen views, which has no title, menu or headings.
	Embedded bool
	Views    []htmlView
	// Pipeline is the data from which the page's script draws the timeline and the barrier counts.
	Pipeline *htmlPipeline

	run      *workloads.Result
	source   htmlSource
	accesses []*sm90.SiteCounts
	// room is what the galleries may still take.
	room budget
}

// htmlView is one section of the page. Its parts are shown in the order of the fields.
type htmlView struct {
	// Menu is the view's name in the menu, if it is there.
	ID, Menu, Heading, Help string
	// fill sets the parts.
	fill func(*htmlPage, *htmlView)

	// Empty, if set, says why there is nothing to show. A page that has anything else leaves such a view out.
	Empty   string
	Verdict *htmlVerdict
	Cards   []htmlCard
	Source  *htmlSource
	Calls   []htmlCall
	Gallery []htmlFigure
	// Strip is the legend of a chart that the script draws along time.
	Strip  []htmlKey
	Steps  *htmlSteps
	Table  htmlTable
	Fields []field
	Text   string
	// Note says what was left out.
	Note string
}

type htmlVerdict struct{ Tone, Text string }

// allViews lists the views in the order of the whole report: first what is wrong, and then the evidence.
func allViews() []htmlView {
	return []htmlView{
		{ID: "verdict", fill: (*htmlPage).verdict},
		{ID: "findings", Menu: "Findings", Heading: "Findings", fill: (*htmlPage).findings},
		{ID: "costs", Menu: "Costs", Heading: "Costly accesses", fill: (*htmlPage).costs},
		{ID: "summary", Menu: "Summary", Heading: "Summary", fill: (*htmlPage).summary},
		{
			ID: "source", Menu: "Source", Heading: "Source", fill: (*htmlPage).sourceLines,
			Help: "Counts are summed over all warps. Conflicts are wavefronts beyond the ideal, and a sector is 32 bytes. Point at either for its requests.",
		},
		{
			ID: "calls", Menu: "Calls", Heading: "Calls", fill: (*htmlPage).calls,
			Help: "Each line includes the inlined calls below it. The bar is its part of all stall cycles and instructions, and parts under 0.5% are left out.",
		},
		{
			ID: "banks", Menu: "Banks", Heading: "Lanes and banks", fill: (*htmlPage).banks,
			Help: "The worst shared access of each line, worst line first. Point at a lane for its address and the lanes that it collides with. In any chart, the arrow keys do the same.",
		},
		{
			ID: "swizzle", Menu: "Tiles", Heading: "Tiles in shared memory",
			fill: func(p *htmlPage, v *htmlView) { p.addGallery(v, swizzleFigures(p.run)...) },
			Help: "Point at a chunk for its byte and its banks. If the tile is swizzled or padded, the same chunk is marked on the other side.",
		},
		{ID: "box", Menu: "Boxes", Heading: "Boxes and edges", fill: (*htmlPage).boxes},
		{
			ID: "steps", Menu: "Step by step", Heading: "Step by step", fill: (*htmlPage).steps,
			Help: "The bulk copies and the mbarriers of one cluster, event by event, with the accesses to what those copies use. --ctas chooses the cluster.",
		},
		{
			ID: "timeline", Menu: "Timeline", Heading: "Timeline", fill: (*htmlPage).timeline,
			Help: "Point at a piece for its cycles, and click it for its source line. Drag to move, and hold Ctrl and scroll to zoom. By keyboard, use the arrows, + and -, and Enter. --ctas records other CTAs.",
		},
		{
			ID: "barriers", Menu: "Barriers", Heading: "Barrier counts", fill: (*htmlPage).barriers,
			Help: "A phase ends when its pending arrivals and its tx-count are both zero. The cycles are the timeline's, and each row has its own scale.",
		},
		{ID: "ledger", Heading: "Barrier totals", Help: "The count is that of one barrier. The other figures are summed over all CTAs.", fill: (*htmlPage).ledger},
		{
			ID: "multicast", Menu: "Multicast", Heading: "Multicast",
			fill: func(p *htmlPage, v *htmlView) { p.addGallery(v, multicastFigures(p.run)...) },
		},
		{ID: "bytes", Menu: "Bytes", Heading: "Bytes through the hierarchy", fill: (*htmlPage).bytes},
		{ID: "roofline", Menu: "Roofline", Heading: "Roofline", fill: func(p *htmlPage, v *htmlView) { p.addGallery(v, rooflineFigure(p.run)) }},
		{ID: "resources", Menu: "Resources", Heading: "Resources", fill: func(p *htmlPage, v *htmlView) { p.addGallery(v, resourcesFigure(p.run)) }},
		{ID: "checks", Menu: "Checks", Heading: "Checks", Help: "What the spec alone predicts, against what was simulated.", fill: (*htmlPage).checks},
		{ID: "output", Menu: "Output", Heading: "Kernel output", fill: (*htmlPage).output},
	}
}

func newHTMLPage(r *workloads.Result, views []htmlView, embedded bool) *htmlPage {
	p := &htmlPage{Title: clip(pageTitle(r), 200), Embedded: embedded, Views: views, run: r, room: picturesBytes}
	// Views link to each other only where both are on the page.
	if p.has("banks") {
		p.accesses, _ = capped(analysis.ByWorstAccess(r.Sites), maxHTMLAccesses)
	}
	if p.has("source") {
		p.source = newHTMLSource(r, p.accesses, p.has("findings"))
	}
	if p.has("timeline") || p.has("barriers") {
		p.Pipeline = newHTMLPipeline(r, p.source.anchors)
	}
	for i := range views {
		views[i].fill(p, &views[i])
	}
	if slices.ContainsFunc(views, func(v htmlView) bool { return v.Empty == "" }) {
		p.Views = slices.DeleteFunc(views, func(v htmlView) bool { return v.Empty != "" })
	}
	return p
}

// pageTitle names a compiled kernel by its source file, since its PTX may be a temporary file that the user never saw.
func pageTitle(r *workloads.Result) string {
	switch {
	case r.Spec == nil:
		return "hopsim"
	case isBuiltIn(r) || len(r.Sites) == 0:
		return workload(r.Spec)
	}
	site := analysis.ByInterest(r.Sites)[0]
	outermost := sim.Frame{File: site.File}
	if n := len(site.Chain); n > 0 {
		outermost.File = site.Chain[n-1].File
	}
	return join(" in ", analysis.ShortKernelName(link.FunctionName(r.Spec.Entry)), when(outermost.File != "", frameList([]sim.Frame{outermost})))
}

func (p *htmlPage) has(id string) bool {
	return slices.ContainsFunc(p.Views, func(v htmlView) bool { return v.ID == id })
}

func isBuiltIn(r *workloads.Result) bool { return r.Spec != nil && r.Spec.Kind != spec.PTX }

func (p *htmlPage) verdict(v *htmlView) {
	v.Verdict = &htmlVerdict{"error", clip(verdictLine(p.run), maxHTMLText)}
	if p.run.OK() && p.run.Time.Finished {
		v.Verdict.Tone = "ok"
	}
}

func (p *htmlPage) summary(v *htmlView) {
	var text page
	summary(&text, p.run)
	v.Fields = text.fields
}

func (p *htmlPage) sourceLines(v *htmlView) {
	v.Source, v.Empty = &p.source, when(len(p.source.Files) == 0, "No line ran.")
	v.Note = when(p.source.LeftOut > 0, "Cheaper lines left out: "+count(p.source.LeftOut)+". --json has them all.")
	if p.source.Steps {
		v.Menu, v.Heading = "Steps", "Steps of the kernel"
	}
}

func (p *htmlPage) calls(v *htmlView) {
	v.Calls = newHTMLCalls(p.run, p.source.anchors)
	v.Empty = when(len(v.Calls) == 0, "The kernel has no inlined calls.")
}

func (p *htmlPage) banks(v *htmlView) {
	if len(p.accesses) == 0 {
		v.Empty = "No thread touched shared memory."
		return
	}
	var figures []figure
	for _, s := range p.accesses {
		f := accessFigure(s)
		f.advice = bankAdvice(p.run, s)
		figures = append(figures, f)
	}
	tellTabsApart(figures)
	p.addGallery(v, figures...)
	more := len(analysis.ByWorstAccess(p.run.Sites)) - len(p.accesses)
	v.Note = when(more > 0, "Not drawn: "+plural(more, "more line")+", none with a worse access. --json has them all.")
}

func (p *htmlPage) boxes(v *htmlView) {
	p.addGallery(v, boxFigures(p.run)...)
	n := p.run.OtherMapCopies
	v.Note = when(n > 0, "Only the first "+count(len(p.run.Maps))+" kinds of tensor map are drawn. Copies through others: "+count(n)+".")
}

func (p *htmlPage) ledger(v *htmlView) {
	v.Table = ledgerTable(p.run)
	v.Empty = when(len(v.Table.Rows) == 0, "The kernel has no mbarrier.")
}

func (p *htmlPage) bytes(v *htmlView) {
	p.addGallery(v, bytesFigure(p.run))
	var text page
	traffic(&text, p.run)
	if len(text.rows) == 0 {
		return
	}
	v.Empty, v.Fields = "", text.fields
	v.Table = htmlTable{Name: "Bytes at each level", Align: "lrrl", Head: []string{"level", "read", "written", "remark"}}
	for _, row := range text.rows[1:] {
		v.Table.add(false, row...)
	}
}

func (p *htmlPage) checks(v *htmlView) {
	v.Table = checksTable(p.run)
	v.Empty = when(len(v.Table.Rows) == 0, "The output and the counters were not checked: there are no values to expect.")
}

func (p *htmlPage) output(v *htmlView) {
	v.Empty = when(p.run.Output == "", "The kernel printed nothing.")
	var text strings.Builder
	room := budget(outputBytes)
	for line := range strings.Lines(p.run.Output) {
		line = clip(strings.TrimRight(line, "\r\n"), maxHTMLText) + "\n"
		if !room.spend(0, line) {
			v.Note = "The rest is left out; --json has it all."
			break
		}
		text.WriteString(line)
	}
	v.Text = text.String()
}
