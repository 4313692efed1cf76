package executor

import (
	"hash/crc32"

	"github.com/hopsim/hopsim/internal/spin"
	"github.com/hopsim/hopsim/internal/undefined"
	"github.com/hopsim/hopsim/sm90"
)

// pageBytes is what a localPage has for each lane. An aligned access lies in one page.
const pageBytes = 64

// localPage is the same addresses of local memory in all lanes of a warp.
type localPage [sm90.WarpSize][pageBytes]byte

// localPages is the pages of a launch. They pass from warps that have ended to later ones.
type localPages struct {
	free     []*localPage
	progress *spin.Progress
}

func (s *localPages) take() *localPage {
	n := len(s.free)
	if n == 0 {
		s.progress.Work += workOfPage
		return new(localPage)
	}
	page := s.free[n-1]
	s.free, *page = s.free[:n-1], localPage{}
	return page
}

// localMemory is the bytes in the local memory of a warp's threads. A page comes into being when it is first touched.
type localMemory struct {
	frameBytes int
	supply     *localPages
	pages      map[uint32]*localPage
	// recent is the page that was touched last, which has the index recentIndex, or nil.
	recent      *localPage
	recentIndex uint32
	// undefined has the bytes that were given undefined bits. Those that were never written count as defined.
	undefined map[localByte]undefined.Byte
	// calls holds each thread's recursive calls. Each has a frame of its own, above the first.
	calls [sm90.WarpSize][]recursiveCall
}

type localByte struct {
	lane    int
	address uint32
}

// locals gives the warp's local memory, which most warps never need.
func (w *warp) locals() *localMemory {
	if w.local == nil {
		w.local = &localMemory{
			frameBytes: w.p.ir.FrameBytes, supply: &w.p.localPages, pages: map[uint32]*localPage{}, undefined: map[localByte]undefined.Byte{},
		}
	}
	return w.local
}

func (m *localMemory) reset() {
	for _, page := range m.pages {
		m.supply.free = append(m.supply.free, page)
	}
	clear(m.pages)
	clear(m.undefined)
	m.recent = nil
	for l := range m.calls {
		m.calls[l] = m.calls[l][:0]
	}
}

// frameBase is the local address of a thread's innermost frame.
func (m *localMemory) frameBase(lane int) uint64 { return uint64(len(m.calls[lane]) * m.frameBytes) }

// at gives bytes of a thread's local memory, or nil if they lie outside its frames. It gives fewer if they are not aligned
// and run past the end of a page.
func (m *localMemory) at(lane int, address uint64, bytes int) []byte {
	from := int(uint32(address))
	if from+bytes > int(m.frameBase(lane))+m.frameBytes {
		return nil
	}
	if index := uint32(from / pageBytes); m.recent == nil || index != m.recentIndex {
		m.recent, m.recentIndex = m.pages[index], index
		if m.recent == nil {
			m.recent = m.supply.take()
			m.pages[index] = m.recent
		}
	}
	return m.recent[lane][from%pageBytes : min(from%pageBytes+bytes, pageBytes)]
}

func (m *localMemory) copy(lane int, to, from uint64, bytes int64) {
	for i := range uint64(bytes) {
		copy(m.at(lane, to+i, 1), m.at(lane, from+i, 1))
		if len(m.undefined) > 0 {
			m.describe(localByte{lane, uint32(to + i)}, m.undefined[localByte{lane, uint32(from + i)}])
		}
	}
}

// checksum covers the bytes of some lanes. It does not depend on the order in which the pages are visited.
func (m *localMemory) checksum(set lanes) (sum uint32) {
	for index, page := range m.pages {
		ofPage := index
		for l := range set.All() {
			ofPage = crc32.Update(ofPage, crc32.IEEETable, page[l][:])
		}
		sum += ofPage
	}
	return sum
}

func (m *localMemory) describe(at localByte, b undefined.Byte) {
	if b.Bits == 0 {
		delete(m.undefined, at)
	} else {
		m.undefined[at] = b
	}
}

// follow passes undefined bits between the data of a lane's access and its local memory.
func (m *localMemory) follow(t *undefined.Tracker, store bool, lane int, address uint64, bytes int) {
	if len(m.undefined) == 0 && !t.Stored.Lanes.Has(lane) {
		return
	}
	stored := t.Stored.Lane(lane)
	for i := range bytes {
		if at := (localByte{lane, uint32(address) + uint32(i)}); store {
			m.describe(at, stored[i])
		} else {
			t.Loaded.Set(lane, i, m.undefined[at])
		}
	}
}
