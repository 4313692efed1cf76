package syntax

import (
	"cmp"
	"math"
	"strconv"
	"strings"
)

// constant is the value of an expression, by the PTX ISA's section "Constant Expressions".
type constant struct {
	kind     Kind // Int, Float32 or Float64
	unsigned bool
	bits     uint64
}

func truth(b bool) constant {
	if b {
		return constant{kind: Int, bits: 1}
	}
	return constant{kind: Int}
}

func double(f float64) constant { return constant{kind: Float64, bits: math.Float64bits(f)} }

func (c constant) float() float64 {
	switch {
	case c.kind == Float64:
		return math.Float64frombits(c.bits)
	case c.kind == Float32:
		return float64(math.Float32frombits(uint32(c.bits)))
	case c.unsigned:
		return float64(c.bits)
	}
	return float64(int64(c.bits))
}

func (p *parser) literal(t token) constant {
	s := t.text
	if len(s) > 2 && s[0] == '0' && (s[1]|0x20 == 'f' || s[1]|0x20 == 'd') {
		kind, digits := Float32, 8
		if s[1]|0x20 == 'd' {
			kind, digits = Float64, 16
		}
		bits, err := strconv.ParseUint(s[2:], 16, 64)
		if err != nil || len(s) != 2+digits {
			p.fail(t, "%v needs %d hexadecimal digits after %s", t, digits, s[:2])
		}
		return constant{kind: kind, bits: bits}
	}
	digits, unsigned := strings.CutSuffix(s, "U")
	if bits, err := strconv.ParseUint(digits, 0, 64); err == nil {
		return constant{kind: Int, unsigned: unsigned || bits > math.MaxInt64, bits: bits}
	}
	f, err := strconv.ParseFloat(s, 64)
	if err != nil || !strings.ContainsAny(s, ".eE") {
		p.fail(t, "%v is not a number of at most 64 bits", t)
	}
	return double(f)
}

// count reads one integer literal that fits 31 bits.
func (p *parser) count(what string) int {
	t := p.take(number, what)
	c := p.literal(t)
	if c.kind != Int || c.bits > math.MaxInt32 {
		p.fail(t, "%v is out of range for %s", t, what)
	}
	return int(c.bits)
}

func (p *parser) integer() int64 {
	t := p.tok
	return int64(p.wantInteger(t, p.expression()).bits)
}

func (p *parser) wantInteger(at token, c constant) constant {
	if c.kind != Int {
		p.fail(at, "expected an integer, found a floating-point number")
	}
	return c
}

func (p *parser) expression() constant { return p.expressionFrom(p.unary()) }

// expressionFrom reads the rest of an expression whose first term has been read.
func (p *parser) expressionFrom(first constant) constant {
	c := p.binary(first, 1)
	if !p.is("?") {
		return c
	}
	p.descend()
	p.wantInteger(p.next(), c)
	yes := p.expression()
	p.expect(":")
	no := p.expression()
	p.depth--
	if c.bits == 0 {
		yes, no = no, yes
	}
	yes.unsigned = yes.unsigned || no.unsigned
	return yes
}

func precedence(t token) int {
	if t.kind != punctuation {
		return 0
	}
	switch t.text {
	case "||":
		return 1
	case "&&":
		return 2
	case "|":
		return 3
	case "^":
		return 4
	case "&":
		return 5
	case "==", "!=":
		return 6
	case "<", ">", "<=", ">=":
		return 7
	case "<<", ">>":
		return 8
	case "+", "-":
		return 9
	case "*", "/", "%":
		return 10
	}
	return 0
}

func (p *parser) binary(left constant, lowest int) constant {
	for level := precedence(p.tok); level >= lowest; level = precedence(p.tok) {
		op := p.next()
		left = p.apply(op, left, p.binary(p.unary(), level+1))
	}
	return left
}

func (p *parser) unary() constant {
	p.descend()
	defer func() { p.depth-- }()
	t := p.next()
	switch {
	case t.kind == number:
		return p.literal(t)
	case t.kind == word && t.text == "WARP_SZ":
		return constant{kind: Int, bits: 32}
	case t.kind != punctuation:
	case t.text == "+":
		return p.unary()
	case t.text == "-":
		return negate(p.unary())
	case t.text == "!":
		return truth(p.wantInteger(t, p.unary()).bits == 0)
	case t.text == "~":
		return constant{kind: Int, unsigned: true, bits: ^p.wantInteger(t, p.unary()).bits}
	case t.text == "(":
		if unsigned := p.acceptDirective("u64"); unsigned || p.acceptDirective("s64") {
			p.expect(")")
			return constant{kind: Int, unsigned: unsigned, bits: p.wantInteger(t, p.unary()).bits}
		}
		c := p.expression()
		p.expect(")")
		return c
	}
	p.fail(t, "expected a value, found %v", t)
	return constant{}
}

func negate(c constant) constant {
	switch c.kind {
	case Float32:
		c.bits ^= 1 << 31
	case Float64:
		c.bits ^= 1 << 63
	default:
		c.bits = -c.bits
	}
	return c
}

func (p *parser) apply(op token, a, b constant) constant {
	switch op.text {
	case "==", "!=", "<", ">", "<=", ">=":
		return compare(op.text, a, b)
	}
	if a.kind == Int && b.kind == Int {
		return p.applyInteger(op, a, b)
	}
	switch op.text {
	case "+":
		return double(a.float() + b.float())
	case "-":
		return double(a.float() - b.float())
	case "*":
		return double(a.float() * b.float())
	case "/":
		return double(a.float() / b.float())
	}
	p.fail(op, "%v takes integers", op)
	return constant{}
}

func compare(op string, a, b constant) constant {
	order := cmp.Compare(int64(a.bits), int64(b.bits))
	switch {
	case a.kind != Int || b.kind != Int:
		if math.IsNaN(a.float()) || math.IsNaN(b.float()) {
			return truth(op == "!=")
		}
		order = cmp.Compare(a.float(), b.float())
	case a.unsigned || b.unsigned:
		order = cmp.Compare(a.bits, b.bits)
	}
	if op == "!=" {
		return truth(order != 0)
	}
	return truth(strings.IndexByte(op, "<=>"[order+1]) >= 0)
}

func (p *parser) applyInteger(op token, a, b constant) constant {
	c := constant{kind: Int, unsigned: a.unsigned || b.unsigned}
	x, y := a.bits, b.bits
	if y == 0 && (op.text == "/" || op.text == "%") {
		p.fail(op, "division by zero")
	}
	switch op.text {
	case "+":
		c.bits = x + y
	case "-":
		c.bits = x - y
	case "*":
		c.bits = x * y
	case "/":
		c.bits = x / y
		if !c.unsigned {
			c.bits = uint64(int64(x) / int64(y))
		}
	case "%":
		c.bits, c.unsigned = x%y, true
	case "<<":
		c.bits, c.unsigned = x<<uint32(y), a.unsigned
	case ">>":
		c.bits, c.unsigned = x>>uint32(y), a.unsigned
		if !c.unsigned {
			c.bits = uint64(int64(x) >> uint32(y))
		}
	case "&":
		c.bits, c.unsigned = x&y, true
	case "|":
		c.bits, c.unsigned = x|y, true
	case "^":
		c.bits, c.unsigned = x^y, true
	case "&&":
		return truth(x != 0 && y != 0)
	case "||":
		return truth(x != 0 || y != 0)
	}
	return c
}
