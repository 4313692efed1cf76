package reports

import (
	"fmt"
	"strings"

	"github.com/hopsim/hopsim/internal/analysis"
	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/workloads"
)

// The most of each that a text report lists.
const (
	maxSites = 5
	maxLines = 10
)

const placeColumns = 28

func conflicts(p *page, r *workloads.Result) {
	total := analysis.TotalShared(r.Shared)
	if total.Requests == 0 {
		return
	}
	if total.Conflicts == 0 {
		p.field("shared", fmt.Sprintf("no bank conflicts: %s in %s",
			plural(total.Requests, "request"), plural(total.Wavefronts, "wavefront")))
		return
	}
	p.field("shared", fmt.Sprintf("%s: %s in %s, where %s would do", plural(total.Conflicts, "bank conflict"),
		plural(total.Requests, "request"), plural(total.Wavefronts, "wavefront"), count(total.Ideal)))
	sites, more := capped(analysis.Conflicted(r.Sites), maxSites)
	for _, s := range sites {
		c := analysis.TotalShared(s.Shared)
		quote(p, s.Site)
		p.wrap(indent+indent, indent+indent,
			join("; ", plural(c.Conflicts, "conflict")+" in "+plural(c.Requests, "request"), worstCase(s.Worst)))
		if s.Worst != nil && len(s.Worst.Collisions) > 0 {
			p.wrap(indent+indent, indent+indent, collision(s.Worst))
		}
	}
	p.more(indent, more, "line")
}

func worstCase(a *sm90.BankAccess) string {
	if a == nil {
		return ""
	}
	return fmt.Sprintf("worst: %s, %s instead of %d", accessName(a), plural(a.Wavefronts, "wavefront"), a.Ideal)
}

// accessName gives "a 4-byte load".
func accessName(a *sm90.BankAccess) string {
	article := "a"
	if a.WidthBytes == 8 {
		article = "an"
	}
	return fmt.Sprintf("%s %d-byte %s", article, a.WidthBytes, a.Op)
}

// collision describes an access's worst collision.
func collision(a *sm90.BankAccess) string {
	c := a.Collisions[0]
	banks := bankRange(c.Bank, c.Bank+banksPerLane(a)-1)
	others := len(a.Collisions) - 1
	return fmt.Sprintf("lanes %s meet in %s (%d-way)", laneList(c.Lanes), banks, c.Words) +
		when(others > 0, ", and "+plural(others, "more collision"))
}

// merging lists the lines whose shared accesses ptxas merges, or would if they were aligned.
func merging(p *page, r *workloads.Result) {
	sites, more := capped(analysis.Merged(r.Sites), maxSites)
	if len(sites) == 0 {
		return
	}
	p.field("merging", "ptxas makes one wide access of adjacent ones, where it can prove their alignment")
	for _, s := range sites {
		quote(p, s.Site)
		p.wrap(indent+indent, indent+indent, mergingNote(s.Merging))
	}
	p.more(indent, more, "line")
}

func mergingNote(m sm90.MergingCounts) string {
	return join("; ",
		when(m.Requests > 0, fmt.Sprintf("%s accesses are merged into %s", count(m.Accesses), plural(m.Requests, "request"))),
		when(m.Prevented > 0, plural(m.Prevented, "request")+" cannot be merged: with this padding or index, the address is not provably aligned"))
}

func localMemory(p *page, r *workloads.Result) {
	sites, more := capped(analysis.UsingLocal(r.Sites), maxSites)
	if len(sites) == 0 {
		return
	}
	describe := func(l sm90.LocalCounts) string {
		return fmt.Sprintf("%s and %s, in %s", plural(l.Load.Requests, "load"), plural(l.Store.Requests, "store"), plural(analysis.TotalLocal(l).Sectors, "sector"))
	}
	p.field("local", describe(r.Local))
	for _, s := range sites {
		quote(p, s.Site)
		p.line(indent + indent + describe(s.Local))
	}
	p.more(indent, more, "line")
}

func coalescing(p *page, r *workloads.Result) {
	total := analysis.TotalGlobal(r.Global)
	if total.Requests == 0 {
		return
	}
	p.field("global", plural(total.Sectors, "sector")+" in "+plural(total.Requests, "request")+
		when(total.Sectors <= total.Ideal, ", fully coalesced")+
		when(total.Sectors > total.Ideal, ", where "+count(total.Ideal)+" would do"))
	sites, more := capped(analysis.Uncoalesced(r.Sites), maxSites)
	for _, s := range sites {
		c := analysis.TotalGlobal(s.Global)
		requests := float64(max(c.Requests, 1))
		quote(p, s.Site)
		p.line(fmt.Sprintf("%s%s sectors per request instead of %s, in %s", indent+indent,
			rounded(float64(c.Sectors)/requests), rounded(float64(c.Ideal)/requests), plural(c.Requests, "request")))
	}
	p.more(indent, more, "line")
}

// quote writes a site's place and as much of its text as fits.
func quote(p *page, s sim.Site) {
	head := indent + printable(place(s))
	if text := strings.TrimSpace(s.Text); text != "" {
		head += ": " + clip(text, max(pageColumns-width(head)-2, 20))
	}
	p.line(head)
}

// costliestLines lists the source lines that took the most time. It does so only for a user's own kernel, which it
// recognises by the result having no checks.
func costliestLines(p *page, r *workloads.Result) {
	if len(r.Checks) > 0 {
		return
	}
	sites, more := capped(analysis.Costliest(r.Sites), maxLines)
	if len(sites) == 0 {
		return
	}
	rows := [][]string{{"costliest lines", "stall cycles", "instructions"}}
	for _, s := range sites {
		rows = append(rows, []string{
			indent + clipStart(place(s.Site), placeColumns), count(int64(s.StallCycles)), count(s.Instructions), strings.TrimSpace(s.Text),
		})
	}
	p.table("lrrl", rows)
	p.more(indent, more, "line")
}
