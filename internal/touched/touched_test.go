package touched

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

const base = 0x2000_0020_0000

// randomRange is often short, and often whole lines.
func randomRange(random *rand.Rand, size int) (offset, bytes int) {
	unit := []int{1, 4, LineBytes}[random.IntN(3)]
	offset = random.IntN(size) / unit * unit
	return offset, min((1+random.IntN(6))*unit, size-offset)
}

func TestOverlapsAgreeWithAListOfBytes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	const size = 2*BlockBytes + 100
	found := 0
	for range 500 {
		var sides [2]Accesses
		var plain [2]map[Access]map[int]bool
		for side := range sides {
			plain[side] = map[Access]map[int]bool{}
			for range 12 {
				access := Access{Kind: Kind(random.IntN(2)) * Write, Site: random.Int32N(3)}
				offset, bytes := randomRange(random, size)
				sides[side].AddRange(access, base+uint64(offset), int64(bytes))
				if plain[side][access] == nil {
					plain[side][access] = map[int]bool{}
				}
				for i := range bytes {
					plain[side][access][offset+i] = true
				}
			}
		}
		var want []Overlap
		for earlier, first := range plain[0] {
			for later, second := range plain[1] {
				lowest := size
				for offset := range first {
					if second[offset] && (earlier.Kind == Write || later.Kind == Write) {
						lowest = min(lowest, offset)
					}
				}
				if lowest < size {
					want = append(want, Overlap{Earlier: earlier, Later: later, Address: base + uint64(lowest)})
				}
			}
		}
		require.ElementsMatch(t, want, Overlaps(&sides[0], &sides[1]))
		found += len(want)
	}
	require.Greater(t, found, 500)
}

func TestUnwrittenAgreesWithAListOfBytes(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	const size = BlockBytes + 77
	var u Unwritten
	u.Allocate(base, size)
	written, left := make([]bool, size), size
	for left > 0 {
		require.False(t, u.Empty())
		offset, bytes := randomRange(random, size)
		u.WriteRange(base+uint64(offset), int64(bytes))
		for i := offset; i < offset+bytes; i++ {
			if !written[i] {
				written[i], left = true, left-1
			}
		}
		probe := random.IntN(size)
		var one Mask
		one[probe%LineBytes/32] = 1 << (probe % 32)
		require.Equal(t, written[probe], u.Among(base+uint64(probe/LineBytes*LineBytes), one) == Mask{})
	}
	require.True(t, u.Empty())
}
