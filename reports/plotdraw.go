//go:build !noplots

package reports

import (
	"image/color"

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
		panel.drawChart(draw.Crop(part, 0, 0, 0, -28))
	}
}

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
	var ticks plot.ConstantTicks
	for _, t := range a.ticks {
		ticks = append(ticks, plot.Tick{Value: t.at, Label: t.label})
	}
	to.Tick.Marker = ticks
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
		b.draw(c, r)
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

func (l polyline) draw(c draw.Canvas, x, y func(float64) vg.Length) {
	var points []vg.Point
	for _, s := range l.spots {
		points = append(points, vg.Point{X: x(s.x), Y: y(s.y)})
	}
	thickness := vg.Length(l.width)
	switch {
	case l.filled:
		c.FillPolygon(l.colour.color(), points)
	case len(points) > 1:
		c.StrokeLines(draw.LineStyle{Color: l.colour.color(), Width: thickness}, points)
	case len(points) == 1:
		c.DrawGlyphNoClip(draw.GlyphStyle{Color: l.colour.color(), Radius: thickness, Shape: draw.CircleGlyph{}}, points[0])
		sty, away := style(13, ink, draw.XLeft), vg.Point{X: thickness + 5, Y: vg.Length(l.raise)}
		if points[0].X+away.X+sty.Width(l.label) > c.Max.X {
			sty.XAlign, away.X = draw.XRight, -away.X
		}
		c.FillText(sty, points[0].Add(away), l.label)
	}
}
