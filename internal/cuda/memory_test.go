package cuda_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

// The values of cudaMemoryType.
const typeUnregistered, typeHost, typeDevice, typeManaged = 0, 1, 2, 3

type pointerAttributes struct {
	Type, Device               int32
	DevicePointer, HostPointer uint64
}

func (r *rig) attributesOf(address uint64) (a pointerAttributes) {
	r.Must("cudaPointerGetAttributes", &a, address)
	return a
}

func (r *rig) freeBytes() (free uint64) {
	r.Must("cudaMemGetInfo", &free, new(uint64))
	return free
}

func TestAllocation(t *testing.T) {
	r := newRig(t)
	assert.EqualValues(t, 80<<30, r.freeBytes())
	address := r.Get("cudaMalloc", 60<<30)
	assert.Zero(t, address%256)
	r.Get("cudaMallocHost", 1000)
	assert.EqualValues(t, 20<<30, r.freeBytes(), "pinned memory is the host's")
	r.returns(outOfMemory, "cudaMalloc", new(uint64), 21<<30)
	r.returns(outOfMemory, "cudaMalloc", new(uint64), -1)
	r.returns(outOfMemory, "cudaMallocHost", new(uint64), -1)
	r.returns(outOfMemory, "cudaMallocPitch", new(uint64), new(uint64), 1<<40, 1<<40)
	r.Must("cudaFree", address)
	assert.EqualValues(t, 80<<30, r.freeBytes())

	assert.Zero(t, r.Get("cudaMalloc", 0))
	r.returns(invalidValue, "cuMemAlloc_v2", new(uint64), 0)
	r.returns(invalidValue, "cudaMalloc", 0, 4)
	r.returns(invalidValue, "cudaMallocManaged", new(uint64), 4, 0)
	r.returns(invalidValue, "cudaHostAlloc", new(uint64), 4, 8)
	r.returns(invalidHandle, "cudaMallocAsync", new(uint64), 4, 0x1234)
}

func TestFreeTakesOnlyItsOwnKind(t *testing.T) {
	r := newRig(t)
	device, pinned := r.Get("cudaMalloc", 512), r.Get("cudaMallocHost", 512)
	r.returns(success, "cudaFree", 0)
	r.returns(invalidValue, "cudaFree", device+256)
	r.returns(invalidValue, "cudaFree", pinned)
	r.returns(invalidValue, "cudaFreeHost", device)
	r.returns(success, "cudaFreeAsync", device, 0)
	r.returns(invalidValue, "cudaFree", device)
	r.noted("it may have been freed already")
	r.returns(success, "cudaFreeHost", pinned)
	assert.Nil(t, r.Bytes(pinned, 1))
}

func TestPointerQueries(t *testing.T) {
	r := newRig(t)
	const portableMapped = 3
	device, unified, pinned := r.Get("cudaMalloc", 100), r.Get("cudaMallocManaged", 100, attachGlobal), r.Get("cudaHostAlloc", 100, 1)
	plain := r.Place(make([]byte, 100))
	assert.Equal(t, pointerAttributes{typeDevice, 0, device + 99, 0}, r.attributesOf(device+99))
	assert.Equal(t, pointerAttributes{typeManaged, 0, unified, unified}, r.attributesOf(unified))
	assert.Equal(t, pointerAttributes{typeHost, 0, pinned, pinned}, r.attributesOf(pinned))
	assert.EqualValues(t, typeUnregistered, r.attributesOf(plain).Type)
	assert.EqualValues(t, typeUnregistered, r.attributesOf(device+100).Type)
	assert.Equal(t, pinned+8, r.Get("cudaHostGetDevicePointer", pinned+8, 0))
	assert.EqualValues(t, portableMapped, r.Get("cudaHostGetFlags", pinned))
	r.returns(invalidValue, "cudaHostGetDevicePointer", new(uint64), plain, 0)
	r.returns(invalidValue, "cudaHostGetFlags", new(uint32), device)

	var base, bytes uint64
	r.Must("cuMemGetAddressRange_v2", &base, &bytes, device+50)
	assert.Equal(t, []uint64{device, 100}, []uint64{base, bytes})

	const memoryType, hostPointer, isManaged, rangeSize = 2, 4, 8, 12
	assert.EqualValues(t, typeDevice, r.Get("cuPointerGetAttribute", memoryType, unified))
	assert.EqualValues(t, 1, r.Get("cuPointerGetAttribute", isManaged, unified))
	r.returns(invalidValue, "cuPointerGetAttribute", new(uint64), hostPointer, device)
	r.returns(invalidValue, "cuPointerGetAttribute", new(uint64), memoryType, plain)
	for address, want := range map[uint64][2]uint64{device: {typeDevice, 100}, plain: {0, 0}} {
		got, out := [2]uint64{}, r.Struct(9, 9)
		r.Must("cuPointerGetAttributes", 2, []int32{memoryType, rangeSize}, []uint64{out, out + 8}, address)
		r.Load(out, &got)
		assert.Equal(t, want, got)
	}
}

