package loader

import (
	"slices"

	"github.com/hopsim/hopsim/internal/ptx/syntax"
	"github.com/hopsim/hopsim/sm90"
)

// memoryOp is what a load, a store and an atomic have in common. Its instruction's first source is the address.
type memoryOp struct {
	space      space
	offset     uint64
	element    element
	widthBytes int
	order      sm90.Op
	bypassL1   bool
}

// takeHints drops the modifiers that only advise the caches, and returns how many operands they add.
func (c *compiler) takeHints() int {
	for c.mods.has("L1::evict_normal", "L1::evict_unchanged", "L1::evict_first", "L1::evict_last", "L1::no_allocate",
		"L2::evict_normal", "L2::evict_first", "L2::evict_last", "L2::64B", "L2::128B", "L2::256B") {
	}
	return bit(c.mods.has("L2::cache_hint"))
}

// decodeAccess takes the modifiers of ld and st, and gives the data's type and its number of elements.
func (c *compiler) decodeAccess() (m *memoryOp, t string, n int) {
	m = &memoryOp{space: c.takeSpace(), order: c.ordering(sm90.Weak, sm90.CTAScope)}
	if c.mods.has("volatile") {
		m.order = sm90.Op{Semantics: sm90.Relaxed, Scope: sm90.GPUScope}
	}
	c.mods.take("mmio")
	cache := c.mods.take("ca", "cg", "cs", "lu", "cv", "wb", "wt")
	c.operands(2, 2+c.takeHints())
	n, t = c.vectorLength(), c.needType()
	m.bypassL1, m.element, m.widthBytes = cache == "cg" || cache == "cv", elementOf(t), n*typeBytes(t)
	if m.widthBytes > 16 {
		c.fail("accesses of %d bytes need Blackwell, and hopsim models Hopper", m.widthBytes)
	}
	return m, t, n
}

func (m *memoryOp) class() class {
	switch {
	case m.space.memories() == 0:
		return control
	case m.order.Semantics > sm90.Relaxed:
		return ordered
	}
	return access
}

func (m *memoryOp) reach() sm90.Reach {
	switch {
	case m.order.Semantics != sm90.Weak:
		return sm90.Synchronizing
	case m.space == shared:
		return sm90.WithinSM
	}
	return sm90.ToGlobal
}

func (c *compiler) decodeLoad() {
	readOnly := c.mods.has("nc") || c.in.Opcode == "ldu"
	m, t, n := c.decodeAccess()
	dst := c.parts(c.operand(0), n, t, true)
	if c.foldParameter(m, dst) {
		return
	}
	base, offset := c.address(1, m.space)
	m.offset = offset
	in := instr{run: m.load, class: m.class(), reach: m.reach(), dst: dst, src: []reg{base}, loads: m.space.memories()}
	if !readOnly {
		in.aliases = in.loads
	}
	c.emit(in)
}

// foldParameter turns a load from a kernel parameter into constants, which machine instructions take as operands.
func (c *compiler) foldParameter(m *memoryOp, dst []reg) bool {
	o := c.operand(1)
	if m.space != param || o.Kind != syntax.Address || len(o.Elements) != 1 || o.Elements[0].Kind != syntax.Var {
		return false
	}
	index := slices.Index(c.entry.function.Params, o.Elements[0].Variable)
	if index < 0 {
		return false
	}
	start := c.linked.Params.Offsets[index] + o.Offset + o.Elements[0].Offset
	if start < 0 || start > c.linked.Params.Bytes-int64(m.widthBytes) {
		return false
	}
	for i, r := range dst {
		offset := start + int64(i*m.element.bytes)
		c.emit(move(r, c.late([2]any{offset, m.element}, func(b *binding) uint64 { return m.element.read(b.kernel.paramData[offset:]) })))
	}
	return true
}

func (c *compiler) decodeStore() {
	if c.mods.has("async") {
		c.decodeStoreAsync(0)
		return
	}
	m, t, n := c.decodeAccess()
	base, offset := c.address(0, m.space)
	m.offset = offset
	src := append([]reg{base}, c.parts(c.operand(1), n, t, false)...)
	c.emit(instr{run: m.store, class: m.class(), reach: m.reach(), src: src, stores: m.space.memories(), effect: m.space == global || m.space == shared})
}

// addressesOf gives the addresses in a register, plus an offset. It may use the scratch vector.
func (w *warp) addressesOf(r reg, offset uint64, scratch *[sm90.WarpSize]uint64) sm90.Addresses {
	v := w.get(r)
	if !v.spread() {
		return sm90.Addresses{Base: v.base + offset, Stride: int64(v.stride)}
	}
	for l, address := range v.vector {
		scratch[l] = address + offset
	}
	return sm90.Addresses{PerLane: scratch}
}

