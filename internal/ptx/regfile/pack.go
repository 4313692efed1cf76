package regfile

import (
	"encoding/binary"

	"github.com/hopsim/hopsim/internal/hostvector"
	"github.com/hopsim/hopsim/internal/ptx/alu"
	"github.com/hopsim/hopsim/internal/ptx/ir"
	"github.com/hopsim/hopsim/smem"
)

// Unpack fills registers from data in the form that the machine takes: lane after lane, and in each the registers in turn.
func (f *File) Unpack(regs []ir.Reg, e ir.Element, active Lanes, data []byte) {
	if active == smem.AllLanes && len(regs) == 4 && e == (ir.Element{Bytes: 4}) {
		unpackQuads(f.Overwrite(regs[0], active), f.Overwrite(regs[1], active), f.Overwrite(regs[2], active), f.Overwrite(regs[3], active), data)
		return
	}
	width := len(regs) * e.Bytes
	for i, r := range regs {
		to, from := f.Overwrite(r, active), data[i*e.Bytes:]
		if active == smem.AllLanes && e == (ir.Element{Bytes: 4}) {
			unpackWords(to, from, width)
			continue
		}
		for l := range active.All() {
			to[l] = e.Read(from[l*width:])
		}
	}
}

// UnpackAlike is Unpack for data that is the same in all of the lanes.
func (f *File) UnpackAlike(regs []ir.Reg, e ir.Element, active Lanes, data []byte) {
	first := data[active.First()*len(regs)*e.Bytes:]
	for i, r := range regs {
		f.SetAffine(r, active, e.Read(first[i*e.Bytes:]), 0)
	}
}

// Pack is the reverse of Unpack.
func (f *File) Pack(data []byte, regs []ir.Reg, e ir.Element, active Lanes) {
	width := len(regs) * e.Bytes
	for i, r := range regs {
		from, to := f.Get(r).Lanes(&f.pool.sources[0]), data[i*e.Bytes:]
		if active == smem.AllLanes && e.Bytes == 4 {
			packWords(to, from, width)
			continue
		}
		for l := range active.All() {
			e.Write(to[l*width:], from[l])
		}
	}
}

// unpackWords reads a 32-bit word for each lane, pitch bytes apart.
func unpackWords(to *alu.Vector, from []byte, pitch int) {
	if pitch == 4 {
		hostvector.Widen((*[warpSize]uint64)(to), (*hostvector.Words)(from))
		return
	}
	for l := range to {
		to[l] = uint64(binary.LittleEndian.Uint32(from[l*pitch : l*pitch+4]))
	}
}

// unpackQuads reads four 32-bit words for each lane, as the widest loads bring them.
func unpackQuads(a, b, c, d *alu.Vector, from []byte) {
	dense := (*[16 * warpSize]byte)(from)
	for l := range warpSize {
		low, high := binary.LittleEndian.Uint64(dense[16*l:16*l+8]), binary.LittleEndian.Uint64(dense[16*l+8:16*l+16])
		a[l], b[l], c[l], d[l] = uint64(uint32(low)), low>>32, uint64(uint32(high)), high>>32
	}
}

// packWords is the reverse of unpackWords.
func packWords(to []byte, from *alu.Vector, pitch int) {
	if pitch == 4 {
		hostvector.Narrow((*hostvector.Words)(to), (*[warpSize]uint64)(from))
		return
	}
	for l, x := range from {
		binary.LittleEndian.PutUint32(to[l*pitch:l*pitch+4], uint32(x))
	}
}
