package host

import (
	"encoding/binary"
	"encoding/hex"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hopsim/hopsim/internal/ptx/loader"
	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/smem"
	"github.com/hopsim/hopsim/tma"
	"github.com/hopsim/hopsim/workloads/spec"
)

const head = "kind: ptx\nptx: k.ptx\ngrid: 1\nblock: 1\nbuffers: {in: {dtype: f16, shape: [4, 6, 64], strides: [480, 80, 1]}}\n"

// bind encodes one argument for a parameter named p, beside a buffer named in and a map named m.
func bind(t *testing.T, param, arg, tensorMap string) ([]byte, *sm90.Device, error) {
	s, err := spec.Parse("s.yaml", []byte(head+"args: ["+arg+"]\ntensormaps:\n  m:\n    buffer: in\n    "+strings.ReplaceAll(tensorMap, "; ", "\n    ")))
	if err != nil {
		return nil, nil, err
	}
	if err := ResolveTensorMap(s, &s.TensorMaps[0]); err != nil {
		return nil, nil, err
	}
	body := ""
	if strings.Contains(param, "/* float */") {
		body = ".reg .b32 x; ld.param.b32 x, [p]; neg.f32 x, x;"
	}
	module, err := loader.Parse("k.ptx", []byte(".version 8.8 .target sm_90 .address_size 64 .entry k(.param "+param+") {"+body+"}"))
	require.NoError(t, err)
	gpu, err := sm90.LoadPreset("h100-sxm")
	require.NoError(t, err)
	d, err := sm90.NewDevice(gpu)
	require.NoError(t, err)
	_, err = d.Memory().Alloc("in", 3840, nil)
	require.NoError(t, err)
	args, err := NewBinder(s, d).Args(module.Entries()[0])
	if err != nil {
		return nil, nil, err
	}
	return args[0], d, nil
}

const plainMap = "box: [1, 2, 8]"

func TestNumbersAndStructs(t *testing.T) {
	for _, c := range [][3]string{
		{".u32 p", "-1", "ffffffff"}, {".u32 p", "4294967295", "ffffffff"}, {".u32 p", "1e3", "e8030000"}, {".u8 p", "true", "01"},
		{".u64 p", "18446744073709551615", "ffffffffffffffff"}, {".s64 p", "9007199254740993", "0100000000002000"}, {".u64 p", "null", "0000000000000000"},
		{".f32 p", "2", "00000040"}, {".f32 p", "-.inf", "000080ff"}, {".f32 p", "-0.0", "00000080"}, {".f64 p", "0.1", "9a9999999999b93f"},
		{".b32 p", "2", "02000000"}, {".b32 p", "2.0", "00000040"}, {".b32 p /* float */", "{f32: 2}", "00000040"}, {".u32 p", `"7"`, "07000000"},
		{".align 2 .b8 p[2]", "{bfloat16: 1.5}", "c03f"}, {".b8 p[3]", "null", "000000"},
		{".align 8 .b8 p[24]", "[{u8: 1}, null, {i16: [2, -1]}]", "0100000000000000" + "0000000000000000" + "0200ffff00000000"},
		{".align 4 .b8 p[16]", "[{u8: 1}, [{u32: 2}, {u8: 3}], {u8: 4}]", "01000000" + "02000000" + "03000000" + "04000000"},
		{".align 4 .b8 p[12]", "[{u16: 5, offset: 2}, {u8: 6}]", "000005000600000000000000"},
		{".b8 p[5]", "[{u8: 1}, {u32: 2, offset: 1}]", "0102000000"},
	} {
		got, _, err := bind(t, c[0], c[1], plainMap)
		require.NoError(t, err, c)
		assert.Equal(t, c[2], hex.EncodeToString(got), c)
	}
}

func TestBadArgs(t *testing.T) {
	for _, c := range [][3]string{
		{".u32 p", "4294967296", "s.yaml:6:8: args.0: parameter 0 (.u32 p): 4294967296 is out of range"},
		{".u32 p", "-2147483649", "out of range"}, {".s8 p", "128", "-128 to 127"}, {".u64 p", "18446744073709551616", "out of range"},
		{".u64 p", "1e17", "not exact"}, {".u32 p", "1.5", "not whole"}, {".f32 p", "1e39", "out of range"}, {".u32 p", "ten", "expected a number"},
		{".u32 p", "in", "takes a number, not in"}, {".f64 p", "null", "not null"}, {".u64 .ptr p", "100", "it is a pointer"},
		{".u64 p", "inn", "did you mean in?"}, {".u64 p", "in+9999", "from 0 to 3840"}, {".u64 p", "m+16", "is a tensor map"},
		{".b32 p /* float */", "2", "write {f32: 2}"}, {".b16 p", "1.5", "{bf16: ...}"}, {".u32 p", "{f64: 1}", "has 4 bytes, but this value has 8"},
		{".b8 p[128]", "in", "in is a buffer"}, {".b8 p[8]", "3", "bare number"}, {".b8 p[8]", "[3]", "args.0.0: parameter 0 (.b8 p[8]): 3 needs a type"},
		{".align 4 .b8 p[8]", "[{u32: 1}]", "list every field"}, {".b8 p[8]", "[{u32: 1}, {u8: 1, offset: 3}]", "without overlap"},
		{".u32 p", "{f33: 1}", "is not one of"}, {".u32 p", "{u16: 1, i16: 2}", "write a struct as a list"}, {".u32 p", "{offset: 4}", "type is missing"},
	} {
		_, _, err := bind(t, c[0], c[1], plainMap)
		assert.ErrorContains(t, err, c[2], c)
	}
}

