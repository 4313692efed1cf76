package lower

import (
	"slices"
	"strings"

	"github.com/hopsim/hopsim/internal/ptx/ir"
	"github.com/hopsim/hopsim/internal/ptx/syntax"
	"github.com/hopsim/hopsim/sim/dtype"
	"github.com/hopsim/hopsim/sm90"
)

// takeAccess takes the modifiers of ld and st, and also gives the data's type and its number of elements.
func takeAccess(s *statement) (a *ir.Access, t string, n int) {
	a = &ir.Access{Space: s.takeSpace(), Order: s.takeOrder(sm90.Weak, sm90.CTAScope)}
	if s.took("volatile") {
		a.Order = ir.Order{Semantics: sm90.Relaxed, Scope: sm90.GPUScope}
	}
	s.take("mmio")
	cache := s.take("ca", "cg", "cs", "lu", "cv", "wb", "wt")
	a.NoAllocate = s.took("L1::no_allocate")
	s.operands(2, 2+s.takeHints())
	n, t = s.takeVectorLength(), s.needType()
	a.BypassL1, a.Element, a.WidthBytes = cache == "cg" || cache == "cv", ir.ElementOf(t), n*ir.TypeBytes(t)
	if a.WidthBytes > 16 {
		s.fail("accesses of %d bytes need Blackwell, and hopsim models Hopper", a.WidthBytes)
	}
	return a, t, n
}

func lowerLoad(s *statement) {
	readOnly := s.took("nc") || s.in.Opcode == "ldu"
	a, t, n := takeAccess(s)
	dst := s.destinations(s.operand(0), n, t)
	if start, ok := offsetInParams(s, a); ok {
		// Machine instructions take a kernel's parameters as operands, so they need no load.
		for i, r := range dst {
			value := ir.Constant{Kind: ir.ParamValue, Bits: uint64(start) + uint64(i*a.Element.Bytes), Element: a.Element}
			s.emit(ir.Copy(r, s.kernel.program.Intern(value)))
		}
		return
	}
	base, offset := s.address(1, a.Space)
	a.Offset, a.ReadOnly = offset, readOnly
	s.emit(ir.Instr{Op: ir.Load, Dst: dst, Src: regs(base), Form: a})
}

// offsetInParams reports whether a load names a fixed place in the kernel's parameters, and gives its offset there.
func offsetInParams(s *statement, a *ir.Access) (offset int64, ok bool) {
	o, linked := s.operand(1), s.kernel.linked
	if a.Space != ir.Param || o.Kind != syntax.Address || len(o.Elements) != 1 || o.Elements[0].Kind != syntax.Var {
		return 0, false
	}
	i := slices.Index(linked.Entry.Params, o.Elements[0].Variable)
	if i < 0 {
		return 0, false
	}
	offset = linked.Params.Offsets[i] + o.Offset + o.Elements[0].Offset
	return offset, offset >= 0 && offset <= linked.Params.Bytes-int64(a.WidthBytes)
}

func lowerStore(s *statement) {
	if s.took("async") {
		lowerStoreAsync(s, 0)
		return
	}
	a, t, n := takeAccess(s)
	base, offset := s.address(0, a.Space)
	a.Offset = offset
	s.emit(ir.Instr{Op: ir.Store, Src: append(regs(base), s.sources(s.operand(1), n, t)...), Form: a})
}

func lowerMatrixAccess(s *statement) {
	s.needAll("sync", "aligned", "m8n8", "b16")
	s.needShared()
	s.operands(2, 2)
	n, store := int(s.need("x1", "x2", "x4")[1]-'0'), s.in.Opcode == "stmatrix"
	base, offset := s.address(bit(!store), ir.Shared)
	a := &ir.Access{Space: ir.Shared, Offset: offset, Transpose: s.took("trans")}
	if store {
		s.emit(ir.Instr{Op: ir.StoreMatrix, Src: append(regs(base), s.sources(s.operand(1), n, "b32")...), Form: a})
	} else {
		s.emit(ir.Instr{Op: ir.LoadMatrix, Dst: s.destinations(s.operand(0), n, "b32"), Src: regs(base), Form: a})
	}
}

