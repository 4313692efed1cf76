package sm90_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hopsim/hopsim/internal/steps"
	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/smem"
	"github.com/hopsim/hopsim/tma"
)

func stepsOf(log *steps.Log, kind steps.Kind) []steps.Step {
	return slices.DeleteFunc(slices.Clone(log.Steps), func(s steps.Step) bool { return s.Kind != kind })
}

// A box of 64 rows of 128 bytes hangs over a tensor of 60 rows of 104 bytes, and goes to ranks 0, 1 and 3.
func TestStepsFollowAMulticastPieceByPiece(t *testing.T) {
	r := newRig(t).shape(4, 32)
	r.options.Record = true
	m := tma.Map{
		Type: tma.TypeF16, Address: r.put(pattern(60 * 112)).Address, Dims: []uint64{52, 60}, StridesBytes: []uint64{112},
		Box: []uint32{64, 64}, Swizzle: smem.Swizzle128B,
	}
	load := tensorCopy(r.tensorMap(m), 0, 0)
	load.Multicast, load.Mask = true, 0b1011
	log := steps.Of(r.clean(func(w *warp) {
		setUp(w, 1)
		if w.Rank() != 2 {
			w.Leader(func() { w.ArriveExpect(bar, 8192) })
		}
		w.SyncCluster()
		if w.Rank() == 0 {
			w.Leader(func() { w.Bulk(load) })
		}
		if w.Rank() != 2 {
			w.Wait(bar, 0)
		}
		w.SyncCluster()
	}))

	require.Len(t, log.Copies, 1)
	c := log.Copies[0]
	assert.Equal(t, 0b1011, c.Mask)
	assert.Equal(t, steps.Range{tile / 16, (tile + 8192) / 16}, log.Buffers[c.Buffer].Chunks)
	for i, at := range log.Placements[c.Placement] {
		row, column := i/8, i%8
		require.Equal(t, tile/16+8*row+(column^row%8), at, "the PTX ISA's 128B pattern")
		outside := slices.ContainsFunc(c.Outside, func(r steps.Range) bool { return r[0] <= i && i < r[1] })
		require.Equal(t, row >= 60 || 16*column >= 104, outside, "chunk %d", i)
	}

	landings, landed := stepsOf(log, steps.Land), make([]int, 512)
	require.Len(t, landings, 4)
	for i, s := range landings {
		for chunk := s.Chunks[0][0]; chunk < s.Chunks[0][1]; chunk++ {
			landed[chunk]++
		}
		after := steps.Change{TxBytes: 8192 - 2048*(i+1)}
		if i == 3 {
			after = steps.Change{Phase: 1, Pending: 1, EndsPhase: true}
		}
		require.Len(t, s.Changes, 3)
		for k, rank := range []int{0, 1, 3} {
			after.Rank = rank
			assert.Equal(t, after, s.Changes[k])
		}
	}
	assert.Equal(t, slices.Repeat([]int{1}, 512), landed)
	assert.Len(t, stepsOf(log, steps.Wait), 3)
	for _, s := range stepsOf(log, steps.Pass) {
		assert.GreaterOrEqual(t, s.At, landings[3].At)
	}
	assert.Equal(t, steps.Finished, log.Steps[len(log.Steps)-1].Kind)
}

func TestStepsOfAHangEndWithWhatIsMissing(t *testing.T) {
	r := newRig(t)
	r.options.Record = true
	load := plainLoad(r.put(pattern(1024)))
	log := steps.Of(r.run(func(w *warp) { receive(w, load, 1040) }))

	var kinds []steps.Kind
	for _, s := range log.Steps {
		kinds = append(kinds, s.Kind)
	}
	require.Equal(t, []steps.Kind{steps.Init, steps.Count, steps.Issue, steps.Wait, steps.Land, steps.Stuck}, kinds)
	assert.Equal(t, []steps.Change{{Pending: 1}}, log.Steps[0].Changes)
	assert.Equal(t, []steps.Change{{TxBytes: 1040}}, log.Steps[1].Changes)
	assert.Equal(t, []steps.Change{{TxBytes: 16}}, log.Steps[4].Changes)
}

func TestStepsShowOnlyAccessesToWhatCopiesUse(t *testing.T) {
	r := newRig(t).prying()
	r.options.Record = true
	out := r.alloc(64)
	log := steps.Of(r.clean(func(w *warp) {
		poke(w, tile+4096, pattern(16))
		poke(w, tile+16, pattern(32))
		send(w, sm90.Bulk{Shared: tile, Global: out.Address, Bytes: 64})
	}))

	writes := stepsOf(log, steps.Write)
	require.Len(t, writes, 1)
	assert.Equal(t, []steps.Range{{tile/16 + 1, tile/16 + 3}}, writes[0].Chunks)
	assert.Equal(t, []steps.Range{{0, 4}}, stepsOf(log, steps.Leave)[0].Chunks)
	assert.Len(t, stepsOf(log, steps.Written), 1)
}

func TestStepsOfALongRunAreCutShort(t *testing.T) {
	r := newRig(t)
	r.options.Record = true
	log := steps.Of(r.clean(func(w *warp) {
		setUp(w, 1)
		for i := range 5000 {
			w.Leader(func() { w.Arrive(bar) })
			w.Wait(bar, i%2)
		}
	}))

	assert.Len(t, log.Steps, 600)
	assert.Empty(t, stepsOf(log, steps.Finished))
	for i, s := range stepsOf(log, steps.Count) {
		require.Equal(t, []steps.Change{{Phase: int64(i + 1), Pending: 1, EndsPhase: true}}, s.Changes)
	}
}

func TestStepsAreKeptOnlyIfAskedFor(t *testing.T) {
	r := newRig(t)
	load := plainLoad(r.put(pattern(1024)))
	assert.Zero(t, *steps.Of(r.clean(func(w *warp) { receive(w, load, 1024) })))
}
