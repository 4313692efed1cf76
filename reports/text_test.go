package reports

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/workloads"
)

var update = flag.Bool("update", false, "rewrite the golden files")

func render(t *testing.T, r *workloads.Result) string {
	t.Helper()
	var b strings.Builder
	require.NoError(t, Text(&b, r))
	return b.String()
}

func TestGoldenText(t *testing.T) {
	for name, r := range fixtures() {
		t.Run(name, func(t *testing.T) {
			got, path := render(t, r), filepath.Join("testdata", name+".txt")
			if *update {
				require.NoError(t, os.WriteFile(path, []byte(got), 0o644))
			}
			want, err := os.ReadFile(path)
			require.NoError(t, err)
			assert.Equal(t, strings.ReplaceAll(string(want), "\r\n", "\n"), got)

			lines := strings.Split(got, "\n")
			assert.LessOrEqual(t, len(lines), 42)
			for _, line := range lines {
				assert.LessOrEqual(t, utf8.RuneCountInString(line), 100, line)
			}
			assert.Equal(t, r.OK(), strings.HasPrefix(got, "OK: "))
		})
	}
}

func TestReportSaysWhatWasPerturbedOrLeftUnchecked(t *testing.T) {
	r := &workloads.Result{Result: sm90.Result{Hazards: sm90.HazardsUnchecked, Time: sm90.Time{Finished: true, Schedule: 7}}}
	var text, asJSON strings.Builder
	require.NoError(t, Text(&text, r))
	require.NoError(t, JSON(&asJSON, r))
	assert.Contains(t, text.String(), "hazards not checked. Times are perturbed.")
	assert.Contains(t, text.String(), "seed 7: times are perturbed")
	assert.Contains(t, asJSON.String(), `"hazards": "unchecked"`)
	assert.Contains(t, asJSON.String(), `"schedule": 7`)
}

func TestCallsAreShownOnlyWhereTheyAddSomething(t *testing.T) {
	toolkit, own := sim.Frame{File: "/usr/local/cuda/include/cuda/ptx.h", Line: 9}, sim.Frame{File: "k.cu", Line: 5}
	header := func(line int) sim.Frame { return sim.Frame{File: "/src/lib/util.cuh", Line: line} }
	site := func(chain ...sim.Frame) sim.Site { return sim.Site{File: own.File, Line: own.Line, Chain: chain} }
	for _, c := range []struct {
		finding sim.Finding
		want    string
	}{
		{sim.Finding{Site: site(toolkit, own)}, ""},
		{sim.Finding{Site: site(toolkit, header(3), own)}, ""},
		{sim.Finding{Site: site(header(3), own)}, "in util.cuh:3"},
		{sim.Finding{Site: site(toolkit, header(3), header(40), own)}, "in util.cuh:3, from util.cuh:40"},
		{sim.Finding{Site: site(toolkit, own, sim.Frame{File: "k.cu", Line: 30})}, "called from k.cu:30"},
		{sim.Finding{Site: site(toolkit, header(3), own), Related: []sim.Related{{Site: site(toolkit, header(8), own)}}}, "in util.cuh:3; in util.cuh:8"},
	} {
		var text strings.Builder
		require.NoError(t, Text(&text, &workloads.Result{Result: sm90.Result{Findings: []sim.Finding{c.finding}}}))
		var shown []string
		for line := range strings.Lines(text.String()) {
			if rest, ok := strings.CutPrefix(strings.TrimSpace(line), "= "); ok {
				shown = append(shown, rest)
			}
		}
		assert.Equal(t, c.want, strings.Join(shown, "; "))
	}
}

func TestUnfinishedRunLeadsWithItsFindingAndHasNoSpeed(t *testing.T) {
	got := render(t, hungBroadcast())
	assert.Regexp(t, `^FAILED: .*\n\nring.cu:41: error: deadlock: `, got)
	assert.NotContains(t, got, "GB/s")
	assert.NotContains(t, got, "bound")
}

