// Package reference compares a built-in kernel's output with the plain definition of its kind. It knows nothing of
// tiles, threads or shared memory. It is not for users.
package reference

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"math"
	"math/bits"
	"slices"
	"sync"

	"github.com/hopsim/hopsim/sim/dtype"
	"github.com/hopsim/hopsim/workloads/spec"
)

// Tensor is a buffer to read. Shape and Strides are in elements, outermost first.
type Tensor struct {
	Shape, Strides []int64
	// Read fills dst from an offset into the buffer. Several goroutines call it at once.
	Read func(dst []byte, byteOffset int64)
}

// Box is a part of a tensor, from Lo up to but not including Hi.
type Box struct{ Lo, Hi []int64 }

// Compare counts the elements of out that hold what the resolved spec s makes
// of in, and describes the first that does not. It needs a few MiB whatever
// the tensors' size, and fails only if ctx ends or out has the wrong shape.
// Given boxes, of out for a stencil and otherwise of in, it looks only at those.
func Compare(ctx context.Context, s *spec.Spec, in, out Tensor, boxes ...Box) (right, total int64, firstWrong string, err error) {
	var want []int64
	var compare func(*comparison, Box) error
	whole := Box{make([]int64, len(in.Shape)), in.Shape}
	switch s.Kind {
	case spec.Copy:
		want, compare = in.Shape, (*comparison).copies
	case spec.Broadcast:
		want, compare = append([]int64{int64(bits.OnesCount(uint(*s.Mask)))}, in.Shape...), (*comparison).copies
	case spec.Transpose:
		want, compare = []int64{in.Shape[1], in.Shape[0]}, (*comparison).transpose
	case spec.Stencil:
		for _, a := range Axes(s) {
			want = append(want, a.Out)
		}
		whole.Hi, compare = want, func(c *comparison, b Box) error { return c.compareStencil(s, b) }
	default:
		return 0, 0, "", fmt.Errorf("kind %s has no reference output", s.Kind)
	}
	if !slices.Equal(out.Shape, want) {
		return 0, 0, "", fmt.Errorf("the output has shape %v, but a %s of %v gives %v", out.Shape, s.Kind, in.Shape, want)
	}
	if boxes == nil {
		boxes = []Box{whole}
	}
	var all [parts]comparison
	var errs [parts]error
	var group sync.WaitGroup
	for i := range all {
		t := s.Tensor.DType
		all[i] = comparison{ctx: ctx, part: i, in: in, out: out, dtype: t, size: int64(t.Size()), roundsTF32: t == dtype.TF32 && s.Method == spec.TMA}
		group.Go(func() {
			for _, b := range boxes {
				errs[i] = compare(&all[i], b)
				if errs[i] != nil {
					return
				}
			}
		})
	}
	group.Wait()
	if err := cmp.Or(errs[:]...); err != nil {
		return 0, 0, "", err
	}
	var firstAt []int64
	for i := range all {
		c := &all[i]
		right, total = right+c.total-c.wrong, total+c.total
		if c.firstAt != nil && (firstAt == nil || slices.Compare(c.firstAt, firstAt) < 0) {
			firstAt, firstWrong = c.firstAt, c.firstWrong
		}
	}
	return right, total, firstWrong, nil
}

// parts is the number of goroutines among which Compare divides its work.
const parts = 4

// runBytes is the most of a row that is handled at once; it keeps both sides in cache.
const runBytes = 32 << 10

// A comparison counts the right and wrong elements of out. It works on runs: consecutive elements of one row.
type comparison struct {
	ctx        context.Context
	part       int // it takes every parts-th turn, from this one on
	runs       int // so far, its own and the others'
	in, out    Tensor
	dtype      dtype.Type
	size       int64 // bytes per element
	roundsTF32 bool  // in is read through a tensor map of type tf32
	anyNaN     bool  // results are computed, so one NaN is as good as another

	got          [runBytes]byte
	total, wrong int64
	firstAt      []int64
	firstWrong   string
}

// readRun fills dst with the elements of t that start at coordinate at and run along a row.
func (c *comparison) readRun(t Tensor, dst []byte, at []int64) {
	var offset int64
	for i, x := range at {
		offset += x * t.Strides[i] * c.size
	}
	step := t.Strides[len(at)-1] * c.size
	if step == c.size {
		t.Read(dst, offset)
		return
	}
	for element := range slices.Chunk(dst, int(c.size)) {
		t.Read(element, offset)
		offset += step
	}
}

// load reads a run of in as the kernel's loads deliver it.
func (c *comparison) load(dst []byte, at []int64) {
	c.readRun(c.in, dst, at)
	if !c.roundsTF32 {
		return
	}
	for element := range slices.Chunk(dst, 4) {
		const exponent, unit = 0xFF << 23, 1 << 13
		if u := c.dtype.Load(element); u&exponent != exponent {
			if rest := u % unit; rest > unit/2 || rest == unit/2 && u&unit != 0 {
				u += unit
			}
			c.dtype.Store(element, u-u%unit)
		}
	}
}

// expect tallies the run of out that starts at a coordinate.
func (c *comparison) expect(want []byte, at []int64) {
	got := c.got[:len(want)]
	c.readRun(c.out, got, at)
	count := int64(len(want)) / c.size
	c.total += count
	if bytes.Equal(got, want) {
		return
	}
	first := true
	for i := range count {
		g, w := c.dtype.Load(got[i*c.size:]), c.dtype.Load(want[i*c.size:])
		if g == w || c.anyNaN && math.IsNaN(c.dtype.Float(g)) && math.IsNaN(c.dtype.Float(w)) {
			continue
		}
		c.wrong++
		if first {
			c.describe(at, i, g, w)
			first = false
		}
	}
}

// describe records a wrong element if it is the first so far in row-major order.
func (c *comparison) describe(run []int64, i int64, got, want uint64) {
	at := slices.Clone(run)
	at[len(at)-1] += i
	if c.firstAt == nil || slices.Compare(at, c.firstAt) < 0 {
		c.firstAt = at
		index := bytes.ReplaceAll(fmt.Append(nil, at), []byte(" "), []byte(", "))
		c.firstWrong = fmt.Sprintf("out%s is %s, expected %s", index, c.format(got), c.format(want))
	}
}

func (c *comparison) format(element uint64) string {
	switch {
	case c.dtype.IsFloat():
		return fmt.Sprintf("%.9g (0x%0*x)", c.dtype.Float(element), 2*c.size, element)
	case c.dtype.IsSigned():
		return fmt.Sprint(c.dtype.Int(element))
	}
	return fmt.Sprint(element)
}

// eachRun visits its part of a box in row-major order, in runs of up to length elements, until the context ends.
func (c *comparison) eachRun(b Box, length int64, visit func(at []int64, count int64)) error {
	at, last := slices.Clone(b.Lo), len(b.Lo)-1
	// A turn is several runs, so that a stencil meets the rows of its input again.
	const runsInTurn = 32
	for ; at[0] < b.Hi[0]; c.runs++ {
		if err := c.ctx.Err(); err != nil {
			return err
		}
		if c.runs/runsInTurn%parts == c.part {
			visit(at, min(length, b.Hi[last]-at[last]))
		}
		at[last] += length
		for i := last; i > 0 && at[i] >= b.Hi[i]; i-- {
			at[i] = b.Lo[i]
			at[i-1]++
		}
	}
	return nil
}
