package counters

import "github.com/hopsim/hopsim/sim"

// Window counts some iterations aside, so that they can stand for others.
type Window struct {
	// Set shares the ledgers of the barriers with the launch's, and otherwise starts at zero.
	Set
	// waited has each barrier's WaitCycles at the start.
	waited map[uint32]sim.Cycles
}

// OpenWindow returns counters that can take the place of s for a while.
func (s *Set) OpenWindow() Window {
	w := Window{Set: New(s.names), waited: map[uint32]sim.Cycles{}}
	w.barriers = s.barriers
	for offset, b := range s.barriers {
		w.waited[offset] = b.WaitCycles
	}
	return w
}

// CloseWindow adds a window's counts to s, and returns them as counters of their own. Cycles waited on barriers were not
// counted aside, so share says how much of them falls to the window.
func (s *Set) CloseWindow(w *Window, share float64) Set {
	Scale(&s.Bytes, Bytes{}, w.Bytes, func(gain int64) int64 { return 2 * gain })
	for i := range w.sites {
		s.sites[i].add(&w.sites[i])
	}
	for from, row := range w.sentBytes {
		for to, bytes := range row {
			s.countSent(from, to, bytes)
		}
	}
	own := w.Set
	own.barriers = map[uint32]*BarrierCounts{}
	for offset, b := range s.barriers {
		own.barriers[offset] = &BarrierCounts{WaitCycles: sim.Cycles(float64(b.WaitCycles-w.waited[offset]) * share)}
	}
	return own
}

// Repeat adds what weigh makes of each count that CloseWindow has returned.
func (s *Set) Repeat(window *Set, weigh func(count int64) int64) {
	// Scale takes the gain for counted already.
	s.Scale(new(Set), window, func(gain int64) int64 { return gain + weigh(gain) })
}
