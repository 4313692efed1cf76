package definedness

import (
	"math/bits"
	"slices"
	"strings"

	"github.com/hopsim/hopsim/internal/ptx/alu"
	"github.com/hopsim/hopsim/internal/ptx/ir"
	"github.com/hopsim/hopsim/internal/undefined"
)

// Operand is a source of an instruction in one lane: what it holds, and which bits of that are undefined.
type Operand struct {
	Holds uint64
	Value
}

// rule is the way in which an instruction passes undefined bits on.
type rule uint8

const (
	// spoils makes the whole result undefined. Floating point is such, since even 0 times a NaN is a NaN.
	spoils rule = iota
	// elementwise spoils each element of a packed result apart.
	elementwise
	// bitwise takes each bit of the result from at most one bit of each operand that does not steer it.
	bitwise
	// sum and product carry towards the high bits.
	sum
	product
	// monotonic has the same result for all values of its operands if it has for their extremes.
	monotonic
	// equality is decided by any defined bit that differs.
	equality
)

// Arithmetic follows the instructions of package alu. The zero value is ready.
type Arithmetic struct {
	form *ir.Arith
	rule rule
	// data is how many of the operands are data. The others steer a bitwise rule, as the count of a shift does.
	data  int
	masks [5]uint64
	// Scratch.
	sources [5]alu.Vector
	results [2]alu.Vector
	vectors alu.Operands
}

// Begin chooses the instruction that Result follows.
func (a *Arithmetic) Begin(form *ir.Arith) {
	if form == a.form {
		return
	}
	a.form = form
	a.rule, a.data = ruleOf(form)
	for i := range a.masks {
		// The carry flag comes after the sources that have types.
		a.masks[i] = 1
		if i < len(form.Srcs) {
			a.masks[i] = maskOf(form.Srcs[i])
		}
		a.vectors.Src[i] = &a.sources[i]
	}
	a.vectors.Dst = [2]*alu.Vector{&a.results[0], &a.results[1]}
}

func ruleOf(form *ir.Arith) (r rule, data int) {
	has := func(modifiers ...string) bool {
		return slices.ContainsFunc(modifiers, func(m string) bool { return slices.Contains(form.Modifiers, m) })
	}
	data = len(form.Srcs)
	integers := isInteger(form.Srcs[0])
	switch name := form.Name; {
	case isPacked(form.Dsts[0]):
		return elementwise, data
	case form.ReadsCarry || form.WritesCarry || has("sat", "hi") && name != "setp" && name != "set" || name == "lop3" && has("and", "or"):
		return spoils, data
	case name == "and", name == "or", name == "xor", name == "not", name == "brev", name == "selp":
		return bitwise, data
	case name == "shl", name == "shr", name == "bfe", name == "szext", name == "cvt" && integers && isInteger(form.Dsts[0]):
		return bitwise, 1
	case name == "shf", name == "prmt", name == "bfi", name == "slct":
		return bitwise, 2
	case name == "lop3":
		return bitwise, 3
	case !integers:
		return spoils, data
	case name == "add", name == "sub":
		return sum, data
	case name == "mul", name == "mad":
		return product, data
	case has("eq", "ne") && (name == "setp" || name == "set"):
		return equality, data
	case name == "setp", name == "set", name == "min", name == "max":
		return monotonic, data
	}
	return spoils, data
}

func isPacked(t string) bool { return strings.HasSuffix(t, "x2") }

func isInteger(t string) bool {
	return !isPacked(t) && !strings.HasPrefix(t, "bf") && strings.Contains("sub", t[:1])
}

// maskOf gives the bits of a register that a PTX type has.
func maskOf(t string) uint64 {
	switch t {
	case "pred":
		return 1
	case "tf32":
		return 1<<32 - 1
	case "e4m3x2", "e5m2x2":
		return 1<<16 - 1
	}
	return uint64(1)<<(8*ir.TypeBytes(t)) - 1
}

// Result gives the undefined bits of the destinations in one lane. It may change the operands.
func (a *Arithmetic) Result(operands []Operand) Value {
	var origin *undefined.Origin
	for i := range operands {
		operands[i].Value = operands[i].Within(a.masks[i])
		origin = undefined.Either(origin, operands[i].Origin)
	}
	if origin == nil {
		return Value{}
	}
	v := a.apply(operands, Whole(origin.Computed()))
	if a.form.Name == "cvt" && a.rule == bitwise {
		// A narrow integer is extended to its register's width.
		return v
	}
	return v.Within(maskOf(a.form.Dsts[0]))
}

