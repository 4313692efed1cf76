package syntax

import (
	"encoding/binary"
	"math"
	"math/bits"
	"strconv"
)

// shape is the part of a declaration that comes before its names, such as the type and the alignment.
type shape struct {
	typeName             string
	bytes, vector, align int
	pointer              bool
}

// typeBytes returns the size of a type, or 0 if there is none of that name.
func typeBytes(name string) int {
	switch name {
	case "pred", "b8", "u8", "s8":
		return 1
	case "b16", "u16", "s16", "f16", "bf16":
		return 2
	case "b32", "u32", "s32", "f32", "f16x2", "bf16x2":
		return 4
	case "b64", "u64", "s64", "f64", "texref", "samplerref", "surfref":
		return 8
	case "b128":
		return 16
	}
	return 0
}

func (p *parser) shape() shape {
	s := shape{vector: 1}
	for p.tok.kind == directive {
		switch t := p.next(); t.text {
		case "align":
			align := p.count("an alignment")
			if bits.OnesCount(uint(align)) != 1 {
				p.fail(t, "the alignment %d is not a power of two", align)
			}
			if !s.pointer { // After .ptr, .align describes the memory that is pointed to, and not the parameter.
				s.align = align
			}
		case "v2", "v4", "v8":
			s.vector = int(t.text[1] - '0')
		case "ptr":
			s.pointer = true
		case "global", "shared", "const", "local":
			if !s.pointer {
				p.fail(t, "expected a type, found %v", t)
			}
		case "attribute":
			p.skipAttribute()
		default:
			if s.typeName != "" || typeBytes(t.text) == 0 {
				p.fail(t, "%v is not a type that may stand here", t)
			}
			s.typeName, s.bytes = t.text, typeBytes(t.text)
		}
	}
	if s.typeName == "" {
		p.fail(p.tok, "expected a type, found %v", p.tok)
	}
	if s.align == 0 {
		s.align = s.bytes * s.vector
	}
	return s
}

// skipAttribute drops (.managed) or (.unified(a, b)), which matter only to a host.
func (p *parser) skipAttribute() {
	p.expect("(")
	for p.tok.kind == directive || p.is(",") {
		p.next()
		if p.accept("(") {
			p.skipPast(")")
		}
	}
	p.expect(")")
}

func (p *parser) declareRegisters() {
	s := p.shape()
	for more := true; more; more = p.accept(",") {
		name := p.take(word, "a register's name")
		if p.accept("<") {
			put(&p.scope.ranges, name.text, registerRange{s, int(min(p.rangeCount(), math.MaxInt32))})
		} else {
			p.declare(name, &symbol{shape: s})
		}
	}
	p.expect(";")
}

func (p *parser) rangeCount() uint64 {
	n := p.wantInteger(p.tok, p.unary()).bits
	p.expect(">")
	return n
}

// declareVariables reads the rest of a statement that starts with a state space, and returns the new variables.
func (p *parser) declareVariables(space token, extern bool) (declared []*Variable) {
	s := p.shape()
	for more := true; more; more = p.accept(",") {
		name := p.take(word, "a variable's name")
		if p.accept("<") {
			declared = append(declared, p.variableRange(name, space.text, s)...)
			continue
		}
		v, extents := p.variable(name, space.text, s)
		v.Extern = extern
		switch old := p.scope.names[name.text]; {
		case old == nil || old.variable == nil || !extern && !old.variable.Extern:
			p.declare(name, &symbol{variable: v, shape: s})
			declared = append(declared, v)
		case !extern:
			*old.variable = *v
			v = old.variable
		}
		if p.accept("=") {
			p.initialise(v, s, extents)
		}
	}
	p.expect(";")
	return declared
}

func (p *parser) variableRange(name token, space string, s shape) (declared []*Variable) {
	const limit = 64
	n := p.rangeCount()
	if n > limit {
		p.fail(name, "a range outside .reg holds at most %d variables", limit)
	}
	for i := range int(n) {
		each := name
		each.text += strconv.Itoa(i)
		v, _ := p.variable(each, space, s)
		p.declare(each, &symbol{variable: v, shape: s})
		declared = append(declared, v)
	}
	return declared
}

// variable reads the extents after a name. A vector's length is the last of them, and an unknown one is 0.
func (p *parser) variable(name token, space string, s shape) (*Variable, []int64) {
	v := &Variable{Name: name.text, Space: space, Type: s.typeName, Align: s.align, Pointer: s.pointer, Line: name.line}
	v.Bytes = int64(s.bytes * s.vector)
	var extents []int64
	for p.accept("[") {
		var n int64
		if !p.is("]") {
			n = p.integer()
		}
		if n < 0 || n > maxVariableBytes/v.Bytes || n == 0 && v.Array || len(extents) == maxNesting {
			p.fail(name, "%v has a bad extent, or is larger than the limit of %d GiB", name, maxVariableBytes>>30)
		}
		p.expect("]")
		v.Array, v.Bytes, extents = true, v.Bytes*max(n, 1), append(extents, n)
	}
	if v.Array && extents[0] == 0 {
		v.Bytes = 0
	}
	if s.vector > 1 {
		extents = append(extents, int64(s.vector))
	}
	return v, extents
}

