package sm90

import (
	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90/internal/record"
)

// laneStates says which of a warp's lanes can run, and what the others wait for.
type laneStates struct {
	live, asleep, parked Lanes
	// queued is set while the warp is running or has an event.
	queued bool
	waits  []wait
	// firstWait is the storage of waits while there is at most one, which spares the host a cache miss.
	firstWait [1]wait
}

// wait is some sleeping lanes.
type wait struct {
	op Op
	record.Awaited
	since      sim.Cycles
	mayTimeOut bool
	// arriveOnly marks a bar.arrive, which waits only for the rest of its own warp.
	arriveOnly bool
	// readOnly and keep are the operands of a wait_group.
	readOnly bool
	keep     int
	// tests is what lanes on mbarriers have failed. They wake when any of those would pass.
	tests []failedTest
}

// Live is the lanes that have not exited.
func (w *Warp) Live() Lanes { return w.live }

// Ready is the live lanes that are neither asleep nor parked.
func (w *Warp) Ready() Lanes { return w.live &^ (w.asleep | w.parked) }

// Park takes lanes out of Ready until any sleeping lane of the warp wakes. It is for lanes that wait for others of their warp.
func (w *Warp) Park(lanes Lanes) { w.parked |= lanes }

// sleep puts an operation's lanes to sleep, and returns their wait for the caller to complete.
func (w *Warp) sleep(op Op, on record.Awaited) *wait {
	w.asleep |= op.Lanes
	w.waits = append(w.waits, wait{})
	wt := &w.waits[len(w.waits)-1]
	wt.op, wt.Awaited, wt.since = op, on, w.clock.Now
	return wt
}

// wake ends the waits that match, at a cycle or, if the warp is already past that, at once.
func (w *Warp) wake(at sim.Cycles, match func(*wait) bool) {
	for i := 0; i < len(w.waits); {
		wt := &w.waits[i]
		if !match(wt) {
			i++
			continue
		}
		if w.tape == nil {
			var r record.Sleep
			wt.describe(&r, w, at)
			w.emitOwn(&r)
			w.clock.Wake(&r, wt.isForLoad())
		}
		w.asleep, w.parked = w.asleep&^wt.op.Lanes, 0
		if i+1 < len(w.waits) {
			copy(w.waits[i:], w.waits[i+1:])
		}
		w.waits = w.waits[:len(w.waits)-1]
		if !w.queued {
			w.schedule()
		}
	}
}

// record describes the wait of a warp's lanes up to a cycle.
func (wt *wait) record(w *Warp, until sim.Cycles) (r record.Sleep) {
	wt.describe(&r, w, until)
	return r
}

// describe is record in place.
func (wt *wait) describe(r *record.Sleep, w *Warp, until sim.Cycles) {
	w.describe(&r.Op, wt.op)
	r.Awaited, r.Since, r.Until = wt.Awaited, wt.since, until
}

// isForLoad reports whether the lanes wait for data to land in shared memory.
func (wt *wait) isForLoad() bool {
	return wt.Kind == record.OnMBarrier && wt.tests[0].barrier.fed || wt.Kind == record.OnGroup && wt.Group == record.CpAsyncGroup
}
