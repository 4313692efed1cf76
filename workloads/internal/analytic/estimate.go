package analytic

import (
	"cmp"
	"math"
	"slices"

	"github.com/hopsim/hopsim/sim/dtype"
	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/workloads/spec"
)

// Estimate is the time that a launch is likely to take, with its terms in cycles. The package comment has the method.
type Estimate struct {
	// Roofline is the work of the busiest unit of Resource.
	Resource sm90.Resource
	Roofline float64
	// Latency is how long the tiles would take if none queued: their own time, over how many are under way at once.
	Latency float64
	// Fill passes before the first data is there, and Drain after the last store has left.
	Fill, Drain float64
	// Rounds is how many tiles each place on the chip has, one after the other.
	Rounds int64
}

// Cycles treats queueing and latency as two stages of a pipeline: the longer sets the pace, and hides all of the
// shorter but about one round's part. With a single round half of it shows, as a tile queues behind half of the others.
func (e Estimate) Cycles() float64 {
	longer, shorter := max(e.Roofline, e.Latency), min(e.Roofline, e.Latency)
	return e.Fill + longer + shorter/float64(e.Rounds+1) + e.Drain
}

// An estimator has what the terms of an Estimate are made from.
type estimator struct {
	*timeModel
	paths []tilePath
	likelyTraffic
}

func (m *timeModel) estimate(paths []tilePath) Estimate {
	s := &estimator{timeModel: m, paths: paths}
	s.likelyTraffic = s.estimateTraffic()
	busiest := slices.MaxFunc(s.roofline(), func(a, b work) int { return cmp.Compare(a.cycles, b.cycles) })
	e := Estimate{Resource: busiest.resource, Roofline: busiest.cycles, Rounds: s.waves() * s.turns()}
	e.Drain = (s.hitCycles() + s.farCycles()) / 2 // one way, to the far partition
	if s.l2ReadBytes > 0 {
		e.Fill = s.loadCycles(spread{1, 1}, s.missShare)
	}
	e.Latency = max(s.latencyCycles()-e.Fill, 0)
	return e
}

// waves is how many teams follow each other in one place on the chip, and turns how many tiles a team has.
func (s *timeModel) waves() int64 { return ceilDiv(s.teams, s.resident) }

func (s *timeModel) turns() int64 { return ceilDiv(s.tiles(), s.teams) }

// total adds a figure up over every phase of every tile, for one CTA of each team.
func (s *estimator) total(of func(*phaseWork) float64) (sum float64) {
	for i := range s.paths {
		for phase := range phases {
			sum += float64(s.paths[i].count) * of(&s.paths[i].phase[phase])
		}
	}
	return sum
}

// work is the cycles for which the busiest unit of a resource works.
type work struct {
	resource sm90.Resource
	cycles   float64
}

// roofline gives each resource's work over its rate.
func (s *estimator) roofline() []work {
	return slices.Concat(s.memoryWork(), s.smWork(), []work{{sm90.Dispatch, float64(s.teams*s.cluster) / s.p.DispatchCTAsPerCycle}})
}

// memoryWork is that of the resources which SMs share.
func (s *estimator) memoryWork() []work {
	p, c := s.p, s.c
	cycles := func(bytes, gbps float64) float64 { return bytes / gbps * s.cyclesPerNs() }
	written := float64(c.written.sectors * sectorBytes)

	// A channel turns its bus round for each burst of writes, and opens each row.
	hbmNs := (s.dramReadBytes+s.dramWrittenBytes)/(p.HBMPeakGBps*p.HBMEfficiency) +
		s.dramWrittenBytes/max(p.HBMWriteBurstBytes, sectorBytes)*p.HBMTurnaroundNs/p.HBMChannels +
		(s.dramReadBytes+s.dramWrittenBytes)/dramRowBytes*p.HBMActivateNs/p.HBMChannels
	// A slice takes 64 bytes at the least. Half of the writes are far, and pass through both partitions.
	sliceRead := max(s.l2ReadLines*fetchBytes, s.l2ReadBytes) + s.farReadBytes
	sliceWritten := 1.5 * max(float64(c.written.lines*fetchBytes), written)
	// An input of a few lines keeps only their slices busy, one in each partition.
	readSlices := min(p.L2Slices, 2*max(s.inputLines, 1))
	perGPC := min(1, max(float64(slices.Max(p.GPCSMs))/float64(p.SMs()), 1/float64(s.teams)))
	return []work{
		{sm90.HBM, hbmNs * s.cyclesPerNs()},
		{sm90.L2, cycles(sliceRead, readSlices*p.L2SliceGBps) + cycles(sliceWritten, p.L2Slices*s.sliceWriteGBps())},
		{sm90.L2Link, cycles(s.farReadBytes+(written+float64(c.written.lines)*p.L2LinkHeaderBytes)/2, 2*p.L2LinkGBps)},
		{sm90.GPCPort, perGPC * max(cycles(s.l2ReadBytes, p.GPCReadGBps), cycles(written, p.GPCWriteGBps))},
	}
}

