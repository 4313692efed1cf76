package cexpr

import (
	"slices"
	"strings"
)

// declarationList reads a type and the variables that it declares.
func (p *parser) declarationList() *node {
	list := p.node(p.peek().span, sequence, "")
	base, qualifiers := p.baseType()
	shared := slices.Contains(qualifiers, "__shared__")
	global := !shared && (slices.Contains(qualifiers, "static") || slices.Contains(qualifiers, "__device__"))
	for more := true; more; more = p.accept(",") {
		typ := p.declarator(base)
		name := p.name()
		if typ.reference {
			name.fail("a reference variable is not supported; use a pointer")
		}
		n := &node{span: name.span, kind: declaration, op: name.word, typ: typ, shared: shared, global: global}
		for p.accept("[") {
			n.kind = array
			if !p.accept("]") {
				n.operands = append(n.operands, p.expression())
				p.expect("]")
			} else if p.peek().word == "[" {
				name.fail("an array of several dimensions needs all of its extents")
			}
		}
		switch {
		case shared && n.kind != array:
			// A shared scalar is one word, which cannot conflict with itself.
			n.typ = ctype{name: typ.name, class: opaque, bytes: typ.bytes}
		case n.kind == array:
			p.arrayNodes = append(p.arrayNodes, n)
		}
		if p.accept("=") || p.peek().word == "{" {
			switch initial := p.assignment(); {
			case n.kind == array:
				// The elements are not followed, so they count as given to a function.
				stored := p.node(name.span, call, name.word, initial)
				stored.library = true
				list.operands = append(list.operands, stored)
			case typ.pointer:
				n.operands = []*node{p.indexed(initial)}
			default:
				n.operands = []*node{initial}
			}
		}
		n.slot = p.declare(p.scopes[len(p.scopes)-1], name.word)
		p.declarations[n.slot] = n
		list.operands = append(list.operands, n)
	}
	return list
}

func (p *parser) isType(word string) bool {
	if _, known := p.lookUp(word); known {
		return false // a variable named half, say
	}
	_, alias := p.aliases[word]
	_, named := namedType(word)
	return alias || named || isOneOf(word, integerWords) || isOneOf(word, qualifiers)
}

// qualifiers reads any that come next.
func (p *parser) qualifiers() (words []string) {
	for isOneOf(p.peek().word, qualifiers) {
		word := p.next().word
		words = append(words, word)
		if strings.Contains(word, "align") {
			p.parenthesised()
		}
	}
	return words
}

func isConstant(qualifiers []string) bool {
	return slices.Contains(qualifiers, "const") || slices.Contains(qualifiers, "constexpr")
}

func (p *parser) baseType() (t ctype, qualifiers []string) {
	qualifiers = p.qualifiers()
	var words []string
	for isOneOf(p.peek().word, integerWords) {
		words = append(words, p.next().word)
	}
	t = integerType(words)
	if words == nil {
		name, ok := p.name(), false
		t, ok = p.aliases[name.word]
		if !ok {
			t, ok = namedType(name.word)
			if !ok {
				name.fail("%s is not a type that hopsim knows; if it is one, name its like with -D %[1]s=float", name.word)
			}
		}
	}
	qualifiers = append(qualifiers, p.qualifiers()...)
	t.constant = t.constant || isConstant(qualifiers)
	return t, qualifiers
}

func (p *parser) declarator(t ctype) ctype {
	for p.accept("*") {
		if t.pointer {
			p.last.fail("a pointer to a pointer is not supported")
		}
		t.pointer = true
		t.constant = isConstant(p.qualifiers())
	}
	t.reference = p.accept("&") || p.accept("&&") || t.reference
	if p.peek().word == "(" && isOneOf(p.ahead(1), "* &") {
		p.peek().fail("a pointer or a reference to rows is not supported; index the array itself, or use auto")
	}
	return t
}

func (p *parser) typeName(end string) ctype {
	t, _ := p.baseType()
	t = p.declarator(t)
	p.expect(end)
	return t
}
