package workloads_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/workloads"
	"github.com/hopsim/hopsim/workloads/layout"
)

// smallGPU gives the key for a chip of four SMs, with L2 and HBM in proportion, on which a few MiB are many waves.
func smallGPU(t *testing.T) string {
	path := filepath.Join(t.TempDir(), "small.yaml")
	preset := "name: small\nbase: h100-sxm\nassumed: {gpc_sms: [2, 2], l2_mib: 1, l2_slices: 4, hbm_channels: 4, hbm_peak_gbps: 120, hbm_write_burst_bytes: 2048}\n"
	require.NoError(t, os.WriteFile(path, []byte(preset), 0o644))
	return fmt.Sprintf("gpu: %q, ", path)
}

func runSampled(t *testing.T, keys string) *workloads.Result {
	t.Helper()
	r, err := workloads.Run(t.Context(), parse(t, keys), sm90.Options{Sample: true, NoHazards: true})
	require.NoError(t, err)
	require.NotNil(t, r.Sample)
	return r
}

func TestSampleAgreesWithFullRun(t *testing.T) {
	const plane = "tensor: {dtype: f32, shape: [6000, 500]}, "
	const cross = "window: [3, 3], weights: [[0, 1, 0], [1, -4, 1], [0, 1, 0]], "
	gpu := smallGPU(t)
	for _, keys := range []string{
		plane + "kind: copy, method: tma",
		plane + "kind: copy, method: bulk, warmup: 2",
		plane + "kind: copy, method: cp.async, tile: [32, 32]",
		plane + "kind: copy, method: direct",
		plane + "kind: broadcast, method: tma",
		plane + "kind: broadcast, method: ldst, tile: [32, 32]",
		plane + "kind: transpose, method: tma",
		plane + cross + "kind: stencil, method: tma, tile: [16, 64], stages: 2, ctas_per_sm: 2",
		plane + cross + "kind: stencil, method: direct, tile: [16, 64], boundary: wrap",
		"tensor: {dtype: f32, shape: [5, 2400, 500]}, kind: copy, method: tma",
		`kind: ptx, ptx: "example:cuda/transpose.ptx", entry: transpose_tiled, grid: [16, 188], block: [32, 8], args: [out, in, 6000, 500],
		 buffers: {in: {dtype: f32, shape: [6000, 500]}, out: {dtype: f32, shape: [500, 6000], fill: zero}}`,
	} {
		t.Run(keys, func(t *testing.T) {
			t.Parallel()
			got := runSampled(t, gpu+keys)
			want, err := workloads.Run(t.Context(), parse(t, gpu+keys), sm90.Options{NoHazards: true})
			require.NoError(t, err)
			assert.Nil(t, want.Sample)
			require.True(t, got.Sample.Partial(), "%+v", got.Sample)
			assert.True(t, got.OK(), "%+v", got.Checks)
			assert.InEpsilon(t, want.Time.Seconds, got.Time.Seconds, 0.03)
			assert.InEpsilon(t, want.Bytes.DRAMRead+want.Bytes.DRAMWritten, got.Bytes.DRAMRead+got.Bytes.DRAMWritten, 0.03)
			assert.InDelta(t, want.Resources[0].Busy, got.Resources[0].Busy, 0.05)

			// With whole rows in the window, what does not depend on time comes out exactly, ragged edges and all.
			assert.Equal(t, want.Bytes.GlobalRead, got.Bytes.GlobalRead)
			assert.Equal(t, want.Bytes.GlobalWritten, got.Bytes.GlobalWritten)
			assert.Equal(t, want.Bytes.OOBFilled, got.Bytes.OOBFilled)
			assert.Equal(t, want.Shared, got.Shared)
			assert.Equal(t, want.Global, got.Global)
			assert.Equal(t, want.TMA, got.TMA)
			assert.InDelta(t, want.MBarrier.CompletedBytes, got.MBarrier.CompletedBytes, 8)
			assert.Equal(t, want.MBarrier.SentBytes, got.MBarrier.SentBytes)
			if len(got.Checks) > 0 {
				assert.InDelta(t, float64(got.Sample.Simulated)/float64(got.Sample.Total), float64(got.Checks[0].Expected)/float64(want.Checks[0].Expected), 0.02)
			}
		})
	}
}

