package hazard

import (
	"bytes"
	"cmp"

	"github.com/hopsim/hopsim/sm90/internal/record"
	"github.com/hopsim/hopsim/smem"
	"github.com/hopsim/hopsim/tma"
)

// This file turns the records that touch shared memory into accesses to the shadow, and into the use of flags.

func (k *Checker) sharedAccess(r *record.SharedAccess) {
	w, x := k.warp(&r.Origin), &k.access
	x.set(&r.Op)
	x.Kind, x.WidthBytes, x.Clears, x.Barrier, x.Phase = Load, r.WidthBytes, false, nil, 0
	switch r.Kind {
	case smem.Store, smem.StoreMatrix:
		x.Kind = Store
		k.data = storedData{}
		k.data.data, k.data.widthBytes, k.data.changes = r.Data, r.WidthBytes, r.Changes
	case smem.Atomic:
		x.Kind, x.Clears = Atomic, r.Clears
	}
	k.offPeriod.noteAccess(r, x.Kind != Load)
	if r.Kind == smem.LoadMatrix || r.Kind == smem.StoreMatrix {
		// The whole warp meets on both sides of the access.
		w.Sync(smem.AllLanes)
		k.visitTargets(w, &r.Target)
		w.Sync(smem.AllLanes)
		return
	}
	if !r.Merging.Whole(r.WidthBytes) {
		k.visitParts(w, r)
		return
	}
	k.visitTargets(w, &r.Target)
	if !x.Strong {
		return
	}
	use := flagUse{Op: opOf(&r.Op), reads: r.Kind != smem.Store, writes: r.Kind != smem.Load}
	use.Lanes = r.Target.Local | r.Target.Remote
	if !w.mayUseFlags(use) {
		return
	}
	offsets := r.Target.Offsets(&w.cluster.grid.offsets)
	w.useFlags(use, func(l int) flagBytes {
		where := flagKey{home: w.cluster, rank: r.Rank}
		if r.Target.Remote.Has(l) {
			where.rank = int(r.Target.Scattered.Ranks[l])
		}
		return flagAt(where, uint64(offsets[l]), r.WidthBytes)
	})
}

// visitParts checks each of the accesses that ptxas has merged, so that a finding has their own lines and bytes.
func (k *Checker) visitParts(w *Warp, r *record.SharedAccess) {
	scattered := &k.scattered
	for _, part := range r.Merging.Parts {
		target := r.Target
		target.Base += uint32(part.OffsetBytes)
		if target.Scattered != nil {
			*scattered, target.Scattered = *r.Target.Scattered, scattered
			for l := range scattered.Offsets {
				scattered.Offsets[l] += uint32(part.OffsetBytes)
			}
		}
		k.access.Site, k.access.WidthBytes = siteID(part.Site), part.WidthBytes
		k.data.skipBytes, k.data.partBytes = part.OffsetBytes, part.WidthBytes
		k.visitTargets(w, &target)
	}
}

// visitTargets checks k.access in the shadow of each CTA that it points into, its own first.
func (k *Checker) visitTargets(w *Warp, target *record.SharedLanes) {
	x := &k.access
	x.Data, x.Strided, x.Distinct = &k.data, false, false
	if target.Scattered == nil {
		x.Offsets, x.Base, x.Stride = nil, target.Base, uint32(target.Stride)
	} else {
		x.Offsets = &target.Scattered.Offsets
	}
	if target.Local != 0 {
		x.Rank, x.Lanes = w.rank, target.Local
		w.Access(x)
	}
	for rest := target.Remote; rest != 0; rest &^= x.Lanes {
		x.Rank, x.Lanes = target.Scattered.FirstTarget(rest)
		w.Access(x)
	}
}

func (k *Checker) cpAsync(r *record.CpAsync) {
	w, width, offsets := k.warp(&r.Origin), r.WidthBytes, &r.Target.Scattered.Offsets
	t := &w.cluster.ctas[w.rank]
	if t.copied == nil {
		t.copied = make([]byte, w.cluster.sharedLines*lineBytes)
	}
	k.access = Access{Op: opOf(&r.Op), Kind: CpAsync, WidthBytes: width}
	k.data = storedData{data: r.Data, widthBytes: width, copied: t.copied, offsets: offsets}
	k.visitTargets(w, &r.Target)
	for l := range r.Target.Local.All() {
		if to, from := t.copied[offsets[l]:], r.Data[l*width:]; width == chunkBytes {
			*(*[chunkBytes]byte)(to) = [chunkBytes]byte(from)
		} else {
			copy(to[:width], from)
		}
	}
}

func (k *Checker) storeAsync(r *record.StoreAsync) {
	w, op := k.warp(&r.Origin), opOf(&r.Op)
	b := w.cluster.barrier(r.Receiver.Barrier)
	w.Send(op, b, r.Receiver.Phase)
	k.access = Access{Op: op, Kind: StoreAsync, WidthBytes: r.WidthBytes, Barrier: b, Phase: r.Receiver.Phase}
	k.data = storedData{data: r.Data, widthBytes: r.WidthBytes, changes: r.Changes}
	k.visitTargets(w, &r.Target)
}

