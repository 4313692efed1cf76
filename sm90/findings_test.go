package sm90_test

import (
	"fmt"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sim/dtype"
	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/tma"
	"github.com/hopsim/hopsim/workloads/kernel"
)

// mistake is a kernel of one line, and what must be reported on that line.
type mistake struct {
	code  sim.Code
	words string
	body  func(*warp)
	line  int
}

func gives(code sim.Code, words string, body func(*warp)) mistake {
	_, _, line, _ := runtime.Caller(1)
	return mistake{code, words, body, line}
}

// Thread 0 of a cluster of two makes each mistake, with bar set up for one arrival.
func TestMistakesAreFoundOnTheirLine(t *testing.T) {
	r := newRig(t).shape(2, 32)
	g, big := r.alloc(4096).Address, r.alloc(40<<30).Address
	rows := r.tensorMap(tma.Map{Type: tma.TypeU8, Address: g, Dims: []uint64{466, 4}, StridesBytes: []uint64{512}, Box: []uint32{32, 2}})
	tooLong := r.tensorMap(tma.Map{Type: tma.TypeU8, Address: g, Dims: []uint64{8192}, Box: []uint32{32}})
	var v kernel.Value
	global := func(address uint64) kernel.Ref { return kernel.Global(4, every(address, 0)) }
	shared := func(address uint64) kernel.Ref { return kernel.Shared(8, every(address, 0)) }
	load := func(to uint32, from uint64, bytes int) sm90.Bulk {
		return sm90.Bulk{Shared: to, Barrier: bar, Global: from, Bytes: bytes}
	}
	multicast := func(mask uint16) sm90.Bulk {
		return sm90.Bulk{Shared: tile, Barrier: bar, Global: g, Bytes: 16, Multicast: true, Mask: mask}
	}
	store := func(b sm90.Bulk) sm90.Bulk { b.Kind = sm90.BulkStore; return b }
	floatMax := store(sm90.Bulk{Shared: tile, Global: g, Bytes: 16, Reduce: dtype.Max, Type: dtype.F32})
	peerBar := sm90.MapShared(bar, 1)
	for _, m := range []mistake{
		gives(sim.Misaligned, "byte 2 of buf must be aligned to 4", func(w *warp) { w.Load(&v, global(g+2)) }),
		gives(sim.Misaligned, "tile+4 must be aligned to 8", func(w *warp) { w.Store(shared(tile+4), &v) }),
		gives(sim.Misaligned, "aligned to 4", func(w *warp) { w.CopyAsync(every(tile+2, 0), global(g), nil) }),
		gives(sim.Misaligned, "aligned to 8", func(w *warp) { w.InitBarrier(tile+4, 1) }),
		gives(sim.Misaligned, "byte 8 of buf must be aligned to 16", func(w *warp) { w.Bulk(load(tile, g+8, 16)) }),
		gives(sim.Misaligned, "24 bytes is not a multiple of 16", func(w *warp) { w.Bulk(load(tile, g, 24)) }),
		gives(sim.Misaligned, "aligned to 128", func(w *warp) { w.Bulk(sm90.Bulk{Shared: tile + 16, Barrier: bar, Map: rows, Rank: 2}) }),
		gives(sim.Misaligned, "16", func(w *warp) { w.Bulk(tensorCopy(rows, 3, 0)) }),

		gives(sim.OutOfBounds, "byte 4096 of buf lies outside its 4096", func(w *warp) { w.Store(global(g+4096), &v) }),
		gives(sim.OutOfBounds, "byte -4 of buf", func(w *warp) { w.Load(&v, global(g-4)) }),
		gives(sim.OutOfBounds, "null pointer", func(w *warp) { w.Load(&v, global(0)) }),
		gives(sim.OutOfBounds, "32-bit index wrapped on the way to byte 8589934592", func(w *warp) { w.Load(&v, global(big-4<<31)) }),
		gives(sim.OutOfBounds, "lies outside its 42949672960", func(w *warp) { w.Load(&v, global(big+40<<30)) }),
		gives(sim.OutOfBounds, "byte 40960 of shared memory", func(w *warp) { w.Load(&v, shared(bar+sharedBytes)) }),
		gives(sim.OutOfBounds, "byte -8 of shared memory", func(w *warp) { w.Load(&v, shared(bar-8)) }),
		gives(sim.OutOfBounds, "names rank 2", func(w *warp) { w.Load(&v, shared(remote(tile, 2))) }),
		gives(sim.OutOfBounds, "src-size of 5", func(w *warp) { w.CopyAsync(every(tile, 0), global(g), func(int) int { return 5 }) }),
		gives(sim.OutOfBounds, "bulk load of 8192 bytes", func(w *warp) { w.Bulk(load(tile, g, 8192)) }),
		gives(sim.OutOfBounds, "of shared memory", func(w *warp) { w.Bulk(load(sharedBytes, g, 2048)) }),
		gives(sim.OutOfBounds, "byte 4096 of buf", func(w *warp) { w.Bulk(tensorCopy(tooLong, 4096)) }),

		gives(sim.MulticastMask, "empty", func(w *warp) { w.Bulk(multicast(0)) }),
		gives(sim.MulticastMask, "sets bit 2", func(w *warp) { w.Bulk(multicast(0b101)) }),
		gives(sim.MulticastMask, "sets bit 3", func(w *warp) { w.Bulk(multicast(0b1000)) }),

		gives(sim.BarrierMisuse, "not initialised", func(w *warp) { w.Wait(bar2, 0) }),
		gives(sim.BarrierMisuse, "not initialised", func(w *warp) { w.InvalidateBarrier(bar); w.Bulk(load(tile, g, 16)) }),
		gives(sim.BarrierMisuse, "not initialised", func(w *warp) { w.InvalidateBarrier(bar2) }),
		gives(sim.BarrierMisuse, "yet in rank 1", func(w *warp) { w.Arrive(sm90.MapShared(bar2, 1)) }),
		gives(sim.BarrierMisuse, "count is 0", func(w *warp) { w.InitBarrier(bar2, 0) }),
		gives(sim.BarrierMisuse, "initialised again", func(w *warp) { w.Expect(bar, 16); w.InitBarrier(bar, 1) }),
		gives(sim.BarrierMisuse, "too many arrivals", func(w *warp) { w.ArriveExpect(bar, 16); w.Arrive(bar) }),
		gives(sim.BarrierMisuse, "before any wait", func(w *warp) { w.Arrive(bar); w.Arrive(bar); w.Test(bar, 1) }),
		gives(sim.BarrierMisuse, "state of phase 0", func(w *warp) { s := w.Arrive(bar); w.Wait(bar, 0); w.Arrive(bar); w.WaitState(bar, s) }),
		gives(sim.BarrierMisuse, "1048576", func(w *warp) { w.Expect(bar, 1<<20) }),
		gives(sim.BarrierMisuse, "own CTA", func(w *warp) { w.Wait(peerBar, 0) }),
		gives(sim.BarrierMisuse, "own CTA", func(w *warp) { w.InitBarrier(peerBar, 1) }),
		gives(sim.BarrierMisuse, "own CTA", func(w *warp) { w.InvalidateBarrier(peerBar) }),
		gives(sim.BarrierMisuse, "barrier in rank 0", func(w *warp) { w.Bulk(load(sm90.MapShared(tile, 1), g, 16)) }),
		gives(sim.BarrierMisuse, "barrier in rank 1", func(w *warp) { w.StoreAsync(shared(tile), &v, peerBar) }),
		gives(sim.BarrierMisuse, "barrier 16", func(w *warp) { w.SyncNamed(16, 32) }),
		gives(sim.BarrierMisuse, "for 48 threads", func(w *warp) { w.SyncNamed(1, 48) }),
		gives(sim.BarrierMisuse, "twice", func(w *warp) { w.ClusterArrive(sm90.Relaxed); w.ClusterArrive(sm90.Relaxed) }),

		gives(sim.TxMismatch, "expects 0 bytes but is sent 16", func(w *warp) { w.Arrive(bar); w.Bulk(load(tile, g, 16)); w.Wait(bar, 0) }),
		gives(sim.Deadlock, "full in CTA 0 (rank 0 of cluster 0) is stuck in phase 1", func(w *warp) { w.Arrive(bar); w.Wait(bar, 0); w.Wait(bar, 1) }),
		gives(sim.Deadlock, "barrier 0 in CTA 0 (rank 0 of cluster 0) has 1 of the 32", func(w *warp) { w.SyncThreads() }),
		gives(sim.StoreOverrun, "28 bytes outside", func(w *warp) { w.Bulk(store(tensorCopy(rows, 448, 0))) }),
		gives(sim.OutOfBounds, "-1", func(w *warp) { w.Bulk(store(tensorCopy(rows, 0, -1))) }),
		gives(sim.TensorMap, "rank 2", func(w *warp) { w.Bulk(tensorCopy(rows, 0)) }),
		gives(sim.TensorMap, "not a valid tensor map", func(w *warp) { w.Bulk(tensorCopy(big, 0)) }),
		gives(sim.WarpSync, "whole warp", func(w *warp) { w.LoadMatrix(&v, 1, false, every(tile, 16)) }),
		gives(sim.Trap, "f32", func(w *warp) { w.Bulk(floatMax) }),
	} {
		t.Run(fmt.Sprint(m.code, "-", m.line), func(t *testing.T) {
			r.t, r.line = t, m.line
			r.finds(r.run(func(w *warp) {
				setUp(w, 1)
				if w.Rank() == 0 {
					w.Elect(func() { m.body(w) })
				}
				w.SyncCluster()
			}), m.code, m.words)
		})
	}
}

