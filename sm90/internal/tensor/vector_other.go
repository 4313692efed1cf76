//go:build !amd64

package tensor

func (s *block) multiply(a, b []column) { s.multiplyPortable(a, b) }

func addF32(r *Register, sums *[32]float64, sign float64) { addF32Portable(r, sums, sign) }
