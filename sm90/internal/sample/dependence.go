package sample

import "github.com/hopsim/hopsim/sm90/gmem"

// Written is the buffers that a launch has written while its MMAs compute nothing. Their contents may be wrong, so no
// branch or address may depend on them. The zero value is empty.
type Written struct {
	buffers map[*gmem.Buffer]bool
	last    *gmem.Buffer
}

// Add notes a write to a buffer.
func (w *Written) Add(b *gmem.Buffer) {
	if b == w.last {
		return
	}
	if w.buffers == nil {
		w.buffers = map[*gmem.Buffer]bool{}
	}
	w.buffers[b], w.last = true, b
}

// Has reports whether a buffer has been written.
func (w *Written) Has(b *gmem.Buffer) bool { return w.buffers[b] }
