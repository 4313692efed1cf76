package execute

import (
	"bytes"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hopsim/hopsim/internal/cuda/cudatest"
	"github.com/hopsim/hopsim/reports"
	"github.com/hopsim/hopsim/sm90"
)

const fill = "_ZN3ops4fillILi4EEEvPii"

// rig is a program with testdata/kernels.ptx loaded, and the journal that watches it.
type rig struct {
	*cudatest.Caller
	journal *journal
	stderr  bytes.Buffer
	module  uint64
}

func newRig(t *testing.T, o Options) *rig {
	r := new(rig)
	o.GPU, o.Stderr = "h100-sxm", &r.stderr
	o.WriteFile = func(path string, write func(io.Writer) error) error {
		var data bytes.Buffer
		require.NoError(t, write(&data))
		return os.WriteFile(path, data.Bytes(), 0o666)
	}
	preset, err := sm90.LoadPreset(o.GPU)
	require.NoError(t, err)
	r.journal, err = newJournal(o, preset)
	require.NoError(t, err)
	r.Caller = cudatest.New(t, r.journal)
	r.module = r.Get("cuModuleLoad", "testdata/kernels.ptx")
	return r
}

func (r *rig) launch(kernel string, threads uint32, args ...any) {
	r.Must("cuLaunchKernel", r.Get("cuModuleGetFunction", r.module, kernel), 1, 1, 1, threads, 1, 1, 0, 0, r.Arguments(args...), 0)
}

// verdict gives what is printed when the program has ended, on one line.
func verdict(t *testing.T, record *Record) string {
	var text strings.Builder
	require.NoError(t, reports.Program(&text, &record.ProgramResult))
	return strings.Join(strings.Fields(text.String()), " ")
}

func TestEachFindingIsPrintedOnceWhenItHappens(t *testing.T) {
	r := newRig(t, Options{})
	r.launch("racy", 32)
	assert.Empty(t, r.stderr.String())
	r.launch("racy", 64)
	assert.Contains(t, r.stderr.String(), "hopsim: launch 2 of racy, grid (1,1,1), block (64,1,1):")
	for threads := range uint32(3) {
		r.launch("racy", 96)
		r.launch(fill, 3+threads, r.Upload(0), int32(1))
	}
	assert.Equal(t, 1, strings.Count(r.stderr.String(), "error: race"))
	assert.Equal(t, 1, strings.Count(r.stderr.String(), "error: out-of-bounds"))
	assert.Contains(t, r.stderr.String(), "byte 8 of arg0")

	record := r.journal.close(ending{})
	assert.False(t, record.OK())
	// The store of each of the 12 warps takes 31 wavefronts too many.
	assert.Regexp(t, `^hopsim: FAILED: 2 errors .* 8 launches on .* 5 .* 372 1 racy 3 .* 0 1 ops::fill<4>`, verdict(t, record))
}

func TestLikeLaunchesShareAnEntry(t *testing.T) {
	r := newRig(t, Options{KeepLaunches: true})
	first, second, larger := r.Upload(0, 0), r.Upload(0, 0), r.Upload(0, 0, 0)
	for range 20 {
		r.launch(fill, 2, first, int32(1))
	}
	r.launch(fill, 2, second, int32(1))
	r.launch(fill, 2, larger, int32(1))
	r.launch(fill, 2, first+4, int32(1))
	r.launch(fill, 2, first, int32(2))
	r.launch(fill, 1, first, int32(1))
	record := r.journal.close(ending{})
	var counts []int64
	for _, l := range record.Launches {
		counts = append(counts, l.Count)
	}
	assert.Equal(t, []int64{21, 1, 1, 1, 1}, counts)
	assert.GreaterOrEqual(t, record.Kernels[0].Reused, int64(17))
	assert.True(t, record.OK())
}

func TestALoopCounterDoesNotMakeEntriesWithoutEnd(t *testing.T) {
	r := newRig(t, Options{KeepLaunches: true})
	out := r.Upload(0)
	for i := range int32(300) {
		r.launch(fill, 1, out, i)
	}
	launches := r.journal.close(ending{}).Launches
	require.Len(t, launches, 257)
	assert.EqualValues(t, 300-256, launches[256].Count)
	assert.Equal(t, 1, strings.Count(r.stderr.String(), "all its further ones share one entry"))
}

func TestChosenKernels(t *testing.T) {
	for _, pattern := range []string{"fill", "ops::fill<4>", "*fill*", fill} {
		r := newRig(t, Options{Kernels: []string{"other", pattern}})
		r.launch("racy", 64)
		r.launch(fill, 1, r.Upload(0), int32(1))
		record := r.journal.close(ending{})
		require.Len(t, record.Kernels, 1, pattern)
		assert.Equal(t, "ops::fill<4>", record.Kernels[0].Kernel)
		assert.Contains(t, verdict(t, record), "Not checked: the kernels that --kernel leaves out.")
		assert.Empty(t, r.stderr.String())
	}

	r := newRig(t, Options{Kernels: []string{"gemm"}})
	out := r.Upload(0)
	r.launch(fill, 1, out, int32(7))
	assert.EqualValues(t, 7, r.Download(out, 1)[0], "the others still run")
	assert.Equal(t, []string{"no kernel matches gemm; the program launched fill"}, r.journal.close(ending{}).Refused)

	r = newRig(t, Options{Kernels: []string{"gemm"}})
	r.launch("stop", 1)
	assert.Contains(t, r.stderr.String(), "error: trap", "a fault that the program sees is explained")

	_, err := newJournal(Options{Kernels: []string{"gemm["}}, nil)
	assert.ErrorContains(t, err, "is not a pattern")
}

func TestNotesAreBoundedAndAreNoFindings(t *testing.T) {
	r := newRig(t, Options{})
	for i := range 200 {
		r.Call("cudaFree", 1+i/2)
	}
	assert.Equal(t, 50, strings.Count(r.stderr.String(), "note: cudaFree returns"))
	assert.Equal(t, 1, strings.Count(r.stderr.String(), "no more will be shown"))
	assert.Contains(t, verdict(t, r.journal.close(ending{})), "hopsim: OK")
	assert.Contains(t, verdict(t, r.journal.close(ending{status: 3})), "FAILED: the program exited with status 3")
	r.Call("cudaGraphLaunch")
	assert.Contains(t, r.stderr.String(), "the program calls cudaGraphLaunch")
	assert.Contains(t, verdict(t, r.journal.close(ending{status: 2})), "hopsim: INCOMPLETE")
}

func TestTheNotableLaunchIsTheFirstFaultyOneOrTheLongest(t *testing.T) {
	r := newRig(t, Options{KeepNotable: true})
	notable := func() []any { s := r.journal.close(ending{}).Notable.spec; return []any{s.Entry, s.Block[0]} }
	out := r.Upload(make([]int32, 1024))
	for _, threads := range []uint32{1, 1024, 2} {
		r.launch(fill, threads, out, int32(1))
	}
	assert.Equal(t, []any{fill, 1024}, notable())
	r.launch("racy", 64)
	r.launch("racy", 1024)
	assert.Equal(t, []any{"racy", 64}, notable())
}
