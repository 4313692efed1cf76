package layout

import (
	"fmt"
	"math"

	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/smem"
	"github.com/hopsim/hopsim/workloads/kernel"
)

// Inside gives the lanes whose points are within the view's bounds. It costs a kernel nothing.
func (t Tensor) Inside(p Points) sm90.Lanes {
	lanes, o := p.Lanes, p.outlined()
	for d := range t.rank {
		lo, hi := t.lo[d], t.hi[d]
		if o != nil && lo <= o.lo[d] && o.hi[d] < hi {
			continue
		}
		for l := range lanes.All() {
			if x := p.At[l][d]; x < lo || x >= hi {
				lanes &^= 1 << l
			}
		}
	}
	return lanes
}

// Load loads a vector for each active lane whose point is inside, and returns those lanes.
// In global memory, vectors that the bounds cut short are loaded element by element.
func (t Tensor) Load(w *kernel.Warp, dst *kernel.Value, p Points) sm90.Lanes {
	return t.load(w, dst, &p)
}

// load is apart from Load so that a call copies the view only once, as does one of Store.
func (t *Tensor) load(w *kernel.Warp, dst *kernel.Value, p *Points) sm90.Lanes {
	var r kernel.Ref
	if !t.evenRef(&r, p) {
		return t.loadEach(w, dst, *p)
	}
	w.If(p.Lanes, func() {
		w.Compute(t.accessSlots())
		w.Load(dst, r)
	})
	return p.Lanes & w.Active()
}

func (t *Tensor) loadEach(w *kernel.Warp, dst *kernel.Value, p Points) sm90.Lanes {
	var a access
	t.locate(w, p, &a)
	w.If(a.lanes&^a.cut, func() { w.Load(dst, t.ref(&a, t.vector, 0)) })
	for k := int64(0); a.cut != 0; k++ {
		w.If(a.cut, func() { w.Load(dst, t.ref(&a, 1, k)) })
		a.cut = t.lanesWithElement(p.Only(a.cut), k+1)
	}
	return a.lanes
}

// Store is the reverse of Load.
func (t Writable) Store(w *kernel.Warp, src *kernel.Value, p Points) sm90.Lanes {
	return t.store(w, src, &p)
}

func (t *Tensor) store(w *kernel.Warp, src *kernel.Value, p *Points) sm90.Lanes {
	var r kernel.Ref
	if !t.evenRef(&r, p) {
		return t.storeEach(w, src, *p)
	}
	w.If(p.Lanes, func() {
		w.Compute(t.accessSlots())
		w.Store(r, src)
	})
	return p.Lanes & w.Active()
}

func (t *Tensor) storeEach(w *kernel.Warp, src *kernel.Value, p Points) sm90.Lanes {
	var a access
	t.locate(w, p, &a)
	w.If(a.lanes&^a.cut, func() { w.Store(t.ref(&a, t.vector, 0), src) })
	for k := int64(0); a.cut != 0; k++ {
		w.If(a.cut, func() { w.Store(t.ref(&a, 1, k), src) })
		a.cut = t.lanesWithElement(p.Only(a.cut), k+1)
	}
	return a.lanes
}

// CopyAsync starts a cp.async into this shared view for each point inside it, from the same point of a global view.
// Bytes outside the source's bounds arrive as zeros. Vectors of 16 bytes bypass L1.
func (t Writable) CopyAsync(w *kernel.Warp, from Tensor, p Points) {
	var dst, src access
	t.locate(w, p, &dst)
	from.locate(w, p.Only(dst.lanes), &src)
	for l := range (dst.lanes &^ src.lanes).All() {
		src.addresses[l] = from.base
	}
	source := from.ref(&src, t.vector, 0)
	source.BypassL1 = source.WidthBytes == 16
	inner := from.rank - 1
	sourceBytes := func(l int) int {
		if !src.lanes.Has(l) {
			return 0
		}
		return int(min(t.vector, from.hi[inner]-p.At[l][inner]) * t.elementBytes)
	}
	if o := p.outlined(); o != nil && from.vector == t.vector && from.containsAll(o) {
		sourceBytes = nil
	}
	w.If(dst.lanes, func() { w.CopyAsync(func(l int) uint64 { return dst.addresses[l] }, source, sourceBytes) })
}

// Prepare works out an access once, for a kernel that will repeat it, if all points are inside and evenly spaced in memory.
// A Compute of the slots, and then a Load or a Store of the Ref, do for the points' lanes just what the view's own would.
func (t Tensor) Prepare(p Points) (r kernel.Ref, slots int, ok bool) {
	ok = t.evenRef(&r, &p)
	return r, t.accessSlots(), ok
}

// Address computes the address of one element, at the cost of an access's arithmetic.
func (t Tensor) Address(w *kernel.Warp, c Coord) uint64 {
	w.Compute(t.accessSlots())
	offset := t.offset
	for d := range t.rank {
		offset += c[d] * t.stride[d]
	}
	if offset > t.maxOffset {
		t.overflow(w, offset)
	}
	return t.address(offset)
}

// CheckIndex stops the launch now if the index type cannot reach the view's last element.
// Without it, the same finding comes from the first access that overflows.
func (t Tensor) CheckIndex(w *kernel.Warp) {
	offset := t.offset
	for d := range t.rank {
		offset += (t.hi[d] - 1) * t.stride[d]
	}
	if offset > t.maxOffset {
		t.overflow(w, offset)
	}
}

