package executor

import (
	"github.com/hopsim/hopsim/internal/ptx/definedness"
	"github.com/hopsim/hopsim/internal/ptx/ir"
	"github.com/hopsim/hopsim/internal/undefined"
	"github.com/hopsim/hopsim/sm90"
)

// This file follows undefined values through a warp's instructions, and reports their uses. None of it runs while all
// of the warp's registers are defined.

// Follow implements undefined.Follower.
func (p *Program) Follow(t *undefined.Tracker) { p.tracker, p.follows = t, true }

// follow comes before a step runs, and may come again if the step has to wait. It checks the operands that steer the
// step, and follows its arithmetic. The handlers of accesses, exchanges and MMAs follow their own data.
func follow(w *warp, s *step, active lanes) {
	computes := s.class == ir.Arithmetic && computesOnly(s.Op)
	var unsure lanes
	if s.guard.Present {
		unsure = w.undefined.Lanes(s.guard.Reg) & w.groups.Lanes
	}
	if computes {
		followArithmetic(w, s, active, unsure)
		return
	}
	if unsure != 0 {
		reportUse(w, s, s.guard.Reg, unsure, 1, undefined.InBranch)
	}
	if active == 0 {
		return
	}
	check := func(use undefined.Use, mask uint64, operands ...ir.Reg) {
		for _, r := range operands {
			reportUse(w, s, r, active, mask, use)
		}
	}
	const word, all = 1<<32 - 1, 1<<64 - 1
	switch s.Op {
	case ir.Load, ir.LoadArgument, ir.Store, ir.Atomic:
		mask := uint64(all)
		if s.Form.(*ir.Access).Space == ir.Shared {
			mask = word
		}
		check(undefined.AsAddress, mask, s.Src[0])
	case ir.LoadMatrix, ir.StoreMatrix:
		reportUse(w, s, s.Src[0], active&addressingLanes(s), word, undefined.AsAddress)
	case ir.StoreAsync:
		check(undefined.AsAddress, word, s.Src[:2]...)
	case ir.CopyAsync:
		check(undefined.AsOperand, word, s.Src[2])
		check(undefined.AsAddress, word, s.Src[1])
		reportUse(w, s, s.Src[0], active&readingLanes(w, s), all, undefined.AsAddress)
	case ir.SyncWarp, ir.Shuffle, ir.Vote, ir.Match, ir.Redux, ir.Elect:
		check(undefined.AsOperand, word, s.Src[len(s.Src)-1])
	case ir.WgmmaIssue:
		check(undefined.AsAddress, all, s.Src[:2]...)
	case ir.WgmmaAccumulate:
		check(undefined.AsOperand, 1, s.Inputs()[0])
	case ir.IndexedBranch, ir.BranchIfUnequal:
		check(undefined.InBranch, all, s.Src...)
	case ir.MMA, ir.MoveMatrix, ir.Latch, ir.Call, ir.Resume, ir.Prefetch, ir.PrefetchTensorMap:
		// These have only data, or hints that can do no harm.
	default:
		check(undefined.AsOperand, all, s.Src...)
		w.undefined.Define(active, s.Dst...)
	}
}

// computesOnly reports whether an opcode does nothing but compute its destinations from its own lane's sources.
func computesOnly(op ir.Opcode) bool {
	switch op {
	case ir.Move, ir.Offset, ir.Not, ir.LocalAddress, ir.Repack, ir.ReadSpecial, ir.ActiveMask, ir.IsSpace, ir.MapShared, ir.RankOf:
		return true
	}
	return op.IsArith()
}

// readingLanes is the lanes in which a cp.async reads global memory, and does not just write zeros.
func readingLanes(w *warp, s *step) (reading lanes) {
	if s.Form.(*ir.Access).IgnoreSource {
		return ^w.regs.Get(s.Src[2]).Truth()
	}
	for l := range sm90.WarpSize {
		reading |= lanes(bit(w.arg32(s, 2, l) != 0)) << l
	}
	return reading
}

// reportUse reports the lanes in which some bits of an operand are undefined. From then on they count as defined.
func reportUse(w *warp, s *step, r ir.Reg, among lanes, mask uint64, use undefined.Use) {
	for l := range (w.undefined.Lanes(r) & among).All() {
		if o := w.undefined.Get(r, l).Within(mask).Origin; o != nil {
			w.p.tracker.Report(o, use, w.p.ir.Sites[s.Site], func() string { return w.m.Thread(l) })
			w.undefined.Define(1<<l, r)
		}
	}
}

