package workloads_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hopsim/hopsim/examples"
	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/workloads"
	"github.com/hopsim/hopsim/workloads/spec"
)

func TestAccuracyClassFollowsWhatTheKernelDid(t *testing.T) {
	for name, class := range map[string]string{
		"broadcast": "tma-store", "copy": "tma-store", "copy-cp-async": "cp-async", "transpose": "transpose",
		"transpose-direct": "stream", "ptx": "transpose", "ptx-histogram": "dsmem", "ptx-multicast": "tma-tile",
		"ptx-halo": "tma-tile",
	} {
		e, ok := examples.Find(name)
		require.True(t, ok, name)
		s, err := spec.Parse(name, e.YAML)
		require.NoError(t, err)
		r, err := workloads.Run(t.Context(), s, sm90.Options{NoHazards: true})
		require.NoError(t, err)
		assert.Equal(t, class, r.Accuracy.Class, name)
		assert.Equal(t, r.Accuracy.Validated, r.Accuracy.Reason == "", name)
	}
	stencil := run(t, `kind: ptx, ptx: calibration/kernels/whole.ptx, entry: stencil_3, grid: [64], block: [256],
		buffers: {a: {dtype: f64, shape: [16384]}, b: {dtype: f64, shape: [16384]}}, args: [a, b, b, b, 16384]`)
	assert.Equal(t, "stencil", stencil.Accuracy.Class)
}

func TestAccuracyIsClaimedOnlyWhereMeasured(t *testing.T) {
	copyOf := func(rows int, gpu string) *workloads.Accuracy {
		return runTimed(t, fmt.Sprintf("kind: copy, method: direct, tensor: {dtype: f32, shape: [%d, 1024]}, gpu: %s", rows, gpu)).Accuracy
	}
	a := copyOf(2048, "h100-sxm")
	assert.True(t, a.Validated)
	assert.Positive(t, a.Rows)
	assert.Positive(t, a.MeanError)
	assert.GreaterOrEqual(t, a.WorstError, a.MeanError)

	assert.Equal(t, a, copyOf(2048, "h200"))
	assert.Equal(t, &workloads.Accuracy{Class: "stream", Reason: "a preset file"}, copyOf(2048, "../sm90/presets/h100-sxm.yaml"))
	assert.Contains(t, copyOf(8, "h100-sxm").Reason, "short")
	assert.Nil(t, run(t, "kind: copy, tensor: {dtype: f32, shape: [64, 64]}, expect_tx: 1000000").Accuracy)
}
