package scoreboard

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hopsim/hopsim/internal/ptx/ir"
	"github.com/hopsim/hopsim/sim"
)

func TestAStretchTimesItsInstructionsAsTheyAreTimedOneByOne(t *testing.T) {
	const registers, start = 6, 100
	for seed := range uint64(500) {
		random := rand.New(rand.NewPCG(seed, 1))
		oneByOne, atOnce := New(registers), New(registers)
		for r := range ir.Reg(registers) {
			// Some hold a wgmma's result, some are ready, and some are not.
			ready := sim.Cycles(random.IntN(3*start/2) - start/4)
			oneByOne.Write(r, ready, false)
			atOnce.Write(r, ready, false)
		}
		var list []Arithmetic
		end := sim.Cycles(start)
		for range 1 + random.IntN(12) {
			a := Arithmetic{Needs: new(Needs), To: ir.Reg(random.IntN(registers))}
			for range random.IntN(4) {
				a.Needs.reads = append(a.Needs.reads, ir.Reg(random.IntN(registers)))
			}
			a.ExtraSlots, a.Slots, a.Latency = sim.Cycles(random.IntN(2)), sim.Cycles(random.IntN(3)), sim.Cycles(random.IntN(20))
			list, end = append(list, a), end+a.ExtraSlots+a.Slots
		}
		oneByOne.RunEach(list, start, false)
		atOnce.Run(NewStretch(list, registers), start)
		// Times that are past when the stretch ends can delay nothing.
		for r := range ir.Reg(registers) {
			require.Equal(t, max(oneByOne.Ready(r), end), max(atOnce.Ready(r), end), "seed %d", seed)
			require.Equal(t, oneByOne.Writer([]ir.Reg{r}), atOnce.Writer([]ir.Reg{r}), "seed %d", seed)
		}
		require.Equal(t, max(oneByOne.allIssued, end), max(atOnce.allIssued, end), "seed %d", seed)
	}
}
