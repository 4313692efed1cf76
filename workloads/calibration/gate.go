package calibration

import (
	"fmt"

	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/smem"
	"github.com/hopsim/hopsim/tma"
)

// multicast is the operand that rank 0 loads for its cluster. It mirrors kernels/gate.cu.
type multicast int

const (
	multicastA multicast = iota + 1
	multicastB
)

// gateGEMM is a product with 384 columns and a K of 7168, as in the router of a mixture of experts.
type gateGEMM struct {
	tileRows, stages int
	multicast        multicast
	ranks            int
}

// run makes the whole of a product with m rows, on a cold L2.
func (g gateGEMM) run(m int, launchSeconds float64) profiler {
	const n, k, tileColumns = 384, 7168, 128
	s := shape{
		grid: sm90.Dim3{n / tileColumns, m / g.tileRows, 1}, block: sm90.Dim3{2*g.tileRows + 32, 1, 1},
		sharedBytes: kib + g.stages*128*(g.tileRows+tileColumns), registers: 90,
	}
	switch g.multicast {
	case multicastA:
		s.cluster = sm90.Dim3{g.ranks, 1, 1}
	case multicastB:
		s.cluster = sm90.Dim3{1, g.ranks, 1}
	}
	return func(b *bench) profile {
		left, right := b.matrix16(m, k, g.tileRows, 64, smem.Swizzle128B), b.matrix16(n, k, tileColumns, 64, smem.Swizzle128B)
		left.L2Promotion, right.L2Promotion = tma.L2Promotion128B, tma.L2Promotion128B
		entry := fmt.Sprintf("gate.gate_%d", g.stages)
		return b.profile(b.load(entry, s, left, right, b.alloc(4*m*n), k/64, int(g.multicast))).launched(launchSeconds)
	}
}

// addGates adds the runs whose names give the rows of a tile, the stages, and the operand and ranks of a multicast.
func addGates(all map[string]profiler) {
	clusters := map[string]gateGEMM{
		"uni": {}, "a3": {multicast: multicastA, ranks: 3},
		"b2": {multicast: multicastB, ranks: 2}, "b4": {multicast: multicastB, ranks: 4}, "b8": {multicast: multicastB, ranks: 8},
	}
	for cluster, g := range clusters {
		for _, g.tileRows = range []int{64, 128, 256} {
			for g.stages = 2; g.stages <= 6; g.stages++ {
				name := fmt.Sprintf("%d_s%d_%s", g.tileRows, g.stages, cluster)
				all["gate16k_"+name], all["gate32k_"+name] = g.run(16384, queuedSeconds), g.run(32768, 0)
			}
		}
	}
}
