package executor

import (
	"github.com/hopsim/hopsim/internal/ptx/ir"
	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90"
)

func runArithmetic(w *warp, s *step, active lanes) {
	if !w.regs.Recall(s.Instr, &s.affine, s.memo, w.m.Index(), active) {
		w.regs.Compute(s.Instr, &s.affine, active)
	}
	w.p.progress.Work += s.work
	w.chargeArithmetic(s, active)
}

func runMove(w *warp, s *step, active lanes) {
	w.regs.Set(s.Dst[0], active, w.regs.Get(s.Src[0]))
	w.wrote(s, active, w.charge(s, 0, 0))
}

func runOffset(w *warp, s *step, active lanes) {
	v, offset := w.regs.Get(s.Src[0]), w.regs.Get(s.Src[1]).Base
	if v.Spread() {
		w.regs.SetEach(s.Dst[0], active, func(l int) uint64 { return v.At(l) + offset })
	} else {
		w.regs.SetAffine(s.Dst[0], active, v.Base+offset, v.Stride)
	}
	w.wrote(s, active, w.sourceReady(s))
}

func runNot(w *warp, s *step, active lanes) {
	w.setEach(s, active, w.sourceReady(s), func(l int) uint64 { return ^w.arg(s, 0, l) & 1 })
}

func runRepack(w *warp, s *step, active lanes) {
	form, data := s.Form.(*ir.Repacking), w.p.scratch.data[:]
	w.regs.Pack(data, s.Src, form.From, active)
	w.regs.Unpack(s.Dst, form.To, active, data)
	for _, r := range s.Dst {
		w.regs.Compact(r)
	}
	w.wrote(s, active, w.charge(s, sim.Cycles(form.Slots), w.p.aluCycles))
}

func runNop(w *warp, s *step, _ lanes) { w.m.Compute(s.site, 1) }

func runIsSpace(w *warp, s *step, active lanes) {
	test, b := s.Form.(ir.SpaceTest), &w.p.binding
	w.setEach(s, active, w.chargeOne(s, 1), func(l int) uint64 {
		address := w.arg(s, 0, l)
		space := ir.SpaceAt(address)
		switch {
		case test.Space == ir.Param:
			return bit(b.Params.Holds(address, 1))
		case space == ir.Global && b.inConstantMemory(address):
			space = ir.Const
		case space == ir.Shared && test.OwnCTA && w.m.RankOf(uint32(address)) != w.m.Rank():
			return 0
		}
		return bit(space == test.Space)
	})
}

func runMapShared(w *warp, s *step, active lanes) {
	w.setEach(s, active, w.chargeOne(s, 1), func(l int) uint64 { return mapShared(w.arg(s, 0, l), int(w.arg32(s, 1, l))) })
}

// mapShared is mapa, of a shared or a generic address.
func mapShared(address uint64, rank int) uint64 {
	return address>>32<<32 | uint64(sm90.MapShared(uint32(address), rank))
}

func runRankOf(w *warp, s *step, active lanes) {
	w.setEach(s, active, w.chargeOne(s, 1), func(l int) uint64 { return uint64(w.m.RankOf(w.arg32(s, 0, l))) })
}
