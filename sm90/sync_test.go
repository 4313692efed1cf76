package sm90_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hopsim/hopsim/mbarrier"
	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90"
)

func TestBarriersHoldWarpsAndIgnoreExitedOnes(t *testing.T) {
	for name, c := range map[string]struct {
		ctas int
		sync func(*warp)
	}{
		"CTA":     {1, (*warp).SyncThreads},
		"counted": {1, func(w *warp) { w.SyncNamed(3, 128) }},
		"cluster": {4, (*warp).SyncCluster},
	} {
		var arrived [4]int
		newRig(t).shape(c.ctas, 100).clean(func(w *warp) {
			for round := range arrived {
				w.Compute(500 * ((w.Index() + w.Rank() + round) % 4))
				if w.Index() < round {
					return
				}
				w.Clock()
				arrived[round]++
				c.sync(w)
				assert.Equal(t, c.ctas*(4-round), arrived[round], name)
			}
		})
	}
}

func TestNamedArriveDoesNotWait(t *testing.T) {
	var left [3]int64
	newRig(t).shape(1, 96).clean(func(w *warp) {
		w.Compute(1000 * (1 + w.Index()))
		switch w.Index() {
		case 0:
			w.ArriveNamed(1, 96)
		case 1:
			w.SyncNamed(1, 96)
		case 2:
			w.ArriveNamed(1, 96)
		}
		left[w.Index()] = int64(w.Clock())
	})
	assert.InDeltaSlice(t, []int64{1000, 3000, 3000}, left[:], 30)
}

func TestExitedLanesLeaveBarriersAndVotes(t *testing.T) {
	r := newRig(t).shape(2, 64)
	ready := func(w *sm90.Warp) sm90.Op { return sm90.Op{Lanes: w.Ready()} }
	passed := 0
	r.launch.Program = scripted(
		func(w *sm90.Warp) { w.Barrier(sm90.Op{Lanes: 0xff}, 0, 0, true, 0b111) },
		func(w *sm90.Warp) { w.Exit(ready(w)) },
		func(w *sm90.Warp) {
			yes, all := w.Votes()
			assert.Equal(t, [2]int{6, 16}, [2]int{yes, all})
			w.ClusterArrive(ready(w))
			w.ClusterWait(ready(w))
		},
		func(w *sm90.Warp) { passed += w.Ready().Count() },
	)
	result, err := r.Run(t.Context(), r.launch, sm90.Options{})
	require.NoError(t, err)
	assert.Empty(t, result.Findings)
	assert.Equal(t, 4*8, passed)
}

func TestSleepersMayTimeOut(t *testing.T) {
	r, op := newRig(t), sm90.Op{Lanes: 1<<32 - 1}
	r.launch.Program = scripted(
		func(w *sm90.Warp) { w.InitBarrier(op, bar, 1) },
		func(w *sm90.Warp) { w.Sleep(op, []sm90.Poll{{Barrier: bar, State: mbarrier.Parity(0)}}, true) },
		func(w *sm90.Warp) { w.InitBarrier(op, bar, 1) },
		func(w *sm90.Warp) { w.Print("gave up") },
	)
	result, err := r.Run(t.Context(), r.launch, sm90.Options{})
	require.NoError(t, err)
	assert.Empty(t, result.Findings)
	assert.Equal(t, "gave up", result.Output)
}

func TestLegalBarrierIdioms(t *testing.T) {
	for name, body := range map[string]func(*warp, sm90.Bulk){
		"parity 1 passes on a fresh barrier": func(w *warp, _ sm90.Bulk) { w.Wait(bar, 1) },
		"bytes land before their expect_tx": func(w *warp, b sm90.Bulk) {
			w.Bulk(b)
			w.Compute(5000)
			assert.False(t, w.Test(bar, 0))
			w.WaitState(bar, w.ArriveExpect(bar, b.Bytes))
		},
		"one expect_tx for each copy": func(w *warp, b sm90.Bulk) {
			for range 2 {
				w.Expect(bar, b.Bytes)
				w.Bulk(b)
				w.Compute(5000)
				b.Shared += 1024
			}
			w.WaitState(bar, w.Arrive(bar))
		},
		"complete_tx by hand": func(w *warp, _ sm90.Bulk) {
			w.ArriveExpect(bar, 64)
			w.Complete(bar, 64)
			w.Wait(bar, 0)
		},
		"inval, then init": func(w *warp, _ sm90.Bulk) {
			w.Arrive(bar)
			w.InvalidateBarrier(bar)
			w.InitBarrier(bar, 2)
			w.ArriveWith(sm90.Arrival{Barrier: bar, Count: 1, Drop: true})
			w.WaitState(bar, w.Arrive(bar))
			w.WaitState(bar, w.Arrive(bar))
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			b := plainLoad(r.alloc(256))
			r.clean(func(w *warp) {
				setUp(w, 1)
				w.Elect(func() { body(w, b) })
			})
		})
	}
}

