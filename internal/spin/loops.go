package spin

import (
	"slices"

	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/smem"
)

// turnIterations is how long lanes go round a loop that polls, and may also be working, before the rest of their
// warp gets a turn.
const turnIterations = 1024

// Loops judges the loops of one warp. The front end numbers its instructions so that a loop is the pcs from its top to
// its latch.
type Loops struct {
	warp *Warp
	// lookedAt is the pc after the warp's last look at something that another thread may change. The latch of a loop
	// around it clears it, and napped and acted too.
	lookedAt      int32
	napped, acted bool
	retried       []retriedTest
	// failures counts the tests that have failed, and iterations those iterations that have polled.
	failures, iterations int
	// last is the previous iteration that polled, and endless the lanes whose last two were the same.
	last    iteration
	endless smem.Lanes
	// quietSince is when an iteration last differed from the one before.
	quietSince sim.Cycles
}

// retriedTest is a test that lanes have failed, with nothing done since that another thread could see.
type retriedTest struct {
	Test
	pc       int32
	lanes    smem.Lanes
	failures int
	// lastFailure is Loops.failures at its last failure, and since and latest are the times of its first and its last.
	lastFailure   int
	since, latest sim.Cycles
}

// iteration is all that a loop carries from one round to the next.
type iteration struct {
	pc      int32
	lanes   smem.Lanes
	changes int64
	// state is the front end's checksum, or 0 if none was taken.
	state uint32
}

// Begin starts on the loops of a new warp.
func (l *Loops) Begin(w *Warp) { *l = Loops{warp: w, retried: l.retried[:0]} }

// Looked notes that the instruction before a pc has read something that another thread may change.
func (l *Loops) Looked(nextPC int32) { l.lookedAt = nextPC }

// Napped notes a nanosleep.
func (l *Loops) Napped() { l.napped = true }

// Acted notes that lanes have done something that another thread could see.
func (l *Loops) Acted(lanes smem.Lanes) {
	l.acted = true
	if len(l.retried) > 0 {
		l.retried = slices.DeleteFunc(l.retried, func(t retriedTest) bool { return t.lanes&lanes != 0 })
	}
}

// TestPassed notes that lanes have passed the test at a pc.
func (l *Loops) TestPassed(pc int32, lanes smem.Lanes) {
	l.retried = slices.DeleteFunc(l.retried, func(t retriedTest) bool { return t.pc == pc && t.lanes&lanes != 0 })
	l.endless &^= lanes
}

// TestFailed judges the warp's last poll, which was the test at a pc. If it returns any tests, the lanes are to sleep
// until one of those would pass, and then to try again. With mayTimeOut, they are also to wake when nothing else in
// the launch can move, in case their loop gives up by itself.
//
// A first failure may be a single look, so the lanes go on. A second shows a loop, and they sleep. If they come back
// and fail again, the loop is retried until it proves endless or runs out of patience.
func (l *Loops) TestFailed(pc int32, now sim.Cycles) (sleepOn []Test, mayTimeOut bool) {
	test, lanes := l.warp.Last.Test, l.warp.Last.Lanes
	l.failures++
	l.Looked(pc + 1)
	i := slices.IndexFunc(l.retried, func(t retriedTest) bool { return t.pc == pc && t.lanes == lanes && t.Test == test })
	if i < 0 {
		l.retried = append(l.retried, retriedTest{Test: test, pc: pc, lanes: lanes, failures: 1, lastFailure: l.failures, since: now, latest: now})
		return nil, false
	}
	t := &l.retried[i]
	previous, mayEnd := t.lastFailure, l.endless&lanes == 0 && t.latest-t.since < patienceCycles
	t.failures, t.lastFailure, t.latest = t.failures+1, l.failures, now
	firstSleep := t.failures == 2
	if !firstSleep {
		if mayEnd && (t.failures <= ownRetries || l.warp.launch.takeRetry()) {
			return nil, false
		}
		// After waking, run the whole loop again before sleeping: any polled value may have changed.
		t.failures, t.since, l.endless = ownRetries/2, now, l.endless&^lanes
	}
	// The lanes wake for any barrier that their loop has tested since it last came here.
	sleepOn = []Test{test}
	for _, other := range l.retried {
		if other.lanes&lanes != 0 && other.lastFailure > previous && other.Test != test {
			sleepOn = append(sleepOn, other.Test)
		}
	}
	return sleepOn, firstSleep
}

