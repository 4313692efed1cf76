package syntax

import "slices"

// declareFunction reads a prototype or a definition, from after its .entry or .func.
func (p *parser) declareFunction(kind token) {
	f := &Function{Entry: kind.text == "entry", Directives: map[string][]int{}, Line: kind.line}
	module := p.scope
	p.function, p.noUnroll.function, p.noUnroll.block = f, false, false
	p.openScope()
	if p.acceptDirective("attribute") {
		p.skipAttribute()
	}
	if !f.Entry {
		f.Results = p.parameters()
	}
	name := p.take(word, "a function's name")
	f.Name, f.Params = name.text, p.parameters()
	p.functionDirectives(f)
	f.Defined = p.is("{")
	switch old := module.names[f.Name]; {
	case old == nil:
		put(&module.names, f.Name, &symbol{function: f})
		p.module.Functions = append(p.module.Functions, f)
	case old.function == nil || old.function.Defined && f.Defined:
		p.fail(name, "%v is defined twice", name)
	case f.Defined:
		*old.function = *f
		p.function = old.function
	}
	if f.Defined {
		p.lines.startFunction()
		p.block()
	} else if p.tok.kind != directive { // ptxas takes a prototype without its semicolon.
		p.expect(";")
	}
	p.closeScope()
	p.function = nil
}

func (p *parser) parameters() (list []*Variable) {
	if !p.accept("(") {
		return nil
	}
	for more := !p.is(")"); more; more = p.accept(",") {
		space := p.take(directive, ".param or .reg")
		if space.text != "param" && space.text != "reg" {
			p.fail(space, "expected .param or .reg, found %v", space)
		}
		s := p.shape()
		name := p.take(word, "a parameter's name")
		v, _ := p.variable(name, space.text, s)
		named := &symbol{shape: s}
		switch {
		case space.text == "param":
			named.variable = v
		case v.Array || s.vector > 1:
			p.fail(name, "a vector or an array as a .reg parameter is not implemented")
		default:
			v.Register = p.register(v.Name, named)
		}
		p.declare(name, named)
		list = append(list, v)
	}
	p.expect(")")
	return list
}

func (p *parser) functionDirectives(f *Function) {
	for p.tok.kind == directive {
		switch name := p.tok.text; name {
		case "pragma":
			p.noUnroll.function = p.pragma() || p.noUnroll.function
		case "maxnreg", "maxntid", "reqntid", "minnctapersm", "maxnctapersm", "noreturn", "abi_preserve", "abi_preserve_control",
			"reqnctapercluster", "explicitcluster", "maxclusterrank", "blocksareclusters":
			p.next()
			numbers := []int{}
			for more := p.tok.kind == number; more; more = p.accept(",") {
				numbers = append(numbers, p.count("a count"))
			}
			f.Directives[name] = numbers
		default:
			return
		}
	}
}

func (p *parser) functionName() *Function {
	name := p.take(word, "a function's name")
	s := p.lookup(name.text)
	if s == nil || s.function == nil {
		p.fail(name, "%v is not a function declared above", name)
	}
	return s.function
}

func (p *parser) block() {
	p.openScope()
	open := p.next()
	for !p.accept("}") {
		switch {
		case p.tok.kind == end:
			p.fail(open, "this brace is never closed: is the file cut short?")
		case p.tok.kind == directive:
			p.bodyDirective()
		case p.is("{"):
			p.block()
		case !p.accept(";"):
			p.statement()
		}
	}
	p.closeScope()
}

func (p *parser) bodyDirective() {
	extern := p.acceptDirective("extern")
	switch t := p.take(directive, "a state space"); t.text {
	case "reg":
		p.declareRegisters()
	case "global", "const", "shared", "local", "param":
		p.function.Variables = append(p.function.Variables, p.declareVariables(t, extern)...)
	default:
		p.sharedDirective(t)
	}
}

// statement reads a label or an instruction.
func (p *parser) statement() {
	first := p.tok
	in := Instruction{Line: first.line}
	if p.accept("@") {
		guard := p.term(&in)
		if guard.Kind != Reg {
			p.fail(first, "a guard must be a declared predicate register")
		}
		in.Guard = &guard
	}
	name := p.take(word, "an instruction")
	if in.Guard == nil && p.accept(":") {
		p.label(name)
		return
	}
	in.Opcode = name.text
	if in.Opcode == "bra" {
		in.NoUnroll, p.noUnroll.block = p.noUnroll.module || p.noUnroll.function || p.noUnroll.block, false
	}
	modifiers := make([]string, 0, 16)
	for p.tok.kind == directive {
		modifiers = append(modifiers, p.next().text)
	}
	in.Modifiers = append(in.Modifiers, modifiers...)
	p.operands(&in)
	in.Text, in.Frames = oneLine(p.src[first.offset:p.previousEnd]), p.lines.frames()
	p.expect(";")
	if body := p.function.Body; len(body) == cap(body) {
		p.function.Body = slices.Grow(body, len(body)) // Doubling copies less than append's own growth.
	}
	p.function.Body = append(p.function.Body, in)
}

func (p *parser) label(name token) {
	if _, found := p.scope.labels[name.text]; found {
		p.fail(name, "the label %v is defined twice in one scope", name)
	}
	label := Operand{Kind: Label, Target: len(p.function.Body)}
	switch {
	case p.acceptDirective("callprototype"):
		label = Operand{Kind: Callees}
		p.skipPast(";")
	case p.acceptDirective("calltargets"):
		label = Operand{Kind: Callees}
		for more := true; more; more = p.accept(",") {
			label.Elements = append(label.Elements, Operand{Kind: Func, Function: p.functionName()})
		}
		p.expect(";")
	case p.acceptDirective("branchtargets"):
		label = p.branchTargets()
	}
	put(&p.scope.labels, name.text, label)
}
