package loader

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hopsim/hopsim/internal/ptx/alu"
	"github.com/hopsim/hopsim/internal/ptx/syntax"
	"github.com/hopsim/hopsim/smem"
)

// Whenever a shortcut is taken, it must give what the instruction gives lane by lane.
func TestShortcutsAgreeWithLanes(t *testing.T) {
	var values []value
	for _, base := range []int64{0, 1, 31, -5, 1<<15 - 9, 1<<31 - 9, 1<<32 - 9, 1<<63 - 9, 7<<32 + 3} {
		for _, stride := range []int64{0, 1, -1, 1 << 27, 1 << 32, 1 << 59} {
			values = append(values, value{base: uint64(base), stride: uint64(stride)})
		}
	}
	names := strings.Fields(`add.s32 add.u64 sub.s16 mul.lo.s32 mad.lo.u64 mul.wide.s32 mad.wide.u16 shl.b32 shl.b64 cvt.s64.s32
		cvt.u64.u32 cvt.u64.s8 and.b32 or.b64 and.pred or.pred selp.b32 setp.eq.b32 setp.ne.s64 setp.lt.s32 setp.le.u32
		setp.gt.u64 setp.ge.s16 setp.lt.s64 add.sat.s32 sub.sat.s32 cvt.sat.u64.s32`)
	for _, name := range names {
		words := strings.Split(name, ".")
		op, err := alu.Decode(words[0], words[1:], 3+bit(words[0] == "mad" || words[0] == "selp")-bit(words[0] == "cvt"))
		require.NoError(t, err, name)
		code := []instr{{dst: []reg{3}, src: []reg{0, 1, 2}[:len(op.Srcs)]}}
		in := &code[0]
		in.shortcut = findShortcut(&syntax.Instruction{Opcode: words[0], Modifiers: words[1:]}, op)
		in.shortcut.slots = 0 // There is no machine to charge.
		bindShortcuts(code, ^0)
		w := warp{p: &program{constants: []value{{}}}, regs: make([]value, 4), live: smem.AllLanes}
		significant := func(x uint64) uint64 { return x & 1 }
		if op.Dsts[0] != "pred" {
			significant = elementOf(op.Dsts[0]).extend
		}
		taken := 0
		for i, x := range values {
			for j, y := range values {
				w.regs[0], w.regs[1], w.regs[2] = x, y, values[(i+7*j)%len(values)]
				if in.shortcut.kind <= monotonic || !w.takeShortcut(in, w.live) {
					continue
				}
				taken++
				o := alu.Operands{Dst: [2]*alu.Vector{&w.p.results[0], &w.p.results[1]}}
				for k := range in.src {
					o.Src[k] = w.regs[k].lanes(&w.p.scratch[k])
				}
				op.Eval(&o, len(o.Dst[0]))
				for l, want := range o.Dst[0] {
					if got := w.regs[3].at(l); significant(got) != significant(want) {
						t.Fatalf("%s of %+v gives %#x in lane %d, not %#x", name, w.regs[:3], got, l, want)
					}
				}
			}
		}
		require.Equal(t, !strings.Contains(name, "sat"), taken > 0, name)
	}
}
