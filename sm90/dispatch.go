package sm90

import (
	"fmt"
	"slices"

	"github.com/hopsim/hopsim/internal/launchrule"
	"github.com/hopsim/hopsim/sim"
)

// dispatcher hands clusters to SMs in grid order. A plain launch is clusters of one.
type dispatcher struct {
	rate           sim.Resource
	next, clusters int64
	started        int64   // CTAs
	exited         int64   // CTAs
	gpcs           [][]*sm // the SMs that can take this launch's clusters
	all            []*cluster
	free           []*cluster
	chosen         []*sm // scratch

	// The launch works through items: its clusters or, if it is persistent, its tiles. Those from first up to end
	// are being run, which without sampling is all of them, and none from claimed on has begun.
	persistent                 bool
	items, first, claimed, end int64
}

func (m *machine) beginDispatch() error {
	d, size := &m.dispatcher, int(m.launch.Cluster.Count())
	if m.preset.ResidentClusters(size, 1) == 0 {
		return launchrule.Errorf(launchrule.Cluster, "no GPC of %s has room for a cluster of %d", m.preset.Name, size)
	}
	d.clusters = m.launch.Grid.Count() / int64(size)
	d.gpcs = make([][]*sm, len(m.preset.GPCSMs))
	usable := m.preset.usableSMs(size)
	for i := range m.sms {
		if s := &m.sms[i]; len(d.gpcs[s.gpc]) < usable[s.gpc] {
			d.gpcs[s.gpc] = append(d.gpcs[s.gpc], s)
		}
	}
	d.items = product(m.launch.itemShape())
	if d.items < d.clusters {
		return fmt.Errorf("the launch has %d tiles for %d clusters; each needs at least one", d.items, d.clusters)
	}
	if d.persistent = d.items > d.clusters; m.options.Sample {
		m.beginSampling()
	}
	m.dispatch(0, d.items)
	return nil
}

// dispatch starts on some items. It fills the idle chip one CTA per SM at a time, going round the GPCs.
func (m *machine) dispatch(first, end int64) {
	d := &m.dispatcher
	if d.first, d.claimed, d.next, d.end = first, first, first, end; d.persistent {
		d.next = 0
	}
	for i := range m.sms {
		m.sms[i].freeSlots = 0
	}
	for range m.launch.Occupancy().CTAsPerSM {
		for i := range m.sms {
			m.sms[i].freeSlots++
		}
		for placed := true; placed; {
			placed = false
			for gpc := range d.gpcs {
				placed = m.placeIn(gpc, m.now) || placed
			}
		}
	}
}

// claim reports whether an item is to be run. Once true of an item, it stays so until the chip has drained.
func (m *machine) claim(item int64) bool {
	d := &m.dispatcher
	if item >= d.end {
		return false
	}
	if d.claimed = max(d.claimed, item+1); m.sampler != nil {
		m.sampler.claim(item)
	}
	return true
}

// placeIn starts the next cluster on the emptiest SMs of a GPC, if there is one and it fits.
func (m *machine) placeIn(gpc int, at sim.Cycles) bool {
	d, size := &m.dispatcher, int(m.launch.Cluster.Count())
	d.chosen = d.chosen[:0]
	for _, s := range d.gpcs[gpc] {
		if s.freeSlots > 0 {
			d.chosen = append(d.chosen, s)
		}
	}
	if d.next == d.clusters || len(d.chosen) < size || !d.persistent && !m.claim(d.next) {
		return false
	}
	slices.SortStableFunc(d.chosen, func(a, b *sm) int { return b.freeSlots - a.freeSlots })
	at += d.rate.Use(m.now, sim.Work(size)*m.timing.dispatch) - m.now
	m.takeCluster().begin(d.next, d.chosen[:size], at)
	d.next++
	d.started += int64(size)
	return true
}

func (m *machine) takeCluster() *cluster {
	d := &m.dispatcher
	if n := len(d.free); n > 0 {
		cl := d.free[n-1]
		d.free = d.free[:n-1]
		return cl
	}
	d.all = append(d.all, newCluster(m))
	return d.all[len(d.all)-1]
}

// retire frees the slot of a CTA whose last warp has ended.
func (m *machine) retire(c *cta) {
	m.dispatcher.exited++
	m.watch.idle = 0
	s, endAt := c.sm, c.endAt
	m.end = max(m.end, endAt)
	c.cluster.release()
	s.freeSlots++
	m.placeIn(s.gpc, max(endAt, m.now)+m.timing.turnover)
}
