package sm90

import (
	"cmp"

	"github.com/hopsim/hopsim/sm90/internal/timing"
)

// What one SM has room for.
const (
	smWarps            = 64
	smCTAs             = 32
	smNamedBarriers    = 64
	schedulerRegisters = 16384
	smSharedBytes      = 228 << 10
	smSRAMBytes        = 256 << 10 // shared memory and L1 together
)

// Occupancy is how many CTAs of a launch fit on an SM at once.
type Occupancy struct {
	CTAsPerSM int `json:"ctas_per_sm"`
	// LimitedBy is warps, registers, shared, barriers or ctas.
	LimitedBy string `json:"limited_by"`
	// Fraction is the share of the SM's 64 warp slots in use.
	Fraction float64 `json:"fraction"`
}

// Occupancy follows the rules of CUDA's occupancy calculator for compute capability 9.0.
// CTAsPerSM is 0 if the launch cannot run.
func (l *Launch) Occupancy() Occupancy {
	warps := l.warps()
	warpRegisters := roundUp(WarpSize*cmp.Or(max(l.Registers, 0), 32), 256)
	o := Occupancy{CTAsPerSM: smWarps / warps, LimitedBy: "warps"}
	limit := func(name string, ctas int) {
		if ctas < o.CTAsPerSM {
			o.CTAsPerSM, o.LimitedBy = ctas, name
		}
	}
	limit("ctas", smCTAs)
	limit("registers", timing.Schedulers*(schedulerRegisters/warpRegisters)/warps)
	limit("shared", smSharedBytes/l.allocatedSharedBytes())
	limit("barriers", smNamedBarriers/cmp.Or(l.NamedBarriers, 1))
	o.Fraction = float64(o.CTAsPerSM*warps) / smWarps
	return o
}

func (l *Launch) warps() int { return roundUp(int(l.Block.Count()), WarpSize) / WarpSize }

func (l *Launch) allocatedSharedBytes() int { return roundUp(max(l.SharedBytes, 0)+SharedBase, 128) }

// l1Bytes is what the smallest carve-out that keeps the occupancy leaves to L1.
func (l *Launch) l1Bytes() int {
	need := l.Occupancy().CTAsPerSM * l.allocatedSharedBytes()
	for _, kib := range [...]int{8, 16, 32, 64, 100, 132, 164, 196} {
		if need <= kib<<10 {
			return smSRAMBytes - kib<<10
		}
	}
	return smSRAMBytes - smSharedBytes
}

func roundUp(n, unit int) int { return (n + unit - 1) / unit * unit }
