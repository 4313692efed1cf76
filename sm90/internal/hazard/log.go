package hazard

import (
	"cmp"
	"slices"

	"github.com/hopsim/hopsim/sim"
)

// Log gathers the findings of a launch. A repeat costs a count, and is never worded.
type Log struct {
	// Strict also reports what PTX forbids and common practice relies on.
	Strict bool
	// allowsUnwritten is set if the front end reports undefined values where they are used.
	allowsUnwritten bool
	// heldBack is set once a finding has been left out for want of Strict.
	heldBack   bool
	notChecked sim.NotChecked
	entries    []entry
	index      map[logKey]int
}

// holdsBack is called on a breach of a strict rule, and reports whether to leave it out. The report then says so.
func (l *Log) holdsBack() bool {
	if !l.Strict && !l.heldBack {
		l.heldBack = true
		l.notChecked.Add("rules of PTX that common code breaks, as this kernel does (--strict)")
	}
	return !l.Strict
}

// looksForStrict reports whether a breach of a strict rule would still change the result.
func (l *Log) looksForStrict() bool { return !l.heldBack }

type entry struct {
	sim.Finding
	problem problem
}

type logKey struct {
	problem     problem
	site, other siteID
}

func (l *Log) add(key logKey, describe func() sim.Finding) {
	i, ok := l.index[key]
	if !ok {
		if l.index == nil {
			l.index = map[logKey]int{}
		}
		i, l.entries = len(l.entries), append(l.entries, entry{describe(), key.problem})
		l.index[key] = i
	}
	l.entries[i].Count++
}

// Findings lists them by kind of problem, and then in order of first occurrence. One wait that misses its phase
// puts a whole pipeline out of step, so the early copies and arrivals that follow from it are folded into its finding.
func (l *Log) Findings() (list []sim.Finding) {
	byProblem := func(a, b entry) int { return cmp.Compare(a.problem, b.problem) }
	root, cause := 0, none
	for _, e := range slices.SortedStableFunc(slices.Values(l.entries), byProblem) {
		switch {
		case e.Code != sim.MissedPhase:
		case cause == none:
			root, cause = len(list), e.problem
		case e.problem > cause && e.problem >= earlyCopy:
			if f := &list[root]; e.Line != f.Line || e.File != f.File {
				if !slices.ContainsFunc(f.Related, func(r sim.Related) bool { return r.Line == e.Line && r.File == e.File }) {
					f.Related = append(f.Related, sim.Related{Site: e.Site, Message: "this line can then meet the wrong phase too"})
				}
			}
			continue
		}
		list = append(list, e.Finding)
	}
	return list
}
