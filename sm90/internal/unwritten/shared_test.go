package unwritten

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/hopsim/hopsim/internal/undefined"
	"github.com/hopsim/hopsim/sm90/internal/record"
)

func TestAStridedAccessFindsWhatItsLanesWouldOneByOne(t *testing.T) {
	const bytes = 16384
	random := rand.New(rand.NewPCG(1, 2))
	var m shared
	answers := map[bool]int{}
	for range 100 {
		m.begin(bytes)
		width := uint32(1) << random.IntN(5)
		stride := int32(width) * int32(random.IntN(24)-8)
		// The accesses lie close together, as those to the columns of a tile do, while bytes come and go between them.
		for range 100 {
			switch random.IntN(10) {
			case 0:
				m.define(0, bytes)
			case 1, 2:
				m.write(uint32(random.IntN(bytes)), []undefined.Byte{{Bits: 1}})
			}
			base, want := bytes/2+width*uint32(random.IntN(8)), false
			for l := range int32(record.WarpSize) {
				want = want || m.isSuspect(base+uint32(l*stride), width)
			}
			if m.anyStrided(base, stride, width) != want {
				t.Fatalf("%d bytes from %d on, %d apart: want %v", width, base, stride, want)
			}
			answers[want]++
		}
	}
	assert.Greater(t, min(answers[false], answers[true]), 500)
}
