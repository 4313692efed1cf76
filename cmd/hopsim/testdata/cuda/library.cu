// A kernel for another file to call, through a shared library or by relocatable device code.
#include "check.h"

__global__ void square(int* value) { *value *= *value; }

extern "C" int square_on_gpu(int x) {
  int* value = managed<int>(1);
  *value = x;
  square<<<1, 1>>>(value);
  OK(cudaDeviceSynchronize());
  return *value;
}
