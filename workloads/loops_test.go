package workloads_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/workloads"
)

func runWith(t *testing.T, keys string, o sm90.Options) *workloads.Result {
	t.Helper()
	r, err := workloads.Run(t.Context(), parse(t, keys), o)
	require.NoError(t, err)
	return r
}

// gemmKeys is the example ptx-gemm, with a cluster for each 256 x 256 of the result.
func gemmKeys(m, n, k, mistake int) string {
	return fmt.Sprintf(`kind: ptx, ptx: "example:cuda/gemm.ptx", grid: [%d, %d], block: [384], shared: 196608,
		buffers: {a: {dtype: f16, shape: [%d, %[5]d]}, b: {dtype: f16, shape: [%[4]d, %[5]d]}, out: {dtype: f16, shape: [%[3]d, %[4]d]}},
		tensormaps: {a_map: {buffer: a, box: [128, 64], swizzle: 128B}, b_map: {buffer: b, box: [128, 64], swizzle: 128B},
			out_map: {buffer: out, box: [64, 64], swizzle: 128B}},
		args: [a_map, b_map, out_map, %[5]d, %d]`, m/128, n/256, m, n, k, mistake)
}

const ringKeys = `kind: ptx, ptx: "example:cuda/ring.ptx", grid: [8], block: [160], args: [src, dst, 16, 2400, 0],
	buffers: {in: {dtype: f32, shape: [4800, 512]}, out: {dtype: f32, shape: [4800, 512], fill: zero}},
	tensormaps: {src: {buffer: in, box: [32, 32]}, dst: {buffer: out, box: [32, 32]}}`

// loopKeys is a kernel of one wave whose threads each load 600 words, one in each iteration, from the address in %at into %x.
// %i counts the iterations. The kernel runs some PTX before the load, some after it, and some after the loop.
func loopKeys(t *testing.T, beforeLoad, afterLoad, afterLoop string) string {
	path := filepath.Join(t.TempDir(), "loop.ptx")
	text := `.version 8.0
		.target sm_90
		.address_size 64
		.entry loop(.param .u64 in, .param .u64 out) {
		.reg .u64 %in, %out, %at, %step;
		.reg .u32 %i, %x, %y, %sum;
		.reg .pred %p;
		.shared .align 8 .b32 words[8192];
		ld.param.u64 %in, [in]; ld.param.u64 %out, [out];
		mov.u32 %x, %ctaid.x; mov.u32 %y, %tid.x; mad.lo.u32 %x, %x, 256, %y;
		mad.wide.u32 %in, %x, 4, %in; mad.wide.u32 %out, %x, 4, %out;
		mov.u32 %i, 0; mov.u32 %sum, 0;
		top: .pragma "nounroll";
		mad.wide.u32 %at, %i, 4096, %in;
		` + beforeLoad + `
		ld.global.cg.u32 %x, [%at];
		add.u32 %sum, %sum, %x;
		` + afterLoad + `
		add.u32 %i, %i, 1; setp.lt.u32 %p, %i, 600; @%p bra top;
		` + afterLoop + `
		st.global.u32 [%out], %sum;
		}`
	require.NoError(t, os.WriteFile(path, []byte(text), 0o644))
	return fmt.Sprintf(`kind: ptx, ptx: %q, grid: [4], block: [256], args: [in, out],
		buffers: {in: {dtype: u32, shape: [614400], fill: index}, out: {dtype: u32, shape: [1024], fill: zero}}`, path)
}

func TestSkippingAlongLoopsAgreesWithFullRun(t *testing.T) {
	gpu := smallGPU(t)
	for name, keys := range map[string]string{
		"a long K loop":                      gemmKeys(512, 256, 12800, 0),
		"a persistent ring":                  ringKeys,
		"a loop of plain loads":              loopKeys(t, "", "", ""),
		"more work in every fifth iteration": loopKeys(t, "", "rem.u32 %y, %i, 5; setp.eq.u32 %p, %y, 0; @%p st.global.u32 [%out], %x;", ""),
		"more work in one iteration":         loopKeys(t, "", "setp.eq.u32 %p, %i, 450; @%p st.global.u32 [%out], %x;", ""),
		"bank conflicts from one iteration on": loopKeys(t, "",
			"setp.gt.u32 %p, %i, 450; selp.u32 %y, 8, 4, %p; mov.u32 %x, %laneid; mul.lo.u32 %y, %y, %x; mov.u32 %x, %warpid;"+
				"mad.lo.u32 %y, %x, 256, %y; mov.u32 %x, words; add.u32 %y, %y, %x; st.shared.u32 [%y], %i; bar.warp.sync -1;", ""),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			got, want := runWith(t, gpu+keys, sm90.Options{Sample: true}), runWith(t, gpu+keys, sm90.Options{NoHazards: true})
			assertAgrees(t, want, got)
		})
	}
}

