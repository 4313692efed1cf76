package lower

import (
	"fmt"
	"slices"

	"github.com/hopsim/hopsim/internal/ptx/ir"
	"github.com/hopsim/hopsim/internal/ptx/link"
	"github.com/hopsim/hopsim/internal/ptx/syntax"
)

// lowerCall inlines the callee, or each function that an indirect call could reach.
func lowerCall(s *statement) {
	s.take("uni")
	call, ok := link.SplitCall(s.in)
	if !ok {
		s.fail("an operand is missing")
		return
	}
	k := s.kernel
	// toEnd lists the branches to the instruction after the call.
	var toEnd []int32
	if s.in.Guard != nil {
		skip := s.emit(ir.Instr{Op: ir.Branch})
		k.program.Code[skip].Guard.Negated = !s.in.Guard.Negated
		toEnd = append(toEnd, skip)
	}
	if call.Callee.Kind == syntax.Func {
		callFunction(s, call.Callee.Function, call)
	} else {
		toEnd = append(toEnd, callIndirectly(s, call)...)
	}
	for _, pc := range toEnd {
		k.program.Code[pc].Targets = []int32{k.here()}
	}
}

// callIndirectly tests the pointer against each function that fits, and returns the jumps that follow their bodies.
func callIndirectly(s *statement, call link.Call) (toEnd []int32) {
	k, pointer := s.kernel, s.source(call.Callee, "u64")
	for i, f := range slices.Concat(k.linked.Callees, k.options.LeftOut) {
		if !f.Defined || !call.Fits(f) {
			continue
		}
		test := s.emitAlways(ir.Instr{Op: ir.BranchIfUnequal, Src: regs(pointer, s.literal(k.linked.Module.FunctionAddress(f)))})
		if i < len(k.linked.Callees) {
			callFunction(s, f, call)
			toEnd = append(toEnd, s.emitAlways(ir.Instr{Op: ir.Jump}))
		} else {
			message := fmt.Sprintf("a call goes through a pointer to %s, but with the functions that other kernels point to, %v",
				link.FunctionName(f.Name), k.options.LeftOutBecause)
			s.emitAlways(ir.Instr{Op: ir.Refuse, Form: ir.Message(message)})
		}
		k.program.Code[test].Targets = []int32{k.here()}
	}
	s.emitAlways(ir.Instr{Op: ir.Trap, Form: ir.Message("a call goes through a pointer that is no function of its type")})
	return toEnd
}

func callFunction(s *statement, f *syntax.Function, call link.Call) {
	if !call.Fits(f) {
		s.fail("the call does not match the declaration of %s", f.Name)
		return
	}
	if !f.Defined {
		callSystem(s, f, call)
		return
	}
	for active := s.frame; active != nil; active = active.caller {
		if active.function == f {
			recurse(s, active, call)
			return
		}
	}
	callee := s.kernel.newFrame(f, s)
	for i, v := range f.Params {
		pass(s, callee, v, call.Args[i], false)
	}
	var collect []ir.Instr
	for i, v := range f.Results {
		collect = append(collect, pass(s, callee, v, call.Results[i], true)...)
	}
	s.kernel.inline(callee)
	for _, in := range collect {
		s.emitAlways(in)
	}
}

// pass joins a formal parameter to its actual one. A .param variable is shared between the two frames. Anything else is
// copied in now or, for a result, out by the instructions returned.
func pass(s *statement, callee *frame, formal *syntax.Variable, actual syntax.Operand, result bool) []ir.Instr {
	if offset, ok := s.frame.offsets[actual.Variable]; ok && actual.Kind == syntax.Var && formal.Space != "reg" {
		callee.offsets[formal] = offset
		return nil
	}
	switch {
	case actual.Kind == syntax.Var || formal.Array:
		s.fail("an argument of %s is passed in a way that is not implemented", callee.function.Name)
		return nil
	case formal.Space == "reg" && result:
		return []ir.Instr{ir.Copy(s.destination(actual), callee.register(formal.Register))}
	case formal.Space == "reg":
		s.emitAlways(ir.Copy(callee.register(formal.Register), s.source(actual, formal.Type)))
		return nil
	}
	s.kernel.placeLocal(callee, formal)
	address := s.derive(ir.LocalAddress, nil, s.literal(uint64(callee.offsets[formal])))
	if result {
		return []ir.Instr{{Op: ir.Load, Dst: regs(s.destination(actual)), Src: regs(address), Form: paramAccess(formal.Type)}}
	}
	s.emitAlways(ir.Instr{Op: ir.Store, Src: regs(address, s.source(actual, formal.Type)), Form: paramAccess(formal.Type)})
	return nil
}

// paramAccess is the form of a load or store of one register in a function's parameter.
func paramAccess(t string) *ir.Access {
	e := ir.ElementOf(t)
	return &ir.Access{Space: ir.Param, Element: e, WidthBytes: e.Bytes}
}

// recurse goes back to the start of a function that is already inlined, with its registers saved and a new frame.
func recurse(s *statement, callee *frame, call link.Call) {
	passages := func(formals []*syntax.Variable, actuals []syntax.Operand) (list []ir.Passage) {
		for i, v := range formals {
			offset, ok := s.frame.offsets[actuals[i].Variable]
			if !ok || v.Space != "param" {
				s.fail("recursive calls must pass their arguments in .param variables")
			}
			list = append(list, ir.Passage{Caller: offset, Callee: callee.offsets[v], Bytes: v.Bytes})
		}
		return list
	}
	form := &ir.Recursion{
		Function: callee.id, Resume: len(callee.resumes),
		Args: passages(callee.function.Params, call.Args), Results: passages(callee.function.Results, call.Results),
	}
	var saved []ir.Reg
	for active := s.frame; active != callee.caller; active = active.caller {
		for i, r := range active.function.Registers {
			saved = append(saved, active.register(i))
			if r.Type == "b128" {
				saved = append(saved, active.register(i)+1)
			}
		}
	}
	s.emitAlways(ir.Instr{Op: ir.Call, Src: saved, Targets: []int32{callee.start}, Form: form})
	callee.resumes = append(callee.resumes, s.emitAlways(ir.Instr{Op: ir.Resume, Dst: saved, Form: form}))
}

// callSystem handles the functions that the driver provides.
func callSystem(s *statement, f *syntax.Function, call link.Call) {
	var src []ir.Reg
	for i, o := range call.Args {
		if t := f.Params[i].Type; o.Kind == syntax.Var {
			src = append(src, s.derive(ir.LoadArgument, paramAccess(t), s.source(o, "u64")))
		} else {
			src = append(src, s.source(o, t))
		}
	}
	switch {
	case f.Name == "vprintf" && len(src) == 2 && len(call.Results) <= 1:
		count := s.derive(ir.Printf, nil, src...)
		for _, o := range call.Results {
			if o.Kind == syntax.Var {
				s.emitAlways(ir.Instr{Op: ir.Store, Src: regs(s.source(o, "u64"), count), Form: paramAccess("b32")})
			} else {
				s.emitAlways(ir.Copy(s.destination(o), count))
			}
		}
	case f.Name == "__assertfail" && len(src) == 5:
		s.emitAlways(ir.Instr{Op: ir.AssertFail, Src: src})
	default:
		s.fail("%s is not defined in this module; of the driver's functions, hopsim has printf and assert", f.Name)
	}
}
