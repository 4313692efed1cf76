package analytic

import (
	"cmp"
	"math"
	"slices"

	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/workloads/spec"
)

// What one SM has, from the CUDA C++ Programming Guide's table for compute capability 9.0.
const (
	smSchedulers   = 4
	smWarps        = 64
	smCTAs         = 32
	smSharedBytes  = 228 << 10
	ctaSharedBytes = 1024 // reserved for each CTA
)

// How many loads a thread issues before it waits for the first: in a sweep, and among a stencil's taps.
const (
	passesAhead = 4
	tapsAhead   = 8
)

// A timeModel says how a launch's tiles are spread over the chip, and bounds its time. A team is the group that works on
// one tile: a CTA, or in a broadcast a cluster.
type timeModel struct {
	*workload
	p        *sm90.Preset
	c        *counts
	t        traffic
	cluster  int64 // CTAs in a team
	teams    int64
	resident int64 // teams on the chip at once
}

func (w *workload) timeModel(c *counts, p *sm90.Preset) *timeModel {
	s := &timeModel{workload: w, p: p, c: c, t: w.traffic(c, p), cluster: 1, teams: w.tiles()}
	for _, n := range w.Cluster {
		s.cluster *= int64(n)
	}
	teamsThatFit := func(ctasPerSM int64) int64 { return max(1, int64(p.ResidentClusters(int(s.cluster), int(ctasPerSM)))) }
	if k := valueOf(w.CTAsPerSM); k > 0 {
		s.teams = min(s.teams, teamsThatFit(int64(k)))
	}
	s.resident = min(s.teams, teamsThatFit(w.occupancy()))
	return s
}

// bounds returns a lower and an upper bound on the cycles of a launch. The floor assumes perfect overlap, and so is
// the time of the slowest resource or chain of latencies. The ceiling assumes no overlap, and so is the sum of them
// all.
func (s *timeModel) bounds() (floor, ceiling float64) {
	floor = max(slices.Max(s.leastBusy()), s.leastLatency())
	ceiling = s.mostLatency()
	for _, cycles := range s.mostBusy() {
		ceiling += cycles
	}
	return floor, ceiling
}

func (w *workload) warps() int64 { return ceilDiv(int64(w.Threads), warpLanes) }

func (w *workload) stages() int64 { return int64(max(w.Stages, 1)) }

// occupancy is the CTAs that an SM holds, by warps and by shared memory.
func (w *workload) occupancy() int64 {
	var shared int64
	if w.Method != spec.Direct {
		unit := int64(bankRow)
		if w.span > 0 {
			unit = 1024
		}
		shared = w.stages() * roundUp(product(w.box()[:w.last])*w.pitch, unit)
	}
	if w.bulk() {
		shared += 8 * w.stages()
	}
	if w.ring() {
		shared += 8 * w.stages()
	} else if w.bulkStore() {
		shared += roundUp(product(w.tile())*w.size, bankRow)
	}
	return max(1, min(smCTAs, smWarps/w.warps(), smSharedBytes/roundUp(shared+ctaSharedBytes, bankRow)))
}

func (s *timeModel) cyclesPerNs() float64 { return cmp.Or(s.ClockMHz, s.p.ClockMHz) / 1000 }

// A preset may give these two rates as 0, which leaves their effect out.
func (s *timeModel) sliceWriteGBps() float64 { return cmp.Or(s.p.L2SliceWriteGBps, s.p.L2SliceGBps) }

func (s *timeModel) multicastBytesPerCycle() float64 {
	return cmp.Or(s.p.MulticastBytesPerCycle, math.Inf(1))
}

// cyclesFor is the cycles that bytes take at a rate in GB/s.
func (s *timeModel) cyclesFor(bytes int64, gbps float64) float64 {
	return float64(bytes) / gbps * s.cyclesPerNs()
}

func (s *timeModel) hitCycles() float64 { return s.p.L2HitCycles + s.p.L2HitNs*s.cyclesPerNs() }

func (s *timeModel) missCycles() float64 { return s.hitCycles() + s.p.HBMNs*s.cyclesPerNs() }

