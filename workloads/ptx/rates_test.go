package ptx_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/hopsim/hopsim/sm90"
)

// cyclesEach is what one more run of some instructions takes, on h100-sxm. The kernel stores %r0 to %r3.
func cyclesEach(t *testing.T, threads int, instruction string) float64 {
	cycles := func(n int) float64 {
		body := firstLine + "ld.global.v4.b32 {%r0, %r1, %r2, %r3}, [%d0]; ld.global.v2.b32 {%r4, %r5}, [%d0+16]; bar.sync 0;" + strings.Repeat(instruction, n) + "st.shared.v4.b32 [s], {%r0, %r1, %r2, %r3};"
		return float64(snippet{body: body, threads: threads}.run(t, sm90.Options{NoHazards: true}).Time.Cycles)
	}
	return (cycles(600) - cycles(200)) / 400
}

func TestAnFMAOfThreeRegistersTakesMoreThanItsSlot(t *testing.T) {
	// Eight warps share each scheduler, and four sums keep each from waiting for its own results.
	const four = "fma.rn.f32 %r0, %r4, B, %r0; fma.rn.f32 %r1, %r4, B, %r1; fma.rn.f32 %r2, %r4, B, %r2; fma.rn.f32 %r3, %r4, B, %r3;"
	assert.InEpsilon(t, 8*4*1.45, cyclesEach(t, 1024, strings.ReplaceAll(four, "B", "%r5")), 0.02)
	assert.InEpsilon(t, 8*4, cyclesEach(t, 1024, strings.ReplaceAll(four, "B", "0f40400000")), 0.02)
}

func TestAWarpsIntegerAtomicsOnOneAddressAreCombined(t *testing.T) {
	const turn = 1.76 * 1.98
	assert.InEpsilon(t, 32*turn, cyclesEach(t, 32, "red.global.add.f32 [%d0+128], %r2;"), 0.02)
	assert.InEpsilon(t, turn, cyclesEach(t, 32, "red.global.add.u32 [%d0+128], %r2;"), 0.02)
}
