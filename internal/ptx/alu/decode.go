package alu

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// ErrUnknown says that an opcode is not one of this package's.
var ErrUnknown = errors.New("not an arithmetic instruction")

// Decode gives the meaning of an instruction on sm_90. The modifiers come without their dots, in any order
// but for the types. A p|q pair counts as one operand. A negated predicate is the caller's to negate.
func Decode(opcode string, modifiers []string, operands int) (Op, error) {
	f := &form{opcode: opcode, operands: operands}
	for _, m := range modifiers {
		if isType(m) {
			f.types = append(f.types, m)
		} else {
			f.modifiers = append(f.modifiers, m)
		}
	}
	decode := f.decoder()
	if decode == nil {
		return Op{}, fmt.Errorf("%s: %w", opcode, ErrUnknown)
	}
	if i := slices.IndexFunc(modifiers, afterHopper); i >= 0 {
		f.fail(".%s needs sm_100 or later", modifiers[i])
	}
	op := decode(f)
	if rest := slices.Concat(f.modifiers, f.types); len(rest) > 0 {
		f.fail(".%s does not apply here", rest[0])
	}
	if want := 1 + len(op.Srcs); operands != want {
		f.fail("takes %d operands, not %d", want, operands)
	}
	if f.err != nil {
		return Op{}, f.err
	}
	return op, nil
}

func afterHopper(modifier string) bool {
	return modifier == "rs" || strings.HasPrefix(modifier, "scaled::") ||
		oneOf(modifier, "f32x2 e2m1x2 e2m3x2 e3m2x2 e2m1x4 e2m3x4 e3m2x4 e4m3x4 e5m2x4 ue8m0x2 s2f6x2")
}

func (f *form) decoder() func(*form) Op {
	switch f.opcode {
	case "add", "sub", "mul", "mad", "div", "abs", "neg", "min", "max":
		if slices.ContainsFunc(f.types, isFloat) {
			return decodeFloat
		}
		if slices.Contains(f.modifiers, "cc") && oneOf(f.opcode, "add sub mad") {
			return decodeCarry
		}
		return decodeInteger
	case "rem", "sad", "mul24", "mad24", "dp4a", "dp2a":
		return decodeInteger
	case "addc", "subc", "madc":
		return decodeCarry
	case "fma", "rcp", "sqrt", "rsqrt", "sin", "cos", "lg2", "ex2", "tanh", "testp", "copysign":
		return decodeFloat
	case "popc", "clz", "bfind", "fns", "brev", "bfe", "bfi", "szext", "bmsk", "prmt":
		return decodeBits
	case "and", "or", "xor", "not", "cnot", "lop3", "shf", "shl", "shr":
		return decodeLogic
	case "setp":
		return decodeSetp
	case "set":
		return decodeSet
	case "selp", "slct":
		return decodeSelect
	case "cvt":
		return decodeConvert
	}
	if isVideo(f.opcode) {
		return decodeVideo
	}
	return nil
}

// form is an instruction being decoded. A decoder takes the modifiers and types that it obeys, and any left
// over are an error. After a failure the methods give a legal value, so that a decoder need not check each.
// A list of choices is one string of words.
type form struct {
	opcode           string
	modifiers, types []string
	operands         int
	err              error
}

func (f *form) fail(format string, args ...any) {
	if f.err == nil {
		f.err = fmt.Errorf("%s: %s", f.opcode, fmt.Sprintf(format, args...))
	}
}

// optional takes one modifier among the choices, or gives "".
func (f *form) optional(choices string) string {
	for i, m := range f.modifiers {
		if oneOf(m, choices) {
			f.modifiers = slices.Delete(f.modifiers, i, i+1)
			return m
		}
	}
	return ""
}

func (f *form) has(modifier string) bool { return f.optional(modifier) != "" }

// required takes one modifier among the choices.
func (f *form) required(choices string) string {
	if m := f.optional(choices); m != "" {
		return m
	}
	f.fail("needs %s", listed(choices))
	return strings.Fields(choices)[0]
}

// nextType takes the next type, which must be among the choices.
func (f *form) nextType(choices string) string {
	switch {
	case len(f.types) == 0:
		f.fail("needs the type %s", listed(choices))
	case !oneOf(f.types[0], choices):
		f.fail("takes the type %s, not .%s", listed(choices), f.types[0])
	default:
		t := f.types[0]
		f.types = f.types[1:]
		return t
	}
	return strings.Fields(choices)[0]
}

func oneOf(word, choices string) bool {
	for choice := range strings.FieldsSeq(choices) {
		if choice == word {
			return true
		}
	}
	return false
}

func listed(choices string) string {
	s := "." + strings.ReplaceAll(choices, " ", ", .")
	if i := strings.LastIndex(s, ","); i >= 0 {
		return s[:i] + " or" + s[i+1:]
	}
	return s
}

// newOp is an instruction with one destination that costs one simple instruction.
func newOp(eval evalFunc, dst string, srcs ...string) Op {
	return Op{Eval: eval, Dsts: []string{dst}, Srcs: srcs, Slots: 1, Depth: 1}
}

// uniformOp is a [newOp] whose operands all have one type.
func uniformOp(eval evalFunc, t string, sources int) Op {
	return newOp(eval, t, slices.Repeat([]string{t}, sources)...)
}

// cost is an Op's Slots and Depth. The figures follow the CUDA C++ Programming Guide's table of arithmetic
// throughput for compute capability 9.0, and the usual path through the code that ptxas 12.9 emits.
type cost struct{ slots, depth int }

// slowUnit is the cost of one instruction at 16 results per clock and SM: MUFU, POPC, FLO, F2I and the like.
func slowUnit() cost { return cost{8, 4} }

// issuing says that only some of an Op's slots are instructions.
func (op Op) issuing(instructions int) Op {
	op.Held = max(op.Slots-instructions, 0)
	return op
}

func (op Op) costing(c cost) Op {
	op.Slots, op.Depth = c.slots, c.depth
	return op
}
