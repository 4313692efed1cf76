package reports

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hopsim/hopsim/internal/steps"
	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/workloads"
)

func stepsView(r *workloads.Result) (v htmlView) {
	(&htmlPage{run: r}).steps(&v)
	return v
}

func TestStepsTellWhyAKernelHangs(t *testing.T) {
	h := stepsView(recorded(t, "broken-hang", "stages=1", "tile=[16,64]", "expect_tx=4096", "tensor.shape=[16,64]")).Steps
	var texts []string
	for _, s := range h.Steps {
		texts = append(texts, s.Text)
	}
	assert.Subset(t, texts, []string{
		"Warp 0 initialises 2 barriers.",
		"Warp 0 arrives on full[0] and tells it to expect 4,096 bytes.",
		"Warp 0 issues a TMA load of 2,048 bytes from in at [0, 0] to stage[0].",
		"Warp 1 waits for phase 0 of full[0] to end.",
		"A piece lands in stage[0]: rows 0 to 15 of the box. It takes 2,048 bytes off full[0].",
	})
	assert.Contains(t, texts[h.Opening], "the kernel hangs")
}

func TestStepsOfALongRunFitThePageAndSayThatThereAreMore(t *testing.T) {
	for _, r := range []*workloads.Result{recorded(t, "ptx-gemm"), recorded(t, "ptx-ring", "grid=[1]")} {
		v := stepsView(r)
		data, err := json.Marshal(v.Steps)
		require.NoError(t, err)
		assert.Less(t, len(data), stepsBytes*5/4)
		last := v.Steps.Steps[len(v.Steps.Steps)-1]
		assert.Equal(t, last.Kind != "finished", strings.Contains(v.Note, "The run goes on"))
	}
	assert.NotEmpty(t, stepsView(recorded(t, "ptx-ring", "grid=[1]")).Note)
}

func TestNamesInStepsStayText(t *testing.T) {
	const hostile = "</script><img src=x>"
	r := recorded(t, "broken-hang")
	log := steps.Of(r)
	log.Barriers[0], log.Buffers[0].Name, log.Copies[0].Tensor, log.Steps[0].Site.Text = hostile, hostile, hostile, hostile
	var page strings.Builder
	require.NoError(t, HTMLViews(&page, r, "steps"))
	assert.NotContains(t, page.String(), "<img")
	assert.Contains(t, page.String(), `\u003c/script\u003e\u003cimg src=x\u003e`)
}

// Warps run ahead of the chip, so the steps are sorted by time. Each must still follow from the one before by the rules
// of an mbarrier, and no piece may move before its copy is issued.
func TestSortedStepsObeyTheBarriers(t *testing.T) {
	for _, name := range []string{"ptx-ring", "ptx-multicast", "ptx-gemm", "triton-matmul", "broadcast-mask", "copy-5d"} {
		for _, schedule := range []uint64{0, 1} {
			log := steps.Of(runExample(t, sm90.Options{Record: true, Schedule: schedule, NoHazards: true}, name))
			require.NotEmpty(t, log.Steps, name)
			states, counts, issued := map[[2]int]steps.Change{}, map[[2]int]int{}, map[int]bool{}
			for i, s := range log.Steps {
				switch s.Kind {
				case steps.Issue:
					issued[s.Copy] = true
				case steps.Land, steps.Leave, steps.Written:
					require.True(t, issued[s.Copy], "%s, step %d", name, i)
				case steps.Wait, steps.Pass:
					require.Equal(t, states[[2]int{s.Rank, s.Barrier}].Phase, s.Phase, "%s, step %d", name, i)
				}
				for _, c := range s.Changes {
					key := [2]int{c.Rank, c.Barrier}
					if s.Kind == steps.Init {
						states[key], counts[key] = c, c.Pending
						continue
					}
					want := states[key]
					want.Pending -= s.Arrivals
					want.TxBytes += s.ExpectBytes - s.CompleteBytes
					want.EndsPhase = want.Pending == 0 && want.TxBytes == 0
					if want.EndsPhase {
						want.Phase, want.Pending = want.Phase+1, counts[key]
					}
					require.Equal(t, want, c, "%s, step %d", name, i)
					states[key] = c
				}
			}
		}
	}
}
