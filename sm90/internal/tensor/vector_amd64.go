package tensor

import "golang.org/x/sys/cpu"

// The vector forms make the same operations in the same order as the portable ones, a quad of lanes at a time. They fuse a
// multiplication with an addition, which changes nothing because every product is exact.

func hasVectors() bool { return cpu.X86.HasAVX2 && cpu.X86.HasFMA }

func (s *block) multiply(a, b []column) {
	if hasVectors() {
		multiplyAVX2(s, &a[:2*len(b)][0], &b[0], len(b))
	} else {
		s.multiplyPortable(a, b)
	}
}

func addF32(r *Register, sums *[32]float64, sign float64) {
	if hasVectors() {
		addF32AVX2(r, sums, sign)
	} else {
		addF32Portable(r, sums, sign)
	}
}

// multiplyAVX2 needs a k that is a positive multiple of 4.
//
//go:noescape
func multiplyAVX2(s *block, a, b *column, k int)

//go:noescape
func addF32AVX2(r *Register, sums *[32]float64, sign float64)
