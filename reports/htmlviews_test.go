package reports

import (
	"html"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hopsim/hopsim/internal/analysis"
	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/smem"
	"github.com/hopsim/hopsim/tma"
	"github.com/hopsim/hopsim/workloads"
	"github.com/hopsim/hopsim/workloads/spec"
)

// viewsOf gives the markup of some views, without the page's styles and scripts.
func viewsOf(t *testing.T, r *workloads.Result, views ...string) string {
	t.Helper()
	var page strings.Builder
	require.NoError(t, HTMLViews(&page, r, views...))
	return html.UnescapeString(regexp.MustCompile(`(?s)<main>.*</main>`).FindString(page.String()))
}

func TestChosenViewsComeInOrderAndLinkOnlyToEachOther(t *testing.T) {
	r := recorded(t, "ptx-ring", "args.4=2")
	page := viewsOf(t, r, "ledger", "findings")
	assert.Equal(t, []string{`<section id="ledger"`, `<section id="findings"`}, regexp.MustCompile(`<section id="\w+"`).FindAllString(page, -1))
	assert.NotContains(t, page, "href")
	page = viewsOf(t, r)
	links := regexp.MustCompile(`href="#([^"]*)"`).FindAllStringSubmatch(page, -1)
	require.NotEmpty(t, links)
	for _, link := range links {
		assert.True(t, strings.Contains(page, `id="`+link[1]+`"`), link[1])
	}
	assert.Contains(t, viewsOf(t, r, "multicast"), "No copy completed on a barrier in a cluster.")
	assert.ErrorContains(t, HTMLViews(new(strings.Builder), r, "bank"), `no view "bank"`)
}

func TestPagesNeedNoPlottingLibrary(t *testing.T) {
	packages, err := exec.Command("go", "list", "-tags", "noplots", "-deps", ".").Output()
	require.NoError(t, err)
	assert.Contains(t, string(packages), "html/template")
	assert.NotRegexp(t, "gonum.org/v1/plot|fpdf|fonts", string(packages))
}

func TestTheTitleHasTheNamesThatTheAuthorGave(t *testing.T) {
	r := ownKernel()
	r.Spec = &spec.Spec{Kind: spec.PTX, Entry: "_Z5twicePfPKf", PTX: "lucky-0687e6e9f760.ptx"}
	assert.Contains(t, viewsOf(t, r), "<h1>twice in transpose.cu</h1>")
}

// The example's second kernel pads its rows by one element, and so does the padded built-in transpose.
func TestTheRemedyRemovesTheConflicts(t *testing.T) {
	for _, view := range []string{"costs", "banks"} {
		assert.Contains(t, viewsOf(t, recorded(t, "ptx"), view), `pad "tile" with 1 element after every 32, so that element i moves to i + i / 32. That leaves no conflicts.`)
	}
	assert.Contains(t, viewsOf(t, recorded(t, "ptx", "entry=transpose_padded"), "costs"), "No access has a bank conflict")

	for _, sets := range [][]string{{"pad=0"}, {"pad=2"}, {"pad=0", "tensor.dtype=f64"}, {"pad=0", "tensor.dtype=f16", "tile=[64,64]"}} {
		sets = append(sets, "tensor.shape=[128,128]")
		advice := regexp.MustCompile(`--set (pad=\d+)\. That leaves no conflicts`).FindStringSubmatch(viewsOf(t, recorded(t, "transpose", sets...), "costs"))
		require.NotNil(t, advice, sets)
		assert.Zero(t, analysis.TotalShared(recorded(t, "transpose", append(sets, advice[1])...).Shared).Conflicts, sets)
	}
}

func TestConflictsThatComeFromDataGetNoLuckyRemedy(t *testing.T) {
	assert.Contains(t, viewsOf(t, recorded(t, "ptx-histogram"), "costs"), `No padding or swizzle of "bins"`)
}

