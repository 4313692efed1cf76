// Package steplog turns the first records of one cluster into a steps.Log. It is not for users, who set
// sm90.Options.Record.
package steplog

import (
	"math/bits"
	"slices"

	"github.com/hopsim/hopsim/internal/steps"
	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90/internal/names"
	"github.com/hopsim/hopsim/sm90/internal/record"
)

// maxEvents bounds the steps that are kept during the launch, before like ones are joined.
const maxEvents = 8192

// Recorder fills a steps.Log.
type Recorder struct {
	log   steps.Log
	names *names.Launch
	// start is when the launch began, and now the cycle of the event that the current record comes from.
	start, now sim.Cycles
	// chosen is sm90.Options.RecordCTAs.
	chosen []int64
	// slot is that of the cluster while it is being recorded, and otherwise -1.
	slot        int
	runningCTAs int
	// fullAt is when the log ran out of room, if it has.
	fullAt *sim.Cycles

	// barrierOffsets has the address of each of the log's barriers, and phases the phase of each.
	barrierOffsets []uint32
	phases         map[barrier]int64
	// waits has the test that each warp failed last, until it passes one.
	waits map[warp]test
	// A warp runs a little ahead of the chip, so records do not come in order of time. These keep the order in which
	// one warp acts and one barrier changes: they have the time of the latest step of each.
	warpTimes    map[warp]sim.Cycles
	barrierTimes map[barrier]sim.Cycles

	// inFlight has the copies that are under way, by their number in the launch.
	inFlight   map[int64]flight
	placements map[placementKey]int
}

type (
	warp    struct{ rank, index int }
	barrier struct{ rank, index int }
	test    struct {
		barrier int
		phase   int64
	}
)

// New returns a recorder for a launch that starts at a cycle. It records the first cluster that has one of the chosen
// CTAs or, if none is chosen, the first of the grid.
func New(l *names.Launch, start sim.Cycles, chosen []int64) *Recorder {
	return &Recorder{
		names: l, start: start, chosen: chosen, slot: -1,
		phases: map[barrier]int64{}, waits: map[warp]test{}, warpTimes: map[warp]sim.Cycles{}, barrierTimes: map[barrier]sim.Cycles{},
		inFlight: map[int64]flight{}, placements: map[placementKey]int{},
	}
}

// Consume takes a record that was emitted during an event at a cycle.
func (t *Recorder) Consume(now sim.Cycles, r record.Record) {
	if begin, ok := r.(*record.ClusterBegin); ok {
		t.beginCluster(begin)
	}
	if t.slot < 0 {
		return
	}
	t.now = now
	switch r := r.(type) {
	case *record.MBarrierOp:
		t.addBarrierOp(now, r)
	case *record.MBarrierCount:
		t.addEffect(r.Op, steps.Step{Kind: steps.Count, At: now, Arrivals: r.Arrivals, ExpectBytes: r.ExpectBytes, CompleteBytes: r.CompleteBytes})
	case *record.MBarrierState:
		t.addChange(r)
	case *record.Bulk:
		t.addIssue(r)
	case *record.Piece:
		t.addLeave(now, r)
	case *record.Landing:
		t.addLanding(now, r)
	case *record.BulkEnd:
		t.endCopy(now, r)
	case *record.SharedAccess:
		t.addAccess(r)
	case *record.Wgmma:
		t.addWgmma(r)
	case *record.WarpEnd:
		if r.Slot == t.slot && r.LastOfCTA {
			t.runningCTAs--
			t.warpTimes[warp{r.Rank, r.Warp}] = max(t.warpTimes[warp{r.Rank, r.Warp}], r.At)
		}
	}
}

