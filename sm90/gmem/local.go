package gmem

import (
	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90/internal/local"
)

// StoreLocal writes sectors of local memory into an L1 of l1Bytes, which keeps them until it needs the room.
// The other arguments are those of Write. It returns when the sender may go on.
func (h *Hierarchy) StoreLocal(r Request, l1Bytes int, partial Sectors, partialBytes int) sim.Cycles {
	e, accepted := h.claimInL1(&r, l1Bytes)
	e.write(r.Sectors, partial, partialBytes)
	return accepted
}

// claimInL1 finds or makes room for a line in an SM's L1. If that evicts a dirty line, which can only be one of local
// memory, it writes that back to L2, and also returns when the write is accepted.
func (h *Hierarchy) claimInL1(r *Request, l1Bytes int) (*entry, sim.Cycles) {
	sm := &h.sms[r.SM]
	if sm.l1.sets == nil {
		sm.l1 = newCache(int64(l1Bytes))
	}
	p := sm.l1.locate(lineOf(r.Address))
	e, old, _ := sm.l1.claim(p, h.config.VictimWays)
	if old.dirty() == 0 {
		return e, 0
	}
	back := *r
	back.Address, back.Sectors = uint64(sm.l1.victim(p, old, sm.l1.locate(lineOf(local.Base)).lap))*LineBytes, old.dirty()
	return e, h.Write(back, old.dirty()&^old.valid(), old.partialBytes()).Accepted
}
