package spin

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/smem"
)

// The loop of these tests has its poll at pc 2.
const top, pollPC, end = 1, 2, 4

func newLoops() (*Launch, *Loops) {
	launch, warp, loops := new(Launch), new(Warp), new(Loops)
	warp.Begin(launch)
	loops.Begin(warp)
	return launch, loops
}

func (l *Loops) fail(barrier uint32, pc int32) ([]Test, bool) {
	l.warp.Polled(Poll{Lanes: smem.AllLanes, Test: Test{Barrier: barrier}})
	return l.TestFailed(pc, 0)
}

// iterate ends an iteration that has polled memory, and whose registers have a checksum.
func (l *Loops) iterate(at Latch, state uint32) (Verdict, sim.Cycles) {
	at.Top, at.End, at.Lanes = top, end, smem.AllLanes
	l.Looked(pollPC + 1)
	return l.Judge(at, func() uint32 { return 2 * state })
}

func TestOnlyARepeatedReadIsAPollAndAChangeRenewsPatience(t *testing.T) {
	launch, loops := newLoops()
	w := loops.warp
	assert.True(t, w.Read(0, 1, 0x100))
	for range MaxPolls - 1 {
		w.Read(0, 1, 0x100)
	}
	assert.True(t, w.OutOfPatience())
	assert.False(t, launch.OutOfPatience())
	assert.False(t, w.Read(0, 1, 0x100))
	assert.True(t, launch.OutOfPatience())

	launch.Changed()
	assert.False(t, w.OutOfPatience() || launch.OutOfPatience())
}

func TestASecondFailureSleepsOnEveryBarrierOfTheLoop(t *testing.T) {
	_, loops := newLoops()
	for pc, barrier := range []uint32{1024, 1032} {
		sleepOn, _ := loops.fail(barrier, int32(pc))
		assert.Nil(t, sleepOn)
	}
	sleepOn, mayTimeOut := loops.fail(1024, 0)
	assert.Equal(t, []Test{{Barrier: 1024}, {Barrier: 1032}}, sleepOn)
	assert.True(t, mayTimeOut)
}

func TestALoopThatActsBetweenItsTestsIsWorking(t *testing.T) {
	_, loops := newLoops()
	for range 10 {
		sleepOn, _ := loops.fail(1024, pollPC)
		assert.Nil(t, sleepOn)
		loops.Acted(1)
	}
}

func TestALoopThatMayGiveUpIsRetriedAndThenSleepsForGood(t *testing.T) {
	_, loops := newLoops()
	loops.fail(1024, pollPC)
	loops.fail(1024, pollPC)
	for failures := 3; ; failures++ {
		if sleepOn, mayTimeOut := loops.fail(1024, pollPC); sleepOn != nil {
			assert.Equal(t, ownRetries+sharedRetries, failures)
			assert.False(t, mayTimeOut)
			return
		}
	}
}

func TestALoopSleepsOnlyIfNeitherItNorTheLaunchChanges(t *testing.T) {
	for name, c := range map[string]struct {
		counts, launchChanges, diverged bool
		want                            Verdict
	}{
		"nothing changes":              {want: SleepUntilChange},
		"it counts its iterations":     {counts: true, want: GoRound},
		"other warps work":             {launchChanges: true, want: GoRound},
		"its own warp has other lanes": {launchChanges: true, diverged: true, want: Yield},
	} {
		launch, loops := newLoops()
		var verdict Verdict
		var state uint32
		// The first iteration has nothing to be compared with, so only the second and the third take a checksum.
		for range 3 {
			if c.counts {
				state++
			}
			if c.launchChanges {
				launch.Changed()
			}
			verdict, _ = loops.iterate(Latch{Diverged: c.diverged}, state)
		}
		assert.Equal(t, c.want, verdict, name)
	}
}

func TestALoopThatWatchesTheClockSkipsAheadAndThenSleeps(t *testing.T) {
	_, loops := newLoops()
	at := func(now sim.Cycles) (Verdict, sim.Cycles) {
		return loops.iterate(Latch{Now: now, WatchesClock: true}, 0)
	}
	at(0)
	at(0)
	_, skipTo := at(quietCycles)
	assert.Zero(t, skipTo)
	_, skipTo = at(80_000)
	assert.EqualValues(t, 90_000, skipTo)
	verdict, _ := at(patienceCycles + 1)
	assert.Equal(t, SleepUntilChange, verdict)
}
