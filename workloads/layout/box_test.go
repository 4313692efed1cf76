package layout_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hopsim/hopsim/tma"
	"github.com/hopsim/hopsim/workloads/layout"
)

func TestLargestBox(t *testing.T) {
	const k128, mn128 = "GMMA::Layout_K_SW128_Atom<half_t>{}", "GMMA::Layout_MN_SW128_Atom<half_t>{}"
	for text, want := range map[string]string{
		"tile_to_shape(" + k128 + ", (128,64))":                   "[128 64] [64 128] 16384 x1",
		"tile_to_shape(" + k128 + ", (128,128,2))":                "[128 64 1] [64 128] 16384 x4",
		"tile_to_shape(" + k128 + ", (384,64))":                   "[192 64] [64 192] 24576 x2",
		"tile_to_shape(" + mn128 + ", (128,64))":                  "[64 8] [64 8] 1024 x16",
		"tile_to_shape(" + mn128 + ", (128,64), Step<_2,_1>{})":   "[64 64] [64 64] 8192 x2",
		"Sw<3,4,3> o smem_ptr[16b](unset) o (8,16):(64,1)":        "[8 16] [16 8] 256 x1",
		"raw_ptr(0x400: f32, smem, align<128>) o (4,512):(512,1)": "[1 256] [256] 1024 x8",
		"smem_ptr[32b] o (32,32):(64,1)":                          "[1 32] [32] 128 x32",
		"smem_ptr[8b] o (16,2,2,2,2,2)":                           "[16 2 2 2 2 1] [16 2 2 2 2] 256 x2",
		"smem_ptr[32b] o (32,32):(36,1)":                          "144 bytes apart",
		"smem_ptr[32b] o (32,32):(0,1)":                           "overlap",
		"smem_ptr[32b] o (8,5):(5,1)":                             "20 bytes",
		"smem_ptr[32b] o (8,8):(16,2)":                            "stride of 1",
		"smem_ptr[32b](0x410) o (8,8)":                            "does not start at a multiple of 128",
		"smem_ptr[32b] o (256,256)":                               "more than the 232448 bytes",
		"smem_ptr[4b] o (64,8)":                                   "4 bits",
		"Sw<1,4,3> o smem_ptr[16b] o (8,64):(64,1)":               "cannot be cut",
	} {
		d, err := layout.Describe(eval(t, text), nil)
		require.NoError(t, err)
		if b := d.Box; b != nil {
			assert.Equal(t, want, fmt.Sprintf("%v %v %d x%d", b.Shape, b.Dims, b.Bytes, b.Copies), text)
		} else {
			assert.Contains(t, strings.Join(d.Notes, "\n"), want, text)
		}
	}
	for _, text := range []string{"(8,64):(64,1)", "gmem_ptr[16b](0x400) o (8,64):(64,1)", "tensor<ptr<f32, rmem> o (4,8):(8,1)>"} {
		d, err := layout.Describe(eval(t, text), nil)
		require.NoError(t, err)
		assert.Nil(t, d.Box, text)
		assert.Empty(t, d.Notes, text)
	}
}

// The encoder's rules accept each box, and TMA puts its elements where the layout has them.
func TestBoxesAgreeWithTMA(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	for range 200 {
		text := fmt.Sprintf("tile_to_shape(GMMA::Layout_%s_%s_Atom<half_t>{}, (%s,%s), %s)", pick("K", "MN"),
			pick("INTER", "SW32", "SW64", "SW128"), pick("64", "128", "320"), pick("64", "192"), pick("(0,1)", "(1,0)"))
		m := eval(t, text)
		d, err := layout.Describe(m, nil)
		require.NoError(t, err)
		require.NotNil(t, d.Box, text)
		inner := 0
		if m.Layout.Offset(0, 1) == 1 {
			inner = 1
		}
		rowElements, rows := d.Box.Shape[inner], d.Box.Shape[1-inner]
		tensor := &tma.Map{
			Type: tma.TypeF16, Address: 1 << 20, Dims: []uint64{512, 512}, StridesBytes: []uint64{1024},
			Box: []uint32{uint32(rowElements), uint32(rows)}, Swizzle: *d.TMA,
		}
		var at [2]int64
		at[inner], at[1-inner] = random.Int64N(rowElements), random.Int64N(rows)
		j, err := tma.Judge(tensor, []uint64{uint64(at[1-inner]), uint64(at[inner])})
		require.NoError(t, err)
		require.True(t, j.Valid, text)
		require.Equal(t, 2*m.At(at[0]+at[1]*d.Shape[0]), int64(j.Maps[0].Copy.Element.SharedBytes), text)
	}
}
