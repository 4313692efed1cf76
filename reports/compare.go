package reports

import (
	"cmp"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/workloads"
)

const (
	maxComparedKeys = 12
	valueColumns    = 36
)

// Comparison writes two runs side by side: the verdict, the keys that differ, the findings, the figures, and the lines that
// changed most.
func Comparison(w io.Writer, c *workloads.Comparison) error {
	if err := checkArguments(w, c); err != nil {
		return err
	}
	var p page
	for _, section := range []func(*page, *workloads.Comparison){
		comparisonVerdict, comparedRuns, comparedKeys, comparedFindings, comparedFigures, comparedLines,
	} {
		section(&p, c)
		p.gap()
	}
	return p.writeTo(w)
}

func comparisonVerdict(p *page, c *workloads.Comparison) {
	p.wrap("", indent, comparisonVerdictLine(c))
}

func comparisonVerdictLine(c *workloads.Comparison) string {
	return join(" ", when(c.B.Status != workloads.StatusOK, "B FAILED."), speedupSentence(c), findingChanges(c.Findings))
}

func speedupSentence(c *workloads.Comparison) string {
	if c.Speedup == 0 {
		return "The times cannot be compared."
	}
	times := fmt.Sprintf("%s against A's %s", timeOf(c.B), timeOf(c.A))
	switch {
	case c.Tie:
		return fmt.Sprintf("They tie: B takes %s, which is within %s.", times, tieBasis(c.Faster().Figures))
	case c.Speedup > 1:
		return fmt.Sprintf("B is %.2fx faster: %s.", c.Speedup, times)
	}
	return fmt.Sprintf("B is %.2fx slower: %s.", 1/c.Speedup, times)
}

func timeOf(r workloads.ComparedRun) string { return when(r.Sampled, "~") + duration(r.Seconds) }

// findingChanges gives "Findings: 1 new, 2 gone.", or "" if neither run has any.
func findingChanges(all []workloads.ComparedFinding) string {
	tally := map[string]int{}
	for _, f := range all {
		tally[fate(f)]++
	}
	var parts []string
	for _, name := range []string{"new", "in both", "gone"} {
		parts = append(parts, when(tally[name] > 0, count(tally[name])+" "+name))
	}
	return when(len(all) > 0, "Findings: "+join(", ", parts...)+".")
}

func fate(f workloads.ComparedFinding) string {
	switch {
	case f.A == nil:
		return "new"
	case f.B == nil:
		return "gone"
	}
	return "in both"
}

func comparedRuns(p *page, c *workloads.Comparison) {
	for i, r := range []workloads.ComparedRun{c.A, c.B} {
		p.field(string(rune('A'+i)), join(": ", r.Name, r.Kernel))
		if len(r.FailedChecks) > 0 {
			p.field("", failures(r.FailedChecks))
		}
	}
	for i, text := range c.Caveats {
		p.field(when(i == 0, "caveats"), text)
	}
}

// failures gives "Failed checks: output (out[0, 5] is 0.25, not 0.75), time.", or "" if there are none.
func failures(checks []workloads.Check) string {
	var names []string
	for _, c := range checks {
		names = append(names, c.Name+when(c.Detail != "", " ("+c.Detail+")"))
	}
	return when(len(checks) > 0, "Failed checks: "+join(", ", names...)+".")
}

func comparedKeys(p *page, c *workloads.Comparison) {
	if len(c.Keys) == 0 {
		return
	}
	shown, more := capped(c.Keys, maxComparedKeys)
	rows := [][]string{{"spec", "A", "B"}}
	for _, row := range keyRows(shown) {
		rows = append(rows, []string{indent + clip(row[0], 24), clipStart(row[1], valueColumns), clipStart(row[2], valueColumns)})
	}
	p.table("lll", rows)
	p.more(indent, more, "key")
}

