package reference

import (
	"encoding/binary"
	"math"
	"slices"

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
	at     []int64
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
	values := s.row((int64(len(acc))-1)*stride + 1)[lo*stride:]
	switch s.reduce {
	case spec.Max:
		keepLarger(acc[lo:hi], values, int(stride))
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
		addScaled(acc[lo:hi], values, int(stride), weight)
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
	// The conversions forbid a fused multiply-add.
	done := 0
	for ; stride == 1 && done+8 <= len(acc); done += 8 {
		a, x := (*[8]A)(acc[done:done+8]), (*[8]A)(values[done:done+8])
		a[0], a[1], a[2], a[3] = a[0]+A(weight*x[0]), a[1]+A(weight*x[1]), a[2]+A(weight*x[2]), a[3]+A(weight*x[3])
		a[4], a[5], a[6], a[7] = a[4]+A(weight*x[4]), a[5]+A(weight*x[5]), a[6]+A(weight*x[6]), a[7]+A(weight*x[7])
	}
	for i := done; i < len(acc); i++ {
		acc[i] += A(weight * values[i*stride])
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

// row returns at least count inputs from s.from on. It reads ahead, so that
// the taps of a window, and of those in the next rows, share reads.
func (s *stencil[A]) row(count int64) []A {
	last := len(s.axes) - 1
	for _, l := range &s.lines {
		if l.at == nil {
			break
		}
		if skip := s.from[last] - l.at[last]; skip >= 0 && skip+count <= int64(len(l.values)) && slices.Equal(s.from[:last], l.at[:last]) {
			return l.values[skip:]
		}
	}
	l := &s.lines[s.oldest]
	s.oldest = (s.oldest + 1) % len(s.lines)
	// The next row's taps may begin further back in this one, so it is read from as far back as a window reaches.
	back := min(s.inner().Reach()-1, mostBack)
	n := min(count+s.inner().Reach()-1, int64(len(s.raw))/s.size-back) + back
	s.from[last] -= back
	l.at, l.values = append(l.at[:0], s.from...), slices.Grow(l.values[:0], int(n))[:n]
	raw := s.raw[:n*s.size]
	s.readPadded(raw, s.from)
	s.decode(l.values, raw)
	return l.values[back:]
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

func (s *stencil[A]) decode(dst []A, src []byte) {
	t := s.dtype
	switch {
	case t == dtype.F32:
		done := 0
		for ; done+8 <= len(dst); done += 8 {
			x, words := (*[8]A)(dst[done:done+8]), (*[32]byte)(src[4*done:4*done+32])
			at := func(i int) A { return A(math.Float32frombits(binary.LittleEndian.Uint32(words[4*i:]))) }
			x[0], x[1], x[2], x[3], x[4], x[5], x[6], x[7] = at(0), at(1), at(2), at(3), at(4), at(5), at(6), at(7)
		}
		for i := done; i < len(dst); i++ {
			dst[i] = A(math.Float32frombits(binary.LittleEndian.Uint32(src[4*i:])))
		}
	case t.IsFloat():
		for i := range dst {
			dst[i] = A(t.Float(t.Load(src[int64(i)*s.size:])))
		}
	default:
		for i := range dst {
			dst[i] = A(t.Int(t.Load(src[int64(i)*s.size:])))
		}
	}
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
