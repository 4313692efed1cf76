package gmem

import "github.com/hopsim/hopsim/sim"

// sliceWork is what some sectors take of a slice. It moves two in one of its cycles, and a smaller request takes as long.
func sliceWork(sectors, each sim.Work) sim.Work { return max(sectors, 2) * each }

// locate gives the place of an address, which is the same in both partitions.
func (h *Hierarchy) locate(address uint64) place { return h.partitions[0].tags.locate(lineOf(address)) }

// fetch makes sectors present in a partition. Done is when they are there. A miss fetches an aligned block of fetchBytes.
func (h *Hierarchy) fetch(near *partition, r *Request, fetchBytes int) Timing {
	p, missing, at := h.locate(r.Address), r.Sectors, r.At
	e, served := h.visit(near, r.Now, p, sliceWork(sim.Work(missing.Count()), h.slice))
	at, missing = max(at, served+r.Lead), missing&^e.valid()
	if missing == 0 {
		return Timing{Accepted: at - h.config.QueueCycles, Done: max(at, e.readyAt())}
	}
	owner := &h.partitions[home(p.line)]
	if owner == near {
		return h.fillFromHBM(owner, e, r, at, missing, fetchBytes)
	}

	n := sim.Work(missing.Count())
	crossed := owner.link.Use(r.Now, n*h.link)
	atHome, served := h.visit(owner, r.Now, p, sliceWork(n, h.slice))
	at = max(at, max(crossed, served)+r.Lead)
	t := Timing{Accepted: at - h.config.QueueCycles, Done: max(at, atHome.readyAt())}
	if missingAtHome := missing &^ atHome.valid(); missingAtHome != 0 {
		t = h.fillFromHBM(owner, atHome, r, at, missingAtHome, fetchBytes)
	}
	t.Done += h.config.FarCycles
	e.fill(missing, t.Done)
	return t
}

// fillFromHBM brings the sectors that a request misses into the line's entry at its home, from a cycle on.
func (h *Hierarchy) fillFromHBM(owner *partition, e *entry, r *Request, at sim.Cycles, missing Sectors, fetchBytes int) Timing {
	l := lineOf(r.Address)
	missing = missing.widen(fetchBytes) &^ e.valid()
	served := max(at, h.readHBM(owner, r.Now, l, missing.Count())+r.Lead)
	t := Timing{Accepted: served - h.config.QueueCycles, Done: h.refreshed(l, served) + h.config.HBMCycles}
	e.fill(missing, t.Done)
	return t
}

// fetchBlock is fetch, for blocks that may be two lines long. Nothing waits for the other line.
func (h *Hierarchy) fetchBlock(near *partition, r *Request, fetchBytes int) Timing {
	before := h.Traffic.DRAMRead
	t := h.fetch(near, r, fetchBytes)
	if fetchBytes > LineBytes && h.Traffic.DRAMRead > before {
		other := *r
		other.Address, other.Sectors = r.Address^LineBytes, SectorsOf(0, LineBytes)
		h.fetch(&h.partitions[home(lineOf(other.Address))], &other, LineBytes)
	}
	return t
}

// visit takes a line's slice for some work and claims its tag, writing back what that evicts.
// It returns when both are served.
func (h *Hierarchy) visit(part *partition, now sim.Cycles, p place, work sim.Work) (*entry, sim.Cycles) {
	served := part.slices[scale(uint32(p.line)*golden, len(part.slices))].Use(now, work)
	e, old, age := part.tags.claim(p, h.config.VictimWays)
	if age == ways {
		h.turnover.Filled++
	} else if age >= recentWays {
		h.turnover.Revived++
	}
	if old.dirty() != 0 {
		served = max(served, h.writeBack(part, now, part.tags.victim(p, old, 0), old))
	}
	return e, served
}