// PTX ISA, "Swizzling Modes": the 128-byte swizzle XORs bits 4 to 6 of an address with bits 7 to 9.
func TestATileThatTMAOrTritonLaysOutIsNotToBePadded(t *testing.T) {
	r := ownKernel()
	box := &sm90.BoxCopy{Map: &tma.Map{Type: tma.TypeTF32, Dims: []uint64{64, 64}, Box: []uint32{32, 32}}}
	r.Maps, r.Variables = []sm90.MapUse{{Interior: box}}, []sm90.Variable{{Name: "tile", Bytes: 4096}}
	assert.Regexp(t, `cannot pad it.* the 128B swizzle, align it to 1024 bytes, and find byte b at b \^ \(\(b >> 3\) & 112\)`, viewsOf(t, r, "costs"))
	box.Map.Swizzle = smem.Swizzle128B
	assert.Contains(t, viewsOf(t, r, "costs"), "swizzle already")
	assert.Contains(t, viewsOf(t, recorded(t, "triton-transpose"), "costs"), "Triton lays out shared memory itself")
}

// Each of the 12 CTAs builds its own two maps, and makes one copy through each.
func TestMapsThatEachCTABuildsAreDrawnOnce(t *testing.T) {
	r := recorded(t, "triton-transpose")
	figures := boxFigures(r)
	require.Len(t, figures, 2)
	assert.Regexp(t, `loads from .* of 12 simulated boxes`, figures[0].title)
	assert.Regexp(t, `stores to .* of 12 simulated boxes`, figures[1].title)
	assert.NotContains(t, viewsOf(t, r, "box"), "Copies through others")
	r.Maps, r.OtherMapCopies = append(r.Maps, r.Maps[0]), 7
	assert.Regexp(t, `(?s)\(1 of 2\).*\(2 of 2\).*Copies through others: 7`, viewsOf(t, r, "box"))
}

func TestOnlyBarriersAtFaultAreRed(t *testing.T) {
	remarks := func(r *workloads.Result, bad bool) map[string]string {
		rows := map[string]string{}
		for _, row := range ledgerTable(r).Rows {
			if row.Bad == bad {
				rows[row.Cells[0]] = row.Cells[1]
			}
		}
		return rows
	}
	// One of the two warpgroups of each CTA never releases stage 0, so it is not filled again. No byte is missing.
	assert.Equal(t, map[string]string{
		"full[0]": "stuck in 4 CTAs; in CTA 0, phase 1 lacks 1 arrival", "empty[0]": "stuck in 4 CTAs; in CTA 0, phase 0 lacks 2 arrivals",
	}, remarks(recorded(t, "ptx-gemm", "args.4=3"), true))

	// A fault stops this ring while loads are under way.
	r := recorded(t, "ptx-ring", "args.4=5")
	r.Findings = r.Findings[:1]
	assert.Contains(t, remarks(r, true)["full[0]"], "missed-phase")
	assert.Contains(t, remarks(r, false)["full[1]"], "still to come when the kernel stopped")

	// Each of 24 CTAs expects one slice of 1,024 bytes, and is sent four.
	assert.Equal(t, map[string]string{"full": "see the tx-mismatch finding; 73,728 bytes more than expected"}, remarks(recorded(t, "ptx-multicast", "args.2=2"), true))
}

// The deadlock's own message says "6144 bytes too many".
func TestASurplusIsNotCalledALack(t *testing.T) {
	r := recorded(t, "ptx-ring", "args.4=2")
	require.Contains(t, r.Findings[1].Message, "full[1] in CTA 0 is stuck in phase 2 with no arrivals missing and 6144 bytes too many")
	assert.Contains(t, viewsOf(t, r, "ledger"), "in CTA 0, phase 2 has 6,144 bytes too many")
	svgs := pictures(t, r, ".svg")
	assert.Contains(t, svgText(t, svgs["barriers.svg"]), "6,144 too many")
	assert.Contains(t, svgText(t, svgs["timeline.svg"]), "phase 2 has 6,144 bytes too many")
}

// gemm.cu expects sizeof(Stage) in each phase: 128 rows of A and 256 of B, of 64 halves. The peer sends half of B.
func TestWhatARankMustExpectIsForOnePhase(t *testing.T) {
	figures := multicastFigures(recorded(t, "ptx-gemm"))
	require.Len(t, figures, 2, "the four stages are alike")
	var tips []string
	for _, b := range figures[0].rects {
		tips = append(tips, b.tip)
	}
	assert.Subset(t, tips, []string{"rank 1 to rank 0: 16,384 bytes", "rank 0, to expect: 49,152 bytes", "rank 1, to expect: 49,152 bytes"})
	for _, b := range figures[1].rects {
		assert.NotContains(t, b.tip, "expect")
	}
}