// assertAgrees holds a run that has skipped iterations to one that has not.
func assertAgrees(t *testing.T, want, got *workloads.Result) {
	t.Helper()
	require.True(t, got.Sample.Partial(), "%+v", got.Sample)
	assert.True(t, got.OK(), "%#v", got.Findings)
	assert.Greater(t, got.Sample.SkippedCycles, got.Time.Cycles/6)
	assert.Contains(t, got.NotChecked, "faults and hazards in the skipped iterations of loops")
	assert.InEpsilon(t, want.Time.Seconds, got.Time.Seconds, 0.02)
	assert.InEpsilon(t, want.Bytes.DRAMRead+want.Bytes.DRAMWritten, got.Bytes.DRAMRead+got.Bytes.DRAMWritten, 0.03)
	assert.InEpsilon(t, want.Instructions, got.Instructions, 0.01)
	assert.InDelta(t, want.Resources[0].Busy, got.Resources[0].Busy, 0.03)

	assert.Equal(t, want.Bytes.GlobalRead, got.Bytes.GlobalRead)
	assert.Equal(t, want.Bytes.GlobalWritten, got.Bytes.GlobalWritten)
	assert.Equal(t, want.Shared, got.Shared)
	assert.Equal(t, want.Global, got.Global)
	assert.Equal(t, want.TMA, got.TMA)
	assert.Equal(t, want.MBarrier.Phases, got.MBarrier.Phases)
	assert.Equal(t, want.MBarrier.CompletedBytes, got.MBarrier.CompletedBytes)
	assert.Equal(t, want.MBarrier.SentBytes, got.MBarrier.SentBytes)
	if want.Tensor != nil {
		assert.Equal(t, want.Tensor.FLOPs, got.Tensor.FLOPs)
		assert.InEpsilon(t, int64(want.Tensor.ConsumerCycles), int64(got.Tensor.ConsumerCycles), 0.02)
	}
}

func TestLoopsAreSkippedWithinASampleOfTheGrid(t *testing.T) {
	keys := smallGPU(t) + gemmKeys(256, 16384, 6144, 0)
	got := runWith(t, keys, sm90.Options{Sample: true, NoHazards: true})
	want := runWith(t, keys, sm90.Options{Sample: true, NoHazards: true, WholeLoops: true})
	require.Equal(t, "CTAs", got.Sample.Unit)
	assert.Less(t, got.Sample.Simulated, got.Sample.Total)
	assert.Positive(t, int64(got.Sample.SkippedCycles))
	assert.InEpsilon(t, want.Time.Seconds, got.Time.Seconds, 0.02)
	assert.EqualValues(t, 2*256*16384*6144, got.Tensor.FLOPs)
	assert.Equal(t, want.Bytes.GlobalRead, got.Bytes.GlobalRead)
}

func TestLoopsThatMayNotBeSkippedRunInFull(t *testing.T) {
	gpu := smallGPU(t)
	for name, c := range map[string]struct{ keys, reason string }{
		"a branch on what the loop has stored": {
			loopKeys(t, "", "st.global.u32 [%out], %x;", "ld.global.u32 %y, [%out]; setp.eq.u32 %p, %y, 7; @%p exit;"), "depends on memory that the kernel writes",
		},
		"a pace that changes":    {loopKeys(t, "setp.gt.u32 %p, %i, 300; @%p mov.u64 %at, %in;", "", ""), "their pace changes"},
		"work that grows":        {loopKeys(t, "", "mul.lo.u32 %y, %i, 2; nanosleep.u32 %y;", ""), "no loop is steady"},
		"a clock that is stored": {loopKeys(t, "", "", "mov.u32 %sum, %clock;"), "records a clock"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			got, want := runWith(t, gpu+c.keys, sm90.Options{Sample: true}), runWith(t, gpu+c.keys, sm90.Options{})
			require.False(t, got.Sample.Partial())
			assert.Contains(t, got.Sample.Reason, c.reason)
			assert.Equal(t, want.Time, got.Time)
			assert.Equal(t, want.Buffers[1].Bytes(), got.Buffers[1].Bytes())
		})
	}
}

