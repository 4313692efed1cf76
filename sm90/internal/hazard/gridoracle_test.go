package hazard

import (
	"math/big"
	"slices"

	"github.com/hopsim/hopsim/sm90/internal/record"
)

// The oracle for a grid follows docs/findings.md thread by thread and byte by byte. It keeps every access, and gives each
// thread the whole set of those that precede it. It shares no code with the checker.

// level is how grave a fault is.
type level int

const (
	fine level = iota
	strictOnly
	warns
	fails
)

// gridEvent is one thread's access, or one copy's.
type gridEvent struct {
	by         *gridThread
	site       siteID
	first, end uint64
	// home is the CTA of a shared access, and nil for a global one.
	home *oracleCTA

	writes, atomic, strong, selects, nonCoherent, noAllocate, bypassesL1, byTMA, readsMap bool
	scope                                                                                 record.Scope
	elementBytes                                                                          int
	// value is what it writes. It changes nothing if every lane finds that there, and repeats if its own lane does.
	value                   []byte
	changesNothing, repeats bool
	// observers has the strong reads that have seen this write, or a later one.
	observers []int
	// groupRead is the event that a wait_group.read makes known, for a store, or for a load's read of its map.
	groupRead int
	// acquires is the CTA's count at the access.
	acquires int
}

// knowledge is sets of events.
type knowledge struct {
	// before is happens-before. The rest need no acquire: what lies behind a release of each scope, a proxy fence,
	// and a release of tensor maps.
	before               big.Int
	releasedAt           [record.GPUScope + 1]big.Int
	fenced, mapsReleased big.Int
}

func union(into *big.Int, sets ...*big.Int) {
	for _, s := range sets {
		into.Or(into, s)
	}
}

// hear takes in what needs no acquire.
func (k *knowledge) hear(o *knowledge, sameCluster bool) {
	for s := range k.releasedAt {
		if sameCluster {
			union(&k.releasedAt[s], &o.releasedAt[s])
		}
		union(&k.releasedAt[s], &o.releasedAt[record.GPUScope])
	}
	union(&k.fenced, &o.fenced)
	union(&k.mapsReleased, &o.mapsReleased)
}

func (k *knowledge) learn(o *knowledge) {
	k.hear(o, true)
	union(&k.before, &o.before)
}

func (k *knowledge) copy() *knowledge {
	c := new(knowledge)
	c.learn(k)
	return c
}

type oracleCTA struct {
	cluster int64
	// acquires counts those of cluster scope or more, each of which empties L1.
	acquires int
	// mapAcquires has an event for each acquire of the map, and the writes that it found released.
	mapAcquires map[int]*big.Int
}

type gridThread struct {
	knowledge
	cta *oracleCTA
	// fences has the first half of each release so far, and pending the releases that it has read without acquiring them.
	fences, pending []release
	// groups is as in oracleThread: for cp.async, for what bulk copies read, and for what they write.
	groups [3][][]int
}

// release is a fence or a releasing write. One that is tied to a flag counts only for the byte at that address.
type release struct {
	by     *gridThread
	scope  record.Scope
	before *big.Int
	tied   bool
	flag   uint64
}

// flagWrite is a strong write in a byte's chain.
type flagWrite struct {
	by       *gridThread
	knew     *knowledge
	releases []release
}

type gridOracle struct {
	events []*gridEvent
	chains map[uint64][]flagWrite
}

// scopeBetween is the narrowest scope that holds two threads.
func scopeBetween(a, b *gridThread) record.Scope {
	switch {
	case a.cta == b.cta:
		return record.CTAScope
	case a.cta.cluster == b.cta.cluster:
		return record.ClusterScope
	}
	return record.GPUScope
}

func has(set *big.Int, event int) bool { return set.Bit(event) != 0 }

func (e *gridEvent) covers(address uint64) bool { return e.first <= address && address < e.end }

func (e *gridEvent) throughL1() bool {
	return !e.writes && !e.strong && !e.bypassesL1 && !e.byTMA && e.home == nil
}

// follows reports whether an event precedes a thread that knows something, or at least has been released to it.
func (o *gridOracle) follows(t *gridThread, k *knowledge, i int) bool {
	return has(&k.before, i) || has(&k.releasedAt[scopeBetween(t, o.events[i].by)], i)
}

