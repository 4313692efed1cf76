package unwritten

import (
	"github.com/hopsim/hopsim/internal/undefined"
	"github.com/hopsim/hopsim/smem"
)

const (
	// blockBytes is the shared memory that one word of a bitmap covers. No lane's access crosses a block.
	blockBytes = 64
	wordBytes  = 4
	// pageBytes is the unit in which memory is remembered to be wholly defined.
	pageBytes = 1024
)

// shared says which bits of one CTA's shared memory are undefined.
type shared struct {
	// suspect has a bit for each byte that nothing has written, or that was given undefined bits.
	suspect []uint64
	// stored has the blocks of the second kind. A suspect byte with no bits here is of the first.
	stored map[uint32]*block
	// clean marks pages that are known to have no suspect byte. The stages of a pipeline soon all are.
	clean []bool
	// column is what the last strided access found. Those that follow mostly lie a few bytes on.
	column column
}

// column is a block's worth of bytes for each lane, evenly spaced. Defined has a bit for each of those bytes that is known
// to be defined in all lanes.
type column struct {
	base    uint32
	stride  int32
	defined uint64
}

// block is the undefined bits that were stored in some bytes, and their origin for each word.
type block struct {
	bits    [blockBytes]uint8
	origins [blockBytes / wordBytes]*undefined.Origin
}

func (m *shared) begin(bytes int) {
	if m.suspect == nil {
		m.suspect, m.stored = make([]uint64, bytes/blockBytes+2), map[uint32]*block{}
		m.clean = make([]bool, bytes/pageBytes+1)
	}
	for i := range m.suspect {
		m.suspect[i] = ^uint64(0)
	}
	clear(m.stored)
	clear(m.clean)
	m.column.defined = 0
}

// inBlock gives the bits of those of some bytes that lie in the block of the first.
func inBlock(offset, bytes uint32) uint64 { return (uint64(1)<<bytes - 1) << (offset % blockBytes) }

func nextBlock(offset uint32) uint32 { return offset&^(blockBytes-1) + blockBytes }

// isSuspect reports whether any of some bytes may be undefined.
func (m *shared) isSuspect(offset, bytes uint32) bool {
	for end := offset + bytes; offset < end; offset = nextBlock(offset) {
		if m.suspect[offset/blockBytes]&inBlock(offset, end-offset) != 0 {
			return true
		}
	}
	return false
}

// pagesAreClean reports whether no byte is suspect in the pages that some bytes touch.
func (m *shared) pagesAreClean(offset, end uint32) bool {
	for page := offset / pageBytes; page*pageBytes < end; page++ {
		if !m.clean[page] && m.isSuspect(page*pageBytes, min(pageBytes, uint32(len(m.suspect))*blockBytes-page*pageBytes)) {
			return false
		}
		m.clean[page] = true
	}
	return true
}

// define makes some bytes defined.
func (m *shared) define(offset, bytes uint32) {
	for end := offset + bytes; offset < end; offset = nextBlock(offset) {
		m.suspect[offset/blockBytes] &^= inBlock(offset, end-offset)
	}
}

// anyStrided is isSuspect for a whole warp's evenly spaced accesses.
func (m *shared) anyStrided(base uint32, stride int32, widthBytes uint32) bool {
	c, wanted := &m.column, inBlock(0, widthBytes)
	// A shift by a block or more gives 0.
	if stride == c.stride && wanted&^(c.defined>>(base-c.base)) == 0 {
		return false
	}
	var found uint64
	for lane, offset := 0, base; lane < smem.AllLanes.Count(); lane, offset = lane+1, offset+uint32(stride) {
		two, within := (*[2]uint64)(m.suspect[offset/blockBytes:]), offset%blockBytes
		found |= two[0]>>within | two[1]<<1<<(blockBytes-1-within)
	}
	*c = column{base, stride, ^found}
	return found&wanted != 0
}

// at describes a byte. It is unwritten, or else has the undefined bits that were stored in it, if any.
func (m *shared) at(offset uint32) (b undefined.Byte, unwritten bool) {
	if !m.isSuspect(offset, 1) {
		return b, false
	}
	stored, i := m.stored[offset/blockBytes], offset%blockBytes
	if stored == nil || stored.bits[i] == 0 {
		return b, true
	}
	return undefined.Byte{Bits: stored.bits[i], Origin: stored.origins[i/wordBytes]}, false
}

// write stores some bytes, which lie in one block.
func (m *shared) write(offset uint32, data []undefined.Byte) {
	m.define(offset, uint32(len(data)))
	for i, b := range data {
		if b.Bits == 0 {
			continue
		}
		at := offset + uint32(i)
		stored := m.stored[at/blockBytes]
		if stored == nil {
			stored = new(block)
			m.stored[at/blockBytes] = stored
		}
		stored.bits[at%blockBytes], stored.origins[at%blockBytes/wordBytes] = b.Bits, b.Origin
		m.suspect[at/blockBytes] |= inBlock(at, 1)
		m.clean[at/pageBytes], m.column.defined = false, 0
	}
}
