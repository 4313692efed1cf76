package alu

import (
	"math"
	"math/big"

	"github.com/hopsim/hopsim/sim/dtype"
)

// float is a floating-point element type, with the modifiers that say how an instruction reads and writes it.
type float struct {
	element dtype.Type
	mode    dtype.Rounding
	// flushed is the exponent field under .ftz, and otherwise 0.
	sign, flushed uint64
	sat, relu     bool
}

func floatOf(name string, ftz bool) float {
	t := float{element: elementOf(name)}
	t.sign = 1 << (8*t.element.Size() - 1)
	if ftz {
		t.flushed = t.element.FromFloat(math.Inf(1))
	}
	return t
}

func (t *float) flush(bits uint64) uint64 {
	if t.flushed != 0 && bits&t.flushed == 0 {
		return bits & t.sign
	}
	return bits
}

func (t *float) value(bits uint64) float64 { return t.element.Float(t.flush(bits)) }

// bits gives the result that stands for x. A NaN narrower than f64 becomes the canonical one.
func (t *float) bits(x float64) uint64 {
	switch {
	case t.sat && !(x > 0), t.relu && x <= 0:
		return 0
	case t.sat && x > 1:
		x = 1
	}
	if t.mode == dtype.NearestEven {
		return t.flush(t.element.FromFloat(x))
	}
	return t.flush(t.element.Round(x, t.mode))
}

// fused gives a*b+c as a float64 from which [float.bits] gets the correctly rounded result.
func (t *float) fused(a, b, c float64) float64 {
	var r float64
	if t.element == dtype.F64 {
		r = math.FMA(a, b, c)
		if t.mode != dtype.NearestEven && finite(a, b, c) {
			r = t.direct(r, residual(a, b, c, r))
		}
	} else {
		r = oddSum(float64(a*b), c)
	}
	if r == 0 && t.mode == dtype.Down && float64(a*b) == -c && (c != 0 || a == 0 || b == 0) {
		// When rounding down, an exact zero is positive only as the sum of two positive zeros.
		return -(-float64(a*b) - c)
	}
	return r
}

// product is like [float.fused]. The product of narrower types is exact.
func (t *float) product(a, b float64) float64 {
	r := float64(a * b)
	if t.isDirectedF64() && finite(a, b) {
		return t.direct(r, residual(a, b, 0, r))
	}
	return r
}

// quotient is like [float.fused]. An inexact quotient or root of f32s lies too far from any f32, or from the
// middle of two, for float64's rounding to matter.
func (t *float) quotient(a, b float64) float64 {
	r := a / b
	if t.isDirectedF64() && finite(a, b) && b != 0 {
		return t.direct(r, residual(-r, math.Abs(b), 0, -a*math.Copysign(1, b)))
	}
	return r
}

func (t *float) root(a float64) float64 {
	r := math.Sqrt(a)
	if t.isDirectedF64() && finite(r) {
		return t.direct(r, residual(-r, r, a, 0))
	}
	return r
}

func (t *float) isDirectedF64() bool { return t.element == dtype.F64 && t.mode != dtype.NearestEven }

// direct turns the nearest float64 into the one that the rounding mode asks for, given the sign of the exact result
// minus that float64.
func (t *float) direct(nearest float64, lack int) float64 {
	switch {
	case lack > 0 && (t.mode == dtype.Up || t.mode == dtype.TowardZero && nearest < 0):
		return math.Nextafter(nearest, math.Inf(1))
	case lack < 0 && (t.mode == dtype.Down || t.mode == dtype.TowardZero && nearest > 0):
		return math.Nextafter(nearest, math.Inf(-1))
	}
	return nearest
}

// residual gives the sign of a*b+c-r, exactly.
func residual(a, b, c, r float64) int {
	const exact = 4400 // enough bits to span from the largest product of two float64s to the least
	x := new(big.Float).SetPrec(exact).Mul(big.NewFloat(a), big.NewFloat(b))
	return x.Add(x, big.NewFloat(c)).Cmp(big.NewFloat(r))
}

func finite(xs ...float64) bool {
	for _, x := range xs {
		if math.IsNaN(x) || math.IsInf(x, 0) {
			return false
		}
	}
	return true
}

// oddSum gives a+b rounded to odd, which a second rounding to a narrower type cannot tell from the exact sum
// (Boldo and Melquiond, 2008). The error of the sum is Knuth's TwoSum.
func oddSum(a, b float64) float64 {
	sum := a + b
	part := sum - a
	lack := (a - (sum - part)) + (b - part)
	if lack < 0 || lack > 0 {
		bits := math.Float64bits(sum)
		return math.Float64frombits((bits - (bits^math.Float64bits(lack))>>63) | 1)
	}
	return sum
}

// nan64 gives an f64 instruction's NaN: the first NaN among its sources, made quiet, or else the default one.
func nan64(sources ...uint64) uint64 {
	for _, s := range sources {
		if math.IsNaN(math.Float64frombits(s)) {
			return s | 1<<51
		}
	}
	return 0xFFF8 << 48
}
