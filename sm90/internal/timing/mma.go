package timing

import (
	"slices"

	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sim/dtype"
	"github.com/hopsim/hopsim/sm90/internal/record"
)

// mmaState is a warp's use of the tensor cores.
type mmaState struct {
	// site is that of its last MMA, or 0, and doneAt is when that MMA ends.
	site   record.SiteID
	doneAt sim.Cycles
	// starved is how long it has slept on loads with no MMA of its own left to run.
	starved sim.Cycles
	// groups has the end of each committed wgmma group that it has yet to wait for.
	groups []sim.Cycles
}

// mmaWork is the time that an MMA takes of all four tensor cores of an SM. The rate halves as the type doubles in
// size, and f64 has a sixteenth of f16's (NVIDIA's H100 architecture whitepaper).
func mmaWork(r *record.MMA, flopPerCycle float64) sim.Work {
	slowdown := float64(r.Type.Size()) / 2
	if r.Type == dtype.F64 {
		slowdown = 16
	}
	return sim.WorkOf(float64(r.FLOPs) * slowdown / flopPerCycle)
}

// MMA times an mma.sync that has just been issued, and returns when its result is ready. A warp has only the tensor
// core of its own scheduler, and its MMAs run in order.
func (w *Warp) MMA(r *record.MMA, operandsAt sim.Cycles) sim.Cycles {
	config := &w.chip.config
	work, latency := mmaWork(r, min(config.MMASyncFLOPPerCycle, config.TensorFLOPPerCycle)), config.Tensor
	start := max(w.Now-1, w.mma.doneAt, operandsAt)
	onOneCore := start + sim.Cycles(Schedulers*work/sim.Cycle)
	w.mma.site, w.mma.doneAt = r.Site, max(w.sm.tensorCores.Use(w.chip.Now, start, work), onOneCore)
	w.Stall(r.Site, w.mma.doneAt-latency)
	return w.mma.doneAt + latency
}

// Wgmma times a wgmma for the warps of its warpgroup, and returns when they may go on. A warpgroup's wgmmas run in
// order, and each lasts until both the tensor cores and the data pipe have served it.
func (w *Warp) Wgmma(r *record.Wgmma, warpgroup [record.WarpgroupWarps]*Warp) sim.Cycles {
	w.sm.throttled = true
	work := mmaWork(&r.MMA, w.chip.config.TensorFLOPPerCycle)
	doneAt := w.sm.tensorCores.Use(w.chip.Now, max(r.At, w.mma.doneAt), work)
	startAt := doneAt - sim.Cycles(work/sim.Cycle)
	doneAt = max(doneAt, w.sm.serveBytes(startAt, r.SharedBytes))
	for _, member := range warpgroup {
		member.mma.site, member.mma.doneAt = r.Site, doneAt
	}
	return max(r.At, startAt-w.chip.config.TensorQueue)
}

// CommitWgmma closes a group of wgmmas.
func (w *Warp) CommitWgmma() {
	if len(w.mma.groups) == record.KeptWgmmaGroups {
		w.mma.groups = slices.Delete(w.mma.groups, 0, 1)
	}
	w.mma.groups = append(w.mma.groups, w.mma.doneAt+w.chip.config.Tensor)
}

// TakeWgmmaGroups forgets all but the newest keep groups, and returns when those others are over.
func (w *Warp) TakeWgmmaGroups(keep int) sim.Cycles {
	due := len(w.mma.groups) - keep
	if due <= 0 {
		return w.Now
	}
	overAt := w.mma.groups[due-1]
	w.mma.groups = slices.Delete(w.mma.groups, 0, due)
	return overAt
}
