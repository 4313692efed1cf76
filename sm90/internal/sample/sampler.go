package sample

import (
	"fmt"

	"github.com/hopsim/hopsim/internal/steady"
	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90/gmem"
	"github.com/hopsim/hopsim/sm90/internal/counters"
	"github.com/hopsim/hopsim/sm90/internal/dispatch"
	"github.com/hopsim/hopsim/sm90/internal/fault"
	"github.com/hopsim/hopsim/sm90/internal/record"
	"github.com/hopsim/hopsim/sm90/internal/timing"
)

// MaxItems keeps extrapolated counters within 64 bits.
const MaxItems = 1 << 36

// The head of a launch ends once HBM has moved L2's size, or at the budget. Both scale with L2:
// a kernel that spends the budget and has not yet turned L2 over is not bound by HBM.
const (
	budgetL2s = 6
	// What an instruction and an item cost to simulate, in bytes to or from L2.
	instructionEffort, itemEffort = 8, 256
)

// Launch is what the sampler knows of a launch, and the parts of the machine that it works with.
type Launch struct {
	// Shape is the array of items, outermost first. They are tiles if Tiled is set, and otherwise clusters.
	Shape []int64
	Tiled bool
	// Ahead is sm90.Tiles.Ahead.
	Ahead            int
	ResidentClusters int64
	L2Bytes          int64
	// TooLarge, if not nil, says why the launch cannot run in full.
	TooLarge error
	// FirstCTA names the first CTA of a cluster.
	FirstCTA func(cluster int64) string

	Dispatcher *dispatch.Dispatcher
	Chip       *timing.Chip
	Counters   *counters.Set
	Memory     *gmem.Memory
	Log        *fault.Log
}

// Sampler runs a launch as segments of its items. The first segment, the head, has no set end: it runs as a full
// launch would until it is steady, and only then is the rest planned.
type Sampler struct {
	Launch
	// A wave is the items that run at once, and lead those that begin before any has ended.
	wave, lead int64
	// starts has the time at which each item of the running segment was first claimed.
	starts []sim.Cycles
	// plan is nil until the head is steady, and stays so if there is a reason to run in full.
	plan   []*segment
	reason string
	// l2Filled is whether the head turned L2 over.
	l2Filled                bool
	doneItems, plannedItems int64
	// loops is nil unless the front end can skip iterations.
	loops *Loops
}

// New returns a sampler that follows the launch's dispatcher, which must not have begun.
func New(l Launch) *Sampler {
	s := &Sampler{Launch: l, wave: l.ResidentClusters, lead: l.ResidentClusters}
	d := l.Dispatcher
	d.OnClaim = s.claim
	if d.Persistent() {
		if d.Clusters > l.ResidentClusters {
			s.runInFull("its CTAs loop over tiles, and do not all fit on the chip at once")
		}
		s.wave, s.lead = d.Clusters, d.Clusters*int64(1+max(l.Ahead, 0))
	}
	return s
}

// FollowLoops lets each segment skip along steady loops too.
func (s *Sampler) FollowLoops(c Clusters, warpsPerCluster int) *Loops {
	s.loops = &Loops{Launch: &s.Launch, clusters: c, leastUnits: 1}
	s.loops.eventsPerSurvey = max(min(s.ResidentClusters, s.Dispatcher.Clusters)*int64(warpsPerCluster), 64)
	s.loops.Steady = steady.Launch{CountAside: s.loops.CountAside, BeginCourse: s.loops.beginCourse, EndIteration: s.loops.chargeWarp}
	return s.loops
}

// skips is what has been skipped so far. The sampler's own times are the chip's plus those cycles.
func (s *Sampler) skips() *skips {
	if s.loops == nil {
		return new(skips)
	}
	return &s.loops.total
}

// Progress gives the items that have begun and those that are planned, once there is a plan.
func (s *Sampler) Progress() (done, total int64, planned bool) {
	return s.doneItems + s.Dispatcher.Claimed - s.Dispatcher.First, s.plannedItems, s.plan != nil
}

