package analytic

import "github.com/hopsim/hopsim/workloads/spec"

// This file has the estimate's latency term: what a launch takes if no CTA ever queues behind another.

// latencyCycles is Little's law for the whole launch: the waves of teams, times the life of one.
func (s *estimator) latencyCycles() float64 {
	times := map[point]tileTime{}
	var meanCycles, longestCycles float64
	for i := range s.paths {
		path := &s.paths[i]
		t, share := s.timeOf(path), float64(path.count)/float64(s.tiles())
		times[s.edgesOf(path.tile)] = t
		meanCycles, longestCycles = meanCycles+share*t.alone, max(longestCycles, t.alone)
	}
	if s.turns() > 1 {
		longestCycles = s.slowestTeamCycles(times)
		meanCycles = longestCycles
	}
	waves, setUp := float64(s.waves()), s.setUpCycles()
	// A few costly tiles can outlast all the waves of the others.
	return max(waves*(setUp+meanCycles)+(waves-1)*s.p.CTATurnoverCycles, setUp+longestCycles)
}

// slowestTeamCycles adds up the tiles of each persistent team, since one may get all the tiles along a costly edge.
func (s *estimator) slowestTeamCycles(times map[point]tileTime) (slowest float64) {
	grid, tiles := s.extents(axis.tiles), s.tiles()
	timeOf := func(tile int64) tileTime { return times[s.edgesOf(unflatten(tile, grid))] }
	for team := range s.teams {
		cycles := timeOf(team).alone
		for tile := team + s.teams; tile < tiles; tile += s.teams {
			cycles += timeOf(tile).inTurn
		}
		slowest = max(slowest, cycles)
	}
	return slowest
}

// edgesOf gives the same point for tiles that meet the tensor's edges in the same way.
func (w *workload) edgesOf(tile point) point {
	for i := range w.axes {
		if w.axes[i].interior(tile[i]) {
			tile[i] = -1
		}
	}
	return tile
}

// setUpCycles is the part of a CTA's life that is not its tiles'.
func (s *timeModel) setUpCycles() float64 {
	p := s.p
	cycles := float64(s.warps()) * p.WarpLaunchCycles
	if s.bulk() {
		cycles += float64(s.stages())*p.MBarrierInitCycles + s.barrierCycles() + p.TMADescriptorCycles
	}
	if s.ring() {
		cycles += float64(s.stages()) * p.MBarrierInitCycles
	}
	if s.multicasts() {
		cycles += 2 * (s.hitCycles() + 2*p.ClusterBarrierCycles) // The cluster synchronises at both ends, with a release.
	}
	return cycles
}

func (s *timeModel) barrierCycles() float64 {
	return s.p.BarrierCycles + float64(s.warps())*s.p.BarrierWarpCycles
}

func (s *timeModel) farCycles() float64 { return s.p.L2FarNs * s.cyclesPerNs() }

func (w *workload) multicasts() bool { return w.Kind == spec.Broadcast && valueOf(w.Multicast) }

// tileTime is the cycles that a tile takes alone, and those that it adds when it follows others through a CTA's stages.
type tileTime struct{ alone, inTurn float64 }

// pipelined is for a tile that holds a stage for some cycles, and keeps a thread busy for others.
func (s *timeModel) pipelined(inStage, busy float64) tileTime {
	return tileTime{inStage, max(busy, inStage/float64(s.stages()))}
}

func (s *estimator) timeOf(path *tilePath) tileTime {
	if s.ring() {
		return s.ringTime(path)
	}
	p, fetch := s.p, &path.phase[fetching]
	// busy is the time of the CTA's threads, and loading what an asynchronous fetch adds to it.
	busy, loading := s.findSlots()+s.phaseCycles(&path.phase[using], s.missShare), 0.0
	if s.Method != spec.Direct {
		busy += s.findSlots() + s.barrierCycles()
	}
	// A repair reads what a fetch has already brought into L2.
	if repair := s.phaseCycles(&path.phase[repairing], 0); repair > 0 {
		busy += repair + s.barrierCycles()
	}
	switch s.Method {
	case spec.Direct:
		busy += s.phaseCycles(fetch, s.missShare)
	case spec.LdSt:
		busy += s.phaseCycles(fetch, s.missShare) + s.barrierCycles()
	case spec.CpAsync:
		issuing := s.phaseCycles(fetch, s.missShare)
		busy += issuing + s.barrierCycles()
		loading = s.loadCycles(fetch.read, s.missShare) + p.CpAsyncCycles + max(s.portCycles(fetch)-issuing, 0)
	case spec.TMA:
		busy += p.MBarrierWaitCycles + p.ProxyFenceCycles
		loading = s.copyCycles(path)
	}
	if s.bulkStore() {
		busy += p.ProxyFenceCycles + s.barrierCycles() + p.TMATensorCycles + s.storeUnitCycles()
	}
	return s.pipelined(loading+busy, busy)
}

