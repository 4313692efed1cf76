package loader

import (
	"cmp"
	"slices"
)

// allocate lets registers whose lives do not overlap share a slot, and returns the number of slots. Compilers use
// thousands of registers, and a full chip holds thousands of warps. It also gives each latch the carried registers that steer its loop.
func allocate(code []instr, registers int) int {
	lives := findLives(code, registers)
	for pc := range code {
		if code[pc].latch {
			narrowLatch(code, int32(pc))
		}
	}
	var used []reg
	for r, life := range lives {
		if life.last >= 0 {
			used = append(used, reg(r))
		}
	}
	byStart, byEnd := used, slices.Clone(used)
	slices.SortStableFunc(byStart, func(a, b reg) int { return cmp.Compare(lives[a].first, lives[b].first) })
	slices.SortStableFunc(byEnd, func(a, b reg) int { return cmp.Compare(lives[a].last, lives[b].last) })
	slotOf, slots := make([]reg, registers), reg(0)
	var free []reg
	for _, r := range byStart {
		for ; lives[byEnd[0]].last < lives[r].first; byEnd = byEnd[1:] {
			free = append(free, slotOf[byEnd[0]])
		}
		if n := len(free); n > 0 {
			slotOf[r], free = free[n-1], free[:n-1]
		} else {
			slotOf[r], slots = slots, slots+1
		}
	}
	rename := func(regs []reg) []reg {
		regs = slices.Clone(regs)
		for i, r := range regs {
			if r >= 0 {
				regs[i] = slotOf[r]
			}
		}
		return regs
	}
	for pc := range code {
		in := &code[pc]
		if in.stores != 0 && len(in.dst) == 0 {
			in.spent = rename(slices.DeleteFunc(slices.Clone(in.src), func(r reg) bool { return r < 0 || lives[r].last > int32(pc) }))
		}
		if in.dst, in.src = rename(in.dst), rename(in.src); in.guarded && in.guard >= 0 {
			in.guard = slotOf[in.guard]
		}
	}
	return int(slots)
}

// life is the first and last instruction at which a register matters.
type life struct{ first, last int32 }

func (l *life) cover(pc int32) { l.first, l.last = min(l.first, pc), max(l.last, pc) }

// findLives follows each register back from its uses to its definitions.
func findLives(code []instr, registers int) []life {
	blocks := splitBlocks(code)
	before := make([][]int32, len(blocks))
	lives := slices.Repeat([]life{{int32(len(code)), -1}}, registers)
	// For each register: the blocks that read it before any write, and the blocks that write it.
	reads, writes := make([][]int32, registers), make([][]int32, registers)
	endsWith := func(list []int32, id int32) bool { return len(list) > 0 && list[len(list)-1] == id }
	for id := range int32(len(blocks)) {
		for _, to := range blocks[id].next {
			before[to] = append(before[to], id)
		}
		for pc := blocks[id].first; pc < blocks[id].end; pc++ {
			code[pc].eachUse(func(r reg) {
				if lives[r].cover(pc); !endsWith(writes[r], id) && !endsWith(reads[r], id) {
					reads[r] = append(reads[r], id)
				}
			})
			for _, r := range code[pc].dst {
				if lives[r].cover(pc); !endsWith(writes[r], id) {
					writes[r] = append(writes[r], id)
				}
			}
		}
	}
	seen := slices.Repeat([]reg{-1}, len(blocks))
	for r := range reg(registers) {
		for work := reads[r]; len(work) > 0; {
			id := work[len(work)-1]
			if work = work[:len(work)-1]; seen[id] == r {
				continue
			}
			seen[id] = r
			lives[r].cover(blocks[id].first)
			if in := &code[blocks[id].first]; in.latch {
				if i, _ := slices.BinarySearch(writes[r], blocks[id].next[0]); i < len(writes[r]) && writes[r][i] < id {
					in.src = append(in.src, r)
				}
			}
			for _, from := range before[id] {
				lives[r].cover(blocks[from].end - 1)
				if _, written := slices.BinarySearch(writes[r], from); !written {
					work = append(work, from)
				}
			}
		}
	}
	return lives
}
