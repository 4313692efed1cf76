package executor

import (
	"errors"

	"github.com/hopsim/hopsim/internal/ptx/definedness"
	"github.com/hopsim/hopsim/internal/ptx/ir"
	"github.com/hopsim/hopsim/sim"
)

func runBranch(w *warp, s *step, active lanes) {
	w.m.Compute(s.site, 1)
	if active == w.groups.Lanes {
		w.m.Hold(int(s.SkippedSlots))
	}
	w.groups.Jump(active, s.Targets[0])
}

func runJump(w *warp, s *step, active lanes) { w.groups.Jump(active, s.Targets[0]) }

func runIndexedBranch(w *warp, s *step, active lanes) {
	w.m.Compute(s.site, 1)
	w.eachAlike(s, active, func(set lanes, l int) {
		if i := w.arg32(s, 0, l); int(i) < len(s.Targets) {
			w.groups.Jump(set, s.Targets[i])
		} else {
			w.fault(s, l, sim.Trap, "brx.idx takes entry %d of a table of %d", i, len(s.Targets))
			runExit(w, s, set)
		}
	})
}

func runBranchIfUnequal(w *warp, s *step, active lanes) {
	var unequal lanes
	for l := range active.All() {
		unequal |= lanes(bit(w.arg(s, 0, l) != w.arg(s, 1, l))) << l
	}
	if unequal != 0 {
		w.groups.Jump(unequal, s.Targets[0])
	}
}

func runExit(w *warp, s *step, active lanes) {
	w.m.Exit(s.op(active))
	w.groups.Exit(active)
	w.regs.Live = w.groups.Live
}

func runTrap(w *warp, s *step, active lanes) {
	w.fault(s, active.First(), sim.Trap, "%s", s.Form.(ir.Message))
	runExit(w, s, active)
}

func runRefuse(w *warp, s *step, active lanes) {
	w.m.Refuse(s.site, errors.New(string(s.Form.(ir.Message))))
	runExit(w, s, active)
}

func runSleep(w *warp, s *step, active lanes) {
	const longestNs = 1_000_000
	ns := uint64(min(w.arg32(s, 0, active.First()), longestNs))
	w.m.Compute(s.site, 1)
	w.m.Stall(s.site, w.m.Now()+sim.Cycles(ns*w.p.clockKHz/1e6))
	w.loops.Napped()
}

func runSetRegisters(w *warp, s *step, active lanes) {
	if w.groups.Converge(active) {
		w.m.SetRegisters(s.op(active), int(w.arg(s, 0, 0)))
		w.continueAt(w.groups.PC, active, false)
	}
}

// maxCallDepth bounds recursion.
const maxCallDepth = 1024

// recursiveCall is what a thread keeps while it is inside a recursive call.
type recursiveCall struct {
	form  *ir.Recursion
	saved []definedness.Operand
}

func runCall(w *warp, s *step, active lanes) {
	form, local := s.Form.(*ir.Recursion), w.locals()
	w.m.Compute(s.site, 1)
	w.spend(active.Count()*(len(s.Src)+len(form.Args)), workOfLane)
	for l := range active.All() {
		caller, depth := local.frameBase(l), len(local.calls[l])
		if depth == maxCallDepth || caller > ir.MaxLocalBytes {
			w.fault(s, l, sim.Trap, "the stack overflows, %d calls deep", depth)
			runExit(w, s, active)
			return
		}
		saved := make([]definedness.Operand, len(s.Src))
		for i := range saved {
			saved[i] = definedness.Operand{Holds: w.arg(s, i, l), Value: w.undefined.Get(s.Src[i], l)}
		}
		local.calls[l] = append(local.calls[l], recursiveCall{form, saved})
		for _, p := range form.Args {
			local.copy(l, local.frameBase(l)+uint64(p.Callee), caller+uint64(p.Caller), p.Bytes)
		}
	}
	w.groups.Jump(active, s.Targets[0])
}

func runReturn(w *warp, s *step, active lanes) {
	function, local := s.Form.(*ir.Recursion).Function, w.locals()
	for resume, target := range s.Targets {
		var set lanes
		for l := range active.All() {
			if calls := local.calls[l]; len(calls) > 0 {
				latest := calls[len(calls)-1].form
				set |= lanes(bit(latest.Function == function && latest.Resume == resume)) << l
			}
		}
		if set != 0 {
			w.groups.Jump(set, target)
		}
	}
}

func runResume(w *warp, s *step, active lanes) {
	local := w.locals()
	calls := &local.calls
	for i, r := range s.Dst {
		w.regs.SetEach(r, active, func(l int) uint64 { return calls[l][len(calls[l])-1].saved[i].Holds })
		for l := range active.All() {
			w.undefined.Set(r, l, calls[l][len(calls[l])-1].saved[i].Value)
		}
	}
	w.wrote(s, active, 0)
	for l := range active.All() {
		callee := local.frameBase(l)
		caller := callee - uint64(local.frameBytes)
		for _, p := range s.Form.(*ir.Recursion).Results {
			local.copy(l, caller+uint64(p.Caller), callee+uint64(p.Callee), p.Bytes)
		}
		calls[l] = calls[l][:len(calls[l])-1]
	}
}
