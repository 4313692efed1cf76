package cuda_test

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hopsim/hopsim/internal/cuda/cudatest"
)

// eachKind gives memory of the host, of the device, managed, pinned and registered.
func (r *rig) eachKind(size int) []uint64 {
	registered := r.Place(make([]byte, size+256)) + 256
	r.Must("cudaHostRegister", registered, size, 0)
	plain := r.Place(make([]byte, size))
	return []uint64{plain, r.Get("cudaMalloc", size), r.Get("cudaMallocManaged", size, attachGlobal), r.Get("cudaMallocHost", size), registered}
}

func TestCopiesBetweenAllKindsOfMemory(t *testing.T) {
	// More than one chunk, and no whole number of pages.
	const size = 1<<20 + 1001
	r := newRig(t)
	sources, destinations := r.eachKind(size), r.eachKind(size)
	data, back := counting(size), r.Place(make([]byte, size))
	original := r.Place(data)
	for i, src := range sources {
		r.Must("cudaMemcpy", src, original, size, inferred)
		for j, dst := range destinations {
			r.Must("cuMemcpyAsync", dst+3, src+uint64(i+1), size-10, 0)
			r.Must("cudaMemcpy", back, dst+3, size-10, inferred)
			require.True(t, bytes.Equal(data[i+1:][:size-10], r.Bytes(back, size-10)), "from kind %d to kind %d", i, j)
		}
	}
}

func TestCopyErrors(t *testing.T) {
	r := newRig(t)
	device, freed, host := r.Upload(counting(100)), r.Upload(0), r.Place(make([]byte, 200))
	r.Must("cudaFree", freed)
	r.returns(success, "cudaMemcpy", 0, 0, 0, hostToDevice)
	r.returns(success, "cudaMemcpy", host, host+100, 100, hostToHost)
	r.returns(invalidDirection, "cudaMemcpy", device, host, 4, 5)
	r.returns(invalidValue, "cudaMemcpy", device+1, host, 100, hostToDevice)
	r.noted("cudaMemcpy returns cudaErrorInvalidValue: the destination, 100 bytes at byte 1 of")
	r.returns(invalidValue, "cudaMemcpy", host, device, 101, deviceToHost)
	r.returns(invalidValue, "cudaMemcpy", host, device, -1, deviceToHost)
	r.returns(invalidValue, "cudaMemcpy", host, device, 4, hostToDevice)
	r.returns(invalidValue, "cudaMemcpy", device, host, 4, deviceToDevice)
	r.returns(invalidValue, "cudaMemcpy", host, freed, 4, inferred)
	r.returns(invalidValue, "cudaMemcpy", device, 0, 4, hostToDevice)
	r.returns(invalidValue, "cuMemcpyDtoH_v2", 0, device, 4)
	r.noted("cuMemcpyDtoH returns CUDA_ERROR_INVALID_VALUE")
	r.returns(invalidHandle, "cudaMemcpyAsync", device, host, 4, hostToDevice, 0x1234)
	r.returns(invalidDevice, "cudaMemcpyPeer", device, 0, device, 1, 4)
	r.returns(invalidPitch, "cudaMemcpy2D", device, 10, host, 8, 9, 2, hostToDevice)
	r.returns(invalidValue, "cudaMemcpy2D", device, 50, host, 8, 8, 3, hostToDevice)
	r.returns(invalidValue, "cudaMemset", device, 0, 101)
	r.returns(invalidValue, "cudaMemset", host, 0, 4)
	r.returns(invalidValue, "cudaMemset2D", device, 4, 0, 5, 2)
	r.returns(invalidValue, "cuMemsetD32_v2", device+2, 0, 1)
	r.returns(invalidHandle, "cudaMemsetAsync", device, 0, 4, 0x1234)
	assert.Equal(t, counting(100), r.Download(device, 100), "a call that fails changes nothing")
}

// volume is one side of a copy, with the fields of cudaPos and cudaPitchedPtr.
type volume struct{ X, Y, Z, Address, Pitch, Width, Height uint64 }

func (v volume) offset(x, y, z uint64) uint64 { return v.X + x + (v.Y+y+(v.Z+z)*v.Height)*v.Pitch }

// forDriver gives a side of CUDA_MEMCPY3D.
func (v volume) forDriver() []byte {
	const unified = 4
	return cudatest.Encode(v.X, v.Y, v.Z, 0, unified, 0, v.Address, 0, 0, v.Pitch, v.Height)
}

