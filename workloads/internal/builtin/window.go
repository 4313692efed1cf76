package builtin

import (
	"cmp"
	"maps"
	"math"
	"math/bits"
	"slices"

	"github.com/hopsim/hopsim/internal/intmath"
	"github.com/hopsim/hopsim/workloads/spec"
)

// window is a stencil's geometry on every axis of the tensor.
type window struct {
	size, stride, dilation, before coord
	// reach is the extent of the input from the first tap of an output to its last.
	reach coord
	taps  int64
	// loads is what a thread reads for its vector of outputs, in row-major order, each loadVector elements wide.
	loads      []tapLoad
	loadVector int
}

func (w *window) isStrided() bool { return w.stride != coord{1, 1, 1, 1, 1} }

// tapLoad is one load of a thread, at an offset from the first tap of its first output.
type tapLoad struct {
	offset coord
	uses   []tapUse
	// firstOutput is the lowest output among the uses.
	firstOutput int
}

// tapUse adds one element of a load to one of a thread's outputs.
type tapUse struct {
	element, output int
	weight          float64
}

func (p *Plan) planWindow() error {
	if p.Spec.Kind != spec.Stencil {
		return nil
	}
	p.window = &window{}
	for _, step := range []func() error{p.planAxes, p.planPadding, p.planReduction, p.planLoads} {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

func (p *Plan) planAxes() error {
	s, w := p.Spec, p.window
	if s.Axes == nil {
		s.Axes = []int{0, 1, 2, 3, 4}[:p.rank]
	}
	for i, axis := range s.Axes {
		if axis < 0 && axis >= -p.rank {
			axis += p.rank
		}
		s.Axes[i] = axis
		if axis < 0 || axis >= p.rank || slices.Contains(s.Axes[:i], axis) {
			return s.Errorf("axes", "axes %v must be different axes of the tensor, from 0 to %d", s.Axes, p.inner)
		}
	}
	if s.Window == nil && s.Weights != nil {
		if len(s.Weights.Shape) != len(s.Axes) {
			return s.Errorf("weights", "weights are nested %d deep, but the stencil has %d axes, %v; nest them alike, or set axes", len(s.Weights.Shape), len(s.Axes), s.Axes)
		}
		s.Window = slices.Clone(s.Weights.Shape)
	}
	for _, key := range []struct {
		name      string
		values    *[]int
		to        *coord
		otherwise int
	}{{"window", &s.Window, &w.size, 3}, {"stride", &s.Stride, &w.stride, 1}, {"dilation", &s.Dilation, &w.dilation, 1}} {
		if *key.values == nil {
			*key.values = slices.Repeat([]int{key.otherwise}, len(s.Axes))
		}
		if len(*key.values) != len(s.Axes) {
			return s.Errorf(key.name, "%s %v needs one entry for each of axes %v; add entries, or set axes", key.name, *key.values, s.Axes)
		}
		*key.to = coord{1, 1, 1, 1, 1}
		for i, n := range *key.values {
			key.to[s.Axes[i]] = int64(n)
		}
	}
	w.taps = cappedProduct(w.size[:]...)
	if w.taps > maxTaps {
		return s.Errorf("window", "window %v has more than the limit of %d taps", s.Window, maxTaps)
	}
	for d := range p.rank {
		w.reach[d] = w.dilation[d]*(w.size[d]-1) + 1
	}
	return nil
}

// planPadding makes the padding explicit and works out the shape of the output.
func (p *Plan) planPadding() error {
	s, w := p.Spec, p.window
	given := *cmp.Or(s.Padding, &spec.Padding{})
	if given.Explicit != nil && len(given.Explicit) != len(s.Axes) {
		return s.Errorf("padding", "padding needs one [before, after] for each of axes %v, and has %d", s.Axes, len(given.Explicit))
	}
	s.Padding = &spec.Padding{Explicit: make([][2]int, len(s.Axes))}
	for i, d := range s.Axes {
		n, pad := p.In.Shape[d], &s.Padding.Explicit[i]
		if given.Explicit != nil {
			*pad = given.Explicit[i]
		} else if !given.Valid {
			total := int(max(0, (intmath.CeilDiv(n, w.stride[d])-1)*w.stride[d]+w.reach[d]-n))
			*pad = [2]int{total / 2, total - total/2}
		}
		padded := n + int64(pad[0]+pad[1])
		if padded < w.reach[d] {
			return s.Errorf("window", "on axis %d the window spans %d elements, but the padded input has only %d; use a smaller window, or padding: same", d, w.reach[d], padded)
		}
		w.before[d], p.domain[d] = int64(pad[0]), (padded-w.reach[d])/w.stride[d]+1
	}
	return nil
}

func (p *Plan) planReduction() error {
	s := p.Spec
	s.Boundary, s.Reduce = cmp.Or(s.Boundary, spec.Zero), cmp.Or(s.Reduce, spec.Sum)
	switch {
	case s.Weights == nil && s.Reduce == spec.Sum:
		s.Weights = &spec.Weights{Shape: slices.Clone(s.Window), Values: slices.Repeat([]float64{1}, int(p.window.taps))}
	case s.Weights == nil:
		return nil
	case s.Reduce != spec.Sum:
		return s.Errorf("weights", "reduce: %s takes no weights; leave them out, or use reduce: sum", s.Reduce)
	case !slices.Equal(s.Weights.Shape, s.Window) || int64(len(s.Weights.Values)) != p.window.taps:
		return s.Errorf("weights", "weights have shape %v, but the window is %v; nest them like the window", s.Weights.Shape, s.Window)
	}
	for _, x := range s.Weights.Values {
		if !p.In.DType.IsFloat() && (x != math.Trunc(x) || math.Abs(x) > 1<<53) {
			return s.Errorf("weights", "weight %v does not suit %v; use whole numbers up to 2^53, or a float dtype", x, p.In.DType)
		}
	}
	return nil
}

// planLoads lists the loads of one thread. Outputs that read the same input share a load.
func (p *Plan) planLoads() error {
	s, w := p.Spec, p.window
	s.Vector = cmp.Or(s.Vector, 1)
	if most := maxVectorBytes / int(p.elementBytes); s.Vector > most || bits.OnesCount(uint(s.Vector)) != 1 {
		return s.Errorf("vector", "vector is elements per thread; for %v it must be a power of two up to %d, not %d", p.In.DType, most, s.Vector)
	}
	w.loadVector = 1
	if key, _ := p.misalignment(int64(s.Vector) * p.elementBytes); key == "" && !slices.Contains(s.Axes, p.inner) && p.domain[p.inner]%int64(s.Vector) == 0 {
		w.loadVector = s.Vector
	}
	uses := map[coord][]tapUse{}
	for output := range s.Vector {
		for tap := range w.taps {
			weight := 1.0
			if s.Weights != nil {
				weight = s.Weights.Values[tap]
			}
			if weight != 0 {
				offset, element := p.tapOffset(tap), output%w.loadVector
				offset[p.inner] += int64(output-element) * w.stride[p.inner]
				uses[offset] = append(uses[offset], tapUse{element, output, weight})
			}
		}
	}
	for _, offset := range slices.SortedFunc(maps.Keys(uses), func(a, b coord) int { return slices.Compare(a[:], b[:]) }) {
		w.loads = append(w.loads, tapLoad{offset, uses[offset], uses[offset][0].output})
	}
	return nil
}

// tapOffset locates a tap, numbered as the weights are, relative to the first.
func (p *Plan) tapOffset(tap int64) (offset coord) {
	w := p.window
	for _, d := range slices.Backward(p.Spec.Axes) {
		offset[d], tap = tap%w.size[d]*w.dilation[d], tap/w.size[d]
	}
	return offset
}

// remaps reports whether a tap outside the input reads some element inside it.
func (p *Plan) remaps() bool { return p.Spec.Boundary == spec.Clamp || p.Spec.Boundary == spec.Wrap }

// firstTap is the input element that an output's window starts at.
func (p *Plan) firstTap(output coord) coord {
	for d := range p.rank {
		output[d] = output[d]*p.window.stride[d] - p.window.before[d]
	}
	return output
}

// span is the extent of the input that a box of outputs reads.
func (p *Plan) span(outputs coord) coord {
	for d := range p.rank {
		outputs[d] = (outputs[d]-1)*p.window.stride[d] + p.window.reach[d]
	}
	return outputs
}

// boxOrigin is where the box of the tile at origin starts in the input. For a stencil that is the first tap, moved back
// along the row until the fetch's vectors are aligned.
func (p *Plan) boxOrigin(origin coord) coord {
	if p.window != nil {
		origin = p.firstTap(origin)
		origin[p.inner] -= intmath.Mod(origin[p.inner], p.vector)
	}
	return origin
}

// stencilBox is the shape that holds the span of any tile from an aligned origin.
func (p *Plan) stencilBox() coord {
	var shift int64
	for i := range min(p.vector, intmath.CeilDiv(p.domain[p.inner], p.tile[p.inner])) {
		var origin coord
		origin[p.inner] = i * p.tile[p.inner]
		shift = max(shift, intmath.Mod(p.firstTap(origin)[p.inner], p.vector))
	}
	box := p.span(p.tile)
	box[p.inner] = intmath.RoundUp(box[p.inner]+shift, p.vector)
	return box
}

// Halo splits the bytes of a staged stencil's box into the tile's own share of the input, the overlap
// with its neighbours, and what alignment adds. The box is nil for any other workload.
func (p *Plan) Halo() (box []int, ownBytes, overlapBytes, alignmentBytes int64) {
	if p.window == nil || p.Spec.Method == spec.Direct {
		return nil, 0, 0, 0
	}
	var own coord
	span := p.span(p.tile)
	for d := range p.rank {
		box, own[d] = append(box, int(p.box[d])), min(span[d], p.tile[d]*p.window.stride[d])
	}
	return box, p.bytesOf(own), p.bytesOf(span) - p.bytesOf(own), p.bytesOf(p.box) - p.bytesOf(span)
}