func TestBadLanesAreCountedAndTheRestRun(t *testing.T) {
	r := newRig(t)
	out := r.alloc(8)
	result := r.run(func(w *warp) {
		w.If(0b111, func() { w.Store(kernel.Shared(4, every(tile, 1<<31)), laneValues(0)) })
		w.Store(kernel.Global(4, every(out.Address, 4)), laneValues(7))
	})
	assert.True(t, result.Time.Finished)
	assert.Equal(t, []int64{1, 30}, []int64{result.Findings[0].Count, result.Findings[1].Count})
	assert.Equal(t, words(7, 8), contents(out))
}

func TestDeadlockNamesWhatIsMissing(t *testing.T) {
	r := newRig(t).shape(1, 64)
	r.launch.Grid[0] = 1000
	b := plainLoad(r.alloc(256))
	result := r.run(func(w *warp) {
		setUp(w, 3)
		w.Leader(func() {
			w.ArriveExpect(bar, 384)
			w.Bulk(b)
			r.mark()
			w.Wait(bar, 0)
		})
		w.SyncThreads()
	})
	f := r.finds(result, sim.Deadlock, "full in CTA 0", "phase 0", "2 of 3 arrivals missing", "128 bytes missing (384 expected, 256 delivered)")
	assert.Contains(t, fmt.Sprint(f.Related), "findings_test.go")
	assert.Contains(t, f.Related[1].Message, "threads 32-63")
	// Five CTAs of 41 KiB fit each of the 132 SMs.
	assert.Contains(t, f.Details, "660 of 1000 CTAs cannot proceed, and 340 never start")
	assert.False(t, result.Time.Finished)
}

