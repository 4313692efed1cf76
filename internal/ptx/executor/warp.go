package executor

import (
	"fmt"

	"github.com/hopsim/hopsim/internal/ptx/definedness"
	"github.com/hopsim/hopsim/internal/ptx/ir"
	"github.com/hopsim/hopsim/internal/ptx/regfile"
	"github.com/hopsim/hopsim/internal/ptx/simt"
	"github.com/hopsim/hopsim/internal/spin"
	"github.com/hopsim/hopsim/internal/steady"
	"github.com/hopsim/hopsim/internal/tape"
	"github.com/hopsim/hopsim/sim"
)

// warp runs the program for one warp of the machine.
type warp struct {
	p *Program
	timer
	// tape is nil unless the launch runs in two phases, and then stands in for the timer.
	tape      *tape.Writer
	groups    simt.Groups
	regs      regfile.File
	undefined definedness.File
	loops     spin.Loops
	local     *localMemory
	wgmmas    *wgmmaRegisters
	meetings  meetings
	course    spin.Course
	// steady is nil unless the warp may skip iterations.
	steady *steady.Warp
}

// begin comes before the first step, when the host has the warp in its cache in any case.
func (w *warp) begin() {
	w.regs.Live, w.meetings = w.m.Live(), meetings{}
	w.groups.Start(w.m.Live())
	w.loops.Begin(spin.Of(w.m))
	w.course.Begin()
	if w.wgmmas != nil {
		w.wgmmas.reset()
	}
}

// end passes the warp's storage on.
func (w *warp) end() {
	w.regs.Reset()
	if w.tape == nil {
		w.timer.reset()
	}
	w.undefined.Reset()
	if w.local != nil {
		w.local.reset()
	}
	w.p.idleWarps = append(w.p.idleWarps, w)
}

// Step implements sm90.Stepper.
func (w *warp) Step() {
	g := &w.groups
	if g.Live == 0 {
		w.begin()
	}
	if g.Diverged() {
		g.Reconsider()
	}
	for steps := w.p.steps; g.MayContinue() || w.choose(); {
		s, active := &steps[g.PC], g.Lanes
		if s.guard.Present {
			if truth := w.regs.Get(s.guard.Reg).Truth(); s.guard.Negated {
				active &^= truth
			} else {
				active &= truth
			}
		}
		if w.undefined.Any() {
			follow(w, s, active)
		}
		if active == 0 {
			g.PC++
			w.skip(s)
			continue
		}
		if s.inStretch && runStretch(w, active) {
			continue
		}
		if s.class != ir.Arithmetic && !w.await(s) {
			break
		}
		g.PC++
		if s.extra != 0 {
			w.m.Compute(s.site, int(s.extra))
		}
		if s.visible {
			w.loops.Acted(active)
		}
		s.run(w, s, active)
	}
	if w.course.EndStep(g.PC) {
		w.p.progress.WentAhead()
	}
	if g.Live == 0 {
		w.end()
	}
}

// choose picks the lanes that run next, and reports whether there are any.
func (w *warp) choose() bool {
	if w.groups.Live == 0 {
		return false
	}
	awake := w.m.Ready()
	if w.groups.Choose(w.p.flow, awake) {
		return true
	}
	// The lanes that are awake wait for others of the warp.
	w.m.Park(awake)
	reportDivergence(w, awake)
	return false
}

// setUniform writes one number to a step's only destination.
func (w *warp) setUniform(s *step, active lanes, x uint64, ready sim.Cycles) {
	w.regs.SetAffine(s.Dst[0], active, x, 0)
	w.wrote(s, active, ready)
}

// setEach writes a step's only destination one lane at a time.
func (w *warp) setEach(s *step, active lanes, ready sim.Cycles, compute func(lane int) uint64) {
	w.regs.SetEach(s.Dst[0], active, compute)
	w.wrote(s, active, ready)
}

// arg is source i of a step in one lane.
func (w *warp) arg(s *step, i, lane int) uint64 { return w.regs.Get(s.Src[i]).At(lane) }

// arg32 is the low 32 bits of arg.
func (w *warp) arg32(s *step, i, lane int) uint32 { return uint32(w.arg(s, i, lane)) }

// eachAlike splits lanes into sets that have the same sources, and calls f with each set and its first lane.
func (w *warp) eachAlike(s *step, active lanes, f func(set lanes, lane int)) {
	for active != 0 {
		set := w.regs.Alike(active, s.Src)
		active &^= set
		f(set, set.First())
	}
}

// continueAt follows an operation that may have put lanes to sleep. They go on at pc, now or when they wake.
// Awaited is as for simt.Groups.Suspend.
func (w *warp) continueAt(pc int32, set lanes, awaited bool) {
	if w.m.Ready()&set == 0 {
		w.groups.Suspend(set, pc, awaited)
	} else if pc != w.groups.PC {
		w.groups.Jump(set, pc)
	}
}

// fault stops the launch with a finding about one thread.
func (w *warp) fault(s *step, lane int, code sim.Code, format string, args ...any) {
	w.m.Fault(s.site, sim.Finding{Code: code, Message: w.m.Thread(lane) + ": " + fmt.Sprintf(format, args...)})
}

func bit(b bool) uint64 {
	if b {
		return 1
	}
	return 0
}
