package cexpr

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/hopsim/hopsim/sim/dtype"
)

type class uint8

const (
	inferred class = iota // auto, or not declared
	signed
	unsigned
	boolean
	opaque // floats and vectors, whose values are not followed
)

// ctype is a type as on a 64-bit Linux host. For a pointer or a reference, the rest describes its target.
type ctype struct {
	name               string
	class              class
	bytes              int
	parts              int // of a vector
	pointer, reference bool
	// constant is set if a variable of this type cannot be written. For a pointer it speaks of the pointer itself.
	constant bool
}

func intType() ctype  { return ctype{name: "int", class: signed, bytes: 4} }
func uintType() ctype { return ctype{name: "unsigned", class: unsigned, bytes: 4} }

func elementType(name string, t dtype.Type) ctype {
	c := ctype{name: name, class: unsigned, bytes: t.Size()}
	if t.IsFloat() {
		c.class = opaque
	} else if t.IsSigned() {
		c.class = signed
	}
	return c
}

// isOneOf reports whether word is one of the space-separated words in list.
func isOneOf(word, list string) bool {
	for w := range strings.FieldsSeq(list) {
		if w == word {
			return true
		}
	}
	return false
}

// namedType knows the types of one word. Short names such as i32 are left free for variables.
func namedType(word string) (ctype, bool) {
	name := word[strings.LastIndexByte(word, ':')+1:]
	switch name {
	case "auto":
		return ctype{name: name}, true
	case "bool":
		return ctype{name: name, class: boolean, bytes: 1}, true
	case "void":
		return ctype{name: name, class: opaque, bytes: 1}, true
	case "uchar":
		return elementType(name, dtype.U8), true
	case "ushort":
		return elementType(name, dtype.U16), true
	case "ptrdiff_t", "intptr_t":
		return elementType(name, dtype.I64), true
	case "uintptr_t":
		return elementType(name, dtype.U64), true
	case "fp8_e4_t", "fp8_e5_t":
		return elementType(name, dtype.E4M3), true
	case "uint128_t", "__int128", "__int128_t", "__uint128_t":
		return ctype{name: name, class: opaque, bytes: 16}, true
	case "half2", "__half2", "nv_bfloat162", "__nv_bfloat162":
		return ctype{name: name, class: opaque, bytes: 4, parts: 2}, true
	}
	if strings.HasSuffix(name, "_t") || strings.HasPrefix(name, "__") || isOneOf(name, "float double half nv_bfloat16 uint ulong") {
		t, err := dtype.Parse(name)
		return elementType(name, t), err == nil
	}
	if last := len(name) - 1; last > 0 && '1' <= name[last] && name[last] <= '4' {
		parts := int(name[last] - '0')
		for i, family := range []string{"char uchar", "short ushort", "int uint float", "long ulong longlong ulonglong double"} {
			if isOneOf(name[:last], family) {
				return ctype{name: name, class: opaque, bytes: parts << i, parts: parts}, true
			}
		}
	}
	return ctype{}, false
}

const (
	integerWords = "signed unsigned char short int long"
	qualifiers   = "const constexpr static volatile extern register __device__ __shared__ __restrict__ __restrict __align__ alignas"
)

// integerType is the type that words such as "unsigned long" spell.
func integerType(words []string) ctype {
	t := ctype{name: strings.Join(words, " "), class: signed, bytes: 4}
	if slices.Contains(words, "unsigned") {
		t.class = unsigned
	}
	for i, word := range []string{"char", "short", "", "long"} {
		if slices.Contains(words, word) {
			t.bytes = 1 << i
		}
	}
	return t
}

// fit converts to an integer type. An unsigned 64-bit value keeps its bits.
func (t *ctype) fit(x int64) int64 {
	unused := uint(64-8*t.bytes) & 63
	switch t.class {
	case boolean:
		return truth(x != 0)
	case unsigned:
		return int64(uint64(x) << unused >> unused)
	}
	return x << unused >> unused
}

func truth(b bool) int64 {
	if b {
		return 1
	}
	return 0
}

func (t ctype) promoted() ctype {
	if t.bytes < 4 {
		return intType()
	}
	return t
}

// common applies C's usual arithmetic conversions.
func common(a, b ctype) ctype {
	a, b = a.promoted(), b.promoted()
	if a.bytes > b.bytes || a.bytes == b.bytes && a.class == unsigned {
		return a
	}
	return b
}

// literal gives a number its value and the first type that holds it, of those that its base and suffix allow.
func literal(t token) (int64, ctype) {
	text := strings.ToLower(strings.ReplaceAll(t.word, "'", ""))
	digits := strings.TrimRight(text, "ul")
	suffix := text[len(digits):]
	n, err := strconv.ParseUint(digits, 0, 64)
	if err != nil || !isOneOf("_"+suffix, "_ _u _l _ul _lu _ll _ull _llu") {
		if _, err := strconv.ParseFloat(strings.TrimRight(text, "fe"), 64); err == nil && strings.ContainsAny(text, ".e") {
			return 0, ctype{name: "float", class: opaque, bytes: 4}
		}
		t.fail("%s is not a C number of up to 64 bits; a product needs its *", t.word)
	}
	u, long, decimal := strings.Contains(suffix, "u"), strings.Contains(suffix, "l"), digits[0] != '0'
	switch {
	case !u && !long && n <= math.MaxInt32:
		return int64(n), intType()
	case !long && (u || !decimal) && n <= math.MaxUint32:
		return int64(n), uintType()
	case !u && n <= math.MaxInt64:
		return int64(n), integerType([]string{"long"})
	}
	return int64(n), integerType([]string{"unsigned", "long"})
}
