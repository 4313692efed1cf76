package reports

import (
	"bytes"
	"encoding/xml"
	"fmt"
	"image/png"
	"io"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/smem"
	"github.com/hopsim/hopsim/workloads"
)

// pictures draws the files whose names end in suffix.
func pictures(t *testing.T, r *workloads.Result, suffix string) map[string][]byte {
	t.Helper()
	files, err := Plots(r)
	require.NoError(t, err)
	drawn := map[string][]byte{}
	for _, f := range files {
		if strings.HasSuffix(f.Name, suffix) {
			var b bytes.Buffer
			require.NoError(t, f.Write(&b))
			drawn[f.Name] = b.Bytes()
		}
	}
	return drawn
}

// svgText parses an SVG and returns the text that it shows.
func svgText(t *testing.T, svg []byte) string {
	t.Helper()
	var text strings.Builder
	d := xml.NewDecoder(bytes.NewReader(svg))
	for {
		token, err := d.Token()
		if err == io.EOF {
			return text.String()
		}
		require.NoError(t, err)
		switch token := token.(type) {
		case xml.StartElement:
			require.Contains(t, []string{"svg", "g", "path", "text"}, token.Name.Local)
		case xml.CharData:
			text.Write(token)
		}
	}
}

func TestEveryResultHasNineRepeatableSVGs(t *testing.T) {
	for _, r := range slices.AppendSeq(degenerate(), maps.Values(fixtures())) {
		svgs := pictures(t, r, ".svg")
		assert.Equal(t, []string{
			"banks.svg", "barriers.svg", "box.svg", "bytes.svg", "multicast.svg", "resources.svg", "roofline.svg", "swizzle.svg", "timeline.svg",
		}, slices.Sorted(maps.Keys(svgs)))
		assert.Equal(t, svgs, pictures(t, r, ".svg"))
		for name, svg := range svgs {
			assert.Equal(t, !r.Time.Finished, strings.Contains(svgText(t, svg), "DID NOT FINISH"), name)
			assert.NotRegexp(t, "NaN|Inf", string(svg), name)
		}
	}
}

func TestPNGsFillASlide(t *testing.T) {
	pngs := pictures(t, cleanCopy(), ".png")
	require.Len(t, pngs, 9)
	for name, data := range pngs {
		img, err := png.Decode(bytes.NewReader(data))
		require.NoError(t, err)
		require.Equal(t, "(1920,1080)", img.Bounds().Max.String())
		for x := range 1920 {
			require.Equal(t, white.color(), img.At(x, 0), "%s is clipped", name)
			require.Equal(t, white.color(), img.At(x, 1079), "%s is clipped", name)
			require.Equal(t, white.color(), img.At(1919, x%1080), "%s is clipped", name)
			require.Equal(t, white.color(), img.At(0, x%1080), "%s is clipped", name)
		}
	}
	assert.Equal(t, pngs["bytes.png"], pictures(t, cleanCopy(), "bytes.png")["bytes.png"])
}

func TestUsersTextStaysTextInSVG(t *testing.T) {
	svgs := pictures(t, hostile("</text><b>&$x$\x00\uffff"), ".svg")
	for name, svg := range svgs {
		assert.Contains(t, svgText(t, svg), `</text><b>&$x$\x00\uffff`, name)
	}
}

func TestHeatMapShowsTheWorstAccess(t *testing.T) {
	r := ownKernel()
	r.Sites[0].Worst, r.Sites[1].Worst = stridedLoad(4, 4), stridedLoad(16, 32)
	f := banksFigure(r)
	assert.Contains(t, f.title, "8 wavefronts instead of 4")
	assert.Contains(t, f.subtitle, "transpose.cu:13")
	require.Len(t, f.rects, 32)
	for lane, b := range f.rects {
		assert.Equal(t, []float64{float64(8 * lane % 32), float64(8*lane%32 + 4)}, []float64{b.x0, b.x1})
		assert.Equal(t, lane, int(b.y0))
		assert.Equal(t, "2", b.inside)
	}
}

// The expected chunks follow the PTX ISA's "Swizzling Modes".
func TestTilePictureFollowsSwizzleAndPadding(t *testing.T) {
	for _, c := range []struct {
		swizzle      smem.Swizzle
		columns, pad int
		bank         func(row, chunk int) int
	}{
		{smem.Swizzle128B, 32, 0, func(row, chunk int) int { return 4 * (chunk ^ row%8) }},
		{smem.Swizzle64B, 16, 0, func(row, chunk int) int { return 16*(row%2) + 4*(chunk^row/2%4) }},
		{smem.Swizzle64B, 4, 0, func(row, _ int) int { return 16*(row%2) + 4*(row/2%4) }},
		{smem.SwizzleNone, 64, 0, func(_, chunk int) int { return 4 * chunk }},
		{smem.SwizzleNone, 32, 4, func(row, chunk int) int { return 4 * (row + chunk) % 32 }},
	} {
		r := cleanCopy()
		r.Spec.Tile, r.Spec.Swizzle, r.Spec.Pad = []int{64, c.columns}, &c.swizzle, &c.pad
		rects := banksFigure(r).rects
		require.Len(t, rects, 16*min(c.columns/4, 8))
		for _, b := range rects {
			assert.EqualValues(t, c.bank(int(b.y0), int(b.inside[0]-'0')), b.x0, "%v %+v", c.swizzle, b)
		}
	}
}

func TestCrowdedTimelineKeepsItsCopiesAndLastWarp(t *testing.T) {
	r := cleanCopy()
	for warp := range 32 {
		r.Timeline = append(r.Timeline, sm90.Span{Kind: sm90.SpanWarp, Track: fmt.Sprint("warp ", warp), End: 100})
	}
	r.Timeline = append(r.Timeline, sm90.Span{Kind: sm90.SpanLoad, CTA: 1, Track: "another CTA's"})
	f := timelineFigure(r)
	var names []string
	for _, tick := range f.y.ticks {
		names = append(names, tick.label)
	}
	assert.Len(t, names, maxTracks)
	assert.Subset(t, names, []string{"warp 0", "warp 31", "tile[3]", "full[3]"})
	assert.NotContains(t, names, "another CTA's")
	assert.Contains(t, f.subtitle, "24 of 40")
	assert.Less(t, sim.Cycles(f.x.end), r.Time.Cycles/4)
}

func TestCopiesInFlightTogetherDoNotHideEachOther(t *testing.T) {
	r := cleanCopy()
	r.Timeline = []sm90.Span{
		{Kind: sm90.SpanLoad, Start: 0, End: 10}, {Kind: sm90.SpanLoad, Start: 5, End: 15}, {Kind: sm90.SpanLoad, Start: 10, End: 20},
	}
	rects := timelineFigure(r).rects
	require.Len(t, rects, 3)
	assert.Less(t, rects[0].y1, rects[1].y0)
	assert.Equal(t, rects[0].y0, rects[2].y0)
}

func TestTimelineMarksOnlyTheWaitThatNeverEnded(t *testing.T) {
	r := hungBroadcast()
	r.Timeline = []sm90.Span{{Kind: sm90.SpanWait, End: 10}, {Kind: sm90.SpanWait, Start: 20, End: r.Time.Cycles, Unfinished: true}}
	rects := timelineFigure(r).rects
	require.Len(t, rects, 2)
	assert.Equal(t, []rgb{paleGrey, vermillion}, []rgb{rects[0].fill, rects[1].fill})
}
