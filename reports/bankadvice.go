package reports

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/hopsim/hopsim/internal/analysis"
	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/smem"
	"github.com/hopsim/hopsim/workloads"
	"github.com/hopsim/hopsim/workloads/spec"
)

// bankAdvice words the remedies for a line's bank conflicts, in paragraphs, as changes that the kernel's author can make.
func bankAdvice(r *workloads.Result, s *sm90.SiteCounts) []string {
	if a := s.Worst; a.Wavefronts <= a.Ideal || a.Lanes == 0 {
		return nil
	}
	if s.Shared == (sm90.SharedCounts{}) {
		return nil // No kernel made this access. It is from hopsim banks, whose own search has tried every request.
	}
	if strings.HasSuffix(s.File, ".py") {
		return []string{"Triton lays out shared memory itself, so there is no array to pad. Other block shapes, or another num_warps, give other layouts: run those and compare."}
	}
	if isBuiltIn(r) {
		return []string{specAdvice(r, s)}
	}
	found := analysis.RemediesFor(&r.Result, s, 0)
	name := cmp.Or(when(found.Variable.Name != "", `"`+clip(found.Variable.Name, 60)+`"`), "the array")
	switch {
	case found.Box != nil && !found.Variable.Dynamic:
		return []string{"TMA copies " + name + ", and cannot pad it. " + boxAdvice(found)}
	case len(found.List) == 0:
		return []string{"No padding or swizzle of " + name + " was found to remove these conflicts. " + changeLanes +
			" If the indices come from data, as in a histogram, some conflicts will remain."}
	}
	var advice []string
	for i, remedy := range found.List {
		verb, how := "Swizzle", remedy.Swizzle
		if remedy.Kind == "padding" {
			verb, how = "Pad", fmt.Sprintf("%s after every %d", plural(remedy.PadElements, "element"), remedy.RowElements)
		}
		if i > 0 {
			verb = "Or " + strings.ToLower(verb)
		}
		advice = append(advice, fmt.Sprintf("%s %s with %s, so that element i moves to %s. %s", verb, name, how, remedy.Index, conflictsLeft(remedy)))
	}
	return append(advice, join(" ",
		fmt.Sprintf("Elements count as %s here. Tried on the worst request of each line that uses %s (%s).", plural(found.ElementBytes, "byte"), name, plural(found.Lines, "line")),
		when(found.Box != nil || r.Tensor != nil && r.Tensor.Wgmmas > 0, "Bytes that TMA copies or wgmma reads can take only the swizzles of those.")))
}

const changeLanes = "Change which lane takes which element, so that lanes that are served together use different banks."

func conflictsLeft(r smem.Remedy) string {
	if r.Conflicts > 0 {
		return "That leaves fewer conflicts."
	}
	return "That leaves no conflicts."
}

// specAdvice is for a built-in kind, whose tile only the spec's keys can change.
func specAdvice(r *workloads.Result, s *sm90.SiteCounts) string {
	const tune = "hopsim tune searches for the fastest tile, swizzle and pad."
	if r.Spec.Method == spec.TMA {
		return "TMA cannot pad a tile, so only its swizzle or its shape can help. " + tune
	}
	tile, ok := specTile(r)
	found := analysis.RemediesFor(&r.Result, s, tile.rowBytes+tile.padBytes)
	for _, remedy := range found.List {
		if !ok || tile.swizzle != smem.SwizzleNone || remedy.Kind != "padding" {
			continue
		}
		if bytes, element := tile.padBytes+remedy.PadElements*found.ElementBytes, r.Spec.Tensor.DType.Size(); bytes%element == 0 {
			return fmt.Sprintf("Pad the tile's rows, with --set pad=%d. %s", bytes/element, conflictsLeft(remedy))
		}
	}
	return "Try another pad or swizzle. " + tune
}

// boxAdvice is for a variable that a tensor map lays out. A swizzle suits a box whose rows are as long as its span.
func boxAdvice(found analysis.BankRemedies) string {
	tile := boxTile(found.Box)
	if tile.swizzle != smem.SwizzleNone {
		return "It has the " + tile.swizzle.String() + " swizzle already, which moves whole 16-byte chunks. " + changeLanes
	}
	for _, swizzle := range []smem.Swizzle{smem.Swizzle32B, smem.Swizzle64B, smem.Swizzle128B} {
		if swizzle.SpanBytes() == tile.rowBytes {
			return fmt.Sprintf("Give its tensor map the %v swizzle, align it to %d bytes, and find byte b at b ^ ((b >> 3) & %d). "+
				"That spreads a column over the banks, in 16-byte chunks.", swizzle, swizzle.PeriodBytes(), swizzle.SpanBytes()-chunkBytes)
		}
	}
	return "Make the rows of its box 32, 64 or 128 bytes long, and give its tensor map the swizzle of that size. Or make them an odd number of 16-byte chunks."
}
