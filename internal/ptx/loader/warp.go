package loader

import (
	"fmt"
	"math"
	"slices"

	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90"
)

// warp interprets the program for one warp.
//
// Its lanes run in groups that share a pc, and the group with the lowest pc goes first. The code is ordered so that
// every path to an instruction lies before it, and so groups merge at the first place where they can.
type warp struct {
	p    *program
	m    *sm90.Warp
	regs []value
	live lanes

	// The running group, and the others. Groups are chosen again once pc reaches horizon.
	pc      int32
	lanes   lanes
	others  []group
	horizon int32

	// owed is when the instructions that ran early, without their operands, would really have issued.
	// Of those, storesOwed covers the stores, by memory.
	owed       sm90.Token
	storesOwed [sharedMemory + 1]sm90.Token
	// late is how long the operands of a deferred access still take.
	late sim.Cycles

	wgmmas wgmmas
	spin   spinState
	local  *localMemory
}

// group is lanes at one pc.
type group struct {
	pc    int32
	lanes lanes
	// holds is set while the group sleeps, if lanes that it can catch up with should wait for it.
	holds bool
	// gathering is set while it waits for other lanes at a warp-wide instruction.
	gathering bool
	// yielded is set if it has spun for long, until the others have had their turn.
	yielded bool
}

func (w *warp) begin(m *sm90.Warp) {
	w.m, w.live, w.pc, w.lanes, w.horizon = m, m.Live(), 0, m.Live(), math.MaxInt32
	w.others, w.spin = w.others[:0], spinState{failed: w.spin.failed[:0]}
	w.wgmmas = wgmmas{commits: w.wgmmas.commits[:0]}
	if w.local != nil {
		w.local.reset()
	}
	w.owed, w.storesOwed = 0, [len(w.storesOwed)]sm90.Token{}
}

// end passes the warp's storage on.
func (w *warp) end() {
	for i := range w.regs {
		v := &w.regs[i]
		v.base, v.stride, v.ready = 0, 0, 0
		w.release(v)
	}
	w.p.idle, w.p.files, w.regs = append(w.p.idle, w), append(w.p.files, w.regs), nil
}

func (w *warp) Step() {
	if w.regs == nil {
		// Taken this late, they are those of a warp that has just ended, and still in the host's cache.
		w.regs = w.p.newFile()
	}
	if len(w.others) > 0 {
		w.horizon = 0
	}
	for code := w.p.code; w.pc < w.horizon || w.choose(); {
		in, active := &code[w.pc], w.lanes
		if in.guarded {
			if holds := w.get(in.guard).truth(); in.negated {
				active &^= holds
			} else {
				active &= holds
			}
		}
		if in.shortcut.kind > monotonic && active != 0 && w.takeShortcut(in, active) {
			w.pc++
			continue
		}
		if in.class != arithmetic && !w.await(in, active) {
			return
		}
		w.pc++
		if active == 0 {
			w.m.Compute(in.site, 1)
			continue
		}
		if in.effect {
			w.spin.act(active)
		}
		in.run(w, in, active)
	}
	if w.live == 0 {
		w.end()
	}
}

// sourcesReady is when the guard and the sources of an instruction are ready.
func (w *warp) sourcesReady(in *instr) sm90.Token {
	var ready sm90.Token
	for _, r := range in.src {
		if r >= 0 {
			ready = max(ready, w.regs[r].ready)
		}
	}
	if in.guarded {
		ready = max(ready, w.get(in.guard).ready)
	}
	return ready
}

// await stalls until an instruction can issue, and reports whether it may run in this step.
func (w *warp) await(in *instr, active lanes) bool {
	var ready sm90.Token
	if !in.latch {
		ready = w.sourcesReady(in)
	}
	if in.class == ordered {
		ready = max(ready, w.owed)
	}
	for _, memory := range [...]memories{globalMemory, sharedMemory} {
		if in.aliases&memory != 0 {
			ready = max(ready, w.storesOwed[memory])
		}
		if in.stores&memory != 0 {
			w.storesOwed[memory] = max(w.storesOwed[memory], ready)
		}
	}
	if w.late = 0; in.deferred {
		w.owed, w.late = max(w.owed, ready), max(ready-w.m.Now(), 0)
	} else {
		w.m.Stall(in.site, ready)
	}
	return in.class == control || active == 0 || in.exits || !w.m.MustYield(in.reach)
}

// compute charges for arithmetic, and gives the time of its result. The warp goes on without waiting for the
// sources, as if ptxas had found other work to put between; the next ordered instruction makes up for that.
func (w *warp) compute(in *instr, slots, depth int) sm90.Token {
	ready := w.sourcesReady(in)
	if slots == 0 {
		return ready
	}
	return w.charge(in, ready, sim.Cycles(slots), sim.Cycles(depth))
}

