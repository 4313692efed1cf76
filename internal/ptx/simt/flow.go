package simt

import "github.com/hopsim/hopsim/internal/ptx/ir"

// Flow answers questions about the paths through a program, and remembers its answers. All warps of a launch share one.
type Flow struct {
	code      []ir.Instr
	reachable map[[2]int32]bool
}

// NewFlow takes a program whose blocks have been ordered.
func NewFlow(p *ir.Program) *Flow { return &Flow{code: p.Code, reachable: map[[2]int32]bool{}} }

// exitsAt reports whether all lanes at a pc are about to exit.
func (f *Flow) exitsAt(pc int32) bool { return f.code[pc].Op == ir.Exit && !f.code[pc].Guard.Present }

// precedes reports whether group a goes before group b. Lanes that exit go first, since others may wait for that.
func (f *Flow) precedes(a, b Group) bool {
	if f.exitsAt(a.PC) != f.exitsAt(b.PC) {
		return f.exitsAt(a.PC)
	}
	if a.yielded != b.yielded {
		return b.yielded
	}
	return a.PC < b.PC
}

// reaches reports whether lanes at one instruction can come to another without going round a loop that contains both.
func (f *Flow) reaches(from, to int32) bool {
	if from >= to {
		return from == to
	}
	answer, known := f.reachable[[2]int32{from, to}]
	if !known {
		answer = f.search(from, to)
		f.reachable[[2]int32{from, to}] = answer
	}
	return answer
}

// search follows forward edges only. Lanes in a loop that ends before the goal can leave by any of its exits, so the
// search starts at the top of the outermost such loop.
func (f *Flow) search(from, to int32) bool {
	start := from
	for pc := from; pc < to; pc++ {
		if in := &f.code[pc]; in.Op == ir.Latch {
			start = min(start, in.Targets[0])
		}
	}
	reached := make([]bool, to-start+1)
	reached[0] = true
	for pc := start; pc < to; pc++ {
		if !reached[pc-start] {
			continue
		}
		in := &f.code[pc]
		reached[pc+1-start] = reached[pc+1-start] || in.FallsThrough()
		for _, t := range in.Targets {
			if t > pc && t <= to {
				reached[t-start] = true
			}
		}
	}
	return reached[to-start]
}
