package sm90_test

import (
	"testing"

	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sim/dtype"
	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/workloads/kernel"
)

// The tests in this file pin the timing rules of dispatch and of the inside of an SM.

func TestTimingFourSchedulersIssueOneInstructionEach(t *testing.T) {
	// A warp has 159 instructions and its exit. The fifth warp shares the first one's scheduler.
	for warps, want := range map[int]sim.Cycles{4: 160, 5: 2 * 160} {
		s := newStopwatch(t, nil)
		s.shape(1, 32*warps)
		wantCycles(t, want, s.clean(func(w *warp) { w.Compute(159) }).Time.Cycles, "%d warps", warps)
	}
}

func TestTimingDispatch(t *testing.T) {
	const exit = 1
	for name, c := range map[string]struct {
		edit        func(*sm90.Preset)
		ctas, warps int
		want        sim.Cycles
	}{
		"CTAs start at a limited rate": {func(p *sm90.Preset) { p.DispatchCTAsPerCycle = 0.1 }, 4, 1, 3*10 + exit},
		"warps start one by one":       {func(p *sm90.Preset) { p.WarpLaunchCycles = 50 }, 1, 4, 3*50 + exit},
		"a slot is reused after a delay": {
			func(p *sm90.Preset) { p.GPCSMs, p.CTATurnoverCycles = []int{1}, 300 }, 2, 1, exit + 300 + exit,
		},
	} {
		s := newStopwatch(t, c.edit)
		s.launch.Grid, s.launch.Block, s.launch.SharedBytes = sm90.Dim3{c.ctas}, sm90.Dim3{32 * c.warps}, sm90.MaxSharedBytes
		wantCycles(t, c.want, s.clean(func(*warp) {}).Time.Cycles, name)
	}
}

func TestTimingEachWavefrontTakesACycleOfTheDataPipe(t *testing.T) {
	// The latency runs from the last wavefront. A stride of 128 bytes puts all 32 lanes in one bank.
	for _, c := range []struct{ warps, strideBytes, wavefronts int }{{1, 4, 1}, {1, 128, 32}, {2, 128, 64}} {
		s := newStopwatch(t, nil)
		s.shape(1, 32*c.warps)
		took := s.time(func(w *warp, v *kernel.Value) { w.Load(v, kernel.Shared(4, every(tile, c.strideBytes))) })
		wantCycles(t, sim.Cycles(c.wavefronts-1+sharedLatency), took.warps, "%+v", c)
	}
}

func TestTimingAFullLSUQueueStallsTheWarp(t *testing.T) {
	s := newStopwatch(t, func(p *sm90.Preset) { p.LSUQueueCycles = 10 })
	took := s.time(func(w *warp, v *kernel.Value) {
		w.Store(kernel.Shared(4, every(tile, 128)), v)
		w.Store(kernel.Shared(4, every(tile, 128)), v)
	})
	// The second store reaches the banks at 32, and enters the queue 10 cycles before.
	wantCycles(t, 32-10, took.warps)
}

func TestTimingAShuffleQueuesForTheDataPipe(t *testing.T) {
	conflicts := &sm90.Access{Op: whole, Space: sm90.Shared, WidthBytes: 4, Addresses: sm90.Addresses{Base: tile, Stride: 128}}
	wantCycles(t, 32+sharedLatency, newStopwatch(t, nil).timeSteps(func(w *sm90.Warp) {
		w.Store(conflicts, make([]byte, 128))
		w.Compute(0, 1)
		w.Stall(0, w.Shuffle(0))
	}))
}

func TestTimingNamedBarrier(t *testing.T) {
	s := newStopwatch(t, func(p *sm90.Preset) { p.BarrierCycles, p.BarrierWarpCycles = 10, 2 })
	s.shape(1, 4*32)
	took := s.time(func(w *warp, _ *kernel.Value) {
		w.Compute(100 * w.Index())
		w.SyncThreads()
	})
	// The last of the four warps arrives at 300.
	wantCycles(t, 300+10+4*2, took.warps)
}