func TestPitchedCopiesAgreeWithALoop(t *testing.T) {
	const size = 512
	r := newRig(t)
	random := rand.New(rand.NewPCG(1, 2))
	sources, destinations := r.eachKind(size), r.eachKind(size)
	for round := range 400 {
		extent := [3]uint64{1 + random.Uint64N(4), 1 + random.Uint64N(3), 1 + random.Uint64N(3)}
		side := func(addresses []uint64) volume {
			v := volume{X: random.Uint64N(2), Y: random.Uint64N(2), Z: random.Uint64N(2), Address: addresses[random.IntN(len(addresses))]}
			v.Pitch, v.Height = v.X+extent[0]+random.Uint64N(2), v.Y+extent[1]+random.Uint64N(2)
			return v
		}
		src, dst := side(sources), side(destinations)
		data, want := counting(size), bytes.Repeat([]byte{255}, size)
		r.Must("cuMemcpy", src.Address, data, size)
		r.Must("cuMemcpy", dst.Address, want, size)
		switch round % 3 {
		case 0:
			r.Must("cudaMemcpy3D", r.Struct(0, src, 0, dst, extent, inferred))
		case 1:
			r.Must("cuMemcpy3DAsync_v2", r.Struct(src.forDriver(), dst.forDriver(), extent), 0)
		default:
			extent[2] = 1
			r.Must("cudaMemcpy2D", dst.Address+dst.offset(0, 0, 0), dst.Pitch, src.Address+src.offset(0, 0, 0), src.Pitch, extent[0], extent[1], inferred)
		}
		for i := range extent[0] * extent[1] * extent[2] {
			x, y, z := i%extent[0], i/extent[0]%extent[1], i/extent[0]/extent[1]
			want[dst.offset(x, y, z)] = data[src.offset(x, y, z)]
		}
		got := make([]byte, size)
		r.Must("cuMemcpy", &got, dst.Address, size)
		require.Equal(t, want, got, "round %d: %v from %v to %v", round, extent, src, dst)
	}
}

func TestAVolumeMustHoldItsExtent(t *testing.T) {
	r := newRig(t)
	roomy := volume{Address: r.Get("cudaMalloc", 4096), Pitch: 16, Height: 16}
	narrow, low := roomy, roomy
	narrow.Pitch, low.Height = 7, 3
	r.returns(invalidPitch, "cudaMemcpy3D", r.Struct(0, roomy, 0, narrow, 8, 4, 2, inferred))
	r.returns(invalidValue, "cudaMemcpy3D", r.Struct(0, low, 0, roomy, 8, 4, 2, inferred))
	r.returns(invalidValue, "cuMemcpy3D_v2", r.Struct(narrow.forDriver(), roomy.forDriver(), 8, 4, 2))
}

func TestRowsThatAreContiguousInTheProgramMoveAsOne(t *testing.T) {
	r := newRig(t)
	var pitch uint64
	device, host := r.Get("cudaMallocPitch", &pitch, 100, 1000), r.Place(counting(100_000))
	assert.EqualValues(t, 512, pitch)
	r.Messages = 0
	r.Must("cudaMemcpy2D", device, pitch, host, 100, 100, 1000, hostToDevice)
	assert.Equal(t, 1, r.Messages)
	assert.Equal(t, counting(100_000)[99_900:], r.Download(device+999*pitch, 100))
}

func TestFills(t *testing.T) {
	const size = 1<<20 + 1000
	r := newRig(t)
	for _, address := range r.eachKind(size)[1:] {
		r.Must("cudaMemset", address, 0x1ff, size)
		r.Must("cuMemsetD32_v2", address+4, 0x04030201, size/4-2)
		r.Must("cuMemsetD2D16Async", address+2, 6, 0x0807, 2, 2, 0)
		want := slices.Concat([]byte{255, 255, 7, 8, 7, 8, 3, 4, 7, 8, 7, 8}, bytes.Repeat([]byte{1, 2, 3, 4}, size/4-4), []byte{255, 255, 255, 255})
		assert.True(t, bytes.Equal(want, r.Download(address, size)))
	}
	var pointer [4]uint64
	r.Must("cudaMalloc3D", &pointer, []uint64{3, 2, 2})
	assert.Equal(t, []uint64{512, 3, 2}, pointer[1:])
	r.Must("cudaMemset3D", pointer[:], 9, []uint64{2, 1, 2})
	assert.Equal(t, []uint32{0x909, 0, 0x909}, []uint32{r.word(pointer[0]), r.word(pointer[0] + 512), r.word(pointer[0] + 1024)})
}

func TestBatchOfCopies(t *testing.T) {
	r := newRig(t)
	device, host := r.Upload(make([]byte, 6)), r.Place([]byte("abcd"))
	r.Must("cudaMemcpyBatchAsync", []uint64{device, device + 3}, []uint64{host + 2, host}, []uint64{2, 3}, 2, 0, 0, 0, 0, r.Get("cudaStreamCreate"))
	assert.Equal(t, "cd\x00abc", string(r.Download(device, 6)))
}
