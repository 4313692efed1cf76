package workloads_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/workloads"
	"github.com/hopsim/hopsim/workloads/spec"
)

// values reads a buffer's elements as numbers.
func values(b workloads.Buffer) (xs []float64) {
	for data := b.Bytes(); len(data) > 0; data = data[b.DType.Size():] {
		xs = append(xs, b.DType.Float(b.DType.Load(data)))
	}
	return xs
}

func TestClassicTranspose(t *testing.T) {
	// 4 tiles of 32 rows: 128 requests of each kind. A column of floats lies in one bank, in 32 if padded, in 8 if swizzled.
	for keys, ways := range map[string]int64{"pad: 0": 32, "pad: 1": 1, "swizzle: 128B": 4, "pad: 2": 2} {
		for _, threads := range []int{256, 1024} {
			r := runClean(t, fmt.Sprintf("kind: transpose, method: ldst, tensor: {dtype: f32, shape: [64, 64]}, tile: [32, 32], threads: %d, %s", threads, keys))
			assert.Equal(t, sm90.BankCounts{Requests: 128, Wavefronts: 128 * ways, Ideal: 128, Conflicts: 128 * (ways - 1)}, r.Shared.Load, keys)
			assert.Equal(t, sm90.BankCounts{Requests: 128, Wavefronts: 128, Ideal: 128}, r.Shared.Store, keys)
			assert.Equal(t, sm90.SectorCounts{Requests: 128, Sectors: 512, Ideal: 512}, r.Global.Load)
			assert.Equal(t, r.Global.Load, r.Global.Store)
			for _, site := range r.Sites {
				assert.Equal(t, site.Text == "read a column of the tile", site.Shared.Load.Requests > 0, site.Text)
			}
		}
	}
}

func TestDirectTransposeScattersItsStores(t *testing.T) {
	r := runClean(t, "kind: transpose, method: direct, tensor: {dtype: f32, shape: [64, 64]}")
	assert.Equal(t, sm90.SectorCounts{Requests: 128, Sectors: 128 * 32, Ideal: 512}, r.Global.Store)
	assert.Zero(t, r.Launch.SharedBytes)
}

func TestTransposeOutput(t *testing.T) {
	r := runClean(t, "kind: transpose, tensor: {dtype: i16, shape: [2, 3], fill: index}")
	assert.Equal(t, []int64{3, 2}, r.Buffers[1].Shape)
	assert.Equal(t, []float64{0, 3, 1, 4, 2, 5}, values(r.Buffers[1]))
}

func TestFloat4Copy(t *testing.T) {
	r := runClean(t, "kind: copy, method: direct, tensor: {dtype: f32, shape: [4096]}")
	assert.Equal(t, sm90.Dim3{4, 1, 1}, r.Launch.Grid)
	assert.Equal(t, sm90.SectorCounts{Requests: 32, Sectors: 512, Ideal: 512}, r.Global.Load)

	// Three more floats are a cut vector: one request each.
	r = runClean(t, "kind: copy, method: direct, tensor: {dtype: f32, shape: [4099]}")
	assert.EqualValues(t, 35, r.Global.Store.Requests)
	assert.EqualValues(t, 4099*4, r.Bytes.GlobalWritten)
}

func TestCpAsyncClipsAndZeroFills(t *testing.T) {
	r := runClean(t, "kind: copy, method: cp.async, tensor: {dtype: f16, shape: [10, 61], strides: [64, 1]}, tile: [16, 64], swizzle: 128B, thread_layout: [16, 8]")
	assert.EqualValues(t, 10*61*2, r.Bytes.GlobalRead)
	assert.EqualValues(t, (16*64-10*61)*2, r.Bytes.OOBFilled)
	assert.Equal(t, sm90.BankCounts{Requests: 4, Wavefronts: 16, Ideal: 16}, r.Shared.CpAsync)
}

func TestColumnMajorThreadsConflictUnlessSwizzled(t *testing.T) {
	// Each quarter warp writes 16 bytes to each of 8 rows.
	const keys = `kind: copy, method: cp.async, tensor: {dtype: f32, shape: [32, 32]}, tile: [32, 32], thread_layout: "(32,8):(1,32)", swizzle: `
	assert.EqualValues(t, 8*32, runClean(t, keys+"none").Shared.CpAsync.Wavefronts)
	assert.EqualValues(t, 8*4, runClean(t, keys+"128B").Shared.CpAsync.Wavefronts)
}

func TestBulkCopiesWholeRowsTogether(t *testing.T) {
	const keys = "kind: copy, method: bulk, tensor: {dtype: f32, shape: [20, 64]}, tile: "
	assert.EqualValues(t, 3, runClean(t, keys+"[8, 64]").TMA.Loads)
	assert.EqualValues(t, 40, runClean(t, keys+"[8, 32]").TMA.Loads)
}

