package analysis

import (
	"cmp"
	"slices"

	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90"
)

// Call is a source line, reached through the inlined calls above it. Its costs include those of all that it calls.
type Call struct {
	sim.Frame
	StallCycles, Instructions, Conflicts int64
	// Calls has the costliest first.
	Calls []*Call
}

// Cost is stall cycles plus issue slots.
func (c *Call) Cost() int64 { return c.StallCycles + c.Instructions }

// CallTree sums the counters of each chain of calls. Its root stands for the whole kernel, and has no frame.
func CallTree(chains []sm90.SiteCounts) *Call {
	root := &Call{}
	for i := range chains {
		s, at := &chains[i], root
		frames := s.Chain
		if len(frames) == 0 {
			frames = []sim.Frame{{File: s.File, Line: s.Line}}
		}
		at.add(s)
		for _, f := range slices.Backward(frames) {
			at = at.callAt(f)
			at.add(s)
		}
	}
	root.sort()
	return root
}

func (c *Call) add(s *sm90.SiteCounts) {
	c.StallCycles += int64(s.StallCycles)
	c.Instructions += s.Instructions
	c.Conflicts += TotalShared(s.Shared).Conflicts
}

func (c *Call) callAt(f sim.Frame) *Call {
	i := slices.IndexFunc(c.Calls, func(inner *Call) bool { return inner.Frame == f })
	if i < 0 {
		i, c.Calls = len(c.Calls), append(c.Calls, &Call{Frame: f})
	}
	return c.Calls[i]
}

func (c *Call) sort() {
	slices.SortStableFunc(c.Calls, func(a, b *Call) int { return cmp.Compare(b.Cost(), a.Cost()) })
	for _, inner := range c.Calls {
		inner.sort()
	}
}
