package passes

import (
	"slices"

	"github.com/hopsim/hopsim/internal/ptx/ir"
)

// predicatedSlots is the most code that ptxas 12.9 runs under a predicate, in place of branching round it.
const predicatedSlots = 20

// MarkBranches finds the conditional branches that remain in the machine code. ptxas removes one that only passes over a
// little plain code, which every warp then issues, whether or not any of its lanes are active.
func MarkBranches(p *ir.Program) {
	for _, b := range p.Blocks() {
		pc := b.End - 1
		in := &p.Code[pc]
		switch {
		case in.Op != ir.Branch:
		case slices.ContainsFunc(p.Code[b.First:pc], func(in ir.Instr) bool { return in.Op == ir.TestWait }):
			// The latency of an mbarrier test was measured with its branch.
		case isPredicated(p.Code, pc):
			for skipped := pc + 1; skipped < in.Targets[0]; skipped++ {
				in.SkippedSlots += slotsOf(&p.Code[skipped])
			}
		default:
			in.EndsBlock = in.Guard.Present
		}
	}
}

// isPredicated reports whether the paths from a branch meet again soon, with nothing between that keeps its place.
func isPredicated(code []ir.Instr, branch int32) bool {
	join, slots := code[branch].Targets[0], int32(0)
	if end := &code[join]; end.Op == ir.Exit && !end.Guard.Present {
		// This becomes an exit under a predicate, which nothing moves across.
		return false
	}
	for pc := branch + 1; pc < join; pc++ {
		in := &code[pc]
		slots += slotsOf(in)
		if slots > predicatedSlots || in.Traits().Class == ir.Ordered {
			return false
		}
		// The first arm of an if and else ends by passing over the second, and the way out of a loop passes over its Latch.
		for _, target := range in.Targets {
			join = max(join, target)
		}
	}
	return true
}

// slotsOf is about how many machine instructions an instruction becomes under a predicate.
func slotsOf(in *ir.Instr) int32 {
	slots := in.ExtraSlots
	if form := arithOf(in); form != nil && !in.Folded {
		slots += int32(form.Slots - form.Held)
	} else if in.Traits().Class >= ir.Memory {
		slots++
	}
	return slots
}
