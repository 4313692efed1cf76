// Package definedness says which bits of a warp's registers are undefined, and how each instruction passes them on.
// It is the front end's half of package undefined. Users are not meant to call it.
package definedness

import (
	"github.com/hopsim/hopsim/internal/ptx/ir"
	"github.com/hopsim/hopsim/internal/undefined"
	"github.com/hopsim/hopsim/smem"
)

// Lanes is a set of a warp's lanes.
type Lanes = smem.Lanes

// Value is the undefined bits of a register in one lane. The zero Value has none.
type Value struct {
	Bits   uint64
	Origin *undefined.Origin
}

// Whole is a value of which no bit is defined, or the zero Value if the origin is nil.
func Whole(o *undefined.Origin) Value { return Value{Origin: o}.With(^uint64(0)) }

// With gives a value of the same origin that has other undefined bits.
func (v Value) With(bits uint64) Value {
	if bits == 0 || v.Origin == nil {
		return Value{}
	}
	return Value{bits, v.Origin}
}

// Within keeps only some of the undefined bits.
func (v Value) Within(mask uint64) Value { return v.With(v.Bits & mask) }

// Or has the undefined bits of both values.
func (v Value) Or(other Value) Value {
	return Value{v.Bits | other.Bits, undefined.Either(v.Origin, other.Origin)}
}

// Values is a register in all lanes.
type Values = [32]Value

type register struct {
	// lanes is those that have undefined bits. The values of the others mean nothing.
	lanes  Lanes
	values Values
}

// File is the registers of one warp. In the zero File all are defined.
type File struct {
	// count is the registers that have undefined bits.
	count     int
	registers []*register
}

// Any reports whether any register has undefined bits.
func (f *File) Any() bool { return f.count != 0 }

// Reset makes every register defined, for another warp.
func (f *File) Reset() {
	for r := 0; f.Any(); r++ {
		f.setLanes(ir.Reg(r), 0)
	}
}

// Lanes gives the lanes in which any of some operands has undefined bits.
func (f *File) Lanes(operands ...ir.Reg) (set Lanes) {
	for _, r := range operands {
		if uint(r) < uint(len(f.registers)) && f.registers[r] != nil {
			set |= f.registers[r].lanes
		}
	}
	return set
}

// Get gives an operand in one lane.
func (f *File) Get(r ir.Reg, lane int) Value {
	if !f.Lanes(r).Has(lane) {
		return Value{}
	}
	return f.registers[r].values[lane]
}

// Set writes a register in one lane.
func (f *File) Set(r ir.Reg, lane int, v Value) {
	if v.Bits == 0 {
		f.setLanes(r, f.Lanes(r)&^(1<<lane))
		return
	}
	f.setLanes(r, f.Lanes(r)|1<<lane)
	f.registers[r].values[lane] = v
}

// Define makes operands defined in some lanes.
func (f *File) Define(set Lanes, operands ...ir.Reg) {
	for _, r := range operands {
		f.setLanes(r, f.Lanes(r)&^set)
	}
}

func (f *File) setLanes(r ir.Reg, set Lanes) {
	before := f.Lanes(r)
	if set == before {
		return
	}
	if missing := int(r) + 1 - len(f.registers); missing > 0 {
		f.registers = append(f.registers, make([]*register, missing)...)
	}
	if f.registers[r] == nil {
		f.registers[r] = new(register)
	}
	f.registers[r].lanes = set
	if before == 0 {
		f.count++
	} else if set == 0 {
		f.count--
	}
}

// Pack describes the data that some lanes store from registers, each of which gives one element.
func (f *File) Pack(data *undefined.Data, regs []ir.Reg, e ir.Element, active Lanes) {
	for i, r := range regs {
		for l := range (f.Lanes(r) & active).All() {
			v := f.Get(r, l)
			for b := range e.Bytes {
				data.Set(l, i*e.Bytes+b, undefined.Byte{Bits: uint8(v.Bits >> (8 * b)), Origin: v.Origin})
			}
		}
	}
}

// Unpack is the reverse of Pack. It leaves the data empty.
func (f *File) Unpack(regs []ir.Reg, e ir.Element, active Lanes, data *undefined.Data) {
	f.Define(active, regs...)
	for l := range (data.Lanes & active).All() {
		bytes := data.Lane(l)
		for i, r := range regs {
			v := valueOf(bytes[i*e.Bytes:][:e.Bytes])
			f.Set(r, l, v.With(e.Extend(v.Bits)))
		}
	}
	data.Lanes = 0
}

// valueOf joins up to eight bytes.
func valueOf(bytes []undefined.Byte) (v Value) {
	for i, b := range bytes {
		v = v.Or(Value{uint64(b.Bits) << (8 * i), b.Origin})
	}
	return v
}
