package loader

import (
	"github.com/hopsim/hopsim/internal/ptx/syntax"
	"github.com/hopsim/hopsim/mbarrier"
	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90"
)

func (c *compiler) decodeMBarrier() {
	kind := c.need("init", "inval", "arrive", "arrive_drop", "expect_tx", "complete_tx", "test_wait", "try_wait", "pending_count")
	c.need("b64")
	c.needShared()
	switch kind {
	case "init":
		c.operands(2, 2)
		c.emitAlike(nil, []reg{c.fullAddress(0, shared), c.src(1, "u32")}, func(w *warp, in *instr, set lanes, l int) {
			w.m.InitBarrier(in.op(set), uint32(w.arg(in, 0, l)), int(uint32(w.arg(in, 1, l))))
		})
	case "inval":
		c.operands(1, 1)
		c.emitAlike(nil, []reg{c.fullAddress(0, shared)}, func(w *warp, in *instr, set lanes, l int) {
			w.m.InvalidateBarrier(in.op(set), uint32(w.arg(in, 0, l)))
		})
	case "expect_tx", "complete_tx":
		c.operands(2, 2)
		order, change := c.ordering(sm90.Relaxed, sm90.CTAScope), (*sm90.Warp).ExpectTx
		if kind == "complete_tx" {
			change = (*sm90.Warp).CompleteTx
		}
		c.emitAlike(nil, []reg{c.fullAddress(0, shared), c.src(1, "u32")}, func(w *warp, in *instr, set lanes, l int) {
			change(w.m, in.orderedOp(order, set), uint32(w.arg(in, 0, l)), int(uint32(w.arg(in, 1, l))))
		})
	case "arrive", "arrive_drop":
		c.decodeArrive(kind == "arrive_drop")
	case "test_wait", "try_wait":
		c.decodeWait(kind == "try_wait")
	case "pending_count":
		c.operands(2, 2)
		c.emitAlike([]reg{c.dst(0)}, []reg{c.src(1, "b64")}, func(w *warp, in *instr, set lanes, l int) {
			count, err := mbarrier.State(w.arg(in, 0, l)).PendingCount()
			if err != nil {
				w.trap(in, l, sim.BarrierMisuse, "%v", err)
			}
			w.setAffine(in.dst[0], set, uint64(count), 0, w.compute(in, 1, 1))
		})
	}
}

func (c *compiler) decodeArrive(drop bool) {
	order, expects := c.ordering(sm90.Release, sm90.CTAScope), c.mods.has("expect_tx")
	template := sm90.Arrival{Count: 1, Drop: drop, NoComplete: c.mods.has("noComplete")}
	// A remote arrival may leave its sink out.
	first, dst := bit(c.operand(0).Kind != syntax.Address), c.temporary()
	if first == 1 {
		dst = c.dst(0)
	}
	src := []reg{c.fullAddress(first, shared), c.constant(1)}
	if c.operands(first+1+bit(expects), first+2) == first+2 {
		src[1] = c.src(first+1, "u32")
	}
	c.emitAlike([]reg{dst}, src, func(w *warp, in *instr, set lanes, l int) {
		a := template
		if a.Barrier = uint32(w.arg(in, 0, l)); expects {
			a.ExpectBytes = int(uint32(w.arg(in, 1, l)))
		} else {
			a.Count = int(uint32(w.arg(in, 1, l)))
		}
		state, ready := w.m.Arrive(in.orderedOp(order, set), a)
		w.setAffine(in.dst[0], set, uint64(state), 0, ready)
	})
}

func (c *compiler) decodeWait(mayHint bool) {
	order, parity := c.ordering(sm90.Acquire, sm90.CTAScope), c.mods.has("parity")
	c.operands(3, 3+bit(mayHint))
	src := []reg{c.fullAddress(1, shared), c.src(2, "b64")}
	c.emit(instr{class: ordered, dst: []reg{c.dst(0)}, src: src, run: func(w *warp, in *instr, active lanes) {
		pc := w.pc - 1
		w.eachAlike(in, active, func(set lanes, l int) {
			op, poll := in.orderedOp(order, set), sm90.Poll{Barrier: uint32(w.arg(in, 0, l)), State: mbarrier.State(w.arg(in, 1, l))}
			if parity {
				poll.State = mbarrier.Parity(int(poll.State & 1))
			}
			over, ready := w.m.TestWait(op, poll.Barrier, poll.State)
			if over {
				w.spin.passWait(pc, set)
			} else if w.failWait(pc, op, poll) {
				return
			}
			w.setAffine(in.dst[0], set, uint64(bit(over)), 0, ready)
		})
	}})
}