func (p *parser) initialise(v *Variable, s shape, extents []int64) {
	if v.Space != "global" && v.Space != "const" {
		p.fail(p.tok, "a .%s variable cannot have an initialiser", v.Space)
	}
	if len(extents) == 0 {
		extents = []int64{1}
	}
	if !p.is("{") {
		p.initialValue(v, s, 0)
		v.Bytes = max(v.Bytes, int64(s.bytes))
		return
	}
	v.Bytes = max(v.Bytes, p.initialList(v, s, extents, 0))
}

// initialList reads a list in braces for the array at offset, and returns the bytes of the rows it names.
func (p *parser) initialList(v *Variable, s shape, extents []int64, offset int64) int64 {
	row := int64(s.bytes)
	for _, n := range extents[1:] {
		row *= n
	}
	p.expect("{")
	var done int64
	for !p.is("}") {
		if extents[0] > 0 && done >= extents[0]*row || done >= maxVariableBytes {
			p.fail(p.tok, "too many values for %s", v.Name)
		}
		if p.is("{") && len(extents) > 1 && done%row == 0 {
			p.initialList(v, s, extents[1:], offset+done)
			done += row
		} else {
			p.initialValue(v, s, offset+done)
			done += int64(s.bytes)
		}
		if !p.accept(",") {
			break
		}
	}
	p.expect("}")
	return (done + row - 1) / row * row
}

func (p *parser) initialValue(v *Variable, s shape, offset int64) {
	t := p.tok
	grow := offset + int64(s.bytes) - int64(len(v.Init))
	p.initBytes += grow
	if p.initBytes > maxInitBytes {
		p.fail(t, "the initialisers are larger than the limit of %d MiB", maxInitBytes>>20)
	}
	v.Init = append(v.Init, make([]byte, grow)...)
	if p.atName() {
		v.Relocations = append(v.Relocations, p.relocation(offset, min(s.bytes, 8), 0))
		return
	}
	c := p.unary()
	if p.accept("(") {
		c = p.masked(v, t, c.bits, offset)
	} else {
		c = p.expressionFrom(c)
	}
	var value [8]byte
	binary.LittleEndian.PutUint64(value[:], p.convert(t, c, s))
	copy(v.Init[offset:], value[:])
}

// masked reads what follows the bracket of 0xFF00(x), which picks one byte of x.
func (p *parser) masked(v *Variable, at token, mask uint64, offset int64) constant {
	shift := bits.TrailingZeros64(mask)
	if shift%8 != 0 || mask>>shift != 0xFF {
		p.fail(at, "the mask %v does not pick one byte", at)
	}
	c := constant{kind: Int}
	if p.atName() {
		v.Relocations = append(v.Relocations, p.relocation(offset, 1, shift))
	} else {
		c.bits = uint64(p.integer()) >> shift & 0xFF
	}
	p.expect(")")
	return c
}

func (p *parser) atName() bool { return p.tok.kind == word && p.tok.text != "WARP_SZ" }

func (p *parser) relocation(offset int64, bytes, shift int) Relocation {
	name := p.next()
	if name.text == "generic" && p.accept("(") {
		name = p.take(word, "a variable")
		p.expect(")")
	}
	s := p.lookup(name.text)
	if s == nil || s.variable == nil && s.function == nil {
		p.fail(name, "%v is not a variable or a function declared above", name)
	}
	return Relocation{Offset: offset, Bytes: bytes, Shift: shift, Variable: s.variable, Function: s.function, Addend: p.offset()}
}

// offset reads what is added to or taken from a name, if anything.
func (p *parser) offset() int64 {
	if p.is("+") || p.is("-") {
		return p.integer()
	}
	return 0
}

// convert returns the bits of a constant in a variable's type.
func (p *parser) convert(at token, c constant, s shape) uint64 {
	float := c.kind != Int || s.typeName == "f32" || s.typeName == "f64"
	switch {
	case !float, c.kind == Float32 && s.bytes == 4, c.kind == Float64 && s.bytes == 8:
		return c.bits
	case s.bytes == 4:
		return uint64(math.Float32bits(float32(c.float())))
	case s.bytes != 8:
		p.fail(at, "a floating-point number cannot initialise a .%s", s.typeName)
	}
	return math.Float64bits(c.float())
}
