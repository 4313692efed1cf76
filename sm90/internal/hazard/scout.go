package hazard

// The clusters of the first wave run side by side, so none of them ends in time to give the others its verdict. The
// checker therefore holds back the first batches while a scout, which is a checker of its own, follows the first cluster
// through them. All that the scout hands over is a clean course, so what is found does not depend on it.

// scout takes batches from a channel until the first cluster has ended, its course proves to be of no use, or it has
// taken the most that it may. It returns them unchecked.
func (k *Checker) scout(batches <-chan *batch, most int) (held []*batch) {
	s := NewChecker(new(*k.names), k.log.Strict)
	s.log.allowsUnwritten = k.log.allowsUnwritten
	slots := 0
	for b := range batches {
		held = append(held, b)
		s.names.Sites = b.sites
		rest := reader{b.records, b.changes}
		for i := range b.briefs {
			e := &b.briefs[i]
			slots = max(slots, int(e.slot)+1)
			if e.slot == 0 && s.isScouting() {
				s.consumeBrief(e, &rest)
			} else {
				rest.skip(e)
			}
		}
		if len(held) == most || !s.isScouting() {
			break
		}
	}
	if found := s.grid.courses.list; len(found) > 0 && found[0].runs*slots <= deferredRuns {
		k.grid.courses.list = found
	}
	return held
}

// isScouting reports whether the first cluster may yet leave a clean course.
func (k *Checker) isScouting() bool {
	return len(k.clusters) == 0 || k.clusters[0].reuse.watchesSteps() && !k.clusters[0].allHaveExited()
}
