package alu

import "math"

// The plain forms of the f16 instructions, which convert without a call for each lane.

// f16 gives the value of the low 16 bits.
func f16(bits uint64) float32 {
	magnitude := math.Float32bits(math.Float32frombits(uint32(bits)&0x7FFF<<13) * 0x1p112)
	if bits&0x7C00 == 0x7C00 {
		magnitude |= 0x7F800000
	}
	return math.Float32frombits(magnitude | uint32(bits)&0x8000<<16)
}

// bits16 rounds to the nearest f16. A NaN becomes the canonical one.
func bits16(x float64) uint64 {
	const dropped = 52 - 10
	b := math.Float64bits(x)
	sign, abs := b>>63<<15, b&^(1<<63)
	switch {
	case abs < (1023-14)<<52:
		// A float64 near 2^28 has the same unit in the last place as a subnormal f16, 2^-24.
		return sign | math.Float64bits(math.Float64frombits(abs)+0x1p28)&0x7FF
	case x != x:
		return 0x7FFF
	}
	return sign | min((abs-(1023-15)<<52+1<<(dropped-1)-1+abs>>dropped&1)>>dropped, 0x7C00)
}

func f32ToF16(o *Operands, n int) {
	each1(o, n, func(a uint64) uint64 { return bits16(float64(f32(a))) })
}

func f16ToF32(o *Operands, n int) { each1(o, n, func(a uint64) uint64 { return bits32(f16(a)) }) }

// Sums and products of f16 are exact in a float64.
func add16(a, b uint64) uint64 { return bits16(float64(f16(a)) + float64(f16(b))) }
func mul16(a, b uint64) uint64 { return bits16(float64(f16(a)) * float64(f16(b))) }

func fma16(a, b, c uint64) uint64 {
	return bits16(oddSum(float64(float64(f16(a))*float64(f16(b))), float64(f16(c))))
}

// plainHalves gives the loop of add, sub, mul or fma on f16 or f16x2.
func plainHalves(opcode, name string) evalFunc {
	switch opcode {
	case "add":
		return laneFunc(func(a, b, _ uint64) uint64 { return add16(a, b) }).over(name).eval(2)
	case "sub":
		return laneFunc(func(a, b, _ uint64) uint64 { return add16(a, b^0x8000) }).over(name).eval(2)
	case "mul":
		return laneFunc(func(a, b, _ uint64) uint64 { return mul16(a, b) }).over(name).eval(2)
	}
	return laneFunc(fma16).over(name).eval(3)
}
