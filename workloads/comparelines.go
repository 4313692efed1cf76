package workloads

import (
	"cmp"
	"slices"

	"github.com/hopsim/hopsim/internal/analysis"
	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/workloads/internal/linematch"
	"github.com/hopsim/hopsim/workloads/spec"
)

// ComparedLine is one source line, or one step of a built-in kernel, in both runs. A or B is nil if it did not run there.
type ComparedLine struct {
	A *LineFigures `json:"a"`
	B *LineFigures `json:"b"`
}

// LineFigures is what a line cost, summed over all warps.
type LineFigures struct {
	sim.Frame
	Text         string `json:"text,omitempty"`
	StallCycles  int64  `json:"stall_cycles"`
	Instructions int64  `json:"instructions"`
	Conflicts    int64  `json:"conflicts"`
	// Sectors counts those of global and of local memory.
	Sectors int64 `json:"sectors"`
}

// ComparedFinding is one finding in both runs. A is nil if it is new in B, and B is nil if it is gone.
type ComparedFinding struct {
	A *sim.Finding `json:"a"`
	B *sim.Finding `json:"b"`
}

func pairLines(a, b *Result) []linematch.Pair {
	if a.Spec.Kind == spec.PTX && b.Spec.Kind == spec.PTX {
		return linematch.Source(a.Sites, b.Sites)
	}
	return linematch.Steps(a.Sites, b.Sites)
}

// changedLines lists the lines whose figures differ, the largest change first.
func changedLines(pairs []linematch.Pair) []ComparedLine {
	lines := []ComparedLine{}
	for _, p := range pairs {
		if l := (ComparedLine{lineFigures(p.A), lineFigures(p.B)}); l.change() > 0 {
			lines = append(lines, l)
		}
	}
	slices.SortStableFunc(lines, func(x, y ComparedLine) int { return cmp.Compare(y.change(), x.change()) })
	return lines
}

func lineFigures(s *sm90.SiteCounts) *LineFigures {
	if s == nil {
		return nil
	}
	return &LineFigures{
		Frame: frameOf(s.Site), Text: s.Text, StallCycles: int64(s.StallCycles), Instructions: s.Instructions,
		Conflicts: analysis.TotalShared(s.Shared).Conflicts,
		Sectors:   analysis.TotalGlobal(s.Global).Sectors + analysis.TotalLocal(s.Local).Sectors,
	}
}

func frameOf(s sim.Site) sim.Frame { return sim.Frame{File: s.File, Line: s.Line} }

// change adds up by how much each figure moved, up or down. Each of them counts things that take about a cycle.
func (l ComparedLine) change() int64 {
	a, b := cmp.Or(l.A, &LineFigures{}), cmp.Or(l.B, &LineFigures{})
	distance := func(x, y int64) int64 { return max(x-y, y-x) }
	return distance(a.StallCycles, b.StallCycles) + distance(a.Instructions, b.Instructions) +
		distance(a.Conflicts, b.Conflicts) + distance(a.Sectors, b.Sectors)
}

// compareFindings pairs findings of the same kind at the same line, wherever that line has moved. Messages may differ,
// since they name threads and addresses.
func compareFindings(a, b []sim.Finding, lines []linematch.Pair) []ComparedFinding {
	movedTo := map[sim.Frame]sim.Frame{}
	for _, p := range lines {
		if p.A != nil && p.B != nil {
			movedTo[frameOf(p.A.Site)] = frameOf(p.B.Site)
		}
	}
	samePlace := func(inA, inB sim.Site) bool {
		if to, paired := movedTo[frameOf(inA)]; paired {
			return to == frameOf(inB)
		}
		// A finding can have no line, or one that never ran.
		return inA.Text == inB.Text && (inA.Text != "" || inA.Line == inB.Line)
	}
	added, kept, gone := []ComparedFinding{}, []ComparedFinding{}, []ComparedFinding{}
	for i := range a {
		gone = append(gone, ComparedFinding{A: &a[i]})
	}
	for i, f := range b {
		same := slices.IndexFunc(gone, func(old ComparedFinding) bool {
			return old.A.Code == f.Code && old.A.Severity == f.Severity && samePlace(old.A.Site, f.Site)
		})
		if same < 0 {
			added = append(added, ComparedFinding{B: &b[i]})
			continue
		}
		kept = append(kept, ComparedFinding{gone[same].A, &b[i]})
		gone = slices.Delete(gone, same, same+1)
	}
	return append(append(added, kept...), gone...)
}
