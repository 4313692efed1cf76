package loader

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/hopsim/hopsim/internal/ptx/syntax"
	"github.com/hopsim/hopsim/sm90"
)

// modifiers holds those of an instruction that have not been understood yet. Any that remain refuse it.
type modifiers []string

// take removes the first modifier that is one of the names, and returns it or "".
func (m *modifiers) take(names ...string) string {
	i := slices.IndexFunc(*m, func(mod string) bool { return slices.Contains(names, mod) })
	if i < 0 {
		return ""
	}
	name := (*m)[i]
	*m = slices.Delete(*m, i, i+1)
	return name
}

func (m *modifiers) has(names ...string) bool { return m.take(names...) != "" }

// need takes one of some modifiers that the instruction must have.
func (c *compiler) need(names ...string) string {
	name := c.mods.take(names...)
	if name == "" {
		c.fail("only the forms with .%s are implemented", strings.Join(names, ", ."))
		return names[0]
	}
	return name
}

func (c *compiler) needType() string {
	return c.need("b32", "b8", "b16", "b64", "b128", "u8", "u16", "u32", "u64", "s8", "s16", "s32", "s64",
		"f16", "f16x2", "bf16", "bf16x2", "f32", "f64", "pred")
}

// typeBytes is the size of a type; a predicate counts as one byte.
func typeBytes(t string) int {
	digits, packed := strings.CutSuffix(strings.TrimLeft(t, "bfsu"), "x2")
	bits, _ := strconv.Atoi(digits)
	if packed {
		bits *= 2
	}
	return max(bits/8, 1)
}

// elementOf is how a type lies in one register; a .b128 takes two.
func elementOf(t string) element { return element{bytes: min(typeBytes(t), 8), signed: t[0] == 's'} }

// vectorLength takes .v2, .v4 or .v8.
func (c *compiler) vectorLength() int {
	if v := c.mods.take("v2", "v4", "v8"); v != "" {
		return int(v[1] - '0')
	}
	return 1
}

// ordering takes the semantics and scope, or gives the defaults.
func (c *compiler) ordering(semantics sm90.Semantics, scope sm90.Scope) sm90.Op {
	switch c.mods.take("weak", "relaxed", "acquire", "release", "acq_rel", "sc") {
	case "relaxed":
		semantics = sm90.Relaxed
	case "acquire":
		semantics = sm90.Acquire
	case "release":
		semantics = sm90.Release
	case "acq_rel", "sc":
		semantics = sm90.AcquireRelease
	}
	switch c.mods.take("cta", "cluster", "gpu", "gl", "sys") {
	case "cta":
		scope = sm90.CTAScope
	case "cluster":
		scope = sm90.ClusterScope
	case "gpu", "gl", "sys":
		scope = sm90.GPUScope
	}
	return sm90.Op{Semantics: semantics, Scope: scope}
}

// orderedOp is an operation of the instruction with an ordering.
func (in *instr) orderedOp(order sm90.Op, active lanes) sm90.Op {
	order.Site, order.Lanes = in.site, active
	return order
}

// operands checks the number of operands, and returns it.
func (c *compiler) operands(least, most int) int {
	n := len(c.in.Operands)
	if n < least || n > most {
		c.fail("%d operands do not fit this form", n)
	}
	return n
}

func (c *compiler) operand(i int) syntax.Operand {
	if i < 0 || i >= len(c.in.Operands) {
		c.fail("an operand is missing")
		return syntax.Operand{Kind: syntax.Int}
	}
	return c.in.Operands[i]
}

func (c *compiler) temporary() reg {
	c.registers++
	return reg(c.registers - 1)
}

func (c *compiler) constant(bits uint64) reg {
	r, ok := c.constants[bits]
	if !ok {
		r = ^reg(len(c.p.constants))
		c.constants[bits], c.p.constants = r, append(c.p.constants, value{base: bits})
	}
	return r
}

// immediate gives an operand that must be a number.
func (c *compiler) immediate(i int) int {
	o := c.operand(i)
	if o.Kind != syntax.Int {
		c.fail("operand %d must be a constant", i+1)
	}
	return int(int32(o.Bits))
}

func (c *compiler) src(i int, t string) reg { return c.source(c.operand(i), t) }
func (c *compiler) dst(i int) reg           { return c.destination(c.operand(i)) }

