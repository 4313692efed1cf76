package sm90_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/tma"
	"github.com/hopsim/hopsim/workloads/kernel"
)

// Each test is a publicly reported mistake, cut down. The numbers are this project's own.

// halves gives a map of f16 rows of 64.
func (r *rig) halves(rows uint64, boxRows uint32) uint64 {
	return r.tensorMap(tma.Map{Type: tma.TypeF16, Address: r.alloc(128 * int64(rows)).Address, Dims: []uint64{64, rows}, StridesBytes: []uint64{128}, Box: []uint32{64, boxRows}})
}

// github.com/mirage-project/mirage/pull/705
func TestExpectCountsOnlyTheUsefulRows(t *testing.T) {
	story{
		write: func(r *rig, broken bool) func(*warp) {
			b := tensorCopy(r.halves(8, 16), 0, 0)
			return func(w *warp) {
				setUp(w, 1)
				load(w, b, pick(broken, 1024, 2048))
				await(w, "wait", bar, 0)
			}
		},
		code: sim.TxMismatch, at: "expect",
		words: []string{"expects 1024 bytes but is sent 2048: a surplus of 1024", "<load> this line sends 2048", "expect 2048 bytes, or shrink the copies to 1024", "zero-filled rows"},
	}.tell(t)
}

// github.com/NVIDIA/cutlass/issues/1748
func TestOneOfTwoLoadsIsRemoved(t *testing.T) {
	story{
		write: func(r *rig, broken bool) func(*warp) {
			a := tensorCopy(r.halves(128, 128), 0, 0)
			b := a
			b.Shared += 16384
			return func(w *warp) {
				setUp(w, 1)
				load(w, a, 32768)
				if !broken {
					w.Elect(func() { w.Bulk(b) })
				}
				await(w, "wait", bar, 0)
			}
		},
		code: sim.Deadlock, at: "wait",
		words: []string{"phase 0 with no arrivals missing and 16384 bytes missing", "nothing is in flight", "the gap is exactly one box"},
	}.tell(t)
}

// github.com/tile-ai/tilelang/pull/3087
func TestRingParityOnASingleBarrier(t *testing.T) {
	result := story{
		threads: 64,
		write: func(r *rig, broken bool) func(*warp) {
			return func(w *warp) {
				w.Leader(func() { w.InitBarrier(bar, 32); w.InitBarrier(bar2, 32) })
				w.SyncThreads()
				buffer := kernel.Shared(4, every(tile, 4))
				for k := range 6 {
					if w.Index() == 0 {
						writeWords(w, "fill", buffer, 100*k)
						w.Arrive(bar)
						await(w, "wait until used", bar2, pick(broken, k/3%2, k%2))
					} else {
						await(w, "wait until full", bar, k%2)
						readWords(w, "use", buffer)
						w.Arrive(bar2)
					}
				}
			}
		},
		code: sim.MissedPhase, at: "wait until used",
	}.tell(t)
	assert.Equal(t, "wait until used", result.Findings[0].Text, spell(result.Findings...))
	assert.Contains(t, spell(result.Findings[0]), "parity k & 1, here 1")
	assert.Contains(t, spell(result.Findings...), "error race")
}

// github.com/NVIDIA/cutlass/issues/2364
func TestBarrierIsNeverInitialised(t *testing.T) {
	story{
		threads: 128,
		write: func(_ *rig, broken bool) func(*warp) {
			return func(w *warp) {
				w.Label("expect")
				w.Leader(func() {
					if !broken {
						w.InitBarrier(bar, 1)
					}
					w.ArriveExpect(bar, 1)
				})
			}
		},
		code: sim.BarrierMisuse, at: "expect", words: []string{"full (shared address 0x400), which is not initialised"},
	}.tell(t)
}

