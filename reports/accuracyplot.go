//go:build !noplots

package reports

import (
	"fmt"
	"io"
	"math"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/hopsim/hopsim/workloads/calibration"
)

// shadedError is the relative error up to which the plot shades a band around the diagonal.
const shadedError = 0.1

// AccuracyPlots returns a picture of predicted against measured values, as SVG and PNG.
func AccuracyPlots(r *calibration.Report) []File {
	slide := func(c draw.Canvas) { drawAccuracy(c, r) }
	return []File{
		{"accuracy.svg", func(w io.Writer) error { return writeSVG(w, slide) }},
		{"accuracy.png", func(w io.Writer) error { return writePNG(w, slide) }},
	}
}

func drawAccuracy(c draw.Canvas, r *calibration.Report) {
	f := figure{
		title: "Predicted against measured", subtitle: "Published measurements of Hopper GPUs",
		caption: "Rates per cycle are shown in GB/s at the row's clock. Counters are not shown. hopsim accuracy --json credits each row",
		legend: []legendEntry{
			{purple, "fitted on"}, {blue, "stream"}, {vermillion, "transpose"}, {green, "stencil"}, {orange, "tma-stream"}, {skyBlue, "held out"},
			{paleGrey, "within " + percent(shadedError)},
		},
	}
	c = f.drawFrame(c)
	f.drawLegend(c, c.Max.Y-80)

	tiles := draw.Tiles{Rows: 1, Cols: 4, PadX: margin, PadTop: 112, PadBottom: 48}
	for i, panel := range []struct {
		group       calibration.Group
		title, unit string
	}{
		{calibration.Latency, "Latency", "cycles"}, {calibration.Bandwidth, "Bandwidth", "GB/s"}, {calibration.Kernels, "Whole kernels", "GB/s"},
		{calibration.Pipelines, "Pipelines", "us, GB/s, TFLOP/s"},
	} {
		points := scatter{inGroups(r, panel.group), f.legend}
		if len(points.rows) == 0 {
			tile := tiles.At(c, i, 0)
			tile.FillText(style(15, darkGrey, draw.XCenter), tile.Center(), panel.title+": no rows")
			continue
		}
		p := points.frame(panel.unit)
		s := calibration.Summarize(points.rows)[0]
		p.Title.Text = fmt.Sprintf("%s\n%s mean, %s worst", panel.title, finePercent(s.MeanError), finePercent(s.WorstError))
		p.Title.TextStyle.Font, p.Title.Padding = sans(15), 8
		p.Draw(tiles.At(c, i, 0))
	}
}

// scatter is a plot.Plotter of rows, in the colour that the legend gives their class.
type scatter struct {
	rows   []calibration.Prediction
	legend []legendEntry
}

// plottedValues returns a row's two values in cycles or GB/s. They are raised to at least 1, since a logarithmic axis has no
// zero.
func plottedValues(x calibration.Prediction) (measured, predicted float64) {
	factor := 1.0
	switch x.Unit {
	case "MB/s":
		factor = 1e-3
	case "GiB/s":
		factor = 1 << 30 / 1e9
	case "TB/s":
		factor = 1e3
	case "B/cycle", "B/cycle/SM":
		factor = x.ClockMHz / 1e3
	}
	return max(factor*x.Measured, 1), max(factor*x.Predicted, 1)
}

func (s scatter) frame(unit string) *plot.Plot {
	low, high := math.Inf(1), 0.0
	for _, x := range s.rows {
		measured, predicted := plottedValues(x)
		low, high = min(low, measured/1.3, predicted/1.3), max(high, 1.3*measured, 1.3*predicted)
	}
	a := axis{end: high}
	for decade := 1.0; decade < high; decade *= 10 {
		for _, at := range []float64{decade, 3 * decade} {
			if low <= at && at <= high {
				a.ticks = append(a.ticks, tick{at, rounded(at)})
			}
		}
	}
	p := plot.New()
	p.BackgroundColor = nil
	p.Add(s)
	for i, to := range []*plot.Axis{&p.X, &p.Y} {
		a.label = []string{"measured", "predicted"}[i] + " (" + unit + ")"
		a.apply(to, 11)
		to.Min, to.Scale = low, plot.LogScale{}
	}
	return p
}

func (s scatter) Plot(c draw.Canvas, p *plot.Plot) {
	x, y := p.Transforms(&c)
	at := func(measured, predicted float64) vg.Point { return vg.Point{X: x(measured), Y: y(predicted)} }
	low, high := p.X.Min, p.X.Max
	c.FillPolygon(paleGrey.color(), c.ClipPolygonXY([]vg.Point{
		at(low, low*(1-shadedError)), at(high, high*(1-shadedError)), at(high, high*(1+shadedError)), at(low, low*(1+shadedError)),
	}))
	c.StrokeLines(draw.LineStyle{Color: darkGrey.color(), Width: 0.5}, []vg.Point{at(low, low), at(high, high)})
	for _, row := range s.rows {
		colour := s.legend[0].fill
		for _, k := range s.legend {
			if k.text == row.Class && row.Group == calibration.Kernels || k.text == string(row.Role) && row.Group == calibration.Pipelines {
				colour = k.fill
			}
		}
		c.DrawGlyph(draw.GlyphStyle{Color: colour.color(), Radius: 2.5, Shape: draw.CircleGlyph{}}, at(plottedValues(row)))
	}
}
