package tma_test

import (
	"encoding/json"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sim/dtype"
	"github.com/hopsim/hopsim/smem"
	"github.com/hopsim/hopsim/tma"
)

const base = 0x10000

// tiled is a map that Check has nothing to say about.
func tiled() tma.Map {
	return tma.Map{Type: tma.TypeF16, Address: base, Dims: []uint64{512, 512, 4}, StridesBytes: []uint64{1024, 1 << 19}, Box: []uint32{64, 8, 1}}
}

func toIm2col(m *tma.Map, rank int) *tma.Im2col {
	m.Dims, m.StridesBytes, m.Box = slices.Repeat([]uint64{64}, rank), []uint64{1 << 7, 1 << 13, 1 << 19, 1 << 25}[:rank-1], nil
	m.Im2col = &tma.Im2col{Lower: make([]int32, rank-2), Upper: make([]int32, rank-2), Channels: 64, Pixels: 128}
	return m.Im2col
}

type checkCase struct {
	change       func(*tma.Map)
	message, fix string
}

// expectOne checks that each change brings exactly one finding.
func expectOne(t *testing.T, severity sim.Severity, cases []checkCase) {
	for _, c := range cases {
		t.Run(c.message, func(t *testing.T) {
			m := tiled()
			c.change(&m)
			findings := m.Check()
			require.Len(t, findings, 1)
			f := findings[0]
			assert.Equal(t, []any{sim.TensorMap, severity}, []any{f.Code, f.Severity})
			assert.Contains(t, f.Message, c.message)
			assert.Contains(t, f.Fix, c.fix)
			if _, err := m.Encode(); severity == sim.Error {
				assert.ErrorContains(t, err, c.message)
			} else {
				assert.NoError(t, err)
			}
		})
	}
}

