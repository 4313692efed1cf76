package sm90

import (
	"fmt"

	"github.com/hopsim/hopsim/internal/spin"
	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90/gmem"
	"github.com/hopsim/hopsim/sm90/internal/record"
)

// maxIdleInstructions bounds the instructions that may pass with no new global access and no CTA ending.
const maxIdleInstructions = 200_000_000

// watchdog ends a launch that would never end by itself: one that passes a limit, spins or deadlocks.
type watchdog struct {
	m *machine
	// idleInstructions counts towards maxIdleInstructions.
	idleInstructions int64
	lastWarp         *Warp
	spin             spin.Launch
	// pollers have lanes that sleep until the count of changes moves on from pollersSleptAt.
	pollers        []*Warp
	pollersSleptAt int64
	// quietAt is when the queue first ran dry with the count of changes at quietChanges: the time of a deadlock.
	quietAt      sim.Cycles
	quietChanges int64
}

// noteRead is told of each load and atomic.
func (d *watchdog) noteRead(w *Warp, a *Access) {
	if isNew := spin.Of(w).Read(int32(a.Site), a.Lanes, a.At(a.Lanes.First())); isNew {
		d.noteProgress(a.Space)
	}
}

// noteProgress is told of each access that is not a poll.
func (d *watchdog) noteProgress(space Space) {
	d.spin.Changed()
	if space == Global {
		d.idleInstructions = 0
	}
}

// Changes counts what has happened in the launch that could end a polling loop.
//
// Deprecated: the machine follows polls and changes itself, and SleepUntilChange needs no count.
func (w *Warp) Changes() int64 { return w.m.watchdog.spin.Changes() }

// SleepUntilChange puts lanes to sleep whose loop would do the same again until another thread does something.
func (w *Warp) SleepUntilChange(op Op) {
	d := &w.m.watchdog
	d.wakePollers()
	d.pollers, d.pollersSleptAt = append(d.pollers, w), d.spin.Changes()
	w.sleep(op, record.Awaited{Kind: record.OnMemory})
}

// wakePollers wakes the lanes that sleep until a change, if there has been one.
func (d *watchdog) wakePollers() {
	if len(d.pollers) == 0 || d.spin.Changes() == d.pollersSleptAt {
		return
	}
	for _, w := range d.pollers {
		w.wake(d.m.chip.Now, func(wt *wait) bool { return wt.Kind == record.OnMemory })
	}
	d.pollers = d.pollers[:0]
}

// timeOutSleepers is called when no event is left. It wakes the lanes whose loops may give up by themselves.
func (d *watchdog) timeOutSleepers() {
	now := d.m.chip.Now
	if !d.stillQuiet() {
		d.quietAt, d.quietChanges = now, d.spin.Changes()
	}
	for w := range d.m.clusters.liveWarps {
		w.wake(now, func(wt *wait) bool { return wt.mayTimeOut })
	}
}

// stillQuiet reports whether the queue has run dry, and nothing has changed since.
func (d *watchdog) stillQuiet() bool { return d.quietAt != 0 && d.quietChanges == d.spin.Changes() }

// spinners gives the running warps, if all of them only poll and nothing is in flight.
func (d *watchdog) spinners() (warps []*Warp) {
	if !d.spin.OutOfPatience() {
		return nil
	}
	for _, cl := range d.m.clusters.all {
		if cl.inFlight > 0 {
			return nil
		}
		for w := range cl.liveWarps {
			if w.Ready() == 0 {
				continue
			}
			if !spin.Of(w).OutOfPatience() {
				return nil
			}
			warps = append(warps, w)
		}
	}
	return warps
}

// stopIfSpinning ends a launch that spins. On mbarriers alone that is a deadlock. A loop that reads memory may only
// be a long one, so it ends as a limit does.
func (d *watchdog) stopIfSpinning() {
	warps := d.spinners()
	for _, w := range warps {
		if poll := spin.Of(w).Last; w.cta.mbarrierAt(poll.Test.Barrier) == nil {
			w.Refuse(SiteID(poll.Site), fmt.Errorf(
				"stopped at the limit of %d polls with nothing written: %v keeps reading the same address here; does this loop wait for a flag that nobody sets?",
				spin.MaxPolls, w))
			return
		}
	}
	for _, w := range warps {
		poll := spin.Of(w).Last
		wt := w.sleep(Op{Site: SiteID(poll.Site), Lanes: poll.Lanes}, record.Awaited{Kind: record.OnMBarrier, Offset: poll.Test.Barrier})
		wt.tests = []failedTest{{w.cta.mbarrierAt(poll.Test.Barrier), poll.Test.State}}
	}
	if len(warps) > 0 {
		d.reportDeadlock()
	}
}

func (d *watchdog) checkLimits() error {
	m := d.m
	switch limit := m.options.maxInstructions(); {
	case m.global.memory.TouchedBytes() > gmem.MaxTouchedBytes:
		return fmt.Errorf("the kernel has touched more than the limit of %d GiB of global memory", gmem.MaxTouchedBytes>>30)
	case m.chip.Issued > limit:
		return d.runaway(fmt.Sprintf("%d warp instructions", limit))
	case d.idleInstructions > maxIdleInstructions && m.options.MaxInstructions == 0:
		return d.runaway(fmt.Sprintf("%d warp instructions without a new global access (--max-instructions lifts it)", maxIdleInstructions))
	case m.chip.Now-m.chip.Start > gmem.MaxCycles:
		return d.runaway(fmt.Sprintf("%d cycles", gmem.MaxCycles))
	}
	return nil
}

func (d *watchdog) refuseInstructions(site SiteID, slots int) {
	d.m.log.Refuse(site.internal(), fmt.Errorf("%d instructions pass the limit of %d cycles", slots, gmem.MaxCycles))
}

func (d *watchdog) runaway(limit string) error {
	if w := d.lastWarp; w != nil {
		return d.m.log.ErrorAt(w.site.internal(), fmt.Errorf("stopped at the limit of %s, with %s still running here; does this loop ever end?", limit, w))
	}
	return fmt.Errorf("stopped at the limit of %s", limit)
}