// pairedRing is a two-stage ring in clusters of two, in which each CTA multicasts half of every stage.
// Warp 0 loads, and warp 1 reads and then frees the stage in both CTAs, at the default scope.
func pairedRing(r *rig, steps func(*warp) int, tail bool) func(*warp) {
	r.nameRing()
	in := r.alloc(128).Address
	return func(w *warp) {
		setUpRing(w, 2, 2)
		n := steps(w)
		for k := range n + 2 {
			s, parity := uint32(k%2), k/2&1
			switch {
			case w.Index() == 0 && (k < n || tail):
				await(w, "wait until empty", emptyRing+8*s, parity^1)
				if k < n {
					load(w, sm90.Bulk{Shared: tile + 256*s + 128*uint32(w.Rank()), Barrier: fullRing + 8*s, Global: in, Bytes: 128, Multicast: true, Mask: 0b11}, 256)
				}
			case w.Index() == 1 && k < n:
				if !w.Test(fullRing+8*s, parity) {
					await(w, "wait until full", fullRing+8*s, parity)
				}
				readWords(w, "use", kernel.Shared(8, every(uint64(tile+256*s), 8)))
				w.SyncWarp()
				for rank := range 2 {
					w.If(1<<rank, func() { r.arriveAs(w, sm90.MapShared(emptyRing+8*s, rank), sm90.Release, sm90.CTAScope) })
				}
			}
		}
	}
}

// github.com/deepseek-ai/DeepGEMM/pull/429: of two groups of 121 tiles, one pair of CTAs has a tile of each.
func TestPartnersRunDifferentTripCounts(t *testing.T) {
	r := newRig(t).shape(2, 64)
	run := func(firstGroup int) *sm90.Result {
		body := pairedRing(r, func(w *warp) int { return pick(w.CTA()[0] < firstGroup, 6, 4) }, true)
		return r.run(body)
	}
	r.launch.Grid[0] = 122
	assert.Empty(t, run(120).Findings)
	findings := run(121).Findings
	for _, code := range []sim.Code{sim.TxMismatch, sim.Deadlock} {
		assert.Equal(t, code, findings[0].Code)
		assert.Contains(t, spell(findings[0]), "<expect> trip counts differ in cluster 60: rank 0 has arrived here 6 times, but rank 1 only 4; "+
			"the first unmatched arrival is number 5, in phase 2 of full[0]")
		findings = findings[1:]
	}
}

// github.com/NVIDIA/cutlass/issues/3658
func TestMaskNamesACTAThatDoesNotExist(t *testing.T) {
	story{
		ctas: 2,
		write: func(r *rig, broken bool) func(*warp) {
			b := plainLoad(r.alloc(128))
			b.Multicast, b.Mask = true, pick[uint16](broken, 0b111, 0b11)
			return func(w *warp) { w.Label("load"); receive(w, b, 128) }
		},
		code: sim.MulticastMask, at: "load", words: []string{"sets bit 2", "ranks 0 to 1", "the largest valid mask is 0b11"},
	}.tell(t)
	story{
		ctas: 2,
		write: func(_ *rig, broken bool) func(*warp) {
			return func(w *warp) {
				setUp(w, 2)
				w.Label("arrive")
				for rank := range pick(broken, 3, 2) {
					w.Elect(func() { w.Arrive(sm90.MapShared(bar, rank)) })
				}
				await(w, "wait", bar, 0)
			}
		},
		code: sim.OutOfBounds, at: "arrive", words: []string{"names rank 2", "ranks 0 to 1"},
	}.tell(t)
}

// github.com/NVIDIA/cutlass/issues/851 and github.com/facebookexperimental/triton/pull/908
func TestWhoExpectsHowManyBytesUnderMulticast(t *testing.T) {
	// In a cluster of 2x2, each CTA sends half of A to its column and half of B to its row.
	twoByTwo := func(r *rig, expect func(rank int) int) func(*warp) {
		a := tensorCopy(r.halves(64, 64), 0, 0)
		a.Multicast = true
		return func(w *warp) {
			setUp(w, 1)
			a, b, x, y := a, a, w.Rank()%2, w.Rank()/2
			a.Shared, a.Mask = tile+8192*uint32(y), 0b0101<<x
			b.Shared, b.Mask = tile+8192*uint32(2+x), 0b0011<<(2*y)
			w.Elect(func() {
				w.Label("expect")
				if expect(w.Rank()) > 0 {
					w.ArriveExpect(bar, expect(w.Rank()))
				}
				w.Bulk(a)
				w.Bulk(b)
			})
			await(w, "wait", bar, 0)
			w.SyncCluster()
		}
	}
	result := story{
		ctas: 4,
		write: func(r *rig, broken bool) func(*warp) {
			return twoByTwo(r, func(int) int { return pick(broken, 16384, 32768) })
		},
		code: sim.TxMismatch, at: "expect",
		words: []string{"to rank 0    16384    8192    8192       0   32768     16384", "to rank 3        0    8192    8192   16384   32768     16384", "expect 32768 bytes"},
	}.tell(t)
	assert.Equal(t, []int64{65536, 131072}, []int64{result.Bytes.GlobalRead, result.MBarrier.CompletedBytes})
	assert.Equal(t, []int64{8192, 16384, 0, 8192}, result.MBarrier.SentBytes[1])
	story{
		ctas: 4,
		write: func(r *rig, broken bool) func(*warp) {
			return twoByTwo(r, func(rank int) int { return pick(broken && rank%2 == 1, 0, 32768) })
		},
		code: sim.Deadlock, at: "wait",
		words: []string{"(rank 1 of cluster 0) is stuck", "to rank 3        0    8192    8192   16384   32768         0  never armed", "each receiver arms its own barrier"},
	}.tell(t)
}

