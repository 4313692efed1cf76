package hazard

import (
	"math/big"

	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90/internal/names"
	"github.com/hopsim/hopsim/smem"
)

// event is one thread's access, or one copy.
type event struct {
	site       siteID
	kind       Kind
	first, end uint32
}

// past is a set of events: those that happen before, and those of them that lie behind a proxy fence.
type past struct{ before, fenced big.Int }

func (p *past) join(o *past) {
	p.before.Or(&p.before, &o.before)
	p.fenced.Or(&p.fenced, &o.fenced)
}

// oracle keeps the whole happens-before graph, as each thread's set of earlier events. It forgets nothing.
type oracle struct {
	events  []event
	threads [testWarps][32]oracleThread
}

type oracleThread struct {
	past
	// groups holds the events of each group that is not waited for yet. The last is still open.
	groups [Groups][][]int
}

// breach is a pair of sites that the rules forbid.
type breach struct {
	code      sim.Code
	site, old siteID
}

// faultsOf gives what a new event by a thread breaks, and the bytes in which it does.
func (o *oracle) faultsOf(t *oracleThread, e event, into map[breach]bool, bytes map[uint32]bool) {
	reads := func(k Kind) bool { return k == Load || k == BulkRead }
	bulk := func(k Kind) bool { return k == BulkWrite || k == BulkRead }
	for i, old := range o.events {
		first, end := max(old.first, e.first), min(old.end, e.end)
		code := sim.Race
		switch {
		case first >= end, reads(old.kind) && reads(e.kind), old.kind == Atomic && e.kind == Atomic:
			continue
		case t.before.Bit(i) == 0:
		case bulk(e.kind) && !bulk(old.kind) && !reads(old.kind) && t.fenced.Bit(i) == 0:
			code = sim.ProxyFence
		default:
			continue
		}
		into[breach{code, e.site, old.site}] = true
		for b := first; b < end; b++ {
			bytes[b] = true
		}
	}
}

// add enters an event, and returns its number. A thread knows of its own accesses, but not of its copies.
func (o *oracle) add(t *oracleThread, e event) int {
	i := len(o.events)
	o.events = append(o.events, e)
	switch e.kind {
	case Load, Store, Atomic:
		t.before.SetBit(&t.before, i, 1)
	case CpAsync:
		t.enlist(CpAsyncGroup, i)
	case BulkRead:
		t.enlist(BulkGroup, i)
	}
	return i
}

func (t *oracleThread) enlist(g Group, events ...int) {
	if len(t.groups[g]) == 0 {
		t.groups[g] = [][]int{nil}
	}
	open := &t.groups[g][len(t.groups[g])-1]
	*open = append(*open, events...)
}

func (t *oracleThread) commit(g Group) {
	t.enlist(g)
	t.groups[g] = append(t.groups[g], nil)
}

func (t *oracleThread) waitGroup(g Group, keep int) {
	for ; len(t.groups[g]) > keep+1; t.groups[g] = t.groups[g][1:] {
		for _, i := range t.groups[g][0] {
			t.before.SetBit(&t.before, i, 1)
		}
	}
}

func (o *oracle) each(warp int, lanes smem.Lanes, f func(*oracleThread)) {
	for l := range lanes.All() {
		f(&o.threads[warp][l])
	}
}

// numberedSites names one CTA, in which each site is the line of its number.
func numberedSites() names.Cluster {
	l := &names.Launch{Grid: [3]int{1, 1, 1}, Block: [3]int{32 * testWarps, 1, 1}, Cluster: [3]int{1, 1, 1}}
	for line := range steps + 1 {
		l.Sites = append(l.Sites, sim.Site{Line: line})
	}
	return names.Cluster{Launch: l}
}

// allDifferent is the data of stores of which no two agree.
type allDifferent struct{}

func (allDifferent) Alike(int, int) bool        { return false }
func (allDifferent) Repeats(int, int, int) bool { return false }
