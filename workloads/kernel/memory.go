package kernel

import (
	"encoding/binary"
	"fmt"

	"github.com/hopsim/hopsim/sim/dtype"
	"github.com/hopsim/hopsim/sm90"
)

// Ref says where each lane of a warp loads or stores.
type Ref struct {
	Space sm90.Space
	// WidthBytes is 1, 2, 4, 8 or 16.
	WidthBytes int
	// At gives an active lane's byte address. If it is nil, Addresses does, which takes less time to simulate.
	At        func(lane int) uint64
	Addresses sm90.Addresses
	// BypassL1 is .cg.
	BypassL1 bool
	// ValueOffsetBytes is where the data starts in each lane's Value, for moving part of a vector.
	ValueOffsetBytes int
}

func (r *Ref) reach() sm90.Reach {
	if r.Space == sm90.Shared {
		return sm90.WithinSM
	}
	return sm90.ToGlobal
}

// Global refers to widthBytes of global memory in each lane.
func Global(widthBytes int, at func(lane int) uint64) Ref {
	return Ref{Space: sm90.Global, WidthBytes: widthBytes, At: at}
}

// Shared refers to widthBytes of shared memory in each lane. sm90.MapShared gives addresses in other CTAs.
func Shared(widthBytes int, at func(lane int) uint64) Ref {
	return Ref{Space: sm90.Shared, WidthBytes: widthBytes, At: at}
}

// Load is ld: it fills the active lanes of dst and leaves the others as they were.
func (w *Warp) Load(dst *Value, from Ref) {
	a := w.resolve(w.op(from.reach()), &from)
	if dst.fits(&from) {
		w.loaded(dst, w.m.Load(a, dst.bytes[:]))
		return
	}
	data := w.program.data[:]
	w.loaded(dst, w.m.Load(a, data))
	dst.unpack(data, &from, w.active)
}

// loaded notes when a load into a Value is back.
func (w *Warp) loaded(dst *Value, ready sm90.Token) {
	switch {
	case w.tape != nil:
		w.tapeLoaded(dst)
	case dst.loader == w.number:
		dst.ready = max(dst.ready, ready)
	default:
		dst.ready, dst.loader = ready, w.number
	}
}

// Store is st.
func (w *Warp) Store(to Ref, src *Value) {
	a := w.resolve(w.op(to.reach(), src), &to)
	w.m.Store(a, src.pack(w.program.data[:], &to, w.active))
}

// Atomic is a relaxed atom on elements of type t: it applies op with each lane's v, and leaves the old value in v.
func (w *Warp) Atomic(op dtype.Op, t dtype.Type, at Ref, v *Value) {
	a := w.resolve(w.op(sm90.Synchronizing, v), &at)
	if op == 0 || op > dtype.Exch || t.Size() == 0 || t.Size() > at.WidthBytes {
		w.refuse(fmt.Errorf("an atomic needs an operation, and an element type that fits its %d bytes", at.WidthBytes))
	}
	a.Semantics, a.Scope = sm90.Relaxed, sm90.GPUScope
	v.loader = w.number
	v.ready = w.m.Atomic(a, func(lane int, memory []byte) {
		for i := 0; i+t.Size() <= len(memory); i += t.Size() {
			old := t.Load(memory[i:])
			t.Store(memory[i:], t.Apply(op, old, t.Load(v.Lane(lane)[i:])))
			t.Store(v.Lane(lane)[i:], old)
		}
	})
}

// LoadMatrix is ldmatrix.m8n8.b16 of 1, 2 or 4 matrices. Lanes 8m to 8m+7 give the row addresses of matrix m,
// and each lane receives its part of matrix m in word m.
func (w *Warp) LoadMatrix(dst *Value, matrices int, transpose bool, row func(lane int) uint64) {
	var words [4][sm90.WarpSize]uint32
	a := w.resolve(w.op(sm90.WithinSM), new(Shared(16, row)))
	w.checkMatrices(matrices)
	dst.loader = 0
	w.loaded(dst, w.m.LoadMatrix(a, transpose, words[:matrices]))
	for m := range matrices {
		for l, word := range words[m] {
			binary.LittleEndian.PutUint32(dst.Lane(l)[4*m:], word)
		}
	}
}