func TestKernelsAndTheHostShareMemory(t *testing.T) {
	r := newRig(t)
	registered := r.Place(make([]byte, 8)) + 4
	r.Must("cudaHostRegister", registered, 4, 0)
	for _, address := range []uint64{r.Get("cudaMallocManaged", 4, attachGlobal), r.Get("cudaMallocHost", 4), registered} {
		live := r.Bytes(address, 1)
		for range 4 {
			live[0] = 7
			r.Launch(r.kernel("add"), 1, address, int32(2))
			assert.EqualValues(t, 9, live[0])
		}
		live[0] = 20
		r.Launch(r.kernel("add"), 1, address, int32(2))
		assert.EqualValues(t, 22, live[0])
	}
	r.noted("add uses pinned host memory")
}

func TestRegisteredRangesMayBeNeighbours(t *testing.T) {
	r := newRig(t)
	first := r.Place(make([]byte, 3000)) + 4
	second, third := first+1000, first+2000
	for _, address := range []uint64{third, first, second} {
		r.returns(success, "cudaHostRegister", address, 996, 0)
	}
	r.returns(alreadyRegistered, "cudaHostRegister", second-8, 6, 0)
	r.returns(notRegistered, "cudaHostUnregister", second+4)
	r.returns(invalidValue, "cudaHostRegister", 0x1000, 4, 0)
	r.returns(invalidValue, "cudaHostRegister", r.Get("cudaMallocManaged", 4, attachGlobal), 4, 0)
	r.returns(invalidValue, "cudaFree", first)

	r.returns(success, "cudaHostUnregister", second)
	r.returns(notRegistered, "cudaHostUnregister", second)
	assert.EqualValues(t, typeUnregistered, r.attributesOf(second+500).Type)
	for _, address := range []uint64{first + 992, third} {
		r.Launch(r.kernel("add"), 1, address, int32(3))
		assert.EqualValues(t, 3, r.Bytes(address, 1)[0])
	}
	r.returns(success, "cudaDeviceSynchronize")
}

func TestResetFreesAllAndReusesNoAddress(t *testing.T) {
	r := newRig(t)
	old, stream := r.Get("cudaMallocManaged", 4, attachGlobal), r.Get("cudaStreamCreate")
	r.Must("cudaDeviceReset")
	assert.Nil(t, r.Bytes(old, 1))
	assert.EqualValues(t, 80<<30, r.freeBytes())
	assert.NotEqual(t, old, r.Get("cudaMalloc", 4))
	r.returns(invalidHandle, "cudaStreamSynchronize", stream)
	r.returns(invalidHandle, "cuModuleUnload", r.module)
}

func TestMemoryLastsUntilTheLastContextIsDestroyed(t *testing.T) {
	r := newRig(t)
	primary := r.Upload(uint32(5))
	r.Must("cuCtxDestroy_v2", r.Get("cuCtxCreate_v2", 0, 0))
	assert.EqualValues(t, 5, r.word(primary))

	r.Must("cudaDeviceReset")
	first, second := r.Get("cuCtxCreate_v2", 0, 0), r.Get("cuCtxCreate_v2", 0, 0)
	own := r.Upload(uint32(6))
	r.Must("cuCtxDestroy_v2", first)
	assert.EqualValues(t, 6, r.word(own))
	r.Must("cuCtxDestroy_v2", second)
	assert.EqualValues(t, typeUnregistered, r.attributesOf(own).Type)
}
