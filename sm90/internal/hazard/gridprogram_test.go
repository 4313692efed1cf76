package hazard

import (
	"bytes"
	"math/big"
	"slices"

	"github.com/hopsim/hopsim/sm90/internal/record"
	"github.com/hopsim/hopsim/smem"
	"github.com/hopsim/hopsim/tma"
)

// This file has the operations of a random program over a grid. Each goes to the checker as a record, and to the oracle.

// place is a warp of a resident cluster.
type place struct {
	record.Origin
	threads *[32]gridThread
}

func (p *gridProgram) each(at place, lanes smem.Lanes, f func(*gridThread)) {
	for l := range lanes.All() {
		f(&at.threads[l])
	}
}

// meet makes some threads know all that any of them does.
func meet(threads []*gridThread) {
	var all knowledge
	for _, t := range threads {
		all.learn(&t.knowledge)
	}
	for _, t := range threads {
		t.learn(&all)
	}
}

func (p *gridProgram) syncWarp(at place) {
	var threads []*gridThread
	p.Consume(&record.Converge{Op: p.op(at, smem.AllLanes, "syncwarp")})
	p.each(at, smem.AllLanes, func(t *gridThread) { threads = append(threads, t) })
	meet(threads)
}

func (p *gridProgram) syncThreads(at place) {
	var threads []*gridThread
	for _, w := range p.places[at.Slot][at.Rank*gridWarps:][:gridWarps] {
		p.Consume(&record.NamedArrive{Op: p.op(w, smem.AllLanes, "syncthreads")})
		p.each(w, smem.AllLanes, func(t *gridThread) { threads = append(threads, t) })
	}
	p.Consume(&record.NamedRoundEnd{Origin: at.Origin, Waiters: 1<<gridWarps - 1, WholeCTA: true})
	meet(threads)
}

func (p *gridProgram) syncCluster(at place) {
	var threads []*gridThread
	for _, w := range p.places[at.Slot] {
		op := p.op(w, smem.AllLanes, "cluster barrier")
		op.Semantics, op.Scope = record.Release, record.ClusterScope
		p.Consume(&record.ClusterArrive{Op: op})
		p.each(w, smem.AllLanes, func(t *gridThread) {
			union(&t.releasedAt[record.ClusterScope], &t.before)
			t.cta.acquires++
			threads = append(threads, t)
		})
	}
	p.Consume(&record.ClusterRoundEnd{Origin: at.Origin})
	for _, w := range p.places[at.Slot] {
		p.Consume(&record.ClusterWaitEnd{Op: record.Op{Origin: w.Origin, Lanes: smem.AllLanes}})
	}
	meet(threads)
}

func (p *gridProgram) fence(at place, kind record.FenceKind) {
	scope := p.scope()
	op := p.op(at, p.syncLanes(), "fence", kind, "scope", scope)
	op.Semantics, op.Scope = record.AcquireRelease, scope
	p.Consume(&record.Fence{Op: op, Kind: kind})
	p.each(at, op.Lanes, func(t *gridThread) {
		switch kind {
		case record.MemoryFence:
			t.fence(scope)
		case record.AsyncFence, record.AsyncGlobalFence:
			t.promote(&t.fenced)
		case record.TensorMapFence:
			t.promote(&t.mapsReleased)
		}
	})
}

// waitGroup commits and waits, for the kind of group that has that index in gridThread.groups.
func (p *gridProgram) waitGroup(at place, g int) {
	keep := p.IntN(8) / 7
	op, group, kinds := p.op(at, p.syncLanes(), "commit and wait", g, "keep", keep), record.BulkGroup, []int{1, 2}
	if g == 0 {
		group, kinds = record.CpAsyncGroup, []int{0}
	}
	if g == 2 {
		p.landAll()
	}
	p.Consume(&record.Commit{Op: op, Group: group})
	p.Consume(&record.WaitGroup{Op: op, Group: group, Keep: keep, ReadOnly: g == 1})
	p.each(at, op.Lanes, func(t *gridThread) {
		for _, kind := range kinds {
			t.commit(kind)
			if kind <= g {
				t.waitGroup(kind, keep)
			}
		}
	})
}

// fresh gives bytes that differ from all that have been stored at their address.
func (p *gridProgram) fresh(n int) []byte {
	p.stamp++
	return bytes.Repeat([]byte{p.stamp}, n)
}

