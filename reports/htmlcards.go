package reports

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/hopsim/hopsim/internal/analysis"
	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90"
)

// htmlCard is something to act on: a finding, a failed check or a costly access. Its fix comes before its evidence.
type htmlCard struct {
	// Tone is a class of html/page.css.
	ID, Tone, Badge, Title, Message string
	Fix                             []string
	Places                          []htmlPlace
	Details, Aside                  string
	// Picture is the ID of a picture that shows the matter, and PictureName the text of the link to it.
	Picture, PictureName string
}

// IsTabular reports whether the details are aligned by spaces, so that they must scroll and not wrap.
func (c htmlCard) IsTabular() bool { return strings.Contains(c.Details, "  ") }

// htmlPlace is a line that takes part in a finding.
type htmlPlace struct{ Place, Anchor, Message, Text, Calls string }

func findingID(index int) string { return fmt.Sprint("finding-", index) }

func newHTMLPlace(s sim.Site) htmlPlace {
	return htmlPlace{Place: clipStart(place(s), 80), Text: clip(strings.TrimSpace(s.Text), 200)}
}

// placeOf links a place to its line, if that is on the page.
func (p *htmlPage) placeOf(s sim.Site) htmlPlace {
	l := newHTMLPlace(s)
	l.Anchor = p.source.anchors[sim.Frame{File: s.File, Line: s.Line}]
	return l
}

func fixOf(f sim.Finding) []string {
	if f.Fix == "" {
		return nil
	}
	return []string{clip(f.Fix, maxHTMLText)}
}

// findings has a card for each finding, and then one for a failed check, which is often only their effect.
func (p *htmlPage) findings(v *htmlView) {
	room, hasDeadlock := budget(findingsBytes), false
	for i, f := range p.run.Findings {
		card := p.findingCard(i, f)
		fits := room.spend(600, card.Message, strings.Join(card.Fix, ""), card.Details)
		for _, l := range card.Places {
			fits = room.spend(150, l.Place, l.Message, l.Text, l.Calls)
		}
		// Findings list causes before effects, so a deadlock comes late. Show it even if the budget has run out.
		if fits || f.Code == sim.Deadlock && !hasDeadlock {
			v.Cards, hasDeadlock = append(v.Cards, card), hasDeadlock || f.Code == sim.Deadlock
		}
	}
	more := len(p.run.Findings) - len(v.Cards)
	v.Note = join(" ", when(more > 0, "... and "+plural(more, "more finding")+"; --json has them all."),
		when(len(p.run.Waived) > 0, clip("Not shown: "+waivedTally(p.run.Waived)+".", maxHTMLText)))
	for _, c := range p.run.Checks {
		if !c.OK {
			v.Cards = append(v.Cards, htmlCard{
				ID: "failed-check", Tone: "error", Badge: "failed", Title: clip("the check of "+c.Name, 200),
				Message: clip(cmp.Or(c.Detail, "Simulated: "+count(c.Simulated)+" "+c.Unit+"."), maxHTMLText),
				Picture: when(p.has("checks"), "checks"), PictureName: "All checks",
			})
			break
		}
	}
	v.Empty = when(len(v.Cards) == 0, "There are no findings.")
}

func (p *htmlPage) findingCard(index int, f sim.Finding) htmlCard {
	card := htmlCard{
		ID: findingID(index), Tone: string(f.Severity), Badge: string(f.Severity), Title: string(f.Code), Message: clip(f.Message, maxHTMLText),
		Fix: fixOf(f), Aside: when(f.Count > 1 && f.Code != sim.Deadlock, "This happened "+count(f.Count)+" times; the first is shown."),
	}
	if p.has("timeline") && p.Pipeline != nil && p.Pipeline.Subjects[card.ID] != nil {
		card.Picture, card.PictureName = "timeline", "Show in the timeline"
	}
	details, moreDetails := capped(f.Details, maxDetails)
	for _, line := range details {
		card.Details += clip(line, 300) + "\n"
	}
	related, moreRelated := capped(f.Related, maxRelated)
	card.Details += when(moreDetails+moreRelated > 0, "... and more; --json has it all")
	for _, at := range slices.Concat([]sim.Related{{Site: f.Site}}, related) {
		if at.File == "" && at.Message == "" {
			continue
		}
		l := p.placeOf(at.Site)
		l.Message, l.Calls = clip(at.Message, 300), clip(calls(f, at.Site), 200)
		if slices.ContainsFunc(card.Places, func(o htmlPlace) bool { return o.Place == l.Place && o.Text == l.Text }) {
			l.Text = ""
		}
		card.Places = append(card.Places, l)
	}
	return card
}

// costs has a card for the worst line of each kind that the text report lists: bank conflicts, scattered accesses and
// local memory. None of them makes a kernel wrong.
func (p *htmlPage) costs(v *htmlView) {
	r := p.run
	add := func(id string, sites []*sm90.SiteCounts, card htmlCard) {
		card.ID, card.Tone, card.Badge, card.Places = id, "warning", "cost", []htmlPlace{p.placeOf(sites[0].Site)}
		card.Aside = when(len(sites) > 1, "This is the worst of "+plural(len(sites), "such line")+".")
		v.Cards = append(v.Cards, card)
	}
	if sites := analysis.Conflicted(r.Sites); len(sites) > 0 && sites[0].Worst != nil && len(sites[0].Worst.Collisions) > 0 {
		a, total := sites[0].Worst, analysis.TotalShared(r.Shared)
		picture := slices.Index(p.accesses, sites[0])
		add("conflicts", sites, htmlCard{
			Title: fmt.Sprintf("%d-way bank conflict", a.Collisions[0].Words), Fix: bankAdvice(r, sites[0]),
			Message: fmt.Sprintf("At worst, %s takes %d wavefronts instead of %d: %s. Conflicts are %s of the kernel's %s.", accessName(a), a.Wavefronts, a.Ideal,
				collision(a), percent(float64(total.Conflicts)/float64(max(total.Wavefronts, 1))), plural(total.Wavefronts, "wavefront")),
			Picture: when(picture >= 0, fmt.Sprint("banks-", picture)), PictureName: "Show the lanes and banks",
		})
	}
	if sites := analysis.Uncoalesced(r.Sites); len(sites) > 0 {
		c := analysis.TotalGlobal(sites[0].Global)
		requests := float64(max(c.Requests, 1))
		add("uncoalesced", sites, htmlCard{
			Title: "uncoalesced access", Fix: []string{"Give neighbouring lanes neighbouring addresses, if need be by passing the tile through shared memory."},
			Message: fmt.Sprintf("A request touches %s sectors instead of %s, in %s.",
				rounded(float64(c.Sectors)/requests), rounded(float64(c.Ideal)/requests), plural(c.Requests, "request")),
		})
	}
	if sites := analysis.UsingLocal(r.Sites); len(sites) > 0 {
		c := analysis.TotalLocal(r.Local)
		add("local", sites, htmlCard{
			Title: "local memory", Message: fmt.Sprintf("The kernel makes %s to local memory, of %s.", plural(c.Requests, "request"), plural(c.Sectors, "sector")),
			Fix: []string{"Index a thread's arrays only with constants, and keep few enough values that no register spills."},
		})
	}
	v.Empty = when(len(v.Cards) == 0, "No access has a bank conflict, is uncoalesced or goes to local memory.")
}
