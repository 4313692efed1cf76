package analytic

import (
	"cmp"
	"math"
	"slices"

	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/workloads/spec"
)

// Estimate is the time that a launch is likely to take, with its terms, all in cycles. docs/checks.md has the method.
type Estimate struct {
	// Roofline is the work of the busiest unit of Resource.
	Resource sm90.Resource
	Roofline float64
	// Latency is how long the tiles would take if none queued: their own time, over how many are under way at once.
	Latency float64
	// Fill passes before the first data is there, and Drain after the last store has left.
	Fill, Drain float64
	// Overlap is the power of the blend: 1 would add the two terms, and a high one takes the longer.
	Overlap float64
}

// Cycles adds fill and drain to a blend of the other two terms, which is the longer of them unless they are close.
func (e Estimate) Cycles() float64 {
	return e.Fill + math.Pow(math.Pow(e.Roofline, e.Overlap)+math.Pow(e.Latency, e.Overlap), 1/e.Overlap) + e.Drain
}

// work is the cycles for which the busiest unit of a resource works.
type work struct {
	Resource sm90.Resource
	Cycles   float64
}

func (s *timeModel) estimate() Estimate {
	t := s.likelyTraffic()
	busiest := slices.MaxFunc(s.likelyWork(t), func(a, b work) int { return cmp.Compare(a.Cycles, b.Cycles) })
	e := Estimate{Resource: busiest.Resource, Roofline: busiest.Cycles}
	// CTAs that start together load together and store together. They fall out of step over some rounds.
	e.Overlap = min(1.25+s.rounds()/4, 3)
	e.Drain = (s.hitCycles() + s.farCycles()) / 2
	if t.l2Read > 0 {
		e.Fill = s.loadCycles(t, 1)
	}
	e.Latency = max(s.chainCycles(t)-e.Fill, 0)
	return e
}

// likely is the bytes that most probably pass the caches.
type likely struct {
	l2Read, dramRead, dramWritten float64
	// distinct is the bytes of the input that are read at all.
	distinct float64
	// missesL1 is the share of the sectors that are asked for which L1 does not have.
	missesL1 float64
}

func (s *timeModel) likelyTraffic() (t likely) {
	// L1 has a CTA's own tile, and seldom a neighbour's.
	inner := s.inner()
	perRow := min(float64(inner.box), (float64((inner.box-1)*inner.inStep+s.size)+sectorBytes/2)/sectorBytes)
	boxes := s.wholeTiles() * float64(product(s.box()[:s.last])*s.loaders) * perRow * sectorBytes
	t.l2Read = min(max(boxes, float64(s.t.l2Read.min)), float64(s.t.l2Read.max))
	t.missesL1 = t.l2Read / float64(max(s.t.l2Read.max, 1))

	// A line lies in its home partition and, half of the time, in the other too.
	room := s.p.L2MiB * (1 << 20) / 1.5
	inSpan, _ := s.spans()
	touched := s.extents(func(a axis) int64 { return a.touched(0, a.Window, a.Dilation) })
	rowBytes := min(touched[s.last]*fetchBytes, inner.In*inner.inStep+fetchBytes/2)
	t.distinct = float64(max(s.distinctInputBytes(fetchBytes), min(product(touched[:s.last])*rowBytes, inSpan, s.c.read.fetches*fetchBytes)))
	written := float64(s.writtenBytes())
	kept := min(room/(t.distinct+written), 1)
	t.dramWritten = written * (1 - kept)
	if s.Warmup == 0 || kept < 1 {
		t.dramRead = t.distinct
	}
	if s.Warmup > 0 && kept < 1 {
		t.dramWritten = written
	}
	if 2*float64(s.c.written.bytes) < written {
		t.dramRead += t.dramWritten // Sectors that stay partly written are read when they leave.
	}
	return t
}

// writtenBytes is the output in whole sectors.
func (s *timeModel) writtenBytes() int64 {
	_, outSpan := s.spans()
	return min(s.c.written.sectors*sectorBytes, outSpan)
}

// wholeTiles is the number of tiles, with each ragged one counted as the part that it is.
func (s *timeModel) wholeTiles() float64 {
	tiles := 1.0
	for _, a := range s.axes {
		tiles *= float64(a.Out) / float64(a.tile)
	}
	return tiles
}

