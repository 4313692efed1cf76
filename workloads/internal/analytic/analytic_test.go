package analytic

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/workloads/spec"
)

// Specs with every key that matters filled in.
const (
	ringCopy = `{kind: copy, tensor: {dtype: f32, shape: [8192, 8192]}, tile: [64, 32], method: tma, swizzle: 128B,
		stages: 4, threads: 64, ctas_per_sm: 1}`
	threadCopy = `{kind: copy, tensor: {dtype: f32, shape: [8, 30], strides: [32, 1]}, tile: [8, 32], method: cp.async,
		vector: 16, stages: 1, threads: 64}`
	broadcast = `{kind: broadcast, tensor: {dtype: f32, shape: [128, 64]}, tile: [64, 32], method: tma, stages: 4, threads: 64,
		cluster: 4, mask: 0b1011, multicast: true}`
	transpose = `{kind: transpose, tensor: {dtype: f32, shape: [64, 64]}, tile: [32, 32], method: ldst, stages: 1, threads: 256}`
	stencil1D = `{kind: stencil, tensor: {dtype: f32, shape: [64]}, tile: [32], method: direct, threads: 32, vector: 1,
		axes: [0], window: [3], stride: [1], dilation: [1], padding: same, boundary: zero, reduce: sum}`
	stencil2D = `{kind: stencil, tensor: {dtype: f32, shape: [64, 64]}, tile: [32, 32], method: tma, stages: 1, threads: 256, vector: 1,
		axes: [0, 1], window: [3, 3], stride: [1, 1], dilation: [1, 1], padding: same, boundary: zero, reduce: sum}`
)

func load(t testing.TB, text string, sets ...string) (*spec.Spec, *sm90.Preset) {
	s, err := spec.Parse("spec", []byte(text), sets...)
	require.NoError(t, err)
	p, err := sm90.LoadPreset("h100-sxm")
	require.NoError(t, err)
	return s, p
}

func byName(list []Expectation) map[string]bounds {
	named := map[string]bounds{}
	for _, e := range list {
		named[e.Name] = bounds{e.Min, e.Max}
	}
	return named
}

func TestExactFigures(t *testing.T) {
	type figures = map[string]int64
	for name, c := range map[string]struct {
		spec string
		sets []string
		want figures
	}{
		"whole tiles": {ringCopy, nil, figures{"bytes.global_read": 1 << 28, "bytes.global_written": 1 << 28, "bytes.l2_read": 1 << 28,
			"bytes.dram_read": 1 << 28, "tma.loads": 128 * 256, "mbarrier.phases": 2 * 128 * 256, "global.load.requests": 0}},
		"ragged boxes count in full": {ringCopy, []string{"tensor.shape=[100,100]"},
			figures{"tma.stores": 2 * 4, "mbarrier.completed_bytes": 8 * 8192, "bytes.oob_filled": 8*8192 - 40000}},
		"expect_tx": {ringCopy, []string{"tensor.shape=[64,64]", "expect_tx=100"},
			figures{"mbarrier.expected_bytes": 200, "mbarrier.completed_bytes": 16384}},
		"whole rows travel together": {ringCopy, []string{"method=bulk", "swizzle=none", "tensor.shape=[10,8]", "tile=[4,8]"},
			figures{"tma.loads": 3, "mbarrier.completed_bytes": 320, "bytes.oob_filled": 0}},
		"half rows do not": {ringCopy, []string{"method=bulk", "swizzle=none", "tensor.shape=[10,8]", "tile=[4,4]"}, figures{"tma.loads": 20}},
		"multicast reads once": {broadcast, nil, figures{"bytes.global_read": 32768, "bytes.global_written": 3 * 32768,
			"bytes.multicast_saved": 2 * 32768, "tma.loads": 4, "tma.stores": 12, "mbarrier.phases": 12 + 4}},
		"without it each reads": {broadcast, []string{"multicast=false"},
			figures{"bytes.global_read": 3 * 32768, "bytes.multicast_saved": 0, "tma.loads": 12, "mbarrier.phases": 24}},
		// Each of 2 warps stores 4 rows of 7 vectors, then elements 28 and 29 of those rows.
		"cut vectors": {threadCopy, nil, figures{"bytes.global_read": 960, "bytes.oob_filled": 64, "global.cp_async.sectors": 32,
			"shared.cp_async.wavefronts": 8, "global.store.requests": 2 * 3, "global.store.sectors": 8 * (4 + 2)}},
		// Lanes run down a column: each quarter warp puts 8 rows in the same banks.
		"column-major threads": {threadCopy, []string{`thread_layout="(8,8):(1,8)"`}, figures{"shared.cp_async.wavefronts": 64}},
		// Rows are 132 bytes apart, so one in 8 starts on a sector.
		"odd pitch": {threadCopy, []string{"method=direct", "vector=4", "threads=32", "tile=[1,32]", "tensor.shape=[1000,32]", "tensor.strides=[33,1]"},
			figures{"global.load.requests": 1000, "global.load.sectors": 125*4 + 875*5, "global.store.sectors": 125*4 + 875*5}},
		"plain column":    {transpose, nil, figures{"shared.store.wavefronts": 128, "shared.load.wavefronts": 128 * 32, "shared.load.conflicts": 128 * 31}},
		"padded column":   {transpose, []string{"pad=1"}, figures{"shared.load.wavefronts": 128, "global.store.sectors": 128 * 4}},
		"swizzled column": {transpose, []string{"swizzle=128B"}, figures{"shared.load.wavefronts": 128 * 4}},
		"scattered store": {transpose, []string{"method=direct"}, figures{"global.load.sectors": 128 * 4, "global.store.sectors": 128 * 32}},
		// The shifted taps take a fifth sector, except at the tensor's two ends.
		"shifted taps": {stencil1D, nil, figures{"global.load.requests": 6, "global.load.sectors": 6*4 + 2, "bytes.global_read": 4 * (3*64 - 2)}},
		"wrapped taps": {stencil1D, []string{"boundary=wrap"}, figures{"global.load.sectors": 6*4 + 4, "bytes.global_read": 4 * 3 * 64}},
		// Four outputs share six loads.
		"shared taps": {stencil1D, []string{"vector=4", "tile=[64]"}, figures{"global.load.requests": 6, "bytes.global_read": 4 * (6*16 - 2)}},
		// The box starts 4 elements early, so it is 34 by 40, of which 33 by 36 are inside.
		"aligned halo": {stencil2D, nil, figures{"mbarrier.completed_bytes": 4 * 34 * 40 * 4, "bytes.global_read": 4 * 33 * 36 * 4,
			"shared.load.wavefronts": 9 * 128, "mbarrier.phases": 4}},
		"repaired halo": {stencil2D, []string{"boundary=clamp"}, figures{"bytes.global_read": 4 * (33*36 + 34 + 33) * 4}},
		"zero weights":  {stencil2D, []string{"weights=[[0,1,0],[1,-4,1],[0,1,0]]"}, figures{"shared.load.requests": 5 * 128}},
	} {
		t.Run(name, func(t *testing.T) {
			got := byName(Expect(load(t, c.spec, c.sets...)))
			for figure, want := range c.want {
				require.Contains(t, got, figure)
				assert.Equal(t, bounds{want, want}, got[figure], figure)
			}
		})
	}
}

