package expect

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/hopsim/hopsim/sim/dtype"
	"github.com/hopsim/hopsim/workloads/npy"
)

func bitsOf(t dtype.Type, elements ...uint64) *npy.Array {
	a := &npy.Array{Type: t, Shape: []int64{int64(len(elements))}, Data: make([]byte, len(elements)*t.Size())}
	for i, bits := range elements {
		t.Store(a.Data[i*t.Size():], bits)
	}
	return a
}

func valuesOf(t dtype.Type, values ...float64) *npy.Array {
	var elements []uint64
	for _, x := range values {
		elements = append(elements, t.FromFloat(x))
	}
	return bitsOf(t, elements...)
}

func compare(got, want *npy.Array, within Tolerance) (right int64, detail string) {
	right, _, detail = Compare(Buffer{"out", got.Type, got.Shape, slices.Chunk(got.Data, got.Type.Size())}, want, within)
	return right, detail
}

func TestWhenAnElementIsRight(t *testing.T) {
	nan, inf := math.NaN(), math.Inf(1)
	for name, c := range map[string]struct {
		got, want *npy.Array
		within    Tolerance
		right     int64
	}{
		"the nearest bf16, and not the next": {bitsOf(dtype.BF16, 0x3dcd, 0x3dcc), valuesOf(dtype.F32, 0.1, 0.1), Tolerance{}, 1},
		"raw bits of bf16":                   {valuesOf(dtype.BF16, 1, 2), bitsOf(dtype.U16, 0x3f80, 0x3f80), Tolerance{}, 1},
		"a narrower file":                    {valuesOf(dtype.F32, 0.5, 0.1), valuesOf(dtype.F16, 0.5, 0.1), Tolerance{}, 1},
		"NaNs and zeros of either sign":      {bitsOf(dtype.F32, 0xffc00001, 0x80000000), valuesOf(dtype.F32, nan, 0), Tolerance{}, 2},
		"no tolerance covers these":          {valuesOf(dtype.F32, nan, 1, inf, 1), valuesOf(dtype.F32, 1, nan, -inf, inf), Tolerance{1000, 1e18}, 0},
		"the tolerances add":                 {valuesOf(dtype.F32, 112, 113), valuesOf(dtype.F32, 100, 100), Tolerance{0.1, 2}, 1},
		"an integer is not rounded to":       {valuesOf(dtype.I32, 2, 3), valuesOf(dtype.F32, 2.25, 3), Tolerance{}, 1},
		"the last bit of 64":                 {bitsOf(dtype.U64, 1<<63+1, 1<<62), bitsOf(dtype.I64, 1<<63+1, 1<<62+1), Tolerance{}, 0},
		"integers of two sizes":              {valuesOf(dtype.I8, -1, 5), valuesOf(dtype.I64, -1, 5), Tolerance{}, 2},
	} {
		right, _ := compare(c.got, c.want, c.within)
		assert.Equal(t, c.right, right, name)
	}
}

func TestDifferencesAreLocated(t *testing.T) {
	want := valuesOf(dtype.F32, 1, 2, 3, 4, 5, 6, 7, 8, 9)
	want.Shape = []int64{3, 3}
	_, detail := compare(valuesOf(dtype.F16, 1, 2, 3, 4, 0, 0, 7, 0, 9), want, Tolerance{})
	assert.Equal(t, "3 of 9 elements differ, all within out[1:3, 1:3]. The first: out[1, 1] is 0 and should be 5. The farthest: out[2, 1] is 0 and should be 8. "+
		"The largest difference is 8, and the largest relative one 1. All of them are 0, as if they were never written.", detail)
}

func TestShapesMustPairOff(t *testing.T) {
	assert.NoError(t, CheckShape([]int64{6}, []int64{2, 3}))
	assert.NoError(t, CheckShape([]int64{2, 1, 3}, []int64{2, 3}))
	assert.NoError(t, CheckShape([]int64{1}, nil))
	assert.Error(t, CheckShape([]int64{3, 2}, []int64{2, 3}))
	assert.Error(t, CheckShape([]int64{7}, []int64{2, 3}))
}
