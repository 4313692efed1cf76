package workloads_test

import (
	"encoding/json"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hopsim/hopsim/examples"
	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/workloads"
	"github.com/hopsim/hopsim/workloads/spec"
)

func compared(t *testing.T, a, b *workloads.Result) *workloads.Comparison {
	t.Helper()
	c, err := workloads.Compare("a", a, "b", b)
	require.NoError(t, err)
	return c
}

// timed is a made-up result with nothing but a time and the error of its class.
func timed(seconds, meanError float64) *workloads.Result {
	r := &workloads.Result{Spec: &spec.Spec{Kind: spec.PTX}, Accuracy: &workloads.Accuracy{MeanError: meanError}}
	r.Time, r.NotChecked = sm90.Time{Seconds: seconds, Finished: true}, sim.NotChecked{}
	return r
}

func paddedTranspose(t *testing.T) *workloads.Result {
	t.Helper()
	e, _ := examples.Find("ptx")
	s, err := spec.Parse("ptx", e.YAML, "entry=transpose_padded")
	require.NoError(t, err)
	r, err := workloads.Run(t.Context(), s, sm90.Options{})
	require.NoError(t, err)
	return r
}

func TestAResultOfTheFirstReleaseCanBeCompared(t *testing.T) {
	text, err := os.ReadFile("testdata/first-release-ptx.json")
	require.NoError(t, err)
	var before workloads.Result
	require.NoError(t, json.Unmarshal(text, &before))
	after := paddedTranspose(t)
	c := compared(t, &before, after)

	assert.Equal(t, before.Time.Seconds/after.Time.Seconds, c.Speedup)
	assert.Contains(t, c.Keys, workloads.ComparedKey{Path: "entry", A: []byte(`"transpose_tiled"`), B: []byte(`"transpose_padded"`)})
	// Each of the 256 x 256 / 32 column reads took 31 wavefronts too many.
	const conflicts = 256 * 256 / 32 * 31
	assert.Contains(t, c.Counters, workloads.ComparedCounter{Name: "conflicts", A: conflicts, B: 0})
	assert.Equal(t, []int64{11, 11, conflicts, 0}, []int64{int64(c.Lines[0].A.Line), int64(c.Lines[0].B.Line), c.Lines[0].A.Conflicts, c.Lines[0].B.Conflicts})
	require.Len(t, c.Caveats, 1)
	assert.Contains(t, c.Caveats[0], "A was stored by an earlier release")
}

func TestAStoredResultDiffersInNothingFromItsRun(t *testing.T) {
	run := paddedTranspose(t)
	text, err := json.Marshal(run)
	require.NoError(t, err)
	var stored workloads.Result
	require.NoError(t, json.Unmarshal(text, &stored))
	assert.Equal(t, run.Sites, stored.Sites)
	c := compared(t, &stored, run)
	assert.Equal(t, 1.0, c.Speedup)
	assert.Zero(t, len(c.Keys)+len(c.Lines)+len(c.Caveats))
}

func TestATieIsWithinTheErrorOfTheFasterRun(t *testing.T) {
	for _, c := range []struct {
		fast, slow *workloads.Result
		tie        bool
	}{
		{timed(100, 0.04), timed(103, 0), true},
		{timed(100, 0.04), timed(105, 0.2), false},
		{timed(100, 0), timed(109, 0.04), true},
		{timed(100, 0), timed(111, 0), false},
	} {
		assert.Equal(t, c.tie, compared(t, c.fast, c.slow).Tie, c.slow.Time)
		assert.Equal(t, c.tie, compared(t, c.slow, c.fast).Tie, c.slow.Time)
	}
}

func TestComparisonSaysWhyItsFiguresMayMislead(t *testing.T) {
	for want, c := range map[string]struct {
		change  func(*workloads.Result)
		speedup float64
	}{
		"B did not finish":    {func(r *workloads.Result) { r.Time.Finished = false }, 0},
		"a random schedule":   {func(r *workloads.Result) { r.Time.Schedule = 7 }, 0},
		"B is at fault":       {func(r *workloads.Result) { r.Checks = []workloads.Check{{Name: "output"}} }, 2},
		"B is a sample":       {func(r *workloads.Result) { r.Sample = &sm90.Sample{Simulated: 1, Total: 9} }, 2},
		"not checked for haz": {func(r *workloads.Result) { r.Hazards = sm90.HazardsUnchecked }, 2},
		"--strict":            {func(r *workloads.Result) { r.Hazards = sm90.HazardsStrict }, 2},
		"B on h200":           {func(r *workloads.Result) { r.GPU.Name = "h200" }, 2},
		"warm-up":             {func(r *workloads.Result) { r.Spec.Warmup = 1 }, 2},
		"the same work":       {func(r *workloads.Result) { r.Bytes.GlobalWritten = 64 }, 2},
	} {
		b := timed(1, 0)
		c.change(b)
		got := compared(t, timed(2, 0), b)
		require.Len(t, got.Caveats, 1, want)
		assert.Contains(t, got.Caveats[0], want)
		assert.Equal(t, c.speedup, got.Speedup, want)
	}
}

func TestFindingsAndCountersFollowTheirLines(t *testing.T) {
	at := func(line int, text string) sim.Site { return sim.Site{File: "k.cu", Line: line, Text: text} }
	race := func(s sim.Site) sim.Finding { return sim.Finding{Code: sim.Race, Severity: sim.Error, Site: s} }
	a, b := timed(1, 0), timed(1, 0)
	a.Sites = []sm90.SiteCounts{{Site: at(1, "x = tile[i];"), StallCycles: 50}, {Site: at(2, "flag = 1;"), StallCycles: 900}}
	a.Findings = []sim.Finding{race(a.Sites[0].Site), race(a.Sites[1].Site)}
	// A new line takes the number of the second, and the first is edited.
	b.Sites = []sm90.SiteCounts{{Site: at(2, "sum += y;"), Instructions: 3}, {Site: at(5, "x = tile[i + 1];"), StallCycles: 10}}
	b.Findings = []sim.Finding{race(b.Sites[1].Site), race(b.Sites[0].Site)}

	c := compared(t, a, b)
	assert.Equal(t, []workloads.ComparedFinding{{B: &b.Findings[1]}, {A: &a.Findings[0], B: &b.Findings[0]}, {A: &a.Findings[1]}}, c.Findings)
	require.Len(t, c.Lines, 3)
	assert.Equal(t, "flag = 1;", c.Lines[0].A.Text)
	assert.Nil(t, c.Lines[0].B)
	assert.Equal(t, []int64{50, 10}, []int64{c.Lines[1].A.StallCycles, c.Lines[1].B.StallCycles})
	assert.Nil(t, c.Lines[2].A)
}

func TestCompareNeedsTwoResults(t *testing.T) {
	for _, r := range []*workloads.Result{nil, {}} {
		_, err := workloads.Compare("a", timed(1, 0), "b", r)
		assert.ErrorContains(t, err, "needs two results")
	}
}
