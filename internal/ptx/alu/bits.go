package alu

import (
	"math"
	"math/bits"
)

const notFound = math.MaxUint32

func decodeBits(f *form) Op {
	switch f.opcode {
	case "bfind":
		return decodeBfind(f)
	case "fns":
		t := f.nextType("b32")
		return laneOp(nthSetBit, t, t, t, "s32").costing(cost{40, 30})
	case "bfe":
		name := f.nextType("u32 u64 s32 s64")
		return laneOp(integerOf(name).extract, name, name, "u32", "u32")
	case "bfi":
		t := f.nextType("b32 b64")
		return newOp(insert, t, t, t, "u32", "u32")
	case "szext", "bmsk":
		return decodeWidth(f)
	case "prmt":
		return decodePermute(f)
	}
	name := f.nextType("b32 b64")
	t := integerOf(name)
	switch f.opcode {
	case "popc":
		return laneOp(func(a, _, _ uint64) uint64 { return uint64(bits.OnesCount64(a & t.mask())) }, "u32", name).costing(slowUnit()).issuing(1)
	case "clz":
		return laneOp(func(a, _, _ uint64) uint64 { return uint64(int(t.bits) - bits.Len64(a&t.mask())) }, "u32", name).costing(slowUnit()).issuing(1)
	}
	return laneOp(func(a, _, _ uint64) uint64 { return bits.Reverse64(a) >> (64 - t.bits) }, name, name).costing(slowUnit()).issuing(1)
}

func decodeBfind(f *form) Op {
	name, shift := f.nextType("u32 u64 s32 s64"), f.has("shiftamt")
	t := integerOf(name)
	return laneOp(func(a, _, _ uint64) uint64 {
		if a&t.sign() != 0 {
			a = ^a
		}
		length := uint64(bits.Len64(a & t.mask()))
		switch {
		case length == 0:
			return notFound
		case shift:
			return uint64(t.bits) - length
		}
		return length - 1
	}, "u32", name).costing(slowUnit()).issuing(1)
}

func nthSetBit(mask, base, offset uint64) uint64 {
	count := s32(offset)
	step := max(-1, min(count, 1))
	for at := s32(base); 0 <= at && at < 32; at += step {
		if mask>>at&1 != 0 {
			count -= step
			if count == 0 {
				return uint64(at)
			}
		} else if step == 0 {
			break
		}
	}
	return notFound
}

// extract gives a bit field, as bfe does.
func (t integer) extract(a, position, length uint64) uint64 {
	length &= 0xFF
	if length == 0 {
		return 0
	}
	field := integer{uint(min(length, 64)), t.signed}
	return field.extend(t.shiftRight(a, position&0xFF))
}

// insert replaces a bit field, as bfi does.
func insert(o *Operands, n int) {
	for i := range n {
		position, length := o.Src[2][i]&0xFF, o.Src[3][i]&0xFF
		mask := (uint64(1)<<length - 1) << position
		o.Dst[0][i] = o.Src[1][i]&^mask | o.Src[0][i]<<position&mask
	}
}

// bitCount reads a shift or a width under .clamp or .wrap.
func bitCount(x uint64, clamp bool) uint64 {
	if clamp {
		return min(x&math.MaxUint32, 32)
	}
	return x & 31
}

func decodeWidth(f *form) Op {
	clamp := f.required("clamp wrap") == "clamp"
	if f.opcode == "bmsk" {
		t := f.nextType("b32")
		return laneOp(func(a, b, _ uint64) uint64 { return (1<<bitCount(b, clamp) - 1) << bitCount(a, clamp) }, t, t, t)
	}
	name := f.nextType("u32 s32")
	t := integerOf(name)
	return laneOp(func(a, b, _ uint64) uint64 { return t.extract(a, 0, bitCount(b, clamp)) }, name, name, "u32")
}

func decodePermute(f *form) Op {
	t := f.nextType("b32")
	// Each mode of prmt stands for four selectors of its form without a mode, the first in the low bits.
	var selectors uint64
	switch f.optional("f4e b4e rc8 ecl ecr rc16") {
	case "":
		return uniformOp(func(o *Operands, n int) { each3(o, n, permute) }, t, 3)
	case "f4e":
		selectors = 0x6543_5432_4321_3210
	case "b4e":
		selectors = 0x0123_7012_6701_5670
	case "rc8":
		selectors = 0x3333_2222_1111_0000
	case "ecl":
		selectors = 0x3333_3222_3211_3210
	case "ecr":
		selectors = 0x3210_2210_1110_0000
	case "rc16":
		selectors = 0x3232_1010_3232_1010
	}
	return laneOp(func(a, b, c uint64) uint64 { return permute(a, b, selectors>>(c&3*16)) }, t, t, t, t)
}

func permute(a, b, selector uint64) (d uint64) {
	source := b<<32 | a&math.MaxUint32
	for i := range 4 {
		picked := int8(source >> (selector & 7 * 8))
		d |= uint64(uint8(picked>>(selector>>3&1*7))) << (8 * i)
		selector >>= 4
	}
	return d
}
