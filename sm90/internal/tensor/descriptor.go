// Package tensor has the layouts and the arithmetic of the tensor cores. It has no clock, and is not for users.
//
// The layouts are those of the PTX ISA: "Shared Memory Matrix Layout" for descriptors, and the "Matrix Fragments"
// sections of mma and wgmma for registers.
package tensor

import (
	"slices"

	"github.com/hopsim/hopsim/smem"
)

// A wgmma reads its operands in chunks: 8 make a core matrix, and 2 core matrices hold all of K for 8 rows.
const (
	ChunkBytes = 16
	// RowBytes is the size of one row of a wgmma's operand, whatever its type.
	RowBytes = 2 * ChunkBytes

	coreRows = 8
	// addressMask is the reach of a descriptor.
	addressMask = 1<<18 - 1
)

// Descriptor says where a wgmma's operand lies in shared memory.
type Descriptor struct {
	Start, LeadingBytes, StrideBytes uint32
	Swizzle                          smem.Swizzle
	// BaseOffset is the 128-byte row at which the swizzle's pattern starts, within its period.
	BaseOffset uint32
	// MNMajor is set if a chunk runs along M or N, and not along K.
	MNMajor bool
}

// Decode reads a matrix descriptor. The instruction, not the descriptor, says which way the matrix lies.
func Decode(bits uint64, mnMajor bool) Descriptor {
	field := func(at int) uint32 { return uint32(bits>>at) << 4 & addressMask }
	swizzle := [...]smem.Swizzle{smem.SwizzleNone, smem.Swizzle128B, smem.Swizzle64B, smem.Swizzle32B}[bits>>62]
	return Descriptor{
		Start: field(0), LeadingBytes: field(16), StrideBytes: field(32),
		Swizzle: swizzle, BaseOffset: uint32(bits>>49) & (1<<swizzle - 1), MNMajor: mnMajor,
	}
}

// core is the address, before the swizzle, of the core matrix that holds one half of K for a group of 8 rows.
func (d *Descriptor) core(group, half uint32) uint32 {
	switch {
	case d.Swizzle == smem.SwizzleNone:
		return d.Start + group*d.StrideBytes + half*d.LeadingBytes
	case d.MNMajor:
		return d.Start + group&(1<<d.Swizzle-1)*ChunkBytes + group>>d.Swizzle*d.LeadingBytes + half*d.StrideBytes
	}
	return d.Start + group*d.StrideBytes + half*ChunkBytes
}

// AppendChunks appends the address of each chunk of an operand, a core matrix at a time.
func (d *Descriptor) AppendChunks(chunks []uint32, rows int) []uint32 {
	pitch, mask, shift := uint32(ChunkBytes)<<d.Swizzle, uint32(1<<d.Swizzle-1)<<4, d.BaseOffset<<7
	for i := range uint32(2 * rows / coreRows) {
		var core [coreRows]uint32
		address := d.core(i/2, i%2)
		for row := range core {
			core[row] = (address ^ (address-shift)>>3&mask) & addressMask
			address += pitch
		}
		chunks = append(chunks, core[:]...)
	}
	return chunks
}

// Footprint is the chunks of an operand, which lie from Start up to End. It never changes.
type Footprint struct {
	Chunks     []uint32
	Start, End uint32
	// Bitmap has a bit for each chunk of shared memory, from the last multiple of BitmapWordBytes up to Start on.
	Bitmap []uint64
}

// BitmapWordBytes is the shared memory that one word of a Bitmap covers.
const BitmapWordBytes = 64 * ChunkBytes

func newFootprint(chunks []uint32) *Footprint {
	f := &Footprint{Chunks: chunks, Start: slices.Min(chunks), End: slices.Max(chunks) + ChunkBytes}
	first := f.Start / BitmapWordBytes
	f.Bitmap = make([]uint64, (f.End-1)/BitmapWordBytes-first+1)
	for _, address := range chunks {
		f.Bitmap[address/BitmapWordBytes-first] |= 1 << (address / ChunkBytes % 64)
	}
	return f
}

// Footprints remembers footprints, since all CTAs of a kernel use the same few. The zero value is empty.
type Footprints struct{ known map[footprintKey]*Footprint }

type footprintKey struct{ place, form uint64 }

// Of gives the footprint of an operand with some rows.
func (f *Footprints) Of(d Descriptor, rows int) *Footprint {
	const mostKept = 4096
	key := footprintKey{
		place: uint64(d.Start) | uint64(d.LeadingBytes)<<20 | uint64(d.StrideBytes)<<40,
		form:  uint64(d.Swizzle) | uint64(d.BaseOffset)<<8 | uint64(rows)<<16,
	}
	if d.MNMajor {
		key.form |= 1 << 63
	}
	if footprint := f.known[key]; footprint != nil {
		return footprint
	}
	if f.known == nil || len(f.known) == mostKept {
		f.known = map[footprintKey]*Footprint{}
	}
	f.known[key] = newFootprint(d.AppendChunks(nil, rows))
	return f.known[key]
}
