package loader

import (
	"cmp"
	"maps"
	"slices"
)

// productsAreInert reports whether no result of the tensor cores can reach a branch, an address or a barrier through
// registers or shared memory. It goes by whole registers and all of shared memory, so it errs towards no.
// The loads that could bring such a result back from global memory are marked, for the machine to judge.
func productsAreInert(code []instr, registers int) bool {
	steering, sharedSteers, grew := make([]bool, registers), false, true
	mark := func(regs ...reg) {
		for _, r := range regs {
			if r >= 0 && !steering[r] {
				steering[r], grew = true, true
			}
		}
	}
	sources := sourcesAfterConstants(code)
	for grew {
		grew = false
		for pc := len(code) - 1; pc >= 0; pc-- {
			in := &code[pc]
			steers := slices.ContainsFunc(in.dst, func(r reg) bool { return steering[r] })
			if in.guarded && (steers || in.class != arithmetic || in.meets != "") {
				mark(in.guard)
			}
			switch {
			case in.product == issuedProduct:
				mark(sources[pc][:2]...)
			case in.product != noProduct && steers:
				return false
			case in.stores != 0 && !sharedSteers:
				mark(sources[pc][0])
			case steers || in.class != arithmetic:
				mark(sources[pc]...)
			}
			if in.steers = steers && in.loads&in.aliases&globalMemory != 0; steers && in.loads == sharedMemory && !sharedSteers {
				sharedSteers, grew = true, true
			}
		}
	}
	return true
}

// sourcesAfterConstants gives each instruction's sources, with a constant in place of any that holds it on every path
// there. nvcc takes its zeros from registers that later hold data.
func sourcesAfterConstants(code []instr) [][]reg {
	blocks, sources := splitBlocks(code), make([][]reg, len(code))
	// known has the constants at the start of each block that has been reached, and stale the blocks to go through again.
	known, stale := make([]map[reg]reg, len(blocks)), make([]bool, len(blocks))
	known[0], stale[0] = map[reg]reg{}, true
	for id := 0; id >= 0; id = slices.Index(stale, true) {
		constants := maps.Clone(known[id])
		stale[id] = false
		for pc := blocks[id].first; pc < blocks[id].end; pc++ {
			in := &code[pc]
			sources[pc] = sources[pc][:0]
			for _, r := range in.src {
				sources[pc] = append(sources[pc], cmp.Or(constants[r], r))
			}
			for _, r := range in.dst {
				if delete(constants, r); in.copies && !in.guarded && sources[pc][0] < 0 {
					constants[r] = sources[pc][0]
				}
			}
		}
		for _, to := range blocks[id].next {
			if before := len(known[to]); known[to] == nil {
				known[to], stale[to] = maps.Clone(constants), true
			} else if maps.DeleteFunc(known[to], func(r, constant reg) bool { return constants[r] != constant }); len(known[to]) < before {
				stale[to] = true
			}
		}
	}
	return sources
}
