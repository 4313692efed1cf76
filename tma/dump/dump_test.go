package dump_test

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hopsim/hopsim/tma/dump"
)

const (
	cutlass = `TMA Desc Addr:   0x7ffd00001000
format         9
dim            3
gmem_address   0x7f1200000000
globalDim      (128,512,32,1,1)
globalStrides  (2,256,131072,0,0)
boxDim         (64,512,1,1,1)
elementStrides (1,1,1,1,1)
interleave     0
swizzle        3
l2Promotion    2
oobFill        0
Error: Failed to initialize the TMA descriptor 1
`
	flashInfer = `Error: Failed to initialize the TMA descriptor due to an illegal memory access was encountered
tmaFormat: 9 dim: 4 gmem: 0x7f1200000000
Shape: 64 16 1 4096 140737488355328
Stride: 128 2 4096 77
tileShapes: 64 16 1 1 512
tileStrides: 1 1 1 1 31337
swizzleType: 3
`
	tileLangHead = `Failed to initialize the TMA descriptor 201 (CUDA_ERROR_INVALID_CONTEXT: invalid device context)
TMA Desc Addr:   0x7ffd00001000 (mod64=0)
format         6 (CU_TENSOR_MAP_DATA_TYPE_FLOAT16)
`
	tileLangTail = `interleave     0 (CU_TENSOR_MAP_INTERLEAVE_NONE)
swizzle        1 (CU_TENSOR_MAP_SWIZZLE_32B)
l2Promotion    2 (CU_TENSOR_MAP_L2_PROMOTION_L2_128B)
oobFill        1 (CU_TENSOR_MAP_FLOAT_OOB_FILL_NAN_REQUEST_ZERO_FMA)
`
	tileLang = tileLangHead + `dim            2
gmem_address   0x7f1200000000 (mod16=0, mod32=0)
globalDim      [96, 64]
globalStridesRaw [2, 192]
cudaGlobalStrides [192]
boxDim         [48, 64]
elementStrides [1, 1]
` + tileLangTail
	im2col = tileLangHead + `dim            4
gmem_address   0x7f1200000000 (mod16=0, mod32=0)
globalDim      [16, 8, 8, 2]
globalStridesRaw [2, 32, 256, 2048]
cudaGlobalStrides [32, 256, 2048]
smem_box_pixel 64
smem_box_channel 16
pixelBoxLowerCorner  [-1, -1]
pixelBoxUpperCorner  [-1, 0]
elementStrides [1, 2, 2, 1]
` + tileLangTail
	deepGEMM = "Making TMA desc: global memory: 7168 4096, shared memory: 64 128, outer stride: 7168, swizzle: 128 (base: 0), elem size: 2, pointer: 1048576\n"
	triton   = `RuntimeError: Triton Error [CUDA]: Failed to create tensor map descriptor: invalid argument
elemType=6 rank=2 global_address=0x7f1200000000 elemSize=2 swizzle=3 padding=0
shape=[1025, 1024]
strides=[2050, 2099200]
blockSize=[64, 128] elementStrides=[1, 1]
`
	tritonIm2col = `Triton Error [CUDA]: Failed to create im2col tensor map descriptor: an illegal memory access was encountered
elemType=7 rank=4 global_address=0x7f1200000000 elemSize=4 swizzle=2 padding=1 channelsPerPixel=16 pixelsPerColumn=64
shape=[16, 8, 8, 2]
strides=[64, 512, 4096, 8192]
blockSize=[16, 64]
pixelBoxLower=[-1, -1] pixelBoxUpper=[-1, 0] elementStrides=[1, 2, 2, 1]
`
	kittens = `Error in TMA descriptor creation (tile): invalid argument
Parameters:
    batch: 1
    rows: 1024
cuTensorMapEncodeTiled arguments:
    tma_map: 6400
    tma_format: 9
    tma_dim: 5
    global_addr: 1048576
    global_addr memory type: host memory (invalid for TMA)
    gmem_shape: 140724603453440 [64, 1024, 2, 1, 1]
    gmem_stride: 140724603453480 [256, 128, 262144, 262144]
    smem_shape: 140724603453520 [64, 16, 2, 1, 1]
    smem_stride: 140724603453560 [1, 1, 1, 1, 1]
    tma_interleave: 0
    tma_swizzle: 3
    tma_l2Promotion: 0
    tma_oobFill: 0
`
)

