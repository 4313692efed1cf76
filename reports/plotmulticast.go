package reports

import (
	"fmt"

	"github.com/hopsim/hopsim/workloads"
)

// multicastFigure draws a grid of the bytes that each rank sent to each other rank. The sum of a column is what that
// rank's barriers must expect.
func multicastFigure(r *workloads.Result) figure {
	f := figure{name: "multicast", title: "Senders against receivers", empty: "No copy completed on a barrier in a cluster."}
	sent := r.MBarrier.SentBytes
	if len(sent) == 0 {
		return f
	}
	f.subtitle = "Bytes sent to each rank's barriers, summed over all clusters."
	if saved := r.Bytes.MulticastSaved; saved > 0 {
		f.subtitle += " Multicast saved " + size(saved) + " of reads from L2."
	}
	own, other, nothing, total := legendEntry{skyBlue, "to itself"}, legendEntry{blue, "to another CTA"}, legendEntry{paleGrey, "nothing"}, legendEntry{orange, "all that the rank must expect"}
	f.legend = []legendEntry{own, other, nothing, total}
	cell := func(row, to int, k legendEntry, bytes int64, tip string) {
		if bytes == 0 {
			k = nothing
		}
		f.rects = append(f.rects, rect{
			x0: float64(to), x1: float64(to + 1), y0: float64(row) + 0.02, y1: float64(row) + 0.98,
			fill: k.fill, inside: when(bytes > 0, size(bytes)), tip: tip + ": " + plural(bytes, "byte"),
		})
	}
	var ranks []string
	for to := range sent {
		ranks = append(ranks, count(to))
		var sum int64
		for from, row := range sent {
			k := other
			sum += row[to]
			if from == to {
				k = own
			}
			cell(from, to, k, row[to], fmt.Sprintf("rank %d to rank %d", from, to))
		}
		cell(len(sent), to, total, sum, fmt.Sprintf("rank %d receives", to))
	}
	f.x, f.y = nameAxis("receiver (rank in the cluster)", ranks), nameAxis("sender (rank in the cluster)", append(ranks, "all"))
	return f
}
