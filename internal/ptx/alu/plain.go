package alu

import "math"

// The commonest floating-point instructions, in their plain forms, have loops of their own.

const nan32 = 0x7FFFFFFF

func f32(bits uint64) float32 { return math.Float32frombits(uint32(bits)) }

func bits32(x float32) uint64 {
	if x != x {
		return nan32
	}
	return uint64(math.Float32bits(x))
}

func addF32Portable(o *Operands, n int) {
	each2(o, n, func(a, b uint64) uint64 { return bits32(f32(a) + f32(b)) })
}

func subF32(o *Operands, n int) {
	each2(o, n, func(a, b uint64) uint64 { return bits32(f32(a) - f32(b)) })
}

func mulF32Portable(o *Operands, n int) {
	each2(o, n, func(a, b uint64) uint64 { return bits32(f32(a) * f32(b)) })
}

func fmaF32Portable(o *Operands, n int) {
	d, a, b, c := o.Dst[0][:n], o.Src[0][:n], o.Src[1][:n], o.Src[2][:n]
	for i := range d {
		product, addend := float64(float64(f32(a[i]))*float64(f32(b[i]))), float64(f32(c[i]))
		sum := product + addend
		// Rounding to float64 and then to f32 can go wrong only if the first lands midway between two f32s.
		// Such a float64 ends in at least 28 zero bits.
		if math.Float64bits(sum)&(1<<28-1) == 0 {
			sum = oddSum(product, addend)
		}
		d[i] = bits32(float32(sum))
	}
}

// extremeF32 is min, or max if flip has every bit set.
func extremeF32(o *Operands, n int, flip int32) {
	d, a, b := o.Dst[0][:n], o.Src[0][:n], o.Src[1][:n]
	for i := range d {
		switch x, y := f32(a[i]), f32(b[i]); {
		case x != x:
			d[i] = bits32(y)
		case y != y:
			d[i] = bits32(x)
		default:
			least := min(ordered(int32(a[i]))^flip, ordered(int32(b[i]))^flip)
			d[i] = uint64(uint32(ordered(least ^ flip)))
		}
	}
}

// ordered maps an f32's bits to an integer in the same order, and back.
func ordered(bits int32) int32 { return bits ^ int32(uint32(bits>>31)>>1) }

func minF32(o *Operands, n int) { extremeF32(o, n, 0) }
func maxF32(o *Operands, n int) { extremeF32(o, n, -1) }

// ex2F32 flushes subnormal results if least is the least normal f32. A subnormal source gives 1 either way.
func ex2F32(o *Operands, n int, least float32) {
	each1(o, n, func(a uint64) uint64 {
		x := float32(exp2(float64(f32(a))))
		if x < least {
			return 0
		}
		return bits32(x)
	})
}

// exp2 is 2^x to 14 digits, within the range of f32: a power of two times the series of e^r, for |r| up to ln(2)/2.
// The conversions to float64 keep Go from fusing a multiply and an add, so that every host gives the same bits.
func exp2(x float64) float64 {
	const reach, wholes = 200, 0x3p51 // Adding wholes rounds to an integer, which is left in the low bits.
	if x > reach {
		return math.Inf(1)
	} else if x < -reach {
		return 0
	}
	n := x + wholes
	r := float64((x - (n - wholes)) * math.Ln2)
	r2 := float64(r * r)
	r4 := float64(r2 * r2)
	low := 1 + r + float64(r2*(1./2+float64(r*(1./6))))
	middle := 1./24 + float64(r*(1./120)) + float64(r2*(1./720+float64(r*(1./5040))))
	high := 1./40320 + float64(r*(1./362880)) + float64(r2*(1./3628800+float64(r*(1./39916800))))
	return (low + float64(r4*(middle+float64(r4*high)))) * math.Float64frombits((math.Float64bits(n)+1023)<<52)
}

func bf16ToF32(o *Operands, n int) { each1(o, n, func(a uint64) uint64 { return a & 0xFFFF << 16 }) }

func f64(bits uint64) float64 { return math.Float64frombits(bits) }

// bits64 gives the bits of an f64 instruction's result x. If x is a NaN, the sources decide which.
func bits64(x float64, a, b, c uint64) uint64 {
	if x != x {
		return nan64(a, b, c)
	}
	return math.Float64bits(x)
}

func addF64(o *Operands, n int) {
	each2(o, n, func(a, b uint64) uint64 { return bits64(f64(a)+f64(b), a, b, b) })
}

func subF64(o *Operands, n int) {
	each2(o, n, func(a, b uint64) uint64 { return bits64(f64(a)-f64(b), a, b, b) })
}

func mulF64(o *Operands, n int) {
	each2(o, n, func(a, b uint64) uint64 { return bits64(f64(a)*f64(b), a, b, b) })
}

func fmaF64(o *Operands, n int) {
	each3(o, n, func(a, b, c uint64) uint64 { return bits64(math.FMA(f64(a), f64(b), f64(c)), a, b, c) })
}
