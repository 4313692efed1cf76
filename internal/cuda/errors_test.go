package cuda_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/hopsim/hopsim/internal/cuda"
	"github.com/hopsim/hopsim/internal/cuda/cudatest"
)

func TestEachThreadHasItsLastError(t *testing.T) {
	r := newRig(t)
	r.returns(invalidDevice, "cudaSetDevice", 1)
	r.returns(success, "cudaSetDevice", 0)
	r.Thread++
	r.returns(invalidDevice, "cuDeviceGet", new(int32), 1)
	r.returns(success, "cudaGetLastError")
	r.Thread--
	r.returns(invalidDevice, "cudaPeekAtLastError")
	r.returns(invalidDevice, "cudaGetLastError")
	r.returns(success, "cudaGetLastError")
}

func TestAKernelsFaultIsStickyFromTheNextWait(t *testing.T) {
	for name, c := range map[string]struct {
		fault  uint64
		launch func(r *rig, word uint64) uint64
	}{
		"null": {illegalAddress, func(r *rig, _ uint64) uint64 { return r.Launch(r.kernel("add"), 1, 0, int32(1)) }},
		"host": {illegalAddress, func(r *rig, _ uint64) uint64 { return r.Launch(r.kernel("add"), 1, r.Struct(0), int32(1)) }},
		"freed": {illegalAddress, func(r *rig, word uint64) uint64 {
			r.Must("cudaFree", word)
			return r.Launch(r.kernel("add"), 1, word, int32(1))
		}},
		"misaligned":   {misalignedAddress, func(r *rig, word uint64) uint64 { return r.Launch(r.kernel("add"), 1, word+1, int32(1)) }},
		"hang":         {launchTimeout, func(r *rig, word uint64) uint64 { return r.Launch(r.kernel("await"), 1, word) }},
		"trap":         {launchFailure, func(r *rig, _ uint64) uint64 { return r.Launch(r.kernel("stop"), 1) }},
		"not modelled": {notSupported, func(r *rig, _ uint64) uint64 { return r.Launch(r.kernel("textured"), 1, 0) }},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			later, add := r.Get("cudaMallocManaged", 4, attachGlobal), r.kernel("add")
			assert.Zero(t, c.launch(r, r.Upload(0)))
			r.Launch(add, 1, later, int32(1))
			assert.Zero(t, r.Bytes(later, 1)[0], "no work is done after a fault")
			r.returns(success, "cudaGetLastError")

			r.returns(c.fault, "cudaMemcpy", new(uint32), later, 4, deviceToHost)
			r.Thread++
			r.returns(c.fault, "cudaGetLastError")
			r.returns(c.fault, "cuMemAlloc_v2", new(uint64), 4)
			r.returns(success, "cudaGetDeviceCount", new(int32))
			r.returns(success, "cudaDeviceReset")
			r.returns(success, "cudaDeviceSynchronize")
		})
	}
}

func TestErrorTexts(t *testing.T) {
	r := newRig(t)
	assert.Equal(t, "cudaErrorMemoryAllocation", r.Text(r.Call("cudaGetErrorName", outOfMemory)))
	assert.Equal(t, "out of memory", r.Text(r.Call("cudaGetErrorString", outOfMemory)))
	assert.Equal(t, "unrecognized error code", r.Text(r.Call("cudaGetErrorString", -5)))
	var name uint64
	r.Must("cuGetErrorName", outOfMemory, &name)
	assert.Equal(t, "CUDA_ERROR_OUT_OF_MEMORY", r.Text(name))
	text := uint64(1)
	r.returns(invalidValue, "cuGetErrorString", 12345, &text)
	assert.Zero(t, text)
}

func TestRefusalsNameTheCall(t *testing.T) {
	r := newRig(t)
	r.refuses("calls cudaGraphLaunch, and hopsim does not model CUDA graphs", "cudaGraphLaunch")
	r.refuses("calls cudaMallocArray, and hopsim does not model textures", "cudaMallocArray")
	r.refuses("calls cuMemMap, which hopsim does not have", "cuMemMap")
	r.refuses("calls cublasSgemm_v2. hopsim cannot run cuBLAS", "cublasSgemm_v2")
	r.refuses("program has the CUDA runtime linked in statically", "cuGetExportTable")
	r.refuses("cuPointerGetAttribute with attribute 5", "cuPointerGetAttribute", new(uint64), 5, r.Upload(0))
	r.refuses("cuModuleLoadData was given a cubin", "cuModuleLoadData", new(uint64), "\x7fELF")
	r.refuses("program.ptx:1", "cuModuleLoadData", new(uint64), "this is no PTX")
}

