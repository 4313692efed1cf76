package dtype

import (
	"encoding/binary"
	"math"
	"math/bits"
)

// FillRandom fills dst with the elements from firstIndex on of the sequence that seed selects.
// An element depends only on the type, the seed and its index. Floats lie in [-1, 1), and
// a TF32 has its low 13 bits clear; integers cover their whole range.
func (t Type) FillRandom(dst []byte, seed uint64, firstIndex int64) {
	offset := firstIndex * int64(t.Size())
	// Mixing the seed keeps the sequences of neighbouring seeds from being shifts of each other.
	state := mix(seed+step) + uint64(offset>>3)*step
	if t == F32 && (offset|int64(len(dst)))%8 == 0 {
		randomFloats(dst, state)
		return
	}
	var word [8]byte
	if skip := offset & 7; skip != 0 {
		state = t.randomWords(word[:], state)
		dst = dst[copy(dst, word[skip:]):]
	}
	whole := len(dst) &^ 7
	state = t.randomWords(dst[:whole], state)
	if whole < len(dst) {
		t.randomWords(word[:], state)
		copy(dst[whole:], word[:])
	}
}

// step and mix are the counter increment and the output function of Wang Yi's wyrand generator.
const step, mixKey = 0xA0761D6478BD642F, 0xE7037ED1A0B428DB

func mix(state uint64) uint64 {
	hi, lo := bits.Mul64(state, state^mixKey)
	return hi ^ lo
}

// randomWords fills whole 8-byte words, one hash each, and returns the next word's state.
// Each type has its own loop so that its shifts are constants.
func (t Type) randomWords(dst []byte, state uint64) uint64 {
	le := binary.LittleEndian
	switch t {
	case F32:
		return randomFloats(dst, state)
	case TF32:
		const keep = math.MaxUint32 &^ (1<<13 - 1)
		for ; len(dst) >= 8; dst, state = dst[8:], state+step {
			h := mix(state)
			le.PutUint32(dst, unitFloat(uint32(h))&keep)
			le.PutUint32(dst[4:], unitFloat(uint32(h>>32))&keep)
		}
	case F64:
		for ; len(dst) >= 8; dst, state = dst[8:], state+step {
			le.PutUint64(dst, math.Float64bits(float64(int64(mix(state))>>10)*0x1p-53))
		}
	case BF16:
		for ; len(dst) >= 8; dst, state = dst[8:], state+step {
			h := mix(state)
			le.PutUint32(dst, unitFloat(uint32(h)<<16)>>16|unitFloat(uint32(h))&0xFFFF0000)
			le.PutUint32(dst[4:], unitFloat(uint32(h>>32)<<16)>>16|unitFloat(uint32(h>>32))&0xFFFF0000)
		}
	case F16:
		for ; len(dst) >= 8; dst, state = dst[8:], state+step {
			h := mix(state)
			le.PutUint64(dst, unitHalf(h)|unitHalf(h>>16)<<16|unitHalf(h>>32)<<32|unitHalf(h>>48)<<48)
		}
	case E4M3:
		for ; len(dst) >= 8; dst, state = dst[8:], state+step {
			for i, h := 0, mix(state); i < 8; i, h = i+1, h>>8 {
				dst[i] = byte(narrow(unitFloat(uint32(h>>1)<<25), 8, 3, 7))
			}
		}
	case E5M2:
		for ; len(dst) >= 8; dst, state = dst[8:], state+step {
			for i, h := 0, mix(state); i < 8; i, h = i+1, h>>8 {
				dst[i] = byte(narrow(unitFloat(uint32(h)<<24), 8, 2, 15))
			}
		}
	default:
		for ; len(dst) >= 8; dst, state = dst[8:], state+step {
			le.PutUint64(dst, mix(state))
		}
	}
	return state
}

// unitFloat spreads the top 23 bits of h evenly over [-1, 1) and gives the float32's bits.
func unitFloat(h uint32) uint32 {
	return math.Float32bits(math.Float32frombits(0x40000000|h>>9) - 3)
}

// randomFloatsPortable is randomWords for F32, the commonest type. Each word has the unitFloat of each half of its hash.
func randomFloatsPortable(dst []byte, state uint64) uint64 {
	put := func(word *[8]byte) {
		pair := mix(state)>>9&0x007FFFFF_007FFFFF | 0x40000000_40000000
		binary.LittleEndian.PutUint32(word[:4], math.Float32bits(math.Float32frombits(uint32(pair))-3))
		binary.LittleEndian.PutUint32(word[4:], math.Float32bits(math.Float32frombits(uint32(pair>>32))-3))
		state += step
	}
	for ; len(dst) >= 32; dst = dst[32:] {
		put((*[8]byte)(dst[0:8]))
		put((*[8]byte)(dst[8:16]))
		put((*[8]byte)(dst[16:24]))
		put((*[8]byte)(dst[24:32]))
	}
	for ; len(dst) >= 8; dst = dst[8:] {
		put((*[8]byte)(dst))
	}
	return state
}

// unitHalf spreads the low 15 bits of h over [-1, 1) in steps of the smallest normal F16.
// It works at 2^-112 times the value, where a float32 has the exponent field of the F16.
func unitHalf(h uint64) uint64 {
	f := math.Float32bits(math.Float32frombits(16<<23|uint32(h)&0x7FFF<<8) - 0x3p-112)
	return uint64(f>>16&0x8000 | f>>13&0x7FFF)
}

// narrow cuts a float32's bits toward zero to a format in which the value is zero or normal.
func narrow(f, width, fractionBits, bias uint32) uint64 {
	zero := (127 - bias) << fractionBits
	return uint64(f>>31<<(width-1) | (max(f<<1>>(24-fractionBits), zero) - zero))
}

// FillIndex sets each element of dst to its own index, counting from firstIndex.
// Integers wrap. Floats round to nearest even, and start again from 0 after their largest finite value.
func (t Type) FillIndex(dst []byte, firstIndex int64) {
	size, index := t.Size(), uint64(firstIndex)
	if size == 0 {
		return
	}
	period := uint64(math.MaxUint64)
	if t == F16 || t == E4M3 || t == E5M2 {
		period = uint64(t.Float(t.format().largest())) + 1
		index %= period
	}
	for ; len(dst) >= size; dst = dst[size:] {
		if t.IsFloat() {
			t.Store(dst, t.FromFloat(float64(index)))
		} else {
			t.Store(dst, index)
		}
		index++
		if index == period {
			index = 0
		}
	}
}
