package sm90_test

import (
	"context"
	"runtime"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sim/dtype"
	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/workloads/kernel"
)

// The expected values are those of CUDA 12.8's cuda_occupancy.h.
func TestOccupancy(t *testing.T) {
	for _, c := range [][4]int{
		{256, 32, 0, 8}, {256, 33, 0, 6}, {32, 16, 0, 32}, {128, 64, 49152, 4}, {128, 32, 115712, 2},
		{128, 32, 115713, 1}, {384, 168, 200000, 1}, {384, 169, 0, 0}, {288, 224, 0, 0},
	} {
		l := sm90.Launch{Block: sm90.Dim3{c[0]}, Registers: c[1], SharedBytes: c[2]}
		assert.Equal(t, c[3], l.Occupancy().CTAsPerSM, "%v", c)
	}
	l := sm90.Launch{Block: sm90.Dim3{64}, NamedBarriers: 16}
	assert.Equal(t, sm90.Occupancy{CTAsPerSM: 4, LimitedBy: "barriers", Fraction: 0.125}, l.Occupancy())
}

// The counts and GPC sizes were measured on an H100 NVL by lomolisso/h100-microbench.
func TestClustersAreResidentWithinOneGPC(t *testing.T) {
	gpcEnds := []int{18, 36, 54, 72, 88, 104, 120, 132}
	for size, resident := range map[int]int{2: 66, 4: 30, 8: 15, 16: 7} {
		const clusters, lifeCycles = 150, 10_000
		r := newRig(t).shape(size, 32)
		r.launch.Grid[0], r.launch.SharedBytes = clusters*size, 200<<10
		firstWave, sms := 0, map[int][]int{}
		r.launch.Program = scripted(func(w *sm90.Warp) {
			if w.Rank() == 0 && w.Now() < lifeCycles {
				firstWave++
			}
			sms[w.CTA()[0]/size] = append(sms[w.CTA()[0]/size], w.SM())
			w.Compute(0, lifeCycles)
		})
		_, err := r.Run(t.Context(), r.launch, sm90.Options{})
		require.NoError(t, err)
		assert.Equal(t, resident, firstWave, "clusters of %d", size)
		require.Len(t, sms, clusters)
		for _, placed := range sms {
			slices.Sort(placed)
			first, _ := slices.BinarySearch(gpcEnds, placed[0]+1)
			last, _ := slices.BinarySearch(gpcEnds, placed[size-1]+1)
			assert.Equal(t, first, last)
			assert.Len(t, slices.Compact(placed), size)
		}
	}
}

// script is a Program on the machine's own interface: each warp runs the steps in turn, then exits.
type script struct {
	w    *sm90.Warp
	todo []func(*sm90.Warp)
}

func scripted(todo ...func(*sm90.Warp)) *script { return &script{todo: todo} }

func (s *script) Start(w *sm90.Warp) sm90.Stepper { return &script{w, s.todo} }
func (s *script) Close()                          {}
func (s *script) Step() {
	for s.w.Ready() != 0 && !s.w.MustYield(sm90.Synchronizing) {
		if len(s.todo) == 0 {
			s.w.Exit(sm90.Op{Lanes: s.w.Ready()})
			return
		}
		s.todo[0](s.w)
		s.todo = s.todo[1:]
	}
}

func TestEveryThreadRunsOnceWithItsRank(t *testing.T) {
	r := newRig(t)
	r.launch.Grid, r.launch.Cluster, r.launch.Block = sm90.Dim3{40, 6, 4}, sm90.Dim3{2, 2, 2}, sm90.Dim3{10, 4}
	threads := map[sm90.Dim3]int{}
	r.clean(func(w *warp) {
		c := w.CTA()
		threads[c] += w.Active().Count()
		assert.Equal(t, c[0]%2+2*(c[1]%2+2*(c[2]%2)), w.Rank())
	})
	require.Len(t, threads, 40*6*4)
	for i := range int64(40 * 6 * 4) {
		require.Equal(t, 40, threads[r.launch.Grid.At(i)])
	}
}

