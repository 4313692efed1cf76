package reports

import (
	"path"
	"slices"
	"strings"

	"github.com/hopsim/hopsim/internal/analysis"
	"github.com/hopsim/hopsim/sim"
)

const maxFrames = 3

// calls describes the inlined calls around s, which is one of f's sites: the user's own functions that the line calls
// to reach the operation, and the functions that call the line.
//
// A single function that only wraps a call into the toolkit is left out, as it tells the reader nothing. It is kept if
// the finding has two sites on this line that differ only in that function.
func calls(f sim.Finding, s sim.Site) string {
	inner, outer := analysis.OwnFrames(s)
	differs := func(other sim.Related) bool {
		frames, _ := analysis.OwnFrames(other.Site)
		return place(other.Site) == place(s) && !slices.Equal(frames, inner)
	}
	if len(inner) == 1 && analysis.InToolkit(s.Chain[0]) && !differs(sim.Related{Site: f.Site}) && !slices.ContainsFunc(f.Related, differs) {
		inner = nil
	}
	return join("; ", when(len(inner) > 0, "in "+frameList(inner)), when(len(outer) > 0, "called from "+frameList(outer)))
}

func frameList(frames []sim.Frame) string {
	var names []string
	for _, f := range frames {
		names = append(names, place(sim.Site{File: path.Base(strings.ReplaceAll(f.File, `\`, "/")), Line: f.Line}))
	}
	if len(names) > maxFrames {
		names = slices.Replace(names, 1, len(names)-maxFrames+1, "...")
	}
	return strings.Join(names, ", from ")
}
