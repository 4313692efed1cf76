package counters

import (
	"cmp"
	"maps"
	"slices"
)

// Lines merges the sites of each source line, and gives the lines that ran, by file and line, and the sum of all sites.
func (s *Set) Lines() (lines []SiteCounts, total SiteCounts) {
	byLine := func(a, b SiteCounts) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Text, b.Text))
	}
	rest := slices.SortedStableFunc(slices.Values(s.sites), byLine)
	lines = []SiteCounts{}
	for len(rest) > 0 {
		line := rest[0]
		for rest = rest[1:]; len(rest) > 0 && byLine(rest[0], line) == 0; rest = rest[1:] {
			line.add(&rest[0])
		}
		total.add(&line)
		if line.Instructions > 0 && line.File != "" {
			lines = append(lines, line)
		}
	}
	return lines, total
}

// Chains gives the sites that ran, each of which is one chain of inlined calls.
func (s *Set) Chains() []SiteCounts {
	return slices.DeleteFunc(slices.Clone(s.sites), func(c SiteCounts) bool { return c.Instructions == 0 || c.File == "" })
}

// MBarriers gives the ledgers of the barriers whose lives have ended.
func (s *Set) MBarriers() MBarrierCounts {
	all := MBarrierCounts{Barriers: []BarrierCounts{}, SentBytes: s.sentBytes}
	for _, offset := range slices.Sorted(maps.Keys(s.barriers)) {
		b := s.barriers[offset]
		all.Barriers = append(all.Barriers, *b)
		all.ExpectedBytes += b.ExpectedBytes
		all.CompletedBytes += b.CompletedBytes
		all.Phases += b.Phases
	}
	return all
}

func (s *SiteCounts) add(o *SiteCounts) {
	s.Instructions += o.Instructions
	s.StallCycles += o.StallCycles
	s.Shared.Load.add(o.Shared.Load)
	s.Shared.Store.add(o.Shared.Store)
	s.Shared.Atomic.add(o.Shared.Atomic)
	s.Shared.CpAsync.add(o.Shared.CpAsync)
	s.Global.Load.add(o.Global.Load)
	s.Global.Store.add(o.Global.Store)
	s.Global.Atomic.add(o.Global.Atomic)
	s.Global.CpAsync.add(o.Global.CpAsync)
	s.Local.Load.add(o.Local.Load)
	s.Local.Store.add(o.Local.Store)
	s.Merging = MergingCounts{s.Merging.Requests + o.Merging.Requests, s.Merging.Accesses + o.Merging.Accesses, s.Merging.Prevented + o.Merging.Prevented}
	s.TMA.add(o.TMA)
	s.Tensor.add(o.Tensor)
	if o.Worst != nil && isWorse(o.Worst.conflicts(), s.Worst) {
		s.Worst, s.Chain = o.Worst, o.Chain
	}
}

func (c *BankCounts) add(o BankCounts) {
	*c = BankCounts{c.Requests + o.Requests, c.Wavefronts + o.Wavefronts, c.Ideal + o.Ideal, c.Conflicts + o.Conflicts}
}

func (c *SectorCounts) add(o SectorCounts) {
	*c = SectorCounts{c.Requests + o.Requests, c.Sectors + o.Sectors, c.Ideal + o.Ideal}
}

func (c *TMACounts) add(o TMACounts) {
	*c = TMACounts{c.Loads + o.Loads, c.Stores + o.Stores, c.Remote + o.Remote, c.Prefetches + o.Prefetches}
}

func (c *TensorCounts) add(o TensorCounts) {
	*c = TensorCounts{
		c.Wgmmas + o.Wgmmas, c.MMAs + o.MMAs, c.FLOPs + o.FLOPs, c.SharedBytes + o.SharedBytes,
		c.ConsumerCycles + o.ConsumerCycles, c.StarvedCycles + o.StarvedCycles,
	}
}
