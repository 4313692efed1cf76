package calibration

import (
	"fmt"

	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/smem"
)

// handover is how a stage passes between the producer and the consumers. These types mirror kernels/wgmma.cu.
type handover int

const (
	oneThreadArrives handover = iota
	// everyThreadArrives on both barriers, as with cuda::barrier.
	everyThreadArrives
	// noPipeline has a consumer load each step and wait for it.
	noPipeline
)

// epilogue is how C is written. All write bf16, column by column.
type epilogue int

const (
	columns epilogue = iota
	// blended reads each element of C before it writes it.
	blended
	// blendedFromLocal takes the accumulators through local memory first.
	blendedFromLocal
	staged
	stagedPadded
	byTMA
)

// order is the order in which clusters take their tiles.
type order int

const (
	byRows order = iota
	// byBlocks goes by rows within each block of 16 by 8 CTAs.
	byBlocks
	byHilbertCurve
)

// wgmmaShape is a kernel of wgmma.cu: each consumer has down by across wgmmas of 64 by n.
type wgmmaShape struct{ n, down, across, registers int }

// wgmmaGEMM is a bf16 GEMM by TMA and wgmma.
type wgmmaGEMM struct {
	wgmmaShape
	consumers, producerThreads int
	stages                     int
	handover                   handover
	// ranks is the size of a cluster, which lies along M. Rank 0 multicasts B.
	ranks    int
	epilogue epilogue
	order    order
	// persistentCTAs is 0 if each tile has a CTA.
	persistentCTAs int
}

func (g wgmmaGEMM) tile() (rows, columns int) { return 64 * g.down * g.consumers, g.n * g.across }

// tiles lists the row and the column of each tile of C, in the order of the CTAs that take them.
func (g wgmmaGEMM) tiles(m, n int) (tiles [][2]int) {
	ranks := max(g.ranks, 1)
	rows, columns := g.tile()
	down, across := m/rows/ranks, n/columns
	add := func(row, column int) {
		for rank := range ranks {
			tiles = append(tiles, [2]int{row*ranks + rank, column})
		}
	}
	if g.order == byHilbertCurve {
		const side = 64
		for i := range side * side {
			if row, column := hilbert(side, i); row < down && column < across {
				add(row, column)
			}
		}
		return tiles
	}
	blockRows, blockColumns := 16/ranks, 8
	if g.order == byRows {
		blockRows, blockColumns = 1, across
	}
	for i := range down * across {
		block, within := i/(blockRows*blockColumns), i%(blockRows*blockColumns)
		add(block/(across/blockColumns)*blockRows+within/blockColumns, block%(across/blockColumns)*blockColumns+within%blockColumns)
	}
	return tiles
}

// hilbert gives a point of the Hilbert curve through a square whose side is a power of 2.
func hilbert(side, index int) (x, y int) {
	if side == 1 {
		return 0, 0
	}
	half := side / 2
	x, y = hilbert(half, index%(half*half))
	switch index / (half * half) {
	case 0:
		return y, x
	case 1:
		return x, y + half
	case 2:
		return x + half, y + half
	}
	return side - 1 - y, half - 1 - x
}

func (g wgmmaGEMM) shape(ctas int) shape {
	rows, columns := g.tile()
	s := linear(ctas, 128*g.consumers+g.producerThreads).inClusters(max(g.ranks, 1))
	s.registers, s.sharedBytes = g.registers, kib+g.stages*128*(rows+columns)
	if g.epilogue >= staged {
		s.sharedBytes += 2 * (rows + 8) * columns
	}
	return s
}

// run makes some tiles of a product, on a cold L2.
func (g wgmmaGEMM) run(b *bench, m, n, k int, tiles [][2]int) profile {
	ctas := len(tiles)
	if g.persistentCTAs > 0 {
		ctas = g.persistentCTAs
	}
	turns, schedule := len(tiles)/ctas, []int{}
	for i := range tiles {
		schedule = append(schedule, tiles[i%turns*ctas+i/turns][:]...)
	}
	rows, columns := g.tile()
	left, right := b.matrix16(m, k, rows, 64, smem.Swizzle128B), b.matrix16(n, k, columns, 64, smem.Swizzle128B)
	out := b.matrix16(n, m, columns, 64, smem.SwizzleNone)
	plan := []int{m, k / 64, g.consumers, g.stages, int(g.handover), int(g.epilogue), turns}
	entry := fmt.Sprintf("wgmma.gemm_%d_%dx%d", g.n, g.down, g.across)
	return b.profile(b.load(entry, g.shape(ctas), left, right, out, out.Address, b.table(schedule), plan))
}

// cubed runs the first waves of a product of square matrices. They end with as many CTAs as the whole launch does.
func (g wgmmaGEMM) cubed(n int, launchSeconds float64) profiler {
	return func(b *bench) profile {
		tiles, wave := g.tiles(n, n), g.persistentCTAs
		if s := g.shape(1); wave == 0 {
			wave = b.gpu.SMs() * (&sm90.Launch{Block: s.block, SharedBytes: s.sharedBytes, Registers: s.registers}).Occupancy().CTAsPerSM
		}
		short := wave + len(tiles)%wave
		p := b.extend(short, short+wave*max(1, 2*b.gpu.SMs()/wave), float64(len(tiles)), func(b *bench, count int) profile {
			return g.run(b, n, n, n, tiles[:count])
		})
		p[flopsPerSecond] = 2 * float64(n) * float64(n) * float64(n)
		return p.launched(launchSeconds)
	}
}