// claim notes that an item of the running segment begins. If the head is steady by now, it plans the rest.
func (s *Sampler) claim(item int64) {
	if s.reason != "" {
		return
	}
	i := int(item - s.Dispatcher.First)
	furthest := i >= len(s.starts)
	for len(s.starts) <= i {
		s.starts = append(s.starts, -1)
	}
	if s.starts[i] < 0 {
		s.starts[i] = s.Chip.Now + s.skips().cycles
	}
	// A few rows of a transpose touch every page of its output, and the host should not prepare pages in bulk for that.
	const slackBytes, pageShare = 16 << 20, 4
	s.Memory.ExpectSparse(s.Memory.TouchedBytes() > slackBytes+pageShare*payloadBytes(s.Counters))
	if s.plan != nil || !furthest || item < 2*s.lead {
		return
	}
	effort, l2Filled := s.effort()
	effort, budget := effort+item*itemEffort, budgetL2s*s.L2Bytes
	s.l2Filled = l2Filled
	if s.l2Filled || effort >= budget {
		// The items in flight are taken to be half done.
		s.decide(item+1, budget/(effort/(item-s.lead/2)))
	}
}

func payloadBytes(c *counters.Set) int64 { return c.Bytes.GlobalRead + c.Bytes.GlobalWritten }

// decide plans the launch after a head of some items, given how many the budget pays for.
func (s *Sampler) decide(head, affordable int64) {
	plan := planSample(s.Shape, head, affordable, s.wave, s.lead, !s.Tiled)
	for _, g := range plan {
		s.plannedItems += g.Count
	}
	if s.plannedItems > s.Dispatcher.Items/2 {
		s.runInFull("a sound sample would be more than half of the launch")
		return
	}
	s.plan, s.Dispatcher.End = plan, plan[0].Count
}

func (s *Sampler) runInFull(reason string) {
	s.reason, s.starts = reason, nil
	s.Memory.ExpectSparse(false)
	if s.TooLarge != nil {
		s.Log.Refuse(0, fmt.Errorf("%w, and cannot be sampled: %s", s.TooLarge, reason))
	}
}

// NoteCommunication is told of a global access by which a CTA may learn what another has done. Such a launch runs in
// full or, if it is too late for that, is refused.
func (s *Sampler) NoteCommunication(site record.SiteID, what string) {
	if s.reason != "" {
		return
	}
	if at := s.Log.Names.Site(site); at.File != "" {
		what += fmt.Sprintf(" at %s:%d", at.File, at.Line)
	}
	if reason := "CTAs may depend on each other, through " + what; s.plan == nil {
		s.runInFull(reason)
	} else {
		s.Log.Refuse(site, Impossible(reason))
	}
}

// Impossible is the error of a launch that cannot be sampled.
func Impossible(reason string) error {
	return fmt.Errorf("this kernel cannot be sampled: %s; run it in full, without --sample", reason)
}

// Run simulates the head, which the dispatcher has begun, and then each other segment. Drain must run the machine until
// it is idle, so that the counters of each segment are its own.
func (s *Sampler) Run(drain func() error) error {
	before, began := s.tally(), s.Chip.Start
	if err := s.loops.drain(drain); err != nil || s.Log.Stopped {
		return err
	}
	for i, g := range s.plan {
		if i > 0 {
			began = max(s.Chip.Now, s.Chip.End)
			s.starts, s.Chip.Now = s.starts[:0], began
			s.Dispatcher.Begin(g.First, g.First+g.Count, began)
			began += s.skips().cycles
			if err := s.loops.drain(drain); err != nil || s.Log.Stopped {
				return err
			}
		}
		g.before, g.after = before, s.tally()
		before, s.doneItems = g.after, s.doneItems+g.Count
		s.measure(g, began)
	}
	return s.checkProbes()
}