// storedData implements Data for one record.
type storedData struct {
	// data is nil for a store that came as a brief. No two of its lanes share an address, so none are compared.
	data       []byte
	widthBytes int
	// Unless partBytes is 0, only so many of each lane's bytes count, after skipBytes.
	skipBytes, partBytes int
	// changes says which of a store's bytes are new.
	changes record.Changes
	// The cp.async before this one may not have landed, so a cp.async is compared with the CTA's copied bytes at offsets.
	copied  []byte
	offsets *[record.WarpSize]uint32
}

func (d *storedData) lane(l int) []byte {
	return d.data[l*d.widthBytes+d.skipBytes:][:cmp.Or(d.partBytes, d.widthBytes)]
}

func (d *storedData) Alike(a, b int) bool { return bytes.Equal(d.lane(a), d.lane(b)) }

func (d *storedData) Repeats(lane, offset, n int) bool {
	if d.copied != nil {
		return bytes.Equal(d.lane(lane)[offset:][:n], d.copied[int(d.offsets[lane])+offset:][:n])
	}
	return !d.changes.Any(lane*d.widthBytes+d.skipBytes+offset, n)
}

func (k *Checker) bulk(r *record.Bulk) {
	w, op := k.warp(&r.Origin), opOf(&r.Op)
	k.offPeriod.noteCopy(r)
	// end is one end of the copy, which lies in the CTA of a rank.
	end := func(kind Kind, rank int, offset uint32, b *Barrier, phase int64) {
		k.ranges = appendRanges(k.ranges[:0], r, kind, offset)
		x := Copy{Op: op, Kind: kind, Rank: rank, Ranges: k.ranges, Layout: Layout{Tiled: r.Box.Map != nil, Swizzle: r.Swizzle}, Barrier: b, Phase: phase}
		x.Strong = r.Reduces && kind == BulkWrite
		w.Copy(&x)
	}
	for _, receiver := range r.Receivers {
		b := w.cluster.barrier(receiver.Barrier)
		w.Send(op, b, receiver.Phase)
		end(BulkWrite, receiver.Rank, r.Offset, b, receiver.Phase)
		if r.Kind == record.BulkRemote {
			end(BulkRead, r.Rank, r.SourceOffset, b, receiver.Phase)
		}
	}
	if r.Kind == record.BulkStore {
		end(BulkRead, r.Rank, r.Offset, nil, 0)
	}
}

// appendRanges appends the shared bytes that a copy writes or reads, if its box starts at an offset.
func appendRanges(ranges []Range, r *record.Bulk, kind Kind, offset uint32) []Range {
	span := uint32(max(r.Swizzle.SpanBytes(), 1))
	if r.Box.Whole && r.Box.Map.FootprintBytes() == r.TxBytes && (offset|uint32(r.Box.RowBytes))&(span-1) == 0 {
		// The rows follow each other, and the swizzle keeps each one's bytes within it.
		return append(ranges, Range{offset, uint32(r.TxBytes)})
	}
	for _, run := range r.Runs {
		switch from := offset + run.Shared; {
		case run.Kind == tma.Outside && kind == BulkRead:
		case (from|run.Bytes)&(span-1) == 0:
			// A swizzle keeps bytes within their span.
			ranges = appendRange(ranges, Range{from, run.Bytes})
		default:
			for end := from + run.Bytes; from < end; {
				n := min(end-from, chunkBytes-from%chunkBytes)
				ranges = appendRange(ranges, Range{r.Swizzle.Apply(from), n})
				from += n
			}
		}
	}
	return ranges
}

// appendRange appends a range, or extends the last one if it follows that.
func appendRange(ranges []Range, r Range) []Range {
	if n := len(ranges) - 1; n >= 0 && ranges[n].Offset+ranges[n].Bytes == r.Offset {
		ranges[n].Bytes += r.Bytes
		return ranges
	}
	return append(ranges, r)
}

func (k *Checker) tensorMap(r *record.TensorMapOp) {
	w := k.warp(&r.Origin)
	firstLane, shared := Op{Site: r.Site, Lanes: r.Lanes & -r.Lanes}, Range{r.Offset, record.TensorMapBytes}
	switch r.Kind {
	case record.MapAcquire:
		w.acquireMap(r.Lanes, r.Address)
	case record.MapGlobalWrite:
		w.writeMap(firstLane, r.Address)
	case record.MapSharedWrite:
		w.AccessRange(firstLane, Store, r.TargetRank, shared)
	case record.MapSharedRead:
		w.AccessRange(firstLane, Load, r.TargetRank, shared)
	}
}

func (k *Checker) wgmma(r *record.Wgmma) {
	w := k.warp(&r.Origin)
	w.IssueWgmma(opOf(&r.Op))
	for side := range r.Operands {
		if o := &r.Operands[side]; o.Footprint != nil {
			w.ReadOperand(Layout{Side: uint8(side), Swizzle: o.Swizzle, BaseOffset: o.BaseOffset}, o.Footprint)
		}
	}
}
