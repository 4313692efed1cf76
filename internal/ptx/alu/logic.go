package alu

import "math"

func decodeLogic(f *form) Op {
	const types = "pred " + bitTypes
	switch f.opcode {
	case "and":
		return uniformOp(and, f.nextType(types), 2)
	case "or":
		return uniformOp(or, f.nextType(types), 2)
	case "xor":
		return uniformOp(xor, f.nextType(types), 2)
	case "not":
		return uniformOp(not, f.nextType(types), 1)
	case "cnot":
		name := f.nextType(bitTypes)
		mask := integerOf(name).mask()
		return laneOp(func(a, _, _ uint64) uint64 { return bit(a&mask == 0) }, name, name)
	case "lop3":
		return decodeLookup(f)
	case "shf":
		return decodeFunnel(f)
	case "shl":
		t := f.nextType(bitTypes)
		return newOp(shl, t, t, "u32")
	}
	name := f.nextType(bitTypes + " " + integerTypes)
	return newOp(integerOf(name).shr, name, name, "u32")
}

func and(o *Operands, n int) { each2(o, n, func(a, b uint64) uint64 { return a & b }) }
func or(o *Operands, n int)  { each2(o, n, func(a, b uint64) uint64 { return a | b }) }
func xor(o *Operands, n int) { each2(o, n, func(a, b uint64) uint64 { return a ^ b }) }
func not(o *Operands, n int) { each1(o, n, func(a uint64) uint64 { return ^a }) }
func shl(o *Operands, n int) { each2(o, n, func(a, b uint64) uint64 { return a << uint32(b) }) }

func (t integer) shr(o *Operands, n int) {
	mask, sign := t.mask(), t.sign()
	if t.signed {
		each2(o, n, func(a, b uint64) uint64 { return uint64(int64(a&mask^sign-sign) >> uint32(b)) })
	} else {
		each2(o, n, func(a, b uint64) uint64 { return a & mask >> uint32(b) })
	}
}

func (t integer) shiftRight(a, count uint64) uint64 {
	if t.signed {
		return uint64(int64(t.extend(a)) >> count)
	}
	return a & t.mask() >> count
}

func decodeFunnel(f *form) Op {
	left, clamp, t := f.required("l r") == "l", f.required("clamp wrap") == "clamp", f.nextType("b32")
	return laneOp(func(a, b, c uint64) uint64 {
		count := bitCount(c, clamp)
		if left {
			count = 32 - count
		}
		return (b<<32 | a&math.MaxUint32) >> count
	}, t, t, t, "u32")
}

// lookUp is lop3: bit 4a+2b+c of the table gives each bit of the result.
func lookUp(a, b, c, table uint64) uint64 {
	pick := func(selector, one, zero uint64) uint64 { return selector&one | ^selector&zero }
	byC := func(t uint64) uint64 { return pick(c, -(t >> 1 & 1), -(t & 1)) }
	return pick(a, pick(b, byC(table>>6), byC(table>>4)), pick(b, byC(table>>2), byC(table)))
}

func decodeLookup(f *form) Op {
	t, combine := f.nextType("b32"), booleanOf(f.optional("and or"))
	op := uniformOp(func(o *Operands, n int) {
		for i := range n {
			d := lookUp(o.Src[0][i], o.Src[1][i], o.Src[2][i], o.Src[3][i])
			if combine != noBoolean {
				o.Dst[1][i] = combine.apply(bit(uint32(d) != 0), o.Src[4][i])
			}
			o.Dst[0][i] = d
		}
	}, t, 4)
	if combine != noBoolean {
		op.Dsts, op.Srcs = append(op.Dsts, "pred"), append(op.Srcs, "pred")
	}
	return op
}

// boolean is the truth table of a BoolOp: bit 2t+c gives the result for a test t and a predicate c.
type boolean uint64

// noBoolean gives the test as it is.
const noBoolean boolean = 0b1100

func booleanOf(modifier string) boolean {
	switch modifier {
	case "and":
		return 0b1000
	case "or":
		return 0b1110
	case "xor":
		return 0b0110
	}
	return noBoolean
}

func (b boolean) apply(t, c uint64) uint64 { return uint64(b) >> (t&1<<1 | c&1) & 1 }
