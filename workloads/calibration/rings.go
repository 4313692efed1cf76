package calibration

import (
	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/smem"
	"github.com/hopsim/hopsim/tma"
)

// matrix16 maps a new row-major matrix of bf16.
func (b *bench) matrix16(rows, columns, boxRows, boxColumns int, swizzle smem.Swizzle) *tma.Map {
	return &tma.Map{
		Type: tma.TypeBF16, Address: b.alloc(2 * rows * columns).Address, Swizzle: swizzle,
		Dims: []uint64{uint64(columns), uint64(rows)}, StridesBytes: []uint64{uint64(2 * columns)}, Box: []uint32{uint32(boxColumns), uint32(boxRows)},
	}
}

// The matrix of the rings, of which each cluster reads the same amount.
const (
	ringRows, ringColumns = 16384, 4096
	ringElements          = 124 * 64 * 64
)

// again gives the profile of a launch that has run before, and is timed between two events.
func (b *bench) again(l sm90.Launch) profile {
	b.run(l)
	return b.profile(l).launched(eventSeconds)
}

// ring has one CTA on each SM that its clusters can have.
func ring(rows, columns int, swizzle smem.Swizzle, stages, ranks int) profiler {
	return func(b *bench) profile {
		s := linear(b.gpu.SMs()/ranks*ranks, 32).withShared(stages * 2 * rows * columns).inClusters(ranks)
		m := b.matrix16(ringRows, ringColumns, rows, columns, swizzle)
		return b.again(b.load("rings.ring", s, m, ringElements/(rows*columns), stages, ringColumns/columns, rows, columns))
	}
}

func handshake(b *bench) profile {
	m := b.matrix16(ringRows, ringColumns, 64, 64, smem.Swizzle128B)
	return b.again(b.load("rings.handshake", linear(b.gpu.SMs(), 32).withShared(32*kib).inClusters(2), m, ringElements/(64*64)))
}

// gridStride is a kernel of 1056 CTAs that takes an output, some inputs and their length. It runs for two counts of laps.
func gridStride(entry string, inputs, n, short, long int, launchSeconds float64) profiler {
	const threads = 1056 * 256
	return func(b *bench) profile {
		return b.extend(short, long, float64(n)/threads, func(b *bench, laps int) profile {
			var args []any
			for range 1 + inputs {
				args = append(args, b.alloc(4*n))
			}
			return b.profile(b.load("rings."+entry, linear(threads/256, 256), append(args, laps*threads)...))
		}).launched(launchSeconds)
	}
}

// The integer sums.
const sumElements, sumThreads = 1 << 30, 512

// treeSum has each thread add some elements. If the CTAs leave partial sums, a second launch adds those.
func treeSum(entry string, perThread int, leavesPartials bool) profiler {
	return func(b *bench) profile {
		const wave = 4 * 132
		ctas := sumElements / (sumThreads * perThread)
		p := b.extend(3*wave, 9*wave, float64(ctas), func(b *bench, length int) profile {
			return b.profile(b.load("rings."+entry, linear(length, sumThreads), b.alloc(4*ctas), b.alloc(4*sumElements), length*sumThreads*perThread))
		}).launched(queuedSeconds)
		if leavesPartials {
			// The first launch has pushed all but the last of them out of L2.
			p.launched(queuedSeconds + b.extend(64*sumThreads, 256*sumThreads, float64(ctas), func(b *bench, length int) profile {
				return b.profile(b.load("rings."+entry, linear(1, sumThreads), b.alloc(4), b.alloc(4*ctas), length))
			})[seconds])
		}
		p[bytesPerSecond] = 4 * sumElements
		return p
	}
}
