//go:build !amd64

package alu

func addF32(o *Operands, n int) { addF32Portable(o, n) }
func mulF32(o *Operands, n int) { mulF32Portable(o, n) }
func fmaF32(o *Operands, n int) { fmaF32Portable(o, n) }
