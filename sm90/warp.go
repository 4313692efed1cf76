package sm90

import (
	"fmt"

	"github.com/hopsim/hopsim/internal/spin"
	"github.com/hopsim/hopsim/internal/steady"
	"github.com/hopsim/hopsim/internal/tape"
	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90/gmem"
	"github.com/hopsim/hopsim/sm90/internal/ledger"
	"github.com/hopsim/hopsim/sm90/internal/record"
	"github.com/hopsim/hopsim/sm90/internal/timing"
	"github.com/hopsim/hopsim/smem"
)

// Reach is how much of the chip an operation touches, and so how far ahead of the rest its warp may be.
type Reach uint8

const (
	// Synchronizing is an operation whose outcome depends on what others have done by then.
	Synchronizing Reach = iota
	// ToGlobal is a weak access to global memory.
	ToGlobal
	// WithinSM is a weak access to shared memory, a named barrier, a group's commit or wait, or a loop's next round.
	WithinSM
)

// spinState is a warp's part of the spin detector, under a name that is not exported when it is embedded.
type spinState = spin.Embedded

// Warp is the machine's side of one warp, and its methods are the operations that a front end can issue.
//
// Each operation takes an issue slot at the warp's own time, and takes effect at once. None blocks its caller:
// one that must wait puts its lanes to sleep, and they leave Ready until the machine wakes them. The front end
// checks MustYield before each operation other than Compute and Stall.
type Warp struct {
	m    *machine
	cta  *cta
	code Stepper
	// tape is nil except in a rehearsal.
	tape *warpTape
	// site is that of the last operation.
	site SiteID
	// accessesInStep counts those that have had a guess, since the warp last began to run.
	accessesInStep uint8
	clock          timing.Warp
	origin         record.Origin
	laneStates
	spinState

	// synchronised is the cluster's count of phase ends when the warp last synchronised with another.
	synchronised ledger.Stamp
	// extraRegisters is what setmaxnreg has added to each thread's registers.
	extraRegisters int
	atCluster      clusterArrivals
	atNamed        namedArrivals
	// steady is nil unless the launch is sampled along its loops.
	steady *steady.Warp
	*rareState
}

// rareState is the large parts of a warp that most steps do not touch. A full chip has thousands of warps, and their
// size shows in the host's cache.
type rareState struct {
	// groups has the kinds of group that each lane counts for itself.
	groups [WgmmaGroup]groups
	// early has, for each named barrier, the lanes that have arrived and wait for the rest of their warp.
	early [namedBarrierIDs]Lanes
}

// begin starts a new warp in the storage of one that has ended. That one left no wait, copy or arrival behind,
// and its counts of commits can stay, because only their differences matter.
func (w *Warp) begin(ctaStart sim.Cycles, threads int) {
	w.clock.Begin(&w.m.chip, w.origin, ctaStart)
	spin.Of(&w.spinState).Begin(&w.m.watchdog.spin)
	w.live, w.asleep, w.parked = smem.AllLanes>>(WarpSize-threads), 0, 0
	w.site, w.synchronised, w.extraRegisters, w.atCluster = 0, 0, 0, clusterArrivals{}
	w.code = w.m.launch.Program.Start(w)
	if w.tape != nil {
		w.code.(tape.User).UseTape(&w.tape.Writer)
	}
	w.m.spend(1, workOfWarp)
	if w.m.loops != nil {
		w.followLoops()
	}
	w.schedule()
}

// schedule has the warp run when the chip reaches its clock.
func (w *Warp) schedule() {
	w.queued = true
	w.m.queue.Push(w.clock.Now, w)
}

