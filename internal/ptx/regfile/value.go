// Package regfile holds the values in a warp's registers, and computes with them. It knows no time and no machine.
// Users are not meant to call it.
//
// Most registers hold base + lane*stride, and are kept in that affine form, which takes one step to compute with
// and not 32. The others are spread out in a vector.
package regfile

import (
	"github.com/hopsim/hopsim/internal/ptx/alu"
	"github.com/hopsim/hopsim/smem"
)

// Lanes is a set of a warp's lanes.
type Lanes = smem.Lanes

const warpSize = len(alu.Vector{})

// Value is a register in all lanes. As in package alu, the bits above the register's type may hold anything.
type Value struct {
	Base, Stride uint64
	// Vector, if set, holds the lanes instead. Base then says whether it is frozen.
	Vector *alu.Vector
}

// A vector belongs to one register unless it is frozen. A frozen one never changes, so any number may point to it.
const owned, frozen = 0, 1

func (v *Value) isFrozen() bool { return v.Spread() && v.Base == frozen }
func (v *Value) isOwned() bool  { return v.Spread() && v.Base == owned }

// ValueOf gives the affine form of some lanes if they have one, and otherwise a value that refers to them.
func ValueOf(x *alu.Vector) Value {
	base, stride := x[0], x[1]-x[0]
	if x[31] != base+31*stride {
		return Value{Vector: x}
	}
	for l := 2; l < 31; l++ {
		if x[l] != base+uint64(l)*stride {
			return Value{Vector: x}
		}
	}
	return Value{Base: base, Stride: stride}
}

// Spread reports whether the value is held as a vector.
func (v *Value) Spread() bool { return v.Vector != nil }

// Uniform reports whether the value is known to be the same in all lanes.
func (v *Value) Uniform() bool { return !v.Spread() && v.Stride == 0 }

// At gives one lane.
func (v *Value) At(lane int) uint64 {
	if v.Spread() {
		return v.Vector[lane%warpSize]
	}
	return v.Base + uint64(lane)*v.Stride
}

// Lanes gives the value as a vector, using scratch if it is not one.
func (v *Value) Lanes(scratch *alu.Vector) *alu.Vector {
	if v.Spread() {
		return v.Vector
	}
	x, stride := v.Base, v.Stride
	for l := 0; l < len(scratch); l += 4 {
		scratch[l], scratch[l+1], scratch[l+2], scratch[l+3] = x, x+stride, x+2*stride, x+3*stride
		x += 4 * stride
	}
	return scratch
}

// Truth is the lanes in which a predicate is true.
func (v *Value) Truth() Lanes {
	if !v.Spread() {
		const odd = 0xAAAAAAAA
		return -Lanes(v.Base&1) ^ odd&-Lanes(v.Stride&1)
	}
	var truth Lanes
	for l, x := range v.Vector {
		truth |= Lanes(x&1) << l
	}
	return truth
}
