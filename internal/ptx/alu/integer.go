package alu

import "math/bits"

func decodeInteger(f *form) Op {
	switch f.opcode {
	case "add", "sub":
		return decodeIntegerSum(f)
	case "mul", "mad":
		return decodeProduct(f)
	case "mul24", "mad24":
		return decodeProduct24(f)
	case "div", "rem":
		return decodeQuotient(f)
	case "min", "max":
		return decodeIntegerExtreme(f)
	case "dp4a", "dp2a":
		return decodeDot(f)
	case "sad":
		name := f.nextType(integerTypes)
		t := integerOf(name)
		return laneOp(func(a, b, c uint64) uint64 {
			return c + max(t.rank(a), t.rank(b)) - min(t.rank(a), t.rank(b))
		}, name, name, name, name)
	}
	name := f.nextType("s16 s32 s64")
	t, always := integerOf(name), f.opcode == "neg"
	return laneOp(func(a, _, _ uint64) uint64 {
		if always || a&t.sign() != 0 {
			return -a
		}
		return a
	}, name, name)
}

func add(o *Operands, n int) { each2(o, n, func(a, b uint64) uint64 { return a + b }) }
func sub(o *Operands, n int) { each2(o, n, func(a, b uint64) uint64 { return a - b }) }
func mul(o *Operands, n int) { each2(o, n, func(a, b uint64) uint64 { return a * b }) }
func mad(o *Operands, n int) { each3(o, n, func(a, b, c uint64) uint64 { return a*b + c }) }

func s32(x uint64) int64 { return int64(int32(x)) }

func saturate32(x int64) uint64 { return integer{32, true}.clamp(x) }

func decodeIntegerSum(f *form) Op {
	if f.has("sat") {
		t, sign := f.nextType("s32"), 1-2*int64(bit(f.opcode == "sub"))
		return laneOp(func(a, b, _ uint64) uint64 { return saturate32(s32(a) + sign*s32(b)) }, t, t, t).costing(cost{3, 3})
	}
	if f.opcode == "sub" {
		return uniformOp(sub, f.nextType(integerTypes), 2)
	}
	t := f.nextType(integerTypes + " u16x2 s16x2")
	if isPacked(t) {
		return laneOp(laneFunc(func(a, b, _ uint64) uint64 { return a + b }).over(t), t, t, t)
	}
	return uniformOp(add, t, 2)
}

// high gives the upper half of a product.
func (t integer) high(a, b uint64) uint64 {
	if t.bits < 64 {
		return t.extend(a) * t.extend(b) >> t.bits
	}
	hi, _ := bits.Mul64(a, b)
	if t.signed {
		hi -= a>>63*b + b>>63*a
	}
	return hi
}

func decodeProduct(f *form) Op {
	mode, adds := f.required("lo hi wide"), f.opcode == "mad"
	if mode == "wide" {
		return decodeWideProduct(f, adds)
	}
	if mode == "hi" && adds && f.has("sat") {
		t := f.nextType("s32")
		return laneOp(func(a, b, c uint64) uint64 { return saturate32(s32(a)*s32(b)>>32 + s32(c)) }, t, t, t, t).costing(cost{4, 4})
	}
	name := f.nextType(integerTypes)
	t, op := integerOf(name), uniformOp(mul, name, 2)
	if adds {
		op = uniformOp(mad, name, 3)
	}
	if mode == "hi" {
		op.Eval = laneFunc(func(a, b, c uint64) uint64 { return t.high(a, b) + c*bit(adds) }).eval(len(op.Srcs))
	}
	switch {
	case t.bits == 64 && mode == "hi":
		return op.costing(cost{7, 5})
	case t.bits == 64:
		return op.costing(cost{3, 3})
	}
	return op
}

func decodeWideProduct(f *form, adds bool) Op {
	name := f.nextType("u16 u32 s16 s32")
	t, wide := integerOf(name), name[:1]+"32"
	if t.bits == 32 {
		wide = name[:1] + "64"
	}
	mask, sign := t.mask(), t.sign()
	if adds {
		return newOp(func(o *Operands, n int) {
			each3(o, n, func(a, b, c uint64) uint64 { return (a&mask^sign-sign)*(b&mask^sign-sign) + c })
		}, wide, name, name, wide)
	}
	return newOp(func(o *Operands, n int) {
		each2(o, n, func(a, b uint64) uint64 { return (a&mask ^ sign - sign) * (b&mask ^ sign - sign) })
	}, wide, name, name)
}

