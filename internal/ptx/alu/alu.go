// Package alu gives the meaning of the PTX instructions that compute registers from registers, lane by lane.
// Users are not meant to call it.
package alu

// Vector is one register in every lane. The bits above an operand's type may hold anything, and are ignored;
// a predicate is its lowest bit.
type Vector = [32]uint64

// Operands holds an instruction's registers, in the order of its syntax. A destination may be a source too.
type Operands struct {
	Dst [2]*Vector
	Src [5]*Vector
}

// Op is an instruction with its modifiers.
type Op struct {
	// Eval computes the first n lanes. It never panics, whatever they hold.
	Eval func(o *Operands, n int)
	// Dsts and Srcs give each operand's type, as "s32", "f16x2" or "pred". setp always has both of its destinations.
	Dsts, Srcs []string
	// ReadsCarry and WritesCarry add the carry flag as one more source or destination, after the others.
	ReadsCarry, WritesCarry bool
	// Slots is the issue slots that the machine code takes, or the cycles for which it holds a narrower unit.
	// Depth is its latency in dependent simple instructions.
	Slots, Depth int
	// Held is those of the Slots in which no instruction issues.
	Held int
}
