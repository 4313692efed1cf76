package hazard

import "github.com/hopsim/hopsim/smem"

// visit is an access on its way through the words that it touches.
type visit struct {
	cluster *Cluster
	access  *access
	rank    int
	data    Data
	writes  bool
	clears  bool
	// clock is what the lanes at hand know, and stamp stands for it in node.cleared.
	clock *clock
	stamp uint32

	// The word at hand: who touches it, and where. Start is the lane's first address, and spanBytes is set if
	// the cell stands for more than a word.
	lane           uint8
	lanes          smem.Lanes
	address, start uint32
	bytes          uint8
	spanBytes      uint32

	memo memo
	// particular is set if what happened to the word at hand depends on its very lanes, bytes or values.
	particular bool

	// made remembers recent nodes, by what they were made from.
	made      [64]madeNode
	conflicts []conflict
	sharers   [32]smem.Lanes
}

type madeNode struct {
	access *access
	from   recipe
	node   *node
}

type recipe struct {
	next          *node
	lanes         smem.Lanes
	toNext, bytes uint8
	repeats       bool
}

func (c *Cluster) beginVisit(a *access, rank int) *visit {
	v := &c.visit
	v.cluster, v.access, v.rank, v.data, v.conflicts = c, a, rank, nil, v.conflicts[:0]
	v.writes = a.kind.writes()
	return v
}

func (v *visit) look(c *clock) {
	v.clock, v.memo.bytes = c, 0
	v.stamp++
}

// touchLines visits whole lines. While there is no conflict, a line with the history of the one before gets its outcome too.
func (v *visit) touchLines(lines []line) {
	var before cell
	plain := false
	for i := range lines {
		l := &lines[i]
		if simple := !l.split && l.atomics == nil; plain && simple && l.whole == before {
			l.whole, v.address = lines[i-1].whole, v.address+lineBytes
		} else {
			before = l.whole
			v.touchLine(l)
			plain = simple && len(v.conflicts) == 0
		}
	}
}

func (v *visit) touchLine(l *line) {
	v.bytes = wholeWord
	v.checkAtomics(l, 1<<lineWords-1)
	if !l.split {
		v.spanBytes = lineBytes
		v.touch(&l.whole)
		v.address, v.spanBytes = v.address+lineBytes, 0
		return
	}
	alike := true
	for i := range l.words {
		c := &l.words[i]
		v.touch(c)
		if c.reads == nil {
			c.readLane = 0
		}
		v.address += wordBytes
		alike = alike && *c == l.words[0]
	}
	if alike {
		l.whole, l.split = l.words[0], false
	}
}

// examine is touch without the memo.
func (v *visit) examine(c *cell) {
	a := v.access
	if (c.writes == nil || v.bytes&^c.writes.covered != 0) && (!a.kind.writes() || a.kind == Atomic && !v.clears) {
		v.note(uninitialized, a, 0)
	}
	benign, repeats := false, false
	if !v.harmless(c.writes) {
		benign, repeats = v.checkWrites(c.writes, c.writeLane)
	}
	if !a.kind.writes() {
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
		c.writes = v.node(recipe{next: c.writes, toNext: c.writeLane - v.lane})
		if c.reads != nil && c.reads.covered&^v.bytes == 0 {
			c.reads = nil
		}
	}
	c.writeLane = v.lane
}

// harmless reports whether a history is already known to hold no conflict.
func (v *visit) harmless(n *node) bool {
	return n == nil || n.cleared == v.stamp || n.allStrong && v.access.strong
}

