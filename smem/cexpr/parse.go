package cexpr

import (
	"slices"
	"strings"
)

type kind uint8

// The kinds of node, with their operands.
const (
	constant    kind = iota
	variable         // slot
	prefix           // op a
	binary           // a op b
	choice           // a ? b : c, which also stands for && and ||
	assignment       // a op= b
	postfix          // a++ as an assignment that gives the old value
	cast             // (typ)a
	subscript        // a[b], which also stands for *a
	member           // a.op
	addressOf        // &a
	sizeOf           // sizeof a
	call             // op(operands)
	sequence         // statements, or a, b
	bare             // an expression that stands alone
	declaration      // typ slot = a
	array            // typ slot[operands]
	branch           // if (a) b else c
	loop             // for (a; b; c) d
	jump             // op is return, break or continue
)

type node struct {
	span
	kind     kind
	op       string
	operands []*node
	typ      ctype
	number   int64
	slot     int
	shared   bool // a declaration says __shared__
	global   bool // a declaration gives one variable for all threads, in global memory
	// A call may be to a library (see isLibrary), and its result may be discarded.
	library, discarded bool
}

// braces is the op of the call that stands for {a, b}.
const braces = "a list in braces"

type parser struct {
	*program
	tokens []token
	last   token
	depth  int
	scopes []map[string]int
	// aliases are the names from typedef and using.
	aliases map[string]ctype
	mojo    bool
}

func (p *parser) peek() token { return p.tokens[0] }

func (p *parser) ahead(n int) string { return p.tokens[min(n, len(p.tokens)-1)].word }

func (p *parser) next() token {
	p.last = p.tokens[0]
	if len(p.tokens) > 1 {
		p.tokens = p.tokens[1:]
	}
	return p.last
}

func (p *parser) accept(word string) bool {
	if p.peek().word != word {
		return false
	}
	p.next()
	return true
}

func (p *parser) expect(word string) {
	if !p.accept(word) {
		p.expected(word)
	}
}

func (p *parser) expected(what string) {
	t := p.peek()
	if t.word == "" {
		t.fail("expected %s, but the text ends", what)
	}
	t.fail("expected %s, found %s", what, t.word)
}

func (p *parser) name() token {
	if !isName(p.peek().word) {
		p.expected("a name")
	}
	return p.next()
}

// nest enters a level of recursion, and returns the function that leaves it.
func (p *parser) nest() func() {
	p.depth++
	if p.depth > maxDepth {
		p.peek().fail("the text nests deeper than the limit of %d", maxDepth)
	}
	return func() { p.depth-- }
}

// node makes a node whose text runs from start to the last token read.
func (p *parser) node(start span, k kind, op string, operands ...*node) *node {
	start.to = p.last.to
	return &node{span: start, kind: k, op: op, operands: operands}
}

func (p *parser) integer(n int64) *node { return &node{span: p.last.span, typ: intType(), number: n} }

func (p *parser) expression() *node {
	n := p.assignment()
	for p.accept(",") {
		n = p.node(n.span, sequence, "", n, p.assignment())
	}
	return n
}

func (p *parser) assignment() *node {
	defer p.nest()()
	n := p.binary(1)
	switch op := p.peek().word; {
	case p.accept("?"):
		yes := p.expression()
		p.expect(":")
		return p.node(n.span, choice, "", n, yes, p.assignment())
	case isOneOf(op, "= += -= *= /= %= &= |= ^= <<= >>="):
		p.next()
		if p.mojo && op == "%=" {
			op = floorModulo
		}
		return p.node(n.span, assignment, strings.TrimSuffix(op, "="), n, p.assignment())
	}
	return n
}

// precedence is higher for an operator that binds tighter, and 0 if op is not a binary operator.
func (p *parser) precedence(op string) int {
	levels := []string{"||", "&&", "|", "^", "&", "== !=", "< <= > >=", "<< >>", "+ -", "* / %"}
	if p.mojo {
		levels = []string{"||", "&&", "== != < <= > >=", "|", "^", "&", "<< >>", "+ -", "* / // %"}
	}
	return 1 + slices.IndexFunc(levels, func(level string) bool { return isOneOf(op, level) })
}

func (p *parser) binary(least int) *node {
	n := p.unary()
	for p.precedence(p.peek().word) >= least {
		op := p.next().word
		right := p.binary(p.precedence(op) + 1)
		if p.mojo && op == "%" {
			op = floorModulo
		}
		switch op {
		case "&&":
			n = p.node(n.span, choice, "", n, p.node(right.span, binary, "!=", right, p.integer(0)), p.integer(0))
		case "||":
			n = p.node(n.span, choice, "", n, p.integer(1), p.node(right.span, binary, "!=", right, p.integer(0)))
		default:
			n = p.node(n.span, binary, op, n, right)
		}
	}
	return n
}

