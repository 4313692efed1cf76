package ir

// Block is a basic block: the instructions from First up to End, which run in sequence.
type Block struct {
	First, End int32
	// Next lists the blocks of the last instruction's targets, and then the block that it falls through to, if any.
	Next []int32
}

// Blocks cuts the code into basic blocks, in the order of their pcs. A Latch is always a block of its own.
func (p *Program) Blocks() []Block {
	code := p.Code
	starts := make([]bool, len(code)+1)
	for pc := range code {
		for _, t := range code[pc].Targets {
			starts[t] = true
		}
		starts[pc] = starts[pc] || code[pc].Op == Latch
		starts[pc+1] = starts[pc+1] || len(code[pc].Targets) > 0 || code[pc].Traits().Ends
	}
	var blocks []Block
	blockOf := make([]int32, len(code))
	for pc := range int32(len(code)) {
		if pc == 0 || starts[pc] {
			blocks = append(blocks, Block{First: pc})
		}
		blocks[len(blocks)-1].End, blockOf[pc] = pc+1, int32(len(blocks)-1)
	}
	for i := range blocks {
		b := &blocks[i]
		last := &code[b.End-1]
		for _, t := range last.Targets {
			b.Next = append(b.Next, blockOf[t])
		}
		if last.FallsThrough() {
			b.Next = append(b.Next, blockOf[b.End])
		}
	}
	return blocks
}
