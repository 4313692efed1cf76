package sm90_test

import (
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sim/dtype"
	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/workloads/kernel"
)

// Each mended kernel here is an idiom of real code, and each broken one is that idiom with a part left out.

// The ring also has CUTLASS's relaxed cluster barrier, its peek before a wait, and its remote release at .cta scope.
func TestProducerTailStandsForAClosingClusterBarrier(t *testing.T) {
	story{ctas: 2, threads: 64, code: sim.ClusterLifetime, at: "arrive", write: func(r *rig, broken bool) func(*warp) {
		return pairedRing(r, func(*warp) int { return 7 }, !broken)
	}}.tell(t)
}

// Two consumers take turns of three steps, so each misses phases that only the order barrier tells it of.
func TestPingPongConsumers(t *testing.T) {
	const stepsPerTile, tiles = 3, 4
	story{threads: 96, code: sim.MissedPhase, write: func(r *rig, broken bool) func(*warp) {
		in := r.alloc(128).Address
		return func(w *warp) {
			w.Leader(func() { w.InitBarrier(bar, 32); w.InitBarrier(bar2, 32) })
			setUpRing(w, 2, 32)
			me := w.Index() - 1
			for k := range stepsPerTile * tiles {
				s, turn := uint32(k%2), k/stepsPerTile
				if me < 0 {
					w.Elect(func() { await(w, "wait until empty", emptyRing+8*s, k/2&1^1) })
					load(w, sm90.Bulk{Shared: tile + 128*s, Barrier: fullRing + 8*s, Global: in, Bytes: 128}, 128)
				} else if turn%2 == me {
					if k%stepsPerTile == 0 && !broken {
						await(w, "wait for the turn", bar+8*uint32(me), turn/2&1^(1-me))
					}
					await(w, "wait until full", fullRing+8*s, k/2&1)
					readWords(w, "use", kernel.Shared(4, every(uint64(tile+128*s), 4)))
					w.Arrive(emptyRing + 8*s)
					if k%stepsPerTile == stepsPerTile-1 {
						w.Arrive(bar + 8*uint32(1-me))
					}
				}
			}
		}
	}}.tell(t)
}

func TestThreadsMayStoreOneValueToOneAddress(t *testing.T) {
	for name, value := range map[string]func(w *warp, lane int) int{
		"lanes differ": func(_ *warp, lane int) int { return lane },
		"warps differ": func(w *warp, _ int) int { return w.Index() },
	} {
		t.Run(name, func(t *testing.T) {
			story{threads: 128, code: sim.Race, at: "store", write: func(_ *rig, broken bool) func(*warp) {
				return func(w *warp) {
					var v kernel.Value
					for l := range 32 {
						v.SetUint32(l, uint32(7+pick(broken, value(w, l), 0)))
					}
					w.Label("store")
					w.Store(kernel.Shared(4, every(tile, 0)), &v)
					readWords(w, "read back", kernel.Shared(4, every(tile, 0)))
				}
			}}.tell(t)
		})
	}
}

func TestLockNeedsAFenceOnEachSide(t *testing.T) {
	for _, left := range []int{0, 1} {
		story{threads: 128, code: sim.Race, at: "add", words: []string{"the operations between the two are relaxed"}, write: func(_ *rig, broken bool) func(*warp) {
			return func(w *warp) {
				exchange := func(x int) uint32 {
					v := laneValues(x)
					w.Atomic(dtype.Exch, dtype.U32, kernel.Shared(4, every(tile, 0)), v)
					w.Compute(50, v)
					return v.Uint32(0)
				}
				fence := func(side int) {
					if !broken || side != left {
						w.Fence(sm90.MemoryFence)
					}
				}
				w.Leader(func() { poke(w, tile, make([]byte, 16)) })
				w.SyncThreads()
				w.Elect(func() {
					for w.Label("lock"); exchange(1) != 0; {
					}
					fence(0)
					sum := kernel.Shared(4, every(tile+4, 0))
					writeWords(w, "add", sum, int(readWords(w, "add", sum).Uint32(0))+1)
					fence(1)
					exchange(0)
				})
			}
		}}.tell(t)
	}
}

