package execute

import (
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hopsim/hopsim/internal/cuda/cudatest"
	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/workloads"
	"github.com/hopsim/hopsim/workloads/spec"
)

// roundTrip launches a kernel whose first argument is its output, and runs the saved spec from another folder. Both must
// leave the wanted bytes, and give the same counters.
func (r *rig) roundTrip(t *testing.T, want []byte, kernel string, args ...any) *spec.Spec {
	t.Helper()
	out := r.Upload(make([]byte, len(want)))
	r.launch(kernel, 1, append([]any{out}, args...)...)
	require.Equal(t, want, r.Download(out, len(want)), r.stderr.String())
	launches := r.journal.close(ending{}).Launches
	first := launches[len(launches)-1]

	moved := t.TempDir()
	require.NoError(t, os.CopyFS(moved, os.DirFS(filepath.Dir(first.Saved))))
	s, err := spec.Load(filepath.Join(moved, filepath.Base(first.Saved)))
	require.NoError(t, err)
	again, err := workloads.Run(t.Context(), s, sm90.Options{})
	require.NoError(t, err)
	i := slices.IndexFunc(again.Buffers, func(b workloads.Buffer) bool { return b.Name == "arg0" })
	assert.Equal(t, want, again.Buffers[i].Bytes())
	// Times differ, since a spec starts with a cold L2.
	counters := func(r *workloads.Result) []any {
		return []any{r.Launch, r.Instructions, r.Bytes.GlobalRead, r.Shared, r.TMA, len(r.Findings)}
	}
	assert.Equal(t, counters(first.Result), counters(again))
	return s
}

func TestSavedScalarsKeepTheirBits(t *testing.T) {
	r := newRig(t, Options{SaveFolder: t.TempDir()})
	negativeZero := math.Copysign(0, -1)
	for _, c := range []struct {
		flag   uint8
		short  int16
		int    int32
		float  float32
		double float64
		long   uint64
	}{
		{1, -2, -3, 0.1, 0.1, math.MaxUint64},
		{255, math.MinInt16, math.MinInt32, math.Float32frombits(0xffc12345), math.NaN(), 1 << 63},
		{0, 1, math.MaxInt32, float32(math.Inf(-1)), math.Inf(1), 1<<53 + 1},
		{0, 0, 0, float32(negativeZero), negativeZero, 0},
		{0, 0, 0, math.SmallestNonzeroFloat32, math.SmallestNonzeroFloat64, 0},
		{0, 0, 0, math.MaxFloat32, -math.MaxFloat64, 0},
		{0, 0, 0, 3, 1e19, 0},
	} {
		const pad = int32(0)
		want := cudatest.Encode(int(c.flag), int32(c.short), pad, c.int, pad, c.float, pad, c.double, c.long, 200)
		r.roundTrip(t, want, "scalars", c.flag, c.short, c.int, c.float, c.double, c.long, []byte{1, 2, 200})
	}
}

func TestSavedPointersAndVariablesStillWork(t *testing.T) {
	r := newRig(t, Options{SaveFolder: t.TempDir()})
	r.Must("cuMemsetD32_v2", r.Get("cuModuleGetGlobal_v2", 0, r.module, "gain"), 3, 1)
	table := r.Upload(0, r.Upload([]int32{0, 1000})+4) + 8
	unified, registered := r.Get("cudaMallocManaged", 5, 1), r.Struct(0, 0)+4
	r.Must("cudaHostRegister", registered, 6, 0)
	for i, in := range []uint64{r.Upload(0), unified, registered} {
		r.Must("cuMemsetD32_v2", in, 200, 1)
		r.roundTrip(t, cudatest.Encode(int32(1000*3+200-50+10+i)), "follow", cudatest.Encode(-50, table, in))
	}
}

func TestSavedTensorMapsStillWork(t *testing.T) {
	r := newRig(t, Options{SaveFolder: t.TempDir()})
	values := make([]int32, 200)
	for i := range values {
		values[i] = int32(i)
	}
	tensor := r.Upload(values)
	// The map starts at value 8, and has 10 rows of 7 values with a pitch of 12. The box has 4 columns.
	for _, rowStep := range []uint32{1, 2} {
		const int32Type = 3
		var m [128]byte
		r.Must("cuTensorMapEncodeTiled", &m, int32Type, 2, tensor+32, []uint64{7, 10}, []uint64{48}, []uint32{4, 4 * rowStep}, []uint32{1, rowStep}, 0, 0, 0, 0)
		var box []uint32
		for row := range uint32(4) {
			first := 8 + 12*(2+row*rowStep) + 4
			box = append(box, first, first+1, first+2, 0)
		}
		want := cudatest.Encode(box)
		s := r.roundTrip(t, want, "map_by_value", m)
		if rowStep == 1 {
			require.Len(t, s.TensorMaps, 1, "a plain map is written so that it can be edited")
			assert.Equal(t, []int64{10, 7}, s.TensorMaps[0].Shape)
		}
		r.roundTrip(t, want, "map_in_struct", cudatest.Encode([64]byte{1}, m))
		r.roundTrip(t, want, "map_in_memory", r.Upload(m, make([]byte, rowStep)))
	}
}

func TestTheSavedOneOfLikeLaunchesIsTheFaultyOne(t *testing.T) {
	r := newRig(t, Options{SaveFolder: t.TempDir()})
	out, value, table := r.Upload(0), r.Upload(0), r.Upload(0)
	for _, target := range []uint64{value, value + 8, value} {
		r.Must("cuMemcpyHtoD_v2", table, []uint64{target}, 8)
		r.launch("follow", 1, out, cudatest.Encode(0, table, value))
	}
	launches := r.journal.close(ending{}).Launches
	require.Len(t, launches, 1)
	s, err := spec.Load(launches[0].Saved)
	require.NoError(t, err)
	again, err := workloads.Run(t.Context(), s, sm90.Options{})
	require.NoError(t, err)
	require.Len(t, again.Findings, 1)
	assert.Equal(t, launches[0].Findings[0].Message, again.Findings[0].Message)
}
