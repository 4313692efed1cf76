package sample

import (
	"maps"
	"math"

	"github.com/hopsim/hopsim/internal/steady"
	"github.com/hopsim/hopsim/sm90/gmem"
	"github.com/hopsim/hopsim/sm90/internal/timing"
)

const (
	// A precedent keeps a resource of the SMs busy for saturatedShare of its time, so no memory system could make it faster.
	saturatedShare = 0.97
	// It fits only a course that leaves each resource of the memory system idle for spareShare of the time, so that its
	// memory system does not make it slower either.
	spareShare = 0.1
)

// precedent is a window that can stand for later courses of the same loops, in the next wave of CTAs or the next tile of
// persistent ones. They then skip as soon as they have begun, and need no window of their own.
type precedent struct {
	repeat
	// opening and sms are those of the window's own course.
	opening opening
	sms     map[uint64]int
}

// chipWork is what the warps of the chip are doing.
type chipWork struct {
	// sms counts the SMs whose warps have each sum of steady.Warp.Work.
	sms map[uint64]int
	// warps is how many are in steady iterations, and each of them has at least windowsLeft windows ahead of it.
	warps, windowsLeft int
	// furthest is the latest iteration that a warp has begun in each loop.
	furthest map[steady.Loop]int
}

// surveyWork reports whether every warp is either asleep or in steady iterations of the plan's loops.
func (s *Loops) surveyWork(plan *windowPlan) (work chipWork, ok bool) {
	work = chipWork{sms: map[uint64]int{}, windowsLeft: math.MaxInt, furthest: map[steady.Loop]int{}}
	bySM := map[int]uint64{}
	for w, awake := range s.clusters.Warps() {
		p, isSteady := w.Prospect()
		if !isSteady && !awake {
			bySM[w.SM]++
			continue
		}
		if !isSteady || plan.iterations[p.Loop] == 0 || w.OwesSkip() {
			return work, false
		}
		bySM[w.SM] += w.Work()
		work.warps, work.windowsLeft = work.warps+1, min(work.windowsLeft, p.Left/plan.iterations[p.Loop])
		work.furthest[p.Loop] = max(work.furthest[p.Loop], p.Done)
	}
	for _, sum := range bySM {
		work.sms[sum]++
	}
	return work, work.warps > 0
}

// considerAsPrecedent follows a steady window, in which some share of the launch's SMs took part. Writes are ruled out
// because their traffic depends on what L2 holds, and boxes that overhang because the next course may have others.
func (s *Loops) considerAsPrecedent(r *repeat, activeShare float64) {
	if r.busyInSM(activeShare) < saturatedShare*r.cycles || r.traffic.L2Written != 0 || r.counters.Bytes.OOBFilled != 0 {
		return
	}
	work, ok := s.surveyWork(&r.windowPlan)
	if !ok {
		return
	}
	if p := s.precedent; p != nil && p.units == r.units && p.matches(&work) {
		// The same work has one saturated pace. A window in which a ring is still filling has more than its share of it.
		r.cycles = min(r.cycles, p.cycles)
	}
	s.precedent = &precedent{*r, s.opening.opening, work.sms}
}

// matches reports whether the SMs have the kinds of work that they had in the precedent, in the same proportions.
func (p *precedent) matches(work *chipWork) bool {
	return maps.EqualFunc(work.sms, p.sms, func(now, then int) bool { return now*p.warps == then*work.warps })
}

// followPrecedent skips at the start of a course if the precedent fits it, and reports whether it did.
func (s *Loops) followPrecedent() bool {
	p := s.precedent
	if p == nil || s.opening.used || s.Counters.Bytes.OOBFilled != s.opening.oobFilledBefore {
		return false
	}
	work, ok := s.surveyWork(&p.windowPlan)
	if !ok || work.windowsLeft == 0 || !p.matches(&work) {
		return false
	}
	now, then := s.opening.compare(&p.opening, float64(work.warps)/float64(p.warps))
	r := p.adapt(work.warps, now, then)
	if !p.canPredict(&s.opening.opening, now, then) || !r.leavesMemoryRoom() {
		return false
	}
	s.pace, s.opening.used = r.cycles/float64(r.units), true
	// CTAs that skip the same iterations also simulate the same ones, and share their lines as in a full run.
	s.skip(&r, min(work.windowsLeft, mostRepeats), work.furthest)
	return true
}

// canPredict reports whether what opening.compare has made of an opening tells how many of its course's reads will miss.
func (p *precedent) canPredict(o *opening, now, then reads) bool {
	switch {
	case p.traffic.L2Read == 0:
		return *o == opening{}
	case now.bytes == 0 || then.missedBytes == 0 && now.missedBytes > 0:
		return false
	}
	// With an L2 promotion only some iterations miss, and those must be among the ones compared.
	return float64(then.missedBytes)/float64(then.bytes) >= float64(p.traffic.DRAMRead)/float64(p.traffic.L2Read)/2
}

// adapt gives the repeat for a course of some warps. What happens inside the SMs is the precedent's. What L2 makes of the
// reads changes as it has from the precedent's opening to the course's.
func (p *precedent) adapt(warps int, now, then reads) repeat {
	share := float64(warps) / float64(p.warps)
	ratio := func(now, then int64) float64 {
		if then == 0 {
			return share
		}
		return float64(now) / float64(then)
	}
	r := p.repeat
	r.warps, r.instructions = warps, rescale(p.instructions, int64(warps), int64(p.warps))
	t := &r.traffic
	t.L2Read = scaleBytes(t.L2Read, share)
	t.L2Merged, t.DRAMRead = scaleBytes(t.L2Read, ratio(now.mergedBytes, now.bytes)), scaleBytes(t.DRAMRead, ratio(now.missedBytes, then.missedBytes))
	// The course touches as many lines for each warp as the precedent did. Those that it need not fill, it revives.
	r.turnover.Filled = int64(float64(p.turnover.Filled) * ratio(now.filledLines, then.filledLines))
	r.turnover.Revived = max(int64(float64(p.turnover.Filled+p.turnover.Revived)*share)-r.turnover.Filled, 0)
	for resource := range timing.Resources {
		factor := share
		switch resource {
		case timing.HBM:
			factor = ratio(now.missedBytes, then.missedBytes)
		case timing.L2Link:
			factor = ratio(now.farLines(), then.farLines())
		case timing.L2, timing.GPCPort:
			factor = ratio(t.L2Read-t.L2Merged, p.traffic.L2Read-p.traffic.L2Merged)
		}
		r.busy[resource] *= factor
	}
	return r
}

func (l *windowLoad) leavesMemoryRoom() bool {
	for r := range timing.Resources {
		if onPathToMemory(r) && l.busy[r] > (1-spareShare)*l.cycles {
			return false
		}
	}
	return true
}

// scaleBytes gives whole sectors.
func scaleBytes(bytes int64, factor float64) int64 {
	return int64(float64(bytes/gmem.SectorBytes)*factor) * gmem.SectorBytes
}
