package reports

import (
	"fmt"
	"html"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hopsim/hopsim/internal/analysis"
	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/tma"
	"github.com/hopsim/hopsim/workloads"
)

func pageOf(t *testing.T, r *workloads.Result) string {
	t.Helper()
	var b strings.Builder
	require.NoError(t, HTML(&b, r))
	return b.String()
}

// hostileRecording adds a user's text to all that only a recording has.
func hostileRecording(text string) *workloads.Result {
	r := hostile(text)
	r.Sites[0].Line = 2
	r.Sources = map[string][]string{text: {text, text, text}}
	r.CTAs = []sm90.RecordedCTA{{Name: text}}
	r.BarrierStates = []sm90.BarrierState{{Barrier: text, Pending: 1}, {Barrier: text, At: 5, TxBytes: -16}}
	m := &tma.Map{Type: tma.TypeTF32, Dims: []uint64{4}, Box: []uint32{8}}
	r.Maps = []sm90.MapUse{{Buffer: text, Edge: &sm90.BoxCopy{Map: m, Coords: []int32{0}, Runs: m.AppendRuns(nil, tma.Box{})}}}
	r.Checks = []workloads.Check{{Name: text, Detail: text}}
	r.Findings[0].Code, r.Findings[0].Severity = sim.Code(text), sim.Severity(text)
	return r
}

func TestEveryResultHasARepeatablePageThatLoadsNothing(t *testing.T) {
	for _, r := range slices.AppendSeq(degenerate(), maps.Values(fixtures())) {
		page := pageOf(t, r)
		assert.True(t, page == pageOf(t, r))
		assert.Contains(t, page, html.EscapeString(verdictLine(r)))
		assert.Empty(t, regexp.MustCompile(`src=|href="[^#]|url\(|@import|NaN|ZgotmplZ`).FindString(page))
	}
}

func TestSourceHasItsCountersAndItsNeighbours(t *testing.T) {
	r := ownKernel()
	r.Sources = map[string][]string{"transpose.cu": slices.Repeat([]string{"\t// text"}, 100)}
	s := newHTMLSource(r, analysis.ByWorstAccess(r.Sites), true)
	require.Len(t, s.Files, 1)
	lines := s.Files[0].Lines
	require.Len(t, lines, 8+2+8)
	load, store := lines[8], lines[9]
	assert.Equal(t, []any{12, "    // text", "40,000", "31,744", "banks-0", "uninitialized"}, []any{load.Number, load.Text, load.Stalls, load.Conflicts, load.Picture, load.Codes})
	assert.Equal(t, []any{"32,768", true, 100}, []any{store.Sectors, store.Uncoalesced, store.StallShare})
	assert.Contains(t, pageOf(t, recorded(t, "ptx-multicast")), "#include &#34;hopper.cuh&#34;")
}

func TestPageStaysUnder5MB(t *testing.T) {
	text := strings.Repeat(`"`, 400)
	r := hostileRecording(text)
	site := r.Sites[0]
	r.Output = strings.Repeat(text+"\n", 2000)
	for i := range 4000 {
		site.Line = i + 3
		r.Sites, r.Findings = append(r.Sites, site), append(r.Findings, r.Findings[0])
		name, at := fmt.Sprint(i%24, text), sim.Cycles(i)
		r.MBarrier.Barriers = append(r.MBarrier.Barriers, sm90.BarrierCounts{Name: name})
		r.Timeline = append(r.Timeline, sm90.Span{Kind: sm90.SpanStall, Track: name, Name: text, Start: at, End: 4000, Site: site.Site})
		r.BarrierStates = append(r.BarrierStates, sm90.BarrierState{Barrier: name, At: at, Pending: i % 7, Phase: int64(i)})
	}
	r.Findings = append(r.Findings, hungBroadcast().Findings...)
	page := pageOf(t, r)
	assert.Less(t, len(page), 5_000_000)
	for _, want := range []string{"lacks 16 of its 8,208 bytes", "more findings", "Cheaper lines left out", `id="pipeline"`} {
		assert.True(t, strings.Contains(page, want), want)
	}
}

func TestThePageAndTheTextSayWhatWasNotChecked(t *testing.T) {
	r := ownKernel()
	assert.NotContains(t, pageOf(t, r), "Not checked")
	r.NotChecked.Add("the output", "a <tile>")
	assert.Contains(t, pageOf(t, r), "Not checked: the output; a &lt;tile&gt;.")
	var text strings.Builder
	require.NoError(t, Text(&text, r))
	assert.Contains(t, text.String(), "Not checked: the output; a <tile>.\n")
}

func TestTheCallTreeSumsEachChain(t *testing.T) {
	r := ownKernel()
	chain := func(stalls sim.Cycles, frames ...sim.Frame) sm90.SiteCounts {
		return sm90.SiteCounts{Site: sim.Site{File: "k.cu", Line: 1, Chain: frames}, Instructions: 100, StallCycles: stalls}
	}
	entry := sim.Frame{File: "k.cu", Line: 1}
	r.Chains = []sm90.SiteCounts{chain(1100, sim.Frame{File: "small.h", Line: 2}, entry), chain(2700, sim.Frame{File: "<large>.h", Line: 3}, entry)}
	_, calls, _ := strings.Cut(pageOf(t, r), `<section id="calls">`)
	assert.Regexp(t, `(?s)k\.cu:1.*100%.*3,800.*200.*&lt;large&gt;\.h:3.*70%.*2,700.*small\.h:2.*30%.*1,100`, calls)
	assert.NotContains(t, pageOf(t, ownKernel()), `<section id="calls">`)
}
