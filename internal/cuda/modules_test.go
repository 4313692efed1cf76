package cuda_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hopsim/hopsim/smem"
	"github.com/hopsim/hopsim/tma"
)

// registration is the host's side of kernels.ptx, as the code that nvcc generates tells the runtime of it.
type registration struct{ fatbin, accumulate, total, gains, tallyPointer uint64 }

func (r *rig) register() registration {
	const wrapperMagic = 0x466243b1
	wrapper := r.Struct(uint32(wrapperMagic), uint32(1), r.NewString(kernelsPTX), 0)
	g := registration{r.Call("__cudaRegisterFatBinary", wrapper), r.Struct(0), r.Struct(0), r.Struct(0), r.Struct(0)}
	r.Call("__cudaRegisterFunction", g.fatbin, g.accumulate, "accumulate", "accumulate")
	r.Call("__cudaRegisterVar", g.fatbin, g.total, "total", "total")
	r.Call("__cudaRegisterVar", g.fatbin, g.gains, "gains", "gains")
	r.Call("__cudaRegisterManagedVar", g.fatbin, g.tallyPointer, "tally", "tally")
	r.Call("__cudaRegisterFatBinaryEnd", g.fatbin)
	return g
}

func TestVariablesLastUntilAReset(t *testing.T) {
	r := newRig(t)
	g := r.register()
	for range 2 {
		var total uint32
		var tally uint64
		r.returns(1, "__cudaInitModule", g.fatbin)
		r.Load(g.tallyPointer, &tally)
		r.Bytes(tally, 1)[0] += 20
		r.Launch(g.accumulate, 1)
		r.Must("cudaMemcpyToSymbol", g.gains, []uint32{100}, 4, 4, hostToDevice)
		r.Launch(g.accumulate, 1)
		r.Must("cudaMemcpyFromSymbol", &total, g.total, 4, 0, deviceToHost)
		assert.EqualValues(t, 10+2+100, total)
		assert.EqualValues(t, 5+20+2, r.Bytes(tally, 1)[0])
		assert.EqualValues(t, total, r.word(r.Get("cudaGetSymbolAddress", g.total)))
		assert.Equal(t, tally, r.Get("cudaGetSymbolAddress", tally))
		r.Must("cudaDeviceReset")
	}
}

func TestSymbolErrors(t *testing.T) {
	r := newRig(t)
	g, host := r.register(), r.Struct(0, 0)
	assert.EqualValues(t, 8, r.Get("cudaGetSymbolSize", g.gains))
	r.returns(invalidValue, "cudaMemcpyToSymbol", g.gains, host, 8, 1, hostToDevice)
	r.returns(invalidValue, "cudaMemcpyFromSymbol", host, g.gains, 8, -4, deviceToHost)
	r.returns(invalidDirection, "cudaMemcpyToSymbol", g.gains, host, 4, 0, deviceToHost)
	r.returns(invalidDirection, "cudaMemcpyFromSymbol", host, g.gains, 4, 0, hostToDevice)
	r.returns(invalidSymbol, "cudaMemcpyToSymbol", "gains", host, 4, 0, hostToDevice)
	r.returns(invalidSymbol, "cudaGetSymbolSize", new(uint64), g.accumulate)
	assert.EqualValues(t, invalidDeviceFunction, r.Launch(g.total, 1))
	r.Call("__cudaUnregisterFatBinary", g.fatbin)
	assert.EqualValues(t, invalidDeviceFunction, r.Launch(g.accumulate, 1))
}

func TestEachModuleHasItsOwnVariables(t *testing.T) {
	r := newRig(t)
	other, accumulate := r.Get("cuModuleLoad", "testdata/kernels.ptx"), r.kernel("accumulate")
	r.Launch(accumulate, 3)
	assert.EqualValues(t, 16, r.word(r.Get("cuModuleGetGlobal_v2", 0, r.module, "total")))
	assert.EqualValues(t, 10, r.word(r.Get("cuModuleGetGlobal_v2", 0, other, "total")))
	r.returns(notFound, "cuModuleGetGlobal_v2", new(uint64), 0, other, "missing")
	r.returns(notFound, "cuModuleGetFunction", new(uint64), other, "missing")
	r.returns(fileNotFound, "cuModuleLoad", new(uint64), "testdata/missing.ptx")

	var count, offset, bytes uint64
	r.Must("cuFuncGetParamCount", r.kernel("add"), &count)
	r.Must("cuFuncGetParamInfo", r.kernel("add"), 1, &offset, &bytes)
	assert.Equal(t, []uint64{2, 8, 4}, []uint64{count, offset, bytes})
	assert.Equal(t, "add", r.Text(r.Get("cuFuncGetName", r.kernel("add"))))

	r.Must("cuModuleUnload", r.module)
	r.returns(invalidHandle, "cuLaunchKernel", accumulate, 1, 1, 1, 1, 1, 1, 0, 0, 0, 0)
}

func TestTensorMaps(t *testing.T) {
	r := newRig(t)
	const bfloat16, swizzle128, promote256, fillNaN = 9, 3, 3, 1
	tensor, out := r.Get("cudaMalloc", 1<<20), r.Place(make([]byte, 192))
	decoded := func() tma.Map {
		m, err := tma.Decode([128]byte(r.Bytes(out, 128)))
		require.NoError(t, err)
		return m
	}
	tiled := func(want, at uint64, dataType, rank int, pitch uint64, width uint32) {
		t.Helper()
		r.returns(want, "cuTensorMapEncodeTiled", at, dataType, rank, tensor, []uint64{100, 50}, []uint64{pitch}, []uint32{width, 8}, []uint32{1, 2},
			0, swizzle128, promote256, fillNaN)
	}
	tiled(success, out, bfloat16, 2, 256, 64)
	r.Must("cuTensorMapReplaceAddress", out, tensor+512)
	assert.Equal(t, tma.Map{
		Type: tma.TypeBF16, Address: tensor + 512, Dims: []uint64{100, 50}, StridesBytes: []uint64{256}, Box: []uint32{64, 8},
		ElementStrides: []uint32{1, 2}, Swizzle: smem.Swizzle128B, L2Promotion: promote256, OOBFill: fillNaN,
	}, decoded())

	tiled(invalidValue, out+32, bfloat16, 2, 256, 64)
	tiled(invalidValue, 0, bfloat16, 2, 256, 64)
	tiled(invalidValue, out, 256+bfloat16, 2, 256, 64)
	tiled(invalidValue, out, bfloat16, 6, 256, 64)
	tiled(invalidValue, out, bfloat16, 2, 256, 128)
	tiled(invalidValue, out, bfloat16, 2, 200, 64)
	r.noted("globalStrides[0]")
	r.returns(invalidValue, "cuTensorMapReplaceAddress", out, tensor+8)

	im2col := func(want uint64, rank int) {
		t.Helper()
		r.returns(want, "cuTensorMapEncodeIm2col", out, bfloat16, rank, tensor, []uint64{64, 9, 7, 2}, []uint64{128, 1152, 8064},
			[]int32{-1, -2}, []int32{0, -1}, 64, 32, []uint32{1, 1, 1, 1}, 0, swizzle128, 0, 0)
	}
	im2col(invalidValue, 2)
	im2col(success, 4)
	assert.Equal(t, &tma.Im2col{Lower: []int32{-1, -2}, Upper: []int32{0, -1}, Channels: 64, Pixels: 32}, decoded().Im2col)
}
