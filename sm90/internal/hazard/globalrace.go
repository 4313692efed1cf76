package hazard

import (
	"github.com/hopsim/hopsim/sm90/internal/record"
	"github.com/hopsim/hopsim/smem"
)

// This file judges one mark against the earlier marks of its line. See the PTX ISA, "Memory Consistency Model".

// excuses is what the newer marks of a line say about the older ones, byte by byte.
type excuses struct {
	// observed has the bytes whose strong writes a read has seen that the current access follows.
	observed byteSet
	// equal has the bytes that the current access knows a write of which changed nothing since the write before.
	equal byteSet
	// changed has the bytes that a newer write has changed.
	changed byteSet
	// ownLanes is the lanes of the current warp that have made such reads or writes.
	ownLanes smem.Lanes
	// lost has the classes of marks that the line no longer has, and which may have given more excuses.
	lost class
}

// check judges the current mark against the history of its line.
func (v *globalVisit) check(l *globalLine) {
	m, head := &v.now, v.shadow.head(l)
	rivals, writes := m.class().rivals(), m.kind.writes()
	if l.lost()&rivals != 0 {
		v.giveUp()
	}
	v.metStrongWrite = v.metStrongWrite || head.forms != 0 || l.lost()&strongWrite != 0
	if writes && (head.classes&weakRead != 0 || head.anyCached) {
		v.outdateL1s(l)
	}
	if head.forms&^m.form() != 0 && v.log.looksForStrict() {
		rivals = anyClass
	}
	excused := excuses{lost: l.lost()}
	open := m.bytes()
	for e, cluster := range v.shadow.marks(l) {
		if e.classes&rivals == 0 || !open.meets(e.written) && !(writes && open.meets(e.read)) {
			return
		}
		bytes := open.and(e.bytes())
		if bytes.empty() {
			continue
		}
		if writes || e.kind.writes() {
			v.judge(&e.mark, cluster, bytes, excused)
		}
		v.pass(&e.mark, cluster, bytes, &excused)
		if e.hides() {
			open = open.without(bytes)
		}
	}
}

// giveUp notes that a mark which the shadow has lost could have changed the verdict.
func (v *globalVisit) giveUp() {
	v.log.notChecked.Add("races with some of the accesses to global memory, which were too many to keep")
}

// pass updates the excuses on the way from one mark to those before it.
func (v *globalVisit) pass(old *mark, cluster uint32, bytes byteSet, excused *excuses) {
	v.work += workOfJudging
	if old.kind.writes() && !old.is(unchanged) {
		excused.equal, excused.changed = excused.equal.without(bytes), excused.changed.or(bytes)
	}
	if !old.excuses() {
		return
	}
	followed := v.followsAnyLane(old, cluster)
	if m := &v.now; v.inProgramOrder(old, cluster) && m.laneBytes == 0 {
		// Lanes that access the same bytes together may each follow a mark of its own.
		excused.ownLanes |= old.lanes
		if m.lanes&^excused.ownLanes == 0 {
			followed = followed.or(old.bytesOf(m.lanes))
		}
	}
	if old.observes() {
		excused.observed = excused.observed.or(followed.and(bytes))
	} else {
		excused.equal = excused.equal.or(followed.and(bytes))
	}
}

