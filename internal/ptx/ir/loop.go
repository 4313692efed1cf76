package ir

import "slices"

// Loop is the pcs from a top to a latch that goes back there, in a program whose blocks have been put in order.
type Loop struct {
	Top, Latch int32
	code       []Instr
	written    map[Reg]bool
}

// LoopAt gives the loop that a Latch closes.
func LoopAt(p *Program, latch int32) Loop {
	l := Loop{Top: p.Code[latch].Targets[0], Latch: latch, code: p.Code, written: map[Reg]bool{}}
	for pc := l.Top; pc < latch; pc++ {
		for _, r := range p.Code[pc].Dst {
			l.written[r] = true
		}
	}
	return l
}

// Writes reports whether an instruction of the loop writes a register.
func (l Loop) Writes(r Reg) bool { return l.written[r] }

// NeverEndsOnceRepeated reports whether a thread that has come to the latch will do so for ever, because whether an
// iteration leaves the loop depends only on registers that the loop does not write.
func (l Loop) NeverEndsOnceRepeated() bool {
	for pc := l.Top; pc < l.Latch; pc++ {
		in := &l.code[pc]
		if in.Op == Call || in.Op == Return {
			return false
		}
		chooses := len(in.Targets) > 0 || in.Traits().Ends
		varies := in.Guard.Present && l.written[in.Guard.Reg] || in.Op != Latch && slices.ContainsFunc(in.Src, l.Writes)
		if chooses && varies && l.mayLeaveFrom(pc) {
			return false
		}
	}
	return !l.hasSideEntry()
}

// mayLeaveFrom reports whether a path from an instruction leaves the loop before all of its paths have met again.
func (l Loop) mayLeaveFrom(branch int32) bool {
	for pc, meetAt := branch, branch+1; pc < meetAt; pc++ {
		if l.leaves(l.code[pc]) {
			return true
		}
		for _, target := range l.code[pc].Targets {
			if target <= branch {
				// A path that goes back may take any of the loop's ways out.
				return slices.ContainsFunc(l.code[l.Top:l.Latch], l.leaves)
			}
			meetAt = max(meetAt, target)
		}
	}
	return false
}

// leaves reports whether an instruction can end its thread or go outside the loop.
func (l Loop) leaves(in Instr) bool {
	endsThread := in.Traits().Ends && len(in.Targets) == 0
	return endsThread || slices.ContainsFunc(in.Targets, func(t int32) bool { return t < l.Top || t > l.Latch })
}

// hasSideEntry reports whether a thread can come to the latch without having passed the top.
func (l Loop) hasSideEntry() bool {
	for pc := range int32(len(l.code)) {
		outside := pc < l.Top || pc > l.Latch
		if outside && slices.ContainsFunc(l.code[pc].Targets, func(t int32) bool { return t > l.Top && t <= l.Latch }) {
			return true
		}
	}
	return false
}
