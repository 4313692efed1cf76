package analytic

import (
	"math"

	"github.com/hopsim/hopsim/sim/dtype"
	"github.com/hopsim/hopsim/workloads/spec"
)

// This file has the estimate's latency term: what a CTA takes when it meets no queue.

func (s *timeModel) farCycles() float64 { return s.p.L2FarNs * s.cyclesPerNs() }

// slots gives the issue slots of a global access, of a shared one and of finding a tile (docs/workloads.md, "Address arithmetic").
func (s *timeModel) slots() (global, shared, tile float64) {
	global, shared, tile = 1+3, 1+1, 2*float64(len(s.axes))
	if s.IndexType == dtype.I64 {
		global, tile = 1+6, 2*tile
	}
	if s.span > 0 {
		shared++
	}
	return global, shared, tile
}

// instructions is the issue slots of all warps.
func (s *timeModel) instructions() float64 {
	global, shared, tile := s.slots()
	visits, c := float64(s.tiles()*s.receivers), s.c
	n := global*float64(s.globalRequests()) + shared*float64(s.sharedRequests()+c.sharedAsync.requests)
	if s.Kind == spec.Stencil {
		n += float64(c.globalStore.requests*s.useVector) * float64(len(s.taps)+1)
	}
	switch {
	case s.ring():
		return n + visits*(2*tile+8) + global*float64(c.tmaLoads+c.tmaStores)
	case s.Method == spec.Direct:
		return n + visits*float64(s.warps())*(tile+1)
	}
	return n + visits*float64(s.warps())*(2*tile+3)
}

// loadCycles is the wait for the slowest of some lines.
func (s *timeModel) loadCycles(t likely, lines float64) float64 {
	if t.dramRead == 0 {
		return s.hitCycles()
	}
	inAny := func(chance, tries float64) float64 { return 1 - math.Pow(1-min(chance, 1), max(tries, 1)) }
	// A line that a neighbour has asked for a moment ago takes as long as a miss.
	const neighbours = 16
	misses := min(neighbours*t.distinct/t.l2Read, 1)
	refreshing := s.p.HBMRefreshNs / max(s.p.HBMRefreshPeriodNs, 1)
	refresh := s.p.HBMRefreshNs * inAny(refreshing/2, lines/2)
	return s.hitCycles() + misses*((s.p.HBMNs+refresh)*s.cyclesPerNs()+s.farCycles()*inAny(0.5, lines/4))
}

// rounds is how many tiles each place for a team has, one after the other.
func (s *timeModel) rounds() float64 {
	return float64(ceilDiv(s.teams, s.resident) * ceilDiv(s.tiles(), s.teams))
}

// passes is what a sweep of a tile or a box takes. Rows past the tensor's edge take none. In one round the slowest
// tile counts, and in many the mean.
func (s *timeModel) passes(shape []int64, vector int64) float64 {
	passes := float64(s.sweep(shape, vector).passes())
	for _, a := range s.axes[:s.last] {
		if s.rounds() < 3 {
			passes *= min(float64(a.Out)/float64(a.tile), 1)
		} else {
			passes *= float64(a.Out) / float64(a.tiles()*a.tile)
		}
	}
	return max(passes, 1)
}

// repairCycles is what a tile takes to load again those parts of its halo that clamp or wrap.
func (s *timeModel) repairCycles() float64 {
	if s.Kind != spec.Stencil || !s.repairs() || s.Method == spec.LdSt {
		return 0
	}
	inner := 1.0
	for _, a := range s.axes {
		before, after := ceilDiv(a.Before, a.tile*a.Stride), ceilDiv(max(a.covers(a.Out)-a.Before-a.In, 0), a.tile*a.Stride)
		inner *= max(1-float64(before+after)/float64(a.tiles()), 0)
	}
	edges := min((1-inner)*(1+8/s.rounds()), 1)
	if s.rounds() < 3 {
		edges = math.Ceil(edges)
	}
	return edges * math.Sqrt(math.Ceil(s.passes(s.box(), 1)/passesAhead)) * s.hitCycles()
}

// chainCycles is Little's law for the whole launch: the waves of CTAs, times the life of one.
func (s *timeModel) chainCycles(t likely) float64 {
	p := s.p
	turns := float64(ceilDiv(s.tiles(), s.teams))
	life := float64(s.warps())*p.WarpLaunchCycles + p.BarrierCycles
	if s.bulk() {
		life += float64(s.stages())*p.MBarrierInitCycles + p.TMADescriptorCycles
	}
	if s.ring() {
		life += s.ringCycles(t, turns)
	} else {
		life += s.threadCycles(t, turns)
	}
	waves := float64(s.teams) / float64(s.resident)
	if waves < 4 {
		waves = math.Ceil(waves)
	}
	return waves*(life+p.CTATurnoverCycles) - p.CTATurnoverCycles
}

