package loader

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/hopsim/hopsim/internal/ptx/syntax"
	"github.com/hopsim/hopsim/sim/dtype"
)

// String gives the declaration without .param: ".b8 k_param_0[128]".
func (p Param) String() string {
	name := p.Name
	if len(name) > 48 {
		name = "..." + name[len(name)-24:]
	}
	if p.Array {
		return fmt.Sprintf(".b8 %s[%d]", name, p.Bytes)
	}
	return "." + p.Type + " " + name
}

// ParamUse is what a kernel's text suggests about a parameter.
type ParamUse struct {
	// Pointer is set if it serves as an address. Guessed is set if only the flow of values says so.
	Pointer, Guessed bool
	// Read and Written say how the memory that it points to is used.
	Read, Written bool
	// Type is that of the elements pointed to, or of a floating-point parameter. It is 0 if unknown.
	Type dtype.Type
	// TensorRank is the rank of the tensor map that it is or points to, or 0. Im2col gives that map's kind.
	TensorRank int
	Im2col     bool
}

// UsesDynamicShared reports whether the kernel's own body names an extern __shared__ array.
func (e *Entry) UsesDynamicShared() (uses bool) {
	for _, in := range e.function.Body {
		eachOperand(in.Operands, func(o syntax.Operand) {
			uses = uses || o.Kind == syntax.Var && o.Variable.Extern && o.Variable.Space == "shared"
		})
	}
	return uses
}

func eachOperand(operands []syntax.Operand, visit func(syntax.Operand)) {
	for _, o := range operands {
		visit(o)
		eachOperand(o.Elements, visit)
	}
}

// paramFlow follows parameters through the registers of an entry, in the order of its text.
type paramFlow struct {
	params []*syntax.Variable
	uses   []ParamUse
	// origins maps a register to the parameter that it derives from.
	origins map[int]origin
	// floats maps a register to the floating-point type that some instruction takes it for.
	floats map[int]dtype.Type
}

type origin struct {
	param int
	// exact is set while the value is the parameter itself.
	exact bool
}

// ParamUses returns a ParamUse for each parameter. It does not look inside the functions that the kernel calls.
func (e *Entry) ParamUses() []ParamUse {
	f := paramFlow{params: e.function.Params, uses: make([]ParamUse, len(e.Params)), origins: map[int]origin{}, floats: map[int]dtype.Type{}}
	for i, p := range e.Params {
		f.uses[i].Pointer = p.Pointer
	}
	for _, in := range e.function.Body {
		f.noteFloats(in)
	}
	// The second pass follows values round loops. By then the pointers are known, so a sum takes its origin from the pointer.
	for range 2 {
		for _, in := range e.function.Body {
			f.propagate(in)
		}
	}
	for _, in := range e.function.Body {
		f.noteAccess(in)
	}
	if declared := parameterTypes(e.Signature()); len(declared) == len(e.Params) {
		for i, text := range declared {
			f.uses[i].declare(text, e.Params[i])
		}
	}
	return f.uses
}

// declare applies a parameter's C++ type.
func (u *ParamUse) declare(text string, p Param) {
	pointee, pointer := strings.CutSuffix(strings.NewReplacer(" const", "", " volatile", "", " restrict", "").Replace(text), "*")
	if p.Array && p.Bytes != 2 {
		return
	}
	u.Pointer, u.Guessed = pointer, false
	if t, err := dtype.Parse(pointee); err == nil && (pointer || t.IsFloat()) {
		u.Type = t
	}
}

// parameterTypes splits the last pair of brackets in a C++ declaration at its own commas.
func parameterTypes(signature string) (types []string) {
	depth, end := 0, len(signature)-1
	for i := end; i >= 0 && strings.HasSuffix(signature, ")"); i-- {
		switch signature[i] {
		case ')', '>':
			depth++
		case '(', '<':
			depth--
		}
		if depth == 0 || depth == 1 && signature[i] == ',' {
			types, end = slices.Insert(types, 0, strings.TrimSpace(signature[i+1:end])), i
		}
		if depth == 0 {
			break
		}
	}
	return types
}