func TestLongListsAreCutButKeepWhatStoppedTheRun(t *testing.T) {
	r := hungBroadcast()
	races := make([]sim.Finding, 30)
	for i := range races {
		races[i] = sim.Finding{Code: sim.Race, Severity: sim.Error, Site: sim.Site{File: "k.cu", Line: i + 1}}
	}
	r.Findings = append(races, r.Findings...)
	r.Output = strings.Repeat("hello\n", 1000)
	got := render(t, r)
	assert.Contains(t, got, "31 errors (race, deadlock)")
	assert.Contains(t, got, "error: deadlock:")
	assert.Equal(t, 7, strings.Count(got, "error: race:"))
	assert.Contains(t, got, "23 more findings; --json")
	assert.Contains(t, got, "980 more lines; --json")
}

func TestFailedChecksAreNeverHidden(t *testing.T) {
	r := cleanCopy()
	for i := range 60 {
		r.Checks = append(r.Checks, workloads.Check{Name: fmt.Sprint("counter", i), Expected: 7})
	}
	got := render(t, r)
	assert.Contains(t, got, "60 of 65 checks failed")
	for i := range 60 {
		assert.Regexp(t, fmt.Sprintf(`counter%d +7 +0 +FAILED`, i), got)
	}
}

func TestConflictsNameLanesAndBanks(t *testing.T) {
	assert.Equal(t, "lanes 0-31 meet in bank 0 (32-way)", collision(stridedLoad(4, 128)))
	assert.Equal(t, "lanes 0,16 meet in bank 0 (2-way), and 15 more collisions", collision(stridedLoad(4, 8)))
	assert.Equal(t, "lanes 0,2,...,30 meet in bank 0 (16-way), and 1 more collision", collision(stridedLoad(4, 64)))
	assert.Equal(t, "lanes 0-7 meet in banks 0-3 (8-way), and 3 more collisions", collision(stridedLoad(16, 128)))
}

func TestOnlyEqualNeighboursShareALedgerRow(t *testing.T) {
	var names []string
	for _, row := range ledgerRows([]sm90.BarrierCounts{
		{Name: "full[0]", WaitCycles: 5}, {Name: "full[1]"}, {Name: "full[2]", ExpectedBytes: 16},
		{Name: "empty[3]"}, {Name: "empty[5]"}, {Name: "bar"}, {Address: 0x400},
	}) {
		names = append(names, row.name())
	}
	assert.Equal(t, []string{"full[0..1]", "full[2]", "empty[3]", "empty[5]", "bar", "0x400"}, names)
}

func TestBeatingTheRoofIsExplained(t *testing.T) {
	assert.NotContains(t, render(t, cleanCopy()), "beat")
	assert.Contains(t, render(t, wrongStencil()), "beat that peak")
}

func TestEveryBoundHasAdviceThatFitsALine(t *testing.T) {
	for _, bound := range []sm90.Resource{
		sm90.HBM, sm90.L2, sm90.L2Link, sm90.GPCPort, sm90.SMPort, sm90.SharedPipe, sm90.L1Tags,
		sm90.TMAUnit, sm90.DSMEM, sm90.IssueSlots, sm90.Dispatch, sm90.Latency,
	} {
		for _, r := range fixtures() {
			r.Time.Bound, r.Time.Finished, r.Time.Schedule = bound, true, 0
			r.Analyze()
			assert.NotEmpty(t, r.Advice, bound)
			assert.LessOrEqual(t, len(r.Advice), pageColumns-labelColumns, bound)
		}
	}
}

func TestControlCharactersAreSpelledOut(t *testing.T) {
	got := render(t, hostile("a\x1b[2Jb\a\r\u009b\u202e\xff\nc größe"))
	assert.Contains(t, got, `a\x1b[2Jb\a\r\u009b\u202e`)
	assert.Contains(t, got, "größe")
	assert.False(t, strings.ContainsAny(got, "\x1b\a\r\u009b\u202e"))
	assert.True(t, utf8.ValidString(got))
}

func TestDegenerateResults(t *testing.T) {
	for _, r := range degenerate() {
		got := render(t, r)
		assert.Regexp(t, `^(OK|FAILED): `, got)
		assert.NotRegexp(t, `NaN|Inf|%!|\n\n\n|\n\n$`, got)
	}
}

