package drawable

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hopsim/hopsim/sim/dtype"
	"github.com/hopsim/hopsim/smem"
	"github.com/hopsim/hopsim/smem/cexpr"
	"github.com/hopsim/hopsim/tma"
)

func TestAnIndexBecomesItsWorstRequest(t *testing.T) {
	trace, err := cexpr.Run("2*lane", cexpr.Options{Element: dtype.F32, Guard: "lane < 20"})
	require.NoError(t, err)
	survey, err := smem.NewSurvey(trace, smem.SurveyOptions{})
	require.NoError(t, err)

	worst := Result(survey).Sites[0].Worst
	assert.Equal(t, smem.Lanes(1<<20-1), worst.Lanes)
	assert.Equal(t, uint32(8*19), worst.Addresses[19]-worst.Addresses[0])
	assert.Equal(t, 2, worst.Wavefronts)
	assert.Len(t, worst.Collisions, 4, "lanes 16 to 19 meet lanes 0 to 3")
}

func TestOnlyAValidMapBecomesATile(t *testing.T) {
	m := &tma.Map{Type: tma.TypeF16, Address: 1024, Dims: []uint64{96, 64}, StridesBytes: []uint64{192}, Box: []uint32{32, 8}, Swizzle: smem.Swizzle64B}
	valid, err := tma.Judge(m, nil)
	require.NoError(t, err)
	s := Result(valid).Spec
	assert.Equal(t, []int{8, 64}, s.Tile)
	assert.Equal(t, smem.Swizzle64B, *s.Swizzle)

	m.Swizzle = smem.Swizzle32B
	invalid, err := tma.Judge(m, nil)
	require.NoError(t, err)
	assert.Nil(t, Result(invalid))
}
