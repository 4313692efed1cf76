//go:build !noplots

package reports

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/hopsim/hopsim/workloads"
)

// plottedKeys is the most keys that are plotted. Each pair gets a heat map, so the pictures grow with its square.
const plottedKeys = 4

// SweepPlots returns the pictures of a ranked sweep, each as SVG and PNG. Each of the first four keys that have
// several values gets time-KEY and speed-KEY, and each pair of them heat-KEY-KEY. Built-in kinds get estimate-KEY too.
// Where several points fall on one spot, it shows the fastest.
func SweepPlots(r *workloads.SweepResult) []File {
	keys := slices.DeleteFunc(slices.Clone(r.Vary), func(a workloads.SweepAxis) bool { return len(a.Values) < 2 })
	if len(keys) == 0 {
		keys = r.Vary[:1]
	}
	plotted, _ := capped(keys, plottedKeys)
	var figures []figure
	for i, a := range plotted {
		figures = append(figures, lineFigure(r, keys, a, timeMeasure(r)), lineFigure(r, keys, a, speedMeasure()))
		if slices.ContainsFunc(goodRows(r), func(row workloads.SweepRow) bool { return row.EstimateCycles > 0 }) {
			figures = append(figures, estimateFigure(r, keys, a))
		}
		for _, b := range plotted[i+1:] {
			figures = append(figures, heatFigure(r, keys, a, b))
		}
	}
	var files []File
	for _, f := range figures {
		f.caption, f.empty = join(": ", sharedKernel(r), sweepTally(r))+"; simulated", "No point ran without a fault."
		f.name = regexp.MustCompile(`[^\pL\pN_.+-]`).ReplaceAllString(f.name, "_")
		files = append(files, File{f.name + ".svg", f.writeSVG}, File{f.name + ".png", f.writePNG})
	}
	return files
}

// measure is what a line plot shows of each row.
type measure struct {
	name, title, label string
	of                 func(*workloads.Figures) float64
}

func timeMeasure(r *workloads.SweepResult) measure {
	unit, seconds := "us", 1e-6
	if good := goodRows(r); len(good) > 0 && good[0].Seconds >= 1e-3 {
		unit, seconds = "ms", 1e-3
	}
	return measure{"time", "Time", "time (" + unit + "), lower is better", func(f *workloads.Figures) float64 { return f.Seconds / seconds }}
}

func speedMeasure() measure {
	return measure{"speed", "Speed", "GB/s, higher is better", func(f *workloads.Figures) float64 { return f.GBps }}
}

// firstRows gives the best-ranked row for each pair of values of two keys. To group by one key, pass an empty axis as
// the other: its only value is "".
func firstRows(r *workloads.SweepResult, a, b workloads.SweepAxis) map[[2]string]workloads.SweepRow {
	first := map[[2]string]workloads.SweepRow{}
	for _, row := range slices.Backward(r.Rows) {
		first[[2]string{row.Values[a.Path], row.Values[b.Path]}] = row
	}
	return first
}

// hiddenKeys says which keys a picture does not show.
func hiddenKeys(keys []workloads.SweepAxis, shown ...string) string {
	var hidden []string
	for _, k := range keys {
		if !slices.Contains(shown, k.Path) {
			hidden = append(hidden, k.Path)
		}
	}
	return when(len(hidden) > 0, "Each is the fastest over "+strings.Join(hidden, ", ")+".")
}

// valueAxis labels an axis with a key's values. If labels of size each do not all fit in room, it labels only every
// second, third or later value.
func valueAxis(varied workloads.SweepAxis, room, each int) axis {
	a := nameAxis(clip(varied.Path, 60), varied.Values)
	all, step := a.ticks, (len(a.ticks)*each+room-1)/room
	a.ticks = nil
	for i := 0; i < len(all); i += step {
		a.ticks = append(a.ticks, all[i])
	}
	return a
}

func acrossAxis(varied workloads.SweepAxis) axis {
	widest := 0
	for _, v := range varied.Values {
		widest = max(widest, min(width(v), 32))
	}
	return valueAxis(varied, 125, widest+1)
}

// lineFigure draws a measure against one key, with a line for each value of the first other key that has few enough.
func lineFigure(r *workloads.SweepResult, keys []workloads.SweepAxis, across workloads.SweepAxis, m measure) figure {
	colours := []rgb{blue, vermillion, green, orange, purple, skyBlue, darkGrey}
	series := workloads.SweepAxis{Values: []string{""}}
	if i := slices.IndexFunc(keys, func(k workloads.SweepAxis) bool { return k.Path != across.Path && len(k.Values) <= len(colours) }); i >= 0 {
		series = keys[i]
	}
	f := figure{
		name: m.name + "-" + across.Path, title: m.title + " by " + across.Path, x: acrossAxis(across),
		subtitle: join(" ", when(series.Path != "", "One line for each value of "+series.Path+"."), hiddenKeys(keys, across.Path, series.Path),
			when(len(goodRows(r)) < r.Points, "A gap has no point that ran without a fault.")),
	}
	first, most := firstRows(r, across, series), 0.0
	for i, name := range series.Values {
		line := curve{colour: colours[i], rank: i}
		for _, value := range across.Values {
			y := math.NaN()
			if row := first[[2]string{value, name}]; row.Status == workloads.StatusOK {
				y = m.of(row.Figures)
				most = max(most, y)
			}
			line.ys = append(line.ys, y)
		}
		f.curves = append(f.curves, line)
		if name != "" {
			f.legend = append(f.legend, legendEntry{colours[i], clip(name, 105/len(series.Values))})
		}
	}
	if len(goodRows(r)) == 0 {
		f.curves = nil
	}
	f.y = numberAxis(m.label, 1.08*most, rounded)
	f.turnUpwards()
	return f
}

