package workloads_test

import (
	"encoding/json"
	"errors"
	"flag"
	"path/filepath"
	"runtime"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/hopsim/hopsim/internal/tape"
	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/workloads"
	"github.com/hopsim/hopsim/workloads/spec"
)

// A launch that runs in two phases must give just what it gives in lockstep.

// outcome is all that a run gives.
type outcome struct {
	json    string
	buffers [][]byte
	err     error
}

func runOnTrial(t *testing.T, s *spec.Spec, o sm90.Options, trial *tape.Trial) outcome {
	r, err := workloads.Run(tape.WithTrial(t.Context(), trial), s, o)
	if err != nil {
		return outcome{err: err}
	}
	text, err := json.MarshalIndent(r, "", " ")
	require.NoError(t, err)
	out := outcome{json: string(text)}
	for _, b := range r.Buffers {
		out.buffers = append(out.buffers, b.Bytes())
	}
	return out
}

func TestRandomSpecsRunAlikeInTwoPhases(t *testing.T) {
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		require.NoError(t, seed.Set("1"))
	}
	replayed := map[spec.Method]int{}
	methods := []spec.Method{spec.CpAsync, spec.LdSt, spec.Direct, spec.TMA, spec.Bulk}
	rapid.Check(t, func(r *rapid.T) {
		text := drawSpec(r, rapid.SampledFrom([]spec.Kind{spec.Copy, spec.Stencil, spec.Transpose}).Draw(r, "kind"), methods, 0)
		s, err := spec.Parse("spec", text)
		require.NoError(r, err, "%s", text)
		o, trial := sm90.Options{NoHazards: rapid.Bool().Draw(r, "unchecked")}, new(tape.Trial)
		want := runOnTrial(t, s, o, &tape.Trial{Lockstep: true})
		if _, refused := errors.AsType[*spec.Error](want.err); refused {
			return
		}
		require.Equal(r, want, runOnTrial(t, s, o, trial), "%s", text)
		replayed[s.Method] += trial.Replayed
	})
	for _, method := range methods {
		assert.Positive(t, replayed[method], method)
	}
}

func TestCompiledKernelsRunAlikeInTwoPhases(t *testing.T) {
	files, err := filepath.Glob("ptx/testdata/corpus/*.yaml")
	require.NoError(t, err)
	trial := new(tape.Trial)
	for _, file := range files {
		s, err := spec.Load(file)
		require.NoError(t, err)
		assert.Equal(t, runOnTrial(t, s, sm90.Options{}, &tape.Trial{Lockstep: true}), runOnTrial(t, s, sm90.Options{}, trial), file)
	}
	assert.Greater(t, trial.Replayed, len(files)/4)
	assert.Greater(t, len(trial.GivenUp), len(files)/4)
}

// These have several waves, or CTAs that take several turns.
func TestLongLaunchesRunAlikeInTwoPhasesOnAnyNumberOfCores(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for _, text := range []string{
		"{kind: transpose, method: ldst, tensor: {dtype: f32, shape: [1536, 1000]}, warmup: 1}",
		"{kind: copy, method: tma, tensor: {dtype: u8, shape: [65536, 32]}, tile: [2, 32], stages: 3, ctas_per_sm: 1}",
		"{kind: stencil, method: cp.async, window: [3, 3], tensor: {dtype: f32, shape: [512, 1024]}, tile: [8, 64], threads: 64, stages: 2, ctas_per_sm: 1}",
		// The chip is crowded, so each CTA runs through its tiles in one turn.
		"{kind: stencil, method: tma, window: [3, 3], tensor: {dtype: f32, shape: [512, 1024]}, tile: [16, 64], threads: 256, stages: 2, ctas_per_sm: 1}",
	} {
		s, err := spec.Parse("spec", []byte(text))
		require.NoError(t, err)
		want := runOnTrial(t, s, sm90.Options{}, &tape.Trial{Lockstep: true})
		require.NoError(t, want.err)
		for _, cores := range []int{1, 4} {
			runtime.GOMAXPROCS(cores)
			trial := new(tape.Trial)
			assert.Equal(t, want, runOnTrial(t, s, sm90.Options{}, trial), text)
			assert.Empty(t, trial.GivenUp, text)
			assert.Positive(t, trial.Replayed, text)
		}
	}
}

func TestProgressCountsTheTilesOfAllCTAsThoughTheFirstRunsToItsEnd(t *testing.T) {
	s, err := spec.Parse("spec", []byte(
		"{kind: stencil, method: tma, window: [3, 3], tensor: {dtype: f32, shape: [1024, 1024]}, tile: [16, 64], threads: 256, stages: 2, ctas_per_sm: 1, warmup: 0}"))
	require.NoError(t, err)
	var shares []float64
	o := sm90.Options{Progress: func(done, total int64) { shares = append(shares, float64(done)/float64(total)) }}
	trial := new(tape.Trial)
	require.NoError(t, runOnTrial(t, s, o, trial).err)
	require.Equal(t, 1, trial.Replayed)
	assert.True(t, slices.IsSorted(shares), shares)
	assert.Less(t, shares[0], 0.1)
	assert.Equal(t, 1.0, shares[len(shares)-1])
}
