package cuda

import (
	"cmp"
	"encoding/binary"
	"math"

	"github.com/hopsim/hopsim/sm90"
)

// attribute is a cudaDeviceAttr or a CUdevice_attribute, which are numbered alike.
type attribute int32

const (
	maxThreadsPerBlock               attribute = 1
	maxBlockDimX                     attribute = 2
	maxBlockDimY                     attribute = 3
	maxBlockDimZ                     attribute = 4
	maxGridDimX                      attribute = 5
	maxGridDimY                      attribute = 6
	maxGridDimZ                      attribute = 7
	maxSharedMemoryPerBlock          attribute = 8
	totalConstantMemory              attribute = 9
	warpSize                         attribute = 10
	maxPitch                         attribute = 11
	maxRegistersPerBlock             attribute = 12
	clockRate                        attribute = 13
	textureAlignment                 attribute = 14
	gpuOverlap                       attribute = 15
	multiprocessorCount              attribute = 16
	canMapHostMemory                 attribute = 19
	surfaceAlignment                 attribute = 30
	concurrentKernels                attribute = 31
	eccEnabled                       attribute = 32
	memoryClockRate                  attribute = 36
	globalMemoryBusWidth             attribute = 37
	l2CacheSize                      attribute = 38
	maxThreadsPerMultiprocessor      attribute = 39
	asyncEngineCount                 attribute = 40
	unifiedAddressing                attribute = 41
	texturePitchAlignment            attribute = 51
	computeCapabilityMajor           attribute = 75
	computeCapabilityMinor           attribute = 76
	streamPrioritiesSupported        attribute = 78
	globalL1CacheSupported           attribute = 79
	localL1CacheSupported            attribute = 80
	maxSharedMemoryPerMultiprocessor attribute = 81
	maxRegistersPerMultiprocessor    attribute = 82
	managedMemory                    attribute = 83
	singleToDoublePerfRatio          attribute = 87
	concurrentManagedAccess          attribute = 89
	computePreemptionSupported       attribute = 90
	canUseHostPointerForRegistered   attribute = 91
	cooperativeLaunch                attribute = 95
	maxSharedMemoryPerBlockOptin     attribute = 97
	hostRegisterSupported            attribute = 99
	maxBlocksPerMultiprocessor       attribute = 106
	maxPersistingL2CacheSize         attribute = 108
	maxAccessPolicyWindowSize        attribute = 109
	reservedSharedMemoryPerBlock     attribute = 111
	memoryPoolsSupported             attribute = 115
	clusterLaunch                    attribute = 120
	memSyncDomainCount               attribute = 126
	tensorMapAccessSupported         attribute = 127
	lastAttribute                    attribute = 148

	// absent is no attribute, and reads as 0.
	absent attribute = 0
)

const (
	// portableSharedBytes is what a CTA may have without opting in to more.
	portableSharedBytes = 48 << 10
	hbmChannelBits      = 64
)

// attributes gives those that are not 0. What hopsim does not model, such as textures, is reported as absent.
// The limits are those of compute capability 9.0 in the CUDA C++ Programming Guide.
func (p *Process) attributes() map[attribute]int {
	g := p.preset
	busBits, l2Bytes := g.HBMChannels*hbmChannelBits, int(g.L2MiB*(1<<20))
	return map[attribute]int{
		maxThreadsPerBlock: sm90.MaxThreads, maxBlockDimX: 1024, maxBlockDimY: 1024, maxBlockDimZ: 64,
		maxGridDimX: math.MaxInt32, maxGridDimY: 65535, maxGridDimZ: 65535,
		warpSize: sm90.WarpSize, maxThreadsPerMultiprocessor: 2048, maxBlocksPerMultiprocessor: 32,
		maxRegistersPerBlock: 64 << 10, maxRegistersPerMultiprocessor: 64 << 10,
		maxSharedMemoryPerBlock: portableSharedBytes, maxSharedMemoryPerBlockOptin: sm90.MaxSharedBytes,
		maxSharedMemoryPerMultiprocessor: sm90.MaxSharedBytes + sm90.SharedBase, reservedSharedMemoryPerBlock: sm90.SharedBase,
		totalConstantMemory: 64 << 10, maxPitch: math.MaxInt32, textureAlignment: 512, texturePitchAlignment: 32, surfaceAlignment: 512,
		computeCapabilityMajor: 9, computeCapabilityMinor: 0, singleToDoublePerfRatio: 2,

		multiprocessorCount: g.SMs(), clockRate: int(g.ClockMHz * 1000), l2CacheSize: l2Bytes,
		// In kHz, such that the peak is twice the clock times the bus width, as programs work it out.
		memoryClockRate: int(math.Round(g.HBMPeakGBps * 1e6 * 8 / 2 / busBits)), globalMemoryBusWidth: int(busBits),
		maxPersistingL2CacheSize: l2Bytes / 8 * 5, maxAccessPolicyWindowSize: 128 << 20,

		gpuOverlap: 1, asyncEngineCount: 3, concurrentKernels: 1, streamPrioritiesSupported: 1, computePreemptionSupported: 1,
		eccEnabled: 1, globalL1CacheSupported: 1, localL1CacheSupported: 1, memSyncDomainCount: 4,
		unifiedAddressing: 1, managedMemory: 1, concurrentManagedAccess: 1, memoryPoolsSupported: 1,
		canMapHostMemory: 1, hostRegisterSupported: 1, canUseHostPointerForRegistered: 1,
		cooperativeLaunch: 1, clusterLaunch: 1, tensorMapAccessSupported: 1,
	}
}

