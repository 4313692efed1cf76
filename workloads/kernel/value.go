package kernel

import (
	"encoding/binary"
	"math"

	"github.com/hopsim/hopsim/sm90"
)

const maxWidthBytes = 16

// Value is a register of every lane, up to 16 bytes wide. The zero value holds zeros and is ready.
// Reading it in Go is free; to wait for a load, pass the Value to Compute or to a store.
type Value struct {
	// ready is when the latest load into it is back. Only the warp that made that load waits for it, which is the
	// loader-th of its program. On a tape, ready is the number of a register instead.
	ready  sm90.Token
	loader int64
	// pitch is the bytes kept for each lane: the most that any use has needed. The rest are zero.
	pitch int
	bytes [sm90.WarpSize * maxWidthBytes]byte
}

// Lane is one lane's 16 bytes, to read or change.
func (v *Value) Lane(lane int) []byte {
	bytes, pitch := v.Lanes(maxWidthBytes)
	return bytes[lane*pitch:][:pitch:pitch]
}

// Lanes gives at least the first widthBytes, up to 16, of every lane, to read or change: lane l starts at l*pitch.
// It is quicker than Lane, and valid until the Value is next used.
func (v *Value) Lanes(widthBytes int) (bytes []byte, pitch int) {
	if widthBytes > v.pitch {
		v.widen(min(widthBytes, maxWidthBytes))
	}
	return v.bytes[:sm90.WarpSize*v.pitch], v.pitch
}

func (v *Value) widen(pitch int) {
	for l := sm90.WarpSize - 1; l >= 0 && v.pitch > 0; l-- {
		lane := v.bytes[l*pitch:][:pitch]
		clear(lane[copy(lane, v.bytes[l*v.pitch:][:v.pitch]):])
	}
	v.pitch = pitch
}

// Uint32 is a lane's first word.
func (v *Value) Uint32(lane int) uint32 {
	bytes, pitch := v.Lanes(4)
	return binary.LittleEndian.Uint32(bytes[lane*pitch:])
}

// SetUint32 sets a lane's first word.
func (v *Value) SetUint32(lane int, x uint32) {
	bytes, pitch := v.Lanes(4)
	binary.LittleEndian.PutUint32(bytes[lane*pitch:], x)
}

// Float32 is a lane's first word as a float.
func (v *Value) Float32(lane int) float32 { return math.Float32frombits(v.Uint32(lane)) }

// SetFloat32 sets a lane's first word.
func (v *Value) SetFloat32(lane int, x float32) { v.SetUint32(lane, math.Float32bits(x)) }

// fits makes room for an access, and reports whether the bytes are then in the machine's dense form for it.
// A bad width counts as fitting, since the machine rejects it before it moves anything.
func (v *Value) fits(r *Ref) bool {
	if uint(r.WidthBytes) > maxWidthBytes {
		return true
	}
	_, pitch := v.Lanes(r.ValueOffsetBytes + r.WidthBytes)
	return pitch == r.WidthBytes && r.ValueOffsetBytes == 0
}

// pack gives the data of a store in the machine's dense form, using scratch if it must.
func (v *Value) pack(scratch []byte, r *Ref, lanes sm90.Lanes) []byte {
	if v.fits(r) {
		return v.bytes[:]
	}
	for l := range lanes.All() {
		move(scratch[l*r.WidthBytes:], v.part(l, r))
	}
	return scratch
}

// unpack takes the data of a load that does not fit.
func (v *Value) unpack(data []byte, r *Ref, lanes sm90.Lanes) {
	for l := range lanes.All() {
		move(v.part(l, r), data[l*r.WidthBytes:][:r.WidthBytes])
	}
}

// part is the bytes of a lane that an access moves.
func (v *Value) part(lane int, r *Ref) []byte {
	return v.bytes[lane*v.pitch:][:v.pitch:v.pitch][r.ValueOffsetBytes:][:r.WidthBytes]
}

// move is copy, without the call for the commonest width.
func move(dst, src []byte) {
	if len(src) == 4 {
		*(*[4]byte)(dst) = [4]byte(src)
	} else {
		copy(dst, src)
	}
}
