// usage: overhead WHAT COUNT. Prints the nanoseconds of wall time that one launch, or one copy of 64 MiB, takes on average.
#include <chrono>
#include <string>
#include <vector>

#include "check.h"

__global__ void store(int* values, int value) { values[threadIdx.x] = value; }

int main(int, char** argv) {
  const size_t row = 1024, rows = 64 << 10, bytes = row * rows;
  std::string what = argv[1];
  int count = atoi(argv[2]), *device, *unified = managed<int>(32);
  std::vector<char> host(bytes, 1);
  OK(cudaMalloc(&device, 2 * bytes));
  OK(cudaMemcpy(device, host.data(), bytes, cudaMemcpyHostToDevice));
  store<<<1, 32>>>(device, -1);
  auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < count; i++) {
    // Each launch has another argument, so none can reuse a result.
    if (what == "launch") store<<<1, 32>>>(device, i);
    if (what == "launch-managed") store<<<1, 32>>>(unified, i);
    if (what == "launch-reused") store<<<1, 32>>>(device, 0);
    if (what == "to-device") OK(cudaMemcpy(device, host.data(), bytes, cudaMemcpyHostToDevice));
    if (what == "to-host") OK(cudaMemcpy(host.data(), device, bytes, cudaMemcpyDeviceToHost));
    if (what == "to-device-2d") OK(cudaMemcpy2D(device, 2 * row, host.data(), row, row, rows, cudaMemcpyHostToDevice));
    if (what == "to-host-2d") OK(cudaMemcpy2D(host.data(), row, device, 2 * row, row, rows, cudaMemcpyDeviceToHost));
    if (what == "to-new-memory") {
      OK(cudaFree(device));
      OK(cudaMalloc(&device, bytes));
      OK(cudaMemcpy(device, host.data(), bytes, cudaMemcpyHostToDevice));
    }
    OK(cudaGetLastError());
    OK(cudaDeviceSynchronize());
  }
  printf("%f\n", std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start).count() / count);
  return failures > 0;
}
