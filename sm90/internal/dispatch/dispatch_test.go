package dispatch

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/hopsim/hopsim/sim"
)

// newPairs has clusters of 2 on GPCs of 3 and 2 SMs. It notes the SMs of each cluster that starts.
func newPairs(ctasPerSM int, clusters, items int64) (*Dispatcher, *[][]int) {
	started := new([][]int)
	return New(Config{
		GPCOfSM: []int{0, 0, 0, 1, 1}, UsableSMs: []int{3, 2}, Ranks: 2, CTAsPerSM: ctasPerSM, Clusters: clusters, Items: items,
		Start: func(_ int64, sms []int, _ sim.Cycles) { *started = append(*started, slices.Clone(sms)) },
	}), started
}

func TestClustersGoRoundTheGPCsToTheEmptiestSMs(t *testing.T) {
	d, started := newPairs(2, 100, 100)
	d.Begin(0, 100, 0)
	// The first layer leaves SM 2 empty, so the second starts there.
	assert.Equal(t, [][]int{{0, 1}, {3, 4}, {2, 0}, {3, 4}, {1, 2}}, *started)

	*started = nil
	d.Retire(0, 0)
	d.Retire(3, 0)
	assert.Empty(t, *started, "a cluster does not span GPCs")
	d.Retire(2, 0)
	assert.Equal(t, [][]int{{0, 2}}, *started)
}

func TestPersistentClustersTakeTilesInTurn(t *testing.T) {
	d, _ := newPairs(1, 2, 100)
	d.Begin(10, 15, 0)
	var tiles []int64
	for turn := range int64(5) {
		if tile, ok := d.Tile(1, turn); ok {
			tiles = append(tiles, tile)
		}
	}
	assert.Equal(t, []int64{11, 13}, tiles)
}

func TestAPartFilledLastWaveIsSpreadOverTheSMs(t *testing.T) {
	for clusters, want := range map[int64][]int{6: {0, 1}, 8: {0, 0, 1, 1}} {
		var started []int
		d := New(Config{
			GPCOfSM: []int{0, 0}, UsableSMs: []int{2}, Ranks: 1, CTAsPerSM: 2, Clusters: clusters, Items: clusters,
			Start: func(_ int64, sms []int, _ sim.Cycles) { started = append(started, sms[0]) },
		})
		d.Begin(0, clusters, 0)
		for _, sm := range []int{0, 0, 1, 1} {
			d.Retire(sm, 0)
		}
		assert.Equal(t, want, started[4:], "%d CTAs", clusters)
	}
}
