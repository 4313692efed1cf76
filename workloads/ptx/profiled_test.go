package ptx_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/workloads"
	"github.com/hopsim/hopsim/workloads/spec"
)

// The measurements are l1tex__data_pipe_lsu_wavefronts_mem_shared_op_ld of GEMMs of 8192 cubed on an H100 SXM, from the
// Nsight Compute reports in HamzaElshafie/h100_gemm at 3788686. Every CTA does the same, and so does every step along K.
func TestSharedLoadsAgreeWithNsightCompute(t *testing.T) {
	const size, depth = 8192, 128
	for _, c := range []struct {
		entry                string
		tile, threads, steps int
		measured             float64
	}{
		{"sgemm_tiled", 32, 1024, size / depth, 25_771_283_498},
		{"sgemm_1d", 64, 512, size / depth, 10_738_258_754},
		{"sgemm_2d", 128, 256, size / depth, 8_591_001_842},
		{"sgemm_vectors", 128, 256, size / depth, 5_369_088_812},
		{"sgemm_warps", 128, 128, size / depth, 2_684_539_628},
		{"staged_epilogue", 128, 128, 1, 1_121_732},
	} {
		s, err := spec.Load("testdata/machine/sgemm.yaml", "entry="+c.entry, fmt.Sprint("block=", c.threads))
		require.NoError(t, err)
		r, err := workloads.Run(t.Context(), s, sm90.Options{})
		require.NoError(t, err)
		require.Empty(t, r.Findings)
		ctas := (size / c.tile) * (size / c.tile)
		simulated := float64(r.Shared.Load.Wavefronts) * float64(ctas*c.steps)
		assert.InEpsilon(t, c.measured, simulated, 0.1, c.entry)
		t.Logf("%s: %+.2f%%", c.entry, 100*(simulated/c.measured-1))
	}
}
