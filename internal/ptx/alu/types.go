package alu

import (
	"math"
	"strconv"
	"strings"

	"github.com/hopsim/hopsim/sim/dtype"
)

const (
	bitTypes     = "b16 b32 b64"
	integerTypes = "u16 u32 u64 s16 s32 s64"
	halfTypes    = "f16 f16x2 bf16 bf16x2"
	floatTypes   = "f32 f64 " + halfTypes
	scalarTypes  = bitTypes + " " + integerTypes + " f32 f64"
)

func isType(s string) bool {
	return isFloat(s) || oneOf(s, scalarTypes) || oneOf(s, "pred b8 b128 u2 s2 u4 s4 u8 s8 u16x2 s16x2")
}

func isFloat(t string) bool  { return oneOf(t, floatTypes+" tf32 e4m3x2 e5m2x2") }
func isPacked(t string) bool { return strings.HasSuffix(t, "x2") }

// integer is an integer or bit type, or one element of a packed one.
type integer struct {
	bits   uint
	signed bool
}

func integerOf(t string) integer {
	bits, _ := strconv.Atoi(strings.TrimSuffix(t[1:], "x2"))
	return integer{uint(bits), t[0] == 's'}
}

func (t integer) mask() uint64 { return math.MaxUint64 >> ((64 - t.bits) & 63) }

// sign is the sign bit, or 0 if there is none.
func (t integer) sign() uint64 { return bit(t.signed) << ((t.bits - 1) & 63) }

// extend gives x's value in 64 bits.
func (t integer) extend(x uint64) uint64 { return x&t.mask() ^ t.sign() - t.sign() }

// rank maps the type's values to unsigned numbers in the same order.
func (t integer) rank(x uint64) uint64 { return x&t.mask() ^ t.sign() }

// clamp gives the type's value nearest to x, in 64 bits.
func (t integer) clamp(x int64) uint64 {
	if x < 0 {
		return uint64(max(x, -int64(t.sign())))
	}
	return min(uint64(x), t.largest())
}

func (t integer) largest() uint64 { return t.mask() &^ t.sign() }

// elementOf gives the type of a numeric type's elements.
func elementOf(t string) dtype.Type {
	element, _ := dtype.Parse(strings.TrimSuffix(t, "x2"))
	return element
}

// roundingOf reads .rn, .rz, .rm, .rp, .rna or an integer form of one. Anything else rounds to nearest even.
func roundingOf(modifier string) dtype.Rounding {
	switch modifier {
	case "rz", "rzi":
		return dtype.TowardZero
	case "rm", "rmi":
		return dtype.Down
	case "rp", "rpi":
		return dtype.Up
	case "rna":
		return dtype.NearestAway
	}
	return dtype.NearestEven
}
