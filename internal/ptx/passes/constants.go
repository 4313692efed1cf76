package passes

import (
	"cmp"
	"maps"
	"slices"

	"github.com/hopsim/hopsim/internal/ptx/ir"
)

// FoldConstants drops each copy of a constant into a register that nothing else writes, and lets its readers take the
// constant. Parameters, addresses of variables and the block's shape all arrive by such copies.
func FoldConstants(p *ir.Program) {
	writers := make([]int, len(p.Registers))
	for pc := range p.Code {
		for _, r := range p.Code[pc].Dst {
			writers[r]++
		}
	}
	// constantOf is zero for a register that holds no constant.
	constantOf := make([]ir.Reg, len(p.Registers))
	fold := func(r ir.Reg) ir.Reg {
		if r.IsConstant() {
			return r
		}
		return cmp.Or(constantOf[r], r)
	}
	dropped := make([]bool, len(p.Code))
	for pc := range p.Code {
		in := &p.Code[pc]
		if in.Op == ir.Move && !in.Guard.Present && writers[in.Dst[0]] == 1 && fold(in.Src[0]).IsConstant() {
			constantOf[in.Dst[0]], dropped[pc] = fold(in.Src[0]), true
		}
	}
	p.Rewrite(func(code []ir.Instr, pc int, in ir.Instr) []ir.Instr {
		if dropped[pc] {
			return code
		}
		in.MapSources(fold)
		return append(code, in)
	})
}

// PropagateConstants gives each instruction's sources, with a constant in place of any register that holds it on every
// path there. It sees more than FoldConstants: nvcc takes its zeros from registers that later hold data.
// Every block must be reachable, as it is after OrderBlocks.
func PropagateConstants(p *ir.Program) [][]ir.Reg {
	blocks, sources := p.Blocks(), make([][]ir.Reg, len(p.Code))
	// known has the constants at the start of each block that has been reached, and stale the blocks to go through again.
	known, stale := make([]map[ir.Reg]ir.Reg, len(blocks)), make([]bool, len(blocks))
	known[0], stale[0] = map[ir.Reg]ir.Reg{}, true
	for id := 0; id >= 0; id = slices.Index(stale, true) {
		constants := maps.Clone(known[id])
		stale[id] = false
		for pc := blocks[id].First; pc < blocks[id].End; pc++ {
			in := &p.Code[pc]
			sources[pc] = ir.Mapped(in.Src, func(r ir.Reg) ir.Reg { return cmp.Or(constants[r], r) })
			for _, r := range in.Dst {
				delete(constants, r)
			}
			if in.Op == ir.Move && !in.Guard.Present && sources[pc][0].IsConstant() {
				constants[in.Dst[0]] = sources[pc][0]
			}
		}
		for _, to := range blocks[id].Next {
			if known[to] == nil {
				known[to], stale[to] = maps.Clone(constants), true
				continue
			}
			before := len(known[to])
			maps.DeleteFunc(known[to], func(r, constant ir.Reg) bool { return constants[r] != constant })
			stale[to] = stale[to] || len(known[to]) < before
		}
	}
	return sources
}
