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

// keptCourses bounds the courses that are remembered of each loop.
const keptCourses = 256

// Program is a kernel that is ready for dry runs. It serves one at a time.
type Program struct {
	code   *ir.Program
	blocks []ir.Block
	// decisive is all that a branch, an address or a barrier depends on.
	decisive slice
	loops    map[steady.Loop]*loop
	// aheadRegs is the registers of a look ahead.
	aheadRegs regfile.File
}

type loop struct {
	// ahead has all that is decisive or goes into a mark. Skip has only what decides the path or the next iteration.
	ahead, skip body
	// inputs is the registers that ahead may read before it writes them.
	inputs []ir.Reg
	// courses has the course that follows from a hash of those. It is nil if that depends on the CTA too.
	courses map[uint64]steady.Course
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
	p.decisive = findSlice(code, p.blocks, 0, len(p.blocks), acts, nil)
	return p
}

// EndLaunch forgets all that depends on a launch's arguments and memory.
func (p *Program) EndLaunch() {
	for _, l := range p.loops {
		clear(l.courses)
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
	carried := findSlice(p.code, p.blocks, first, end, branches, p.decisive.liveIn[first])
	l := &loop{ahead: newBody(p.code, at, p.decisive.member, acts), skip: newBody(p.code, at, carried.member, branches)}
	for r, isLive := range p.decisive.liveIn[first] {
		if isLive && l.ahead.reads(ir.Reg(r)) {
			l.inputs = append(l.inputs, ir.Reg(r))
		}
	}
	if !slices.ContainsFunc(l.ahead, func(s step) bool { return s.Op == ir.ReadSpecial && differsBetweenClusters(s.Form.(ir.Special)) }) {
		l.courses = map[uint64]steady.Course{}
	}
	p.loops[at] = l
	return l
}

func differsBetweenClusters(s ir.Special) bool {
	return s.Name == ir.CTAID || s.Name == ir.ClusterID || s.Name == ir.SMID
}

// LookAhead gives the iterations in which all of the lanes will come to the latch again.
func (p *Program) LookAhead(at steady.Loop, w Warp) steady.Course {
	l, regs := p.loopAt(at), &p.aheadRegs
	var inputs hash
	inputs.mix(uint64(w.Place)<<32 | uint64(w.Lanes))
	for _, r := range l.inputs {
		inputs.mixValue(w.Regs.Get(r), w.Lanes)
	}
	if c, known := l.courses[uint64(inputs)]; known {
		return c
	}

	regs.Live = w.Lanes
	for _, r := range l.inputs {
		regs.Set(r, w.Lanes, w.Regs.Get(r))
	}
	w.Regs = regs
	var c steady.Course
	r := run{Warp: w, body: l.ahead, budget: maxInstructions, marks: new(marker)}
	for len(c.Marks) < steady.MaxIterations && r.iterate() {
		c.Marks, c.Laps = append(c.Marks, r.marks.take()), r.marks.laps
	}
	if l.courses != nil {
		if len(l.courses) == keptCourses {
			clear(l.courses)
		}
		l.courses[uint64(inputs)] = c
	}
	return c
}

// Skip gives the decisive registers the values that they have some iterations later. It reports whether the lanes
// stay in the loop for that long.
func (p *Program) Skip(at steady.Loop, w Warp, iterations int) bool {
	r := run{Warp: w, body: p.loopAt(at).skip, budget: maxInstructions}
	for range iterations {
		if !r.iterate() {
			return false
		}
	}
	return true
}
