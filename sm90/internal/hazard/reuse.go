package hazard

import "slices"

// Most clusters do with their shared memory just what an earlier one did, and can have its verdict.
//
// A cluster that is checked in full may note its course. If it ends with no finding, and nothing in its verdict came
// from the values that it stored or from the order in which its warps happened to run, the course is known to be clean.
// A later cluster compares each of its steps with a clean course, and puts off its visits to the shadow for as long
// as they agree. If it takes all of the course's steps, the visits are never made. Otherwise it catches up: it makes
// them in the order in which they came, and is checked in full from there on.
//
// Only the shadow of shared memory is spared. Clocks, barriers and global memory are followed for every cluster.

const (
	// keptCourses is enough for the inside of a grid of tiles, two of its edges and their corner.
	keptCourses = 4
	// notingClusters is how many clusters may note their courses at once.
	notingClusters = 2
	// courseBytes bounds one course, and deferredRuns the runs of steps that all resident clusters may have put off.
	courseBytes  = 16 << 20
	deferredRuns = 1 << 20
)

// cleanCourses is what the clusters of a launch know of each other's verdicts.
type cleanCourses struct {
	// list has the newest last.
	list []*course
	// noting counts the clusters that note a course. None begins to once a course has been tooLong.
	noting  int
	tooLong bool
	// reused counts the clusters that have had an earlier one's verdict.
	reused int
}

// reuse is one cluster's part in that.
type reuse struct {
	// inFull is set once the cluster has left all clean courses. Until then its shadows are those of an earlier cluster.
	inFull bool
	// followed is the course that it has kept to so far, or nil before its first step. Taken counts its steps by stream.
	followed *course
	taken    []int32
	deferred []deferredRun
	// superseded has, for each deferred advance, the progress that it replaced.
	superseded []progress

	// noted is its own course, or nil if it is not noting that.
	noted *course
	// particular is set once its verdict holds for itself alone.
	particular bool
}

// deferredRun is steps that have been put off, which one warp took with no other step of the cluster between them.
type deferredRun struct {
	// steps is a part of a course's stream, or nil for an advance.
	steps []step
	// access is nil if the steps and after say all that there is to say of them. Otherwise there is only one.
	access *access
	after  phase
}

// beginCourse starts on the cluster's steps.
func (c *Cluster) beginCourse() {
	r := &c.reuse
	clear(r.taken)
	*r = reuse{taken: r.taken, deferred: r.deferred[:0], superseded: r.superseded[:0]}
}

// watchesSteps reports whether putsOff must be told of the cluster's steps.
func (r *reuse) watchesSteps() bool { return !r.inFull || r.noted != nil }

// putsOff takes the cluster's next step, and reports whether it has been put off. If not, the shadows are up to date.
func (c *Cluster) putsOff(s *step, d deferredRun) bool {
	r := &c.reuse
	if !r.inFull {
		if c.follow(s) {
			if s.action == advance {
				r.taken[s.stream]++
			} else {
				r.putOff(int(s.stream), d.access, d.after)
			}
			return true
		}
		c.catchUp()
		c.beginNoting()
	}
	if r.noted == nil {
		return false
	}
	r.noted.add(s)
	r.taken[s.stream]++
	// Strong accesses need no order, so which of them comes first can decide whether one reads unwritten bytes.
	r.particular = r.particular || s.strong && s.kind != barrierInit
	if courses := &c.grid.courses; r.noted.bytes > courseBytes || r.noted.runs*len(c.grid.resident) > deferredRuns {
		courses.tooLong = true
		c.endNoting()
	} else if r.particular {
		c.endNoting()
	}
	return false
}

// putOff takes the next step of one of the followed course's streams.
func (r *reuse) putOff(stream int, a *access, after phase) {
	steps, i := r.followed.streams[stream], int(r.taken[stream])
	r.taken[stream]++
	if n := len(r.deferred); n > 0 && a == nil && i > 0 {
		last := &r.deferred[n-1]
		if taken := len(last.steps); last.access == nil && last.after == after && &last.steps[taken-1] == &steps[i-1] {
			last.steps = steps[i-taken : i+1]
			return
		}
	}
	r.deferred = append(r.deferred, deferredRun{steps[i : i+1], a, after})
}

// repeatsStep is the short way of putsOff for the commonest step: an evenly spaced load or store by lanes that all know
// the same, which the followed course has next. It reports whether the access is one, and otherwise does nothing.
func (w *Warp) repeatsStep(e *brief, kind Kind) bool {
	c, r := w.cluster, &w.cluster.reuse
	if r.inFull || r.followed == nil || len(w.views) != 1 || e.lanes&^w.views[0].lanes != 0 || !c.mayFollow() {
		return false
	}
	stream, i := r.followed.streams[w.id], int(r.taken[w.id])
	if i == len(stream) {
		return false
	}
	s := &stream[i]
	if p := &s.plain; p.base != uint32(e.base) || p.stride != uint32(e.stride) || p.site != e.site || p.time != w.time ||
		p.lanes != e.lanes || p.widthBytes != e.widthBytes || p.kind != kind || p.rank != uint16(e.rank) ||
		!w.views[0].clock.matches(s.views[0].clock) {
		return false
	}
	r.putOff(w.id, nil, w.waited)
	return true
}