func (w *Warp) fire() {
	if w.clock.TooEarlyToSync() {
		// A wake-up has moved the clock on since the warp was scheduled.
		w.schedule()
		return
	}
	w.m.watchdog.lastWarp, w.accessesInStep = w, 0
	w.clock.BeginStep()
	if loops := w.m.loops; loops != nil {
		loops.BeginStep(w.steady)
		w.code.Step()
		loops.EndStep(w.steady, w.live == 0)
	} else {
		w.code.Step()
	}
	w.clock.EndStep()
	w.queued = false
	switch {
	case w.m.log.Stopped:
	case w.live == 0:
		w.cta.endWarp(w)
	case w.Ready() != 0 && w.tape == nil:
		w.schedule()
	}
}

// issue takes an operation's slot, and returns its cycle.
func (w *Warp) issue(site SiteID) sim.Cycles {
	w.site = site
	w.m.spend(1, workOfOperation)
	if w.tape != nil {
		w.tape.checkIssue()
		return 0
	}
	w.m.observers.counters.Issue(site.internal(), 1)
	return w.clock.Issue()
}

// recordOf begins the record of an operation.
func (w *Warp) recordOf(op Op) (r record.Op) {
	w.describe(&r, op)
	return r
}

// describe is recordOf in place. The commonest records are filled in field by field, because the host's processor
// stalls when it copies a struct that it has just built.
func (w *Warp) describe(r *record.Op, op Op) {
	r.Origin, r.Site, r.Lanes = w.origin, op.Site.internal(), op.Lanes
	r.Semantics, r.Scope = record.Semantics(op.Semantics), record.Scope(op.Scope)
}

func (w *Warp) emit(r record.Record) { w.m.observers.emit(r) }

// noteSync notes an operation through which the warp may have learnt that a phase of an mbarrier has ended.
func (w *Warp) noteSync() { w.synchronised = w.cta.cluster.phaseEnds }

// Site gives a new ID for a source site. The zero ID stands for no site.
func (w *Warp) Site(s sim.Site) SiteID { return w.m.addSite(s) }

// Index is the warp's number in its CTA.
func (w *Warp) Index() int { return w.origin.Warp }

// CTA is blockIdx.
func (w *Warp) CTA() Dim3 { return w.cta.id }

// Rank is the CTA's rank in its cluster.
func (w *Warp) Rank() int { return w.origin.Rank }

// RankOf is getctarank: the rank of the CTA that a shared address lies in.
func (w *Warp) RankOf(address uint32) int {
	if address>>rankShift == 0 {
		return w.Rank()
	}
	return int(address>>rankShift) - 1
}

// SM is %smid.
func (w *Warp) SM() int {
	w.dependOnTime()
	return w.cta.sm
}

// Memory is global memory, for reads that take no time, such as those of a kernel's parameters.
func (w *Warp) Memory() *gmem.Memory { return w.m.global.memory }

// Now is the cycle at which the warp can issue next.
func (w *Warp) Now() sim.Cycles {
	w.dependOnTime()
	return w.clock.Now
}

// dependOnTime comes with whatever a rehearsal cannot do, and is no operation.
func (w *Warp) dependOnTime() {
	if w.tape != nil {
		w.tape.GiveUp("a use of the time")
	}
}

// MustYield reports that Step must return before an operation: the warp is too far ahead of the chip, or the run is over.
func (w *Warp) MustYield(r Reach) bool {
	switch {
	case w.m.log.Stopped:
		return true
	case w.tape != nil:
		return w.tape.full()
	case r == ToGlobal:
		return w.clock.TooEarlyForGlobal()
	case r == WithinSM:
		return w.clock.TooEarlyForSM()
	}
	return w.clock.TooEarlyToSync()
}

// Hold keeps the warp's scheduler for some cycles in which no instruction issues, as one on a narrow unit does.
func (w *Warp) Hold(cycles int) {
	cycles = min(max(cycles, 0), WarpSize)
	if w.tape == nil {
		w.clock.Compute(cycles)
	} else if cycles > 0 {
		w.tape.compute(tape.Hold, 0, cycles)
	}
}

