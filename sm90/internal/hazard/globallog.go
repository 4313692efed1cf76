package hazard

import (
	"slices"

	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90/internal/fault"
)

// globalProblem is a kind of hazard on global memory.
type globalProblem uint8

// The errors come first, then the warnings, then the breaches of strict rules.
const (
	globalRace globalProblem = iota
	// staleL1 is a read of released data with no acquire, by a CTA whose L1 may hold the sector from before.
	staleL1
	readOnlyAfterWrite
	unfencedMap

	// narrowAtomic is two strong accesses, of which one has a scope that leaves the other out.
	narrowAtomic
	// onlyExchanged is a race that a shuffle or a vote would order, if those ordered memory.
	onlyExchanged
	readOnlyUncached
	// A copy follows a thread's write, or overwrites what a thread read, with no proxy fence.
	copyAfterWrite

	copyAfterRead
	noAcquire
	sameValue
	// oldOrNew is a weak read of bytes that a strong write replaces whole.
	oldOrNew
	partialOverlap
	mixedProxies
	readOnlyBeforeWrite
	// mapUnderLoad is a write of a map after a wait_group.read, which by the letter does not cover loads.
	mapUnderLoad
	// afterOwnStore is a CTA's access to what its own TMA store wrote, after only a wait_group.read and a fence of GPU scope.
	afterOwnStore
)

func (p globalProblem) strict() bool { return p >= copyAfterRead }

func (p globalProblem) severity() sim.Severity {
	if p < narrowAtomic {
		return sim.Error
	}
	return sim.Warning
}

func (p globalProblem) code() sim.Code {
	if p == unfencedMap || p == copyAfterWrite || p == copyAfterRead {
		return sim.ProxyFence
	}
	return sim.Race
}

// globalConflict is the bytes in which the current access has one problem with one other site.
type globalConflict struct {
	problem globalProblem
	// old and now are the first pair of marks, by the lanes oldLane and lane. Now's lanes knew what clock does.
	old, now      actor
	oldLane, lane int
	clock         *clock
	// first and end are addresses, and bytes counts those between them that have the problem.
	first, end uint64
	bytes      int
}

// note records a problem with some bytes of the current mark.
func (v *globalVisit) note(p globalProblem, old *mark, cluster uint32, bytes byteSet) {
	if p.strict() && v.log.holdsBack() {
		return
	}
	from, to := bytes.span()
	first, end := v.address+uint64(from), v.address+uint64(to)
	for i := range v.conflicts {
		if c := &v.conflicts[i]; c.problem == p && c.old.site == old.site {
			// Only the bytes of the same two warps go into one message.
			if c.old.cluster == cluster && c.old.warp == old.warp && (first >= c.end || end <= c.first) && v.names.BufferAt(first) == v.names.BufferAt(c.first) {
				c.first, c.end, c.bytes = min(c.first, first), max(c.end, end), c.bytes+bytes.count()
			}
			return
		}
	}
	lanes, oldLanes := v.now.lanesAt(from), old.lanesAt(from)
	if missing := v.knows(ordered, cluster, old.done).missing(old.done.time, oldLanes); missing != 0 {
		oldLanes = missing
	}
	if v.inProgramOrder(old, cluster) {
		// Name two different threads.
		if others := oldLanes &^ (lanes & -lanes); others != 0 {
			oldLanes = others
		} else if others := lanes &^ oldLanes; others != 0 {
			lanes = others
		}
	}
	v.conflicts = append(v.conflicts, globalConflict{
		problem: p, old: actor{*old, cluster}, now: actor{v.now, v.warp.cluster.serial}, oldLane: oldLanes.First(), lane: lanes.First(),
		clock: v.clock, first: first, end: end, bytes: bytes.count(),
	})
}

// polledWeakly reports whether the access has raced with a strong write.
func (v *globalVisit) polledWeakly() bool {
	return slices.ContainsFunc(v.conflicts, func(c globalConflict) bool {
		return c.problem == globalRace && c.old.is(strong) && !c.now.is(nonCoherent)
	})
}

// finish logs the problems of the access.
func (v *globalVisit) finish() {
	for i := range v.conflicts {
		c := &v.conflicts[i]
		key := sitePair{c.problem, c.now.site, c.old.site}
		if c.problem.code() == sim.Race {
			// Which of the two came first is luck.
			key.site, key.other = min(key.site, key.other), max(key.site, key.other)
		}
		v.clock = c.clock
		// A warp that has run ahead of the one that waits for it shows no cause, where a repeat may.
		const repeatsTried = 32
		if f := v.found.pairs[key]; f == nil {
			v.found.add(key, v.describe(c))
		} else if f.Fix == unorderedCTAsFix && f.Count < repeatsTried {
			if again := v.describe(c); again.Fix == fault.SyncAfterWait {
				again.Count = f.Count
				*f = *again
			}
		}
		v.found.pairs[key].Count++
	}
}

// globalLog gathers the findings about global memory. One mistake makes many pairs of lines conflict, so the pairs that
// are about one buffer, or that lack order for the same reason, become one finding.
type globalLog struct {
	pairs map[sitePair]*globalFinding
	found []*globalFinding
}

type sitePair struct {
	problem     globalProblem
	site, other siteID
}

// globalFinding is the finding of one pair of sites.
type globalFinding struct {
	sim.Finding
	problem globalProblem
	buffer  uint64
	// cause is the site of the flag or the copy that should have given the order, or 0 if none is known.
	cause siteID
}

func (l *globalLog) add(key sitePair, f *globalFinding) {
	if l.pairs == nil {
		l.pairs = map[sitePair]*globalFinding{}
	}
	l.pairs[key], l.found = f, append(l.found, f)
}

// list gives one finding for each mistake. It is worded for the gravest pair, and one with a known cause if there is any.
func (l *globalLog) list() (list []sim.Finding) {
	rank := func(f *globalFinding) int {
		if f.cause == 0 {
			return 2*int(f.problem) + 1
		}
		return 2 * int(f.problem)
	}
	sorted := slices.SortedStableFunc(slices.Values(l.found), func(a, b *globalFinding) int { return rank(a) - rank(b) })
	// listed has the place in the list of each pair so far.
	var listed []int
	for n, f := range sorted {
		i := slices.IndexFunc(sorted[:n], f.sharesMistake)
		if i < 0 {
			listed, list = append(listed, len(list)), append(list, f.Finding)
			list[len(list)-1].Related = slices.Clone(f.Related)
			continue
		}
		listed = append(listed, listed[i])
		lead := &list[listed[i]]
		lead.Count += f.Count
		addRelated(lead, f.Site)
		addRelated(lead, f.Related[0].Site)
	}
	return list
}

func (f *globalFinding) sharesMistake(other *globalFinding) bool {
	return f.Code == other.Code && (f.buffer == other.buffer || f.cause != 0 && f.cause == other.cause)
}

// addRelated names one more line in a finding, unless it has that line or enough others.
func addRelated(f *sim.Finding, site sim.Site) {
	const mostRelated = 6
	same := func(r sim.Related) bool { return r.File == site.File && r.Line == site.Line }
	if len(f.Related) < mostRelated && !same(sim.Related{Site: f.Site}) && !slices.ContainsFunc(f.Related, same) {
		f.Related = append(f.Related, sim.Related{Site: site, Message: "this line has the problem too"})
	}
}
