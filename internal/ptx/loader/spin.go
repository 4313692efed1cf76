package loader

import (
	"encoding/binary"
	"hash/crc32"
	"slices"

	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90"
)

// Once nothing else in the launch can move, a wait that is not plainly endless is retried, in case its loop has
// a way out: ownRetries times, and then while the launch has any of its sharedRetries left, but for no longer than
// patienceCycles.
const (
	ownRetries     = 128
	sharedRetries  = 200_000
	patienceCycles = 200_000_000
)

// quietCycles is how long a loop that polls memory and watches the clock goes round, with nothing changing in the launch,
// before it takes longer steps.
const quietCycles = 20_000

// sharedSteps is how many short steps towards a deadline the warps of a launch may take; see warp.skipAhead.
const sharedSteps = 10_000

// turnIterations is how long lanes go round a loop that polls, and may also be working, before the rest of their
// warp gets a turn.
const turnIterations = 1024

// spinState is what a warp remembers to tell waiting from working.
type spinState struct {
	failed []failedWait
	tests  int
	// polledAt is the pc after the warp's last look at something that another thread may change, until the latch
	// of a loop around it clears it. That latch also clears napped, which nanosleep sets, and acted.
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
	lastTest int
	// since and latest are the times of the first and the last failure.
	since, latest sim.Cycles
}

// iteration is all that a loop carries from one round to the next.
type iteration struct {
	pc      int32
	lanes   lanes
	changes int64
	state   uint32
}

// act notes that lanes have done something that another thread could see.
func (s *spinState) act(set lanes) {
	if s.acted = true; len(s.failed) > 0 {
		s.failed = slices.DeleteFunc(s.failed, func(f failedWait) bool { return f.lanes&set != 0 })
	}
}

// passWait notes that a test has passed.
func (s *spinState) passWait(pc int32, set lanes) {
	s.failed = slices.DeleteFunc(s.failed, func(f failedWait) bool { return f.pc == pc && f.lanes&set != 0 })
	s.stuck &^= set
}

// failWait handles a failed test, and reports whether the lanes now sleep and will try it again.
// The first failure may be a peek, and gives false. A second shows a loop, which sleeps instead of spinning.
func (w *warp) failWait(pc int32, op sm90.Op, poll sm90.Poll) bool {
	s := &w.spin
	s.tests++
	s.polledAt = pc + 1
	i := slices.IndexFunc(s.failed, func(f failedWait) bool { return f.pc == pc && f.lanes == op.Lanes && f.Poll == poll })
	if i < 0 {
		s.failed = append(s.failed, failedWait{Poll: poll, pc: pc, lanes: op.Lanes, failures: 1, lastTest: s.tests, since: w.m.Now(), latest: w.m.Now()})
		return false
	}
	f := &s.failed[i]
	previous, patient := f.lastTest, f.latest-f.since < patienceCycles
	f.failures, f.lastTest, f.latest = f.failures+1, s.tests, w.m.Now()
	first := f.failures == 2
	if !first && s.stuck&op.Lanes == 0 && patient {
		if f.failures <= ownRetries {
			return false
		}
		if w.p.spareRetries--; w.p.spareRetries > 0 {
			return false
		}
	}
	polls := []sm90.Poll{poll}
	for _, other := range s.failed {
		if other.lanes&op.Lanes != 0 && other.lastTest > previous && other.Poll != poll {
			polls = append(polls, other.Poll)
		}
	}
	if !first {
		// Whatever wakes these lanes is news, and the rest of their loop must see it.
		f.failures, f.since, s.stuck = ownRetries/2, w.m.Now(), s.stuck&^op.Lanes
	}
	w.m.Sleep(op, polls, first)
	w.suspendIfAsleep(op.Lanes, pc, first)
	return true
}

// runLatch closes a loop; its sources are the carried registers that steer it. A polling round that leaves them
// as they were is a wait, and gives way to the rest of the warp. If memory is unchanged too it would repeat for ever,
// so its lanes sleep until something changes.
func runLatch(w *warp, in *instr, active lanes) {
	s, top := &w.spin, in.targets[0]
	if s.polledAt <= top || s.polledAt > w.pc {
		w.jump(active, top)
		return
	}
	last, now := s.last, iteration{pc: w.pc, lanes: active, changes: w.m.Changes()}
	if now.pc == last.pc && now.lanes == last.lanes && (now.changes == last.changes || len(w.others) > 0) {
		now.state = w.checksum(in.src, active) | 1
	}
	waits := now.state == last.state && now.state != 0
	quiet := waits && now.changes == last.changes
	if !quiet {
		s.quietSince = w.m.Now()
	}
	repeats := quiet && !in.readsClock
	s.iterations++
	yields := len(w.others) > 0 && (waits && !s.acted || s.napped || s.iterations%turnIterations == 0)
	s.last, s.polledAt, s.napped, s.acted = now, 0, false, false

	failed := slices.IndexFunc(s.failed, func(f failedWait) bool { return f.lanes&active != 0 && f.pc >= top && f.pc < w.pc })
	if failed >= 0 && in.readsClock && s.failed[failed].failures > 2 {
		w.skipAhead(in, s.failed[failed].since)
	}
	if waited := w.m.Now() - s.quietSince; failed < 0 && in.readsClock && waited > quietCycles {
		if repeats = waited > patienceCycles; !repeats {
			w.m.Stall(in.site, w.m.Now()+waited/8)
		}
	}
	switch {
	case repeats && failed >= 0:
		s.stuck |= active
		w.jump(active, top)
	case repeats:
		s.last = iteration{}
		w.m.SleepUntilChange(in.op(active))
		w.suspendIfAsleep(active, top, false)
	case yields && (failed < 0 || s.failed[failed].failures > 1):
		w.split(group{pc: top, lanes: active, yielded: true})
	default:
		w.jump(active, top)
	}
}

// skipAhead brings a wait that watches the clock nearer to its deadline. Ever longer steps get there in few rounds,
// and pass it by an eighth at most. Once the launch has used up its steps, one goes to the end of its patience.
func (w *warp) skipAhead(in *instr, since sim.Cycles) {
	until := w.m.Now() + (w.m.Now()-since)/8
	if w.p.spareSteps--; w.p.spareSteps < 0 {
		until = since + patienceCycles
	}
	w.m.Stall(in.site, until)
}

// checksum covers some registers and the local memory of some lanes.
func (w *warp) checksum(regs []reg, set lanes) uint32 {
	var sum uint32
	for _, r := range regs {
		data := w.p.data[:0]
		for l := range set.All() {
			data = binary.LittleEndian.AppendUint64(data, w.get(r).at(l))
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
