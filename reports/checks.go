package reports

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/workloads"
)

const maxOutputLines = 20

func failedChecks(all []workloads.Check) []workloads.Check {
	return slices.DeleteFunc(slices.Clone(all), func(c workloads.Check) bool { return c.OK })
}

func isOfOutput(c workloads.Check) bool {
	return c.Name == "output" || strings.HasPrefix(c.Name, "expect.")
}

// checkTally says whether the output is right and how many checks passed.
func checkTally(all []workloads.Check) string {
	outcome := ""
	if slices.ContainsFunc(failedChecks(all), isOfOutput) {
		outcome = "output is wrong"
	} else if slices.ContainsFunc(all, isOfOutput) {
		outcome = "output is right"
	}
	// A gate is the user's own rule, so it is named.
	var gates []string
	for _, c := range failedChecks(all) {
		if c.Name == "fail-on" || c.Name == "max-time" {
			gates = append(gates, "--"+c.Name)
		}
	}
	if failed := len(failedChecks(all)); failed > 0 {
		return join(", ", outcome, fmt.Sprintf("%d of %s failed", failed, plural(len(all), "check"))) + when(len(gates) > 0, " ("+strings.Join(gates, ", ")+")")
	}
	return join(", ", outcome, when(len(all) > 0, plural(len(all), "check")+" passed"))
}

// checks writes the table of checks. Failures, the output check and checks against a range get a line each. Counters
// that match exactly are written two to a line.
func checks(p *page, r *workloads.Result) {
	if len(r.Checks) == 0 {
		return
	}
	listed := failedChecks(r.Checks)
	var matches [][]string
	for _, c := range r.Checks {
		switch {
		case !c.OK:
		case isOfOutput(c) || isRange(c):
			listed = append(listed, c)
		default:
			matches = append(matches, []string{indent + c.Name, count(c.Expected) + " = " + count(c.Simulated)})
		}
	}
	rows := [][]string{{"checks", "expected", "simulated"}}
	for _, c := range listed {
		expected, outcome := count(c.Expected), "FAILED"
		if isRange(c) {
			expected += " to " + count(*c.ExpectedMax)
		}
		if c.OK {
			outcome = "ok"
		}
		rows = append(rows, []string{indent + c.Name, expected, count(c.Simulated), c.Unit, outcome})
	}
	lines := columns("lrrll", rows)
	p.line(lines[0])
	for i, c := range listed {
		p.line(lines[i+1])
		if !c.OK && c.Detail != "" {
			p.wrap(indent+indent, indent+indent, c.Detail)
		}
	}
	p.twoUp("lr", matches)
}

// estimate writes the terms of the time that the spec alone suggests.
func estimate(p *page, r *workloads.Result) {
	e := r.Estimate
	if e == nil || e.Cycles == 0 {
		return
	}
	cycles := func(n sim.Cycles) string { return count(int64(n)) }
	p.table("lrl", [][]string{
		{"estimate", "cycles"},
		{indent + "fill", cycles(e.FillCycles), "until the first data is there"},
		{indent + "steady", cycles(e.Cycles - e.FillCycles - e.DrainCycles), fmt.Sprintf("the longer of these two, plus 1/%d of the other, for %s of tiles:", e.Rounds+1, plural(e.Rounds, "round"))},
		{indent + indent + "roofline", cycles(e.RooflineCycles), "the work of the busiest resource: " + resourceName(e.Resource)},
		{indent + indent + "latency", cycles(e.LatencyCycles), "Little's law: the tiles' own time, over those under way at once"},
		{indent + "drain", cycles(e.DrainCycles), "until the last store is in L2"},
		{indent + "total", cycles(e.Cycles), fmt.Sprintf("the simulation is %+.0f%% from it", 100*(float64(r.Time.Cycles)/float64(e.Cycles)-1))},
	})
}

func isRange(c workloads.Check) bool { return c.ExpectedMax != nil && *c.ExpectedMax != c.Expected }

func output(p *page, r *workloads.Result) {
	if r.Output == "" {
		return
	}
	p.line("kernel output")
	lines, more := capped(slices.Collect(strings.Lines(r.Output)), maxOutputLines)
	for _, line := range lines {
		p.line(indent + strings.TrimRight(line, "\r\n"))
	}
	p.more(indent, more, "line")
}
