package loader

import (
	"github.com/hopsim/hopsim/internal/ptx/alu"
	"github.com/hopsim/hopsim/sim/dtype"
	"github.com/hopsim/hopsim/sm90"
)

// collectiveDepth is the latency of an exchange between lanes, in dependent simple instructions.
const collectiveDepth = 6

// party is lanes that take part in a warp-wide instruction. Lanes on different paths may meet at different copies of it.
type party struct {
	in    *instr
	lanes lanes
}

func allOf(parties []party) (all lanes) {
	for _, p := range parties {
		all |= p.lanes
	}
	return all
}

// converge reports whether every live lane is at the running instruction. If not, the lanes wait there.
func (w *warp) converge(active lanes) bool {
	if active != w.live {
		w.split(group{pc: w.pc - 1, lanes: active, gathering: true})
	}
	return active == w.live
}

// meet gives the parties to an instruction whose last source is its member mask, or nil if its lanes must wait for more.
func (w *warp) meet(in *instr, active lanes) []party {
	parties := append(w.p.parties[:0], party{in, active})
	var needed lanes
	if masks := w.get(in.src[len(in.src)-1]); masks.uniform() {
		needed = lanes(masks.base)
	} else {
		for l := range active.All() {
			needed |= lanes(masks.at(l))
		}
	}
	joins := func(g group) bool { return g.gathering && g.lanes&needed != 0 && w.p.code[g.pc].meets == in.meets }
	for _, g := range w.others {
		if joins(g) {
			parties = append(parties, party{&w.p.code[g.pc], g.lanes})
		}
	}
	if needed&w.live&^allOf(parties) != 0 {
		w.split(group{pc: w.pc - 1, lanes: active, gathering: true})
		return nil
	}
	for i, g := range w.others {
		if joins(g) {
			w.others[i], w.horizon = group{pc: g.pc + 1, lanes: g.lanes}, 0
		}
	}
	return parties
}

// emitMeeting appends an ordered instruction that runs once the lanes of its mask, the last source, have all come.
func (c *compiler) emitMeeting(dst, src []reg, f func(w *warp, parties []party)) {
	c.emit(instr{class: ordered, reach: sm90.WithinSM, dst: dst, src: src, meets: mnemonic(c.in), run: func(w *warp, in *instr, active lanes) {
		if parties := w.meet(in, active); parties != nil {
			f(w, parties)
		}
	}})
}

// exchange computes one lane's two results from the sources of all lanes. Members is the lanes of its mask that take part.
type exchange func(src *[5]*alu.Vector, lane int, members lanes) (first, second uint64)

// emitExchange appends a warp-wide instruction that computes registers. Those with a pipe go through the shared-memory pipe.
func (c *compiler) emitExchange(dst, src []reg, pipe bool, f exchange) {
	c.emitMeeting(dst, src, func(w *warp, parties []party) {
		in, all, scratch, results := parties[0].in, allOf(parties), &w.p.scratch, &w.p.results
		sources := &w.p.operands.Src
		for i, r := range in.src {
			if sources[i] = w.get(r).lanes(&scratch[i]); len(parties) > 1 {
				scratch[i], sources[i] = *sources[i], &scratch[i]
				for _, p := range parties[1:] {
					for l := range p.lanes.All() {
						scratch[i][l] = w.arg(p.in, i, l)
					}
				}
			}
		}
		for l := range all.All() {
			results[0][l], results[1][l] = f(sources, l, all&lanes(sources[len(in.src)-1][l]))
		}
		w.m.Converge(all)
		ready := w.compute(in, 1, collectiveDepth)
		if pipe {
			ready = max(ready, w.m.Shuffle(in.site))
		}
		for _, p := range parties {
			for i, r := range p.in.dst {
				w.setVector(r, p.lanes, &results[i], ready)
			}
		}
	})
	c.p.code[c.here()-1].class = arithmetic
}

