package sm90_test

import (
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/workloads/kernel"
)

// The launch is long enough for its hazards to be checked beside it, and for later CTAs to have the first one's verdict.
// Its last CTA but one skips a barrier, and reads at a line that no other CTA comes to.
func TestALateCTAIsCaughtOnAnyNumberOfCores(t *testing.T) {
	const ctas = 3000
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	var results []*sm90.Result
	for _, cores := range []int{1, 4} {
		runtime.GOMAXPROCS(cores)
		r := newRig(t)
		r.launch.Grid, r.launch.Block = sm90.Dim3{ctas}, sm90.Dim3{64}
		row := func(warp int) kernel.Ref {
			return kernel.Shared(4, every(tile+128*uint64(warp), 4))
		}
		result := r.run(func(w *warp) {
			v := laneValues(w.CTA()[0])
			w.Store(row(w.Index()), v)
			if w.CTA()[0] != ctas-2 {
				w.SyncThreads()
				w.Load(v, row(1-w.Index()))
			} else if w.Index() == 1 {
				w.Compute(1000)
				r.mark()
				w.Load(v, row(0))
			}
		})
		require.Len(t, result.Findings, 1)
		r.finds(result, sim.Race, "of CTA 2998 reads bytes 0-127 of tile")
		results = append(results, result)
	}
	assert.Equal(t, results[0], results[1])
}
