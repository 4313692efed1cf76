package loader

import (
	"slices"

	"github.com/hopsim/hopsim/internal/ptx/syntax"
	"github.com/hopsim/hopsim/sim"
)

// decodeCall inlines the callee, or each function that an indirect call could reach.
func (c *compiler) decodeCall() {
	c.mods.take("uni")
	var results, args []syntax.Operand
	next := 0
	if o := c.operand(0); o.Kind == syntax.List {
		results, next = o.Elements, 1
	}
	callee := c.operand(next)
	if next+1 < len(c.in.Operands) && c.operand(next+1).Kind == syntax.List {
		args = c.operand(next + 1).Elements
	}
	// toEnd lists the branches to the instruction after the call.
	var toEnd []int32
	if c.in.Guard != nil {
		c.emit(instr{run: runBranch, class: control, ends: true, targets: []int32{0}})
		c.p.code[c.here()-1].negated = !c.in.Guard.Negated
		toEnd = append(toEnd, c.here()-1)
	}
	if callee.Kind == syntax.Func {
		c.call(callee.Function, results, args)
	} else {
		pointer := c.source(callee, "u64")
		for _, f := range c.linked.Callees {
			if f.Defined && !f.Entry && fits(f.Params, args) && fits(f.Results, results) {
				test := c.emitAlways(instr{
					run: runSkipUnlessEqual, class: control, src: []reg{pointer, c.constant(c.linked.Module.FunctionAddress(f))}, targets: []int32{0},
				})
				c.call(f, results, args)
				toEnd = append(toEnd, c.emitAlways(instr{run: runJump, ends: true, targets: []int32{0}}))
				c.p.code[test].targets[0] = c.here()
			}
		}
		c.emitAlways(trapInstr("a call goes through a pointer that is no function of its type"))
	}
	for _, pc := range toEnd {
		c.p.code[pc].targets[0] = c.here()
	}
}

func runSkipUnlessEqual(w *warp, in *instr, active lanes) {
	var others lanes
	for l := range active.All() {
		others |= lanes(bit(w.arg(in, 0, l) != w.arg(in, 1, l))) << l
	}
	if others != 0 {
		w.jump(others, in.targets[0])
	}
}

func fits(formals []*syntax.Variable, actuals []syntax.Operand) bool {
	return slices.EqualFunc(formals, actuals, func(v *syntax.Variable, o syntax.Operand) bool {
		return o.Kind != syntax.Var || o.Variable.Space != "param" || v.Bytes == o.Variable.Bytes || v.Bytes == 0
	})
}

func (c *compiler) call(f *syntax.Function, results, args []syntax.Operand) {
	if !fits(f.Params, args) || !fits(f.Results, results) || f.Entry {
		c.fail("the call does not match the declaration of %s", f.Name)
		return
	}
	if !f.Defined {
		c.callSystem(f, results, args)
		return
	}
	for fr := c.frame; fr != nil; fr = fr.caller {
		if fr.function == f {
			c.recurse(fr, results, args)
			return
		}
	}
	fr := c.newFrame(f)
	for i, v := range f.Params {
		c.bind(fr, v, args[i], false)
	}
	var collect []instr
	for i, v := range f.Results {
		collect = append(collect, c.bind(fr, v, results[i], true)...)
	}
	c.inline(fr)
	for _, in := range collect {
		c.emitAlways(in)
	}
}

// bind joins a formal parameter to its actual one. A .param variable is shared; anything else is copied in now or,
// for a result, out by the instructions returned.
func (c *compiler) bind(fr *frame, formal *syntax.Variable, actual syntax.Operand, result bool) []instr {
	if offset, ok := c.frame.offsets[actual.Variable]; ok && actual.Kind == syntax.Var && formal.Space != "reg" {
		fr.offsets[formal] = offset
		return nil
	}
	inner := fr.firstReg + 2*reg(formal.Register)
	switch {
	case actual.Kind == syntax.Var || formal.Array:
		c.fail("an argument of %s is passed in a way that is not implemented", fr.function.Name)
		return nil
	case formal.Space == "reg" && result:
		return []instr{move(c.destination(actual), inner)}
	case formal.Space == "reg":
		c.emitAlways(move(inner, c.source(actual, formal.Type)))
		return nil
	}
	c.placeLocal(fr, formal)
	m := &memoryOp{space: param, element: elementOf(formal.Type), widthBytes: elementOf(formal.Type).bytes}
	address := c.derive(runLocalAddress, c.constant(uint64(fr.offsets[formal])))
	if result {
		return []instr{{run: m.load, class: control, dst: []reg{c.destination(actual)}, src: []reg{address}}}
	}
	c.emitAlways(instr{run: m.store, class: control, src: []reg{address, c.source(actual, formal.Type)}})
	return nil
}

