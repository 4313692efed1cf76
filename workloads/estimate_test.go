package workloads_test

import (
	"errors"
	"flag"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/workloads"
	"github.com/hopsim/hopsim/workloads/spec"
)

var estimatedSpecs = flag.Int("estimates", 40, "how many random specs of a MiB or more to compare with their estimates")

func TestSimulatedTimesAreNearTheirEstimates(t *testing.T) {
	t.Parallel()
	// The estimate was shaped on seeds below this one.
	const firstSeed = 10_000
	kinds := []spec.Kind{spec.Copy, spec.Broadcast, spec.Transpose, spec.Stencil}
	near, ran := 0, 0
	for seed := firstSeed; ran < *estimatedSpecs; seed++ {
		kind, methods := kinds[seed%4], []spec.Method{spec.CpAsync, spec.LdSt, spec.Direct, spec.TMA, spec.Bulk}
		if kind == spec.Transpose || kind == spec.Stencil {
			methods = methods[:4]
		}
		text := rapid.Custom(func(t *rapid.T) []byte { return drawSpec(t, kind, methods, 1<<20) }).Example(seed)
		s, err := spec.Parse("spec", text)
		require.NoError(t, err)
		r, err := workloads.Run(t.Context(), s, sm90.Options{NoHazards: true})
		if _, illegal := errors.AsType[*spec.Error](err); illegal {
			continue
		}
		require.NoError(t, err)
		require.Empty(t, faultsOf(r), "%s", text)
		ran++
		if off := float64(r.Time.Cycles)/float64(r.Estimate.Cycles) - 1; math.Abs(off) <= 0.25 {
			near++
		} else {
			t.Logf("%+.0f%%: %s", 100*off, text)
		}
	}
	t.Logf("%d of %d are within 25%%", near, ran)
	assert.GreaterOrEqual(t, 100*near, 95*ran)
}
