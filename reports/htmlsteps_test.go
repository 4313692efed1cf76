package reports

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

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
	r.Steps.Barriers[0], r.Steps.Buffers[0].Name, r.Steps.Copies[0].Tensor, r.Steps.Steps[0].Site.Text = hostile, hostile, hostile, hostile
	var page strings.Builder
	require.NoError(t, HTMLViews(&page, r, "steps"))
	assert.NotContains(t, page.String(), "<img")
	assert.Contains(t, page.String(), `\u003c/script\u003e\u003cimg src=x\u003e`)
}
