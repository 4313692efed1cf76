package builtin

import (
	"cmp"
	"math"
	"slices"

	"github.com/hopsim/hopsim/internal/intmath"
	"github.com/hopsim/hopsim/sim/dtype"
)

// Array is the arrangement of a tensor in its buffer. Shape and Strides are outermost first and in elements.
type Array struct {
	DType          dtype.Type
	Shape, Strides []int64
}

// Pitched returns the row-major array whose rows are rounded up to a multiple of unit elements.
func Pitched(t dtype.Type, shape []int64, unit int64) Array {
	strides, stride := make([]int64, len(shape)), int64(1)
	for d, n := range slices.Backward(shape) {
		if d == len(shape)-1 {
			n = intmath.RoundUp(n, unit)
		}
		strides[d], stride = stride, cappedProduct(stride, n)
	}
	return Array{t, shape, strides}
}

// Elements is the product of the shape.
func (a Array) Elements() int64 { return cappedProduct(a.Shape...) }

// Span is the largest offset plus one.
func (a Array) Span() int64 {
	span := int64(1)
	for d, n := range a.Shape {
		span = min(span+cappedProduct(n-1, a.Strides[d]), productCap)
	}
	return span
}

// AxesByStride lists the axes longer than 1, by rising stride.
func (a Array) AxesByStride() []int {
	var axes []int
	for d, n := range slices.Backward(a.Shape) {
		if n > 1 {
			axes = append(axes, d)
		}
	}
	slices.SortStableFunc(axes, func(x, y int) int { return cmp.Compare(a.Strides[x], a.Strides[y]) })
	return axes
}

// Overlaps reports whether some stride fails to clear the axes of smaller stride, so that elements may share a place.
func (a Array) Overlaps() bool {
	var reach int64
	for _, d := range a.AxesByStride() {
		if a.Strides[d] <= reach {
			return true
		}
		reach += (a.Shape[d] - 1) * a.Strides[d]
	}
	return false
}

// touchedBytes is an upper bound on the bytes of the pages that hold the array's elements. Split the axes anywhere into
// inner and outer ones: each block of inner axes touches at most its own span plus a page at either end. The result is
// the smallest bound over all such splits.
func (a Array) touchedBytes() int64 {
	const pageBytes = 64 << 10
	e := int64(a.DType.Size())
	least, span, blocks := cappedProduct(a.Span(), e), int64(1), a.Elements()
	for _, d := range a.AxesByStride() {
		least = min(least, cappedProduct(blocks, span*e+2*pageBytes))
		span, blocks = span+(a.Shape[d]-1)*a.Strides[d], blocks/a.Shape[d]
	}
	return least
}

// productCap is the value at which cappedProduct stops. It is above every limit, and small enough to add to and round
// up.
const productCap = math.MaxInt64 / 8

// cappedProduct multiplies numbers that are not negative, and returns productCap if the result would be larger.
func cappedProduct(factors ...int64) int64 {
	p := int64(1)
	for _, f := range factors {
		if f != 0 && p > productCap/f {
			p = productCap
		} else {
			p *= f
		}
	}
	return p
}
