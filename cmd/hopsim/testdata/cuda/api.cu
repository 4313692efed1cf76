// A correct program that uses all that hopsim has of CUDA, and checks each result against what CUDA documents.
#include <cuda.h>

#include "check.h"

__global__ void add(int* values, int count, int amount) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) values[i] += amount;
}

#include "api/device.cuh"
#include "api/driver.cuh"
#include "api/launches.cuh"
#include "api/memory.cuh"
#include "api/process.cuh"
#include "api/tensormaps.cuh"

int main() {
  check_fork();
  check_properties();
  check_occupancy();
  check_host_memory();
  check_symbols();
  check_pitched_copies();
  check_launches();
  check_rejected_launches();
  check_events();
  check_tensor_maps();
  check_driver();
  check_callbacks();
  check_threads();
  check_reset();
  print_in_order();
  return failures > 0;
}
