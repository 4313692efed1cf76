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
	const fetchAhead, fetchedTogether = 32, 8
	b.briefs = append(b.briefs, brief{})
	last := len(b.briefs) - 1
	if last%fetchedTogether == 0 {
		hostcache.FetchRoom(b.briefs, fetchAhead, fetchedTogether)
	}
	e := &b.briefs[last]
	e.form, e.slot, e.rank, e.warp = f, int32(op.Slot), uint8(op.Rank), uint8(op.Warp)
	e.site, e.lanes, e.scope = op.Site, op.Lanes, op.Scope
	return e
}

// addBriefly adds a record if it fits in a brief, and reports whether it does.
func (b *batch) addBriefly(r record.Record) bool {
	switch r := r.(type) {
	case *record.SharedAccess:
		t := &r.Target
		if r.Semantics != record.Weak || t.Scattered != nil || t.Local != r.Lanes || !r.Merging.Whole(r.WidthBytes) {
			return false
		}
		f := sharedLoad
		if r.Kind == smem.Store && t.Stride != 0 && b.addChanges(&r.Stored, r.WidthBytes) {
			f = sharedStore
		} else if r.Kind != smem.Load {
			return false
		}
		e := b.begin(f, &r.Op)
		e.base, e.stride, e.widthBytes = uint64(t.Base), t.Stride, uint8(r.WidthBytes)
	case *record.GlobalAccess:
		a := &r.Addresses
		if r.Semantics != record.Weak || a.PerLane != nil || a.Stride != int64(int32(a.Stride)) || r.Valid&^r.Spare != r.Lanes || r.NoAllocate {
			return false
		}
		f := globalLoad
		if r.Kind == record.GlobalStore && a.Stride != 0 && b.addChanges(&r.Stored, r.WidthBytes) {
			f = globalStore
		} else if r.Kind != record.GlobalLoad {
			return false
		}
		e := b.begin(f, &r.Op)
		e.base, e.stride, e.widthBytes, e.bypassL1, e.nonCoherent = a.Base, int32(a.Stride), uint8(r.WidthBytes), r.BypassL1, r.NonCoherent
	case *record.NamedArrive:
		if r.Semantics != record.Weak {
			return false
		}
		e := b.begin(namedArrive, &r.Op)
		e.base, e.stride, e.last = uint64(r.Threads), int32(r.ID), r.CompletesWarp
	case *record.Exit:
		b.begin(exit, &r.Op)
	case *record.WarpEnd:
		b.begin(warpEnd, &r.Op).last = r.LastOfCTA
	default:
		return false
	}
	return true
}

// addChanges adds those of a store whose lanes all have different addresses, so that its data is not needed.
func (b *batch) addChanges(s *record.Stored, widthBytes int) bool {
	if len(s.Changes) != record.ChangesLength(record.WarpSize*widthBytes) {
		return false
	}
	b.changes = append(b.changes, s.Changes...)
	return true
}

// consumeBatch takes the launch's next records or, if wanted is not nil, those that it accepts.
func (k *Checker) consumeBatch(b *batch, wanted func(*brief) bool) {
	// The host's cache misses for so many records overlap.
	const fetchAhead = 12
	k.names.Sites = b.sites
	records, changes := b.records, b.changes
	var shared record.SharedAccess
	var global record.GlobalAccess
	for i := range b.briefs {
		e := &b.briefs[i]
		if wanted != nil && !wanted(e) {
			records, changes = e.skip(records, changes)
			continue
		}
		if ahead := i + fetchAhead; ahead < len(b.briefs) && b.briefs[ahead].isGlobal() && wanted == nil {
			k.fetchFor(&b.briefs[ahead])
		}
		switch e.form {
		case fullRecord:
			k.Consume(records[0])
			records = records[1:]
		case sharedLoad, sharedStore:
			if e.form == sharedLoad && k.clusters[e.slot].Warp(int(e.rank), int(e.warp)).repeatsLoad(e) {
				break
			}
			e.setOp(&shared.Op)
			shared.Kind, shared.WidthBytes = smem.Load, int(e.widthBytes)
			shared.Target.Local, shared.Target.Base, shared.Target.Stride = e.lanes, uint32(e.base), e.stride
			if e.form == sharedStore {
				shared.Kind, shared.Changes, changes = smem.Store, changes[:e.changesLength()], changes[e.changesLength():]
			}
			k.sharedAccess(&shared)
		case globalLoad, globalStore:
			e.setOp(&global.Op)
			global.Kind, global.WidthBytes, global.Valid = record.GlobalLoad, int(e.widthBytes), e.lanes
			global.Addresses.Base, global.Addresses.Stride = e.base, int64(e.stride)
			global.BypassL1, global.NonCoherent = e.bypassL1, e.nonCoherent
			if e.form == globalStore {
				global.Kind, global.Stored.Changes, changes = record.GlobalStore, changes[:e.changesLength()], changes[e.changesLength():]
			}
			k.globalAccess(&global)
		case namedArrive:
			r := record.NamedArrive{ID: int(e.stride), Threads: int(e.base), CompletesWarp: e.last}
			e.setOp(&r.Op)
			k.Consume(&r)
		case exit:
			var r record.Exit
			e.setOp(&r.Op)
			k.Consume(&r)
		case warpEnd:
			r := record.WarpEnd{LastOfCTA: e.last}
			e.setOp(&r.Op)
			k.Consume(&r)
		}
	}
}

func (e *brief) changesLength() int { return record.WarpSize / 8 * int(e.widthBytes) }
func (e *brief) isGlobal() bool     { return e.form == globalLoad || e.form == globalStore }

// skip leaves out what the brief has of a batch's records and changes.
func (e *brief) skip(records []record.Record, changes record.Changes) ([]record.Record, record.Changes) {
	switch e.form {
	case fullRecord:
		return records[1:], changes
	case sharedStore, globalStore:
		return records, changes[e.changesLength():]
	}
	return records, changes
}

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
