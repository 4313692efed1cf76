package reports

import (
	"path"
	"slices"
	"strings"

	"github.com/hopsim/hopsim/internal/analysis"
	"github.com/hopsim/hopsim/sim"
)

const maxFrames = 3

// calls says what the line of one of a finding's sites leaves open: where in a header the operation is, and who calls it.
// A header's wrapper around a toolkit call adds nothing, unless it tells two of the finding's places apart.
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