// judge notes the problems between the current mark and an earlier one, on some bytes that one of them writes.
func (v *globalVisit) judge(old *mark, cluster uint32, bytes byteSet, excused excuses) {
	m := &v.now
	bothStrong := m.is(strong) && old.is(strong)
	inScope := bothStrong && v.includes(min(m.scope, old.scope), old, cluster)
	if inScope && (m.form() == old.form() || m.kind.atomic() && old.kind.atomic() && !m.kind.byTMA() && !old.kind.byTMA()) {
		return
	}
	if m.kind == mapRead && v.mapAcquired && !old.kind.byTMA() {
		return
	}
	note := func(p globalProblem, bytes byteSet) {
		if !bytes.empty() {
			v.note(p, old, cluster, bytes)
		}
	}
	unordered := bytes.and(v.unordered(old, cluster))
	inOrder, narrow := bytes.without(unordered), byteSet{}
	if old.kind.writes() && cluster == v.warp.cluster.serial && !v.sameCTA(old, cluster) {
		narrow = inOrder.and(v.unknown(old, cluster, published))
		inOrder, unordered = inOrder.without(narrow), unordered.or(narrow)
	}
	if old.is(strong) && old.kind.writes() && !m.is(nonCoherent) {
		unordered = unordered.without(excused.observed)
		if excused.lost&observing != 0 && !unordered.empty() {
			unordered = byteSet{}
			v.giveUp()
		}
	}
	switch {
	case unordered.empty():
	case !bothStrong:
		if p := v.unorderedProblem(old, cluster); p != globalRace {
			note(p, unordered)
			break
		}
		harmless := unordered.and(v.harmless(old, cluster, excused))
		note(sameValue, harmless)
		unordered = unordered.without(harmless)
		if m.is(nonCoherent) {
			note(globalRace, unordered)
			break
		}
		shuffled := unordered.without(narrow).without(v.unknown(old, cluster, exchanged))
		note(onlyExchanged, shuffled)
		unordered = unordered.without(shuffled)
		unacquired := unordered.without(old.bytesOf(v.unreleased(old, cluster)))
		note(globalRace, unordered.without(unacquired))
		stale := unacquired.and(v.staleInL1(old))
		note(staleL1, stale)
		note(noAcquire, unacquired.without(stale))
		inOrder = inOrder.or(unacquired.without(stale))
	case !inScope:
		note(narrowAtomic, unordered)
	case m.kind.byTMA() != old.kind.byTMA():
		note(mixedProxies, unordered)
	default:
		note(partialOverlap, unordered)
	}
	if inOrder.empty() {
		return
	}
	switch {
	case m.is(nonCoherent) && old.is(unchanged):
		note(sameValue, inOrder)
	case m.is(noAllocate):
		note(readOnlyUncached, inOrder)
	case m.is(nonCoherent):
		note(readOnlyAfterWrite, inOrder)
	case old.is(nonCoherent):
		note(readOnlyBeforeWrite, inOrder)
	case !m.kind.byTMA() || old.kind.byTMA():
	case m.kind == mapRead:
		note(unfencedMap, inOrder)
	case bothStrong && inScope:
		note(mixedProxies, inOrder.and(v.unknown(old, cluster, fencedGlobal)))
	case old.kind.writes():
		note(copyAfterWrite, inOrder.and(v.unknown(old, cluster, fencedGlobal)))
	default:
		note(copyAfterRead, inOrder.and(v.unknown(old, cluster, fencedGlobal)))
	}
}

// unorderedProblem is the problem of two accesses that nothing orders, and that are not both strong.
func (v *globalVisit) unorderedProblem(old *mark, cluster uint32) globalProblem {
	read, write := old, &v.now
	if old.kind.writes() {
		read, write = write, read
	}
	switch {
	case read.is(nonCoherent):
	case old.kind.writes() && v.sameCTA(old, cluster) && v.followsGroupRead(old, cluster, ordered) && v.followsGroupRead(old, cluster, released):
		return afterOwnStore
	case read.kind.writes():
	case write.is(selects), write.is(strong) && read.kind == threadLoad && read.is(bypassesL1):
		return oldOrNew
	case old.kind == mapRead && v.followsGroupRead(old, cluster, ordered):
		return mapUnderLoad
	}
	return globalRace
}

func (v *globalVisit) followsGroupRead(old *mark, cluster uint32, l layer) bool {
	return old.groupRead.time != 0 && v.knows(l, cluster, old.groupRead).missing(old.groupRead.time, old.lanes) == 0
}

// harmless gives the bytes in which either order of an earlier mark and the current one has the same outcome.
func (v *globalVisit) harmless(old *mark, cluster uint32, excused excuses) byteSet {
	m := &v.now
	// What memory holds is the earlier write's value only where nothing has changed it since.
	current := wholeLine
	if old.kind.writes() {
		current = current.without(excused.changed)
	}
	switch {
	case m.kind.writes() && old.kind.writes() && (m.kind.atomic() || old.kind.atomic()):
		return byteSet{}
	case m.is(unchanged):
		return current
	case !m.kind.writes() && old.is(unchanged):
		return wholeLine
	case !m.kind.writes() && old.kind.atomic():
		return byteSet{}
	case !m.kind.writes() && excused.lost&repeating != 0:
		v.giveUp()
		return wholeLine
	case !m.kind.writes():
		// It is enough to follow one of the threads that wrote the same value.
		return excused.equal.or(v.followsAnyLane(old, cluster))
	}
	// Whole elements are compared, since two different values have many bytes in common.
	var same byteSet
	first, end := max(m.first, old.first), min(m.end, old.end)
	step := end - first
	if m.laneBytes != 0 {
		step = min(step, m.laneBytes)
	}
	for at := first; at < end && v.changes != nil; at += step {
		from, to := at-m.first, min(at+step, end)-m.first
		if !v.changes.Any(v.firstChange+int(from), int(to-from)) {
			same = same.or(byteRange(m.first+from, m.first+to))
		}
	}
	return same.and(current)
}

