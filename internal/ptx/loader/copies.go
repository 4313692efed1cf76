package loader

import (
	"github.com/hopsim/hopsim/internal/ptx/syntax"
	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/tma"
)

// decodeCopy handles every instruction that begins with cp.
func (c *compiler) decodeCopy() {
	c.need("async")
	group := sm90.CpAsyncGroup
	bulk := c.mods.has("bulk")
	if bulk {
		group = sm90.BulkGroup
	}
	switch c.mods.take("commit_group", "wait_group", "wait_all", "mbarrier") {
	case "commit_group":
		c.operands(0, 0)
		c.emitCommit(group)
	case "wait_group":
		c.operands(1, 1)
		c.emitWaitGroup(group, c.immediate(0), bulk && c.mods.has("read"))
	case "wait_all":
		c.operands(0, 0)
		c.emitCommit(group)
		c.emitWaitGroup(group, 0, false)
	case "mbarrier":
		c.need("arrive")
		c.need("b64")
		c.needShared()
		c.operands(1, 1)
		counted := c.mods.has("noinc")
		c.emitAlike(nil, []reg{c.fullAddress(0, shared)}, func(w *warp, in *instr, set lanes, l int) {
			w.m.ArriveAfterCopies(in.op(set), uint32(w.arg(in, 0, l)), counted)
		})
	default:
		if bulk {
			c.decodeBulk()
		} else {
			c.decodeCpAsync()
		}
	}
}

// emitAlike appends an ordered instruction that runs once for each set of lanes with the same sources.
func (c *compiler) emitAlike(dst, src []reg, f func(w *warp, in *instr, set lanes, lane int)) {
	c.emit(instr{class: ordered, effect: true, dst: dst, src: src, run: func(w *warp, in *instr, active lanes) {
		w.eachAlike(in, active, func(set lanes, l int) { f(w, in, set, l) })
	}})
}

func (c *compiler) emitCommit(group sm90.Group) {
	c.emit(instr{class: ordered, reach: sm90.WithinSM, run: func(w *warp, in *instr, active lanes) { w.m.Commit(in.op(active), group) }})
}

func (c *compiler) emitWaitGroup(group sm90.Group, keep int, readOnly bool) {
	c.emit(instr{class: ordered, reach: sm90.WithinSM, run: func(w *warp, in *instr, active lanes) {
		w.m.WaitGroup(in.op(active), group, keep, readOnly)
		w.suspendIfAsleep(active, w.pc, true)
	}})
}

func (c *compiler) decodeCpAsync() {
	m := &memoryOp{bypassL1: c.need("ca", "cg") == "cg", widthBytes: c.immediate(2)}
	c.need("shared", "shared::cta")
	c.need("global")
	hints := c.takeHints()
	if m.widthBytes != 16 && (m.bypassL1 || m.widthBytes != 4 && m.widthBytes != 8) {
		c.fail("it copies 4, 8 or 16 bytes, and only 16 with .cg")
	}
	from, fromOffset := c.address(1, global)
	to, toOffset := c.address(0, shared)
	m.offset = fromOffset
	size, ignores := c.constant(uint64(m.widthBytes)), false
	if c.operands(3+hints, 4+hints) == 4+hints {
		o := c.operand(3)
		size, ignores = c.source(o, "u32"), o.Kind == syntax.Reg && c.frame.function.Registers[o.Register].Type == "pred"
	}
	c.emit(instr{class: access, reach: sm90.ToGlobal, effect: true, src: []reg{from, to, size}, run: func(w *warp, in *instr, active lanes) {
		var sizes [sm90.WarpSize]uint32
		for l, x := range w.get(in.src[2]).lanes(&w.p.scratch[0]) {
			if sizes[l] = uint32(x); ignores {
				sizes[l] = uint32(m.widthBytes) * uint32(^x&1)
			}
		}
		a := m.access(w, in, active)
		a.Space = sm90.Global
		w.m.CopyAsync(w.addressesOf(in.src[1], toOffset, &w.p.addresses[1]), a, &sizes)
	}})
}

// bulkDecoder gathers the sources of a bulk copy, each with the field that it sets.
type bulkDecoder struct {
	*compiler
	template sm90.Bulk
	regs     []reg
	fields   []func(b *sm90.Bulk, x uint64)
	next     int // operand
}

func (d *bulkDecoder) add(r reg, field func(b *sm90.Bulk, x uint64)) {
	d.regs, d.fields = append(d.regs, r), append(d.fields, field)
}

func (d *bulkDecoder) take() int {
	d.next++
	return d.next - 1
}

