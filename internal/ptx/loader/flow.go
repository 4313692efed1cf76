package loader

import (
	"slices"

	"github.com/hopsim/hopsim/sm90"
)

// block is the instructions from first up to end, which run in sequence.
type block struct {
	first, end int32
	// next lists the blocks of the last instruction's targets, then the block it falls through to, if any.
	next []int32
}

// splitBlocks cuts code into blocks. Its last instruction must not fall through.
func splitBlocks(code []instr) []block {
	starts := make([]bool, len(code)+1)
	for pc := range code {
		for _, t := range code[pc].targets {
			starts[t] = true
		}
		starts[pc+1] = starts[pc+1] || code[pc].ends || len(code[pc].targets) > 0
	}
	var blocks []block
	blockOf := make([]int32, len(code))
	for pc := range int32(len(code)) {
		if pc == 0 || starts[pc] {
			blocks = append(blocks, block{first: pc})
		}
		blocks[len(blocks)-1].end, blockOf[pc] = pc+1, int32(len(blocks)-1)
	}
	for i := range blocks {
		b := &blocks[i]
		last := &code[b.end-1]
		for _, t := range last.targets {
			b.next = append(b.next, blockOf[t])
		}
		if last.fallsThrough() {
			b.next = append(b.next, blockOf[b.end])
		}
	}
	return blocks
}

// arrange orders code so that each block follows all that lead to it, apart from the way back to a loop's top.
// Each loop lies in one piece and ends in a latch, the only instruction that jumps back. Unreachable code is dropped.
func arrange(code []instr) []instr {
	a := &arranger{code: code, blocks: splitBlocks(code)}
	a.region, a.index, a.low = make([]int32, len(a.blocks)), make([]int32, len(a.blocks)), make([]int32, len(a.blocks))
	a.place(0, 0)

	starts, pc := make([]int32, len(a.blocks)), int32(0)
	needsJump := func(i int) bool {
		b := a.blocks[a.order[i]]
		return a.code[b.end-1].fallsThrough() && (i+1 == len(a.order) || a.order[i+1] != b.next[len(b.next)-1])
	}
	for i, id := range a.order {
		starts[id] = pc
		if pc += a.blocks[id].end - a.blocks[id].first; needsJump(i) {
			pc++
		}
	}
	arranged := make([]instr, 0, pc)
	for i, id := range a.order {
		b := a.blocks[id]
		arranged = append(arranged, a.code[b.first:b.end]...)
		last := &arranged[len(arranged)-1]
		for j := range last.targets {
			last.targets[j] = starts[b.next[j]]
		}
		if needsJump(i) {
			arranged = append(arranged, instr{run: runJump, ends: true, targets: []int32{starts[b.next[len(b.next)-1]]}, source: last.source})
		}
	}
	return arranged
}

// runJump is a branch that the machine code would not have.
func runJump(w *warp, in *instr, active lanes) { w.jump(active, in.targets[0]) }

// arranger finds loops as the strongly connected components of the blocks (Tarjan), then does so again inside each.
type arranger struct {
	code   []instr
	blocks []block
	order  []int32
	// region says which loop's body each block is being ordered in.
	region, index, low []int32
	regions, visits    int32
	stack              []int32
}

// place appends the blocks of a region that its first block reaches.
func (a *arranger) place(first, region int32) {
	var components [][]int32
	a.visit(first, region, &components)
	for _, members := range slices.Backward(components) {
		top := members[0]
		if len(members) == 1 && !slices.Contains(a.blocks[top].next, top) {
			a.order = append(a.order, top)
			continue
		}
		a.regions++
		latch, source := int32(len(a.blocks)), int32(0)
		for _, id := range members {
			a.region[id], a.index[id] = a.regions, 0
			for j, to := range a.blocks[id].next {
				if to == top {
					a.blocks[id].next[j], source = latch, a.code[a.blocks[id].end-1].source
				}
			}
		}
		a.code = append(a.code, instr{run: runLatch, class: ordered, reach: sm90.WithinSM, ends: true, latch: true, targets: []int32{0}, source: source})
		a.blocks = append(a.blocks, block{first: int32(len(a.code) - 1), end: int32(len(a.code)), next: []int32{top}})
		a.region, a.index, a.low = append(a.region, -1), append(a.index, 0), append(a.low, 0)
		a.place(top, a.regions)
		a.order = append(a.order, latch)
	}
}

// visit adds the components below a block, last first. Each starts with the block by which it was entered.
func (a *arranger) visit(id, region int32, components *[][]int32) {
	a.visits++
	a.index[id], a.low[id] = a.visits, a.visits
	depth := len(a.stack)
	a.stack = append(a.stack, id)
	// Going to later blocks first keeps the order of the text wherever that is free.
	for _, to := range slices.Backward(slices.Sorted(slices.Values(a.blocks[id].next))) {
		if a.region[to] == region && a.index[to] == 0 {
			a.visit(to, region, components)
		}
		if a.region[to] == region {
			a.low[id] = min(a.low[id], a.low[to])
		}
	}
	if a.low[id] == a.index[id] {
		members := slices.Clone(a.stack[depth:])
		for _, member := range members {
			a.region[member] = -1
		}
		*components, a.stack = append(*components, members), a.stack[:depth]
	}
}

// markDeferred finds the accesses above which ptxas would move a later load: one whose address needs no other load,
// with no ordered instruction between.
func markDeferred(code []instr, registers int) {
	// loadedIn holds, for a register that depends on a load, the stretch between ordered instructions it was set in.
	loadedIn, stretch := make([]int32, registers), int32(1)
	free := make([]bool, len(code))
	for pc := range code {
		in, depends := &code[pc], false
		if in.class == ordered {
			stretch++
		}
		for _, r := range in.src {
			depends = depends || r >= 0 && loadedIn[r] == stretch
		}
		free[pc] = in.loads != 0 && !depends
		for _, r := range in.dst {
			if loadedIn[r] = 0; depends || in.loads != 0 {
				loadedIn[r] = stretch
			}
		}
	}
	// passes says, by the memories that an access stores to, whether a later load can pass it.
	var passes [globalMemory | sharedMemory + 1]bool
	for pc := len(code) - 1; pc >= 0; pc-- {
		in := &code[pc]
		if in.class == ordered {
			clear(passes[:])
		}
		in.deferred = in.loads|in.stores != 0 && passes[in.stores]
		for stores := range memories(len(passes)) {
			passes[stores] = passes[stores] || free[pc] && in.class == access && in.aliases&stores == 0
		}
	}
}
