// With -rdc, it uses a variable of the device that another file defines. That file is this one, built with -DOTHER.
#ifdef OTHER
__device__ int offset = 100;
#else
extern __device__ int offset;

__global__ void shift() { offset++; }

int main() { shift<<<1, 1>>>(); }
#endif
