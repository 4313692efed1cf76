package loader

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90"
)

// cyclesOf runs a body in one warp, with a branch taking some cycles. %r0 is the lane, and %p is true in every lane.
func cyclesOf(t *testing.T, body string, branchCycles, fmaCycles float64) sim.Cycles {
	r := newRig(t, entry("k", "", ".reg .f32 %f<4>; mov.u32 %r0, %laneid; setp.lt.u32 %p, %r0, 32; bar.sync 0;"+body))
	r.preset.BranchCycles = branchCycles
	launch, err := r.kernel("k").Bind(Config{Block: sm90.Dim3{32}, Args: [][]byte{u64(r.out.Address)}, FMACycles: fmaCycles})
	require.NoError(t, err)
	result, err := r.device.Run(t.Context(), launch, sm90.Options{NoHazards: true})
	require.NoError(t, err)
	return result.Time.Cycles
}

// skipping is a branch that every lane takes, over some stores.
func skipping(stores int) string {
	return "@%p bra over;" + strings.Repeat("st.volatile.global.u32 [%out], %r0;", stores) + "over: bar.sync 0;"
}

func TestTimingABranchStallsItsWarp(t *testing.T) {
	const loop = `mov.u32 %r1, 0; top: .pragma "nounroll"; add.u32 %r1, %r1, 1; setp.lt.u32 %p, %r1, 10; @%p bra top;`
	assert.EqualValues(t, 10*100, cyclesOf(t, loop, 200, 0)-cyclesOf(t, loop, 100, 0))
	assert.EqualValues(t, 100, cyclesOf(t, skipping(30), 200, 0)-cyclesOf(t, skipping(30), 100, 0))
}

func TestTimingPredicatedCodeIsIssuedThoughNoLaneRunsIt(t *testing.T) {
	assert.EqualValues(t, 12, cyclesOf(t, skipping(15), 200, 0)-cyclesOf(t, skipping(3), 100, 0))
}

func TestTimingAnFMATakesTheCyclesOfItsMachineCode(t *testing.T) {
	const start = "ld.global.v4.f32 {%f0, %f1, %f2, %f3}, [%out]; add.f32 %f2, %f2, %f3; bar.sync 0;"
	body := start + strings.Repeat("fma.rn.f32 %f2, %f0, %f1, %f2;", 40) + "st.global.f32 [%out], %f2;"
	assert.EqualValues(t, 40*10, cyclesOf(t, body, 0, 30)-cyclesOf(t, body, 0, 20))
}
