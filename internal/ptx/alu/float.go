package alu

import (
	"math"

	"github.com/hopsim/hopsim/sim/dtype"
)

const roundings = "rn rz rm rp"

func decodeFloat(f *form) Op {
	switch f.opcode {
	case "add", "sub", "mul", "fma", "mad":
		return decodeArithmetic(f)
	case "min", "max":
		return decodeFloatExtreme(f)
	case "abs", "neg":
		return decodeSign(f)
	case "div", "rcp", "sqrt", "rsqrt":
		return decodeIterated(f)
	case "testp":
		return decodeTestp(f)
	case "copysign":
		name := f.nextType("f32 f64")
		sign := floatOf(name, false).sign
		return laneOp(func(a, b, _ uint64) uint64 { return a&sign | b&^sign }, name, name, name)
	}
	return decodeTranscendental(f)
}

// flushable takes .ftz where the type allows it.
func (f *form) flushable(name string) float {
	return floatOf(name, oneOf(name, "f32 f16 f16x2") && f.has("ftz"))
}

// lane gives a function that reads the given number of sources as this type, applies fn, and rounds its result.
func (t *float) lane(sources int, fn func(a, b, c float64) float64) laneFunc {
	return func(a, b, c uint64) uint64 {
		var y, z float64
		if sources > 1 {
			y = t.value(b)
		}
		if sources > 2 {
			z = t.value(c)
		}
		r := fn(t.value(a), y, z)
		if r != r && t.element == dtype.F64 {
			return nan64(a, b, c)
		}
		return t.bits(r)
	}
}

func (t *float) op(name string, sources int, fn func(a, b, c float64) float64) Op {
	op := uniformOp(t.lane(sources, fn).over(name).eval(sources), name, sources)
	if t.element == dtype.F64 {
		return op.costing(cost{2, 2}).issuing(1)
	}
	return op
}

func decodeArithmetic(f *form) Op {
	choices, modes := floatTypes, roundings
	if f.opcode == "mad" {
		choices = "f32 f64"
	}
	name := f.nextType(choices)
	if len(f.types) > 0 && name == "f32" && oneOf(f.types[0], "f16 bf16") {
		f.fail("mixed precision needs sm_100 or later")
	}
	t := f.flushable(name)
	t.sat = oneOf(name, "f32 f16 f16x2") && f.has("sat")
	if name == "f16" || name == "f16x2" {
		modes = "rn"
	}
	if oneOf(f.opcode, "fma mad") {
		t.mode = roundingOf(f.required(modes))
	} else if oneOf(name, halfTypes) {
		f.optional("rn")
	} else {
		t.mode = roundingOf(f.optional(modes))
	}

	var op Op
	oob := false
	var plain, plain64 evalFunc
	switch f.opcode {
	case "add":
		op, plain, plain64 = t.op(name, 2, func(a, b, _ float64) float64 { return t.fused(a, 1, b) }), addF32, addF64
	case "sub":
		op, plain, plain64 = t.op(name, 2, func(a, b, _ float64) float64 { return t.fused(a, 1, -b) }), subF32, subF64
	case "mul":
		op, plain, plain64 = t.op(name, 2, func(a, b, _ float64) float64 { return t.product(a, b) }), mulF32, mulF64
	default:
		op, plain, plain64 = t.op(name, 3, t.fused), fmaF32, fmaF64
		if oneOf(name, halfTypes) {
			t.relu = !t.sat && f.has("relu")
			oob = t.flushed == 0 && f.has("oob")
			if oob {
				op.Eval = zeroOutOfBounds(t.lane(3, t.fused)).over(name).eval(3)
			}
		}
	}
	switch t {
	case floatOf("f32", false):
		op.Eval = plain
	case floatOf("f64", false):
		op.Eval = plain64
	case floatOf("f16", false):
		if !oob {
			op.Eval = plainHalves(f.opcode, name)
		}
	}
	return op
}

// zeroOutOfBounds gives +0 where a factor is the NaN with which a tensor copy fills elements out of bounds.
func zeroOutOfBounds(fma laneFunc) laneFunc {
	const fill = 0x7FF7
	return func(a, b, c uint64) uint64 {
		if a&0x7FFF == fill || b&0x7FFF == fill {
			return 0
		}
		return fma(a, b, c)
	}
}

func decodeFloatExtreme(f *form) Op {
	if f.operands == 4 {
		f.fail("three sources need sm_100 or later")
	}
	name := f.nextType(floatTypes)
	t, largest := f.flushable(name), f.opcode == "max"
	keepNaN, xorSign := name != "f64" && f.has("NaN"), name != "f64" && f.has("xorsign")
	if xorSign {
		f.required("abs")
	}
	op := t.op(name, 2, func(a, b, _ float64) float64 {
		sign := 1.0
		if xorSign {
			sign = math.Copysign(1, a) * math.Copysign(1, b)
			a, b = math.Abs(a), math.Abs(b)
		}
		switch {
		case a != a && !keepNaN:
			return sign * b
		case b != b && !keepNaN:
			return sign * a
		case largest:
			return sign * max(a, b)
		}
		return sign * min(a, b)
	})
	if t == floatOf("f32", false) && !keepNaN && !xorSign {
		op.Eval = minF32
		if largest {
			op.Eval = maxF32
		}
	}
	return op
}

func decodeSign(f *form) Op {
	name := f.nextType(floatTypes)
	t := f.flushable(name)
	if f.opcode == "abs" {
		return t.op(name, 1, func(a, _, _ float64) float64 { return math.Abs(a) })
	}
	return t.op(name, 1, func(a, _, _ float64) float64 { return -a })
}

func decodeTestp(f *form) Op {
	property, name := f.required("finite infinite number notanumber normal subnormal"), f.nextType("f32 f64")
	t, flushing := floatOf(name, false), floatOf(name, true)
	return laneOp(func(a, _, _ uint64) uint64 {
		x := t.value(a)
		subnormal := x != 0 && flushing.value(a) == 0
		switch property {
		case "finite":
			return bit(finite(x))
		case "infinite":
			return bit(math.IsInf(x, 0))
		case "number":
			return bit(x == x)
		case "notanumber":
			return bit(x != x)
		case "normal":
			return bit(finite(x) && !subnormal)
		}
		return bit(subnormal)
	}, "pred", name)
}
