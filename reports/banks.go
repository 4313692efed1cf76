package reports

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/smem"
	"github.com/hopsim/hopsim/smem/cexpr"
)

// Banks writes what some shared accesses cost, a drawing of the worst request, and the remedies.
func Banks(w io.Writer, s *smem.Survey) error {
	if err := checkArguments(w, s); err != nil {
		return err
	}
	if len(s.Accesses) == 0 {
		return errors.New("the survey has no accesses")
	}
	var p page
	worst := slices.MaxFunc(s.Accesses, func(a, b smem.AccessSurvey) int { return cmp.Compare(a.Conflicts, b.Conflicts) })
	p.wrap("", indent, cmp.Or(when(!s.OK(), "FAILED: "+findingTally(s.Findings, sim.Error)), bankVerdict(s)))
	p.gap()
	listFindings(&p, s.Findings)
	p.field("launch", s.Launch)
	if slices.ContainsFunc(s.Findings, func(f sim.Finding) bool { return f.Code == sim.Misaligned }) {
		return p.writeTo(w) // The chip serves no such request.
	}
	accessTable(&p, s)
	p.gap()
	drawRequest(&p, &worst, s.Requests > 1)
	p.gap()
	for _, r := range s.Remedies {
		p.field(r.Kind, remedy(r, s))
	}
	if s.Conflicts > 0 && len(s.Remedies) == 0 && s.OK() {
		p.field("fix", "no padding or swizzle lowers the total")
	}
	if i := slices.IndexFunc(s.Accesses, func(a smem.AccessSurvey) bool { return a.Pairing != "" }); i >= 0 {
		p.field("pairing", when(len(s.Accesses) > 1, s.Accesses[i].Text+": ")+s.Accesses[i].Pairing+
			". This pairing rule was found on earlier GPUs, and is unmeasured on H100.")
	}
	p.field("ncu", "conflicts predict the instruction's derived__memory_l1_wavefronts_shared_excessive. "+
		"The kernel-wide l1tex__data_bank_conflicts counters can be higher, as other traffic competes for the banks.")
	return p.writeTo(w)
}

// listFindings writes findings whose lines refer to text that the user pasted, and so have no file name.
func listFindings(p *page, all []sim.Finding) {
	shown, more := capped(all, maxFindings)
	for _, f := range shown {
		finding(p, f)
	}
	p.more("", more, "finding")
	p.gap()
}

func bankVerdict(s *smem.Survey) string {
	t := s.Totals
	incomplete := slices.ContainsFunc(s.Findings, func(f sim.Finding) bool { return f.Code == cexpr.Uncounted })
	scope := "in one warp's request"
	if t.Requests > 1 {
		scope = "in total over " + plural(t.Requests, "request")
	}
	if t.Conflicts == 0 && incomplete {
		return fmt.Sprintf("INCOMPLETE: some of the text could not be followed, and may have conflicts. The rest takes the ideal %s %s.",
			plural(t.Wavefronts, "wavefront"), scope)
	}
	if t.Conflicts == 0 {
		return fmt.Sprintf("No bank conflicts %s: %s, which is the ideal.", scope, plural(t.Wavefronts, "wavefront"))
	}
	return fmt.Sprintf("%s %s: %s, where %s would do.", plural(t.Conflicts, "bank conflict"), scope, plural(t.Wavefronts, "wavefront"), count(t.Ideal)) +
		when(incomplete, " Some of the text could not be followed.")
}

func accessLabel(a *smem.AccessSurvey) string {
	return when(a.Line > 0, fmt.Sprintf("line %d: ", a.Line)) + a.Text
}

func accessTable(p *page, s *smem.Survey) {
	if len(s.Accesses) == 1 {
		a := &s.Accesses[0]
		p.field("access", clip(accessLabel(a), pageColumns-labelColumns))
		p.field("", fmt.Sprintf("%s of %s a lane, in an array of %d-byte elements", a.Op, plural(a.WidthBytes, "byte"), a.ElementBytes))
		return
	}
	rows := [][]string{{"op", "bytes", "requests", "wavefronts", "ideal", "conflicts", "access"}}
	shown, more := capped(s.Accesses, 2*maxLines)
	for _, a := range shown {
		rows = append(rows, []string{a.Op.String(), count(a.WidthBytes), count(a.Requests), count(a.Wavefronts), count(a.Ideal), count(a.Conflicts), accessLabel(&a)})
	}
	p.gap()
	p.table("lrrrrrl", rows)
	p.more("", more, "row")
}

