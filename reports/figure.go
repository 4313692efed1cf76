package reports

import (
	"image/color"
	"math"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// A 16:9 slide, in points.
const (
	slideWidth  vg.Length = 960
	slideHeight vg.Length = 540
	margin      vg.Length = 24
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

func (c rgb) color() color.RGBA {
	return color.RGBA{R: uint8(c >> 16), G: uint8(c >> 8), B: uint8(c), A: 0xff}
}

// contrast is the colour for text on c.
func (c rgb) contrast() rgb {
	if color.GrayModel.Convert(c.color()).(color.Gray).Y < 128 {
		return white
	}
	return ink
}

// figure is one picture, the size of a slide. Its chart is made of labelled rectangles, curves and lines.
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
	// hotspots, if set, collects the place and the tip of each rectangle as it is drawn.
	hotspots *[]hotspot
	// empty is shown in place of a chart with nothing in it.
	empty string
}

// axis runs from 0 to end, the y axis downwards.
type axis struct {
	label string
	end   float64
	ticks []plot.Tick
	// rules are the positions of grid lines.
	rules []float64
}

// rect is a rectangle of a chart, in the axes' units.
type rect struct {
	x0, x1, y0, y1 float64
	fill           rgb
	// inside is written in the rectangle if it fits, and after is written to its right.
	inside, after string
	// tip is the text that the HTML report shows when the pointer is over the rectangle. An unseen rectangle is not
	// drawn, and exists only for its tip.
	tip    string
	unseen bool
	// wholeRow makes the tip show across the whole width of the chart, at the rectangle's height.
	wholeRow bool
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
		a.ticks = append(a.ticks, plot.Tick{Value: i * step, Label: format(i * step)})
		a.rules = append(a.rules, i*step)
	}
	return a
}

// nameAxis gives one unit to each name.
func nameAxis(label string, names []string) axis {
	a := axis{label: label, end: float64(len(names))}
	for i, name := range names {
		a.ticks = append(a.ticks, plot.Tick{Value: float64(i) + 0.5, Label: clip(name, 32)})
	}
	return a
}

// indexAxis numbers n cells and rules a line between each two.
func indexAxis(label string, n int) axis {
	a := axis{label: label, end: float64(n), rules: []float64{0}}
	for i := range n {
		a.ticks = append(a.ticks, plot.Tick{Value: float64(i) + 0.5, Label: count(i)})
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
		a.ticks = append(a.ticks, plot.Tick{Value: float64(i) + 0.5, Label: count(first + int64(i))})
	}
	return a
}

func style(points vg.Length, c rgb, x text.XAlignment) text.Style {
	return text.Style{
		Color: c.color(), Font: sans(points), XAlign: x, YAlign: draw.YCenter, Handler: plot.DefaultTextHandler,
	}
}

func sans(points vg.Length) font.Font {
	return font.Font{Typeface: "Liberation", Variant: "Sans", Size: points}
}

// drawFrame draws the background, the titles and the caption, and returns what lies between the margins.
func (f figure) drawFrame(c draw.Canvas) draw.Canvas {
	fill(c, white, c.Rectangle)
	c = draw.Crop(c, margin, -margin, 0, 0)
	writeLine(c, style(22, ink, draw.XLeft), c.Max.Y-28, f.title)
	writeLine(c, style(14, darkGrey, draw.XLeft), c.Max.Y-54, f.subtitle)
	writeLine(c, style(11, darkGrey, draw.XLeft), c.Min.Y+16, f.caption)
	return c
}

func (f figure) draw(c draw.Canvas) {
	c = f.drawFrame(c)
	if f.blank() {
		c.FillText(style(18, darkGrey, draw.XCenter), c.Center(), f.empty)
		return
	}
	f.drawLegend(c, c.Max.Y-80)
	c = draw.Crop(c, 0, 0, 32, -98)
	if len(f.panels) == 0 {
		f.drawChart(c)
	}
	for i, panel := range f.panels {
		part := draw.Tiles{Cols: len(f.panels), Rows: 1, PadX: margin}.At(c, i, 0)
		writeLine(part, style(16, ink, draw.XLeft), part.Max.Y-10, panel.title)
		panel.hotspots = f.hotspots
		panel.drawChart(draw.Crop(part, 0, 0, 0, -28))
	}
}

func (f figure) blank() bool { return len(f.rects)+len(f.curves)+len(f.lines)+len(f.panels) == 0 }

func (f figure) drawChart(c draw.Canvas) {
	p := plot.New()
	p.BackgroundColor = nil
	f.x.apply(&p.X, 13)
	f.y.apply(&p.Y, min(14, vg.Length(340/max(len(f.y.ticks), 1))))
	p.Y.Scale = plot.InvertedScale{Normalizer: plot.LinearScale{}}
	p.Add(f)
	p.Draw(c)
}

