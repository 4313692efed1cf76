package passes

import (
	"slices"

	"github.com/hopsim/hopsim/internal/ptx/ir"
)

// Liveness says where the values in registers matter.
type Liveness struct {
	// Ranges has an element for each register.
	Ranges []Range
	// Carried lists, by the pc of a Latch, the registers that its loop writes and that are live on the way back to its top.
	Carried map[int32][]ir.Reg
	// AtEnd lists, for each basic block, the registers that are live after it. One may be listed twice in a row.
	AtEnd [][]ir.Reg
}

// Range is the first and the last pc at which a register matters. Last is -1 if no instruction names the register.
type Range struct{ First, Last int32 }

func (r *Range) cover(pc int32) { r.First, r.Last = min(r.First, pc), max(r.Last, pc) }

// FindLiveness follows each register back from its uses to the instructions that write it. It needs OrderBlocks.
func FindLiveness(p *ir.Program) Liveness {
	blocks := p.Blocks()
	live := Liveness{Ranges: slices.Repeat([]Range{{int32(len(p.Code)), -1}}, len(p.Registers)), Carried: map[int32][]ir.Reg{}}
	live.AtEnd = make([][]ir.Reg, len(blocks))
	readers, writers := live.scan(p, blocks)
	predecessors := make([][]int32, len(blocks))
	for id, b := range blocks {
		for _, to := range b.Next {
			predecessors[to] = append(predecessors[to], int32(id))
		}
	}
	// visitedFor holds the last register that was found to be live at the start of each block.
	visitedFor := slices.Repeat([]ir.Reg{-1}, len(blocks))
	for r := range ir.Reg(len(p.Registers)) {
		for work := readers[r]; len(work) > 0; {
			id := work[len(work)-1]
			work = work[:len(work)-1]
			if visitedFor[id] == r {
				continue
			}
			visitedFor[id] = r
			b := blocks[id]
			live.Ranges[r].cover(b.First)
			if p.Code[b.First].Op == ir.Latch && anyBetween(writers[r], b.Next[0], id) {
				live.Carried[b.First] = append(live.Carried[b.First], r)
			}
			for _, from := range predecessors[id] {
				live.Ranges[r].cover(blocks[from].End - 1)
				live.AtEnd[from] = append(live.AtEnd[from], r)
				if !anyBetween(writers[r], from, from+1) {
					work = append(work, from)
				}
			}
		}
	}
	return live
}

// scan makes each range cover the instructions that name its register. For each register it lists, in order, the blocks
// that read it before they write it, and the blocks that write it.
func (l Liveness) scan(p *ir.Program, blocks []ir.Block) (readers, writers [][]int32) {
	readers, writers = make([][]int32, len(p.Registers)), make([][]int32, len(p.Registers))
	endsWith := func(list []int32, id int32) bool { return len(list) > 0 && list[len(list)-1] == id }
	for id := range int32(len(blocks)) {
		for pc := blocks[id].First; pc < blocks[id].End; pc++ {
			p.Code[pc].EachUse(func(r ir.Reg) {
				l.Ranges[r].cover(pc)
				if !endsWith(writers[r], id) && !endsWith(readers[r], id) {
					readers[r] = append(readers[r], id)
				}
			})
			for _, r := range p.Code[pc].Dst {
				l.Ranges[r].cover(pc)
				if !endsWith(writers[r], id) {
					writers[r] = append(writers[r], id)
				}
			}
		}
	}
	return readers, writers
}

// anyBetween reports whether a sorted list has a number from first up to end.
func anyBetween(sorted []int32, first, end int32) bool {
	i, _ := slices.BinarySearch(sorted, first)
	return i < len(sorted) && sorted[i] < end
}
