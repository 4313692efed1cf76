package sm90

import (
	"github.com/hopsim/hopsim/internal/spin"
	"github.com/hopsim/hopsim/internal/touched"
	"github.com/hopsim/hopsim/internal/undefined"
	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90/internal/counters"
	"github.com/hopsim/hopsim/sm90/internal/crosslaunch"
	"github.com/hopsim/hopsim/sm90/internal/deadlock"
	"github.com/hopsim/hopsim/sm90/internal/hazard"
	"github.com/hopsim/hopsim/sm90/internal/names"
	"github.com/hopsim/hopsim/sm90/internal/record"
	"github.com/hopsim/hopsim/sm90/internal/steplog"
	"github.com/hopsim/hopsim/sm90/internal/timeline"
	"github.com/hopsim/hopsim/sm90/internal/timing"
	"github.com/hopsim/hopsim/sm90/internal/unwritten"
)

// observers is the consumers that only read records. They give no answer, so none can change what the kernel does.
type observers struct {
	hazards  *hazard.Background     // nil with Options.NoHazards
	trips    *deadlock.TripCounter  // nil without clusters
	timeline *timeline.Recorder     // nil without Options.Record
	steps    *steplog.Recorder      // nil without Options.Record
	across   *crosslaunch.Collector // nil without hostside.Options.Touched
	// unwritten is nil with Options.NoHazards, or if the front end cannot follow values. It also tells the front end
	// which of them are undefined, which can change only findings.
	unwritten *unwritten.Memory
	// anyRare is set if there is any of trips, across and timeline.
	anyRare  bool
	counters counters.Set
	chip     *timing.Chip
}

func newObservers(l *names.Launch, chip *timing.Chip, o *Options, start sim.Cycles) observers {
	all := observers{counters: counters.New(l), chip: chip}
	if l.Ranks() > 1 {
		all.trips = deadlock.NewTripCounter(l)
	}
	if t := o.host().Touched; t != (touched.Launch{}) {
		all.across = crosslaunch.New(l, t)
	}
	if o.Record {
		all.timeline = timeline.New(l, start, o.RecordCTAs)
		all.steps = steplog.New(l, start, o.RecordCTAs)
	}
	all.anyRare = all.trips != nil || all.across != nil || all.timeline != nil
	return all
}

// checkHazards adds the observers that look for mistakes. A program that follows undefined values reports them when
// they are used, and not when they are read.
func (o *observers) checkHazards(m *machine, residentWarps int) {
	program, follows := m.launch.Program.(undefined.Follower)
	o.hazards = hazard.NewBackground(&m.names, hazard.Options{Strict: m.options.Strict, AllowUnwrittenReads: follows, ResidentWarps: residentWarps})
	if follows {
		o.unwritten = unwritten.New(&m.names, m.options.host().Touched.Unwritten)
		program.Follow(o.unwritten.Tracker)
	}
}

// work is that of the observers whose cost depends on what they find.
func (o *observers) work() (sum spin.Work) {
	if o.hazards != nil {
		sum += o.hazards.Work
	}
	if o.unwritten != nil {
		sum += o.unwritten.Work
	}
	return sum
}

// doubtful reports whether what they say may depend on the order of the warps, as any finding does. Until the checker
// has finished, its doubts may show late.
func (o *observers) doubtful() bool {
	return o.hazards != nil && o.hazards.Doubtful() || o.unwritten != nil && len(o.unwritten.Findings()) > 0
}

// stop ends what runs beside the machine, however the launch has ended.
func (o *observers) stop() {
	if o.hazards != nil {
		o.hazards.Stop()
	}
}

// emit hands a record to each observer. They are called directly and not through an interface, which lets a record
// live on its caller's stack.
func (o *observers) emit(r record.Record) {
	o.counters.Consume(r)
	if o.hazards != nil {
		o.hazards.Consume(r)
	}
	if o.unwritten != nil {
		o.unwritten.Consume(r)
	}
	if o.anyRare {
		o.emitToRare(r)
	}
}

func (o *observers) emitToRare(r record.Record) {
	if o.trips != nil {
		o.trips.Consume(r)
	}
	if o.across != nil {
		o.across.Consume(r)
	}
	if o.timeline != nil {
		o.timeline.Consume(o.chip.Now, r)
		o.steps.Consume(o.chip.Now, r)
	}
}

// emitShared and emitGlobal are emit for the commonest records. They spare each observer a look at the record's type.

func (o *observers) emitShared(r *record.SharedAccess) {
	o.counters.ConsumeShared(r)
	if o.hazards != nil {
		o.hazards.ConsumeShared(r)
	}
	if o.unwritten != nil {
		o.unwritten.ConsumeShared(r)
	}
	if o.anyRare {
		o.emitToRare(r)
	}
}

func (o *observers) emitGlobal(r *record.GlobalAccess) {
	o.counters.ConsumeGlobal(r)
	if o.hazards != nil {
		o.hazards.ConsumeGlobal(r)
	}
	if o.unwritten != nil {
		o.unwritten.ConsumeGlobal(r)
	}
	if o.anyRare {
		o.emitToRare(r)
	}
}

// emitUncounted is emit for a record that adds to no counter and moves no byte.
func (o *observers) emitUncounted(r record.Record) {
	if o.hazards != nil {
		o.hazards.Consume(r)
	}
	if o.anyRare {
		o.emitToRare(r)
	}
}

// emitCount is emit for an operation reaching an mbarrier, which only the recorder of steps reads.
func (o *observers) emitCount(w *Warp, op Op, r record.MBarrierCount) {
	if o.steps != nil {
		r.Op = w.recordOf(op)
		o.steps.Consume(o.chip.Now, &r)
	}
}

// Stall implements timing.StallListener. It is emit for the commonest record, which only two observers read.
func (o *observers) Stall(warp *record.Origin, site record.SiteID, since, until sim.Cycles) {
	o.counters.Stall(site, until-since)
	if o.timeline != nil {
		o.timeline.Consume(o.chip.Now, &record.Stall{Origin: *warp, Site: site, Since: since, Until: until})
	}
}

// wantChanges reports whether the record of a store is to say which bytes it changes.
func (o *observers) wantChanges() bool { return o.hazards != nil }

func (o *observers) wantGlobalChanges() bool { return hazard.ChecksGlobal && o.wantChanges() }
