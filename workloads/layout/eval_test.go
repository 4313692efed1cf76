package layout_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hopsim/hopsim/smem"
	"github.com/hopsim/hopsim/smem/cexpr"
	"github.com/hopsim/hopsim/workloads/layout"
)

func eval(t *testing.T, text string) *layout.Mapping {
	t.Helper()
	m, err := layout.Eval(text, layout.EvalOptions{Names: map[string]int64{"M": 4, "N": 8}})
	require.NoError(t, err)
	return m
}

func TestPrintedLayouts(t *testing.T) {
	const staged = "((_8,_16),(_64,_1),(_1,_3)):((_64,_512),(_1,_0),(_0,_8192))"
	for _, c := range []struct {
		text string
		at   []int64
		want string
	}{
		{"(_8,_64):(_64,_1)", []int64{1, 2}, "66"},
		{"(100,_64):(72,_1)", []int64{99, 1}, "7129"},
		{"Sw<3,3,3> o _0 o (_8,_64):(_64,_1)", []int64{1, 0}, "72"},
		{"Sw<3,3,3> o _64 o (_8,_64):(_64,_1)", []int64{1, 0}, "144"},
		{"Sw<3,4,3> o smem_ptr[16b](unset) o (_64,_8):(_1,_64)", []int64{8, 1}, "64"},
		{"Sw<3,4,3> o smem_ptr[16b](unset) o " + staged, []int64{10, 1, 2}, "17041"},
		{"Sw<3,4,3>_smem_ptr[16b](0x558ec4e74800) o " + staged, []int64{10, 1, 2}, "17041"},
		{"Sw<3,4,3>_smem_ptr[16b](0x480) o (8,64):(64,1)", []int64{2, 8}, "144"}, // byte 0x5A0
		{"smem_ptr[16b](0x558ec4e74800) o Sw<3,3,3> o _0 o ((_8,_16),(_64,_1)):((_64,_512),(_1,_0))", []int64{10, 1}, "657"},
		{"smem_ptr[16b](0x558ec4e74ad0) o ((_8,_1),_4,(_2,_2)):((_1,_0),_2048,(16,-32))", []int64{0, 0, 3}, "-16"},
		{"ArithTuple(_0,7) o (1024,512):(_1@0,_2@1)", []int64{3, 4}, "(3,15)"},
		{"S<3,5,4> o 0 o (8,4):(1,8)", []int64{7, 3}, "31"},
		{"tensor<ptr<f16, smem, align<128>> o (128,128):(1,128)>", []int64{1, 2}, "257"},
		{"tensor<ptr<f16, smem, align<1024>, S<3,4,3>> o (8,64):(64,1)>", []int64{1, 0}, "72"},
		{"Sw<3,4,3> o smem_ptr[4b](unset) o (8,256):(256,1)", []int64{1, 0}, "288"},
		{"raw_ptr(0x00007f5d1c000000: f32, gmem, align<16>) o (8,5):(5,1)", []int64{2, 3}, "13"},
		{"raw_ptr(0x0000000000000480: f8E4M3FN, smem, align<128>, S<3,4,3>) o (8,128):(128,1)", []int64{0, 0}, "16"},
		{"tensor(raw_ptr(0x00007f5d1c000000: bf16, rmem, align<4>) o (2,3):(3,1), data=\r\n" + strings.Repeat("[[ 1.0, 2.0, ],\r\n", 999), []int64{1, 1}, "4"},
		{"tensor: raw_ptr(0x0000000034bb2840:: i4, generic, align<2>) o (5):(2) = \n  ( 1, 2, 3, 4, 5 )", []int64{3}, "6"},
		{"ptr[32b](0x7f00) o (_2,_2):(_2,_1):\n  0  1\n  2  3\n", []int64{1, 0}, "2"},
		{"[rank 0] tCsA.layout = Tensor<0x000000000875f580@generic o (30, 20):(20, 1)>", []int64{1, 2}, "22"},
		{`!cute.memref<f16, smem, align<1024>, S<3,4,3>, "(8,64):(64,1)">`, []int64{1, 0}, "72"},
		{`!cute.layout<"(4,2):(2@0,1@1)">`, []int64{3, 1}, "(6,1)"},
		{">>> tensor<(0,0) o (8,64):(1@1,1@0)>", []int64{3, 5}, "(5,3)"},
		{"(64,128,0) o (8,64):(1@1,1@0)", []int64{3, 5}, "(69,131,0)"},
		{"tensor<((1,2),3) o ((2,3),4):((1@0@0,1@1@0),1@1)>", []int64{5, 3}, "((2,4),6)"},
		{"ArithTuple(_0,_0) o (4,4):(_5@1@0,_1@1)", []int64{2, 3}, "((0,10),3)"},
		{"make_layout(make_shape(4, 5), make_stride(E<1>{}, 2*E<0>{}))", []int64{3, 4}, "(8,3)"},
		{"cute.make_identity_tensor((2,(3,4)))", []int64{1, 7}, "(1,(1,2))"},
		{"sA: gmem_ptr[32b](0x7f00) o (_4,_2):(_2,_1):", []int64{3, 1}, "7"},
	} {
		m := eval(t, c.text)
		d, err := layout.Describe(m, c.at)
		require.NoError(t, err)
		assert.True(t, strings.HasSuffix(d.At, " -> "+c.want), "%s: %s", c.text, d.At)
		assert.Equal(t, m.String(), eval(t, m.String()).String())
	}
}

