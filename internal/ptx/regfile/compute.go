package regfile

import (
	"math/bits"

	"github.com/hopsim/hopsim/internal/ptx/ir"
)

// Compute executes an instruction that has an *ir.Arith. Affine is AffineOf that instruction, or the zero value.
func (f *File) Compute(in *ir.Instr, affine *Affine, active Lanes) {
	op, pool := &in.Form.(*ir.Arith).Op, f.pool
	spread, strided := false, false
	for _, r := range in.Src {
		v := f.Get(r)
		spread, strided = spread || v.Spread(), strided || v.Stride != 0
	}
	o := &pool.operands
	o.Dst[0], o.Dst[1] = &pool.results[0], &pool.results[1]
	if !spread && (!strided || f.monotonic(affine)) {
		// All lanes have the same result if the first and the last do, so try those two alone.
		for i, r := range in.Src {
			v, ends := f.Get(r), &pool.sources[i]
			ends[0], ends[1], o.Src[i] = v.Base, v.At(warpSize-1), ends
		}
		lanes := 1
		if strided {
			lanes = 2
		}
		op.Eval(o, lanes)
		if !strided || o.Dst[0][0] == o.Dst[0][1] {
			for i, r := range in.Dst {
				f.SetAffine(r, active, o.Dst[i][0], 0)
			}
			return
		}
	}
	for i, r := range in.Src {
		o.Src[i] = f.Get(r).Lanes(&pool.sources[i])
	}
	if active == f.Live && len(in.Dst) == 1 {
		o.Dst[0] = f.Overwrite(in.Dst[0], active)
		op.Eval(o, warpSize)
		f.Compact(in.Dst[0])
		return
	}
	op.Eval(o, bits.Len32(uint32(active)))
	for i, r := range in.Dst {
		f.SetVector(r, active, o.Dst[i])
	}
}
