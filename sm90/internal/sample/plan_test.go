package sample

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestPlanAccountsForEveryItemOnce(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	upTo := func(bits int) int64 { return 1 + random.Int64N(1<<random.IntN(bits+1)) }
	for range 5000 {
		shape := []int64{upTo(6), upTo(8), upTo(8), upTo(10)}
		wave := upTo(6)
		head := 2*wave + upTo(9)
		if head > CountItems(shape) {
			continue
		}
		plan := planSample(shape, head, upTo(12), wave, wave, true)
		var end, items int64
		for _, g := range plan {
			if g.First < end || g.Count < 1 {
				require.Failf(t, "a segment is empty or overlaps", "shape %v, head %d, wave %d: %v", shape, head, wave, g.Range)
			}
			end, items = g.First+g.Count, items+g.standsFor
		}
		require.Equal(t, [3]int64{0, CountItems(shape), CountItems(shape)}, [3]int64{plan[0].First, end, items})
		require.GreaterOrEqual(t, plan[0].Count, head)
		require.Equal(t, plan[0].Count, plan[0].standsFor)
	}
}
