package reports

import (
	"cmp"
	"io"
	"slices"
	"strings"

	"github.com/hopsim/hopsim/internal/analysis"
	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/workloads"
)

// maxHTMLChanges is the most findings, and the most lines, that the page of a comparison lists.
const maxHTMLChanges = 40

// comparisonPage is what htmlcompare.tmpl shows. A tone is a class of html.css.
type comparisonPage struct {
	Title, Verdict, Tone    string
	Runs                    []htmlRun
	Caveats                 []string
	Keys, Figures           htmlTable
	Resources               []htmlResource
	Findings                []htmlComparedFinding
	Lines                   []htmlComparedLine
	MoreFindings, MoreLines int
}

type htmlRun struct{ Side, Tone, Name, Kernel, Failures, Advice string }

// htmlResource has how busy a resource was in A and in B, as percentages.
type htmlResource struct {
	Name string
	Busy []string
}

type htmlComparedFinding struct{ Fate, Tone, Severity, Code, Place, Text, Message, Fix string }

type htmlComparedLine struct {
	Quotes []lineQuote
	Counts htmlTable
}

// ComparisonHTML writes a comparison as one page that needs no other file.
func ComparisonHTML(w io.Writer, c *workloads.Comparison) error {
	if err := checkArguments(w, c); err != nil {
		return err
	}
	p := comparisonPage{
		Title: clip(c.A.Name, 100) + " against " + clip(c.B.Name, 100), Verdict: comparisonVerdictLine(c), Tone: comparisonTone(c),
		Resources: htmlResources(c),
		Keys:      htmlTable{Align: "lll", Head: []string{"key", "A", "B"}},
		Figures:   htmlTable{Align: "lrrr", Head: []string{"", "A", "B", "change"}},
	}
	for i, r := range []workloads.ComparedRun{c.A, c.B} {
		p.Runs = append(p.Runs, htmlRun{
			Side: string(rune('A' + i)), Tone: cmp.Or(when(r.Status != workloads.StatusOK, "error"), "note"),
			Name: clip(r.Name, 200), Kernel: clip(r.Kernel, 300), Failures: clip(failures(r.FailedChecks), maxHTMLText), Advice: clip(r.Advice, maxHTMLText),
		})
	}
	for _, text := range c.Caveats {
		p.Caveats = append(p.Caveats, clip(text, maxHTMLText))
	}
	for _, row := range keyRows(c.Keys) {
		p.Keys.add(false, row...)
	}
	for _, row := range figureRows(c) {
		p.Figures.add(false, row...)
	}
	findings, moreFindings := capped(c.Findings, maxHTMLChanges)
	for _, f := range findings {
		p.Findings = append(p.Findings, newHTMLComparedFinding(f))
	}
	lines, moreLines := capped(c.Lines, maxHTMLChanges)
	for _, l := range lines {
		p.Lines = append(p.Lines, newHTMLComparedLine(l))
	}
	p.MoreFindings, p.MoreLines = moreFindings, moreLines
	return writePage(w, "htmlcompare.tmpl", p)
}

func comparisonTone(c *workloads.Comparison) string {
	switch {
	case c.B.Status != workloads.StatusOK:
		return "error"
	case c.Speedup == 0 || c.Tie:
		return "note"
	case c.Speedup > 1:
		return "ok"
	}
	return "warning"
}

// htmlResources lists the resources that had work in either run, in A's order.
func htmlResources(c *workloads.Comparison) (rows []htmlResource) {
	var listed []sm90.Resource
	for _, u := range slices.Concat(c.A.Resources, c.B.Resources) {
		if u.Busy == 0 || slices.Contains(listed, u.Resource) {
			continue
		}
		listed = append(listed, u.Resource)
		rows = append(rows, htmlResource{clip(resourceName(u.Resource), 40), []string{
			wholePercent(analysis.Busiest(c.A.Resources, u.Resource)), wholePercent(analysis.Busiest(c.B.Resources, u.Resource)),
		}})
	}
	return rows
}

func wholePercent(share float64) string { return count(int(100*share + 0.5)) }

func newHTMLComparedFinding(pair workloads.ComparedFinding) htmlComparedFinding {
	f := cmp.Or(pair.B, pair.A)
	h := htmlComparedFinding{
		Fate: fate(pair), Tone: "ok", Severity: clip(string(f.Severity), 40), Code: clip(string(f.Code), 40),
		Place: clipStart(place(f.Site), 80), Text: clip(strings.TrimSpace(f.Text), 200), Message: clip(f.Message, maxHTMLText),
	}
	if pair.B != nil {
		h.Tone, h.Fix = h.Severity, clip(f.Fix, maxHTMLText)
	}
	return h
}

func newHTMLComparedLine(l workloads.ComparedLine) htmlComparedLine {
	h := htmlComparedLine{Quotes: quotes(l), Counts: htmlTable{Align: "lrrr", Head: []string{"", "A", "B", "change"}}}
	a, b := lineCounts(l.A), lineCounts(l.B)
	for i, label := range lineLabels() {
		if a[i] != b[i] {
			h.Counts.add(false, label, count(a[i]), count(b[i]), change(float64(a[i]), float64(b[i])))
		}
	}
	return h
}
