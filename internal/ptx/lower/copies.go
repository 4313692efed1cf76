package lower

import (
	"github.com/hopsim/hopsim/internal/ptx/ir"
	"github.com/hopsim/hopsim/internal/ptx/syntax"
	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/tma"
)

// lowerCopy handles every instruction that begins with cp.
func lowerCopy(s *statement) {
	s.need("async")
	group, bulk := ir.Group{Kind: sm90.CpAsyncGroup}, s.took("bulk")
	if bulk {
		group.Kind = sm90.BulkGroup
	}
	switch s.take("commit_group", "wait_group", "wait_all", "mbarrier") {
	case "commit_group":
		s.operands(0, 0)
		s.emit(ir.Instr{Op: ir.CommitGroup, Form: group})
	case "wait_group":
		s.operands(1, 1)
		group.Keep, group.ReadOnly = s.immediate(0), bulk && s.took("read")
		s.emit(ir.Instr{Op: ir.WaitGroup, Form: group})
	case "wait_all":
		s.operands(0, 0)
		s.emit(ir.Instr{Op: ir.CommitGroup, Form: group})
		s.emit(ir.Instr{Op: ir.WaitGroup, Form: group})
	case "mbarrier":
		s.needAll("arrive", "b64")
		s.needShared()
		s.operands(1, 1)
		s.emit(ir.Instr{Op: ir.ArriveAfterCopies, Src: regs(s.fullAddress(0, ir.Shared)), Form: &ir.MBarrier{NoIncrement: s.took("noinc")}})
	default:
		if bulk {
			lowerBulk(s)
		} else {
			lowerCpAsync(s)
		}
	}
}

func lowerCpAsync(s *statement) {
	a := &ir.Access{Space: ir.Global, BypassL1: s.need("ca", "cg") == "cg", WidthBytes: s.immediate(2)}
	s.need("shared", "shared::cta")
	s.need("global")
	hints := s.takeHints()
	if a.WidthBytes != 16 && (a.BypassL1 || a.WidthBytes != 4 && a.WidthBytes != 8) {
		s.fail("it copies 4, 8 or 16 bytes, and only 16 with .cg")
	}
	from, fromOffset := s.address(1, ir.Global)
	to, toOffset := s.address(0, ir.Shared)
	a.Offset, a.SharedOffset = fromOffset, toOffset
	size := s.literal(uint64(a.WidthBytes))
	if s.operands(3+hints, 4+hints) == 4+hints {
		o := s.operand(3)
		size, a.IgnoreSource = s.source(o, "u32"), o.Kind == syntax.Reg && s.frame.function.Registers[o.Register].Type == "pred"
	}
	s.emit(ir.Instr{Op: ir.CopyAsync, Src: regs(from, to, size), Form: a})
}

// bulkOperands gathers the sources of a bulk copy from its operands, in order.
type bulkOperands struct {
	s    *statement
	form ir.Bulk
	src  []ir.Reg
	// taken is the number of operands that have been read.
	taken int
}

// next gives the index of the next operand.
func (b *bulkOperands) next() int {
	b.taken++
	return b.taken - 1
}

// add makes sources give a field, or the elements of one.
func (b *bulkOperands) add(field ir.BulkField, src ...ir.Reg) {
	for i, r := range src {
		b.src, b.form.Operands = append(b.src, r), append(b.form.Operands, ir.BulkOperand{Field: field, Index: i})
	}
}

// addShared takes a shared address.
func (b *bulkOperands) addShared(field ir.BulkField) {
	b.add(field, b.s.fullAddress(b.next(), ir.Shared))
}

// addGlobal takes a global address, or a tensor map with its coordinates.
func (b *bulkOperands) addGlobal() {
	s, i, rank := b.s, b.next(), b.form.Template.Rank
	if rank == 0 {
		b.add(ir.BulkGlobal, s.fullAddress(i, ir.Global))
		return
	}
	b.add(ir.BulkMap, s.fullAddress(i, ir.Generic))
	elements := s.operand(i).Elements
	if len(elements) != 2 {
		s.fail("operand %d must be [tensorMap, {coordinates}]", i+1)
		return
	}
	b.add(ir.BulkCoord, s.sources(elements[1], rank, "s32")...)
}