func TestIllegalLaunches(t *testing.T) {
	type d = sm90.Dim3
	for want, l := range map[string]sm90.Launch{
		"grid.y is 65536":         {Grid: d{1, 65536}},
		"grid.x is -1":            {Grid: d{-1}},
		"block.z is 65":           {Block: d{1, 1, 65}},
		"1056 threads":            {Block: d{33, 32}},
		"multiple of cluster.x":   {Grid: d{6}, Cluster: d{4}},
		"has 32 CTAs":             {Grid: d{8, 4}, Cluster: d{8, 4}},
		"232449 bytes":            {SharedBytes: 232449},
		"256 registers":           {Registers: 256},
		"17 named barriers":       {NamedBarriers: 17},
		"register file":           {Block: d{384}, Registers: 169},
		"cannot run within the l": {Grid: d{1<<31 - 1, 65535, 65535}},
	} {
		r := newRig(t)
		r.launch = l
		_, err := r.try(func(*warp) {})
		assert.ErrorContains(t, err, want)
	}
	_, err := newRig(t).Run(t.Context(), sm90.Launch{}, sm90.Options{})
	assert.ErrorContains(t, err, "no program")
	_, err = sm90.NewDevice(nil)
	assert.ErrorContains(t, err, "needs a preset")
	_, err = sm90.NewDevice(&sm90.Preset{})
	assert.ErrorContains(t, err, "gpc_sms")
}

func TestMisusedOperationsGiveErrors(t *testing.T) {
	var v kernel.Value
	at := every(tile, 16)
	for want, body := range map[string]func(*warp){
		"access of 3 bytes":     func(w *warp) { w.Load(&v, kernel.Shared(3, at)) },
		"access of 32 bytes":    func(w *warp) { w.Store(kernel.Shared(32, at), &v) },
		"access of -4 bytes":    func(w *warp) { w.CopyAsync(at, kernel.Global(-4, at), nil) },
		"cp.async of 2 bytes":   func(w *warp) { w.CopyAsync(at, kernel.Global(2, at), nil) },
		"from global memory":    func(w *warp) { w.CopyAsync(at, kernel.Shared(4, at), nil) },
		"st.async of 64 bytes":  func(w *warp) { w.StoreAsync(kernel.Shared(64, at), &v, bar) },
		"matrices, not 3":       func(w *warp) { w.LoadMatrix(&v, 3, false, at) },
		"matrices, not 0":       func(w *warp) { w.StoreMatrix(&v, 0, false, at) },
		"matrices, not 8":       func(w *warp) { w.StoreMatrix(&v, 8, false, at) },
		"fits its 4 bytes":      func(w *warp) { w.Atomic(dtype.Add, 0, kernel.Shared(4, at), &v) },
		"fits its 2 bytes":      func(w *warp) { w.Atomic(dtype.Add, dtype.U32, kernel.Shared(2, at), &v) },
		"no group of kind 7":    func(w *warp) { w.Commit(7) },
		"leaves -1 groups":      func(w *warp) { w.WaitBulkRead(-1) },
		"no such bulk copy":     func(w *warp) { w.Bulk(sm90.Bulk{Kind: sm90.BulkStore, Multicast: true}) },
		"limit of 4000000000 c": func(w *warp) { w.Compute(1 << 60) },
		"nil pointer":           func(w *warp) { w.Load(nil, kernel.Ref{WidthBytes: 4}) },
		"CTA 0 at launch_test":  func(w *warp) { panic("mine") },
	} {
		_, err := newRig(t).shape(1, 64).try(body)
		assert.ErrorContains(t, err, want)
		assert.ErrorContains(t, err, "launch_test.go:")
	}
}

func TestSpinOnTestIsADeadlock(t *testing.T) {
	r := newRig(t).shape(1, 64)
	result := r.run(func(w *warp) {
		setUp(w, 2)
		r.mark()
		w.Label("spin")
		for !w.Test(bar, 0) {
		}
	})
	r.finds(result, sim.Deadlock, "full", "phase 0", "2 of 2 arrivals missing")
}

func TestSpinOnMemoryEnds(t *testing.T) {
	for name, poll := range map[string]func(*warp, uint64){
		"global flag": func(w *warp, flag uint64) { w.Load(new(kernel.Value), kernel.Global(4, every(flag, 0))) },
		"shared lock": func(w *warp, _ uint64) {
			var v kernel.Value
			v.SetUint32(0, 1)
			w.Atomic(dtype.Exch, dtype.U32, kernel.Shared(4, every(tile, 0)), &v)
		},
	} {
		r := newRig(t).shape(2, 64)
		flag := r.alloc(4).Address
		_, err := r.try(func(w *warp) {
			w.Label("spin")
			w.Leader(func() {
				for {
					poll(w, flag)
				}
			})
			w.SyncThreads()
		})
		assert.ErrorContains(t, err, "flag that nobody sets", name)
	}
}

