package definedness

import (
	"github.com/hopsim/hopsim/internal/ptx/ir"
	"github.com/hopsim/hopsim/internal/undefined"
	"github.com/hopsim/hopsim/sim/dtype"
	"github.com/hopsim/hopsim/sm90"
)

// matrixByte gives the lane that names the row, and the offset in that row, of byte b of a lane's register of matrix m.
func matrixByte(m, lane, b int, transpose bool) (row, offset int) {
	major, minor := lane/4, lane%4*2+b/2
	if transpose {
		major, minor = minor, major
	}
	return 8*m + major, 2*minor + b%2
}

// PackMatrices is Pack for stmatrix.
func (f *File) PackMatrices(data *undefined.Data, regs []ir.Reg, transpose bool) {
	for m, r := range regs {
		for l := range f.Lanes(r).All() {
			v := f.Get(r, l)
			for b := range 4 {
				row, offset := matrixByte(m, l, b, transpose)
				data.Set(row, offset, undefined.Byte{Bits: uint8(v.Bits >> (8 * b)), Origin: v.Origin})
			}
		}
	}
}

// UnpackMatrices is Unpack for ldmatrix.
func (f *File) UnpackMatrices(regs []ir.Reg, transpose bool, data *undefined.Data) {
	for m, r := range regs {
		if uint8(data.Lanes>>(8*m)) == 0 {
			f.Define(^Lanes(0), r)
			continue
		}
		for l := range sm90.WarpSize {
			var word [4]undefined.Byte
			for b := range word {
				row, offset := matrixByte(m, l, b, transpose)
				word[b] = data.Lane(row)[offset]
			}
			f.Set(r, l, valueOf(word[:]))
		}
	}
	data.Lanes = 0
}

// registerMask gives the bits of a register that a fragment of a type uses.
func registerMask(t dtype.Type) uint64 { return uint64(1)<<(8*max(t.Size(), 4)) - 1 }

// MarkRows gives an origin to each row of a fragment that has an undefined element. The rows of B are the columns of
// the result. Each register holds a piece of 8 rows, a quad of lanes to a row, and the pieces go down the rows first.
func (f *File) MarkRows(rows []*undefined.Origin, fragment []ir.Reg, t dtype.Type) {
	for i, r := range fragment {
		for l := range f.Lanes(r).All() {
			row := &rows[(8*i+l/4)%len(rows)]
			*row = undefined.Either(*row, f.Get(r, l).Within(registerMask(t)).Origin)
		}
	}
}

// Accumulate writes d = c + the product. An element is undefined if its row, its column or its element of c is,
// whatever the other factor holds. Lanes that are not adding leave c out.
func (f *File) Accumulate(d, c []ir.Reg, adding Lanes, product *undefined.Product, t dtype.Type) {
	perRegister, element := max(4/t.Size(), 1), uint64(1)<<(8*t.Size())-1
	for l := range sm90.WarpSize {
		// D may be in the registers of C, in another order.
		var results [256 / 2]Value
		for i := range d {
			for j := range perRegister {
				// A lane's elements come in pairs: one in its upper row, one 8 rows below, and then 8 columns on.
				n, mask := i*perRegister+j, element<<(16*j)
				o := undefined.Either(product.Rows[l/4+n/2%2*8], product.Columns[n/4*8+l%4*2+n%2])
				if adding.Has(l) {
					o = undefined.Either(f.Get(c[i], l).Within(mask).Origin, o)
				}
				results[i] = results[i].Or(Whole(o.Computed()).Within(mask))
			}
		}
		for i, r := range d {
			f.Set(r, l, results[i])
		}
	}
}
