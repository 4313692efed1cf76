package gmem

import "slices"

// Snapshot returns a function that gives the present buffers their present contents again.
// No buffer may be freed meanwhile. It copies only the pages that exist. Slices from Buffer.From do not outlive a call of that function.
func (m *Memory) Snapshot() (restore func()) {
	copyPages := func(pages [][]byte) [][]byte {
		pages = slices.Clone(pages)
		for i, page := range pages {
			pages[i] = slices.Clone(page)
		}
		return pages
	}
	buffers, made, touched := slices.Clone(m.buffers), slices.Clone(m.made), m.touched
	saved, generated := make([][][]byte, len(buffers)), make([][]uint32, len(buffers))
	for i, b := range buffers {
		saved[i], generated[i] = copyPages(b.pages), slices.Clone(b.generated)
	}
	return func() {
		for i, b := range buffers {
			b.pages = copyPages(saved[i])
			copy(b.generated, generated[i])
		}
		m.made, m.touched = slices.Clone(made), touched
	}
}