func (p *Process) getDeviceAttribute(out uint64, a attribute, device int32) error {
	if a < 1 || a > lastAttribute {
		return invalidValue
	}
	return cmp.Or(checkDevice(device), p.put32(out, p.attributes()[a]))
}

// properties lays out a cudaDeviceProp, field by field.
type properties struct {
	bytes  []byte
	values map[attribute]int
	// old is set for CUDA 12, which has fields that 13 dropped.
	old bool
}

func (s *properties) ints(attributes ...attribute) {
	for _, a := range attributes {
		s.bytes = binary.LittleEndian.AppendUint32(s.bytes, uint32(s.values[a]))
	}
}

func (s *properties) oldInts(attributes ...attribute) {
	if s.old {
		s.ints(attributes...)
	}
}

func (s *properties) size(value int) {
	s.padTo((len(s.bytes) + 7) / 8 * 8)
	s.bytes = binary.LittleEndian.AppendUint64(s.bytes, uint64(value))
}

func (s *properties) zeroInts(n int) { s.padTo(len(s.bytes) + 4*n) }

func (s *properties) padTo(bytes int) { s.bytes = append(s.bytes, make([]byte, bytes-len(s.bytes))...) }

func (p *Process) getDeviceProperties(out uint64, device int32) error {
	if err := checkDevice(device); err != nil {
		return err
	}
	const nameBytes, textureAndSurfaceLimits = 256, 39
	name, v := p.deviceName(), p.attributes()
	s := properties{bytes: []byte(name[:min(len(name), nameBytes-1)]), values: v, old: p.call.Runtime == 12}
	s.padTo(nameBytes)
	s.bytes = append(s.bytes, uuid...)
	s.zeroInts(3) // luid, luidDeviceNodeMask
	s.size(int(p.totalBytes()))
	s.size(v[maxSharedMemoryPerBlock])
	s.ints(maxRegistersPerBlock, warpSize)
	s.size(v[maxPitch])
	s.ints(maxThreadsPerBlock, maxBlockDimX, maxBlockDimY, maxBlockDimZ, maxGridDimX, maxGridDimY, maxGridDimZ)
	s.oldInts(clockRate)
	s.size(v[totalConstantMemory])
	s.ints(computeCapabilityMajor, computeCapabilityMinor)
	s.size(v[textureAlignment])
	s.size(v[texturePitchAlignment])
	s.oldInts(gpuOverlap)
	s.ints(multiprocessorCount)
	s.oldInts(absent)                // kernelExecTimeoutEnabled
	s.ints(absent, canMapHostMemory) // integrated
	s.oldInts(absent, absent)        // computeMode, maxTexture1DLinear
	s.zeroInts(textureAndSurfaceLimits)
	s.size(v[surfaceAlignment])
	s.ints(concurrentKernels, eccEnabled)
	s.zeroInts(4) // the PCI address, tccDriver
	s.ints(asyncEngineCount, unifiedAddressing)
	s.oldInts(memoryClockRate)
	s.ints(globalMemoryBusWidth, l2CacheSize, maxPersistingL2CacheSize, maxThreadsPerMultiprocessor)
	s.ints(streamPrioritiesSupported, globalL1CacheSupported, localL1CacheSupported)
	s.size(v[maxSharedMemoryPerMultiprocessor])
	s.ints(maxRegistersPerMultiprocessor, managedMemory)
	s.zeroInts(3) // isMultiGpuBoard, multiGpuBoardGroupID, hostNativeAtomicSupported
	s.oldInts(singleToDoublePerfRatio)
	s.zeroInts(1) // pageableMemoryAccess
	s.ints(concurrentManagedAccess, computePreemptionSupported, canUseHostPointerForRegistered, cooperativeLaunch)
	s.oldInts(absent) // cooperativeMultiDeviceLaunch
	s.size(v[maxSharedMemoryPerBlockOptin])
	s.zeroInts(2) // pageableMemoryAccessUsesHostPageTables, directManagedMemAccessFromHost
	s.ints(maxBlocksPerMultiprocessor, maxAccessPolicyWindowSize)
	s.size(v[reservedSharedMemoryPerBlock])
	if s.old && p.call.Name == "cudaGetDeviceProperties" {
		return p.writeHost(out, s.bytes) // CUDA 12 keeps this name for the struct of CUDA 11, which ends here.
	}
	s.ints(hostRegisterSupported)
	s.zeroInts(3) // sparse arrays, read-only registration, semaphores
	s.ints(memoryPoolsSupported)
	s.zeroInts(6) // GPUDirect, pool handles, deferred mapping, IPC events
	s.ints(clusterLaunch)
	s.zeroInts(64) // unifiedFunctionPointers, and what is reserved
	return p.writeHost(out, s.bytes)
}
