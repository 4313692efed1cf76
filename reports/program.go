package reports

import (
	"cmp"
	"fmt"
	"io"
	"slices"

	"github.com/hopsim/hopsim/internal/analysis"
	"github.com/hopsim/hopsim/internal/argument"
	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/workloads"
)

// Findings writes findings in full, as Text does, under a heading.
func Findings(w io.Writer, heading string, list []sim.Finding) error {
	if w == nil {
		return argument.Missing("writer")
	}
	var p page
	p.line(clip(heading, 2*pageColumns))
	for _, f := range list {
		finding(&p, f)
		p.gap()
	}
	if err := p.writeTo(w); err != nil {
		return err
	}
	// More may follow, from the program or from hopsim.
	_, err := io.WriteString(w, "\n")
	return err
}

// Program writes the verdict on a program, and a table of its kernels.
func Program(w io.Writer, r *workloads.ProgramResult) error {
	if err := checkArguments(w, r); err != nil {
		return err
	}
	var p page
	p.wrap("hopsim: ", indent, programVerdict(r))
	for _, c := range failedChecks(r.Checks) {
		p.wrap("", indent, c.Detail)
	}
	if len(r.NotChecked) > 0 {
		p.wrap("", indent, notCheckedLine(r.NotChecked))
	}
	if len(r.Kernels) > 0 {
		p.gap()
		kernelTable(&p, r.Kernels)
		p.gap()
		worstConflicts(&p, r.Kernels)
	}
	return p.writeTo(w)
}

// worstConflicts gives a line for each of the few kernels that have the most conflicts.
func worstConflicts(p *page, kernels []workloads.KernelTotals) {
	const mostKernels = 3
	kernels = slices.Clone(kernels)
	slices.SortStableFunc(kernels, func(a, b workloads.KernelTotals) int { return cmp.Compare(b.Conflicts, a.Conflicts) })
	for _, k := range kernels[:min(len(kernels), mostKernels)] {
		if s := k.MostConflicted; s != nil {
			p.wrap("", indent, fmt.Sprintf("%s: most bank conflicts of %s; %s", place(s.Site), analysis.ShortKernelName(k.Kernel), worstCase(s.Worst)))
		}
	}
}

func programVerdict(r *workloads.ProgramResult) string {
	var waived []sim.Finding
	var launches, sampled int64
	for _, k := range r.Kernels {
		waived, launches, sampled = append(waived, k.Waived...), launches+k.Launches, sampled+k.Sampled
	}
	word, ending := "OK", "the program succeeded"
	switch {
	case len(r.Refused) > 0:
		word, ending = "INCOMPLETE", "hopsim could not do all that the program asked"
	case r.Signal != "":
		word, ending = "FAILED", "the program was ended by a signal ("+r.Signal+")"
	case r.Status != 0:
		word, ending = "FAILED", fmt.Sprint("the program exited with status ", r.Status)
	case !r.OK():
		word = "FAILED"
	}
	if len(r.Kernels) == 0 {
		return word + ": " + ending + "; no launch was checked."
	}
	all := r.AllFindings()
	errors := findingTally(all, sim.Error)
	tally := join("; ", errors, when(errors == "", "no errors found"), findingTally(all, sim.Warning), findingTally(all, sim.Note),
		waivedTally(waived), checkTally(r.Checks), when(r.Hazards == sm90.HazardsUnchecked, "hazards not checked"), ending)
	ran := fmt.Sprintf("%s launch%s on a simulated %s.", count(launches), when(launches != 1, "es"), r.GPU.Name)
	return join(" ", word+": "+tally+".", ran,
		when(sampled > 0, "Of those, "+count(sampled)+" ran in part (--sample), and left most of their output unwritten."))
}

func kernelTable(p *page, kernels []workloads.KernelTotals) {
	rows := [][]string{{"launches", "time", "each", "bound by", "conflicts", "findings", "kernel"}}
	seen := map[string]int{}
	for _, k := range kernels {
		name := analysis.ShortKernelName(k.Kernel)
		seen[name]++
		if seen[name] > 1 {
			name = fmt.Sprintf("(%d) %s", seen[name], name)
		}
		time, each, bound := "-", "-", "-"
		if k.Bound != "" {
			time, each, bound = duration(k.Seconds), duration(k.Seconds/float64(k.Launches)), resourceName(k.Bound)
		}
		rows = append(rows, []string{count(k.Launches), time, each, bound, count(k.Conflicts), count(len(k.Findings)), name})
	}
	p.table("rrrlrrl", rows)
}
