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

func TestGatherAndScatterFollowAnyStrideInTheOrderOfTheLanes(t *testing.T) {
	const offset = 5000
	memory := make([]byte, 2*offset)
	var words Words
	random := rand.NewChaCha8([32]byte{})
	_, _ = random.Read(memory)
	_, _ = random.Read(words[:])
	for _, stride := range []int32{0, 2, 4, 132, -4, -160} {
		var gathered Words
		scattered := slices.Clone(memory)
		for l := range lanes {
			copy(gathered[4*l:4*l+4], memory[offset+l*int(stride):])
			copy(scattered[offset+l*int(stride):], words[4*l:4*l+4])
		}
		for _, form := range []func(*Words, []byte, uint32, int32){Gather, gatherPortable} {
			var got Words
			form(&got, memory, offset, stride)
			require.Equal(t, gathered, got, "stride %d", stride)
		}
		for _, form := range []func([]byte, uint32, int32, *Words){Scatter, scatterPortable} {
			got := slices.Clone(memory)
			form(got, offset, stride, &words)
			require.Equal(t, scattered, got, "stride %d", stride)
		}
	}
}

func TestGatherAndScatterStayInsideTheirMemory(t *testing.T) {
	var words Words
	memory := make([]byte, 4*lanes, 8*lanes)
	require.NotPanics(t, func() { Gather(&words, memory, 0, 4) })
	require.NotPanics(t, func() { Scatter(memory, 4*lanes-4, -4, &words) })
	require.Panics(t, func() { Gather(&words, memory, 1, 4) })
	require.Panics(t, func() { Scatter(memory, 4*lanes-5, -4, &words) })
}

func TestFlipChunksTakesEachByteFromItsFlippedPlace(t *testing.T) {
	var from [128]byte
	for i := range from {
		from[i] = byte(i)
	}
	for flipped := range uint32(256) {
		for _, form := range []func(to, from *[128]byte, flipped uint32){FlipChunks, flipChunksPortable} {
			var got [128]byte
			form(&got, &from, flipped)
			for i, b := range got {
				if want := i ^ int(flipped)&0x70; int(b) != want {
					t.Fatalf("with %#x flipped, byte %d comes from %d and not from %d", flipped, i, b, want)
				}
			}
		}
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
