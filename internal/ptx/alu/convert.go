package alu

import (
	"math"
	"math/bits"
	"slices"

	"github.com/hopsim/hopsim/sim/dtype"
)

const (
	convertible      = "u8 s8 " + integerTypes + " f16 bf16 f32 f64"
	integerRoundings = "rni rzi rmi rpi"
)

// decodeConvert decodes cvt. Its result fills all 64 bits, since its register may be wider than its type.
func decodeConvert(f *form) Op {
	if f.has("pack") {
		return decodePack(f)
	}
	dst := f.nextType(convertible + " f16x2 bf16x2 tf32 e4m3x2 e5m2x2")
	if !oneOf(dst, convertible) || slices.Contains(f.modifiers, "relu") || slices.Contains(f.modifiers, "satfinite") {
		return decodeNarrowing(f, dst)
	}
	src := f.nextType(convertible)
	if !isFloat(dst) && !isFloat(src) {
		return decodeResize(f, dst, src)
	}
	ftz := (dst == "f32" || src == "f32") && f.has("ftz")
	if !isFloat(dst) {
		return decodeToInteger(f, dst, src, ftz)
	}
	to := floatOf(dst, ftz && dst == "f32")
	to.sat = dst != "bf16" && src != "bf16" && f.has("sat")
	if !isFloat(src) {
		return decodeFromInteger(f, to, dst, src)
	}
	return decodeBetweenFloats(f, to, floatOf(src, ftz && src == "f32"), dst, src)
}

func decodeResize(f *form, dst, src string) Op {
	to, from := integerOf(dst), integerOf(src)
	if fits := to.largest() >= from.largest() && (to.signed || !from.signed); !fits && f.has("sat") {
		return laneOp(func(a, _, _ uint64) uint64 {
			if from.signed {
				return to.clamp(int64(from.extend(a)))
			}
			return min(from.extend(a), to.largest())
		}, dst, src)
	}
	// The narrower type decides the sign, and an unsigned destination clears what lies above it.
	narrow, keep := to, to.extend(math.MaxUint64)
	if from.bits < to.bits {
		narrow = from
	}
	mask, sign := narrow.mask(), narrow.sign()
	op := newOp(func(o *Operands, n int) {
		each1(o, n, func(a uint64) uint64 { return (a&mask ^ sign - sign) & keep })
	}, dst, src)
	if from.bits >= to.bits || !from.signed {
		return op.costing(cost{})
	}
	return op
}

func decodeToInteger(f *form, dst, src string, ftz bool) Op {
	mode := roundingOf(f.required(integerRoundings))
	if src != "bf16" {
		f.has("sat") // These conversions always saturate.
	}
	to, element, from := integerOf(dst), elementOf(dst), floatOf(src, ftz)
	var nan uint64
	if src == "f64" || to.bits == 64 {
		nan = to.extend(1 << (to.bits - 1))
	}
	return laneOp(func(a, _, _ uint64) uint64 {
		if x := from.value(a); x == x {
			return to.extend(element.Round(x, mode))
		}
		return nan
	}, dst, src).costing(slowUnit()).issuing(1)
}

func decodeFromInteger(f *form, to float, dst, src string) Op {
	to.mode = roundingOf(f.required(roundings))
	from := integerOf(src)
	op := laneOp(func(a, _, _ uint64) uint64 {
		a = from.extend(a)
		if a&from.sign() != 0 {
			return to.bits(to.fromInteger(-a, -1))
		}
		return to.bits(to.fromInteger(a, 1))
	}, dst, src)
	if dst == "f32" && from.bits == 32 && (to.mode == dtype.NearestEven || to.mode == dtype.TowardZero) {
		return op
	}
	return op.costing(slowUnit()).issuing(1)
}

