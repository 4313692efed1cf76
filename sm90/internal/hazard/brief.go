package hazard

import (
	"github.com/hopsim/hopsim/internal/hostcache"
	"github.com/hopsim/hopsim/sm90/internal/record"
	"github.com/hopsim/hopsim/smem"
)

// brief is a record's entry in a batch. The commonest records fit in it whole, in a fifth of their size, which matters
// because every byte of a batch moves from one core's cache to another's.
type brief struct {
	// An evenly spaced access has its addresses here. An arrival has its barrier's number, and its count of threads.
	base   uint64
	stride int32

	slot       int32
	site       siteID
	lanes      smem.Lanes
	rank, warp uint8
	form       form
	widthBytes uint8
	scope      record.Scope
	// These are those of a global access. Last is WarpEnd.LastOfCTA, or NamedArrive.CompletesWarp.
	bypassL1, nonCoherent, last bool
}

// form says what a brief stands for.
type form uint8

const (
	// fullRecord is the next of the batch's copies.
	fullRecord form = iota
	// The accesses are weak and evenly spaced. The changes that a store makes are the next of the batch's.
	sharedLoad
	sharedStore
	globalLoad
	globalStore
	namedArrive
	exit
	warpEnd
)

// begin appends the brief of an operation, for the caller to complete.
func (b *batch) begin(f form, op *record.Op) *brief {
	b.briefs = append(b.briefs, brief{})
	e := &b.briefs[len(b.briefs)-1]
	e.form, e.slot, e.rank, e.warp = f, int32(op.Slot), uint8(op.Rank), uint8(op.Warp)
	e.site, e.lanes, e.scope = op.Site, op.Lanes, op.Scope
	return e
}

func (b *batch) addShared(r *record.SharedAccess) {
	t, f := &r.Target, fullRecord
	switch {
	case r.Semantics != record.Weak || t.Scattered != nil || t.Local != r.Lanes || !r.Merging.Whole(r.WidthBytes):
	case r.Kind == smem.Load:
		f = sharedLoad
	case r.Kind == smem.Store && t.Stride != 0 && b.addChanges(r.Changes, r.WidthBytes):
		f = sharedStore
	}
	if f == fullRecord {
		b.addCopy(r)
		return
	}
	e := b.begin(f, &r.Op)
	e.base, e.stride, e.widthBytes = uint64(t.Base), t.Stride, uint8(r.WidthBytes)
}

func (b *batch) addGlobal(r *record.GlobalAccess) {
	a, f := &r.Addresses, fullRecord
	switch {
	case r.Semantics != record.Weak || a.PerLane != nil || a.Stride != int64(int32(a.Stride)) || r.Valid&^r.Spare != r.Lanes || r.NoAllocate:
	case r.Kind == record.GlobalLoad:
		f = globalLoad
	case r.Kind == record.GlobalStore && a.Stride != 0 && b.addChanges(r.Stored.Changes, r.WidthBytes):
		f = globalStore
	}
	if f == fullRecord {
		b.addCopy(r)
		return
	}
	e := b.begin(f, &r.Op)
	e.base, e.stride, e.widthBytes, e.bypassL1, e.nonCoherent = a.Base, int32(a.Stride), uint8(r.WidthBytes), r.BypassL1, r.NonCoherent
}

// addChanges keeps the changes of a store whose lanes all have different addresses, so that its data is not needed.
func (b *batch) addChanges(changes record.Changes, widthBytes int) bool {
	if len(changes) != record.ChangesLength(record.WarpSize*widthBytes) {
		return false
	}
	b.changes = append(b.changes, changes...)
	return true
}

func (b *batch) addArrival(r *record.NamedArrive) {
	if r.Semantics != record.Weak {
		b.addCopy(r)
		return
	}
	e := b.begin(namedArrive, &r.Op)
	e.base, e.stride, e.last = uint64(r.Threads), int32(r.ID), r.CompletesWarp
}

// reader is what is left of a batch's records and changes, while its briefs are taken in turn.
type reader struct {
	records []record.Record
	changes record.Changes
}

