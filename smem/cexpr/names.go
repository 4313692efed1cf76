package cexpr

import (
	"slices"
	"strings"
)

// named reads what starts with the name t: a variable, a built-in index or a call.
func (p *parser) named(t token) *node {
	name := t.word
	if isOneOf(name, "threadIdx blockIdx blockDim gridDim") {
		if p.peek().word != "." || !isOneOf(p.ahead(1), "x y z") {
			t.fail("%s needs .x, .y or .z", name)
		}
		name += p.next().word + p.next().word
	}
	slot, known := p.lookUp(name)
	_, undeclared := slices.BinarySearch(p.undeclared, slot)
	if !known || undeclared || p.peek().word == "(" {
		if n := p.mojoIndex(t); n != nil {
			return n
		}
		if p.opensCall() {
			return p.call(t.span, name, p.list(")"))
		}
	}
	if !known {
		slot = p.declare(p.scopes[0], name)
		p.undeclared = append(p.undeclared, slot)
	}
	n := p.node(t.span, variable, name)
	n.slot = slot
	return n
}

func (p *parser) lookUp(name string) (slot int, known bool) {
	for _, scope := range slices.Backward(p.scopes) {
		if slot, ok := scope[name]; ok {
			return slot, true
		}
	}
	return 0, false
}

func (p *parser) declare(scope map[string]int, name string) int {
	scope[name] = len(p.names)
	p.names = append(p.names, name)
	return scope[name]
}

// opensCall takes the ( that follows a function's name, and any template arguments before it, if they come next.
func (p *parser) opensCall() bool {
	at := p.templateTokens()
	if p.ahead(at) != "(" {
		return false
	}
	for range at + 1 {
		p.next()
	}
	return true
}

// templateTokens counts the tokens that come next, if they can be template arguments such as <float, 2 * N>.
func (p *parser) templateTokens() int {
	const maxTemplateTokens = 64
	if p.ahead(0) != "<" {
		return 0
	}
	depth := 0
	for at := range maxTemplateTokens {
		word := p.ahead(at)
		isOperand := word != "" && (isLetter(word[0]) || isDigit(word[0]))
		if !isOperand && !isOneOf(word, "< > >> , + - * /") {
			break
		}
		depth += strings.Count(word, "<") - strings.Count(word, ">")
		if depth == 0 {
			return at + 1
		}
	}
	return 0
}

func (p *parser) call(start span, name string, args []*node) *node {
	n := p.node(start, call, strings.TrimPrefix(strings.TrimPrefix(name, "cuda::"), "std::"), args...)
	n.library = name == braces || isLibrary(name)
	return n
}