func only(t *testing.T, log string) dump.Descriptor {
	t.Helper()
	list, _, err := dump.Parse(log)
	require.NoError(t, err, log)
	require.Len(t, list, 1, log)
	return list[0]
}

func TestLibraries(t *testing.T) {
	type u64 = []uint64
	type u32 = []uint32
	const address, mapAddress = 0x7f1200000000, 0x7ffd00001000
	for log, want := range map[string]dump.Descriptor{
		cutlass: {Library: "CUTLASS", Line: 1, Type: 9, Swizzle: 3, L2Promotion: 2, Address: address, MapAddress: mapAddress, InnerStrideBytes: 2, Result: 1,
			Dims: u64{128, 512, 32}, StridesBytes: u64{256, 131072}, Box: u32{64, 512, 1}, ElementStrides: u32{1, 1, 1}},
		flashInfer: {Library: "FlashInfer", Line: 2, Type: 9, Swizzle: 3, L2Promotion: 2, Address: address, Result: 700,
			Dims: u64{64, 16, 1, 4096}, StridesBytes: u64{128, 2, 4096}, Box: u32{64, 16, 1, 1}, ElementStrides: u32{1, 1, 1, 1}},
		tileLang: {Library: "TileLang", Line: 2, Type: 6, Swizzle: 1, L2Promotion: 2, OOBFill: 1, Address: address, MapAddress: mapAddress, InnerStrideBytes: 2, Result: 201,
			Dims: u64{96, 64}, StridesBytes: u64{192}, Box: u32{48, 64}, ElementStrides: u32{1, 1}},
		im2col: {Library: "TileLang", Line: 2, Type: 6, Swizzle: 1, L2Promotion: 2, OOBFill: 1, Address: address, MapAddress: mapAddress, InnerStrideBytes: 2, Result: 201,
			Dims: u64{16, 8, 8, 2}, StridesBytes: u64{32, 256, 2048}, Box: u32{16, 64}, ElementStrides: u32{1, 2, 2, 1}, Lower: []int32{-1, -1}, Upper: []int32{-1, 0}},
		deepGEMM: {Library: "DeepGEMM", Line: 1, Type: 1, Swizzle: 3, L2Promotion: 3, Address: 1 << 20,
			Dims: u64{7168, 4096}, StridesBytes: u64{14336}, Box: u32{64, 128}},
		"Making 3D TMA desc: global memory: 8 4 2, shared memory: 8 4 1, outer stride: 8 268435456, swizzle: 64, elem size: 8": {
			Library: "DeepGEMM", Line: 1, Type: 4, Swizzle: 2, L2Promotion: 3, Address: 0x7f0000000000,
			Dims: u64{8, 4, 2}, StridesBytes: u64{64, 1<<64 - 1<<31}, Box: u32{8, 4, 1}},
		triton: {Library: "Triton", Line: 2, Type: 6, Swizzle: 3, L2Promotion: 2, Address: address, Result: 1,
			Dims: u64{1025, 1024}, StridesBytes: u64{2050}, Box: u32{64, 128}, ElementStrides: u32{1, 1}},
		"elemType=0 rank=1 global_address=0x0 elemSize=1 swizzle=0 padding=0\nshape=[9]\nstrides=[]\nblockSize=[16] elementStrides=[1] fill=0": {
			Library: "Triton", Line: 1, L2Promotion: 2, Dims: u64{9}, StridesBytes: u64{}, Box: u32{16}, ElementStrides: u32{1}},
		tritonIm2col: {Library: "Triton", Line: 2, Type: 7, Swizzle: 2, L2Promotion: 2, OOBFill: 1, Address: address, Result: 700,
			Dims: u64{16, 8, 8, 2}, StridesBytes: u64{64, 512, 4096}, Box: u32{16, 64}, ElementStrides: u32{1, 2, 2, 1}, Lower: []int32{-1, -1}, Upper: []int32{-1, 0}},
		kittens: {Library: "ThunderKittens", Line: 6, Type: 9, Swizzle: 3, Address: 1 << 20, MapAddress: 6400, HostMemory: true, Result: 1,
			Dims: u64{64, 1024, 2, 1, 1}, StridesBytes: u64{256, 128, 262144, 262144}, Box: u32{64, 16, 2, 1, 1}, ElementStrides: u32{1, 1, 1, 1, 1}},
	} {
		got := only(t, log)
		got.Assumed, want.Count = nil, 1
		assert.Equal(t, want, got)
	}
}

