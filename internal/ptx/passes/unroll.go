package passes

import (
	"cmp"
	"slices"

	"github.com/hopsim/hopsim/internal/ptx/ir"
)

// These bounds were read off ptxas 12.9's output for loops of many sizes and lengths.
const (
	// A loop is unrolled in full if its rounds add at most fullGrowth instructions, beyond freeInstructions each.
	fullGrowth, freeInstructions, mostRounds = 500, 11, 256
	// Otherwise some rounds of a loop of at most smallLoop are joined, into at most partialInstructions.
	smallLoop, partialInstructions, mostJoined = 60, 360, 8
)

// Unroll unrolls the loops that ptxas would, so that the accesses of different rounds can be merged. It takes those that
// are one basic block with a constant number of rounds, and that do not synchronise. It must come before OrderBlocks.
func Unroll(p *ir.Program) {
	blocks := p.Blocks()
	entrances := make([]int, len(blocks))
	for _, b := range blocks {
		for _, to := range b.Next {
			entrances[to]++
		}
	}
	// replacements has the new code of a loop at its first pc.
	replacements, dropped := map[int][]ir.Instr{}, make([]bool, len(p.Code))
	for id := int32(1); id < int32(len(blocks)); id++ {
		b, before := blocks[id], blocks[id-1]
		loop := p.Code[b.First:b.End]
		if !slices.Equal(b.Next, []int32{id, id + 1}) || entrances[id] != 2 || !slices.Contains(before.Next, id) || !mayUnroll(loop) {
			continue
		}
		rounds := countRounds(p, p.Code[before.First:before.End], loop)
		if copies := roundsToJoin(rounds, machineInstructions(loop)); copies > 1 {
			code := repeat(p, loop, copies)
			if copies == rounds {
				code = code[:len(code)-1]
			}
			replacements[int(b.First)] = code
			for pc := b.First; pc < b.End; pc++ {
				dropped[pc] = true
			}
		}
	}
	if len(replacements) == 0 {
		return
	}
	p.Rewrite(func(code []ir.Instr, pc int, in ir.Instr) []ir.Instr {
		if dropped[pc] {
			return append(code, replacements[pc]...)
		}
		return append(code, in)
	})
}

func mayUnroll(loop []ir.Instr) bool {
	last := &loop[len(loop)-1]
	return last.Op == ir.Branch && !last.NoUnroll && len(loop) <= partialInstructions &&
		!slices.ContainsFunc(loop, func(in ir.Instr) bool { return in.Traits().Class == ir.Ordered })
}

// machineInstructions is about how many instructions one round of a loop adds when it is unrolled. Much of its integer
// arithmetic then has constant results, so that counts for half.
func machineInstructions(code []ir.Instr) int {
	halves := 0
	for i := range code {
		if form, ok := code[i].Form.(*ir.Arith); ok && ir.IsInteger(form.Srcs[0]) {
			halves += form.Slots - form.Held
		} else if ok {
			halves += 2 * (form.Slots - form.Held)
		} else if code[i].Op > ir.Repack {
			halves += 2
		}
	}
	return halves / 2
}

// countRounds gives how often a loop runs after the code that leads to it, or 0 if that is no constant or is large.
func countRounds(p *ir.Program, before, loop []ir.Instr) int {
	n, guard := newNumbering(p), loop[len(loop)-1].Guard
	for i := range before {
		n.step(&before[i])
	}
	for rounds := 1; rounds <= 4*mostRounds; rounds++ {
		holds, known := false, false
		for i := range loop {
			if in := &loop[i]; slices.Contains(in.Dst, guard.Reg) {
				holds, known = n.compare(in)
			}
			n.step(&loop[i])
		}
		switch {
		case !known:
			return 0
		case holds == guard.Negated:
			return rounds
		}
	}
	return 0
}

// compare gives the result of a comparison of 32 bits, if it is certain.
func (n *numbering) compare(in *ir.Instr) (holds, known bool) {
	if in.Op != ir.Compare || in.Guard.Present {
		return false, false
	}
	form, x, y := in.Form.(*ir.Arith), n.of(in.Src[0]), n.of(in.Src[1])
	element := ir.ElementOf(form.Srcs[0])
	// With an unknown in both, either may wrap around, so only their equality is certain.
	ordering := form.Relation != ir.Equal && form.Relation != ir.Less|ir.Greater
	if element.Bytes != 4 || x.unknown != y.unknown || x.unknown != 0 && ordering {
		return false, false
	}
	order := cmp.Compare(int64(element.Extend(uint64(x.offset))), int64(element.Extend(uint64(y.offset))))
	return form.Relation&[...]ir.Relation{ir.Less, ir.Equal, ir.Greater}[order+1] != 0, true
}

// roundsToJoin gives how many rounds of a loop become one.
func roundsToJoin(rounds, instructions int) int {
	if rounds <= mostRounds && rounds*(instructions-freeInstructions) <= fullGrowth {
		return rounds
	}
	joined := mostJoined
	for joined > 1 && (instructions > smallLoop || rounds%joined != 0 || joined*instructions > partialInstructions) {
		joined /= 2
	}
	return joined
}

// repeat gives several rounds of a loop, with only the last one's branch. All but the last write registers of their own,
// so that a register that the loop carries keeps what is known of its alignment.
func repeat(p *ir.Program, loop []ir.Instr, rounds int) (code []ir.Instr) {
	body, kept := loop[:len(loop)-1], map[ir.Reg]bool{}
	for _, in := range body {
		for _, r := range in.Dst {
			// Some lanes of a guarded instruction keep the register's value, and a wgmma's registers go by their names.
			kept[r] = kept[r] || in.Guard.Present || in.Op == ir.WgmmaAccumulate
		}
	}
	current := map[ir.Reg]ir.Reg{}
	for round := range rounds {
		for _, in := range body {
			in.MapSources(func(r ir.Reg) ir.Reg {
				if renamed, ok := current[r]; ok {
					return renamed
				}
				return r
			})
			in.Dst = ir.Mapped(in.Dst, func(r ir.Reg) ir.Reg {
				current[r] = r
				if round < rounds-1 && !kept[r] {
					current[r] = p.NewRegister(int(p.Registers[r].Bits))
				}
				return current[r]
			})
			code = append(code, in)
		}
	}
	return append(code, loop[len(loop)-1])
}
