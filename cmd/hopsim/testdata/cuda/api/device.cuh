// Properties against attributes, and occupancy against NVIDIA's calculator.
#include <cuda_occupancy.h>

#include <cstring>

static int attribute(cudaDeviceAttr a) {
  int from_runtime = -1, from_driver = -2;
  OK(cudaDeviceGetAttribute(&from_runtime, a, 0));
  OK(cuDeviceGetAttribute(&from_driver, (CUdevice_attribute)a, 0));
  EQUAL(from_runtime, from_driver);
  return from_runtime;
}

static void check_properties() {
  struct {
    cudaDeviceProp p;
    int after;
  } guarded;
  memset(&guarded, 0x55, sizeof guarded);
  cudaDeviceProp& p = guarded.p;
  OK(cuInit(0));
  OK(cudaGetDeviceProperties(&p, 0));
  EQUAL(guarded.after, 0x55555555);
  EQUAL(p.reserved[sizeof p.reserved / sizeof(int) - 1], 0);

#define SAME(field, name) EQUAL(p.field, attribute(cudaDevAttr##name));
#define SAME2(field, a, b) SAME(field[0], a) SAME(field[1], b)
#define SAME3(field, a, b, c) SAME2(field, a, b) SAME(field[2], c)
  SAME(sharedMemPerBlock, MaxSharedMemoryPerBlock) SAME(regsPerBlock, MaxRegistersPerBlock) SAME(warpSize, WarpSize)
  SAME(memPitch, MaxPitch) SAME(maxThreadsPerBlock, MaxThreadsPerBlock) SAME(totalConstMem, TotalConstantMemory)
  SAME3(maxThreadsDim, MaxBlockDimX, MaxBlockDimY, MaxBlockDimZ) SAME3(maxGridSize, MaxGridDimX, MaxGridDimY, MaxGridDimZ)
  SAME(major, ComputeCapabilityMajor) SAME(minor, ComputeCapabilityMinor) SAME(multiProcessorCount, MultiProcessorCount)
  SAME(textureAlignment, TextureAlignment) SAME(texturePitchAlignment, TexturePitchAlignment)
  SAME(surfaceAlignment, SurfaceAlignment) SAME(integrated, Integrated) SAME(canMapHostMemory, CanMapHostMemory)
  SAME(maxTexture1D, MaxTexture1DWidth) SAME(maxTexture1DMipmap, MaxTexture1DMipmappedWidth)
  SAME2(maxTexture2D, MaxTexture2DWidth, MaxTexture2DHeight)
  SAME2(maxTexture2DMipmap, MaxTexture2DMipmappedWidth, MaxTexture2DMipmappedHeight)
  SAME3(maxTexture2DLinear, MaxTexture2DLinearWidth, MaxTexture2DLinearHeight, MaxTexture2DLinearPitch)
  SAME2(maxTexture2DGather, MaxTexture2DGatherWidth, MaxTexture2DGatherHeight)
  SAME3(maxTexture3D, MaxTexture3DWidth, MaxTexture3DHeight, MaxTexture3DDepth)
  SAME3(maxTexture3DAlt, MaxTexture3DWidthAlt, MaxTexture3DHeightAlt, MaxTexture3DDepthAlt)
  SAME(maxTextureCubemap, MaxTextureCubemapWidth) SAME2(maxTexture1DLayered, MaxTexture1DLayeredWidth, MaxTexture1DLayeredLayers)
  SAME3(maxTexture2DLayered, MaxTexture2DLayeredWidth, MaxTexture2DLayeredHeight, MaxTexture2DLayeredLayers)
  SAME2(maxTextureCubemapLayered, MaxTextureCubemapLayeredWidth, MaxTextureCubemapLayeredLayers)
  SAME(maxSurface1D, MaxSurface1DWidth) SAME2(maxSurface2D, MaxSurface2DWidth, MaxSurface2DHeight)
  SAME3(maxSurface3D, MaxSurface3DWidth, MaxSurface3DHeight, MaxSurface3DDepth)
  SAME2(maxSurface1DLayered, MaxSurface1DLayeredWidth, MaxSurface1DLayeredLayers)
  SAME3(maxSurface2DLayered, MaxSurface2DLayeredWidth, MaxSurface2DLayeredHeight, MaxSurface2DLayeredLayers)
  SAME(maxSurfaceCubemap, MaxSurfaceCubemapWidth)
  SAME2(maxSurfaceCubemapLayered, MaxSurfaceCubemapLayeredWidth, MaxSurfaceCubemapLayeredLayers)
  SAME(concurrentKernels, ConcurrentKernels) SAME(ECCEnabled, EccEnabled) SAME(tccDriver, TccDriver)
  SAME(pciBusID, PciBusId) SAME(pciDeviceID, PciDeviceId) SAME(pciDomainID, PciDomainId)
  SAME(asyncEngineCount, AsyncEngineCount) SAME(unifiedAddressing, UnifiedAddressing)
  SAME(memoryBusWidth, GlobalMemoryBusWidth) SAME(l2CacheSize, L2CacheSize) SAME(persistingL2CacheMaxSize, MaxPersistingL2CacheSize)
  SAME(maxThreadsPerMultiProcessor, MaxThreadsPerMultiProcessor) SAME(streamPrioritiesSupported, StreamPrioritiesSupported)
  SAME(globalL1CacheSupported, GlobalL1CacheSupported) SAME(localL1CacheSupported, LocalL1CacheSupported)
  SAME(sharedMemPerMultiprocessor, MaxSharedMemoryPerMultiprocessor) SAME(regsPerMultiprocessor, MaxRegistersPerMultiprocessor)
  SAME(managedMemory, ManagedMemory) SAME(isMultiGpuBoard, IsMultiGpuBoard) SAME(multiGpuBoardGroupID, MultiGpuBoardGroupID)
  SAME(hostNativeAtomicSupported, HostNativeAtomicSupported) SAME(pageableMemoryAccess, PageableMemoryAccess)
  SAME(concurrentManagedAccess, ConcurrentManagedAccess) SAME(computePreemptionSupported, ComputePreemptionSupported)
  SAME(canUseHostPointerForRegisteredMem, CanUseHostPointerForRegisteredMem) SAME(cooperativeLaunch, CooperativeLaunch)
  SAME(sharedMemPerBlockOptin, MaxSharedMemoryPerBlockOptin)
  SAME(pageableMemoryAccessUsesHostPageTables, PageableMemoryAccessUsesHostPageTables)
  SAME(directManagedMemAccessFromHost, DirectManagedMemAccessFromHost) SAME(maxBlocksPerMultiProcessor, MaxBlocksPerMultiprocessor)
  SAME(accessPolicyMaxWindowSize, MaxAccessPolicyWindowSize) SAME(reservedSharedMemPerBlock, ReservedSharedMemoryPerBlock)
  SAME(hostRegisterSupported, HostRegisterSupported) SAME(sparseCudaArraySupported, SparseCudaArraySupported)
  SAME(hostRegisterReadOnlySupported, HostRegisterReadOnlySupported)
  SAME(timelineSemaphoreInteropSupported, TimelineSemaphoreInteropSupported) SAME(memoryPoolsSupported, MemoryPoolsSupported)
  SAME(gpuDirectRDMASupported, GPUDirectRDMASupported) SAME(gpuDirectRDMAFlushWritesOptions, GPUDirectRDMAFlushWritesOptions)
  SAME(gpuDirectRDMAWritesOrdering, GPUDirectRDMAWritesOrdering) SAME(memoryPoolSupportedHandleTypes, MemoryPoolSupportedHandleTypes)
  SAME(deferredMappingCudaArraySupported, DeferredMappingCudaArraySupported) SAME(ipcEventSupported, IpcEventSupport)
  SAME(clusterLaunch, ClusterLaunch)
  EQUAL(p.unifiedFunctionPointers, attribute((cudaDeviceAttr)CU_DEVICE_ATTRIBUTE_UNIFIED_FUNCTION_POINTERS));
#if CUDART_VERSION < 13000
  SAME(clockRate, ClockRate) SAME(memoryClockRate, MemoryClockRate) SAME(deviceOverlap, GpuOverlap)
  SAME(kernelExecTimeoutEnabled, KernelExecTimeout) SAME(computeMode, ComputeMode) SAME(maxTexture1DLinear, MaxTexture1DLinearWidth)
  SAME(singleToDoublePrecisionPerfRatio, SingleToDoublePrecisionPerfRatio) SAME(cooperativeMultiDeviceLaunch, CooperativeMultiDeviceLaunch)
#else
  SAME(deviceNumaConfig, NumaConfig) SAME(deviceNumaId, NumaId) SAME(mpsEnabled, MpsEnabled) SAME(hostNumaId, HostNumaId)
  SAME(gpuPciDeviceID, GpuPciDeviceId) SAME(gpuPciSubsystemID, GpuPciSubsystemId)
  SAME(hostNumaMultinodeIpcSupported, HostNumaMultinodeIpcSupported)
#endif

  // The limits of compute capability 9.0 in the CUDA C++ Programming Guide, and the H100 SXM's data sheet.
  CHECK(p.major == 9 && p.minor == 0 && p.multiProcessorCount == 132 && p.l2CacheSize == 50 << 20 && p.memoryBusWidth == 5120);
  CHECK(p.sharedMemPerBlock == 48 << 10 && p.sharedMemPerBlockOptin == 227 << 10 && p.sharedMemPerMultiprocessor == 228 << 10);
  CHECK(p.maxThreadsPerMultiProcessor == 2048 && p.maxBlocksPerMultiProcessor == 32 && p.regsPerMultiprocessor == 65536);
  EQUAL(2e3 * attribute(cudaDevAttrMemoryClockRate) * p.memoryBusWidth / 8 / 1e10 + 0.5, 335);

  char name[256];
  CUuuid uuid;
  size_t total, free_bytes;
  int version;
  OK(cuDeviceGetName(name, sizeof name, 0));
  OK(cuDeviceGetUuid(&uuid, 0));
  OK(cudaMemGetInfo(&free_bytes, &total));
  OK(cudaRuntimeGetVersion(&version));
  CHECK(!strcmp(name, p.name) && strstr(name, "H100") && !memcmp(&uuid, &p.uuid, sizeof uuid) && total == p.totalGlobalMem);
  EQUAL(version / 1000, CUDART_VERSION / 1000);
}

