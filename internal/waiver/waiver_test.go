package waiver

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hopsim/hopsim/sim"
)

func TestWhatAWaiverCovers(t *testing.T) {
	own := sim.Site{File: "/home/me/src/gemm.cu", Line: 40, Chain: []sim.Frame{{File: "cute/copy.hpp", Line: 7}, {File: "/home/me/src/gemm.cu", Line: 40}}}
	other := []sim.Related{{Site: sim.Site{File: `C:\src\load.cuh`, Line: 9}}}
	findings := []sim.Finding{{Code: sim.Race, Site: own, Related: other}, {Code: sim.ProxyFence, Site: own, Related: other}}
	for text, want := range map[string]int{
		"race": 1, " Race @ gemm.cu:40": 1, "race@./src/gemm.cu": 1, "race@*.cu:40": 1, "race@cute/*": 1, `race@C:\src\load.cuh:9`: 1, `race@C:\src\load.cuh`: 1,
		"race@gemm.cu:40:7": 1, "race@gemm.cu:41:40": 0,
		"race@gemm.cu:41": 0, "race@mm.cu": 0, "race@copy.hpp:40": 0, "misaligned": 0, "proxy-fence@load.cuh": 0,
	} {
		var l List
		require.NoError(t, l.Add(text))
		kept, waived := l.Apply(findings, true)
		assert.Len(t, waived, want, text)
		assert.Len(t, kept, len(findings)-want, text)
		assert.Len(t, l.Unused(), 1-want, text)
	}
}

func TestALaunchThatStoppedKeepsItsFindings(t *testing.T) {
	var l List
	require.NoError(t, l.Add("out-of-bounds"))
	kept, waived := l.Apply([]sim.Finding{{Code: sim.OutOfBounds}}, false)
	assert.Len(t, kept, 1)
	assert.Empty(t, waived)
}

func TestABadWaiverIsExplained(t *testing.T) {
	for text, want := range map[string]string{
		"": "the codes are", "races": "did you mean race?", "gemm.cu:40": "CODE@FILE:LINE", "trap": "cannot be waived", "race,misaligned": "several codes",
		"race@": "needs a file", "race@:4": "needs a file", "race@[": "needs a file", "race@k.cu:": "no line", "race@k.cu:0": "no line", "race@k.cu:4-9": "no line",
	} {
		assert.ErrorContains(t, new(List).Add(text), want, text)
	}
}
