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

// CloseWindow adds a window's counts to s, once for itself and once for each of some repeats. Cycles waited on barriers
// were not counted aside, so share says how much of them falls to the window.
func (s *Set) CloseWindow(w *Window, repeats int64, share float64) {
	times := func(n int64) func(int64) int64 {
		// Scale takes the gain for counted already.
		return func(gain int64) int64 { return gain + n*gain }
	}
	Scale(&s.Bytes, Bytes{}, w.Bytes, times(1+repeats))
	for i := range w.sites {
		site := &w.sites[i]
		s.sites[i].add(site)
		if repeats > 0 && (site.Instructions > 0 || site.StallCycles > 0) {
			Scale(&s.sites[i], SiteCounts{}, *site, times(repeats))
		}
	}
	for from, row := range w.sentBytes {
		for to, bytes := range row {
			s.countSent(from, to, (1+repeats)*bytes)
		}
	}
	for offset, was := range w.waited {
		b := s.barriers[offset]
		b.WaitCycles += sim.Cycles(float64(b.WaitCycles-was)*share) * sim.Cycles(repeats)
	}
}
