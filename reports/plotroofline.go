package reports

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/plot"

	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/workloads"
)

const (
	schedulersPerSM = 4
	// leastShare is the least use of a resource from which its rate is told, since shares have four decimals.
	leastShare = 0.005
)

// roofline is a run's work, and the rates that could limit it.
type roofline struct {
	// work counts nouns. Rates are per second, and shown in units of scale.
	work, peak, scale      float64
	noun, rateUnit, topped string
	slopes                 []slope
}

// slope is a level of memory.
type slope struct {
	key
	bytes, bytesPerSecond float64
}

// newRoofline counts the tensor cores' FLOPs or, for a kernel that hardly has any, warp instructions.
// The rates of the tensor cores and of L2 depend on the types and the traffic, so they come from how busy this run kept them.
func newRoofline(r *workloads.Result) roofline {
	l := roofline{
		work: float64(r.Instructions), peak: float64(r.GPU.SMs) * schedulersPerSM * r.GPU.ClockMHz * 1e6, scale: 1e9,
		noun: "warp instructions", rateUnit: "G warp instructions/s", topped: "issue slots",
	}
	if busy := busiest(r, sm90.TensorCore); r.Tensor != nil && busy >= leastShare {
		l = roofline{work: float64(r.Tensor.FLOPs), scale: 1e12, noun: "FLOP", rateUnit: "TFLOP/s", topped: "tensor cores"}
		l.peak = l.work / r.Time.Seconds / busy * float64(r.GPU.SMs) / float64(max(r.Launch.SMsUsed, 1))
	}
	l.slopes = []slope{{key{blue, "HBM peak"}, float64(r.Bytes.DRAMRead + r.Bytes.DRAMWritten), r.Bandwidth.PeakGBps * 1e9}}
	if bytes, busy := float64(r.Bytes.L2Read+r.Bytes.L2Written), busiest(r, sm90.L2, sm90.L2Link); bytes > 0 && busy >= leastShare {
		l.slopes = append(l.slopes, slope{key{orange, "L2, for this traffic"}, bytes, bytes / r.Time.Seconds / busy})
	}
	return l
}

func rooflineFigure(r *workloads.Result) figure {
	f := figure{name: "roofline", title: "Roofline", empty: "The run has no speed to show: it did not finish, or its times are perturbed."}
	if !r.Time.Finished || r.Time.Schedule != 0 || r.Time.Seconds == 0 {
		return f
	}
	l := newRoofline(r)
	f.empty = "Too few bytes of global memory moved."
	if l.work == 0 || l.peak == 0 || r.Bandwidth.PeakGBps == 0 ||
		!slices.ContainsFunc(l.slopes, func(s slope) bool { return s.bytes > 0 }) {
		return f
	}
	achieved, roof, lowest := l.work/r.Time.Seconds, l.peak, l.topped
	var intensities []float64
	for _, s := range l.slopes {
		intensities = append(intensities, l.peak/s.bytesPerSecond)
		if s.bytes > 0 {
			intensities = append(intensities, l.work/s.bytes)
			if limit := l.work / s.bytes * s.bytesPerSecond; limit < roof {
				roof, lowest = limit, s.text
			}
		}
	}
	f.title = fmt.Sprintf("Roofline: %s of the lowest roof (%s)", percent(achieved/roof), lowest)
	f.subtitle = fmt.Sprintf("%s %s. Each dot is this run, by the bytes at the level of its colour.", rounded(achieved/l.scale), l.rateUnit) +
		when(l.slopes[0].bytes == 0, " None crossed HBM.")
	across := decadesAround(slices.Min(intensities)/2, slices.Max(intensities)*4)
	up := decadesAround(achieved/l.scale/4, l.peak/l.scale*2)
	f.x, f.y = across.axis(l.noun+" per byte (log scale)", false), up.axis(l.rateUnit+" (log scale)", true)
	at := func(intensity, rate float64) spot {
		return spot{across.place(intensity), f.y.end - up.place(rate/l.scale)}
	}
	var dots []polyline
	leftmostRidge := math.Inf(1)
	for i, s := range l.slopes {
		ridge := l.peak / s.bytesPerSecond
		start := max(math.Pow10(across.low), math.Pow10(up.low)*l.scale/s.bytesPerSecond)
		leftmostRidge = min(leftmostRidge, ridge)
		f.lines = append(f.lines, polyline{colour: s.fill, width: 2.5, spots: []spot{at(start, start*s.bytesPerSecond), at(ridge, l.peak)}})
		f.legend = append(f.legend, key{s.fill, s.text + ": " + rate(s.bytesPerSecond/1e9)})
		if s.bytes > 0 {
			dot := polyline{colour: s.fill, width: 8, spots: []spot{at(l.work/s.bytes, achieved)}, raise: -12}
			dot.label = rate(s.bytes/r.Time.Seconds/1e9) + " at " + []string{"HBM", "L2"}[i]
			if len(dots) > 0 {
				dot.width = 5
				if math.Abs(dot.spots[0].x-dots[0].spots[0].x) < f.x.end/6 {
					// The label on the right stays nearer its dot, so that neither runs into the other dot.
					if dot.spots[0].x <= dots[0].spots[0].x {
						dot.raise = -28
					} else {
						dots[0].raise = -28
					}
				}
			}
			dots = append(dots, dot)
		}
	}
	f.lines = append(f.lines, polyline{colour: ink, width: 2.5, spots: []spot{at(leftmostRidge, l.peak), at(across.most, l.peak)}})
	f.lines = append(f.lines, dots...)
	f.legend = append(f.legend, key{ink, fmt.Sprintf("%s: %s %s", l.topped, rounded(l.peak/l.scale), l.rateUnit)})
	return f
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
		a.ticks = append(a.ticks, plot.Tick{Value: at, Label: rounded(math.Pow10(power))})
		a.rules = append(a.rules, at)
	}
	return a
}