func TestSourceAndAlgebra(t *testing.T) {
	for text, want := range map[string]string{
		"Layout<Shape<_8,_64>,Stride<_64,_1>>":                                        "(8,64):(64,1)",
		"using L = cute::Layout<cute::Shape<cute::_8, Int<N>>>;":                      "(8,8):(1,8)",
		"make_layout(make_shape(Int<4>{}, make_shape(2, _3{})), LayoutRight{})":       "(4,(2,3)):(6,(3,1))",
		"cute.make_layout((4, 8), stride=(8, 1))":                                     "(4,8):(8,1)",
		"GMMA::Layout_K_SW128_Atom<half_t>":                                           "Sw<3,4,3> o smem_ptr[16b](unset) o (8,64):(64,1)",
		"GMMA::Layout_MN_SW32_Atom<cutlass::float_e4m3_t>{}":                          "Sw<1,4,3> o smem_ptr[8b](unset) o (32,8):(1,32)",
		"decltype(composition(Swizzle<3,3,3>{}, Layout<Shape<_8,_8>>{}))":             "Sw<3,3,3> o 0 o (8,8):(1,8)",
		"ComposedLayout<Swizzle<2,4,3>, smem_ptr_flag_bits<32>, Layout<_8>>":          "Sw<2,4,3> o smem_ptr[32b](unset) o 8:1",
		"tile_to_shape(GMMA::Layout_K_SW128_Atom<half_t>{}, Shape<_128,_64,_3>{})":    "Sw<3,4,3> o smem_ptr[16b](unset) o ((8,16),(64,1),(1,3)):((64,512),(1,0),(0,8192))",
		"tile_to_shape((_64,_8):(_1,_64), (_128,_64,_4), Step<_2,_1,_3>{})":           "((64,2),(8,8),(1,4)):((1,4096),(64,512),(0,8192))",
		"cute.tile_to_shape((2,2), (4,6), order=(1,0))":                               "((2,2),(2,3)):((1,12),(2,4))",
		"tile_to_shape((2,2), (4,6), LayoutRight{})":                                  "((2,2),(2,3)):((1,12),(2,4))",
		"make_ordered_layout(Shape<_2,_3,_4>{}, Step<_1,_2,_0>{})":                    "(2,3,4):(4,8,1)",
		"make_ordered_layout(((2,3),(4,5)), (1,(2,0)))":                               "((2,3),(4,5)):((5,10),(30,1))",
		"Layout.row_major(M, N)":                                                      "(4,8):(8,1)",
		"alias l = Layout.col_major(2, 3)":                                            "(2,3):(1,2)",
		"((4, 8):(8, 1))":                                                             "(4,8):(8,1)",
		"Swizzle(bits=2, shift=3, base=1) o Layout(IntTuple(4, 16), IntTuple(16, 1))": "Sw<2,1,3> o 0 o (4,16):(16,1)",
		"Swizzle(3, 3, 3)":                               "Sw<3,3,3> o 0 o (8,64):(64,1)",
		"coalesce((2,(1,6)):(1,(6,2)))":                  "12:1",
		"composition((6,2):(8,2), (4,3):(3,1))":          "((2,2),3):((24,2),8)",
		"(6,2):(8,2) o (4,3):(3,1)":                      "((2,2),3):((24,2),8)",
		"composition((12,(4,8)):(59,(13,1)), <3:4,8:2>)": "(3,(2,4)):(236,(26,1))",
		"complement((2,2):(1,6), 24)":                    "(3,2):(2,12)",
		"logical_divide((4,2,3):(2,1,8), 4:2)":           "((2,2),(2,3)):((4,1),(2,8))",
		"zipped_divide((128,64):(64,1), (8,16))":         "((8,16),(16,4)):((64,1),(512,16))",
		"logical_product((2,2):(4,1), 6:1)":              "((2,2),(2,3)):((4,1),(2,8))",
		"coalesce(right_inverse((4,8):(8,1)))":           "(8,4):(4,1)",
	} {
		assert.Equal(t, want, eval(t, text).String(), text)
	}
}

