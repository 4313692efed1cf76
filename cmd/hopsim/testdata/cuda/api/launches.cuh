// Each way to launch, the launches that CUDA rejects, and events.
#include <cooperative_groups.h>

namespace cg = cooperative_groups;

// Each CTA reads what the next one wrote.
__global__ void rotate_grid(int* values) {
  values[blockIdx.x] = blockIdx.x;
  cg::this_grid().sync();
  values[gridDim.x + blockIdx.x] = values[(blockIdx.x + 1) % gridDim.x];
}

__device__ void rotate_in_cluster(int* values) {
  __shared__ int mine;
  cg::cluster_group cluster = cg::this_cluster();
  mine = blockIdx.x;
  cluster.sync();
  values[blockIdx.x] = *cluster.map_shared_rank(&mine, (cluster.block_rank() + 1) % cluster.num_blocks());
  cluster.sync();
}

__global__ void rotate_cluster(int* values) { rotate_in_cluster(values); }
__global__ void __cluster_dims__(2) rotate_pair(int* values) { rotate_in_cluster(values); }
__global__ void __launch_bounds__(64) bounded() {}

struct Mixed {
  char c;
  double d;
  short s[3];
};

__global__ void sum_arguments(bool b, Mixed m, signed char c, float f, double* out) { *out = b + m.c + m.d + m.s[2] + c + f; }

static cudaLaunchConfig_t in_clusters(unsigned grid, unsigned size) {
  static cudaLaunchAttribute shape;
  shape.id = cudaLaunchAttributeClusterDimension;
  shape.val.clusterDim = {size, 1, 1};
  return {grid, 1, 0, 0, &shape, 1};
}

static void check_launches() {
  int* values = managed<int>(32);
  void* args[] = {&values};
  OK(cudaLaunchCooperativeKernel((void*)rotate_grid, 5, 1, args));
  OK(cudaDeviceSynchronize());
  CHECK(values[5] == 1 && values[9] == 0);

  rotate_pair<<<4, 1>>>(values);
  OK(cudaDeviceSynchronize());
  CHECK(values[0] == 1 && values[3] == 2);

  cudaLaunchConfig_t config = in_clusters(8, 4);
  OK(cudaLaunchKernelEx(&config, rotate_cluster, values));
  OK(cudaDeviceSynchronize());
  CHECK(values[3] == 0 && values[6] == 7 && values[7] == 4);

  int size = 0, clusters = 0;
  OK(cudaOccupancyMaxPotentialClusterSize(&size, rotate_cluster, &config));
  OK(cudaOccupancyMaxActiveClusters(&clusters, rotate_cluster, &config));
  CHECK(size == 8 && clusters > 0 && clusters <= 132 * 32 / 4);
  config = in_clusters(16, 16);
  EQUAL(cudaLaunchKernelEx(&config, rotate_cluster, values), cudaErrorInvalidClusterSize);
  EQUAL(cudaGetLastError(), cudaErrorInvalidClusterSize);
  OK(cudaFuncSetAttribute(rotate_cluster, cudaFuncAttributeNonPortableClusterSizeAllowed, 1));
  OK(cudaLaunchKernelEx(&config, rotate_cluster, values));
  OK(cudaDeviceSynchronize());
  CHECK(values[14] == 15 && values[15] == 0);
  cudaFuncAttributes a;
  OK(cudaFuncGetAttributes(&a, rotate_cluster));
  CHECK(a.nonPortableClusterSizeAllowed == 1 && a.requiredClusterWidth == 0);
  OK(cudaFuncGetAttributes(&a, rotate_pair));
  CHECK(a.nonPortableClusterSizeAllowed == 0 && a.requiredClusterWidth == 2);

  double* sum = managed<double>(1);
  sum_arguments<<<1, 1, 0, cudaStreamPerThread>>>(true, {2, 0.5, {0, 0, -40}}, -8, 0.25f, sum);
  OK(cudaStreamSynchronize(cudaStreamPerThread));
  CHECK(*sum == -44.25);
}

static void check_rejected_launches() {
  int* values = managed<int>(1);
  void* args[] = {&values};
  add<<<0, 1>>>(values, 1, 1);
  EQUAL(cudaGetLastError(), cudaErrorInvalidConfiguration);
  bounded<<<1, 1, 48 * 1024 + 1>>>();
  EQUAL(cudaGetLastError(), cudaErrorInvalidValue);
  bounded<<<1, 65>>>();
  CHECK(cudaGetLastError() != cudaSuccess);
  rotate_pair<<<3, 1>>>(values);
  EQUAL(cudaGetLastError(), cudaErrorInvalidClusterSize);
  EQUAL(cudaLaunchCooperativeKernel((void*)rotate_grid, 132 * 32 + 1, 1, args), cudaErrorCooperativeLaunchTooLarge);
  EQUAL(cudaGetLastError(), cudaErrorCooperativeLaunchTooLarge);
  OK(cudaDeviceSynchronize());
  EQUAL(*values, 0);
}

__global__ void nap(unsigned microseconds) {
  unsigned long long start, now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
  do {
    __nanosleep(500);
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  } while (now - start < 1000ull * microseconds);
}

static void check_events() {
  cudaStream_t stream;
  cudaEvent_t start, stop;
  float ms = 0;
  OK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  OK(cudaEventCreate(&start));
  OK(cudaEventCreate(&stop));
  OK(cudaEventRecord(start, stream));
  nap<<<1, 1, 0, stream>>>(200);
  OK(cudaEventRecord(stop, stream));
  OK(cudaEventSynchronize(stop));
  OK(cudaEventElapsedTime(&ms, start, stop));
  CHECK(ms > 0.2f && ms < 0.22f);
  OK(cudaStreamDestroy(stream));
}
