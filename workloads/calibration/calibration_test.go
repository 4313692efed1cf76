package calibration

import (
	"context"
	"encoding/json"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hopsim/hopsim/sm90"
)

func TestQuickRowsKeepTheirAccuracy(t *testing.T) {
	limits := []struct {
		group       Group
		class       string
		mean, worst float64
	}{
		{Latency, "", 0.04, 0.26},
		{Bandwidth, "", 0.05, 0.23},
		{Counters, "", 0.03, 0.17},
		{Kernels, "", 0.10, 0.21},
		{Kernels, "stream", 0.08, 0.11},
		{Kernels, "stencil", 0.21, 0.21},
		{Kernels, "tma-stream", 0.11, 0.13},
		{Kernels, "transpose", 0.07, 0.07},
		{Pipelines, "", 0.08, 0.25},
	}
	report, err := Evaluate(t.Context(), Quick(Rows()), nil)
	require.NoError(t, err)
	text, err := os.ReadFile("testdata/predictions.json")
	require.NoError(t, err)
	var recorded struct{ Predicted map[string]float64 }
	require.NoError(t, json.Unmarshal(text, &recorded))
	for _, p := range report.Rows {
		assert.InEpsilon(t, recorded.Predicted[p.ID], p.Predicted, 1e-6, "%s has moved: run go run ./cmd/hopsim/internal/record", p.ID)
	}
	for _, l := range limits {
		i := slices.IndexFunc(report.Groups, func(s Summary) bool { return s.Group == l.group && s.Class == l.class })
		require.GreaterOrEqual(t, i, 0, "%+v", l)
		s := report.Groups[i]
		t.Logf("%+v", s)
		assert.LessOrEqual(t, s.MeanError, l.mean, "mean of %s %s", s.Group, s.Class)
		assert.LessOrEqual(t, s.WorstError, l.worst, "worst of %s %s: %s", s.Group, s.Class, s.WorstID)
	}
}

func TestEveryRowIsPredictedOrExplained(t *testing.T) {
	rows, unused := Rows(), origins()
	require.Len(t, rows, 170+141)
	for _, r := range rows {
		_, predicted := unused[r.ID]
		delete(unused, r.ID)
		assert.Equal(t, r.LeftOut == "", predicted, r.ID)
		assert.Equal(t, predicted, r.Role != "", r.ID)
		assert.Equal(t, r.Group == Kernels || r.Group == Pipelines, r.Class != "", r.ID)
		assert.NotEmpty(t, r.Source, r.ID)
		assert.Positive(t, r.Measured, r.ID)
	}
	assert.Empty(t, unused)
}

func rowByID(t *testing.T, id string) (Row, *sm90.Preset) {
	t.Helper()
	rows, err := Select(Rows(), id)
	require.NoError(t, err)
	gpu, err := sm90.LoadPreset(rows[0].Preset)
	require.NoError(t, err)
	return rows[0], gpu
}

func TestPredictionFollowsThePresetAlone(t *testing.T) {
	row, gpu := rowByID(t, "lat_nvl_smem")
	gpu.SharedCycles, row.Measured = 77, 1
	x, err := Predict(t.Context(), row, gpu)
	require.NoError(t, err)
	assert.InDelta(t, 77, x, 0.1)
}

func TestSteadyRateOfAPrefixIsThatOfTheGrid(t *testing.T) {
	_, gpu := rowByID(t, "occ_pcie_read_128x2")
	ratio, err := conduct(t.Context(), gpu, func(b *bench) float64 {
		const ctas, n = 1 << 15, 128 << 15
		s, in := linear(ctas, 128).withShared(100*kib), b.alloc(8*n)
		estimate := ctas * b.cyclesPerCTA("whole.read_f64", s, 0, in, in, in, in, n)
		b = b.another()
		in = b.alloc(8 * n)
		return estimate / b.cycles("whole.read_f64", s, in, in, in, in, n)
	})
	require.NoError(t, err)
	assert.InDelta(t, 1, ratio, 0.02)
}

func TestPredictGivesErrors(t *testing.T) {
	row, gpu := rowByID(t, "bw_nvl_hbm_read")
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := Predict(ctx, row, gpu)
	require.ErrorIs(t, err, context.Canceled)

	row, gpu = rowByID(t, "launch_nvl_gap")
	_, err = Predict(t.Context(), row, gpu)
	require.ErrorContains(t, err, "no workload")
}

func TestSummarizeTakesMagnitudes(t *testing.T) {
	assert.Equal(t, []Summary{
		{Latency, "", 1, 0.125, 0.125, "c"},
		{Kernels, "", 2, 0.5, 0.75, "b"},
		{Kernels, "stream", 1, 0.25, 0.25, "a"},
		{Kernels, "stencil", 1, 0.75, 0.75, "b"},
	}, Summarize([]Prediction{
		{Row: Row{ID: "a", Group: Kernels, Class: "stream"}, Error: 0.25},
		{Row: Row{ID: "b", Group: Kernels, Class: "stencil"}, Error: -0.75},
		{Row: Row{ID: "c", Group: Latency}, Error: -0.125},
	}))
}

func TestFamiliesRankOnlyPairsThatDiffer(t *testing.T) {
	row := func(family string, measured, predicted float64) Prediction {
		return Prediction{Row: Row{Group: Pipelines, Family: family, Measured: measured}, Predicted: predicted}
	}
	// The first two tie. The third is rightly after the second, and wrongly before the first.
	list := families([]Prediction{row("a", 100, 130), row("a", 104, 90), row("b", 1, 1), row("a", 120, 110)})
	require.Len(t, list, 2)
	assert.Equal(t, []int{3, 2, 1}, []int{list[0].Rows, list[0].Pairs, list[0].Ordered})
}

func TestTheHilbertCurveVisitsEachTileOnceByNeighbours(t *testing.T) {
	seen, last := map[[2]int]bool{}, [2]int{-1, 0}
	for i := range 64 {
		x, y := hilbert(8, i)
		assert.Equal(t, 1, (x-last[0])*(x-last[0])+(y-last[1])*(y-last[1]), i)
		last = [2]int{x, y}
		seen[last] = true
	}
	assert.Len(t, seen, 64)
}
