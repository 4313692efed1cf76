package ptx_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/workloads"
	"github.com/hopsim/hopsim/workloads/spec"
)

// omission is what leaving a step out of a kernel in ordering.cu must give.
type omission struct {
	severity sim.Severity
	// strict is set if only --strict reports it.
	strict bool
	// words are in the finding under the plain schedule.
	words string
}

func TestEachStepOfAHandOverIsNeeded(t *testing.T) {
	var (
		noBarrierBefore = omission{sim.Error, false, "a barrier between that write and the release"}
		noRelease       = omission{sim.Error, false, "a release: the flag is set with no fence before it"}
		noWait          = omission{sim.Error, false, "a release by one CTA and an acquire by the other"}
		noAcquire       = omission{sim.Warning, true, "released, but with no acquire"}
		noBarrierAfter  = omission{sim.Error, false, "a barrier"}
		onlyRead        = omission{sim.Error, false, "wait_group.read waits only until it has read"}
	)
	const ctas, total = 8, 8 * 9 / 2
	triangle := func(b int) int32 { return int32((b + 1) * (b + 2) / 2) }
	firstRows := func(rows int, value func(row int) int32) func(int) int32 {
		return func(row int) int32 {
			if row < rows {
				return value(row)
			}
			return 0
		}
	}
	onlyTotal := firstRows(1, func(int) int32 { return total })
	for entry, c := range map[string]struct {
		row   func(int) int32
		steps []omission
	}{
		"look_back":  {triangle, []omission{noBarrierBefore, noRelease, noAcquire, noBarrierAfter, noBarrierAfter}},
		"grid_sync":  {func(int) int32 { return 16 }, []omission{noBarrierBefore, noRelease, noWait, noAcquire, noBarrierAfter}},
		"last_block": {onlyTotal, []omission{noBarrierBefore, noRelease, noAcquire, noBarrierAfter}},
		"stream_k":   {firstRows(ctas/4, func(tile int) int32 { return int32(16*tile + 10) }), []omission{noBarrierBefore, noRelease, noWait, noAcquire, noBarrierAfter}},
		"lock": {firstRows(1, func(int) int32 { return 2 * total }), []omission{
			noWait, noAcquire, noBarrierAfter, noBarrierBefore, {sim.Error, false, "a release whose scope includes this thread"}, {sim.Error, false, "comes too early"},
		}},
		"split_k": {onlyTotal, []omission{{sim.Warning, false, "no fence.proxy.async"}, noWait, noAcquire, noBarrierBefore, onlyRead, onlyRead, noRelease}},
	} {
		t.Run(entry, func(t *testing.T) {
			t.Parallel()
			for schedule := range uint64(3) {
				right := runOrdering(t, entry, 0, sm90.Options{Schedule: schedule, Strict: true})
				require.Empty(t, right.Findings)
				assertElements(right, "out", func(i int) int32 { return c.row(i / 64) })
				for i, want := range c.steps {
					found := runOrdering(t, entry, i+1, sm90.Options{Schedule: schedule, Strict: want.strict}).Findings
					require.NotEmpty(t, found, "step %d, schedule %d", i+1, schedule)
					assert.Equal(t, want.severity, found[0].Severity, "step %d, schedule %d", i+1, schedule)
					if schedule == 0 {
						says := func(f sim.Finding) bool { return strings.Contains(fmt.Sprint(f.Message, f.Details, f.Fix), want.words) }
						assert.True(t, slices.ContainsFunc(found, says), "step %d: %+v", i+1, found)
					}
					if want.strict {
						assert.Empty(t, runOrdering(t, entry, i+1, sm90.Options{Schedule: schedule}).Findings, "step %d", i+1)
					}
					// The barrier of split_k orders both its tile in shared memory and the first CTA's row.
					if entry != "split_k" || i+1 != 4 {
						assert.Len(t, found, 1, "step %d, schedule %d", i+1, schedule)
					}
				}
			}
		})
	}
}

func runOrdering(t *testing.T, entry string, omit int, o sm90.Options) corpusRun {
	s, err := spec.Load(filepath.Join("testdata", "corpus", "ordering.yaml"), "entry="+entry, fmt.Sprint("args.3=", omit))
	require.NoError(t, err)
	result, err := workloads.Run(t.Context(), s, o)
	require.NoError(t, err)
	return corpusRun{result, t}
}