func TestNumbers(t *testing.T) {
	for _, c := range [][2]string{
		{count(999), "999"}, {count(-123456), "-123,456"}, {count(1234567), "1,234,567"},
		{size(0), "0 B"}, {size(1023), "1,023 B"}, {size(1536), "1.5 KiB"}, {size(int64(40) << 30), "40 GiB"},
		{duration(5e-7), "500 ns"}, {duration(1.234e-6), "1.23 us"}, {duration(0.0999999), "100 ms"},
		{percent(0), "0%"}, {percent(0.001), "<1%"},
		{dims(sm90.Dim3{1, 1, 1}), "1"}, {dims(sm90.Dim3{8, 11, 1}), "8x11"}, {dims(sm90.Dim3{4, 1, 2}), "4x1x2"},
	} {
		assert.Equal(t, c[1], c[0])
	}
}

func TestJSON(t *testing.T) {
	var b strings.Builder
	require.NoError(t, JSON(&b, map[string]string{"text": "i < n && p"}))
	assert.Equal(t, "{\n  \"text\": \"i < n && p\"\n}\n", b.String())
	assert.Error(t, JSON(io.Discard, math.NaN()))
}

func TestPresets(t *testing.T) {
	g := &sm90.Preset{
		Name: "mine", Description: "a\x1b small chip", GPCSMs: []int{4, 6}, ClockMHz: 1755, L2MiB: 50, HBMPeakGBps: 2039,
		Origins: map[string]string{"clock_mhz": "measured"},
	}
	var b strings.Builder
	require.NoError(t, Presets(&b, []*sm90.Preset{g}))
	assert.Regexp(t, `\nmine +10 +1755 MHz +50 MiB +2,039 GB/s +a\\x1b small chip\n$`, b.String())

	b.Reset()
	require.NoError(t, Preset(&b, g))
	assert.Regexp(t, `\nclock_mhz +1755 +measured\n`, b.String())
	assert.Equal(t, len(g.Parameters())+3, strings.Count(b.String(), "\n"))
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, errors.New("disk full") }

func TestWriteErrorsComeBack(t *testing.T) {
	assert.ErrorContains(t, Text(fullDisk{}, cleanCopy()), "disk full")
	files, err := Plots(&workloads.Result{})
	require.NoError(t, err)
	for _, f := range files[:2] {
		assert.ErrorContains(t, f.Write(fullDisk{}), "disk full", f.Name)
	}
}

func TestTheResultsOwnAdviceIsShown(t *testing.T) {
	r := cleanCopy()
	r.Advice = "Try a smaller tile."
	assert.Contains(t, render(t, r), r.Advice)
	assert.Equal(t, r.Advice, resourcesFigure(r).subtitle)
}

func TestAResultWithoutAdviceIsReportedInFull(t *testing.T) {
	current := runExample(t, sm90.Options{}, "ptx-gemm")
	old := *current
	old.Advice, old.Roofline = "", nil
	everyReport := func(r *workloads.Result) string {
		var b strings.Builder
		require.NoError(t, Text(&b, r))
		require.NoError(t, HTML(&b, r))
		files, err := Plots(r, "svg")
		require.NoError(t, err)
		for _, f := range files {
			require.NoError(t, f.Write(&b))
		}
		return b.String()
	}
	assert.True(t, everyReport(current) == everyReport(&old), "the reports differ")
	assert.Empty(t, old.Advice, "a report must not change its result")
}

func TestMatchingChecksShareALineOnlyWhereTheyFit(t *testing.T) {
	for value, together := range map[int64]bool{1000: true, 1e15: false} {
		r := cleanCopy()
		r.Checks = []workloads.Check{exact("bytes.l2_read", value, "bytes"), exact("bytes.l2_written", value, "bytes")}
		got := render(t, r)
		assert.Equal(t, 2, strings.Count(got, count(value)+" = "+count(value)))
		assert.Equal(t, together, regexp.MustCompile(`l2_read.*l2_written`).MatchString(got))
	}
}
