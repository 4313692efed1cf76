package lower

import (
	"fmt"
	"slices"

	"github.com/hopsim/hopsim/internal/ptx/ir"
	"github.com/hopsim/hopsim/internal/ptx/syntax"
	"github.com/hopsim/hopsim/sim/dtype"
	"github.com/hopsim/hopsim/sm90"
)

func lowerTensorCore(s *statement) {
	switch {
	case s.took("sp", "sp::ordered_metadata"):
		s.fail("the sparse forms are not implemented")
	case s.took("b1", "s4", "u4"):
		s.fail("products of 1-bit and 4-bit integers are not implemented")
	case s.in.Opcode == "wmma":
		lowerWmma(s)
	case s.in.Opcode == "mma":
		s.needAll("sync", "aligned")
		lowerMMA(s)
	default:
		s.needAll("sync", "aligned")
		lowerWgmma(s)
	}
}

// takeMMA takes the shape and the types of D, A and B, and reports whether the machine has such an instruction.
func takeMMA(s *statement) (mma sm90.Product, ok bool) {
	s.mods = slices.DeleteFunc(s.mods, func(mod string) bool {
		var m, n, k int
		_, err := fmt.Sscanf(mod, "m%dn%dk%d", &m, &n, &k)
		if err == nil {
			mma.M, mma.N, mma.K = m, n, k
		}
		return err == nil
	})
	mma.D, mma.A, mma.B, mma.Saturate = needMatrixType(s), needMatrixType(s), needMatrixType(s), s.took("satfinite")
	if err := mma.Check(); err != nil {
		s.fail("%v", err)
	}
	return mma, s.err == nil
}

func needMatrixType(s *statement) dtype.Type {
	t, _ := dtype.Parse(s.need("f32", "f16", "bf16", "tf32", "f64", "e4m3", "e5m2", "s32", "s8", "u8")) // Each is a name of a type.
	return t
}

// fragment gives the n sources in operand i, which hold elements of type t.
func fragment(s *statement, i, n int, t dtype.Type) []ir.Reg {
	if t == dtype.F64 {
		return s.sources(s.operand(i), n, "f64")
	}
	return s.sources(s.operand(i), n, "b32")
}

func lowerMMA(s *statement) {
	mma, ok := takeMMA(s)
	if !ok {
		return
	}
	if s.take("row", "col") != "row" || s.take("row", "col") != "col" {
		s.fail("its layout must be .row.col")
	}
	if needMatrixType(s) != mma.D {
		s.fail("C and D must have the same type")
	}
	s.take("rn")
	s.operands(4, 4)
	na, nb, nd := mma.Registers()
	src := slices.Concat(fragment(s, 3, nd, mma.D), fragment(s, 1, na, mma.A), fragment(s, 2, nb, mma.B))
	s.emit(ir.Instr{Op: ir.MMA, Dst: s.destinations(s.operand(0), nd, "b32"), Src: src, Form: &mma})
}

func lowerWgmma(s *statement) {
	switch s.need("mma_async", "fence", "commit_group", "wait_group") {
	case "mma_async":
		lowerAsyncMMA(s)
	case "fence":
		s.operands(0, 0)
		s.emit(ir.Instr{Op: ir.WgmmaFence})
	case "commit_group":
		s.operands(0, 0)
		s.emit(ir.Instr{Op: ir.WgmmaCommit})
	case "wait_group":
		s.operands(1, 1)
		keep := s.immediate(0)
		if keep < 0 || keep > ir.MaxPendingWgmmaGroups {
			s.fail("its count must be 0 to %d", ir.MaxPendingWgmmaGroups)
		}
		s.emit(ir.Instr{Op: ir.WgmmaWait, Form: ir.Group{Kind: sm90.WgmmaGroup, Keep: keep}})
	}
}

func lowerAsyncMMA(s *statement) {
	mma, ok := takeMMA(s)
	if !ok {
		return
	}
	form := &sm90.Wgmma{Product: mma, AInRegisters: s.operand(1).Kind == syntax.Vector}
	takeWgmmaImmediates(s, form)
	na, _, nd := mma.Registers()
	d := s.destinations(s.operand(0), nd, "b32")
	descriptors, addsToD := regs(s.literal(0), s.src(2, "b64")), s.src(3, "pred")
	var a []ir.Reg
	if form.AInRegisters {
		a = fragment(s, 1, na, mma.A)
	} else {
		descriptors[0] = s.src(1, "b64")
	}
	s.emit(ir.Instr{Op: ir.WgmmaIssue, Src: slices.Concat(descriptors, a), Form: form})
	s.emit(ir.Instr{Op: ir.WgmmaAccumulate, Dst: d, Src: slices.Concat(d, regs(addsToD), a), Form: form})
}

// takeWgmmaImmediates reads the signs of a floating-point wgmma, and the transposes of a 16-bit one.
func takeWgmmaImmediates(s *statement, form *sm90.Wgmma) {
	next := 4
	flag := func(set, unset int) bool {
		n := s.immediate(next)
		next++
		if n != set && n != unset {
			s.fail("operand %d must be %d or %d", next, unset, set)
		}
		return n == set
	}
	if form.A.IsFloat() {
		negateA, negateB := flag(-1, 1), flag(-1, 1)
		form.Negate = negateA != negateB
	}
	if form.A.Size() == 2 {
		form.TransposeA = !form.AInRegisters && flag(1, 0)
		form.TransposeB = flag(1, 0)
	}
	s.operands(next, next)
}
