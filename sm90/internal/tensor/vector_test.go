package tensor

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hopsim/hopsim/sim/dtype"
)

// anyElement is often near 1, so that sums round and cancel, and otherwise any bf16 or a value with a rule of its own.
func anyElement(random *rand.Rand) float64 {
	switch n := random.IntN(200); {
	case n == 0:
		return []float64{math.Inf(1), math.Inf(-1), math.NaN()}[random.IntN(3)]
	case n < 10:
		return dtype.BF16.Float(random.Uint64N(1 << 16))
	case n < 40:
		return math.Copysign(0, random.NormFloat64())
	}
	return math.Ldexp(float64(random.IntN(4096)-2048), random.IntN(60)-40)
}

func TestTheHostsArithmeticHasTheBitsOfThePortable(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		k := 4 << random.IntN(4)
		columns := make([]column, 3*k)
		for i := range columns {
			for row := range columns[i] {
				columns[i][row] = anyElement(random)
			}
		}
		var got, want block
		got.multiply(columns[:2*k], columns[2*k:])
		want.multiplyPortable(columns[:2*k], columns[2*k:])
		for i := range want {
			var gotRegister Register
			for lane, sum := range want[i] {
				if !math.IsNaN(sum) || !math.IsNaN(got[i][lane]) {
					require.Equal(t, math.Float64bits(sum), math.Float64bits(got[i][lane]))
				}
				gotRegister[lane] = random.Uint64()<<32 | uint64(math.Float32bits(float32(anyElement(random))))
			}
			wantRegister, sign := gotRegister, float64(1-2*random.IntN(2))
			addF32(&gotRegister, &got[i], sign)
			addF32Portable(&wantRegister, &want[i], sign)
			require.Equal(t, wantRegister, gotRegister)
		}
	}
}