func (a *Arithmetic) apply(operands []Operand, spoilt Value) Value {
	x, y := &operands[0], &operands[min(1, len(operands)-1)]
	switch a.rule {
	case elementwise:
		return spoilt.With(a.spoiltElements(operands))
	case bitwise:
		if slices.ContainsFunc(operands[a.data:], func(o Operand) bool { return o.Bits != 0 }) {
			return spoilt
		}
		return a.vary(operands)
	case sum:
		return spoilt.With(a.vary(operands).Bits | x.Bits | y.Bits)
	case product:
		return spoilt.With(a.spoiltProduct(operands))
	case equality:
		if (x.Holds^y.Holds)&a.masks[0]&^(x.Bits|y.Bits) != 0 {
			x.Value, y.Value = Value{}, Value{}
		}
		if x.Bits|y.Bits == 0 && a.vary(operands).Bits == 0 {
			return Value{}
		}
	case monotonic:
		if a.vary(operands).Bits == 0 {
			return Value{}
		}
	}
	if a.predicateDecides(operands) {
		return Value{}
	}
	return spoilt
}

// vary runs the instruction with each data operand at its least and at its greatest, in all combinations, one to a lane.
// It gives the bits of the result that change, with the origin of an operand that changes them.
func (a *Arithmetic) vary(operands []Operand) (v Value) {
	corners := 1 << a.data
	for i, o := range operands {
		least := o.Holds &^ o.Bits
		if a.rule == monotonic && a.form.Srcs[i][0] == 's' {
			least |= o.Bits &^ (a.masks[i] >> 1)
		}
		for c := range corners {
			a.sources[i][c] = least ^ o.Bits*uint64(c>>i&1)
		}
	}
	a.form.Eval(&a.vectors, corners)
	for i, o := range operands[:a.data] {
		var changed uint64
		for c := range corners {
			changed |= a.results[0][c] ^ a.results[0][c^1<<i]
			if len(a.form.Dsts) > 1 {
				changed |= (a.results[1][c] ^ a.results[1][c^1<<i]) & 1
			}
		}
		if a.form.Name != "cvt" {
			changed &= maskOf(a.form.Dsts[0])
		}
		v = v.Or(o.With(changed))
	}
	return v
}

// spoiltProduct gives the undefined bits of a*b or a*b + c. Low bits of a factor that are known to be zero are zeros
// of the product, so a factor that is all zero leaves it defined.
func (a *Arithmetic) spoiltProduct(operands []Operand) (spoilt uint64) {
	for i, o := range operands[:2] {
		other := operands[1-i]
		spoilt |= ^uint64(0) << (bits.TrailingZeros64(o.Bits) + bits.TrailingZeros64((other.Holds|other.Bits)&a.masks[1-i]))
	}
	switch {
	case len(operands) == 2:
		return spoilt
	case spoilt == 0:
		return a.vary(operands).Bits | operands[2].Bits
	}
	return spoilt | operands[2].Bits | -operands[2].Bits
}

// spoiltElements gives the halves of a packed result that have an undefined source. A cvt of two numbers puts the first
// in the upper half.
func (a *Arithmetic) spoiltElements(operands []Operand) (spoilt uint64) {
	lowHalf := func(mask uint64) uint64 { return mask >> (bits.Len64(mask) / 2) }
	whole := maskOf(a.form.Dsts[0])
	for i, o := range operands {
		low, high := o.Bits != 0, o.Bits != 0
		if isPacked(a.form.Srcs[i]) {
			low, high = o.Bits&lowHalf(a.masks[i]) != 0, o.Bits&^lowHalf(a.masks[i]) != 0
		} else if a.form.Name == "cvt" {
			low, high = low && i == 1, high && i == 0
		}
		if low {
			spoilt |= lowHalf(whole)
		}
		if high {
			spoilt |= whole &^ lowHalf(whole)
		}
	}
	return spoilt
}

// predicateDecides reports whether a comparison is combined with a predicate that leaves it no say.
func (a *Arithmetic) predicateDecides(operands []Operand) bool {
	if a.form.Name != "setp" && a.form.Name != "set" || len(operands) < 3 || operands[2].Bits != 0 {
		return false
	}
	if operands[2].Holds&1 == 0 {
		return slices.Contains(a.form.Modifiers, "and")
	}
	return slices.Contains(a.form.Modifiers, "or")
}
