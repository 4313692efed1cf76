package passes

import (
	"slices"

	"github.com/hopsim/hopsim/internal/ptx/ir"
	"github.com/hopsim/hopsim/sm90"
)

// MarkInertMMA sets Program.InertMMA if no branch, address or barrier can depend on a result of the tensor cores
// through registers, and otherwise Program.SteeredAt. It goes by whole registers, so it errs towards no. Whether a result
// comes back through memory depends on addresses, so it marks the stores and loads for the executor to compare.
func MarkInertMMA(p *ir.Program) {
	sources := PropagateConstants(p)
	products := findProducts(p, sources)
	// Control depends on the registers in decisive, and on some of what the spaces in steering hold.
	decisive, steering := newRegisterSet(p), map[ir.Space]bool{}
	for grew := true; grew; {
		grew = false
		for pc := len(p.Code) - 1; pc >= 0; pc-- {
			in := &p.Code[pc]
			t, depends := in.Traits(), slices.ContainsFunc(in.Dst, decisive.has)
			var needed []ir.Reg
			switch {
			case in.Op == ir.Spill:
			case in.Op == ir.WgmmaIssue:
				needed = sources[pc][:2] // the descriptors
			case in.Op == ir.Store || in.Op == ir.StoreMatrix:
				readBack := slices.ContainsFunc(ownSpaces(in), func(s ir.Space) bool { return steering[s] })
				in.StoresProduct = readBack && slices.ContainsFunc(sources[pc][1:], products.has)
				needed = sources[pc]
				if !readBack || in.StoresProduct {
					needed = needed[:1] // the address
				}
			case depends || t.Class != ir.Arithmetic:
				needed = sources[pc]
			}
			if in.Guard.Present && (depends || t.Class != ir.Arithmetic || t.WarpWide) {
				needed = append(slices.Clip(needed), in.Guard.Reg)
			}
			if slices.ContainsFunc(needed, products.has) || steering[ir.Shared] && copiesToPeer(in) {
				p.SteeredAt = p.Sites[in.Site]
				return
			}
			grew = decisive.add(needed...) || grew
			if depends && (in.Op == ir.Load || in.Op == ir.LoadMatrix) {
				in.ControlDepends = t.Follows != 0 || len(ownSpaces(in)) > 0
				for _, space := range ownSpaces(in) {
					grew, steering[space] = grew || !steering[space], true
				}
			}
		}
	}
	p.InertMMA = true
}

// findProducts gives the registers that can hold something made from a result of the tensor cores.
func findProducts(p *ir.Program, sources [][]ir.Reg) registerSet {
	products := newRegisterSet(p)
	for grew := true; grew; {
		grew = false
		for pc := range p.Code {
			in := &p.Code[pc]
			if writesAccumulators(in) || slices.ContainsFunc(sources[pc], products.has) || in.Guard.Present && products.has(in.Guard.Reg) {
				grew = products.add(in.Dst...) || grew
			}
		}
	}
	return products
}

// ownSpaces gives those of shared and local memory that a load or a store can reach.
func ownSpaces(in *ir.Instr) []ir.Space {
	space := in.Form.(*ir.Access).Space
	switch {
	case in.Op == ir.LoadMatrix || in.Op == ir.StoreMatrix:
		return []ir.Space{ir.Shared}
	case space == ir.Generic:
		return []ir.Space{ir.Shared, ir.Local}
	case space == ir.Shared:
		return []ir.Space{ir.Shared}
	case space == ir.Local || space == ir.Param: // A call's parameters lie in local memory.
		return []ir.Space{ir.Local}
	}
	return nil
}

// copiesToPeer reports whether an instruction moves shared bytes to other addresses, which the executor does not follow.
func copiesToPeer(in *ir.Instr) bool {
	bulk, ok := in.Form.(*ir.Bulk)
	return ok && bulk.Template.Kind == sm90.BulkRemote
}
