package reference

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/hopsim/hopsim/internal/hostvector"
	"github.com/hopsim/hopsim/sim/dtype"
	"github.com/hopsim/hopsim/workloads/spec"
)

// compareStencil picks the accumulator that the dtype calls for.
func (c *comparison) compareStencil(s *spec.Spec, b Box) error {
	c.anyNaN = true
	switch t := c.dtype; {
	case t == dtype.F64:
		return newStencil(c, s, math.Inf(-1)).compare(b)
	case t.IsFloat():
		return newStencil(c, s, float32(math.Inf(-1))).compare(b)
	case t.IsSigned():
		return newStencil(c, s, int64(-1)<<(8*c.size-1)).compare(b)
	}
	return newStencil(c, s, uint64(0)).compare(b)
}

type accumulator interface {
	float32 | float64 | int64 | uint64
}

// A stencil works out one run of an output row at a time, tap by tap.
type stencil[A accumulator] struct {
	*comparison
	axes     []Axis
	taps     []Tap
	boundary spec.Boundary
	reduce   spec.Reduce
	least    A // where a maximum starts

	acc     []A
	counted []A // taps so far, for avg
	// lines has the stretches of input that were read last, and oldest is the next to go.
	lines  [8]line[A]
	oldest int
	from   []int64
	raw    []byte
}

// line is a stretch of one input row, boundary included, that starts at a coordinate.
type line[A accumulator] struct {
	at  []int64
	raw []byte
	// values is empty until a tap needs the raw bytes decoded.
	values []A
}

func newStencil[A accumulator](c *comparison, s *spec.Spec, least A) *stencil[A] {
	rank := len(c.in.Shape)
	return &stencil[A]{comparison: c, axes: Axes(s), taps: Taps(s), boundary: s.Boundary, reduce: s.Reduce, least: least,
		from: make([]int64, rank)}
}

func (s *stencil[A]) inner() Axis { return s.axes[len(s.axes)-1] }

func (s *stencil[A]) compare(b Box) error {
	// A large window gets short runs, so that the context is still polled often.
	span := min(2048, int64(1<<19/max(len(s.taps), 1)))
	length := max(1, span/s.inner().Stride)
	s.acc, s.counted = make([]A, length), make([]A, length)
	s.raw = make([]byte, (2*span+mostBack)*s.size)
	return s.eachRun(b, length, func(at []int64, count int64) {
		acc := s.acc[:count]
		clear(acc)
		clear(s.counted[:count])
		if s.reduce == spec.Max {
			for i := range acc {
				acc[i] = s.least
			}
		}
		for _, tap := range s.taps {
			s.apply(acc, at, tap)
		}
		s.expect(s.finish(acc), at)
	})
}

// apply adds one tap to the run of outputs that starts at a coordinate.
func (s *stencil[A]) apply(acc []A, at []int64, tap Tap) {
	for i, a := range s.axes {
		s.from[i] = at[i]*a.Stride - a.Before + tap.Offset[i]
	}
	stride := s.inner().Stride
	lo, hi := int64(0), int64(len(acc))
	if s.boundary == spec.Skip {
		lo, hi = s.inside(hi)
		if lo >= hi {
			return
		}
	}
	row, first := s.row((int64(len(acc))-1)*stride + 1)
	first += lo * stride
	switch s.reduce {
	case spec.Max:
		keepLarger(acc[lo:hi], s.decoded(row)[first:], int(stride))
	case spec.Avg:
		for i := lo; i < hi; i++ {
			s.counted[i]++
		}
		fallthrough
	default:
		weight := A(tap.Weight)
		if !s.dtype.IsFloat() {
			weight = A(int64(tap.Weight)) // a negative weight wraps in an unsigned sum
		}
		if sums, ok := any(acc[lo:hi]).([]float32); ok && s.dtype == dtype.F32 && stride == 1 {
			addWords(sums, row.raw[4*first:], float32(weight))
		} else {
			addScaled(acc[lo:hi], s.decoded(row)[first:], int(stride), weight)
		}
	}
}

// inside returns the outputs of a run of count, from lo up to but not including hi, whose current tap lies within the
// input. The first output's tap is at s.from.
func (s *stencil[A]) inside(count int64) (lo, hi int64) {
	last := len(s.axes) - 1
	for i, x := range s.from[:last] {
		if x < 0 || x >= s.axes[i].In {
			return 0, 0
		}
	}
	a := s.inner()
	reaching := func(x int64) int64 { return min(count, (max(x-s.from[last], 0)+a.Stride-1)/a.Stride) }
	return reaching(0), reaching(a.In)
}