func TestDRAMBounds(t *testing.T) {
	const tensor, l2 = 256 << 20, 50 << 20
	cold, warm := byName(Expect(load(t, ringCopy))), byName(Expect(load(t, ringCopy, "warmup=1")))
	assert.Equal(t, bounds{tensor - l2, tensor}, cold["bytes.dram_written"])
	assert.Equal(t, bounds{tensor - l2, tensor}, warm["bytes.dram_read"])
	assert.Equal(t, bounds{tensor - l2, tensor + l2}, warm["bytes.dram_written"])
	assert.Equal(t, bounds{}, byName(Expect(load(t, transpose, "warmup=1")))["bytes.dram_read"])

	sparse := byName(Expect(load(t, transpose, "tensor.strides=[2048,32]")))
	assert.Equal(t, bounds{64 * 64 * 64, 64 * 64 * 64}, sparse["bytes.dram_read"], "each element costs a 64-byte fetch")
}

func TestFloor(t *testing.T) {
	floor := func(text string, sets ...string) float64 {
		s, p := load(t, text, sets...)
		p.ClockMHz, p.HBMPeakGBps, p.HBMEfficiency, p.QueueCycles = 2000, 2000, 0.5, 0
		p.L2HitCycles, p.L2HitNs, p.HBMNs = 200, 50, 150
		return float64(byName(Expect(s, p))["time"].min)
	}
	assert.InDelta(t, (256+256-50)<<20/500, floor(ringCopy), 1, "HBM moves 500 bytes a cycle")
	assert.InDelta(t, (8192*256+131)/132*600, floor(ringCopy, "tile=[1,32]", "stages=1"), 1, "each SM waits 600 cycles for one tile at a time")
	assert.InDelta(t, 33*512*512/32/132, floor(transpose, "tensor.shape=[512,512]", "warmup=1"), 1, "33 wavefronts for each 32 elements")
}

func TestClassesDoNotGrowWithTheTensor(t *testing.T) {
	for _, shape := range []string{"[1000,1000]", "[200000,300004]"} {
		s, _ := load(t, stencil2D, "tensor.shape="+shape)
		w := newWorkload(s)
		var classes, tiles int64
		w.eachClass(func(c *class) { classes, tiles = classes+1, tiles+c.count })
		assert.LessOrEqual(t, classes, int64(4*4))
		assert.Equal(t, w.tiles(), tiles)
	}
}

