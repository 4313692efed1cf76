package search

import (
	"fmt"
	"math/bits"
	"slices"
	"strings"

	"github.com/hopsim/hopsim/internal/intmath"
	"github.com/hopsim/hopsim/smem"
	"github.com/hopsim/hopsim/workloads/spec"
)

// Keys lists what a search may change.
func Keys() []string { return []string{"method", "tile", "swizzle", "pad", "stages", "threads"} }

// The sizes of the tiles in a space.
const (
	leastTileElements = 128
	mostTileBytes     = 64 << 10
	leastRowBytes     = 16
	mostExtent        = 256 // of a box, and here of every axis but the innermost
)

// Layout is how a shared tile keeps its columns out of one bank.
type Layout struct {
	Swizzle smem.Swizzle
	Pad     int
}

// Space is a cross product, of which many points are illegal.
type Space struct {
	Methods []spec.Method
	Tiles   [][]int
	Layouts []Layout
	Stages  []int
	Threads []int
}

// Point has an index into each list of a Space.
type Point struct{ method, tile, layout, stages, threads int }

// Alike reports whether two points differ in no more than their layout.
func (p Point) Alike(q Point) bool {
	q.layout = p.layout
	return p == q
}

// NewSpace gives the space around a resolved spec, whose own values it includes. The keys in keep have no others.
func NewSpace(s *spec.Spec, keep []string) *Space {
	space := &Space{
		Methods: choices(keep, "method", s.Method, spec.TMA, spec.Bulk, spec.CpAsync, spec.LdSt, spec.Direct),
		Tiles:   [][]int{s.Tile},
		Stages:  choices(keep, "stages", s.Stages, 1, 2, 3, 4, 6, 8, 12, 16),
		Threads: choices(keep, "threads", s.Threads, 32, 64, 128, 256, 512, 1024),
	}
	if !slices.Contains(keep, "stages") {
		space.Stages = slices.DeleteFunc(space.Stages, func(n int) bool { return n != s.Stages && n > space.mostStages(s.Kind) })
	}
	slices.Sort(space.Stages)
	slices.Sort(space.Threads)
	if !slices.Contains(keep, "tile") {
		space.Tiles = tiles(s)
		if space.tileIndex(s.Tile) < 0 {
			space.Tiles = append(space.Tiles, s.Tile)
		}
	}
	swizzles := choices(keep, "swizzle", *s.Swizzle, smem.SwizzleNone, smem.Swizzle128B, smem.Swizzle64B, smem.Swizzle32B)
	pads := choices(keep, "pad", *s.Pad, 0, 1, 2, 4, 8, 16)
	if !space.has(spec.TMA, spec.CpAsync, spec.LdSt) {
		swizzles = swizzles[:1]
	}
	if !space.has(spec.Bulk, spec.CpAsync, spec.LdSt) {
		pads = pads[:1]
	}
	for _, swizzle := range swizzles {
		for _, pad := range pads {
			// A swizzle and padding do one job, so they are tried apart unless the spec asks for both.
			if l := (Layout{swizzle, pad}); swizzle == swizzles[0] || pad == pads[0] || l == (Layout{*s.Swizzle, *s.Pad}) {
				space.Layouts = append(space.Layouts, l)
			}
		}
	}
	return space
}

func (sp *Space) has(methods ...spec.Method) bool {
	return slices.ContainsFunc(methods, func(m spec.Method) bool { return slices.Contains(sp.Methods, m) })
}

// mostStages is the most stages worth trying. A copy by the TMA unit has an SM to itself, and so gains from the most.
func (sp *Space) mostStages(kind spec.Kind) int {
	switch {
	case (kind == spec.Copy || kind == spec.Broadcast) && sp.has(spec.TMA, spec.Bulk):
		return 16
	case sp.has(spec.TMA, spec.CpAsync):
		return 4
	}
	return 1
}

func choices[T comparable](keep []string, key string, own T, usual ...T) []T {
	switch {
	case slices.Contains(keep, key):
		return []T{own}
	case slices.Contains(usual, own):
		return usual
	}
	return append(usual, own)
}

// tiles lists shapes whose extents are powers of two, and no larger than it takes to cover the tensor.
// An outer axis along which tiles share no input is cut only once the axes inside it are whole.
func tiles(s *spec.Spec) [][]int {
	shape, size := s.Tensor.Shape, s.Tensor.DType.Size()
	inner := len(shape) - 1
	covering := func(d int) int { return 1 << bits.Len64(uint64(shape[d]-1)) }
	var all [][]int
	var extend func(tail []int, elements int)
	extend = func(tail []int, elements int) {
		d := inner - len(tail)
		if d < 0 {
			all = append(all, tail)
			return
		}
		least, most := 1, min(covering(d), mostExtent)
		if d == inner {
			least = leastRowBytes / size
			most = max(covering(d), least)
		} else if d < inner-1 && !slices.Contains(s.Axes, d) && !slices.Contains(s.Axes, d+1) && tail[0] < min(covering(d+1), mostExtent) {
			most = 1
		}
		for n := least; n <= most && n*elements*size <= mostTileBytes; n *= 2 {
			extend(append([]int{n}, tail...), n*elements)
		}
	}
	extend(nil, 1)
	largest := 0
	for _, tile := range all {
		largest = max(largest, intmath.Product(tile))
	}
	return slices.DeleteFunc(all, func(tile []int) bool { return intmath.Product(tile) < min(leastTileElements, largest) })
}

func (sp *Space) tileIndex(tile []int) int {
	return slices.IndexFunc(sp.Tiles, func(other []int) bool { return slices.Equal(tile, other) })
}

// Len is the number of points.
func (sp *Space) Len() int {
	return len(sp.Methods) * len(sp.Tiles) * len(sp.Layouts) * len(sp.Stages) * len(sp.Threads)
}

// At returns a copy of s with the keys of a point.
func (sp *Space) At(s *spec.Spec, p Point) *spec.Spec {
	s, l := s.Clone(), sp.Layouts[p.layout]
	s.Method, s.Tile, s.Swizzle, s.Pad = sp.Methods[p.method], slices.Clone(sp.Tiles[p.tile]), &l.Swizzle, &l.Pad
	s.Stages, s.Threads = sp.Stages[p.stages], sp.Threads[p.threads]
	return s
}

// PointOf finds the resolved spec that the space was made from.
func (sp *Space) PointOf(s *spec.Spec) Point {
	return Point{
		slices.Index(sp.Methods, s.Method), sp.tileIndex(s.Tile), slices.Index(sp.Layouts, Layout{*s.Swizzle, *s.Pad}),
		slices.Index(sp.Stages, s.Stages), slices.Index(sp.Threads, s.Threads),
	}
}

// Vary gives the options for a sweep of the whole space.
func (sp *Space) Vary() []string {
	return []string{
		option("method", sp.Methods, func(m spec.Method) any { return m }),
		option("tile", sp.Tiles, func(tile []int) any { return strings.ReplaceAll(fmt.Sprint(tile), " ", ",") }),
		option("swizzle+pad", sp.Layouts, func(l Layout) any { return fmt.Sprintf("%v+%d", l.Swizzle, l.Pad) }),
		option("stages", sp.Stages, func(n int) any { return n }),
		option("threads", sp.Threads, func(n int) any { return n }),
	}
}

func option[T any](path string, values []T, text func(T) any) string {
	var list []string
	for _, v := range values {
		list = append(list, fmt.Sprint(text(v)))
	}
	return path + "=" + strings.Join(list, ",")
}
