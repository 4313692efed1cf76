package sm90

import "github.com/hopsim/hopsim/internal/hostcache"

// fetcher is a Stepper that can have the host fetch its state. Fetching the struct comes first, since the rest is found through it.
type fetcher interface {
	FetchStruct()
	FetchState()
}

// fetchAhead has the host fetch the state of the warps that run in this cycle, so that their cache misses overlap.
// Each pass follows the pointers that the one before it fetched.
func (m *machine) fetchAhead() {
	m.due = m.due[:0]
	for e := range m.queue.Due() {
		if w, isWarp := e.(*Warp); isWarp {
			hostcache.Fetch(w)
			m.due = append(m.due, w)
		}
	}
	for _, w := range m.due {
		if code, ok := w.code.(fetcher); ok {
			code.FetchStruct()
		}
	}
	for _, w := range m.due {
		if code, ok := w.code.(fetcher); ok {
			code.FetchState()
		}
	}
}
