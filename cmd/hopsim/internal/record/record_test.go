package main

import (
	"encoding/json"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hopsim/hopsim/workloads/calibration"
)

// The tests of package calibration hold the recorded predictions to the model. This one holds all else to them.
func TestWhatIsRecordedIsNotStale(t *testing.T) {
	const remedy = "run go run ./cmd/hopsim/internal/record"
	t.Chdir("../../../..")
	text, err := os.ReadFile(predictionsFile)
	require.NoError(t, err)
	var recorded predictions
	require.NoError(t, json.Unmarshal(text, &recorded))
	digest, err := presetsDigest()
	require.NoError(t, err)
	assert.Equal(t, digest, recorded.Presets, remedy)

	var rows []calibration.Prediction
	for _, r := range calibration.Rows() {
		if r.LeftOut == "" {
			require.Contains(t, recorded.Predicted, r.ID, remedy)
			x := recorded.Predicted[r.ID]
			rows = append(rows, calibration.Prediction{Row: r, Predicted: x, Error: x/r.Measured - 1})
		}
	}
	want, err := json.Marshal(classes(rows))
	require.NoError(t, err)
	got, err := os.ReadFile(classesFile)
	require.NoError(t, err)
	assert.JSONEq(t, string(want), string(got), remedy)
}