func TestEachRule(t *testing.T) {
	interleave32 := func(m *tma.Map) { m.Interleave, m.Swizzle = tma.Interleave32B, smem.Swizzle32B }
	expectOne(t, sim.Error, []checkCase{
		{func(m *tma.Map) { m.Type = 13 }, "tensorDataType is 13", "12 (tf32_ftz)"},
		{func(m *tma.Map) { m.Interleave = 3 }, "interleave is 3", "2 (32B)"},
		{func(m *tma.Map) { m.Swizzle = 4 }, "swizzle is 4", "3 (128B)"},
		{func(m *tma.Map) { m.L2Promotion = 4 }, "l2Promotion is 4", "3 (256B)"},
		{func(m *tma.Map) { m.OOBFill = 2 }, "oobFill is 2", "0 (zero) or 1 (nan)"},
		{func(m *tma.Map) { m.Type, m.OOBFill = tma.TypeU16, tma.FillNaN }, "NaN fill needs a floating-point type", "zero"},
		{func(m *tma.Map) { m.Interleave = tma.Interleave32B }, "interleave 32B needs swizzle 32B", "swizzle 32B"},

		{func(m *tma.Map) { m.Address = 0x9c0c }, "multiple of 16, but the remainder is 12", "0x9c00 or 0x9c10"},
		{func(m *tma.Map) { interleave32(m); m.Address = 16 }, "0x10 must be a multiple of 32 with interleave 32B", "0x20"},
		{func(m *tma.Map) { m.Address = 1 << 57 }, "not below 2^57", "device pointer"},

		{func(m *tma.Map) { m.Dims = nil }, "the rank is 0", "1 to 5"},
		{func(m *tma.Map) { m.Dims = make([]uint64, 6) }, "the rank is 6", "merge"},
		{func(m *tma.Map) {
			m.Interleave, m.Dims, m.StridesBytes, m.Box = tma.Interleave16B, m.Dims[:2], m.StridesBytes[:1], m.Box[:2]
		}, "an interleaved map needs at least 3", "extent 1"},
		{func(m *tma.Map) { m.StridesBytes = []uint64{2, 1024, 1 << 19} }, "globalStrides has length 3, but a map of rank 3 needs 2", "but the innermost"},
		{func(m *tma.Map) { m.Box = m.Box[:2] }, "boxDim has length 2", "each dimension"},
		{func(m *tma.Map) { m.ElementStrides = []uint32{1} }, "elementStrides has length 1", "each dimension"},

		{func(m *tma.Map) { m.Dims[2] = 0 }, "globalDim[2] (outermost first: shape[0]) is 0", "{512,512,1} (outermost first: shape [1,512,512])"},
		{func(m *tma.Map) { m.Dims[2] = 1<<32 + 1 }, "is 4294967297, above the limit of 2^32", "{512,512,4294967296}"},
		{func(m *tma.Map) { m.Dims[2] = 0xFFFFFFFF_C0000000 }, "wrapped to -1073741824", "{512,512,3221225472}"},

		{func(m *tma.Map) { m.StridesBytes[0] = 1030 }, "globalStrides[0] (outermost first: strides[1]) is 1030 bytes",
			"{1040,524288} (outermost first, in elements: strides [262144,520,1]); the legal stride below is 1024"},
		{func(m *tma.Map) { interleave32(m); m.StridesBytes[0] = 1040 }, "1040 bytes and must be a multiple of 32", "{1056,524288}"},
		{func(m *tma.Map) { m.StridesBytes[1] = 1 << 40 }, "must be below 2^40", "{1024,1099511627760}"},
		{func(m *tma.Map) { // sgl-project/sglang issue 13775
			m.Dims, m.StridesBytes, m.Box = []uint64{192, 131072, 128, 1}, []uint64{49152, 384, 2305843007066210304}, []uint32{64, 128, 1, 1}
		}, "an int32 that wrapped to -1073741824 elements", "{49152,384,6442450944}"},

		{func(m *tma.Map) { m.Box[0] = 0 }, "boxDim[0] (outermost first: box[2]) is 0", "{8,8,1}"},
		{func(m *tma.Map) { m.Box[2] = 0 }, "boxDim[2] (outermost first: box[0]) is 0", "{64,8,1}"},
		{func(m *tma.Map) { m.Box[0] = 264 }, "is 264, above the limit of 256", "2 copies of boxDim {136,8,1}"},
		{func(m *tma.Map) { m.Box[1] = 257 }, "is 257, above the limit of 256", "2 copies of boxDim {64,129,1}"},
		{func(m *tma.Map) { m.Box[1] = 384 }, "is 384, above the limit of 256", "2 copies of boxDim {64,192,1} (outermost first: box [1,192,64])"},
		{func(m *tma.Map) { m.Box[0] = 30 }, "60 bytes, and must be a multiple of 16", "{32,8,1} (outermost first: box [1,8,32]) or boxDim {24,8,1}"},
		{func(m *tma.Map) { m.Box[0], m.Swizzle = 48, smem.Swizzle32B }, "96 bytes, which exceeds the 32-byte span",
			"3 copies of boxDim {16,8,1} (outermost first: box [1,8,16]), or an extra dimension that counts the spans, or swizzle 128B, or no swizzle"},
		{func(m *tma.Map) { m.ElementStrides = []uint32{1, 9, 1} }, "is 9, but must be 1 to 8", "{1,8,1}"},
		{func(m *tma.Map) { m.ElementStrides = []uint32{0, 1, 1} }, "is 0, but must be 1 to 8", "{1,1,1}"},

		{func(m *tma.Map) { toIm2col(m, 2) }, "an im2col map needs 3 to 5", "extent 1"},
		{func(m *tma.Map) { toIm2col(m, 4).Lower = nil }, "pixelBoxLowerCorner has length 0", "spatial"},
		{func(m *tma.Map) { toIm2col(m, 4).Upper = nil }, "pixelBoxUpperCorner has length 0", "spatial"},
		{func(m *tma.Map) { toIm2col(m, 3).Lower[0] = -32769 }, "must be -32768 to 32767", "{-32768}"},
		{func(m *tma.Map) { toIm2col(m, 4).Upper[1] = 128 }, "must be -128 to 127", "{0,127} (outermost first: upper [127,0])"},
		{func(m *tma.Map) { toIm2col(m, 5).Lower[2] = 16 }, "must be -16 to 15", "{0,0,15}"},
		{func(m *tma.Map) { toIm2col(m, 4).Upper[1] = -64 }, "empty in H", "by 1"},
		{func(m *tma.Map) { toIm2col(m, 4).Channels = 0 }, "channelsPerPixel is 0", "channelsPerPixel 8"},
		{func(m *tma.Map) { toIm2col(m, 4).Channels = 512 }, "channelsPerPixel is 512", "2 copies of channelsPerPixel 256"},
		{func(m *tma.Map) { toIm2col(m, 4).Channels = 3 }, "channelsPerPixel is 3 elements", "channelsPerPixel 8"},
		{func(m *tma.Map) { toIm2col(m, 4); m.Swizzle = smem.Swizzle64B }, "exceeds the 64-byte span", "2 copies of channelsPerPixel 32"},
		{func(m *tma.Map) { toIm2col(m, 4).Pixels = 0 }, "pixelsPerColumn is 0", "pixelsPerColumn 1"},
		{func(m *tma.Map) { toIm2col(m, 4).Pixels = 1025 }, "pixelsPerColumn is 1025", "2 copies of pixelsPerColumn 513"},
	})
}

