package cuda_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/hopsim/hopsim/internal/cuda/cudatest"
)

// Values of cudaLaunchAttributeID and cudaFuncAttribute.
const (
	cooperative, clusterDimension, launchCompletionEvent                   = 2, 4, 12
	maxDynamicShared, preferredCarveout, requiredClusterWidth, nonPortable = 8, 9, 11, 14
)

// attribute gives a cudaLaunchAttribute.
func attribute(id int, value any) []byte {
	return append(cudatest.Encode(id, value), make([]byte, 64)...)[:72]
}

// config gives the address of a cudaLaunchConfig_t or a CUlaunchConfig.
func (r *rig) config(grid, block dim3, sharedBytes int, attributes ...any) uint64 {
	return r.Struct(grid, block, sharedBytes, 0, r.Struct(attributes...), len(attributes))
}

func TestEachLaunchCallGivesTheKernelItsShape(t *testing.T) {
	r := newRig(t)
	shape, grid, block := r.kernel("shape"), dim3{2, 3, 1}, dim3{1, 2, 5}
	inPairs := r.config(grid, block, 100, attribute(clusterDimension, dim3{2, 1, 1}))
	for i, c := range []struct {
		cluster uint32
		launch  func(out uint64)
	}{
		{1, func(out uint64) { r.Must("cudaLaunchKernel", shape, grid, block, r.Arguments(out), 100, 0) }},
		{1, func(out uint64) { r.Must("cudaLaunchCooperativeKernel", shape, grid, block, r.Arguments(out), 100, 0) }},
		{1, func(out uint64) { r.Must("cuLaunchKernel", shape, 2, 3, 1, 1, 2, 5, 100, 0, r.Arguments(out), 0) }},
		{1, func(out uint64) {
			r.Must("cuLaunchCooperativeKernel", shape, 2, 3, 1, 1, 2, 5, 100, 0, r.Arguments(out))
		}},
		{2, func(out uint64) { r.Must("cudaLaunchKernelExC", inPairs, shape, r.Arguments(out)) }},
		{2, func(out uint64) {
			const bufferPointer, bufferSize = 1, 2
			r.Must("cuLaunchKernelEx", inPairs, shape, 0, []uint64{bufferSize, r.Struct(8), bufferPointer, r.Struct(out), 0})
		}},
	} {
		out := r.Upload(0, 0)
		c.launch(out)
		assert.Equal(t, cudatest.Encode([]uint32{3, 5, c.cluster, 100}), r.Download(out, 16), "case %d", i)
	}
}

func TestConfigurationsNestAndBelongToTheirThread(t *testing.T) {
	r := newRig(t)
	var grid, block dim3
	var shared, stream uint64
	r.Must("__cudaPushCallConfiguration", dim3{1, 2, 3}, dim3{4, 5, 6}, 7, 8)
	r.Must("__cudaPushCallConfiguration", one, one, 0, 0)
	r.Thread++
	r.returns(missingConfiguration, "__cudaPopCallConfiguration", &grid, &block, &shared, &stream)
	r.Thread--
	for range 2 {
		r.Must("__cudaPopCallConfiguration", &grid, &block, &shared, &stream)
	}
	assert.Equal(t, []any{dim3{1, 2, 3}, dim3{4, 5, 6}, uint64(7), uint64(8)}, []any{grid, block, shared, stream})
}

func TestRejectedLaunchesAreExplainedAndNotSticky(t *testing.T) {
	r := newRig(t)
	cluster := func(x, y, z uint32) []any { return []any{attribute(clusterDimension, dim3{x, y, z})} }
	for _, c := range []struct {
		kernel      string
		grid, block dim3
		sharedBytes int
		attributes  []any
		code        uint64
		reason      string
	}{
		{"staged", dim3{1, 0, 1}, one, 0, nil, invalidConfiguration, "grid.y is 0"},
		{"staged", dim3{1, 1, 65536}, one, 0, nil, invalidConfiguration, "grid.z is 65536; it must be 1 to 65535"},
		{"staged", dim3{1 << 31, 1, 1}, one, 0, nil, invalidConfiguration, "grid.x is 2147483648"},
		{"staged", one, dim3{1, 1, 65}, 0, nil, invalidConfiguration, "block.z is 65; it must be 1 to 64"},
		{"staged", one, dim3{33, 32, 1}, 0, nil, invalidConfiguration, "1056 threads"},
		{"staged", one, one, 32<<10 + 1, nil, invalidValue, "may have 32768"},
		{"staged", one, one, -1, nil, invalidValue, "may have 32768"},
		{"bounded", one, dim3{65, 1, 1}, 0, nil, invalidValue, "at most 64"},
		{"paired", dim3{3, 1, 1}, one, 0, nil, invalidClusterSize, "grid.x (3) must be a multiple of cluster.x (2)"},
		{"paired", dim3{4, 1, 1}, one, 0, cluster(4, 1, 1), invalidClusterSize, "the kernel requires (2,1,1)"},
		{"clustered", one, one, 0, nil, invalidClusterSize, "must be launched with a cluster shape"},
		{"clustered", dim3{2, 1, 1}, one, 0, cluster(2, 0, 0), invalidClusterSize, "each must be at least 1"},
		{"clustered", dim3{3, 3, 1}, one, 0, cluster(3, 3, 1), invalidClusterSize, "NonPortableClusterSizeAllowed"},
		{"clustered", dim3{32, 1, 1}, one, 0, cluster(32, 1, 1), invalidClusterSize, "limit of 16"},
		// An SM holds two CTAs of 1,024 threads.
		{"staged", dim3{265, 1, 1}, dim3{1024, 1, 1}, 0, []any{attribute(cooperative, 1)}, cooperativeLaunchTooLarge, "264 fit"},
		{"add", one, one, 0, nil, invalidValue, "given no arguments"},
	} {
		r.returns(c.code, "cudaLaunchKernelExC", r.config(c.grid, c.block, c.sharedBytes, c.attributes...), r.kernel(c.kernel), 0)
		r.noted(c.reason)
		r.returns(success, "cudaDeviceSynchronize")
		r.returns(c.code, "cudaGetLastError")
	}
	add := r.kernel("add")
	r.returns(invalidValue, "cuLaunchKernel", add, 0, 1, 1, 1, 1, 1, 0, 0, r.Arguments(0, 0), 0)
	r.returns(invalidValue, "cuLaunchKernel", add, 1, 1, 1, 1, 1, 1, 0, 0, r.Arguments(0, 0), []uint64{0})
	r.returns(invalidValue, "cudaLaunchKernel", add, one, one, []uint64{r.Upload(0), 5}, 0, 0)
	r.noted("must hold the host address of each")
	r.returns(invalidDeviceFunction, "cudaLaunchKernel", 0x1234, one, one, 0, 0, 0)
	r.returns(invalidHandle, "cuLaunchKernel", 0x1234, 1, 1, 1, 1, 1, 1, 0, 0, 0, 0)
	r.refuses("launch attribute 99", "cudaLaunchKernelExC", r.config(one, one, 0, attribute(99, 0)), add, 0)
	assert.Empty(t, r.observer.launches)
}

