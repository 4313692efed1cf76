package sm90_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sim/dtype"
	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/tma"
	"github.com/hopsim/hopsim/workloads/kernel"
)

// The tests in this file pin the timing rules of the TMA unit.

// newTMAStopwatch has a barrier that expects some bytes in each CTA, and an HBM that adds no latency.
func newTMAStopwatch(t *testing.T, bytes int, edit func(*sm90.Preset)) *stopwatch {
	s := newStopwatch(t, func(p *sm90.Preset) {
		p.HBMNs = 0
		edit(p)
	})
	s.before = func(w *warp) {
		setUp(w, 1)
		w.Leader(func() { w.ArriveExpect(bar, bytes) })
	}
	return s
}

func (s *stopwatch) copyOf(kind sm90.BulkKind, bytes int) sm90.Bulk {
	return sm90.Bulk{Kind: kind, Shared: tile, Barrier: bar, Global: s.buffer, Bytes: bytes}
}

// mapOf describes the buffer as rows of 256 bytes.
func (s *stopwatch) mapOf(rowBytes, rows uint32, promotion tma.L2Promotion) uint64 {
	return s.tensorMap(tma.Map{
		Type: tma.TypeU8, Address: s.buffer, Dims: []uint64{256, 256}, StridesBytes: []uint64{256}, Box: []uint32{rowBytes, rows}, L2Promotion: promotion,
	})
}

// timeLoad has rank 0 start a copy, and every CTA wait for it.
func (s *stopwatch) timeLoad(b sm90.Bulk) times {
	return s.time(func(w *warp, _ *kernel.Value) {
		if w.Rank() == 0 {
			w.Elect(func() { w.Bulk(b) })
		}
		w.Wait(bar, 0)
	})
}

func TestTimingACopyStartsAfterItsSetUp(t *testing.T) {
	edit := func(p *sm90.Preset) { p.TMAStartCycles, p.TMATensorCycles, p.TMADescriptorCycles = 10, 20, 40 }
	s := newTMAStopwatch(t, 128, edit)
	wantCycles(t, 10+l2Latency+retest, s.timeLoad(s.copyOf(sm90.BulkLoad, 128)).warps, "plain")

	s = newTMAStopwatch(t, 128, edit)
	wantCycles(t, 10+20+40+l2Latency+retest, s.timeLoad(tensorCopy(s.mapOf(128, 1, 0), 0, 0)).warps, "tensor")

	s = newTMAStopwatch(t, 128, edit)
	tensorMap, arm := s.mapOf(128, 1, 0), s.before
	s.before = func(w *warp) {
		arm(w)
		s.warps[[2]int{0, 0}].PrefetchTensorMap(whole, tensorMap)
	}
	wantCycles(t, 10+20+l2Latency+retest, s.timeLoad(tensorCopy(tensorMap, 0, 0)).warps, "tensor, with its map prefetched")
}

func TestTimingTheUnitSendsAPieceEvery16Cycles(t *testing.T) {
	edit := func(p *sm90.Preset) { p.TMABytesPerCycle = 128 }
	s := newTMAStopwatch(t, 3*2048, edit)
	wantCycles(t, 2*16+l2Latency+retest, s.timeLoad(s.copyOf(sm90.BulkLoad, 3*2048)).warps, "three pieces of 2 KiB")

	s = newTMAStopwatch(t, 48*16, edit)
	wantCycles(t, 2*16+l2Latency+retest, s.timeLoad(tensorCopy(s.mapOf(16, 48, 0), 0, 0)).warps, "48 short rows take a cycle each")
}

func TestTimingABacklogHoldsBackTheNextPiece(t *testing.T) {
	s := newTMAStopwatch(t, 0, func(p *sm90.Preset) { p.TMABytesPerCycle, p.SMWriteBytesPerCycle, p.LSUQueueCycles = 128, 8, 100 })
	took := s.time(func(w *warp, _ *kernel.Value) {
		w.Elect(func() {
			w.Bulk(s.copyOf(sm90.BulkStore, 2*2048))
			w.Commit(sm90.BulkGroup)
			w.WaitBulkRead(0)
		})
	})
	// The first piece's 16th line leaves the port at 15 * 16. The second piece is read once that line is in the queue.
	wantCycles(t, 15*16-100, took.warps)
}

func TestTimingABoxOutsideItsTensorStillTakesTheWayToSharedMemory(t *testing.T) {
	s := newTMAStopwatch(t, 128, func(*sm90.Preset) {})
	wantCycles(t, sharedLatency+retest, s.timeLoad(tensorCopy(s.mapOf(128, 1, 0), 0, -1)).warps)
}