// Compute takes issue slots.
func (w *Warp) Compute(site SiteID, slots int) {
	if slots <= 0 {
		return
	}
	idle := slots
	if slots > WarpSize {
		if sim.Cycles(slots) > gmem.MaxCycles {
			w.m.watchdog.refuseInstructions(site, slots)
			return
		}
		// A long run of arithmetic is cheap to simulate, so it counts for little towards the limit.
		idle = WarpSize
	}
	m := w.m
	w.site = site
	m.spend(idle, workOfSlot)
	if w.tape != nil {
		w.tape.compute(tape.Compute, site, slots)
		return
	}
	w.takeSlots(site, slots)
}

func (w *Warp) takeSlots(site SiteID, slots int) {
	w.clock.Compute(slots)
	w.m.observers.counters.Issue(site.internal(), slots)
}

// Stall keeps the warp from issuing until a result is ready.
func (w *Warp) Stall(site SiteID, until Token) {
	w.dependOnTime()
	w.clock.Stall(site.internal(), until)
}

// Shuffle takes the data pipe for an exchange between lanes, which has been issued, and gives the time of its result.
func (w *Warp) Shuffle(site SiteID) Token {
	w.dependOnTime()
	return w.clock.OneWavefront(site.internal(), w.clock.Now-1)
}

// SyncWarp is bar.warp.sync, once its lanes have met.
func (w *Warp) SyncWarp(op Op) {
	if w.tape != nil {
		w.tape.syncWarp(op)
	}
	w.issue(op.Site)
	w.emit(&record.Converge{Op: w.recordOf(op)})
}

// Converge notes lanes that have met at a shuffle, a vote or the like. It takes no time, and does not order their accesses.
func (w *Warp) Converge(lanes Lanes) {
	w.emit(&record.Exchange{Op: w.recordOf(Op{Site: w.site, Lanes: lanes})})
}

// Exit ends lanes. Barriers no longer wait for them.
func (w *Warp) Exit(op Op) {
	if w.tape != nil {
		w.tape.exit(op)
	}
	w.issue(op.Site)
	op.Lanes &= w.live
	w.live &^= op.Lanes
	var r record.Exit
	w.describe(&r.Op, op)
	w.m.observers.emitUncounted(&r)
	w.cta.cluster.barrier.lanesHaveExited(w, op.Lanes)
	w.cta.named.lanesHaveExited(w)
}

// Report adds a finding. Its severity is Error unless set.
func (w *Warp) Report(site SiteID, f sim.Finding) {
	w.m.spend(1, workOfFinding)
	w.m.log.Report(site.internal(), f)
}

// Fault reports an error and stops the launch.
func (w *Warp) Fault(site SiteID, f sim.Finding) { w.m.log.Fault(site.internal(), f) }

// Refuse ends the launch with an error, because the kernel needs something that is not modelled.
func (w *Warp) Refuse(site SiteID, err error) { w.m.log.Refuse(site.internal(), err) }

// MaxOutputBytes bounds Result.Output, as the driver's buffer bounds printf.
const MaxOutputBytes = 1 << 20

// Print adds to the launch's output.
func (w *Warp) Print(text string) {
	// The order of the lines does.
	w.dependOnTime()
	w.m.spend(1, workOfPrint)
	w.m.spend(len(text), workOfCharacter)
	w.m.watchdog.lookIfDue()
	out := &w.m.output
	if out.Len() > MaxOutputBytes {
		return
	}
	out.WriteString(text)
	if out.Len() > MaxOutputBytes {
		fmt.Fprintf(out, "\n[output stops here, past %d bytes]\n", MaxOutputBytes)
	}
}

// String names the warp and its CTA.
func (w *Warp) String() string { return w.cta.cluster.names.Warp(w.Rank(), w.Index()) }

// Thread names one thread and its CTA.
func (w *Warp) Thread(lane int) string { return w.cta.cluster.names.Thread(w.Rank(), w.Index(), lane) }
