package sm90

import (
	"errors"
	"fmt"
	"slices"

	"github.com/hopsim/hopsim/sim/dtype"
	"github.com/hopsim/hopsim/sm90/internal/tensor"
)

// wgmmaRows is the M of every wgmma.
const wgmmaRows = 64

// Product is the shape and the types of an MMA: a tensor-core instruction that adds A (M by K) times B (K by N) to D.
// An M of 64 makes it a wgmma, and one of 8 or 16 an mma.sync.
type Product struct {
	M, N, K int
	A, B, D dtype.Type
	// Saturate is .satfinite. Negate subtracts A times B.
	Saturate, Negate bool
}

// Fragment is a warp's registers for one matrix, in the order of the instruction's operand.
type Fragment = []*[WarpSize]uint64

// Check returns an error unless the chip has such an instruction and hopsim models it.
func (p *Product) Check() error {
	pair := func(types ...dtype.Type) bool { return slices.Contains(types, p.A) && slices.Contains(types, p.B) }
	var typed bool
	switch {
	case pair(dtype.F16), pair(dtype.E4M3, dtype.E5M2):
		typed = p.D == dtype.F32 || p.D == dtype.F16
	case pair(dtype.BF16), pair(dtype.TF32):
		typed = p.D == dtype.F32
	case pair(dtype.I8, dtype.U8):
		typed = p.D == dtype.I32 && !p.Negate
	case pair(dtype.F64):
		typed = p.D == dtype.F64 && p.M != wgmmaRows && !p.Negate
	}
	if !typed || p.Saturate && p.D != dtype.I32 {
		return fmt.Errorf("it has no such form for %v times %v into %v", p.A, p.B, p.D)
	}
	// K is counted in the pieces that one register covers across a quad of lanes.
	var shaped bool
	switch piece := max(16/p.A.Size(), 4); p.M {
	case wgmmaRows:
		shaped = p.K == 2*piece && p.N >= 8 && p.N <= 256 && p.N%8 == 0 && (p.D != dtype.I32 || p.N <= 32 || p.N%16 == 0)
	case 16:
		shaped = p.N == 8 && (p.K == piece || p.K == 2*piece || p.K == 4*piece && p.A == dtype.F64)
	case 8:
		if p.A == dtype.F16 {
			return errors.New("the shape m8n8k4 of f16, which is Volta's, is not implemented")
		}
		shaped = p.N == 8 && p.K == piece && (p.D == dtype.I32 || p.D == dtype.F64)
	}
	if !shaped {
		return fmt.Errorf("it has no shape m%dn%dk%d for %v", p.M, p.N, p.K, p.A)
	}
	return nil
}

// Registers gives the length of each fragment.
func (p *Product) Registers() (a, b, d int) {
	count := func(elements int, t dtype.Type) int { return elements * min(t.Size(), 4) / (4 * WarpSize) }
	return count(p.warpRows()*p.K, p.A), count(p.K*p.N, p.B), count(p.warpRows()*p.N, p.D)
}

// warpRows is the rows of the result that one warp has.
func (p *Product) warpRows() int { return min(p.M, 16) }

func (p *Product) flops() int64 { return int64(2 * p.M * p.N * p.K) }

func (p *Product) accumulator(d Fragment) tensor.Accumulator {
	return tensor.Accumulator{Type: p.D, Rows: p.warpRows(), Registers: d, Negate: p.Negate, Saturate: p.Saturate}
}