func TestTimingMBarrierOperations(t *testing.T) {
	const initCycles = 100
	arrive := func(bytes int) func(*sm90.Warp) {
		return func(w *sm90.Warp) {
			_, ready := w.Arrive(sm90.Op{Lanes: 1}, sm90.Arrival{Barrier: bar, Count: 1, ExpectBytes: bytes})
			w.Stall(0, ready)
		}
	}
	for name, c := range map[string]struct {
		step func(*sm90.Warp)
		want sim.Cycles
	}{
		"arrive":           {arrive(0), 30},
		"arrive.expect_tx": {arrive(16), 40},
		"a test that fails": {func(w *sm90.Warp) {
			_, ready := w.TestWait(whole, bar, 0)
			w.Stall(0, ready)
		}, 50},
	} {
		s := newStopwatch(t, func(p *sm90.Preset) {
			p.MBarrierInitCycles, p.MBarrierArriveCycles, p.MBarrierExpectCycles, p.MBarrierWaitCycles = initCycles, 30, 40, 50
		})
		wantCycles(t, initCycles+c.want, s.timeSteps(func(w *sm90.Warp) { w.InitBarrier(whole, bar, 2) }, c.step), name)
	}
}

func TestTimingAWaitEndsAfterItsPhase(t *testing.T) {
	// An arrival at 500 wakes a sleeper. One at 20 can be made before the other warp's test, by a warp that runs ahead.
	for _, c := range []struct{ arrivingWarp, at int }{{0, 500}, {0, 20}, {1, 20}} {
		s := newStopwatch(t, func(p *sm90.Preset) { p.MBarrierWaitCycles = 50 })
		s.shape(1, 64)
		s.before = func(w *warp) { setUp(w, 32) }
		took := s.time(func(w *warp, _ *kernel.Value) {
			if w.Index() == c.arrivingWarp {
				w.Compute(c.at)
				w.Arrive(bar)
			} else {
				w.Wait(bar, 0)
			}
		})
		wantCycles(t, sim.Cycles(c.at+50), took.warps, "%+v", c)
	}
}

func TestTimingMBarrierOperationsQueueForTheDataPipe(t *testing.T) {
	conflicts := func(w *sm90.Warp) {
		w.Store(&sm90.Access{Op: whole, Space: sm90.Shared, WidthBytes: 4, Addresses: sm90.Addresses{Base: tile, Stride: 128}}, make([]byte, 128))
	}
	initialise := func(w *sm90.Warp) { w.InitBarrier(whole, bar, 64) }
	wantCycles(t, 32, newStopwatch(t, nil).timeSteps(conflicts, initialise), "init")
	wantCycles(t, 160+32, newStopwatch(t, nil).timeSteps(initialise, func(w *sm90.Warp) { w.Stall(0, 160) }, conflicts, func(w *sm90.Warp) {
		_, ready := w.Arrive(whole, sm90.Arrival{Barrier: bar, Count: 1})
		w.Stall(0, ready)
	}), "arrive")
}

func fragment(registers int) (f sm90.Fragment) {
	for range registers {
		f = append(f, new([32]uint64))
	}
	return f
}

func TestTimingMMAUsesOneOfFourTensorCores(t *testing.T) {
	const latency = 30
	f16 := sm90.Product{M: 16, N: 8, K: 16, A: dtype.F16, B: dtype.F16, D: dtype.F32}
	tf32 := sm90.Product{M: 16, N: 8, K: 8, A: dtype.TF32, B: dtype.TF32, D: dtype.F32}
	f64 := sm90.Product{M: 8, N: 8, K: 4, A: dtype.F64, B: dtype.F64, D: dtype.F64}
	// One core does a quarter of the SM's 512 FLOP of f16 in a cycle.
	for name, c := range map[string]struct {
		mma      sm90.Product
		count    int
		clockMHz float64
		want     sim.Cycles
	}{
		"4096 FLOP of f16":               {f16, 1, 1000, 4096 / 128},
		"one after the other":            {f16, 2, 1000, 2 * 4096 / 128},
		"a slower tensor clock":          {f16, 1, 500, 4096 / 64},
		"tf32 at half the rate":          {tf32, 1, 1000, 2048 / 64},
		"f64 at a sixteenth of the rate": {f64, 1, 1000, 512 / 8},
	} {
		s := newStopwatch(t, func(p *sm90.Preset) {
			p.TensorFLOPPerCycle, p.TensorCycles, p.TensorClockMHz = 512, latency, c.clockMHz
		})
		a, b, d := c.mma.Registers()
		wantCycles(t, c.want+latency, s.timeSteps(func(w *sm90.Warp) {
			var ready sm90.Token
			for range c.count {
				ready = w.MMA(whole, &c.mma, 0, fragment(a), fragment(b), fragment(d))
			}
			w.Stall(0, ready)
		}), name)
	}
}

