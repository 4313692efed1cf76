package gmem

import (
	"math/bits"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTheHostPromotesAsThePortableCodeDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		// The sets on either side must stay as they are.
		var got, want [3]set
		for range 100 {
			// Tag 0 is that of an empty way too, and tags differ in their highest bit or in their lowest.
			tag, victimWay := entry(random.IntN(12))|entry(random.IntN(2))<<(tagBits-1), random.IntN(ways)
			gotEvicted, gotAge := got[1].promote(tag, victimWay)
			wantEvicted, wantAge := want[1].promotePortable(tag, victimWay)
			if gotEvicted != wantEvicted || gotAge != wantAge || got != want {
				t.Fatalf("tag %d evicts %#x at age %d and leaves %#x; want %#x, %d and %#x", tag, gotEvicted, gotAge, got, wantEvicted, wantAge, want)
			}
			got[1][0] = tag | entry(random.Uint64())&^tagMask
			want[1][0] = got[1][0]
		}
	}
}

func TestHomeIsTheParityOfItsAddressBits(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 1000 {
		address := random.Uint64N(windowBytes)
		parity := bits.OnesCount64(address>>21) + bits.OnesCount64(address&(1<<12|1<<13|1<<15|1<<17|1<<19))
		require.Equal(t, parity%2, home(lineOf(address)))
	}
}