func (a axis) apply(to *plot.Axis, tickPoints vg.Length) {
	to.Min, to.Max = 0, a.end
	to.Padding = 2
	to.Color = grey.color()
	to.Label.Text = a.label
	to.Label.Padding = 6
	to.Label.TextStyle.Font = sans(15)
	to.Tick.Color = grey.color()
	to.Tick.Length = 4
	to.Tick.Label.Font = sans(tickPoints)
	to.Tick.Marker = plot.ConstantTicks(a.ticks)
}

// writeLine writes s across the canvas, cut where it would run off.
func writeLine(c draw.Canvas, sty text.Style, y vg.Length, s string) {
	s = clip(s, 250)
	for sty.Width(s) > c.Size().X {
		s = clip(s, width(s)-1)
	}
	c.FillText(sty, vg.Point{X: c.Min.X, Y: y}, s)
}

func (f figure) drawLegend(c draw.Canvas, y vg.Length) {
	const swatch = 13
	sty := style(13, ink, draw.XLeft)
	var texts vg.Length
	for _, k := range f.legend {
		texts += sty.Width(k.text)
	}
	if room := c.Size().X - vg.Length(len(f.legend))*(swatch+24) + 19; texts > room {
		sty.Font.Size = max(sty.Font.Size*room/texts, 7)
	}
	x := c.Min.X
	for _, k := range f.legend {
		corner := vg.Point{X: x, Y: y - 8}
		fill(c, k.fill, vg.Rectangle{Min: corner, Max: corner.Add(vg.Point{X: swatch, Y: swatch})})
		c.FillText(sty, vg.Point{X: x + swatch + 5, Y: y}, k.text)
		x += swatch + 24 + sty.Width(k.text)
	}
}

// Plot draws the grid, the rectangles and the lines. It makes a figure a plot.Plotter.
func (f figure) Plot(c draw.Canvas, p *plot.Plot) {
	x, y := p.Transforms(&c)
	rule := draw.LineStyle{Color: paleGrey.color(), Width: 0.75}
	for _, at := range f.x.rules {
		c.StrokeLine2(rule, x(at), c.Min.Y, x(at), c.Max.Y)
	}
	for _, at := range f.y.rules {
		c.StrokeLine2(rule, c.Min.X, y(at), c.Max.X, y(at))
	}
	for _, b := range f.rects {
		r := vg.Rectangle{Min: vg.Point{X: x(b.x0), Y: y(b.y1)}, Max: vg.Point{X: x(b.x1), Y: y(b.y0)}}
		if !b.unseen {
			b.draw(c, r)
		}
		if b.wholeRow {
			r.Min.X, r.Max.X = c.Min.X-24, c.Max.X
		}
		if f.hotspots != nil && b.tip != "" {
			short := func(l vg.Length) float32 { return float32(math.Round(float64(l)*10) / 10) }
			*f.hotspots = append(*f.hotspots, hotspot{short(r.Min.X), short(slideHeight - r.Max.Y), short(max(r.Size().X, 2)), short(r.Size().Y), b.tip})
		}
	}
	for _, line := range f.lines {
		line.draw(c, x, y)
	}
	for _, line := range f.curves {
		line.draw(c, x, y)
	}
}

func (b rect) draw(c draw.Canvas, r vg.Rectangle) {
	// A thin gap keeps neighbours apart, and even the narrowest rectangle is drawn that wide.
	const sliver = 1
	if b.x1 > b.x0 {
		r.Max.X = max(r.Max.X-sliver, r.Min.X+sliver)
		fill(c, b.fill, r)
	}
	middle := r.Min.Add(r.Size().Scale(0.5))
	sty := style(min(13, r.Size().Y*0.9), b.fill.contrast(), draw.XCenter)
	inside := printable(b.inside)
	for sty.Font.Size >= 10 && sty.Width(inside)+4 > r.Size().X {
		sty.Font.Size--
	}
	if inside != "" && sty.Font.Size >= 7 && sty.Width(inside)+4 <= r.Size().X {
		c.FillText(sty, middle.Add(vg.Point{Y: sty.Font.Size / 10}), inside)
	}
	if b.after != "" {
		sty, at := style(14, ink, draw.XLeft), vg.Point{X: r.Max.X + 6, Y: middle.Y + 2}
		fill(c, white, sty.Rectangle(b.after).Add(at.Sub(vg.Point{Y: 2}))) // hides the grid
		c.FillText(sty, at, b.after)
	}
}

func fill(c draw.Canvas, with rgb, r vg.Rectangle) {
	c.SetColor(with.color())
	c.Fill(r.Path())
}
