package hazard

// The clusters of the first wave run side by side, so none of them ends in time to give the others its verdict. The
// checker therefore stays some batches behind a scout, which is a checker of its own that follows only the first cluster.
// All that the scout hands over is the part of a course that it has found clean, so what is found does not depend on it.

// leastScoutedSlots is how many clusters must run at once for a long one to be worth checking twice.
const leastScoutedSlots = 4

type scout struct {
	// checker is nil once the scout has no more to do.
	checker *Checker
	// clean is the first cluster's course so far. It is among the courses, and grows there.
	clean   *course
	courses *cleanCourses
	// slots counts the clusters that have run at once.
	slots int
}

func newScout(k *Checker) *scout {
	s := &scout{checker: NewChecker(new(*k.names), k.log.Strict), courses: &k.grid.courses}
	s.checker.log.allowsUnwritten, s.checker.grid.actors = k.log.allowsUnwritten, k.grid.actors
	return s
}

func (s *scout) isDone() bool { return s.checker == nil }

// follow takes the next batch. It is told whether the checker must now begin, even if the first cluster has not ended.
func (s *scout) follow(b *batch, checkerBegins bool) {
	k := s.checker
	k.names.Sites = b.sites
	rest := reader{b.records, b.changes}
	for i := range b.briefs {
		e := &b.briefs[i]
		s.slots = max(s.slots, int(e.slot)+1)
		if e.slot == 0 && k.isScouting() {
			k.consumeBrief(e, &rest)
		} else {
			rest.skip(e)
		}
	}
	found := k.firstCleanCourse()
	fits := found == nil || found.runs*s.slots <= deferredRuns
	if found != nil && fits {
		s.handOver(found)
	}
	pays := found != nil && found.costly && s.slots >= leastScoutedSlots
	if !fits || !k.isScouting() || checkerBegins && !pays {
		s.checker = nil
	}
}

func (s *scout) handOver(found *course) {
	if s.clean == nil {
		s.clean = new(course)
		s.courses.list = append(s.courses.list, s.clean)
	}
	// The scout adds a step before it has judged it, so the checker has its own idea of where each stream ends.
	streams := append(s.clean.streams[:0], found.streams...)
	*s.clean = *found
	s.clean.streams = streams
}

// isScouting reports whether the first cluster may yet add to a clean course.
func (k *Checker) isScouting() bool {
	return len(k.clusters) == 0 || k.clusters[0].reuse.watchesSteps() && !k.clusters[0].allHaveExited()
}

// firstCleanCourse gives all steps of the first cluster so far, or nil if it has none or its verdict is particular.
func (k *Checker) firstCleanCourse() *course {
	switch list := k.grid.courses.list; {
	case len(list) > 0:
		return list[0]
	case len(k.clusters) == 0 || k.clusters[0].reuse.particular:
		return nil
	}
	return k.clusters[0].reuse.noted
}
