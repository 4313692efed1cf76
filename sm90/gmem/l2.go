package gmem

import "github.com/hopsim/hopsim/sim"

// sliceSectors is what a slice moves in one of its cycles. A smaller request takes as long.
const sliceSectors = 2

// fetchBlock is fetch, for blocks that may be two lines long. Nothing waits for the other line.
func (h *Hierarchy) fetchBlock(part int, r Request, fetchBytes int) Timing {
	before := h.Traffic.DRAMRead
	t := h.fetch(part, r, fetchBytes)
	if fetchBytes > LineBytes && h.Traffic.DRAMRead > before {
		r.Address, r.Sectors = r.Address^LineBytes, SectorsOf(0, LineBytes)
		h.fetch(home(lineOf(r.Address)), r, LineBytes)
	}
	return t
}

// fetch makes sectors present in a partition. Done is when they are there.
func (h *Hierarchy) fetch(part int, r Request, fetchBytes int) Timing {
	l := lineOf(r.Address)
	e, at := h.visit(part, r.Now, l, sim.Work(r.Sectors.Count()), h.slice)
	r.At = max(r.At, at+r.Lead)
	t := Timing{Accepted: r.At - h.config.QueueCycles, Done: r.At}
	missing := r.Sectors &^ e.valid()
	if missing == 0 {
		t.Done = max(t.Done, e.readyAt())
		return t
	}
	if owner := home(l); owner != part {
		r.Sectors = missing
		r.At = max(r.At, h.partitions[owner].link.Use(r.Now, sim.Work(missing.Count())*h.link)+r.Lead)
		t = h.fetch(owner, r, fetchBytes)
		t.Done += h.config.FarCycles
	} else {
		missing = missing.widen(fetchBytes) &^ e.valid()
		served := max(r.At, h.readHBM(part, r.Now, l, missing.Count())+r.Lead)
		t = Timing{Accepted: served - h.config.QueueCycles, Done: h.refreshed(l, served) + h.config.HBMCycles}
	}
	e.fill(missing, t.Done)
	return t
}

// visit takes a line's slice for some sectors and claims its tag, writing back what that evicts.
// It returns when both are served.
func (h *Hierarchy) visit(part int, now sim.Cycles, l line, sectors, each sim.Work) (*entry, sim.Cycles) {
	p := &h.partitions[part]
	served := p.slices[scale(uint32(l)*golden, len(p.slices))].Use(now, max(sectors, sliceSectors)*each)
	e, old, age := p.tags.claim(l, h.config.VictimWays)
	if age == ways {
		h.turnover.Filled++
	} else if age >= recentWays {
		h.turnover.Revived++
	}
	if old.dirty() != 0 {
		victim := p.tags.victim(l, old, 0)
		// HBM takes whole sectors, so one that was written in part is read first.
		if partial := old.dirty() &^ old.valid(); partial != 0 {
			h.readHBM(part, now, victim, partial.Count())
		}
		served = max(served, h.writeHBM(part, now, victim, old.dirty().Count()))
	}
	return e, served
}
