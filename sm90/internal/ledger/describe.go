package ledger

import (
	"fmt"
	"slices"

	"github.com/hopsim/hopsim/mbarrier"
	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90/internal/names"
	"github.com/hopsim/hopsim/sm90/internal/record"
	"github.com/hopsim/hopsim/smem"
)

// Cluster is the live mbarriers of one cluster, for wording findings about them.
type Cluster struct {
	Names    names.Cluster
	Barriers []*Barrier
}

// Surplus words a phase that is sent more bytes than it expects.
func (c *Cluster) Surplus(b *Barrier, l *mbarrier.Ledger) sim.Finding {
	f := sim.Finding{
		Code: sim.TxMismatch, Site: c.Names.Site(b.expectSites[l.Phase%keptPhases]), Related: c.senderSites(l),
		Message: fmt.Sprintf("phase %d of %s in %s expects %d bytes but is sent %d: a surplus of %d",
			l.Phase, c.Names.MBarrier(b.ID.Offset), c.Names.CTA(b.ID.Rank), l.ExpectedBytes, l.SentBytes, l.SurplusBytes()),
		Details: append(c.senderTable(b.ID.Offset, l.Phase), "the phase can complete while bytes are still in flight, or never"),
		Fix:     fmt.Sprintf("expect %d bytes, or shrink the copies to %d: a whole box counts, zero-filled rows included", l.SentBytes, l.ExpectedBytes),
	}
	switch {
	case l.ExpectedBytes == 0:
		f.Site = f.Related[0].Site
		f.Fix = fmt.Sprintf("this phase is never armed: call arrive.expect_tx(%d) on it, in every receiving CTA, before its last arrival", l.SentBytes)
	case b.fedByPeers(l):
		f.Fix = fmt.Sprintf("expect %d bytes: each CTA's barrier counts all that lands in it, from every sender", l.SentBytes)
	}
	return f
}

// Evidence sets out the ledger of a barrier's current phase: the source lines behind it, and the bytes by sender.
func (c *Cluster) Evidence(b *Barrier) (sites []sim.Related, details []string) {
	l := b.Ledger(b.Phase())
	sites = []sim.Related{c.Names.Related(b.InitSite, "%s is initialised with a count of %d", c.Names.MBarrier(b.ID.Offset), b.InitCount)}
	if l.ExpectedBytes > 0 {
		sites = append(sites, c.Names.Related(b.expectSites[l.Phase%keptPhases], "phase %d expects %d bytes", l.Phase, l.ExpectedBytes))
	} else if l.Arrivals > 0 {
		sites = append(sites, c.Names.Related(b.LastArrival, "the last of %s in phase %d", names.Plural(l.Arrivals, "arrival", "arrivals"), l.Phase))
	}
	return append(sites, c.senderSites(l)...), slices.Concat(b.explainGap(), c.senderTable(b.ID.Offset, l.Phase))
}

func (b *Barrier) fedByPeers(l *mbarrier.Ledger) bool {
	return slices.ContainsFunc(l.Senders, func(s mbarrier.Sender) bool { return s.Rank != b.ID.Rank })
}

// senderSites points at each line that sends to a phase.
func (c *Cluster) senderSites(l *mbarrier.Ledger) (sites []sim.Related) {
	for i, first := range l.Senders {
		if slices.ContainsFunc(l.Senders[:i], func(s mbarrier.Sender) bool { return s.Site == first.Site }) {
			continue
		}
		var ranks smem.Lanes
		var copies, bytes int64
		for _, s := range l.Senders[i:] {
			if s.Site == first.Site {
				ranks, copies, bytes = ranks|1<<s.Rank, copies+int64(s.Copies), bytes+s.Bytes
			}
		}
		who := "this line sends"
		if ranks.Count() > 1 {
			who = fmt.Sprintf("ranks %v send", ranks)
		} else if c.Names.Ranks() > 1 {
			who = fmt.Sprintf("rank %d sends", first.Rank)
		}
		sites = append(sites, c.Names.Related(record.SiteID(first.Site), "%s %d bytes in %s", who, bytes, names.Plural(copies, "copy", "copies")))
	}
	return sites
}

// senderTable sets out one phase of the barriers at an offset in the whole cluster: a row for each receiver
// and a column for each sender. It is empty if no bytes cross between CTAs.
func (c *Cluster) senderTable(offset uint32, phase int64) []string {
	ranks, crosses := c.Names.Ranks(), false
	heading := fmt.Sprintf("%-12s", "bytes from")
	for rank := range ranks {
		heading += fmt.Sprintf("%8s", fmt.Sprint("rank ", rank))
	}
	rows := []string{heading + "    sent  expected"}
	for _, b := range c.Barriers {
		l := b.Ledger(phase)
		if b.ID.Offset != offset || l == nil {
			continue
		}
		crosses = crosses || b.fedByPeers(l)
		row, from := fmt.Sprintf("  to rank %-2d", b.ID.Rank), make([]int64, ranks)
		for _, s := range l.Senders {
			from[s.Rank] += s.Bytes
		}
		for _, bytes := range append(from, l.SentBytes) {
			row += fmt.Sprintf("%8d", bytes)
		}
		row += fmt.Sprintf("%10d", l.ExpectedBytes)
		if l.ExpectedBytes == 0 && l.SentBytes > 0 {
			row += "  never armed"
		}
		rows = append(rows, row)
	}
	if !crosses {
		return nil
	}
	return rows
}

// explainGap says so if the bytes that the current phase lacks are a whole number of the copies that it was sent.
func (b *Barrier) explainGap() []string {
	gap := int64(b.TxCount())
	for _, s := range b.Ledger(b.Phase()).Senders {
		if each := s.Bytes / int64(s.Copies); gap > 0 && each > 0 && gap%each == 0 {
			return []string{fmt.Sprintf("the gap is exactly %s: each copy sends %d bytes", boxes(gap/each), each)}
		}
	}
	return nil
}

func boxes(n int64) string {
	if n == 1 {
		return "one box"
	}
	return fmt.Sprintf("%d boxes", n)
}
