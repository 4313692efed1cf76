package executor

import (
	"slices"
	"strings"

	"github.com/hopsim/hopsim/internal/ptx/ir"
	"github.com/hopsim/hopsim/internal/spin"
	"github.com/hopsim/hopsim/sm90"
)

// The work that the front end adds to the machine's. As there, each need be right only within a factor of two.
const (
	// workOfVector is for arithmetic that is not part of a stretch. The host's own instructions do the plain kinds.
	// Functions and conversions take it longer, and small floats and directed rounding longer still.
	workOfVector       spin.Work = 70
	workOfFunction     spin.Work = 400
	workOfSoftFloat    spin.Work = 2000
	workOfDirectedWide spin.Work = 20_000

	// workOfLane is for a lane's access to local memory or its part in an exchange, and workOfPair for two lanes of a
	// vote, a match or a reduction.
	workOfLane spin.Work = 150
	workOfPair spin.Work = 4
	// workOfPage is for a new page of local memory, and workOfChecksum and workOfDigest for a register.
	workOfPage     spin.Work = 8000
	workOfChecksum spin.Work = 150
	workOfDigest   spin.Work = 80
	// workOfUndefined is for an undefined value in one lane.
	workOfUndefined spin.Work = 300
)

// spend counts the work of so many things of a kind.
func (w *warp) spend(count int, each spin.Work) { w.p.progress.Work += spin.Work(count) * each }

// workOfOneThread gives the work of a step when package foresee executes it.
func workOfOneThread(s *step) spin.Work {
	const ofAny, ofLoad = 20, 100
	if s.Op == ir.Load {
		return ofLoad
	}
	return ofAny + s.work/sm90.WarpSize
}

// workOfArithmetic gives the work of computing a vector.
func workOfArithmetic(form *ir.Arith) spin.Work {
	has := func(modifiers ...string) bool {
		return slices.ContainsFunc(form.Modifiers, func(m string) bool { return slices.Contains(modifiers, strings.TrimSuffix(m, "x2")) })
	}
	switch directed := has("rz", "rm", "rp"); {
	case directed && has("f64") && form.Name != "cvt":
		return workOfDirectedWide
	case directed || has("f16", "bf16", "tf32", "e4m3", "e5m2"):
		return workOfSoftFloat
	case form.Name == "cvt" && has("f32", "f64") || has("approx", "full", "sat", "ftz") || form.Slots > 4:
		return workOfFunction
	}
	return workOfVector
}
