package sm90_test

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/workloads/kernel"
)

// Addresses that are given lane by lane never take the short way.
func TestABaseAndAStrideGiveWhatEachLanesAddressDoes(t *testing.T) {
	const end = sm90.SharedBase + sharedBytes
	run := func(seed uint64, laneByLane bool) (*sm90.Result, [2][]uint32) {
		var loaded [2][]uint32
		result := newRig(t).shape(1, 64).run(func(w *warp) {
			random := rand.New(rand.NewPCG(seed, uint64(w.Index())))
			v := laneValues(100 * w.Index())
			for range 12 {
				stride := []int{4, 4, 8, 128, 132, 0, -4, 6}[random.IntN(8)]
				// Some begin at the first word or end at the last, or just miss.
				base := []int{tile, tile + 128, tile + 2, sm90.SharedBase, sm90.SharedBase - 4, end - 4 - 31*stride, end - 31*stride}[random.IntN(7)]
				ref := kernel.Ref{Space: sm90.Shared, WidthBytes: 4, Addresses: sm90.Addresses{Base: uint64(base), Stride: int64(stride)}}
				if laneByLane {
					ref = kernel.Shared(4, every(uint64(base), stride))
				}
				switch random.IntN(3) {
				case 0:
					w.Store(ref, v)
				case 1:
					w.Store(ref, laneValues(random.IntN(2)))
				default:
					w.Load(v, ref)
					for l := range sm90.WarpSize {
						loaded[w.Index()] = append(loaded[w.Index()], v.Uint32(l))
					}
				}
			}
		})
		return result, loaded
	}
	findings := 0
	for seed := range uint64(20) {
		want, wantLoaded := run(seed, true)
		got, gotLoaded := run(seed, false)
		require.Equal(t, want, got, "seed %d", seed)
		require.Equal(t, wantLoaded, gotLoaded, "seed %d", seed)
		findings += len(want.Findings)
	}
	assert.Greater(t, findings, 20)
}
