package reports

import (
	"fmt"

	"github.com/hopsim/hopsim/workloads"
)

// multicastFigure sets senders against receivers. A column's sum is what its rank must expect.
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
	own, other, nothing, total := key{skyBlue, "to itself"}, key{blue, "to another CTA"}, key{paleGrey, "nothing"}, key{orange, "all that the rank must expect"}
	f.legend = []key{own, other, nothing, total}
	cell := func(row, to int, k key, bytes int64, tip string) {
		if bytes == 0 {
			k = nothing
		}
		f.boxes = append(f.boxes, box{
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