func TestTMAModes(t *testing.T) {
	for text, want := range map[string]*smem.Swizzle{
		"(8,64):(64,1)": new(smem.SwizzleNone),
		"smem_ptr[16b](unset) o Sw<3,3,3> o _0 o (8,64):(64,1)": new(smem.Swizzle128B),
		"smem_ptr[32b](unset) o Sw<2,2,3> o _0 o (8,16):(16,1)": new(smem.Swizzle64B),
		"Sw<1,4,3> o smem_ptr[16b](unset) o (8,16):(16,1)":      new(smem.Swizzle32B),
		"smem_ptr[16b](unset) o Sw<3,4,3> o _0 o (8,64):(64,1)": nil,
		"Sw<2,4,2> o smem_ptr[16b](unset) o (8,32):(32,1)":      nil,
		"Sw<3,3,3> o _0 o (8,64):(64,1)":                        nil,
	} {
		m := eval(t, text)
		d, err := layout.Describe(m, nil)
		require.NoError(t, err)
		require.Equal(t, want, d.TMA, text)
		for i := 0; want != nil && m.ElementBits > 0 && i < len(d.Offsets); i++ {
			size := int64(m.ElementBits / 8)
			require.Equal(t, int64(want.Apply(uint32(m.Layout.At(int64(i))*size))), d.Offsets[i]*size)
		}
	}
}

func TestEvalRefusals(t *testing.T) {
	for text, want := range map[string]string{
		"(?,?{div=8192}):(?{i64 div=8192},1)":           "known only at run time",
		"Layout.row_major(BM, 4)":                       "BM has no value",
		"Sw<3,4,2>":                                     "overlap",
		"128B o (8,64):(64,1)":                          "needs the element type",
		"Sw<1,0,3> o smem_ptr[16b] o 8:1":               "would split elements",
		"(4,4):(1@0,4)":                                 "cannot be mixed",
		"Layout<Shape<_4,_4>,Stride<E<0>,_4>>":          "cannot be mixed",
		"(4,4):(1@0,1@1@0)":                             "both an integer and a tuple",
		"4:1@8":                                         "from 0 to 7",
		"tensor<(?,0) o (8,64):(1@1,1@0)>":              "known only at run time",
		"raw_ptr(0x400: f33x, smem) o 8:1":              "unknown dtype",
		"tile_to_shape((2,2), (4,6), Step<_2,_1,_3>{})": "does not fit",
		"tile_to_shape((2,2), (4,6), Step<_1,_1>{})":    "twice",
		"coalese(4:1)":                                  "unknown function",
		"composition(4:1)":                              "needs 2 arguments",
		"(4,8):(1)":                                     "must nest alike",
		"4:1 o Sw<1,1,1> o 4:1":                         "must be a plain layout",
		strings.Repeat("(", 99):                         "nests deeper",
		strings.Repeat(" ", 5000):                       "the limit is 4096",
	} {
		_, err := layout.Eval(text, layout.EvalOptions{})
		assert.ErrorContains(t, err, want, text)
	}
}

