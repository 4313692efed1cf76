package timeline

import (
	"maps"
	"slices"

	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90/internal/record"
)

// cpAsyncName is the name of the span of a cp.async.
const cpAsyncName = "cp.async"

// copyInFlight is a bulk copy, with the span that it will get in each recorded CTA whose memory it uses.
type copyInFlight struct {
	number int64
	ctas   []*cta
	spans  []Span
}

// copySpan is a copy into shared memory that ends now. Its track is the variable that it lands in.
func (t *Recorder) copySpan(op record.Op, name string, offset uint32, bytes int, issuedAt sim.Cycles) Span {
	return Span{
		Kind: SpanLoad, Track: t.variable(offset), Name: name, Start: issuedAt, End: t.now, Bytes: bytes, offset: offset,
		Site: t.names.Site(op.Site), Issuer: warpTrack(op.Origin), IssuerCTA: t.ctaOf(op.Origin, op.Rank).index,
	}
}

func (t *Recorder) beginCopy(r *record.Bulk) {
	if r.Box.Map != nil && r.Kind != record.BulkPrefetch {
		t.addBox(r)
	}
	flight := copyInFlight{number: r.Number}
	issuer := t.ctaOf(r.Origin, r.Rank)
	if issuer.recorded && r.Kind == record.BulkStore {
		s := t.copySpan(r.Op, r.Name(), r.Offset, r.TxBytes, r.At)
		s.Kind, s.batch = SpanStore, t.joinBatch(batchKey{cta: issuer.index, warp: s.Issuer}, 0, r.Offset)
		flight.ctas, flight.spans = append(flight.ctas, issuer), append(flight.spans, s)
	}
	for _, receiver := range r.Receivers {
		t.addDelivery(r.Origin, receiver, r.TxBytes)
		if c := t.ctaOf(r.Origin, receiver.Rank); c.recorded {
			s := t.copySpan(r.Op, r.Name(), r.Offset, r.TxBytes, r.At)
			s.Barrier = t.names.MBarrier(receiver.Offset)
			s.batch = t.joinBatch(batchKey{cta: c.index, barrier: s.Barrier}, receiver.Phase, r.Offset)
			flight.ctas, flight.spans = append(flight.ctas, c), append(flight.spans, s)
		}
	}
	if flight.spans != nil {
		t.inFlight = append(t.inFlight, flight)
	}
}

func (t *Recorder) endCopy(number int64) {
	if i := slices.IndexFunc(t.inFlight, func(f copyInFlight) bool { return f.number == number }); i >= 0 {
		t.addCopy(t.inFlight[i], false)
		t.inFlight = slices.Delete(t.inFlight, i, i+1)
	}
}

func (t *Recorder) addCopy(flight copyInFlight, unfinished bool) {
	for i, s := range flight.spans {
		s.End, s.Unfinished = t.now, unfinished
		t.addSpan(flight.ctas[i], s)
	}
}

func (t *Recorder) beginCpAsync(r *record.CpAsync) {
	if c := t.ctaOf(r.Origin, r.Rank); c.recorded && r.Target.Local != 0 {
		offset := r.Target.Offsets(new([record.WarpSize]uint32))[r.Target.Local.First()]
		t.cpAsyncs[cpAsyncKey{c.index, r.Warp, r.At}] = t.joinBatch(batchKey{cta: c.index, warp: warpTrack(r.Origin)}, 0, offset)
	}
}

func (t *Recorder) endCpAsync(r *record.CpAsyncEnd) {
	if c := t.ctaOf(r.Origin, r.Rank); c.recorded {
		s, key := t.copySpan(r.Op, cpAsyncName, r.Offset, r.Bytes, r.IssuedAt), cpAsyncKey{c.index, r.Warp, r.IssuedAt}
		s.batch = t.cpAsyncs[key]
		delete(t.cpAsyncs, key)
		t.addSpan(c, s)
	}
}

// addDelivery counts the bytes that a CTA sends to a recorded barrier, if they are for the first phase that gets any.
func (t *Recorder) addDelivery(from record.Origin, to record.Receiver, bytes int) {
	c, all := t.ctaOf(from, to.Rank), &t.recording.Deliveries
	if !c.recorded || t.names.Ranks() == 1 {
		return
	}
	key := batchKey{cta: c.index, barrier: t.names.MBarrier(to.Offset)}
	if _, ok := t.deliveries[key]; !ok {
		t.deliveries[key] = len(*all)
		*all = append(*all, Delivery{CTA: c.index, Barrier: key.barrier, Phase: to.Phase, SentBytes: make([]int64, t.names.Ranks())})
	}
	if i := t.deliveries[key]; i >= 0 && (*all)[i].Phase == to.Phase {
		(*all)[i].SentBytes[from.Rank] += int64(bytes)
	}
}

// followBarrier closes what an operation on an mbarrier ends. After an init, the numbers of the phases repeat.
func (t *Recorder) followBarrier(r *record.MBarrierOp) {
	c := t.ctaOf(r.Origin, r.Barrier.Rank)
	switch {
	case c.recorded && r.Kind == record.ArriveAfterCopies:
		t.commit(c, warpTrack(r.Origin))
	case c.recorded && r.Kind == record.Init:
		key := batchKey{cta: c.index, barrier: t.names.MBarrier(r.Barrier.Offset)}
		maps.DeleteFunc(t.batches, func(k batchKey, _ *batch) bool { return k.cta == key.cta && k.barrier == key.barrier })
		if _, ok := t.deliveries[key]; ok {
			t.deliveries[key] = -1
		}
	}
}
