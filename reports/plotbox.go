package reports

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/tma"
	"github.com/hopsim/hopsim/workloads"
)

// maxBoxRows is the most that a box of rank 2 can have.
const maxBoxRows = 256

func anyBox(use sm90.MapUse) *sm90.BoxCopy { return cmp.Or(use.Interior, use.Edge) }

func bufferName(use sm90.MapUse) string { return `"` + clip(use.Buffer, 24) + `"` }

// boxFigures returns a figure for each use of a tensor map, starting with those whose boxes cross the tensor's edge. If
// there is no use, it returns one figure that says so.
func boxFigures(r *workloads.Result) []figure {
	var figures []figure
	for _, edges := range []bool{true, false} {
		for _, use := range r.Maps {
			if (use.Edge != nil) == edges {
				figures = append(figures, boxFigure(use))
			}
		}
	}
	tellTabsApart(figures)
	if len(figures) == 0 {
		return []figure{{name: "box", title: "TMA boxes", empty: "No copy used a tensor map."}}
	}
	return figures
}

// tellTabsApart numbers the tabs that would otherwise read the same.
func tellTabsApart(figures []figure) {
	total, seen := map[string]int{}, map[string]int{}
	for _, f := range figures {
		total[f.tab]++
	}
	for i, f := range figures {
		seen[f.tab]++
		figures[i].tab += when(total[f.tab] > 1, fmt.Sprintf(" (%d of %d)", seen[f.tab], total[f.tab]))
	}
}

func boxFigure(use sm90.MapUse) figure {
	m := anyBox(use).Map
	f := figure{name: "box", tab: "loads from " + bufferName(use)}
	keys := []legendEntry{
		tma.Inside:   {blue, "read from the tensor"},
		tma.Outside:  {orange, fmt.Sprintf("outside: %v fill, which expect_tx must count", m.OOBFill)},
		tma.Overhang: {vermillion, "outside, but written: stores clip in 16-byte units"},
	}
	if use.Store {
		f.tab = "stores to " + bufferName(use)
		keys[tma.Inside].text, keys[tma.Outside] = "written to the tensor", legendEntry{grey, "outside: dropped"}
	}
	f.title = fmt.Sprintf("TMA %s: %s of %s simulated boxes cross an edge", f.tab, count(use.EdgeCopies), count(use.Copies))
	f.subtitle = fmt.Sprintf("Tensor %v %s, ", m.Type, outermostFirst(m.Dims)) + when(m.Im2col == nil, "box "+outermostFirst(m.Box)) +
		when(m.Im2col != nil, "im2col") + ", " + plural(m.BoxBytes(), "byte") + " a copy. Shapes and coordinates are outermost first."
	for _, b := range []*sm90.BoxCopy{use.Interior, use.Edge} {
		if b != nil {
			f.panels = append(f.panels, boxPanel(b, keys))
		}
	}
	for _, k := range keys {
		if slices.ContainsFunc(f.panels, func(p figure) bool {
			return slices.ContainsFunc(p.rects, func(b rect) bool { return b.fill == k.fill })
		}) {
			f.legend = append(f.legend, k)
		}
	}
	return f
}

func outermostFirst[N int32 | uint32 | uint64](innermostFirst []N) string {
	var extents []int64
	for _, n := range slices.Backward(innermostFirst) {
		extents = append(extents, int64(n))
	}
	return shape(extents)
}

// boxPanel draws a box's rows before any swizzle. Runs of one kind that cover the same columns in consecutive rows are
// merged into one rectangle.
func boxPanel(b *sm90.BoxCopy, keys []legendEntry) figure {
	m := b.Map
	pitch, element := m.PitchBytes(), m.Type.Size()
	all := m.FootprintBytes() / pitch
	rows, columns := min(all, maxBoxRows), m.BoxBytes()/all/element
	p := figure{
		title: "Inside, at " + outermostFirst(b.Coords),
		x:     wholeAxis("innermost coordinate (elements)", int64(b.Coords[0]), columns),
		y:     wholeAxis("row of the box"+when(rows < all, fmt.Sprintf(" (the first %d of %s)", rows, count(all))), 0, rows),
	}
	if len(m.Box) == 2 && int(m.Box[1]) == rows {
		p.y = wholeAxis("row of the tensor", int64(b.Coords[1]), rows)
	}
	if b.InsideBytes < int64(m.BoxBytes()) {
		p.title = fmt.Sprintf("At an edge, at %s: %s bytes inside", outermostFirst(b.Coords), count(b.InsideBytes))
	}
	for _, run := range b.Runs {
		row, start := int(run.Shared)/pitch, int(run.Shared)%pitch
		if row >= rows {
			break
		}
		next := rect{
			x0: float64(start / element), x1: float64((start + int(run.Bytes)) / element), y0: float64(row), y1: float64(row + 1),
			fill: keys[run.Kind].fill, tip: keys[run.Kind].text,
		}
		if i := slices.IndexFunc(p.rects, func(o rect) bool {
			return o.y1 == next.y0 && o.x0 == next.x0 && o.x1 == next.x1 && o.fill == next.fill
		}); i >= 0 {
			p.rects[i].y1++
		} else {
			p.rects = append(p.rects, next)
		}
	}
	for i := range p.rects {
		part := &p.rects[i]
		part.tip = fmt.Sprintf("%.0f x %.0f elements\n%s", part.y1-part.y0, part.x1-part.x0, part.tip)
	}
	p.lines = elementGrid(rows, columns)
	return p
}

// elementGrid draws lines between the elements of a box, along each axis that has few enough elements.
func elementGrid(rows, columns int) (lines []polyline) {
	const most = 80
	for row := 1; row < rows && rows <= most; row++ {
		lines = append(lines, polyline{colour: white, width: 0.4, spots: []spot{{0, float64(row)}, {float64(columns), float64(row)}}})
	}
	for column := 1; column < columns && columns <= most; column++ {
		lines = append(lines, polyline{colour: white, width: 0.4, spots: []spot{{float64(column), 0}, {float64(column), float64(rows)}}})
	}
	return lines
}
