package analytic

import (
	"math"
	"slices"

	"github.com/hopsim/hopsim/workloads/spec"
)

// mostBusy gives, for each resource, an upper bound on the cycles for which its busiest unit works. It assumes the most
// traffic that the caches allow.
func (s *timeModel) mostBusy() []float64 {
	p, t, c := s.p, s.t, s.c
	// The busiest SM's share of the work, taking each tile to be a whole one.
	whole := 1.0
	for _, a := range s.axes {
		whole *= float64(a.Out) / float64(min(a.tile, a.Out))
	}
	spread := max(1, int64(p.ResidentClusters(int(s.cluster), 1)))
	perSM := math.Min(1, float64(ceilDiv(s.teams, spread)*ceilDiv(s.tiles(), s.teams))/whole)
	perGPC := math.Min(1, perSM*float64(slices.Max(p.GPCSMs))/float64(s.cluster))
	perLoader, perReceiver := perSM/float64(max(s.loaders, 1)), perSM/float64(max(s.receivers, 1))

	dram := t.dramRead.max + t.dramWritten.max
	sectors := c.globalLoad.sectors + c.globalStore.sectors + c.globalAsync.sectors
	return []float64{
		s.cyclesFor(dram, p.HBMPeakGBps*p.HBMEfficiency),
		s.cyclesFor(t.l2Read.max+2*t.l2Written.max, p.L2Slices*min(p.L2SliceGBps, s.sliceWriteGBps())),
		s.cyclesFor(t.l2Read.max+t.l2Written.max, 2*2*p.L2LinkGBps), // half crosses, half of that each way
		perGPC * (s.cyclesFor(t.l2Read.max, p.GPCReadGBps) + s.cyclesFor(t.l2Written.max, p.GPCWriteGBps)),
		perLoader * float64(t.l2Read.max) / min(p.SMReadBytesPerCycle, p.SMLoadBytesPerCycle),
		perReceiver * float64(t.l2Written.max) / p.SMWriteBytesPerCycle,
		perReceiver * s.tmaCycles(),
		perReceiver * (float64(s.wavefronts()+s.globalRequests()) + float64(sectors)/min(p.L1TagsPerCycle, 4)),
		perReceiver * s.mostInstructions() / smSchedulers,
		float64(s.teams*s.cluster) / p.DispatchCTAsPerCycle,
	}
}

// tmaCycles is the TMA units' work: a cycle for each row, or more for a long one.
func (s *timeModel) tmaCycles() float64 {
	if !s.bulk() {
		return 0
	}
	rows := product(s.box()[:s.last])
	perTile := float64(rows) * math.Ceil(float64(s.inner().box*s.size)/s.p.TMABytesPerCycle)
	if s.bulkStore() {
		perTile *= 2
	}
	if s.Kind == spec.Transpose {
		perTile += float64(s.inner().tile)
	}
	return perTile * float64(s.tiles()*s.receivers)
}

// The most issue slots for an access with its address, and for finding a tile along one axis.
const (
	globalSlots = 1 + 6
	sharedSlots = 1 + 2
	tileSlots   = 4
)

// mostCopies is the copies that a whole tile takes each way.
func (w *workload) mostCopies() int64 {
	if w.Method == spec.Bulk {
		return product(w.tile()[:w.bulkAxes()])
	}
	return 1
}

// threadWork is what one thread does for one tile, at most.
type threadWork struct {
	globalLoads, roundTrips, sharedAccesses, instructions int64
}

func (s *timeModel) threadWork() (t threadWork) {
	if s.ring() { // as if one thread did both ends
		t.instructions = 2 * (s.mostCopies()*(globalSlots+sharedSlots) + tileSlots*int64(len(s.axes)+2))
		return t
	}
	pieces := 1 + s.inner().Out%s.useVector // a whole vector, and the elements of a cut one
	var fetches int64
	if !s.bulk() && (s.Method != spec.Direct || s.Kind != spec.Stencil) {
		fetches = s.sweep(s.box(), s.fetchVector).passes()
	}
	if s.Method != spec.CpAsync {
		t.roundTrips = ceilDiv(fetches, passesAhead)
	}
	if s.Kind == spec.Stencil && s.repairs() && (s.bulk() || s.Method == spec.CpAsync) {
		repairs := s.sweep(s.box(), 1).passes()
		fetches, t.roundTrips = fetches+repairs, t.roundTrips+ceilDiv(repairs, passesAhead)
	}
	uses, taps := s.sweep(s.tile(), s.useVector).passes(), int64(len(s.tapLoads))
	t.globalLoads, t.sharedAccesses = fetches*pieces, fetches+uses*(1+taps)
	if s.Method == spec.Direct {
		t.globalLoads, t.sharedAccesses = t.globalLoads+uses*taps, 0
		t.roundTrips += uses * ceilDiv(taps, tapsAhead)
	}
	arithmetic := uses * s.useVector * int64(len(s.taps)+2)
	// A slot more for each global access pays for packing the elements of a cut vector.
	t.instructions = (globalSlots+1)*(t.globalLoads+uses*pieces) + sharedSlots*t.sharedAccesses + arithmetic + tileSlots*int64(len(s.axes)+2)
	return t
}

func (s *timeModel) mostInstructions() float64 {
	warps := s.warps()
	if s.ring() {
		warps = 1
	}
	return float64(s.threadWork().instructions) * float64(warps*s.tiles()*s.receivers)
}

// mostLatency is how long the tiles take on an idle chip, with every load from the farthest place.
func (s *timeModel) mostLatency() float64 {
	p, work := s.p, s.threadWork()
	far := s.farCycles()
	load, store := s.hitCycles()+far, s.hitCycles()+far
	if s.t.dramRead.max > 0 {
		load = s.missCycles() + far + p.HBMRefreshNs*s.cyclesPerNs()
	}
	tiles := ceilDiv(s.tiles(), s.teams)
	perTile := float64(work.roundTrips)*load + float64(work.instructions) + float64(work.sharedAccesses)*p.SharedCycles
	if s.Method != spec.Direct && !s.ring() {
		perTile += 3 * (p.BarrierCycles + float64(s.warps())*p.BarrierWarpCycles)
	}
	perTeam := p.CTATurnoverCycles
	if s.bulk() {
		start := p.TMAStartCycles + p.TMATensorCycles + p.TMADescriptorCycles
		perTile += 2*(float64(s.mostCopies())*p.TMAIssueCycles+start+p.MBarrierWaitCycles) + p.MBarrierExpectCycles + p.MBarrierArriveCycles + p.ProxyFenceCycles
		perTeam += 2 * float64(s.stages()) * p.MBarrierArriveCycles
	}
	if s.cluster > 1 {
		load += p.MulticastCycles + p.DSMEMCycles
		perTile += float64(product(s.box())*s.size) / s.multicastBytesPerCycle()
		perTeam += 2 * (p.ClusterBarrierCycles + 2*store)
	}
	if s.bulk() || s.Method == spec.CpAsync {
		perTeam += float64(ceilDiv(tiles, max(1, s.stages()-1))) * (load + p.CpAsyncCycles)
	}
	return float64(ceilDiv(s.teams, s.resident)) * (perTeam + float64(tiles)*perTile + store)
}