// judge gives the least and the most that may be said of a new event and an earlier one, at one byte. They differ only
// where the rules leave the checker a choice.
func (o *gridOracle) judge(e *gridEvent, k *knowledge, i int, at uint64) (least, most level) {
	least, most = o.judgePair(e, k, i, at)
	// Where a weak write has come between the two, it is enough to report that one, even if its fault is the lesser.
	between := func(w *gridEvent) bool {
		return w.home == nil && w.covers(at) && w.writes && !w.strong && !w.changesNothing
	}
	if least > strictOnly && slices.ContainsFunc(o.events[i+1:], between) {
		least = strictOnly
	}
	return least, most
}

func (o *gridOracle) judgePair(e *gridEvent, k *knowledge, i int, at uint64) (least, most level) {
	old := o.events[i]
	if !old.covers(at) || old.home != e.home || !old.writes && !e.writes {
		return fine, fine
	}
	if e.home != nil {
		if has(&k.before, i) {
			return fine, fine
		}
		return warns, fails
	}
	bothStrong := e.strong && old.strong
	inScope := bothStrong && min(e.scope, old.scope) >= scopeBetween(e.by, old.by)
	sameProxy := e.byTMA == old.byTMA
	switch {
	case inScope && sameProxy && (e.elementBytes == old.elementBytes || e.atomic && old.atomic && !e.byTMA):
		return fine, fine
	case e.readsMap && !old.byTMA && o.mapAcquired(e, k):
		return fine, fine
	case has(&k.before, i):
		l := o.judgeInOrder(e, k, i, inScope)
		return l, l
	case old.strong && old.writes && !e.nonCoherent && slices.ContainsFunc(old.observers, func(r int) bool { return o.events[r].covers(at) && o.follows(e.by, k, r) }):
		return fine, fine
	case bothStrong && !inScope:
		return warns, warns
	case bothStrong:
		return strictOnly, strictOnly
	}
	read, write := old, e
	if old.writes {
		read, write = e, old
	}
	if !read.writes && !read.nonCoherent && (write.selects || write.strong && read.bypassesL1) || !e.nonCoherent && o.groupReadServes(e, k, old) {
		return strictOnly, strictOnly
	}
	least, most = fails, fails
	if !e.nonCoherent && o.follows(e.by, k, i) {
		least, most = o.judgeStale(e, i)
		if most < fails {
			least = max(least, o.judgeInOrder(e, k, i, false))
		}
	}
	surely, perhaps := o.harmless(e, k, i, at)
	if perhaps {
		least = strictOnly
	}
	if surely {
		most = strictOnly
	}
	// What would be wrong even in order may be said too.
	return least, max(most, o.judgeInOrder(e, k, i, false))
}

// groupReadServes reports whether stock code takes a wait_group.read for the end of an earlier copy's access.
func (o *gridOracle) groupReadServes(e *gridEvent, k *knowledge, old *gridEvent) bool {
	if old.groupRead == 0 || !has(&k.before, old.groupRead) {
		return false
	}
	return old.readsMap || e.by.cta == old.by.cta && has(&k.releasedAt[record.GPUScope], old.groupRead)
}

func (o *gridOracle) judgeInOrder(e *gridEvent, k *knowledge, i int, morallyStrong bool) level {
	switch old := o.events[i]; {
	case e.nonCoherent && old.repeats:
		return strictOnly
	case e.noAllocate:
		return warns
	case e.nonCoherent:
		return fails
	case old.nonCoherent:
		return strictOnly
	case !e.byTMA || old.byTMA:
		return fine
	case e.readsMap:
		return fails
	case has(&k.fenced, i):
		return fine
	case old.writes && !morallyStrong:
		return warns
	}
	return strictOnly
}

// harmless reports whether either order of two events gives the same bytes. Of lanes that store one value together,
// all but the first perhaps change nothing.
func (o *gridOracle) harmless(e *gridEvent, k *knowledge, i int, at uint64) (surely, perhaps bool) {
	old := o.events[i]
	equal := func(w *gridEvent) bool {
		return w.writes && !w.atomic && !old.atomic && w.home == nil && w.covers(at) && w.value[at-w.first] == old.value[at-old.first]
	}
	switch {
	case e.writes && old.writes:
		return equal(e), equal(e)
	case e.writes:
		return e.changesNothing, e.repeats
	}
	for j, w := range o.events[i:] {
		if equal(w) && has(&k.before, i+j) {
			return true, true
		}
	}
	return old.changesNothing, old.repeats
}

