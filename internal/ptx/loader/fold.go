package loader

import "slices"

// foldConstants drops each free copy of a constant into a register that nothing else writes, and lets its readers
// take the constant. Parameters, addresses of variables and the block's shape all arrive that way.
func (c *compiler) foldConstants(code []instr) []instr {
	writers := make([]int, c.registers)
	for pc := range code {
		for _, r := range code[pc].dst {
			writers[r]++
		}
	}
	// constantOf is zero for a register that is none; constants are negative.
	constantOf := make([]reg, c.registers)
	fold := func(r reg) reg {
		if r >= 0 && constantOf[r] < 0 {
			return constantOf[r]
		}
		return r
	}
	dropped := make([]bool, len(code))
	for pc := range code {
		if in := &code[pc]; in.copies && !in.guarded && writers[in.dst[0]] == 1 && fold(in.src[0]) < 0 {
			constantOf[in.dst[0]], dropped[pc] = fold(in.src[0]), true
		}
	}
	moved, kept := make([]int32, len(code)), code[:0]
	for pc, in := range code {
		if moved[pc] = int32(len(kept)); !dropped[pc] {
			kept = append(kept, in)
		}
	}
	for pc := range kept {
		in := &kept[pc]
		if in.src = slices.Clone(in.src); in.guarded {
			in.guard = fold(in.guard)
		}
		for i, r := range in.src {
			in.src[i] = fold(r)
		}
		for i, t := range in.targets {
			in.targets[i] = moved[t]
		}
	}
	return kept
}

// move is a copy, which ptxas makes for free.
func move(to, from reg) instr {
	return instr{run: runMove, shortcut: shortcut{kind: addition}, copies: true, dst: []reg{to}, src: []reg{from}}
}