func TestRemoteArrivalsAreCounted(t *testing.T) {
	result := newRig(t).shape(4, 32).clean(func(w *warp) {
		setUp(w, 4*32)
		w.Compute(1000 * w.Rank())
		w.Arrive(sm90.MapShared(bar, 0))
		if w.Rank() == 0 {
			w.Wait(bar, 0)
			assert.Greater(t, int64(w.Clock()), int64(3000))
		}
	})
	assert.EqualValues(t, 128, result.MBarrier.Barriers[0].Arrivals)
	assert.EqualValues(t, 1, result.MBarrier.Phases)
}

func TestNamedArrivalMustFollowTheRoundBefore(t *testing.T) {
	handOver := func(r *rig, slowWarp int, answered bool) func(*warp) {
		return func(w *warp) {
			for range 3 {
				if w.Index() == slowWarp {
					w.Compute(1000)
					w.Clock()
				}
				if w.Index() == 0 {
					r.mark()
					w.ArriveNamed(1, 64)
					if answered {
						w.SyncNamed(2, 64)
					}
				} else {
					w.SyncNamed(1, 64)
					if answered {
						w.ArriveNamed(2, 64)
					}
				}
			}
		}
	}
	for slowWarp := range 2 {
		r := newRig(t).shape(1, 64)
		r.finds(r.run(handOver(r, slowWarp, false)), sim.BarrierMisuse, "barrier 1 again")
		r = newRig(t).shape(1, 64)
		r.clean(handOver(r, slowWarp, true))
	}
}

// FlashAttention-3's warpgroups take turns, and the first gives itself the first turn.
func TestWarpgroupMayArriveAndSyncInOneRound(t *testing.T) {
	var turns []int
	newRig(t).shape(1, 256).clean(func(w *warp) {
		group := w.Index() / 4
		if group == 0 {
			w.ArriveNamed(1, 256)
		}
		for range 3 {
			w.Compute(100 * w.Index())
			w.SyncNamed(1+group, 256)
			w.Clock()
			if w.Index()%4 == 0 {
				turns = append(turns, group)
			}
			w.ArriveNamed(2-group, 256)
		}
	})
	assert.Equal(t, []int{0, 1, 0, 1, 0, 1}, turns)
}

func TestProducerThatStartsAtParityZeroIsBlamed(t *testing.T) {
	r := newRig(t).shape(1, 96)
	result := r.run(func(w *warp) {
		w.Leader(func() { w.InitBarrier(bar2, 64) })
		setUp(w, 1)
		if w.Index() < 2 {
			w.Wait(bar, 0)
			return
		}
		r.mark()
		w.Wait(bar2, 0)
	})
	assert.Contains(t, r.finds(result, sim.Deadlock, "empty").Fix, "parity 1")
}

func TestASecondInvalIsAWarningUnderStrictOnly(t *testing.T) {
	write := func(_ *rig, broken bool) func(*warp) {
		return func(w *warp) {
			setUp(w, 1)
			w.Leader(func() {
				w.InvalidateBarrier(bar)
				if !broken {
					w.InitBarrier(bar, 1)
				}
				w.Label("again")
				w.InvalidateBarrier(bar)
			})
		}
	}
	result := story{strict: true, write: write, code: sim.BarrierMisuse, severity: sim.Warning, at: "again", words: []string{"full a second time"}}.tell(t)
	assert.True(t, result.Time.Finished)
	newRig(t).clean(write(nil, true))
}
