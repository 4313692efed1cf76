package passes

import (
	"cmp"
	"maps"
	"slices"

	"github.com/hopsim/hopsim/internal/ptx/ir"
)

// pressure is how many of the chip's 32-bit registers the values of a program take.
type pressure struct {
	// words has the registers that each value takes.
	words []int
	// most are taken at once, by the values atPeak.
	most   int
	atPeak []ir.Reg
}

// findPressure needs MarkFolded. Predicates and the values that are the same in a whole warp have registers of their
// own kinds, and take none. Each basic block is counted as it is written, or with the instructions that may be late
// put off until they are needed, whichever takes fewer.
func findPressure(p *ir.Program, mayBeLate func(*ir.Instr) bool) pressure {
	r := pressure{words: make([]int, len(p.Registers))}
	varying, atEnd := findVarying(p), FindLiveness(p).AtEnd
	for pc := range p.Code {
		for _, d := range p.Code[pc].Dst {
			if bits := int(p.Registers[d].Bits); bits != 1 && varying.has(d) {
				r.words[d] = max((bits+31)/32, 1)
			}
		}
	}
	for id, b := range p.Blocks() {
		code := p.Code[b.First:b.End]
		best := r.inBlock(putOff(code, func(*ir.Instr) bool { return false }), atEnd[id])
		for _, late := range []func(*ir.Instr) bool{mayBeLate, func(in *ir.Instr) bool { return in.Op == ir.Load && mayBeLate(in) }} {
			if best.most <= r.most {
				break
			}
			if other := r.inBlock(putOff(code, late), atEnd[id]); other.most < best.most {
				best = other
			}
		}
		if best.most > r.most {
			r.most, r.atPeak = best.most, best.atPeak
		}
	}
	slices.Sort(r.atPeak)
	return r
}

// inBlock gives the peak of some instructions in sequence.
func (r *pressure) inBlock(code []*ir.Instr, liveAtEnd []ir.Reg) (peak pressure) {
	live, taken := map[ir.Reg]bool{}, 0
	use := func(reg ir.Reg) {
		if !live[reg] && r.words[reg] > 0 {
			live[reg], taken = true, taken+r.words[reg]
		}
	}
	for _, reg := range liveAtEnd {
		use(reg)
	}
	for _, in := range slices.Backward(code) {
		for _, reg := range in.Dst {
			if live[reg] {
				delete(live, reg)
				taken -= r.words[reg]
			}
		}
		in.EachUse(use)
		if taken > peak.most {
			peak.most, peak.atPeak = taken, slices.AppendSeq(peak.atPeak[:0], maps.Keys(live))
		}
	}
	return peak
}

// putOff orders a basic block so that each late instruction comes just before the first that needs its result.
// No load passes an Ordered instruction. The order serves only to count registers, and need not compute the same.
func putOff(code []ir.Instr, late func(*ir.Instr) bool) (order []*ir.Instr) {
	placed, writers := make([]bool, len(code)), map[ir.Reg]int{}
	needs := make([][]int, len(code))
	var place func(i int)
	place = func(i int) {
		if placed[i] {
			return
		}
		placed[i] = true
		for _, earlier := range needs[i] {
			place(earlier)
		}
		order = append(order, &code[i])
	}
	var loads []int
	for i := range code {
		in := &code[i]
		in.EachUse(func(r ir.Reg) {
			if writer, ok := writers[r]; ok {
				needs[i] = append(needs[i], writer)
			}
		})
		for _, r := range in.Dst {
			writers[r] = i
		}
		switch {
		case late(in) && in.Op == ir.Load:
			loads = append(loads, i)
		case late(in):
		case in.Traits().Class == ir.Ordered:
			needs[i], loads = append(needs[i], loads...), nil
			place(i)
		default:
			place(i)
		}
	}
	for i := range code {
		place(i)
	}
	return order
}

func isArithmetic(in *ir.Instr) bool { return in.Op <= ir.Compute }

func isArithmeticOrLoad(in *ir.Instr) bool { return isArithmetic(in) || in.Op == ir.Load }

// findVarying gives the registers that the uniform datapath cannot hold: those that depend on the thread or on memory,
// and those of floating-point arithmetic.
func findVarying(p *ir.Program) registerSet {
	varying := newRegisterSet(p)
	for grew := true; grew; {
		grew = false
		for pc := range p.Code {
			in := &p.Code[pc]
			special, isSpecial := in.Form.(ir.Special)
			form, isArith := in.Form.(*ir.Arith)
			uniform := in.Op <= ir.Repack || isSpecial && !special.PerLane() || isArith && ir.IsInteger(form.Dsts[0])
			if !uniform || slices.ContainsFunc(in.Src, varying.has) || in.Guard.Present && varying.has(in.Guard.Reg) {
				grew = varying.add(in.Dst...) || grew
			}
		}
	}
	return varying
}

