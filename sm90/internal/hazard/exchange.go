package hazard

import (
	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/smem"
)

// Exchange is some lanes meeting at a shuffle, a vote, a match, a redux or an election. They learn how far each has
// run, but of the warp-wide instructions only bar.warp.sync orders memory (PTX ISA 9.7.13.2).
func (w *Warp) Exchange(lanes smem.Lanes) {
	all := w.copyOf(&w.cluster.emptyClock)
	for _, v := range w.views {
		if v.lanes&lanes == 0 || len(w.views) == 1 && len(v.clock.own) == 0 {
			continue
		}
		w.tellExecuted(all, v.clock, v.lanes&lanes)
		all.of[exchanged].join(v.clock.of[ordered])
		all.of[exchanged].join(v.clock.of[exchanged])
		for _, s := range v.clock.own {
			if s.layer == ordered {
				all.of[exchanged].add(int(s.component), w.upTo(s.tick, v.lanes&lanes))
			}
		}
	}
	w.edit(lanes, func(c *clock, _ smem.Lanes) {
		c.join(all)
		c.of[exchanged].add(w.id, w.step(lanes))
	})
	w.discard(all)
	w.time++
}

// followsExchange reports whether an earlier access by some lanes would be ordered before this one if exchanges ordered memory.
func (v *visit) followsExchange(old *access, lanes smem.Lanes) bool {
	ok, _ := v.follows(old, lanes, exchanged)
	return ok && old != v.access
}

func describeExchangeRace(f *sim.Finding, old *access, this string) {
	f.Severity = sim.Warning
	f.Message = this + ", and only a shuffle, vote, match, redux or election orders that after another thread's " + old.noun()
	f.Details = append(f.Details, "those instructions do not order memory, and ptxas moves accesses across them")
	f.Fix = "call __syncwarp() as well"
}
