package sm90

import (
	"github.com/hopsim/hopsim/sm90/internal/counters"
	"github.com/hopsim/hopsim/sm90/internal/sample"
	"github.com/hopsim/hopsim/sm90/internal/timeline"
)

// This file copies what the internal packages have gathered into the types of a Result. Those types are promised to
// users, so they are defined in this package, and the internal ones are free to change.

// mapSlice converts each item of a list. A nil list stays nil.
func mapSlice[From, To any](list []From, convert func(From) To) []To {
	if list == nil {
		return nil
	}
	converted := make([]To, len(list))
	for i, item := range list {
		converted[i] = convert(item)
	}
	return converted
}

// setCounters fills in the counters, and returns those of the tensor cores.
func (r *Result) setCounters(all *counters.Set) TensorCounts {
	lines, sum := all.Lines()
	total, barriers := exportSite(sum), all.MBarriers()
	r.Sites, r.Bytes = mapSlice(lines, exportSite), Bytes(all.Bytes)
	r.Instructions, r.Shared, r.Global, r.Local, r.TMA = total.Instructions, total.Shared, total.Global, total.Local, total.TMA
	r.MBarrier = MBarrierCounts{
		ExpectedBytes: barriers.ExpectedBytes, CompletedBytes: barriers.CompletedBytes, Phases: barriers.Phases, SentBytes: barriers.SentBytes,
		Barriers: mapSlice(barriers.Barriers, func(b counters.BarrierCounts) BarrierCounts { return BarrierCounts(b) }),
	}
	return total.Tensor
}

func exportSite(c counters.SiteCounts) SiteCounts {
	s, g := &c.Shared, &c.Global
	return SiteCounts{
		Site: c.Site, Instructions: c.Instructions, StallCycles: c.StallCycles,
		Shared:  SharedCounts{BankCounts(s.Load), BankCounts(s.Store), BankCounts(s.Atomic), BankCounts(s.CpAsync)},
		Global:  GlobalCounts{SectorCounts(g.Load), SectorCounts(g.Store), SectorCounts(g.Atomic), SectorCounts(g.CpAsync)},
		Local:   LocalCounts{SectorCounts(c.Local.Load), SectorCounts(c.Local.Store)},
		Merging: MergingCounts(c.Merging), TMA: TMACounts(c.TMA), Tensor: TensorCounts(c.Tensor), Worst: (*BankAccess)(c.Worst),
	}
}

func exportSample(s *sample.Sample) *Sample {
	return &Sample{
		Unit: s.Unit, Simulated: s.Simulated, Total: s.Total, SkippedCycles: s.SkippedCycles,
		Reason: s.Reason, Extrapolated: s.Extrapolated, NotChecked: s.NotChecked,
		Ranges: mapSlice(s.Ranges, func(r sample.Range) Range { return Range(r) }),
	}
}

func exportRecording(r timeline.Recording) Recording {
	return Recording{
		CTAs: mapSlice(r.CTAs, func(c timeline.RecordedCTA) RecordedCTA { return RecordedCTA(c) }),
		Timeline: mapSlice(r.Timeline, func(s timeline.Span) Span {
			return Span{SpanKind(s.Kind), s.CTA, s.Track, s.Name, s.Start, s.End, s.Bytes, s.Site, s.Issuer, s.IssuerCTA, s.Barrier, s.Unfinished, s.Stage}
		}),
		BarrierStates: mapSlice(r.BarrierStates, func(b timeline.BarrierState) BarrierState { return BarrierState(b) }),
		Maps: mapSlice(r.Maps, func(u timeline.MapUse) MapUse {
			return MapUse{u.Buffer, u.Store, u.Copies, u.EdgeCopies, (*BoxCopy)(u.Interior), (*BoxCopy)(u.Edge)}
		}),
		Deliveries: mapSlice(r.Deliveries, func(d timeline.Delivery) Delivery { return Delivery(d) }),
		Awaited: mapSlice(r.Awaited, func(a timeline.AwaitedBarrier) AwaitedBarrier {
			return AwaitedBarrier{BarrierState(a.BarrierState), a.CTAs}
		}),
		OtherMapCopies: r.OtherMapCopies, StoppedIn: r.StoppedIn,
	}
}