func TestCpAsyncPipelineOnBarriers(t *testing.T) {
	story{threads: 64, code: sim.Race, at: "copy", words: []string{"cp.async"}, write: func(r *rig, broken bool) func(*warp) {
		in := kernel.Global(4, every(r.alloc(128).Address, 4))
		return func(w *warp) {
			w.Leader(func() { w.InitBarrier(bar, 32); w.InitBarrier(bar2, 32) })
			w.SyncThreads()
			for k := range 5 {
				if w.Index() == 1 {
					await(w, "wait until full", bar, k&1)
					readWords(w, "use", kernel.Shared(4, every(tile+124, -4)))
					w.Arrive(bar2)
					continue
				}
				await(w, "wait until empty", bar2, k&1^1)
				w.Label("copy")
				w.CopyAsync(every(tile, 4), in, nil)
				if broken {
					w.Arrive(bar)
				} else {
					w.ArriveAfterCopies(bar, true)
				}
			}
		}
	}}.tell(t)
}

func TestCpAsyncWaitSpeaksForItsOwnThread(t *testing.T) {
	story{code: sim.Race, at: "copy", words: []string{"speaks for that thread only"}, write: func(r *rig, broken bool) func(*warp) {
		in := kernel.Global(4, every(r.alloc(128).Address, 4))
		return func(w *warp) {
			w.Label("copy")
			w.CopyAsync(every(tile, 4), in, nil)
			w.Commit(sm90.CpAsyncGroup)
			w.WaitGroup(sm90.CpAsyncGroup, 0)
			readWords(w, "use", kernel.Shared(4, pick(broken, every(tile+124, -4), every(tile, 4))))
		}
	}}.tell(t)
}

// Triton sets a barrier up for each load, and later keeps data in its bytes.
func TestBarrierIsInitialisedAgainAndThenReused(t *testing.T) {
	story{threads: 64, code: sim.BarrierMisuse, severity: sim.Warning, at: "reuse", words: []string{"live mbarrier"}, write: func(r *rig, broken bool) func(*warp) {
		b := plainLoad(r.alloc(256))
		return func(w *warp) {
			for range 3 {
				receive(w, b, 256)
				readWords(w, "use", ownWords(w, tile))
				w.SyncThreads()
				if !broken {
					w.Leader(func() { w.InvalidateBarrier(bar) })
				}
			}
			w.SyncThreads()
			writeWords(w, "reuse", ownWords(w, bar), 0)
		}
	}}.tell(t)
}

// Triton's warp specialisation initialises barriers that it never uses, in the bytes of a tile.
func TestUnusedBarrierMayBeOverwritten(t *testing.T) {
	story{threads: 64, code: sim.BarrierMisuse, words: []string{"have been overwritten"}, write: func(_ *rig, broken bool) func(*warp) {
		return func(w *warp) {
			setUp(w, 64)
			writeWords(w, "reuse", ownWords(w, bar), 0)
			w.SyncThreads()
			if broken {
				w.Arrive(bar)
			}
		}
	}}.tell(t)
}

// As with cuda::barrier, every thread arrives and waits by its token, and the copy may come before its expect_tx.
func TestTokenWaitOrdersOnlyWhatPrecedesTheArrival(t *testing.T) {
	story{threads: 64, code: sim.Race, at: "use", write: func(r *rig, broken bool) func(*warp) {
		b := plainLoad(r.alloc(256))
		b.Shared += 1024
		return func(w *warp) {
			setUp(w, 64)
			for k := range 4 {
				slot := uint64(tile + 256*(k%2))
				w.Leader(func() { w.Bulk(b); w.Expect(bar, 256) })
				if !broken {
					writeWords(w, "fill", ownWords(w, slot), k)
				}
				token := w.Arrive(bar)
				if broken {
					writeWords(w, "fill", ownWords(w, slot), k)
				}
				w.WaitState(bar, token)
				readWords(w, "use", kernel.Shared(4, every(slot+uint64(128*(1-w.Index())), 4)))
			}
		}
	}}.tell(t)
}

