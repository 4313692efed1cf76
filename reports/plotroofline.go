package reports

import (
	"fmt"
	"math"
	"slices"

	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/workloads"
)

// rooflineLook is how the work of a roofline is named and scaled.
type rooflineLook struct {
	work, rateUnit string
	// perUnit is the work per second in one rateUnit.
	perUnit float64
}

func lookOf(line *workloads.Roofline) rooflineLook {
	if line.Compute == sm90.TensorCore {
		return rooflineLook{"FLOP", "TFLOP/s", 1e12}
	}
	return rooflineLook{"warp instructions", "G warp instructions/s", 1e9}
}

// roofLegend gives the colour and the name of a resource's roof.
func roofLegend(resource sm90.Resource) legendEntry {
	switch resource {
	case sm90.HBM:
		return legendEntry{blue, "HBM peak"}
	case sm90.L2:
		return legendEntry{orange, "L2, for this traffic"}
	}
	return legendEntry{ink, resourceName(resource)}
}

func rooflineFigure(r *workloads.Result) figure {
	f := figure{name: "roofline", title: "Roofline", empty: "Too few bytes of global memory moved."}
	if !r.Time.Finished || r.Time.Schedule != 0 || r.Time.Seconds == 0 {
		f.empty = "The run has no speed to show: it did not finish, or its times are perturbed."
	}
	line := r.Roofline
	if line == nil {
		return f
	}
	look, peak := lookOf(line), line.PeakPerSecond
	f.title = fmt.Sprintf("Roofline: %s of the lowest roof (%s)", percent(line.Fraction), roofLegend(line.LowestRoof).text)
	f.subtitle = fmt.Sprintf("%s %s. Each dot is this run, by the bytes at the level of its colour.", rounded(line.PerSecond/look.perUnit), look.rateUnit) +
		when(line.Levels[0].Bytes == 0, " None crossed HBM.")

	// A level's ridge is the intensity at which its sloping roof meets the flat one. The x axis takes in every ridge and dot.
	var ridges, intensities []float64
	for _, level := range line.Levels {
		ridges = append(ridges, peak/(level.PeakGBps*1e9))
		if level.Bytes > 0 {
			intensities = append(intensities, float64(line.Work)/float64(level.Bytes))
		}
	}
	intensities = append(intensities, ridges...)
	across := decadesAround(slices.Min(intensities)/2, slices.Max(intensities)*4)
	up := decadesAround(line.PerSecond/look.perUnit/4, peak/look.perUnit*2)
	f.x, f.y = across.axis(look.work+" per byte (log scale)", false), up.axis(look.rateUnit+" (log scale)", true)
	at := func(intensity, perSecond float64) spot {
		return spot{across.place(intensity), f.y.end - up.place(perSecond/look.perUnit)}
	}

	var dots []polyline
	for i, level := range line.Levels {
		roof, bytesPerSecond := roofLegend(level.Resource), level.PeakGBps*1e9
		start := max(math.Pow10(across.low), math.Pow10(up.low)*look.perUnit/bytesPerSecond)
		f.lines = append(f.lines, polyline{colour: roof.fill, width: 2.5, spots: []spot{at(start, start*bytesPerSecond), at(ridges[i], peak)}})
		f.legend = append(f.legend, legendEntry{roof.fill, roof.text + ": " + rate(level.PeakGBps)})
		if bytes := float64(level.Bytes); bytes > 0 {
			dots = append(dots, polyline{
				colour: roof.fill, width: 8, spots: []spot{at(float64(line.Work)/bytes, line.PerSecond)},
				label: rate(bytes/r.Time.Seconds/1e9) + " at " + resourceName(level.Resource), raise: -12,
			})
		}
	}
	if len(dots) == 2 {
		separateDots(&dots[0], &dots[1], f.x.end/6)
	}
	flat := roofLegend(line.Compute)
	f.lines = append(f.lines, polyline{colour: flat.fill, width: 2.5, spots: []spot{at(slices.Min(ridges), peak), at(across.most, peak)}})
	f.lines = append(f.lines, dots...)
	f.legend = append(f.legend, legendEntry{flat.fill, fmt.Sprintf("%s: %s %s", flat.text, rounded(peak/look.perUnit), look.rateUnit)})
	return f
}

// separateDots keeps two dots readable where they are close. The upper one is drawn smaller, and if they are nearer
// than labelWidth, the label of the left one is lowered so that it passes beneath the right one.
func separateDots(under, over *polyline, labelWidth float64) {
	over.width = 5
	switch gap := over.spots[0].x - under.spots[0].x; {
	case math.Abs(gap) >= labelWidth:
	case gap <= 0:
		over.raise = -28
	default:
		under.raise = -28
	}
}

// decades is a logarithmic scale from a power of ten up to most.
type decades struct {
	low  int
	most float64
}

func decadesAround(least, most float64) decades {
	return decades{int(math.Floor(math.Log10(least))), most}
}

func (d decades) place(value float64) float64 { return math.Log10(value) - float64(d.low) }

func (d decades) axis(label string, upwards bool) axis {
	a := axis{label: label, end: d.place(d.most)}
	for power := d.low; math.Pow10(power) <= d.most; power++ {
		at := float64(power - d.low)
		if upwards {
			at = a.end - at
		}
		a.ticks = append(a.ticks, tick{at, rounded(math.Pow10(power))})
		a.rules = append(a.rules, at)
	}
	return a
}
