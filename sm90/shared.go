package sm90

import (
	"github.com/hopsim/hopsim/internal/hostvector"
	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90/internal/record"
	"github.com/hopsim/hopsim/smem"
)

// sharedUnit resolves threads' accesses to shared memory, and moves their bytes. Its fields are the scratch space
// that their records point to.
type sharedUnit struct {
	scattered  record.Scattered
	matrixRows [WarpSize * matrixRowBytes]byte
	overwritten
	// plain is the record of a plain access. The fields that those leave at zero are never set.
	plain record.SharedAccess
}

// access makes a load or a store of data, or an atomic update. It returns when the result is ready.
func (u *sharedUnit) access(w *Warp, a *Access, kind smem.Op, at sim.Cycles, data []byte, update func(int, []byte)) Token {
	var r record.SharedAccess
	w.describe(&r.Op, a.Op)
	r.At, r.Kind, r.WidthBytes, r.Clears, r.Merging = at, kind, a.WidthBytes, a.Clears, a.Merging
	if !resolveStrided(&r.Target, a, w.m.launch.SharedBytes) {
		r.Target = resolveLanes(w, &u.scattered, a.Op, &a.Addresses, a.WidthBytes, a.Merging.UsedBytes(a.WidthBytes), sharedAccessName(kind))
	}
	if a.Merging != nil && a.Merging.Increments {
		r.Cost = r.Target.Cost(smem.Store, a.WidthBytes)
	} else {
		r.Cost = r.Target.Cost(kind, a.WidthBytes)
	}
	stores := kind == smem.Store || kind == smem.StoreMatrix
	if stores {
		r.Stored = u.describeStore(w, &r.Target, a.WidthBytes, data)
	}
	if !stores || !w.m.tensor.voidsShared {
		w.cta.move(&r.Target, a.WidthBytes, &transfer{data, stores, update})
	}
	w.m.spendOnShared(a.Lanes.Count(), a.WidthBytes)
	w.m.observers.emitShared(&r)
	if w.tape != nil {
		w.tape.shared(&r)
		return at
	}
	w.fetchNextShared(&r.Target, a.WidthBytes)
	return w.clock.Shared(&r)
}

func sharedAccessName(kind smem.Op) string {
	return [...]string{
		smem.Load: "shared load", smem.Store: "shared store", smem.Atomic: "shared atomic",
		smem.LoadMatrix: "shared ldmatrix", smem.StoreMatrix: "shared stmatrix",
	}[kind]
}

// describeStore gives the data of a store for its record. It must be called before the bytes move.
func (u *sharedUnit) describeStore(w *Warp, target *record.SharedLanes, widthBytes int, data []byte) record.Stored {
	if !w.m.observers.wantChanges() {
		return record.Stored{Data: data}
	}
	before := u.oldBytes[:]
	if target.Dense(widthBytes) {
		before = w.cta.memory[target.Base:]
	} else {
		w.cta.move(target, widthBytes, &transfer{data: before})
	}
	return record.Stored{Data: data, Changes: u.compare(data, before, widthBytes)}
}

// resolveStrided is the short way for addresses that are evenly spaced and aligned, and all lie in the CTA's own memory.
// It reports whether they are.
func resolveStrided(target *record.SharedLanes, a *Access, sharedBytes int) bool {
	wideBase, wideStride, ok := a.strided(a.Lanes)
	base, stride := uint32(wideBase), int32(wideStride)
	if !ok || (base|uint32(stride))&uint32(a.WidthBytes-1) != 0 || stride < -MaxSharedBytes || stride > MaxSharedBytes {
		return false
	}
	first, last := base+uint32(int32(a.Lanes.First())*stride), base+uint32(int32(lastLane(a.Lanes))*stride)
	if min(first, last) < SharedBase || uint64(max(first, last))+uint64(a.WidthBytes) > uint64(SharedBase+sharedBytes) {
		return false
	}
	target.Local, target.Base, target.Stride = a.Lanes, base, stride
	return true
}

// resolveOwn is the short way for a whole warp whose addresses are aligned, and all lie in the CTA's own memory.
// It reports whether they are.
func resolveOwn(w *Warp, into *record.Scattered, addresses *[WarpSize]uint64, widthBytes, usedBytes int) bool {
	var bits, furthest uint32
	rank := uint8(w.Rank())
	for l, address := range addresses {
		offset := uint32(address)
		into.Offsets[l], into.Ranks[l] = offset, rank
		// An address below SharedBase wraps around, and is the furthest.
		bits, furthest = bits|offset, max(furthest, offset-SharedBase)
	}
	return bits&uint32(widthBytes-1) == 0 && int64(furthest)+int64(usedBytes) <= int64(w.m.launch.SharedBytes)
}

// resolveLanes checks each lane's address. Lanes that are misaligned or out of bounds are reported and left out.
// Only the first usedBytes of each need lie inside the kernel's memory.
func resolveLanes(w *Warp, into *record.Scattered, op Op, addresses *Addresses, widthBytes, usedBytes int, what string) record.SharedLanes {
	var local, remote Lanes
	w.m.spend(op.Lanes.Count(), workOfLane)
	if addresses.PerLane != nil && op.Lanes == smem.AllLanes && resolveOwn(w, into, addresses.PerLane, widthBytes, usedBytes) {
		return record.SharedLanes{Local: op.Lanes, Scattered: into}
	}
	for l := range op.Lanes.All() {
		address := uint32(addresses.At(l))
		target, offset := w.cta.locate(address, usedBytes)
		switch {
		case target == nil:
			w.Report(op.Site, badAddress{w, l, what}.outsideShared(address, widthBytes))
			continue
		case offset&uint32(widthBytes-1) != 0:
			w.Report(op.Site, badAddress{w, l, what}.misalignedShared(offset, widthBytes))
			continue
		case target == w.cta:
			local |= 1 << l
		default:
			remote |= 1 << l
		}
		into.Offsets[l], into.Ranks[l] = offset, uint8(target.rank)
	}
	return record.SharedLanes{Local: local, Remote: remote, Scattered: into}
}

// move carries out a transfer on the shared memory that some lanes of this CTA point to, in lane order.
func (c *cta) move(target *record.SharedLanes, width int, t *transfer) {
	lanes, base, stride := target.Local, target.Base, target.Stride
	switch s := target.Scattered; {
	case target.Dense(width) && t.update == nil:
		t.apply(0, 0, c.memory[base:][:WarpSize*width])
	case s != nil:
		for l := range (lanes | target.Remote).All() {
			t.apply(l, width, c.cluster.ctas[s.Ranks[l]].memory[s.Offsets[l]:][:width])
		}
	case int(stride) == width && t.update == nil && consecutive(lanes):
		first := lanes.First()
		t.apply(first, width, c.memory[base+uint32(first*width):][:lanes.Count()*width])
	case stride == 0 && !t.store && t.update == nil && lanes == smem.AllLanes:
		// Each copy doubles the lanes that have the bytes.
		data := t.data[:WarpSize*width]
		for n := copy(data, c.memory[base:][:width]); n < len(data); n *= 2 {
			copy(data[n:], data[:n])
		}
	case width == 4 && t.store && lanes == smem.AllLanes:
		hostvector.Scatter(c.memory, base, stride, (*hostvector.Words)(t.data))
	case width == 4 && t.update == nil && lanes == smem.AllLanes:
		hostvector.Gather((*hostvector.Words)(t.data), c.memory, base, stride)
	default:
		for l := range lanes.All() {
			t.apply(l, width, c.memory[base+uint32(int32(l)*stride):][:width])
		}
	}
}
