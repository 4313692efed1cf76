// Package syntax parses PTX text. It resolves every name, and knows nothing of what instructions mean.
// Users are not meant to call it.
package syntax

import "github.com/hopsim/hopsim/sim"

// Module is one PTX file. Directives and types are spelled without their dot.
type Module struct {
	Version     string
	Targets     []string
	AddressBits int
	Variables   []*Variable
	// Functions has one entry for each name, however often it is declared.
	Functions []*Function
}

// Variable is a named range of memory, or a function's parameter.
type Variable struct {
	Name string
	// Space is global, const, shared, local, param, or reg for a parameter passed in a register.
	Space string
	Type  string
	// Bytes is the whole size, and is 0 for an array of unknown size. Align is never 0.
	Bytes int64
	Align int
	// Pointer is set by a parameter's .ptr attribute.
	Array, Extern, Pointer bool
	// Register is the parameter's register, in space reg.
	Register int
	// Init holds the first bytes of the variable, and Relocations the addresses to write over them. The rest is zero.
	Init        []byte
	Relocations []Relocation
	Line        int
}

// Relocation is an address in an initialiser: Bytes bytes of (address + Addend) >> Shift go to Offset.
type Relocation struct {
	Offset       int64
	Bytes, Shift int
	// One of Variable and Function is set.
	Variable *Variable
	Function *Function
	Addend   int64
}

// Function is an .entry or a .func.
type Function struct {
	Name            string
	Entry, Defined  bool
	Params, Results []*Variable
	// Variables holds what the body declares in memory, in any scope.
	Variables []*Variable
	// Registers holds the registers that the body uses, in any scope.
	Registers []Register
	Body      []Instruction
	// Directives maps reqntid, maxntid, reqnctapercluster, explicitcluster, maxnreg and the like to their numbers.
	Directives map[string][]int
	// Source is the function's own first .loc, if it has one.
	Source sim.Frame
	Line   int
}

// Register is a scalar register. Each element of a vector register is one.
type Register struct {
	Name, Type string
}

// Instruction is one statement of a body.
type Instruction struct {
	// "ld.global.nc.L1::no_allocate.v2.f32" has the Opcode "ld"; the other parts are its Modifiers.
	Opcode    string
	Modifiers []string
	// Guard is the predicate after @, if any.
	Guard    *Operand
	Operands []Operand
	// Line and Text are its place in the PTX file and its spelling there, on one line.
	Line int
	Text string
	// Frames is its source position and those it was inlined at, innermost first. It is empty without line tables.
	Frames []sim.Frame
	// NoUnroll is set on a bra under .pragma "nounroll": in its basic block, or for its whole function or module.
	NoUnroll bool
}

// Kind is a form of operand.
type Kind uint8

// The forms of operand, with the fields that each uses.
const (
	Reg     Kind = iota // Register; Negated for !p
	Special             // Name, as "tid.x" or "clock64"
	Int                 // Bits, in two's complement; constant expressions and WARP_SZ are folded
	Float32             // Bits, from 0f...
	Float64             // Bits, from 0d... or a decimal literal
	Var                 // Variable plus Offset in bytes
	Func                // Function
	Label               // Target, an index into Body or its length
	Labels              // Elements: the Labels of a .branchtargets
	Sink                // _
	Vector              // Elements: {a, b}
	Pair                // Elements: a|b
	List                // Elements: (a, b), in a call
	Address             // [Elements[0] + Offset] or [Elements[0], Elements[1]...]; the first is a Reg, Var or Int
	Callees             // a .callprototype or .calltargets; Elements holds the Funcs of the latter
)

// Operand is an instruction's operand.
type Operand struct {
	Kind     Kind
	Register int // an index into Function.Registers
	Negated  bool
	Name     string
	Bits     uint64
	Variable *Variable
	Function *Function
	Offset   int64
	Target   int
	Elements []Operand
}
