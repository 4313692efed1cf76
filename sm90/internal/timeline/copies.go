package timeline

import (
	"slices"
	"strings"

	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90/internal/record"
)

// maxMaps bounds Recording.Maps.
const maxMaps = 8

// copyInFlight is a bulk copy, with the span that it will get in each recorded CTA whose memory it uses.
type copyInFlight struct {
	number int64
	ctas   []*cta
	spans  []Span
}

// copySpan is a copy into shared memory that ends now. Its track is the variable that it lands in.
func (t *Recorder) copySpan(op record.Op, name string, offset uint32, bytes int, issuedAt sim.Cycles) Span {
	variable, _, _ := strings.Cut(t.names.Shared(offset), "+")
	return Span{
		Kind: SpanLoad, Track: variable, Name: name, Start: issuedAt, End: t.now, Bytes: bytes,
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
		s.Kind = SpanStore
		flight.ctas, flight.spans = append(flight.ctas, issuer), append(flight.spans, s)
	}
	for _, receiver := range r.Receivers {
		if c := t.ctaOf(r.Origin, receiver.Rank); c.recorded {
			s := t.copySpan(r.Op, r.Name(), r.Offset, r.TxBytes, r.At)
			s.Barrier = t.names.MBarrier(receiver.Offset)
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

// addBox counts a tensor copy of any CTA, and keeps it if it is the best example of its kind so far.
func (t *Recorder) addBox(r *record.Bulk) {
	maps, store := &t.recording.Maps, r.Kind == record.BulkStore
	i := slices.IndexFunc(*maps, func(u MapUse) bool { return u.descriptor == r.Box.MapAddress && u.Store == store })
	if i < 0 {
		if len(*maps) == maxMaps {
			return
		}
		i = len(*maps)
		*maps = append(*maps, MapUse{Buffer: r.Box.Tensor, Store: store, descriptor: r.Box.MapAddress})
	}
	use := &(*maps)[i]
	use.Copies++
	if r.InsideBytes >= int64(r.TxBytes) {
		if use.Interior == nil {
			use.Interior = t.boxOf(r)
		}
		return
	}
	use.EdgeCopies++
	if old := use.Edge; old == nil || r.InsideBytes > 0 && (old.InsideBytes == 0 || r.InsideBytes < old.InsideBytes) {
		use.Edge = t.boxOf(r)
	}
}

func (t *Recorder) boxOf(r *record.Bulk) *BoxCopy {
	coords := make([]int32, r.Box.Rank)
	copy(coords, r.Box.Coords[:])
	return &BoxCopy{
		Map: r.Box.Map, Coords: coords, SharedAddress: r.Offset, Runs: slices.Clone(r.Runs), InsideBytes: r.InsideBytes, Site: t.names.Site(r.Site),
	}
}
