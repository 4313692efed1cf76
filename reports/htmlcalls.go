package reports

import (
	"slices"
	"strings"

	"github.com/hopsim/hopsim/internal/analysis"
	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/workloads"
)

// A call is shown if it has a part in shownShare of the kernel's cost, and starts unfolded with a part in unfoldedShare.
const shownShare, unfoldedShare, mostCalls = 200, 10, 500

// htmlCall is a line of the call tree.
type htmlCall struct {
	Place, Text, Anchor             string
	Stalls, Instructions, Conflicts string
	// Percent is its part of the kernel's stall cycles and issue slots.
	Percent  int
	Depth    int
	Unfolded bool
	Calls    []htmlCall
}

// newHTMLCalls gives the kernel's own lines, each with what it calls. It gives none for a kernel without inlined calls.
func newHTMLCalls(r *workloads.Result, anchors map[sim.Frame]string) []htmlCall {
	root := analysis.CallTree(r.Chains)
	if !slices.ContainsFunc(root.Calls, func(c *analysis.Call) bool { return len(c.Calls) > 0 }) {
		return nil
	}
	// What lies below the line that a cost is charged to starts folded.
	room, charged := mostCalls, map[sim.Frame]int64{}
	for _, s := range r.Sites {
		charged[sim.Frame{File: s.File, Line: s.Line}] = int64(s.StallCycles) + s.Instructions
	}
	var describe func(calls []*analysis.Call, depth int) []htmlCall
	describe = func(calls []*analysis.Call, depth int) (list []htmlCall) {
		for _, c := range calls {
			if room == 0 || c.Cost()*shownShare < root.Cost() && c.Conflicts*shownShare <= root.Conflicts {
				continue
			}
			room--
			line := htmlCall{
				Place: frameList([]sim.Frame{c.Frame}), Anchor: anchors[c.Frame], Depth: depth,
				Stalls: count(c.StallCycles), Instructions: count(c.Instructions), Conflicts: when(c.Conflicts > 0, count(c.Conflicts)),
				Percent: int(100 * c.Cost() / root.Cost()), Unfolded: c.Cost()*unfoldedShare >= root.Cost() && 2*charged[c.Frame] < c.Cost(),
			}
			if text := r.Sources[c.File]; c.Line >= 1 && c.Line <= len(text) {
				line.Text = clip(strings.TrimSpace(text[c.Line-1]), sourceColumns/2)
			}
			line.Calls = describe(c.Calls, depth+1)
			list = append(list, line)
		}
		return list
	}
	return describe(root.Calls, 0)
}
