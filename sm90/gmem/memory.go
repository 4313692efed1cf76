// Package gmem models global memory: its bytes, and the time it takes to reach them through L1, the two L2
// partitions and HBM. Data lives once, in Memory; the caches hold tags only.
//
// Users call Memory, which sm90.Device gives them, to allocate buffers and read them. The rest is the machine's own.
package gmem

import "iter"

// Limits on a Memory.
const (
	// MaxDeclaredBytes bounds all buffers together. Bytes that are never touched cost nothing.
	MaxDeclaredBytes = 256 << 30
	// MaxTouchedBytes is the size of the pages for which hopsim's default budget of memory has room.
	MaxTouchedBytes = 16 << 30
)

const (
	pageShift = 16
	pageBytes = 1 << pageShift
)

// Fill writes the first contents of the bytes at offset in a buffer. Until Memory.TakePages it must be a pure function
// of its arguments, and Buffer.Peek may call it from several goroutines.
// The offset is a multiple of 16, dst lies within one page, and it starts out zero.
type Fill func(dst []byte, offset int64)

// Buffer is one allocation.
type Buffer struct {
	Name    string
	Address uint64
	Bytes   int64

	memory *Memory
	fill   Fill
	pages  [][]byte
	// generated counts the bytes of each untouched page that Read has had filled in.
	generated []uint32
}

// Memory is a 64-bit address space whose pages come into being on first touch. The zero value is empty.
type Memory struct {
	// Base is where Alloc's addresses begin. It is rounded down to a multiple of 512 GiB, and 0 means 0x7f00_0000_0000.
	Base uint64

	buffers  []*Buffer // by address
	recent   [2]*Buffer
	next     uint64 // the end of the last buffer that Alloc placed
	declared int64
	touched  int64
	made     []pageOf // the pages that exist
	supply   pageSupply
}

type pageOf struct {
	buffer *Buffer
	index  int64
}

// Page is 64 KiB of a buffer, or what is left at its end.
type Page struct {
	Buffer *Buffer
	Offset int64
	Bytes  []byte
}

// TakePages takes away every page that exists, and gives it to the caller. The next access asks the buffer's Fill
// again. It is for a host that keeps the contents itself between launches, and whose Fill then gives the new ones.
func (m *Memory) TakePages() iter.Seq[Page] {
	return func(yield func(Page) bool) {
		for len(m.made) > 0 {
			b, index := m.made[0].buffer, m.made[0].index
			m.made = m.made[1:]
			page := Page{Buffer: b, Offset: index << pageShift, Bytes: b.pages[index]}
			b.pages[index] = nil
			m.touched -= int64(len(page.Bytes))
			if !yield(page) {
				return
			}
		}
	}
}

// TouchedBytes is the size of the pages that exist.
func (m *Memory) TouchedBytes() int64 { return m.touched }

// Holds reports whether all of the bytes lie in the buffer.
func (b *Buffer) Holds(address uint64, bytes int) bool {
	offset := address - b.Address
	return offset < uint64(b.Bytes) && offset+uint64(bytes) <= uint64(b.Bytes)
}

// From gives the live bytes from an offset in the buffer to the end of its 64 KiB page.
func (b *Buffer) From(offset int64) []byte {
	page := b.pages[offset>>pageShift]
	if page == nil {
		page = b.touch(offset >> pageShift)
	}
	return page[offset&(pageBytes-1):]
}

func (b *Buffer) touch(index int64) []byte {
	page := b.memory.supply.take(int(min(pageBytes, b.Bytes-index<<pageShift)))
	if b.fill != nil {
		b.fill(page, index<<pageShift)
	}
	b.pages[index] = page
	b.memory.touched += int64(len(page))
	b.memory.made = append(b.memory.made, pageOf{b, index})
	return page
}

// Read copies bytes out of the buffer. The range must lie inside it.
func (b *Buffer) Read(dst []byte, offset int64) {
	for len(dst) > 0 {
		n := min(len(dst), pageBytes-int(offset&(pageBytes-1)))
		if !b.generate(dst[:n], offset) {
			copy(dst, b.From(offset))
		}
		dst, offset = dst[n:], offset+int64(n)
	}
}

// generate fills in bytes of an untouched page without making the page, which costs the host more than a few
// passes of the fill do. It declines once the page has been read that often.
func (b *Buffer) generate(dst []byte, offset int64) bool {
	const passes, callBytes = 4, 64
	index := offset >> pageShift
	if b.pages[index] != nil || (offset|int64(len(dst)))%16 != 0 || b.generated[index] >= passes*pageBytes {
		return false
	}
	b.generated[index] += uint32(max(len(dst), callBytes))
	clear(dst)
	if b.fill != nil {
		b.fill(dst, offset)
	}
	return true
}

// Peek is Read for a buffer that nothing is changing. It makes no pages, and several goroutines may call it at once.
func (b *Buffer) Peek(dst []byte, offset int64) {
	const unit = 16
	for len(dst) > 0 {
		within := int(offset & (pageBytes - 1))
		n := min(len(dst), pageBytes-within)
		switch page := b.pages[offset>>pageShift]; {
		case page != nil:
			copy(dst, page[within:])
		case b.fill == nil:
			clear(dst[:n])
		case within%unit == 0 && n >= unit:
			n -= n % unit
			clear(dst[:n])
			b.fill(dst[:n], offset)
		default:
			start := offset - offset%unit
			whole := make([]byte, min(unit, b.Bytes-start))
			b.fill(whole, start)
			n = copy(dst, whole[offset-start:])
		}
		dst, offset = dst[n:], offset+int64(n)
	}
}

// Write copies bytes into the buffer. The range must lie inside it.
func (b *Buffer) Write(offset int64, src []byte) {
	for len(src) > 0 {
		n := copy(b.From(offset), src)
		src, offset = src[n:], offset+int64(n)
	}
}
