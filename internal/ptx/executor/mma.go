package executor

import (
	"github.com/hopsim/hopsim/internal/ptx/alu"
	"github.com/hopsim/hopsim/internal/ptx/ir"
	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90"
)

// fragments is scratch for the operands of the tensor cores.
type fragments struct {
	// copies has room for the largest mma.sync, which is m16n8k16 of f64.
	copies               [16]alu.Vector
	copied, accumulators sm90.Fragment
}

// copyFragment gives copies of some operands, which last until the next call.
func copyFragment(w *warp, operands []ir.Reg) sm90.Fragment {
	f := &w.p.scratch.fragments
	f.copied = f.copied[:0]
	for i, r := range operands {
		f.copies[i] = *w.regs.Get(r).Lanes(&w.p.scratch.vectors[0])
		f.copied = append(f.copied, &f.copies[i])
	}
	return f.copied
}

func runMMA(w *warp, s *step, active lanes) {
	if !w.groups.Converge(active) {
		return
	}
	form := s.Form.(*sm90.Product)
	na, _, nd := form.Registers()
	if w.undefined.Any() {
		followMMA(w, s)
	}
	// D may be any of the other operands, so the sum is made in a copy of C.
	copies, operandsReady := copyFragment(w, s.Src), w.board.OperandsReady(&s.needs)
	ready := w.m.MMA(s.op(active), form, operandsReady, copies[nd:nd+na], copies[nd+na:], copies[:nd])
	w.board.IssuedEarly(operandsReady)
	for i, r := range s.Dst {
		*w.regs.Overwrite(r, active) = *copies[i]
	}
	w.wrote(s, active, ready)
}

func runWgmmaIssue(w *warp, s *step, active lanes) {
	if !w.groups.Converge(active) {
		return
	}
	if odd := active &^ w.regs.Alike(active, s.Src[:2]); odd != 0 {
		w.fault(s, odd.First(), sim.Trap, "its matrix descriptors differ from lane %d's; a wgmma takes the same ones in all 128 threads", active.First())
	}
	x := &w.p.scratch.wgmma
	*x = *s.Form.(*sm90.Wgmma)
	x.DescriptorA, x.DescriptorB = w.arg(s, 0, 0), w.arg(s, 1, 0)
	w.m.Wgmma(s.op(active), x)
	w.continueAt(w.groups.PC, active, false)
}

func runWgmmaAccumulate(w *warp, s *step, active lanes) {
	w.board.Accumulate(s.Dst)
	w.wgmmaState().issue(w, s)
	if w.undefined.Any() || len(w.p.tracker.Products) > 0 {
		followWgmma(w, s)
	}
	if w.m.SkipsProducts() {
		return
	}
	inputs, f := s.Inputs(), &w.p.scratch.fragments
	adding, a := w.regs.Get(inputs[0]).Truth(), copyFragment(w, inputs[1:])
	f.accumulators = f.accumulators[:0]
	for _, r := range s.Dst {
		sums := w.regs.Edit(r)
		for l := range (active &^ adding).All() {
			sums[l] = 0
		}
		f.accumulators = append(f.accumulators, sums)
	}
	w.m.Accumulate(s.Form.(*sm90.Wgmma), a, f.accumulators)
}

func runWgmmaFence(w *warp, s *step, active lanes) {
	if w.groups.Converge(active) {
		w.wgmmaState().fence()
		w.m.Compute(s.site, 1)
	}
}

func runWgmmaCommit(w *warp, s *step, active lanes) {
	if w.groups.Converge(active) {
		w.board.CommitWgmmas()
		w.m.Commit(s.op(active), sm90.WgmmaGroup)
	}
}

func runWgmmaWait(w *warp, s *step, active lanes) {
	if w.groups.Converge(active) {
		keep := s.Form.(ir.Group).Keep
		w.board.WaitWgmmas(keep)
		w.wgmmaState().waits++
		w.m.WaitGroup(s.op(active), sm90.WgmmaGroup, keep, false)
	}
}
