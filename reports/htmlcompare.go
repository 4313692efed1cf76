package reports

import (
	"cmp"
	"io"
	"slices"

	"github.com/hopsim/hopsim/internal/analysis"
	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/workloads"
)

// maxHTMLChanges is the most findings, and the most lines, that the page of a comparison lists.
const maxHTMLChanges = 40

// comparisonPage is what html/compare.tmpl shows. A tone is a class of html/page.css.
type comparisonPage struct {
	Title, Verdict, Tone    string
	Runs                    []htmlRun
	Caveats                 []string
	Keys, Figures           htmlTable
	Resources               []htmlResource
	Findings                []htmlCard
	Lines                   []htmlComparedLine
	MoreFindings, MoreLines int
}

type htmlRun struct{ Side, Tone, Name, Kernel, Failures, Advice string }

// htmlResource has how busy a resource was in A and in B, as percentages.
type htmlResource struct {
	Name string
	Busy []string
}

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
		Keys:      htmlTable{Name: "Keys that differ", Align: "lll", Head: []string{"key", "A", "B"}},
		Figures:   htmlTable{Name: "Figures", Align: "lrrr", Head: []string{"figure", "A", "B", "change"}},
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
		p.Findings = append(p.Findings, comparedFindingCard(f))
	}
	lines, moreLines := capped(c.Lines, maxHTMLChanges)
	for _, l := range lines {
		p.Lines = append(p.Lines, newHTMLComparedLine(l))
	}
	p.MoreFindings, p.MoreLines = moreFindings, moreLines
	return writePage(w, "compare.tmpl", p)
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

// comparedFindingCard gives the fix only of a finding that B still has.
func comparedFindingCard(pair workloads.ComparedFinding) htmlCard {
	f := cmp.Or(pair.B, pair.A)
	card := htmlCard{
		Tone: "ok", Badge: fate(pair), Title: clip(string(f.Severity)+": "+string(f.Code), 80), Message: clip(f.Message, maxHTMLText),
		Places: []htmlPlace{newHTMLPlace(f.Site)},
	}
	if pair.B != nil {
		card.Tone, card.Fix = clip(string(f.Severity), 40), fixOf(*f)
	}
	return card
}

func newHTMLComparedLine(l workloads.ComparedLine) htmlComparedLine {
	h := htmlComparedLine{Quotes: quotes(l), Counts: htmlTable{Name: "Counters of the line", Align: "lrrr", Head: []string{"counter", "A", "B", "change"}}}
	a, b := lineCounts(l.A), lineCounts(l.B)
	for i, label := range lineLabels() {
		if a[i] != b[i] {
			h.Counts.add(false, label, count(a[i]), count(b[i]), change(float64(a[i]), float64(b[i])))
		}
	}
	return h
}