func TestWhatTheEncoderAccepts(t *testing.T) {
	m := tiled()
	assert.Empty(t, m.Check())
	m.Dims[2], m.StridesBytes[1] = 1, 0
	assert.Empty(t, m.Check(), "the stride of a dimension of extent 1 is never used")
	m = tiled()
	m.StridesBytes = []uint64{4096, 1024}
	assert.Empty(t, m.Check(), "heads that lie between the rows of a sequence do not overlap them")

	expectOne(t, sim.Warning, []checkCase{
		{func(m *tma.Map) { m.Address = 0 }, "null: drivers older than CUDA 12.6 refuse", "any aligned device pointer"},
		{func(m *tma.Map) { m.ElementStrides = []uint32{2, 1, 1} }, "is 2 and is taken as 1", "{1,1,1}"},
		{func(m *tma.Map) { toIm2col(m, 3); m.ElementStrides = []uint32{1, 1, 2} }, "between the images", "{1,1,1}"},
		{func(m *tma.Map) { m.Box = []uint32{256, 256, 2} }, "262144 bytes of shared memory, but a CTA has at most 232448", "smaller"},
	})
	expectOne(t, sim.Note, []checkCase{
		{func(m *tma.Map) { m.StridesBytes[1] = 0 }, "is 0 bytes, less than the 1024", ""},
		{func(m *tma.Map) { m.StridesBytes = []uint64{2048, 1024} }, "is 2048 bytes, less than the 4096", ""},
		{func(m *tma.Map) { m.Box[2] = 8 }, "is 8, but the tensor's extent there is 4", ""},
		{func(m *tma.Map) { m.Address, m.Swizzle = base+16, smem.Swizzle128B }, "asks for 128", ""},
		{func(m *tma.Map) { m.Box[0], m.Swizzle = 8, smem.Swizzle64B }, "spans 512 bytes of shared memory, but a load completes 128", "{32,8,1}"},
		{func(m *tma.Map) { m.Type, m.Dims[0] = tma.TypeTF32, 256 }, "rounds each element", "f32"},
		{func(m *tma.Map) { m.Interleave, m.Box[0] = tma.Interleave16B, 3 }, "not simulated", ""},
	})
}

func TestRowsThatAStoreWouldOverrun(t *testing.T) {
	m := tiled()
	m.Dims[0] = 470
	findings := m.Check()
	require.Len(t, findings, 1)
	assert.Equal(t, []any{sim.StoreOverrun, sim.Note}, []any{findings[0].Code, findings[0].Severity})
	assert.Contains(t, findings[0].Message, "also writes the 4 bytes after each row")
}

func TestEveryBrokenRuleIsReported(t *testing.T) {
	m := tiled()
	m.Address, m.StridesBytes[0], m.Box[0], m.Swizzle = 1, 1, 257, smem.Swizzle128B
	assert.Len(t, m.Check(), 5)
}