// source gives a register that holds an operand as type t, computing it first if need be.
func (c *compiler) source(o syntax.Operand, t string) reg {
	switch o.Kind {
	case syntax.Reg:
		r := c.frame.firstReg + 2*reg(o.Register)
		if o.Negated {
			return c.derive(runNot, r)
		}
		return r
	case syntax.Int, syntax.Float32, syntax.Float64:
		return c.constant(literal(o, t))
	case syntax.Special:
		return c.special(o.Name)
	case syntax.Func:
		return c.constant(c.linked.Module.FunctionAddress(o.Function))
	case syntax.Var:
		if offset, ok := c.frame.offsets[o.Variable]; ok {
			return c.derive(runLocalAddress, c.constant(uint64(offset+o.Offset)))
		}
		if address, ok := c.linked.Shared.Addresses[o.Variable]; ok {
			return c.constant(address + uint64(o.Offset))
		}
		key := [2]any{o.Variable, o.Offset}
		if i := slices.Index(c.entry.function.Params, o.Variable); i >= 0 {
			offset := uint64(c.linked.Params.Offsets[i] + o.Offset)
			return c.late(key, func(b *binding) uint64 { return b.kernel.params.Address + offset })
		}
		if onDevice(o.Variable) {
			return c.late(key, func(b *binding) uint64 { return b.kernel.instance.buffers[o.Variable].Address + uint64(o.Offset) })
		}
	case syntax.Vector:
		if len(o.Elements) == 1 {
			return c.source(o.Elements[0], t)
		}
	}
	c.fail("an operand must be a register, a constant or a variable")
	return c.constant(0)
}

// derive computes a temporary, at no cost.
func (c *compiler) derive(run func(*warp, *instr, lanes), src ...reg) reg {
	r := c.temporary()
	c.emitAlways(instr{run: run, dst: []reg{r}, src: src})
	return r
}

// literal gives the bits of a number as type t.
func literal(o syntax.Operand, t string) uint64 {
	x := float64(int64(o.Bits))
	switch o.Kind {
	case syntax.Float32:
		x = float64(math.Float32frombits(uint32(o.Bits)))
	case syntax.Float64:
		x = math.Float64frombits(o.Bits)
	}
	switch {
	case t == "pred" && o.Bits != 0:
		return 1
	case t == "f32" && o.Kind != syntax.Float32, t == "b32" && o.Kind == syntax.Float64:
		return uint64(math.Float32bits(float32(x)))
	case t == "f64" && o.Kind != syntax.Float64:
		return math.Float64bits(x)
	}
	return o.Bits
}

func (c *compiler) destination(o syntax.Operand) reg {
	switch {
	case o.Kind == syntax.Reg && !o.Negated:
		return c.frame.firstReg + 2*reg(o.Register)
	case o.Kind == syntax.Vector && len(o.Elements) == 1:
		return c.destination(o.Elements[0])
	case o.Kind != syntax.Sink:
		c.fail("a destination must be a register")
	}
	return c.temporary()
}

// pair gives the destinations of d|p, where the second may be left out.
func (c *compiler) pair(i int) []reg {
	if o := c.operand(i); o.Kind == syntax.Pair && len(o.Elements) == 2 {
		return []reg{c.destination(o.Elements[0]), c.destination(o.Elements[1])}
	}
	return []reg{c.dst(i), c.temporary()}
}

// parts gives the registers of a vector of n elements of type t, or of a scalar, as destinations or sources.
func (c *compiler) parts(o syntax.Operand, n int, t string, written bool) []reg {
	elements := o.Elements
	if o.Kind != syntax.Vector {
		elements = []syntax.Operand{o}
	}
	if len(elements) != n {
		c.fail("a vector has %d elements where %d are needed", len(elements), n)
		elements = slices.Repeat([]syntax.Operand{{Kind: syntax.Sink}}, n)
	}
	var regs []reg
	for _, e := range elements {
		var r reg
		if written {
			r = c.destination(e)
		} else {
			r = c.source(e, t)
		}
		switch regs = append(regs, r); {
		case t != "b128":
		case e.Kind == syntax.Reg:
			regs = append(regs, r+1)
		case written:
			regs = append(regs, c.temporary())
		default:
			regs = append(regs, c.constant(0))
		}
	}
	return regs
}

// address gives the base and offset of an operand in brackets. In a generic access, a variable stands for its generic address.
func (c *compiler) address(i int, sp space) (reg, uint64) {
	o := c.operand(i)
	if o.Kind != syntax.Address || len(o.Elements) == 0 {
		c.fail("operand %d must be an address in brackets", i+1)
		return c.constant(0), 0
	}
	base, offset := o.Elements[0], uint64(o.Offset)
	if base.Kind == syntax.Var && sp == generic {
		offset += c.spaceOf(base.Variable).window()
	}
	return c.source(base, "u64"), offset
}

// fullAddress gives a register that holds an address operand with its offset.
func (c *compiler) fullAddress(i int, sp space) reg {
	base, offset := c.address(i, sp)
	if offset == 0 {
		return base
	}
	return c.derive(runOffset, base, c.constant(offset))
}