func TestAttributesLiftLimits(t *testing.T) {
	r := newRig(t)
	staged, clustered := r.kernel("staged"), r.kernel("clustered")
	const most = (227 - 16) << 10
	r.returns(invalidValue, "cudaFuncSetAttribute", staged, maxDynamicShared, most+1)
	r.returns(invalidValue, "cudaFuncSetAttribute", staged, preferredCarveout, 101)
	r.returns(invalidValue, "cuFuncSetAttribute", staged, 4, 32)
	r.returns(notPermitted, "cudaFuncSetAttribute", r.kernel("paired"), requiredClusterWidth, 4)
	r.Must("cudaFuncSetAttribute", staged, maxDynamicShared, most)
	r.Must("cudaLaunchKernel", staged, one, one, 0, most, 0)
	r.Must("cudaFuncSetAttribute", clustered, nonPortable, 1)
	event := r.Get("cudaEventCreate")
	r.Must("cudaLaunchKernelExC", r.config(dim3{4, 4, 1}, one, 0, attribute(clusterDimension, dim3{4, 4, 1}), attribute(launchCompletionEvent, event)), clustered, 0)
	r.Must("cudaEventElapsedTime", new(float32), event, event)
	assert.Len(t, r.observer.launches, 2)

	var a struct {
		Shared, Const, Local                                     int64
		MaxThreads, Registers, PTX, Binary, CacheMode, MaxShared int32
		_                                                        [96]byte
	}
	r.Must("cudaFuncGetAttributes", &a, staged)
	assert.Equal(t, []int32{16 << 10, 1024, 90, most}, []int32{int32(a.Shared), a.MaxThreads, a.Binary, a.MaxShared})
	assert.EqualValues(t, 64, r.Get("cuFuncGetAttribute", 0, r.kernel("bounded")))
}

func TestOccupancy(t *testing.T) {
	r := newRig(t)
	add, staged := r.kernel("add"), r.kernel("staged")
	// An SM has room for 32 CTAs, 64 warps and 228 KiB, of which each CTA takes 1 KiB more than its own.
	for _, c := range []struct {
		kernel                     uint64
		threads, sharedBytes, want int
	}{{add, 32, 0, 32}, {add, 97, 0, 16}, {add, 1025, 0, 0}, {staged, 32, 0, 13}, {staged, 32, 21 << 10, 6}, {staged, 32, 21<<10 + 1, 5}, {staged, 32, 33 << 10, 0}} {
		assert.EqualValues(t, c.want, r.Get("cudaOccupancyMaxActiveBlocksPerMultiprocessor", c.kernel, c.threads, c.sharedBytes), "%+v", c)
	}
	assert.EqualValues(t, 21<<10, r.Get("cudaOccupancyAvailableDynamicSMemPerBlock", staged, 6, 32))
	r.returns(invalidValue, "cudaOccupancyAvailableDynamicSMemPerBlock", new(uint64), staged, 6, 0)
	var grid, block int32
	r.Must("cuOccupancyMaxPotentialBlockSize", &grid, &block, add, 0, 0, 600)
	assert.Equal(t, []int32{4 * 132, 512}, []int32{grid, block})

	large := r.config(dim3{2, 1, 1}, dim3{1024, 1, 1}, 0)
	assert.EqualValues(t, 132, r.Get("cudaOccupancyMaxActiveClusters", r.kernel("paired"), large))
	r.returns(invalidClusterSize, "cudaOccupancyMaxActiveClusters", new(int32), add, large)
	assert.EqualValues(t, 8, r.Get("cudaOccupancyMaxPotentialClusterSize", add, large))
}
