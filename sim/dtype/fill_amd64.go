package dtype

import "golang.org/x/sys/cpu"

func randomFloats(dst []byte, state uint64) uint64 {
	const blockWords = 4
	blocks := len(dst) / (8 * blockWords)
	if blocks == 0 || !cpu.X86.HasAVX2 {
		return randomFloatsPortable(dst, state)
	}
	randomFloatsAVX2(&dst[0], blocks, state)
	state += uint64(blocks*blockWords) * step
	if rest := dst[8*blockWords*blocks:]; len(rest) > 0 {
		return randomFloatsPortable(rest, state)
	}
	return state
}

// randomFloatsAVX2 fills a positive number of blocks of four words.
//
//go:noescape
func randomFloatsAVX2(dst *byte, blocks int, state uint64)
