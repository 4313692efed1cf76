package analytic

import (
	"math"

	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/workloads/spec"
)

// Expectation is the range that one figure of a result must lie in.
type Expectation struct {
	// Name is the figure's JSON path in sm90.Result, or "time".
	Name, Unit string
	// Min and Max are inclusive, and equal for an exact figure.
	Min, Max int64
}

// Expect lists what a run of the resolved spec s on p must show: bytes, then
// counters, then time. Its cost follows the tile and the window, not the tensor.
func Expect(s *spec.Spec, p *sm90.Preset) []Expectation {
	w := newWorkload(s)
	return w.timeModel(w.count(nil), p).expectations()
}

// ExpectAndEstimate is Expect, and also estimates the time.
func ExpectAndEstimate(s *spec.Spec, p *sm90.Preset) ([]Expectation, Estimate) {
	w := newWorkload(s)
	path := w.newPathTracker(p)
	model := w.timeModel(w.count(path), p)
	return model.expectations(), model.estimate(path.paths)
}

func (s *timeModel) expectations() []Expectation {
	c, t := s.c, s.t
	floor, ceiling := s.bounds()
	list := []Expectation{
		exact("bytes.global_read", "bytes", c.read.bytes),
		exact("bytes.global_written", "bytes", c.written.bytes),
		exact("bytes.oob_filled", "bytes", c.filledBytes),
		exact("bytes.multicast_saved", "bytes", c.savedBytes),
		{"bytes.l2_read", "bytes", t.l2Read.min, t.l2Read.max},
		{"bytes.l2_written", "bytes", t.l2Written.min, t.l2Written.max},
		{"bytes.dram_read", "bytes", t.dramRead.min, t.dramRead.max},
		{"bytes.dram_written", "bytes", t.dramWritten.min, t.dramWritten.max},
		exact("tma.loads", "copies", c.tmaLoads),
		exact("tma.stores", "copies", c.tmaStores),
		exact("mbarrier.expected_bytes", "bytes", c.expectedBytes),
		exact("mbarrier.completed_bytes", "bytes", c.completedBytes),
		exact("mbarrier.phases", "phases", c.phases),
	}
	list = append(list, c.globalLoad.expect("global.load")...)
	list = append(list, c.globalAsync.expect("global.cp_async")...)
	list = append(list, c.globalStore.expect("global.store")...)
	list = append(list, c.sharedLoad.expect("shared.load")...)
	list = append(list, c.sharedAsync.expect("shared.cp_async")...)
	list = append(list, c.sharedStore.expect("shared.store")...)
	return append(list, Expectation{"time", "cycles", int64(floor), int64(math.Ceil(ceiling))})
}

func exact(name, unit string, n int64) Expectation { return Expectation{name, unit, n, n} }

func (c sectorCounts) expect(path string) []Expectation {
	return []Expectation{exact(path+".requests", "requests", c.requests), exact(path+".sectors", "sectors", c.sectors)}
}

func (c bankCounts) expect(path string) []Expectation {
	return []Expectation{
		exact(path+".requests", "requests", c.requests),
		exact(path+".wavefronts", "wavefronts", c.wavefronts),
		exact(path+".conflicts", "wavefronts", c.wavefronts-c.ideal),
	}
}

func ceilDiv(a, b int64) int64 { return (a + b - 1) / b }

func roundUp(a, unit int64) int64 { return ceilDiv(a, unit) * unit }

// mod is the remainder that is never negative.
func mod(a, b int64) int64 { return (a%b + b) % b }

func product(factors []int64) int64 {
	p := int64(1)
	for _, f := range factors {
		p *= f
	}
	return p
}
