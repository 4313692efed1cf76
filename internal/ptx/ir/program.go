// Package ir is the form in which a kernel is analysed and run: a list of instructions with opcodes and operands, in
// which calls are already inlined. It is plain data that depends on no launch and on no device.
//
// Package lower makes a Program, package passes rewrites and annotates it, and package executor runs it. Users are not
// meant to call any of them.
package ir

import (
	"slices"

	"github.com/hopsim/hopsim/internal/ptx/syntax"
	"github.com/hopsim/hopsim/sim"
)

// MaxLocalBytes is the most local memory that a thread can have.
const MaxLocalBytes = 512 << 10

// Program is a kernel with all that it calls.
type Program struct {
	// Code starts at its first instruction, and its last never falls through. An index into it is called a pc.
	Code      []Instr
	Registers []Register
	Constants []Constant
	// Sites lists the source lines to which instructions are charged.
	Sites []sim.Site
	// FrameBytes is a thread's local memory. Under recursion each level of calls takes that much.
	FrameBytes int
	// SpillBytes is what a pass has put above that.
	SpillBytes int
	// NamedBarriers is one more than the highest id of a named barrier that the kernel may use.
	NamedBarriers int
	// InertMMA is set, by a pass, if the kernel uses the tensor cores and no branch, address or barrier depends on
	// their results, except through a load that is marked ControlDepends.
	InertMMA bool
	// SteeredAt is where one does depend on them, otherwise.
	SteeredAt sim.Site
	// RecordsClock is set, by a pass, if a value that comes from a clock may reach memory or the output.
	RecordsClock bool

	interned map[Constant]Reg
}

// Reg is an operand: an index into Program.Registers or, if negative, the complement of one into Program.Constants.
// A register may be written any number of times.
type Reg int32

// IsConstant reports whether the operand is a constant.
func (r Reg) IsConstant() bool { return r < 0 }

// Register holds up to 64 bits in each lane. The bits above the type that an instruction reads may hold anything.
type Register struct {
	// Bits is its declared width, and 1 for a predicate. It is 0 for a temporary that the PTX does not name.
	Bits uint8
}

// NewRegister adds a register.
func (p *Program) NewRegister(bits int) Reg {
	p.Registers = append(p.Registers, Register{Bits: uint8(bits)})
	return Reg(len(p.Registers) - 1)
}

// Constant is a value that is the same in every thread of a launch. All but literals get their values when a launch is bound.
type Constant struct {
	Kind ConstantKind
	// Bits is a literal's value, or the offset in bytes of any other kind but LaunchSpecial.
	Bits     uint64
	Variable *syntax.Variable
	Element  Element
	Special  Special
}

// ConstantKind says where a constant's value comes from.
type ConstantKind uint8

// The kinds of constant, with the fields that each uses.
const (
	Literal         ConstantKind = iota // Bits. The addresses of shared variables and of functions are literals
	VariableAddress                     // the address of Variable, in global or constant memory, plus Bits
	ParamAddress                        // the address of the kernel's parameters, plus Bits
	ParamValue                          // the Element at offset Bits in the kernel's parameters
	LaunchSpecial                       // Special
)

// Intern gives the operand for a constant. Equal constants have the same operand.
func (p *Program) Intern(c Constant) Reg {
	r, ok := p.interned[c]
	if !ok {
		if p.interned == nil {
			p.interned = map[Constant]Reg{}
		}
		r = ^Reg(len(p.Constants))
		p.interned[c], p.Constants = r, append(p.Constants, c)
	}
	return r
}

// Literal gives the operand for a number.
func (p *Program) Literal(bits uint64) Reg { return p.Intern(Constant{Bits: bits}) }

// Has reports whether any instruction has an opcode.
func (p *Program) Has(op Opcode) bool {
	for pc := range p.Code {
		if p.Code[pc].Op == op {
			return true
		}
	}
	return false
}

// UsesConstant reports whether a special register is among the constants.
func (p *Program) UsesConstant(name SpecialName) bool {
	return slices.ContainsFunc(p.Constants, func(c Constant) bool { return c.Kind == LaunchSpecial && c.Special.Name == name })
}

// Rewrite replaces each instruction by those that replace appends to code, which may be none. Targets are given and
// taken as old pcs: a branch goes on to whatever took its target's place, or else to what follows that.
func (p *Program) Rewrite(replace func(code []Instr, pc int, in Instr) []Instr) {
	moved, code := make([]int32, len(p.Code)), make([]Instr, 0, len(p.Code))
	for pc, in := range p.Code {
		moved[pc] = int32(len(code))
		code = replace(code, pc, in)
	}
	for pc := range code {
		var targets []int32
		for _, t := range code[pc].Targets {
			targets = append(targets, moved[t])
		}
		code[pc].Targets = targets
	}
	p.Code = code
}
