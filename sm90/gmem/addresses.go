package gmem

import (
	"cmp"
	"fmt"
	"slices"
	"sort"
)

const (
	// baseAddress looks like a device pointer, so that a truncated one is out of bounds.
	baseAddress = 0x7f00_0000_0000
	// windowBytes is the span in which the caches tell all lines apart.
	windowBytes = 512 << 30

	// Buffers start on 2 MiB boundaries with at least that much between them, as large allocations do.
	gapBytes = 2 << 20
	// Once there are crowdedBuffers, new ones lie closer, so that addresses do not run out before memory does.
	crowdedBuffers  = 4096
	crowdedGapBytes = 4096
	// Alloc moves through at least quarantineBytes of addresses before it gives a freed one again,
	// so that a stale pointer misses.
	quarantineBytes = 64 << 30
)

// Alloc declares a buffer. A nil fill leaves it zero.
func (m *Memory) Alloc(name string, bytes int64, fill Fill) (*Buffer, error) {
	if bytes < 0 || bytes > MaxDeclaredBytes-m.declared {
		return nil, tooLarge(name, bytes)
	}
	base := cmp.Or(m.Base, baseAddress) / windowBytes * windowBytes
	address := m.findRoom(max(m.next, base), bytes)
	if address+uint64(bytes)-base > quarantineBytes+2*uint64(m.declared+bytes) {
		address = m.findRoom(base, bytes)
	}
	if address+uint64(bytes)-base > windowBytes {
		return nil, tooLarge(name, bytes)
	}
	m.next = address + uint64(bytes)
	return m.add(name, address, bytes, fill), nil
}

// AllocAt is Alloc at a chosen address, which must be a multiple of 256.
func (m *Memory) AllocAt(name string, address uint64, bytes int64, fill Fill) (*Buffer, error) {
	if bytes < 0 || bytes > MaxDeclaredBytes-m.declared {
		return nil, tooLarge(name, bytes)
	}
	if address == 0 || address%256 != 0 || address >= 1<<57 {
		return nil, fmt.Errorf("buffer %s cannot lie at %#x: an address is a multiple of 256, above 0 and below 2^57", name, address)
	}
	if i := m.firstAbove(address+uint64(max(bytes, 1))-1) - 1; i >= 0 {
		if other := m.buffers[i]; other.Address == address || other.end() > address {
			return nil, fmt.Errorf("buffer %s at %#x overlaps %s, which has %d bytes at %#x", name, address, other.Name, other.Bytes, other.Address)
		}
	}
	return m.add(name, address, bytes, fill), nil
}

// Free ends a buffer, which must not be used again. An access to its addresses is then out of bounds.
func (m *Memory) Free(b *Buffer) {
	i := m.firstAbove(b.Address) - 1
	if i < 0 || m.buffers[i] != b {
		return
	}
	m.buffers = slices.Delete(m.buffers, i, i+1)
	m.recent = [2]*Buffer{}
	m.declared -= b.Bytes
	m.made = slices.DeleteFunc(m.made, func(p pageOf) bool { return p.buffer == b })
	for _, page := range b.pages {
		m.touched -= int64(len(page))
	}
	clear(b.pages)
}

func tooLarge(name string, bytes int64) error {
	return fmt.Errorf("buffer %s of %d bytes takes global memory past the limit of %d GiB", name, bytes, MaxDeclaredBytes>>30)
}

// findRoom gives the first address past from at which a buffer has a gap on either side.
func (m *Memory) findRoom(from uint64, bytes int64) uint64 {
	gap := uint64(gapBytes)
	if len(m.buffers) >= crowdedBuffers {
		gap = crowdedGapBytes
	}
	past := func(end uint64) uint64 { return (end + 2*gap - 1) / gap * gap }
	address := past(from)
	for _, b := range m.buffers[max(m.firstAbove(from)-1, 0):] {
		if b.Address >= address+uint64(bytes)+gap {
			break
		}
		address = max(address, past(b.end()))
	}
	return address
}

func (m *Memory) add(name string, address uint64, bytes int64, fill Fill) *Buffer {
	pages := (bytes + pageBytes - 1) >> pageShift
	b := &Buffer{
		Name: name, Address: address, Bytes: bytes, memory: m, fill: fill,
		pages: make([][]byte, pages), generated: make([]uint32, pages),
	}
	m.buffers = slices.Insert(m.buffers, m.firstAbove(address), b)
	m.declared += bytes
	return b
}

// firstAbove is the index of the first buffer that starts after an address.
func (m *Memory) firstAbove(address uint64) int {
	return sort.Search(len(m.buffers), func(i int) bool { return m.buffers[i].Address > address })
}

func (b *Buffer) end() uint64 { return b.Address + uint64(b.Bytes) }

// Find gives the buffer that holds all of the bytes, or nil.
func (m *Memory) Find(address uint64, bytes int) *Buffer {
	for _, b := range m.recent {
		if b != nil && b.Holds(address, bytes) {
			return b
		}
	}
	b := m.Nearest(address)
	if b == nil || !b.Holds(address, bytes) {
		return nil
	}
	m.recent = [2]*Buffer{b, m.recent[0]}
	return b
}

// Nearest gives the buffer closest to an address, or nil if there is none.
func (m *Memory) Nearest(address uint64) *Buffer {
	above := m.firstAbove(address)
	switch {
	case len(m.buffers) == 0:
		return nil
	case above == 0:
		return m.buffers[0]
	}
	below := m.buffers[above-1]
	end := below.end()
	if above < len(m.buffers) && address >= end && m.buffers[above].Address-address < address-end {
		return m.buffers[above]
	}
	return below
}

// Buffers lists the buffers by address.
func (m *Memory) Buffers() []*Buffer { return m.buffers }
