// Package hostvector has the loops over a warp's lanes that take the host longest. On amd64 they use SSE2, which every
// such processor has. The portable forms in this file define them, and give the same bits. It is not for users.
package hostvector

import (
	"encoding/binary"
	"math"
)

const lanes = 32

// Words is a little-endian 32-bit word for each lane.
type Words = [4 * lanes]byte

// Widen gives each lane its word, extended with zeros.
func Widen(to *[lanes]uint64, from *Words) { widen(to, from) }

// Narrow gives each lane's low word.
func Narrow(to *Words, from *[lanes]uint64) { narrow(to, from) }

// Gather gives each lane the word that lies so many strides on from an offset in some memory. Both are in bytes.
func Gather(to *Words, memory []byte, offset uint32, stride int32) {
	checkStrided(memory, offset, stride)
	gather(to, memory, offset, stride)
}

// Scatter is the reverse of Gather, in the order of the lanes.
func Scatter(memory []byte, offset uint32, stride int32, from *Words) {
	checkStrided(memory, offset, stride)
	scatter(memory, offset, stride, from)
}

// checkStrided panics unless the words of the first and the last lane lie in the memory, as all between then do.
func checkStrided(memory []byte, offset uint32, stride int32) {
	first, last := int64(offset), int64(offset)+(lanes-1)*int64(stride)
	_, _ = memory[min(first, last)], memory[max(first, last)+3]
}

// FlipChunks copies 128 bytes in chunks of 16, each from its own place XOR some bits. Only bits 4 to 6 of those count.
func FlipChunks(to, from *[128]byte, flipped uint32) { flipChunks(to, from, flipped&0x70) }

// AddProducts adds each word, as a float32 times a weight, to its lane's sum. It rounds the product, and then the sum.
// Which NaN a lane gets depends on the host.
func AddProducts(sums *[lanes]float32, from *Words, weight float32) { addProducts(sums, from, weight) }

// Differences sets bit i%8 of to[i/8] if a[i] and b[i] differ, and otherwise clears it. Bits past the end of a are cleared
// to the end of their byte.
func Differences(to, a, b []byte) {
	const blockBytes = 16
	if n := uint(len(a)); n > 0 && n%blockBytes == 0 && uint(len(b)) >= n && uint(len(to)) >= n/8 {
		differences(&to[0], &a[0], &b[0], len(a))
	} else {
		differencesPortable(to, a, b)
	}
}

func widenPortable(to *[lanes]uint64, from *Words) {
	for l := 0; l <= lanes-8; l += 8 {
		x, words := (*[8]uint64)(to[l:l+8]), (*[32]byte)(from[4*l:4*l+32])
		at := func(i int) uint64 { return uint64(binary.LittleEndian.Uint32(words[4*i:])) }
		x[0], x[1], x[2], x[3], x[4], x[5], x[6], x[7] = at(0), at(1), at(2), at(3), at(4), at(5), at(6), at(7)
	}
}

func narrowPortable(to *Words, from *[lanes]uint64) {
	for l := 0; l <= lanes-8; l += 8 {
		x, words := (*[8]uint64)(from[l:l+8]), (*[32]byte)(to[4*l:4*l+32])
		put := func(i int) { binary.LittleEndian.PutUint64(words[4*i:], uint64(uint32(x[i]))|x[i+1]<<32) }
		put(0)
		put(2)
		put(4)
		put(6)
	}
}

func gatherPortable(to *Words, memory []byte, offset uint32, stride int32) {
	for at := 0; at <= len(to)-4; at, offset = at+4, offset+uint32(stride) {
		*(*[4]byte)(to[at : at+4]) = [4]byte(memory[uint64(offset) : uint64(offset)+4])
	}
}

func scatterPortable(memory []byte, offset uint32, stride int32, from *Words) {
	for at := 0; at <= len(from)-4; at, offset = at+4, offset+uint32(stride) {
		*(*[4]byte)(memory[uint64(offset) : uint64(offset)+4]) = [4]byte(from[at : at+4])
	}
}

func flipChunksPortable(to, from *[128]byte, flipped uint32) {
	for at := uint32(0); at < 128; at += 16 {
		chunk := [16]byte(from[(at^flipped)&0x70:])
		*(*[16]byte)(to[at:]) = chunk
	}
}

func addProductsPortable(sums *[lanes]float32, from *Words, weight float32) {
	for l := range sums {
		// The conversion forbids a fused multiply-add.
		sums[l] += float32(weight * math.Float32frombits(binary.LittleEndian.Uint32(from[4*l:4*l+4])))
	}
}

func differencesPortable(to, a, b []byte) {
	for ; len(a) >= 8; to, a, b = to[1:], a[8:], b[8:] {
		// The top bit of each byte is set if the byte is not 0, and the product gathers those in its highest byte.
		const lowBits, gather = 0x7f7f_7f7f_7f7f_7f7f, 0x0002_0408_1020_4081
		x := binary.LittleEndian.Uint64(a) ^ binary.LittleEndian.Uint64(b)
		to[0] = byte((x&lowBits + lowBits | x) &^ lowBits * gather >> 56)
	}
	if len(a) > 0 {
		to[0] = 0
	}
	for i := range a {
		if a[i] != b[i] {
			to[0] |= 1 << i
		}
	}
}
