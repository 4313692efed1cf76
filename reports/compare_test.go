package reports

import (
	"html"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/workloads"
	"github.com/hopsim/hopsim/workloads/spec"
)

// comparisonOf renders two results both ways. It gives a spec to those that lack one.
func comparisonOf(t *testing.T, name string, a, b *workloads.Result) (text, page string) {
	t.Helper()
	for _, r := range []*workloads.Result{a, b} {
		if r.Spec == nil {
			r.Spec = &spec.Spec{Kind: spec.PTX, Entry: name}
		}
		r.NotChecked = sim.NotChecked{}
	}
	c, err := workloads.Compare(name, a, "after", b)
	require.NoError(t, err)
	var asText, asPage strings.Builder
	require.NoError(t, Comparison(&asText, c))
	require.NoError(t, ComparisonHTML(&asPage, c))
	return asText.String(), asPage.String()
}

func TestComparisonGivesItsVerdictFirst(t *testing.T) {
	taking := func(seconds float64) *workloads.Result {
		r := cleanCopy()
		r.Time.Seconds = seconds
		return r
	}
	for want, b := range map[string]*workloads.Result{
		"B is 1.85x faster: 100 us against A's 185 us.":                   taking(100e-6),
		"B is 2.00x slower: 370 us against A's 185 us.":                   taking(370e-6),
		"They tie: B takes 190 us against A's 185 us, which is within 10": taking(190e-6),
		"B FAILED. The times cannot be compared. Findings: 1 new.":        hungBroadcast(),
	} {
		text, page := comparisonOf(t, "before", cleanCopy(), b)
		assert.True(t, strings.HasPrefix(text, want), text)
		assert.Contains(t, page, html.EscapeString(want))
	}
}

func TestComparisonShowsAnEditedLineInBothForms(t *testing.T) {
	after := ownKernel()
	after.Findings, after.Checks = nil, wrongStencil().Checks
	after.Sites[0].Line, after.Sites[0].Text, after.Sites[0].Shared.Load.Conflicts = 11, "float v = tile[threadIdx.x][j ^ x];", 0
	text, page := comparisonOf(t, "before", ownKernel(), after)
	assert.Contains(t, text, `
  A transpose.cu:12: float v = tile[threadIdx.x][j];
  B transpose.cu:11: float v = tile[threadIdx.x][j ^ x];
    conflicts 31,744 -> 0
`)
	assert.Contains(t, text, "gone      transpose.cu:12: warning: uninitialized")
	for _, want := range []string{"tile[threadIdx.x][j];", "tile[threadIdx.x][j ^ x];", "Failed checks: output (out[0, 5] is 0.25, not 0.75)."} {
		assert.Contains(t, text, want)
		assert.Contains(t, page, want)
	}
}

func TestAnyResultCanBeComparedAndUsersTextStaysText(t *testing.T) {
	const text = "\x1b[2J\"'></title></code><i>"
	results := append(slices.AppendSeq(degenerate(), maps.Values(fixtures())), hostileRecording(text))
	unwanted := regexp.MustCompile(`<i>|\x1b|src=|href="[^#]|url\(|@import|NaN|Inf\b`)
	for _, r := range results {
		for _, pair := range [][2]*workloads.Result{{r, cleanCopy()}, {cleanCopy(), r}} {
			report, page := comparisonOf(t, text, pair[0], pair[1])
			assert.NotRegexp(t, `\x1b|NaN|Inf\b`, report)
			assert.Empty(t, unwanted.FindString(page))
		}
	}
}
