package executor

import (
	"slices"

	"github.com/hopsim/hopsim/internal/ptx/ir"
	"github.com/hopsim/hopsim/internal/steering"
	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90"
)

// While sampling leaves out the arithmetic of MMAs, this file makes sure that their results steer nothing by way of memory.

// productWords has a bit for each word of shared or local memory to which any thread of the launch has stored such a result.
type productWords struct{ shared, local []bool }

// each calls f with the bit of each word of an access.
func (p *productWords) each(a *sm90.Access, space ir.Space, widthBytes int, f func(holdsProduct *bool)) {
	// A cluster's addresses have the rank above these bits, and no frame is larger.
	const offsetMask = 1<<20 - 1
	words := &p.local
	if space == ir.Shared {
		words = &p.shared
	}
	if *words == nil {
		*words = make([]bool, (offsetMask+1)/4)
	}
	for l := range a.Lanes.All() {
		for i := 0; i < widthBytes; i += 4 {
			f(&(*words)[(a.At(l)+uint64(i))&offsetMask/4])
		}
	}
}

// noteProducts follows a store that is marked StoresProduct.
func noteProducts(w *warp, a *sm90.Access, space ir.Space, widthBytes int) {
	if w.m.SkipsProducts() && space != ir.Global {
		w.p.products.each(a, space, widthBytes, func(holdsProduct *bool) { *holdsProduct = true })
	}
}

// steer follows a load that is marked ControlDepends.
func steer(w *warp, s *step, a *sm90.Access, space ir.Space, widthBytes int) {
	switch {
	case !w.m.SkipsProducts():
	case space == ir.Global:
		w.m.Steer(a)
	case space == ir.Shared || space == ir.Local || space == ir.Param && a.At(a.Lanes.First()) < 1<<32:
		w.p.products.each(a, space, widthBytes, func(holdsProduct *bool) {
			if *holdsProduct {
				w.m.Refuse(s.site, &steering.Error{Site: w.p.ir.Sites[s.Site]})
			}
		})
	}
}

// SteeredAt gives the site at which a result of the tensor cores can reach a branch or an address, if a pass has found one.
func (p *Program) SteeredAt() sim.Site { return p.ir.SteeredAt }

// SteersByShared reports whether a branch, an address or a tensor map can depend on bytes of shared memory, in a kernel
// whose MMAs are inert.
func (p *Program) SteersByShared() bool {
	return slices.ContainsFunc(p.ir.Code, func(in ir.Instr) bool {
		if in.Op == ir.CopyTensorMap || in.Op == ir.ReplaceInTensorMap {
			return true
		}
		form, accesses := in.Form.(*ir.Access)
		readsShared := accesses && (in.Op == ir.LoadMatrix || form.Space.Memories()&ir.SharedMemory != 0)
		return readsShared && (in.ControlDepends || in.Op == ir.Atomic && len(in.Dst) > 0)
	})
}
