package undefined

import "github.com/hopsim/hopsim/smem"

// MaxWidthBytes is the most that one lane accesses at once.
const MaxWidthBytes = 16

// Byte says which bits of a byte are undefined. Origin is nil if none is.
type Byte struct {
	Bits   uint8
	Origin *Origin
}

// Bytes describes the data of one lane's access.
type Bytes [MaxWidthBytes]Byte

// Origin gives that of the undefined bytes, or nil if there are none.
func (b *Bytes) Origin() (o *Origin) {
	for i := range b {
		o = Either(o, b[i].Origin)
	}
	return o
}

// Data describes the data of a warp's access. The zero value is all defined.
type Data struct {
	// Lanes is those that have undefined bits.
	Lanes smem.Lanes
	bytes [32]Bytes
}

// Lane gives the bytes of one lane.
func (d *Data) Lane(lane int) Bytes {
	if !d.Lanes.Has(lane) {
		return Bytes{}
	}
	return d.bytes[lane]
}

// Set describes one byte of a lane that has been defined so far.
func (d *Data) Set(lane, offset int, b Byte) {
	if b.Bits == 0 {
		return
	}
	if !d.Lanes.Has(lane) {
		d.Lanes, d.bytes[lane] = d.Lanes|1<<lane, Bytes{}
	}
	d.bytes[lane][offset] = b
}

// SetLane is Set for all bytes of a lane.
func (d *Data) SetLane(lane int, bytes Bytes) {
	for offset, b := range bytes {
		d.Set(lane, offset, b)
	}
}