// Too small an expect_tx either meets the end of a piece and completes the phase early, or hangs.
func TestSurplusBytesAreFoundWhetherOrNotTheyHang(t *testing.T) {
	for expected, finishes := range map[int]bool{4096: true, 4000: false} {
		r := newRig(t)
		b := plainLoad(r.alloc(8192))
		result := r.run(func(w *warp) {
			setUp(w, 1)
			w.Elect(func() {
				r.mark()
				w.ArriveExpect(bar, expected)
				w.Bulk(b)
			})
			w.Wait(bar, 0)
		})
		f := r.finds(result, sim.TxMismatch, fmt.Sprintf("expects %d bytes but is sent 8192", expected))
		assert.Equal(t, r.line+1, f.Related[0].Line)
		assert.Equal(t, finishes, result.Time.Finished)
	}
}

func TestNamedBarrierWithTwoCounts(t *testing.T) {
	r := newRig(t).shape(1, 128)
	r.finds(r.run(func(w *warp) {
		r.mark()
		w.SyncNamed(1, 64+32*w.Index())
	}), sim.BarrierMisuse, "for 96 threads", "for 64 threads")
}

func TestStoreAsyncNeedsACluster(t *testing.T) {
	r := newRig(t)
	r.finds(r.run(func(w *warp) {
		setUp(w, 1)
		r.mark()
		w.StoreAsync(kernel.Shared(4, every(tile, 4)), laneValues(0), bar)
	}), sim.Trap, "more than one CTA")
}

func TestWrongMaskGivesBothTheHangAndTheStrayBytes(t *testing.T) {
	r := newRig(t).shape(2, 32)
	b := plainLoad(r.alloc(256))
	b.Multicast, b.Mask = true, 0b10
	result := r.run(func(w *warp) {
		setUp(w, 1)
		if w.Rank() == 0 {
			r.mark()
			w.Elect(func() { w.ArriveExpect(bar, 256); w.Bulk(b); w.Wait(bar, 0) })
		}
	})
	assert.Contains(t, r.finds(result, sim.Deadlock, "256 bytes missing").Fix, "in its mask")
	r.finds(result, sim.TxMismatch, "rank 1", "expects 0 bytes but is sent 256")
}
