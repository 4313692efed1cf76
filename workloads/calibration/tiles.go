package calibration

import (
	"fmt"

	"github.com/hopsim/hopsim/sm90"
)

// This file has the GEMMs whose threads stage the tiles. Their counts of registers and the cycles of their FMAs
// are those that ptxas 12.9 gives to their authors' code.

// fewSMs is enough of the chip for a kernel that asks little of L2.
const fewSMs = 8

// onFewSMs returns a bench for such a chip.
func (b *bench) onFewSMs() *bench {
	gpu := *b.gpu
	gpu.GPCSMs, gpu.ClusterSMs = []int{fewSMs / 2, fewSMs / 2}, nil
	return (&bench{ctx: b.ctx, gpu: &gpu, modules: b.modules}).another()
}

const warmSide = 2048

// warmGEMM is a queued product of 2048 by 2048, whose operands stay in L2. Depth is its K.
func (b *bench) warmGEMM(entry string, s shape, depth int) profile {
	const n = warmSide
	l := b.load("tiles."+entry, s, b.alloc(4*n*n), b.alloc(4*n*n), b.alloc(4*n*n), n, depth)
	b.profile(l)
	return b.profile(l).launched(queuedSeconds)
}

// stridedGEMM is one wave with two CTAs on most SMs. Only its time stands for the whole.
func stridedGEMM(entry string, fmaCycles float64) profiler {
	return func(b *bench) profile {
		s := shape{grid: sm90.Dim3{fewSMs, 2, 1}, block: sm90.Dim3{256, 1, 1}, registers: 128, fmaCycles: fmaCycles}
		p := b.onFewSMs().extend(128, 384, warmSide, func(b *bench, depth int) profile { return b.warmGEMM(entry, s, depth) })
		return profile{seconds: p[seconds]}
	}
}

func fragmentsGEMM(stages, padding, registers int) profiler {
	return func(b *bench) profile {
		s := shape{grid: sm90.Dim3{warmSide / 128, warmSide / 128, 1}, block: sm90.Dim3{256, 1, 1}, registers: registers}
		return b.warmGEMM(fmt.Sprintf("fragments_%d_%d", stages, padding), s, warmSide)
	}
}

// largeSGEMM is a product of 8192 cubed, of which two waves run.
func largeSGEMM(entry string, tile, threads, registers int, fmaCycles float64) profiler {
	const n = 8192
	return func(b *bench) profile {
		s := shape{block: sm90.Dim3{threads, 1, 1}, registers: registers, fmaCycles: fmaCycles}
		s.grid = sm90.Dim3{fewSMs, 2 * (&sm90.Launch{Block: s.block, Registers: registers}).Occupancy().CTAsPerSM, 1}
		p := b.onFewSMs().extend(128, 384, n, func(b *bench, depth int) profile {
			return b.profile(b.load("sgemm."+entry, s, b.alloc(4*n*n), b.alloc(4*n*n), b.alloc(4*n*n), n, depth))
		}).times(float64(n/tile*n/tile) / float64(s.grid.Count()))
		p[seconds] *= fewSMs / float64(b.gpu.SMs())
		return p
	}
}