func TestPastesGiveTheSameAsTheCleanDump(t *testing.T) {
	for _, log := range []string{cutlass, flashInfer, tileLang, im2col, deepGEMM, kittens, triton, tritonIm2col} {
		want := only(t, log)
		for _, paste := range []string{
			strings.ReplaceAll(log, "\n", "\r\n"),
			strings.ReplaceAll(log, "\n", `\n`),
			strings.Join(strings.Fields(log), " "),
			strings.ReplaceAll(log, "\n", "\n\x1b[1;36m(Worker pid=77)\x1b[0m 2025-01-02 10:11:12 "),
			strings.ReplaceAll(log, "\n", "\n[rank1]: rank=1 "),
			regexp.MustCompile(`0x\w+`).ReplaceAllStringFunc(log, func(p string) string { return "0000" + strings.ToUpper(p[2:]) }),
			withThousands(log, ","),
			withThousands(log, "."),
			withThousands(log, "'"),
			withThousands(log, "\u202f"),
			"hidden dim 4096, format 2, boxDim is wrong\n" + log + "Shape: 3 4\nswizzle 1\n",
		} {
			got := only(t, paste)
			got.Line = want.Line
			assert.Equal(t, want, got, paste)
		}
	}
}

// withThousands groups the digits of each number, as a C++ stream does under a locale. It does so to pointers too.
func withThousands(log, mark string) string {
	return regexp.MustCompile(`\b0x\w+|\b\d+\b`).ReplaceAllStringFunc(log, func(number string) string {
		first := len(number) - len(strings.TrimPrefix(number, "0x"))
		for at := len(number) - 3; at > first; at -= 3 {
			number = number[:at] + mark + number[at:]
		}
		return number
	})
}

func TestCommasThatGroupAndSeparate(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	read := 0
	for range 300 {
		want := []uint64{1 + random.Uint64N(1<<random.IntN(24)), 1 + random.Uint64N(1<<random.IntN(24)), 1 + random.Uint64N(64)}
		log := strings.Replace(cutlass, "128,512,32", fmt.Sprintf("%d,%d,%d", want[0], want[1], want[2]), 1)
		list, _, err := dump.Parse(withThousands(log, ","))
		if err != nil {
			require.ErrorContains(t, err, "thousands separators")
			continue
		}
		require.Equal(t, want, list[0].Dims)
		read++
	}
	assert.Greater(t, read, 150)
}

func TestTritonsOneStride(t *testing.T) {
	grouped := strings.Replace(triton, "2050, 2099200", "2,560", 1)
	assert.Equal(t, []uint64{2560}, only(t, grouped).StridesBytes)
	unspaced := strings.ReplaceAll(strings.Replace(triton, "2050, 2099200", "256, 512", 1), ", ", ",")
	assert.Equal(t, []uint64{256}, only(t, unspaced).StridesBytes)
}

