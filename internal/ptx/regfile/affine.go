package regfile

import (
	"cmp"

	"github.com/hopsim/hopsim/internal/ptx/ir"
)

// Affine is a way to compute an integer instruction on bases and strides. Most of what a kernel executes is index
// arithmetic of this kind, so an Affine holds all that it needs in place. The zero value is no way.
type Affine struct {
	// Exact is set if TryAffine can compute the instruction.
	Exact bool
	op    ir.Opcode
	// relation is that of a Compare.
	relation ir.Relation
	// spare is the number of the 64 bits that lie above the type of the first source.
	spare  uint8
	signed bool
	// Sources that the instruction lacks are the constant 0.
	x, y, z ir.Reg
	// To is the destination.
	To ir.Reg
}

// AffineOf prepares an instruction, whose registers must be final. Zero is the program's constant 0.
func AffineOf(in *ir.Instr, zero ir.Reg) Affine {
	if in.Op != ir.Move && (!in.Op.IsArith() || in.Op == ir.Compute) {
		return Affine{}
	}
	src := [3]ir.Reg{zero, zero, zero}
	copy(src[:], in.Src)
	a := Affine{Exact: in.Op != ir.Div, op: in.Op, To: in.Dst[0], x: src[0], y: src[1], z: src[2]}
	if form, ok := in.Form.(*ir.Arith); ok {
		a.relation = form.Relation
		if t := form.Srcs[0]; t != "pred" {
			from := ir.ElementOf(t)
			a.spare, a.signed = uint8(64-8*from.Bytes), from.Signed
		}
	}
	return a
}

// TryAffine executes an Exact instruction if its sources and its result are all affine, and reports whether it did.
func (f *File) TryAffine(a *Affine, active Lanes) bool { return f.RunAffine([]Affine{*a}, active) == 1 }

// RunAffine is TryAffine for consecutive instructions. It stops at the first that fails, and says how many it executed.
func (f *File) RunAffine(list []Affine, active Lanes) (executed int) {
	values, constants, whole := f.values, f.pool.Constants, active == f.Live
	get := func(r ir.Reg) *Value {
		if r.IsConstant() {
			return &constants[^r]
		}
		return &values[r]
	}
	for i := range list {
		a := &list[i]
		x, y := get(a.x), get(a.y)
		if x.Spread() || y.Spread() {
			return i
		}
		base, stride, ok := x.Base, x.Stride, true
		switch a.op {
		case ir.Add:
			base, stride = base+y.Base, stride+y.Stride
		case ir.Sub:
			base, stride = base-y.Base, stride-y.Stride
		case ir.MulLow:
			z := get(a.z)
			ok = !z.Spread() && (stride == 0 || y.Stride == 0)
			base, stride = base*y.Base+z.Base, stride*y.Base+y.Stride*base+z.Stride
		case ir.MulWide:
			z := get(a.z)
			xBase, xStride, xOK := a.widen(x)
			yBase, yStride, yOK := a.widen(y)
			base, stride = xBase*yBase+z.Base, xStride*yBase+yStride*xBase+z.Stride
			ok = !z.Spread() && xOK && yOK && (xStride == 0 || yStride == 0)
		case ir.ShiftLeft:
			base, stride, ok = base<<uint32(y.Base), stride<<uint32(y.Base), y.Stride == 0
		case ir.ShiftRight:
			base, ok = a.shiftRight(x, y)
			stride = 0
		case ir.Extend:
			base, stride, ok = a.widen(x)
		case ir.Compare:
			base, ok = a.compare(x, y)
			stride = 0
		case ir.And:
			base, ok = base&y.Base, stride|y.Stride == 0
		case ir.Or:
			base, ok = base|y.Base, stride|y.Stride == 0
		case ir.Select:
			z := get(a.z)
			ok = z.Uniform()
			if z.Base&1 == 0 {
				base, stride = y.Base, y.Stride
			}
		}
		if !ok {
			return i
		}
		if to := &values[a.To]; whole && !to.Spread() {
			to.Base, to.Stride = base, stride
		} else {
			f.SetAffine(a.To, active, base, stride)
		}
	}
	return len(list)
}

// widen gives the base and stride of a source extended to 64 bits, if its lanes do not wrap around in its type.
func (a *Affine) widen(v *Value) (base, stride uint64, ok bool) {
	spare := a.spare % 64
	base, stride = a.extend(v.Base), uint64(int64(v.Stride<<spare)>>spare)
	last := base + uint64(warpSize-1)*stride
	if spare == 0 {
		return base, stride, stride+1<<32 < 1<<33 && int64(base^last) >= 0
	}
	return base, stride, a.extend(last) == last
}

func (a *Affine) extend(x uint64) uint64 {
	spare := a.spare % 64
	if a.signed {
		return uint64(int64(x<<spare) >> spare)
	}
	return x << spare >> spare
}

// shiftRight gives a shift's result if the first and the last lane have the same, as all between then do.
func (a *Affine) shiftRight(x, count *Value) (result uint64, ok bool) {
	shift := func(x uint64) uint64 {
		if a.signed {
			return uint64(int64(x) >> uint32(count.Base))
		}
		return x >> uint32(count.Base)
	}
	if x.Stride|count.Stride == 0 {
		return shift(a.extend(x.Base)), true
	}
	base, stride, ok := a.widen(x)
	return shift(base), ok && count.Stride == 0 && shift(base) == shift(base+uint64(warpSize-1)*stride)
}

// compare gives a comparison's result if the first and the last lane find the same order, as all between then do.
func (a *Affine) compare(x, y *Value) (result uint64, ok bool) {
	xBase, xStride, xOK := a.widen(x)
	yBase, yStride, yOK := a.widen(y)
	if a.signed {
		xBase, yBase = xBase+1<<63, yBase+1<<63
	}
	const last = uint64(warpSize - 1)
	order := cmp.Compare(xBase, yBase)
	return uint64(a.relation>>uint(order+1)) & 1, xOK && yOK && order == cmp.Compare(xBase+last*xStride, yBase+last*yStride)
}

// monotonic reports whether an instruction's result only rises or only falls from lane to lane. That of a division
// does, if its first source does not wrap around and its second is uniform. Both must be affine.
func (f *File) monotonic(a *Affine) bool {
	if a.op != ir.Div {
		return false
	}
	_, _, ok := a.widen(f.Get(a.x))
	return ok && f.Get(a.y).Stride == 0
}