func (m *memoryOp) access(w *warp, in *instr, active lanes) *sm90.Access {
	a := &w.p.access
	a.Op, a.WidthBytes, a.BypassL1 = in.orderedOp(m.order, active), m.widthBytes, m.bypassL1
	a.Addresses = w.addressesOf(in.src[0], m.offset, &w.p.addresses[0])
	return a
}

// nextSpace narrows an access to those of some lanes that lie in one space, and returns that space.
func (m *memoryOp) nextSpace(a *sm90.Access, rest lanes) space {
	sp := m.space
	if a.Lanes = rest; sp == generic {
		sp = spaceAt(a.At(rest.First()))
		for l := range rest.All() {
			if spaceAt(a.At(l)) != sp {
				a.Lanes &^= 1 << l
			}
		}
	}
	if a.Space = sm90.Global; sp == shared {
		a.Space = sm90.Shared
	}
	return sp
}

func (m *memoryOp) load(w *warp, in *instr, active lanes) {
	a, data := m.access(w, in, active), w.p.data[:]
	var ready sm90.Token
	for rest := active; rest != 0; rest &^= a.Lanes {
		if sp := m.nextSpace(a, rest); sp == global || sp == shared {
			if in.steers {
				w.m.Steer(a)
			}
			ready = max(ready, w.m.Load(a, data)+w.late)
			if m.order.Semantics != sm90.Weak || m.bypassL1 {
				w.spin.polledAt = w.pc
			}
		} else {
			ready = max(ready, w.accessPrivate(in, a, sp, data, false))
		}
	}
	w.unpack(in.dst, m.element, active, data, ready)
	if a.PerLane == nil && a.Stride == 0 && active == w.live {
		for _, r := range in.dst {
			w.compact(r)
		}
	}
}

func (m *memoryOp) store(w *warp, in *instr, active lanes) {
	a, data := m.access(w, in, active), w.p.data[:]
	w.pack(data, in.src[1:], m.element, active)
	for rest := active; rest != 0; rest &^= a.Lanes {
		if sp := m.nextSpace(a, rest); sp == global || sp == shared {
			w.m.Store(a, data)
			if m.space == generic {
				w.spin.act(a.Lanes)
			}
		} else {
			w.accessPrivate(in, a, sp, data, true)
		}
	}
	if len(w.others) == 0 {
		for _, r := range in.spent {
			w.release(&w.regs[r])
		}
	}
}

func (c *compiler) decodeMatrix() {
	c.need("sync")
	c.need("aligned")
	c.need("m8n8")
	c.need("b16")
	c.needShared()
	c.operands(2, 2)
	n, transpose, store := int(c.need("x1", "x2", "x4")[1]-'0'), c.mods.has("trans"), c.in.Opcode == "stmatrix"
	base, offset := c.address(bit(!store), shared)
	m := &memoryOp{space: shared, offset: offset}
	in := instr{class: access, reach: sm90.WithinSM, src: []reg{base}, meets: mnemonic(c.in)}
	if regs := c.parts(c.operand(bit(store)), n, "b32", !store); store {
		in.src, in.stores, in.effect = append(in.src, regs...), sharedMemory, true
	} else {
		in.dst, in.loads, in.aliases = regs, sharedMemory, sharedMemory
	}
	in.run = func(w *warp, in *instr, active lanes) {
		if !w.converge(active) {
			return
		}
		var words [4][sm90.WarpSize]uint32
		a := m.access(w, in, active)
		if a.Space = sm90.Shared; store {
			for i, r := range in.src[1:] {
				for l, x := range w.get(r).lanes(&w.p.scratch[0]) {
					words[i][l] = uint32(x)
				}
			}
			w.m.StoreMatrix(a, transpose, words[:n])
			return
		}
		ready := w.m.LoadMatrix(a, transpose, words[:n]) + w.late
		for i, r := range in.dst {
			to := w.overwrite(r, active, ready)
			for l, word := range words[i] {
				to[l] = uint64(word)
			}
		}
	}
	c.emit(in)
}

// decodeHint handles the instructions that only advise the caches. Prefetches are followed; eviction policies are not.
func (c *compiler) decodeHint() {
	in := instr{run: runNothing}
	switch c.in.Opcode {
	case "createpolicy":
		in = move(c.dst(0), c.constant(0))
	case "prefetch", "prefetchu":
		sp, tensorMap := c.takeSpace(), c.mods.has("tensormap")
		in = instr{class: access, src: []reg{c.fullAddress(0, sp)}, run: func(w *warp, in *instr, active lanes) {
			if tensorMap {
				w.m.PrefetchTensorMap(in.op(active), w.arg(in, 0, active.First()))
			} else {
				w.m.Prefetch(in.op(active), w.addressesOf(in.src[0], 0, &w.p.addresses[0]))
			}
		}}
	}
	c.mods = nil
	c.emit(in)
}

// runNothing takes an issue slot.
func runNothing(w *warp, in *instr, _ lanes) { w.m.Compute(in.site, 1) }