// Demand is what a program asks of the register file, for each thread.
type Demand struct {
	// Least is the registers with which it needs no spills, and Likely those that ptxas takes if nothing limits it.
	Least, Likely int
}

// FindDemand estimates a program's registers from the values that are live at once. It needs Rewrite.
func FindDemand(p *ir.Program) Demand {
	const (
		// reserved is the stack pointer, and two that the chip sets aside.
		reserved = 3
		// With full registers an SM holds all the warps that it can. ptxas reorders a kernel to stay within those if it
		// is near, and otherwise takes more than it must, to have loads under way early.
		full, near, ahead = 32, 40, 8
		// A wgmma's accumulators lie in one aligned run, above the first 24 registers.
		belowAccumulators = 16
	)
	least, eager := findPressure(p, isArithmeticOrLoad).most+reserved, findPressure(p, isArithmetic).most+reserved
	if p.Has(ir.WgmmaAccumulate) && eager <= near {
		eager += belowAccumulators
	}
	if eager <= near {
		return Demand{least, min(eager+ahead, full)}
	}
	likely := eager + eager/8 + ahead/2
	// It loads later if that makes room for one more warp on each scheduler, of which these counts allow 8, 6, 4 and 3.
	for _, step := range []int{64, 80, 128, 168} {
		if least <= step && step < likely {
			return Demand{least, step}
		}
	}
	return Demand{least, likely}
}

// AddSpills stands in for ptxas keeping some words of a thread's values on its stack. It chooses, of the values that are
// live where most are, those that are used least often. Each is stored after every write, and loaded in each basic
// block that reads it.
func AddSpills(p *ir.Program, words int) {
	if words <= 0 {
		return
	}
	r, u, depths := findPressure(p, isArithmeticOrLoad), findUses(p), loopDepths(p)
	costs := make([]int, len(p.Registers))
	candidates := r.atPeak
	for _, reg := range candidates {
		for _, pc := range slices.Concat(u.readers[reg], u.writers[reg]) {
			// A loop is taken to run eight times.
			costs[reg] += 1 << min(3*depths[pc], 30)
		}
	}
	slices.SortStableFunc(candidates, func(a, b ir.Reg) int { return cmp.Compare(costs[a], costs[b]) })
	slots := map[ir.Reg]*ir.Access{}
	for offset := p.FrameBytes; offset < p.FrameBytes+4*words && len(slots) < len(candidates); {
		reg := candidates[len(slots)]
		slots[reg] = &ir.Access{Space: ir.Local, Offset: uint64(offset), WidthBytes: 4 * r.words[reg]}
		offset += 4 * r.words[reg]
		p.SpillBytes = offset - p.FrameBytes
	}

	starts, held := make([]bool, len(p.Code)), map[ir.Reg]bool{}
	for _, b := range p.Blocks() {
		starts[b.First] = true
	}
	p.Rewrite(func(code []ir.Instr, pc int, in ir.Instr) []ir.Instr {
		if starts[pc] {
			clear(held)
		}
		access := func(op ir.Opcode, reg ir.Reg) {
			held[reg], code = true, append(code, ir.Instr{Op: op, Form: slots[reg], Mnemonic: op.String(), Line: in.Line, Site: in.Site})
		}
		for _, reg := range in.Src {
			if slots[reg] != nil && !held[reg] && in.Op != ir.WgmmaAccumulate {
				access(ir.Refill, reg)
			}
		}
		code = append(code, in)
		for _, reg := range in.Dst {
			if slots[reg] != nil && in.Op != ir.WgmmaAccumulate {
				access(ir.Spill, reg)
			}
		}
		return code
	})
}

// KeepLocalsInRegisters is for a kernel whose machine code has no stack. Its local variables then cost as little as
// the parameters of an inlined call.
func KeepLocalsInRegisters(p *ir.Program) {
	for pc := range p.Code {
		if form, ok := p.Code[pc].Form.(*ir.Access); ok && form.Space == ir.Local {
			promoted := *form
			promoted.Space, p.Code[pc].Form = ir.Param, &promoted
		}
	}
}
