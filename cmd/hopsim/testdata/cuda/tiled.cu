// A transpose whose tile and padding are macros, with its launch worked out from them. BARRIER=0 leaves a race.
#include <cstdio>
#include <cstdlib>

#include "tiled.h"

__global__ void transpose(float* out, const float* in, int n) {
  __shared__ float tile[TILE][TILE + PAD];
  const int x = threadIdx.x, y = threadIdx.y;
  tile[y][x] = in[(blockIdx.y * TILE + y) * n + blockIdx.x * TILE + x];
  if (BARRIER) __syncthreads();
  out[(blockIdx.x * TILE + y) * n + blockIdx.y * TILE + x] = tile[x][y];
}

int main(int argc, char** argv) {
  static_assert(TILE <= 32, "a block has at most 1024 threads");
  const int n = argc > 1 ? atoi(argv[1]) : 64;
  if (n % TILE != 0) return printf("the tile must divide %d\n", n), 3;
  float *in, *out;
  cudaMalloc(&in, 4 * n * n);
  cudaMalloc(&out, 4 * n * n);
  cudaMemset(in, 0, 4 * n * n);
  transpose<<<dim3(n / TILE, n / TILE), dim3(TILE, TILE)>>>(out, in, n + FIXED);
  return cudaDeviceSynchronize();
}
