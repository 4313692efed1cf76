package loader

import (
	"cmp"
	"slices"
	"strings"

	"github.com/hopsim/hopsim/internal/ptx/alu"
	"github.com/hopsim/hopsim/internal/ptx/syntax"
	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90"
)

// shortcut is a way to compute an integer instruction on base and stride. Most of what a kernel executes is index
// arithmetic of this kind, so a shortcut holds all that it needs in place.
type shortcut struct {
	kind shortcutKind
	// holds has a bit for each order in which a comparison is true: less, equal and greater.
	holds        uint8
	slots, depth uint8
	// spare is the bits of 64 that lie above the type of the first source.
	spare  uint8
	signed bool
	// Sources that the instruction lacks are the constant 0.
	to, x, y, z reg
}

type shortcutKind uint8

const (
	noShortcut shortcutKind = iota
	// monotonic results never turn back as the first source grows, so equal ends mean equal lanes.
	monotonic
	addition // and a copy
	subtraction
	lowProduct // mul.lo and mad.lo
	wideProduct
	leftShift
	conversion
	comparison
	conjunction
	disjunction
	selection
)

func findShortcut(in *syntax.Instruction, op alu.Op) shortcut {
	integer := func(t string) bool {
		return t == "pred" || strings.Contains("sub", t[:1]) && slices.Contains([]string{"8", "16", "32", "64"}, t[1:])
	}
	if len(op.Srcs) == 0 || !integer(op.Srcs[0]) {
		return shortcut{}
	}
	s := shortcut{slots: uint8(op.Slots), depth: uint8(op.Depth)}
	if op.Srcs[0] != "pred" {
		from := elementOf(op.Srcs[0])
		s.spare, s.signed = uint8(64-8*from.bytes), from.signed
	}
	plain := slices.DeleteFunc(slices.Clone(in.Modifiers), integer)
	name := strings.Join(append([]string{in.Opcode}, plain...), ".")
	switch name {
	case "add":
		s.kind = addition
	case "sub":
		s.kind = subtraction
	case "mul.lo", "mad.lo":
		s.kind = lowProduct
	case "mul.wide", "mad.wide":
		s.kind = wideProduct
	case "shl":
		s.kind = leftShift
	case "and":
		s.kind = conjunction
	case "or":
		s.kind = disjunction
	case "selp":
		s.kind = selection
	case "cvt":
		if integer(op.Dsts[0]) && typeBytes(op.Dsts[0]) == 8 {
			s.kind = conversion
		}
	case "shr", "div":
		s.kind = monotonic
	}
	if i := slices.Index([]string{"setp.lt", "setp.eq", "setp.le", "setp.gt", "setp.ne", "setp.ge"}, name); i >= 0 {
		s.kind, s.holds = comparison, uint8(i+1)
	}
	return s
}

// bindShortcuts gives the shortcuts their registers, once those are final.
func bindShortcuts(code []instr, zero reg) {
	for pc := range code {
		if in := &code[pc]; in.shortcut.kind != noShortcut {
			src := [3]reg{zero, zero, zero}
			copy(src[:], in.src)
			s := &in.shortcut
			s.to, s.x, s.y, s.z = in.dst[0], src[0], src[1], src[2]
		}
	}
}

// takeShortcut executes an instruction as its run function would, if its sources and its result are all compact.
func (w *warp) takeShortcut(in *instr, active lanes) bool {
	s := &in.shortcut
	x, y, z := w.get(s.x), w.get(s.y), w.get(s.z)
	if x.spread() || y.spread() || z.spread() {
		return false
	}
	base, stride, ok := x.base, x.stride, true
	switch s.kind {
	case addition:
		base, stride = base+y.base, stride+y.stride
	case subtraction:
		base, stride = base-y.base, stride-y.stride
	case lowProduct:
		base, stride, ok = base*y.base+z.base, stride*y.base+y.stride*base+z.stride, stride == 0 || y.stride == 0
	case wideProduct:
		xBase, xStride, xOK := s.widen(x)
		yBase, yStride, yOK := s.widen(y)
		base, stride = xBase*yBase+z.base, xStride*yBase+yStride*xBase+z.stride
		ok = xOK && yOK && (xStride == 0 || yStride == 0)
	case leftShift:
		base, stride, ok = base<<uint32(y.base), stride<<uint32(y.base), y.stride == 0
	case conversion:
		base, stride, ok = s.widen(x)
	case comparison:
		base, ok = s.compare(x, y)
		stride = 0
	case conjunction:
		base, ok = base&y.base, stride|y.stride == 0
	case disjunction:
		base, ok = base|y.base, stride|y.stride == 0
	case selection:
		if ok = z.stride == 0; z.base&1 == 0 {
			base, stride = y.base, y.stride
		}
	}
	if !ok {
		return false
	}
	ready := max(x.ready, y.ready, z.ready)
	if in.guarded {
		ready = max(ready, w.get(in.guard).ready)
	}
	if s.slots != 0 {
		ready = w.charge(in, ready, sim.Cycles(s.slots), sim.Cycles(s.depth))
	}
	if to := &w.regs[s.to]; active == w.live && !to.spread() {
		to.base, to.stride, to.ready = base, stride, ready
	} else {
		w.setAffine(s.to, active, base, stride, ready)
	}
	return true
}

// widen gives the base and stride of a source extended to 64 bits, if its lanes do not wrap around in its type.
func (s *shortcut) widen(v *value) (base, stride uint64, ok bool) {
	spare := s.spare % 64
	base, stride = s.extend(v.base), uint64(int64(v.stride<<spare)>>spare)
	last := base + (sm90.WarpSize-1)*stride
	if spare == 0 {
		return base, stride, stride+1<<32 < 1<<33 && int64(base^last) >= 0
	}
	return base, stride, s.extend(last) == last
}

func (s *shortcut) extend(x uint64) uint64 {
	spare := s.spare % 64
	if s.signed {
		return uint64(int64(x<<spare) >> spare)
	}
	return x << spare >> spare
}

// compare gives a comparison's result if the first and the last lane find the same order, as all between then do.
func (s *shortcut) compare(x, y *value) (result uint64, ok bool) {
	xBase, xStride, xOK := s.widen(x)
	yBase, yStride, yOK := s.widen(y)
	if s.signed {
		xBase, yBase = xBase+1<<63, yBase+1<<63
	}
	const last = sm90.WarpSize - 1
	order := cmp.Compare(xBase, yBase)
	return uint64(s.holds>>uint(order+1)) & 1, xOK && yOK && order == cmp.Compare(xBase+last*xStride, yBase+last*yStride)
}

// inOrder reports whether the first source runs through the lanes without wrapping, and the second is the same in all.
func (w *warp) inOrder(s *shortcut) bool {
	_, _, ok := s.widen(w.get(s.x))
	return ok && w.get(s.y).stride == 0
}