func (s *timeModel) multicasts() bool { return s.Kind == spec.Broadcast && valueOf(s.Multicast) }

// copyCycles is the time from the start of a tile's load by the TMA unit until its barrier is seen to be full.
func (s *timeModel) copyCycles(t likely) float64 {
	p, loads := s.p, float64(s.tiles()*s.loaders)
	bytes := t.l2Read / loads
	cycles := p.TMATensorCycles + s.loadCycles(t, float64(s.c.read.lines)/loads) + p.MBarrierWaitCycles
	streaming := max(s.loadUnitCycles(), bytes/p.SMReadBytesPerCycle, (float64(s.c.tmaLoads)/loads-1)*p.TMAIssueCycles)
	if s.multicasts() && s.receivers > 1 {
		return cycles + max(streaming, bytes/s.multicastBytesPerCycle()) + p.MulticastCycles
	}
	return cycles + streaming
}

// ringCycles is a ring's time for some tiles. Its producer and its consumer each take them one after the other, and a
// stage is in use from the start of its load to the end of its store.
func (s *timeModel) ringCycles(t likely, turns float64) float64 {
	p, visits := s.p, float64(s.tiles()*s.receivers)
	_, _, tile := s.slots()
	copies := float64(s.c.tmaStores) / visits
	sending := float64(s.c.written.sectors*sectorBytes) / visits / p.SMWriteBytesPerCycle
	produce := tile + p.MBarrierWaitCycles + copies*p.TMAIssueCycles
	consume := tile + p.MBarrierWaitCycles + (copies-1)*p.TMAIssueCycles + p.TMATensorCycles + max(s.storeUnitCycles(), sending-p.LSUQueueCycles) + p.SharedCycles
	setUp, lap := float64(s.stages())*p.MBarrierInitCycles, s.copyCycles(t)+consume
	if s.multicasts() {
		setUp += 2 * (s.hitCycles() + 2*p.ClusterBarrierCycles)
	}
	if s.multicasts() && s.receivers > 1 {
		lap += p.DSMEMCycles / 2
	}
	turn := max(produce, consume)
	if s.warps() == 1 {
		turn = produce + consume
	}
	return setUp + lap + (turns-1)*max(turn, lap/float64(s.stages()))
}

// threadCycles is the time of a CTA whose threads move some tiles.
func (s *timeModel) threadCycles(t likely, turns float64) float64 {
	p, c, visits := s.p, s.c, float64(s.tiles()*s.receivers)
	fetches, uses, taps := s.passes(s.box(), s.fetchVector), s.passes(s.tile(), s.useVector), float64(len(s.tapLoads))
	busyWarps := min(float64(s.warps()), math.Ceil(float64(product(s.tile())/s.useVector)/warpLanes))
	// Every warp finds the tile, and only the busy ones move it.
	_, _, tile := s.slots()
	idle := (float64(s.warps()) - busyWarps) * (2*tile + 1)
	own := max((s.instructions()/visits-idle)/busyWarps, s.pipeWavefronts()/visits, float64(c.written.sectors*sectorBytes)/visits/p.SMWriteBytesPerCycle)
	// waits is the time for some batches of loads, of which some come to sectors that L1 does not have yet.
	waits := func(batches, linesEach float64) float64 {
		missing := min(batches, max(1, t.l2Read/visits/fetchBytes))
		return missing*s.loadCycles(t, linesEach) + (batches-missing)*p.L1Cycles
	}
	batches, lines := math.Ceil(fetches/passesAhead), float64(c.read.lines)*t.missesL1/visits
	switch {
	case s.Method == spec.Direct && s.Kind == spec.Stencil:
		batches = uses * math.Ceil(taps/tapsAhead)
		// Each pass meets new sectors, and so do some of its later batches.
		missing := min(math.Sqrt(uses*batches), max(1, t.l2Read/visits/sectorBytes))
		return turns * (own + missing*s.loadCycles(t, busyWarps) + (batches-missing)*p.L1Cycles)
	case s.Method == spec.Direct:
		return turns * (own + waits(batches, lines/batches/busyWarps))
	}
	own += s.repairCycles() + 2*(p.BarrierCycles+float64(s.warps())*p.BarrierWarpCycles)
	if s.Kind == spec.Stencil {
		own += uses * math.Ceil(taps/tapsAhead) * p.SharedCycles
	} else {
		own += math.Ceil(uses/passesAhead) * p.SharedCycles
	}
	load := s.loadCycles(t, lines)
	switch s.Method {
	case spec.LdSt:
		return turns * (own + waits(batches, lines/batches))
	case spec.TMA:
		load = s.copyCycles(t)
		own += p.MBarrierWaitCycles + p.ProxyFenceCycles + s.storeUnitCycles()
	}
	return load + own + (turns-1)*max(own, (load+own)/float64(s.stages()))
}
