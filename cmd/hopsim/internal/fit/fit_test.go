package main

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/workloads/calibration"
)

func TestEveryFittedNumberHasRowsThatAreNotHeldOut(t *testing.T) {
	for _, name := range sm90.PresetNames() {
		gpu, err := sm90.LoadPreset(name)
		require.NoError(t, err)
		for key, origin := range gpu.Origins {
			listed := slices.ContainsFunc(fits(), func(f fit) bool { return f.key == key && (f.file == name || f.file == "hopper") })
			assert.True(t, listed || origin != "fitted", "%s of %s", key, name)
		}
	}
	for _, f := range fits() {
		rows, err := calibration.Select(calibration.Rows(), f.rows...)
		require.NoError(t, err)
		for _, r := range rows {
			// The counters' own rows give the rate of L1's tags, as docs/accuracy.md says.
			assert.True(t, r.Role == calibration.Fitted || r.Group == calibration.Counters, "%s from %s", f.key, r.ID)
		}
	}
}

func TestDescentGoesEitherWay(t *testing.T) {
	for _, want := range []float64{4, 10, 13} {
		got, err := descend(10, 1, func(x float64) (float64, error) { return math.Abs(x - want), nil })
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
}

func TestAFitRecoversAMeasuredLatency(t *testing.T) {
	var out strings.Builder
	require.NoError(t, fit{"hopper", "shared_cycles", []string{"lat_nvl_smem"}}.run(&out))
	// 25 is 8.7% more than 23, and the branch of the chase's loop adds a tenth of a point.
	assert.Contains(t, out.String(), "shared_cycles: 25       mean error 8.8%")
	assert.Contains(t, out.String(), "shared_cycles: 23 is the best")
}
