package examples_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v4"

	"github.com/hopsim/hopsim/examples"
	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/workloads"
	"github.com/hopsim/hopsim/workloads/spec"
)

func parse(t *testing.T, name string, sets ...string) *spec.Spec {
	t.Helper()
	e, ok := examples.Find(name)
	require.True(t, ok, name)
	s, err := spec.Parse(name, e.YAML, sets...)
	require.NoError(t, err)
	return s
}

func run(t *testing.T, name string, sets ...string) *workloads.Result {
	t.Helper()
	r, err := workloads.Run(t.Context(), parse(t, name, sets...), sm90.Options{})
	require.NoError(t, err)
	return r
}

func codes(r *workloads.Result) []sim.Code {
	var found []sim.Code
	for _, f := range r.Findings {
		if f.Severity != sim.Note {
			found = append(found, f.Code)
		}
	}
	return found
}

func TestEachKindHasAnExample(t *testing.T) {
	for _, kind := range spec.Schema().Properties["kind"].Enum {
		assert.EqualValues(t, kind, parse(t, kind.(string)).Kind)
	}
}

func TestEveryExample(t *testing.T) {
	faults := map[string]sim.Code{"broken-hang": sim.Deadlock, "broken-tx-mismatch": sim.TxMismatch}
	schema, err := spec.Schema().Resolve(nil)
	require.NoError(t, err)
	accepts := func(t *testing.T, text []byte) {
		var plain any
		require.NoError(t, yaml.Load(text, &plain))
		assert.NoError(t, schema.Validate(plain))
	}
	for _, e := range examples.All() {
		t.Run(e.Name, func(t *testing.T) {
			t.Parallel()
			assert.True(t, strings.HasPrefix(string(e.YAML), "# "+e.Description+"\n"))
			accepts(t, e.YAML)
			var r *workloads.Result
			if e.Name == largeExample {
				r = run(t, e.Name, "tensor.shape.0=64")
			} else {
				r = run(t, e.Name)
				compareWithStored(t, e.Name, r)
			}
			if code, broken := faults[e.Name]; broken {
				assert.False(t, r.OK())
				assert.Contains(t, codes(r), code)
			} else {
				assert.True(t, r.OK(), "%+v", r.Checks)
				assert.Empty(t, codes(r))
			}

			resolved, err := json.Marshal(r.Spec)
			require.NoError(t, err)
			accepts(t, resolved)
			_, err = spec.Parse(e.Name, resolved)
			assert.NoError(t, err)
		})
	}
}

// The tests below hold what the examples' comments claim.

func TestTransposeConflicts(t *testing.T) {
	for name, ways := range map[string]int64{"transpose": 1, "transpose-conflicts": 32, "transpose-swizzled": 4, "transpose-tma": 4} {
		load := run(t, name, "tensor.shape=[64,64]").Shared.Load
		assert.Equal(t, int64(64*64/32), load.Requests, name)
		assert.Equal(t, ways*64*64/32, load.Wavefronts, name)
	}
	direct := run(t, "transpose-direct", "tensor.shape=[64,64]").Global
	assert.Equal(t, int64(4*64*64/32), direct.Load.Sectors)
	assert.Equal(t, int64(32*64*64/32), direct.Store.Sectors)
}

func TestMulticastReadsOnce(t *testing.T) {
	const bytes = 128 * 128 * 2
	assert.Equal(t, int64(bytes), run(t, "broadcast", "tensor.shape=[128,128]").Bytes.GlobalRead)
	assert.Equal(t, int64(4*bytes), run(t, "broadcast-no-multicast", "tensor.shape=[128,128]").Bytes.GlobalRead)
	assert.Equal(t, int64(3*bytes), run(t, "broadcast-mask", "tensor.shape=[128,128]").Bytes.GlobalWritten)
	assert.Contains(t, codes(run(t, "broadcast-mask", "mask=0b10011")), sim.MulticastMask)
}

func TestOneStageIsBoundByLatency(t *testing.T) {
	assert.Equal(t, sm90.Latency, run(t, "copy", "stages=1", "tile=[16,32]", "tensor.shape.0=256").Time.Bound)
}

func TestOnlyAnEmptyL2LetsACopyBeatHBM(t *testing.T) {
	warm, cold := run(t, "copy"), run(t, "copy", "warmup=0")
	assert.Less(t, warm.Bandwidth.PayloadGBps, warm.Bandwidth.PeakGBps)
	assert.Greater(t, cold.Bandwidth.PayloadGBps, cold.Bandwidth.PeakGBps)
}

func TestTheCpAsyncCopyFillsItsStages(t *testing.T) {
	r := run(t, "copy-cp-async")
	const tiles = 32 * 16
	assert.GreaterOrEqual(t, tiles/int(r.Launch.Grid[0]), 3)
}

func TestBrokenExamplesCanBeMended(t *testing.T) {
	assert.True(t, run(t, "broken-hang", "expect_tx=8192").OK())
	assert.True(t, run(t, "broken-tx-mismatch", "expect_tx=8192").OK())
}