// lowerHint handles the instructions that only advise the caches. Prefetches are followed; eviction policies are not.
func lowerHint(s *statement) {
	in := ir.Instr{Op: ir.Nop}
	switch s.in.Opcode {
	case "createpolicy":
		in = ir.Copy(s.dst(0), s.literal(0))
	case "prefetch", "prefetchu":
		in = ir.Instr{Op: ir.Prefetch, Src: regs(s.fullAddress(0, s.takeSpace()))}
		if s.took("tensormap") {
			in.Op = ir.PrefetchTensorMap
		}
	}
	s.mods = nil
	s.emit(in)
}

// needReduction takes the operation of an atomic or a reduction. It gives zero for cas, which only atom has.
func needReduction(s *statement) dtype.Op {
	name := s.need("add", "min", "max", "inc", "dec", "and", "or", "xor", "exch", "cas")
	for op := dtype.Add; op <= dtype.Exch; op++ {
		if op.String() == name {
			return op
		}
	}
	if s.in.Opcode != "atom" {
		s.fail("it has no .cas form")
	}
	return 0
}

// scalarType is the element type of a PTX type. Untyped bits count as unsigned, 64 at a time.
func scalarType(s *statement, t string) dtype.Type {
	name := strings.TrimSuffix(t, "x2")
	if name == "b128" {
		name = "u64"
	}
	scalar, err := dtype.Parse(name)
	if err != nil {
		s.fail("it has no .%s form", t)
		return dtype.U8
	}
	return scalar
}

// lowerAtomic handles atom and red.
func lowerAtomic(s *statement) {
	if s.took("async") {
		lowerStoreAsync(s, needReduction(s))
		return
	}
	a := &ir.Access{Space: s.takeSpace(), Order: s.takeOrder(sm90.Relaxed, sm90.GPUScope), Reduce: needReduction(s)}
	s.take("noftz")
	n, t, results := s.takeVectorLength(), s.needType(), bit(s.in.Opcode == "atom")
	operands := results + 2 + bit(a.Reduce == 0)
	s.operands(operands, operands+s.takeHints())
	a.Type, a.Element, a.WidthBytes = scalarType(s, t), ir.ElementOf(t), n*ir.TypeBytes(t)
	if a.WidthBytes > 16 || a.Space.Memories() == 0 {
		s.fail("atomics work on up to 16 bytes of global or shared memory")
	}
	base, offset := s.address(results, a.Space)
	a.Offset = offset
	in := ir.Instr{Op: ir.Atomic, Src: regs(base), Form: a}
	for i := results + 1; i < operands; i++ {
		in.Src = append(in.Src, s.sources(s.operand(i), n, t)...)
	}
	if results == 1 {
		in.Dst = s.destinations(s.operand(0), n, t)
	}
	s.emit(in)
}

// lowerStoreAsync handles st.async and, with an operation, red.async.
func lowerStoreAsync(s *statement, reduce dtype.Op) {
	s.need("mbarrier::complete_tx::bytes")
	s.needShared()
	s.operands(3, 3)
	n, t := s.takeVectorLength(), s.needType()
	base, offset := s.address(0, ir.Shared)
	a := &ir.Access{
		Order: s.takeOrder(sm90.Weak, sm90.ClusterScope), Space: ir.Shared, Offset: offset,
		Element: ir.ElementOf(t), WidthBytes: n * ir.TypeBytes(t), Reduce: reduce,
	}
	if a.WidthBytes < 4 || a.WidthBytes > 16 {
		s.fail("it moves 4, 8 or 16 bytes")
	}
	a.Type = scalarType(s, t)
	src := append(regs(base, s.fullAddress(2, ir.Shared)), s.sources(s.operand(1), n, t)...)
	s.emit(ir.Instr{Op: ir.StoreAsync, Src: src, Form: a})
}
