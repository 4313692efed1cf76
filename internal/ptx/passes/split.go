package passes

import (
	"slices"

	"github.com/hopsim/hopsim/internal/ptx/ir"
)

// SplitRegisters gives a register of its own to each value that is used only in the basic block that computes it.
// Compilers mostly do so already. PTX that is written by hand reuses registers, and ptxas sees through that.
func SplitRegisters(p *ir.Program) {
	if p.Has(ir.Call) {
		// A recursive call saves registers by name.
		return
	}
	u, blocks := findUses(p), p.Blocks()
	// exposed has the registers that a block may read before it writes them, and named those of wgmmas, whose checks go by name.
	exposed, named := newRegisterSet(p), newRegisterSet(p)
	for _, b := range blocks {
		for pc := b.First; pc < b.End; pc++ {
			in := &p.Code[pc]
			in.EachUse(func(r ir.Reg) { exposed[r] = exposed[r] || !u.writtenBetween(r, b.First, pc) })
			if in.Op == ir.WgmmaAccumulate {
				named.add(in.Src...)
			}
		}
	}
	overwrites := func(r ir.Reg, first, end int32) bool {
		i, _ := slices.BinarySearch(u.writers[r], first)
		for _, pc := range u.writers[r][i:] {
			if pc >= end || !p.Code[pc].Guard.Present {
				return pc < end
			}
		}
		return false
	}
	for _, b := range blocks {
		current := map[ir.Reg]ir.Reg{}
		rename := func(r ir.Reg) ir.Reg {
			if renamed, ok := current[r]; ok {
				return renamed
			}
			return r
		}
		for pc := b.First; pc < b.End; pc++ {
			in := &p.Code[pc]
			if len(current) > 0 {
				in.MapSources(rename)
			}
			for _, r := range in.Dst {
				switch {
				case in.Guard.Present || len(u.writers[r]) == 1 || named[r]:
				case !exposed[r] || overwrites(r, pc+1, b.End):
					current[r] = p.NewRegister(int(p.Registers[r].Bits))
				default:
					delete(current, r)
				}
			}
			if len(current) > 0 {
				in.Dst = ir.Mapped(in.Dst, rename)
			}
		}
	}
}
