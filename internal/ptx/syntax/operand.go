package syntax

import (
	"strconv"
	"strings"
)

func (p *parser) operands(in *Instruction) {
	list, starts := make([]Operand, 0, 8), make([]token, 0, 8)
	for more := !p.is(";"); more; more = p.accept(",") {
		starts = append(starts, p.tok)
		list = append(list, p.operand(in))
	}
	in.Operands = append(in.Operands, list...)
	for i := range in.Operands {
		if in.Operands[i].Kind == Label {
			p.scope.pending = append(p.scope.pending, labelUse{name: starts[i], operand: &in.Operands[i]})
		}
	}
}

// branchTargets reads a list of labels, in which L<3> stands for L0, L1, L2.
func (p *parser) branchTargets() Operand {
	const limit = 1024
	var names []token
	for more := true; more; more = p.accept(",") {
		name := p.take(word, "a label")
		if !p.accept("<") {
			names = append(names, name)
			continue
		}
		n := p.rangeCount()
		if n > limit || len(names) > limit {
			p.fail(name, "ranges of labels name at most %d", limit)
		}
		for i := range int(n) {
			names = append(names, token{word, name.text + strconv.Itoa(i), name.offset, name.line})
		}
	}
	p.expect(";")
	table := Operand{Kind: Labels, Elements: make([]Operand, len(names))}
	for i, name := range names {
		p.scope.pending = append(p.scope.pending, labelUse{name: name, operand: &table.Elements[i], plain: true})
	}
	return table
}

// operand reads one of an instruction's operands. A name that is not yet known comes back as a Label.
func (p *parser) operand(in *Instruction) Operand {
	start := p.tok
	switch {
	case p.is("["):
		return p.address(in)
	case in.Opcode == "call" && p.accept("("):
		return Operand{Kind: List, Elements: p.elements(in, ")")}
	case in.Opcode == "bra" && p.tok.kind == word:
		p.next()
		return Operand{Kind: Label}
	}
	o := p.term(in)
	if p.accept("|") {
		return Operand{Kind: Pair, Elements: []Operand{p.declared(start, o), p.element(in)}}
	}
	return o
}

// element reads a part of an operand, which is never a label.
func (p *parser) element(in *Instruction) Operand {
	start := p.tok
	return p.declared(start, p.term(in))
}

func (p *parser) declared(name token, o Operand) Operand {
	if o.Kind == Label {
		p.fail(name, "%v is not declared", name)
	}
	return o
}

func (p *parser) elements(in *Instruction, closer string) (list []Operand) {
	p.descend()
	for more := !p.is(closer); more; more = p.accept(",") {
		list = append(list, p.element(in))
	}
	p.expect(closer)
	p.depth--
	return list
}

func (p *parser) term(in *Instruction) Operand {
	if p.atName() {
		return p.named(in)
	}
	if p.accept("{") {
		return Operand{Kind: Vector, Elements: p.elements(in, "}")}
	}
	if p.is("!") || p.is("-") && in.Opcode == "vmad" {
		saved := p.lexer
		if sign := p.next(); p.atName() {
			name := p.tok
			o := p.declared(name, p.named(in))
			if o.Kind != Reg && o.Kind != Special {
				p.fail(name, "%v cannot stand before %v", sign, name)
			}
			o.Negated = true
			return o
		}
		p.lexer = saved
	}
	c := p.expression()
	return Operand{Kind: c.kind, Bits: c.bits}
}

func (p *parser) named(in *Instruction) Operand {
	name := p.next()
	if name.text == "_" {
		return Operand{Kind: Sink}
	}
	switch s := p.lookup(name.text); {
	case s == nil && isSpecial(name.text):
		o := Operand{Kind: Special, Name: name.text[1:]}
		if p.tok.kind == directive {
			o.Name += "." + p.next().text
		}
		return o
	case s == nil:
		return Operand{Kind: Label}
	case s.function != nil:
		return Operand{Kind: Func, Function: s.function}
	case s.variable != nil:
		return p.variableOperand(in, s)
	default:
		return p.registerOperand(in, name, s)
	}
}

// variableOperand reads x+4 or x[1]. The second is an address to mov and cvta, and a place in memory to the rest.
func (p *parser) variableOperand(in *Instruction, s *symbol) Operand {
	o := Operand{Kind: Var, Variable: s.variable}
	if !p.accept("[") {
		o.Offset = p.offset()
		return o
	}
	if p.atName() {
		p.fail(p.tok, "a register as an array index is not implemented: use an address in brackets")
	}
	offset := p.integer() * int64(s.shape.bytes*s.shape.vector)
	p.expect("]")
	if in.Opcode != "mov" && in.Opcode != "cvta" {
		return Operand{Kind: Address, Offset: offset, Elements: []Operand{o}}
	}
	o.Offset = offset
	return o
}

func (p *parser) registerOperand(in *Instruction, name token, s *symbol) Operand {
	first := p.register(name.text, s)
	if s.shape.vector == 1 {
		// The selectors of video instructions (r.b0, r.h1) join the modifiers, so that they cannot be overlooked.
		if p.tok.kind == directive && strings.HasPrefix(in.Opcode, "v") {
			in.Modifiers = append(in.Modifiers, p.next().text)
		}
		return Operand{Kind: Reg, Register: first}
	}
	if p.tok.kind == directive {
		t := p.next()
		i := strings.Index("xyzwrgba", t.text)
		if len(t.text) != 1 || i < 0 || i%4 >= s.shape.vector {
			p.fail(t, "%v has no element %v", name, t)
		}
		return Operand{Kind: Reg, Register: first + i%4}
	}
	o := Operand{Kind: Vector}
	for i := range s.shape.vector {
		o.Elements = append(o.Elements, Operand{Kind: Reg, Register: first + i})
	}
	return o
}

func (p *parser) address(in *Instruction) Operand {
	p.expect("[")
	start := p.tok
	base := p.element(in)
	if base.Kind != Reg && base.Kind != Var && base.Kind != Int || base.Negated {
		p.fail(start, "an address starts with a register, a variable or an integer")
	}
	o := Operand{Kind: Address, Offset: base.Offset + p.offset()}
	base.Offset = 0
	o.Elements = []Operand{base}
	for p.accept(",") {
		o.Elements = append(o.Elements, p.element(in))
	}
	p.expect("]")
	if p.acceptDirective("unified") {
		in.Modifiers = append(in.Modifiers, "unified")
	}
	return o
}