const ldmatrixCopy = `TiledCopy
  Tiler_MN:       (_32,_16)
  TiledLayout_TV: ((_4,_8,_2,_2),((_2,_2,_2),(_1,_1))):((_64,_1,_16,_0),((_32,_8,_256),(_0,_0)))
Copy_Atom
  ThrID:        _32:_1
  ValLayoutSrc: (_32,_8):(_8,_1)
  ValLayoutDst: (_32,(_2,_4)):(_2,(_1,_64))
  ValLayoutRef: (_32,(_2,_4)):(_2,(_1,_64))
  ValueType:    16b
`

// The PTX ISA has lanes 0 to 15 name the rows of an m16n8k16 A operand at column 0, and the others at column 8.
func TestLdmatrixLanesNameRows(t *testing.T) {
	trace, err := layout.TraceCopy(ldmatrixCopy, eval(t, "(32,64):(64,1)"), cexpr.Use{})
	require.NoError(t, err)
	a := trace.Arrays[0].Accesses[0]
	assert.Equal(t, []any{"ldmatrix", 16, 4 * 4}, []any{a.Op, a.WidthBytes, len(a.Requests)})
	for i, r := range a.Requests {
		for l, address := range r.Addr {
			row, column := i%2*16+l%16, i/4*16+l/16*8
			require.Equal(t, uint32(2*(64*row+column)), address)
		}
	}
	_, err = layout.TraceCopy(ldmatrixCopy, eval(t, "(32,64):(1,32)"), cexpr.Use{})
	assert.ErrorContains(t, err, "not contiguous")
}

func TestCopyOfOneThreadAtoms(t *testing.T) {
	const text = "Tiler_MN: (_4,_64) TiledLayout_TV: ((_8,_4),_8):((_32,_1),_4) ValLayoutSrc: (_1,_8):(_0,_1) " +
		"ValLayoutDst: (_1,_8):(_0,_1) ValLayoutRef: (_1,_8):(_0,_1) ValueType: 16b"
	trace, err := layout.TraceCopy(text, eval(t, "(4,64):(72,1)"), cexpr.Use{Op: "store"})
	require.NoError(t, err)
	a := trace.Arrays[0].Accesses[0]
	assert.Equal(t, []any{"store", 16, uint32(144 + 3*16)}, []any{a.Op, a.WidthBytes, a.Requests[0].Addr[11]})
}

func FuzzEval(f *testing.F) {
	for _, text := range []string{
		"Sw<3,4,3>_smem_ptr[16b](0x480) o (8,64):(64,1)", "ArithTuple(_0,7) o (4,2):(_1@0,_2@1)", "Swizzle(1,0,-2) o Layout.row_major(4, 8)",
		"zipped_divide((8,6):(6,1), <2:2,_>)", "tile_to_shape(GMMA::Layout_K_SW32_Atom<float>{}, (16,8))", "tensor<ptr<f16, smem, S<1,4,3>> o 8:1>",
		"tensor<((1,2),3) o ((2,3),4):((1@0@0,2*E<0,1>{}),1@1)>", "raw_ptr(0x400: i8, smem) o make_ordered_layout((4,(16,2)), Step<_1,_0>{})",
	} {
		f.Add(text, ldmatrixCopy)
	}
	f.Add("(32,16):(16,1)", ldmatrixCopy)
	f.Fuzz(func(t *testing.T, text, tiledCopy string) {
		m, err := layout.Eval(text, layout.EvalOptions{ElementBits: 16})
		if err != nil || m.Layout.Size() > 1<<12 && m.Layout.Size() <= layout.MaxListed {
			return
		}
		d, err := layout.Describe(m, nil)
		require.NoError(t, err)
		if n := len(d.Offsets); n > 0 {
			require.Equal(t, m.At(int64(n-1)), d.Offsets[n-1])
		}
		if trace, err := layout.TraceCopy(tiledCopy, m, cexpr.Use{}); err == nil {
			require.NotEmpty(t, trace.Arrays[0].Accesses[0].Requests)
		}
	})
}
