package reports

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hopsim/hopsim/internal/analysis"
	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90"
)

// gemm.cu has four stages, each of 128 rows of A and 256 of B, of 64 halves.
func TestEachStageHasARow(t *testing.T) {
	var names []string
	for _, row := range newHTMLPipeline(recorded(t, "ptx-gemm", "args.4=3"), nil).CTAs[0].Rows {
		if row.Group == "copies" {
			names = append(names, row.Name)
			assert.Len(t, row.Pieces, 3, "a load of A, and half of B from each CTA")
		}
	}
	assert.Equal(t, []string{"stage+0", "stage+49152", "stage+98304", "stage+147456"}, names)

	// The epilogue stores eight boxes from two of the stages.
	rows := slices.DeleteFunc(newHTMLPipeline(recorded(t, "ptx-gemm"), nil).CTAs[0].Rows, func(row pipelineRow) bool { return row.Group != "copies" })
	assert.Len(t, rows, 4)
}

func TestAWarpRunsBetweenItsStallsAndWaits(t *testing.T) {
	spans := []sm90.Span{
		{Kind: sm90.SpanWarp, Start: 5, End: 200},
		{Kind: sm90.SpanStall, Start: 10, End: 40, Site: sim.Site{Line: 1}},
		{Kind: sm90.SpanWait, Start: 40, End: 60, Site: sim.Site{Line: 2}},
		{Kind: sm90.SpanStall, Start: 70, End: 100, Site: sim.Site{Line: 3}},
		{Kind: sm90.SpanWait, Start: 70, End: 100, Site: sim.Site{Line: 3}},
	}
	var got []string
	for _, s := range withRunningPieces(spans, 150) {
		got = append(got, fmt.Sprintf("%s %d-%d line %d", s.Kind, s.Start, s.End, s.Site.Line))
	}
	assert.Equal(t, []string{
		"warp 5-10 line 1", "stall 10-40 line 1", "wait 40-60 line 2", "warp 60-70 line 3", "wait 70-100 line 3", "warp 100-150 line 0",
	}, got)
}

func TestNoMistakeLeavesAnythingAfterTheStop(t *testing.T) {
	for _, c := range [][2]string{{"ptx-ring", "args.4=1"}, {"ptx-ring", "args.4=2"}, {"ptx-ring", "args.4=5"}, {"ptx-gemm", "args.4=3"}} {
		r := runExample(t, sm90.Options{Record: true, RecordCTAs: []int64{0, 1, 2, 3}}, c[0], c[1])
		require.False(t, r.Time.Finished)
		assert.False(t, slices.ContainsFunc(r.Timeline, func(s sm90.Span) bool { return max(s.Start, s.End) > r.Time.Cycles }), c)
		assert.False(t, slices.ContainsFunc(r.BarrierStates, func(s sm90.BarrierState) bool { return s.At > r.Time.Cycles }), c)
	}
}

// This holds analysis.SubjectOf to the words of real findings.
func TestThePageOpensOnWhatTheFirstFindingNames(t *testing.T) {
	for _, c := range [][2]string{{"ptx-multicast", "args.2=2"}, {"ptx-ring", "args.4=1"}, {"ptx-ring", "args.4=5"}, {"ptx-gemm", "args.4=1"}} {
		r := recorded(t, c[0], c[1])
		r = runExample(t, sm90.Options{Record: true, RecordCTAs: analysis.CTAsToRecord(&r.Result)}, c[0], c[1])
		p := newHTMLPipeline(r, nil)
		subject, cta, message := p.Subjects["finding-0"], p.CTAs[0], r.Findings[0].Message
		require.NotNil(t, subject, message)
		require.NotNil(t, subject.Start, message)
		assert.Zero(t, subject.CTA)
		assert.Contains(t, message, cta.Name+" ")
		assert.Contains(t, message, subject.Row+" ")
		row := cta.Rows[slices.IndexFunc(cta.Rows, func(row pipelineRow) bool { return row.Name == subject.Row })]
		piece := row.Pieces[slices.IndexFunc(row.Pieces, func(p [3]sim.Cycles) bool { return p[0] == *subject.Start })]
		assert.Contains(t, message, cta.Kinds[piece[2]].Label[:len("phase 0")]+" ")
	}
}

func TestATimelineTooLongForThePageKeepsTheFindingAndSaysSo(t *testing.T) {
	r := hungBroadcast()
	r.Timeline, r.Findings[0].Message = nil, "full[3] in CTA 0 is stuck in phase 30000"
	for phase := range sim.Cycles(40_000) {
		r.Timeline = append(r.Timeline, sm90.Span{Kind: sm90.SpanPhase, Track: "full[3]", Name: fmt.Sprint("phase ", phase), Start: 9 * phase, End: 9*phase + 9})
	}
	r.CTAs = []sm90.RecordedCTA{{Index: 0}, {Index: 1}}
	c := newHTMLPipeline(r, nil).CTAs[0]
	assert.LessOrEqual(t, c.bytes(), pipelineBytes)
	assert.Contains(t, c.Note, "room only for cycles")
	i := slices.IndexFunc(c.Rows[0].Pieces, func(p [3]sim.Cycles) bool { return p[0] == 9*30_000 })
	require.Positive(t, i)
	assert.Equal(t, "phase 30000", c.Kinds[c.Rows[0].Pieces[i][2]].Label)
}
