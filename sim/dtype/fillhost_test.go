package dtype

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTheHostsRandomFloatsAreThePortableOnes(t *testing.T) {
	for words := range 40 {
		// The states pass 2^64, and some have a half that is all ones or all zeros.
		for _, state := range []uint64{0, 1<<64 - 1, 1<<32 - 1, mixKey, mix(uint64(words))} {
			got, want := make([]byte, 8*words), make([]byte, 8*words)
			assert.Equal(t, randomFloatsPortable(want, state), randomFloats(got, state))
			assert.Equal(t, want, got)
		}
	}
}
