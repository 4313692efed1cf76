// Package dryrun runs the iterations of a loop without the machine. It executes only the arithmetic on which branches,
// addresses and barriers depend, and takes every wait for passed. That tells sampling how long a loop is and whether it
// is steady, and gives a warp the registers that it has after some skipped iterations. Users are not meant to call it.
package dryrun

import (
	"slices"

	"github.com/hopsim/hopsim/internal/ptx/ir"
	"github.com/hopsim/hopsim/internal/ptx/regfile"
	"github.com/hopsim/hopsim/internal/steady"
)

// keptResults bounds the courses that are remembered of each loop, and likewise the skips.
const keptResults = 256

// Program is a kernel that is ready for dry runs. It serves one at a time.
type Program struct {
	code   *ir.Program
	blocks []ir.Block
	// decisive is all that a branch, an address or a barrier depends on. Marked lacks what only leads to the coordinates
	// of a box, so that CTAs which differ in those can share a look ahead.
	decisive, marked slice
	loops            map[steady.Loop]*loop
	// aheadRegs is the registers of a look ahead.
	aheadRegs regfile.File
}

type loop struct {
	// ahead has all that decides the path or goes into a mark. Skip has only what decides the path or the next iteration.
	ahead part[steady.Course]
	skip  part[[]regfile.Value]
	// carried is the decisive registers that the loop hands from one iteration to the next. A skip results in their values.
	carried []ir.Reg
}

// part is the instructions of a loop that one kind of run needs, with the results of earlier runs.
type part[Result any] struct {
	body body
	// inputs is the registers on which a run depends.
	inputs []ir.Reg
	// known has the result that follows from a hash of those. It is nil if that depends on the CTA too.
	known map[hash]Result
}

func newPart[Result any](b body, liveIn []bool) (p part[Result]) {
	p.body = b
	for r, isLive := range liveIn {
		if isLive && (b.reads(ir.Reg(r)) || b.writes(ir.Reg(r))) {
			p.inputs = append(p.inputs, ir.Reg(r))
		}
	}
	if !slices.ContainsFunc(b, func(s step) bool { return s.Op == ir.ReadSpecial && differsBetweenClusters(s.Form.(ir.Special)) }) {
		p.known = map[hash]Result{}
	}
	return p
}

func (p *part[Result]) hashInputs(w Warp) (inputs hash) {
	inputs.mix(uint64(w.Place)<<32 | uint64(w.Lanes))
	for _, r := range p.inputs {
		inputs.mixValue(w.Regs.Get(r), w.Lanes)
	}
	return inputs
}

func (p *part[Result]) remember(inputs hash, r Result) {
	if len(p.known) == keptResults {
		clear(p.known)
	}
	if p.known != nil {
		p.known[inputs] = r
	}
}

// Warp is some lanes at the latch of a loop.
type Warp struct {
	// Place tells apart the warps of a cluster.
	Place int
	Lanes regfile.Lanes
	Regs  *regfile.File
	// Evaluate executes an instruction that is no Move and has no *ir.Arith, and reports whether it could.
	Evaluate func(pc int32, regs *regfile.File, active regfile.Lanes) bool
}

// New prepares a program on which passes.Run has run. The pool must have its constants, 0 among them.
func New(code *ir.Program, pool *regfile.Pool) *Program {
	p := &Program{code: code, blocks: code.Blocks(), loops: map[steady.Loop]*loop{}, aheadRegs: pool.NewFile(len(code.Registers))}
	p.decisive = findSlice(code, p.blocks, 0, len(p.blocks), goal{acts, decisiveSources}, nil)
	p.marked = findSlice(code, p.blocks, 0, len(p.blocks), goal{acts, markedSources}, nil)
	return p
}

// EndLaunch forgets all that depends on a launch's arguments and memory.
func (p *Program) EndLaunch() {
	for _, l := range p.loops {
		clear(l.ahead.known)
		clear(l.skip.known)
	}
}

// Decisive reports whether a branch, an address or a barrier can depend on the result of the instruction at a pc.
func (p *Program) Decisive(pc int32) bool { return p.decisive.member[pc] }

func (p *Program) loopAt(at steady.Loop) *loop {
	if l := p.loops[at]; l != nil {
		return l
	}
	blockAt := func(pc int32) int { return slices.IndexFunc(p.blocks, func(b ir.Block) bool { return b.First == pc }) }
	first, end := blockAt(at.Top), blockAt(at.Latch)+1
	carried := findSlice(p.code, p.blocks, first, end, goal{branches, decisiveSources}, p.decisive.liveIn[first])
	l := &loop{
		ahead: newPart[steady.Course](newBody(p.code, at, p.marked.member, acts), p.marked.liveIn[first]),
		skip:  newPart[[]regfile.Value](newBody(p.code, at, carried.member, branches), carried.liveIn[first]),
	}
	for r, isLive := range p.decisive.liveIn[first] {
		if isLive && l.skip.body.writes(ir.Reg(r)) {
			l.carried = append(l.carried, ir.Reg(r))
		}
	}
	p.loops[at] = l
	return l
}

func differsBetweenClusters(s ir.Special) bool {
	return s.Name == ir.CTAID || s.Name == ir.ClusterID || s.Name == ir.SMID
}

// LookAhead gives the iterations in which all of the lanes will come to the latch again.
func (p *Program) LookAhead(at steady.Loop, w Warp) steady.Course {
	ahead, regs := &p.loopAt(at).ahead, &p.aheadRegs
	inputs := ahead.hashInputs(w)
	if c, known := ahead.known[inputs]; known {
		return c
	}

	regs.Live = w.Lanes
	for _, r := range ahead.inputs {
		regs.Set(r, w.Lanes, w.Regs.Get(r))
	}
	w.Regs = regs
	var c steady.Course
	r := run{Warp: w, body: ahead.body, budget: maxInstructions, marks: new(marker)}
	for len(c.Marks) < steady.MaxIterations && r.iterate() {
		c.Marks, c.Laps = append(c.Marks, r.marks.take()), r.marks.laps
	}
	ahead.remember(inputs, c)
	return c
}

// Skip gives the decisive registers the values that they have some iterations later. It reports whether the lanes
// stay in the loop for that long.
func (p *Program) Skip(at steady.Loop, w Warp, iterations int) bool {
	l := p.loopAt(at)
	inputs := l.skip.hashInputs(w)
	inputs.mix(uint64(iterations))
	if values, known := l.skip.known[inputs]; known {
		for i, r := range l.carried {
			w.Regs.Set(r, w.Lanes, &values[i])
		}
		return true
	}

	r := run{Warp: w, body: l.skip.body, budget: maxInstructions}
	for range iterations {
		if !r.iterate() {
			return false
		}
	}
	values := make([]regfile.Value, len(l.carried))
	for i, r := range l.carried {
		values[i] = *w.Regs.Get(r)
		if values[i].Spread() {
			values[i].Vector = new(*values[i].Vector)
		}
	}
	l.skip.remember(inputs, values)
	return true
}
