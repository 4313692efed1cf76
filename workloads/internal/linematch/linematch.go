// Package linematch says which line of one version of a kernel has become which line of another. It has only the lines
// that ran, since a stored result has no others. It is not for users.
package linematch

import (
	"path"
	"slices"
	"strings"

	"github.com/hopsim/hopsim/sm90"
)

// Pair is one line in both versions. A or B is nil if that version lacks it.
type Pair struct{ A, B *sm90.SiteCounts }

// Source pairs the lines of two compiled kernels, each given in the order of its files and lines. Within a file, equal
// and edited lines are paired in order, as by diff. Then the lines that have moved are paired by their text.
func Source(a, b []sm90.SiteCounts) []Pair {
	linesA, linesB := newLines(a, b)
	filesA, filesB := byFile(linesA, linesB), byFile(linesB, linesA)
	for name, lines := range filesA {
		align(lines, filesB[name])
	}
	pairEqualTexts(linesA, linesB)
	return pairs(linesA, linesB)
}

// Steps pairs the steps of two built-in kernels, whose texts are labels. Two labels that differ are different steps,
// however alike they read.
func Steps(a, b []sm90.SiteCounts) []Pair {
	linesA, linesB := newLines(a, b)
	pairEqualTexts(linesA, linesB)
	return pairs(linesA, linesB)
}

// byFile groups lines by the name of their file, without its folder. Files whose name the other version lacks may have
// been renamed, so they form one group.
func byFile(lines, others []*line) map[string][]*line {
	nameOf := func(l *line) string { return path.Base(strings.ReplaceAll(l.site.File, `\`, "/")) }
	inBoth := map[string]bool{}
	for _, other := range others {
		inBoth[nameOf(other)] = true
	}
	groups := map[string][]*line{}
	for _, l := range lines {
		name := nameOf(l)
		if !inBoth[name] {
			name = ""
		}
		groups[name] = append(groups[name], l)
	}
	return groups
}

// maxCells bounds the table that align fills. PTX without line numbers can have tens of thousands of lines.
const maxCells = 1 << 22

// align pairs lines without changing their order, so that the sum of their likenesses is greatest.
func align(a, b []*line) {
	if len(a)*len(b) > maxCells {
		align(a[:len(a)/2], b[:len(b)/2])
		align(a[len(a)/2:], b[len(b)/2:])
		return
	}
	// best[i][j] is that sum for a[i:] and b[j:].
	best := make([][]float32, len(a)+1)
	for i := range best {
		best[i] = make([]float32, len(b)+1)
	}
	for i := range slices.Backward(a) {
		for j := range slices.Backward(b) {
			best[i][j] = max(best[i+1][j], best[i][j+1], best[i+1][j+1]+likeness(a[i], b[j]))
		}
	}
	for i, j := 0, 0; i < len(a) && j < len(b); {
		switch like := likeness(a[i], b[j]); {
		case like > 0 && best[i][j] == best[i+1][j+1]+like:
			a[i].partner, b[j].partner = b[j], a[i]
			i, j = i+1, j+1
		case best[i][j] == best[i+1][j]:
			i++
		default:
			j++
		}
	}
}

// pairEqualTexts pairs the lines that have no partner yet, the first with a text to the first with the same.
func pairEqualTexts(a, b []*line) {
	waiting := map[string][]*line{}
	for _, l := range b {
		if l.partner == nil && l.text != "" {
			waiting[l.text] = append(waiting[l.text], l)
		}
	}
	for _, l := range a {
		if same := waiting[l.text]; l.partner == nil && len(same) > 0 {
			l.partner, same[0].partner = same[0], l
			waiting[l.text] = same[1:]
		}
	}
}

// pairs lists the lines of a with their partners, and then the lines that only b has.
func pairs(a, b []*line) (list []Pair) {
	for _, l := range a {
		p := Pair{A: l.site}
		if l.partner != nil {
			p.B = l.partner.site
		}
		list = append(list, p)
	}
	for _, l := range b {
		if l.partner == nil {
			list = append(list, Pair{B: l.site})
		}
	}
	return list
}