func TestEntryPoints(t *testing.T) {
	r := newRig(t)
	functions := slices.Concat(cuda.DriverFunctions(), cuda.SpareFunctions())
	find := func(name string, version int) string {
		var address uint64
		status := int32(-1)
		r.Must("cudaGetDriverEntryPointByVersion", name, &address, version, 0, &status)
		if address == 0 {
			assert.EqualValues(t, 1, status, "cudaDriverEntryPointSymbolNotFound")
			return ""
		}
		assert.Zero(t, status)
		return functions[address-cudatest.FirstFunction]
	}
	assert.Equal(t, "cuTensorMapEncodeTiled", find("cuTensorMapEncodeTiled", 12000))
	assert.Equal(t, "cuMemAlloc_v2", find("cuMemAlloc", 12000))
	assert.Equal(t, "cuGetProcAddress", find("cuGetProcAddress", 11030))
	assert.Equal(t, "cuGetProcAddress_v2", find("cuGetProcAddress", 12000))
	assert.Empty(t, find("cuMemAlloc_v2", 12000))
	assert.Empty(t, find("cudaMalloc", 12000))

	// Libraries look up much that they never call.
	graph, ipc := find("cuGraphLaunch", 12000), find("cuIpcOpenMemHandle", 12000)
	assert.Equal(t, graph, find("cuGraphLaunch", 12000))
	assert.Empty(t, r.observer.failures)
	r.refuses("calls cuIpcOpenMemHandle,", ipc)
	r.refuses("calls cuGraphLaunch,", graph)
}

// A null, a zero or a number that is no handle must give an error or a refusal, and never a panic or a hang.
func TestNoArgumentsPanic(t *testing.T) {
	r := newRig(t)
	for _, name := range slices.Concat(cuda.RuntimeFunctions(), cuda.DriverFunctions()) {
		for _, first := range []uint64{0, r.Place(make([]byte, 2048))} {
			args := slices.Repeat([]any{0}, cuda.MaxArguments)
			args[0] = first
			assert.NotPanics(t, func() { r.Call(name, args...) }, name)
		}
	}
}

func TestDeviceQueries(t *testing.T) {
	r := newRig(t)
	const multiprocessorCount, sharedOptin, stackSize = 16, 97, 0
	assert.EqualValues(t, 132, r.Get("cudaDeviceGetAttribute", multiprocessorCount, 0))
	assert.EqualValues(t, 227<<10, r.Get("cuDeviceGetAttribute", sharedOptin, 0))
	r.returns(invalidValue, "cudaDeviceGetAttribute", new(int32), 0, 0)
	r.returns(invalidDevice, "cudaDeviceGetAttribute", new(int32), sharedOptin, 1)
	r.returns(unsupportedLimit, "cudaDeviceSetLimit", 99, 1)
	r.Must("cudaDeviceSetLimit", stackSize, 4096)
	assert.EqualValues(t, 4096, r.Get("cuCtxGetLimit", stackSize))
	var name [8]byte
	r.Must("cuDeviceGetName", &name, 7, 0)
	assert.Equal(t, "NVIDIA\x00\x00", string(name[:]))

	// These are sizeof and offsetof in each version's cudaDeviceProp.
	for _, c := range []struct {
		runtime            int
		function           string
		size, countOfSMsAt int
	}{{12, "cudaGetDeviceProperties_v2", 1032, 388}, {13, "cudaGetDeviceProperties", 1008, 384}} {
		r.Runtime = c.runtime
		out := r.Place(slices.Repeat([]byte{255}, 2000))
		r.Must(c.function, out, 0)
		assert.Equal(t, []byte{132, 0, 0, 0}, r.Bytes(out+uint64(c.countOfSMsAt), 4))
		assert.Equal(t, []byte{0, 255}, r.Bytes(out+uint64(c.size-1), 2))
		assert.EqualValues(t, c.runtime, r.Get("cudaRuntimeGetVersion")/1000)
	}
}