// smWork is that of the SM which gets most tiles.
func (s *estimator) smWork() []work {
	p, share := s.p, s.busiestShare()
	total := func(of func(*phaseWork) float64) float64 { return share * s.total(of) }
	readRate := p.SMLoadBytesPerCycle
	if s.bulk() {
		readRate = p.SMReadBytesPerCycle
	}
	reading := share * s.l2ReadBytes / float64(s.loaders) / readRate
	writing := share * float64(s.c.written.sectors*sectorBytes) / float64(s.receivers) / p.SMWriteBytesPerCycle
	missing := total(func(w *phaseWork) float64 { return w.readLines }) * s.cyclesPerMiss()
	return []work{
		{sm90.SMPort, max(reading, writing, missing)},
		{sm90.SharedPipe, total(func(w *phaseWork) float64 { return w.wavefronts })},
		{sm90.L1Tags, total(func(w *phaseWork) float64 { return w.tagCycles })},
		{sm90.TMAUnit, share * float64(s.tiles()) * (s.loadUnitCycles() + s.storeUnitCycles())},
		{sm90.IssueSlots, (total(func(w *phaseWork) float64 { return w.slots }) + share*s.otherSlots()) / smSchedulers},
	}
}

// cyclesPerMiss is Little's law for L1, which can have only so many lines on their way.
func (s *estimator) cyclesPerMiss() float64 {
	return s.loadCycles(spread{1, 1}, s.missShare) / cmp.Or(s.p.SMLoadLinesInFlight, math.Inf(1))
}

// busiestShare is the part of all tiles that the busiest SM works on.
func (s *timeModel) busiestShare() float64 {
	atOnce := max(1, int64(s.p.ResidentClusters(int(s.cluster), 1)))
	tiles := float64(ceilDiv(s.teams, atOnce) * s.turns())
	if s.teams > s.resident {
		// The ranks that work do not always meet the same SMs.
		tiles *= float64(s.receivers) / float64(s.cluster)
	}
	return max(tiles, 1) / float64(s.tiles())
}

// These are issue slots, from "Address arithmetic" in package builtin's comment.
const (
	setUpSlots = 6 // at the start of a warp
	remapSlots = 2 // for each axis, to clamp or wrap a tap
)

// globalSlots and sharedSlots are those of an access with its address, and findSlots those of finding a tile.
func (w *workload) globalSlots() float64 { return 1 + 3*w.indexWords() }

func (w *workload) sharedSlots() float64 {
	if w.span > 0 {
		return 1 + 2
	}
	return 1 + 1
}

func (w *workload) findSlots() float64 { return 2 * w.indexWords() * float64(len(w.axes)) }

func (w *workload) indexWords() float64 {
	if w.IndexType == dtype.I64 {
		return 2
	}
	return 1
}

// otherSlots is what one CTA of every team issues beside its threads' accesses.
func (s *timeModel) otherSlots() float64 {
	tiles, warps := float64(s.tiles()), float64(s.warps())
	slots := setUpSlots * warps * float64(s.teams)
	switch {
	case s.ring():
		return slots + tiles*2*s.findSlots() + s.globalSlots()*2*float64(s.c.tmaStores/s.receivers)
	case s.Method == spec.Direct:
		return slots + tiles*warps*s.findSlots()
	}
	// The tile is found for its fetch and again for its use, and each ends at a barrier.
	return slots + tiles*warps*2*(s.findSlots()+1)
}

// rowCycles is the TMA unit's work: a cycle for each row, or more for a long one.
func (s *timeModel) rowCycles(rows, bytes int64) float64 {
	return float64(rows) * max(1, float64(bytes)/s.p.TMABytesPerCycle)
}

func (s *timeModel) loadUnitCycles() float64 {
	if !s.bulk() {
		return 0
	}
	return s.rowCycles(product(s.box()[:s.last]), s.inner().box*s.size)
}

func (s *timeModel) storeUnitCycles() float64 {
	switch {
	case !s.bulkStore():
		return 0
	case s.Kind == spec.Transpose:
		return s.rowCycles(s.inner().tile, s.axes[0].tile*s.size)
	}
	return s.loadUnitCycles()
}