func TestOneLaneReleasesASlotForItsWarp(t *testing.T) {
	for severity, use := range map[sim.Severity]func(*warp){
		sim.Warning: func(w *warp) { readWords(w, "use", ownWords(w, tile)) },
		sim.Error:   func(w *warp) { writeWords(w, "use", ownWords(w, tile), 5) },
	} {
		story{threads: 64, code: sim.Race, severity: severity, at: "use", words: []string{"__syncwarp()"}, write: func(_ *rig, broken bool) func(*warp) {
			return func(w *warp) {
				writeWords(w, "fill", ownWords(w, tile), 0)
				setUp(w, 1)
				if w.Index() == 1 {
					w.Wait(bar, 0)
					writeWords(w, "refill", kernel.Shared(4, every(tile, 4)), 9)
					return
				}
				use(w)
				if !broken {
					w.SyncWarp()
				}
				w.Elect(func() { w.Arrive(bar) })
			}
		}}.tell(t)
	}
}

// Warp 1 is slow enough that every phase gets one arrival from each warp, but nothing makes that so.
func TestArrivalThatCanFallInTheWrongPhase(t *testing.T) {
	story{threads: 64, code: sim.MissedPhase, at: "arrive", words: []string{"can count for the wrong phase"}, write: func(_ *rig, broken bool) func(*warp) {
		return func(w *warp) {
			setUp(w, 64)
			for k := range 2 {
				w.Compute(100_000 * k * (1 - w.Index()))
				w.Label("arrive")
				w.Arrive(bar)
				if w.Index() == 1 || !broken {
					await(w, "wait", bar, k)
				}
			}
		}
	}}.tell(t)
}

func TestReadOfBytesThatNothingWrote(t *testing.T) {
	story{code: sim.Uninitialized, severity: sim.Warning, at: "use", words: []string{"tile"}, write: func(_ *rig, broken bool) func(*warp) {
		return func(w *warp) {
			writeWords(w, "fill", kernel.Shared(pick(broken, 2, 4), every(tile, 4)), 0)
			readWords(w, "use", ownWords(w, tile))
		}
	}}.tell(t)
}

func TestRepeatsAreOneFindingAndEveryCTAIsChecked(t *testing.T) {
	r := newRig(t)
	r.launch.Grid, r.launch.Block = sm90.Dim3{12_000}, sm90.Dim3{2}
	result := r.run(func(w *warp) {
		writeWords(w, "store", kernel.Shared(4, every(tile, pick(w.CTA()[0] < 2000, 4, 0))), 0)
	})
	assert.Len(t, result.Findings, 1)
	assert.EqualValues(t, 10_000, result.Findings[0].Count)
}

// liveBytes is how much the heap has grown when the last warp of a launch ends.
func liveBytes(r *rig, body func(*warp)) (grown int64) {
	heap := func() int64 {
		var m runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&m)
		return int64(m.HeapAlloc)
	}
	before, left := heap(), r.launch.Grid.Count()*r.launch.Block.Count()/32
	r.clean(func(w *warp) {
		body(w)
		left--
		if left == 0 {
			grown = heap() - before
		}
	})
	return grown
}

func TestCheckersMemoryFollowsResidentCTAs(t *testing.T) {
	measure := func(ctas, steps int) int64 {
		r := newRig(t).shape(1, 64)
		r.launch.Grid[0] = ctas
		return liveBytes(r, func(w *warp) {
			writeWords(w, "clear", ownWords(w, tile), 0)
			setUp(w, 1)
			var v kernel.Value
			for range steps {
				w.Atomic(dtype.Add, dtype.U32, kernel.Shared(4, every(tile, 0)), &v)
				w.Load(&v, kernel.Shared(4, every(tile+4, 4)))
				w.Compute(1, &v)
			}
		})
	}
	// 660 of these CTAs are resident at once.
	small, large, long := measure(1000, 1), measure(30_000, 1), measure(1, 30_000)
	t.Logf("live bytes: %d for 1,000 CTAs, %d for 30,000, %d for one that takes 30,000 steps", small, large, long)
	assert.Less(t, large, small*5/4)
	assert.Less(t, long, int64(2<<20))
}