func (s *timeModel) wavefronts() int64 {
	return s.c.sharedLoad.wavefronts + s.c.sharedStore.wavefronts + s.c.sharedAsync.wavefronts
}

func (s *timeModel) globalRequests() int64 {
	return s.c.globalLoad.requests + s.c.globalStore.requests + s.c.globalAsync.requests
}

func (s *timeModel) sharedRequests() int64 { return s.c.sharedLoad.requests + s.c.sharedStore.requests }

// leastBusy gives, for each resource, a lower bound on the cycles for which it works. It assumes the least traffic that
// the caches allow, spread evenly over the units.
func (s *timeModel) leastBusy() []float64 {
	p, t := s.p, s.t
	sms := float64(min(int64(p.SMs()), s.teams*max(s.receivers, 1)))
	gpcs := float64(min(int64(len(p.GPCSMs)), s.teams))
	hbmGBps := p.HBMPeakGBps * p.HBMEfficiency
	unmerged := max(s.distinctInputBytes(sectorBytes), t.l2Read.min/max(int64(p.L2MergeReads), 1))
	return []float64{
		s.cyclesFor(t.dramRead.min, hbmGBps),
		s.cyclesFor(t.dramRead.min+t.dramWritten.min, hbmGBps) - p.QueueCycles, // write-backs may be queued at the end
		s.cyclesFor(unmerged, p.L2Slices*p.L2SliceGBps) + s.cyclesFor(t.l2Written.min, p.L2Slices*s.sliceWriteGBps()),
		s.cyclesFor(unmerged, gpcs*p.GPCReadGBps),
		s.cyclesFor(t.l2Written.min, gpcs*p.GPCWriteGBps),
		float64(t.l2Read.min) / sms / max(p.SMReadBytesPerCycle, p.SMLoadBytesPerCycle),
		float64(t.l2Written.min) / sms / p.SMWriteBytesPerCycle,
		float64(s.c.completedBytes) / sms / p.TMABytesPerCycle,
		(float64(s.c.tmaLoads)/float64(s.resident*max(s.loaders, 1)) - 1) * p.TMAIssueCycles, // one thread starts a CTA's loads
		float64(s.wavefronts()) / sms,
		float64(4*s.globalRequests()+2*s.sharedRequests()) / sms / smSchedulers, // with i32 addresses
		float64(s.teams*s.cluster-1) / p.DispatchCTAsPerCycle,
	}
}

// leastLatency is Little's law: only so many tiles can wait for memory at once.
func (s *timeModel) leastLatency() float64 {
	if s.t.l2Read.min == 0 {
		return 0
	}
	inFlight := s.resident * s.stages() * s.loaders
	if s.Method == spec.Direct && s.teams < s.tiles() {
		inFlight *= s.warps() // with no barrier, each warp can be at a tile of its own
	}
	perTile := s.mostFetches() * fetchBytes
	rounds := func(bytes int64) float64 { return float64(ceilDiv(ceilDiv(bytes, perTile), inFlight)) }
	hits := rounds(s.t.l2Read.min)
	if s.bulkStore() { // every tile has bytes to load, and none finds them in L1
		hits = float64(ceilDiv(s.tiles()*s.loaders, inFlight))
	}
	misses := rounds(s.t.dramRead.min)
	return misses*s.missCycles() + max(0, hits-misses)*s.hitCycles()
}

// mostFetches bounds the 64-byte blocks that one tile reads.
func (w *workload) mostFetches() int64 {
	a := w.inner()
	perRow := ceilDiv((a.box-1)*a.inStep+w.size, fetchBytes)
	aligned := w.Kind != spec.Stencil && a.tile*a.inStep%fetchBytes == 0 &&
		!slices.ContainsFunc(w.axes[:w.last], func(a axis) bool { return a.inStep%fetchBytes != 0 })
	if !aligned {
		perRow++
	}
	if w.repairs() {
		perRow += 2 // a wrapped row is in pieces
	}
	return product(w.box()[:w.last]) * min(perRow, a.box)
}
