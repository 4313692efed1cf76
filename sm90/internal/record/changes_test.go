package record

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/hopsim/hopsim/internal/hostvector"
)

func TestChangesAgreeWithComparingTheBytes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for length := range 70 {
		data, before := make([]byte, length), make([]byte, length)
		for range length / 10 {
			data[random.IntN(length)] = 1
		}
		changes := make(Changes, ChangesLength(length))
		hostvector.Differences(changes, data, before)
		for first := range length {
			for end := first; end <= length; end++ {
				if want := !bytes.Equal(data[first:end], before[first:end]); changes.Any(first, end-first) != want {
					t.Fatalf("bytes %d to %d of %v: want %v", first, end, data, want)
				}
			}
		}
	}
}