// charge is compute for an instruction that takes slots, given when its sources are ready.
func (w *warp) charge(in *instr, ready sm90.Token, slots, depth sim.Cycles) sm90.Token {
	w.owed = max(w.owed, ready+slots)
	ready = max(ready, w.m.Now()) + depth*w.p.aluCycles
	w.m.Compute(in.site, int(slots))
	return ready
}

// split moves some of the running lanes into a group of their own.
func (w *warp) split(g group) {
	w.lanes &^= g.lanes
	w.others = append(w.others, g)
	w.horizon = 0
}

// jump sends some of the running lanes to a target.
func (w *warp) jump(set lanes, target int32) {
	if set != w.lanes {
		w.split(group{pc: target, lanes: set})
	} else if w.pc = target; len(w.others) > 0 {
		w.horizon = 0
	}
}

// suspendIfAsleep follows an operation that may have put lanes to sleep. They go on at pc.
func (w *warp) suspendIfAsleep(set lanes, pc int32, holds bool) {
	if w.m.Ready()&set == 0 {
		w.split(group{pc: pc, lanes: set, holds: holds})
	} else if pc != w.pc {
		w.jump(set, pc)
	}
}

func (w *warp) exit(in *instr, set lanes) {
	w.m.Exit(in.op(set))
	w.live &^= set
	w.lanes &^= set
	w.horizon = 0
	for i := range w.others {
		w.others[i].gathering = false
	}
}

// choose makes the group that should go next the running one, and reports whether there is any.
func (w *warp) choose() bool {
	if w.lanes != 0 {
		w.others = append(w.others, group{pc: w.pc, lanes: w.lanes})
	}
	w.lanes, w.horizon = 0, 0
	ready := w.m.Ready()
	w.merge(ready)
	best := -1
	for i, g := range w.others {
		if g.lanes&ready != 0 && !g.gathering && !w.held(g, ready) && (best < 0 || w.precedes(g, w.others[best])) {
			best = i
		}
	}
	if best < 0 {
		w.rest(ready)
		return false
	}
	chosen := w.others[best]
	w.others = slices.Delete(w.others, best, best+1)
	w.pc, w.lanes, w.horizon = chosen.pc, chosen.lanes, math.MaxInt32
	for i := range w.others {
		g := &w.others[i]
		if g.yielded = g.yielded && !chosen.yielded; g.pc >= w.pc {
			w.horizon = min(w.horizon, max(g.pc, w.pc+1))
		}
	}
	return true
}

// merge joins the groups that are awake at one pc.
func (w *warp) merge(ready lanes) {
	for i := 0; i < len(w.others); i++ {
		for j := len(w.others) - 1; j > i; j-- {
			if a, b := w.others[i], w.others[j]; a.pc == b.pc && a.lanes&ready != 0 && b.lanes&ready != 0 {
				w.others[i] = group{pc: a.pc, lanes: a.lanes | b.lanes, gathering: a.gathering && b.gathering}
				w.others = slices.Delete(w.others, j, j+1)
			}
		}
	}
}

func (w *warp) leaving(g group) bool { return w.p.code[g.pc].exits && !w.p.code[g.pc].guarded }

func (w *warp) precedes(a, b group) bool {
	if w.leaving(a) != w.leaving(b) {
		return w.leaving(a)
	}
	if a.yielded != b.yielded {
		return b.yielded
	}
	return a.pc < b.pc
}

// held reports whether a group waits for sleeping lanes that will pass this way.
func (w *warp) held(g group, ready lanes) bool {
	for _, s := range w.others {
		if s.holds && s.lanes&ready == 0 && !w.leaving(g) && w.p.reaches(s.pc, g.pc) {
			return true
		}
	}
	return false
}

// rest ends a step in which no group can run.
func (w *warp) rest(ready lanes) {
	if w.live == 0 {
		return
	}
	if w.m.Park(ready); ready != w.live {
		return
	}
	g := w.others[0]
	f := sim.Finding{
		Code:    sim.Deadlock,
		Message: fmt.Sprintf("lanes %v of %v wait at %s for lanes that never execute it", g.lanes, w.m, w.p.code[g.pc].meets),
		Fix:     "every lane in the instruction's mask must reach it, or exit",
	}
	for _, other := range w.others[1:] {
		in := &w.p.code[other.pc]
		f.Related = append(f.Related, sim.Related{Site: w.p.sites[in.source], Message: fmt.Sprintf("lanes %v wait at %s", other.lanes, in.meets)})
	}
	w.m.Fault(w.p.code[g.pc].site, f)
}

// trap stops the launch.
func (w *warp) trap(in *instr, lane int, code sim.Code, format string, args ...any) {
	w.m.Fault(in.site, sim.Finding{Code: code, Message: w.m.Thread(lane) + ": " + fmt.Sprintf(format, args...)})
}
