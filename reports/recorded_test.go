package reports

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hopsim/hopsim/examples"
	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/workloads"
	"github.com/hopsim/hopsim/workloads/spec"
)

func runExample(t *testing.T, o sm90.Options, name string, sets ...string) *workloads.Result {
	t.Helper()
	e, ok := examples.Find(name)
	require.True(t, ok, name)
	s, err := spec.Parse(name, e.YAML, sets...)
	require.NoError(t, err)
	r, err := workloads.Run(t.Context(), s, o)
	require.NoError(t, err)
	return r
}

func recorded(t *testing.T, name string, sets ...string) *workloads.Result {
	t.Helper()
	return runExample(t, sm90.Options{Record: true}, name, sets...)
}

func TestRecordingChangesNoResult(t *testing.T) {
	for _, name := range []string{"ptx-ring", "ptx-multicast", "ptx-gemm", "broken-hang"} {
		var plain, with bytes.Buffer
		r := runExample(t, sm90.Options{}, name)
		assert.Zero(t, r.Recording, name)
		require.NoError(t, JSON(&plain, r))
		require.NoError(t, JSON(&with, recorded(t, name)))
		assert.Equal(t, plain.String(), with.String(), name)
	}
}

func TestRecordingIsBounded(t *testing.T) {
	o := sm90.Options{Record: true, NoHazards: true}
	for cta := range int64(sm90.MaxRecordedCTAs) {
		o.RecordCTAs = append(o.RecordCTAs, cta)
	}
	r := runExample(t, o, "copy", "tensor.shape=[512,512]", "tile=[1,4]", "swizzle=none", "warmup=0")
	require.Len(t, r.CTAs, 64)
	assert.Positive(t, r.CTAs[0].FullAt)
	// Past the limit, each warp adds its life and the wait that it was in.
	assert.LessOrEqual(t, len(r.Timeline)+len(r.BarrierStates), 100_000+2*64*int(r.Launch.Block.Count())/sm90.WarpSize)
	assert.LessOrEqual(t, newView(r).to, r.CTAs[0].FullAt)
}

// A tensor of 40 by 72 in tiles of 32 by 64 leaves 8 by 8 in the last.
func TestEdgeBoxIsTheCorner(t *testing.T) {
	figures := boxFigures(recorded(t, "copy", "tensor.shape=[40,72]", "tensor.dtype=f16", "tile=[32,64]"))
	require.Len(t, figures, 2)
	for i, outside := range []rgb{orange, grey} {
		f := figures[i]
		assert.Contains(t, f.title, "3 of 4")
		require.Len(t, f.panels, 2)
		assert.Equal(t, "At an edge, at [32, 64]: 128 bytes inside", f.panels[1].title)
		areas := map[rgb]float64{}
		for _, b := range f.panels[1].rects {
			areas[b.fill] += (b.x1 - b.x0) * (b.y1 - b.y0)
		}
		assert.Equal(t, map[rgb]float64{blue: 8 * 8, outside: 32*64 - 8*8}, areas)
	}
}

// PTX ISA, "Swizzling Modes": the 128-byte swizzle puts chunk c of row r at c xor r.
func TestSwizzleBeforeAndAfter(t *testing.T) {
	f := swizzleFigures(recorded(t, "copy", "tensor.shape=[64,64]", "tensor.dtype=f16", "tile=[64,64]", "swizzle=128B"))[0]
	require.Len(t, f.panels, 2)
	require.Len(t, f.panels[1].rects, 16*8)
	for i, after := range f.panels[1].rects {
		chunk := int(after.inside[0] - '0')
		assert.EqualValues(t, 4*chunk, f.panels[0].rects[i].x0)
		assert.EqualValues(t, 4*(chunk^int(after.y0)%8), after.x0)
	}
}

// The example expects two boxes of 8,192 bytes, and loads one.
func TestHangShowsWhatThePhaseLacks(t *testing.T) {
	r := recorded(t, "broken-hang")
	svgs := pictures(t, r, ".svg")
	assert.Contains(t, svgText(t, svgs["timeline.svg"]), "phase 0 lacks 8,192 bytes")
	var counts []string
	for _, s := range histories(r, 0)[0].states {
		counts = append(counts, fmt.Sprint(s.Pending, s.TxBytes))
	}
	assert.Equal(t, []string{"1 0", "0 16384", "0 14336", "0 12288", "0 10240", "0 8192"}, counts)
	assert.Contains(t, svgText(t, svgs["barriers.svg"]), "8,192 missing")
}

// The ring's try_wait loops are run a few more times after the deadlock, which must not show.
func TestHungWaitLastsFromItsStart(t *testing.T) {
	r := recorded(t, "ptx-ring", "args=[src,dst,5,35,1]")
	stuck := 0
	for _, s := range r.Timeline {
		assert.LessOrEqual(t, s.End, r.Time.Cycles)
		if s.Kind == sm90.SpanWait && s.Unfinished {
			stuck++
			assert.Less(t, s.Start, r.Time.Cycles/2)
		}
	}
	assert.Equal(t, 5, stuck)
}

// With a parity that never changes, the ring laps its own loads and faults.
func TestCopiesUnderWayAtAFaultAreKept(t *testing.T) {
	r := runExample(t, sm90.Options{Record: true, RecordCTAs: []int64{0, 1, 2, 3}}, "ptx-ring", "args=[src,dst,5,35,5]")
	var loads, unfinished int64
	for _, s := range r.Timeline {
		if s.Kind == sm90.SpanLoad {
			loads++
			if s.Unfinished {
				unfinished++
			}
		}
	}
	assert.Equal(t, r.TMA.Loads, loads)
	assert.Positive(t, unfinished)
	readTrace(t, r)
}

func TestMulticastColumnsSumToWhatEachRankReceives(t *testing.T) {
	r := cleanCopy()
	r.MBarrier.SentBytes = [][]int64{{16, 32}, {0, 64}}
	var tips []string
	for _, b := range multicastFigures(r)[0].rects {
		tips = append(tips, fmt.Sprint(int(b.y0), int(b.x0), " ", b.tip))
	}
	assert.Subset(t, tips, []string{"0 1 rank 0 to rank 1: 32 bytes", "2 0 rank 0, in all: 16 bytes", "2 1 rank 1, in all: 96 bytes"})
}

func TestRooflineAgreesWithTheDataSheet(t *testing.T) {
	// An H100 SXM does 989 TFLOP/s of dense f16 at 1830 MHz, and holds 1700 under that load.
	assert.InEpsilon(t, 989e12*1700/1830, recorded(t, "ptx-gemm").Roofline.PeakPerSecond, 0.01)
	// The fixture moves 2,811 of 3,352 GB/s.
	r := cleanCopy()
	r.Instructions = 1 << 20
	assert.Equal(t, "Roofline: 84% of the lowest roof (HBM peak)", rooflineFigure(analyzed(r)).title)
}

func TestPDFsRepeat(t *testing.T) {
	draw := func() []byte {
		files, err := Plots(hostile("größe 日本"), "PDF", "pdf")
		require.NoError(t, err)
		require.Len(t, files, 9)
		var b bytes.Buffer
		require.NoError(t, files[0].Write(&b))
		return b.Bytes()
	}
	pdf := draw()
	assert.True(t, bytes.HasPrefix(pdf, []byte("%PDF-")))
	assert.Contains(t, string(pdf), "/CreationDate (D:1970")
	assert.True(t, bytes.Equal(pdf, draw()))
}
