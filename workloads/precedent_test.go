package workloads_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hopsim/hopsim/sm90"
)

// fastMemoryGPU has four SMs, and a memory system that keeps up with their tensor cores.
func fastMemoryGPU(t *testing.T) string {
	path := filepath.Join(t.TempDir(), "fast.yaml")
	preset := "name: fast\nbase: h100-sxm\nassumed: {gpc_sms: [2, 2], l2_mib: 1, l2_slices: 8, hbm_channels: 8, hbm_peak_gbps: 400, hbm_write_burst_bytes: 2048}\n"
	require.NoError(t, os.WriteFile(path, []byte(preset), 0o644))
	return fmt.Sprintf("gpu: %q, ", path)
}

func TestLaterWavesSkipOnTheFirstOnesWindow(t *testing.T) {
	// A window of its own would have each wave simulate at least 16 of its 64 iterations.
	const m, n, k, ownWindowsSkip = 256, 7 * 256, 4096, 0.7
	keys := fastMemoryGPU(t) + gemmKeys(m, n, k, 0)
	got, want := runWith(t, keys, sm90.Options{Sample: true}), runWith(t, keys, sm90.Options{Sample: true, NoHazards: true, WholeLoops: true})
	assertAgrees(t, want, got)
	assert.Greater(t, float64(got.Sample.SkippedCycles), ownWindowsSkip*float64(got.Time.Cycles))
	assert.EqualValues(t, 2*m*n*k, got.Tensor.FLOPs, "the last wave has half as many CTAs")
}

func TestBoxesThatOverhangOnlyInTheLastWaveAreCounted(t *testing.T) {
	keys := fastMemoryGPU(t) + strings.Replace(gemmKeys(256, 1024, 4096, 0), "shape: [1024, 4096]", "shape: [1022, 4096]", 1)
	got := runWith(t, keys, sm90.Options{Sample: true, NoHazards: true})
	require.Positive(t, int64(got.Sample.SkippedCycles))
	assert.EqualValues(t, 2*4096*2, got.Bytes.OOBFilled, "two rows of f16")
}

// wavesKeys is three waves of four CTAs. In each of 96 iterations a thread loads 16 bytes at %at, makes 16 shared loads at
// %word, which fill the data pipe, and meets the others. Some PTX runs before the loop, with %later set after the first wave.
func wavesKeys(t *testing.T, beforeLoop string) string {
	path := filepath.Join(t.TempDir(), "waves.ptx")
	text := `.version 8.0
		.target sm_90
		.address_size 64
		.entry waves(.param .u64 in) {
		.reg .u64 %at, %step;
		.reg .u32 %i, %x, %y, %word, %v<4>;
		.reg .pred %p, %later;
		.shared .align 16 .b32 words[8192];
		ld.param.u64 %at, [in];
		mov.u32 %x, %ctaid.x; mov.u32 %y, %tid.x; setp.ge.u32 %later, %x, 4;
		mad.wide.u32 %at, %y, 16, %at; mov.u64 %step, 16384;
		mov.u32 %word, words; mad.lo.u32 %word, %y, 4, %word; st.shared.u32 [%word], %y; st.shared.u32 [%word+4096], %y;
		` + beforeLoop + `
		mov.u32 %i, 0; bar.sync 0;
		top: .pragma "nounroll";
		ld.global.cg.v4.u32 {%v0, %v1, %v2, %v3}, [%at]; add.u64 %at, %at, %step;
		`
	for range 16 {
		text += "ld.volatile.shared.u32 %x, [%word];\n"
	}
	text += "add.u32 %i, %i, 1; setp.lt.u32 %p, %i, 96; @%p bra top;\n}"
	require.NoError(t, os.WriteFile(path, []byte(text), 0o644))
	return fmt.Sprintf(`kind: ptx, ptx: %q, grid: [12], block: [1024], shared: 150000, args: [in], buffers: {in: {dtype: u32, shape: [4800000]}}`, path)
}

func TestALaterWaveThatDiffersDoesNotFollowTheFirst(t *testing.T) {
	for name, beforeLoop := range map[string]string{
		"bank conflicts":                 "@%later mad.lo.u32 %word, %y, 4, %word;",
		"misses that make HBM the bound": "@%later mad.wide.u32 %at, %x, 1572864, %at;",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			keys := smallGPU(t) + wavesKeys(t, beforeLoop)
			got, want := runWith(t, keys, sm90.Options{Sample: true, NoHazards: true}), runWith(t, keys, sm90.Options{NoHazards: true})
			assertAgrees(t, want, got)
		})
	}
}