func TestTimingMMASyncHasARateOfItsOwn(t *testing.T) {
	mma := sm90.Product{M: 16, N: 8, K: 16, A: dtype.F16, B: dtype.F16, D: dtype.F32}
	a, b, d := mma.Registers()
	s := newStopwatch(t, func(p *sm90.Preset) { p.TensorFLOPPerCycle, p.MMASyncFLOPPerCycle = 512, 256 })
	wantCycles(t, 4096/(256/4), s.timeSteps(func(w *sm90.Warp) { w.MMA(whole, &mma, 0, fragment(a), fragment(b), fragment(d)) }))
}

func TestTimingMMAStallsItsWarpAndWaitsForItsOperands(t *testing.T) {
	const cycles, latency, operandsAt = 4096 / 128, 10, 500
	mma := sm90.Product{M: 16, N: 8, K: 16, A: dtype.F16, B: dtype.F16, D: dtype.F32}
	a, b, d := mma.Registers()
	var ready sm90.Token
	s := newStopwatch(t, func(p *sm90.Preset) { p.TensorFLOPPerCycle, p.TensorCycles = 512, latency })
	wantCycles(t, operandsAt+cycles-latency, s.timeSteps(func(w *sm90.Warp) { ready = w.MMA(whole, &mma, operandsAt, fragment(a), fragment(b), fragment(d)) }))
	wantCycles(t, operandsAt+cycles+latency, ready)
}

func TestTimingWgmma(t *testing.T) {
	// It starts in the cycle after its issue, does 131,072 FLOP, and reads 4,096 bytes, which are 32 wavefronts.
	const start, flop, wavefronts, latency = 1, 2 * 64 * 64 * 16, 32, 30
	x := &sm90.Wgmma{Product: sm90.Product{M: 64, N: 64, K: 16, A: dtype.F16, B: dtype.F16, D: dtype.F32}, DescriptorA: tile >> 4, DescriptorB: tile >> 4}
	issue := func(w *sm90.Warp) { w.Wgmma(whole, x) }
	wait := func(w *sm90.Warp) {
		w.Commit(whole, sm90.WgmmaGroup)
		w.WaitGroup(whole, sm90.WgmmaGroup, 0, false)
	}
	for name, c := range map[string]struct {
		flopPerCycle float64
		steps        sequence
		want         sim.Cycles
	}{
		"bound by the tensor cores":      {1024, sequence{issue, wait}, start + flop/1024 + latency},
		"bound by the data pipe":         {8192, sequence{issue, wait}, start + wavefronts + latency},
		"a backlog stalls the warpgroup": {1024, sequence{issue, issue}, start + flop/1024 - 50},
	} {
		s := newStopwatch(t, func(p *sm90.Preset) {
			p.TensorFLOPPerCycle, p.TensorCycles, p.TensorQueueCycles = c.flopPerCycle, latency, 50
		})
		s.shape(1, 128)
		wantCycles(t, c.want, s.timeSteps(c.steps...), name)
	}
}

func TestTimingAnArrivalPassesTheWgmmasThatAreQueued(t *testing.T) {
	// Each wgmma books the data pipe for 32 cycles, so twenty of them fill it long after the arrival is issued.
	const start, queue = 50, 40
	x := &sm90.Wgmma{Product: sm90.Product{M: 64, N: 64, K: 16, A: dtype.F16, B: dtype.F16, D: dtype.F32}, DescriptorA: tile >> 4, DescriptorB: tile >> 4}
	steps := sequence{func(w *sm90.Warp) {
		if w.Index() == 0 {
			w.InitBarrier(whole, bar, 128)
		}
	}}
	for range 20 {
		steps = append(steps, func(w *sm90.Warp) { w.Wgmma(whole, x) })
	}
	steps = append(steps, func(w *sm90.Warp) { w.Stall(0, start) }, func(w *sm90.Warp) {
		_, ready := w.Arrive(whole, sm90.Arrival{Barrier: bar, Count: 1})
		w.Stall(0, ready)
	})
	s := newStopwatch(t, func(p *sm90.Preset) { p.LSUQueueCycles = queue })
	s.shape(1, 128)
	wantCycles(t, start+queue, s.timeSteps(steps...))
}