// phaseCycles is how long a CTA's threads take over a phase, with the SM to themselves: the waits of the slowest warp,
// or else the work of the busiest part of the SM.
func (s *estimator) phaseCycles(w *phaseWork, missShare float64) float64 {
	p := s.p
	cycles := max(w.wavefronts, w.tagCycles, w.slots/smSchedulers, w.writtenSectors*sectorBytes/p.SMWriteBytesPerCycle)
	for _, warp := range w.warps {
		own := warp.slots + warp.sharedBatches*p.SharedCycles + (warp.globalBatches-warp.missingBatches)*p.L1Cycles
		if n := warp.missingBatches; n > 0 {
			own = max(own+n*s.loadCycles(spread{w.read.dramRows / n, w.read.homes / n}, missShare), s.portCycles(w))
		}
		cycles = max(cycles, own)
	}
	return cycles
}

// portCycles is the time for which threads' loads hold the SM's port, or its entries for misses.
func (s *estimator) portCycles(w *phaseWork) float64 {
	return max(w.readSectors*sectorBytes/s.p.SMLoadBytesPerCycle, w.readLines*s.cyclesPerMiss())
}

// loadCycles is the mean wait for the slowest of some loads that miss L1.
func (s *estimator) loadCycles(loads spread, missShare float64) float64 {
	rows := max(loads.dramRows, 1)
	far := chanceOfAny(s.farShare, max(loads.homes, 1)) * s.farCycles()
	missNs := s.p.HBMNs + s.refreshNs(max(rows*missShare, 1))
	return s.hitCycles() + far + chanceOfAny(missShare, rows)*missNs*s.cyclesPerNs()
}

// refreshNs is the mean of the longest wait for a refresh, among reads that meet their banks at random times.
func (s *timeModel) refreshNs(reads float64) float64 {
	refresh, period := s.p.HBMRefreshNs, s.p.HBMRefreshPeriodNs
	if period == 0 {
		return 0
	}
	return refresh - period/(reads+1)*chanceOfAny(refresh/period, reads+1)
}

// copyCycles is the time from the start of a tile's load by the TMA unit until its last byte has landed.
func (s *estimator) copyCycles(path *tilePath) float64 {
	p, fetch := s.p, &path.phase[fetching]
	bytes := fetch.readSectors * sectorBytes
	latency := p.TMATensorCycles + s.loadCycles(fetch.read, s.missShare)
	streaming := max(s.loadUnitCycles(), bytes/p.SMReadBytesPerCycle, float64(path.copies-1)*p.TMAIssueCycles)
	if s.multicasts() && s.receivers > 1 {
		return latency + p.MulticastCycles + max(streaming, bytes/s.multicastBytesPerCycle())
	}
	return latency + streaming
}

// ringTime is a tile's time in a ring. The producer and the consumer each take tiles one after the other, and a stage is
// in use from the start of its load until its store has read it.
func (s *estimator) ringTime(path *tilePath) tileTime {
	p := s.p
	issuing := float64(path.copies-1) * p.TMAIssueCycles
	sending := path.phase[using].writtenSectors*sectorBytes/p.SMWriteBytesPerCycle - p.LSUQueueCycles
	produce := s.findSlots() + p.MBarrierWaitCycles + issuing
	consume := s.findSlots() + p.MBarrierWaitCycles + p.TMATensorCycles + max(issuing, s.storeUnitCycles(), sending)
	inStage := p.MBarrierWaitCycles + s.copyCycles(path) + consume
	if s.multicasts() && s.receivers > 1 {
		inStage += p.DSMEMCycles / 2 // A receiver releases the stage from afar.
	}
	if s.warps() == 1 {
		return s.pipelined(inStage, produce+consume)
	}
	return s.pipelined(inStage, max(produce, consume))
}
