package passes

import (
	"math/bits"

	"github.com/hopsim/hopsim/internal/ptx/ir"
)

// lowBits says that the lowest count bits of a number are those of bits, which has no others.
type lowBits struct {
	count int
	bits  uint32
}

func knownLow(count int, low uint32) lowBits {
	count = min(max(count, 0), 32)
	return lowBits{count, low & (1<<count - 1)}
}

// zeros is how many of the lowest bits are known to be zero.
func (a lowBits) zeros() int { return min(a.count, bits.TrailingZeros32(a.bits)) }

func (a lowBits) plus(b lowBits) lowBits { return knownLow(min(a.count, b.count), a.bits+b.bits) }

func (a lowBits) times(b lowBits) lowBits {
	return knownLow(min(a.count+b.zeros(), b.count+a.zeros()), a.bits*b.bits)
}

func (a lowBits) and(b lowBits) lowBits {
	if a.count > b.count {
		a, b = b, a
	}
	// Beyond what both know, the result is known for as long as b has zeros.
	return knownLow(min(b.count, a.count+bits.TrailingZeros32(b.bits>>a.count)), a.bits&b.bits)
}

// either is what is known of a number that may be a or b.
func (a lowBits) either(b lowBits) lowBits {
	return knownLow(min(a.count, b.count, bits.TrailingZeros32(a.bits^b.bits)), a.bits)
}

// alignments has what can be proved of the low bits of each register, wherever it is read.
type alignments struct {
	p       *ir.Program
	known   []lowBits
	written []bool
}

// findAlignments starts from the first write of each register, and weakens what it knows until that holds for all writes.
func findAlignments(p *ir.Program) *alignments {
	a := &alignments{p: p, known: make([]lowBits, len(p.Registers)), written: make([]bool, len(p.Registers))}
	for changed := true; changed; {
		changed = false
		for pc := range p.Code {
			in := &p.Code[pc]
			for _, r := range in.Dst {
				result := a.result(in)
				if a.written[r] {
					result = result.either(a.known[r])
				}
				changed = changed || result != a.known[r]
				a.known[r], a.written[r] = result, true
			}
		}
	}
	return a
}

func (a *alignments) of(r ir.Reg) lowBits {
	if low, ok := literalOf(a.p, r); ok {
		return lowBits{32, uint32(low)}
	}
	if r.IsConstant() {
		return lowBits{}
	}
	return a.known[r]
}

func (a *alignments) result(in *ir.Instr) lowBits {
	form, isArith := in.Form.(*ir.Arith)
	switch {
	case copiesLowBits(in):
		return a.of(in.Src[0])
	case in.Op == ir.Offset:
		return a.of(in.Src[0]).plus(a.of(in.Src[1]))
	case !isArith || len(in.Dst) != 1 || len(in.Src) < 2 || !ir.IsInteger(form.Srcs[0]):
		return lowBits{}
	}
	// The bits above an operand's type may hold anything.
	width := 8 * ir.TypeBytes(form.Srcs[0])
	x, y := a.of(in.Src[0]), a.of(in.Src[1])
	x, y = knownLow(min(x.count, width), x.bits), knownLow(min(y.count, max(width, 32)), y.bits)
	var r lowBits
	switch {
	case in.Op == ir.Add:
		r = x.plus(y)
	case in.Op == ir.Sub:
		r = x.plus(knownLow(y.count, -y.bits))
	case in.Op == ir.MulLow || in.Op == ir.MulWide:
		r = x.times(y)
		if len(in.Src) == 3 {
			r = r.plus(a.of(in.Src[2]))
		}
	case in.Op == ir.ShiftLeft && y.count == 32:
		r = knownLow(x.count+int(min(y.bits, 32)), x.bits<<y.bits)
	case in.Op == ir.ShiftLeft:
		r = lowBits{count: x.zeros()}
	case in.Op == ir.ShiftRight && y.count == 32:
		r = knownLow(x.count-int(min(y.bits, 32)), x.bits>>y.bits)
	case in.Op == ir.And:
		r = x.and(y)
	case in.Op == ir.Or:
		r = knownLow(min(x.count, y.count), x.bits|y.bits)
	case form.Name == "xor":
		r = knownLow(min(x.count, y.count), x.bits^y.bits)
	case in.Op == ir.Select:
		r = x.either(y)
	}
	return knownLow(min(r.count, width), r.bits)
}
