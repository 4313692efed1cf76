package lower

import "github.com/hopsim/hopsim/internal/ptx/ir"

// lowerExchange handles the instructions that compute from the other lanes of the warp.
func lowerExchange(s *statement) {
	if s.in.Opcode == "activemask" {
		s.need("b32")
		s.operands(1, 1)
		s.emit(ir.Instr{Op: ir.ActiveMask, Dst: regs(s.dst(0))})
		return
	}
	s.need("sync")
	form := &ir.Exchange{}
	in := ir.Instr{Form: form}
	switch s.in.Opcode {
	case "shfl":
		s.need("b32")
		s.operands(5, 5)
		in.Op, in.Src, in.Dst = ir.Shuffle, regs(s.src(1, "b32"), s.src(2, "b32"), s.src(3, "b32"), s.src(4, "b32")), s.pair(0)
		form.Mode = modeOf(s.need("up", "down", "bfly", "idx"))
	case "vote":
		s.need("pred", "b32")
		s.operands(3, 3)
		in.Op, in.Dst, in.Src = ir.Vote, regs(s.dst(0)), regs(s.src(1, "pred"), s.src(2, "b32"))
		form.Mode = modeOf(s.need("all", "any", "uni", "ballot"))
	case "match":
		t := s.need("b32", "b64")
		s.operands(3, 3)
		in.Op, in.Dst, in.Src = ir.Match, s.pair(0), regs(s.src(1, t), s.src(2, "b32"))
		form.Element, form.Mode = ir.ElementOf(t), modeOf(s.need("any", "all"))
	case "redux":
		form.Reduce = needReduction(s)
		t := s.need("u32", "s32", "b32")
		s.operands(3, 3)
		in.Op, in.Dst, in.Src = ir.Redux, regs(s.dst(0)), regs(s.src(1, t), s.src(2, "b32"))
		form.Type = scalarType(s, t)
	case "elect":
		s.operands(2, 2)
		in.Op, in.Dst, in.Src = ir.Elect, s.pair(0), regs(s.src(1, "b32"))
	case "movmatrix":
		s.needAll("aligned", "m8n8", "trans", "b16")
		s.operands(2, 2)
		in.Op, in.Dst, in.Src = ir.MoveMatrix, regs(s.dst(0)), regs(s.src(1, "b32"), s.literal(1<<32-1))
	}
	s.emit(in)
}

// modeOf reads a modifier of shfl, vote, match or bar.red.
func modeOf(modifier string) ir.Mode {
	return map[string]ir.Mode{
		"up": ir.Up, "down": ir.Down, "bfly": ir.Butterfly, "idx": ir.Index,
		"all": ir.All, "any": ir.Any, "uni": ir.Uniform, "ballot": ir.Ballot,
		"and": ir.All, "or": ir.Any, "popc": ir.Count,
	}[modifier]
}
