//go:build !amd64

package dtype

func randomFloats(dst []byte, state uint64) uint64 { return randomFloatsPortable(dst, state) }
