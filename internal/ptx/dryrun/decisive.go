package dryrun

import (
	"slices"

	"github.com/hopsim/hopsim/internal/ptx/ir"
)

// decisiveSources gives the sources that decide what an instruction does to memory, barriers or the pc, as opposed to
// the data that it moves. Those of arithmetic count only if its result does.
func decisiveSources(in *ir.Instr) []ir.Reg {
	switch in.Op {
	case ir.Store, ir.StoreMatrix, ir.Atomic:
		return in.Src[:1]
	case ir.StoreAsync, ir.WgmmaIssue, ir.BarrierSync, ir.BarrierArrive:
		return in.Src[:2]
	case ir.TestWait:
		if !in.Form.(*ir.MBarrier).Parity {
			// A state comes from the barrier, which knows nothing of skipped iterations.
			return in.Src[:1]
		}
	case ir.Latch:
		return nil
	}
	if in.Traits().Class == ir.Arithmetic {
		return nil
	}
	return in.Src
}

// acts reports whether an instruction does more than compute each lane's own registers.
func acts(in *ir.Instr) bool {
	t := in.Traits()
	return t.Class != ir.Arithmetic || t.WarpWide || t.Ends
}

// branches reports whether an instruction can choose the next one.
func branches(in *ir.Instr) bool { return len(in.Targets) > 0 }

// slice is the instructions on which some others depend through registers.
type slice struct {
	// member is indexed by pc, and liveIn by block and then by register.
	member []bool
	liveIn [][]bool
}

// goal is the instructions that a slice is made for, and those of their sources that count.
type goal struct {
	matters func(*ir.Instr) bool
	sources func(*ir.Instr) []ir.Reg
}

// findSlice is a liveness analysis of the blocks from first up to end. The only uses that count are the guards and the
// sources of the goal, and the registers in atEnd after the last block.
func findSlice(p *ir.Program, blocks []ir.Block, first, end int, g goal, atEnd []bool) slice {
	s := slice{member: make([]bool, len(p.Code)), liveIn: make([][]bool, len(blocks))}
	live := make([]bool, len(p.Registers))
	for grew := true; grew; {
		grew = false
		for id := end - 1; id >= first; id-- {
			clear(live)
			if id == end-1 {
				copy(live, atEnd)
			}
			for _, next := range blocks[id].Next {
				for r, isLive := range s.liveIn[next] {
					live[r] = live[r] || isLive
				}
			}
			for pc := blocks[id].End - 1; pc >= blocks[id].First; pc-- {
				s.member[pc] = stepBack(&p.Code[pc], g, live)
			}
			if !slices.Equal(live, s.liveIn[id]) {
				s.liveIn[id], grew = slices.Clone(live), true
			}
		}
	}
	return s
}

// stepBack turns the registers that are live after an instruction into those that are live before it, and reports
// whether it writes one of the former.
func stepBack(in *ir.Instr, g goal, live []bool) (member bool) {
	matters := g.matters(in)
	for _, r := range in.Dst {
		member = member || live[r]
		live[r] = live[r] && in.Guard.Present
	}
	use := func(regs ...ir.Reg) {
		for _, r := range regs {
			if !r.IsConstant() {
				live[r] = true
			}
		}
	}
	if member && in.Op != ir.TestWait {
		// A wait is taken for passed, whatever its sources.
		use(in.Src...)
	} else if matters {
		use(g.sources(in)...)
	}
	if in.Guard.Present && (member || matters) {
		use(in.Guard.Reg)
	}
	return member
}