// Polls reports whether the iteration that is ending, of the loop from top to before end, has polled.
// If not, it is plain work and there is nothing to judge.
func (l *Loops) Polls(top, end int32) bool { return l.lookedAt > top && l.lookedAt <= end }

// Latch is the end of an iteration that has polled.
type Latch struct {
	// The loop is the pcs from Top to before End.
	Top, End int32
	Lanes    smem.Lanes
	Now      sim.Cycles
	// Diverged is set if other lanes of the warp are elsewhere, and WatchesClock if the loop's course depends on a timer.
	Diverged, WatchesClock bool
}

// Verdict is what the lanes at a latch are to do.
type Verdict uint8

// The verdicts.
const (
	// GoRound is to begin the next iteration.
	GoRound Verdict = iota
	// Yield is to let the rest of the warp run first.
	Yield
	// SleepUntilChange is for lanes whose next iteration would be the same as this one.
	SleepUntilChange
)

// Judge judges an iteration. Checksum must cover all the state on which the loop's course depends. If that is as it
// was, the lanes wait, and give way to the rest of their warp. If nothing in the launch has changed either, they would
// go round for ever. Before acting on the verdict, the warp is to stall until skipTo.
func (l *Loops) Judge(at Latch, checksum func() uint32) (v Verdict, skipTo sim.Cycles) {
	last, this := l.last, iteration{pc: at.End, lanes: at.Lanes, changes: l.warp.launch.changes}
	if this.pc == last.pc && this.lanes == last.lanes && (this.changes == last.changes || at.Diverged) {
		this.state = checksum() | 1
	}
	waits := this.state == last.state && this.state != 0
	quiet := waits && this.changes == last.changes
	if !quiet {
		l.quietSince = at.Now
	}
	l.iterations++
	yields := at.Diverged && (waits && !l.acted || l.napped || l.iterations%turnIterations == 0)
	l.last, l.lookedAt, l.napped, l.acted = this, 0, false, false

	endless := quiet && !at.WatchesClock
	if test := l.retriedIn(at); test != nil {
		// Lanes that test an mbarrier sleep at that test, and not here.
		if at.WatchesClock && test.failures > 2 {
			skipTo = l.warp.launch.skipTowardsDeadline(test.since, at.Now)
		}
		if endless {
			l.endless |= at.Lanes
		}
		yields = yields && !endless && test.failures > 1
	} else {
		waited := at.Now - l.quietSince
		if endless || at.WatchesClock && waited > patienceCycles {
			l.last = iteration{}
			return SleepUntilChange, 0
		}
		if at.WatchesClock && waited > quietCycles {
			skipTo = shortSkip(l.quietSince, at.Now)
		}
	}
	if yields {
		return Yield, skipTo
	}
	return GoRound, skipTo
}

// retriedIn gives a test inside a loop that its lanes keep failing, or nil.
func (l *Loops) retriedIn(at Latch) *retriedTest {
	for i := range l.retried {
		if t := &l.retried[i]; t.lanes&at.Lanes != 0 && t.pc >= at.Top && t.pc < at.End {
			return t
		}
	}
	return nil
}

// takeRetry reports whether the launch has any of its sharedRetries left, and uses one up.
func (l *Launch) takeRetry() bool {
	l.retries++
	return l.retries < sharedRetries
}

// skipTowardsDeadline gives a later time for a wait that watches the clock. Once the launch has used up its short
// skips, that is the end of the wait's patience.
func (l *Launch) skipTowardsDeadline(since, now sim.Cycles) sim.Cycles {
	l.skips++
	if l.skips > sharedSkips {
		return since + patienceCycles
	}
	return shortSkip(since, now)
}

// shortSkip lengthens a wait by an eighth. Such skips reach any deadline in few iterations, and pass it by little.
func shortSkip(since, now sim.Cycles) sim.Cycles { return now + (now-since)/8 }
