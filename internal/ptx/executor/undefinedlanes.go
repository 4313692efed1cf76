package executor

import (
	"fmt"

	"github.com/hopsim/hopsim/internal/ptx/alu"
	"github.com/hopsim/hopsim/internal/ptx/definedness"
	"github.com/hopsim/hopsim/internal/ptx/ir"
	"github.com/hopsim/hopsim/internal/ptx/simt"
	"github.com/hopsim/hopsim/internal/undefined"
	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90"
)

// laneExchange follows undefined values through an instruction between lanes. A shuffle from an absent lane makes one.
type laneExchange struct {
	form *ir.Exchange
	// holds has what the sources hold, and data the undefined bits of the first.
	holds *[5]*alu.Vector
	data  definedness.Values
}

// followExchange comes before the results are written. If the masks are not legal, that has been reported already.
func followExchange(w *warp, s *step, parties []simt.Group, sources *[5]*alu.Vector, legal bool) {
	f, all, masks := &w.undefined, simt.Union(parties), sources[len(s.Src)-1]
	mayLack := s.Op == ir.Shuffle && legal && w.p.follows && all&lanes(masks[all.First()]) != ^lanes(0)
	if !mayLack && !w.anyUndefined(parties) {
		for _, party := range parties {
			f.Define(party.Lanes, w.p.steps[party.PC].Dst...)
		}
		return
	}
	if s.Op == ir.MoveMatrix {
		f.PackMatrices(&w.p.tracker.Loaded, s.Src[:1], false)
		f.UnpackMatrices(s.Dst, true, &w.p.tracker.Loaded)
		return
	}
	x := laneExchange{form: s.Form.(*ir.Exchange), holds: sources}
	for _, party := range parties {
		for l := range party.Lanes.All() {
			x.data[l] = f.Get(w.p.steps[party.PC].Src[0], l)
		}
	}
	for _, party := range parties {
		own := &w.p.steps[party.PC]
		for l := range party.Lanes.All() {
			var results [2]definedness.Value
			switch members := all & lanes(masks[l]); s.Op {
			case ir.Shuffle:
				results = x.shuffle(w, own, l, members, mayLack)
			case ir.Vote:
				results[0] = x.vote(members)
			case ir.Match, ir.Redux:
				results[0] = x.spoiltBy(members)
				results[1] = results[0]
			}
			for i, r := range own.Dst {
				f.Set(r, l, results[i])
			}
		}
	}
}

// anyUndefined reports whether any source of the parties' instructions has undefined bits.
func (w *warp) anyUndefined(parties []simt.Group) bool {
	for _, party := range parties {
		if w.undefined.Lanes(w.p.steps[party.PC].Src...)&party.Lanes != 0 {
			return true
		}
	}
	return false
}

func (x *laneExchange) shuffle(w *warp, s *step, lane int, members lanes, mayLack bool) (results [2]definedness.Value) {
	const laneBits, boundBits, word = 0x1f, 0x1f1f, 1<<32 - 1
	if choice := w.undefined.Get(s.Src[1], lane).Within(laneBits).Or(w.undefined.Get(s.Src[2], lane).Within(boundBits)); choice.Bits != 0 {
		spoilt := definedness.Whole(choice.Origin.Computed())
		return [2]definedness.Value{spoilt, spoilt}
	}
	from, _ := shuffleSource(x.form, x.holds, lane)
	if mayLack && !members.Has(from) && !w.p.tracker.Settled(int32(s.site)) {
		results[0] = definedness.Whole(absentLane(w, s, lane, from)).Within(word)
	} else {
		results[0] = x.data[from].Within(word)
	}
	return results
}

func absentLane(w *warp, s *step, lane, from int) *undefined.Origin {
	why := "is outside its member mask"
	if w.m.Index()*sm90.WarpSize+from >= int(w.p.binding.Block.Count()) {
		why = "the block does not have"
	} else if !w.groups.Live.Has(from) {
		why = "has exited"
	}
	// The value may outlive this warp in shared memory, but the machine's warp lasts as long as its cluster.
	m, site := w.m, &w.p.ir.Sites[s.Site]
	return &undefined.Origin{Site: int32(s.site), Describe: func() sim.Finding {
		return sim.Finding{
			Code: sim.WarpSync, Site: *site,
			Message: fmt.Sprintf("%s shuffles an undefined value from lane %d, which %s", m.Thread(lane), from, why),
			Fix:     "keep those lanes in the shuffle with a neutral value, or use the result only if its source lane takes part",
		}
	}}
}

// vote gives a ballot an undefined bit for each undefined predicate. Other votes are defined if the defined lanes decide them.
func (x *laneExchange) vote(members lanes) definedness.Value {
	var ballot definedness.Value
	var yes, no bool
	for l := range members.All() {
		if v := x.data[l].Within(1); v.Bits != 0 {
			ballot = ballot.Or(v.With(1 << l))
		} else if x.holds[0][l]&1 != 0 {
			yes = true
		} else {
			no = true
		}
	}
	switch mode := x.form.Mode; {
	case mode == ir.Ballot:
		return ballot
	case mode == ir.Any && yes, mode == ir.All && no, yes && no:
		return definedness.Value{}
	}
	return ballot.With(1)
}

// spoiltBy is the result of an instruction that depends on every bit of every member.
func (x *laneExchange) spoiltBy(members lanes) definedness.Value {
	mask := uint64(1)<<(8*max(x.form.Element.Bytes, 4)) - 1
	var joined definedness.Value
	for l := range members.All() {
		joined = joined.Or(x.data[l].Within(mask))
	}
	return definedness.Whole(joined.Origin.Computed())
}