func (p *parser) unary() *node {
	defer p.nest()()
	switch t := p.peek(); {
	case p.accept("+"), p.accept("-"), p.accept("~"), p.accept("!"):
		return p.node(t.span, prefix, t.word, p.unary())
	case p.accept("++"), p.accept("--"):
		return p.node(t.span, assignment, t.word[:1], p.unary(), p.integer(1))
	case p.accept("&"):
		return p.node(t.span, addressOf, "", p.unary())
	case p.accept("*"):
		return p.node(t.span, subscript, "", p.indexed(p.unary()), p.integer(0))
	case p.accept("sizeof"):
		n := p.sizeOf()
		n.span, n.to, n.typ = t.span, p.last.to, integerType([]string{"unsigned", "long"})
		return n
	case t.word == "(" && p.isType(p.ahead(1)) && (p.ahead(2) != "(" || p.ahead(3) == "*" && p.ahead(4) == ")"):
		p.next()
		typ := p.typeName(")")
		return p.cast(t.span, typ, p.unary())
	}
	return p.suffixes(p.primary())
}

func (p *parser) sizeOf() *node {
	if p.peek().word != "(" || !p.isType(p.ahead(1)) {
		return p.node(p.last.span, sizeOf, "", p.unary())
	}
	p.next()
	t := p.typeName(")")
	if t.pointer {
		return p.integer(8)
	}
	return p.integer(int64(t.bytes))
}

func (p *parser) cast(start span, t ctype, operand *node) *node {
	if t.class == inferred {
		start.fail("a cast needs a type")
	}
	if t.pointer {
		p.indexed(operand)
	}
	n := p.node(start, cast, "", operand)
	n.typ = t
	return n
}

// indexed is told of an expression that is used as a pointer. If it starts from an undeclared name, that name is noted
// as a possible shared array. It returns n.
func (p *parser) indexed(n *node) *node {
	base := n
	for base.kind == binary && isOneOf(base.op, "+ -") {
		base = base.operands[0]
	}
	if base.kind == variable && slices.Contains(p.undeclared, base.slot) && !slices.Contains(p.pointers, base.slot) {
		p.pointers = append(p.pointers, base.slot)
	}
	return n
}

func (p *parser) suffixes(n *node) *node {
	for {
		switch t := p.peek(); {
		case p.accept("["):
			index := p.assignment()
			if p.peek().word == "," {
				p.peek().fail("write a subscript for each dimension, and declare the array, as in: __shared__ float tile[32][32]; tile[row][column]")
			}
			p.expect("]")
			n = p.node(n.span, subscript, "", p.indexed(n), index)
		case p.accept("."):
			n = p.node(n.span, member, p.name().word, n)
		case p.accept("->"):
			n = p.node(n.span, member, p.name().word, p.node(n.span, subscript, "", n, p.integer(0)))
		case p.accept("++"), p.accept("--"):
			n = p.node(n.span, postfix, t.word[:1], n, p.integer(1))
		case n.kind == member && p.opensCall():
			n = p.call(n.span, n.op, append(p.list(")"), n.operands[0]))
		default:
			return n
		}
	}
}

func (p *parser) list(end string) (items []*node) {
	for !p.accept(end) {
		items = append(items, p.assignment())
		if p.peek().word != end {
			p.expect(",")
		}
	}
	return items
}

func (p *parser) parenthesised() *node {
	p.expect("(")
	n := p.expression()
	p.expect(")")
	return n
}

func (p *parser) primary() *node {
	switch t := p.peek(); {
	case t.word == "(":
		n := p.parenthesised()
		n.from, n.to = t.from, p.last.to
		return n
	case p.accept("{"):
		return p.call(t.span, braces, p.list("}"))
	case t.word == "[":
		t.fail("a lambda is not supported; write it as a macro")
	case p.accept("true"), p.accept("false"):
		return p.integer(truth(t.word == "true"))
	case p.accept("static_cast"), p.accept("reinterpret_cast"), p.accept("const_cast"):
		p.expect("<")
		typ := p.typeName(">")
		return p.cast(t.span, typ, p.parenthesised())
	case p.isType(t.word):
		typ, _ := p.baseType()
		return p.cast(t.span, typ, p.parenthesised())
	case isName(t.word):
		return p.named(p.next())
	case strings.HasPrefix(t.word, `"`):
		n := p.node(p.next().span, call, "a string")
		n.library = true
		return n
	case t.word == "" || t.word == "." || !isDigit(t.word[0]) && t.word[0] != '.':
		p.expected("a value")
	}
	n := p.node(p.next().span, constant, "")
	n.number, n.typ = literal(p.last)
	return n
}
