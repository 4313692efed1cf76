// A whole program for hopsim exec. It doubles an array through shared memory and a bulk store, and its own check passes,
// but a fence is missing. -DFIXED adds it.
#include <cstdio>
#include <cuda/ptx>

namespace ptx = cuda::ptx;
constexpr int Tile = 256, N = 1024 * Tile;

__global__ void twice(float* out, const float* in) {
  __shared__ alignas(16) float tile[Tile];
  tile[threadIdx.x] = 2 * in[blockIdx.x * Tile + threadIdx.x];
#ifdef FIXED
  ptx::fence_proxy_async(ptx::space_shared);
#endif
  __syncthreads();
  if (threadIdx.x == 0) {
    ptx::cp_async_bulk(ptx::space_global, ptx::space_shared, out + blockIdx.x * Tile, tile, sizeof tile);
    ptx::cp_async_bulk_commit_group();
    ptx::cp_async_bulk_wait_group_read(ptx::n32_t<0>());
  }
}

int main() {
  float *in, *out;
  cudaMallocManaged(&in, N * sizeof(float));
  cudaMallocManaged(&out, N * sizeof(float));
  for (int i = 0; i < N; i++) in[i] = i;
  twice<<<N / Tile, Tile>>>(out, in);
  bool right = cudaDeviceSynchronize() == cudaSuccess;
  for (int i = 0; i < N; i++) right = right && out[i] == 2 * in[i];
  puts(right ? "PASS" : "FAIL");
  return !right;
}