// access runs a thread's access to global memory, unless it has a fault and may not.
func (p *gridProgram) access(at place, r record.GlobalAccess, mayFault bool) bool {
	width, writes := r.WidthBytes, r.Kind == record.GlobalStore || r.Kind == record.GlobalAtomic
	r.Valid, r.Stored.Data = r.Lanes, make([]byte, 32*width)
	before := make([]byte, 32*width)
	stamp, memory, events := p.stamp, p.memory, []*gridEvent{}
	value, same, perLane := p.fresh(width), p.IntN(8) == 0, r.Addresses.Stride == 0 && (r.Kind == record.GlobalAtomic || p.IntN(4) == 0)
	for l := range r.Lanes.All() {
		first := r.Addresses.At(l)
		e := &gridEvent{
			by: &at.threads[l], site: p.site + 1, first: first, end: first + uint64(width), writes: writes, atomic: r.Kind == record.GlobalAtomic,
			strong: r.Semantics != record.Weak, scope: r.Scope, elementBytes: r.ElementBytes,
			selects: r.Selects, nonCoherent: r.NonCoherent, noAllocate: r.NoAllocate, bypassesL1: r.BypassL1,
		}
		if bytesThere := memory[first-gridBase:][:width]; writes {
			switch {
			case same:
				value = slices.Clone(bytesThere)
			case perLane:
				value = p.fresh(width)
			}
			e.value, e.repeats, e.changesNothing = value, bytes.Equal(value, bytesThere), same
			copy(before[l*width:], bytesThere)
			copy(r.Stored.Data[l*width:], value)
			r.Stored.Changes = changesOf(r.Stored.Data, before)
			copy(bytesThere, value)
		}
		events, r.PayloadBytes = append(events, e), r.PayloadBytes+width
		if i := slices.IndexFunc(r.Lines, func(l record.Line) bool { return l.Address == first&^127 }); i >= 0 {
			r.Lines[i].Add(first, width)
		} else {
			r.Lines = record.AppendLines(r.Lines, gridBase, first, width)
		}
	}
	if p.stamp < stamp || !p.admit(events, nil, mayFault) {
		p.stamp = stamp
		return false
	}
	semantics, scope := r.Semantics, r.Scope
	r.Op = p.op(at, r.Lanes, "kind", r.Kind, "semantics", semantics, "scope", scope, "width", width, r.ElementBytes, "at", int64(r.Addresses.Base-gridBase), "stride", r.Addresses.Stride,
		"nc", r.NonCoherent, "cg", r.BypassL1, "selects", r.Selects, "unread", r.Unread, "same", same)
	r.Semantics, r.Scope, p.memory = semantics, scope, memory
	p.globalAccess(&r)
	for _, e := range events {
		p.enter(e, &r)
	}
	return true
}

// enter gives the oracle one lane of an access.
func (p *gridProgram) enter(e *gridEvent, r *record.GlobalAccess) {
	i, t := p.add(e), e.by
	if r.Kind == record.GlobalCpAsync {
		t.enlist(0, i)
		return
	}
	t.did(i)
	if reads := r.Kind == record.GlobalLoad || e.atomic && !r.Unread; reads && e.strong {
		p.observe(i)
		p.readFlags(e)
	} else if reads && e.bypassesL1 {
		p.readFlags(e)
	}
	if r.Semantics == record.Acquire || r.Semantics == record.AcquireRelease {
		t.acquire(e.scope, e)
	}
	if e.writes {
		p.writeFlags(e, r.Semantics >= record.Release)
	}
}

// accessShared is one thread's access to a word of its CTA's shared memory.
func (p *gridProgram) accessShared(at place, mayFault bool) bool {
	t, offset, kind := &at.threads[0], uint32(4*p.IntN(2)), [...]smem.Op{smem.Load, smem.Store}[p.IntN(2)]
	e := &gridEvent{by: t, home: t.cta, site: p.site + 1, first: uint64(offset), end: uint64(offset) + 4, writes: kind == smem.Store}
	if !p.admit([]*gridEvent{e}, nil, mayFault) {
		return false
	}
	p.Consume(&record.SharedAccess{
		Op: p.op(at, 1, "shared", kind, offset), Kind: kind, WidthBytes: 4, Target: record.SharedLanes{Local: 1, Base: offset},
		Stored: record.Stored{Data: []byte{1, 1, 1, 1}, Changes: record.Changes{0b1111}},
	})
	t.did(p.add(e))
	return true
}

// flight is a bulk copy that has been issued.
type flight struct {
	at     place
	number int64
	// A load completes its events on a barrier. A store has one event, and is judged by what its thread knew.
	barrier record.Barrier
	events  []int
	store   *gridEvent
	knew    *knowledge
}

func (p *gridProgram) bulkLoad(at place, first uint64, count int, usesMap, mayFault bool) bool {
	t := &at.threads[0]
	events := []*gridEvent{{by: t, site: p.site + 1, first: first, end: first + uint64(count), byTMA: true}}
	r := record.Bulk{Kind: record.BulkLoad, Runs: []tma.Run{{Global: first, Bytes: uint32(count)}}}
	if usesMap {
		events, r.Runs, r.Box = []*gridEvent{{by: t, site: p.site + 1, first: gridMap, end: gridMap + 128, byTMA: true, readsMap: true}}, nil, record.Box{Rank: 1, MapAddress: gridMap}
	}
	if !p.admit(events, nil, mayFault) {
		return false
	}
	r.Op = p.op(at, 1, "bulk load", first-gridBase, count, "map", usesMap)
	f := flight{at: at, barrier: record.Barrier{Rank: at.Rank, Offset: 8 + 8*uint32(p.site)}, events: []int{p.add(events[0])}}
	if usesMap {
		events[0].groupRead = p.add(&gridEvent{by: t})
		t.enlist(1, events[0].groupRead)
	}
	p.Consume(&record.MBarrierOp{Op: r.Op, Kind: record.Init, Barrier: f.barrier})
	r.Receivers = []record.Receiver{{Barrier: f.barrier}}
	p.warp(&at.Origin).issueBulk(&r)
	p.Consume(&record.PhaseEnd{Origin: at.Origin, Barrier: f.barrier})
	p.loads = append(p.loads, f)
	return true
}

