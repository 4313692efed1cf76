package sm90

import (
	"cmp"
	"fmt"

	"github.com/hopsim/hopsim/internal/hostmemory"
	"github.com/hopsim/hopsim/internal/spin"
	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90/gmem"
	"github.com/hopsim/hopsim/sm90/internal/record"
)

// workPerLook is how often the limits are looked at.
const workPerLook spin.Work = 1_000_000

// watchdog ends a launch that would never end by itself: one that passes a limit, spins or deadlocks.
type watchdog struct {
	m *machine
	// nextLook is the effort at which the limits are next looked at.
	nextLook spin.Work
	// nextOutlook is the work at which a warp is next asked about its loops.
	nextOutlook spin.Work
	// seesLoops is set if the warps are each a spin.Looper.
	seesLoops bool
	// tell is given the first doubt about a loop, and is nil from then on.
	tell func(doubt string)
	// These are as of the last look.
	observersWork              spin.Work
	claimedTiles, touchedBytes int64
	lastWarp                   *Warp
	spin                       spin.Launch
	// pollers have lanes that sleep until the count of changes moves on from pollersSleptAt.
	pollers        []*Warp
	pollersSleptAt int64
	// quietAt is when the queue first ran dry with the count of changes at quietChanges: the time of a deadlock.
	quietAt      sim.Cycles
	quietChanges int64
}

func newWatchdog(m *machine) watchdog {
	_, isCompiled := m.launch.Program.(compiled)
	return watchdog{m: m, seesLoops: isCompiled, touchedBytes: m.global.memory.TouchedBytes()}
}

// noteRead is told of each load and atomic.
func (d *watchdog) noteRead(w *Warp, a *Access) {
	if isNew := spin.Of(w).Read(int32(a.Site), a.Lanes, a.At(a.Lanes.First())); isNew {
		d.spin.Changed()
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

// effort is the work so far, with that of the pages that have been made since the last look.
func (d *watchdog) effort() spin.Work {
	return d.spin.Work + spin.Work(d.m.global.memory.TouchedBytes()-d.touchedBytes)*workOfFreshByte
}

// afterEvent follows each event.
func (d *watchdog) afterEvent() {
	if d.spin.Work >= d.nextOutlook {
		d.askOutlook()
	}
	d.lookIfDue()
}

// lookIfDue stops the launch if it has passed a limit. It also follows any operation that can take much time or memory
// by itself.
func (d *watchdog) lookIfDue() {
	if d.effort() >= d.nextLook {
		d.look()
	}
}

func (d *watchdog) look() {
	d.nextLook = d.effort() + workPerLook
	if err := cmp.Or(d.checkLimits(), d.checkProgress(), d.checkMemory()); err != nil {
		var site SiteID
		if d.lastWarp != nil {
			site = d.lastWarp.site
		}
		d.m.log.Refuse(site.internal(), err)
	}
}

func (d *watchdog) checkLimits() error {
	m := d.m
	switch limit := m.options.maxInstructions(); {
	case m.chip.Issued > limit:
		return d.runaway(fmt.Sprintf("%d warp instructions", limit))
	case m.chip.Now-m.chip.Start > gmem.MaxCycles:
		return d.runaway(fmt.Sprintf("%d cycles", gmem.MaxCycles))
	}
	return nil
}

func (d *watchdog) checkMemory() error {
	m := d.m
	err := m.device.hostMemory.Reserve(0)
	if err == nil {
		return nil
	}
	advice := "use a smaller grid, or less local memory"
	if touched := m.global.memory.TouchedBytes(); touched >= 1<<26 {
		advice = fmt.Sprintf("%s of it is global memory, which takes 64 KiB wherever a byte is touched; touch less", hostmemory.Size(touched))
	}
	if !m.options.NoHazards {
		advice += ", or try --no-hazards"
	}
	return fmt.Errorf("%w; %s", err, advice)
}

func (d *watchdog) refuseInstructions(site SiteID, slots int) {
	d.m.log.Refuse(site.internal(), fmt.Errorf("%d instructions pass the limit of %d cycles", slots, gmem.MaxCycles))
}

func (d *watchdog) runaway(limit string) error {
	if w := d.lastWarp; w != nil {
		return fmt.Errorf("stopped at the limit of %s, with %s still running here; does this loop ever end?", limit, w)
	}
	return fmt.Errorf("stopped at the limit of %s", limit)
}
