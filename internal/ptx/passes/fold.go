package passes

import (
	"slices"

	"github.com/hopsim/hopsim/internal/ptx/ir"
	"github.com/hopsim/hopsim/sm90"
)

// MarkFolded finds the arithmetic that takes no instruction of its own in the machine code: what ptxas works out itself,
// has already computed, never needs, or makes a part of another instruction. It all still runs, but takes no time.
func MarkFolded(p *ir.Program) {
	f := folder{uses: findUses(p), depths: loopDepths(p), absorbs: make([]bool, len(p.Code))}
	values := newNumbering(p)
	for _, b := range p.Blocks() {
		values.forget()
		held := map[value]bool{}
		for pc := b.First; pc < b.End; pc++ {
			in := &p.Code[pc]
			values.step(in)
			if form, ok := in.Form.(*ir.Arith); ok && len(in.Dst) == 1 && !in.Guard.Present && ir.TypeBytes(form.Dsts[0]) <= 4 {
				v := values.of(in.Dst[0])
				in.Folded, held[v] = held[v] || v.unknown == 0, true
			}
		}
	}
	// Readers come first, so that a chain is folded from its end.
	for pc := int32(len(p.Code)) - 1; pc >= 0; pc-- {
		if in := &p.Code[pc]; in.Op.IsArith() && !in.Folded {
			in.Folded = f.isDead(in) || f.isOffset(in) || f.isModifier(in) || f.absorb(pc)
		}
	}
	for pc := range p.Code {
		if in := &p.Code[pc]; isWideAdd(in) && !in.Folded && !f.absorbs[pc] {
			// The high half takes the carry in an instruction of its own.
			in.ExtraSlots++
		}
	}
}

type folder struct {
	*uses
	depths []int
	// absorbs is set for an instruction that has taken in another.
	absorbs []bool
}

func arithOf(in *ir.Instr) *ir.Arith {
	form, _ := in.Form.(*ir.Arith)
	return form
}

func isWideAdd(in *ir.Instr) bool {
	return (in.Op == ir.Add || in.Op == ir.Sub || in.Op == ir.ShiftLeft) && ir.TypeBytes(arithOf(in).Srcs[0]) == 8
}

func (f *folder) isDead(in *ir.Instr) bool {
	return !slices.ContainsFunc(in.Dst, func(r ir.Reg) bool { return len(f.readers[r]) > 0 })
}

// isOffset reports whether an instruction adds a number to what serves only as an address, which has a field for that.
func (f *folder) isOffset(in *ir.Instr) bool {
	const offsetBits = 24
	if _, alone := f.writer(in.Dst[0]); in.Op != ir.Add || !alone {
		return false
	}
	small := slices.ContainsFunc(in.Src, func(r ir.Reg) bool {
		n, ok := literalOf(f.p, r)
		return ok && int32(n)<<(32-offsetBits)>>(32-offsetBits) == int32(n)
	})
	return small && f.onlyAddresses(in.Dst[0])
}

func (f *folder) onlyAddresses(r ir.Reg) bool {
	return !slices.ContainsFunc(f.readers[r], func(pc int32) bool {
		in := &f.p.Code[pc]
		switch in.Op {
		case ir.Load, ir.LoadMatrix, ir.Store, ir.StoreMatrix, ir.Atomic, ir.InitMBarrier, ir.Arrive, ir.ExpectTx, ir.TestWait:
			return slices.Contains(in.Src[1:], r)
		case ir.CopyAsync:
			return slices.Contains(in.Src[2:], r)
		case ir.Add:
			return !in.Folded || !f.isOffset(in)
		}
		return true
	})
}

// isModifier reports whether an instruction is a sign or a negation that its readers take as part of an operand.
func (f *folder) isModifier(in *ir.Instr) bool {
	form := arithOf(in)
	isFloat := !ir.IsInteger(form.Dsts[0])
	if _, alone := f.writer(in.Dst[0]); !alone || form.Name != "neg" && !(form.Name == "abs" && isFloat) && !(form.Name == "not" && form.Dsts[0] == "pred") {
		return false
	}
	return form.Name == "not" || !slices.ContainsFunc(f.readers[in.Dst[0]], func(pc int32) bool { return !f.p.Code[pc].Op.IsArith() })
}

