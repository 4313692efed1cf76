package alu

import "strings"

// outcomes is the set of orders for which a comparison holds.
type outcomes uint64

const (
	unordered outcomes = 1 << iota
	less
	equal
	greater
)

// of gives 1 if x and y are in one of the orders.
func of[T uint64 | float32 | float64](s outcomes, x, y T) uint64 {
	return uint64(s) >> (bit(x <= y) | bit(x >= y)<<1 ^ bit(x >= y)) & 1
}

func outcomesOf(operator string) outcomes {
	switch operator {
	case "eq":
		return equal
	case "ne":
		return less | greater
	case "lt", "lo":
		return less
	case "le", "ls":
		return less | equal
	case "gt", "hi":
		return greater
	case "ge", "hs":
		return greater | equal
	case "num":
		return less | equal | greater
	case "nan":
		return unordered
	}
	return unordered | outcomesOf(strings.TrimSuffix(operator, "u"))
}

// comparison is what set and setp have in common.
type comparison struct {
	holds   outcomes
	combine boolean
	ftz     bool
	source  string
}

func decodeComparison(f *form, source string, mayFlush bool) comparison {
	operators := "eq ne"
	switch {
	case isFloat(source):
		operators += " lt le gt ge equ neu ltu leu gtu geu num nan"
	case source[0] == 'u':
		operators += " lt le gt ge lo ls hi hs"
	case source[0] == 's':
		operators += " lt le gt ge"
	}
	return comparison{outcomesOf(f.required(operators)), booleanOf(f.optional("and or xor")), mayFlush && f.has("ftz"), source}
}

func (c comparison) sources() []string {
	if c.combine != noBoolean {
		return []string{c.source, c.source, "pred"}
	}
	return []string{c.source, c.source}
}

// test compares the lowest elements of a and b.
func (c comparison) test() func(a, b uint64) uint64 {
	if isFloat(c.source) {
		t := floatOf(c.source, c.ftz)
		return func(a, b uint64) uint64 { return of(c.holds, t.value(a), t.value(b)) }
	}
	t := integerOf(c.source)
	return func(a, b uint64) uint64 { return of(c.holds, t.rank(a), t.rank(b)) }
}

func decodeSetp(f *form) Op {
	source := f.nextType(scalarTypes + " " + halfTypes)
	c := decodeComparison(f, source, oneOf(source, "f32 f16 f16x2"))
	op := Op{Dsts: []string{"pred", "pred"}, Srcs: c.sources(), Slots: 1, Depth: 1}
	switch {
	case c.combine == noBoolean && !isFloat(source):
		op.Eval = integerOf(source).test(c.holds).setp
	case c.combine == noBoolean && source == "f32" && !c.ftz:
		op.Eval = c.holds.setpF32
	default:
		test, packed, last := c.test(), isPacked(source), len(op.Srcs)-1
		op.Eval = func(o *Operands, n int) {
			for i := range n {
				a, b, with := o.Src[0][i], o.Src[1][i], o.Src[last][i]
				p := test(a, b)
				q := p ^ 1
				if packed {
					q = test(a>>16, b>>16)
				}
				o.Dst[0][i], o.Dst[1][i] = c.combine.apply(p, with), c.combine.apply(q, with)
			}
		}
	}
	return op
}

// integerTest is an integer comparison reduced to == or <, by exchanging the sources or the destinations.
type integerTest struct {
	integer
	equality   bool
	first, yes uint64
}

func (t integer) test(holds outcomes) integerTest {
	inverted := holds == less|greater || holds == less|equal || holds == greater|equal
	if inverted {
		holds ^= less | equal | greater
	}
	return integerTest{t, holds == equal, bit(holds == greater), bit(inverted)}
}

func (t integerTest) setp(o *Operands, n int) {
	p, q, a, b := o.Dst[t.yes][:n], o.Dst[1-t.yes][:n], o.Src[t.first][:n], o.Src[1-t.first][:n]
	mask, sign := t.mask(), t.sign()
	if t.equality {
		for i := range p {
			r := bit((a[i]^b[i])&mask == 0)
			p[i], q[i] = r, r^1
		}
		return
	}
	for i := range p {
		r := bit(a[i]&mask^sign < b[i]&mask^sign)
		p[i], q[i] = r, r^1
	}
}

func (s outcomes) setpF32(o *Operands, n int) {
	p, q, a, b := o.Dst[0][:n], o.Dst[1][:n], o.Src[0][:n], o.Src[1][:n]
	for i := range p {
		r := of(s, f32(a[i]), f32(b[i]))
		p[i], q[i] = r, r^1
	}
}

func decodeSet(f *form) Op {
	dst, sources := f.nextType("u32 s32 f32 u16 s16 "+halfTypes), scalarTypes
	switch dst {
	case "u32", "s32":
		sources += " " + halfTypes
	case "u16", "s16":
		sources = "f16 bf16"
	case "f16":
		sources += " f16"
	case "bf16":
		sources += " f16 bf16"
	case "f16x2", "bf16x2":
		sources = dst
	}
	source := f.nextType(sources)
	c := decodeComparison(f, source, dst != "bf16" && oneOf(source, "f32 f16 f16x2"))
	test, packed, yes := c.test(), isPacked(source), ^uint64(0)
	if isFloat(dst) {
		yes = elementOf(dst).FromFloat(1)
	}
	return laneOp(func(a, b, with uint64) uint64 {
		d := yes * c.combine.apply(test(a, b), with)
		if packed {
			d = d&0xFFFF | yes*c.combine.apply(test(a>>16, b>>16), with)<<16
		}
		return d
	}, dst, c.sources()...)
}

func selp(o *Operands, n int) {
	each3(o, n, func(a, b, c uint64) uint64 { return b ^ (a^b)&-(c&1) })
}

func decodeSelect(f *form) Op {
	t := f.nextType(scalarTypes)
	if f.opcode == "selp" {
		return newOp(selp, t, t, t, "pred")
	}
	source := f.nextType("s32 f32")
	test := comparison{holds: greater | equal, ftz: source == "f32" && f.has("ftz"), source: source}.test()
	return laneOp(func(a, b, c uint64) uint64 {
		if test(c, 0) != 0 {
			return a
		}
		return b
	}, t, t, t, source).costing(cost{2, 2})
}
