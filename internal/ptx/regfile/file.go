package regfile

import (
	"github.com/hopsim/hopsim/internal/hostcache"
	"github.com/hopsim/hopsim/internal/ptx/alu"
	"github.com/hopsim/hopsim/internal/ptx/ir"
)

// Pool is what the files of a launch share. They must all be used by one goroutine at a time.
type Pool struct {
	// Constants has a value for each constant of the program.
	Constants []Value
	// spare is the vectors that no register has. The last was freed most recently, so the host's cache still holds it.
	spare []*alu.Vector

	// Scratch, so that arithmetic allocates nothing.
	sources  [5]alu.Vector
	results  [2]alu.Vector
	operands alu.Operands
}

// NewFile gives registers that hold zero.
func (p *Pool) NewFile(registers int) File { return File{values: make([]Value, registers), pool: p} }

// Drain frees the spare vectors.
func (p *Pool) Drain() { p.spare = nil }

// newVector gives a vector that may hold anything.
func (p *Pool) newVector() (v *alu.Vector) {
	n := len(p.spare)
	if n == 0 {
		return new(alu.Vector)
	}
	v, p.spare = p.spare[n-1], p.spare[:n-1]
	return v
}

// File is the registers of one warp. Each write names the lanes that make it, and leaves the other live lanes as they were.
type File struct {
	values []Value
	pool   *Pool
	// Live is the lanes that have not exited. A write may change the others.
	Live Lanes
}

// Reset makes every register zero, for another warp.
func (f *File) Reset() {
	for i := range f.values {
		f.release(&f.values[i])
	}
	clear(f.values)
}

// Fetch has the host fetch the first registers into its cache.
func (f *File) Fetch(registers int) { hostcache.FetchSlice(f.values[:registers]) }

// Get gives an operand, which the caller must not change.
func (f *File) Get(r ir.Reg) *Value {
	if r.IsConstant() {
		return &f.pool.Constants[^r]
	}
	return &f.values[r]
}

// Discard says that nothing will read a register's value, so that its vector can serve another.
func (f *File) Discard(r ir.Reg) { f.release(&f.values[r]) }

func (f *File) release(v *Value) {
	if v.isOwned() {
		f.pool.spare = append(f.pool.spare, v.Vector)
	}
	v.Vector = nil
}

// Compact takes a register back to the affine form if its lanes allow it.
func (f *File) Compact(r ir.Reg) {
	v := &f.values[r]
	if !v.Spread() {
		return
	}
	if affine := ValueOf(v.Vector); !affine.Spread() {
		f.release(v)
		v.Base, v.Stride = affine.Base, affine.Stride
	}
}

// Edit gives a register's lanes in a vector of its own, to change in place.
func (f *File) Edit(r ir.Reg) *alu.Vector {
	v := &f.values[r]
	if !v.isOwned() {
		own := f.pool.newVector()
		if lanes := v.Lanes(own); lanes != own {
			*own = *lanes
		}
		*v = Value{Base: owned, Vector: own}
	}
	return v.Vector
}

// Overwrite is Edit for a caller that will write all of the active lanes, and not read them first.
func (f *File) Overwrite(r ir.Reg, active Lanes) *alu.Vector {
	if active != f.Live {
		return f.Edit(r)
	}
	v := &f.values[r]
	if !v.isOwned() {
		*v = Value{Base: owned, Vector: f.pool.newVector()}
	}
	return v.Vector
}

// SetAffine writes base + lane*stride.
func (f *File) SetAffine(r ir.Reg, active Lanes, base, stride uint64) {
	if active == f.Live {
		v := &f.values[r]
		f.release(v)
		v.Base, v.Stride = base, stride
		return
	}
	to := f.Edit(r)
	for l := range active.All() {
		to[l] = base + uint64(l)*stride
	}
}

// SetVector writes the lanes of a vector.
func (f *File) SetVector(r ir.Reg, active Lanes, from *alu.Vector) {
	to := f.Overwrite(r, active)
	if active == f.Live {
		*to = *from
		f.Compact(r)
		return
	}
	for l := range active.All() {
		to[l] = from[l]
	}
}

// Set writes a value in either form.
func (f *File) Set(r ir.Reg, active Lanes, from *Value) {
	switch value := *from; {
	case !value.Spread():
		f.SetAffine(r, active, value.Base, value.Stride)
	case value.isFrozen() && active == f.Live:
		f.release(&f.values[r])
		f.values[r] = value
	default:
		f.SetVector(r, active, value.Vector)
	}
}

// SetEach computes a register one lane at a time.
func (f *File) SetEach(r ir.Reg, active Lanes, compute func(lane int) uint64) {
	var result alu.Vector
	for l := range active.All() {
		result[l] = compute(l)
	}
	f.SetVector(r, active, &result)
}

// Alike gives the first of some lanes, together with the others of them that have the same values in the operands.
func (f *File) Alike(lanes Lanes, operands []ir.Reg) Lanes {
	first := lanes.First()
	for _, r := range operands {
		v := f.Get(r)
		if v.Uniform() {
			continue
		}
		for l := range lanes.All() {
			if v.At(l) != v.At(first) {
				lanes &^= 1 << l
			}
		}
	}
	return lanes
}
