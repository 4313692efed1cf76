package examples_test

import (
	"encoding/json"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/workloads"
	"github.com/hopsim/hopsim/workloads/spec"
)

// kernel runs a compiled example that must be clean, and returns the values of its buffers in and out.
func kernel(t *testing.T, name string, sets ...string) (r *workloads.Result, in, out []float64) {
	t.Helper()
	r = run(t, name, sets...)
	require.Empty(t, codes(r))
	values := map[string][]float64{}
	for _, b := range r.Buffers {
		for element := range slices.Chunk(b.Bytes(), b.DType.Size()) {
			values[b.Name] = append(values[b.Name], b.DType.Float(b.DType.Load(element)))
		}
	}
	require.NotEqual(t, values["in"][0], values["in"][1])
	return r, values["in"], values["out"]
}

func matrix(rows, cols int, at func(y, x int) float64) (m []float64) {
	for i := range rows * cols {
		m = append(m, at(i/cols, i%cols))
	}
	return m
}

// zeroPadded reads a row-major matrix that has zeros all round it.
func zeroPadded(m []float64, cols int) func(y, x int) float64 {
	return func(y, x int) float64 {
		if y < 0 || x < 0 || x >= cols || y >= len(m)/cols {
			return 0
		}
		return m[y*cols+x]
	}
}

func transposed(m []float64, cols int) []float64 {
	return matrix(cols, len(m)/cols, func(y, x int) float64 { return m[x*cols+y] })
}

func TestCUDATranspose(t *testing.T) {
	r, in, out := kernel(t, "ptx")
	assert.Equal(t, transposed(in, 256), out)
	want := sm90.BankCounts{Requests: 2048, Wavefronts: 65536, Ideal: 2048, Conflicts: 63488}
	assert.Equal(t, want, r.Shared.Load)
	site := r.Sites[slices.IndexFunc(r.Sites, func(s sm90.SiteCounts) bool { return s.Shared.Load.Requests > 0 })]
	assert.Equal(t, []any{"transpose.cu", 11, want}, []any{site.File, site.Line, site.Shared.Load})
	assert.Contains(t, site.Text, "tile[threadIdx.x][threadIdx.y + j]")

	r, in, out = kernel(t, "ptx", "entry=transpose_padded")
	assert.Equal(t, transposed(in, 256), out)
	assert.Equal(t, sm90.BankCounts{Requests: 2048, Wavefronts: 2048, Ideal: 2048}, r.Shared.Load)
}

func TestBuiltInAndCompiledTransposeCountTheSame(t *testing.T) {
	for entry, pad := range map[string]string{"transpose_tiled": "0", "transpose_padded": "1"} {
		compiled := run(t, "ptx", "entry="+entry)
		builtIn := run(t, "transpose", "tensor={dtype: f32, shape: [256, 256]}", "method=ldst", "tile=[32,32]", "threads=256", "swizzle=none", "pad="+pad)
		assert.Equal(t, builtIn.Shared, compiled.Shared)
		assert.Equal(t, builtIn.Global, compiled.Global)
		assert.Equal(t, builtIn.Bytes, compiled.Bytes)
	}
}

func TestRing(t *testing.T) {
	r, in, out := kernel(t, "ptx-ring")
	assert.Equal(t, matrix(200, 136, func(y, x int) float64 { return 2 * in[y*136+x] }), out)
	assert.Equal(t, []int64{35, 35, 143360, 143360, 108800},
		[]int64{r.TMA.Loads, r.TMA.Stores, r.MBarrier.ExpectedBytes, r.MBarrier.CompletedBytes, r.Bytes.GlobalRead})
}

func TestMulticast(t *testing.T) {
	r, in, out := kernel(t, "ptx-multicast")
	assert.Equal(t, matrix(4, len(in), func(rank, i int) float64 { return float64(float32(in[i]) + float32(rank)) }), out)
	assert.Equal(t, []int64{24576, 98304}, []int64{r.Bytes.GlobalRead, r.MBarrier.CompletedBytes})
}

func TestHalo(t *testing.T) {
	r, in, out := kernel(t, "ptx-halo")
	at := zeroPadded(in, 72)
	assert.InDeltaSlice(t, matrix(100, 72, func(y, x int) float64 { return at(y-1, x) + at(y+1, x) + at(y, x-1) + at(y, x+1) - 4*at(y, x) }), out, 2e-6)
	assert.Equal(t, []int64{65280, 0}, []int64{r.MBarrier.CompletedBytes, r.Shared.Load.Conflicts})
}

func TestBoundedCopy(t *testing.T) {
	for swizzled, wavefronts := range map[string]int64{"1": 384, "0": 3072} {
		r, in, out := kernel(t, "ptx-bounded-copy", "args.4="+swizzled)
		assert.Equal(t, matrix(128, 192, zeroPadded(in, 136)), out)
		assert.Equal(t, []int64{96, wavefronts}, []int64{r.Shared.Load.Requests, r.Shared.Load.Wavefronts})
	}
}

func TestHistogram(t *testing.T) {
	// The kernel adds to out, so a warm-up that left its counts there would show.
	for _, warmup := range []string{"0", "2"} {
		_, in, out := kernel(t, "ptx-histogram", "warmup="+warmup)
		want := make([]float64, 256)
		for _, x := range in {
			want[uint32(x)%256]++
		}
		assert.Equal(t, want, out)
	}
}

func TestRank5(t *testing.T) {
	r, in, out := kernel(t, "ptx-rank5")
	assert.Equal(t, matrix(1, len(in), func(_, i int) float64 { return float64(int32(in[i]) + 1) }), out)
	assert.Equal(t, int64(49152), r.MBarrier.CompletedBytes)
}

func TestTritonSoftmax(t *testing.T) {
	_, in, out := kernel(t, "triton-softmax")
	sums := make([]float64, 16)
	for i, x := range in {
		sums[i/500] += math.Exp(x)
	}
	assert.InEpsilonSlice(t, matrix(16, 500, func(y, x int) float64 { return math.Exp(in[y*500+x]) / sums[y] }), out, 1e-5)
}

func TestTritonTranspose(t *testing.T) {
	_, in, out := kernel(t, "triton-transpose")
	assert.Equal(t, transposed(in, 136), out)
}

func TestAKernelsResolvedSpecGivesTheSameResult(t *testing.T) {
	for _, name := range []string{"ptx-multicast", "triton-transpose"} {
		first := run(t, name)
		text, err := json.Marshal(first.Spec)
		require.NoError(t, err)
		s, err := spec.Parse("elsewhere/resolved.json", text)
		require.NoError(t, err)
		second, err := workloads.Run(t.Context(), s, sm90.Options{})
		require.NoError(t, err)
		want, _ := json.Marshal(first)
		got, _ := json.Marshal(second)
		assert.JSONEq(t, string(want), string(got))
		assert.Contains(t, string(got), `"checks":[]`)
	}
}

func TestTheFlagHandsOverEveryValue(t *testing.T) {
	for _, byTMA := range []string{"args.4=0", "args.4=1"} {
		_, in, out := kernel(t, "ptx-flag", byTMA)
		assert.Equal(t, matrix(1, len(in), func(_, x int) float64 { return 2*in[x] + 1 }), out, byTMA)
	}
}
