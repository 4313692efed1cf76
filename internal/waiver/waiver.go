// Package waiver sets aside the findings that a user has accepted. It is not for users.
package waiver

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/hopsim/hopsim/internal/ptx/lower"
	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/workloads/spec"
)

// codes lists those that can be waived. A deadlock or a trap always stops its launch.
func codes() []string {
	var names []string
	for _, code := range []sim.Code{
		sim.TxMismatch, sim.BarrierMisuse, sim.MissedPhase, sim.Race, sim.ProxyFence, sim.ClusterLifetime, sim.MulticastMask, sim.Misaligned,
		sim.OutOfBounds, sim.TensorMap, sim.Uninitialized, sim.StoreOverrun, sim.SwizzleBase, sim.SwizzleMismatch, sim.WarpSync, sim.DependentLaunch,
	} {
		names = append(names, string(code))
	}
	return names
}

// waiver is CODE[@FILE[:LINE]]. An empty file and a line of 0 stand for any.
type waiver struct {
	text, file string
	code       sim.Code
	line       int
	used       bool
}

// List is some waivers, and which of them have been used. The zero value waives nothing.
type List struct{ waivers []waiver }

// Add reads one more waiver.
func (l *List) Add(text string) error {
	code, place, placed := strings.Cut(text, "@")
	code, place = strings.ToLower(strings.TrimSpace(code)), strings.ReplaceAll(strings.TrimSpace(place), `\`, "/")
	w := waiver{text: text, code: sim.Code(code), file: strings.TrimPrefix(place, "./")}
	switch near := spec.Suggest(code, codes()); {
	case slices.Contains(codes(), code):
	case w.code == sim.Deadlock || w.code == sim.Trap:
		return fmt.Errorf("a %s stops the kernel, so it cannot be waived", code)
	case strings.Contains(code, ","):
		return fmt.Errorf("%.80q has several codes; give each as a waiver of its own", text)
	case near != "":
		return fmt.Errorf("%.80q is not the code of a finding; did you mean %s?", code, near)
	default:
		return fmt.Errorf("%.80q is not CODE, CODE@FILE or CODE@FILE:LINE; the codes are %s", text, strings.Join(codes(), ", "))
	}
	// Editors and compilers give a column after the line.
	w.file = regexp.MustCompile(`(:\d+):\d+$`).ReplaceAllString(w.file, "$1")
	// The colon of a Windows drive is followed by a slash.
	if m := regexp.MustCompile(`^(.*):([^/]*)$`).FindStringSubmatch(w.file); m != nil {
		line, err := strconv.Atoi(m[2])
		if err != nil || line < 1 {
			return fmt.Errorf("%.80q has no line after its colon; write it as in %s@kernel.cu:42", text, code)
		}
		w.file, w.line = m[1], line
	}
	if _, err := path.Match(w.file, ""); placed && (w.file == "" || err != nil) {
		return fmt.Errorf("%.80q needs a file's name or a pattern after its @, as in %s@kernel.cu:42", text, code)
	}
	l.waivers = append(l.waivers, w)
	return nil
}

// covers reports whether a waiver names a finding's line or one of the calls that lead to it. A race has two such lines.
func (w *waiver) covers(f sim.Finding) bool {
	if f.Code != w.code || w.file == "" {
		return f.Code == w.code
	}
	sites := []sim.Site{f.Site}
	if f.Code == sim.Race && len(f.Related) > 0 {
		sites = append(sites, f.Related[0].Site)
	}
	return slices.ContainsFunc(sites, func(s sim.Site) bool {
		return slices.ContainsFunc(append([]sim.Frame{{File: s.File, Line: s.Line}}, s.Chain...), func(at sim.Frame) bool {
			return (w.line == 0 || w.line == at.Line) && lower.MatchesAny([]string{w.file}, at.File)
		})
	})
}

// Apply divides the findings of a launch. One that did not finish keeps them all, since they say why.
func (l *List) Apply(findings []sim.Finding, finished bool) (kept, waived []sim.Finding) {
	kept = []sim.Finding{}
	for _, f := range findings {
		covered := false
		for i := range l.waivers {
			if w := &l.waivers[i]; w.covers(f) {
				w.used, covered = true, true
			}
		}
		if covered && finished {
			waived = append(waived, f)
		} else {
			kept = append(kept, f)
		}
	}
	return kept, waived
}

// Covering gives the waivers, as they were written, that cover any of some findings.
func (l *List) Covering(findings []sim.Finding) (texts []string) {
	for i := range l.waivers {
		if slices.ContainsFunc(findings, l.waivers[i].covers) {
			texts = append(texts, l.waivers[i].text)
		}
	}
	return texts
}

// Unused gives a note for each waiver that has covered nothing so far.
func (l *List) Unused() (notes []sim.Finding) {
	for _, w := range l.waivers {
		if !w.used {
			notes = append(notes, sim.Finding{
				Code: sim.UnusedWaiver, Severity: sim.Note, Count: 1, Message: "the waiver " + w.text + " matches no finding",
				Fix: "remove it, or mend its file and line if the code has moved",
			})
		}
	}
	return notes
}