// github.com/inclusionAI/humming/pull/56
func TestMulticastLandsOnAPeersEpilogue(t *testing.T) {
	result := story{
		ctas: 2,
		write: func(r *rig, broken bool) func(*warp) {
			r.launch.Variables = []sm90.Variable{{Name: "full", Address: bar, Bytes: 8}, {Name: "stage", Address: tile, Bytes: 16384}, {Name: "epilogue", Address: tile, Bytes: 16384}}
			b := plainLoad(r.alloc(16384))
			b.Multicast, b.Mask = true, 0b11
			return func(w *warp) {
				setUp(w, 1)
				for k := range 2 {
					if w.Rank() == 0 {
						load(w, b, 16384)
					} else {
						w.Compute(3000) // The bytes land before their expect_tx, which is legal.
						w.Elect(func() { w.ArriveExpect(bar, 16384) })
					}
					await(w, "wait", bar, k)
					w.SyncCluster()
					writeWords(w, "epilogue", ownWords(w, tile), k)
					w.Fence(sm90.AsyncFence)
					pick(broken, w.SyncThreads, w.SyncCluster)()
				}
			}
		},
		code: sim.Race, at: "load", words: []string{"stage (aliased by epilogue)", "<epilogue>", "a wait in rank 0 until rank 1 is done"},
	}.tell(t)
	assert.Len(t, result.Findings, 1, spell(result.Findings...))
}

// github.com/MoonshotAI/FlashKDA/issues/24
func TestStoreAfterABarrierWithNoFence(t *testing.T) {
	story{
		threads: 128,
		write: func(r *rig, broken bool) func(*warp) {
			out := plainLoad(r.alloc(4096))
			return func(w *warp) {
				for i := range uint64(8) {
					writeWords(w, "fill", ownWords(w, tile+512*i), 0)
				}
				if !broken {
					w.Fence(sm90.AsyncFence)
				}
				w.SyncThreads()
				startStore(w, out)
				w.WaitBulkRead(0)
			}
		},
		code: sim.ProxyFence, at: "store", words: []string{"bytes 0-4095 of tile", "<fill>", "write, then fence.proxy.async, then the barrier, then the copy"},
	}.tell(t)
}

// github.com/deepseek-ai/DeepEP/pull/642. CUTLASS leaves the same fence out, so only a strict run speaks of it.
func TestSlotIsRefilledAfterThreadsReadIt(t *testing.T) {
	s := story{
		threads: 64, strict: true,
		write: func(r *rig, broken bool) func(*warp) {
			in := r.alloc(1024).Address
			return func(w *warp) {
				setUpRing(w, 2, 32)
				for k := range 4 {
					s := uint32(k % 2)
					if w.Index() == 0 {
						await(w, "wait until empty", emptyRing+8*s, k/2^1)
						load(w, sm90.Bulk{Shared: tile + 1024*s, Barrier: fullRing + 8*s, Global: in, Bytes: 1024}, 1024)
						continue
					}
					await(w, "wait until full", fullRing+8*s, k/2)
					readWords(w, "use", kernel.Shared(16, every(uint64(tile+1024*s), 32)))
					if !broken {
						w.Fence(sm90.AsyncFence)
					}
					w.Arrive(emptyRing + 8*s)
				}
			}
		},
		code: sim.ProxyFence, severity: sim.Warning, at: "load", words: []string{"<use>", "after a thread's read"},
	}
	assert.Len(t, s.tell(t).Findings, 1)
	r := newRig(t).shape(1, 64)
	r.clean(s.write(r, true))
}

