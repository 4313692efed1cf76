package ir

import (
	"slices"
	"strings"

	"github.com/hopsim/hopsim/internal/ptx/alu"
)

// Arith is the form of an instruction of package alu.
type Arith struct {
	// Name and Modifiers are as in PTX: "mul", and "rn" and "f32".
	Name      string
	Modifiers []string
	alu.Op
	// Relation is set for a Compare.
	Relation Relation
}

// Relation is a set of the orders that two numbers can be in.
type Relation uint8

// The three orders.
const (
	Less Relation = 1 << iota
	Equal
	Greater
)

// NewArith decodes an instruction as alu.Decode does, and gives the opcode that it has with one destination.
// With two, or with the carry flag, it is a Compute.
func NewArith(name string, modifiers []string, operands int) (Opcode, *Arith, error) {
	op, err := alu.Decode(name, modifiers, operands)
	if err != nil {
		return Compute, nil, err
	}
	a := &Arith{Name: name, Modifiers: modifiers, Op: op}
	if len(op.Srcs) == 0 || !IsInteger(op.Srcs[0]) {
		return Compute, a, nil
	}
	untyped := strings.Join(append([]string{name}, slices.DeleteFunc(slices.Clone(modifiers), IsInteger)...), ".")
	switch untyped {
	case "add":
		return Add, a, nil
	case "sub":
		return Sub, a, nil
	case "mul.lo", "mad.lo":
		return MulLow, a, nil
	case "mul.wide", "mad.wide":
		return MulWide, a, nil
	case "div":
		return Div, a, nil
	case "shl":
		return ShiftLeft, a, nil
	case "shr":
		return ShiftRight, a, nil
	case "and":
		return And, a, nil
	case "or":
		return Or, a, nil
	case "selp":
		return Select, a, nil
	case "cvt":
		if IsInteger(op.Dsts[0]) && TypeBytes(op.Dsts[0]) == 8 {
			return Extend, a, nil
		}
	}
	a.Relation = relationOf(untyped)
	if a.Relation != 0 {
		return Compare, a, nil
	}
	return Compute, a, nil
}

// IsInteger reports whether a modifier is a predicate, or a type of integer or of bits that is not packed.
func IsInteger(t string) bool {
	return t == "pred" || len(t) > 1 && strings.Contains("sub", t[:1]) && slices.Contains([]string{"8", "16", "32", "64"}, t[1:])
}

func relationOf(untyped string) Relation {
	switch untyped {
	case "setp.lt":
		return Less
	case "setp.le":
		return Less | Equal
	case "setp.eq":
		return Equal
	case "setp.ne":
		return Less | Greater
	case "setp.ge":
		return Equal | Greater
	case "setp.gt":
		return Greater
	}
	return 0
}