func TestTimingIssueOfTwoCopies(t *testing.T) {
	for name, c := range map[string]struct {
		edit func(*sm90.Preset)
		want sim.Cycles
	}{
		"a warp issues them some cycles apart": {func(p *sm90.Preset) { p.TMAIssueCycles = 50 }, 50 + 1},
		"a full queue stalls it for one copy":  {func(p *sm90.Preset) { p.TMAQueueCopies, p.TMABytesPerCycle = 1, 128 }, 1 + 4096/128},
	} {
		s := newTMAStopwatch(t, 0, c.edit)
		wantCycles(t, c.want, s.time(func(w *warp, _ *kernel.Value) {
			w.If(0b11, func() { w.Bulk(s.copyOf(sm90.BulkPrefetch, 4096)) })
		}).warps, name)
	}
}

// timeMulticast times 128 bytes that rank 0 of a cluster of two multicasts to the CTAs in mask.
func timeMulticast(t *testing.T, mask uint16, change func(*sm90.Preset)) sim.Cycles {
	s := newTMAStopwatch(t, 128, change)
	s.shape(2, 32)
	b := s.copyOf(sm90.BulkLoad, 128)
	b.Multicast, b.Mask = true, mask
	return s.time(func(w *warp, _ *kernel.Value) {
		if w.Rank() == 0 {
			w.Elect(func() { w.Bulk(b) })
		}
		if mask>>w.Rank()&1 != 0 {
			w.Wait(bar, 0)
		}
	}).warps
}

func TestTimingMulticastAddsLatencyIfItLeavesTheSM(t *testing.T) {
	for mask, want := range map[uint16]sim.Cycles{0b01: l2Latency, 0b10: l2Latency + 100, 0b11: l2Latency + 100} {
		got := timeMulticast(t, mask, func(p *sm90.Preset) { p.MulticastCycles = 100 })
		wantCycles(t, want+retest, got, "mask %#b", mask)
	}
}

func TestTimingAMulticastLeavesAtARateOfItsOwn(t *testing.T) {
	for mask, want := range map[uint16]sim.Cycles{0b01: l2Latency, 0b11: l2Latency + 64} {
		got := timeMulticast(t, mask, func(p *sm90.Preset) { p.MulticastBytesPerCycle = 2 })
		wantCycles(t, want+retest, got, "mask %#b", mask)
	}
}

func TestTimingMulticastQueuesAtEachReceiversPort(t *testing.T) {
	s := newTMAStopwatch(t, 128, func(p *sm90.Preset) { p.SMReadBytesPerCycle = 1 })
	s.shape(2, 32)
	b := s.copyOf(sm90.BulkLoad, 128)
	b.Multicast, b.Mask = true, 0b11
	took := s.time(func(w *warp, _ *kernel.Value) {
		if w.Rank() == 1 {
			w.Load(new(kernel.Value), kernel.Global(16, every(s.buffer+4096, 16)))
		} else {
			w.Compute(100)
			w.Elect(func() { w.Bulk(b) })
		}
		w.Wait(bar, 0)
	})
	// Rank 1's own load keeps its port busy for 512 cycles, and the sender's is idle.
	wantCycles(t, 512+l2Latency+retest, took.ranks[0])
}

func TestTimingATMAStoreIsReadThenWrittenAndExtendsTheLaunch(t *testing.T) {
	for name, c := range map[string]struct {
		wait func(*warp)
		want sim.Cycles
	}{
		"wait_group.read": {func(w *warp) { w.WaitBulkRead(0) }, 50},
		"wait_group":      {func(w *warp) { w.WaitGroup(sm90.BulkGroup, 0) }, 50 + writeLatency},
	} {
		s := newTMAStopwatch(t, 0, func(p *sm90.Preset) { p.TMAStartCycles = 50 })
		took := s.time(func(w *warp, _ *kernel.Value) {
			w.Elect(func() {
				w.Bulk(s.copyOf(sm90.BulkStore, 128))
				w.Commit(sm90.BulkGroup)
				c.wait(w)
			})
		})
		wantCycles(t, c.want, took.warps, name)
		// The warp then reads the clock and exits.
		wantCycles(t, max(50+writeLatency, c.want+2), took.launch, name)
	}
}

func TestTimingTMATakesTheBanksFromThreads(t *testing.T) {
	// The copy's 2 KiB are 16 wavefronts, and a thread's load comes right behind them.
	load := func(w *warp, v *kernel.Value) { w.Load(v, kernel.Shared(4, every(tile, 4))) }
	s := newTMAStopwatch(t, 2048, func(*sm90.Preset) {})
	wantCycles(t, l2Latency+16+sharedLatency, s.time(func(w *warp, v *kernel.Value) {
		w.Elect(func() { w.Bulk(s.copyOf(sm90.BulkLoad, 2048)) })
		w.Wait(bar, 0)
		load(w, v)
	}).warps, "as a load lands")

	s = newTMAStopwatch(t, 0, func(*sm90.Preset) {})
	wantCycles(t, 16+sharedLatency, s.time(func(w *warp, v *kernel.Value) {
		w.Elect(func() {
			w.Bulk(s.copyOf(sm90.BulkStore, 2048))
			w.Commit(sm90.BulkGroup)
			w.WaitBulkRead(0)
		})
		load(w, v)
	}).warps, "as a store reads")
}

