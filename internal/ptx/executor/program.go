// Package executor runs an ir.Program on the machine, as an sm90.Program. It joins three parts that know nothing of each
// other or of the machine: package regfile has a warp's values, package scoreboard says when they are ready, and package
// simt says which lanes run. Users are not meant to call it.
package executor

import (
	"regexp"

	"github.com/hopsim/hopsim/internal/ptx/alu"
	"github.com/hopsim/hopsim/internal/ptx/definedness"
	"github.com/hopsim/hopsim/internal/ptx/dryrun"
	"github.com/hopsim/hopsim/internal/ptx/ir"
	"github.com/hopsim/hopsim/internal/ptx/regfile"
	"github.com/hopsim/hopsim/internal/ptx/scoreboard"
	"github.com/hopsim/hopsim/internal/ptx/simt"
	"github.com/hopsim/hopsim/internal/spin"
	"github.com/hopsim/hopsim/internal/undefined"
	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90"
)

type lanes = sm90.Lanes

// Program is a kernel that is ready to run. It serves one launch at a time.
type Program struct {
	ir *ir.Program
	// steps has an element for each pc.
	steps     []step
	stretches stretches
	flow      *simt.Flow
	sms       int
	clockKHz  uint64
	aluCycles sim.Cycles
	// branchCycles is that of the preset.
	branchCycles sim.Cycles
	// fmaExcess is what an FMA of three registers takes beyond its slot.
	fmaExcess sim.Work
	// firstAccumulator is the number of registers that come before those of wgmmas.
	firstAccumulator int
	// conversions is conversionPattern, once a printf has needed it.
	conversions *regexp.Regexp
	// dry is nil until a launch is sampled.
	dry *dryrun.Program

	// Bind sets these, and the constants in the pool.
	binding    Binding
	laneValues map[ir.Special]*laneTable

	// The state of a launch.
	started  bool
	progress *spin.Progress
	watch    *loopWatch
	pool     regfile.Pool
	// tracker is the machine's if follows is set, and otherwise one that is never told of anything undefined.
	tracker *undefined.Tracker
	follows bool
	// idleWarps has the warps that have ended, the latest last. Their registers are zero and ready.
	idleWarps  []*warp
	localPages localPages
	products   productWords
	scratch    scratch
}

// scratch is storage that any instruction may use while it executes, so that it allocates nothing.
type scratch struct {
	vectors        [5]alu.Vector
	results        [2]alu.Vector
	addresses      [2]alu.Vector
	sources        [5]*alu.Vector
	access         sm90.Access
	bulk           sm90.Bulk
	wgmma          sm90.Wgmma
	fragments      fragments
	arithmetic     definedness.Arithmetic
	parties        [sm90.WarpSize]simt.Group
	data           [sm90.WarpSize * 16]byte
	atomicOperands [2][sm90.WarpSize * 16]byte
}

// New prepares a program on which passes.Run has run, and takes it over. Call Bind before each launch.
func New(code *ir.Program, preset *sm90.Preset) *Program {
	p := &Program{
		ir: code, steps: make([]step, len(code.Code)), flow: simt.NewFlow(code), laneValues: map[ir.Special]*laneTable{},
		sms: preset.SMs(), clockKHz: uint64(preset.ClockMHz * 1000), aluCycles: sim.Cycles(preset.ALUCycles),
		branchCycles: sim.Cycles(preset.BranchCycles),
	}
	zero := code.Literal(0)
	for pc := range code.Code {
		p.steps[pc] = p.prepare(&code.Code[pc], zero)
		p.steps[pc].pc = int32(pc)
	}
	p.guardOwnCTA()
	p.firstAccumulator = firstAccumulator(code)
	p.pool.Constants = make([]regfile.Value, len(code.Constants))
	p.findStretches(zero)
	return p
}

// Start implements sm90.Program.
func (p *Program) Start(m *sm90.Warp) sm90.Stepper {
	if !p.started {
		p.started, p.progress = true, spin.Of(m).Progress()
		p.localPages.progress = p.progress
		if !p.follows {
			p.tracker = undefined.NewTracker()
		}
		ids := make([]sm90.SiteID, len(p.ir.Sites))
		for i, s := range p.ir.Sites {
			ids[i] = m.Site(s)
		}
		for pc := range p.steps {
			s := &p.steps[pc]
			s.site = ids[s.Site]
			if s.merging != nil {
				for i, part := range s.Form.(*ir.Access).Merging.Parts {
					s.merging.Parts[i].Site = int32(ids[part.Site])
				}
			}
		}
	}
	var w *warp
	if n := len(p.idleWarps); n > 0 {
		w, p.idleWarps = p.idleWarps[n-1], p.idleWarps[:n-1]
	} else {
		count := len(p.ir.Registers)
		w = &warp{p: p, regs: p.pool.NewFile(count), timer: timer{board: scoreboard.New(count)}}
	}
	w.m, w.tape = m, nil
	return w
}

// Close implements sm90.Program.
func (p *Program) Close() {
	p.started, p.progress, p.idleWarps = false, nil, nil
	p.tracker, p.follows, p.localPages, p.products = nil, false, localPages{}, productWords{}
	p.unwatchLoops()
	p.pool.Drain()
	if p.dry != nil {
		p.dry.EndLaunch()
	}
}
