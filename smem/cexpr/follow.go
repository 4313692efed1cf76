package cexpr

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/hopsim/hopsim/sim"
)

// This file keeps the interpreter from guessing. It follows only named variables, so there are two rules.
//
// Whatever is computed from a shared address remembers its array (value.array), even once its value is unknown. An
// access through it is therefore counted or is an error. Where it leaves the variables, for memory or for a function,
// there is a warning.
//
// A variable that other code can reach is no longer trusted. If its address is taken, it becomes unknown. If it is only
// named as an argument, it keeps its value, and there is a warning where that value matters (value.doubt).

// Uncounted is the code of a warning that the text does something that cannot be followed, so that the counts may lack
// some accesses or rest on a variable's old value.
const Uncounted sim.Code = "uncounted"

const useExec = "for a whole kernel, use hopsim exec, which runs the compiled code"

// doubt is a call that may have changed a variable through a reference parameter.
type doubt struct {
	call     *node
	variable string
}

// uncounted gives a warning, once for each place in the text.
func (in *interpreter) uncounted(n *node, fix, format string, args ...any) {
	if in.isFirstFinding(n, Uncounted) {
		in.report(&Access{Text: n.text(), Line: n.line()}, sim.Finding{
			Code: Uncounted, Severity: sim.Warning, Message: fmt.Sprintf(format, args...), Fix: fix + "; " + useExec,
		})
	}
}

// escape is told that v goes where it cannot be followed. receiver starts the warning, as in "f is given".
func (in *interpreter) escape(n *node, receiver string, v *value, active uint32) {
	if v.array == nil || active == 0 {
		return
	}
	v.array.escaped = true
	in.uncounted(n, "give the address of each such access alone, with --op and --width",
		"%s a pointer into %s; the accesses made through it are not counted", receiver, v.array.Name)
}

// relyOn is told that v decides a shared address or a branch.
func (in *interpreter) relyOn(v *value) {
	in.varies |= v.varies
	if d := v.doubt; d != nil {
		in.uncounted(d.call, fmt.Sprintf("if it does not, declare %s const, or pass +%[1]s", d.variable),
			"%s may take %s by reference and change it; the counts assume that it does not", d.call.op, d.variable)
	}
}

// places lists the variables and the places in memory that n may stand for, if it is bound to a reference.
func places(n *node) []*node {
	switch {
	case n.kind == variable, inMemory(n):
		return []*node{n}
	case n.kind == choice:
		return append(places(n.operands[1]), places(n.operands[2])...)
	case n.kind == sequence:
		return places(n.operands[1])
	case n.kind == assignment:
		return places(n.operands[0])
	}
	return nil
}

// isWritable reports whether n is a variable that the text can assign to.
func (in *interpreter) isWritable(n *node) bool {
	d := in.declarations[n.slot]
	return n.kind == variable && n.slot >= slotLane && (d == nil || d.kind != array && !d.typ.constant)
}

// expose is told that the address of n, which is not in memory, is taken. Any later store or call may then write the
// variable, so it stays unknown until it is declared again.
func (in *interpreter) expose(n *node, active uint32) {
	if active == 0 {
		return
	}
	for _, place := range places(n) {
		if place.kind != variable {
			continue
		}
		v := &in.variables[place.slot]
		in.escape(n, "the address of "+place.op+" is taken, and it holds", v, active)
		if in.isWritable(place) {
			v.exposed = true
			v.unknown = cmp.Or(v.unknown, exposedReason(place.op))
		}
	}
}

func exposedReason(name string) string {
	return name + " may be written through a pointer or a reference, which is not followed"
}

// call gives the result of a function.
func (in *interpreter) call(n *node, active uint32) value {
	args := make([]value, len(n.operands))
	for i, operand := range n.operands {
		args[i] = in.eval(operand, active)
	}
	switch {
	case len(args) == 2 && (n.op == "min" || n.op == "max"):
		return in.arithmetic(n, n.op, args[0], args[1], active)
	case len(args) == 1 && n.op == "abs":
		return in.arithmetic(n, "max", args[0], in.arithmetic(n, "-", uniform(intType(), 0), args[0], active), active)
	case len(args) == 1 && n.op == braces:
		return args[0]
	case len(args) > 0 && strings.HasPrefix(n.op, "atomic"):
		if first := n.operands[0]; first.kind == addressOf && first.operands[0].kind == variable {
			args[0].origin = "" // Like any other access to a __shared__ scalar, this one is left out.
		}
		in.record(n, &args[0], Use{Op: "atomic"}, active)
		args = args[1:]
	}
	for i := range args {
		in.escape(n, n.op+" is given", &args[i], active)
	}
	result := unknown(cannotCall(n.op))
	if !n.library && active != 0 {
		in.unknownFunction(n, active)
		result.origin = n.op + "()"
	}
	return result
}

func cannotCall(name string) string {
	return "it depends on " + name + "(), which hopsim cannot call; define it as a macro, as in -D '" + name + "(i)=(i)'"
}

// unknownFunction allows for what a function whose body is not known can do, other than through a pointer argument.
func (in *interpreter) unknownFunction(n *node, active uint32) {
	const define = "write it as a macro"
	macroLike := len(n.op) > 1 && n.op == strings.ToUpper(n.op)
	for _, operand := range n.operands {
		for _, place := range places(operand) {
			for place.kind == cast {
				place = place.operands[0]
			}
			switch {
			case in.isWritable(place) && isOneOf(n.op, "swap exchange"):
				in.expose(place, active)
			case in.isWritable(place):
				in.variables[place.slot].doubt = &doubt{n, place.op}
			case inMemory(place) && (n.discarded || macroLike) && in.loaded[place]:
				in.uncounted(n, define, "%s may take %s by reference; it is counted as one load, and nothing more", n.op, place.text())
			}
		}
	}
	if macroLike && n.discarded {
		in.uncounted(n, "paste its #define too", "%s looks like a macro, which can use any array or variable; what it does is not counted", n.op)
	}
	for _, d := range in.outsideKernel {
		if a := in.declared[d]; a != nil {
			a.escaped = true
			in.uncounted(n, define, "%s is declared outside the kernel, so %s can reach it; what it does there is not counted", a.Name, n.op)
		}
	}
}

// isLibrary reports whether a function is one of C's or CUDA's own that takes its arguments by value, and returns no
// pointer into shared memory.
func isLibrary(name string) bool {
	const (
		math = "min max abs fabs fmin fmax fma fmod fdim fdivide sqrt rsqrt cbrt exp exp2 exp10 expm1 log log2 log10 log1p pow " +
			"sin cos tan asin acos atan atan2 sinh cosh tanh sinpi cospi sincos sincospi erf erfc hypot ldexp scalbn copysign " +
			"floor ceil trunc round lround llround rint lrint llrint nearbyint"
		others = "printf assert static_assert malloc free memcpy memset clock clock64 umin umax llmin llmax ullmin ullmax labs llabs " +
			"isnan isinf isfinite signbit clamp sync this_thread_block this_grid this_cluster thread_rank ballot any all"
	)
	name = name[strings.LastIndexByte(name, ':')+1:]
	hasPrefix := func(prefix string) bool { return strings.HasPrefix(name, prefix) }
	return name != "__cvta_shared_to_generic" && slices.ContainsFunc([]string{"__", "atomic", "shfl"}, hasPrefix) ||
		hasPrefix("make_") && isVector(name[len("make_"):]) ||
		isOneOf(name, others) || isOneOf(name, math) || isOneOf(strings.TrimSuffix(name, "f"), math)
}

func isVector(name string) bool {
	t, _ := namedType(name)
	return t.parts > 0
}