// busiestShare is the part of all CTAs' work that the busiest SM does.
func (s *timeModel) busiestShare() float64 {
	spread := max(1, int64(s.p.ResidentClusters(int(s.cluster), 1)))
	tiles := float64(ceilDiv(s.teams, spread) * ceilDiv(s.tiles(), s.teams))
	if s.teams > s.resident {
		// Those that end early take more, and the ranks that work do not always meet the same SMs.
		return (tiles/float64(s.cluster) + (1-1/float64(s.cluster))/float64(s.receivers)) / float64(s.tiles())
	}
	return tiles / float64(s.tiles()*s.receivers)
}

func (s *timeModel) likelyWork(t likely) []work {
	p, c, share := s.p, s.c, s.busiestShare()
	rate := func(bytes, gbps float64) float64 { return bytes / gbps * s.cyclesPerNs() }
	written := float64(c.written.sectors * sectorBytes)
	// A slice takes 64 bytes at the least. Half of the lines are far, and pass through both partitions.
	sliceRead := max(float64(c.read.lines*fetchBytes)*t.missesL1, t.l2Read)
	sliceWritten := 1.5 * max(float64(c.written.lines*fetchBytes), written)
	farRead := 0.0
	if t.dramRead > 0 {
		farRead = min(t.distinct, t.l2Read/2)
	}
	perGPC := min(1, max(float64(slices.Max(p.GPCSMs))/float64(p.SMs()), 1/float64(s.teams)))
	received := t.l2Read * float64(s.receivers) / float64(s.loaders)
	readRate := p.SMLoadBytesPerCycle
	if s.bulk() {
		readRate = p.SMReadBytesPerCycle
	}
	return []work{
		{sm90.HBM, rate(t.dramRead+1.2*t.dramWritten, p.HBMPeakGBps*p.HBMEfficiency)},
		{sm90.L2, rate(sliceRead+farRead, p.L2Slices*p.L2SliceGBps) + rate(sliceWritten, p.L2Slices*s.sliceWriteGBps())},
		{sm90.L2Link, rate(farRead+(written+float64(c.written.lines)*p.L2LinkHeaderBytes)/2, 2*p.L2LinkGBps)},
		{sm90.GPCPort, perGPC * max(rate(t.l2Read, p.GPCReadGBps), rate(written, p.GPCWriteGBps))},
		{sm90.SMPort, share * max(received/readRate, written/p.SMWriteBytesPerCycle)},
		{sm90.SharedPipe, share * s.pipeWavefronts()},
		{sm90.L1Tags, share * s.tagCycles()},
		{sm90.TMAUnit, share * s.unitCycles()},
		{sm90.IssueSlots, share * s.instructions() / smSchedulers},
		{sm90.Dispatch, float64(s.teams*s.cluster) / p.DispatchCTAsPerCycle},
	}
}

// threadFlows gives what threads, and not the TMA unit, read and write.
func (s *timeModel) threadFlows() (read, written flow) {
	if !s.bulk() {
		read = s.c.read
	}
	if !s.bulkStore() {
		written = s.c.written
	}
	return read, written
}

// pipeWavefronts is the work of the pipe that shared memory and L1 share.
func (s *timeModel) pipeWavefronts() float64 {
	c := s.c
	read, written := s.threadFlows()
	n := max(c.globalLoad.requests+c.globalAsync.requests, read.bytes/bankRow, read.lines/2, c.sharedAsync.wavefronts)
	n += max(c.globalStore.requests, written.bytes/bankRow, written.lines/2)
	n += c.sharedLoad.wavefronts + c.sharedStore.wavefronts + (c.completedBytes+c.written.bytes-written.bytes)/bankRow
	return float64(n)
}

func (s *timeModel) tagCycles() float64 {
	read, written := s.threadFlows()
	return max(float64(s.c.globalLoad.requests+s.c.globalAsync.requests), float64(read.lines)/s.p.L1TagsPerCycle) +
		max(float64(s.c.globalStore.requests), float64(written.lines)/s.p.L1TagsPerCycle)
}

// unitCycles is the TMA units' work: a cycle for each row, or more for a long one.
func (s *timeModel) unitCycles() float64 {
	if !s.bulk() {
		return 0
	}
	return (s.loadUnitCycles()*float64(s.loaders) + s.storeUnitCycles()*float64(s.receivers)) * float64(s.tiles())
}

func (s *timeModel) rowCycles(rows, bytes int64) float64 {
	return float64(rows) * max(1, float64(bytes)/s.p.TMABytesPerCycle)
}

func (s *timeModel) loadUnitCycles() float64 {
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