// recursiveCall is what a thread keeps while it is inside a recursive call.
type recursiveCall struct {
	frame  *frame
	resume int // an index into frame.resumes
	saved  []uint64
}

// maxCallDepth bounds recursion.
const maxCallDepth = 1024

// passage is a parameter's place in the caller's frame and in the callee's.
type passage struct{ outer, inner, bytes int64 }

// recurse goes back to the start of a function that is already inlined, with its registers saved and a new frame.
func (c *compiler) recurse(fr *frame, results, args []syntax.Operand) {
	passages := func(formals []*syntax.Variable, actuals []syntax.Operand) (list []passage) {
		for i, v := range formals {
			outer, ok := c.frame.offsets[actuals[i].Variable]
			if !ok || v.Space != "param" {
				c.fail("recursive calls must pass their arguments in .param variables")
			}
			list = append(list, passage{outer, fr.offsets[v], v.Bytes})
		}
		return list
	}
	in, out := passages(fr.function.Params, args), passages(fr.function.Results, results)
	var regs []reg
	for inner := c.frame; inner != fr.caller; inner = inner.caller {
		for i, r := range inner.function.Registers {
			if regs = append(regs, inner.firstReg+2*reg(i)); r.Type == "b128" {
				regs = append(regs, inner.firstReg+2*reg(i)+1)
			}
		}
	}
	resume := len(fr.resumes)
	c.emitAlways(instr{class: ordered, ends: true, src: regs, targets: []int32{fr.start}, run: func(w *warp, call *instr, active lanes) {
		w.m.Compute(call.site, 1)
		for l := range active.All() {
			outer, calls := w.frameBase(l), &w.locals().calls[l]
			if len(*calls) == maxCallDepth || int(outer) > maxLocalBytes {
				w.trap(call, l, sim.Trap, "the stack overflows, %d calls deep", len(*calls))
				w.exit(call, active)
				return
			}
			saved := make([]uint64, len(call.src))
			for i := range saved {
				saved[i] = w.arg(call, i, l)
			}
			*calls = append(*calls, recursiveCall{fr, resume, saved})
			for _, p := range in {
				w.copyLocal(l, w.frameBase(l)+uint64(p.inner), outer+uint64(p.outer), p.bytes)
			}
		}
		w.jump(active, call.targets[0])
	}})
	fr.resumes = append(fr.resumes, c.emitAlways(instr{dst: regs, run: func(w *warp, back *instr, active lanes) {
		calls := &w.locals().calls
		for i, r := range back.dst {
			w.setEach(r, active, 0, func(l int) uint64 { return calls[l][len(calls[l])-1].saved[i] })
		}
		for l := range active.All() {
			inner := w.frameBase(l)
			for _, p := range out {
				w.copyLocal(l, inner-uint64(w.p.frameBytes)+uint64(p.outer), inner+uint64(p.inner), p.bytes)
			}
			calls[l] = calls[l][:len(calls[l])-1]
		}
	}}))
}

func (w *warp) copyLocal(lane int, to, from uint64, bytes int64) {
	data := w.localAt(lane, from, int(bytes))
	copy(w.localAt(lane, to, int(bytes)), data)
}

// emitUnwind ends a recursive function: lanes inside a recursive call go back to where they made it.
func (c *compiler) emitUnwind(fr *frame) {
	c.emitAlways(instr{class: control, targets: slices.Clone(fr.resumes), run: func(w *warp, in *instr, active lanes) {
		for resume, target := range in.targets {
			var set lanes
			for l := range active.All() {
				if calls := w.locals().calls[l]; len(calls) > 0 && calls[len(calls)-1].frame == fr && calls[len(calls)-1].resume == resume {
					set |= 1 << l
				}
			}
			if set != 0 {
				w.jump(set, target)
			}
		}
	}})
}