func (c *compiler) decodeBulk() {
	d := &bulkDecoder{compiler: c}
	b := &d.template
	if c.mods.has("tensor") {
		b.Rank = int(c.need("1d", "2d", "3d", "4d", "5d")[0] - '0')
	}
	mode := c.mods.take("tile", "im2col", "im2col_no_offs")
	b.Im2col, b.Multicast = mode != "" && mode != "tile", c.mods.has("multicast::cluster")
	if c.mods.has("reduce") {
		c.mods.take("noftz")
		if b.Reduce = c.reduction(); b.Rank == 0 {
			b.Type = c.scalarType(c.needType())
		}
	}
	d.decodeEnds()
	if b.Rank == 0 {
		d.add(c.src(d.take(), "u32"), func(b *sm90.Bulk, x uint64) { b.Bytes = int(uint32(x)) })
	}
	switch b.Kind {
	case sm90.BulkLoad, sm90.BulkRemote:
		c.need("mbarrier::complete_tx::bytes")
		d.add(c.fullAddress(d.take(), shared), func(b *sm90.Bulk, x uint64) { b.Barrier = uint32(x) })
	case sm90.BulkStore:
		c.need("bulk_group")
	}
	if mode == "im2col" {
		for i, r := range c.parts(c.operand(d.take()), max(b.Rank-2, 1), "u16", false) {
			d.add(r, func(b *sm90.Bulk, x uint64) { b.Offsets[i] = uint16(x) })
		}
	}
	if b.Multicast {
		d.add(c.src(d.take(), "u16"), func(b *sm90.Bulk, x uint64) { b.Mask = uint16(x) })
	}
	c.operands(d.next, d.next+c.takeHints())
	fields, template, bulk := d.fields, *b, new(sm90.Bulk)
	c.emitAlike(nil, d.regs, func(w *warp, in *instr, set lanes, l int) {
		*bulk = template
		for i, field := range fields {
			field(bulk, w.arg(in, i, l))
		}
		w.m.Bulk(in.op(set), bulk)
	})
}

// decodeEnds takes the copy's destination and source.
func (d *bulkDecoder) decodeEnds() {
	b := &d.template
	setShared := func(b *sm90.Bulk, x uint64) { b.Shared = uint32(x) }
	if d.mods.has("prefetch") {
		d.need("L2")
		d.need("global")
		b.Kind = sm90.BulkPrefetch
		d.decodeGlobalEnd()
		return
	}
	switch to, from := d.takeSpace(), d.takeSpace(); {
	case to == shared && from == global && b.Reduce == 0:
		b.Kind = sm90.BulkLoad
		d.add(d.fullAddress(d.take(), shared), setShared)
		d.decodeGlobalEnd()
	case to == global && from == shared:
		b.Kind = sm90.BulkStore
		d.decodeGlobalEnd()
		d.add(d.fullAddress(d.take(), shared), setShared)
	case to == shared && from == shared && b.Rank == 0:
		b.Kind = sm90.BulkRemote
		d.add(d.fullAddress(d.take(), shared), setShared)
		d.add(d.fullAddress(d.take(), shared), func(b *sm90.Bulk, x uint64) { b.Source = uint32(x) })
	default:
		d.fail("sm_90 has no bulk copy between these state spaces")
	}
}

// decodeGlobalEnd takes a global address, or a tensor map with its coordinates.
func (d *bulkDecoder) decodeGlobalEnd() {
	i := d.take()
	if d.template.Rank == 0 {
		d.add(d.fullAddress(i, global), func(b *sm90.Bulk, x uint64) { b.Global = x })
		return
	}
	d.add(d.fullAddress(i, generic), func(b *sm90.Bulk, x uint64) { b.Map = x })
	if elements := d.operand(i).Elements; len(elements) != 2 {
		d.fail("operand %d must be [tensorMap, {coordinates}]", i+1)
	} else {
		for axis, r := range d.parts(elements[1], d.template.Rank, "s32", false) {
			d.add(r, func(b *sm90.Bulk, x uint64) { b.Coords[axis] = int32(x) })
		}
	}
}

func (c *compiler) decodeTensorMap() {
	if c.need("replace", "cp_fenceproxy") == "cp_fenceproxy" {
		c.decodeCopyTensorMap()
		return
	}
	c.need("tile")
	c.need("b1024")
	field, err := tma.ParseField(c.need("global_address", "rank", "box_dim", "global_dim", "global_stride", "element_stride",
		"elemtype", "interleave_layout", "swizzle_mode", "fill_mode"))
	if err != nil {
		c.fail("%v", err)
	}
	sp, t, ordinal := c.takeSpace(), c.need("b32", "b64"), 0
	n := c.operands(2, 3)
	if n == 3 {
		ordinal = c.immediate(1)
	}
	c.emitAlike(nil, []reg{c.fullAddress(0, sp), c.src(n-1, t)}, func(w *warp, in *instr, set lanes, l int) {
		address, at := w.arg(in, 0, l), sm90.Global
		if sp == shared || sp == generic && spaceAt(address) == shared {
			at = sm90.Shared
		}
		w.m.EditTensorMap(in.op(set), at, address, func(desc *[128]byte) {
			if err := tma.Replace(desc, field, ordinal, elementOf(t).extend(w.arg(in, 1, l))); err != nil {
				w.trap(in, l, sim.TensorMap, "%v", err)
			}
		})
	})
}

// decodeCopyTensorMap handles tensormap.cp_fenceproxy: the warp copies 128 bytes from shared to global memory, then fences.
func (c *compiler) decodeCopyTensorMap() {
	for _, name := range []string{"global", "shared::cta", "tensormap::generic", "sync", "aligned"} {
		c.need(name)
	}
	order := c.ordering(sm90.Release, sm90.GPUScope)
	if c.operands(3, 3); c.immediate(2) != 128 {
		c.fail("it copies 128 bytes")
	}
	src := []reg{c.fullAddress(0, global), c.fullAddress(1, shared)}
	c.emit(instr{class: ordered, effect: true, src: src, meets: mnemonic(c.in), run: func(w *warp, in *instr, active lanes) {
		if w.converge(active) {
			l := active.First()
			w.m.CopyTensorMap(in.orderedOp(order, active), w.arg(in, 0, l), uint32(w.arg(in, 1, l)))
		}
	}})
}
