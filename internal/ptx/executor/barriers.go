package executor

import (
	"github.com/hopsim/hopsim/internal/ptx/ir"
	"github.com/hopsim/hopsim/mbarrier"
	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90"
)

func runInitMBarrier(w *warp, s *step, active lanes) {
	w.eachAlike(s, active, func(set lanes, l int) { w.m.InitBarrier(s.op(set), w.arg32(s, 0, l), int(w.arg32(s, 1, l))) })
}

func runInvalidateMBarrier(w *warp, s *step, active lanes) {
	w.eachAlike(s, active, func(set lanes, l int) { w.m.InvalidateBarrier(s.op(set), w.arg32(s, 0, l)) })
}

func runExpectTx(w *warp, s *step, active lanes) {
	order := s.Form.(*ir.MBarrier).Order
	w.eachAlike(s, active, func(set lanes, l int) {
		w.m.ExpectTx(s.orderedOp(order, set), w.arg32(s, 0, l), int(w.arg32(s, 1, l)))
	})
}

func runCompleteTx(w *warp, s *step, active lanes) {
	order := s.Form.(*ir.MBarrier).Order
	w.eachAlike(s, active, func(set lanes, l int) {
		w.m.CompleteTx(s.orderedOp(order, set), w.arg32(s, 0, l), int(w.arg32(s, 1, l)))
	})
}

func runArrive(w *warp, s *step, active lanes) {
	if w.tape != nil {
		// The state that it gives tells who has arrived before. Little is lost, since a wait has no place on a tape either.
		w.tape.GiveUp("an arrival at an mbarrier")
	}
	form := s.Form.(*ir.MBarrier)
	w.eachAlike(s, active, func(set lanes, l int) {
		a := sm90.Arrival{Barrier: w.arg32(s, 0, l), Count: int(w.arg32(s, 1, l)), Drop: form.Drop, NoComplete: form.NoComplete}
		if form.ExpectTx {
			a.ExpectBytes, a.Count = a.Count, 1
		}
		state, ready := w.m.Arrive(s.orderedOp(form.Order, set), a)
		w.setUniform(s, set, uint64(state), ready)
	})
}

func runArriveAfterCopies(w *warp, s *step, active lanes) {
	counted := s.Form.(*ir.MBarrier).NoIncrement
	w.eachAlike(s, active, func(set lanes, l int) { w.m.ArriveAfterCopies(s.op(set), w.arg32(s, 0, l), counted) })
}

func runTestWait(w *warp, s *step, active lanes) {
	form, pc := s.Form.(*ir.MBarrier), w.groups.PC-1
	w.eachAlike(s, active, func(set lanes, l int) {
		op, poll := s.orderedOp(form.Order, set), sm90.Poll{Barrier: w.arg32(s, 0, l), State: mbarrier.State(w.arg(s, 1, l))}
		if form.Parity {
			poll.State = mbarrier.Parity(int(poll.State & 1))
		}
		over, ready := w.m.TestWait(op, poll.Barrier, poll.State)
		if over {
			w.loops.TestPassed(pc, set)
		} else if sleepIfSpinning(w, pc, op) {
			return
		}
		w.setUniform(s, set, bit(over), ready)
	})
}

func runPendingCount(w *warp, s *step, active lanes) {
	w.eachAlike(s, active, func(set lanes, l int) {
		count, err := mbarrier.State(w.arg(s, 0, l)).PendingCount()
		if err != nil {
			w.fault(s, l, sim.BarrierMisuse, "%v", err)
		}
		w.setUniform(s, set, uint64(count), w.chargeOne(s, 1))
	})
}

func runNamedBarrier(w *warp, s *step, active lanes) {
	w.meetings.named.arrive(w, s, active)
	w.keepToOneOrder(active == w.groups.Live)
	l := active.First()
	w.m.Barrier(s.op(active), int(w.arg32(s, 0, l)), int(w.arg32(s, 1, l)), s.Op == ir.BarrierSync, w.regs.Get(s.Src[2]).Truth())
	// The last lanes to arrive may have woken others of their warp.
	w.groups.Reconsider()
	w.continueAt(w.groups.PC, active, false)
}

func runBarrierResult(w *warp, s *step, active lanes) {
	yes, all := w.m.Votes()
	result := uint64(yes)
	switch s.Form.(ir.Mode) {
	case ir.All:
		result = bit(yes == all)
	case ir.Any:
		result = bit(yes > 0)
	}
	w.setUniform(s, active, result, w.chargeOne(s, 1))
}

func runClusterArrive(w *warp, s *step, active lanes) {
	w.meetings.clusterArrive.arrive(w, s, active)
	w.m.ClusterArrive(s.orderedOp(s.Form.(ir.Order), active))
}

func runClusterWait(w *warp, s *step, active lanes) {
	w.meetings.clusterWait.arrive(w, s, active)
	w.m.ClusterWait(s.orderedOp(s.Form.(ir.Order), active))
	w.continueAt(w.groups.PC, active, false)
}

func runFence(w *warp, s *step, active lanes) {
	form := s.Form.(ir.Fencing)
	w.m.Fence(s.orderedOp(form.Order, active), form.Kind)
}

func runGridDependency(w *warp, s *step, active lanes) {
	w.m.GridDependency(sm90.Op{Site: s.site, Lanes: active}, s.Op == ir.WaitForGrid)
}