func decodeProduct24(f *form) Op {
	high, adds := f.required("lo hi") == "hi", bit(f.opcode == "mad24")
	name := f.nextType("u32 s32")
	t := integer{24, name == "s32"}
	sat := high && adds == 1 && t.signed && f.has("sat")
	sources := 2 + int(adds)
	return uniformOp(laneFunc(func(a, b, c uint64) uint64 {
		product := t.extend(a) * t.extend(b) >> (16 * bit(high))
		if sat {
			return saturate32(s32(product) + s32(c))
		}
		return product + c*adds
	}).eval(sources), name, sources).costing(cost{3, 2})
}

func decodeQuotient(f *form) Op {
	name := f.nextType(integerTypes)
	t, remainder := integerOf(name), f.opcode == "rem"
	op := laneOp(func(a, b, _ uint64) uint64 {
		a, b = t.extend(a), t.extend(b)
		switch {
		case b == 0:
			return t.mask() // ptxas's code gives all ones, for quotient and remainder alike.
		case t.signed && remainder:
			return uint64(int64(a) % int64(b))
		case t.signed:
			return uint64(int64(a) / int64(b))
		case remainder:
			return a % b
		}
		return a / b
	}, name, name, name)
	if t.bits == 64 {
		return op.costing(cost{80, 60})
	}
	return op.costing(cost{24, 26})
}

func decodeIntegerExtreme(f *form) Op {
	relu, choices := f.has("relu"), integerTypes+" u16x2 s16x2"
	if relu {
		choices = "s32 s16x2"
	}
	name := f.nextType(choices)
	t := integerOf(name)
	// Inverting all bits reverses the order, so max is computed as min of the inverted values.
	mask, flip := t.mask(), t.sign()^t.mask()*bit(f.opcode == "max")
	if !relu && !isPacked(name) {
		return uniformOp(func(o *Operands, n int) {
			each2(o, n, func(a, b uint64) uint64 { return min(a&mask^flip, b&mask^flip) ^ flip })
		}, name, 2)
	}
	return laneOp(laneFunc(func(a, b, _ uint64) uint64 {
		d := min(a&mask^flip, b&mask^flip) ^ flip
		if relu && d&t.sign() != 0 {
			return 0
		}
		return d
	}).over(name), name, name, name)
}

func decodeDot(f *form) Op {
	aName, bName, sum := f.nextType("u32 s32"), f.nextType("u32 s32"), "s32"
	if aName == "u32" && bName == "u32" {
		sum = "u32"
	}
	aType, bType, skip := integer{8, aName == "s32"}, integer{8, bName == "s32"}, uint64(0)
	if f.opcode == "dp2a" {
		aType.bits, skip = 16, 16*bit(f.required("lo hi") == "hi")
	}
	return laneOp(func(a, b, c uint64) uint64 {
		for i := range 32 / aType.bits {
			c += aType.extend(a>>(i*aType.bits)) * bType.extend(b>>skip>>(i*8))
		}
		return c
	}, sum, aName, bName, sum)
}

// decodeCarry decodes the extended-precision instructions. As in the machine code, a subtraction adds the
// complement, so that the flag is set when there is no borrow. Only a chain that mixes the two can tell.
func decodeCarry(f *form) Op {
	name := f.nextType("u32 s32 u64 s64")
	t, op := integerOf(name), uniformOp(nil, name, 2)
	reads, writes := oneOf(f.opcode, "addc subc madc"), f.has("cc")
	subtracts, multiplies, high := oneOf(f.opcode, "sub subc"), oneOf(f.opcode, "mad madc"), false
	if multiplies {
		op, high = uniformOp(nil, name, 3), f.required("lo hi") == "hi"
	}
	op.ReadsCarry, op.WritesCarry = reads, writes
	sources := len(op.Srcs)
	op.Eval = func(o *Operands, n int) {
		for i := range n {
			a, b, carry := o.Src[0][i], o.Src[1][i], bit(subtracts)
			switch {
			case subtracts:
				b = ^b
			case high:
				a, b = t.high(a, b), o.Src[2][i]
			case multiplies:
				a, b = a*b, o.Src[2][i]
			}
			if reads {
				carry = o.Src[sources][i] & 1
			}
			sum, carry := bits.Add64(a&t.mask(), b&t.mask(), carry)
			o.Dst[0][i] = sum
			if writes {
				o.Dst[1][i] = carry | sum>>t.bits
			}
		}
	}
	return op
}
