// Memory that the host shares with kernels, variables, and copies of two and three dimensions.
#include <vector>

__managed__ int tally[2] = {5, 6};
__constant__ int gains[4] = {1, 2, 3, 4};
__device__ int launches = 100;
__device__ int* launches_address = &launches;

__global__ void use_variables(int index) {
  tally[0] += gains[index];
  ++*launches_address;
}

static cudaMemoryType type_of(const void* p) {
  cudaPointerAttributes a;
  OK(cudaPointerGetAttributes(&a, p));
  return a.type;
}

static void check_host_memory() {
  const int n = 40000;  // more than two of the simulator's pages
  // Two ranges that lie end to end, and start at no round address.
  std::vector<int> own(2 * n + 1);
  int *pinned, *first = &own[1], *second = first + n, *mapped;
  int* unified = managed<int>(n);
  OK(cudaHostAlloc(&pinned, n * sizeof(int), cudaHostAllocMapped));
  OK(cudaHostRegister(first, n * sizeof(int), cudaHostRegisterDefault));
  OK(cudaHostRegister(second, n * sizeof(int), cudaHostRegisterDefault));
  CHECK(type_of(unified) == cudaMemoryTypeManaged && type_of(pinned) == cudaMemoryTypeHost);
  CHECK(type_of(second) == cudaMemoryTypeHost && type_of(&mapped) == cudaMemoryTypeUnregistered);
  for (int* p : {unified, pinned, first, second}) {
    mapped = p;
    if (p != unified) OK(cudaHostGetDevicePointer(&mapped, p, 0));
    for (int i = 0; i < n; i++) p[i] = i;
    for (int round = 0; round < 2; round++) {
      add<<<(n + 255) / 256, 256>>>(mapped, n, 3);
      OK(cudaDeviceSynchronize());
      p[n - 1] *= 2;
    }
    CHECK(p[0] == 6 && p[n / 2] == n / 2 + 6 && p[n - 1] == ((n - 1 + 3) * 2 + 3) * 2);
  }
  OK(cudaHostUnregister(first));
  CHECK(type_of(first) == cudaMemoryTypeUnregistered && type_of(second) == cudaMemoryTypeHost);
  OK(cudaHostUnregister(second));
  OK(cudaFreeHost(pinned));
  OK(cudaFree(unified));
}

static void check_symbols() {
  int nine = 9, count = 0;
  size_t bytes = 0;
  void* address;
  EQUAL(tally[1], 6);
  tally[0] += 10;
  use_variables<<<1, 1>>>(3);
  OK(cudaMemcpyToSymbol(gains, &nine, sizeof nine, 3 * sizeof(int)));
  use_variables<<<1, 1>>>(3);
  OK(cudaMemcpyFromSymbol(&count, launches, sizeof count));
  CHECK(count == 102 && tally[0] == 5 + 10 + 4 + 9);
  OK(cudaMemcpyFromSymbol(&count, tally, sizeof count));
  EQUAL(count, 28);
  OK(cudaGetSymbolSize(&bytes, gains));
  OK(cudaGetSymbolAddress(&address, launches));
  OK(cudaMemcpy(&count, address, sizeof count, cudaMemcpyDefault));
  CHECK(bytes == 16 && count == 102);
}

static void check_pitched_copies() {
  char in[4][5][6], out[4][5][6] = {};
  for (size_t i = 0; i < sizeof in; i++) (&in[0][0][0])[i] = i;
  cudaPitchedPtr volume;
  OK(cudaMalloc3D(&volume, make_cudaExtent(6, 5, 4)));
  OK(cudaMemset3D(volume, 0x7f, make_cudaExtent(6, 5, 4)));
  cudaMemcpy3DParms up = {};
  up.srcPtr = make_cudaPitchedPtr(in, 6, 6, 5), up.srcPos = make_cudaPos(2, 1, 1);
  up.dstPtr = volume, up.dstPos = make_cudaPos(1, 2, 0);
  up.extent = make_cudaExtent(3, 2, 3), up.kind = cudaMemcpyHostToDevice;
  OK(cudaMemcpy3D(&up));
  CUDA_MEMCPY3D down = {};
  down.srcMemoryType = CU_MEMORYTYPE_DEVICE, down.srcDevice = (CUdeviceptr)volume.ptr, down.srcPitch = volume.pitch, down.srcHeight = 5;
  down.dstMemoryType = CU_MEMORYTYPE_HOST, down.dstHost = out, down.dstPitch = 6, down.dstHeight = 5;
  down.WidthInBytes = 6, down.Height = 5, down.Depth = 4;
  OK(cuMemcpy3D(&down));
  for (int z = 0; z < 4; z++) {
    for (int y = 0; y < 5; y++) {
      for (int x = 0; x < 6; x++) EQUAL(out[z][y][x], z < 3 && y >= 2 && y < 4 && x >= 1 && x < 4 ? in[z + 1][y - 1][x + 1] : 0x7f);
    }
  }

  char* plane;
  size_t pitch;
  OK(cudaMallocPitch(&plane, &pitch, 6, 5));
  OK(cudaMemcpy2DAsync(plane, pitch, in[2], 6, 6, 5, cudaMemcpyHostToDevice));
  OK(cudaMemset2D(plane + pitch + 1, pitch, -1, 2, 2));
  CUDA_MEMCPY2D part = {};
  part.srcMemoryType = CU_MEMORYTYPE_DEVICE, part.srcDevice = (CUdeviceptr)plane, part.srcPitch = pitch, part.srcXInBytes = 2, part.srcY = 2;
  part.dstMemoryType = CU_MEMORYTYPE_HOST, part.dstHost = out, part.dstPitch = 6, part.dstY = 1;
  part.WidthInBytes = 2, part.Height = 2;
  OK(cuMemcpy2D(&part));
  CHECK(out[0][1][0] == -1 && out[0][1][1] == in[2][2][3] && out[0][2][0] == in[2][3][2] && out[0][1][2] == 0x7f);
}

// A reset frees all memory, and gives variables their first values again.
static void check_reset() {
  int count = 0;
  size_t before, after, total;
  void* old;
  OK(cudaMalloc(&old, 1 << 30));
  OK(cudaMemGetInfo(&before, &total));
  OK(cudaDeviceReset());
  OK(cudaMemGetInfo(&after, &total));
  CHECK(after >= before + (1 << 30) && type_of(old) == cudaMemoryTypeUnregistered);
  for (int i = 0; i < 40; i++) *managed<int>(1) = -1;
  use_variables<<<1, 1>>>(3);
  OK(cudaMemcpyFromSymbol(&count, launches, sizeof count));
  CHECK(count == 101 && tally[0] == 5 + 4);
}
