package loader

import (
	"errors"

	"github.com/hopsim/hopsim/internal/ptx/alu"
	"github.com/hopsim/hopsim/internal/ptx/syntax"
	"github.com/hopsim/hopsim/sm90"
)

func (c *compiler) decodeArithmetic() {
	op, err := alu.Decode(c.in.Opcode, c.in.Modifiers, len(c.in.Operands))
	c.mods = nil
	switch {
	case errors.Is(err, alu.ErrUnknown):
		c.fail("%s", unimplemented(c.in.Opcode))
		return
	case err != nil:
		c.fail("%v", err)
		return
	}
	a := &computation{op}
	var in instr
	sources, results := op.Srcs, len(op.Dsts)
	if c.operand(0).Kind == syntax.Pair {
		in.dst = c.pair(0)
	} else {
		in.dst = []reg{c.dst(0)}
	}
	if c.operands(len(sources)+1, len(sources)+1); len(in.dst) > results {
		c.fail("it has one destination")
	}
	for i, t := range sources {
		in.src = append(in.src, c.src(i+1, t))
	}
	if op.ReadsCarry {
		in.src = append(in.src, c.carry)
	}
	if op.WritesCarry {
		in.dst = append(in.dst, c.carry)
	}
	if len(in.dst) == 1 && !op.ReadsCarry {
		in.shortcut = findShortcut(c.in, op)
	}
	in.run = a.run
	c.emit(in)
}

// unimplemented says why an opcode is refused.
func unimplemented(opcode string) string {
	switch opcode {
	case "tcgen05", "clusterlaunchcontrol":
		return "it is a Blackwell instruction, and hopsim models Hopper"
	case "tex", "tld4", "txq", "istypep", "suld", "sust", "sured", "suq":
		return "textures and surfaces are not modelled"
	case "multimem":
		return "hopsim models one GPU"
	}
	return "it is not implemented"
}

// computation is an instruction of package alu.
type computation struct{ alu.Op }

func (a *computation) run(w *warp, in *instr, active lanes) {
	ready := w.compute(in, a.Slots, a.Depth)
	spread, strided := false, false
	for _, r := range in.src {
		v := w.get(r)
		spread, strided = spread || v.spread(), strided || v.stride != 0
	}
	scratch, o := &w.p.scratch, &w.p.operands
	o.Dst[0], o.Dst[1] = &w.p.results[0], &w.p.results[1]
	if !spread && (!strided || in.shortcut.kind == monotonic && w.inOrder(&in.shortcut)) {
		// The first and last lanes decide.
		for i, r := range in.src {
			v := w.get(r)
			scratch[i][0], scratch[i][1], o.Src[i] = v.base, v.at(sm90.WarpSize-1), &scratch[i]
		}
		if a.Eval(o, 1+bit(strided)); !strided || o.Dst[0][0] == o.Dst[0][1] {
			for i, r := range in.dst {
				w.setAffine(r, active, o.Dst[i][0], 0, ready)
			}
			return
		}
	}
	for i, r := range in.src {
		o.Src[i] = w.get(r).lanes(&scratch[i])
	}
	if active == w.live && len(in.dst) == 1 {
		o.Dst[0] = w.overwrite(in.dst[0], active, ready)
		a.Eval(o, sm90.WarpSize)
		w.compact(in.dst[0])
		return
	}
	a.Eval(o, lastLane(active)+1)
	for i, r := range in.dst {
		w.setVector(r, active, o.Dst[i], ready)
	}
}

func bit(b bool) int {
	if b {
		return 1
	}
	return 0
}

// decodeMove handles copies, which ptxas makes for free, and the packing and unpacking of vectors.
func (c *compiler) decodeMove() {
	n, t := c.vectorLength(), c.needType()
	c.operands(2, 2)
	to, from := c.operand(0), c.operand(1)
	several := func(o syntax.Operand) bool { return o.Kind == syntax.Vector && len(o.Elements) > 1 }
	if n > 1 || !several(to) && !several(from) {
		src := c.parts(from, n, t, false)
		for i, r := range c.parts(to, n, t, true) {
			c.emit(move(r, src[i]))
		}
		return
	}
	count := max(len(to.Elements), len(from.Elements))
	if count != 2 && count != 4 || typeBytes(t) < count {
		c.fail("a .%s cannot be split into %d parts", t, count)
		return
	}
	whole, part := elementOf(t), element{bytes: typeBytes(t) / count}
	partType := map[int]string{1: "b8", 2: "b16", 4: "b32", 8: "b64"}[part.bytes]
	in, read, write := instr{regroups: true}, whole, part
	if several(to) {
		in.src, in.dst = c.parts(from, 1, t, false), c.parts(to, count, partType, true)
	} else {
		in.src, in.dst, read, write = c.parts(from, count, partType, false), c.parts(to, 1, t, true), part, whole
	}
	slots := bit(part.bytes < 4)
	in.run = func(w *warp, in *instr, active lanes) {
		ready := w.compute(in, slots, slots)
		w.pack(w.p.data[:], in.src, read, active)
		w.unpack(in.dst, write, active, w.p.data[:], ready)
		for _, r := range in.dst {
			w.compact(r)
		}
	}
	c.emit(in)
}

func runMove(w *warp, in *instr, active lanes) {
	w.setValue(in.dst[0], active, w.get(in.src[0]), w.sourcesReady(in))
}

// runOffset adds a constant, as an addressing mode does.
func runOffset(w *warp, in *instr, active lanes) {
	v, offset := w.get(in.src[0]), w.get(in.src[1]).base
	if v.spread() {
		w.setEach(in.dst[0], active, v.ready, func(l int) uint64 { return v.at(l) + offset })
	} else {
		w.setAffine(in.dst[0], active, v.base+offset, v.stride, v.ready)
	}
}

func runNot(w *warp, in *instr, active lanes) {
	v := w.get(in.src[0])
	w.setEach(in.dst[0], active, v.ready, func(l int) uint64 { return ^v.at(l) & 1 })
}