func addScaled[A accumulator](acc, values []A, stride int, weight A) {
	for i := range acc {
		// The conversion forbids a fused multiply-add.
		acc[i] += A(weight * values[i*stride])
	}
}

// addWords is addScaled for consecutive inputs of type f32, the commonest case, which need no decoding.
func addWords(sums []float32, words []byte, weight float32) {
	const together = len(hostvector.Words{}) / 4
	done := 0
	for ; done+together <= len(sums); done += together {
		hostvector.AddProducts((*[together]float32)(sums[done:done+together]), (*hostvector.Words)(words[4*done:4*(done+together)]), weight)
	}
	for i := done; i < len(sums); i++ {
		sums[i] += float32(weight * math.Float32frombits(binary.LittleEndian.Uint32(words[4*i:])))
	}
}

func keepLarger[A accumulator](acc, values []A, stride int) {
	for i := range acc {
		if x := values[i*stride]; x > acc[i] {
			acc[i] = x
		}
	}
}

// mostBack bounds how far a read starts before the input that it is for.
const mostBack = 16

// row returns a line that has count inputs from s.from on, and the place of the first. It reads ahead, so that
// the taps of a window, and of those in the next rows, share reads.
func (s *stencil[A]) row(count int64) (_ *line[A], first int64) {
	last := len(s.axes) - 1
	for i := range s.lines {
		l := &s.lines[i]
		if l.at == nil {
			break
		}
		if skip := s.from[last] - l.at[last]; skip >= 0 && (skip+count)*s.size <= int64(len(l.raw)) && slices.Equal(s.from[:last], l.at[:last]) {
			return l, skip
		}
	}
	l := &s.lines[s.oldest]
	s.oldest = (s.oldest + 1) % len(s.lines)
	// The next row's taps may begin further back in this one, so it is read from as far back as a window reaches.
	back := min(s.inner().Reach()-1, mostBack)
	n := min(count+s.inner().Reach()-1, int64(len(s.raw))/s.size-back) + back
	s.from[last] -= back
	l.at, l.raw, l.values = append(l.at[:0], s.from...), slices.Grow(l.raw[:0], int(n*s.size))[:n*s.size], l.values[:0]
	s.readPadded(l.raw, s.from)
	return l, back
}

// readPadded reads a run that may extend outside the input, applying the boundary rule, and overwrites at.
func (s *stencil[A]) readPadded(dst []byte, at []int64) {
	clear(dst)
	last := len(at) - 1
	for i, x := range at[:last] {
		var ok bool
		at[i], ok = s.axes[i].Source(x, s.boundary)
		if !ok {
			return
		}
	}
	for x := at[last]; len(dst) > 0; {
		source, ok := s.inner().Source(x, s.boundary)
		at[last] = source
		count := int64(1)
		if ok && source == x {
			count = min(int64(len(dst))/s.size, s.inner().In-x)
		}
		if ok {
			s.load(dst[:count*s.size], at)
		}
		dst, x = dst[count*s.size:], x+count
	}
}

// decoded gives a line's inputs.
func (s *stencil[A]) decoded(l *line[A]) []A {
	if len(l.values) > 0 {
		return l.values
	}
	t := s.dtype
	for element := range slices.Chunk(l.raw, int(s.size)) {
		if bits := t.Load(element); t.IsFloat() {
			l.values = append(l.values, A(t.Float(bits)))
		} else {
			l.values = append(l.values, A(t.Int(bits)))
		}
	}
	return l.values
}

// finish turns accumulators into elements.
func (s *stencil[A]) finish(acc []A) []byte {
	if s.reduce == spec.Avg {
		for i := range acc {
			acc[i] /= max(s.counted[i], 1)
		}
	}
	t, dst := s.dtype, s.raw[:int64(len(acc))*s.size]
	switch {
	case t == dtype.F32:
		for i, x := range acc {
			binary.LittleEndian.PutUint32(dst[4*i:4*i+4], math.Float32bits(float32(x)))
		}
	case t.IsFloat():
		for i, x := range acc {
			t.Store(dst[int64(i)*s.size:], t.FromFloat(float64(x)))
		}
	default:
		for i, x := range acc {
			t.Store(dst[int64(i)*s.size:], uint64(x))
		}
	}
	return dst
}
