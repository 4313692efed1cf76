package hazard

import "slices"

// Flag is a word of memory through which threads may synchronise.
type Flag struct {
	Shared bool
	// Rank is that of the CTA of a shared flag.
	Rank    uint8
	Address uint64
}

// Signal is the ordering of a strong store or an atomic, on each of some flags.
func (w *Warp) Signal(op Op, flags []Flag) {
	c := w.cluster
	if c.flags == nil {
		c.flags = map[Flag]*clock{}
	}
	var g gathering
	w.release(op, &g)
	// Flags that had the same clock before share one afterwards too.
	var before *clock
	after := &g.clock
	for _, f := range flags {
		if old := c.flags[f]; old != before {
			before, after = old, new(clock)
			after.join(&g.clock)
			if old != nil {
				after.join(old)
			}
		}
		c.flags[f] = after
	}
}

// Observe is the ordering of a strong load or an atomic, on each of some flags.
func (w *Warp) Observe(op Op, flags []Flag) {
	var last *clock
	for _, f := range flags {
		if c := w.cluster.flags[f]; c != nil && c != last {
			w.acquire(op, c)
			last = c
		}
	}
}

// flagUse reports whether an access that reads or writes could acquire anything, and whether it releases anything.
func (w *Warp) flagUse(op Op, reads, writes bool) (acquires, releases bool) {
	if !op.Strong {
		return false, false
	}
	return reads && len(w.cluster.flags) > 0, writes && (op.Release || w.fenceLanes&op.Lanes != 0)
}

// useFlags follows the ordering that a strong access passes through memory.
func (w *Warp) useFlags(op Op, flags []Flag, reads, releases bool) {
	if reads {
		w.Observe(op, flags)
	}
	if releases {
		w.Signal(op, flags)
	}
	// An atomic's lanes take turns, so those on one flag read what each other release, in an order that nobody knows.
	if reads && releases && anyRepeats(flags) {
		w.Observe(op, flags)
	}
}

func anyRepeats(flags []Flag) bool {
	for i, f := range flags {
		if slices.Contains(flags[:i], f) {
			return true
		}
	}
	return false
}
