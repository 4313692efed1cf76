package passes

import (
	"github.com/hopsim/hopsim/internal/ptx/ir"
)

// value is what a register holds, as an unknown plus a number. Only its low 32 bits are described, which is all of
// a shared address. The unknown 0 is zero itself.
type value struct {
	unknown int32
	offset  uint32
}

// numbering follows the values of registers through code that runs in sequence, and gives equal unknowns one number.
type numbering struct {
	p        *ir.Program
	values   map[ir.Reg]value
	computed map[expression]int32
	unknowns int32
}

// expression is an operation on values. That of a sum has no form, and only the unknowns of its terms.
type expression struct {
	form    any
	sources [3]value
}

func newNumbering(p *ir.Program) *numbering {
	return &numbering{p: p, values: map[ir.Reg]value{}, computed: map[expression]int32{}}
}

// forget starts on code that may be reached from elsewhere.
func (n *numbering) forget() {
	if len(n.values) > 0 {
		n.values, n.computed = map[ir.Reg]value{}, map[expression]int32{}
	}
}

func (n *numbering) fresh() value {
	n.unknowns++
	return value{unknown: n.unknowns}
}

func (n *numbering) of(r ir.Reg) value {
	if bits, ok := literalOf(n.p, r); ok {
		return value{offset: uint32(bits)}
	}
	v, known := n.values[r]
	if !known {
		v = n.fresh()
		n.values[r] = v
	}
	return v
}

// literalOf gives 0 and false for an operand that is no literal.
func literalOf(p *ir.Program, r ir.Reg) (uint64, bool) {
	if !r.IsConstant() || p.Constants[^r].Kind != ir.Literal {
		return 0, false
	}
	return p.Constants[^r].Bits, true
}

// step notes what an instruction writes.
func (n *numbering) step(in *ir.Instr) {
	if len(in.Dst) == 1 && !in.Guard.Present {
		n.values[in.Dst[0]] = n.result(in)
		return
	}
	for _, r := range in.Dst {
		n.values[r] = n.fresh()
	}
}

func (n *numbering) result(in *ir.Instr) value {
	if copiesLowBits(in) {
		return n.of(in.Src[0])
	}
	form, isArith := in.Form.(*ir.Arith)
	if in.Op != ir.Offset && (!isArith || len(in.Src) > 3 || !keepsToLowBits(in.Op, form)) {
		return n.fresh()
	}
	var v [3]value
	for i, r := range in.Src {
		v[i] = n.of(r)
	}
	x, y := v[0], v[1]
	numbers := x.unknown == 0 && y.unknown == 0
	switch {
	case in.Op == ir.Add || in.Op == ir.Offset:
		return n.sum(x, y)
	case in.Op == ir.Sub && y.unknown == 0:
		return value{x.unknown, x.offset - y.offset}
	case in.Op == ir.ShiftLeft && numbers:
		return value{offset: x.offset << y.offset}
	case (in.Op == ir.MulLow || in.Op == ir.MulWide) && numbers:
		return n.sum(value{offset: x.offset * y.offset}, v[2])
	case in.Op == ir.MulLow || in.Op == ir.MulWide:
		return n.sum(n.named(expression{ir.MulLow, [3]value{x, y}}), v[2])
	}
	return n.named(expression{form, v})
}

func (n *numbering) sum(x, y value) value {
	sum := value{x.unknown + y.unknown, x.offset + y.offset}
	if x.unknown != 0 && y.unknown != 0 {
		sum.unknown = n.named(expression{sources: [3]value{{unknown: min(x.unknown, y.unknown)}, {unknown: max(x.unknown, y.unknown)}}}).unknown
	}
	return sum
}

func (n *numbering) named(e expression) value {
	if n.computed[e] == 0 {
		n.computed[e] = n.fresh().unknown
	}
	return value{unknown: n.computed[e]}
}

// copiesLowBits reports whether the low 32 bits of an instruction's result are those of its source.
func copiesLowBits(in *ir.Instr) bool {
	form, isArith := in.Form.(*ir.Arith)
	if !isArith {
		return in.Op == ir.Move
	}
	isWord := func(t string) bool { return ir.IsInteger(t) && ir.TypeBytes(t) >= 4 }
	return form.Name == "cvt" && len(form.Modifiers) == 2 && isWord(form.Dsts[0]) && isWord(form.Srcs[0])
}

// keepsToLowBits reports whether the low 32 bits of a result follow from those of the sources, in the arithmetic of 32 bits.
func keepsToLowBits(op ir.Opcode, form *ir.Arith) bool {
	switch bytes := ir.TypeBytes(form.Srcs[0]); {
	case !ir.IsInteger(form.Srcs[0]) || bytes < 4:
		return false
	case bytes == 8:
		return op == ir.Add || op == ir.Sub || op == ir.MulLow || op == ir.ShiftLeft || op == ir.And || op == ir.Or
	}
	return true
}