// fromInteger is like [float.fused], for a magnitude and a sign of ±1.
func (t *float) fromInteger(magnitude uint64, sign float64) float64 {
	if bits.Len64(magnitude) <= 53 {
		return sign * float64(magnitude)
	}
	return t.fused(sign*float64(magnitude>>32), 1<<32, sign*float64(uint32(magnitude)))
}

func decodeBetweenFloats(f *form, to, from float, dst, src string) Op {
	whole := func(x float64) float64 { return x }
	mode := ""
	switch toSize, fromSize := to.element.Size(), from.element.Size(); {
	case dst == src:
		mode = f.optional(integerRoundings)
	case toSize < fromSize:
		to.mode = roundingOf(f.required(roundings))
	case toSize == fromSize || src == "bf16":
		to.mode = roundingOf(f.optional(roundings))
	}
	switch mode {
	case "rni":
		whole = math.RoundToEven
	case "rzi":
		whole = math.Trunc
	case "rmi":
		whole = math.Floor
	case "rpi":
		whole = math.Ceil
	}
	op := laneOp(func(a, _, _ uint64) uint64 { return to.bits(whole(from.value(a))) }, dst, src)
	switch plain := to == floatOf(dst, false) && from == floatOf(src, false); {
	case plain && dst == "f16" && src == "f32":
		op.Eval = f32ToF16
	case plain && dst == "f32" && src == "f16":
		op.Eval = f16ToF32
	case plain && dst == "f32" && src == "bf16":
		op.Eval = bf16ToF32
	case mode != "" || dst == "f64" || src == "f64":
		return op.costing(slowUnit()).issuing(1)
	}
	return op
}

// decodeNarrowing decodes the forms with packed types, tf32, .relu or .satfinite.
func decodeNarrowing(f *form, dst string) Op {
	to, sources, modes := floatOf(dst, false), "f32", "rn rz"
	switch dst {
	case "f16", "bf16", "bf16x2":
	case "f16x2":
		sources += " e4m3x2 e5m2x2"
	case "tf32":
		modes += " rna"
	case "e4m3x2", "e5m2x2":
		sources, modes = "f32 f16x2", "rn"
	default:
		f.fail(".relu and .satfinite do not apply to .%s", dst)
		return Op{}
	}
	src := f.nextType(sources)
	from := elementOf(src)
	if from.Size() == 1 {
		modes = "rn"
	}
	to.mode = roundingOf(f.required(modes))
	to.relu = to.mode != dtype.NearestAway && f.has("relu")
	limit := math.Inf(1)
	if from.Size() > 1 && f.has("satfinite") {
		limit = to.element.Float(to.element.Round(math.MaxFloat64, dtype.TowardZero))
		if dst == "tf32" && to.mode != dtype.NearestAway {
			f.fail(".satfinite.tf32 needs .rna before sm_100")
		}
	} else if to.element.Size() == 1 {
		f.required("satfinite")
	}

	one := func(a uint64) uint64 { return to.bits(max(-limit, min(from.Float(a), limit))) }
	toBits, fromBits := 8*to.element.Size(), 8*from.Size()
	switch {
	case isPacked(src):
		return laneOp(func(a, _, _ uint64) uint64 { return one(a>>fromBits)<<toBits | one(a) }, dst, src)
	case isPacked(dst):
		return laneOp(func(a, b, _ uint64) uint64 { return one(a)<<toBits | one(b) }, dst, src, src)
	}
	return laneOp(func(a, _, _ uint64) uint64 { return one(a) }, dst, src)
}

func decodePack(f *form) Op {
	f.required("sat")
	to, src := integerOf(f.nextType("u16 s16 u8 s8 u4 s4 u2 s2")), f.nextType("s32")
	srcs := []string{src, src}
	if to.bits < 16 {
		srcs = append(srcs, f.nextType("b32"))
	}
	return laneOp(func(a, b, c uint64) uint64 {
		return uint64(uint32((c<<to.bits|to.clamp(s32(a))&to.mask())<<to.bits | to.clamp(s32(b))&to.mask()))
	}, "u32", srcs...)
}