// It keeps many values alive, so that registers limit its occupancy.
extern "C" __global__ void hungry(float* values, int rounds) {
  __shared__ float staged[1000];
  float v[72];
#pragma unroll
  for (int i = 0; i < 72; i++) v[i] = values[i];
  for (int round = 0; round < rounds; round++) {
#pragma unroll
    for (int i = 0; i < 72; i++) v[i] = v[i] * v[(i + 1) % 72] + 1;
  }
#pragma unroll
  for (int i = 0; i < 72; i++) staged[(threadIdx.x + i) % 1000] += v[i];
  values[threadIdx.x] = staged[rounds];
}

template <class Kernel>
static void compare_occupancy(Kernel kernel, const cudaDeviceProp& properties) {
  cudaFuncAttributes a;
  OK(cudaFuncGetAttributes(&a, kernel));
  OK(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, properties.sharedMemPerBlockOptin - a.sharedSizeBytes));
  OK(cudaFuncGetAttributes(&a, kernel));
  cudaOccDeviceProp device(properties);
  cudaOccFuncAttributes function(a);
  cudaOccDeviceState state;
  for (size_t shared : {0, 1, 6272, 6273, 40000, 115712, 115713, 228000}) {
    for (int threads : {1, 32, 33, 96, 128, 200, 256, 384, 640, 800, 1024}) {
      cudaOccResult want;
      int got = -1;
      OK(cudaOccMaxActiveBlocksPerMultiprocessor(&want, &device, &function, &state, threads, shared));
      OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&got, kernel, threads, shared));
      if (got != want.activeBlocksPerMultiprocessor) printf("%d threads, %zu bytes: ", threads, shared);
      EQUAL(got, want.activeBlocksPerMultiprocessor);
    }
    int grid[2], block[2];
    CUfunction handle;
    OK(cudaGetFuncBySymbol(&handle, (const void*)kernel));
    OK(cudaOccMaxPotentialOccupancyBlockSize(&grid[0], &block[0], &device, &function, &state, shared));
    OK(cuOccupancyMaxPotentialBlockSize(&grid[1], &block[1], handle, nullptr, shared, 0));
    EQUAL(grid[1], grid[0]);
    EQUAL(block[1], block[0]);
  }
  for (int ctas : {1, 2, 3, 4}) {
    size_t bytes = 0;
    int at = 0, past = 0;
    OK(cudaOccupancyAvailableDynamicSMemPerBlock(&bytes, kernel, ctas, 64));
    OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&at, kernel, 64, bytes));
    OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&past, kernel, 64, bytes + 1));
    CHECK(at == ctas && past < ctas);
  }
}

static void check_occupancy() {
  cudaDeviceProp properties;
  OK(cudaGetDeviceProperties(&properties, 0));
  compare_occupancy(add, properties);
  compare_occupancy(hungry, properties);
  // The test compares this line with what cuobjdump says.
  cudaFuncAttributes a;
  OK(cudaFuncGetAttributes(&a, hungry));
  printf("REG:%d STACK:%zu\n", a.numRegs, a.localSizeBytes);
  CHECK(a.sharedSizeBytes == 4000 && a.ptxVersion == 90 && a.binaryVersion == 90);
}
