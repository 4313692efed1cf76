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
