package hazard

import "github.com/hopsim/hopsim/sm90/gmem"

// l1Cache follows which old copies a CTA's L1 may hold. On the chip an acquire beyond the CTA invalidates L1, so a
// missing acquire does harm only to a sector that the CTA had loaded since its last one.
type l1Cache struct {
	// epoch moves on at each such acquire that follows a load.
	epoch  uint16
	loaded bool
	// stale has, by line, the bytes that another CTA has written since this one loaded their sector in this epoch.
	stale map[uint64]byteSet
}

func (c *l1Cache) reset() {
	c.epoch, c.loaded = 0, false
	clear(c.stale)
}

// load notes a load through the cache, and gives its epoch.
func (c *l1Cache) load() uint16 {
	c.loaded = true
	return c.epoch
}

// invalidateL1 is what an acquire does to the cache.
func (w *Warp) invalidateL1(op Op) {
	if c := &w.cluster.ctas[w.rank].l1; op.BeyondCTA && c.loaded {
		c.epoch, c.loaded = c.epoch+1, false
		clear(c.stale)
	}
}

func (m *mark) sectors() byteSet {
	return byteRange(m.first&^(gmem.SectorBytes-1), (m.end+gmem.SectorBytes-1)&^(gmem.SectorBytes-1))
}

// outdateL1s notes the current write in the running CTAs that have loaded its sectors.
func (v *globalVisit) outdateL1s(l *globalLine) {
	m, sectors := &v.now, v.now.sectors()
	if m.is(unchanged) {
		return
	}
	for e, cluster := range v.shadow.marks(l) {
		if !e.anyCached && !e.read.meets(sectors) {
			return
		}
		if !e.inL1() || !e.bytes().meets(sectors) {
			continue
		}
		if v.sameCTA(&e.mark, cluster) {
			if m.kind == threadStore && m.hides() && e.bytes().meets(m.bytes()) && e.l1Epoch == v.warp.cluster.ctas[v.warp.rank].l1.epoch {
				m.traits, m.l1Epoch = m.traits|cached, e.l1Epoch
			}
			continue
		}
		if v.resident[cluster] == nil {
			continue
		}
		if c := &v.resident[cluster].ctas[v.rankOf(&e.mark)].l1; c.epoch == e.l1Epoch {
			if c.stale == nil {
				c.stale = map[uint64]byteSet{}
			}
			c.stale[v.address] = c.stale[v.address].or(e.sectors().and(v.now.bytes()))
		}
	}
}

// staleInL1 gives the bytes in which the current read can hit a copy from before an earlier write.
func (v *globalVisit) staleInL1(old *mark) byteSet {
	if !v.now.throughL1() || !old.kind.writes() {
		return byteSet{}
	}
	return v.warp.cluster.ctas[v.warp.rank].l1.stale[v.address]
}
