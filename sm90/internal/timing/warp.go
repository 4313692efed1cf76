package timing

import (
	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90/internal/record"
)

// A warp runs ahead of the chip, which saves the host from switching between warps. How far it may go depends on
// its next operation: one that synchronises, a weak access to global memory, or one that stays inside the SM.
const (
	aheadCycles       = 32
	aheadGlobalCycles = 400
	aheadSMCycles     = sim.CalendarCycles / 2
)

// Warp is one warp's clock, and what it has in flight.
type Warp struct {
	// Now is the cycle at which the warp can issue next.
	Now sim.Cycles

	chip *Chip
	// unbooked is the issue slots up to Now that the scheduler has not been asked for yet.
	unbooked  sim.Cycles
	scheduler *sim.Calendar
	sm        *SM
	// lead is how far ahead of the chip the warp was at its first global access in this step, or -1 before that.
	lead sim.Cycles
	// jitterOneIn says how often jitter delays the warp's operations. It is 0 for never.
	jitterOneIn int
	origin      record.Origin

	// BeganAt is when the warp started.
	BeganAt sim.Cycles
	// writtenAt is when its stores so far will all have arrived.
	writtenAt sim.Cycles
	// nextBulkAt is when it can issue its next bulk copy.
	nextBulkAt sim.Cycles
	mma        mmaState
}

// Begin starts a warp of a CTA that starts at a cycle. The warps of a CTA start one after the other.
func (w *Warp) Begin(chip *Chip, origin record.Origin, ctaStart sim.Cycles) {
	w.chip, w.origin, w.sm = chip, origin, chip.smOf(origin, origin.Rank)
	w.scheduler = w.sm.takeScheduler()
	w.BeganAt = ctaStart + sim.Cycles(sim.Work(origin.Warp)*chip.config.WarpLaunch/sim.Cycle)
	w.writtenAt, w.jitterOneIn = 0, chip.jitter.frequency()
	w.Now = w.BeganAt + chip.jitter.delay(w.jitterOneIn)
	w.mma = mmaState{groups: w.mma.groups[:0]}
}

// BeginStep brings the clock up to the chip's, before the warp runs.
func (w *Warp) BeginStep() { w.Now, w.lead = max(w.Now, w.chip.Now), -1 }

// EndStep settles with the scheduler, after the warp has run.
func (w *Warp) EndStep() {
	if w.unbooked > 0 {
		w.book()
	}
}

// TooEarlyToSync reports whether the warp must let the chip catch up before an operation that synchronises.
func (w *Warp) TooEarlyToSync() bool { return w.Now > w.chip.Now+aheadCycles }

// TooEarlyForGlobal is the same for a weak global access. After the first of a step, the others must follow closely.
func (w *Warp) TooEarlyForGlobal() bool {
	if w.lead < 0 {
		return w.Now > w.chip.Now+aheadGlobalCycles
	}
	return w.Now > w.chip.Now+w.lead+aheadCycles
}

// TooEarlyForSM is the same for work inside the SM. In a cluster, other SMs can reach in, so it counts as synchronising.
func (w *Warp) TooEarlyForSM() bool {
	if w.chip.Ranks > 1 {
		return w.TooEarlyToSync()
	}
	return w.Now > w.chip.Now+aheadSMCycles
}

// Compute takes issue slots.
func (w *Warp) Compute(slots int) {
	w.Now += sim.Cycles(slots)
	w.unbooked += sim.Cycles(slots)
}

// book asks the scheduler for the slots since the last booking, all at once. Other warps' slots may push them later.
func (w *Warp) book() {
	w.chip.Issued += int64(w.unbooked)
	w.Now = w.scheduler.Use(w.chip.Now, w.Now-w.unbooked, sim.Work(w.unbooked)*sim.Cycle)
	w.unbooked = 0
}

// Issue takes an operation's slot, and returns its cycle.
func (w *Warp) Issue() sim.Cycles {
	// This is Compute and then book, without the call.
	slots := w.unbooked + 1
	w.chip.Issued, w.unbooked = w.chip.Issued+int64(slots), 0
	w.Now = w.scheduler.Use(w.chip.Now, w.Now+1-slots, sim.Work(slots)*sim.Cycle)
	at := w.Now - 1
	if w.jitterOneIn != 0 {
		w.Now += w.chip.jitter.delay(w.jitterOneIn)
	}
	return at
}

// Stall keeps the warp from issuing until a cycle.
func (w *Warp) Stall(site record.SiteID, until sim.Cycles) {
	if until > w.Now {
		w.stall(site, until)
	}
}

func (w *Warp) stall(site record.SiteID, until sim.Cycles) {
	if w.unbooked > 0 {
		w.book()
	}
	if until > w.Now {
		w.chip.Stalls.Stall(&w.origin, site, w.Now, until)
		w.Now = until
	}
}

// Wake ends a sleep. ForLoad says that the lanes waited for data to land, which may have starved the tensor cores.
func (w *Warp) Wake(r *record.Sleep, forLoad bool) {
	if forLoad {
		w.mma.starved += max(r.Until-max(r.Since, w.mma.doneAt), 0)
	}
	w.Now = max(w.Now, r.Until)
}

// End fills in the times of a warp that ends.
func (w *Warp) End(r *record.WarpEnd) {
	r.BeganAt, r.At, r.MMASite, r.StarvedCycles = w.BeganAt, w.Now, w.mma.site, w.mma.starved
}
