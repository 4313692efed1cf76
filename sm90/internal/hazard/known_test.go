package hazard

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hopsim/hopsim/smem"
)

func TestAComponentKnowsEachLaneToItsOwnTime(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		var components [3]known
		var times [3][32]uint32
		for range 12 {
			to, from := random.IntN(3), random.IntN(3)
			if time := uint32(1 + random.IntN(8)); from == to {
				lanes := [...]smem.Lanes{1, 2, 3, 0xffff, 0xffff0000, ^smem.Lanes(1), smem.Lanes(random.Uint32()), smem.AllLanes}[random.IntN(8)]
				if lanes == smem.AllLanes {
					components[to].add(known{all: time})
				} else {
					components[to].add(known{some: time, lanes: lanes})
				}
				for l := range lanes.All() {
					times[to][l] = max(times[to][l], time)
				}
			} else {
				components[to].add(components[from])
				for l := range 32 {
					times[to][l] = max(times[to][l], times[from][l])
				}
			}
			for time := uint32(1); time <= 9; time++ {
				var want smem.Lanes
				for l := range 32 {
					if times[to][l] < time {
						want |= 1 << l
					}
				}
				require.Equal(t, want, components[to].missing(time, smem.AllLanes))
			}
		}
	}
}
