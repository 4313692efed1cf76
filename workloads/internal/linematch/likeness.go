package linematch

import (
	"regexp"
	"slices"
	"strings"

	"github.com/hopsim/hopsim/internal/analysis"
	"github.com/hopsim/hopsim/sm90"
)

// A line is a site, prepared for comparing.
type line struct {
	site *sm90.SiteCounts
	// text leaves out spaces and a trailing comment. It is empty if the source was not found.
	text string
	// words are its names, numbers and signs, sorted.
	words []string
	// survives is set if the other version has a line with the same text.
	survives bool
	partner  *line
}

func newLines(a, b []sm90.SiteCounts) (linesA, linesB []*line) {
	word := regexp.MustCompile(`\w+|[^\s()\[\],;.]`)
	prepare := func(sites []sm90.SiteCounts) (lines []*line, texts map[string]bool) {
		texts = map[string]bool{}
		for i := range sites {
			code, _, _ := strings.Cut(sites[i].Text, "//")
			l := &line{site: &sites[i], text: strings.Join(strings.Fields(code), ""), words: word.FindAllString(code, -1)}
			slices.Sort(l.words)
			lines, texts[l.text] = append(lines, l), true
		}
		return lines, texts
	}
	linesA, textsA := prepare(a)
	linesB, textsB := prepare(b)
	for _, l := range slices.Concat(linesA, linesB) {
		l.survives = textsA[l.text] && textsB[l.text]
	}
	return linesA, linesB
}

// leastLikeness is the share of their words that two lines must have in common, for one to be an edit of the other.
const leastLikeness = 0.5

// likeness runs from 0, for lines that must not be paired, to 1 for the same text.
func likeness(a, b *line) float32 {
	switch {
	case a.text == "" || b.text == "":
		return likenessOfCounters(a.site, b.site)
	case a.text == b.text:
		return 1
	case a.survives || b.survives:
		return 0
	}
	share := float32(2*inCommon(a.words, b.words)) / float32(max(len(a.words)+len(b.words), 1))
	if share < leastLikeness {
		return 0
	}
	return share
}

// inCommon counts the words that two sorted lists share.
func inCommon(a, b []string) (n int) {
	for len(a) > 0 && len(b) > 0 {
		switch strings.Compare(a[0], b[0]) {
		case -1:
			a = a[1:]
		case 1:
			b = b[1:]
		default:
			n, a, b = n+1, a[1:], b[1:]
		}
	}
	return n
}

// likenessOfCounters judges lines that have no text. They must use the same kinds of memory. Equal numbers of
// instructions speak for them, and so, less, does the same line number.
func likenessOfCounters(a, b *sm90.SiteCounts) float32 {
	if uses(a) != uses(b) {
		return 0
	}
	like := float32(leastLikeness)
	if a.Instructions == b.Instructions {
		like += 0.25
	}
	if a.Line == b.Line {
		like += 0.125
	}
	return like
}

func uses(s *sm90.SiteCounts) [4]bool {
	return [4]bool{
		analysis.TotalShared(s.Shared).Requests > 0, analysis.TotalGlobal(s.Global).Requests > 0,
		s.TMA != sm90.TMACounts{}, s.Tensor.FLOPs > 0,
	}
}