// followArithmetic follows a step that only computes. In the unsure lanes its guard is undefined, and so is the result.
func followArithmetic(w *warp, s *step, active, unsure lanes) {
	f := &w.undefined
	spoilt := f.Lanes(s.Src...) & active &^ unsure
	if s.Op == ir.Repack && spoilt != 0 {
		form, data := s.Form.(*ir.Repacking), &w.p.tracker.Loaded
		f.Pack(data, s.Src, form.From, spoilt)
		f.Unpack(s.Dst, form.To, spoilt, data)
	}
	w.spend((spoilt | unsure).Count(), workOfUndefined)
	for l := range (spoilt | unsure).All() {
		var v definedness.Value
		switch {
		case unsure.Has(l):
			v = definedness.Whole(f.Get(s.guard.Reg, l).Origin.Computed())
		case s.Op == ir.Repack:
			continue
		default:
			v = resultOf(w, s, l)
		}
		for _, r := range s.Dst {
			f.Set(r, l, v)
		}
	}
	f.Define(active&^(spoilt|unsure), s.Dst...)
}

// resultOf gives the undefined bits of a step's result in a lane where some of its sources have any.
func resultOf(w *warp, s *step, lane int) definedness.Value {
	var operands [5]definedness.Operand
	var joined definedness.Value
	for i, r := range s.Src {
		operands[i] = definedness.Operand{Holds: w.arg(s, i, lane), Value: w.undefined.Get(r, lane)}
		joined = joined.Or(operands[i].Value)
	}
	switch {
	case s.Op.IsArith():
		w.p.scratch.arithmetic.Begin(s.Form.(*ir.Arith))
		return w.p.scratch.arithmetic.Result(operands[:len(s.Src)])
	case s.Op == ir.Move, s.Op == ir.Not:
		return joined
	}
	return definedness.Whole(joined.Origin.Computed())
}

// followStore describes to the machine the data that a step is about to store. Call endStore afterwards.
func followStore(w *warp, regs []ir.Reg, e ir.Element, active lanes) {
	if w.undefined.Any() {
		w.undefined.Pack(&w.p.tracker.Stored, regs, e, active)
	}
}

func endStore(w *warp) { w.p.tracker.Stored.Lanes = 0 }

// followLoad takes from the machine the description of the data that a step has loaded.
func followLoad(w *warp, s *step, e ir.Element, active lanes) {
	if loaded := &w.p.tracker.Loaded; loaded.Lanes != 0 || w.undefined.Any() {
		w.undefined.Unpack(s.Dst, e, active, loaded)
	}
}

// followMMA follows an mma.sync.
func followMMA(w *warp, s *step) {
	f, form := &w.undefined, s.Form.(*sm90.Product)
	if f.Lanes(s.Src...) == 0 {
		f.Define(^lanes(0), s.Dst...)
		return
	}
	w.spend(sm90.WarpSize*len(s.Dst), workOfUndefined)
	na, _, nd := form.Registers()
	var product undefined.Product
	f.MarkRows(product.Rows[:form.M], s.Src[nd:nd+na], form.A)
	f.MarkRows(product.Columns[:form.N], s.Src[nd+na:], form.B)
	f.Accumulate(s.Dst, s.Src[:nd], ^lanes(0), &product, form.D)
}

// followWgmma follows the accumulation of a wgmma.
func followWgmma(w *warp, s *step) {
	f, form, own := &w.undefined, s.Form.(*sm90.Wgmma), undefined.Warp{CTA: w.m.CTA(), Index: w.m.Index()}
	product := w.p.tracker.Products[own]
	delete(w.p.tracker.Products, own)
	if product == nil && f.Lanes(s.Src...) == 0 {
		return
	}
	if product == nil {
		product = new(undefined.Product)
	}
	w.spend(sm90.WarpSize*len(s.Dst), workOfUndefined)
	inputs := s.Inputs()
	f.MarkRows(product.Rows[:], inputs[1:], form.A)
	f.Accumulate(s.Dst, s.Dst, w.regs.Get(inputs[0]).Truth(), product, form.D)
}
