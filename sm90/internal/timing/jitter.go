package timing

import (
	"math/rand/v2"

	"github.com/hopsim/hopsim/sim"
)

// longestDelay is the most that jitter delays anything at once: a few trips to HBM.
const longestDelay = 3000

// How often jitter delays something in flight: one copy in two, and one piece or remote arrival in four.
const copyOneIn, messageOneIn = 2, 4

// jitter adds random but repeatable delays, under which a race can show. The zero value adds none.
type jitter struct{ random *rand.Rand }

func newJitter(seed uint64) jitter {
	if seed == 0 {
		return jitter{}
	}
	return jitter{rand.New(rand.NewPCG(seed, 0))}
}

// delay gives a delay once in oneIn calls, and otherwise 0.
func (j jitter) delay(oneIn int) sim.Cycles {
	if j.random == nil || oneIn == 0 || j.random.IntN(oneIn) != 0 {
		return 0
	}
	return sim.Cycles(j.random.IntN(longestDelay >> (2 * j.random.IntN(3))))
}

// frequency draws how often a warp's operations are delayed, as an argument for delay. Races show best between
// warps that never are and warps that nearly always are.
func (j jitter) frequency() int {
	if j.random == nil {
		return 0
	}
	return [...]int{0, 0, 2, 16}[j.random.IntN(4)]
}
