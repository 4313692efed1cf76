package reports

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hopsim/hopsim/internal/analysis"
	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/workloads"
)

const (
	// contextLines are shown on each side of a line that ran.
	contextLines    = 8
	sourceColumns   = 240
	lineMarkupBytes = 320 // the markup and figures of a line
)

// htmlSource is the kernel's lines beside their counters.
type htmlSource struct {
	// Steps is set for a built-in kind, which has no source to show. Its lines are the labels of the kernel's steps.
	Steps bool
	Files []sourceFile
	// LeftOut counts the lines that ran but found no room.
	LeftOut int
	// A column is shown only if some line has a figure in it.
	HasConflicts, HasSectors, HasCopies bool
	anchors                             map[sim.Frame]string
}

type sourceFile struct {
	Name  string
	Lines []sourceLine
}

type sourceLine struct {
	Anchor, Text string
	Number       int
	// Gap is set if the line before is not shown.
	Gap bool
	// Severity and Codes are those of the findings at the line, and Finding is the ID of the first, if it is on the page.
	Severity, Codes, Finding string

	Instructions, Stalls, Conflicts, Sectors, Copies string
	ConflictTip, SectorTip                           string
	// Note says what ptxas makes of the line: merged accesses, and local memory.
	Note string
	// StallShare is a percentage of the worst line's.
	StallShare              int
	Conflicted, Uncoalesced bool
	// Picture is the ID of the line's lanes-by-banks view.
	Picture string
}

// newHTMLSource chooses the source lines to show, for as long as the budget lasts: first the lines with findings, then
// the lines that ran, costliest first, and then the lines around those.
func newHTMLSource(r *workloads.Result, pictured []*sm90.SiteCounts, withFindings bool) htmlSource {
	s := htmlSource{Steps: isBuiltIn(r), anchors: map[sim.Frame]string{}}
	room, lines, files := budget(sourceBytes), map[sim.Frame]*sourceLine{}, map[string]bool{}
	keep := func(at sim.Site) *sourceLine {
		frame := sim.Frame{File: at.File, Line: at.Line}
		if text := r.Sources[at.File]; at.Line >= 1 && at.Line <= len(text) {
			at.Text = text[at.Line-1]
		}
		if lines[frame] == nil && at.File != "" {
			l := &sourceLine{Number: at.Line, Text: clip(strings.ReplaceAll(at.Text, "\t", "    "), sourceColumns)}
			if !files[at.File] {
				room.spend(1000, clipStart(at.File, 200))
			}
			files[at.File] = true
			if room.spend(lineMarkupBytes, l.Text) {
				lines[frame] = l
			}
		}
		return lines[frame]
	}
	for i, f := range r.Findings {
		if l := keep(f.Site); l != nil && !strings.Contains(l.Codes, string(f.Code)) {
			l.Severity, l.Codes = cmp.Or(l.Severity, string(f.Severity)), join(", ", l.Codes, string(f.Code))
			l.Finding = cmp.Or(l.Finding, when(withFindings, findingID(i)))
		}
		for _, other := range f.Related {
			keep(other.Site)
		}
	}
	sites := analysis.ByInterest(r.Sites)
	var mostStalls sim.Cycles
	for _, site := range sites {
		mostStalls = max(mostStalls, site.StallCycles)
	}
	for _, site := range sites {
		l := keep(site.Site)
		if l == nil || !room.spend(2*lineMarkupBytes) {
			s.LeftOut++
			continue
		}
		l.setCounters(site, mostStalls)
		s.HasConflicts, s.HasSectors, s.HasCopies = s.HasConflicts || l.Conflicts != "", s.HasSectors || l.Sectors != "", s.HasCopies || l.Copies != ""
		if slices.Contains(pictured, site) {
			l.Picture = fmt.Sprintf("banks-%d", slices.Index(pictured, site))
		}
	}
	for _, site := range sites {
		for n := max(site.Line-contextLines, 1); n <= min(site.Line+contextLines, len(r.Sources[site.File])) && room > 0; n++ {
			keep(sim.Site{File: site.File, Line: n})
		}
	}
	s.arrange(lines)
	return s
}

func (s *htmlSource) arrange(lines map[sim.Frame]*sourceLine) {
	var before sim.Frame
	for i, at := range slices.SortedFunc(maps.Keys(lines), func(a, b sim.Frame) int { return cmp.Or(cmp.Compare(a.File, b.File), a.Line-b.Line) }) {
		if i == 0 || at.File != before.File && !s.Steps {
			s.Files = append(s.Files, sourceFile{Name: when(!s.Steps, clipStart(at.File, 200))})
		}
		l, file := lines[at], &s.Files[len(s.Files)-1]
		l.Anchor, l.Gap = fmt.Sprint("line-", i), !s.Steps && at.File == before.File && at.Line > before.Line+1
		s.anchors[at], file.Lines, before = l.Anchor, append(file.Lines, *l), at
	}
}

func (l *sourceLine) setCounters(s *sm90.SiteCounts, mostStalls sim.Cycles) {
	l.Instructions = count(s.Instructions)
	if s.StallCycles > 0 {
		l.Stalls, l.StallShare = count(s.StallCycles), int(100*float64(s.StallCycles)/float64(mostStalls))
	}
	if c := analysis.TotalShared(s.Shared); c.Requests > 0 {
		l.Conflicts, l.Conflicted = count(c.Conflicts), c.Conflicts > 0
		l.ConflictTip = fmt.Sprintf("%s in %s, where %s would do", plural(c.Requests, "request"), plural(c.Wavefronts, "wavefront"), count(c.Ideal))
	}
	if c := analysis.TotalGlobal(s.Global); c.Requests > 0 {
		l.Sectors, l.Uncoalesced = count(c.Sectors), analysis.IsUncoalesced(c)
		l.SectorTip = fmt.Sprintf("%s of %s sectors each, where %s would do", plural(c.Requests, "request"),
			rounded(float64(c.Sectors)/float64(c.Requests)), rounded(float64(c.Ideal)/float64(c.Requests)))
	}
	local := analysis.TotalLocal(s.Local).Requests
	l.Note = join("; ", mergingNote(s.Merging), when(local > 0, plural(local, "request")+" to local memory"))
	n := s.TMA.Loads + s.TMA.Stores + s.TMA.Remote + s.TMA.Prefetches
	l.Copies = when(n > 0, count(n))
}