func (c *compiler) decodeCollective() {
	if c.in.Opcode == "activemask" {
		c.need("b32")
		c.operands(1, 1)
		c.emit(instr{dst: []reg{c.dst(0)}, run: func(w *warp, in *instr, active lanes) {
			w.setAffine(in.dst[0], active, uint64(active), 0, w.compute(in, 1, 1))
		}})
		return
	}
	c.need("sync")
	switch c.in.Opcode {
	case "shfl":
		c.need("b32")
		c.operands(5, 5)
		src := []reg{c.src(1, "b32"), c.src(2, "b32"), c.src(3, "b32"), c.src(4, "b32")}
		c.emitExchange(c.pair(0), src, true, shuffle(c.need("up", "down", "bfly", "idx")))
	case "vote":
		c.need("pred", "b32")
		c.operands(3, 3)
		c.emitExchange([]reg{c.dst(0)}, []reg{c.src(1, "pred"), c.src(2, "b32")}, false, vote(c.need("all", "any", "uni", "ballot")))
	case "match":
		t := c.need("b32", "b64")
		c.operands(3, 3)
		c.emitExchange(c.pair(0), []reg{c.src(1, t), c.src(2, "b32")}, false, match(elementOf(t), c.need("any", "all") == "all"))
	case "redux":
		op, t := c.reduction(), c.need("u32", "s32", "b32")
		c.operands(3, 3)
		c.emitExchange([]reg{c.dst(0)}, []reg{c.src(1, t), c.src(2, "b32")}, false, redux(op, c.scalarType(t)))
	case "elect":
		c.operands(2, 2)
		c.emitExchange(c.pair(0), []reg{c.src(1, "b32")}, false, func(_ *[5]*alu.Vector, lane int, members lanes) (uint64, uint64) {
			return uint64(members.First()), uint64(bit(lane == members.First()))
		})
	case "movmatrix":
		for _, name := range []string{"aligned", "m8n8", "trans", "b16"} {
			c.need(name)
		}
		c.operands(2, 2)
		c.emitExchange([]reg{c.dst(0)}, []reg{c.src(1, "b32"), c.constant(1<<32 - 1)}, true, transposeMatrix)
	}
}

func shuffle(mode string) exchange {
	return func(src *[5]*alu.Vector, lane int, _ lanes) (uint64, uint64) {
		b, clamp, segment := int(src[1][lane]&31), int(src[2][lane]&31), int(src[2][lane]>>8&31)
		bound, from := lane&segment|clamp&^segment, lane&segment|b&^segment
		switch mode {
		case "up":
			from = lane - b
		case "down":
			from = lane + b
		case "bfly":
			from = lane ^ b
		}
		if mode == "up" && from < bound || mode != "up" && from > bound {
			return src[0][lane], 0
		}
		return src[0][from], 1
	}
}

func vote(mode string) exchange {
	return func(src *[5]*alu.Vector, _ int, members lanes) (uint64, uint64) {
		var yes lanes
		for l := range members.All() {
			yes |= lanes(src[0][l]&1) << l
		}
		switch mode {
		case "all":
			return uint64(bit(yes == members)), 0
		case "any":
			return uint64(bit(yes != 0)), 0
		case "uni":
			return uint64(bit(yes == 0 || yes == members)), 0
		}
		return uint64(yes), 0
	}
}

func match(e element, all bool) exchange {
	return func(src *[5]*alu.Vector, lane int, members lanes) (uint64, uint64) {
		var same lanes
		for l := range members.All() {
			same |= lanes(bit(e.extend(src[0][l]) == e.extend(src[0][lane]))) << l
		}
		if all && same != members {
			return 0, 0
		}
		return uint64(same), 1
	}
}

func redux(op dtype.Op, t dtype.Type) exchange {
	return func(src *[5]*alu.Vector, lane int, members lanes) (uint64, uint64) {
		result := uint64(uint32(src[0][lane]))
		for l := range (members &^ (1 << lane)).All() {
			result = t.Apply(op, result, uint64(uint32(src[0][l])))
		}
		return result, 0
	}
}

// transposeMatrix is movmatrix: lane l holds columns 2(l%4) and 2(l%4)+1 of row l/4.
func transposeMatrix(src *[5]*alu.Vector, lane int, _ lanes) (uint64, uint64) {
	at := func(row, column int) uint64 {
		return src[0][(row*4+column/2)%sm90.WarpSize] >> (column % 2 * 16) & 0xffff
	}
	return at(lane%4*2, lane/4) | at(lane%4*2+1, lane/4)<<16, 0
}
