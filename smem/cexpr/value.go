package cexpr

import (
	"cmp"
	"math/bits"

	"github.com/hopsim/hopsim/internal/intmath"
)

// value is an expression's value in each lane of a warp. A pointer into a shared array holds byte offsets.
type value struct {
	ctype
	lanes [warpSize]int64
	// unknown, if it is not empty, says why the value cannot be known. The lanes then mean nothing.
	unknown string
	// An unknown variable may be assigned in some lanes only. unset has the lanes that are still unknown, and whyUnset
	// says why.
	unset    uint32
	whyUnset string
	// varies has a bit for each slot of blockIdx or of an outer loop that went into the value.
	varies uint32
	// wrapped are the lanes in which 32-bit arithmetic wrapped on the way.
	wrapped uint32

	// doubt is set if the value is right only if some call left a variable as it was.
	doubt *doubt
	// exposed is set in a variable whose address has been taken.
	exposed bool

	// array is set in a pointer into a shared array, and in whatever is computed from one.
	array *sharedArray
	// origin, in an unknown value, names a source that may have made it point into shared memory, such as a function.
	origin string
	// extents are those of the pointer's target, if that is itself an array.
	extents []int64
	// row has, for each lane, the offset of the row that subscripts chose. It tells whether an access stays in its row.
	row *[warpSize]int64
}

func uniform(t ctype, n int64) value {
	v := value{ctype: t}
	for l := range v.lanes {
		v.lanes[l] = n
	}
	return v
}

func unknown(why string) value { return value{unknown: why} }

const (
	notInteger     = "it depends on a value that is not an integer"
	whereArrayLies = "it depends on where an array lies"
)

// absorb makes v depend on whatever other depends on.
func (v *value) absorb(other *value) {
	v.unknown = cmp.Or(v.unknown, other.unknown)
	v.varies |= other.varies
	v.wrapped |= other.wrapped
	v.doubt = cmp.Or(v.doubt, other.doubt)
}

// mayBe is for a value that, in some lanes or on some paths, is other instead. It keeps where other may point.
func (v *value) mayBe(other *value) {
	if other.array != nil && other.array != v.array {
		v.array, v.unknown = cmp.Or(v.array, other.array), "its lanes point into different arrays"
	}
	v.origin = cmp.Or(v.origin, other.origin)
}

// nonzero gives the lanes in which v is true.
func (v *value) nonzero() (mask uint32) {
	for l, x := range &v.lanes {
		mask |= uint32(truth(x != 0)) << l
	}
	return mask
}

// convert casts v to t.
func (v value) convert(t ctype) value {
	switch {
	case t.class == inferred:
		return v
	case t.pointer && v.array != nil:
		v.extents = nil
	case t.pointer || v.array != nil:
		v.unknown = cmp.Or(v.unknown, "it depends on a conversion between a pointer and an integer")
	case t.class == opaque:
		v.unknown = cmp.Or(v.unknown, notInteger)
	default:
		for l, x := range &v.lanes {
			v.lanes[l] = t.fit(x)
		}
	}
	v.ctype = t
	return v
}

// blend gives a in the lanes of mask and b in the rest.
func blend(mask uint32, a, b value) value {
	b.mayBe(&a)
	a.mayBe(&b)
	for l := range a.lanes {
		if mask>>l&1 == 0 {
			a.lanes[l] = b.lanes[l]
		}
	}
	a.absorb(&b)
	return a
}

// targetBytes is the size of what a pointer points at.
func (v *value) targetBytes() int64 {
	return int64(v.bytes) * intmath.Product(v.extents)
}

// advance adds sign*index targets to a pointer.
func (v value) advance(index *value, sign int64) value {
	v.absorb(index)
	if index.array != nil {
		v.array, v.unknown = cmp.Or(v.array, index.array), cmp.Or(index.unknown, whereArrayLies)
	}
	step := sign * v.targetBytes()
	for l, x := range &index.lanes {
		v.lanes[l] += x * step
	}
	return v
}

