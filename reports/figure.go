package reports

import (
	"math"
)

// rgb is a colour as 0xRRGGBB.
type rgb uint32

// The colours are Okabe and Ito's, which colour-blind readers tell apart, and greys.
const (
	orange     rgb = 0xe69f00
	skyBlue    rgb = 0x56b4e9
	green      rgb = 0x009e73
	yellow     rgb = 0xf0e442
	blue       rgb = 0x0072b2
	vermillion rgb = 0xd55e00
	purple     rgb = 0xcc79a7
	ink        rgb = 0x1a1a1a
	darkGrey   rgb = 0x555555
	grey       rgb = 0xbbbbbb
	paleGrey   rgb = 0xe6e6e6
	white      rgb = 0xffffff
)

// figure is one picture. Its chart is made of labelled rectangles, curves and lines. plotdraw.go draws it on a slide, and
// htmlchart.go lays it out on a page.
type figure struct {
	name                     string
	title, subtitle, caption string
	x, y                     axis
	rects                    []rect
	curves                   []curve
	lines                    []polyline
	legend                   []legendEntry
	// panels, if any, are charts that are drawn side by side in place of this figure's own. Each has a title, axes,
	// rectangles and lines.
	panels []figure
	// tab is the label by which the HTML report lets the reader choose among figures of one kind.
	tab string
	// advice is paragraphs that the HTML report puts above the chart.
	advice []string
	// empty is shown in place of a chart with nothing in it.
	empty string
}

func (f figure) blank() bool { return len(f.rects)+len(f.curves)+len(f.lines)+len(f.panels) == 0 }

// axis runs from 0 to end, the y axis downwards.
type axis struct {
	label string
	end   float64
	ticks []tick
	// rules are the positions of grid lines.
	rules []float64
	// unitPixels, if set, is the room that a page must give each unit.
	unitPixels float64
}

type tick struct {
	at    float64
	label string
}

// rect is a rectangle of a chart, in the axes' units.
type rect struct {
	x0, x1, y0, y1 float64
	fill           rgb
	// inside is written in the rectangle if it fits, and after is written to its right.
	inside, after string
	// tip is the text that the HTML report shows when the pointer or the focus is on the rectangle. The other rectangles
	// of the figure that have the same twin, if it has one, are marked with it.
	tip, twin string
	// wholeRow makes the tip show across the whole width of the chart, at the rectangle's height.
	wholeRow bool
}

// spot is a point in the axes' units.
type spot struct{ x, y float64 }

// polyline is a line through some spots, or a dot if there is one.
type polyline struct {
	spots  []spot
	colour rgb
	// width is a line's thickness, or a dot's radius.
	width float64
	// filled makes it an area.
	filled bool
	// label is written beside a dot, on the side that has more room, and raised by some points.
	label string
	raise float64
}

// curve has a height for each name of the x axis, or NaN for a gap.
type curve struct {
	colour rgb
	// rank is the curve's place in the drawing order. Later curves get smaller marks, so that those beneath still show.
	rank int
	ys   []float64
}

// legendEntry is one entry of a legend.
type legendEntry struct {
	fill rgb
	text string
}

// numberAxis has ticks at round numbers, which format writes.
func numberAxis(label string, end float64, format func(float64) string) axis {
	if !(end > 0) {
		end = 1
	}
	step := math.Pow(10, math.Floor(math.Log10(end))-1)
	for _, factor := range []float64{2, 2.5, 2, 2} {
		if end/step > 8 {
			step *= factor
		}
	}
	a := axis{label: label, end: end}
	for i := 0.0; i*step <= end; i++ {
		a.ticks = append(a.ticks, tick{i * step, format(i * step)})
		a.rules = append(a.rules, i*step)
	}
	return a
}

// nameAxis gives one unit to each name.
func nameAxis(label string, names []string) axis {
	a := axis{label: label, end: float64(len(names))}
	for i, name := range names {
		a.ticks = append(a.ticks, tick{float64(i) + 0.5, clip(name, 32)})
	}
	return a
}

// indexAxis numbers n cells and rules a line between each two.
func indexAxis(label string, n int) axis {
	a := axis{label: label, end: float64(n), rules: []float64{0}}
	for i := range n {
		a.ticks = append(a.ticks, tick{float64(i) + 0.5, count(i)})
		a.rules = append(a.rules, float64(i+1))
	}
	return a
}

// wholeAxis has n cells numbered from first, and labels about eight.
func wholeAxis(label string, first int64, n int) axis {
	a, step := axis{label: label, end: float64(n)}, 1
	for n > 8*step {
		step *= 2
	}
	for i := 0; i < n; i += step {
		a.ticks = append(a.ticks, tick{float64(i) + 0.5, count(first + int64(i))})
	}
	return a
}