func keyRows(keys []workloads.ComparedKey) (rows [][]string) {
	value := func(json []byte) string {
		return cmp.Or(strings.NewReplacer(`"`, "", `\\`, `\`).Replace(string(json)), "-")
	}
	for _, k := range keys {
		rows = append(rows, []string{k.Path, value(k.A), value(k.B)})
	}
	return rows
}

func comparedFindings(p *page, c *workloads.Comparison) {
	shown, more := capped(c.Findings, maxFindings)
	for _, pair := range shown {
		f := cmp.Or(pair.B, pair.A)
		p.field(fate(pair), join(": ", place(f.Site), string(f.Severity), string(f.Code), f.Message))
		if pair.B != nil && f.Fix != "" {
			p.field("", "fix: "+f.Fix)
		}
	}
	p.more("", more, "finding")
}

func comparedFigures(p *page, c *workloads.Comparison) {
	p.table("lrrr", append([][]string{{"", "A", "B", "change"}}, figureRows(c)...))
	if c.B.Advice != "" {
		p.gap()
		p.field("advice", "For B: "+c.B.Advice)
	}
}

// figureRows gives a label, A, B and the change, for the time, the bound and each counter.
func figureRows(c *workloads.Comparison) [][]string {
	rows := [][]string{{"time", "unfinished", "unfinished", ""}, {"bound by", "-", "-", ""}}
	for i, r := range []workloads.ComparedRun{c.A, c.B} {
		if r.Figures != nil {
			rows[0][1+i], rows[1][1+i] = timeOf(r), resourceName(r.Bound)
		}
	}
	if c.Speedup > 0 {
		rows[0][3] = join(" ", when(c.Tie, "tie"), change(c.A.Seconds, c.B.Seconds))
	}
	bothFinished := c.A.Figures != nil && c.B.Figures != nil
	for _, n := range c.Counters {
		format := count[int64]
		if strings.HasSuffix(n.Name, "_bytes") {
			format = size[int64]
		}
		rows = append(rows, []string{counterLabel(n.Name), format(n.A), format(n.B), when(bothFinished, change(float64(n.A), float64(n.B)))})
	}
	return rows
}

// change writes b against a as "-48%" or "3.00x", and as nothing if they are equal.
func change(a, b float64) string {
	switch {
	case a == b:
		return ""
	case a == 0:
		return "new"
	}
	return slower(b, a)
}

func counterLabel(name string) string {
	return cmp.Or(map[string]string{
		"global_read_bytes": "kernel read", "global_written_bytes": "kernel wrote",
		"l2_read_bytes": "L2 read", "l2_written_bytes": "L2 written", "dram_read_bytes": "HBM read", "dram_written_bytes": "HBM written",
		"multicast_saved_bytes": "multicast saved", "remote_bytes": "between CTAs",
		"conflicts": "bank conflicts", "wavefronts": "shared wavefronts", "sectors": "global sectors", "local_sectors": "local sectors",
		"tma_loads": "TMA loads", "tma_stores": "TMA stores", "tensor_flops": "tensor FLOPs",
		"shared_bytes": "shared per CTA", "registers": "registers per thread", "spill_bytes": "spilled per thread", "occupancy": "room for CTAs per SM",
	}[name], name)
}

func comparedLines(p *page, c *workloads.Comparison) {
	shown, more := capped(c.Lines, maxSites)
	if len(shown) == 0 {
		p.line("No line's counters changed.")
		return
	}
	p.line("lines that changed most")
	for _, l := range shown {
		for _, q := range quotes(l) {
			p.line(clip(indent+join(": ", q.Place, q.Text), pageColumns))
		}
		var changes []string
		a, b := lineCounts(l.A), lineCounts(l.B)
		for i, label := range lineLabels() {
			changes = append(changes, when(a[i] != b[i], label+" "+count(a[i])+" -> "+count(b[i])))
		}
		p.wrap(indent+indent, indent+indent, join("; ", changes...))
	}
	p.more(indent, more, "line")
}

func lineLabels() []string { return []string{"stall cycles", "instructions", "conflicts", "sectors"} }

// lineCounts gives the figures that lineLabels names, which are 0 for a line that did not run.
func lineCounts(l *workloads.LineFigures) []int64 {
	f := orZero(l)
	return []int64{f.StallCycles, f.Instructions, f.Conflicts, f.Sectors}
}

// lineQuote is a line's text, and where it is in one or both runs.
type lineQuote struct{ Place, Text string }

// quotes gives a line once, or once for each run if it was edited.
func quotes(l workloads.ComparedLine) []lineQuote {
	at := func(f *workloads.LineFigures) string {
		return clipStart(place(sim.Site{File: path.Base(strings.ReplaceAll(f.File, `\`, "/")), Line: f.Line}), placeColumns)
	}
	quote := func(place string, f *workloads.LineFigures) lineQuote {
		return lineQuote{place, clip(strings.TrimSpace(f.Text), sourceColumns)}
	}
	switch {
	case l.A == nil:
		return []lineQuote{quote("only B "+at(l.B), l.B)}
	case l.B == nil:
		return []lineQuote{quote("only A "+at(l.A), l.A)}
	case !slices.Equal(strings.Fields(l.A.Text), strings.Fields(l.B.Text)):
		return []lineQuote{quote("A "+at(l.A), l.A), quote("B "+at(l.B), l.B)}
	case at(l.A) != at(l.B):
		return []lineQuote{quote("A "+at(l.A)+", B "+at(l.B), l.B)}
	}
	return []lineQuote{quote(at(l.B), l.B)}
}