// Wide accesses whose costs have been measured or follow from the measured rule.
func TestBankRule(t *testing.T) {
	for _, c := range []struct {
		bytes      int64
		address    func(lane int64) int64
		load       bool
		wavefronts int64
	}{
		{2, func(l int64) int64 { return 64 * l }, true, 16},
		{8, func(l int64) int64 { return 8 * (l / 2) }, true, 1},
		{8, func(l int64) int64 { return 8 * (2*(l/4) + l%2) }, true, 1},
		{8, func(l int64) int64 { return 8 * (l % 16) }, true, 2},
		{16, func(int64) int64 { return 0 }, true, 2},
		{16, func(int64) int64 { return 0 }, false, 4},
		{16, func(l int64) int64 { return 16 * (4*(l/16) + l%16/8 + 8*(l%8/4)) }, true, 4},
		{16, func(l int64) int64 { return 128*(l%8) + 16*(l/8) }, true, 32},
	} {
		var r request
		for lane := range warpLanes {
			r = append(r, access{lane, c.address(int64(lane)), c.bytes})
		}
		wavefronts, _ := r.wavefronts(c.load)
		assert.Equal(t, c.wavefronts, wavefronts, r)
	}
}

func TestThreadModes(t *testing.T) {
	rows, columns := threadModes("((_2,2), 3):((1,6),_2)")
	assert.Equal(t, [][]int{{0, 1, 6, 7}, {0, 2, 4}}, [][]int{rows, columns})
	rows, columns = threadModes("(2,3)")
	assert.Equal(t, [][]int{{0, 1}, {0, 2, 4}}, [][]int{rows, columns})
}

func BenchmarkExpect(b *testing.B) {
	for _, c := range [][]string{
		{"copy", ringCopy, "tensor.shape=[32768,32768]"},
		{"transpose", transpose, "tensor.shape=[8191,8191]"},
		{"stencil", stencil2D, "tensor.shape=[8192,8192]", "tile=[32,64]"},
	} {
		s, p := load(b, c[1], c[2:]...)
		b.Run(c[0], func(b *testing.B) {
			for b.Loop() {
				Expect(s, p)
			}
		})
	}
}

func TestARateOfZeroLeavesItsEffectOut(t *testing.T) {
	s, p := load(t, broadcast)
	p.L2SliceWriteGBps, p.MulticastBytesPerCycle = p.L2SliceGBps, math.Inf(1)
	want, wantEstimate := ExpectAndEstimate(s, p)
	p.L2SliceWriteGBps, p.MulticastBytesPerCycle = 0, 0
	got, gotEstimate := ExpectAndEstimate(s, p)
	assert.Equal(t, want, got)
	assert.Equal(t, wantEstimate, gotEstimate)
}

// One CTA of one warp loads a tile of 32 words that L2 holds, and stores it. Nothing queues, so the estimate is a sum
// of the preset's numbers.
func TestEstimateOfOneWarmLoadAndStore(t *testing.T) {
	s, p := load(t, `{kind: copy, method: direct, tensor: {dtype: f32, shape: [32]}, tile: [32], threads: 32, vector: 4, ctas_per_sm: 0, warmup: 1}`)
	_, e := ExpectAndEstimate(s, p)
	hit := p.L2HitCycles + p.L2HitNs*p.ClockMHz/1000
	assert.InDelta(t, hit, e.Fill, 0.01)
	assert.InDelta(t, (hit+p.L2FarNs*p.ClockMHz/1000)/2, e.Drain, 0.01)
	const findSlots, loadSlots, storedBytes = 2, 4, 128
	assert.InDelta(t, p.WarpLaunchCycles+findSlots+loadSlots+storedBytes/p.SMWriteBytesPerCycle, e.Latency, 0.01)
	assert.EqualValues(t, 1, e.Rounds)
}

func TestRefreshWaitIsTheMeanOfTheLongest(t *testing.T) {
	m := timeModel{p: &sm90.Preset{HBMRefreshNs: 200, HBMRefreshPeriodNs: 1000}}
	assert.InDelta(t, 0.2*100, m.refreshNs(1), 1e-9) // One read in five waits, for half a refresh.
	assert.InDelta(t, 200, m.refreshNs(1e6), 0.01)
}

func TestL2KeepsAllOfLittleAndItsOwnSizeOfMuch(t *testing.T) {
	assert.InDelta(t, 1, shareThatFits(0.25), 1e-5)
	assert.InDelta(t, 0.25, shareThatFits(4), 1e-5)
}