// StoreMatrix is stmatrix, the reverse of LoadMatrix.
func (w *Warp) StoreMatrix(src *Value, matrices int, transpose bool, row func(lane int) uint64) {
	var words [4][sm90.WarpSize]uint32
	a := w.resolve(w.op(sm90.WithinSM, src), new(Shared(16, row)))
	w.checkMatrices(matrices)
	for m := range matrices {
		for l := range words[m] {
			words[m][l] = binary.LittleEndian.Uint32(src.Lane(l)[4*m:])
		}
	}
	w.m.StoreMatrix(a, transpose, words[:matrices])
}

func (w *Warp) checkMatrices(n int) {
	if uint(n) > maxWidthBytes/4 {
		w.refuse(fmt.Errorf("a Value holds 1, 2 or 4 matrices, not %d", n))
	}
}

// refuse ends the launch with an error at the current site. It does not return.
func (w *Warp) refuse(err error) {
	w.m.Refuse(w.site, err)
	w.pause()
}

// CopyAsync is cp.async of 4, 8 or 16 bytes from global to shared memory. sourceBytes, if not nil, says how many
// of them a lane reads; the rest are zeroed.
func (w *Warp) CopyAsync(to func(lane int) uint64, from Ref, sourceBytes func(lane int) int) {
	a := w.resolve(w.op(sm90.ToGlobal), &from)
	var sizes [sm90.WarpSize]uint32
	for l := range w.active.All() {
		w.program.addresses[1][l], sizes[l] = to(l), uint32(from.WidthBytes)
		if sourceBytes != nil {
			sizes[l] = uint32(sourceBytes(l))
		}
	}
	w.m.CopyAsync(sm90.Addresses{PerLane: &w.program.addresses[1]}, a, &sizes)
}

// StoreAsync is st.async: a store to a CTA of the cluster that completes its bytes on a barrier there.
func (w *Warp) StoreAsync(to Ref, src *Value, barrier uint32) {
	a := w.resolve(w.op(sm90.Synchronizing, src), &to)
	w.m.StoreAsync(a, src.pack(w.program.data[:], &to, w.active), barrier, 0, 0)
}

// Bulk starts a TMA copy in each active lane; most kernels call it inside Elect.
func (w *Warp) Bulk(b sm90.Bulk) { w.m.Bulk(w.op(sm90.Synchronizing), &b) }

// Commit is commit_group.
func (w *Warp) Commit(g sm90.Group) { w.m.Commit(w.op(sm90.WithinSM), g) }

// WaitGroup is wait_group: it waits for all but the newest pending groups of each active lane.
func (w *Warp) WaitGroup(g sm90.Group, pending int) {
	w.m.WaitGroup(w.op(sm90.WithinSM), g, pending, false)
	w.block()
}

// WaitBulkRead is cp.async.bulk.wait_group.read: it waits only until the stores have read their source.
func (w *Warp) WaitBulkRead(pending int) {
	w.m.WaitGroup(w.op(sm90.WithinSM), sm90.BulkGroup, pending, true)
	w.block()
}

func (w *Warp) resolve(op sm90.Op, r *Ref) *sm90.Access {
	a, addresses := &w.program.access, &w.program.addresses[0]
	a.Op, a.Space, a.WidthBytes, a.BypassL1, a.PerLane = op, r.Space, r.WidthBytes, r.BypassL1, nil
	switch {
	case r.At != nil:
		for l := range w.active.All() {
			addresses[l] = r.At(l)
		}
		a.PerLane = addresses
	case r.Addresses.PerLane != nil:
		*addresses, a.PerLane = *r.Addresses.PerLane, addresses
	default:
		a.Base, a.Stride = r.Addresses.Base, r.Addresses.Stride
	}
	return a
}