// advanced follows a change in the progress of an asynchronous access.
func (c *Cluster) advanced(a *access, before progress) {
	r := &c.reuse
	if !r.watchesSteps() {
		return
	}
	// Nothing need order another warp's access with a second change, so it may see the access before or after that.
	r.particular = r.particular || before.waited != 0 || before.completes.barrier != nil
	if !r.inFull {
		// This comes first, so that catching up now would undo the change too.
		r.deferred, r.superseded = append(r.deferred, deferredRun{access: a}), append(r.superseded, before)
	}
	s := step{stepKey: keyOf(a, advance, 0)}
	s.base = uint32(a.place)
	c.putsOff(&s, deferredRun{})
}

// follow reports whether a step comes next in a clean course that also has all of the cluster's steps so far. That course
// is then the followed one.
func (c *Cluster) follow(s *step) bool {
	r := &c.reuse
	if !c.mayFollow() {
		return false
	}
	if r.followed != nil && r.followed.hasNext(s, r.taken) {
		return true
	}
	for _, other := range slices.Backward(c.grid.courses.list) {
		if other != r.followed && other.hasNext(s, r.taken) && other.beginsLike(r.followed, r.taken) {
			r.followed = other
			return true
		}
	}
	return false
}

// mayFollow is false if there are off-period tiles, whose judgement learns from the visits. It is false for the first
// cluster too, because the scout has seen that, but has kept to itself whether it breaks a strict rule. And it is
// false once the cluster has put off twice its share, as it may if its warps take turns more often than the course's did.
func (c *Cluster) mayFollow() bool {
	return c.serial != 0 && (c.offPeriod == nil || len(c.offPeriod.tiles) == 0) && len(c.reuse.deferred)*len(c.grid.resident) < 2*deferredRuns
}

// catchUp makes the visits that have been put off. Each sees the asynchronous accesses as far on as they were then.
func (c *Cluster) catchUp() {
	r := &c.reuse
	r.inFull = true
	c.resetShadows()
	advances := len(r.superseded)
	for _, d := range slices.Backward(r.deferred) {
		if d.steps == nil {
			advances--
			d.access.progress, r.superseded[advances] = r.superseded[advances], d.access.progress
		}
	}
	for _, d := range r.deferred {
		if d.steps == nil {
			d.access.progress = r.superseded[advances]
			advances++
		}
		for i := range d.steps {
			c.makeVisit(&d.steps[i], d.access, d.after)
		}
	}
	r.deferred, r.superseded = nil, nil
}

func (c *Cluster) resetShadows() {
	if c.visit == nil {
		c.visit, c.arena = new(visit), make([]access, 0, 4*len(c.warps))
		for rank := range c.ctas {
			c.ctas[rank].shadow = make(shadow, c.sharedLines)
		}
	}
	clear(c.visit.made[:])
	for rank := range c.ctas {
		c.ctas[rank].shadow.reset()
	}
}

// makeVisit makes one that was put off. It needs no data, because the visits of a clean course compared none.
func (c *Cluster) makeVisit(s *step, a *access, after phase) {
	if a == nil {
		a = c.allocate()
		*a = access{warp: &c.warps[s.stream], progress: progress{time: s.time}, site: s.site, kind: s.kind, after: after}
	}
	if s.action == visitRanges {
		c.visitRanges(a, int(s.rank), s.views[0], s.ranges)
		return
	}
	x := Access{Kind: s.kind, Rank: int(s.rank), WidthBytes: int(s.widthBytes), Offsets: s.offsets, Base: s.base, Stride: s.stride}
	c.visitLanes(a, &x, s.views)
}

func (c *Cluster) beginNoting() {
	if r, courses := &c.reuse, &c.grid.courses; courses.noting < notingClusters && !courses.tooLong {
		r.noted = r.followed.beginning(r.taken)
		courses.noting++
	}
}

func (c *Cluster) endNoting() {
	c.reuse.noted = nil
	c.grid.courses.noting--
}

// endCourse settles the verdict of a cluster that will take no more steps. It may be called more than once.
func (c *Cluster) endCourse() {
	r, courses := &c.reuse, &c.grid.courses
	if !r.inFull && r.followed != nil {
		if r.tookAllOf(r.followed) || slices.ContainsFunc(courses.list, r.tookAllOf) {
			courses.reused++
		} else {
			// What a cluster leaves out can be a mistake too.
			c.catchUp()
			c.beginNoting()
		}
		r.followed = nil
	}
	if r.noted == nil {
		return
	}
	r.followed = r.noted
	if !r.particular && !slices.ContainsFunc(courses.list, r.tookAllOf) {
		courses.list = append(courses.list[max(len(courses.list)+1-keptCourses, 0):], r.noted)
	}
	c.endNoting()
}

// tookAllOf reports whether the cluster's steps are just those of a course.
func (r *reuse) tookAllOf(c *course) bool {
	for i, n := range r.taken {
		if int(n) != len(c.streams[i]) {
			return false
		}
	}
	return c == r.followed || c.beginsLike(r.followed, r.taken)
}