// addEnds takes the copy's destination and source, which decide its kind.
func (b *bulkOperands) addEnds() {
	s, bulk := b.s, &b.form.Template
	if s.took("prefetch") {
		s.needAll("L2", "global")
		bulk.Kind = sm90.BulkPrefetch
		b.addGlobal()
		return
	}
	to, from := s.takeSpace(), s.takeSpace()
	switch {
	case to == ir.Shared && from == ir.Global && bulk.Reduce == 0:
		bulk.Kind = sm90.BulkLoad
		b.addShared(ir.BulkShared)
		b.addGlobal()
	case to == ir.Global && from == ir.Shared:
		bulk.Kind = sm90.BulkStore
		b.addGlobal()
		b.addShared(ir.BulkShared)
	case to == ir.Shared && from == ir.Shared && bulk.Rank == 0:
		bulk.Kind = sm90.BulkRemote
		b.addShared(ir.BulkShared)
		b.addShared(ir.BulkSource)
	default:
		s.fail("sm_90 has no bulk copy between these state spaces")
	}
}

func lowerBulk(s *statement) {
	b := &bulkOperands{s: s}
	bulk := &b.form.Template
	if s.took("tensor") {
		bulk.Rank = int(s.need("1d", "2d", "3d", "4d", "5d")[0] - '0')
	}
	mode := s.take("tile", "im2col", "im2col_no_offs")
	bulk.Im2col, bulk.Multicast = mode != "" && mode != "tile", s.took("multicast::cluster")
	if s.took("reduce") {
		s.take("noftz")
		bulk.Reduce = needReduction(s)
		if bulk.Rank == 0 {
			bulk.Type = scalarType(s, s.needType())
		}
	}
	b.addEnds()
	if bulk.Rank == 0 {
		b.add(ir.BulkBytes, s.src(b.next(), "u32"))
	}
	switch bulk.Kind {
	case sm90.BulkLoad, sm90.BulkRemote:
		s.need("mbarrier::complete_tx::bytes")
		b.addShared(ir.BulkBarrier)
	case sm90.BulkStore:
		s.need("bulk_group")
	}
	if mode == "im2col" {
		b.add(ir.BulkOffset, s.sources(s.operand(b.next()), max(bulk.Rank-2, 1), "u16")...)
	}
	if bulk.Multicast {
		b.add(ir.BulkMask, s.src(b.next(), "u16"))
	}
	s.operands(b.taken, b.taken+s.takeHints())
	form := b.form
	s.emit(ir.Instr{Op: ir.BulkCopy, Src: b.src, Form: &form})
}

func lowerTensorMap(s *statement) {
	if s.need("replace", "cp_fenceproxy") == "cp_fenceproxy" {
		lowerCopyTensorMap(s)
		return
	}
	s.needAll("tile", "b1024")
	field, err := tma.ParseField(s.need("global_address", "rank", "box_dim", "global_dim", "global_stride", "element_stride",
		"elemtype", "interleave_layout", "swizzle_mode", "fill_mode"))
	if err != nil {
		s.fail("%v", err)
	}
	space, t := s.takeSpace(), s.need("b32", "b64")
	form, n := ir.MapField{Space: space, Field: field, Value: ir.ElementOf(t)}, s.operands(2, 3)
	if n == 3 {
		form.Ordinal = s.immediate(1)
	}
	s.emit(ir.Instr{Op: ir.ReplaceInTensorMap, Src: regs(s.fullAddress(0, space), s.src(n-1, t)), Form: form})
}

// lowerCopyTensorMap handles tensormap.cp_fenceproxy: the warp copies 128 bytes from shared to global memory, then fences.
func lowerCopyTensorMap(s *statement) {
	s.needAll("global", "shared::cta", "tensormap::generic", "sync", "aligned")
	order := s.takeOrder(sm90.Release, sm90.GPUScope)
	s.operands(3, 3)
	if s.immediate(2) != 128 {
		s.fail("it copies 128 bytes")
	}
	s.emit(ir.Instr{Op: ir.CopyTensorMap, Src: regs(s.fullAddress(0, ir.Global), s.fullAddress(1, ir.Shared)), Form: order})
}