// arithmetic applies a binary operator. What C leaves undefined is an error in the active lanes,
// but for signed overflow, which wraps as it does on the chip.
func (in *interpreter) arithmetic(n *node, op string, a, b value, active uint32) value {
	switch {
	case a.array != nil && a.array == b.array && a.pointer && b.pointer && op == "-":
		return unknown("it depends on the distance between two pointers")
	case a.array != nil && op == "+":
		return a.advance(&b, 1)
	case a.array != nil && op == "-":
		return a.advance(&b, -1)
	case b.array != nil && op == "+":
		return b.advance(&a, 1)
	case (a.array != nil || b.array != nil) && isComparison(op):
		return unknown(whereArrayLies)
	case a.array != nil || b.array != nil:
		return value{unknown: whereArrayLies, array: cmp.Or(a.array, b.array)}
	}
	a.absorb(&b)
	if a.unknown != "" {
		return value{unknown: a.unknown, origin: a.origin}
	}
	t, shift := common(a.ctype, b.ctype), op == "<<" || op == ">>"
	if shift {
		t = a.promoted()
	}
	apply := operator(op, t.class == unsigned)
	divides, mayWrap := op == "/" || op == "%" || op == floorDivide || op == floorModulo, t.bytes == 4 && (op == "+" || op == "-" || op == "*" || op == "<<")
	for l, y := range &b.lanes {
		if !shift {
			y = t.fit(y)
		}
		if divides && y == 0 || shift && uint64(y) >= uint64(8*t.bytes) {
			if active>>l&1 != 0 && in.unsure == "" {
				in.undefined(n, l, divides, y, t)
			}
			continue
		}
		exact := apply(t.fit(a.lanes[l]), y)
		a.lanes[l] = t.fit(exact)
		if mayWrap && a.lanes[l] != exact {
			a.wrapped |= 1 << l
		}
	}
	a.ctype = t
	if isComparison(op) {
		a.ctype = intType()
	}
	return a
}

func isComparison(op string) bool {
	return op == "==" || op == "!=" || op == "<" || op == "<=" || op == ">" || op == ">="
}

func (in *interpreter) undefined(n *node, lane int, divides bool, y int64, t ctype) {
	if divides {
		n.fail("division by zero in %s", in.thread(lane))
	}
	n.fail("a shift by %d in %s, where C allows 0 to %d", y, in.thread(lane), 8*t.bytes-1)
}

func operator(op string, isUnsigned bool) func(x, y int64) int64 {
	compare := cmp.Compare[int64]
	if isUnsigned {
		compare = func(x, y int64) int { return cmp.Compare(uint64(x), uint64(y)) }
		switch op {
		case "/", floorDivide:
			return func(x, y int64) int64 { return int64(uint64(x) / uint64(y)) }
		case "%", floorModulo:
			return func(x, y int64) int64 { return int64(uint64(x) % uint64(y)) }
		case ">>":
			return func(x, y int64) int64 { return int64(uint64(x) >> y) }
		}
	}
	switch op {
	case "+":
		return func(x, y int64) int64 { return x + y }
	case "-":
		return func(x, y int64) int64 { return x - y }
	case "*":
		return func(x, y int64) int64 { return x * y }
	case "/":
		return func(x, y int64) int64 { return x / y }
	case "%":
		return func(x, y int64) int64 { return x % y }
	case floorDivide:
		return floorQuotient
	case floorModulo:
		return func(x, y int64) int64 { return x - y*floorQuotient(x, y) }
	case "&":
		return func(x, y int64) int64 { return x & y }
	case "|":
		return func(x, y int64) int64 { return x | y }
	case "^":
		return func(x, y int64) int64 { return x ^ y }
	case "<<":
		return func(x, y int64) int64 { return x << y }
	case ">>":
		return func(x, y int64) int64 { return x >> y }
	case "min":
		return func(x, y int64) int64 { return x + (y-x)*truth(compare(y, x) < 0) }
	case "max":
		return func(x, y int64) int64 { return x + (y-x)*truth(compare(y, x) > 0) }
	}
	outcomes := [3]bool{op[0] == '<' || op == "!=", op != "!=" && len(op) == 2, op[0] == '>' || op == "!="}
	return func(x, y int64) int64 { return truth(outcomes[compare(x, y)+1]) }
}

func firstLane(mask uint32) int { return bits.TrailingZeros32(mask) % warpSize }
