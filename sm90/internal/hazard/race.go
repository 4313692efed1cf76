package hazard

import "github.com/hopsim/hopsim/smem"

// This file judges one word of one access against the earlier accesses in that word's history.

// examine checks the current word against its history, and then adds the access to that history.
func (v *visit) examine(c *cell) {
	a := v.access
	if (c.writes == nil || v.bytes&^c.writes.covered != 0) && (!a.kind.writes() || a.kind == Atomic && !v.clears) && !v.cluster.log.allowsUnwritten {
		v.note(uninitialized, a, 0)
	}
	benign, repeats := false, false
	if !v.harmless(c.writes) {
		benign, repeats = v.checkWrites(c.writes, c.writeLane)
	}
	if !a.kind.writes() {
		if o := v.cluster.offPeriod; o != nil && len(o.tiles) > 0 && c.writes != nil {
			o.noteRead(a, c.writes.access)
		}
		c.reads, c.readLane = v.push(c.reads, c.readLane, false), v.lane
		return
	}
	if !repeats && !v.harmless(c.reads) {
		v.checkReads(c.reads, c.readLane)
	}
	switch {
	case benign || a.strong:
		// An unordered access that is no race is still one that a later access can race with.
		c.writes = v.push(c.writes, c.writeLane, repeats)
	case v.bytes == wholeWord:
		c.writes, c.reads = v.node(recipe{}), nil
	default:
		c.writes = v.node(recipe{next: c.writes, laneToNext: c.writeLane - v.lane})
		if c.reads != nil && c.reads.covered&^v.bytes == 0 {
			c.reads = nil
		}
	}
	c.writeLane = v.lane
}

// harmless reports whether a history is already known to have no conflict.
func (v *visit) harmless(n *node) bool {
	return n == nil || n.harmlessFor == v.stamp || n.allStrong && v.access.strong
}

// checkWrites goes through the writes whose bytes the access may meet. It reports whether one of them is unordered
// but no race, and whether that is because the access stores the same value.
func (v *visit) checkWrites(first *node, lane uint8) (benign, repeats bool) {
	a := v.access
	open, allHarmless := v.bytes, true
	for n := first; n != nil; n, lane = n.next, lane+n.laneToNext {
		if n.bytes&open == 0 {
			allHarmless = false
			continue
		}
		lanes := n.lanes << (lane % 32)
		p, anyLanes := v.judge(n.access, lanes)
		v.unrepeatable = v.unrepeatable || p != none
		v.cluster.reuse.particular = v.cluster.reuse.particular || p != none
		allHarmless = allHarmless && anyLanes
		switch {
		case p == none:
		case p == race && a.strong && n.access.strong:
			benign = true
		case p == race && v.storesSame(n):
			benign, repeats = true, true
		case p == race && !a.kind.writes() && v.followsEqualWrite(first, n, lane):
		default:
			v.note(p, n.access, lanes)
		}
		if !n.repeats && !n.access.strong {
			open &^= n.bytes
		}
	}
	if allHarmless {
		first.harmlessFor = v.stamp
	}
	return benign, repeats
}

// storesSame reports whether the access is a store of the very bytes that an earlier one of its kind left.
func (v *visit) storesSame(n *node) bool {
	if v.data == nil || v.access.kind != n.access.kind || v.access.kind == Atomic {
		return false
	}
	first, count := span(v.bytes & n.bytes)
	return v.data.Repeats(int(v.lane), int(v.address&^(wordBytes-1)+first-v.start), int(count))
}

// followsEqualWrite reports whether a read follows one of several writes that all stored one value: it then
// reads that value whatever the others do.
func (v *visit) followsEqualWrite(first, at *node, lane uint8) bool {
	for n := first; n != at; n = n.next {
		lane -= n.laneToNext
	}
	found := false
	for n := first; n != nil; n, lane = n.next, lane+n.laneToNext {
		if p, _ := v.judge(n.access, n.lanes<<(lane%32)); p == none && v.bytes&^n.bytes == 0 {
			found = true
		}
		// Of lanes that stored together, the reader may be one.
		found = found || n.access.warp == v.access.warp && !n.access.kind.asynchronous() && v.lanes&^(n.lanes<<(lane%32)) == 0
		if n == at {
			at = nil
		}
		if !n.repeats {
			if at == nil {
				break
			}
			found = false
		}
	}
	return found
}

