package reports

import (
	"fmt"

	"github.com/hopsim/hopsim/internal/analysis"
	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/workloads"
)

// level is the traffic at one step from the kernel down to HBM.
type level struct {
	name          string
	read, written int64
}

func levels(b sm90.Bytes) []level {
	return []level{
		{"kernel", b.GlobalRead, b.GlobalWritten},
		{"L2", b.L2Read, b.L2Written},
		{"HBM", b.DRAMRead, b.DRAMWritten},
	}
}

// traffic shows the bytes at each level, and accounts for what makes them differ.
func traffic(p *page, r *workloads.Result) {
	b := r.Bytes
	if b == (sm90.Bytes{}) {
		return
	}
	causes := analysis.ExplainTraffic(b)
	remarks := []string{
		join(", ",
			when(r.TMA.Loads > 0, plural(r.TMA.Loads, "TMA load")),
			when(r.TMA.Stores > 0, plural(r.TMA.Stores, "TMA store")),
			when(b.OOBFilled > 0, size(b.OOBFilled)+" more filled in, not read")),
		join("; ", when(causes.L1Hits, "L1 served the other reads"), when(causes.PartlyUsedSectors, "whole 32-byte sectors move, used or not"),
			when(20*b.L2Merged > b.L2Read, percent(float64(b.L2Merged)/float64(b.L2Read))+" of reads merged on the way")),
		join("; ", when(causes.L2Hits, "L2 served the other reads"), when(causes.DirtyLines, "L2 still holds the other writes")),
	}
	rows := [][]string{{"bytes", "read", "written"}}
	for i, l := range levels(b) {
		rows = append(rows, []string{indent + l.name, size(l.read), size(l.written), remarks[i]})
	}
	p.table("lrrl", rows)
	if b.MulticastSaved > 0 {
		p.field("multicast", "saved "+size(b.MulticastSaved)+" of reads from L2")
	}
	if b.Remote > 0 {
		p.field("cluster", size(b.Remote)+" moved between the shared memories of CTAs")
	}
	if h := r.Halo; h != nil {
		p.field("halo", fmt.Sprintf("a tile loads %s: %s", shape(h.Box), join(" + ",
			size(h.TileBytes)+" of its own", size(h.OverlapBytes)+" overlap",
			when(h.AlignmentBytes > 0, size(h.AlignmentBytes)+" alignment"))))
		if r.Time.Finished {
			p.field("", fmt.Sprintf("the input is read %.2f times", h.ReadAmplification))
		}
	}
}
