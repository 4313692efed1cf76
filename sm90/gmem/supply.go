package gmem

import "os"

const (
	slabBytes = 32 * pageBytes
	// slabsAhead is how many slabs are being made at once.
	slabsAhead = 2
)

// pageSupply hands out zeroed pages. Once a run has shown that it needs many, another core takes the host's
// page faults ahead of their use.
type pageSupply struct {
	// sparse is set while little of each page will be used, so that the host should back only that.
	sparse bool
	taken  int
	slab   []byte
	ready  chan []byte
}

// ExpectSparse says whether only a little of each new page will be used. It changes the host's cost, and no result.
func (m *Memory) ExpectSparse(sparse bool) { m.supply.sparse = sparse }

func (s *pageSupply) take(bytes int) []byte {
	s.taken += bytes
	if s.sparse || s.taken < slabBytes || bytes < pageBytes {
		return make([]byte, bytes)
	}
	if s.ready == nil {
		s.ready = make(chan []byte, slabsAhead)
		for range slabsAhead {
			go makeSlab(s.ready)
		}
	}
	if len(s.slab) == 0 {
		s.slab = <-s.ready
		go makeSlab(s.ready)
	}
	page := s.slab[:pageBytes:pageBytes]
	s.slab = s.slab[pageBytes:]
	return page
}

func makeSlab(ready chan<- []byte) {
	slab := make([]byte, slabBytes)
	for i := 0; i < len(slab); i += os.Getpagesize() {
		slab[i] = 0
	}
	ready <- slab
}
