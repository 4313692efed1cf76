package reports

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/hopsim/hopsim/workloads"
)

// Rows and reasons that a sweep's table shows.
const (
	sweepRowsShown    = 60
	sweepReasonsShown = 30
)

// Sweep writes the ranked rows of a sweep as a table, and then the points that went wrong with their reasons.
func Sweep(w io.Writer, r *workloads.SweepResult) error {
	if err := checkArguments(w, r); err != nil {
		return err
	}
	var p page
	good := goodRows(r)
	p.wrap("", indent, join(": ", sharedKernel(r), sweepTally(r)))
	p.gap()
	sweepTable(&p, r, good)
	p.gap()
	noted := slices.Clone(r.Rows[len(good):])
	for _, row := range good {
		if row.Reason != "" {
			noted = append(noted, row)
		}
	}
	sweepReasons(&p, r, noted)
	return p.writeTo(w)
}

// goodRows is the rows that are OK, which come first.
func goodRows(r *workloads.SweepResult) []workloads.SweepRow {
	for i, row := range r.Rows {
		if row.Status != workloads.StatusOK {
			return r.Rows[:i]
		}
	}
	return r.Rows
}

// sharedKernel describes what all the points of a sweep have in common, such as "copy of f32 [64, 64] on h200".
func sharedKernel(r *workloads.SweepResult) string {
	var kernels []string
	for _, row := range r.Rows {
		if row.Kernel != "" {
			kernels = append(kernels, row.Kernel)
		}
	}
	if len(kernels) == 0 {
		return ""
	}
	// A description is "KIND of TENSOR by METHOD on GPU"; the clauses that vary are left out.
	clauses := func(s string) []string {
		return strings.Split(strings.NewReplacer(" of ", "\nof ", " by ", "\nby ", " on ", "\non ").Replace(s), "\n")
	}
	shared := clauses(kernels[0])
	for _, other := range slices.Compact(kernels) {
		theirs := clauses(other)
		shared = slices.DeleteFunc(shared, func(c string) bool { return !slices.Contains(theirs, c) })
	}
	return strings.TrimPrefix(strings.Join(shared, " "), "of ")
}

func sweepTally(r *workloads.SweepResult) string {
	text := plural(r.Points, "point")
	if len(r.Rows) < r.Points {
		text = count(len(r.Rows)) + " of " + text
	}
	text += when(r.Shard.Count > 0, fmt.Sprintf(" (shard %d/%d)", r.Shard.Index, r.Shard.Count))
	tally := map[workloads.Status]int{}
	for _, row := range r.Rows {
		tally[row.Status]++
	}
	for _, s := range []workloads.Status{workloads.StatusOK, workloads.StatusIllegal, workloads.StatusHang, workloads.StatusFault, workloads.StatusError} {
		text += when(tally[s] > 0, fmt.Sprintf(", %s %s", count(tally[s]), s))
	}
	return text + when(len(r.Missing()) > 0, "; UNFINISHED")
}

func sweepTable(p *page, r *workloads.SweepResult, good []workloads.SweepRow) {
	// A kernel that is at fault has a time too, if it finished. It follows those that are ranked.
	faulty := slices.DeleteFunc(slices.Clone(r.Rows[len(good):]), func(row workloads.SweepRow) bool { return row.Figures == nil })
	slices.SortStableFunc(faulty, func(a, b workloads.SweepRow) int { return cmp.Compare(a.Seconds, b.Seconds) })
	timed := slices.Concat(good, faulty)
	if len(timed) == 0 {
		return
	}
	heading := []string{"rank"}
	for _, a := range r.Vary {
		heading = append(heading, clip(a.Path, 32))
	}
	rows := [][]string{append(heading, "time", "vs best", "GB/s", "conflicts", "shared", "bound")}
	shown, more := capped(timed, sweepRowsShown)
	sampled, tied := false, len(good) > 1 && good[1].Tie
	for i, row := range shown {
		cells := []string{when(tied && row.Tie, "=") + count(i+1)}
		if i >= len(good) {
			cells[0] = string(row.Status)
		}
		for _, a := range r.Vary {
			cells = append(cells, clip(row.Values[a.Path], 32))
		}
		sampled = sampled || row.Sampled
		rows = append(rows, append(cells, when(row.Sampled, "~")+duration(row.Seconds), slower(row.Seconds, timed[0].Seconds),
			rounded(row.GBps), count(row.Conflicts), size(row.SharedBytes), resourceName(row.Bound), ""))
	}
	p.table("r"+strings.Repeat("l", len(r.Vary))+"rrrrrlr", rows) // The empty last column keeps a wide table from being cut.
	p.more("", more, "row")
	if tied {
		p.line("= ties with the fastest: it is within " + tieBasis(good[0].Figures) + ".")
	}
	if sampled {
		p.line("~ is extrapolated from a sample.")
	}
}

// tieBasis says how near to the fastest a time must be for a tie, and why.
func tieBasis(fastest *workloads.Figures) string {
	return percent(fastest.TieWithin()) + ", the model's " + when(fastest.MeanError == 0, "assumed ") + "error for such kernels"
}

// slower writes a time against the best as "+3.1%" or "2.40x".
func slower(seconds, best float64) string {
	switch {
	case seconds == best || best == 0:
		return "-"
	case seconds < 2*best:
		return fmt.Sprintf("%+.1f%%", 100*(seconds/best-1))
	}
	return fmt.Sprintf("%.2fx", seconds/best)
}

// sweepReasons gives each reason once, below the points that share it.
func sweepReasons(p *page, r *workloads.SweepResult, rows []workloads.SweepRow) {
	var reasons []string
	groups := map[string][]workloads.SweepRow{}
	for _, row := range rows {
		if groups[row.Reason] == nil {
			reasons = append(reasons, row.Reason)
		}
		groups[row.Reason] = append(groups[row.Reason], row)
	}
	reasons, moreReasons := capped(reasons, sweepReasonsShown)
	for _, reason := range reasons {
		shown, more := capped(groups[reason], 4)
		for _, row := range shown {
			p.field(string(row.Status), pointName(r, row))
		}
		p.more(strings.Repeat(" ", labelColumns), more, "point")
		margin := strings.Repeat(" ", labelColumns) + indent
		p.wrap(margin, margin, clip(reason, 500))
	}
	p.more("", moreReasons, "reason")
}

func pointName(r *workloads.SweepResult, row workloads.SweepRow) string {
	var sets []string
	for _, a := range r.Vary {
		sets = append(sets, a.Path+"="+clip(row.Values[a.Path], 60))
	}
	return strings.Join(sets, " ")
}
