package sm90_test

import (
	"testing"

	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sim/dtype"
	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/workloads/kernel"
)

// The tests in this file pin the timing rules of threads' accesses to global memory, and of fences.

func TestTimingALoadTakesTheLatencyOfWhereItHits(t *testing.T) {
	for name, c := range map[string]struct {
		warm, bypassL1 bool
		want           sim.Cycles
	}{"HBM": {false, false, l2Latency + hbmLatency}, "L2": {true, true, l2Latency}, "L1": {true, false, l1Latency}} {
		s := newStopwatch(t, nil)
		ref := kernel.Global(4, every(s.buffer, 4))
		if c.warm {
			s.before = func(w *warp) { w.Load(new(kernel.Value), ref) }
		}
		wantCycles(t, c.want, s.time(func(w *warp, v *kernel.Value) {
			ref.BypassL1 = c.bypassL1
			w.Load(v, ref)
		}).warps, name)
	}
}

func TestTimingL1HitsQueueForTagsAndForTheDataPipe(t *testing.T) {
	// Both loads touch 32 lines. A stride of 132 bytes spreads them over the banks, and one of 128 does not.
	for name, c := range map[string]struct {
		tagsPerCycle float64
		strideBytes  int
		want         sim.Cycles
	}{"tags": {2, 132, 32/2 + l1Latency}, "wavefronts": {32, 128, 2*32 - 1 + l1Latency}} {
		s := newStopwatch(t, func(p *sm90.Preset) { p.L1TagsPerCycle = c.tagsPerCycle })
		ref := kernel.Global(4, every(s.buffer, c.strideBytes))
		s.before = func(w *warp) { w.Load(new(kernel.Value), ref) }
		wantCycles(t, c.want, s.time(func(w *warp, v *kernel.Value) {
			w.Load(v, ref)
			w.Load(v, ref)
		}).warps, name)
	}
}

func TestTimingABacklogStallsTheWarp(t *testing.T) {
	// The access has four lines. At a byte a cycle, the last one is served at 3 * 128.
	for name, c := range map[string]struct {
		edit   func(*sm90.Preset)
		access func(*warp, kernel.Ref)
	}{
		"load": {
			func(p *sm90.Preset) { p.SMReadBytesPerCycle, p.QueueCycles = 1, 100 },
			func(w *warp, ref kernel.Ref) { w.Load(new(kernel.Value), ref) },
		},
		"store": {
			func(p *sm90.Preset) { p.SMWriteBytesPerCycle, p.LSUQueueCycles = 1, 100 },
			func(w *warp, ref kernel.Ref) { w.Store(ref, new(kernel.Value)) },
		},
		"atomic": {
			func(p *sm90.Preset) { p.SMWriteBytesPerCycle, p.QueueCycles = 1, 100 },
			func(w *warp, ref kernel.Ref) { w.Atomic(dtype.Add, dtype.U32, ref, new(kernel.Value)) },
		},
	} {
		s := newStopwatch(t, c.edit)
		wantCycles(t, 3*128-100, s.time(func(w *warp, _ *kernel.Value) { c.access(w, kernel.Global(16, every(s.buffer, 16))) }).warps, name)
	}
}

func TestTimingABacklogStallsAPrefetch(t *testing.T) {
	// A partition's one slice takes 128 cycles for each of the four lines.
	s := newStopwatch(t, func(p *sm90.Preset) { p.L2SliceGBps, p.QueueCycles = 1, 100 })
	wantCycles(t, 3*128-100, s.timeSteps(func(w *sm90.Warp) { w.Prefetch(whole, sm90.Addresses{Base: s.buffer, Stride: 16}) }))
}

func TestTimingALaunchLastsUntilItsWritesArrive(t *testing.T) {
	s := newStopwatch(t, nil)
	took := s.time(func(w *warp, v *kernel.Value) { w.Store(kernel.Global(4, every(s.buffer, 4)), v) })
	wantCycles(t, 1, took.warps)
	wantCycles(t, writeLatency, took.launch, "store")

	s = newStopwatch(t, nil)
	took = s.time(func(w *warp, _ *kernel.Value) {
		w.Atomic(dtype.Add, dtype.U32, kernel.Global(4, every(s.buffer, 4)), new(kernel.Value))
	})
	wantCycles(t, hbmLatency+writeLatency, took.launch, "an atomic, which first fetches its line")
}

func TestTimingAtomicsOnOneWordTakeTurns(t *testing.T) {
	// The second atomic waits for all turns of the first, and is served in its own last one.
	for _, c := range []struct{ strideBytes, turns int }{{0, 8}, {4, 1}} {
		s := newStopwatch(t, func(p *sm90.Preset) { p.L2AtomicNs, p.HBMNs = 10, 0 })
		took := s.time(func(w *warp, v *kernel.Value) {
			w.If(0xff, func() {
				w.Atomic(dtype.Add, dtype.U32, kernel.Global(4, every(s.buffer, c.strideBytes)), new(kernel.Value))
				w.Atomic(dtype.Add, dtype.U32, kernel.Global(4, every(s.buffer, c.strideBytes)), v)
			})
		})
		wantCycles(t, sim.Cycles(10*(2*c.turns-1)+l2Latency), took.warps, "8 lanes, %d bytes apart", c.strideBytes)
	}
}

