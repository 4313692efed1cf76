package lower

import (
	"math"
	"slices"

	"github.com/hopsim/hopsim/internal/ptx/ir"
	"github.com/hopsim/hopsim/internal/ptx/syntax"
)

// operands checks the number of operands, and returns it.
func (s *statement) operands(least, most int) int {
	n := len(s.in.Operands)
	if n < least || n > most {
		s.fail("%d operands do not fit this form", n)
	}
	return n
}

func (s *statement) operand(i int) syntax.Operand {
	if i < 0 || i >= len(s.in.Operands) {
		s.fail("an operand is missing")
		return syntax.Operand{Kind: syntax.Int}
	}
	return s.in.Operands[i]
}

func (s *statement) temporary() ir.Reg          { return s.kernel.program.NewRegister(0) }
func (s *statement) literal(bits uint64) ir.Reg { return s.kernel.program.Literal(bits) }

// temporaries gives new registers of a width.
func (s *statement) temporaries(n, bits int) (list []ir.Reg) {
	for range n {
		list = append(list, s.kernel.program.NewRegister(bits))
	}
	return list
}

func regs(list ...ir.Reg) []ir.Reg { return list }

// immediate gives an operand that must be a number.
func (s *statement) immediate(i int) int {
	o := s.operand(i)
	if o.Kind != syntax.Int {
		s.fail("operand %d must be a constant", i+1)
	}
	return int(int32(o.Bits))
}

// src and dst are source and destination for operand i.
func (s *statement) src(i int, t string) ir.Reg { return s.source(s.operand(i), t) }
func (s *statement) dst(i int) ir.Reg           { return s.destination(s.operand(i)) }

// source gives an operand as type t, and first emits what computes it, if anything does.
func (s *statement) source(o syntax.Operand, t string) ir.Reg {
	switch o.Kind {
	case syntax.Reg:
		if o.Negated {
			return s.derive(ir.Not, nil, s.frame.register(o.Register))
		}
		return s.frame.register(o.Register)
	case syntax.Int, syntax.Float32, syntax.Float64:
		return s.literal(bitsAs(o, t))
	case syntax.Special:
		return special(s, o.Name)
	case syntax.Func:
		return s.literal(s.kernel.linked.Module.FunctionAddress(o.Function))
	case syntax.Var:
		if r, ok := variableAddress(s, o.Variable, o.Offset); ok {
			return r
		}
	case syntax.Vector:
		if len(o.Elements) == 1 {
			return s.source(o.Elements[0], t)
		}
	}
	s.fail("an operand must be a register, a constant or a variable")
	return s.literal(0)
}

// derive computes a temporary in all running lanes.
func (s *statement) derive(op ir.Opcode, form any, src ...ir.Reg) ir.Reg {
	r := s.temporary()
	s.emitAlways(ir.Instr{Op: op, Form: form, Dst: regs(r), Src: src})
	return r
}

func special(s *statement, name string) ir.Reg {
	register, ok := ir.ParseSpecial(name)
	switch {
	case !ok:
		s.fail("%%%s is not implemented: PTX gives it no defined value", name)
		return s.literal(0)
	case register.PerLaunch():
		return s.kernel.program.Intern(ir.Constant{Kind: ir.LaunchSpecial, Special: register})
	case register.IsClock():
		return s.derive(ir.ReadClock, register)
	}
	return s.derive(ir.ReadSpecial, register)
}

// variableAddress gives an address in the variable's own space, and reports whether it has one.
func variableAddress(s *statement, v *syntax.Variable, offset int64) (ir.Reg, bool) {
	linked, p := s.kernel.linked, s.kernel.program
	if local, ok := s.frame.offsets[v]; ok {
		return s.derive(ir.LocalAddress, nil, p.Literal(uint64(local+offset))), true
	}
	if address, ok := linked.Shared.Addresses[v]; ok {
		return p.Literal(address + uint64(offset)), true
	}
	if v.Space == "global" || v.Space == "const" {
		return p.Intern(ir.Constant{Kind: ir.VariableAddress, Variable: v, Bits: uint64(offset)}), true
	}
	if i := slices.Index(linked.Entry.Params, v); i >= 0 {
		return p.Intern(ir.Constant{Kind: ir.ParamAddress, Bits: uint64(linked.Params.Offsets[i] + offset)}), true
	}
	return 0, false
}

