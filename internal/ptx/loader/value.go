package loader

import (
	"encoding/binary"
	"math/bits"

	"github.com/hopsim/hopsim/internal/ptx/alu"
	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/smem"
)

// value is a register in all lanes. Most hold base + lane*stride, which takes one step to compute with instead of 32.
// As in package alu, the bits above the register's type may hold anything.
type value struct {
	base, stride uint64
	// vector, if set, holds the lanes instead.
	vector *alu.Vector
	ready  sm90.Token
}

func (v *value) spread() bool { return v.vector != nil }

func (v *value) uniform() bool { return !v.spread() && v.stride == 0 }

func (v *value) at(lane int) uint64 {
	if v.spread() {
		return v.vector[lane%sm90.WarpSize]
	}
	return v.base + uint64(lane)*v.stride
}

// lanes gives the value as a vector, using scratch if it is not one.
func (v *value) lanes(scratch *alu.Vector) *alu.Vector {
	if v.spread() {
		return v.vector
	}
	x, stride := v.base, v.stride
	for l := 0; l < len(scratch); l += 4 {
		scratch[l], scratch[l+1], scratch[l+2], scratch[l+3] = x, x+stride, x+2*stride, x+3*stride
		x += 4 * stride
	}
	return scratch
}

// progression gives the base and stride of the lanes, if they have any.
func progression(x *alu.Vector) (base, stride uint64, ok bool) {
	base, stride = x[0], x[1]-x[0]
	if x[31] != base+31*stride {
		return 0, 0, false
	}
	for l := 2; l < 31; l++ {
		if x[l] != base+uint64(l)*stride {
			return 0, 0, false
		}
	}
	return base, stride, true
}

// compact takes a spread register back to base and stride if the lanes allow it.
func (w *warp) compact(r reg) {
	if v := &w.regs[r]; v.spread() {
		if base, stride, ok := progression(v.vector); ok {
			v.base, v.stride = base, stride
			w.release(v)
		}
	}
}

// release gives up a register's vector. The next register to need one finds it in the host's cache.
func (w *warp) release(v *value) {
	if v.spread() {
		w.p.vectors, v.vector = append(w.p.vectors, v.vector), nil
	}
}

// truth is the lanes in which a predicate holds.
func (v *value) truth() lanes {
	if !v.spread() {
		const odd = 0xAAAAAAAA
		return -lanes(v.base&1) ^ odd&-lanes(v.stride&1)
	}
	var holds lanes
	for l, x := range v.vector {
		holds |= lanes(x&1) << l
	}
	return holds
}

func (w *warp) get(r reg) *value {
	if r < 0 {
		return &w.p.constants[^r]
	}
	return &w.regs[r]
}

// spreadOut gives a register's lanes in a vector of its own, to change in place.
func (w *warp) spreadOut(v *value) *alu.Vector {
	if !v.spread() {
		v.vector = v.lanes(w.p.newVector())
	}
	return v.vector
}

// overwrite prepares a register for a write by some lanes, and gives the vector to write them to.
func (w *warp) overwrite(r reg, active lanes, ready sm90.Token) *alu.Vector {
	v := &w.regs[r]
	if active != w.live {
		w.spreadOut(v)
		ready = max(ready, v.ready)
	} else if !v.spread() {
		v.vector = w.p.newVector()
	}
	v.ready = ready
	return v.vector
}

func (w *warp) setAffine(r reg, active lanes, base, stride uint64, ready sm90.Token) {
	if active == w.live {
		v := &w.regs[r]
		v.base, v.stride, v.ready = base, stride, ready
		w.release(v)
		return
	}
	to := w.overwrite(r, active, ready)
	for l := range active.All() {
		to[l] = base + uint64(l)*stride
	}
}

func (w *warp) setVector(r reg, active lanes, from *alu.Vector, ready sm90.Token) {
	to := w.overwrite(r, active, ready)
	if active == w.live {
		*to = *from
		w.compact(r)
		return
	}
	for l := range active.All() {
		to[l] = from[l]
	}
}

func (w *warp) setValue(r reg, active lanes, from *value, ready sm90.Token) {
	if from.spread() {
		w.setVector(r, active, from.vector, ready)
	} else {
		w.setAffine(r, active, from.base, from.stride, ready)
	}
}

