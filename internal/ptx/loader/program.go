package loader

import (
	"github.com/hopsim/hopsim/internal/ptx/alu"
	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90"
)

// program is a decoded kernel. It implements sm90.Program.
type program struct {
	code      []instr
	constants []value
	slots     int
	sites     []sim.Site
	// frameBytes is a thread's local memory, or each level's under recursion.
	frameBytes int
	aluCycles  sim.Cycles

	lates                                           []lateConstant
	threadIDs                                       [3][]value
	namedBarriers                                   int
	inert, readsClock, usesWorkspace, setsRegisters bool

	// The state of a launch.
	binding binding
	started bool
	idle    []*warp
	// vectors and files are the spare vectors and sets of registers, the most recently used last.
	vectors []*alu.Vector
	files   [][]value
	// spareRetries is how many more failed waits may be tried after timing out; see warp.failWait.
	spareRetries int
	spareSteps   int
	reachable    map[[2]int32]bool

	// Scratch, so that instructions allocate nothing.
	scratch   [5]alu.Vector
	results   [2]alu.Vector
	operands  alu.Operands
	fragments fragments
	addresses [2]alu.Vector
	access    sm90.Access
	parties   [sm90.WarpSize]party
	data      [sm90.WarpSize * 16]byte
}

func (p *program) Start(m *sm90.Warp) sm90.Stepper {
	if !p.started {
		ids := make([]sm90.SiteID, len(p.sites))
		for i, s := range p.sites {
			ids[i] = m.Site(s)
		}
		for i := range p.code {
			p.code[i].site = ids[p.code[i].source]
		}
		p.started, p.spareRetries, p.spareSteps = true, sharedRetries, sharedSteps
	}
	var w *warp
	if n := len(p.idle); n > 0 {
		w, p.idle = p.idle[n-1], p.idle[:n-1]
	} else {
		w = &warp{p: p}
	}
	w.begin(m)
	return w
}

func (p *program) Close() { p.started, p.idle, p.vectors, p.files = false, nil, nil, nil }

// newVector gives a vector that may hold anything.
func (p *program) newVector() (v *alu.Vector) {
	n := len(p.vectors)
	if n == 0 {
		return new(alu.Vector)
	}
	v, p.vectors = p.vectors[n-1], p.vectors[:n-1]
	return v
}

// newFile gives a warp's registers, all zero.
func (p *program) newFile() (regs []value) {
	n := len(p.files)
	if n == 0 {
		return make([]value, p.slots)
	}
	regs, p.files = p.files[n-1], p.files[:n-1]
	return regs
}

// reaches reports whether lanes at one instruction can come to another without going round a loop that holds both.
func (p *program) reaches(from, to int32) bool {
	if from >= to {
		return from == to
	}
	answer, known := p.reachable[[2]int32{from, to}]
	if !known {
		// Forward edges are enough, once a latch is taken to lead to the exits of its loop: start from that loop's top.
		start := from
		for pc := from; pc < to; pc++ {
			if in := &p.code[pc]; in.latch {
				start = min(start, in.targets[0])
			}
		}
		seen := make([]bool, to-start+1)
		seen[0] = true
		for pc := start; pc < to; pc++ {
			if in := &p.code[pc]; seen[pc-start] {
				seen[pc+1-start] = seen[pc+1-start] || in.fallsThrough()
				for _, t := range in.targets {
					if t > pc && t <= to {
						seen[t-start] = true
					}
				}
			}
		}
		answer = seen[to-start]
		p.reachable[[2]int32{from, to}] = answer
	}
	return answer
}
