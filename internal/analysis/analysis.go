// Package analysis reads the counters of a finished launch: it ranks source lines, and judges whether a figure is worth
// a remark. The advice in a result and the reports both use it, so they agree. It is not for users.
package analysis

import (
	"slices"

	"github.com/hopsim/hopsim/sm90"
)

// Busiest returns the largest share of the run, from 0 to 1, for which any of the given resources was busy.
func Busiest(all []sm90.Utilization, among ...sm90.Resource) float64 {
	share := 0.0
	for _, u := range all {
		if slices.Contains(among, u.Resource) {
			share = max(share, u.Busy)
		}
	}
	return share
}

// StarvedShare returns the share of their time that the warps which issue MMAs spent waiting for loads.
func StarvedShare(t *sm90.Tensor) float64 {
	return float64(t.StarvedCycles) / float64(max(t.ConsumerCycles, 1))
}

// ClearlyLess reports whether a is more than 2% below b, which is enough for a reader to ask why.
func ClearlyLess[N int64 | float64](a, b N) bool { return float64(a) < 0.98*float64(b) }

// TrafficCauses says why the bytes differ from one level of memory to the next.
type TrafficCauses struct {
	// L1Hits is set if L2 served fewer bytes than the kernel read.
	L1Hits bool
	// PartlyUsedSectors is set if more bytes moved to or from L2 than the kernel asked for.
	PartlyUsedSectors bool
	// L2Hits is set if HBM served fewer bytes than L2 did.
	L2Hits bool
	// DirtyLines is set if fewer bytes reached HBM than the kernel wrote.
	DirtyLines bool
}

// ExplainTraffic compares the bytes at neighbouring levels.
func ExplainTraffic(b sm90.Bytes) TrafficCauses {
	return TrafficCauses{
		L1Hits:            ClearlyLess(b.L2Read, b.GlobalRead),
		PartlyUsedSectors: ClearlyLess(b.GlobalRead, b.L2Read) || ClearlyLess(b.GlobalWritten, b.L2Written),
		L2Hits:            ClearlyLess(b.DRAMRead, b.L2Read),
		DirtyLines:        ClearlyLess(b.DRAMWritten, b.GlobalWritten),
	}
}
