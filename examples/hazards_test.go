package examples_test

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hopsim/hopsim/examples"
	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/workloads"
)

func runWith(t *testing.T, o sm90.Options, name string, sets ...string) *workloads.Result {
	t.Helper()
	r, err := workloads.Run(t.Context(), parse(t, name, sets...), o)
	require.NoError(t, err)
	return r
}

func outOf(r *workloads.Result) []byte {
	return r.Buffers[slices.IndexFunc(r.Buffers, func(b workloads.Buffer) bool { return b.Name == "out" })].Bytes()
}

func TestEachMistakeLeadsItsReport(t *testing.T) {
	for _, c := range []struct {
		name, set string
		code      sim.Code
		// lines holds the finding's line. A race can be found from either of its two.
		lines []int
		words string
	}{
		{"ring", "args.4=1", sim.Deadlock, []int{34}, "4096 bytes missing (8192 expected, 4096 delivered); nothing is in flight"},
		{"ring", "args.4=2", sim.TxMismatch, []int{28}, "expects 2048 bytes but is sent 4096"},
		{"ring", "args.4=3", sim.ProxyFence, []int{42}, "of result"},
		{"ring", "args.4=4", sim.Race, []int{38, 42}, "of result"},
		{"ring", "args.4=5", sim.MissedPhase, []int{34}, "full["},
		{"ring", "args.4=6", sim.Race, []int{29, 38}, "of stage"},
		{"multicast", "args.2=1", sim.MulticastMask, []int{22}, "sets bit 4, but a cluster of 4"},
		{"multicast", "args.2=2", sim.TxMismatch, []int{21}, "expects 1024 bytes but is sent 4096"},
		{"multicast", "args.2=3", sim.ClusterLifetime, []int{22}, "may not have started"},
		{"flag", "args.5=1", sim.Race, []int{49}, "of data"},
		{"flag", "args.5=3", sim.Race, []int{49}, "of data"},
		{"flag", "args=[in, data, flag, out, 1, 4]", sim.Race, []int{49}, "the TMA store from thread 0 of CTA 0 may still be writing"},
		{"halo", "args.4=1", sim.Misaligned, []int{14}, "starts at byte -4 of its row"},
	} {
		for seed := range uint64(4) {
			t.Run(fmt.Sprint(c.name, " ", c.set, " schedule ", seed), func(t *testing.T) {
				r := runWith(t, sm90.Options{Schedule: seed}, "ptx-"+c.name, c.set)
				i := slices.IndexFunc(r.Findings, func(f sim.Finding) bool { return f.Code == c.code && slices.Contains(c.lines, f.Line) })
				require.GreaterOrEqual(t, i, 0, codes(r))
				if seed == 0 {
					assert.Zero(t, i, codes(r))
					assert.Contains(t, r.Findings[i].Message, c.words)
				}
				f := r.Findings[i]
				assert.Equal(t, []any{sim.Error, c.name + ".cu"}, []any{f.Severity, f.File})
				assert.NotEmpty(t, f.Text)
				assert.NotEmpty(t, f.Fix)
			})
		}
	}
}

func TestCorrectExamplesStayRightUnderOtherSchedules(t *testing.T) {
	for _, e := range examples.All() {
		if strings.HasPrefix(e.Name, "broken-") || e.Name == "copy-large" {
			continue
		}
		t.Run(e.Name, func(t *testing.T) {
			t.Parallel()
			var sets []string
			if s := parse(t, e.Name); s.Tensor != nil {
				for axis, n := range s.Tensor.Shape {
					sets = append(sets, fmt.Sprintf("tensor.shape.%d=%d", axis, min(n, []int64{4096, 256, 32, 16, 8}[len(s.Tensor.Shape)-1])))
				}
			}
			want := outOf(run(t, e.Name, sets...))
			for _, o := range []sm90.Options{{Schedule: 1}, {Schedule: 2}, {Schedule: 3, Strict: true}} {
				r := runWith(t, o, e.Name, sets...)
				assert.True(t, r.OK(), "%+v", r.Checks)
				assert.True(t, bytes.Equal(want, outOf(r)))
				assert.False(t, slices.ContainsFunc(r.Checks, func(c workloads.Check) bool { return c.Name == "time" }))
				assert.Empty(t, codes(r))
			}
		})
	}
}

func TestAScheduleShowsARaceInTheOutput(t *testing.T) {
	right := outOf(run(t, "ptx-ring"))
	for _, mistake := range []string{"args.4=4", "args.4=6"} {
		corrupted := 0
		for seed := range uint64(6) {
			o := sm90.Options{Schedule: 1 + seed}
			out := outOf(runWith(t, o, "ptx-ring", mistake))
			assert.True(t, bytes.Equal(out, outOf(runWith(t, o, "ptx-ring", mistake))), "seed %d does not repeat", o.Schedule)
			if !bytes.Equal(out, right) {
				corrupted++
			}
		}
		t.Logf("%s: %d of 6 schedules corrupt the output", mistake, corrupted)
		assert.Positive(t, corrupted, mistake)
	}
}

func TestAHangLeavesOnlyTheOutputCheck(t *testing.T) {
	r := run(t, "broken-hang")
	require.Len(t, r.Checks, 1)
	assert.Equal(t, []any{"output", false}, []any{r.Checks[0].Name, r.Checks[0].OK})
}
