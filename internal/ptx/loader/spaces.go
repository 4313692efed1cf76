package loader

import (
	"github.com/hopsim/hopsim/internal/ptx/syntax"
	"github.com/hopsim/hopsim/sm90"
)

// space is a state space. Constants and a kernel's parameters have global addresses; a function's parameters are local.
type space uint8

const (
	generic space = iota
	global
	shared
	local
	constant
	param
)

// Where shared and local memory appear among generic addresses.
const (
	sharedWindow = 0x7e00_0000_0000
	localWindow  = 0x7d00_0000_0000
)

// window is what turns an address in the space into a generic one.
func (sp space) window() uint64 {
	switch sp {
	case shared:
		return sharedWindow
	case local:
		return localWindow
	}
	return 0
}

// spaceAt is the space that a generic address lies in. A window takes in what lies just below it, so that a negative
// index is reported in the right space.
func spaceAt(address uint64) space {
	switch (address + 1<<31) >> 32 {
	case sharedWindow >> 32:
		return shared
	case localWindow >> 32:
		return local
	}
	return global
}

func (sp space) memories() memories {
	switch sp {
	case generic:
		return globalMemory | sharedMemory
	case global:
		return globalMemory
	case shared:
		return sharedMemory
	}
	return 0
}

// takeSpace takes the first state space among the modifiers.
func (c *compiler) takeSpace() space {
	switch c.mods.take("global", "shared", "shared::cta", "shared::cluster", "local", "const", "param", "param::entry", "param::func") {
	case "":
		return generic
	case "global":
		return global
	case "local":
		return local
	case "const":
		return constant
	case "param", "param::entry", "param::func":
		return param
	}
	return shared
}

// needShared takes the space of an instruction that works on shared memory, by its own or by a generic address.
// Both have the same low 32 bits.
func (c *compiler) needShared() {
	if sp := c.takeSpace(); sp != shared && sp != generic {
		c.fail("it works on shared memory only")
	}
}

func (c *compiler) spaceOf(v *syntax.Variable) space {
	if _, ok := c.frame.offsets[v]; ok {
		return local
	}
	if v.Space == "shared" {
		return shared
	}
	return global
}

func (c *compiler) decodeAddressing() {
	ownCTA := c.mods.has("shared", "shared::cta")
	sp := c.takeSpace()
	if ownCTA {
		sp = shared
	}
	switch c.in.Opcode {
	case "cvta":
		window := sp.window()
		if c.mods.has("to") {
			window = -window
		}
		c.need("u64")
		c.operands(2, 2)
		in := instr{run: runOffset, dst: []reg{c.dst(0)}, src: []reg{c.src(1, "u64"), c.constant(window)}}
		if window == 0 {
			in = move(in.dst[0], in.src[0])
		}
		c.emit(in)
	case "isspacep":
		c.operands(2, 2)
		c.emitLanewise(func(w *warp, address, _ uint64) uint64 {
			at, l := spaceAt(address), w.p.binding.kernel
			switch {
			case sp == param:
				return uint64(bit(l.params.Holds(address, 1)))
			case at == global && l.inConstantMemory(address):
				at = constant
			case at == shared && ownCTA && w.m.RankOf(uint32(address)) != w.m.Rank():
				return 0
			}
			return uint64(bit(at == sp))
		}, c.src(1, "u64"), c.constant(0))
	case "mapa":
		c.operands(3, 3)
		c.emitLanewise(func(_ *warp, address, rank uint64) uint64 {
			return address>>32<<32 | uint64(sm90.MapShared(uint32(address), int(uint32(rank))))
		}, c.src(1, c.need("u32", "u64")), c.src(2, "u32"))
	case "getctarank":
		c.operands(2, 2)
		c.emitLanewise(func(w *warp, address, _ uint64) uint64 {
			return uint64(w.m.RankOf(uint32(address)))
		}, c.src(1, c.need("u32", "u64")), c.constant(0))
	}
}

// inConstantMemory reports whether a global address lies in a .const variable.
func (l *Kernel) inConstantMemory(address uint64) bool {
	for _, v := range l.linked.Variables {
		if v.Space == "const" && address-l.instance.buffers[v].Address < uint64(v.Bytes) {
			return true
		}
	}
	return false
}

// emitLanewise appends a simple instruction that computes the first operand from two sources.
func (c *compiler) emitLanewise(f func(w *warp, a, b uint64) uint64, a, b reg) {
	c.emit(instr{dst: []reg{c.dst(0)}, src: []reg{a, b}, run: func(w *warp, in *instr, active lanes) {
		w.setEach(in.dst[0], active, w.compute(in, 1, 1), func(l int) uint64 { return f(w, w.arg(in, 0, l), w.arg(in, 1, l)) })
	}})
}
