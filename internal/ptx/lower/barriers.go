package lower

import (
	"github.com/hopsim/hopsim/internal/ptx/ir"
	"github.com/hopsim/hopsim/internal/ptx/syntax"
	"github.com/hopsim/hopsim/sm90"
)

func lowerMBarrier(s *statement) {
	kind := s.need("init", "inval", "arrive", "arrive_drop", "expect_tx", "complete_tx", "test_wait", "try_wait", "pending_count")
	s.need("b64")
	s.needShared()
	form := &ir.MBarrier{}
	in := ir.Instr{Form: form}
	switch kind {
	case "init":
		s.operands(2, 2)
		in.Op, in.Src = ir.InitMBarrier, regs(s.fullAddress(0, ir.Shared), s.src(1, "u32"))
	case "inval":
		s.operands(1, 1)
		in.Op, in.Src = ir.InvalidateMBarrier, regs(s.fullAddress(0, ir.Shared))
	case "expect_tx", "complete_tx":
		s.operands(2, 2)
		form.Order = s.takeOrder(sm90.Relaxed, sm90.CTAScope)
		in.Op, in.Src = ir.ExpectTx, regs(s.fullAddress(0, ir.Shared), s.src(1, "u32"))
		if kind == "complete_tx" {
			in.Op = ir.CompleteTx
		}
	case "arrive", "arrive_drop":
		form.Order = s.takeOrder(sm90.Release, sm90.CTAScope)
		form.ExpectTx, form.Drop, form.NoComplete = s.took("expect_tx"), kind == "arrive_drop", s.took("noComplete")
		in.Op = ir.Arrive
		in.Dst, in.Src = arriveOperands(s, form.ExpectTx)
	case "test_wait", "try_wait":
		form.Order, form.Parity = s.takeOrder(sm90.Acquire, sm90.CTAScope), s.took("parity")
		// A try_wait may add a hint of how long to wait, which is ignored.
		s.operands(3, 3+bit(kind == "try_wait"))
		in.Op, in.Src, in.Dst = ir.TestWait, regs(s.fullAddress(1, ir.Shared), s.src(2, "b64")), regs(s.dst(0))
	case "pending_count":
		s.operands(2, 2)
		in.Op, in.Dst, in.Src = ir.PendingCount, regs(s.dst(0)), regs(s.src(1, "b64"))
	}
	s.emit(in)
}

func arriveOperands(s *statement, expectTx bool) (dst, src []ir.Reg) {
	// A remote arrival may leave its sink out.
	results := bit(s.operand(0).Kind != syntax.Address)
	if results == 1 {
		dst = regs(s.dst(0))
	} else {
		dst = regs(s.temporary())
	}
	src = regs(s.fullAddress(results, ir.Shared), s.literal(1))
	if s.operands(results+1+bit(expectTx), results+2) == results+2 {
		src[1] = s.src(results+1, "u32")
	}
	return dst, src
}

func lowerBarrier(s *statement) {
	s.take("cta")
	s.take("aligned")
	switch {
	case s.took("warp"):
		s.need("sync")
		s.operands(1, 1)
		s.emit(ir.Instr{Op: ir.SyncWarp, Src: regs(s.src(0, "b32"))})
	case s.took("cluster"):
		s.operands(0, 0)
		op, semantics := ir.ClusterArrive, sm90.Release
		if s.need("arrive", "wait") == "wait" {
			op, semantics = ir.ClusterWait, sm90.Acquire
		}
		s.emit(ir.Instr{Op: op, Form: s.takeOrder(semantics, sm90.ClusterScope)})
	default:
		lowerNamedBarrier(s)
	}
}

func lowerNamedBarrier(s *statement) {
	const namedBarriers = 16
	kind := s.need("sync", "arrive", "red")
	reduces := bit(kind == "red")
	n := s.operands(1+2*reduces+bit(kind == "arrive"), 2+2*reduces)
	in := ir.Instr{Op: ir.BarrierSync, Src: regs(s.src(reduces, "u32"), s.literal(0), s.literal(0))}
	if n == 2+2*reduces {
		in.Src[1] = s.src(reduces+1, "u32")
	}
	switch kind {
	case "arrive":
		in.Op = ir.BarrierArrive
	case "red":
		in.Src[2] = s.src(n-1, "pred")
	}
	used := namedBarriers
	if id := s.operand(reduces); id.Kind == syntax.Int {
		used = int(id.Bits%namedBarriers) + 1
	}
	s.kernel.program.NamedBarriers = max(s.kernel.program.NamedBarriers, used)
	s.emit(in)
	if kind == "red" {
		mode := modeOf(s.need("popc", "and", "or"))
		s.need("u32", "pred")
		s.emit(ir.Instr{Op: ir.BarrierResult, Dst: regs(s.dst(0)), Form: mode})
	}
}

func lowerFence(s *statement) {
	kind := sm90.MemoryFence
	switch {
	case s.took("mbarrier_init"):
		kind = sm90.BarrierInitFence
	case s.took("proxy"):
		switch s.need("async", "async::generic", "tensormap::generic", "alias") {
		case "tensormap::generic":
			kind = sm90.TensorMapFence
		case "async", "async::generic":
			switch s.takeSpace() {
			case ir.Global:
				kind = sm90.AsyncGlobalFence
			case ir.Shared:
				kind = sm90.AsyncSharedFence
			default:
				kind = sm90.AsyncFence
			}
		}
	}
	s.take("sync_restrict::shared::cta", "sync_restrict::shared::cluster")
	order := s.takeOrder(sm90.AcquireRelease, sm90.CTAScope)
	if kind == sm90.TensorMapFence && order.Semantics == sm90.Acquire {
		s.operands(2, 2)
		s.emit(ir.Instr{Op: ir.AcquireTensorMap, Src: regs(s.fullAddress(0, ir.Generic))})
		return
	}
	s.operands(0, 0)
	s.emit(ir.Instr{Op: ir.Fence, Form: ir.Fencing{Order: order, Kind: kind}})
}
