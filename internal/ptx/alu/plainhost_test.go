package alu

import (
	"math"
	"math/rand/v2"
	"testing"
)

// anyF32 has a few bits set, so that sums cancel and land midway between two f32s, or is a value with a rule of its own.
// Its upper half holds anything.
func anyF32(random *rand.Rand) uint64 {
	special := []uint32{0, 1, 0x007F_FFFF, 0x0080_0000, 0x7F7F_FFFF, 0x7F80_0000, 0x7F80_0001, 0x7FC0_0000}
	bits := special[random.IntN(len(special))]
	if random.IntN(8) != 0 {
		exponent := []int{0, 0, 0, -24, 24, -70, 64}[random.IntN(7)]
		bits = math.Float32bits(float32(math.Ldexp(1, exponent))) | 1<<random.IntN(23) | 1<<random.IntN(23)
	}
	return random.Uint64()&^(1<<31-1) | uint64(bits)
}

func TestTheHostsF32ArithmeticHasTheBitsOfThePortable(t *testing.T) {
	for name, forms := range map[string][2]func(*Operands, int){
		"add": {addF32, addF32Portable}, "mul": {mulF32, mulF32Portable}, "fma": {fmaF32, fmaF32Portable},
	} {
		random := rand.New(rand.NewPCG(1, 2))
		for range 2000 {
			var a, b, c, want Vector
			for l := range a {
				a[l], b[l], c[l] = anyF32(random), anyF32(random), anyF32(random)
			}
			forms[1](&Operands{Dst: [2]*Vector{&want}, Src: [5]*Vector{&a, &b, &c}}, len(a))
			// The destination may be a source.
			got := a
			forms[0](&Operands{Dst: [2]*Vector{&got}, Src: [5]*Vector{&got, &b, &c}}, len(a))
			for l := range got {
				if got[l] != want[l] {
					t.Fatalf("%s of %#x, %#x and %#x gives %#x, not %#x", name, a[l], b[l], c[l], got[l], want[l])
				}
			}
		}
	}
}
