package analysis

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/hopsim/hopsim/sm90"
)

func lines(sites []*sm90.SiteCounts) (numbers []int) {
	for _, s := range sites {
		numbers = append(numbers, s.Line)
	}
	return numbers
}

// numbered gives the sites the lines 1, 2, 3 and so on.
func numbered(sites ...sm90.SiteCounts) []sm90.SiteCounts {
	for i := range sites {
		sites[i].Line = i + 1
	}
	return sites
}

func TestAnUnalignedRowIsNotUncoalesced(t *testing.T) {
	load := func(sectors, ideal int64) sm90.SiteCounts {
		return sm90.SiteCounts{Global: sm90.GlobalCounts{Load: sm90.SectorCounts{Sectors: sectors, Ideal: ideal}}}
	}
	// Line 2 wastes the most sectors, but only one in five.
	sites := numbered(load(4, 4), load(500, 400), load(6, 4), load(32, 4))
	assert.Equal(t, []int{4, 3}, lines(Uncoalesced(sites)))
}

func TestSitesAreRankedByTheirOwnMeasures(t *testing.T) {
	sites := numbered(
		sm90.SiteCounts{},
		sm90.SiteCounts{
			Instructions: 100, Shared: sm90.SharedCounts{Load: sm90.BankCounts{Conflicts: 100}},
			Worst: &sm90.BankAccess{Wavefronts: 2, Ideal: 1},
		},
		sm90.SiteCounts{
			Instructions: 1, StallCycles: 120, Shared: sm90.SharedCounts{Store: sm90.BankCounts{Conflicts: 31}},
			Worst: &sm90.BankAccess{Wavefronts: 32, Ideal: 1},
		},
	)
	assert.Equal(t, []int{2, 3}, lines(Conflicted(sites)))
	assert.Equal(t, []int{3, 2}, lines(ByWorstAccess(sites)))
	assert.Equal(t, []int{3, 2}, lines(Costliest(sites)))
	assert.Equal(t, []int{2, 3, 1}, lines(ByInterest(sites)))
}

func TestTrafficWithinTwoPercentNeedsNoCause(t *testing.T) {
	assert.Zero(t, ExplainTraffic(sm90.Bytes{GlobalRead: 100, L2Read: 99, DRAMRead: 98, GlobalWritten: 99, L2Written: 100, DRAMWritten: 98}))
	assert.Equal(t, TrafficCauses{L1Hits: true, L2Hits: true}, ExplainTraffic(sm90.Bytes{GlobalRead: 100, L2Read: 50, DRAMRead: 25}))
	assert.Equal(t, TrafficCauses{PartlyUsedSectors: true, DirtyLines: true}, ExplainTraffic(sm90.Bytes{GlobalWritten: 4, L2Written: 32}))
}