func TestTimingL2PromotionFetchesTheRestOfTheLine(t *testing.T) {
	for promotion, want := range map[tma.L2Promotion]sim.Cycles{tma.L2PromotionNone: l2Latency + hbmLatency, tma.L2Promotion128B: l2Latency} {
		for _, kind := range []sm90.BulkKind{sm90.BulkLoad, sm90.BulkPrefetch} {
			s := newStopwatch(t, nil)
			firstSector := tensorCopy(s.mapOf(32, 1, promotion), 0, 0)
			firstSector.Kind = kind
			s.before = func(w *warp) {
				setUp(w, 1)
				w.Elect(func() {
					if kind == sm90.BulkLoad {
						w.ArriveExpect(bar, 32)
					}
					w.Bulk(firstSector)
				})
			}
			took := s.time(func(w *warp, v *kernel.Value) { w.Load(v, kernel.Global(1, every(s.buffer+96, 1))) })
			wantCycles(t, want, took.warps, "promotion %v, kind %v", promotion, kind)
		}
	}
}

func TestTimingAReductionFetchesItsLineAndReturns(t *testing.T) {
	s := newStopwatch(t, nil)
	b := s.copyOf(sm90.BulkStore, 128)
	b.Reduce, b.Type = dtype.Add, dtype.U32
	wantCycles(t, hbmLatency+l2Latency, s.time(func(w *warp, _ *kernel.Value) { send(w, b) }).warps)
}

// The store's two pieces leave at cycles 1000 and 1016, and the second reaches L2 half a round trip later.
func TestTimingAGPUFenceWaitsBehindTheBulkStoresThatHaveLeft(t *testing.T) {
	const sent, landed = 1016, 1016 + writeLatency
	fence := func(scope sm90.Scope) func(*sm90.Warp) {
		return func(w *sm90.Warp) {
			w.Fence(sm90.Op{Lanes: whole.Lanes, Semantics: sm90.AcquireRelease, Scope: scope}, sm90.MemoryFence)
		}
	}
	release := func(w *sm90.Warp) {
		w.Store(&sm90.Access{Op: sm90.Op{Lanes: 1, Semantics: sm90.Release, Scope: sm90.GPUScope}, Space: sm90.Shared, WidthBytes: 4,
			Addresses: sm90.Addresses{Base: bar}}, make([]byte, 128))
	}
	for name, c := range map[string]struct {
		pendingGroups int
		then          func(*sm90.Warp)
		want          sim.Cycles
		written       bool
	}{
		"a fence":                       {0, fence(sm90.GPUScope), landed + l2Latency, true},
		"a releasing store":             {0, release, landed + l2Latency + 1, true},
		"not a fence at CTA scope":      {0, fence(sm90.CTAScope), sent + 1, false},
		"not before the source is read": {1, fence(sm90.GPUScope), 5 + l2Latency, false},
	} {
		s := newStopwatch(t, func(p *sm90.Preset) { p.TMAStartCycles, p.TMABytesPerCycle = 999, 128 })
		out, first := s.Memory().Find(s.buffer, 1), sm90.Op{Lanes: 1}
		wantCycles(t, c.want, s.timeSteps(
			func(w *sm90.Warp) {
				w.Store(&sm90.Access{Op: first, Space: sm90.Shared, WidthBytes: 1, Addresses: sm90.Addresses{Base: tile + 4095}}, pattern(32))
			},
			func(w *sm90.Warp) { w.Bulk(first, new(s.copyOf(sm90.BulkStore, 4096))) },
			func(w *sm90.Warp) { w.Commit(whole, sm90.BulkGroup) },
			func(w *sm90.Warp) { w.WaitGroup(whole, sm90.BulkGroup, c.pendingGroups, true) },
			func(w *sm90.Warp) {
				c.then(w)
				// The warp is now ahead of the chip, and a load of its own would see these bytes.
				assert.Equal(t, c.written, contents(out)[4095] == 1, name)
			},
		), name)
	}
}

func TestAFenceDoesNotRepeatABulkReduction(t *testing.T) {
	r := newRig(t)
	out := r.put(words(1, 2, 3, 4))
	r.clean(func(w *warp) {
		poke(w, tile, words(10, 20, 30, 40))
		startStore(w, sm90.Bulk{Shared: tile, Global: out.Address, Bytes: 16, Reduce: dtype.Add, Type: dtype.U32})
		w.WaitBulkRead(0)
		w.Fence(sm90.MemoryFence)
		w.Fence(sm90.MemoryFence)
	})
	assert.Equal(t, words(11, 22, 33, 44), contents(out))
}
