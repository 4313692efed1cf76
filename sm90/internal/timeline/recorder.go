// Package timeline turns the records of a few chosen CTAs into the Recording that pictures and traces are drawn from.
// It is not for users, who set sm90.Options.Record.
package timeline

import (
	"fmt"
	"slices"

	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90/internal/names"
	"github.com/hopsim/hopsim/sm90/internal/record"
)

const (
	// maxEntries bounds the spans and barrier states of a launch. The chosen CTAs share it equally.
	maxEntries = 100_000
	// leastStall keeps the latency of arithmetic off the timeline.
	leastStall sim.Cycles = 20
)

// Recorder fills a Recording.
type Recorder struct {
	recording Recording
	names     *names.Launch
	start     sim.Cycles
	// now is the cycle of the event that the current record comes from.
	now sim.Cycles
	// chosen is sm90.Options.RecordCTAs.
	chosen []int64
	// slots has each resident cluster's CTAs, by rank.
	slots [][]cta
	// inFlight is the bulk copies under way that use a recorded CTA's memory.
	inFlight []copyInFlight
	// unfinished is the CTAs that still had warps when the launch stopped.
	unfinished []*cta
	// batches has the open batches, and cpAsyncs the batch of each cp.async under way.
	batches  map[batchKey]*batch
	cpAsyncs map[cpAsyncKey]*batch
	// deliveries has the place of each barrier in Recording.Deliveries, or -1 once it has been initialised again.
	deliveries map[batchKey]int
}

type cta struct {
	// index counts through the grid.
	index    int64
	recorded bool
	// A recorded CTA is at position in Recording.CTAs, and has room for that many more entries.
	position, room int
}

// New returns a recorder for a launch that starts at a cycle. If no CTAs are chosen, it records the first cluster.
func New(l *names.Launch, start sim.Cycles, chosen []int64) *Recorder {
	return &Recorder{
		names: l, start: start, chosen: chosen,
		batches: map[batchKey]*batch{}, cpAsyncs: map[cpAsyncKey]*batch{}, deliveries: map[batchKey]int{},
	}
}

func (t *Recorder) ctaOf(from record.Origin, rank int) *cta { return &t.slots[from.Slot][rank] }

// Consume takes a record that was emitted during an event at a cycle.
func (t *Recorder) Consume(now sim.Cycles, r record.Record) {
	t.now = now
	switch r := r.(type) {
	case *record.ClusterBegin:
		t.beginCluster(r)
	case *record.WarpEnd:
		t.addWarpSpan(r.Origin, 0, Span{Kind: SpanWarp, Name: "running", Start: r.BeganAt, End: r.At})
	case *record.Stall:
		if r.Until-r.Since >= leastStall {
			t.addWarpSpan(r.Origin, r.Site, Span{Kind: SpanStall, Name: "stall", Start: r.Since, End: r.Until})
		}
	case *record.Sleep:
		if r.Until > r.Since && !r.Deadlocked {
			t.addSleep(r, false)
		}
	case *record.WaitGroup:
		if r.Until > r.Since {
			t.addSleep(&record.Sleep{Op: r.Op, Awaited: record.Awaited{Kind: record.OnGroup, Group: r.Group}, Since: r.Since, Until: r.Until}, false)
		}
	case *record.MBarrierState:
		if c := t.ctaOf(r.Origin, r.Rank); c.recorded && t.takeRoom(c) {
			t.addState(c, r)
		}
	case *record.PhaseEnd:
		if c := t.ctaOf(r.Origin, r.Barrier.Rank); c.recorded {
			t.addSpan(c, Span{
				Kind: SpanPhase, Track: t.names.MBarrier(r.Barrier.Offset), Name: fmt.Sprintf("phase %d", r.Phase),
				Start: r.BeganAt, End: r.At, Bytes: int(r.CompletedBytes),
			})
		}
	case *record.CpAsync:
		t.beginCpAsync(r)
	case *record.CpAsyncEnd:
		t.endCpAsync(r)
	case *record.Commit:
		if c := t.ctaOf(r.Origin, r.Rank); c.recorded && r.Group != record.WgmmaGroup {
			t.commit(c, warpTrack(r.Origin))
		}
	case *record.MBarrierOp:
		t.followBarrier(r)
	case *record.StoreAsync:
		t.addDelivery(r.Origin, r.Receiver, r.Bytes)
	case *record.Bulk:
		t.beginCopy(r)
	case *record.BulkEnd:
		t.endCopy(r.Number)
	case *record.UnfinishedWarp:
		t.addUnfinishedWarp(r)
	case *record.UnfinishedPhase:
		t.addUnfinishedPhase(r)
	}
}

