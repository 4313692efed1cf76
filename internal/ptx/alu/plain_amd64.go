package alu

import "golang.org/x/sys/cpu"

// A whole warp's f32 arithmetic uses the host's vectors, which round as the chip does.

func usesVectors(lanes int) bool { return lanes == len(Vector{}) && cpu.X86.HasAVX2 && cpu.X86.HasFMA }

func addF32(o *Operands, n int) {
	if usesVectors(n) {
		addF32AVX2(o.Dst[0], o.Src[0], o.Src[1])
	} else {
		addF32Portable(o, n)
	}
}

func mulF32(o *Operands, n int) {
	if usesVectors(n) {
		mulF32AVX2(o.Dst[0], o.Src[0], o.Src[1])
	} else {
		mulF32Portable(o, n)
	}
}

func fmaF32(o *Operands, n int) {
	if usesVectors(n) {
		fmaF32AVX2(o.Dst[0], o.Src[0], o.Src[1], o.Src[2])
	} else {
		fmaF32Portable(o, n)
	}
}

//go:noescape
func addF32AVX2(d, a, b *Vector)

//go:noescape
func mulF32AVX2(d, a, b *Vector)

//go:noescape
func fmaF32AVX2(d, a, b, c *Vector)