// TileSlots is the issue slots that it takes to find a tile of the view, for a kernel to pass to Compute.
func (t Tensor) TileSlots() int { return 2 * t.rank * t.indexWords() }

// accessSlots is the issue slots that the address of one access takes. A global access needs a bounds test, an offset
// and a pointer sum. A shared offset is mostly an immediate, and a swizzle adds one more instruction.
func (t *Tensor) accessSlots() int {
	switch {
	case t.space == sm90.Global:
		return 3 * t.indexWords()
	case t.swizzle != smem.SwizzleNone:
		return 2
	}
	return 1
}

// indexWords is how many 32-bit instructions one step of index arithmetic takes.
func (t *Tensor) indexWords() int {
	if t.maxOffset == math.MaxInt32 {
		return 1
	}
	return 2
}

// containsAll reports whether every vector of an outline lies wholly inside the view, at an offset that fits the index type.
func (t *Tensor) containsAll(o *outline) bool {
	last := t.offset
	for d := range min(t.rank, MaxRank) {
		if o.lo[d] < t.lo[d] || o.hi[d] >= t.hi[d] {
			return false
		}
		last += o.hi[d] * t.stride[d]
	}
	return last <= t.maxOffset && o.hi[t.rank-1]+t.vector <= t.hi[t.rank-1]
}

// evenRef gives an access as a base and a stride, which simulates faster, if its points are all inside and evenly spaced
// in memory. It reports whether they are.
func (t *Tensor) evenRef(r *kernel.Ref, p *Points) bool {
	o := p.outlined()
	if o == nil || !o.even || t.swizzle != smem.SwizzleNone || !t.containsAll(o) {
		return false
	}
	offset, step := t.offset, int64(0)
	for d := range min(t.rank, MaxRank) {
		offset, step = offset+o.origin[d]*t.stride[d], step+o.step[d]*t.stride[d]
	}
	r.Space, r.WidthBytes = t.space, int(t.vector*t.elementBytes)
	r.Addresses.Base, r.Addresses.Stride = t.base+uint64(offset*t.elementBytes), step*t.elementBytes
	return true
}

// access is where a warp's points lie.
type access struct {
	// lanes are inside, and cut are those of them whose vector crosses the end of a global row.
	lanes, cut sm90.Lanes
	addresses  [sm90.WarpSize]uint64
}

// locate charges for an access's arithmetic and works out its addresses.
func (t *Tensor) locate(w *kernel.Warp, p Points, a *access) {
	p.Lanes &= w.Active()
	if p.Lanes == 0 {
		return
	}
	w.Compute(t.accessSlots())
	rank := min(t.rank, MaxRank)
	if o := p.outlined(); o != nil && rank == 2 && t.containsAll(o) {
		offset, rowStride, columnStride := t.offset, t.stride[0], t.stride[1]
		for l := range min(len(p.At), sm90.WarpSize) {
			a.addresses[l] = t.address(offset + p.At[l][0]*rowStride + p.At[l][1]*columnStride)
		}
		a.lanes = p.Lanes
		return
	}
lanes:
	for rest := p.Lanes; rest != 0; rest &= rest - 1 {
		l := rest.First()
		c, offset := &p.At[l], t.offset
		for d := range rank {
			if c[d] < t.lo[d] || c[d] >= t.hi[d] {
				continue lanes
			}
			offset += c[d] * t.stride[d]
		}
		if offset > t.maxOffset {
			t.overflow(w, offset)
		}
		a.lanes |= 1 << l
		a.addresses[l] = t.address(offset)
	}
	if t.vector > 1 && t.space == sm90.Global {
		a.cut = a.lanes &^ t.lanesWithElement(p.Only(a.lanes), t.vector-1)
	}
}

// lanesWithElement returns the lanes for which element k of their vector still lies within the row.
func (t *Tensor) lanesWithElement(p Points, k int64) (lanes sm90.Lanes) {
	inner := t.rank - 1
	for l := range p.Lanes.All() {
		if p.At[l][inner]+k < t.hi[inner] {
			lanes |= 1 << l
		}
	}
	return lanes
}

func (t *Tensor) address(offset int64) uint64 {
	address := t.base + uint64(offset*t.elementBytes)
	if t.swizzle != smem.SwizzleNone {
		return uint64(t.swizzle.Apply(uint32(address)))
	}
	return address
}

// ref refers to a number of elements of each lane's vector, from the first one given.
func (t *Tensor) ref(a *access, elements, first int64) kernel.Ref {
	skip := uint64(first * t.elementBytes)
	r := kernel.Ref{Space: t.space, WidthBytes: int(elements * t.elementBytes), ValueOffsetBytes: int(skip)}
	r.Addresses.PerLane = &a.addresses
	if skip != 0 {
		r.At = func(l int) uint64 { return a.addresses[l] + skip }
	}
	return r
}

func (t *Tensor) overflow(w *kernel.Warp, offset int64) {
	w.Fault(sim.Finding{
		Code:     sim.OutOfBounds,
		Severity: sim.Error,
		Message:  fmt.Sprintf("a 32-bit index wrapped: element offset %d becomes %d as an i32", offset, int32(offset)),
		Fix:      "use a 64-bit index (index_type: i64) for a tensor whose offsets reach 2^31",
	})
}
