package ptx_test

import (
	"fmt"
	"runtime"
	"runtime/debug"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// costly counts for much work and takes little time, because its operands are the same in every lane.
const costly = "fma.rz.f64 %d, %d, %d, %d; st.global.b64 [%out+8], %d;"

// counted gives a loop of so many iterations, which counts in register n.
func counted(n, iterations int, body string) string {
	return fmt.Sprintf("mov.u32 %%r%d, 0; L%[1]d: %[3]s add.s32 %%r%[1]d, %%r%[1]d, 1; setp.lt.s32 %%p, %%r%[1]d, %[2]d; @%%p bra L%[1]d;", n, iterations, body)
}

func TestLoopWithAFixedConditionIsNamed(t *testing.T) {
	const declared = `.shared .align 16 .b8 s[16]; .global .b8 text[3] = {104, 105, 0};
		.extern .func (.param .b32 r) vprintf(.param .b64 a, .param .b64 b);`
	for name, body := range map[string]string{
		"cp.async": "L: cp.async.ca.shared.global [s], [%out], 4; bra L;",
		"printf": `L: { .param .b64 a; .param .b64 b; .param .b32 r; cvta.global.u64 %d, text; st.param.b64 [a], %d; st.param.b64 [b], 0;
			call (r), vprintf, (a, b); } bra L;`,
		"a loaded condition":    "ld.global.u32 %r9, [%out]; setp.eq.u32 %p, %r9, 0; L: " + costly + "@%p bra L;",
		"around a counted loop": "L: " + counted(1, 10, costly) + "bra L;",
	} {
		_, err := kernelText{module: declared, body: body}.run(t)
		assert.ErrorContains(t, err, "this loop never ends: thread 0 of CTA 0", name)
		assert.ErrorContains(t, err, "k.ptx:", name)
	}
}

func TestLoopThatComesNoNearerToItsEndIsStopped(t *testing.T) {
	for name, step := range map[string]string{
		"it steps over its bound": "add.s32 %r9, %r9, 2;",
		"it wanders":              "mad.lo.s32 %r9, %r9, 1664525, 1013904222;",
		"only an inner one moves": counted(1, 10, costly) + "ld.global.u32 %r9, [%out];",
	} {
		_, err := kernelText{body: "mov.u32 %r9, 0; L: " + costly + step + "setp.ne.s32 %p, %r9, 1001; @%p bra L;"}.run(t)
		assert.ErrorContains(t, err, "work without progress, with warp 0 of CTA 0 still running", name)
	}
}

// Each of these does more work than a launch may do without progress.
func TestLongKernelsFinish(t *testing.T) {
	for name, body := range map[string]string{
		"one loop":             counted(1, 150_000, costly),
		"a long inner loop":    counted(1, 2, counted(2, 120_000, costly)),
		"a long outer loop":    counted(1, 30_000, counted(2, 5, costly)),
		"one after the other":  counted(1, 120_000, costly) + counted(2, 120_000, costly),
		"left from its middle": "mov.u32 %r1, 150000; L: sub.s32 %r1, %r1, 1; setp.eq.s32 %p, %r1, 0; @%p ret;" + costly + "bra L;",
	} {
		r, err := kernelText{body: body}.run(t)
		require.NoError(t, err, name)
		assert.True(t, r.Time.Finished, name)
	}
	straight := strings.Repeat(strings.Repeat("fma.rz.f64 %d, %d, %d, %d;", 20)+"bar.sync 0;", 4) + "@%p st.global.b64 [%out], %d;"
	assert.True(t, kernelText{body: straight}.result(t, "grid=64", "block=1024").Time.Finished)
}

func TestALongScanToASentinelFinishes(t *testing.T) {
	// Only the last line holds anything. The comparison shows no counter, and the whole is more work than may pass without progress.
	const lines = 1 << 20
	body := fmt.Sprintf("mov.u32 %%r1, 1; st.global.u32 [%%out+%d], %%r1; bar.sync 0; mov.u64 %%d, %%out;", 128*(lines-1)) +
		"L: add.s64 %d, %d, 128; ld.global.u32 %r1, [%d]; fence.acq_rel.cta; setp.eq.u32 %p, %r1, 0; @%p bra L;"
	r, err := kernelText{body: body}.run(t, fmt.Sprintf("buffers.out.shape=[%d]", 32*lines), "block=1")
	require.NoError(t, err)
	assert.EqualValues(t, lines-1, r.Global.Load.Requests)
}

func TestEveryKindOfMemoryCountsAgainstTheBudget(t *testing.T) {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(int64(stats.Sys-stats.HeapIdle)*5/4 + 160<<20))

	const scatter = "mul.wide.u32 %d, %r1, 65536; add.s64 %d, %d, %out; st.global.u32 [%d], %t;"
	_, err := kernelText{body: counted(1, 16384, scatter)}.run(t, "buffers.out.shape=[268435456]")
	assert.ErrorContains(t, err, "too much for its budget")
	assert.ErrorContains(t, err, "of it is global memory")

	const fillLocal = "mov.u32 %r2, a; mad.lo.s32 %r2, %r1, 64, %r2; st.local.u32 [%r2], %t;"
	_, err = kernelText{body: ".local .align 4 .b8 a[262144];" + counted(1, 4096, fillLocal)}.run(t, "grid=128")
	assert.ErrorContains(t, err, "too much for its budget")
	assert.ErrorContains(t, err, "less local memory")

	assert.True(t, kernelText{body: counted(1, 256, scatter)}.result(t, "buffers.out.shape=[268435456]").Time.Finished)
}

func TestTooLittleDynamicSharedMemoryIsToldItsNeed(t *testing.T) {
	k := kernelText{
		module: ".shared .align 16 .b8 fixed[256]; .extern .shared .align 16 .b8 tile[];",
		body: `mov.u32 %r1, fixed; mad.lo.s32 %r1, %t, 4, %r1; st.shared.u32 [%r1], %t;
			mov.u32 %r1, tile; mad.lo.s32 %r1, %t, 4, %r1; st.shared.u32 [%r1], %t;
			st.shared.u32 [%r1+1024], %t;`,
	}
	for _, given := range []int{0, 100, 1279} {
		r := k.result(t, "block=64", fmt.Sprint("shared=", given))
		require.NotEmpty(t, r.Findings)
		assert.Contains(t, r.Findings[0].Details, fmt.Sprint("the kernel needs at least 1280 bytes of dynamic shared memory, and the launch gives it ", given))
	}
	assert.Empty(t, k.result(t, "block=64", "shared=1280").Findings)

	k.body = strings.Replace(k.body, "+1024", "+300000", 1)
	r := k.result(t, "block=64", "shared=256")
	require.NotEmpty(t, r.Findings)
	assert.Contains(t, r.Findings[0].Details, "the kernel would need 300256 bytes of dynamic shared memory, and no launch can give it more than 232192")
}
