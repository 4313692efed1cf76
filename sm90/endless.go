package sm90

import (
	"fmt"

	"github.com/hopsim/hopsim/internal/spin"
	"github.com/hopsim/hopsim/sim"
)

// This is the watchdog's part for loops that keep working and may never end. Package spin has the rules.

// notePlace is told where each access to global memory begins, and each bulk copy. Where loops cannot be seen, a place
// that is new is the only sign that they get anywhere.
func (d *watchdog) notePlace(address uint64) {
	if !d.seesLoops && d.spin.WantsInputs() {
		d.spin.SteeredBy(spin.Mix(0, address))
	}
}

// checkProgress tells package spin what has happened since the last look, and gives an error if the launch is stuck.
func (d *watchdog) checkProgress() error {
	m := d.m
	d.spin.Work += m.observers.work() - d.observersWork
	d.observersWork = m.observers.work()
	touched := m.global.memory.TouchedBytes()
	m.spend(int(touched-d.touchedBytes), workOfFreshByte)
	d.touchedBytes = touched
	if m.dispatcher.Claimed != d.claimedTiles {
		d.spin.Made()
	}
	d.claimedTiles = m.dispatcher.Claimed
	if m.options.MaxInstructions != 0 || !d.spin.Stuck() {
		return nil
	}
	return fmt.Errorf("%w If it does, --max-instructions lifts this limit", d.runaway("work without progress"))
}

// askOutlook has the warp that ran last look ahead along its loops, if no warp has ended for a while.
func (d *watchdog) askOutlook() {
	m, w := d.m, d.lastWarp
	d.nextOutlook = d.spin.Work + spin.WorkPerOutlook
	if !d.spin.WatchesLoops() || w == nil || w.live == 0 || m.log.Stopped {
		return
	}
	d.spin.Astray = m.log.Has(sim.OutOfBounds)
	hasOwnLimit := m.options.MaxInstructions != 0
	code, isLooper := w.code.(spin.Looper)
	if !isLooper {
		if !hasOwnLimit && d.spin.LongUnsure() {
			d.doubt(w.site, fmt.Sprintf("%s is still running here, and no warp has ended for a long time", w))
		}
		return
	}
	question := spin.Question{Budget: spin.GlanceWork}
	if !hasOwnLimit {
		question = d.spin.NextQuestion()
	}
	outlook, answered := code.Outlook(question)
	if !answered {
		return
	}
	d.spin.Answered(question)
	switch site := SiteID(outlook.Site); {
	case outlook.Prospect == spin.Endless:
		w.Refuse(site, fmt.Errorf("this loop never ends: %s", outlook.Reason))
	case outlook.Prospect == spin.Hopeless:
		w.Refuse(site, fmt.Errorf("stopped, because %s; does it ever end? If it does, --max-instructions lifts this limit", outlook.Reason))
	case outlook.Prospect == spin.Doubtful && (d.spin.InDoubt() || m.rehearsal != nil):
		d.doubt(site, outlook.Reason)
	}
}

// doubt names a loop that cannot be told from a long one. A rehearsal leaves that to the run in lockstep.
func (d *watchdog) doubt(site SiteID, reason string) {
	switch m := d.m; {
	case m.rehearsal != nil:
		m.rehearsal.giveUp("a loop that may not end")
	case d.tell != nil:
		d.tell(m.log.ErrorAt(site.internal(), fmt.Errorf("note: %s; the run goes on, in case it ends", reason)).Error())
		d.tell = nil
	}
}