// typesNamed lists the element types among an instruction's modifiers. A .b32 is none, and an .f16x2 is f16.
func typesNamed(in syntax.Instruction) (types []dtype.Type) {
	for _, m := range in.Modifiers {
		if len(m) > 1 && (strings.ContainsAny(m[1:2], "134568") && m[0] != 'b' && m[0] != 'v' || strings.HasPrefix(m, "bf16")) {
			if t, err := dtype.Parse(strings.TrimSuffix(m, "x2")); err == nil {
				types = append(types, t)
			}
		}
	}
	return types
}

func (f *paramFlow) noteFloats(in syntax.Instruction) {
	types := typesNamed(in)
	for i := 0; i < len(in.Operands) && len(types) > 0; i++ {
		if o, t := in.Operands[i], types[min(i, len(types)-1)]; o.Kind == syntax.Reg && t.IsFloat() {
			f.floats[o.Register] = cmp.Or(f.floats[o.Register], t)
		}
	}
}

func (f *paramFlow) originOf(o syntax.Operand) (origin, bool) {
	if o.Kind == syntax.Var {
		i := slices.Index(f.params, o.Variable)
		return origin{param: i}, i >= 0 && o.Variable.Array && o.Offset == 0
	}
	from, found := f.origins[o.Register]
	return from, found && o.Kind == syntax.Reg
}

func (f *paramFlow) propagate(in syntax.Instruction) {
	if len(in.Operands) < 2 || in.Operands[0].Kind != syntax.Reg {
		return
	}
	to, sources := in.Operands[0].Register, in.Operands[1:]
	switch in.Opcode {
	case "ld":
		if a := sources[0]; a.Kind == syntax.Address {
			f.loadParam(to, slices.Index(f.params, a.Elements[0].Variable))
		}
		return
	case "mad":
		sources = sources[len(sources)-1:]
	case "sub":
		sources = sources[:1]
	case "mov", "cvta", "add", "selp":
	default:
		return
	}
	for _, source := range slices.Backward(sources) {
		from, found := f.originOf(source)
		if held, has := f.origins[to]; !found || has && f.uses[held.param].Pointer && !f.uses[from.param].Pointer {
			continue
		}
		if from.exact && in.Opcode == "cvta" {
			f.uses[from.param].Pointer = true
		}
		f.origins[to] = origin{from.param, from.exact && in.Opcode == "mov"}
	}
}

func (f *paramFlow) loadParam(register, param int) {
	if param < 0 || f.params[param].Array {
		return
	}
	f.uses[param].Type = cmp.Or(f.uses[param].Type, f.floats[register])
	if f.params[param].Bytes == 8 {
		f.origins[register] = origin{param, true}
	}
}

func (f *paramFlow) noteAccess(in syntax.Instruction) {
	for i, o := range in.Operands {
		if o.Kind != syntax.Address {
			continue
		}
		from, found := f.originOf(o.Elements[0])
		if !found {
			continue
		}
		use, byValue := &f.uses[from.param], f.params[from.param].Array
		switch {
		case len(o.Elements) == 2 && slices.Contains(in.Modifiers, "tensor"):
			use.TensorRank = max(1, len(o.Elements[1].Elements))
			use.Im2col = slices.ContainsFunc(in.Modifiers, func(m string) bool { return strings.HasPrefix(m, "im2col") })
		case byValue:
			continue
		default:
			use.Type = cmp.Or(use.Type, f.elementType(in))
		}
		use.Written = use.Written || i == 0 && !strings.HasPrefix(in.Opcode, "prefetch") && in.Opcode != "fence" || in.Opcode == "atom"
		use.Read = use.Read || i > 0 && in.Opcode != "atom"
		if !use.Pointer && !byValue {
			use.Pointer, use.Guessed = true, true
		}
	}
}

// elementType takes the type of an access from the instruction, from the use of its data, or else from a narrow width.
func (f *paramFlow) elementType(in syntax.Instruction) (t dtype.Type) {
	if types := typesNamed(in); len(types) > 0 {
		t = types[0]
	}
	eachOperand(in.Operands, func(o syntax.Operand) {
		if float := f.floats[o.Register]; o.Kind == syntax.Reg && float != 0 && !t.IsFloat() {
			t = float
		}
	})
	switch {
	case t == 0 && slices.Contains(in.Modifiers, "b8"):
		return dtype.U8
	case t == 0 && slices.Contains(in.Modifiers, "b16"):
		return dtype.F16
	}
	return t
}
