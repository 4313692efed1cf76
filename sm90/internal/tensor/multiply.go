package tensor

import (
	"math"

	"github.com/hopsim/hopsim/sim/dtype"
)

// Accumulator is one warp's fragment of a result. For each 8 columns, lane l holds columns 2(l%4) and 2(l%4)+1
// of row l/4, and then of row l/4 + 8 if there are 16 rows. The two columns of an F16 share a register.
type Accumulator struct {
	// Type is F16, F32, F64 or I32.
	Type      dtype.Type
	Rows      int
	Registers []*Register
	// Negate subtracts the product, and Saturate clamps an I32 that would wrap.
	Negate, Saturate bool
}

// block is the sums of each lane for 8 columns, in the order of its registers.
type block [4][32]float64

// Add adds the product of B and the rows of A from firstRow, a multiple of 16.
//
// PTX leaves the order and rounding of the sum open. Here one instruction's products are summed in float64, where
// each is exact, so that fusing changes nothing and every host agrees. The result is then rounded once.
func (d *Accumulator) Add(a, b *Operand, firstRow int) {
	rows, columns := a.pairs[firstRow/2*a.k:][:coreRows*a.k], b.pairs
	perBlock := d.Rows / 4
	if d.Type == dtype.F16 {
		perBlock /= 2
	}
	var sums block
	for rest := d.Registers; len(rest) > 0; rest, columns = rest[perBlock:], columns[4*a.k:] {
		if d.Type == dtype.F64 {
			fuse(rest[:perBlock], rows, columns, a.k)
			continue
		}
		sums.multiply(rows, columns, a.k)
		d.add(rest[:perBlock], &sums)
	}
}

func (s *block) multiply(rows, columns [][2]float64, k int) {
	for lane := range 32 {
		a := rows[lane/4*k:][:k]
		b := columns[lane%4*k:][:len(a)]
		var s0, s1, s2, s3 float64
		for i := 0; i+4 <= len(a); i += 4 {
			x, y := (*[4][2]float64)(a[i:i+4]), (*[4][2]float64)(b[i:i+4])
			s0 += (x[0][0]*y[0][0] + x[1][0]*y[1][0]) + (x[2][0]*y[2][0] + x[3][0]*y[3][0])
			s1 += (x[0][0]*y[0][1] + x[1][0]*y[1][1]) + (x[2][0]*y[2][1] + x[3][0]*y[3][1])
			s2 += (x[0][1]*y[0][0] + x[1][1]*y[1][0]) + (x[2][1]*y[2][0] + x[3][1]*y[3][0])
			s3 += (x[0][1]*y[0][1] + x[1][1]*y[1][1]) + (x[2][1]*y[2][1] + x[3][1]*y[3][1])
		}
		s[0][lane], s[1][lane], s[2][lane], s[3][lane] = s0, s1, s2, s3
	}
}

func (d *Accumulator) add(registers []*Register, sums *block) {
	sign := 1.0
	if d.Negate {
		sign = -1
	}
	for i, r := range registers {
		switch d.Type {
		case dtype.F32:
			for lane, sum := range &sums[i] {
				x := float32(float64(math.Float32frombits(uint32(r[lane]))) + sign*sum)
				r[lane] = uint64(math.Float32bits(x))
				if x != x {
					r[lane] = math.MaxInt32 // Hosts differ in their NaNs.
				}
			}
		case dtype.F16:
			for lane, old := range r {
				low := dtype.F16.FromFloat(dtype.F16.Float(old) + sign*sums[2*i][lane])
				r[lane] = low | dtype.F16.FromFloat(dtype.F16.Float(old>>16)+sign*sums[2*i+1][lane])<<16
			}
		default:
			for lane, sum := range &sums[i] {
				x := int64(int32(r[lane])) + int64(sum)
				if d.Saturate {
					x = min(max(x, math.MinInt32), math.MaxInt32)
				}
				r[lane] = uint64(uint32(x))
			}
		}
	}
}

// fuse is the product of F64, which PTX defines by fused multiply-adds.
func fuse(registers []*Register, rows, columns [][2]float64, k int) {
	for i, r := range registers {
		for lane, old := range r {
			x := math.Float64frombits(old)
			for j := range k {
				x = math.FMA(rows[lane/4*k+j][i/2], columns[lane%4*k+j][i%2], x)
			}
			r[lane] = math.Float64bits(x)
			if x != x {
				r[lane] = math.MaxInt64
			}
		}
	}
}