// setEach computes a register one lane at a time.
func (w *warp) setEach(r reg, active lanes, ready sm90.Token, f func(lane int) uint64) {
	var result alu.Vector
	for l := range active.All() {
		result[l] = f(l)
	}
	w.setVector(r, active, &result, ready)
}

// alike gives the first of some lanes together with all that have the same values in the registers.
func (w *warp) alike(rest lanes, regs []reg) lanes {
	first := rest.First()
	for _, r := range regs {
		if v := w.get(r); !v.uniform() {
			for l := range rest.All() {
				if v.at(l) != v.at(first) {
					rest &^= 1 << l
				}
			}
		}
	}
	return rest
}

// eachAlike splits lanes into those with the same sources, and calls f with each set and its first lane.
func (w *warp) eachAlike(in *instr, active lanes, f func(set lanes, lane int)) {
	for active != 0 {
		set := w.alike(active, in.src)
		active &^= set
		f(set, set.First())
	}
}

// arg is source i of an instruction in one lane.
func (w *warp) arg(in *instr, i, lane int) uint64 { return w.get(in.src[i]).at(lane) }

func lastLane(set lanes) int { return bits.Len32(uint32(set)) - 1 }

// element is how a load or store lays one register out in memory.
type element struct {
	bytes  int
	signed bool
}

func (e element) read(b []byte) uint64 {
	var x uint64
	switch e.bytes {
	case 1:
		x = uint64(b[0])
	case 2:
		x = uint64(binary.LittleEndian.Uint16(b))
	case 4:
		x = uint64(binary.LittleEndian.Uint32(b))
	default:
		return binary.LittleEndian.Uint64(b)
	}
	return e.extend(x)
}

// extend takes the element's bits of x, and extends them to 64.
func (e element) extend(x uint64) uint64 {
	spare := uint(64-8*e.bytes) % 64
	if e.signed {
		return uint64(int64(x<<spare) >> spare)
	}
	return x << spare >> spare
}

func (e element) write(b []byte, x uint64) {
	switch e.bytes {
	case 1:
		b[0] = byte(x)
	case 2:
		binary.LittleEndian.PutUint16(b, uint16(x))
	case 4:
		binary.LittleEndian.PutUint32(b, uint32(x))
	default:
		binary.LittleEndian.PutUint64(b, x)
	}
}

// unpack fills registers from data in the machine's form: lane after lane, and in each the registers in turn.
func (w *warp) unpack(regs []reg, e element, active lanes, data []byte, ready sm90.Token) {
	width := len(regs) * e.bytes
	for i, r := range regs {
		to, from := w.overwrite(r, active, ready), data[i*e.bytes:]
		if active == smem.AllLanes && e == (element{bytes: 4}) {
			unpackWords(to, from, width)
			continue
		}
		for l := range active.All() {
			to[l] = e.read(from[l*width:])
		}
	}
}

// pack is the reverse of unpack.
func (w *warp) pack(data []byte, regs []reg, e element, active lanes) {
	width := len(regs) * e.bytes
	for i, r := range regs {
		from, to := w.get(r).lanes(&w.p.scratch[0]), data[i*e.bytes:]
		if active == smem.AllLanes && e.bytes == 4 {
			packWords(to, from, width)
			continue
		}
		for l := range active.All() {
			e.write(to[l*width:], from[l])
		}
	}
}

// unpackWords reads a 32-bit word for each lane, pitch bytes apart.
func unpackWords(to *alu.Vector, from []byte, pitch int) {
	if pitch == 4 {
		dense := (*[4 * sm90.WarpSize]byte)(from)
		for l := 0; l <= len(to)-2; l += 2 {
			pair := binary.LittleEndian.Uint64(dense[4*l : 4*l+8])
			to[l], to[l+1] = uint64(uint32(pair)), pair>>32
		}
		return
	}
	for l := range to {
		to[l] = uint64(binary.LittleEndian.Uint32(from[l*pitch : l*pitch+4]))
	}
}

// packWords is the reverse of unpackWords.
func packWords(to []byte, from *alu.Vector, pitch int) {
	if pitch == 4 {
		dense := (*[4 * sm90.WarpSize]byte)(to)
		for l := 0; l <= len(from)-2; l += 2 {
			binary.LittleEndian.PutUint64(dense[4*l:4*l+8], uint64(uint32(from[l]))|from[l+1]<<32)
		}
		return
	}
	for l, x := range from {
		binary.LittleEndian.PutUint32(to[l*pitch:l*pitch+4], uint32(x))
	}
}