// bitsAs gives the bits of a number as type t.
func bitsAs(o syntax.Operand, t string) uint64 {
	x := float64(int64(o.Bits))
	switch o.Kind {
	case syntax.Float32:
		x = float64(math.Float32frombits(uint32(o.Bits)))
	case syntax.Float64:
		x = math.Float64frombits(o.Bits)
	}
	switch {
	case t == "pred" && o.Bits != 0:
		return 1
	case t == "f32" && o.Kind != syntax.Float32, t == "b32" && o.Kind == syntax.Float64:
		return uint64(math.Float32bits(float32(x)))
	case t == "f64" && o.Kind != syntax.Float64:
		return math.Float64bits(x)
	}
	return o.Bits
}

// destination gives the register that an operand names, or a temporary for the sink.
func (s *statement) destination(o syntax.Operand) ir.Reg {
	switch {
	case o.Kind == syntax.Reg && !o.Negated:
		return s.frame.register(o.Register)
	case o.Kind == syntax.Vector && len(o.Elements) == 1:
		return s.destination(o.Elements[0])
	case o.Kind != syntax.Sink:
		s.fail("a destination must be a register")
	}
	return s.temporary()
}

// pair gives the destinations of d|p, where the second may be left out.
func (s *statement) pair(i int) []ir.Reg {
	if o := s.operand(i); o.Kind == syntax.Pair && len(o.Elements) == 2 {
		return regs(s.destination(o.Elements[0]), s.destination(o.Elements[1]))
	}
	return regs(s.dst(i), s.temporary())
}

// elements gives the n elements of a vector, or a scalar as its only element.
func (s *statement) elements(o syntax.Operand, n int) []syntax.Operand {
	elements := o.Elements
	if o.Kind != syntax.Vector {
		elements = []syntax.Operand{o}
	}
	if len(elements) != n {
		s.fail("a vector has %d elements where %d are needed", len(elements), n)
		return slices.Repeat([]syntax.Operand{{Kind: syntax.Sink}}, n)
	}
	return elements
}

// sources gives a vector of n elements of type t, with two operands for each .b128.
func (s *statement) sources(o syntax.Operand, n int, t string) (list []ir.Reg) {
	for _, e := range s.elements(o, n) {
		r := s.source(e, t)
		switch {
		case t != "b128":
			list = append(list, r)
		case e.Kind == syntax.Reg:
			list = append(list, r, s.frame.register(e.Register)+1)
		default:
			list = append(list, r, s.literal(0))
		}
	}
	return list
}

// destinations is sources for a vector that is written.
func (s *statement) destinations(o syntax.Operand, n int, t string) (list []ir.Reg) {
	for _, e := range s.elements(o, n) {
		r := s.destination(e)
		switch {
		case t != "b128":
			list = append(list, r)
		case e.Kind == syntax.Reg:
			list = append(list, r, s.frame.register(e.Register)+1)
		default:
			list = append(list, r, s.temporary())
		}
	}
	return list
}

// address gives the base and offset of an operand in brackets. In a generic access, a variable stands for its generic address.
func (s *statement) address(i int, space ir.Space) (ir.Reg, uint64) {
	o := s.operand(i)
	if o.Kind != syntax.Address || len(o.Elements) == 0 {
		s.fail("operand %d must be an address in brackets", i+1)
		return s.literal(0), 0
	}
	base, offset := o.Elements[0], uint64(o.Offset)
	if base.Kind == syntax.Var && space == ir.Generic {
		if _, local := s.frame.offsets[base.Variable]; local {
			offset += ir.Local.Window()
		} else if base.Variable.Space == "shared" {
			offset += ir.Shared.Window()
		}
	}
	return s.source(base, "u64"), offset
}

// fullAddress gives an address operand with its offset added.
func (s *statement) fullAddress(i int, space ir.Space) ir.Reg {
	base, offset := s.address(i, space)
	if offset == 0 {
		return base
	}
	return s.derive(ir.Offset, nil, base, s.literal(offset))
}
