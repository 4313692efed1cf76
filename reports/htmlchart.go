package reports

import (
	"cmp"
	"fmt"
	"html/template"
	"math"
	"strings"
)

// A chart on a page is HTML, placed in percentages of its plot. So it takes the window's width while its text keeps its
// size, and it follows the page's theme.

// The size of a plot whose axes ask for none, in pixels.
const leastPlotWidth, usualPlotHeight = 200, 300

// htmlFigure is one picture of a gallery, which shows one at a time.
type htmlFigure struct {
	ID, Tab, Title, Subtitle string
	Advice                   []string
	Legend                   []htmlKey
	Charts                   []htmlChart
}

// htmlKey is an entry of a legend.
type htmlKey struct {
	Style template.CSS
	Text  string
}

type htmlChart struct {
	// Name is for screen readers.
	Name, Title, XLabel, YLabel string
	Style                       template.CSS
	XTicks, YTicks, Dots        []htmlKey
	Marks                       []htmlMark
	// Under and Over are drawn below and above the marks, in a square of 100 by 100.
	Under, Over []htmlPath
}

type htmlMark struct {
	Style                    template.CSS
	Inside, After, Tip, Twin string
	// Row, if set, places a strip across the plot that answers for the mark.
	Row template.CSS
}

type htmlPath struct {
	Style template.CSS
	Path  string
}

// addGallery gives a view its figures, or the reason that there are none.
func (p *htmlPage) addGallery(v *htmlView, figures ...figure) {
	if figures[0].blank() {
		v.Empty = figures[0].empty
		return
	}
	for i, f := range figures {
		h := htmlFigure{
			ID: fmt.Sprint(v.ID, "-", i), Tab: clip(f.tab, 100), Title: clip(f.title, 300), Subtitle: clip(f.subtitle, 300), Advice: f.advice, Legend: htmlKeys(f.legend),
		}
		left := p.room
		for _, panel := range f.panels {
			h.Charts = append(h.Charts, newHTMLChart(panel, h.Title, panel.title, &left))
		}
		if len(f.panels) == 0 {
			h.Charts = []htmlChart{newHTMLChart(f, h.Title, "", &left)}
		}
		if left < 0 {
			h.Charts, h.Legend, h.Subtitle = nil, nil, "This picture would make the page too large."
		} else {
			p.room = left
		}
		v.Gallery = append(v.Gallery, h)
	}
}

func htmlKeys(legend []legendEntry) (keys []htmlKey) {
	for _, k := range legend {
		keys = append(keys, htmlKey{css("%s", k.fill.properties()), k.text})
	}
	return keys
}

// css formats declarations. Its arguments must be numbers or hopsim's own words, never a user's text.
func css(format string, args ...any) template.CSS { return template.CSS(fmt.Sprintf(format, args...)) }

// properties sets --fill to the colour, and --on to that of text on it. Black, white and the greys follow the theme.
func (c rgb) properties() string {
	switch c {
	case ink:
		return "--fill:var(--ink);--on:var(--paper)"
	case white:
		return "--fill:var(--paper);--on:var(--ink)"
	case paleGrey:
		return "--fill:var(--pale);--on:var(--ink)"
	case blue:
		return fmt.Sprintf("--fill:#%06x;--on:#fff", uint32(c))
	}
	return fmt.Sprintf("--fill:#%06x;--on:#000", uint32(c))
}

// percent is where a value lies along the axis, to a hundredth of a percent.
func (a axis) percent(at float64) float64 { return math.Round(1e4*at/cmp.Or(a.end, 1)) / 100 }

func newHTMLChart(f figure, figureTitle, title string, room *budget) htmlChart {
	c := htmlChart{Name: join(". ", figureTitle, title), Title: title, XLabel: f.x.label, YLabel: f.y.label}
	c.Style = css("--least-width:%.0fpx;--height:%.0fpx;--x-label:%dch;--y-label:%dch",
		max(f.x.end*f.x.unitPixels, leastPlotWidth), cmp.Or(f.y.end*f.y.unitPixels, usualPlotHeight), f.x.widestLabel(), f.y.widestLabel())
	for i, t := range f.x.ticks {
		// A label shows only if it fits its width. Every second has twice the width, and so on, so the labels thin out evenly.
		spacing := 100.0
		if len(f.x.ticks) > 1 {
			spacing = f.x.percent(f.x.ticks[1].at - f.x.ticks[0].at)
		}
		c.XTicks = append(c.XTicks, htmlKey{css("left:%g%%;width:%g%%", f.x.percent(t.at), spacing*float64((i|8)&-(i|8))), t.label})
	}
	for _, t := range f.y.ticks {
		c.YTicks = append(c.YTicks, htmlKey{css("top:%g%%", f.y.percent(t.at)), t.label})
	}
	var grid strings.Builder
	for _, at := range f.x.rules {
		fmt.Fprintf(&grid, "M%g 0V100", f.x.percent(at))
	}
	for _, at := range f.y.rules {
		fmt.Fprintf(&grid, "M0 %gH100", f.y.percent(at))
	}
	c.Under = []htmlPath{{"--fill:var(--rule)", grid.String()}}
	for _, b := range f.rects {
		rows := fmt.Sprintf("top:%g%%;height:%g%%", f.y.percent(b.y0), f.y.percent(b.y1-b.y0))
		c.Marks = append(c.Marks, htmlMark{
			Style:  css("left:%g%%;width:%g%%;%s;%s", f.x.percent(b.x0), f.x.percent(b.x1-b.x0), rows, b.fill.properties()),
			Inside: b.inside, After: b.after, Tip: b.tip, Twin: b.twin, Row: css("%s", when(b.wholeRow, rows)),
		})
		room.spend(260, b.tip, b.tip)
	}
	for _, l := range f.lines {
		c.addLine(f, l)
		room.spend(150)
	}
	room.spend(3000)
	return c
}

func (a axis) widestLabel() (widest int) {
	for _, t := range a.ticks {
		widest = max(widest, width(t.label))
	}
	return widest
}

func (c *htmlChart) addLine(f figure, l polyline) {
	if len(l.spots) == 1 {
		// Labels go below and above their dots by turns, and lean towards the middle, so that they fit at any width.
		x, y := f.x.percent(l.spots[0].x), f.y.percent(l.spots[0].y)
		c.Dots = append(c.Dots, htmlKey{css("left:%g%%;top:%g%%;--radius:%gpx;--lean:-%g%%;--drop:%dpx;%s",
			x, y, l.width, x, 18-36*(len(c.Dots)%2), l.colour.properties()), l.label})
		return
	}
	var points []string
	for _, s := range l.spots {
		points = append(points, fmt.Sprint(f.x.percent(s.x), f.y.percent(s.y)))
	}
	c.Over = append(c.Over, htmlPath{css("stroke-width:%g;%s", l.width, l.colour.properties()), "M" + strings.Join(points, "L")})
}