func TestSeveralDumps(t *testing.T) {
	tail, head := cutlass[strings.Index(cutlass, "boxDim"):], cutlass[:strings.Index(cutlass, "boxDim")]
	elsewhere := strings.Replace(cutlass, "0x7f1200000000", "0x7f9900000000", 1)
	null := strings.Replace(cutlass, "0x7f1200000000", "0", 1)
	list, cut, err := dump.Parse(tail + cutlass + flashInfer + elsewhere + deepGEMM + null + deepGEMM + head)
	require.NoError(t, err)
	var got [][3]int
	for _, d := range list {
		got = append(got, [3]int{d.Line, d.Count, d.Result})
	}
	assert.Equal(t, [][3]int{{8, 2, 1}, {22, 1, 700}, {41, 2, 0}, {42, 1, 1}}, got)
	assert.Equal(t, []int{1, 56}, cut)
}

func TestDumpThatStartsLate(t *testing.T) {
	d := only(t, cutlass[strings.Index(cutlass, "globalDim"):])
	assert.Equal(t, []any{uint8(1), []uint64{128, 512, 32}}, []any{d.Type, d.Dims})
	assert.Len(t, d.Assumed, 3)
}

func TestInterleavedDumpsAreRefusedWhereverTheyMeet(t *testing.T) {
	other := strings.Replace(cutlass, "(64,512", "(32,256", 1)
	for at := len("TMA Desc Addr:   "); at < strings.Index(cutlass, "swizzle"); at++ {
		if c := cutlass[at-1]; c == '\n' || c == ' ' && cutlass[at] != ' ' {
			_, _, err := dump.Parse(cutlass[:at] + other[:at] + cutlass[at:] + other[at:])
			assert.ErrorContains(t, err, "several processes", cutlass[:at])
		}
	}
}

func TestRefusals(t *testing.T) {
	for log, want := range map[string]string{
		"hello": "found no descriptor dump",
		"Error: Failed to initialize the TMA descriptor 1":              "its arguments are not there",
		cutlass[:strings.Index(cutlass, "swizzle")]:                     "to its last line",
		cutlass[strings.Index(cutlass, "boxDim"):]:                      "from its first line",
		flashInfer[strings.Index(flashInfer, "Shape"):]:                 "the rank is missing",
		strings.Replace(cutlass, "(128,512,32,1,1)", "0x7ffd000e40", 1): "older versions of TileLang",
		strings.Replace(cutlass, "   3\ngmem", "   33\ngmem", 1):        "the rank is 33",
		strings.Replace(cutlass, "(64,512", "(64,99999999999", 1):       "cannot hold",
		strings.Replace(cutlass, "(128,512,", "(1,280,512,", 1):         "1 280512 32 1 1, or 1280 512 32 1 1",
		strings.Replace(cutlass, "(128,512,", "(64,1,00,000,", 1):       "thousands separators",
		triton[:strings.Index(triton, "strides")] + triton:              "several processes",
		triton[:strings.Index(triton, "blockSize")]:                     "to its last line",
		triton[strings.Index(triton, "shape"):]:                         "from the line with elemType",
		triton[:strings.Index(triton, "elemType")]:                      "its arguments are not there",
		deepGEMM[:70]:                        "cut short",
		strings.Repeat(" ", dump.MaxBytes+1): "limit of 16 MiB",
	} {
		_, _, err := dump.Parse(log)
		assert.ErrorContains(t, err, want, "%.400s", log)
	}
}

func FuzzParse(f *testing.F) {
	for _, log := range []string{cutlass, flashInfer, tileLang, im2col, deepGEMM, kittens, triton, tritonIm2col} {
		f.Add(log)
	}
	f.Fuzz(func(t *testing.T, log string) {
		list, _, err := dump.Parse(log)
		require.Equal(t, err == nil, len(list) > 0)
		for _, d := range list {
			require.Len(t, d.StridesBytes, len(d.Dims)-1)
			require.True(t, len(d.Box) == len(d.Dims) || d.Lower != nil && len(d.Box) == 2)
		}
	})
}
