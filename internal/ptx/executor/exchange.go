package executor

import (
	"github.com/hopsim/hopsim/internal/ptx/alu"
	"github.com/hopsim/hopsim/internal/ptx/ir"
	"github.com/hopsim/hopsim/internal/ptx/simt"
	"github.com/hopsim/hopsim/sm90"
)

// exchangeDepth is the latency of an exchange between lanes, in dependent simple instructions.
const exchangeDepth = 6

func runSyncWarp(w *warp, s *step, active lanes) {
	if parties, _ := meet(w, s, active); len(parties) > 0 {
		w.m.SyncWarp(s.op(simt.Union(parties)))
	}
}

func runExchange(w *warp, s *step, active lanes) {
	parties, legal := meet(w, s, active)
	if len(parties) == 0 {
		return
	}
	all, form, results := simt.Union(parties), s.Form.(*ir.Exchange), &w.p.scratch.results
	sources := gatherSources(w, s, parties)
	compute, masks := exchangeOf(s.Op), sources[len(s.Src)-1]
	for l := range all.All() {
		results[0][l], results[1][l] = compute(form, sources, l, all&lanes(masks[l]))
	}
	w.spend(all.Count(), workOfLane)
	if s.Op == ir.Vote || s.Op == ir.Match || s.Op == ir.Redux {
		w.spend(all.Count()*all.Count(), workOfPair)
	}
	followExchange(w, s, parties, sources, legal)
	w.m.Converge(all)
	w.keepToOneOrder(len(parties) == 1)
	ready := w.chargeOne(s, exchangeDepth)
	if s.Op == ir.Shuffle || s.Op == ir.MoveMatrix {
		// These go through the shared-memory pipe.
		ready = max(ready, w.shuffle(s))
	}
	for _, party := range parties {
		own := &w.p.steps[party.PC]
		for i, r := range own.Dst {
			w.regs.SetVector(r, party.Lanes, &results[i])
		}
		w.wrote(own, party.Lanes, ready)
	}
}

// gatherSources gives a vector for each source, in which every lane has the value that its own instruction names.
func gatherSources(w *warp, s *step, parties []simt.Group) *[5]*alu.Vector {
	sources := &w.p.scratch.sources
	for i, r := range s.Src {
		merged := &w.p.scratch.vectors[i]
		sources[i] = w.regs.Get(r).Lanes(merged)
		if len(parties) == 1 {
			continue
		}
		*merged, sources[i] = *sources[i], merged
		for _, party := range parties[1:] {
			for l := range party.Lanes.All() {
				merged[l] = w.arg(&w.p.steps[party.PC], i, l)
			}
		}
	}
	return sources
}

// exchange computes one lane's two results from the sources of all lanes. Members is the lanes of its mask that take part.
type exchange func(form *ir.Exchange, src *[5]*alu.Vector, lane int, members lanes) (first, second uint64)

func exchangeOf(op ir.Opcode) exchange {
	switch op {
	case ir.Shuffle:
		return shuffle
	case ir.Vote:
		return vote
	case ir.Match:
		return match
	case ir.Redux:
		return redux
	case ir.Elect:
		return elect
	}
	return moveMatrix
}

func shuffle(form *ir.Exchange, src *[5]*alu.Vector, lane int, _ lanes) (value, inRange uint64) {
	from, ok := shuffleSource(form, src, lane)
	return src[0][from], bit(ok)
}

// shuffleSource gives the lane that a lane reads, which is itself if the one that it names is out of range.
func shuffleSource(form *ir.Exchange, src *[5]*alu.Vector, lane int) (from int, inRange bool) {
	b, clamp, segment := int(src[1][lane]&31), int(src[2][lane]&31), int(src[2][lane]>>8&31)
	bound, from := lane&segment|clamp&^segment, lane&segment|b&^segment
	switch form.Mode {
	case ir.Up:
		from = lane - b
	case ir.Down:
		from = lane + b
	case ir.Butterfly:
		from = lane ^ b
	}
	if form.Mode == ir.Up && from < bound || form.Mode != ir.Up && from > bound {
		return lane, false
	}
	return from, true
}

func vote(form *ir.Exchange, src *[5]*alu.Vector, _ int, members lanes) (uint64, uint64) {
	var yes lanes
	for l := range members.All() {
		yes |= lanes(src[0][l]&1) << l
	}
	switch form.Mode {
	case ir.All:
		return bit(yes == members), 0
	case ir.Any:
		return bit(yes != 0), 0
	case ir.Uniform:
		return bit(yes == 0 || yes == members), 0
	}
	return uint64(yes), 0
}

func match(form *ir.Exchange, src *[5]*alu.Vector, lane int, members lanes) (uint64, uint64) {
	var same lanes
	for l := range members.All() {
		same |= lanes(bit(form.Element.Extend(src[0][l]) == form.Element.Extend(src[0][lane]))) << l
	}
	if form.Mode == ir.All && same != members {
		return 0, 0
	}
	return uint64(same), 1
}

func redux(form *ir.Exchange, src *[5]*alu.Vector, lane int, members lanes) (uint64, uint64) {
	result := uint64(uint32(src[0][lane]))
	for l := range (members &^ (1 << lane)).All() {
		result = form.Type.Apply(form.Reduce, result, uint64(uint32(src[0][l])))
	}
	return result, 0
}

func elect(_ *ir.Exchange, _ *[5]*alu.Vector, lane int, members lanes) (leader, isLeader uint64) {
	return uint64(members.First()), bit(lane == members.First())
}

// moveMatrix transposes an 8x8 matrix, of which lane l holds columns 2(l%4) and 2(l%4)+1 of row l/4.
func moveMatrix(_ *ir.Exchange, src *[5]*alu.Vector, lane int, _ lanes) (uint64, uint64) {
	at := func(row, column int) uint64 {
		return src[0][(row*4+column/2)%sm90.WarpSize] >> (column % 2 * 16) & 0xffff
	}
	return at(lane%4*2, lane/4) | at(lane%4*2+1, lane/4)<<16, 0
}