func (c *compiler) decodeBarrier() {
	c.mods.take("cta")
	c.mods.take("aligned")
	switch {
	case c.mods.has("warp"):
		c.need("sync")
		c.operands(1, 1)
		c.emitMeeting(nil, []reg{c.src(0, "b32")}, func(w *warp, parties []party) {
			w.m.SyncWarp(parties[0].in.op(allOf(parties)))
		})
	case c.mods.has("cluster"):
		c.operands(0, 0)
		c.decodeClusterBarrier()
	default:
		c.decodeNamedBarrier()
	}
}

func (c *compiler) decodeClusterBarrier() {
	if c.need("arrive", "wait") == "arrive" {
		order := c.ordering(sm90.Release, sm90.ClusterScope)
		c.emit(instr{class: ordered, effect: true, run: func(w *warp, in *instr, active lanes) { w.m.ClusterArrive(in.orderedOp(order, active)) }})
		return
	}
	order := c.ordering(sm90.Acquire, sm90.ClusterScope)
	c.emit(instr{class: ordered, run: func(w *warp, in *instr, active lanes) {
		w.m.ClusterWait(in.orderedOp(order, active))
		w.suspendIfAsleep(active, w.pc, false)
	}})
}

func (c *compiler) decodeNamedBarrier() {
	kind := c.need("sync", "arrive", "red")
	reduces := bit(kind == "red")
	n := c.operands(1+2*reduces+bit(kind == "arrive"), 2+2*reduces)
	src := []reg{c.src(reduces, "u32"), c.constant(0), c.constant(0)}
	if n == 2+2*reduces {
		src[1] = c.src(reduces+1, "u32")
	}
	if kind == "red" {
		src[2] = c.src(n-1, "pred")
	}
	if id := c.operand(reduces); id.Kind == syntax.Int {
		c.barriers |= 1 << (id.Bits % 16)
	} else {
		c.barriers = 1<<16 - 1
	}
	c.emit(instr{class: ordered, reach: sm90.WithinSM, effect: true, src: src, run: func(w *warp, in *instr, active lanes) {
		l := active.First()
		w.m.Barrier(in.op(active), int(uint32(w.arg(in, 0, l))), int(uint32(w.arg(in, 1, l))), kind != "arrive", w.get(in.src[2]).truth())
		// The last lanes to arrive may have woken others of their warp.
		w.horizon = 0
		w.suspendIfAsleep(active, w.pc, false)
	}})
	if kind != "red" {
		return
	}
	reduce := c.need("popc", "and", "or")
	c.need("u32", "pred")
	c.emit(instr{class: control, dst: []reg{c.dst(0)}, run: func(w *warp, in *instr, active lanes) {
		result, all := w.m.Votes()
		switch reduce {
		case "and":
			result = bit(result == all)
		case "or":
			result = bit(result > 0)
		}
		w.setAffine(in.dst[0], active, uint64(result), 0, w.compute(in, 1, 1))
	}})
}

func (c *compiler) decodeFence() {
	kind := sm90.MemoryFence
	switch {
	case c.mods.has("mbarrier_init"):
		kind = sm90.BarrierInitFence
	case c.mods.has("proxy"):
		switch c.need("async", "async::generic", "tensormap::generic", "alias") {
		case "tensormap::generic":
			kind = sm90.TensorMapFence
		case "async", "async::generic":
			if kind = sm90.AsyncFence; c.takeSpace() == global {
				kind = sm90.AsyncGlobalFence
			}
		}
	}
	c.mods.take("sync_restrict::shared::cta", "sync_restrict::shared::cluster")
	order := c.ordering(sm90.AcquireRelease, sm90.CTAScope)
	if kind == sm90.TensorMapFence && order.Semantics == sm90.Acquire {
		c.operands(2, 2)
		c.emitAlike(nil, []reg{c.fullAddress(0, generic)}, func(w *warp, in *instr, set lanes, l int) {
			w.m.AcquireTensorMap(in.op(set), w.arg(in, 0, l))
		})
		return
	}
	c.operands(0, 0)
	c.emit(instr{class: ordered, run: func(w *warp, in *instr, active lanes) { w.m.Fence(in.orderedOp(order, active), kind) }})
}
