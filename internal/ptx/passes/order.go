package passes

import (
	"slices"

	"github.com/hopsim/hopsim/internal/ptx/ir"
)

// OrderBlocks orders the code so that each block follows all that lead to it, apart from the way back to a loop's top.
// Lanes that have diverged then meet again as early as they can if those with the lowest pc always go first.
//
// Afterwards each loop lies in one piece, from the target of its Latch to that Latch, and only a Latch jumps back.
// Unreachable code is dropped.
func OrderBlocks(p *ir.Program) {
	o := &orderer{code: p.Code, blocks: p.Blocks()}
	o.region, o.index, o.low = make([]int32, len(o.blocks)), make([]int32, len(o.blocks)), make([]int32, len(o.blocks))
	o.place(0, 0)

	needsJump := func(i int) bool {
		b := o.blocks[o.order[i]]
		return o.code[b.End-1].FallsThrough() && (i+1 == len(o.order) || o.order[i+1] != b.Next[len(b.Next)-1])
	}
	starts, pc := make([]int32, len(o.blocks)), int32(0)
	for i, id := range o.order {
		starts[id] = pc
		pc += o.blocks[id].End - o.blocks[id].First
		if needsJump(i) {
			pc++
		}
	}
	p.Code = make([]ir.Instr, 0, pc)
	for i, id := range o.order {
		b := o.blocks[id]
		p.Code = append(p.Code, o.code[b.First:b.End]...)
		last := &p.Code[len(p.Code)-1]
		last.Targets = slices.Clone(last.Targets)
		for j := range last.Targets {
			last.Targets[j] = starts[b.Next[j]]
		}
		if needsJump(i) {
			p.Code = append(p.Code, jumpAfter(last, ir.Jump, starts[b.Next[len(b.Next)-1]]))
		}
	}
}

// jumpAfter makes a Jump or a Latch that is charged to the line of the instruction that leads to it.
func jumpAfter(from *ir.Instr, op ir.Opcode, target int32) ir.Instr {
	return ir.Instr{Op: op, Targets: []int32{target}, Line: from.Line, Site: from.Site}
}

// orderer finds loops as the strongly connected components of the blocks, by Tarjan's algorithm, and then does so
// again inside each.
type orderer struct {
	code   []ir.Instr
	blocks []ir.Block
	order  []int32
	// region says in which loop's body each block is being ordered, and is -1 once its component is known.
	region  []int32
	regions int32
	// index, low, visits and stack are those of Tarjan's algorithm.
	index, low []int32
	visits     int32
	stack      []int32
}

// place appends to the order the blocks of a region that its first block reaches.
func (o *orderer) place(first, region int32) {
	var components [][]int32
	o.visit(first, region, &components)
	for _, members := range slices.Backward(components) {
		top := members[0]
		if len(members) == 1 && !slices.Contains(o.blocks[top].Next, top) {
			o.order = append(o.order, top)
			continue
		}
		o.regions++
		for _, id := range members {
			o.region[id], o.index[id] = o.regions, 0
		}
		latch := o.addLatch(top, members)
		o.place(top, o.regions)
		o.order = append(o.order, latch)
	}
}

// addLatch sends a loop's edges back to its top through a new block, and returns that block.
func (o *orderer) addLatch(top int32, members []int32) int32 {
	latch := int32(len(o.blocks))
	var from *ir.Instr
	for _, id := range members {
		for j, to := range o.blocks[id].Next {
			if to == top {
				o.blocks[id].Next[j], from = latch, &o.code[o.blocks[id].End-1]
			}
		}
	}
	o.code = append(o.code, jumpAfter(from, ir.Latch, 0))
	o.blocks = append(o.blocks, ir.Block{First: int32(len(o.code) - 1), End: int32(len(o.code)), Next: []int32{top}})
	o.region, o.index, o.low = append(o.region, -1), append(o.index, 0), append(o.low, 0)
	return latch
}

// visit adds the components below a block, last first. Each starts with the block by which it was entered.
func (o *orderer) visit(id, region int32, components *[][]int32) {
	o.visits++
	o.index[id], o.low[id] = o.visits, o.visits
	depth := len(o.stack)
	o.stack = append(o.stack, id)
	// Going to later blocks first keeps the order of the text wherever that is free.
	for _, to := range slices.Backward(slices.Sorted(slices.Values(o.blocks[id].Next))) {
		if o.region[to] == region && o.index[to] == 0 {
			o.visit(to, region, components)
		}
		if o.region[to] == region {
			o.low[id] = min(o.low[id], o.low[to])
		}
	}
	if o.low[id] == o.index[id] {
		members := slices.Clone(o.stack[depth:])
		for _, member := range members {
			o.region[member] = -1
		}
		*components, o.stack = append(*components, members), o.stack[:depth]
	}
}
