// Package layout provides CuTe's shape:stride layouts, their algebra and swizzles, and a tile tensor built on them.
// Users call it to evaluate layouts as `hopsim layout` does, and to address tiles in a kernel written in Go.
//
// A layout maps a coordinate to an offset: the sum of coordinate times stride over its leaves. As in CuTe, and unlike a
// spec, the leftmost mode varies fastest. The definitions follow "CuTe Layout Algebra" in NVIDIA's CUTLASS.
package layout

import (
	"errors"
	"fmt"
	"math"
	"math/bits"
	"slices"
	"strconv"
	"strings"
)

// MaxSize bounds the size, the cosize and every stride of a layout that Parse
// or the algebra returns, so that its offsets cannot overflow.
const MaxSize = 1 << 60

// Layout is an immutable shape and stride with the same nesting. The zero
// Layout is 1:0.
type Layout struct {
	last  int64    // a leaf's highest coordinate: its extent less one
	step  int64    // a leaf's stride
	modes []Layout // nil in a leaf
}

func leaf(extent, stride int64) Layout { return Layout{last: extent - 1, step: stride} }

// nest makes each layout one mode of a new one.
func nest(modes ...Layout) Layout {
	if len(modes) == 0 {
		return Layout{}
	}
	return Layout{modes: modes}
}

// New returns the flat layout with one mode per extent. It panics if shape and
// stride differ in length.
func New(shape, stride []int64) Layout {
	if len(shape) != len(stride) {
		panic(fmt.Sprintf("layout.New: %d extents but %d strides", len(shape), len(stride)))
	}
	modes := make([]Layout, len(shape))
	for i := range modes {
		modes[i] = leaf(shape[i], stride[i])
	}
	return nest(modes...)
}

// RowMajor returns the dense layout whose last mode has stride 1.
func RowMajor(shape ...int64) Layout {
	modes := make([]Layout, len(shape))
	stride := int64(1)
	for i, extent := range slices.Backward(shape) {
		modes[i] = leaf(extent, stride)
		stride = saturatingMul(stride, extent)
	}
	return nest(modes...)
}

// ColumnMajor returns the dense layout whose first mode has stride 1.
func ColumnMajor(shape ...int64) Layout {
	l := New(shape, shape)
	l.pack(1)
	return l
}

// pack gives a layout under construction column-major strides that start at
// stride, and returns the stride that would come next.
func (l *Layout) pack(stride int64) int64 {
	if l.modes == nil {
		l.step = stride
		return saturatingMul(stride, l.Size())
	}
	for i := range l.modes {
		stride = l.modes[i].pack(stride)
	}
	return stride
}

// Rank is the number of top-level modes.
func (l Layout) Rank() int { return max(1, len(l.modes)) }

// Mode returns top-level mode i, which must be below Rank. A layout with an
// integer shape is its own mode 0.
func (l Layout) Mode(i int) Layout {
	if l.modes == nil && i == 0 {
		return l
	}
	return l.modes[i]
}

// topModes returns the top-level modes in a slice that the caller may change.
func (l Layout) topModes() []Layout {
	if l.modes == nil {
		return []Layout{l}
	}
	return slices.Clone(l.modes)
}

// Size is the number of coordinates: the product of the shape.
func (l Layout) Size() int64 {
	size := l.last + 1
	for _, m := range l.modes {
		size = saturatingMul(size, m.Size())
	}
	return size
}

// Cosize is the length of the range from the lowest offset to the highest.
func (l Layout) Cosize() int64 {
	reach := saturatingMul(max(l.last, 0), magnitude(l.step))
	for _, m := range l.modes {
		reach += min(m.Cosize()-1, math.MaxInt64-reach)
	}
	return min(reach, math.MaxInt64-1) + 1
}

// At returns the offset of a 1-D index, leftmost leaf fastest. The last leaf
// takes whatever remains of an index at or past Size.
func (l Layout) At(index int64) int64 {
	if l.modes == nil {
		return index * l.step
	}
	var offset int64
	last := len(l.modes) - 1
	for _, m := range l.modes[:last] {
		size := max(m.Size(), 1)
		offset += m.At(index % size)
		index /= size
	}
	return offset + l.modes[last].At(index)
}

// Offset returns the offset of a coordinate given as one integer per top-level
// mode. It panics if their number is not Rank.
func (l Layout) Offset(coord ...int64) int64 {
	if len(coord) != l.Rank() {
		panic(fmt.Sprintf("layout: %d coordinates for a layout of rank %d", len(coord), l.Rank()))
	}
	var offset int64
	for i, c := range coord {
		offset += l.Mode(i).At(c)
	}
	return offset
}

// Leaves returns the shape and stride with the nesting removed.
func (l Layout) Leaves() (shape, stride []int64) {
	for _, m := range l.appendLeaves(nil) {
		shape = append(shape, m.Size())
		stride = append(stride, m.step)
	}
	return shape, stride
}

func (l Layout) appendLeaves(leaves []Layout) []Layout {
	if l.modes == nil {
		return append(leaves, l)
	}
	for _, m := range l.modes {
		leaves = m.appendLeaves(leaves)
	}
	return leaves
}

// String prints shape:stride as CuTe prints run-time values.
func (l Layout) String() string {
	return l.format(Layout.Size) + ":" + l.format(func(m Layout) int64 { return m.step })
}

func (l Layout) format(value func(Layout) int64) string {
	if l.modes == nil {
		return strconv.FormatInt(value(l), 10)
	}
	parts := make([]string, len(l.modes))
	for i, m := range l.modes {
		parts[i] = m.format(value)
	}
	return "(" + strings.Join(parts, ",") + ")"
}

// inRange refuses layouts that are empty or whose arithmetic could overflow.
func inRange(layouts ...Layout) error {
	for _, l := range layouts {
		tooLarge := l.Size() > MaxSize || l.Cosize() > MaxSize
		for _, m := range l.appendLeaves(nil) {
			if m.Size() < 1 {
				return fmt.Errorf("a shape needs extents of at least 1, not %d", m.Size())
			}
			tooLarge = tooLarge || magnitude(m.step) > MaxSize
		}
		if tooLarge {
			return errors.New("the layout is too large: size, cosize and strides are limited to 2^60")
		}
	}
	return nil
}

// saturatingMul returns a*b, or math.MaxInt64 on overflow, so that inRange refuses the layout.
func saturatingMul(a, b int64) int64 {
	hi, lo := bits.Mul64(uint64(magnitude(a)), uint64(magnitude(b)))
	if hi != 0 || lo > math.MaxInt64 {
		return math.MaxInt64
	}
	return a * b
}

// magnitude is the absolute value of v, except that math.MinInt64 gives math.MaxInt64.
func magnitude(v int64) int64 { return max(v, -max(v, -math.MaxInt64)) }
