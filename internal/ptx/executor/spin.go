package executor

import (
	"encoding/binary"
	"hash/crc32"
	"slices"

	"github.com/hopsim/hopsim/internal/ptx/ir"
	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90"
)

// This file tells lanes that wait from lanes that work, so that a wait sleeps instead of spinning. The rest of the
// package calls spinState's reset, poll, nap, act and passWait, and sleepIfSpinning and runLatch.

// Once nothing else in the launch can move, a wait that is not plainly endless is retried, in case its loop has
// a way out: ownRetries times, and then while the launch has any of its sharedRetries left, but for no longer than
// patienceCycles.
const (
	ownRetries     = 128
	sharedRetries  = 200_000
	patienceCycles = 200_000_000
)

// quietCycles is how long a loop that polls memory and watches the clock goes round, with nothing changing in the launch,
// before it skips time.
const quietCycles = 20_000

// sharedSkips is how many short skips towards a deadline the warps of a launch may take; see skipAhead.
const sharedSkips = 10_000

// turnIterations is how long lanes go round a loop that polls, and may also be working, before the rest of their
// warp gets a turn.
const turnIterations = 1024

// spinBudget is what is left of a launch's sharedRetries and sharedSkips.
type spinBudget struct{ retries, skips int }

func newSpinBudget() spinBudget { return spinBudget{sharedRetries, sharedSkips} }

// spinState is what a warp remembers to tell waiting from working.
type spinState struct {
	failed []failedWait
	// tests counts the mbarrier tests that have failed.
	tests int
	// polledAt is the pc after the warp's last look at something that another thread may change, until the latch
	// of a loop around it clears it. That latch also clears napped and acted.
	polledAt      int32
	napped, acted bool
	iterations    int
	// last describes the previous polling iteration, and stuck is the lanes whose last two were the same.
	last  iteration
	stuck lanes
	// quietSince is when a polling iteration last differed from the one before.
	quietSince sim.Cycles
}

// failedWait is an mbarrier test that lanes have failed, with nothing done since that another thread could see.
type failedWait struct {
	sm90.Poll
	pc       int32
	lanes    lanes
	failures int
	// lastTest is spinState.tests at the last failure.
	lastTest int
	// since and latest are the times of the first and the last failure.
	since, latest sim.Cycles
}

// iteration is all that a loop carries from one round to the next.
type iteration struct {
	pc      int32
	lanes   lanes
	changes int64
	// state is a checksum of the registers and local memory, or 0 if none was taken.
	state uint32
}

func (s *spinState) reset() { *s = spinState{failed: s.failed[:0]} }

// poll notes that the instruction before a pc has looked at something that another thread may change.
func (s *spinState) poll(next int32) { s.polledAt = next }

// nap notes a nanosleep.
func (s *spinState) nap() { s.napped = true }

// act notes that lanes have done something that another thread could see.
func (s *spinState) act(set lanes) {
	s.acted = true
	if len(s.failed) > 0 {
		s.failed = slices.DeleteFunc(s.failed, func(f failedWait) bool { return f.lanes&set != 0 })
	}
}

// passWait notes that an mbarrier test has passed.
func (s *spinState) passWait(pc int32, set lanes) {
	s.failed = slices.DeleteFunc(s.failed, func(f failedWait) bool { return f.pc == pc && f.lanes&set != 0 })
	s.stuck &^= set
}

