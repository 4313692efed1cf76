package sm90_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/hopsim/hopsim/sim"
)

// The second pair comes long after the first, so the right warps meet in every schedule that is tried.
func TestPairsOfWarpsNeedABarrierEach(t *testing.T) {
	result := story{threads: 128, code: sim.BarrierMisuse, at: "meet", words: []string{"at barrier 3", "warps 0-1"}, write: func(_ *rig, broken bool) func(*warp) {
		return func(w *warp) {
			pair := w.Index() / 2
			w.Compute(50000 * pair)
			for range 3 {
				w.Label("meet")
				w.SyncNamed(pick(broken, 3, 3+pair), 64)
			}
		}
	}}.tell(t)
	assert.Len(t, result.Findings, 1)
}

// CUTLASS's ping-pong consumers share the epilogue's barrier, and hand each other the turn through mbarriers.
func TestWarpgroupsThatShareABarrierMustTakeTurns(t *testing.T) {
	story{threads: 256, code: sim.BarrierMisuse, at: "epilogue", words: []string{"at barrier 1"}, write: func(_ *rig, handsOverEarly bool) func(*warp) {
		return func(w *warp) {
			w.Leader(func() {
				w.InitBarrier(bar, 128)
				w.InitBarrier(bar2, 128)
			})
			w.SyncThreads()
			group := w.Index() / 4
			mine, theirs := uint32(bar+8*group), uint32(bar2-8*group)
			for turn := range 3 {
				w.Wait(mine, (turn+1-group)&1)
				if handsOverEarly {
					w.Arrive(theirs)
				}
				w.Label("epilogue")
				w.SyncNamed(1, 128)
				w.Label("hand over")
				if !handsOverEarly {
					w.Arrive(theirs)
				}
			}
		}
	}}.tell(t)
}

func TestABarrierMayPassToOtherWarpsAfterTheCTAHasMet(t *testing.T) {
	story{threads: 128, code: sim.BarrierMisuse, words: []string{"at barrier 2"}, write: func(_ *rig, broken bool) func(*warp) {
		return func(w *warp) {
			for pair := range 2 {
				if w.Index()/2 == pair {
					w.SyncNamed(2, 64)
				}
				if !broken {
					w.SyncThreads()
				}
			}
		}
	}}.tell(t)
}

func TestWarpsThatEachCountOnlyThemselvesMayShareABarrier(t *testing.T) {
	newRig(t).shape(1, 128).clean(func(w *warp) {
		w.SyncNamed(1, 32)
		w.SyncNamed(1, 32)
	})
}
