package driver

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hopsim/hopsim/internal/ptx/loader"
)

func TestDeclaredNames(t *testing.T) {
	for list, want := range map[string]string{
		"float* out, const float *__restrict__ in, unsigned int n) {":       "out in n",
		"const __grid_constant__ CUtensorMap a, Params<T, 4> const& p)":     "a p",
		"float rows[4][8], int n = max(1, 2), typename Kernel::Params all)": "rows n all",
		"float*, ns::Tag, int n)": "  n",
		"int unfinished":          "",
	} {
		assert.Equal(t, want, strings.Join(declaredNames(list), " "), list)
	}
}

func TestParametersAreNamedFromTheSource(t *testing.T) {
	const ptx = `.version 8.0
.target sm_90
.address_size 64
.visible .entry _ZN3ops5scaleILi4EEEvPfi(.param .u64 p0, .param .u32 p1) {
.loc 1 4 0
ret;
}
.file 1 "scale.cu"
`
	parsed, err := loader.Parse("scale.ptx", []byte(ptx))
	require.NoError(t, err)
	names := func(source string) []string {
		code := Code{Parsed: parsed, Source: func(string) []byte { return []byte(source) }}
		return newRig(t).Load(code).Kernel(parsed.Entries()[0]).paramNamesInSource()
	}
	assert.Equal(t, []string{"data", "count"}, names(`void scale(int other, int overload);
template <int N> __global__ void __launch_bounds__(128, 2) scale(
    float* data,  // scale(x, y) is applied
    int /* not bytes, */ count) {
  helper(data, count);
}`))
	assert.Nil(t, names("\n\n\n__global__ void scale(ARGUMENTS) {}"), "a macro hides how many there are")
	assert.Nil(t, names(""))
}
