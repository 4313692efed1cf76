package passes

import "github.com/hopsim/hopsim/internal/ptx/ir"

// uses lists, for each register, the pcs that write it and those that read it, in order. An instruction that reads one
// twice is listed twice.
type uses struct {
	p                *ir.Program
	writers, readers [][]int32
}

func findUses(p *ir.Program) *uses {
	u := &uses{p: p, writers: make([][]int32, len(p.Registers)), readers: make([][]int32, len(p.Registers))}
	for pc := range int32(len(p.Code)) {
		p.Code[pc].EachUse(func(r ir.Reg) { u.readers[r] = append(u.readers[r], pc) })
		for _, r := range p.Code[pc].Dst {
			u.writers[r] = append(u.writers[r], pc)
		}
	}
	return u
}

// writer gives the pc of the only instruction that writes an operand, if there is one and it has no guard.
func (u *uses) writer(r ir.Reg) (pc int32, ok bool) {
	if r.IsConstant() || len(u.writers[r]) != 1 {
		return 0, false
	}
	pc = u.writers[r][0]
	return pc, !u.p.Code[pc].Guard.Present
}

// writtenBetween reports whether an instruction from first up to end writes an operand.
func (u *uses) writtenBetween(r ir.Reg, first, end int32) bool {
	return !r.IsConstant() && anyBetween(u.writers[r], first, end)
}

// touchedBetween is the same for reads and writes.
func (u *uses) touchedBetween(r ir.Reg, first, end int32) bool {
	return u.writtenBetween(r, first, end) || anyBetween(u.readers[r], first, end)
}
