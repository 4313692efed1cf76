package dryrun

import (
	"slices"

	"github.com/hopsim/hopsim/internal/ptx/ir"
	"github.com/hopsim/hopsim/internal/ptx/regfile"
	"github.com/hopsim/hopsim/internal/steady"
	"github.com/hopsim/hopsim/sm90"
)

// maxInstructions bounds one run, since an inner loop may never end.
const maxInstructions = 1 << 18

// body is the instructions of a loop that a run visits. The last is its latch.
type body []step

type step struct {
	*ir.Instr
	pc     int32
	kind   kind
	affine regfile.Affine
	// to is the step that a branch goes to, or -1 if it leaves the loop.
	to int
	// marked has the sources that go into an iteration's mark.
	marked []operand
	// waiting is the lanes that have branched ahead to the step.
	waiting regfile.Lanes
}

type kind uint8

const (
	computes kind = iota
	jumps
	// A step that is passedOver does its work on the machine, and one that stops may not be skipped.
	passedOver
	stops
)

// newBody takes the members of a slice, and the instructions that it was made for.
func newBody(p *ir.Program, at steady.Loop, member []bool, matters func(*ir.Instr) bool) (b body) {
	for pc := at.Top; pc <= at.Latch; pc++ {
		if in := &p.Code[pc]; member[pc] || matters(in) {
			b = append(b, step{Instr: in, pc: pc, kind: kindOf(in, member[pc]), affine: regfile.AffineOf(in, p.Literal(0)), marked: markedOperands(in)})
		}
	}
	for i := range b {
		if s := &b[i]; s.kind == jumps && s.Targets[0] >= at.Top {
			s.to = slices.IndexFunc(b, func(target step) bool { return target.pc >= s.Targets[0] })
		} else {
			s.to = -1
		}
	}
	return b
}

func kindOf(in *ir.Instr, member bool) kind {
	switch in.Op {
	case ir.Branch, ir.Jump, ir.Latch:
		return jumps
	case ir.TestWait:
		return passedOver
	}
	if member {
		return computes
	}
	switch in.Op {
	case ir.BulkCopy:
		// The bytes of a copy to another CTA are counted as they leave, and so cannot be counted aside.
		if in.Form.(*ir.Bulk).Template.Kind == sm90.BulkRemote {
			return stops
		}
	case ir.Arrive:
		if in.Form.(*ir.MBarrier).Drop {
			return stops
		}
	case ir.InitMBarrier, ir.InvalidateMBarrier, ir.ReplaceInTensorMap, ir.CopyTensorMap, ir.SetRegisters, ir.Printf:
		return stops
	}
	if branches(in) || in.Traits().Ends {
		return stops
	}
	return passedOver
}

// reads reports whether a register is an operand of any step.
func (b body) reads(r ir.Reg) (found bool) {
	for _, s := range b {
		s.EachUse(func(used ir.Reg) { found = found || used == r })
	}
	return found
}

// writes reports whether a register is a destination of any step.
func (b body) writes(r ir.Reg) bool {
	return slices.ContainsFunc(b, func(s step) bool { return slices.Contains(s.Dst, r) })
}

// run takes some lanes through one iteration after another.
type run struct {
	Warp
	body   body
	budget int
	// marks is nil unless the run looks ahead.
	marks *marker
}

// iterate runs one iteration, and reports whether all of the lanes came to the latch.
func (r *run) iterate() bool {
	arrived := r.runBody()
	if !arrived {
		for i := range r.body {
			r.body[i].waiting = 0
		}
	}
	return arrived
}

// runBody takes the steps in order. Only a latch jumps back, so lanes that branch ahead wait for the others to come.
func (r *run) runBody() bool {
	lanes, latch := r.Lanes, len(r.body)-1
	for i := 0; i < latch; i++ {
		s := &r.body[i]
		lanes, s.waiting = lanes|s.waiting, 0
		active := lanes
		if s.Guard.Present && active != 0 {
			if truth := r.Regs.Get(s.Guard.Reg).Truth(); s.Guard.Negated {
				active &^= truth
			} else {
				active &= truth
			}
		}
		if active == 0 {
			continue
		}
		r.budget--
		if r.marks != nil && s.kind != computes {
			r.marks.add(s, r.Regs, active)
		}
		switch s.kind {
		case computes:
			if !r.compute(s, active) {
				return false
			}
		case passedOver:
			if s.Op == ir.TestWait {
				r.Regs.SetAffine(s.Dst[0], active, 1, 0)
			}
		case jumps:
			if s.to < 0 || r.budget < 0 {
				return false
			}
			lanes &^= active
			r.body[s.to].waiting |= active
			i = min(i, s.to-1)
		case stops:
			return false
		}
	}
	r.body[latch].waiting = 0
	return true
}

func (r *run) compute(s *step, active regfile.Lanes) bool {
	switch {
	case s.affine.Exact && r.Regs.TryAffine(&s.affine, active):
	case s.Op.IsArith():
		r.Regs.Compute(s.Instr, &s.affine, active)
	case s.Op == ir.Move:
		r.Regs.Set(s.Dst[0], active, r.Regs.Get(s.Src[0]))
	default:
		return r.Evaluate(s.pc, r.Regs, active)
	}
	return true
}
