package passes

import (
	"math/bits"

	"github.com/hopsim/hopsim/internal/ptx/ir"
	"github.com/hopsim/hopsim/sm90"
)

// threadBits is a set of the bits of %tid.x. It stands for the threads that have any of them set.
type threadBits uint32

const (
	allThreadBits threadBits = 1<<10 - 1
	laneBits      threadBits = sm90.WarpSize - 1
	// neverUsed has bits that no use leaves set.
	neverUsed = ^threadBits(0)
)

// MarkSpareLoads finds the threads in which the value of a plain load has no effect. When a tensor is smaller than the
// CTA, Triton has several threads load each element and guards only the store, with a test such as %tid.x & 112 == 0.
// The other threads' reads could race with that store, but nothing depends on what they find.
func MarkSpareLoads(p *ir.Program) {
	tests := newThreadTests(p)
	// spare has, for each register, threads in which its value does not matter. It shrinks until nothing changes.
	spare := make([]threadBits, len(p.Registers))
	for r := range spare {
		spare[r] = neverUsed
	}
	ofResults := func(in *ir.Instr) threadBits {
		threads := neverUsed
		for _, r := range in.Dst {
			threads &= spare[r]
		}
		return threads
	}
	for changed := true; changed; {
		changed = false
		use := func(r ir.Reg, except threadBits) {
			if !r.IsConstant() && spare[r]&^except != 0 {
				spare[r] &= except
				changed = true
			}
		}
		for pc := len(p.Code) - 1; pc >= 0; pc-- {
			in := &p.Code[pc]
			var idle threadBits
			switch {
			case in.Op <= ir.Compute:
				idle = ofResults(in)
			case in.Op == ir.Shuffle || in.Op == ir.Redux:
				idle = ofResults(in) &^ laneBits
			}
			if in.Guard.Present {
				use(in.Guard.Reg, idle)
				if !in.Guard.Negated {
					idle |= tests.falseIn(in.Guard.Reg)
				}
			}
			for _, r := range in.Src {
				use(r, idle)
			}
		}
	}
	for pc := range p.Code {
		in := &p.Code[pc]
		if in.Op == ir.Load && in.Form.(*ir.Access).Semantics == sm90.Weak && ofResults(in) <= allThreadBits {
			in.SpareThreadBits = uint32(ofResults(in))
		}
	}
}

// threadTests knows the predicates that test %tid.x.
type threadTests struct {
	p *ir.Program
	// For a register that only one instruction writes, kept has the bits of %tid.x that it holds, if it holds no
	// others, and failed has threads in which it is false.
	kept, failed []threadBits
}

func newThreadTests(p *ir.Program) *threadTests {
	t := &threadTests{p: p, kept: make([]threadBits, len(p.Registers)), failed: make([]threadBits, len(p.Registers))}
	writers := make([]int, len(p.Registers))
	for pc := range p.Code {
		for _, r := range p.Code[pc].Dst {
			writers[r]++
		}
	}
	for pc := range p.Code {
		in := &p.Code[pc]
		if len(in.Dst) == 1 && writers[in.Dst[0]] == 1 && !in.Guard.Present {
			t.kept[in.Dst[0]], t.failed[in.Dst[0]] = t.resultBitsKept(in), t.resultFalseIn(in)
		}
	}
	return t
}

// falseIn gives threads in which a predicate is always false.
func (t *threadTests) falseIn(r ir.Reg) threadBits {
	if r.IsConstant() {
		return 0
	}
	return t.failed[r]
}

func (t *threadTests) resultFalseIn(in *ir.Instr) threadBits {
	switch in.Op {
	case ir.Move:
		return t.falseIn(in.Src[0])
	case ir.And:
		return t.falseIn(in.Src[0]) | t.falseIn(in.Src[1])
	case ir.Compare:
		limit, known := literalOf(t.p, in.Src[1])
		relation := in.Form.(*ir.Arith).Relation
		if known && relation == ir.Equal && limit == 0 {
			return t.bitsKept(in.Src[0])
		}
		if known && relation == ir.Less && limit > 0 && limit <= uint64(allThreadBits) {
			return t.bitsKept(in.Src[0]) &^ (1<<bits.Len64(limit-1) - 1)
		}
	}
	return 0
}

func (t *threadTests) bitsKept(r ir.Reg) threadBits {
	if r.IsConstant() {
		return 0
	}
	return t.kept[r]
}

func (t *threadTests) resultBitsKept(in *ir.Instr) threadBits {
	switch in.Op {
	case ir.ReadSpecial:
		if in.Form.(ir.Special) == (ir.Special{Name: ir.Tid}) {
			return allThreadBits
		}
	case ir.Move:
		return t.bitsKept(in.Src[0])
	case ir.And:
		mask, _ := literalOf(t.p, in.Src[1])
		return t.bitsKept(in.Src[0]) & threadBits(mask)
	}
	return 0
}
