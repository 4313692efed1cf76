package executor

import (
	"github.com/hopsim/hopsim/internal/ptx/alu"
	"github.com/hopsim/hopsim/internal/ptx/ir"
	"github.com/hopsim/hopsim/internal/ptx/regfile"
	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90"
)

// addressesOf gives the addresses in a value, plus an offset. It may use the scratch vector.
func addressesOf(v *regfile.Value, offset uint64, scratch *alu.Vector) sm90.Addresses {
	if !v.Spread() {
		return sm90.Addresses{Base: v.Base + offset, Stride: int64(v.Stride)}
	}
	for l, address := range v.Vector {
		scratch[l] = address + offset
	}
	return sm90.Addresses{PerLane: scratch}
}

// newAccess describes a step's access to the machine, in scratch storage. The caller sets its space.
func newAccess(w *warp, s *step, form *ir.Access, active lanes) *sm90.Access {
	a := &w.p.scratch.access
	a.Op, a.WidthBytes, a.BypassL1 = s.orderedOp(form.Order, active), form.WidthBytes, form.BypassL1
	a.ElementBytes, a.NonCoherent, a.NoAllocate = form.Element.Bytes, form.ReadOnly, form.NoAllocate
	a.Addresses = addressesOf(w.regs.Get(s.Src[0]), form.Offset, &w.p.scratch.addresses[0])
	a.Spare, a.Merging = 0, s.merging
	if s.SpareThreadBits != 0 {
		a.Spare = lanesWithThreadBits(w, s.SpareThreadBits)
	}
	return a
}

// lanesWithThreadBits gives the lanes whose %tid.x has any of some bits.
func lanesWithThreadBits(w *warp, bits uint32) (found lanes) {
	width, first := uint32(max(w.p.binding.Block[0], 1)), uint32(w.m.Index()*sm90.WarpSize)
	for l := range uint32(sm90.WarpSize) {
		if (first+l)%width&bits != 0 {
			found |= 1 << l
		}
	}
	return found
}

// narrow gives an access the first of the remaining lanes and all others whose addresses lie in the same space,
// and returns that space. The lanes of a generic access can go to different spaces.
func narrow(a *sm90.Access, space ir.Space, remaining lanes) ir.Space {
	a.Lanes = remaining
	if space == ir.Generic {
		space = ir.SpaceAt(a.At(remaining.First()))
		for l := range remaining.All() {
			if ir.SpaceAt(a.At(l)) != space {
				a.Lanes &^= 1 << l
			}
		}
	}
	a.Space = sm90.Global
	if space == ir.Shared {
		a.Space = sm90.Shared
	}
	return space
}

func runLoad(w *warp, s *step, active lanes) {
	form := s.Form.(*ir.Access)
	a, data := newAccess(w, s, form, active), w.p.scratch.data[:]
	var ready sim.Cycles
	// If all lanes read one address, only those of local memory can find different values there.
	oneAddress := a.PerLane == nil && a.Stride == 0 && active == w.groups.Live
	var space ir.Space
	for remaining := active; remaining != 0; remaining &^= a.Lanes {
		space = narrow(a, form.Space, remaining)
		if s.ControlDepends {
			steer(w, s, a, space, a.WidthBytes)
		}
		if space != ir.Global && space != ir.Shared {
			ready = max(ready, accessPrivate(w, s, a, space, data))
			continue
		}
		ready = max(ready, w.loaded(s, w.m.Load(a, data)))
		if form.Semantics != sm90.Weak || form.BypassL1 {
			w.loops.Looked(w.groups.PC)
		}
	}
	if oneAddress && (space == ir.Global || space == ir.Shared) {
		w.regs.UnpackAlike(s.Dst, form.Element, active, data)
	} else {
		w.regs.Unpack(s.Dst, form.Element, active, data)
		for i := 0; oneAddress && i < len(s.Dst); i++ {
			w.regs.Compact(s.Dst[i])
		}
	}
	followLoad(w, s, form.Element, active)
	w.wrote(s, active, ready)
}

func runStore(w *warp, s *step, active lanes) {
	form := s.Form.(*ir.Access)
	a, data := newAccess(w, s, form, active), w.p.scratch.data[:]
	w.regs.Pack(data, s.Src[1:], form.Element, active)
	followStore(w, s.Src[1:], form.Element, active)
	for remaining := active; remaining != 0; remaining &^= a.Lanes {
		space := narrow(a, form.Space, remaining)
		if s.StoresProduct {
			noteProducts(w, a, space, a.WidthBytes)
		}
		if space != ir.Global && space != ir.Shared {
			accessPrivate(w, s, a, space, data)
			continue
		}
		w.m.Store(a, data)
		if form.Space == ir.Generic {
			w.loops.Acted(a.Lanes)
		}
	}
	endStore(w)
	if !w.groups.Diverged() {
		for _, r := range s.LastUses {
			w.regs.Discard(r)
		}
	}
}

// matrixRowBytes is what each lane's address covers in ldmatrix and stmatrix.
const matrixRowBytes = 16

func runLoadMatrix(w *warp, s *step, active lanes) {
	if !w.groups.Converge(active) {
		return
	}
	form := s.Form.(*ir.Access)
	a := newAccess(w, s, form, active)
	a.Space = sm90.Shared
	var words [4][sm90.WarpSize]uint32
	if s.ControlDepends {
		steer(w, s, a, ir.Shared, matrixRowBytes)
	}
	ready := w.loaded(s, w.m.LoadMatrix(a, form.Transpose, words[:len(s.Dst)]))
	if loaded := &w.p.tracker.Loaded; loaded.Lanes != 0 || w.undefined.Any() {
		w.undefined.UnpackMatrices(s.Dst, form.Transpose, loaded)
	}
	for i, r := range s.Dst {
		to := w.regs.Overwrite(r, active)
		for l, word := range words[i] {
			to[l] = uint64(word)
		}
	}
	w.wrote(s, active, ready)
}

func runStoreMatrix(w *warp, s *step, active lanes) {
	if !w.groups.Converge(active) {
		return
	}
	form := s.Form.(*ir.Access)
	a := newAccess(w, s, form, active)
	a.Space = sm90.Shared
	var words [4][sm90.WarpSize]uint32
	for i, r := range s.Src[1:] {
		for l, x := range w.regs.Get(r).Lanes(&w.p.scratch.vectors[0]) {
			words[i][l] = uint32(x)
		}
	}
	w.undefined.PackMatrices(&w.p.tracker.Stored, s.Src[1:], form.Transpose)
	if s.StoresProduct {
		noteProducts(w, a, ir.Shared, matrixRowBytes)
	}
	w.m.StoreMatrix(a, form.Transpose, words[:len(s.Src)-1])
	endStore(w)
}

func runPrefetch(w *warp, s *step, active lanes) {
	w.m.Prefetch(s.op(active), addressesOf(w.regs.Get(s.Src[0]), 0, &w.p.scratch.addresses[0]))
}

func runPrefetchTensorMap(w *warp, s *step, active lanes) {
	w.m.PrefetchTensorMap(s.op(active), w.arg(s, 0, active.First()))
}