func (r *reader) nextRecord() (next record.Record) {
	next, r.records = r.records[0], r.records[1:]
	return next
}

// changesOf takes the changes of the next brief. It gives nil unless that is a store.
func (r *reader) changesOf(e *brief) (changes record.Changes) {
	if e.form == sharedStore || e.form == globalStore {
		n := record.WarpSize / 8 * int(e.widthBytes)
		changes, r.changes = r.changes[:n], r.changes[n:]
	}
	return changes
}

func (r *reader) skip(e *brief) {
	if e.form == fullRecord {
		r.nextRecord()
	}
	r.changesOf(e)
}

// consumeBatch takes the launch's next records.
func (k *Checker) consumeBatch(b *batch) {
	// The host's cache misses for so many records overlap.
	const fetchAhead = 12
	k.names.Sites = b.sites
	rest, briefs := reader{b.records, b.changes}, b.briefs
	for i := range briefs {
		if ahead := i + fetchAhead; ahead < len(briefs) && briefs[ahead].isGlobal() {
			k.fetchFor(&briefs[ahead])
		}
		k.consumeBrief(&briefs[i], &rest)
	}
}

func (k *Checker) consumeBrief(e *brief, rest *reader) {
	if e.form == fullRecord {
		k.Consume(rest.nextRecord())
		return
	}
	switch w := k.clusters[e.slot].Warp(int(e.rank), int(e.warp)); e.form {
	case sharedLoad:
		if !w.repeatsStep(e, Load) {
			k.sharedBrief(e, smem.Load, nil)
		}
	case sharedStore:
		if changes := rest.changesOf(e); !w.repeatsStep(e, Store) {
			k.sharedBrief(e, smem.Store, changes)
		}
	case globalLoad, globalStore:
		if changes := rest.changesOf(e); !w.touchFirst(e, changes) {
			k.globalBrief(e, changes)
		}
	case namedArrive:
		op := Op{Site: e.site, Lanes: e.lanes, BeyondCTA: e.scope != record.CTAScope, BeyondCluster: e.scope == record.GPUScope}
		w.arriveInTurn(op, int(e.stride), int(e.base), e.last)
	case exit:
		w.Exit(Op{Lanes: e.lanes})
	case warpEnd:
		w.end(e.site, e.last)
	}
}

func (k *Checker) sharedBrief(e *brief, kind smem.Op, changes record.Changes) {
	var r record.SharedAccess
	e.setOp(&r.Op)
	r.Kind, r.WidthBytes, r.Changes = kind, int(e.widthBytes), changes
	r.Target.Local, r.Target.Base, r.Target.Stride = e.lanes, uint32(e.base), e.stride
	k.sharedAccess(&r)
}

func (k *Checker) globalBrief(e *brief, changes record.Changes) {
	var r record.GlobalAccess
	e.setOp(&r.Op)
	r.Kind, r.WidthBytes, r.Valid = record.GlobalLoad, int(e.widthBytes), e.lanes
	r.Addresses.Base, r.Addresses.Stride = e.base, int64(e.stride)
	r.BypassL1, r.NonCoherent = e.bypassL1, e.nonCoherent
	if e.form == globalStore {
		r.Kind, r.Stored.Changes = record.GlobalStore, changes
	}
	k.globalAccess(&r)
}

func (e *brief) isGlobal() bool { return e.form == globalLoad || e.form == globalStore }

func (e *brief) setOp(op *record.Op) {
	op.Slot, op.Rank, op.Warp, op.Site, op.Lanes, op.Scope = int(e.slot), int(e.rank), int(e.warp), e.site, e.lanes, e.scope
}

// fetchFor has the host fetch what an access to global memory will need. Most steps of a warp have one early on.
func (k *Checker) fetchFor(e *brief) {
	if int(e.slot) >= len(k.clusters) || !ChecksGlobal {
		return
	}
	if len(k.clusters) > 1 {
		hostcache.Fetch(k.clusters[e.slot].Warp(int(e.rank), int(e.warp)))
	}
	k.grid.shadow.fetch(e.base + uint64(int64(e.lanes.First())*int64(e.stride)))
}
