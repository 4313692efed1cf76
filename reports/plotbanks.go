package reports

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hopsim/hopsim/internal/analysis"
	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/smem"
	"github.com/hopsim/hopsim/workloads"
	"github.com/hopsim/hopsim/workloads/spec"
)

const (
	chunkBytes  = 16
	lineBytes   = smem.Banks * smem.BankBytes
	maxTileRows = 16
)

func banksFigure(r *workloads.Result) figure {
	if sites := analysis.ByWorstAccess(r.Sites); len(sites) > 0 {
		return accessFigure(sites[0])
	}
	f := figure{name: "banks", title: "Shared-memory banks", empty: "No thread touched shared memory."}
	if t, ok := specTile(r); ok {
		f.title = "How the tile falls on the banks, swizzle " + t.swizzle.String()
		if r.Spec.Method == spec.Direct {
			f.title = "How the tile would fall on the banks, were it in shared memory"
		}
		f.subtitle, f.x, f.y = f.empty+" "+t.extent(), bankAxis(), indexAxis("tile row", t.rows)
		f.rects, f.legend = t.chunks()
	}
	return f
}

func bankAxis() axis { return indexAxis("bank (4 bytes wide)", smem.Banks) }

func banksPerLane(a *sm90.BankAccess) int { return max(a.WidthBytes/smem.BankBytes, 1) }

// conflictLegend gives the colour and the label of a bank conflict of that many ways. Darker is worse.
func conflictLegend(ways int) legendEntry {
	switch {
	case ways <= 1:
		return legendEntry{skyBlue, "no conflict"}
	case ways == 2:
		return legendEntry{yellow, "2-way conflict"}
	case ways <= 4:
		return legendEntry{orange, "3- to 4-way"}
	case ways <= 8:
		return legendEntry{vermillion, "5- to 8-way"}
	}
	return legendEntry{ink, "9- to 32-way"}
}

// accessFigure marks the banks that each lane touches.
func accessFigure(s *sm90.SiteCounts) figure {
	a := s.Worst
	f := figure{name: "banks", x: bankAxis(), tab: fmt.Sprintf("%s: %s, %s", siteName(s.Site), a.Op, plural(a.Wavefronts, "wavefront"))}
	f.title = fmt.Sprintf("No bank conflicts: %s takes %s", accessName(a), plural(a.Wavefronts, "wavefront"))
	if a.Wavefronts > a.Ideal {
		f.title = fmt.Sprintf("Worst bank conflict: %s takes %d wavefronts instead of %d", accessName(a), a.Wavefronts, a.Ideal)
	}
	f.subtitle = join(": ", clipStart(place(s.Site), 60), strings.TrimSpace(s.Text))
	f.y = indexAxis("lane"+when(a.Ideal > 1, " (only lanes served together can conflict)"), sm90.WarpSize)
	f.y.unitPixels = 14
	f.legend = []legendEntry{conflictLegend(1), conflictLegend(2), conflictLegend(4), conflictLegend(8), conflictLegend(32)}
	for lane := range a.Lanes.All() {
		ways, outcome, twin := 1, "no conflict", ""
		if i := slices.IndexFunc(a.Collisions, func(c smem.Collision) bool { return c.Lanes.Has(lane) }); i >= 0 {
			ways, twin = a.Collisions[i].Words, fmt.Sprint("collision ", i)
			outcome = fmt.Sprintf("%d-way conflict among lanes %s", ways, laneList(a.Collisions[i].Lanes))
		}
		address := a.Addresses[lane]
		bank := int(address % lineBytes / smem.BankBytes)
		f.rects = append(f.rects, rect{
			x0: float64(bank), x1: float64(bank + banksPerLane(a)), y0: float64(lane) + 0.04, y1: float64(lane) + 0.96,
			fill: conflictLegend(ways).fill, inside: when(ways > 1, count(ways)), wholeRow: true, twin: twin,
			tip: fmt.Sprintf("lane %d: address %#x (%d), %s\n%s", lane, address, address, bankRange(bank, bank+banksPerLane(a)-1), outcome),
		})
	}
	return f
}
