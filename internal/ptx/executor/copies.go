package executor

import (
	"github.com/hopsim/hopsim/internal/ptx/ir"
	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/tma"
)

func runCopyAsync(w *warp, s *step, active lanes) {
	form, scratch := s.Form.(*ir.Access), &w.p.scratch
	var sizes [sm90.WarpSize]uint32
	for l, x := range w.regs.Get(s.Src[2]).Lanes(&scratch.vectors[0]) {
		sizes[l] = uint32(x)
		if form.IgnoreSource {
			sizes[l] = uint32(form.WidthBytes) * uint32(^x&1)
		}
	}
	from := newAccess(w, s, form, active)
	from.Space = sm90.Global
	w.m.CopyAsync(addressesOf(w.regs.Get(s.Src[1]), form.SharedOffset, &scratch.addresses[1]), from, &sizes)
}

func runBulkCopy(w *warp, s *step, active lanes) {
	form, bulk := s.Form.(*ir.Bulk), &w.p.scratch.bulk
	w.eachAlike(s, active, func(set lanes, l int) {
		*bulk = form.Template
		for i, operand := range form.Operands {
			setBulkField(bulk, operand, w.arg(s, i, l))
		}
		w.m.Bulk(s.op(set), bulk)
	})
}

func setBulkField(b *sm90.Bulk, operand ir.BulkOperand, x uint64) {
	switch operand.Field {
	case ir.BulkShared:
		b.Shared = uint32(x)
	case ir.BulkSource:
		b.Source = uint32(x)
	case ir.BulkGlobal:
		b.Global = x
	case ir.BulkMap:
		b.Map = x
	case ir.BulkBarrier:
		b.Barrier = uint32(x)
	case ir.BulkBytes:
		b.Bytes = int(uint32(x))
	case ir.BulkMask:
		b.Mask = uint16(x)
	case ir.BulkCoord:
		b.Coords[operand.Index] = int32(x)
	case ir.BulkOffset:
		b.Offsets[operand.Index] = uint16(x)
	}
}

func runCommitGroup(w *warp, s *step, active lanes) {
	w.m.Commit(s.op(active), s.Form.(ir.Group).Kind)
}

func runWaitGroup(w *warp, s *step, active lanes) {
	group := s.Form.(ir.Group)
	w.keepToOneOrder(active == w.groups.Live)
	w.m.WaitGroup(s.op(active), group.Kind, group.Keep, group.ReadOnly)
	w.continueAt(w.groups.PC, active, true)
}

func runReplaceInTensorMap(w *warp, s *step, active lanes) {
	form := s.Form.(ir.MapField)
	w.eachAlike(s, active, func(set lanes, l int) {
		address, space := w.arg(s, 0, l), sm90.Global
		if form.Space == ir.Shared || form.Space == ir.Generic && ir.SpaceAt(address) == ir.Shared {
			space = sm90.Shared
		}
		w.m.EditTensorMap(s.op(set), space, address, func(descriptor *[128]byte) {
			if err := tma.Replace(descriptor, form.Field, form.Ordinal, form.Value.Extend(w.arg(s, 1, l))); err != nil {
				w.fault(s, l, sim.TensorMap, "%v", err)
			}
		})
	})
}

func runCopyTensorMap(w *warp, s *step, active lanes) {
	if w.groups.Converge(active) {
		l := active.First()
		w.m.CopyTensorMap(s.orderedOp(s.Form.(ir.Order), active), w.arg(s, 0, l), w.arg32(s, 1, l))
	}
}

func runAcquireTensorMap(w *warp, s *step, active lanes) {
	w.eachAlike(s, active, func(set lanes, l int) { w.m.AcquireTensorMap(s.op(set), w.arg(s, 0, l)) })
}
