package loader

import (
	"bytes"
	"strings"

	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sim/dtype"
	"github.com/hopsim/hopsim/sm90"
)

// reduction takes the operation of an atomic or a reduction. It gives zero for cas, which only atom has.
func (c *compiler) reduction() dtype.Op {
	name := c.need("add", "min", "max", "inc", "dec", "and", "or", "xor", "exch", "cas")
	for op := dtype.Add; op <= dtype.Exch; op++ {
		if op.String() == name {
			return op
		}
	}
	if c.in.Opcode != "atom" {
		c.fail("it has no .cas form")
	}
	return 0
}

// scalarType is the element type of a PTX type. Untyped bits count as unsigned, 64 at a time.
func (c *compiler) scalarType(t string) dtype.Type {
	name := strings.TrimSuffix(t, "x2")
	if name == "b128" {
		name = "u64"
	}
	scalar, err := dtype.Parse(name)
	if err != nil {
		c.fail("it has no .%s form", t)
		return dtype.U8
	}
	return scalar
}

// atomicOp is atom or red. Its instruction's sources are the address, then the operand; cas has two operands.
type atomicOp struct {
	memoryOp
	op     dtype.Op
	scalar dtype.Type
}

func (c *compiler) decodeAtomic() {
	if c.mods.has("async") {
		c.decodeStoreAsync(c.reduction())
		return
	}
	a := &atomicOp{memoryOp: memoryOp{space: c.takeSpace(), order: c.ordering(sm90.Relaxed, sm90.GPUScope)}, op: c.reduction()}
	c.mods.take("noftz")
	n, t, first := c.vectorLength(), c.needType(), bit(c.in.Opcode == "atom")
	operands := first + 2 + bit(a.op == 0)
	c.operands(operands, operands+c.takeHints())
	a.scalar, a.element, a.widthBytes = c.scalarType(t), elementOf(t), n*typeBytes(t)
	if a.widthBytes > 16 || a.space.memories() == 0 {
		c.fail("atomics work on up to 16 bytes of global or shared memory")
	}
	base, offset := c.address(first, a.space)
	a.offset = offset
	in := instr{run: a.run, class: ordered, src: []reg{base}}
	for i := first + 1; i < operands; i++ {
		in.src = append(in.src, c.parts(c.operand(i), n, t, false)...)
	}
	if first == 1 {
		in.dst = c.parts(c.operand(0), n, t, true)
	}
	c.emit(in)
}

func (a *atomicOp) run(w *warp, in *instr, active lanes) {
	var operands [2][sm90.WarpSize * 16]byte
	width, regs := a.widthBytes, a.widthBytes/a.element.bytes
	for i := 0; 1+i*regs < len(in.src); i++ {
		w.pack(operands[i][:], in.src[1+i*regs:][:regs], a.element, active)
	}
	access, old := a.access(w, in, active), w.p.data[:]
	access.Clears, access.Unread = a.op == dtype.And, in.unread
	var ready sm90.Token
	for rest := active; rest != 0; rest &^= access.Lanes {
		sp := a.nextSpace(access, rest)
		if sp == local {
			w.trap(in, rest.First(), sim.Trap, "an atomic cannot work on local memory")
			return
		}
		ready = max(ready, w.m.Atomic(access, func(l int, memory []byte) {
			before, operand := old[l*width:][:width], operands[0][l*width:][:width]
			if copy(before, memory); a.op != 0 {
				a.apply(memory, operand, sp)
			} else if bytes.Equal(memory, operand) {
				copy(memory, operands[1][l*width:])
			}
			changed := !bytes.Equal(before, memory)
			if !changed {
				w.spin.polledAt = w.pc
			} else {
				w.spin.act(1 << l)
			}
		}))
	}
	w.unpack(in.dst, a.element, active, old, ready)
}

// apply updates each element. An f32 addition in global memory flushes subnormals (PTX ISA, "atom").
func (a *atomicOp) apply(memory, operand []byte, sp space) {
	t := a.scalar
	flush := func(x uint64) uint64 {
		if t == dtype.F32 && a.op == dtype.Add && sp == global && x&0x7f800000 == 0 {
			return x & 0x80000000
		}
		return x
	}
	for i := 0; i < len(memory); i += t.Size() {
		t.Store(memory[i:], flush(t.Apply(a.op, flush(t.Load(memory[i:])), flush(t.Load(operand[i:])))))
	}
}

// decodeStoreAsync handles st.async and, with an operation, red.async.
func (c *compiler) decodeStoreAsync(reduce dtype.Op) {
	c.need("mbarrier::complete_tx::bytes")
	c.needShared()
	c.operands(3, 3)
	n, t := c.vectorLength(), c.needType()
	base, offset := c.address(0, shared)
	m := &memoryOp{offset: offset, element: elementOf(t), widthBytes: n * typeBytes(t), order: c.ordering(sm90.Weak, sm90.ClusterScope)}
	if m.widthBytes < 4 || m.widthBytes > 16 {
		c.fail("it moves 4, 8 or 16 bytes")
	}
	scalar := c.scalarType(t)
	src := append([]reg{base, c.fullAddress(2, shared)}, c.parts(c.operand(1), n, t, false)...)
	c.emit(instr{class: ordered, effect: true, src: src, run: func(w *warp, in *instr, active lanes) {
		w.pack(w.p.data[:], in.src[2:], m.element, active)
		a := m.access(w, in, active)
		for rest := active; rest != 0; rest &^= a.Lanes {
			a.Space, a.Lanes = sm90.Shared, w.alike(rest, in.src[1:2])
			w.m.StoreAsync(a, w.p.data[:], uint32(w.arg(in, 1, a.Lanes.First())), reduce, scalar)
		}
	}})
}