// awaitLoads has a warp wait for the loads of its CTA.
func (p *gridProgram) awaitLoads(at place) {
	for _, f := range p.loads {
		if f.at.threads[0].cta == at.threads[0].cta {
			op := p.op(at, p.syncLanes(), "wait for", f.barrier.Offset/8-1)
			op.Semantics = record.Acquire
			p.Consume(&record.MBarrierOp{Op: op, Kind: record.PassesByParity, Barrier: f.barrier})
			p.each(at, op.Lanes, func(t *gridThread) { t.did(f.events[0]) })
		}
	}
	p.loads = slices.DeleteFunc(p.loads, func(f flight) bool { return f.at.threads[0].cta == at.threads[0].cta })
}

func (p *gridProgram) bulkStore(at place, first uint64, count int, reduces, mayFault bool) bool {
	t := &at.threads[0]
	e := &gridEvent{by: t, site: p.site + 1, first: first, end: first + uint64(count), writes: true, byTMA: true, value: bytes.Repeat([]byte{p.stamp + 1}, count)}
	r := record.Bulk{Kind: record.BulkStore, Number: int64(p.site), Reduces: reduces, ElementBytes: 4 >> (p.IntN(6) / 5)}
	if reduces {
		e.atomic, e.strong, e.scope, e.elementBytes = true, true, record.GPUScope, r.ElementBytes
	}
	if p.stamp == 255 || p.worst([]*gridEvent{e}, nil) > fine && !mayFault {
		return false
	}
	p.stamp++
	r.Op = p.op(at, 1, "bulk store", first-gridBase, count, "reduces", reduces, r.ElementBytes)
	p.warp(&at.Origin).issueBulk(&r)
	// The thread enlists a stand-in, because the event itself takes its place among the others when it lands.
	standIn := p.add(&gridEvent{by: t})
	t.enlist(2, standIn)
	e.groupRead = p.add(&gridEvent{by: t})
	t.enlist(1, e.groupRead)
	p.stores = append(p.stores, flight{at: at, number: r.Number, events: []int{standIn}, store: e, knew: t.copy()})
	if p.IntN(2) == 0 {
		p.landAll()
	}
	return true
}

func (p *gridProgram) landAll() {
	for _, f := range p.stores {
		e := f.store
		there := p.memory[e.first-gridBase : e.end-gridBase]
		if !e.atomic && p.IntN(8) == 0 {
			e.value, e.repeats, e.changesNothing = slices.Clone(there), true, true
		}
		p.op(f.at, 1, "the store of", e.site, "lands; same", e.repeats)
		p.admit([]*gridEvent{e}, f.knew, true)
		p.Consume(&record.BulkWrite{
			Origin: f.at.Origin, Number: f.number,
			Runs: []record.WrittenRun{{Address: e.first, Bytes: len(e.value)}}, Changes: changesOf(e.value, there),
		})
		p.Consume(&record.BulkEnd{Origin: f.at.Origin, Number: f.number})
		copy(there, e.value)
		landed := p.add(e)
		for _, group := range e.by.groups[2] {
			if i := slices.Index(group, f.events[0]); i >= 0 {
				group[i] = landed
			}
		}
	}
	p.stores = nil
}

func (p *gridProgram) writeMap(at place, mayFault bool) bool {
	e := &gridEvent{by: &at.threads[0], site: p.site + 1, first: gridMap, end: gridMap + 128, writes: true}
	// No two writes of a map count as equal.
	e.atomic = true
	if !p.admit([]*gridEvent{e}, nil, mayFault) {
		return false
	}
	p.Consume(&record.TensorMapOp{Op: p.op(at, 1, "write the map"), Kind: record.MapGlobalWrite, Address: gridMap})
	e.by.did(p.add(e))
	return true
}

func (p *gridProgram) acquireMap(at place) {
	t := &at.threads[0]
	p.Consume(&record.TensorMapOp{Op: p.op(at, 1, "acquire the map"), Kind: record.MapAcquire, Address: gridMap})
	i := p.add(&gridEvent{by: t})
	t.did(i)
	t.cta.mapAcquires[i] = new(big.Int).Set(&t.mapsReleased)
}
