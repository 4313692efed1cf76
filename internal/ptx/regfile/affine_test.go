package regfile

import (
	"cmp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hopsim/hopsim/internal/ptx/alu"
	"github.com/hopsim/hopsim/internal/ptx/ir"
	"github.com/hopsim/hopsim/smem"
)

// Whenever an instruction is computed on bases and strides, or on two lanes, it must give what it gives lane by lane.
func TestAffineFormsAgreeWithLanes(t *testing.T) {
	var values []Value
	for _, base := range []int64{0, 1, 31, -5, 1<<15 - 9, 1<<31 - 9, 1<<32 - 9, 1<<63 - 9, 7<<32 + 3} {
		for _, stride := range []int64{0, 1, -1, 1 << 27, 1 << 32, 1 << 59} {
			values = append(values, Value{Base: uint64(base), Stride: uint64(stride)})
		}
	}
	names := strings.Fields(`add.s32 add.u64 sub.s16 mul.lo.s32 mad.lo.u64 mul.wide.s32 mad.wide.u16 shl.b32 shl.b64 cvt.s64.s32
		cvt.u64.u32 cvt.u64.s8 and.b32 or.b64 and.pred or.pred selp.b32 setp.eq.b32 setp.ne.s64 setp.lt.s32 setp.le.u32
		setp.gt.u64 setp.ge.s16 setp.lt.s64 add.sat.s32 sub.sat.s32 cvt.sat.u64.s32 shr.u32 shr.s32 shr.b16 shr.s64 div.u32`)
	for _, name := range names {
		words := strings.Split(name, ".")
		operands := cmp.Or(map[string]int{"mad": 4, "selp": 4, "cvt": 2}[words[0]], 3)
		op, form, err := ir.NewArith(words[0], words[1:], operands)
		require.NoError(t, err, name)
		in := &ir.Instr{Op: op, Form: form, Dst: []ir.Reg{3}, Src: []ir.Reg{0, 1, 2}[:operands-1]}
		affine := AffineOf(in, ^0)
		f := newFile(4)
		significant := func(x uint64) uint64 { return x & 1 }
		if form.Dsts[0] != "pred" {
			significant = ir.ElementOf(form.Dsts[0]).Extend
		}
		taken := 0
		for i, x := range values {
			for j, y := range values {
				f.values[0], f.values[1], f.values[2] = x, y, values[(i+7*j)%len(values)]
				if affine.Exact && f.TryAffine(&affine, f.Live) {
					taken++
				} else {
					f.Compute(in, &affine, f.Live)
				}
				o := alu.Operands{Dst: [2]*alu.Vector{new(alu.Vector), new(alu.Vector)}}
				for k := range in.Src {
					o.Src[k] = f.values[k].Lanes(new(alu.Vector))
				}
				form.Eval(&o, warpSize)
				for l, want := range o.Dst[0] {
					if got := f.Get(3).At(l); significant(got) != significant(want) {
						t.Fatalf("%s of %+v gives %#x in lane %d, not %#x", name, f.values[:3], got, l, want)
					}
				}
			}
		}
		exact := !strings.Contains(name, "sat") && words[0] != "div"
		require.Equal(t, exact, taken > 0, name)
	}
}

// newFile gives registers for a full warp, with the constant 0.
func newFile(registers int) *File {
	f := (&Pool{Constants: []Value{{}}}).NewFile(registers)
	f.Live = smem.AllLanes
	return &f
}
