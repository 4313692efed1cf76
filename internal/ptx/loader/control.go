package loader

import (
	"github.com/hopsim/hopsim/internal/ptx/syntax"
	"github.com/hopsim/hopsim/sim"
)

func (c *compiler) decodeControl() {
	c.mods.take("uni")
	switch c.in.Opcode {
	case "bra":
		c.operands(1, 1)
		c.emitBranch(instr{run: runBranch}, c.operand(0))
	case "brx":
		c.need("idx")
		if c.operands(2, 2); c.operand(1).Kind != syntax.Labels {
			c.fail("its second operand must name a .branchtargets list")
		}
		c.emitBranch(instr{run: runIndexedBranch, src: []reg{c.src(0, "u32")}}, c.operand(1).Elements...)
	case "ret", "exit":
		if c.operands(0, 0); c.in.Opcode == "ret" && c.frame.caller != nil {
			c.emitBranch(instr{run: runBranch}, syntax.Operand{Kind: syntax.Label, Target: len(c.frame.function.Body)})
		} else {
			c.emit(instr{run: (*warp).exit, class: ordered, ends: true, exits: true})
		}
	case "trap", "brkpt":
		c.emit(trapInstr("the kernel executes " + c.in.Opcode))
	case "nanosleep":
		c.need("u32")
		c.operands(1, 1)
		khz := uint64(c.clockMHz * 1000)
		c.emit(instr{class: ordered, naps: true, src: []reg{c.src(0, "u32")}, run: func(w *warp, in *instr, active lanes) {
			const longestNs = 1_000_000
			ns := min(uint64(uint32(w.arg(in, 0, active.First()))), longestNs)
			w.m.Compute(in.site, 1)
			w.m.Stall(in.site, w.m.Now()+sim.Cycles(ns*khz/1e6))
			w.spin.napped = true
		}})
	case "setmaxnreg":
		c.decodeSetRegisters()
	default:
		// A launch here has no other grid to wait for, and no profiler to signal.
		c.mods.take("launch_dependents", "wait", "mask")
		c.emit(instr{run: runNothing})
	}
}

// emitBranch appends a branch to labels of the current function.
func (c *compiler) emitBranch(in instr, labels ...syntax.Operand) {
	in.class, in.ends = control, true
	for _, label := range labels {
		if label.Kind != syntax.Label {
			c.fail("its target must be a label")
		}
		in.targets = append(in.targets, int32(label.Target))
	}
	c.emit(in)
	c.frame.branches = append(c.frame.branches, c.here()-1)
}

func runBranch(w *warp, in *instr, active lanes) {
	w.m.Compute(in.site, 1)
	w.jump(active, in.targets[0])
}

func runIndexedBranch(w *warp, in *instr, active lanes) {
	w.m.Compute(in.site, 1)
	w.eachAlike(in, active, func(set lanes, l int) {
		if i := uint32(w.arg(in, 0, l)); int(i) < len(in.targets) {
			w.jump(set, in.targets[i])
		} else {
			w.trap(in, l, sim.Trap, "brx.idx takes entry %d of a table of %d", i, len(in.targets))
			w.exit(in, set)
		}
	})
}

func trapInstr(message string) instr {
	return instr{class: ordered, ends: true, run: func(w *warp, in *instr, active lanes) {
		w.trap(in, active.First(), sim.Trap, "%s", message)
		w.exit(in, active)
	}}
}