// absorb makes an instruction a part of each of its readers, if the chip has one instruction for each pair.
func (f *folder) absorb(pc int32) bool {
	in := &f.p.Code[pc]
	readers := f.readers[in.Dst[0]]
	scales := in.Op == ir.MulLow || in.Op == ir.MulWide || in.Op == ir.ShiftLeft
	if _, alone := f.writer(in.Dst[0]); !alone || len(in.Dst) > 1 || len(readers) > 1 && !scales || f.absorbs[pc] {
		return false
	}
	if slices.ContainsFunc(readers, func(at int32) bool {
		reader := &f.p.Code[at]
		return at < pc || f.absorbs[at] || reader.Folded || !reader.Op.IsArith() || !formOneInstruction(f.p, in, reader) || f.depths[at] > f.depths[pc]
	}) {
		return false
	}
	for _, at := range readers {
		f.absorbs[at] = true
		if in.Op != ir.MulWide && isWideAdd(&f.p.Code[at]) {
			f.p.Code[at].ExtraSlots++
		}
	}
	return true
}

func formOneInstruction(p *ir.Program, first, second *ir.Instr) bool {
	isLogic := func(in *ir.Instr) bool { return slices.Contains([]string{"and", "or", "xor", "not"}, arithOf(in).Name) }
	isSum := func(in *ir.Instr) bool { return in.Op == ir.Add || in.Op == ir.Sub }
	switch {
	case first.Op == ir.MulLow || first.Op == ir.MulWide:
		// IMAD
		return len(first.Src) == 2 && second.Op == ir.Add
	case first.Op == ir.ShiftLeft:
		// LEA
		_, byNumber := literalOf(p, first.Src[1])
		return byNumber && second.Op == ir.Add
	case first.Op == ir.Extend:
		// IMAD.WIDE extends its factors.
		return second.Op == ir.ShiftLeft || second.Op == ir.Add
	case isSum(first):
		// IADD3
		return isSum(second)
	case isLogic(first):
		// LOP3, and PLOP3 for predicates
		return isLogic(second)
	}
	// A comparison combines its result with another predicate.
	return arithOf(first).Name == "setp" && len(first.Src) == 2 && isLogic(second)
}

// MarkSetUp adds the instructions that the machine code has and the PTX has not. They read the stack pointer, the
// descriptor for global accesses, the base of shared memory and the parameters, and put numbers into registers.
func MarkSetUp(p *ir.Program) {
	const always, forSharedBase = 2, 3
	p.Code[0].ExtraSlots += always
	usesShared, loaded := false, map[ir.Reg]bool{}
	// outside is the last instruction so far that lies in no loop.
	outside, depths := &p.Code[0], loopDepths(p)
	for pc := range p.Code {
		in := &p.Code[pc]
		if depths[pc] == 0 && in.Op != ir.Nop {
			outside = in
		}
		if form, ok := in.Form.(*ir.Access); ok && form.Space == ir.Shared && !usesShared {
			usesShared = true
			outside.ExtraSlots += forSharedBase
		}
		for _, r := range in.Src {
			if r.IsConstant() && p.Constants[^r].Kind != ir.Literal && !loaded[r] {
				loaded[r] = true
				outside.ExtraSlots++
			}
		}
		in.ExtraSlots += preparation(in)
		if in.Op == ir.Move && in.Src[0].IsConstant() && p.Registers[in.Dst[0]].Bits > 1 {
			in.ExtraSlots++
		}
	}
}

// preparation is the usual number of instructions that come with one of the larger ones. Most of them move its operands
// into uniform registers.
func preparation(in *ir.Instr) int32 {
	switch in.Op {
	case ir.BulkCopy, ir.CopyTensorMap:
		return 8
	case ir.InitMBarrier, ir.ReplaceInTensorMap:
		return 4
	case ir.WgmmaIssue:
		return 3
	case ir.ClusterArrive:
		if in.Form.(ir.Order).Semantics != sm90.Relaxed {
			return 3
		}
	case ir.MapShared:
		return 1
	}
	return 0
}
