package sample

import (
	"github.com/hopsim/hopsim/internal/steady"
	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90/gmem"
	"github.com/hopsim/hopsim/sm90/internal/counters"
	"github.com/hopsim/hopsim/sm90/internal/timing"
)

// repeat is what the iterations of one window add to a launch each time that they are skipped.
type repeat struct {
	windowPlan
	windowLoad
	// counters are those of countedWarps warps, in place of the plan's.
	counters     counters.Set
	countedWarps int
}

// skips is what the skipped iterations would have added to a launch, apart from its counters.
type skips struct {
	cycles sim.Cycles
	load
}

// ageing is what skipped iterations would have done to L2. They push out older lines, but those are in use until the
// last warp has skipped.
type ageing struct {
	gmem.Turnover
	since sim.Cycles
}

// HasSkipped reports whether any iterations have been skipped.
func (s *Loops) HasSkipped() bool { return s != nil && s.total.cycles > 0 }

// skip has every warp that is in steady iterations skip some repeats of a window, and accounts for them. The warps
// of a loop skip at their next latch, or after the iteration that is named for it.
func (s *Loops) skip(r *repeat, repeats int, after map[steady.Loop]int) {
	if repeats == 0 {
		return
	}
	if !s.HasSkipped() {
		s.misusedBefore = s.Log.Has(sim.BarrierMisuse)
	}
	for w := range s.clusters.Warps() {
		if p, ok := w.Prospect(); ok {
			w.Skip(repeats*r.iterations[p.Loop], after[p.Loop])
		}
	}
	times, each := int64(repeats), r.load
	if each.traffic.L2Written == 0 {
		// What is written back is from before the loop, and does not recur. A loop that writes needs no ageing: the
		// lines that it has left in L2 are as dirty as those of later iterations would be.
		each.busy[timing.HBM] -= each.hbmCyclesOf(each.traffic.DRAMWritten)
		each.traffic.DRAMWritten = 0
		s.ageing = &ageing{gmem.Turnover{Filled: r.turnover.Filled * times, Revived: r.turnover.Revived * times}, s.Chip.Now}
	}
	s.total, s.skipped = skips{s.total.cycles + sim.Cycles(r.cycles)*sim.Cycles(times), s.total.add(each, times)}, true
	s.Counters.Repeat(&r.counters, func(count int64) int64 { return rescale(count, times*int64(r.warps), int64(r.countedWarps)) })
}

func (s *Loops) ageL2() {
	for w := range s.clusters.Warps() {
		if w.OwesSkip() {
			return
		}
	}
	before := s.load().plus(s.total.load)
	s.Chip.Memory.Age(s.ageing.Turnover, s.ageing.since)
	s.total.busy[timing.HBM] += before.hbmCyclesOf(s.load().plus(s.total.load).traffic.DRAMWritten - before.traffic.DRAMWritten)
	s.ageing = nil
}

// drain runs the machine until it is idle. A launch that has skipped iterations must not blame the kernel for what may be
// the skip's doing, so if it hangs or faults it is to start again. The Loops may be nil.
func (s *Loops) drain(run func() error) error {
	err := run()
	if s == nil {
		return err
	}
	s.dropWindow()
	switch {
	case !s.HasSkipped():
	case s.Steady.Unsound != "":
		return &UnsoundSkip{s.Steady.Unsound}
	case err == nil && (s.Log.Stopped || s.Log.Has(sim.BarrierMisuse) && !s.misusedBefore):
		return &UnsoundSkip{"it went wrong after a skip"}
	}
	return err
}

// UnsoundSkip is the error of a launch that has skipped iterations, and must start again without doing so.
type UnsoundSkip struct{ Reason string }

func (e *UnsoundSkip) Error() string { return "its loops cannot be sampled: " + e.Reason }

func (s *Loops) whyNoSkip() string {
	if s.Steady.Unsound == "" {
		return "no loop is steady for long enough"
	}
	return (&UnsoundSkip{s.Steady.Unsound}).Error()
}
