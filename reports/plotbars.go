package reports

import (
	"cmp"

	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/workloads"
)

// labelRoom stretches an axis past its longest bar, for the figure that follows the bar.
const labelRoom = 1.12

func bytesFigure(r *workloads.Result) figure {
	b := r.Bytes
	f := figure{
		name: "bytes", title: "Bytes at each level", empty: "No bytes of global memory moved.",
		subtitle: "What the kernel asked for, the sectors that passed between the SMs and L2, and what crossed HBM",
		legend:   []legendEntry{{blue, "read"}, {orange, "written"}},
	}
	most := b.GlobalRead + b.MulticastSaved
	for _, l := range levels(b) {
		most = max(most, l.read, l.written)
	}
	if most == 0 {
		return f
	}
	unit, unitBytes := byteUnit(most)
	var names []string
	for i, l := range levels(b) {
		y := float64(i)
		names = append(names, l.name)
		read := rect{x1: float64(l.read) / unitBytes, y0: y + 0.14, y1: y + 0.49, fill: blue, after: size(l.read), tip: l.name + ": " + plural(l.read, "byte") + " read"}
		if i == 0 && b.MulticastSaved > 0 {
			saved := read
			saved.x0, saved.x1 = read.x1, float64(l.read+b.MulticastSaved)/unitBytes
			saved.fill, saved.inside, saved.after = grey, size(b.MulticastSaved)+" saved", ""
			saved.tip = plural(b.MulticastSaved, "byte") + " saved by multicast"
			read.inside, read.after = read.after, ""
			f.rects = append(f.rects, saved)
			f.legend = append(f.legend, legendEntry{grey, "saved by multicast"})
		}
		f.rects = append(f.rects, read, rect{
			x1: float64(l.written) / unitBytes, y0: y + 0.51, y1: y + 0.86, fill: orange, after: size(l.written),
			tip: l.name + ": " + plural(l.written, "byte") + " written",
		})
	}
	f.x = numberAxis("traffic ("+unit+")", labelRoom*float64(most)/unitBytes, rounded)
	f.y = nameAxis("", names)
	f.y.unitPixels = 58
	return f
}

func resourcesFigure(r *workloads.Result) figure {
	f := figure{
		name: "resources", title: "How busy each resource was", empty: "No resource was used.",
		subtitle: "Parts of an SM or GPC are averaged over those that had work",
		x:        numberAxis("share of the run (%)", 108, rounded),
	}
	bounded := r.Time.Finished && r.Time.Bound != ""
	if bounded {
		f.title += ": bound by " + resourceName(r.Time.Bound)
		f.subtitle = cmp.Or(r.Advice, f.subtitle)
		if r.Time.Bound != sm90.Latency && r.Time.Bound != sm90.LastWave {
			f.legend = []legendEntry{{vermillion, "the bound"}, {blue, "other resources"}}
		}
	}
	var names []string
	for i, u := range r.Resources {
		names = append(names, resourceName(u.Resource))
		b := rect{x1: 100 * min(u.Busy, 1), y0: float64(i) + 0.15, y1: float64(i) + 0.85, fill: blue, after: percent(u.Busy)}
		b.tip = resourceName(u.Resource) + ": busy for " + percent(u.Busy) + " of the run"
		if bounded && u.Resource == r.Time.Bound {
			b.fill, b.tip = vermillion, b.tip+", and the bound"
		}
		f.rects = append(f.rects, b)
	}
	f.y = nameAxis("", names)
	f.y.unitPixels = 26
	return f
}
