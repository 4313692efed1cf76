package cuda_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestStreams(t *testing.T) {
	r := newRig(t)
	const nonBlocking, perThread = 1, 2
	var least, greatest, priority, flags int32
	r.Must("cudaDeviceGetStreamPriorityRange", &least, &greatest)
	stream := r.Get("cudaStreamCreateWithPriority", nonBlocking, -100)
	r.Must("cudaStreamGetPriority", stream, &priority)
	r.Must("cuStreamGetFlags", stream, &flags)
	assert.Less(t, greatest, least)
	assert.Equal(t, []int32{greatest, nonBlocking}, []int32{priority, flags})
	r.returns(invalidValue, "cudaStreamCreateWithFlags", new(uint64), 2)

	status := int32(-1)
	r.Must("cudaStreamGetCaptureInfo_v2", stream, &status, 0, 0, 0, 0)
	assert.Zero(t, status)
	mode := int32(2)
	r.Must("cudaThreadExchangeStreamCaptureMode", &mode)
	assert.Zero(t, mode)
	r.Must("cudaThreadExchangeStreamCaptureMode", &mode)
	assert.EqualValues(t, 2, mode)

	r.returns(success, "cudaStreamQuery", perThread)
	r.returns(success, "cudaStreamDestroy", stream)
	r.returns(invalidHandle, "cudaStreamDestroy", stream)
	r.returns(invalidHandle, "cudaStreamSynchronize", stream)
	r.returns(invalidHandle, "cudaLaunchKernel", r.kernel("bounded"), one, one, 0, 0, stream)
}

func TestEventErrors(t *testing.T) {
	r := newRig(t)
	const disableTiming, interprocess = 2, 4
	recorded, fresh, untimed := r.Get("cudaEventCreate"), r.Get("cudaEventCreate"), r.Get("cudaEventCreateWithFlags", disableTiming)
	r.Must("cudaEventRecord", recorded, 0)
	r.Must("cudaEventRecord", untimed, 0)
	r.returns(success, "cudaEventQuery", fresh)
	r.returns(success, "cudaStreamWaitEvent", 0, untimed, 0)
	r.returns(invalidHandle, "cudaEventElapsedTime", new(float32), recorded, fresh)
	r.returns(invalidHandle, "cudaEventElapsedTime", new(float32), recorded, untimed)
	r.returns(invalidValue, "cudaEventElapsedTime", 0, recorded, recorded)
	r.returns(invalidValue, "cudaEventCreateWithFlags", new(uint64), interprocess)
	r.returns(invalidValue, "cudaEventCreateWithFlags", new(uint64), 8)
	r.Must("cudaEventDestroy", recorded)
	r.returns(invalidHandle, "cudaEventRecord", recorded, 0)
}

// microseconds gives the time between events on either side of some work.
func (r *rig) microseconds(work func()) float32 {
	start, stop := r.Get("cudaEventCreate"), r.Get("cudaEventCreate")
	r.Must("cudaEventRecord", start, 0)
	work()
	r.Must("cudaEventRecord", stop, 0)
	var ms float32
	r.Must("cudaEventElapsedTime", &ms, start, stop)
	return 1000 * ms
}

func TestEventsMeasureSimulatedTime(t *testing.T) {
	r := newRig(t)
	idle := r.microseconds(func() {})
	assert.InDelta(t, 2.5, idle, 1)
	assert.InDelta(t, 101, r.microseconds(func() { r.Launch(r.kernel("nap"), 1) })-idle, 1)

	// An empty kernel takes as long as its launch, which is about 2 microseconds.
	assert.InDelta(t, 200, r.microseconds(func() {
		for range 100 {
			r.Launch(r.kernel("bounded"), 1)
		}
	}), 20)

	// HBM3 gives somewhat less than 3.35 TB/s, and PCIe 5.0 somewhat less than 63 GB/s.
	const bytes = 1 << 30
	device, host := r.Get("cudaMalloc", bytes), r.Place(make([]byte, 2<<20))
	assert.InDelta(t, 3.1e6, bytes/r.microseconds(func() { r.Must("cudaMemsetAsync", device, 1, bytes, 0) }), 0.25e6)
	assert.InDelta(t, 55e3, 2<<20/(r.microseconds(func() { r.Must("cudaMemcpy", device, host, 2<<20, hostToDevice) })-idle), 8e3)
}

func TestCallbacks(t *testing.T) {
	r := newRig(t)
	const function, data = 0x4000, 77
	stream := r.Get("cudaStreamCreate")
	r.Launch(r.kernel("greet"), 1)
	r.Must("cudaLaunchHostFunc", stream, function, data)
	assert.Equal(t, []uint64{function, data}, []uint64{r.Reply.Callback, r.Reply.CallbackArgs[0]})
	assert.Equal(t, "hi\n", r.Program.Output)
	r.returns(invalidValue, "cudaLaunchHostFunc", stream, 0, data)

	// After a fault a host function is not called, and a stream's callback is told.
	r.Launch(r.kernel("stop"), 1)
	r.Must("cudaLaunchHostFunc", stream, function, data)
	assert.Zero(t, r.Reply.Callback)
	r.Must("cudaStreamAddCallback", stream, function, data, 0)
	assert.Equal(t, [3]uint64{stream, launchFailure, data}, r.Reply.CallbackArgs)
}

func TestOutputAppearsAtTheNextLaunchOrWait(t *testing.T) {
	r := newRig(t)
	r.Launch(r.kernel("greet"), 1)
	r.Must("cudaGetLastError")
	assert.Empty(t, r.Program.Output)
	r.Launch(r.kernel("greet"), 2)
	assert.Equal(t, "hi\n", r.Program.Output)
	r.Must("cudaDeviceSynchronize")
	assert.Equal(t, "hi\nhi\nhi\n", r.Program.Output)
}

func TestAHangThatOverlapCouldEndIsQualified(t *testing.T) {
	r := newRig(t)
	r.Launch(r.kernel("await"), 1, r.Upload(0))
	assert.Empty(t, r.observer.notes)
	r = newRig(t)
	r.Launch(r.kernel("await"), 1, r.Get("cudaMallocManaged", 4, attachGlobal))
	r.noted("a kernel that waits for the host")
}
