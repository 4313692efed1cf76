package cexpr

import "slices"

// program is the parsed text. Variables are numbered slots: the built-in ones, the loops, then the text's own.
type program struct {
	main, write []*node
	guard       *node
	names       []string // by slot
	undeclared  []int
	pointers    []int // those of undeclared that are used as pointers
	arrayNodes  []*node
	// declarations are by slot. Slot 0 has none, so a node that is no variable finds none.
	declarations map[int]*node
	kernel       bool // the text is a whole function
	// outsideKernel are the arrays declared before that function.
	outsideKernel []*node
	// deviceHeader has the words before its body, if it is a __device__ function. Its caller may pass it shared memory.
	deviceHeader []string
}

// The slots of the built-in variables.
const (
	slotThread = 3 * iota
	slotBlock
	slotBlockDim
	slotGridDim
	slotLane
	slotWarp     = slotLane + 1
	slotTid      = slotLane + 2
	slotWarpSize = slotLane + 3
	slotLoops    = slotLane + 4
)

func parse(text string, o Options, bracketDefines bool) *program {
	p := parser{program: &program{declarations: map[int]*node{}}, scopes: []map[string]int{{}, {}}, aliases: map[string]ctype{}}
	p.mojo = isMojo(append([]string{text, o.Write, o.Guard}, o.Defines...)...)
	if p.mojo {
		p.aliases = mojoTypes()
	}
	for _, name := range []string{"threadIdx", "blockIdx", "blockDim", "gridDim"} {
		for _, axis := range []string{".x", ".y", ".z"} {
			p.declare(p.scopes[0], name+axis)
		}
	}
	for _, name := range []string{"lane", "warp", "tid", "warpSize"} {
		p.declare(p.scopes[0], name)
	}
	pp := newPreprocessor(o.Defines, bracketDefines, p.mojo)
	for _, l := range o.Loops {
		if _, defined := pp.macros[l.Name]; defined || slices.Contains(p.names, l.Name) || !isName(l.Name) {
			fail("a loop needs a name of its own, not %q", l.Name)
		}
		p.declare(p.scopes[0], l.Name)
	}
	if _, taken := p.lookUp("WARP_SIZE"); !taken {
		p.scopes[0]["WARP_SIZE"] = slotWarpSize
	}
	p.tokens = pp.run(text)
	p.main = p.unit()
	p.tokens = pp.run(o.Write)
	p.write = p.unit()
	p.tokens = pp.run(o.Guard)
	if p.peek().word != "" {
		p.guard = p.expression()
		if p.peek().word != "" {
			p.expected("an operator")
		}
	}
	return p.program
}

// unit reads to the end. The body of a function counts as top-level statements.
func (p *parser) unit() (list []*node) {
	for p.peek().word != "" {
		if !p.functionHeader() {
			list = append(list, p.statement())
			continue
		}
		for !p.accept("}") {
			list = append(list, p.statement())
		}
	}
	return list
}

// functionHeader skips to a function's body. Its parameters become undeclared names, which -D can set.
func (p *parser) functionHeader() bool {
	const starts = `template __global__ __device__ __host__ __forceinline__ inline void "C"`
	t := p.peek()
	if !isOneOf(t.word, starts) && !(isOneOf(t.word, "static extern") && isOneOf(p.ahead(1), starts)) {
		return false
	}
	var header []string
	for i := 0; !isOneOf(p.ahead(i), "{ ;") && p.ahead(i) != ""; i++ {
		header = append(header, p.ahead(i))
	}
	if !slices.Contains(header, "(") || slices.Contains(header, "__shared__") {
		return false // a variable
	}
	p.tokens = p.tokens[len(header):]
	if p.peek().word == ";" {
		return false // a prototype, of which only the empty statement is left
	}
	if p.kernel {
		t.fail("this is a second function; give one kernel, and write its index helpers as macros")
	}
	p.expect("{")
	p.kernel, p.outsideKernel = true, slices.Clone(p.arrayNodes)
	if slices.Contains(header, "__device__") {
		p.deviceHeader = header
	}
	return true
}

func (p *parser) scope() func() {
	p.scopes = append(p.scopes, map[string]int{})
	return func() { p.scopes = p.scopes[:len(p.scopes)-1] }
}

func (p *parser) statement() *node {
	defer p.nest()()
	switch t := p.peek(); {
	case p.accept("{"):
		defer p.scope()()
		n := p.node(t.span, sequence, "")
		for !p.accept("}") {
			n.operands = append(n.operands, p.statement())
		}
		return n
	case p.accept("if"):
		p.accept("constexpr")
		n := p.node(t.span, branch, "", p.parenthesised(), p.statement(), p.nothing())
		if p.accept("else") {
			n.operands[2] = p.statement()
		}
		return n
	case p.accept("for"):
		return p.forLoop(t)
	case p.accept("while"):
		return p.node(t.span, loop, "", p.nothing(), p.parenthesised(), p.nothing(), p.statement())
	case p.accept("return"), p.accept("break"), p.accept("continue"):
		if word := p.peek().word; word != ";" && word != "" {
			t.fail("a function that returns a value is not supported; write it as a macro")
		}
		return p.ended(p.node(t.span, jump, t.word))
	case isOneOf(t.word, "asm __asm __asm__"):
		t.fail("inline PTX is not supported here; give its address with --op")
	case isOneOf(t.word, "do switch goto struct class union enum namespace"):
		t.fail("%s is not supported", t.word)
	}
	return p.ended(p.simple())
}

func (p *parser) nothing() *node { return p.node(p.last.span, sequence, "") }

// ended takes a statement's semicolon, which may be left out at the end of a line.
func (p *parser) ended(n *node) *node {
	if !p.accept(";") && !p.peek().startsLine && p.peek().word != "}" {
		p.expected("an operator or ;")
	}
	return n
}

func (p *parser) forLoop(t token) *node {
	defer p.scope()()
	p.expect("(")
	start, condition, step := p.simple(), p.integer(1), p.nothing()
	p.expect(";")
	if p.peek().word != ";" {
		condition = p.expression()
	}
	p.expect(";")
	if p.peek().word != ")" {
		step = p.expression()
	}
	p.expect(")")
	return p.node(t.span, loop, "", start, condition, step, p.statement())
}

// simple reads a declaration, an expression or nothing.
func (p *parser) simple() *node {
	t := p.peek()
	switch {
	case t.word == ";":
		p.last = t
		return p.nothing()
	case p.accept("typedef"):
		typ, _ := p.baseType()
		typ = p.declarator(typ)
		p.aliases[p.name().word] = typ
		return p.nothing()
	case p.accept("using"):
		if name := p.name().word; name == "namespace" {
			p.name()
		} else {
			p.expect("=")
			typ, _ := p.baseType()
			p.aliases[name] = p.declarator(typ)
		}
		return p.nothing()
	case p.isType(t.word) && (p.ahead(1) != "(" || isOneOf(t.word, qualifiers) || isOneOf(p.ahead(2), "* &")),
		isName(t.word) && t.word != "sizeof" && isName(p.ahead(1)) && !p.tokens[1].startsLine:
		return p.declarationList()
	}
	n := p.expression()
	n.discarded = true
	if n.kind == assignment || n.kind == postfix || n.kind == sequence && n.operands[1].kind == assignment ||
		n.kind == call && !isOneOf(n.op, "min max abs") {
		return n
	}
	if n.kind == sequence {
		t.fail("a list of addresses must hold only numbers; separate statements with ;")
	}
	return p.node(t.span, bare, "", n)
}
