package reports

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/workloads"
)

// The most of each that a text report lists.
const (
	maxFindings = 8
	maxRelated  = 10
	maxDetails  = 24
)

func verdict(p *page, r *workloads.Result) { p.wrap("", indent, verdictLine(r)) }

func verdictLine(r *workloads.Result) string {
	tally := join("; ", findingTally(r.Findings, sim.Error), checkTally(r.Checks),
		findingTally(r.Findings, sim.Warning), findingTally(r.Findings, sim.Note), waivedTally(r.Waived))
	switch {
	case !r.Time.Finished:
		return join("; ", "FAILED: the kernel did not finish", findingTally(r.Findings, sim.Error))
	case !r.OK():
		return "FAILED: " + tally
	case !slices.ContainsFunc(r.Checks, isOfOutput):
		tally = join("; ", "no errors found, output not checked", tally)
	}
	ok := "OK" + when(r.Sample.Partial(), " in a sample") + ": "
	tally = join("; ", tally, when(r.Hazards == sm90.HazardsUnchecked, "hazards not checked"))
	if r.Time.Schedule != 0 {
		return ok + tally + ". Times are perturbed."
	}
	return ok + tally + ". " + join(", ", when(r.Sample.Partial(), "About ")+duration(r.Time.Seconds),
		when(r.Bandwidth.PayloadGBps > 0, rate(r.Bandwidth.PayloadGBps)),
		when(r.Time.Bound != "", "bound by "+resourceName(r.Time.Bound))) + "."
}

// findingTally gives "2 errors (race, deadlock)".
func findingTally(all []sim.Finding, severity sim.Severity) string {
	these := slices.DeleteFunc(slices.Clone(all), func(f sim.Finding) bool { return f.Severity != severity })
	return when(len(these) > 0, plural(len(these), string(severity))+when(severity == sim.Error, " ("+codesOf(these)+")"))
}

// waivedTally gives "2 waived (race)".
func waivedTally(waived []sim.Finding) string {
	return when(len(waived) > 0, count(len(waived))+" waived ("+codesOf(waived)+")")
}

// codesOf lists the codes of some findings, once each.
func codesOf(findings []sim.Finding) string {
	var codes []string
	for _, f := range findings {
		if !slices.Contains(codes, string(f.Code)) {
			codes = append(codes, string(f.Code))
		}
	}
	return strings.Join(codes, ", ")
}

func findings(p *page, r *workloads.Result) {
	shown, more := capped(r.Findings, maxFindings)
	// Findings list causes before effects, so a deadlock comes late. Show it even if it lies past the limit.
	if i := slices.IndexFunc(r.Findings, func(f sim.Finding) bool { return f.Code == sim.Deadlock }); i >= maxFindings {
		shown = append(slices.Clone(shown[:maxFindings-1]), r.Findings[i])
	}
	for _, f := range shown {
		finding(p, f)
		p.gap()
	}
	p.more("", more, "finding")
	p.gap()
	listWaived(p, r.Waived)
}

// listWaived gives each waived finding one line.
func listWaived(p *page, waived []sim.Finding) {
	shown, more := capped(waived, maxFindings)
	for _, f := range shown {
		p.wrap("", indent, join(": ", place(f.Site), "waived", string(f.Code)))
	}
	p.more("", more, "waived finding")
}

// finding writes one finding. It starts with "file:line: severity:", as a compiler's message does, so editors can jump
// to it.
func finding(p *page, f sim.Finding) {
	const hang = indent + indent
	p.wrap(join(": ", place(f.Site), string(f.Severity), string(f.Code))+": ", hang, f.Message)
	source(p, f, f.Site)

	quoted := []sim.Site{f.Site}
	related, more := capped(f.Related, maxRelated)
	for _, other := range related {
		p.wrap(indent, hang, join(": ", place(other.Site), other.Message))
		if !slices.ContainsFunc(quoted, func(s sim.Site) bool { return place(s) == place(other.Site) && calls(f, s) == calls(f, other.Site) }) {
			source(p, f, other.Site)
			quoted = append(quoted, other.Site)
		}
	}
	p.more(indent, more, "place")

	details, more := capped(f.Details, maxDetails)
	for _, detail := range details {
		p.wrap(indent, hang, detail)
	}
	p.more(indent, more, "line")

	if f.Fix != "" {
		p.wrap(indent+"fix: ", indent+"     ", f.Fix)
	}
	if f.Count > 1 && f.Code != sim.Deadlock {
		p.line(indent + "This happened " + count(f.Count) + " times; the first is shown.")
	}
}

// source quotes the line of one of a finding's sites.
func source(p *page, f sim.Finding, s sim.Site) {
	if text := strings.TrimSpace(s.Text); text != "" {
		p.line(clip(fmt.Sprintf("%7s | %s", when(s.Line > 0, fmt.Sprint(s.Line)), text), pageColumns))
	}
	if text := calls(f, s); text != "" {
		p.wrap("        = ", "          ", text)
	}
}