func decodeMap(t *testing.T, bytes []byte) tma.Map {
	m, err := tma.Decode([128]byte(bytes))
	require.NoError(t, err)
	return m
}

func TestMapsAreReversedAndInBytes(t *testing.T) {
	const keys = "box: [1, 4, 32]; shape: [3, 5, 40]; offset: 8; swizzle: 64B; element_strides: [1, 2, 1]; oob_fill: nan; l2_promotion: 256B"
	got, d, err := bind(t, ".align 64 .b8 p[192]", "[in+6, m]", keys)
	require.NoError(t, err)
	base := d.Memory().Buffers()[0].Address
	want := tma.Map{
		Type: tma.TypeF16, Address: base + 16, Dims: []uint64{40, 5, 3}, StridesBytes: []uint64{160, 960}, Box: []uint32{32, 4, 1},
		ElementStrides: []uint32{1, 2, 1}, Swizzle: smem.Swizzle64B, L2Promotion: tma.L2Promotion256B, OOBFill: tma.FillNaN,
	}
	assert.Equal(t, base+6, binary.LittleEndian.Uint64(got))
	assert.Equal(t, want, decodeMap(t, got[64:]))

	got, _, err = bind(t, ".align 128 .b8 p[256]", "[in, m]", keys)
	require.NoError(t, err)
	assert.Equal(t, want, decodeMap(t, got[128:]))

	got, d, err = bind(t, ".u64 p", "m", keys)
	require.NoError(t, err)
	assert.Equal(t, want, decodeMap(t, d.Memory().Find(binary.LittleEndian.Uint64(got), 128).From(0)))

	got, _, err = bind(t, ".b8 p[128]", "m", "shape: [2, 3, 4, 16]; im2col: {channels: 8, pixels: 4, lower: [-1, -2]}")
	require.NoError(t, err)
	assert.Equal(t, &tma.Im2col{Lower: []int32{-2, -1}, Upper: []int32{0, 0}, Channels: 8, Pixels: 4}, decodeMap(t, got).Im2col)
	assert.Equal(t, []uint64{32, 128, 384}, decodeMap(t, got).StridesBytes)
}

func TestBadMapsPointAtTheirKey(t *testing.T) {
	for keys, want := range map[string]string{
		"box: [2, 8]": "10:5: tensormaps.m.box", "box: [1, 1, 7]": "10:5: tensormaps.m.box", "box: [300, 1, 8]": "10:5: tensormaps.m.box",
		plainMap + "; offset: 1":                 "11:5: tensormaps.m.offset",
		plainMap + "; strides: [480, 4, 1]":      "11:5: tensormaps.m.strides",
		plainMap + "; strides: [480, 1, 8]":      "11:5: tensormaps.m.strides",
		plainMap + "; dtype: f32":                "11:5: tensormaps.m.dtype",
		plainMap + "; interleave: 32B":           "11:5: tensormaps.m.interleave",
		plainMap + "; element_strides: [1]":      "11:5: tensormaps.m.element_strides",
		plainMap + "; oob_fill: nan; dtype: u16": "11:5: tensormaps.m.oob_fill",
		plainMap + "; shape: [8589934592, 1, 8]": "11:5: tensormaps.m.shape",
		"im2col: {channels: 3, pixels: 4}":       "10:5: tensormaps.m.im2col",
	} {
		_, _, err := bind(t, ".u64 p", "m", keys)
		assert.ErrorContains(t, err, want, keys)
	}
}

func TestSourcesFromAnotherMachine(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"build/k.cu", "src/tile.h", "build/tile.h"} {
		require.NoError(t, os.MkdirAll(filepath.Join(dir, filepath.Dir(name)), 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(name), 0o644))
	}
	find := NewSources(filepath.Join(dir, "build", "k.ptx")).Read
	for file, want := range map[string]string{
		"/elsewhere/k.cu": "build/k.cu", `C:\me\k.cu`: "build/k.cu", "/elsewhere/src/tile.h": "src/tile.h", "../src/tile.h": "src/tile.h", "gone.h": "", "": "",
	} {
		assert.Equal(t, want, string(find(file)), file)
	}
}
