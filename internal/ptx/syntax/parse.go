package syntax

import (
	"fmt"
	"regexp"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxBytes is the size of the largest file that Parse takes.
const MaxBytes = 128 << 20

const (
	// maxNesting bounds scopes, brackets and expressions, taken together.
	maxNesting = 200
	// maxVariableBytes bounds one variable, and maxInitBytes the initialisers of a module.
	maxVariableBytes = 1 << 40
	maxInitBytes     = 64 << 20
)

type parser struct {
	lexer
	module    *Module
	scope     *scope
	function  *Function
	lines     lineTable
	aliases   [][2]*Function
	depth     int
	initBytes int64
	// noUnroll says where .pragma "nounroll" is in force.
	noUnroll struct{ module, function, block bool }
}

// Parse reads a module. Its errors start with name:line:column.
func Parse(name string, src []byte) (module *Module, err error) {
	if len(src) > MaxBytes {
		return nil, fmt.Errorf("%s: the file is larger than the limit of %d MiB", name, MaxBytes>>20)
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), src)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	defer func() {
		switch r := recover().(type) {
		case nil:
		case failure:
			module, err = nil, r.err
		default:
			panic(r)
		}
	}()
	// Without .address_size, addresses have 32 bits.
	p := &parser{lexer: lexer{name: name, src: string(text), line: 1}, module: &Module{AddressBits: 32}, scope: &scope{}}
	p.lines = newLineTable()
	p.header()
	for p.tok.kind != end {
		p.moduleStatement()
	}
	p.nameFiles()
	for _, pair := range p.aliases {
		alias := pair[0].Name
		*pair[0] = *pair[1]
		pair[0].Name = alias
	}
	return p.module, nil
}

// header reads .version and .target, and says what a file is when it is not PTX.
func (p *parser) header() {
	if strings.HasPrefix(p.src, "\x7fELF") || strings.HasPrefix(p.src, "\x50\xed\x55\xba") {
		p.fail(p.here(), "this is a cubin, a fatbin or a program, not PTX text: compile with nvcc -ptx, or extract the PTX with cuobjdump -xptx all")
	}
	p.skipBlank()
	if rest := p.src[p.pos:]; strings.HasPrefix(rest, "Fatbin ") || strings.HasPrefix(rest, "member ") {
		p.skipBanner()
	}
	if p.pos == len(p.src) {
		p.fail(p.here(), "the file is empty: PTX starts with .version")
	}
	if !strings.HasPrefix(p.src[p.pos:], ".version") {
		p.fail(p.here(), "this is not PTX, which starts with .version; source code must be compiled first, as by nvcc -arch=sm_90a -ptx -lineinfo")
	}
	p.next()
	p.next()
	p.module.Version = p.take(number, "a version").text
	if !p.acceptDirective("target") {
		p.fail(p.tok, "expected .target, found %v", p.tok)
	}
	p.targets()
}

// skipBanner narrows the output of cuobjdump -ptx to its one module. nvcc -arch=sm_90a embeds a module
// twice, once for sm_90, so one that is for sm_90a comes first.
func (p *parser) skipBanner() {
	const title = "Fatbin ptx code:"
	n, start := strings.Count(p.src, title), strings.Index(p.src, title)
	if hopper := regexp.MustCompile(title+`\s+=+\s+arch = sm_90a`).FindAllStringIndex(p.src, 2); len(hopper) == 1 {
		n, start = 1, hopper[0][0]
	}
	switch {
	case n == 0:
		p.fail(p.here(), "this output of cuobjdump holds no PTX: compile with nvcc -ptx")
	case n > 1:
		p.fail(p.here(), "this output of cuobjdump holds %d modules: cuobjdump -xptx all writes each to its own file", n)
	}
	start += max(0, strings.Index(p.src[start:], ".version"))
	if stop := strings.Index(p.src[start:], "\nFatbin "); stop >= 0 {
		p.src = p.src[:start+stop]
	}
	p.pos, p.line = start, 1+strings.Count(p.src[:start], "\n")
}

func (p *parser) targets() {
	for more := true; more; more = p.accept(",") {
		p.module.Targets = append(p.module.Targets, p.take(word, "a target").text)
	}
}

func (p *parser) moduleStatement() {
	if p.accept(";") {
		return
	}
	t := p.take(directive, "a directive")
	extern := t.text == "extern"
	if extern || t.text == "visible" || t.text == "weak" || t.text == "common" {
		t = p.take(directive, "a declaration")
	}
	switch t.text {
	case "version":
		p.fail(t, "a second .version: a file holds one module")
	case "target":
		p.targets()
	case "address_size":
		p.module.AddressBits = p.count("an address size")
	case "entry", "func":
		p.declareFunction(t)
	case "global", "const", "shared", "local":
		p.module.Variables = append(p.module.Variables, p.declareVariables(t, extern)...)
	case "alias":
		alias := p.functionName()
		p.expect(",")
		p.aliases = append(p.aliases, [2]*Function{alias, p.functionName()})
		p.expect(";")
	default:
		p.sharedDirective(t)
	}
}

// pragma reads the rest of a .pragma, and reports whether it is "nounroll".
func (p *parser) pragma() (noUnroll bool) {
	start := p.tok.offset
	p.skipPast(";")
	return strings.Contains(string(p.src[start:p.previousEnd]), `"nounroll"`)
}

// sharedDirective reads the directives that may stand both in and between functions.
func (p *parser) sharedDirective(t token) {
	switch t.text {
	case "pragma":
		if p.function == nil {
			p.noUnroll.module = p.pragma() || p.noUnroll.module
		} else {
			p.noUnroll.block = p.pragma() || p.noUnroll.block
		}
	case "file":
		p.file()
	case "loc":
		p.loc(t)
	case "section":
		p.next()
		p.skipSection()
	default:
		p.fail(t, "the directive %v is not known here", t)
	}
}

// descend counts one level of nesting, which the caller takes off p.depth when it is done.
func (p *parser) descend() {
	p.depth++
	if p.depth > maxNesting {
		p.fail(p.tok, "nested deeper than the limit of %d levels", maxNesting)
	}
}
