package reports

import (
	"context"
	"encoding/json"
	"fmt"
	"html"
	"maps"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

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
	s := newHTMLSource(r, analysis.ByWorstAccess(r.Sites))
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
	for _, want := range []string{"lacks 16 of its 8,208 bytes", "more findings", "Cheaper lines left out", "Pipeline timeline"} {
		assert.True(t, strings.Contains(page, want), want)
	}
}

// probe points at the middle of lane 5's row in the first picture of banks, and then opens the second.
const probe = `<script>
const figure = document.getElementById("banks-0");
figure.scrollIntoView();
const label = [...figure.querySelectorAll("text")].filter((e) => e.textContent === "5").map((e) => e.getBoundingClientRect()).sort((a, b) => a.x - b.x)[0];
const at = {clientX: innerWidth / 2, clientY: label.y + label.height / 2, bubbles: true};
const before = tip.hidden;
document.elementFromPoint(at.clientX, at.clientY).dispatchEvent(new PointerEvent("pointermove", at));
const seen = {Errors: errors, Tip: before && !tip.hidden ? tip.innerText : "", Source: document.querySelector(".source .text").textContent};
document.querySelector('[data-show="banks-1"]').click();
seen.Switched = figure.hidden && !document.getElementById("banks-1").hidden;
seen.Injected = document.querySelectorAll("img, i").length;
document.body.textContent = "SEEN" + JSON.stringify(seen) + "SEEN";
</script>`

func TestPageInChromium(t *testing.T) {
	browser, err := exec.LookPath("chromium")
	if err != nil {
		t.Skip("chromium is not on the PATH, so the page is not tried in a browser")
	}
	const text = `"'></text></svg></script></title><i><img src=x onerror=errors.push(1)>`
	r := hostileRecording(text)
	r.Sites[1].Worst = stridedLoad(4, 4)
	r.Sites[0].Worst = stridedLoad(4, 8)
	page := strings.Replace(pageOf(t, r), "<title>", `<script>const errors = []; onerror = (e) => errors.push(e);
document.addEventListener("securitypolicyviolation", (e) => errors.push(e.violatedDirective))</script><title>`, 1)
	dir := t.TempDir()
	path := filepath.Join(dir, "page.html")
	require.NoError(t, os.WriteFile(path, []byte(strings.Replace(page, "</body>", probe+"</body>", 1)), 0o666))

	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update",
		"--disable-sync", "--user-data-dir=" + filepath.Join(dir, "profile"), "--window-size=1280,1000", "--dump-dom",
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox") // Chromium will not start as root without it.
	}
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	dom, err := exec.CommandContext(ctx, browser, append(args, (&url.URL{Scheme: "file", Path: filepath.ToSlash(path)}).String())...).Output()
	require.NoError(t, err)
	found := regexp.MustCompile(`SEEN(\{.*\})SEEN`).FindSubmatch(dom)
	require.NotNil(t, found, "the probe did not finish")
	var seen struct {
		Errors      []any
		Tip, Source string
		Switched    bool
		Injected    int
	}
	require.NoError(t, json.Unmarshal([]byte(html.UnescapeString(string(found[1]))), &seen))
	assert.Empty(t, seen.Errors)
	assert.Zero(t, seen.Injected)
	assert.True(t, strings.HasPrefix(seen.Source, text), seen.Source)
	// With a stride of 8 bytes, lane 5 reads word 10, and lane 21 word 42.
	assert.Equal(t, "lane 5: address 0x28 (40), bank 10\n2-way conflict among lanes 5,21", seen.Tip)
	assert.True(t, seen.Switched)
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
	assert.Regexp(t, `(?s)100%.*3,800.*200.*k\.cu:1.*70%.*2,700.*&lt;large&gt;\.h:3.*30%.*1,100.*small\.h:2`, calls)
	assert.NotContains(t, pageOf(t, ownKernel()), `<section id="calls">`)
}