// judgeStale judges a released write against an access with no acquire. The checker need not remember a load once
// a weak write has come to its sector.
func (o *gridOracle) judgeStale(e *gridEvent, write int) (least, most level) {
	least, most = strictOnly, strictOnly
	old := o.events[write]
	if !e.throughL1() || !old.writes {
		return least, most
	}
	first, end := max(e.first, old.first)&^31, min(e.end, old.end)
	remembered := old.by.cta != e.by.cta
	for _, r := range slices.Backward(o.events[:write]) {
		if r.home != nil || r.end <= first || r.first&^31 >= end {
			continue
		}
		if r.throughL1() && r.by.cta == e.by.cta && r.acquires == e.by.cta.acquires {
			most = fails
			if remembered {
				least = fails
			}
		}
		remembered = remembered && (!r.writes || r.strong)
	}
	return least, most
}

// mapAcquired reports whether a copy follows an acquire that came after the release of every write to its map.
func (o *gridOracle) mapAcquired(e *gridEvent, k *knowledge) bool {
	for acquire, released := range e.by.cta.mapAcquires {
		all := has(&k.before, acquire)
		for i, w := range o.events {
			all = all && (!w.writes || w.home != nil || !w.covers(e.first) || has(released, i))
		}
		if all {
			return true
		}
	}
	return false
}

// add enters an event, and returns its number.
func (o *gridOracle) add(e *gridEvent) int {
	e.acquires = e.by.cta.acquires
	o.events = append(o.events, e)
	return len(o.events) - 1
}

func (t *gridThread) did(event int) { t.before.SetBit(&t.before, event, 1) }

// flush is the first half of a release, which it returns.
func (t *gridThread) flush(scope record.Scope) release {
	for s := range scope + 1 {
		union(&t.releasedAt[s], &t.before)
	}
	return release{by: t, scope: scope, before: new(big.Int).Set(&t.before)}
}

// acquire completes the pending releases that a scope reaches: all of them, or those of some bytes if there are any.
func (t *gridThread) acquire(scope record.Scope, through *gridEvent) {
	if scope > record.CTAScope {
		t.cta.acquires++
	}
	for _, r := range t.pending {
		if min(scope, r.scope) >= scopeBetween(t, r.by) && (through == nil || through.covers(r.flag)) {
			union(&t.before, r.before)
		}
	}
}

func (t *gridThread) fence(scope record.Scope) {
	t.acquire(scope, nil)
	t.fences = append(t.fences, t.flush(scope))
}

// promote is a proxy fence, or a release of maps.
func (t *gridThread) promote(set *big.Int) {
	union(set, &t.before, &t.releasedAt[record.CTAScope])
}

// readFlags is the part of a read that hears of releases.
func (o *gridOracle) readFlags(e *gridEvent) {
	for at := e.first; at < e.end; at++ {
		for _, w := range o.chains[at] {
			e.by.hear(w.knew, w.by.cta.cluster == e.by.cta.cluster)
			for _, r := range w.releases {
				r.flag = at
				e.by.pending = append(e.by.pending, r)
			}
		}
	}
}

// observe is the part of a strong read that sees the strong writes so far.
func (o *gridOracle) observe(read int) {
	for _, w := range o.events[:read] {
		if w.writes && w.strong {
			w.observers = append(w.observers, read)
		}
	}
}

// writeFlags is the part of a write that ends or lengthens chains.
func (o *gridOracle) writeFlags(e *gridEvent, releases bool) {
	t := e.by
	for at := e.first; at < e.end; at++ {
		if !e.atomic {
			delete(o.chains, at)
		}
		if releases {
			r := t.flush(e.scope)
			r.tied, r.flag = true, at
			t.fences = append(t.fences, r)
		}
		if e.strong {
			own := slices.DeleteFunc(slices.Clone(t.fences), func(r release) bool { return r.tied && r.flag != at })
			o.chains[at] = append(o.chains[at], flagWrite{t, t.copy(), own})
		}
	}
}

func (t *gridThread) enlist(g int, events ...int) {
	if len(t.groups[g]) == 0 {
		t.groups[g] = [][]int{nil}
	}
	open := &t.groups[g][len(t.groups[g])-1]
	*open = append(*open, events...)
}

func (t *gridThread) commit(g int) {
	t.enlist(g)
	t.groups[g] = append(t.groups[g], nil)
}

func (t *gridThread) waitGroup(g, keep int) {
	for ; len(t.groups[g]) > keep+1; t.groups[g] = t.groups[g][1:] {
		for _, i := range t.groups[g][0] {
			t.did(i)
		}
	}
}