// beginCluster decides which CTAs to record. Under sampling a persistent CTA begins several times, and the first counts.
func (t *Recorder) beginCluster(r *record.ClusterBegin) {
	if r.Slot == len(t.slots) {
		t.slots = append(t.slots, make([]cta, len(r.SMs)))
	}
	cluster := t.names.ClusterOf(r)
	for rank, sm := range r.SMs {
		c := t.ctaOf(r.Origin, rank)
		*c = cta{index: cluster.GridIndex(rank)}
		wanted, among := slices.Contains(t.chosen, c.index), len(t.chosen)
		if among == 0 {
			wanted, among = r.Index == 0, len(r.SMs)
		}
		if wanted && !slices.ContainsFunc(t.recording.CTAs, func(k RecordedCTA) bool { return k.Index == c.index }) {
			c.recorded, c.position, c.room = true, len(t.recording.CTAs), maxEntries/among
			t.recording.CTAs = append(t.recording.CTAs, RecordedCTA{Index: c.index, Name: cluster.CTA(rank), SM: sm, Cluster: r.Index, Rank: rank})
		}
	}
}

// takeRoom reports whether a CTA has room for another entry, and notes the time at which it first has none.
func (t *Recorder) takeRoom(c *cta) bool {
	c.room--
	if c.room == -1 {
		t.recording.CTAs[c.position].FullAt = max(t.now-t.start, 1)
	}
	return c.room >= 0
}

// addSpan adds to the timeline of a recorded CTA. Warps and unfinished spans are kept even when it is full. So is a
// wait that began before that, or its warp would seem to have run.
func (t *Recorder) addSpan(c *cta, s Span) {
	if s.Kind == SpanWarp || s.Unfinished || t.takeRoom(c) || s.Kind == SpanWait && s.Start-t.start < t.recording.CTAs[c.position].FullAt {
		s.CTA, s.Start, s.End = c.index, s.Start-t.start, max(s.Start, s.End)-t.start
		t.recording.Timeline = append(t.recording.Timeline, s)
	}
}

// addWarpSpan adds to a warp's track, if its CTA is recorded.
func (t *Recorder) addWarpSpan(warp record.Origin, site record.SiteID, s Span) {
	if c := t.ctaOf(warp, warp.Rank); c.recorded {
		s.Track, s.Site = warpTrack(warp), t.names.Site(site)
		t.addSpan(c, s)
	}
}

func warpTrack(warp record.Origin) string { return fmt.Sprintf("warp %d", warp.Warp) }

func (t *Recorder) addSleep(r *record.Sleep, unfinished bool) {
	if t.ctaOf(r.Origin, r.Rank).recorded {
		t.addWarpSpan(r.Origin, r.Site, Span{Kind: SpanWait, Name: t.names.Awaited(r.Awaited), Start: r.Since, End: r.Until, Unfinished: unfinished})
	}
}

func (t *Recorder) addState(c *cta, r *record.MBarrierState) {
	t.recording.BarrierStates = append(t.recording.BarrierStates, t.stateOf(c, r))
}

func (t *Recorder) stateOf(c *cta, r *record.MBarrierState) BarrierState {
	return BarrierState{CTA: c.index, Barrier: t.names.MBarrier(r.Offset), At: r.At - t.start, Phase: r.Phase, Pending: r.Pending, TxBytes: r.TxBytes}
}
