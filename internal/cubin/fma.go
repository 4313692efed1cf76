package cubin

import "encoding/binary"

// An sm_90 instruction is two 64-bit words. These fields were read off nvdisasm's listings.
const (
	instructionBytes = 16
	opcodeMask       = 0xfff
	// opcodeFFMA is an f32 FMA whose three sources are registers.
	opcodeFFMA = 0x223
	// reuseShift is where the second word has a bit for each source, set if its register is kept for later instructions.
	reuseShift = 58
	// zeroRegister is RZ, which lies in no bank.
	zeroRegister = 255
)

// fmaCycles is what the FMAs of some machine code take of their scheduler on average, or 0 if it has none.
//
// Even registers lie in one bank and odd ones in the other, and a bank gives one register in a cycle. For each bank and
// each position of a source there is a cache of one register, which the next read there takes or displaces. NVIDIA does not
// document this; the f32 GEMMs of docs/accuracy.md bear it out.
func fmaCycles(code []byte) float64 {
	const none = zeroRegister
	cached := [3][2]uint8{{none, none}, {none, none}, {none, none}}
	fmas, cycles := 0, 0
	for ; len(code) >= instructionBytes; code = code[instructionBytes:] {
		low, high := binary.LittleEndian.Uint64(code), binary.LittleEndian.Uint64(code[8:])
		if low&opcodeMask != opcodeFFMA {
			continue
		}
		var reads [2]int
		for position, register := range [3]uint8{uint8(low >> 24), uint8(low >> 32), uint8(high)} {
			if register == zeroRegister {
				continue
			}
			bank := register % 2
			if cached[position][bank] != register {
				reads[bank]++
			}
			cached[position][bank] = none
			if high>>(reuseShift+position)&1 != 0 {
				cached[position][bank] = register
			}
		}
		fmas++
		cycles += max(reads[0], reads[1], 1)
	}
	if fmas == 0 {
		return 0
	}
	// Hundredths are as fine as the rule is right, and keep a spec that states the number short.
	return float64((100*cycles+fmas/2)/fmas) / 100
}