// drawRequest draws an access's worst request as a grid, with a row for each wavefront and a column for each bank. Each
// cell shows the first lane that uses that bank in that wavefront.
func drawRequest(p *page, a *smem.AccessSurvey, oneOfSeveral bool) {
	const maxRows = 8
	r := &a.Worst
	if oneOfSeveral {
		p.field("request", join(" ", cmp.Or(when(r.Conflicts > 0, "the worst"), "the first"), a.Op.String(), when(a.Line > 0, fmt.Sprint("of line ", a.Line)),
			when(r.Where != "", "("+r.Where+")"), fmt.Sprintf("takes %s, where the ideal is %d", plural(r.Wavefronts, "wavefront"), r.Ideal)))
	}
	cells := make([][smem.Banks]string, r.Wavefronts)
	delayed, shared := make([]bool, r.Wavefronts), false
	for _, l := range r.Lanes {
		row := &cells[l.Wavefront]
		delayed[l.Wavefront] = l.Delayed
		if row[l.Bank] != "" {
			shared = true
			continue
		}
		for k := range max(1, a.WidthBytes/smem.BankBytes) {
			row[(l.Bank+k)%smem.Banks] = cmp.Or(when(k == 0, fmt.Sprint(l.Lane)), "=")
		}
	}
	line := func(label string, cell func(bank int) string) {
		text := fmt.Sprintf("%-4s", label)
		for bank := range smem.Banks {
			text += fmt.Sprintf("%3s", cell(bank))
		}
		p.line(text)
	}
	line("bank", func(bank int) string { return fmt.Sprint(bank) })
	for i, row := range cells {
		if i < maxRows-2 || i == len(cells)-1 || len(cells) <= maxRows {
			line(fmt.Sprint(i+1)+when(delayed[i], "!"), func(bank int) string { return cmp.Or(row[bank], ".") })
		} else if i == maxRows-2 {
			p.line("...")
		}
	}
	p.wrap("", "", join("; ", "Each row is a wavefront, each number a lane", when(r.Conflicts > 0, "! is a conflict"),
		when(a.WidthBytes > smem.BankBytes, "= continues a lane"), when(shared, "of lanes that share a word, the first is shown"))+".")
	p.gap()
	listCollisions(p, a)
}

func listCollisions(p *page, a *smem.AccessSurvey) {
	const maxCollisions = 4
	shown, more := capped(a.Worst.Collisions, maxCollisions)
	for i := range shown {
		p.field(when(i == 0, "collide"), collision(&sm90.BankAccess{WidthBytes: a.WidthBytes, Collisions: shown[i : i+1]}))
	}
	if more > 0 {
		p.field("", "and "+plural(more, "more collision"))
	}
}

func remedy(r smem.Remedy, s *smem.Survey) string {
	outcome := cmp.Or(when(r.Conflicts > 0, plural(r.Conflicts, "conflict")+" left"), "no conflicts") +
		when(len(s.Accesses) > 1, " in "+cmp.Or(r.Array, "the array"))
	outcome += ", " + cmp.Or(when(r.ExtraBytes > 0, plural(r.ExtraBytes, "more byte")), "no more memory")
	switch {
	case r.Kind == "plain":
		return "drop the swizzle: " + outcome
	case r.Kind == "padding" && r.Source != "":
		return fmt.Sprintf("declare %s: %s", r.Source, outcome)
	case r.Kind == "padding":
		return fmt.Sprintf("add %s after every %d: %s\nelement i moves to %s", plural(r.PadElements, "element"), r.RowElements, outcome, r.Index)
	}
	return fmt.Sprintf("%s on elements%s: %s\n%s", r.Swizzle, when(r.TMA != smem.SwizzleNone, fmt.Sprintf(" (TMA's %v pattern)", r.TMA)), outcome,
		cmp.Or(when(r.Source != "", "every access to row r, column c becomes "+r.Source), "element i moves to "+r.Index))
}
