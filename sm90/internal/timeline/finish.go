package timeline

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90/internal/record"
)

// maxUnfinishedCopies bounds the copies that are shown as under way at a fault.
const maxUnfinishedCopies = 256

// Ending is how a launch ended.
type Ending struct {
	At sim.Cycles
	// Stopped is set if the kernel did not finish, and Deadlocked if that is why.
	Stopped, Deadlocked bool
	// Last is the warp that ran last, which is the one that faulted if any did. It is nil if none ran.
	Last *record.Origin
}

// Finish completes the recording. It follows the records of the warps and phases that are unfinished.
func (t *Recorder) Finish(e Ending) Recording {
	r := &t.recording
	t.now = e.At
	for _, flight := range t.inFlight[:min(len(t.inFlight), maxUnfinishedCopies)] {
		t.addCopy(flight, true)
	}
	culprits := t.unfinished
	if e.Deadlocked {
		r.joinRetries(e.At - t.start)
	} else if e.Last != nil {
		culprits = []*cta{t.ctaOf(*e.Last, e.Last.Rank)}
	}
	if e.Stopped {
		r.cutAt(e.At-t.start, e.Deadlocked)
	}
	t.nameStages()
	if e.Stopped && len(culprits) > 0 && !slices.ContainsFunc(culprits, func(c *cta) bool { return c.recorded }) {
		r.StoppedIn = new(slices.MinFunc(culprits, func(a, b *cta) int { return cmp.Compare(a.index, b.index) }).index)
	}
	slices.SortFunc(r.CTAs, func(a, b RecordedCTA) int { return cmp.Compare(a.Index, b.Index) })
	slices.SortStableFunc(r.Timeline, func(a, b Span) int { return cmp.Compare(a.Start, b.Start) })
	return *r
}

func (t *Recorder) addUnfinishedWarp(r *record.UnfinishedWarp) {
	t.unfinished = append(t.unfinished, t.ctaOf(r.Origin, r.Rank))
	t.addWarpSpan(r.Origin, 0, Span{Kind: SpanWarp, Name: "running", Start: r.BeganAt, End: r.At, Unfinished: true})
	for i := range r.Sleeps {
		t.addSleep(&r.Sleeps[i], true)
	}
}

// addUnfinishedPhase adds a phase that a warp still waits for, and says what it lacks. A CTA that ran out of room
// also gets the barrier's last state.
func (t *Recorder) addUnfinishedPhase(r *record.UnfinishedPhase) {
	c := t.ctaOf(r.Origin, r.Rank)
	if r.Awaited {
		t.addAwaited(t.stateOf(c, &r.MBarrierState))
	}
	if !c.recorded {
		return
	}
	if c.room < 0 {
		t.addState(c, &r.MBarrierState)
	}
	if r.Awaited {
		t.addSpan(c, Span{
			Kind: SpanPhase, Track: t.names.MBarrier(r.Offset), Name: fmt.Sprintf("phase %d: pending %d, tx-count %d", r.Phase, r.Pending, r.TxBytes),
			Start: r.BeganAt, End: t.now, Bytes: int(r.CompletedBytes), Unfinished: true,
		})
	}
}

// addAwaited counts a CTA in which a barrier is still waited for. The lowest CTA stands for them all.
func (t *Recorder) addAwaited(state BarrierState) {
	all := &t.recording.Awaited
	i := slices.IndexFunc(*all, func(a AwaitedBarrier) bool { return a.Barrier == state.Barrier })
	if i < 0 {
		i, *all = len(*all), append(*all, AwaitedBarrier{BarrierState: state})
	}
	a := &(*all)[i]
	a.CTAs++
	if state.CTA < a.CTA {
		a.BarrierState = state
	}
}

// cutAt ends the recording at the cycle at which the launch stopped. A warp runs ahead of the chip, so it may have
// recorded stalls and waits that lie past that. They are dropped, but for the waits of a deadlock, which are its evidence.
func (r *Recording) cutAt(stop sim.Cycles, deadlocked bool) {
	r.Timeline = slices.DeleteFunc(r.Timeline, func(s Span) bool {
		return (s.Kind == SpanWait || s.Kind == SpanStall) && s.Start >= stop && !(deadlocked && s.Unfinished)
	})
	for i := range r.Timeline {
		s := &r.Timeline[i]
		s.Start, s.End = min(s.Start, stop), min(s.End, stop)
	}
	for i := range r.BarrierStates {
		r.BarrierStates[i].At = min(r.BarrierStates[i].At, stop)
	}
	for i := range r.Awaited {
		r.Awaited[i].At = min(r.Awaited[i].At, stop)
	}
}

// joinRetries tidies the end of a deadlock. Once nothing could move, each waiting loop was given more rounds, to see
// whether it would give up. Those rounds are dropped, and the wait before them becomes the unfinished one.
func (r *Recording) joinRetries(stop sim.Cycles) {
	type warp struct {
		cta   int64
		track string
	}
	since := map[warp]sim.Cycles{}
	r.Timeline = slices.DeleteFunc(r.Timeline, func(s Span) bool {
		if s.Unfinished || s.Kind != SpanWait && s.Kind != SpanStall {
			return false
		}
		if s.Kind == SpanWait && s.Start < stop && s.End == stop {
			since[warp{s.CTA, s.Track}] = s.Start
			return true
		}
		return s.Start >= stop
	})
	for i := range r.Timeline {
		if s := &r.Timeline[i]; s.Unfinished {
			s.Start, s.End = min(s.Start, stop), stop
			if start, ok := since[warp{s.CTA, s.Track}]; ok && s.Kind == SpanWait && s.Start == stop {
				s.Start = start
			}
		}
	}
}
