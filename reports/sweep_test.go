package reports

import (
	"bytes"
	"encoding/xml"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hopsim/hopsim/workloads"
)

// sweepFixture is ranked, and lacks point 6.
func sweepFixture() *workloads.SweepResult {
	row := func(point int, entry, pad, gpu string, micros float64) workloads.SweepRow {
		o := workloads.Outcome{Status: workloads.StatusIllegal, Reason: "it does not fit"}
		if micros > 0 {
			o = workloads.Outcome{Status: workloads.StatusOK, Kernel: "copy of f32 [8] by tma on " + gpu,
				Figures: &workloads.Figures{Seconds: micros / 1e6, GBps: 1000 / micros, Bound: "hbm", SharedBytes: 2048}}
		}
		return workloads.SweepRow{Point: point, Values: map[string]string{"a/b": entry, "pad": pad}, Outcome: o}
	}
	return &workloads.SweepResult{
		Points: 6, Vary: []workloads.SweepAxis{{Path: "a/b", Values: []string{"<x>&", "y"}}, {Path: "pad", Values: []string{"0", "1", "2"}}},
		Rows: []workloads.SweepRow{row(2, "<x>&", "1", "h200", 2), row(5, "y", "1", "gh200", 2.5), row(1, "<x>&", "0", "h200", 5), row(3, "<x>&", "2", "", 0), row(4, "y", "0", "", 0)},
	}
}

func TestSweepTable(t *testing.T) {
	var b strings.Builder
	require.NoError(t, Sweep(&b, sweepFixture()))
	assert.Equal(t, `copy of f32 [8] by tma: 5 of 6 points, 3 ok, 2 illegal; UNFINISHED

rank  a/b   pad    time  vs best  GB/s  conflicts  shared  bound
   1  <x>&  1      2 us        -   500          0   2 KiB  HBM
   2  y     1    2.5 us   +25.0%   400          0   2 KiB  HBM
   3  <x>&  0      5 us    2.50x   200          0   2 KiB  HBM

illegal   a/b=<x>& pad=2
illegal   a/b=y pad=0
            it does not fit
`, b.String())
}

func TestSweepHeatMap(t *testing.T) {
	r := sweepFixture()
	var cells []string
	var fills []rgb
	for _, b := range heatFigure(r, r.Vary, r.Vary[0], r.Vary[1]).rects {
		cells, fills = append(cells, b.inside), append(fills, b.fill)
	}
	assert.Equal(t, []string{"5 us", "2 us", "illegal", "illegal", "2.5 us"}, cells)
	scale := heatScale()
	assert.Equal(t, []rgb{scale[len(scale)-1].fill, scale[0].fill, paleGrey}, fills[:3])
}

func TestSweepPlotsAreWellFormed(t *testing.T) {
	failed := sweepFixture()
	failed.Rows = failed.Rows[3:]
	for _, r := range []*workloads.SweepResult{sweepFixture(), failed} {
		var names []string
		for _, f := range SweepPlots(r) {
			if name, svg := strings.CutSuffix(f.Name, ".svg"); svg {
				names = append(names, name)
				var b bytes.Buffer
				require.NoError(t, f.Write(&b))
				var err error
				for d := xml.NewDecoder(&b); err == nil; _, err = d.Token() {
				}
				assert.Equal(t, io.EOF, err, name)
			}
		}
		assert.Equal(t, []string{"time-a_b", "speed-a_b", "heat-a_b-pad", "time-pad", "speed-pad"}, names)
	}
}

func TestSweepCallsATieWithinTheModelsError(t *testing.T) {
	for meanError, want := range map[float64]string{0.3: "=2  y", 0.2: " 2  y", 0: " 2  y"} {
		r := sweepFixture()
		r.Rows[0].MeanError = meanError
		r.Rank()
		var b strings.Builder
		require.NoError(t, Sweep(&b, r))
		assert.Contains(t, b.String(), want)
		assert.Contains(t, b.String(), " 3  <x>&")
		assert.Equal(t, meanError == 0.3, strings.Contains(b.String(), "within 30%"))
	}
}