// estimateFigure draws the simulated time beside its analytic estimate, against one key.
func estimateFigure(r *workloads.SweepResult, keys []workloads.SweepAxis, across workloads.SweepAxis) figure {
	m := timeMeasure(r)
	f := figure{
		name: "estimate-" + across.Path, title: "Estimate and simulation by " + across.Path, x: acrossAxis(across),
		subtitle: hiddenKeys(keys, across.Path), legend: []legendEntry{{blue, "simulated"}, {vermillion, "estimated"}},
	}
	simulated, estimated := curve{colour: blue}, curve{colour: vermillion, rank: 1}
	first, most := firstRows(r, across, workloads.SweepAxis{}), 0.0
	for _, value := range across.Values {
		time, estimate := math.NaN(), math.NaN()
		if row := first[[2]string{value, ""}]; row.Status == workloads.StatusOK && row.EstimateCycles > 0 {
			time = m.of(row.Figures)
			estimate = time * float64(row.EstimateCycles) / float64(row.Cycles)
			most = max(most, time, estimate)
		}
		simulated.ys, estimated.ys = append(simulated.ys, time), append(estimated.ys, estimate)
	}
	f.curves, f.y = []curve{simulated, estimated}, numberAxis(m.label, 1.08*most, rounded)
	f.turnUpwards()
	return f
}

// turnUpwards makes the y axis of a figure of curves rise.
func (f *figure) turnUpwards() {
	for i := range f.y.ticks {
		f.y.ticks[i].at, f.y.rules[i] = f.y.end-f.y.ticks[i].at, f.y.end-f.y.rules[i]
	}
	for _, line := range f.curves {
		for i, y := range line.ys {
			line.ys[i] = f.y.end - y
		}
	}
}

func (l curve) draw(c draw.Canvas, x, y func(float64) vg.Length) {
	stroke := draw.LineStyle{Color: l.colour.color(), Width: 2}
	mark := draw.GlyphStyle{Color: l.colour.color(), Radius: min(6.5-0.7*vg.Length(l.rank), c.Size().X/vg.Length(3*len(l.ys))), Shape: draw.CircleGlyph{}}
	var before *vg.Point
	for i, height := range l.ys {
		if math.IsNaN(height) {
			before = nil
			continue
		}
		at := vg.Point{X: x(float64(i) + 0.5), Y: y(height)}
		if before != nil {
			c.StrokeLine2(stroke, before.X, before.Y, at.X, at.Y)
		}
		c.DrawGlyph(mark, at)
		before = &at
	}
}

// heatBand is a band of the heat map's scale: times below a multiple of the best.
type heatBand struct {
	below float64
	legendEntry
}

// heatScale is fixed, so that a flat sweep looks flat and two pictures can be compared. It runs from dark to light.
func heatScale() []heatBand {
	return []heatBand{
		{1.02, legendEntry{0x08306b, "within 2% of the best"}}, {1.05, legendEntry{0x08519c, "5%"}}, {1.1, legendEntry{0x2b7bba, "10%"}}, {1.25, legendEntry{0x6baed6, "25%"}},
		{1.5, legendEntry{0xb7d4ea, "50%"}}, {2, legendEntry{0xfde3c3, "2x"}}, {math.Inf(1), legendEntry{0xfdb863, "slower still"}},
	}
}

func heatFigure(r *workloads.SweepResult, keys []workloads.SweepAxis, down, across workloads.SweepAxis) figure {
	f := figure{
		name: fmt.Sprintf("heat-%s-%s", down.Path, across.Path), title: fmt.Sprintf("Time by %s and %s", down.Path, across.Path),
		x: acrossAxis(across), y: valueAxis(down, 34, 1),
	}
	good, scale := goodRows(r), heatScale()
	if len(good) == 0 {
		return f
	}
	f.subtitle = join(" ", fmt.Sprintf("The best is %s, at %s.", pointName(r, good[0]), duration(good[0].Seconds)), hiddenKeys(keys, down.Path, across.Path))
	for _, h := range scale {
		f.legend = append(f.legend, h.legendEntry)
	}
	if len(good) < len(r.Rows) {
		f.legend = append(f.legend, legendEntry{paleGrey, "illegal or faulty"})
	}
	first, sliver := firstRows(r, down, across), min(f.y.end/700, 0.1)
	for y, a := range down.Values {
		for x, b := range across.Values {
			row, ran := first[[2]string{a, b}]
			cell := rect{x0: float64(x), x1: float64(x + 1), y0: float64(y) + sliver, y1: float64(y+1) - sliver, fill: paleGrey, inside: string(row.Status)}
			if row.Status == workloads.StatusOK {
				i := slices.IndexFunc(scale[:len(scale)-1], func(h heatBand) bool { return row.Seconds <= h.below*good[0].Seconds })
				cell.fill, cell.inside = scale[(i+len(scale))%len(scale)].fill, duration(row.Seconds)
			}
			if ran {
				f.rects = append(f.rects, cell)
			}
		}
	}
	return f
}
