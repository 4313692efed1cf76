package foresee

import "github.com/hopsim/hopsim/internal/ptx/ir"

// Input says what there is in an instruction to show that a loop which is not counted still gets somewhere.
type Input struct {
	// Address is set if the place that it reads does, and Result if what it gives does.
	Address, Result bool
	// Direct is set if a loop's own test depends on that result, and not only through memory or a barrier.
	Direct bool
}

// Inputs gives an element for each pc.
//
// The flag of a loop like while (changed) is the same in every iteration but the last. What is compared in order to set it
// is not. So the inputs are those of the loops' tests, and those of each comparison that reaches a test through memory or
// a barrier. Counters are left out, since they give new values in an endless loop too.
func (k *Kernel) Inputs() []Input {
	direct, inLoop := make([]bool, len(k.code)), make([]bool, len(k.code))
	for _, l := range k.Loops {
		for pc := range k.steering(l).members {
			direct[pc] = true
		}
		for pc := l.Top; pc <= l.Latch; pc++ {
			inLoop[pc] = true
		}
	}
	whole := Loop{Top: 0, Latch: int32(len(k.code) - 1)}
	influence := k.newSlice(whole)
	influence.add(func(pc int32) bool { return direct[pc] })
	for k.addWriters(influence) {
	}
	compared := k.newSlice(whole)
	compared.add(func(pc int32) bool {
		_, compares := ComparisonOf(&k.code[pc])
		return direct[pc] || compares && influence.has(pc)
	})

	inputs := make([]Input, len(k.code))
	for pc := range influence.members {
		if in := &k.code[pc]; inLoop[pc] {
			inputs[pc] = Input{Address: k.reads(in) != 0, Result: compared.has(pc) && givesData(in), Direct: direct[pc]}
		}
	}
	return inputs
}

// addWriters adds to a slice what may write the memory that it reads, and the barriers whose results it takes.
// It reports whether there were any more.
func (k *Kernel) addWriters(s *slice) bool {
	var read regions
	for pc := range s.members {
		read |= k.reads(&k.code[pc])
	}
	return s.add(func(pc int32) bool {
		reduces := pc < s.Latch && k.code[pc+1].Op == ir.BarrierResult && s.has(pc+1)
		return reduces || k.writes(&k.code[pc])&read != 0
	})
}

// givesData reports whether an instruction's result is more than a count, an index or a copy of its operands.
func givesData(in *ir.Instr) bool {
	switch in.Op {
	case ir.Add, ir.Sub, ir.MulWide, ir.ShiftLeft, ir.Extend, ir.Compare:
		return false
	case ir.Load, ir.Atomic, ir.Shuffle, ir.Redux:
		return len(in.Dst) > 0
	}
	return in.Op.IsArith()
}