func TestASkipWorksOutWhatABranchDependsOn(t *testing.T) {
	keys := smallGPU(t) + loopKeys(t, "", "", "setp.eq.u32 %p, %sum, 7; @%p exit;")
	got, want := runWith(t, keys, sm90.Options{Sample: true}), runWith(t, keys, sm90.Options{})
	assert.True(t, got.Sample.Partial())
	assert.Equal(t, want.Buffers[1].Bytes(), got.Buffers[1].Bytes())
}

func TestWholeLoopsSkipsNothing(t *testing.T) {
	keys := smallGPU(t) + loopKeys(t, "", "", "")
	got := runWith(t, keys, sm90.Options{Sample: true, WholeLoops: true})
	assert.False(t, got.Sample.Partial())
	assert.Equal(t, runWith(t, keys, sm90.Options{}).Time, got.Time)
}

func TestAHangAfterASkipIsReportedAsInAFullRun(t *testing.T) {
	keys := smallGPU(t) + loopKeys(t, "", "", "mov.u32 %y, %tid.x; setp.lt.u32 %p, %y, 32; @%p bar.sync 1; @!%p bar.sync 2;")
	got, want := runWith(t, keys, sm90.Options{Sample: true}), runWith(t, keys, sm90.Options{})
	require.NotEmpty(t, got.Findings)
	assert.Equal(t, sim.Deadlock, got.Findings[0].Code)
	assert.Equal(t, want.Findings, got.Findings)
	assert.Equal(t, want.Time, got.Time)
}

func TestSkippingAlongLoopsKeepsARaceOfEveryIteration(t *testing.T) {
	const releasesEarly = 1
	r := runWith(t, smallGPU(t)+gemmKeys(512, 256, 12800, releasesEarly), sm90.Options{Sample: true})
	var codes []sim.Code
	for _, f := range r.Findings {
		codes = append(codes, f.Code)
	}
	assert.Contains(t, codes, sim.Race)
}

func TestCopiesThatMoveNoBytesTakeTheSameTime(t *testing.T) {
	keys := gemmKeys(256, 512, 384, 0)
	moved, void := runWith(t, keys, sm90.Options{Sample: true}), runWith(t, keys, sm90.Options{Sample: true, NoHazards: true})
	assert.Equal(t, moved.Time, void.Time)
	assert.Equal(t, moved.Bytes, void.Bytes)
	assert.Equal(t, moved.Sites, void.Sites)
	assert.NotEqual(t, moved.Buffers[2].Bytes(), void.Buffers[2].Bytes(), "the random contents of out are left alone")
}

func TestAKernelThatRunsNoneOfItsMMAsMovesItsBytes(t *testing.T) {
	keys := strings.Replace(gemmKeys(256, 256, 64, 0), "out_map, 64, 0]", "out_map, 0, 0]", 1)
	r := runWith(t, keys, sm90.Options{Sample: true, NoHazards: true})
	require.Nil(t, r.Tensor)
	assert.Equal(t, make([]byte, 2*256*256), r.Buffers[2].Bytes(), "its empty sums replace the random contents of out")
}

func TestALaunchThatStartsAgainFindsL2AsItWas(t *testing.T) {
	// Only after its loop, which reads half of L2's size, does the kernel show that it may not skip.
	keys := smallGPU(t) + "warmup: 1, " + loopKeys(t, "mad.wide.u32 %at, %i, 1024, %in;", "st.global.u32 [%out], %x;",
		"ld.global.u32 %y, [%out]; setp.eq.u32 %p, %y, 7; @%p exit;")
	got, want := runWith(t, keys, sm90.Options{Sample: true}), runWith(t, keys, sm90.Options{})
	require.False(t, got.Sample.Partial())
	assert.Equal(t, want.Time, got.Time)
	assert.Equal(t, want.Bytes, got.Bytes)
}
