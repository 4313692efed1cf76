package lower

import (
	"errors"
	"fmt"
	"slices"

	"github.com/hopsim/hopsim/internal/ptx/alu"
	"github.com/hopsim/hopsim/internal/ptx/ir"
	"github.com/hopsim/hopsim/internal/ptx/syntax"
)

func lowerArithmetic(s *statement) {
	op, form, err := decodeArithmetic(s.kernel, s.in, s.mnemonic, len(s.in.Operands))
	s.mods = nil
	switch {
	case errors.Is(err, alu.ErrUnknown):
		s.fail("%s", unimplemented(s.in.Opcode))
		return
	case err != nil:
		s.fail("%v", err)
		return
	}
	in := ir.Instr{Op: op, Form: form}
	if s.operand(0).Kind == syntax.Pair {
		in.Dst = s.pair(0)
	} else {
		in.Dst = regs(s.dst(0))
	}
	if len(in.Dst) > len(form.Dsts) {
		s.fail("it has one destination")
	}
	for i, t := range form.Srcs {
		in.Src = append(in.Src, s.src(i+1, t))
	}
	if form.ReadsCarry {
		in.Src = append(in.Src, s.kernel.carry)
	}
	if form.WritesCarry {
		in.Dst = append(in.Dst, s.kernel.carry)
	}
	if len(in.Dst) > 1 || form.ReadsCarry {
		in.Op = ir.Compute
	}
	s.emit(in)
}

// instructionForm is all that the meaning of an arithmetic instruction depends on.
type instructionForm struct {
	mnemonic string
	operands int
}

type decodedArithmetic struct {
	op   ir.Opcode
	form *ir.Arith
	err  error
}

// decodeArithmetic is ir.NewArith, once for each key: a kernel has many instructions, but few different ones.
func decodeArithmetic(k *kernel, in *syntax.Instruction, mnemonic string, operands int) (ir.Opcode, *ir.Arith, error) {
	key := instructionForm{mnemonic, operands}
	d, ok := k.arithmetic[key]
	if !ok {
		d.op, d.form, d.err = ir.NewArith(in.Opcode, in.Modifiers, operands)
		k.arithmetic[key] = d
	}
	return d.op, d.form, d.err
}

// unimplemented says why an opcode is refused.
func unimplemented(opcode string) string {
	switch opcode {
	case "tcgen05", "clusterlaunchcontrol":
		return "it is a Blackwell instruction, and hopsim models Hopper"
	case "tex", "tld4", "txq", "istypep", "suld", "sust", "sured", "suq":
		return "textures and surfaces are not modelled"
	case "multimem":
		return "hopsim models one GPU"
	}
	return "it is not implemented"
}

// lowerMove handles copies, and the packing and unpacking of vectors.
func lowerMove(s *statement) {
	n, t := s.takeVectorLength(), s.needType()
	s.operands(2, 2)
	to, from := s.operand(0), s.operand(1)
	several := func(o syntax.Operand) bool { return o.Kind == syntax.Vector && len(o.Elements) > 1 }
	if n > 1 || !several(to) && !several(from) {
		src, dst := s.sources(from, n, t), s.destinations(to, n, t)
		// A vector is read in full before any of it is written.
		for i, r := range src {
			if slices.Contains(dst[:i], r) {
				src[i] = s.derive(ir.Move, nil, r)
			}
		}
		for i, r := range dst {
			s.emit(ir.Copy(r, src[i]))
		}
		return
	}
	count := max(len(to.Elements), len(from.Elements))
	if count != 2 && count != 4 || ir.TypeBytes(t) < count {
		s.fail("a .%s cannot be split into %d parts", t, count)
		return
	}
	whole, part := ir.ElementOf(t), ir.Element{Bytes: ir.TypeBytes(t) / count}
	partType := fmt.Sprint("b", 8*part.Bytes)
	form := &ir.Repacking{Slots: bit(part.Bytes < 4)}
	in := ir.Instr{Op: ir.Repack, Form: form}
	if several(to) {
		in.Src, in.Dst = s.sources(from, 1, t), s.destinations(to, count, partType)
		form.From, form.To = whole, part
	} else {
		in.Src, in.Dst = s.sources(from, count, partType), s.destinations(to, 1, t)
		form.From, form.To = part, whole
	}
	s.emit(in)
}

// lowerAddressing handles the instructions that convert or examine an address.
func lowerAddressing(s *statement) {
	space, ownCTA := s.takeSpace(), slices.Contains(s.in.Modifiers, "shared") || slices.Contains(s.in.Modifiers, "shared::cta")
	var in ir.Instr
	switch s.in.Opcode {
	case "cvta":
		lowerCvta(s, space)
		return
	case "isspacep":
		s.operands(2, 2)
		in = ir.Instr{Op: ir.IsSpace, Src: regs(s.src(1, "u64")), Form: ir.SpaceTest{Space: space, OwnCTA: ownCTA}}
	case "mapa":
		s.operands(3, 3)
		in = ir.Instr{Op: ir.MapShared, Src: regs(s.src(1, s.need("u32", "u64")), s.src(2, "u32"))}
	case "getctarank":
		s.operands(2, 2)
		in = ir.Instr{Op: ir.RankOf, Src: regs(s.src(1, s.need("u32", "u64")))}
	}
	in.Dst = regs(s.dst(0))
	s.emit(in)
}

func lowerCvta(s *statement, space ir.Space) {
	window := space.Window()
	if s.took("to") {
		window = -window
	}
	s.need("u64")
	s.operands(2, 2)
	in := ir.Copy(s.dst(0), s.src(1, "u64"))
	if window != 0 {
		in.Op, in.Src = ir.Offset, append(in.Src, s.literal(window))
	}
	s.emit(in)
}
