// Does what its argument names: makes a mistake, asks for what hopsim lacks, or gives it something to report or to end.
#include <unistd.h>

#include <cassert>
#include <csignal>
#include <string>

#include "check.h"

__global__ void increment(int* counts) { counts[threadIdx.x]++; }

__global__ void wait_for(volatile int* flag) {
  while (!*flag) {}
}

__global__ void insist(int value) { assert(value > 0); }

// Its loads are 32-way conflicts.
__global__ void transpose(float* out, const float* in) {
  __shared__ float tile[32][32];
  int first = blockIdx.x * 1024;
  tile[threadIdx.y][threadIdx.x] = in[first + threadIdx.y * 32 + threadIdx.x];
  __syncthreads();
  out[first + threadIdx.y * 32 + threadIdx.x] = tile[threadIdx.x][threadIdx.y];
}

__global__ void churn(unsigned* state) {
  for (unsigned i = 0; i < 1u << 31; i++) state[threadIdx.x] = state[threadIdx.x] * i + __activemask();
}

__global__ void fill(int* out) { out[blockIdx.x * blockDim.x + threadIdx.x] = 1; }

static void run_large() {
  int* out;
  cudaMalloc(&out, sizeof(int) << 29);
  fill<<<1 << 19, 1024>>>(out);
}

static void run_transposes() {
  const int tiles = 2;
  float *in = managed<float>(tiles * 1024), *out = managed<float>(tiles * 1024);
  for (int i = 0; i < tiles * 1024; i++) in[i] = i;
  for (int i = 0; i < 5; i++) transpose<<<tiles, dim3(32, 32)>>>(out, in);
}

int main(int, char** argv) {
  std::string wanted = argv[1];
  setvbuf(stdout, nullptr, _IOLBF, 0);
  if (wanted == "errors") {
    for (int code = 0; code < 1000; code++) printf("%d %s: %s\n", code, cudaGetErrorName((cudaError_t)code), cudaGetErrorString((cudaError_t)code));
    return 0;
  }
  int *counts, on_stack[32];
  cudaGraph_t graph;
  cudaMalloc(&counts, sizeof on_stack);
  cudaMemset(counts, 0, sizeof on_stack);
  if (wanted == "freed") cudaFree(counts), increment<<<1, 32>>>(counts);
  if (wanted == "host") increment<<<1, 32>>>(on_stack);
  if (wanted == "overrun") increment<<<1, 33>>>(counts), increment<<<1, 33>>>(counts);
  if (wanted == "hang") wait_for<<<1, 1>>>(counts);
  if (wanted == "assert") insist<<<1, 1>>>(0);
  if (wanted == "graph") cudaGraphCreate(&graph, 0);
  if (wanted == "transpose") increment<<<1, 32>>>(counts), run_transposes();
  if (wanted == "large") increment<<<1, 32>>>(counts), run_large();
  if (wanted == "alarm") signal(SIGALRM, [](int) { exit(7); }), ualarm(100000, 0), churn<<<1, 32>>>((unsigned*)counts);
  if (wanted == "busy") printf("%d\n", getpid()), churn<<<1, 32>>>((unsigned*)counts);
  if (wanted == "idle") printf("%d\n", getpid()), pause();
  // The launch succeeds; the wait and every later call return a fault.
  printf("%s ", cudaGetErrorName(cudaGetLastError()));
  printf("%s ", cudaGetErrorName(cudaDeviceSynchronize()));
  printf("%s\n", cudaGetErrorName(cudaMalloc(&counts, 4)));
}
