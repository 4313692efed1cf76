package executor

import (
	"github.com/hopsim/hopsim/internal/ptx/ir"
	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90"
)

// constantDepth is the latency of constant memory, in dependent simple instructions.
const constantDepth = 8

func runLocalAddress(w *warp, s *step, active lanes) {
	offset, local := w.regs.Get(s.Src[0]).Base, w.locals()
	w.setEach(s, active, 0, func(l int) uint64 { return local.frameBase(l) + offset })
}

// accessPrivate loads or stores local memory, or loads constants or parameters, and gives the time of the result.
func accessPrivate(w *warp, s *step, a *sm90.Access, space ir.Space, data []byte) sim.Cycles {
	store := s.Op == ir.Store
	for l := range a.Lanes.All() {
		address, part := a.At(l), data[l*a.WidthBytes:][:a.WidthBytes]
		name, memory := "constant", []byte(nil)
		if space == ir.Local || space == ir.Param && address < 1<<32 {
			name, memory = "local", w.locals().at(l, address, len(part))
			w.local.follow(w.p.tracker, store, l, address, len(part))
		} else if b := w.m.Memory().Find(address, len(part)); b != nil && !store {
			memory = b.From(int64(address - b.Address))
		}
		switch {
		case memory == nil:
			w.fault(s, l, sim.OutOfBounds, "an access of %d bytes at %s address %#x lies outside every variable", len(part), name, address)
		case address&uint64(len(part)-1) != 0:
			w.fault(s, l, sim.Misaligned, "an access of %d bytes at %s address %#x is not aligned to its size", len(part), name, address)
		case store:
			copy(memory, part)
		default:
			copy(part, memory)
		}
	}
	w.spend(a.Lanes.Count(), workOfLane)
	switch space {
	case ir.Local:
		return w.loaded(s, w.m.AccessLocal(a, store))
	case ir.Param:
		return w.chargeOne(s, 1)
	}
	return w.chargeOne(s, constantDepth)
}

// runSpill takes the time and counts the traffic of a Spill or a Refill. The value stays in its register, and nothing
// waits for it, since ptxas loads it ahead of its use.
func runSpill(w *warp, s *step, active lanes) {
	form, a := s.Form.(*ir.Access), &w.p.scratch.access
	*a = sm90.Access{Op: s.op(active), WidthBytes: form.WidthBytes, Addresses: sm90.Addresses{Base: form.Offset}}
	w.m.AccessLocal(a, s.Op == ir.Spill)
}