// sleepIfSpinning handles a failed mbarrier test, and reports whether the lanes now sleep and will try it again.
// A first failure may be a single look, so the lanes go on. A second shows a loop.
func sleepIfSpinning(w *warp, pc int32, op sm90.Op, poll sm90.Poll) bool {
	s := &w.spin
	s.tests++
	s.poll(pc + 1)
	i := slices.IndexFunc(s.failed, func(f failedWait) bool { return f.pc == pc && f.lanes == op.Lanes && f.Poll == poll })
	if i < 0 {
		s.failed = append(s.failed, failedWait{Poll: poll, pc: pc, lanes: op.Lanes, failures: 1, lastTest: s.tests, since: w.m.Now(), latest: w.m.Now()})
		return false
	}
	f := &s.failed[i]
	previous, patient := f.lastTest, f.latest-f.since < patienceCycles
	f.failures, f.lastTest, f.latest = f.failures+1, s.tests, w.m.Now()
	firstSleep := f.failures == 2
	if !firstSleep && s.stuck&op.Lanes == 0 && patient {
		if f.failures <= ownRetries {
			return false
		}
		w.p.spinBudget.retries--
		if w.p.spinBudget.retries > 0 {
			return false
		}
	}
	// The lanes wake for any barrier that their loop has tested since it last came here.
	polls := []sm90.Poll{poll}
	for _, other := range s.failed {
		if other.lanes&op.Lanes != 0 && other.lastTest > previous && other.Poll != poll {
			polls = append(polls, other.Poll)
		}
	}
	if !firstSleep {
		// After waking, run the whole loop again before sleeping: any polled value may have changed.
		f.failures, f.since, s.stuck = ownRetries/2, w.m.Now(), s.stuck&^op.Lanes
	}
	w.m.Sleep(op, polls, firstSleep)
	w.continueAt(pc, op.Lanes, firstSleep)
	return true
}

// runLatch closes a loop. Its sources are the carried registers on which the loop's course depends. An iteration that
// polls and leaves them as they were is a wait, and gives way to the rest of the warp. If memory is unchanged too it
// would repeat for ever, so its lanes sleep until something changes.
func runLatch(w *warp, latch *step, active lanes) {
	s, g, top := &w.spin, &w.groups, latch.Targets[0]
	if s.polledAt <= top || s.polledAt > g.PC {
		g.Jump(active, top)
		return
	}
	last, now := s.last, iteration{pc: g.PC, lanes: active, changes: w.m.Changes()}
	if now.pc == last.pc && now.lanes == last.lanes && (now.changes == last.changes || g.Diverged()) {
		now.state = checksum(w, latch.Src, active) | 1
	}
	waits := now.state == last.state && now.state != 0
	quiet := waits && now.changes == last.changes
	if !quiet {
		s.quietSince = w.m.Now()
	}
	repeats := quiet && !latch.DependsOnClock
	s.iterations++
	yields := g.Diverged() && (waits && !s.acted || s.napped || s.iterations%turnIterations == 0)
	s.last, s.polledAt, s.napped, s.acted = now, 0, false, false

	failed := slices.IndexFunc(s.failed, func(f failedWait) bool { return f.lanes&active != 0 && f.pc >= top && f.pc < g.PC })
	if failed >= 0 && latch.DependsOnClock && s.failed[failed].failures > 2 {
		skipAhead(w, latch, s.failed[failed].since)
	}
	if waited := w.m.Now() - s.quietSince; failed < 0 && latch.DependsOnClock && waited > quietCycles {
		repeats = waited > patienceCycles
		if !repeats {
			w.m.Stall(latch.site, w.m.Now()+waited/8)
		}
	}
	switch {
	case repeats && failed >= 0:
		s.stuck |= active
		g.Jump(active, top)
	case repeats:
		s.last = iteration{}
		w.m.SleepUntilChange(latch.op(active))
		w.continueAt(top, active, false)
	case yields && (failed < 0 || s.failed[failed].failures > 1):
		g.Yield(active, top)
	default:
		g.Jump(active, top)
	}
}

// skipAhead brings a wait that watches the clock nearer to its deadline. Ever longer skips get there in few iterations,
// and pass it by an eighth at most. Once the launch has used up its skips, one goes to the end of patienceCycles.
func skipAhead(w *warp, latch *step, since sim.Cycles) {
	until := w.m.Now() + (w.m.Now()-since)/8
	w.p.spinBudget.skips--
	if w.p.spinBudget.skips < 0 {
		until = since + patienceCycles
	}
	w.m.Stall(latch.site, until)
}

// checksum covers some registers and the local memory of some lanes.
func checksum(w *warp, regs []ir.Reg, set lanes) uint32 {
	var sum uint32
	for _, r := range regs {
		data := w.p.scratch.data[:0]
		for l := range set.All() {
			data = binary.LittleEndian.AppendUint64(data, w.regs.Get(r).At(l))
		}
		sum = crc32.Update(sum, crc32.IEEETable, data)
	}
	if w.local != nil {
		for l := range set.All() {
			sum = crc32.Update(sum, crc32.IEEETable, w.local.bytes[l])
		}
	}
	return sum
}
