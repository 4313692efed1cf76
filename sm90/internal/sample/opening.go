package sample

import (
	"math"

	"github.com/hopsim/hopsim/internal/steady"
	"github.com/hopsim/hopsim/sm90/gmem"
)

// openingIterations is how many iterations at the start of a course have their reads tallied.
const openingIterations = 8

// reads is what some reads have asked of L2.
type reads struct {
	bytes, mergedBytes, missedBytes int64
	filledLines                     int64
}

func (l *Launch) readsSoFar() reads {
	t := &l.Chip.Memory.Traffic
	return reads{t.L2Read, t.L2Merged, t.DRAMRead, l.Chip.Memory.Turnover().Filled}
}

// add gives r plus some times o.
func (r reads) add(o reads, times int64) reads {
	return reads{r.bytes + times*o.bytes, r.mergedBytes + times*o.mergedBytes, r.missedBytes + times*o.missedBytes, r.filledLines + times*o.filledLines}
}

// farLines is the lines that have come over the link from the other partition.
func (r reads) farLines() int64 { return max(r.filledLines-r.missedBytes/gmem.LineBytes, 0) }

// opening has the reads of each of the first iterations of a course, summed over the chip's warps.
//
// They are counted by iteration and not by time because CTAs are not quite in step. The leaders have the misses of the
// lines that they share with others, so a span of time shows too many until the others have followed.
type opening [openingIterations]reads

// compare sums the same iterations of two openings, of which the first has some share of the other's warps. It takes
// only those that all of these warps have been through.
func (o *opening) compare(earlier *opening, share float64) (now, then reads) {
	const tolerance = 0.02
	var sumNow, sumThen reads
	for i := range o {
		if math.Abs(float64(o[i].bytes)/share-float64(earlier[i].bytes)) > tolerance*float64(earlier[i].bytes) {
			break
		}
		sumNow, sumThen = sumNow.add(o[i], 1), sumThen.add(earlier[i], 1)
		// The lines that were on their way during the last skip have not aged, and give false hits from some iteration on.
		if float64(sumNow.missedBytes)*float64(then.missedBytes) >= (1-tolerance)*float64(now.missedBytes)*float64(sumThen.missedBytes) {
			now, then = sumNow, sumThen
		}
	}
	return now, then
}

// openingTally fills in an opening.
type openingTally struct {
	opening
	// used is set once a window or a skip has followed, so that the next course begins a new opening.
	used bool
	// charged is the chip's reads at the last call of Charge.
	charged reads
	// oobFilledBefore is the launch's counter when the opening began.
	oobFilledBefore int64
}

// Charge gives the reads since its last call to an iteration of a course, or to none for -1. The Loops may be nil.
func (s *Loops) Charge(iteration int) {
	if s == nil {
		return
	}
	t, soFar := &s.opening, s.readsSoFar()
	if iteration >= 0 && iteration < openingIterations {
		t.opening[iteration] = t.opening[iteration].add(soFar.add(t.charged, -1), 1)
	}
	t.charged = soFar
}

// beginCourse comes before a warp begins one.
func (s *Loops) beginCourse() {
	s.Charge(-1)
	if t := &s.opening; t.used {
		t.opening, t.used, t.oobFilledBefore = opening{}, false, s.Counters.Bytes.OOBFilled
	}
}

// chargeWarp follows a warp's step, and the end of its iteration.
func (s *Loops) chargeWarp(w *steady.Warp) {
	if s.readsSoFar() != s.opening.charged {
		s.Charge(w.Iteration())
	}
}