// checkReads goes through the reads that a write may overtake.
func (v *visit) checkReads(first *node, lane uint8) {
	allHarmless := true
	for n := first; n != nil && n.harmlessFor != v.stamp; n, lane = n.next, lane+n.laneToNext {
		lanes := n.lanes << (lane % 32)
		p, anyLanes := v.judge(n.access, lanes)
		allHarmless = allHarmless && anyLanes
		if p != none && n.bytes&v.bytes != 0 && !(v.access.strong && n.access.strong) {
			v.note(p, n.access, lanes)
		}
	}
	if allHarmless {
		first.harmlessFor = v.stamp
	}
}

// judge gives the problem between an earlier access by some lanes and this one, were they to conflict.
// AnyLanes is set if there would be none for any lanes of either access.
func (v *visit) judge(old *access, lanes smem.Lanes) (p problem, anyLanes bool) {
	v.cluster.grid.work += workOfJudging
	a := v.access
	if old.kind == barrierInit && a.kind != barrierInit {
		// Nothing need order the access with the barrier's inval.
		v.cluster.reuse.particular = true
		if old.completes.barrier.live {
			return liveBarrier, false
		}
	}
	ok, anyLanes := v.follows(old, lanes, ordered)
	if !ok {
		// The warp that read is known to have gone on, but not these lanes of it.
		if old.kind == Load && old.warp != a.warp && old.time <= v.clock.of[ordered].at(old.warp.id).some {
			return laneRace, false
		}
		return race, false
	}
	var needed layer
	strict := false
	switch {
	case a.misreads(old):
		return misread, false
	case a.kind.asyncProxy() && !old.kind.asyncProxy():
		needed = fenced
		p, strict = v.proxyRule(old)
		if strict && !v.cluster.log.looksForStrict() {
			return none, anyLanes
		}
		if old.kind.asynchronous() && old.waited == 0 {
			// The fence would follow the barrier's phase.
			if b := old.completes.barrier; v.clock.of[fenced].at(b.component).all > old.completes.number || strict && v.cluster.log.holdsBack() {
				p = none
			}
			return p, anyLanes && p == none
		}
	case old.remote && old.kind == Store && !a.kind.writes() && old.warp.rank != a.warp.rank:
		p, needed = narrowScope, published
	}
	if p == none {
		return none, anyLanes
	}
	k := v.clock.of[needed].at(old.warp.id)
	v.unrepeatable = v.unrepeatable || old.time > k.all
	if k.missing(old.time, lanes) == 0 {
		return none, anyLanes && old.time <= k.all
	}
	if strict && v.cluster.log.holdsBack() {
		return none, anyLanes
	}
	return p, false
}

// proxyRule is what it means if no proxy fence stands between a generic access and this asynchronous one, and whether
// that is a strict rule.
func (v *visit) proxyRule(old *access) (p problem, strict bool) {
	strict = old.kind == StoreAsync || old.kind == CpAsync && v.access.kind == MatrixRead
	switch {
	case old.kind == barrierInit:
		return none, false
	case !old.kind.writes():
		return unfencedRead, true
	case v.access.kind.writes():
		return unfencedOverwrite, strict
	}
	return unfencedWrite, strict
}

// follows reports whether an earlier access by some lanes is over, as far as a layer of the clock tells.
// AnyLanes is set if the answer is yes for any lanes of either access.
func (v *visit) follows(old *access, lanes smem.Lanes, l layer) (ok, anyLanes bool) {
	if old.kind.asynchronous() {
		if b := old.completes.barrier; b != nil && v.clock.of[l].at(b.component).all > old.completes.number {
			return true, true
		}
		v.unrepeatable = v.unrepeatable || old.waited != 0 && old.waited != smem.AllLanes && !old.kind.asyncProxy()
		if lanes&^old.waited != 0 {
			return false, false
		}
	}
	k := v.clock.of[l].at(old.warp.id)
	if old.time <= k.all {
		return true, !old.kind.asynchronous() || old.waited == smem.AllLanes || old.kind.asyncProxy()
	}
	missing := k.missing(old.time, lanes)
	v.unrepeatable = v.unrepeatable || old.time <= k.some || old.kind.asyncProxy()
	return missing == 0 || old.warp == v.access.warp && missing == v.lanes && v.lanes&(v.lanes-1) == 0, false
}