// checkWrites goes through the writes whose bytes the access may meet. It reports whether one of them is unordered
// but no race, and whether that is because the access stores the same value.
func (v *visit) checkWrites(first *node, lane uint8) (benign, repeats bool) {
	a := v.access
	open, forAll := v.bytes, true
	for n := first; n != nil; n, lane = n.next, lane+n.toNext {
		if n.bytes&open == 0 {
			forAll = false
			continue
		}
		lanes := n.lanes << (lane % 32)
		p, general := v.judge(n.access, lanes)
		v.particular = v.particular || p != none
		forAll = forAll && general
		switch {
		case p == none:
		case p == race && a.strong && n.access.strong:
			benign = true
		case p == race && v.storesSame(n):
			benign, repeats = true, true
		case p == race && !a.kind.writes() && v.anyTwinOrdered(first, n, lane):
		default:
			v.note(p, n.access, lanes)
		}
		if !n.repeats && !n.access.strong {
			open &^= n.bytes
		}
	}
	if forAll {
		first.cleared = v.stamp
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

// anyTwinOrdered reports whether a read follows one of several writes that all stored one value: it then
// reads that value whatever the others do.
func (v *visit) anyTwinOrdered(first, at *node, lane uint8) bool {
	for n := first; n != at; n = n.next {
		lane -= n.toNext
	}
	found := false
	for n := first; n != nil; n, lane = n.next, lane+n.toNext {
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

func (v *visit) checkReads(first *node, lane uint8) {
	forAll := true
	for n := first; n != nil && n.cleared != v.stamp; n, lane = n.next, lane+n.toNext {
		lanes := n.lanes << (lane % 32)
		p, general := v.judge(n.access, lanes)
		forAll = forAll && general
		if p != none && n.bytes&v.bytes != 0 && !(v.access.strong && n.access.strong) {
			v.note(p, n.access, lanes)
		}
	}
	if forAll {
		first.cleared = v.stamp
	}
}

// judge gives the problem between an earlier access by some lanes and this one, were they to conflict.
// General is set if there is none, whichever lanes either has.
func (v *visit) judge(old *access, lanes smem.Lanes) (p problem, general bool) {
	a := v.access
	if old.kind == barrierInit && a.kind != barrierInit && old.completes.barrier.live {
		return liveBarrier, false
	}
	ok, general := v.follows(old, lanes, ordered)
	if !ok {
		// The warp that read is known to have gone on, but not these lanes of it.
		if old.kind == Load && old.warp != a.warp && old.time <= v.clock.of[ordered].at(old.warp.id).some {
			return laneRace, false
		}
		return race, false
	}
	var needed layer
	switch {
	case a.misreads(old):
		return misread, false
	case a.kind.asyncProxy() && !old.kind.asyncProxy():
		p, needed = v.proxyRule(old), fenced
		if old.kind.asynchronous() && old.waited == 0 {
			// The fence would follow the barrier's phase.
			if b := old.completes.barrier; v.clock.of[fenced].at(b.component).all > old.completes.number {
				p = none
			}
			return p, general && p == none
		}
	case old.remote && old.kind == Store && !a.kind.writes() && old.warp.rank != a.warp.rank:
		p, needed = narrowScope, published
	}
	if p == none {
		return none, general
	}
	k := v.clock.of[needed].at(old.warp.id)
	v.particular = v.particular || old.time > k.all
	if k.missing(old.time, lanes) == 0 {
		return none, general && old.time <= k.all
	}
	return p, false
}

// proxyRule is what it means if no proxy fence stands between a generic access and this asynchronous one.
func (v *visit) proxyRule(old *access) problem {
	strict := v.cluster.log.Strict
	switch {
	case !old.kind.writes() && strict:
		return unfencedRead
	case !old.kind.writes(), old.kind == barrierInit, old.kind == StoreAsync && !strict,
		old.kind == CpAsync && v.access.kind == MatrixRead && !strict:
		return none
	case v.access.kind.writes():
		return unfencedOverwrite
	}
	return unfencedWrite
}

// follows reports whether an earlier access by some lanes is over, as far as a layer of the clock tells.
// General is set if that holds whichever lanes either has.
func (v *visit) follows(old *access, lanes smem.Lanes, l layer) (ok, general bool) {
	if old.kind.asynchronous() {
		if b := old.completes.barrier; b != nil && v.clock.of[l].at(b.component).all > old.completes.number {
			return true, true
		}
		v.particular = v.particular || old.waited != 0 && old.waited != smem.AllLanes && !old.kind.asyncProxy()
		if lanes&^old.waited != 0 {
			return false, false
		}
	}
	k := v.clock.of[l].at(old.warp.id)
	if old.time <= k.all {
		return true, !old.kind.asynchronous() || old.waited == smem.AllLanes || old.kind.asyncProxy()
	}
	missing := k.missing(old.time, lanes)
	v.particular = v.particular || old.time <= k.some || old.kind.asyncProxy()
	return missing == 0 || old.warp == v.access.warp && missing == v.lanes && v.lanes&(v.lanes-1) == 0, false
}

// push puts the access at the head of a history, in place of those there that it covers and follows.
func (v *visit) push(n *node, lane uint8, repeats bool) *node {
	for ; n != nil && n.bytes&^v.bytes == 0 && !repeats; n, lane = n.next, lane+n.toNext {
		// A later atomic is no race with this one, so it does not stand for a plain access before it.
		if ok, _ := v.follows(n.access, n.lanes<<(lane%32), ordered); !ok || v.access.strong && !n.access.strong {
			break
		}
	}
	if n == nil {
		return v.node(recipe{})
	}
	return v.node(recipe{next: n, toNext: lane - v.lane, repeats: repeats})
}

// node gives the access's node for the word at hand, reusing one that was made alike.
func (v *visit) node(r recipe) *node {
	r.lanes, r.bytes = v.lanes>>v.lane, v.bytes
	if r.next == nil {
		r.toNext = 0
	}
	a := v.access
	hash := uint32(a.warp.id)<<24 ^ uint32(r.toNext)<<16 ^ uint32(r.bytes)<<8 ^ uint32(r.lanes)
	if r.next != nil {
		hash += (uint32(r.next.depth)<<8 + uint32(r.next.toNext) + uint32(r.next.access.warp.id)<<16) * 31
	}
	made := &v.made[hash*0x9e3779b1>>26]
	if made.access == a && made.from == r {
		return made.node
	}
	n := &a.first
	// A node inside its access must end a history, or each access would keep all before it alive.
	if n.access != nil || r.next != nil {
		n = new(node)
	}
	next, skipped := r.next, uint8(0)
	switch {
	case next == nil:
	case a.kind.writes() && !a.strong && !r.repeats:
		next, skipped = filter(next, func(old *node) bool { return old.bytes&^r.bytes != 0 })
	case v.cluster.tooLong(next):
		next, skipped = v.cluster.thin(next)
	}
	*n = node{access: a, lanes: r.lanes, bytes: r.bytes, toNext: r.toNext + skipped, repeats: r.repeats}
	*made = madeNode{a, r, n.link(next)}
	return n
}