func (v *globalVisit) sameCTA(old *mark, cluster uint32) bool {
	c := v.warp.cluster
	return cluster == c.serial && (len(c.ctas) == 1 || c.warps[old.warp].rank == v.warp.rank)
}

// includes reports whether a scope holds both the current thread and that of an earlier mark.
func (v *globalVisit) includes(scope record.Scope, old *mark, cluster uint32) bool {
	return scope == record.GPUScope || scope == record.ClusterScope && cluster == v.warp.cluster.serial || v.sameCTA(old, cluster)
}

// knows gives what a layer of the current clock has of a tick's component.
func (v *globalVisit) knows(l layer, cluster uint32, t tick) known {
	if cluster == v.warp.cluster.serial {
		return v.clock.of[l].at(int(t.component))
	}
	return v.clock.others.at(l, cluster).at(int(t.component))
}

// unknownLanes gives the lanes of an earlier mark whose end a layer does not have, and unknown their bytes.
func (v *globalVisit) unknownLanes(old *mark, cluster uint32, l layer) smem.Lanes {
	return v.knows(l, cluster, old.done).missing(old.done.time, old.lanes)
}

func (v *globalVisit) unknown(old *mark, cluster uint32, l layer) byteSet {
	return old.bytesOf(v.unknownLanes(old, cluster, l))
}

// inProgramOrder reports whether an earlier mark and the current one are ordered where they are of one lane.
// A bulk store is judged when it lands, and the clock of its issue has its own thread's past.
func (v *globalVisit) inProgramOrder(old *mark, cluster uint32) bool {
	m := &v.now
	sameWarp := cluster == v.warp.cluster.serial && old.warp == m.warp
	return sameWarp && (!old.kind.asynchronous() || v.clock.ownsTick(old.done)) && !(m.kind.byTMA() && m.kind.writes())
}

// unordered gives the bytes of an earlier mark that do not happen before the current one.
func (v *globalVisit) unordered(old *mark, cluster uint32) byteSet {
	m := &v.now
	missing := v.unknownLanes(old, cluster, ordered)
	set := old.bytesOf(missing)
	if missing&m.lanes == 0 || !v.inProgramOrder(old, cluster) {
		return set
	}
	if m.laneBytes != 0 && m.laneBytes == old.laneBytes && int(m.first)-int(old.first) == (m.lanes.First()-old.lanes.First())*int(m.laneBytes) {
		// Each lane has the bytes that it had before.
		return set.without(m.bytes())
	}
	for l := range (missing & m.lanes).All() {
		if lane := smem.Lanes(1) << l; (old.laneBytes != 0 || missing == lane) && (m.laneBytes != 0 || m.lanes == lane) {
			set = set.without(old.bytesOf(lane).and(m.bytesOf(lane)))
		}
	}
	return set
}

// unreleased gives the lanes of an earlier mark that are not known to lie behind a release that reaches this thread.
func (v *globalVisit) unreleased(old *mark, cluster uint32) smem.Lanes {
	switch {
	case v.sameCTA(old, cluster):
		return v.unknownLanes(old, cluster, flushed) & v.unknownLanes(old, cluster, released)
	case cluster == v.warp.cluster.serial:
		return v.unknownLanes(old, cluster, published)
	}
	return v.unknownLanes(old, cluster, released)
}

// followsAnyLane gives the bytes in which the current mark follows at least one lane of an earlier one.
func (v *globalVisit) followsAnyLane(old *mark, cluster uint32) byteSet {
	missing := v.unknownLanes(old, cluster, ordered)
	if old.observes() {
		missing &= v.unreleased(old, cluster)
	}
	set := old.bytesOf(^missing).or(old.bytes().without(v.unordered(old, cluster)))
	if old.laneBytes == 0 && v.inProgramOrder(old, cluster) {
		// Each lane that was among the earlier ones follows itself.
		set = set.or(v.now.bytes().without(v.now.bytesOf(^old.lanes)))
	}
	return set
}