// github.com/triton-lang/triton/issues/7385
func TestInnerCoordinateIsMisalignedInOneBlock(t *testing.T) {
	story{
		write: func(r *rig, broken bool) func(*warp) {
			r.launch.Grid[0] = 10
			m := r.tensorMap(tma.Map{Type: tma.TypeF16, Address: r.alloc(1024).Address, Dims: []uint64{512}, Box: []uint32{64}})
			return func(w *warp) {
				setUp(w, 1)
				load(w, tensorCopy(m, int32(w.CTA()[0]/9*pick(broken, 130, 128))), 128)
				w.Wait(bar, 0)
			}
		},
		code: sim.Misaligned, at: "load", words: []string{"CTA 9", "byte 260", "remainder is 4", "nearest legal coordinates are 128 and 136"},
	}.tell(t)
}

// storeTile fills 16 KiB of tile by a load, and stores from it.
func storeTile(r *rig, b sm90.Bulk) func(*warp) {
	in := plainLoad(r.put(pattern(16384)))
	return func(w *warp) {
		receive(w, in, in.Bytes)
		startStore(w, b)
		w.WaitBulkRead(0)
	}
}

// github.com/tile-ai/tilelang/issues/2525
func TestBulkSizeIsNoMultipleOf16(t *testing.T) {
	story{
		write: func(r *rig, broken bool) func(*warp) {
			return storeTile(r, plainLoad(r.alloc(pick[int64](broken, 252, 240))))
		},
		code: sim.Misaligned, at: "store", words: []string{"loses its last 12 bytes, 240..251", "copy 240 bytes"},
	}.tell(t)
}

// github.com/triton-lang/triton/issues/11583
func TestStoreWritesPastTheTensorsEdge(t *testing.T) {
	for _, c := range []struct {
		t                 tma.DataType
		wrong, right, end int
		words             string
	}{{tma.TypeU8, 466, 464, 480, "448 bytes outside"}, {tma.TypeU16, 470, 472, 472, "128 bytes outside"}, {tma.TypeU32, 466, 468, 468, "256 bytes outside"}} {
		size := c.t.Size()
		var row func() []byte
		story{
			write: func(r *rig, broken bool) func(*warp) {
				out := r.alloc(int64(32 * 512 * size))
				row = func() []byte { return contents(out)[:512*size] }
				m := tma.Map{Type: c.t, Address: out.Address, Dims: []uint64{uint64(pick(broken, c.wrong, c.right)), 32}, StridesBytes: []uint64{uint64(512 * size)}, Box: []uint32{128, 32}}
				return storeTile(r, tensorCopy(r.tensorMap(m), 384, 0))
			},
			code: sim.StoreOverrun, severity: sim.Warning, at: "store", words: []string{c.words},
		}.tell(t)
		assert.Equal(t, append(pattern((c.end-384)*size), make([]byte, (512-c.end)*size)...), row()[384*size:])
	}
}

// github.com/JuliaParallel/rodinia/issues/12
func TestHaloIsLoadedBeforeItIsGuarded(t *testing.T) {
	story{
		write: func(r *rig, broken bool) func(*warp) {
			r.launch.Grid, r.launch.Block = sm90.Dim3{4, 4}, sm90.Dim3{16}
			in := r.alloc(4 * 4096).Address
			return func(w *warp) {
				first := 1024*w.CTA()[1] + 16*w.CTA()[0]
				for _, i := range []int{first - 64, first + 1024} {
					if broken || i >= 0 && i < 4096 {
						readWords(w, "halo", kernel.Global(4, every(in+uint64(4*i), 4)))
					}
				}
			}
		},
		code: sim.OutOfBounds, at: "halo", words: []string{"4-byte elements -64..-1 and 4096..4159 of buf, which has 0..4095", "guard the access"},
	}.tell(t)
}