func TestSampleRunsPastTheLimitsOfAFullRun(t *testing.T) {
	keys := smallGPU(t) + "kind: copy, tensor: {dtype: f32, shape: [4194304, 4096]}, warmup: 1"
	_, err := workloads.Run(t.Context(), parse(t, keys), sm90.Options{})
	assert.ErrorContains(t, err, "without --sample")
	r := runSampled(t, keys)
	assert.True(t, r.OK())
	assert.EqualValues(t, 64<<30, r.Bytes.GlobalWritten)

	r = runSampled(t, keys+", expect_tx: 9000")
	assert.Contains(t, codes(r), sim.Deadlock)
	assert.Empty(t, r.Checks)
	assert.Empty(t, r.Sample.Extrapolated)
}

func TestSampleOfASmallLaunchIsTheFullRun(t *testing.T) {
	keys := smallGPU(t) + "kind: copy, tensor: {dtype: f32, shape: [256, 1024]}"
	got, want := runSampled(t, keys), run(t, keys)
	assert.False(t, got.Sample.Partial())
	assert.Contains(t, got.Sample.Reason, "more than half")
	assert.Equal(t, want.Time, got.Time)
	assert.Equal(t, want.Checks, got.Checks)
}

func TestSampleTellsReductionsFromTickets(t *testing.T) {
	const source = `.version 8.0
.target sm_90
.address_size 64
.visible .entry count(.param .u64 p) {
  .reg .b64 a; .reg .b32 old;
  ld.param.u64 a, [p];
  atom.global.add.u32 old, [a], 1;
  %s
  ret;
}`
	for use, partial := range map[string]bool{"": true, "st.global.u32 [a+4], old;": false} {
		path := filepath.Join(t.TempDir(), "count.ptx")
		require.NoError(t, os.WriteFile(path, fmt.Appendf(nil, source, use), 0o644))
		r := runSampled(t, smallGPU(t)+fmt.Sprintf("kind: ptx, ptx: %q, grid: [200000], block: [1], buffers: {n: {dtype: u32, shape: [2]}}, args: [n]", path))
		assert.Equal(t, partial, r.Sample.Partial(), r.Sample.Reason)
		assert.EqualValues(t, 200000, r.Global.Atomic.Requests)
	}
}

func TestSampleRefusesLaterCTAsThatIssueTheSameAndTakeLonger(t *testing.T) {
	const source = `.version 8.0
.target sm_90
.address_size 64
.visible .entry uneven(.param .u64 p) {
  .shared .b32 s[1024];
  .reg .b64 a, offset; .reg .b32 t, late, x; .reg .pred q;
  ld.param.u64 a, [p];
  mov.u32 t, %%tid.x; mov.u32 late, %%ctaid.x; setp.ge.u32 q, late, 100000; selp.u32 late, 32, 1, q;
  %s
  ret;
}`
	for want, body := range map[string]string{
		"wavefronts of shared memory": "mul.lo.u32 t, t, late; shl.b32 t, t, 2; mov.u32 x, s; add.u32 t, t, x; st.volatile.shared.u32 [t], x;",
		"sectors of global memory":    "mul.lo.u32 t, t, late; mul.wide.u32 offset, t, 4; add.u64 a, a, offset; st.global.u32 [a], t;",
		"cycles for":                  "mul.lo.u32 late, late, 100; nanosleep.u32 late;",
	} {
		path := filepath.Join(t.TempDir(), "uneven.ptx")
		require.NoError(t, os.WriteFile(path, fmt.Appendf(nil, source, body), 0o644))
		s := parse(t, smallGPU(t)+fmt.Sprintf("kind: ptx, ptx: %q, grid: [400000], block: [32], buffers: {n: {dtype: u32, shape: [1024]}}, args: [n]", path))
		_, err := workloads.Run(t.Context(), s, sm90.Options{Sample: true, NoHazards: true})
		assert.ErrorContains(t, err, want)
	}
}

func TestSampledStencilOfYourOwn(t *testing.T) {
	s := parse(t, smallGPU(t)+"kind: stencil, tensor: {dtype: f32, shape: [100000, 300]}, window: [1, 2], tile: [4, 64]")
	f := workloads.StencilFuncs{Compute: func(_ layout.Coord, acc, x float64) float64 { return acc + x }}
	r, err := workloads.RunStencil(t.Context(), s, f, sm90.Options{Sample: true})
	require.NoError(t, err)
	assert.True(t, r.OK())
	assert.Equal(t, r.Sample.Simulated/5*4*300, r.Checks[0].Simulated, "five tiles make four rows")
}