func TestMulticastReadsOnce(t *testing.T) {
	const keys, bytes = "kind: broadcast, tensor: {dtype: f32, shape: [128, 64]}, tile: [64, 32], cluster: 4, mask: 0b1011, multicast: ", 128 * 64 * 4
	with, without := runClean(t, keys+"true"), runClean(t, keys+"false")
	assert.Equal(t, []int64{3, 128, 64}, with.Buffers[1].Shape)
	assert.EqualValues(t, bytes, with.Bytes.GlobalRead)
	assert.EqualValues(t, 2*bytes, with.Bytes.MulticastSaved)
	assert.EqualValues(t, 3*bytes, with.MBarrier.CompletedBytes)
	assert.EqualValues(t, 4*(3+1), with.MBarrier.Phases)
	assert.EqualValues(t, 3*bytes, without.Bytes.GlobalRead)
	assert.EqualValues(t, 4*(3+3), without.MBarrier.Phases)
}

func TestBroadcastClusterMayHaveSeveralAxes(t *testing.T) {
	const keys = "kind: broadcast, tensor: {dtype: f32, shape: [128, 64]}, tile: [64, 32], cluster: "
	square, row := runClean(t, keys+"[2, 2]"), runClean(t, keys+"4")
	assert.Equal(t, sm90.Dim3{2, 2, 1}, square.Launch.Cluster)
	assert.Equal(t, row.Buffers[1].Bytes(), square.Buffers[1].Bytes())
	assert.Equal(t, row.Time.Cycles, square.Time.Cycles)
}

func TestStencilOutputs(t *testing.T) {
	// The input is 0 1 2 3 4 5 6 7.
	for keys, want := range map[string][]float64{
		"boundary: zero":                                  {1, 3, 6, 9, 12, 15, 18, 13},
		"boundary: clamp":                                 {1, 3, 6, 9, 12, 15, 18, 20},
		"boundary: wrap, vector: 4":                       {8, 3, 6, 9, 12, 15, 18, 13},
		"reduce: avg":                                     {0, 1, 2, 3, 4, 5, 6, 4},
		"reduce: avg, boundary: skip":                     {0, 1, 2, 3, 4, 5, 6, 6},
		"weights: [1, 0, -1]":                             {-1, -2, -2, -2, -2, -2, -2, 6},
		"stride: [2]":                                     {3, 9, 15, 13},
		"dilation: [3], padding: valid":                   {9, 12},
		"window: [1], padding: [[9, 0]], boundary: wrap":  {7, 0, 1, 2, 3, 4, 5, 6, 7, 0, 1, 2, 3, 4, 5, 6, 7},
		"padding: [[3, 0]], reduce: max, boundary: skip":  {-1 << 31, 0, 1, 2, 3, 4, 5, 6, 7},
		"padding: [[0, 3]], reduce: avg, boundary: skip ": {1, 2, 3, 4, 5, 6, 6, 7, 0},
	} {
		for _, method := range []string{"direct", "ldst", "cp.async", "tma"} {
			r := runClean(t, fmt.Sprintf("kind: stencil, tensor: {dtype: i32, shape: [8], fill: index}, tile: [4], method: %s, %s", method, keys))
			assert.Equal(t, want, values(r.Buffers[1]), "%s by %s", keys, method)
		}
	}
}

func TestPoolingInEveryType(t *testing.T) {
	for _, dtype := range []string{"u8", "i8", "u16", "u64", "i64", "f16", "bf16", "tf32", "f64", "e4m3", "e5m2"} {
		for _, keys := range []string{"reduce: max, method: direct", "reduce: avg, method: tma", "method: ldst"} {
			runClean(t, fmt.Sprintf("kind: stencil, tensor: {dtype: %s, shape: [2, 7, 9, 16]}, axes: [1, 2], stride: [2, 2], boundary: skip, vector: 2, %s", dtype, keys))
		}
	}
}

func TestStencilLoadsOnlyWhatItUses(t *testing.T) {
	const keys = "kind: stencil, method: ldst, tensor: {dtype: f32, shape: [8, 128]}, tile: [8, 128], weights: [[0, 1, 0], [1, -4, 1], [0, 1, 0]], vector: "
	assert.EqualValues(t, 32*5, runClean(t, keys+"1").Shared.Load.Requests)
	// Four outputs read 4 above, 4 below and 6 in their own row.
	assert.EqualValues(t, 8*14, runClean(t, keys+"4").Shared.Load.Requests)
}

func TestHaloObeysTheStartRule(t *testing.T) {
	r := runClean(t, "kind: stencil, method: tma, tensor: {dtype: f32, shape: [64, 128]}, tile: [32, 64]")
	// Columns -1 to 64 become -4 to 67. Each of the 4 boxes has 33 rows of 68 floats inside the input.
	require.NotNil(t, r.Halo)
	assert.Equal(t, workloads.Halo{
		Box: []int{34, 72}, TileBytes: 32 * 64 * 4, OverlapBytes: (34*66 - 32*64) * 4, AlignmentBytes: 34 * 6 * 4,
		ReadAmplification: 4 * 33 * 68 / (64 * 128.0),
	}, *r.Halo)
}

func TestRowsThatOverlapHoldTheSameIndicesHoweverTheyAreRead(t *testing.T) {
	s, err := spec.Parse("spec", []byte("{kind: transpose, method: tma, tile: [12, 4], tensor: {dtype: f32, fill: index, shape: [200, 204], strides: [192, 1]}}"))
	require.NoError(t, err)
	r, err := workloads.Run(t.Context(), s, sm90.Options{})
	require.NoError(t, err)
	assert.True(t, r.OK(), "%+v", r.Checks[0])
}
