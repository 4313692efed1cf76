package analysis

import (
	"cmp"
	"slices"

	"github.com/hopsim/hopsim/sm90"
)

// TotalShared adds up the kinds of shared access.
func TotalShared(s sm90.SharedCounts) (sum sm90.BankCounts) {
	for _, c := range []sm90.BankCounts{s.Load, s.Store, s.Atomic, s.CpAsync} {
		sum.Requests += c.Requests
		sum.Wavefronts += c.Wavefronts
		sum.Ideal += c.Ideal
		sum.Conflicts += c.Conflicts
	}
	return sum
}

// TotalGlobal adds up the kinds of global access.
func TotalGlobal(g sm90.GlobalCounts) (sum sm90.SectorCounts) {
	for _, c := range []sm90.SectorCounts{g.Load, g.Store, g.Atomic, g.CpAsync} {
		sum.Requests += c.Requests
		sum.Sectors += c.Sectors
		sum.Ideal += c.Ideal
	}
	return sum
}

// TotalLocal adds up loads and stores of local memory.
func TotalLocal(l sm90.LocalCounts) sm90.SectorCounts {
	return TotalGlobal(sm90.GlobalCounts{Load: l.Load, Store: l.Store})
}

// UsingLocal returns the sites that access local memory, with the most sectors first.
func UsingLocal(sites []sm90.SiteCounts) []*sm90.SiteCounts {
	return rank(sites, func(s *sm90.SiteCounts) int64 { return TotalLocal(s.Local).Sectors })
}

// Merged returns the sites that have merged accesses, or accesses whose merging is prevented, with the most first.
func Merged(sites []sm90.SiteCounts) []*sm90.SiteCounts {
	return rank(sites, func(s *sm90.SiteCounts) int64 { return s.Merging.Accesses + s.Merging.Prevented })
}

// MostlyUnmerged reports whether a quarter or more of the shared requests could be merged but for their alignment.
func MostlyUnmerged(sites []sm90.SiteCounts) bool {
	var prevented, all int64
	for i := range sites {
		prevented, all = prevented+sites[i].Merging.Prevented, all+TotalShared(sites[i].Shared).Requests
	}
	return prevented > 0 && 4*prevented >= all
}

// Conflicted returns the sites that have bank conflicts, with the most first.
func Conflicted(sites []sm90.SiteCounts) []*sm90.SiteCounts {
	return rank(sites, func(s *sm90.SiteCounts) int64 { return TotalShared(s.Shared).Conflicts })
}

// IsUncoalesced reports whether global accesses touched over a quarter more sectors than the ideal. The allowance is
// for a contiguous 128-byte row that is merely unaligned, and so takes five sectors in place of four.
func IsUncoalesced(c sm90.SectorCounts) bool { return 4*c.Sectors > 5*c.Ideal }

// Uncoalesced returns the sites whose global accesses are uncoalesced, with the most wasted sectors first.
func Uncoalesced(sites []sm90.SiteCounts) []*sm90.SiteCounts {
	return rank(sites, func(s *sm90.SiteCounts) int64 {
		c := TotalGlobal(s.Global)
		if !IsUncoalesced(c) {
			return 0
		}
		return c.Sectors - c.Ideal
	})
}

// Costliest returns the sites that took any time, with the most stall cycles plus issue slots first.
func Costliest(sites []sm90.SiteCounts) []*sm90.SiteCounts { return rank(sites, cost) }

// ByInterest returns every site, with the largest sum of stall cycles, issue slots and bank conflicts first.
func ByInterest(sites []sm90.SiteCounts) []*sm90.SiteCounts {
	return rank(sites, func(s *sm90.SiteCounts) int64 { return 1 + cost(s) + TotalShared(s.Shared).Conflicts })
}

func cost(s *sm90.SiteCounts) int64 { return int64(s.StallCycles) + s.Instructions }

// rank returns the sites whose score is above zero, highest first. Sites with equal scores keep their order.
func rank(sites []sm90.SiteCounts, score func(*sm90.SiteCounts) int64) []*sm90.SiteCounts {
	var list []*sm90.SiteCounts
	for i := range sites {
		if score(&sites[i]) > 0 {
			list = append(list, &sites[i])
		}
	}
	slices.SortStableFunc(list, func(a, b *sm90.SiteCounts) int { return cmp.Compare(score(b), score(a)) })
	return list
}

// ByWorstAccess returns the sites that touch shared memory, ordered by the conflicts of their single worst access.
// Ties go to the site with more conflicts in all, and then to the access with more lanes.
func ByWorstAccess(sites []sm90.SiteCounts) []*sm90.SiteCounts {
	score := func(s *sm90.SiteCounts) []int64 {
		return []int64{int64(s.Worst.Wavefronts - s.Worst.Ideal), TotalShared(s.Shared).Conflicts, int64(s.Worst.Lanes.Count())}
	}
	var list []*sm90.SiteCounts
	for i := range sites {
		if sites[i].Worst != nil {
			list = append(list, &sites[i])
		}
	}
	slices.SortStableFunc(list, func(a, b *sm90.SiteCounts) int { return slices.Compare(score(b), score(a)) })
	return list
}
