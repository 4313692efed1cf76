package hazard

import (
	"bytes"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90/internal/record"
	"github.com/hopsim/hopsim/smem"
)

func TestWordsThatShareAHistoryAreJudgedAsEachWouldBe(t *testing.T) {
	t.Parallel()
	findings, byChunk := 0, 0
	for seed := range uint64(200) {
		shared, apart := newProgram(seed, seed%2 == 0), newProgram(seed, seed%2 == 0)
		for range steps {
			for i := range apart.cluster.ctas[0].shadow {
				apart.cluster.ctas[0].shadow[i].words()
			}
			apart.step()
			shared.step()
			if slices.ContainsFunc(shared.cluster.ctas[0].shadow, func(l line) bool { return len(l.parts) == lineChunks }) {
				byChunk++
			}
		}
		require.Equal(t, apart.log.Findings(), shared.log.Findings(), "seed %d\n%s", seed, &shared.trace)
		findings += len(shared.log.Findings())
	}
	assert.Greater(t, findings, 200)
	assert.Greater(t, byChunk, 500)
}

// storeChunk has lane 0 of a warp store four words, of which so many at the end are new.
func storeChunk(warp, newWords int) script {
	data, before := bytes.Repeat([]byte{1}, record.WarpSize*chunkBytes), bytes.Repeat([]byte{1}, record.WarpSize*chunkBytes)
	clear(before[chunkBytes-newWords*wordBytes : chunkBytes])
	r := &record.SharedAccess{Op: wholeWarp(warp, 2), Kind: smem.Store, WidthBytes: chunkBytes, Stored: record.Stored{Data: data, Changes: changesOf(data, before)}}
	r.Lanes, r.Target = 1, record.SharedLanes{Local: 1, Stride: chunkBytes}
	return script{r}
}

func TestOnlyTheWordsOfAChunkThatDifferRace(t *testing.T) {
	found, _ := checkCTAs(false, slices.Concat(storeChunk(0, 4), storeChunk(1, 0)))
	assert.Empty(t, found)
	found, _ = checkCTAs(false, slices.Concat(storeChunk(0, 4), storeChunk(1, 1)))
	require.Len(t, found, 1)
	assert.Contains(t, found[0].Message, "bytes 0xc-0xf")
}

func TestAStoreOfAChunkRacesWithAReduction(t *testing.T) {
	p := newProgram(0, true)
	p.cluster.Warp(0, 0).Copy(&Copy{Op: Op{Site: 1, Lanes: 1, Strong: true}, Kind: BulkWrite, Ranges: []Range{{0, lineBytes}}, Barrier: p.fresh[0]})
	p.cluster.Warp(0, 1).Access(&Access{Op: Op{Site: 2, Lanes: 1}, Kind: Store, WidthBytes: chunkBytes, Data: allDifferent{}})
	found := p.log.Findings()
	require.Len(t, found, 1)
	assert.Equal(t, sim.Race, found[0].Code)
}
