package analytic

import (
	"math"
	"slices"

	"github.com/hopsim/hopsim/workloads/spec"
)

// likelyTraffic is what most probably passes the caches.
type likelyTraffic struct {
	l2ReadBytes, l2ReadLines        float64
	dramReadBytes, dramWrittenBytes float64
	// farReadBytes cross the link between the partitions of L2.
	farReadBytes float64
	// inputLines is how many lines of the input are read at all.
	inputLines float64
	// missShare is the chance that a line comes from HBM, and farShare that it comes from the other partition.
	missShare, farShare float64
}

func (s *estimator) estimateTraffic() (t likelyTraffic) {
	c := s.c
	// L1 has a CTA's own tile, and seldom a neighbour's.
	t.l2ReadBytes = s.total(func(w *phaseWork) float64 { return w.readSectors }) * sectorBytes * float64(s.loaders)
	t.l2ReadBytes = min(max(t.l2ReadBytes, float64(s.t.l2Read.min)), float64(s.t.l2Read.max))
	t.l2ReadLines = float64(c.read.lines) * t.l2ReadBytes / float64(max(s.t.l2Read.max, 1))

	_, outSpan := s.spans()
	input := s.inputBytes(fetchBytes, c.read.fetches)
	output := float64(min(c.written.sectors*sectorBytes, outSpan))
	t.inputLines = s.inputBytes(lineBytes, c.read.lines) / lineBytes
	outputLines := float64(min(c.written.lines, outSpan/lineBytes+1))

	// A line has a place in its home partition, however little of it is used. It has another if any SM that uses it is far.
	hasFarReader := chanceOfAny(0.5, max(t.l2ReadLines/max(t.inputLines, 1), 1))
	places := t.inputLines*(1+hasFarReader) + outputLines*1.5
	kept := shareThatFits(places * lineBytes / (s.p.L2MiB * (1 << 20)))
	lost := 1.0 // the share of the input that L2 does not have when it is first read
	t.dramWrittenBytes = output * (1 - kept)
	if s.Warmup > 0 {
		// A launch comes back to each line just as it has become the oldest. The fewer ways a cache chooses its victim
		// among, the nearer it comes to losing them all.
		lost = 1 - math.Pow(kept, l2Ways/max(s.p.CacheVictimWays, 1))
		t.dramWrittenBytes = output * lost
	}
	t.dramReadBytes, t.missShare = input*lost, lost*s.shareOfFreshReads(input)
	if 2*float64(c.written.bytes) < output {
		t.dramReadBytes += t.dramWrittenBytes // Sectors that stay partly written are read when they leave.
	}

	// A warm line is already in the reader's partition, unless the tile now runs in the other one, as half do after
	// the first wave. Half of all lines have their home across the link.
	inOtherPartition := lost
	if s.waves() > 1 {
		inOtherPartition = max(lost, 0.5)
	}
	t.farShare = inOtherPartition / 2
	t.farReadBytes = min(input, t.l2ReadBytes) * hasFarReader * inOtherPartition
	return t
}

// inputBytes is the size of the aligned blocks that are read at least once. All requests together ask for so many.
func (s *timeModel) inputBytes(blockBytes, requested int64) float64 {
	touched := s.extents(func(a axis) int64 {
		if s.Method == spec.Direct {
			return a.touched(0, a.Window, a.Dilation)
		}
		// A box is loaded whole, like a window that moves by a tile.
		a.Out, a.Stride = a.tiles(), a.tile*a.Stride
		return a.touched(0, a.box, 1)
	})
	// The ends of a row take half a block more, on average.
	rowBytes := min(touched[s.last]*blockBytes, s.inner().In*s.inner().inStep+blockBytes/2)
	inSpan, _ := s.spans()
	likely := min(float64(product(touched[:s.last]))*float64(rowBytes), float64(inSpan), float64(requested*blockBytes))
	return max(likely, float64(s.distinctInputBytes(blockBytes)))
}

// shareOfFreshReads is the part of what one round of tiles reads that no earlier round has. It is below 1 where halos, rows
// that overlap or tiles smaller than a fetch come back to the same bytes.
func (s *timeModel) shareOfFreshReads(input float64) float64 {
	// A round is a box of tiles, which fills the inner axes first.
	tiles, rows, spanBytes := float64(s.resident), 1.0, float64(fetchBytes/2)
	var rowBytes float64
	for i, a := range slices.Backward(s.axes) {
		along := min(tiles, float64(a.tiles()))
		tiles /= along
		elements := min((along-1)*float64(a.tile*a.Stride)+float64(a.box), along*float64(a.box), float64(a.In))
		spanBytes += (elements - 1) * float64(a.inStep)
		if i == s.last {
			rowBytes = min(elements*fetchBytes, elements*float64(a.inStep)+fetchBytes/2)
		} else {
			rows *= elements
		}
	}
	rounds := float64(s.tiles()) / float64(s.resident)
	return min(input/(rounds*min(rows*rowBytes, spanBytes)), 1)
}

// l2Ways is the lines in a set of L2.
const l2Ways = 16

// shareThatFits is the share of its lines that L2 keeps, if they would fill it so many times. Lines fall into sets at
// random, by a Poisson distribution, so some sets overflow before the cache is full.
func shareThatFits(fills float64) float64 {
	mean := fills * l2Ways
	emptyWays, chance := 0.0, math.Exp(-mean)
	for lines := range l2Ways {
		emptyWays += float64(l2Ways-lines) * chance
		chance *= mean / float64(lines+1)
	}
	return min((l2Ways-emptyWays)/mean, 1)
}

// chanceOfAny is the chance that at least one of some tries succeeds.
func chanceOfAny(chance, tries float64) float64 { return 1 - math.Pow(1-min(chance, 1), tries) }
