package hostvector

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

// Each test holds both the host's form and the portable one to a loop over single lanes or bytes.

func TestWidenAndNarrowKeepEachLanesLowWord(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var wide, low [lanes]uint64
	var words Words
	for l := range wide {
		wide[l] = random.Uint64()
		low[l] = wide[l] % (1 << 32)
		binary.LittleEndian.PutUint32(words[4*l:], uint32(wide[l]))
	}
	for _, form := range []func(*Words, *[lanes]uint64){Narrow, narrowPortable} {
		var got Words
		form(&got, &wide)
		require.Equal(t, words, got)
	}
	for _, form := range []func(*[lanes]uint64, *Words){Widen, widenPortable} {
		got := wide
		form(&got, &words)
		require.Equal(t, low, got)
	}
}

func TestAddProductsRoundsTwice(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	// Some products are subnormal, and some overflow.
	number := func() float32 { return float32(math.Ldexp(random.NormFloat64(), 70*random.IntN(3)-70)) }
	for range 100 {
		var before, want [lanes]float32
		var words Words
		weight := number()
		for l := range before {
			x := number()
			binary.LittleEndian.PutUint32(words[4*l:], math.Float32bits(x))
			before[l] = number()
			want[l] = before[l] + float32(float64(weight)*float64(x))
		}
		for _, form := range []func(*[lanes]float32, *Words, float32){AddProducts, addProductsPortable} {
			got := before
			form(&got, &words, weight)
			require.Equal(t, want, got)
		}
	}
}

func TestDifferencesHasABitForEachByteOfAnyLength(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for length := range 300 {
		a, b := make([]byte, length), make([]byte, length)
		// The last byte must stay as it is.
		want := append(make([]byte, (length+7)/8), 0xAA)
		for i := range a {
			a[i] = byte(random.Uint32())
			b[i] = a[i]
			if random.IntN(2) == 0 {
				b[i] ^= 1 << random.IntN(8)
				want[i/8] |= 1 << (i % 8)
			}
		}
		for _, form := range []func(to, a, b []byte){Differences, differencesPortable} {
			got := bytes.Repeat([]byte{0xAA}, len(want))
			form(got, slices.Clip(a), b)
			require.Equal(t, want, got, "%d bytes", length)
		}
	}
}
