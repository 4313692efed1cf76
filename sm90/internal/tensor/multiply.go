package tensor

import (
	"math"

	"github.com/hopsim/hopsim/internal/hostcache"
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
	rows, columns := a.columns[firstRow/coreRows*a.k:][:2*a.k], b.columns
	perBlock := d.Rows / 4
	if d.Type == dtype.F16 {
		perBlock /= 2
	}
	var sums block
	for rest := d.Registers; len(rest) > 0; rest, columns = rest[perBlock:], columns[a.k:] {
		if d.Type == dtype.F64 {
			fuse(rest[:perBlock], rows, columns[:a.k])
			continue
		}
		// A chip's accumulators do not fit in the host's cache. These arrive while the products are summed.
		for _, r := range rest[perBlock:min(2*perBlock, len(rest))] {
			hostcache.Fetch(r)
		}
		sums.multiply(rows, columns[:a.k])
		d.add(rest[:perBlock], &sums)
	}
}

// multiplyPortable makes the block from 16 rows of A and 8 of B. It adds four products at a time, in pairs.
func (s *block) multiplyPortable(a, b []column) {
	upper, lower := a[:len(b)], a[len(b):][:len(b)]
	for lane := range 32 {
		row, even, odd := lane/4, lane%4, lane%4+4
		var s0, s1, s2, s3 float64
		for k := 0; k+4 <= len(b); k += 4 {
			u, l, y := (*[4]column)(upper[k:k+4]), (*[4]column)(lower[k:k+4]), (*[4]column)(b[k:k+4])
			s0 += (u[0][row]*y[0][even] + u[1][row]*y[1][even]) + (u[2][row]*y[2][even] + u[3][row]*y[3][even])
			s1 += (u[0][row]*y[0][odd] + u[1][row]*y[1][odd]) + (u[2][row]*y[2][odd] + u[3][row]*y[3][odd])
			s2 += (l[0][row]*y[0][even] + l[1][row]*y[1][even]) + (l[2][row]*y[2][even] + l[3][row]*y[3][even])
			s3 += (l[0][row]*y[0][odd] + l[1][row]*y[1][odd]) + (l[2][row]*y[2][odd] + l[3][row]*y[3][odd])
		}
		s[0][lane], s[1][lane], s[2][lane], s[3][lane] = s0, s1, s2, s3
	}
}

// addF32Portable adds sign, which is 1 or -1, times each lane's sum to a register.
func addF32Portable(r *Register, sums *[32]float64, sign float64) {
	for lane, sum := range sums {
		x := float32(float64(math.Float32frombits(uint32(r[lane]))) + sign*sum)
		r[lane] = uint64(math.Float32bits(x))
		if x != x {
			r[lane] = math.MaxInt32 // Hosts differ in their NaNs.
		}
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
			addF32(r, &sums[i], sign)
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
func fuse(registers []*Register, a, b []column) {
	for i, r := range registers {
		for lane, old := range r {
			x := math.Float64frombits(old)
			for k := range b {
				x = math.FMA(a[i/2*len(b)+k][lane/4], b[k][i%2*4+lane%4], x)
			}
			r[lane] = math.Float64bits(x)
			if x != x {
				r[lane] = math.MaxInt64
			}
		}
	}
}
