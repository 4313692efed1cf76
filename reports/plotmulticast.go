package reports

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/hopsim/hopsim/internal/analysis"
	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/workloads"
)

// maxPhaseFigures is the most barriers, unlike in what they are sent, that get a figure.
const maxPhaseFigures = 6

// multicastFigures draws who sends how many bytes to whom. The first figures have one phase of a barrier each, since
// that is what expect_tx announces. The last has the whole launch.
func multicastFigures(r *workloads.Result) []figure {
	sent := r.MBarrier.SentBytes
	if len(sent) == 0 {
		return []figure{{name: "multicast", title: "Senders against receivers", empty: "No copy completed on a barrier in a cluster."}}
	}
	var all []receiver
	for rank := range sent {
		to := receiver{rank: rank}
		for _, row := range sent {
			to.sentBytes = append(to.sentBytes, row[rank])
		}
		all = append(all, to)
	}
	whole := sendersFigure(all, "in all", "all that the rank received", size)
	whole.tab, whole.title = "the whole launch", "Senders against receivers, over the whole launch"
	whole.subtitle = "Bytes sent to each rank's barriers, summed over all phases and clusters."
	saved := when(r.Bytes.MulticastSaved > 0, " In all, multicast saved "+size(r.Bytes.MulticastSaved)+" of reads from L2.")
	figures := append(phaseFigures(r), whole)
	figures[0].subtitle += saved
	return figures
}

// receiver is a rank, and the bytes that each rank sent it.
type receiver struct {
	rank      int
	sentBytes []int64
}

// phaseFigures draws the first phase of the barriers of the timeline's cluster. Of barriers that are sent the same, as
// the stages of a ring are, it draws the first. The one that the first finding names comes first.
func phaseFigures(r *workloads.Result) (figures []figure) {
	ctaOf := func(index int64) sm90.RecordedCTA {
		if i := slices.IndexFunc(r.CTAs, func(c sm90.RecordedCTA) bool { return c.Index == index }); i >= 0 {
			return r.CTAs[i]
		}
		return sm90.RecordedCTA{Cluster: -1}
	}
	cluster := ctaOf(newView(r).cta).Cluster
	var barriers []string
	if len(r.Findings) > 0 {
		barriers = append(barriers, analysis.SubjectOf(&r.Result, r.Findings[0]).Barrier)
	}
	receivers := map[string][]receiver{}
	for _, d := range r.Deliveries {
		if c := ctaOf(d.CTA); c.Cluster == cluster {
			barriers, receivers[d.Barrier] = append(barriers, d.Barrier), append(receivers[d.Barrier], receiver{c.Rank, d.SentBytes})
		}
	}
	drawn := map[string]bool{}
	for _, name := range barriers {
		list := receivers[name]
		slices.SortFunc(list, func(a, b receiver) int { return cmp.Compare(a.rank, b.rank) })
		if len(list) == 0 || drawn[fmt.Sprint(list)] || len(figures) == maxPhaseFigures {
			continue
		}
		drawn[fmt.Sprint(list)] = true
		f := sendersFigure(list, "to expect", "what the rank's expect_tx must announce", count)
		f.tab = "one phase of " + clip(name, 40)
		f.title = "Senders against receivers, in " + f.tab
		f.subtitle = fmt.Sprintf("Bytes sent to it in cluster %d, in the first phase that gets any%s.", cluster, when(!r.Time.Finished, ", until the kernel stopped"))
		figures = append(figures, f)
	}
	return figures
}

// sendersFigure draws a grid with a column for each receiver, a row for each sender, and a last row of sums.
func sendersFigure(receivers []receiver, sumName, sumMeaning string, format func(int64) string) figure {
	own, other, nothing, total := legendEntry{skyBlue, "to itself"}, legendEntry{blue, "to another CTA"}, legendEntry{paleGrey, "nothing"}, legendEntry{orange, sumMeaning}
	f := figure{name: "multicast", legend: []legendEntry{own, other, nothing, total}}
	var across, down []string
	for column, to := range receivers {
		cell := func(row int, k legendEntry, bytes int64, tip string) {
			if bytes == 0 {
				k = nothing
			}
			f.rects = append(f.rects, rect{
				x0: float64(column), x1: float64(column + 1), y0: float64(row) + 0.02, y1: float64(row) + 0.98,
				fill: k.fill, inside: when(bytes > 0, format(bytes)), tip: tip + ": " + plural(bytes, "byte"),
			})
		}
		var sum int64
		for from, bytes := range to.sentBytes {
			k := other
			if from == to.rank {
				k = own
			}
			sum += bytes
			cell(from, k, bytes, fmt.Sprintf("rank %d to rank %d", from, to.rank))
		}
		cell(len(to.sentBytes), total, sum, fmt.Sprintf("rank %d, %s", to.rank, sumName))
		across = append(across, count(to.rank))
	}
	for from := range receivers[0].sentBytes {
		down = append(down, count(from))
	}
	f.x, f.y = nameAxis("receiver (rank in the cluster)", across), nameAxis("sender (rank in the cluster)", append(down, sumName))
	f.x.unitPixels, f.y.unitPixels = 60, 36
	return f
}
