package sm90

import (
	"fmt"
	"slices"

	"github.com/hopsim/hopsim/sim"
)

// groupSite is a wgmma.commit_group or a wgmma.wait_group, and how often each warp of a warpgroup has executed it.
// PTX wants all four to do so alike, but neither instruction waits for the others, so they are compared at the end.
type groupSite struct {
	site  SiteID
	name  string
	times [warpgroupWarps]int64
}

func (g *warpgroup) countGroupOp(w *Warp, site SiteID, name string) {
	i := slices.IndexFunc(g.groupSites, func(s groupSite) bool { return s.site == site && s.name == name })
	if i < 0 {
		i, g.groupSites = len(g.groupSites), append(g.groupSites, groupSite{site: site, name: name})
	}
	g.groupSites[i].times[w.Index()%warpgroupWarps]++
}

// reportSkippedGroupOps reports the first instruction that some warps have skipped. It is called when the CTA ends.
// A warp that has executed another copy of the instruction in its place has not skipped it.
func (g *warpgroup) reportSkippedGroupOps() {
	sites := g.groupSites
	g.groupSites = sites[:0]
	for _, s := range sites {
		var ofName [warpgroupWarps]int64
		for _, other := range sites {
			for i := range ofName {
				if other.name == s.name {
					ofName[i] += other.times[i]
				}
			}
		}
		most := slices.Index(s.times[:], slices.Max(s.times[:]))
		for i := range g.warps {
			if s.times[i] < s.times[most] && ofName[i] < ofName[most] {
				g.warps[most].Report(s.site, sim.Finding{
					Code: sim.WarpSync, Severity: sim.Warning,
					Message: fmt.Sprintf("%v executes %s, but warp %d of its warpgroup skips it", &g.warps[most], s.name, g.warps[i].Index()),
					Fix:     "move it out of the branch: all four warps of a warpgroup must execute the same " + s.name,
				})
				return
			}
		}
	}
}