func TestLongSpinThatEndsIsClean(t *testing.T) {
	newRig(t).shape(1, 64).clean(func(w *warp) {
		setUp(w, 32)
		w.Label("spin")
		if w.Index() == 1 {
			w.Compute(2_500_000)
			w.Arrive(bar)
		}
		for !w.Test(bar, 0) {
		}
	})
}

func TestLongArithmeticIsNoRunaway(t *testing.T) {
	result := newRig(t).shape(16, 1024).clean(func(w *warp) { w.Compute(1_000_000) })
	assert.InEpsilon(t, 32*1_000_000/4, int64(result.Time.Cycles), 0.001)
	assert.Equal(t, sm90.IssueSlots, result.Time.Bound)
}

func TestEndlessKernelsStopAndLeaveNoGoroutines(t *testing.T) {
	r := newRig(t).shape(4, 128)
	before := runtime.NumGoroutine()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	r.launch.Program = kernel.New(func(w *warp) {
		for {
			if w.Clock() > 5000 {
				cancel()
			}
		}
	})
	_, err := r.Run(ctx, r.launch, sm90.Options{})
	assert.ErrorIs(t, err, context.Canceled)
	_, err = r.Run(t.Context(), r.launch, sm90.Options{MaxInstructions: 10_000})
	assert.ErrorContains(t, err, "limit of 10000 warp instructions")
	assert.False(t, r.run(func(w *warp) { w.ClusterWait() }).Time.Finished)
	_, err = r.try(func(w *warp) { w.SyncThreads(); panic("mine") })
	assert.Error(t, err)
	r.clean(func(w *warp) { w.SyncCluster() })
	assert.LessOrEqual(t, runtime.NumGoroutine(), before)
}

// Each CTA pair streams tiles through a ring of two stages, in the manner of CUTLASS's multicast pipeline.
func TestPipelineIsCleanAndRepeats(t *testing.T) {
	const pairs, tiles, stages, tileBytes = 150, 5, 2, 4096
	run := func() *sm90.Result {
		r := newRig(t).shape(2, 64)
		r.launch.Grid[0], r.launch.SharedBytes = 2*pairs, 120<<10
		data := pattern(pairs * tiles * tileBytes)
		in, out := r.put(data), r.alloc(int64(2*len(data)))
		result := r.clean(func(w *warp) {
			full, empty := func(i int) uint32 { return uint32(bar + 16*(i%stages)) }, func(i int) uint32 { return uint32(bar2 + 16*(i%stages)) }
			w.Leader(func() {
				for s := range stages {
					w.InitBarrier(full(s), 1)
					w.InitBarrier(empty(s), 2)
				}
			})
			w.SyncCluster()
			w.Elect(func() {
				for i := range tiles {
					slot, offset, half := uint32(tile+i%stages*tileBytes), uint64((w.CTA()[0]/2*tiles+i)*tileBytes), w.Rank()*tileBytes/2
					if w.Index() == 0 {
						w.Wait(empty(i), i/stages^1)
						w.ArriveExpect(full(i), tileBytes)
						w.Bulk(sm90.Bulk{Shared: slot + uint32(half), Barrier: full(i), Global: in.Address + offset + uint64(half), Bytes: tileBytes / 2, Multicast: true, Mask: 3})
						continue
					}
					w.Wait(full(i), i/stages)
					w.Bulk(sm90.Bulk{Kind: sm90.BulkStore, Shared: slot, Global: out.Address + uint64(w.Rank()*len(data)) + offset, Bytes: tileBytes})
					w.Commit(sm90.BulkGroup)
					w.WaitBulkRead(0)
					w.Arrive(sm90.MapShared(empty(i), 0))
					w.Arrive(sm90.MapShared(empty(i), 1))
				}
			})
			w.SyncCluster()
		})
		assert.True(t, slices.Equal(slices.Concat(data, data), contents(out)))
		assert.EqualValues(t, len(data), result.Bytes.L2Read)
		assert.EqualValues(t, 2*len(data), result.MBarrier.CompletedBytes)
		assert.EqualValues(t, 2*pairs*2*tiles, result.MBarrier.Phases)
		return result
	}
	assert.Equal(t, run(), run())
}
