package lower

import (
	"github.com/hopsim/hopsim/internal/ptx/ir"
	"github.com/hopsim/hopsim/internal/ptx/syntax"
)

func lowerControl(s *statement) {
	s.take("uni")
	switch s.in.Opcode {
	case "bra":
		s.operands(1, 1)
		emitBranch(s, ir.Instr{Op: ir.Branch, NoUnroll: s.in.NoUnroll}, s.operand(0))
	case "brx":
		s.need("idx")
		s.operands(2, 2)
		if s.operand(1).Kind != syntax.Labels {
			s.fail("its second operand must name a .branchtargets list")
		}
		emitBranch(s, ir.Instr{Op: ir.IndexedBranch, Src: regs(s.src(0, "u32"))}, s.operand(1).Elements...)
	case "ret", "exit":
		s.operands(0, 0)
		if s.in.Opcode == "ret" && s.frame.caller != nil {
			emitBranch(s, ir.Instr{Op: ir.Branch}, syntax.Operand{Kind: syntax.Label, Target: len(s.frame.function.Body)})
		} else {
			s.emit(ir.Instr{Op: ir.Exit})
		}
	case "trap", "brkpt":
		s.emit(ir.Instr{Op: ir.Trap, Form: ir.Message("the kernel executes " + s.in.Opcode)})
	case "nanosleep":
		s.need("u32")
		s.operands(1, 1)
		s.emit(ir.Instr{Op: ir.Sleep, Src: regs(s.src(0, "u32"))})
	case "setmaxnreg":
		lowerSetRegisters(s)
	case "griddepcontrol":
		if s.need("launch_dependents", "wait") == "wait" {
			s.emit(ir.Instr{Op: ir.WaitForGrid})
		} else {
			s.emit(ir.Instr{Op: ir.LaunchDependents})
		}
	case "pmevent":
		// There is no profiler to signal.
		s.take("mask")
		s.emit(ir.Instr{Op: ir.Nop})
	}
}

// emitBranch appends a branch to labels of the current function.
func emitBranch(s *statement, in ir.Instr, labels ...syntax.Operand) {
	for _, label := range labels {
		if label.Kind != syntax.Label {
			s.fail("its target must be a label")
		}
		in.Targets = append(in.Targets, int32(label.Target))
	}
	s.frame.branches = append(s.frame.branches, s.emit(in))
}

func lowerSetRegisters(s *statement) {
	s.need("inc", "dec")
	s.needAll("sync", "aligned", "u32")
	n := s.immediate(0)
	if n < 24 || n > 256 || n%8 != 0 {
		s.fail("its count must be a multiple of 8 from 24 to 256")
	}
	if s.kernel.options.RegistersKnown {
		s.emit(ir.Instr{Op: ir.SetRegisters, Src: regs(s.literal(uint64(n)))})
	} else {
		s.emit(ir.Instr{Op: ir.Nop})
	}
}