func TestCheckTakesAnyValues(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rank := rapid.IntRange(0, 6).Draw(t, "rank")
		length := func(n int) int {
			return max(0, n+rapid.SampledFrom([]int{0, 0, 0, 0, 0, 0, 0, 0, 1, -1}).Draw(t, "extra"))
		}
		enum := func() uint8 { return rapid.OneOf(rapid.Uint8Range(0, 3), rapid.Uint8()).Draw(t, "enum") }
		m := tma.Map{
			Type: tma.DataType(enum()), Interleave: tma.Interleave(enum()), Swizzle: smem.Swizzle(enum()),
			L2Promotion: tma.L2Promotion(enum()), OOBFill: tma.OOBFill(enum()), Address: rapid.Uint64().Draw(t, "address"),
			Dims: drawN(t, rapid.Uint64(), rank), StridesBytes: drawN(t, rapid.Uint64(), length(rank-1)),
			Box: drawN(t, rapid.Uint32(), length(rank)), ElementStrides: drawN(t, rapid.Uint32(), length(rank)),
		}
		if rapid.Bool().Draw(t, "im2col") {
			m.Im2col = &tma.Im2col{
				Lower: drawN(t, rapid.Int32(), length(rank-2)), Upper: drawN(t, rapid.Int32(), length(rank-2)),
				Channels: rapid.Uint32().Draw(t, "channels"), Pixels: rapid.Uint32().Draw(t, "pixels"),
			}
		}
		broken := false
		for _, f := range m.Check() {
			require.NotContains(t, f.Message+f.Fix+m.String(), "%!")
			require.True(t, f.Severity != sim.Error || f.Fix != "")
			broken = broken || f.Severity == sim.Error
		}
		_, err := m.Encode()
		require.Equal(t, broken, err != nil)
	})
}

func drawN[T any](t *rapid.T, g *rapid.Generator[T], n int) []T {
	return append([]T(nil), rapid.SliceOfN(g, n, n).Draw(t, "values")...)
}

func TestDataTypes(t *testing.T) {
	names := []string{"u8", "u16", "u32", "i32", "u64", "i64", "f16", "f32", "f64", "bf16", "f32_ftz", "tf32", "tf32_ftz"}
	for i, size := range []int{1, 2, 4, 4, 8, 8, 2, 4, 8, 2, 4, 4, 4} {
		var d tma.DataType
		require.NoError(t, d.UnmarshalText([]byte(names[i])))
		assert.Equal(t, []any{i, names[i], size}, []any{int(d), d.String(), d.Size()})
	}
	carried := map[dtype.Type]dtype.Type{dtype.I8: dtype.U8, dtype.E4M3: dtype.U8, dtype.E5M2: dtype.U8, dtype.I16: dtype.U16}
	for _, typ := range dtype.All() {
		want, ok := carried[typ]
		if !ok {
			want = typ
		}
		assert.Equal(t, want, tma.TypeFor(typ).Element())
	}
	assert.Zero(t, tma.TypeFor(0).Size())
}

func TestNames(t *testing.T) {
	var m tma.Map
	require.NoError(t, json.Unmarshal([]byte(`{"Type":"half", "Address":4096, "Dims":[64,8], "StridesBytes":[128], "Box":[16,2],
		"Interleave":"32b", "Swizzle":"32B", "L2Promotion":"256b", "OOBFill":"NaN"}`), &m))
	assert.Equal(t, "f16 at 0x1000, globalDim {64,8}, globalStrides {128}, boxDim {16,2}, interleave 32B, swizzle 32B, L2 promotion 256B, nan fill", m.String())
	text, err := json.Marshal([]any{m.Type, m.Interleave, m.L2Promotion, m.OOBFill})
	require.NoError(t, err)
	assert.Equal(t, `["f16","32B","256B","nan"]`, string(text))
	assert.EqualError(t, m.OOBFill.UnmarshalText([]byte("inf")), `unknown out-of-bounds fill "inf": use zero or nan`)
	for p, bytes := range []int{0, 64, 128, 256} {
		assert.Equal(t, bytes, tma.L2Promotion(p).Bytes())
	}
}
