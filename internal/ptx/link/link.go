// Package link finds the functions and variables that a kernel can reach, and lays out its parameters and its shared
// memory. It needs no device and compiles nothing. Users are not meant to call it.
package link

import (
	"slices"

	"github.com/hopsim/hopsim/internal/ptx/legal"
	"github.com/hopsim/hopsim/internal/ptx/syntax"
)

// Module is what all kernels of a module must agree on.
type Module struct {
	// Name is what messages call the file.
	Name   string
	Target legal.Target
	// shared lists the shared variables that are declared outside every function.
	shared []*syntax.Variable
	// addressTaken lists the functions whose address is taken anywhere in the module.
	addressTaken []*syntax.Function
	numbers      map[*syntax.Function]int
}

// NewModule numbers the functions of a parsed file.
func NewModule(name string, tree *syntax.Module) *Module {
	m := &Module{Name: name, Target: legal.TargetOf(tree.Targets), numbers: map[*syntax.Function]int{}}
	all := newReach()
	for i, f := range tree.Functions {
		m.numbers[f] = i
		all.addFunction(f)
	}
	for _, v := range tree.Variables {
		all.addVariable(v)
		if v.Space == "shared" {
			m.shared = append(m.shared, v)
		}
	}
	m.addressTaken = all.Callees
	return m
}

// FunctionAddress is the number that stands for a function, in every kernel of the module.
func (m *Module) FunctionAddress(f *syntax.Function) uint64 { return 0x1000 + 16*uint64(m.numbers[f]) }

// Kernel is an entry with all that it can reach.
type Kernel struct {
	Module *Module
	Entry  *syntax.Function
	Reach
	Params Params
	Shared Shared
}

// Kernel links an entry. Its indirect calls can reach any function whose address the module takes, since another
// kernel may have stored that address.
func (m *Module) Kernel(entry *syntax.Function) *Kernel { return m.link(entry, m.addressTaken) }

// KernelAlone links an entry whose indirect calls reach only the functions that it names itself.
func (m *Module) KernelAlone(entry *syntax.Function) *Kernel { return m.link(entry, nil) }

func (m *Module) link(entry *syntax.Function, candidates []*syntax.Function) *Kernel {
	r := newReach()
	r.addFunction(entry)
	// A callee may make indirect calls of its own, so the list can grow.
	for i := 0; i < len(r.indirectCalls); i++ {
		for _, f := range candidates {
			if f.Defined && r.indirectCalls[i].Fits(f) {
				r.addCallee(f)
			}
		}
	}
	return &Kernel{Module: m, Entry: entry, Reach: r.Reach, Params: LayOutParams(entry), Shared: m.layOutShared(entry, r.Variables, r.usesScratch)}
}

// Reach lists what some code names, directly or through other names, in the order of first mention.
type Reach struct {
	// Callees is the functions that an indirect call may go to.
	Callees []*syntax.Function
	// Variables is those in global, constant and shared memory.
	Variables []*syntax.Variable
}

// VariablesFrom lists a variable and all whose addresses its initialiser holds, directly or not.
func VariablesFrom(v *syntax.Variable) []*syntax.Variable {
	list := []*syntax.Variable{v}
	for i := 0; i < len(list); i++ {
		for _, r := range list[i].Relocations {
			if r.Variable != nil && !slices.Contains(list, r.Variable) {
				list = append(list, r.Variable)
			}
		}
	}
	return list
}

// reach is a Reach that is being gathered.
type reach struct {
	Reach
	functions, callees map[*syntax.Function]bool
	variables          map[*syntax.Variable]bool
	indirectCalls      []Call
	usesScratch        bool
}

func newReach() *reach {
	return &reach{functions: map[*syntax.Function]bool{}, callees: map[*syntax.Function]bool{}, variables: map[*syntax.Variable]bool{}}
}

func (r *reach) addFunction(f *syntax.Function) {
	if r.functions[f] {
		return
	}
	r.functions[f] = true
	for i := range f.Body {
		in := &f.Body[i]
		if in.Opcode == "call" {
			if call, ok := SplitCall(in); ok && call.Callee.Kind != syntax.Func {
				r.indirectCalls = append(r.indirectCalls, call)
			}
		}
		for _, o := range in.Operands {
			r.addOperand(o, in.Opcode == "call")
		}
	}
}

func (r *reach) addCallee(f *syntax.Function) {
	if !r.callees[f] {
		r.callees[f], r.Callees = true, append(r.Callees, f)
	}
	if !f.Entry {
		r.addFunction(f)
	}
}

func (r *reach) addVariable(v *syntax.Variable) {
	if v.Space == "param" || v.Space == "local" || r.variables[v] {
		return
	}
	r.variables[v], r.Variables = true, append(r.Variables, v)
	for _, relocation := range v.Relocations {
		if relocation.Function != nil {
			r.addCallee(relocation.Function)
		} else {
			r.addVariable(relocation.Variable)
		}
	}
}

func (r *reach) addOperand(o syntax.Operand, called bool) {
	switch {
	case o.Kind == syntax.Func && !called:
		r.addCallee(o.Function)
	case o.Kind == syntax.Func && !o.Function.Entry:
		r.addFunction(o.Function)
	case o.Kind == syntax.Var:
		r.addVariable(o.Variable)
	case o.Kind == syntax.Special && o.Name == "reserved_smem_offset_1":
		r.usesScratch = true
	}
	for _, e := range o.Elements {
		r.addOperand(e, false)
	}
}

// Call is the operands of a call instruction.
type Call struct {
	// Callee is a function, or a register that holds a function's address.
	Callee        syntax.Operand
	Results, Args []syntax.Operand
}

// SplitCall takes a call instruction apart, and reports whether it names a callee.
func SplitCall(in *syntax.Instruction) (call Call, ok bool) {
	rest := in.Operands
	if len(rest) > 0 && rest[0].Kind == syntax.List {
		call.Results, rest = rest[0].Elements, rest[1:]
	}
	if len(rest) == 0 {
		return call, false
	}
	call.Callee = rest[0]
	if len(rest) > 1 && rest[1].Kind == syntax.List {
		call.Args = rest[1].Elements
	}
	return call, true
}

// Fits reports whether the call matches a function's declaration.
func (c Call) Fits(f *syntax.Function) bool {
	fits := func(v *syntax.Variable, o syntax.Operand) bool {
		return o.Kind != syntax.Var || o.Variable.Space != "param" || v.Bytes == o.Variable.Bytes || v.Bytes == 0
	}
	return !f.Entry && slices.EqualFunc(f.Params, c.Args, fits) && slices.EqualFunc(f.Results, c.Results, fits)
}