func TestTimingOrderingCosts(t *testing.T) {
	ordered := func(semantics sm90.Semantics, scope sm90.Scope) sm90.Op {
		return sm90.Op{Lanes: whole.Lanes, Semantics: semantics, Scope: scope}
	}
	data := make([]byte, 128)
	// Each step follows a store, at cycle 0, to the line that it is given.
	for name, c := range map[string]struct {
		step func(*sm90.Warp, sm90.Access)
		want sim.Cycles
	}{
		"a fence at CTA scope is free": {func(w *sm90.Warp, _ sm90.Access) {
			w.Fence(ordered(sm90.AcquireRelease, sm90.CTAScope), sm90.MemoryFence)
		}, 2},
		"a wider fence drains the stores and goes to L2": {func(w *sm90.Warp, _ sm90.Access) {
			w.Fence(ordered(sm90.AcquireRelease, sm90.GPUScope), sm90.MemoryFence)
		}, writeLatency + l2Latency},
		"so does a releasing store, before its issue": {func(w *sm90.Warp, a sm90.Access) {
			a.Op = ordered(sm90.Release, sm90.GPUScope)
			w.Store(&a, data)
		}, writeLatency + l2Latency + 1},
		"and the release of a tensor map":   {func(w *sm90.Warp, _ sm90.Access) { w.Fence(whole, sm90.TensorMapFence) }, writeLatency + l2Latency},
		"acquiring a tensor map goes to L2": {func(w *sm90.Warp, a sm90.Access) { w.AcquireTensorMap(whole, a.Base) }, 1 + l2Latency},
		"publishing a tensor map reads it, writes it and releases it": {func(w *sm90.Warp, a sm90.Access) {
			w.Compute(0, 15)
			w.CopyTensorMap(whole, a.Base, tile)
		}, 16 + sharedLatency + writeLatency + l2Latency},
		"a proxy fence": {func(w *sm90.Warp, _ sm90.Access) { w.Fence(whole, sm90.AsyncFence) }, 1 + 50},
		// The store's wavefront and the load's own fit in before the load's issue at 16.
		"an acquiring load stalls for its value": {func(w *sm90.Warp, a sm90.Access) {
			w.Compute(0, 15)
			a.Op = ordered(sm90.Acquire, sm90.GPUScope)
			w.Load(&a, data)
		}, 16 + l2Latency},
	} {
		s := newStopwatch(t, func(p *sm90.Preset) { p.ProxyFenceCycles = 50 })
		line := sm90.Access{Op: whole, WidthBytes: 4, Addresses: sm90.Addresses{Base: s.buffer, Stride: 4}}
		wantCycles(t, c.want, s.timeSteps(func(w *sm90.Warp) {
			w.Store(&line, data)
			c.step(w, line)
		}), name)
	}
}

func TestTimingPrefetchFillsL2ButAStrongLoadPassesL1By(t *testing.T) {
	s := newStopwatch(t, nil)
	line := sm90.Access{Op: whole, WidthBytes: 4, Addresses: sm90.Addresses{Base: s.buffer, Stride: 4}}
	load := func(w *sm90.Warp) { w.Stall(0, w.Load(&line, make([]byte, 128))) }
	wantCycles(t, 1000+2*l2Latency, s.timeSteps(func(w *sm90.Warp) {
		w.Prefetch(whole, line.Addresses)
		w.Stall(0, 1000)
	}, load, func(*sm90.Warp) { line.Semantics, line.Scope = sm90.Relaxed, sm90.GPUScope }, load))
}

func TestTimingCpAsync(t *testing.T) {
	const landed = l2Latency + hbmLatency + 10
	for name, c := range map[string]struct {
		strideBytes int
		wait        func(*warp)
		want        sim.Cycles
	}{
		"in a group": {4, waitForCpAsync, landed},
		// Its line is asked for with the first wavefront, so the bank conflicts only hold up the next access.
		"its writes take the banks": {128, func(w *warp) {
			var v kernel.Value
			w.Load(&v, kernel.Shared(4, every(tile, 4)))
			w.Compute(0, &v)
		}, 32 + sharedLatency},
		"on an mbarrier": {4, func(w *warp) {
			w.ArriveAfterCopies(bar, true)
			w.Wait(bar, 0)
		}, landed + 30 + retest},
	} {
		s := newStopwatch(t, func(p *sm90.Preset) { p.CpAsyncCycles, p.MBarrierArriveCycles = 10, 30 })
		s.before = func(w *warp) { setUp(w, 32) }
		wantCycles(t, c.want, s.time(func(w *warp, _ *kernel.Value) {
			w.CopyAsync(every(tile, c.strideBytes), kernel.Global(4, every(s.buffer, 4)), nil)
			c.wait(w)
		}).warps, name)
	}
}

func waitForCpAsync(w *warp) {
	w.Commit(sm90.CpAsyncGroup)
	w.WaitGroup(sm90.CpAsyncGroup, 0)
}