func (t *Recorder) beginCluster(r *record.ClusterBegin) {
	if t.log.CTAs != nil {
		if r.Slot == t.slot {
			t.slot = -1
		}
		return
	}
	cluster := t.names.ClusterOf(r)
	wanted := len(t.chosen) == 0 && r.Index == 0
	for rank := range r.SMs {
		wanted = wanted || slices.Contains(t.chosen, cluster.GridIndex(rank))
	}
	if !wanted {
		return
	}
	t.slot, t.runningCTAs = r.Slot, len(r.SMs)
	for rank := range r.SMs {
		t.log.CTAs = append(t.log.CTAs, cluster.CTA(rank))
	}
}

// addEffect adds a step that an operation has caused, if the operation is of the recorded cluster.
func (t *Recorder) addEffect(op record.Op, s steps.Step) {
	if op.Slot != t.slot {
		return
	}
	if len(t.log.Steps) == maxEvents {
		t.fullAt, t.slot = new(t.now), -1
		return
	}
	s.Rank, s.Warps, s.Site = op.Rank, 1<<op.Warp, t.names.Site(op.Site)
	t.log.Steps = append(t.log.Steps, s)
}

// addAction is addEffect for what the warp itself does, which comes after all that it has done before.
func (t *Recorder) addAction(op record.Op, s steps.Step) {
	if op.Slot != t.slot {
		return
	}
	w := warp{op.Rank, op.Warp}
	s.At = max(s.At, t.warpTimes[w])
	t.warpTimes[w] = s.At
	t.addEffect(op, s)
}

func (t *Recorder) barrierAt(offset uint32) int {
	if !slices.Contains(t.barrierOffsets, offset) {
		t.barrierOffsets = append(t.barrierOffsets, offset)
		t.log.Barriers = append(t.log.Barriers, t.names.MBarrier(offset))
	}
	return slices.Index(t.barrierOffsets, offset)
}

// addBarrierOp adds an init or a test. What other operations do is added when it reaches the barrier.
func (t *Recorder) addBarrierOp(now sim.Cycles, r *record.MBarrierOp) {
	if r.Slot != t.slot {
		return
	}
	switch r.Kind {
	case record.Init:
		t.addAction(r.Op, steps.Step{Kind: steps.Init, At: now})
	case record.TestFails:
		w, failed := warp{r.Rank, r.Warp}, test{t.barrierAt(r.Barrier.Offset), r.Phase}
		if last, waiting := t.waits[w]; !waiting || last != failed {
			t.waits[w] = failed
			t.addTest(steps.Wait, now, r)
		}
	case record.PassesByParity, record.PassesByState:
		delete(t.waits, warp{r.Rank, r.Warp})
		t.addTest(steps.Pass, now, r)
	}
}

func (t *Recorder) addTest(kind steps.Kind, now sim.Cycles, r *record.MBarrierOp) {
	b := barrier{r.Barrier.Rank, t.barrierAt(r.Barrier.Offset)}
	t.addAction(r.Op, steps.Step{Kind: kind, At: max(now, t.barrierTimes[b]), Barrier: b.index, Phase: r.Phase})
	t.barrierTimes[b] = t.warpTimes[warp{r.Rank, r.Warp}]
}

// addChange gives a barrier's new state to the latest step, which is its cause.
func (t *Recorder) addChange(r *record.MBarrierState) {
	if r.Slot != t.slot {
		return
	}
	s, b := &t.log.Steps[len(t.log.Steps)-1], barrier{r.Rank, t.barrierAt(r.Offset)}
	s.Changes = append(s.Changes, steps.Change{
		Rank: b.rank, Barrier: b.index, Phase: r.Phase, Pending: r.Pending, TxBytes: r.TxBytes, EndsPhase: r.Phase > t.phases[b],
	})
	t.phases[b] = r.Phase
	s.At = max(s.At, r.At, t.barrierTimes[b])
	for _, c := range s.Changes {
		t.barrierTimes[barrier{c.Rank, c.Barrier}] = s.At
	}
	if s.Kind != steps.Land && s.Rank == b.rank {
		w := warp{s.Rank, bits.TrailingZeros32(s.Warps)}
		t.warpTimes[w] = max(t.warpTimes[w], s.At)
	}
}
