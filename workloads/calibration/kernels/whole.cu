// Kernels with one element or vector for each thread.
#include <cstddef>

#define KERNEL extern "C" __global__ void

// The one-dimensional f64 kernels share a signature, so that one launcher serves them all.
#define STREAM(name, margin, body) \
  KERNEL name(double* a, const double* __restrict__ b, const double* __restrict__ c, const double* __restrict__ d, int n) { \
    int i = blockIdx.x * blockDim.x + threadIdx.x; \
    if (i < margin || i >= n - margin) return; \
    body; \
  }

STREAM(read_f64, 0, double v = b[i]; if (v == 12345) a[i] = v)
STREAM(init_f64, 0, a[i] = 0.25)
STREAM(copy_f64, 0, a[i] = b[i])
STREAM(scale_f64, 0, a[i] = 1.5 * b[i])
STREAM(triad_f64, 0, a[i] = b[i] * d[i] + c[i])
STREAM(stencil_3, 1, a[i] = 0.25 * b[i - 1] + 0.5 * b[i] + 0.25 * b[i + 1])
STREAM(stencil_5, 2, a[i] = 0.1 * b[i - 2] + 0.2 * b[i - 1] + 0.4 * b[i] + 0.2 * b[i + 1] + 0.1 * b[i + 2])

KERNEL copy_f32(float* out, const float* __restrict__ in, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = in[i];
}

KERNEL copy_float4(float4* out, const float4* __restrict__ in, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = in[i];
}

// Threads go down the columns of an 8192 by 8192 matrix.
KERNEL copy_columns(float* out, const float* __restrict__ in, int n) {
  int t = blockIdx.x * blockDim.x + threadIdx.x, i = t % 8192 * 8192 + t / 8192;
  if (t < n) out[i] = in[i];
}

template <int Pitch>
__device__ inline void transpose(float* out, const float* __restrict__ in, int n) {
  __shared__ float tile[32][Pitch];
  int x = blockIdx.x * 32 + threadIdx.x, y = blockIdx.y * 32 + threadIdx.y;
  if (x < n && y < n) tile[threadIdx.y][threadIdx.x] = in[size_t(y) * n + x];
  __syncthreads();
  x = blockIdx.y * 32 + threadIdx.x, y = blockIdx.x * 32 + threadIdx.y;
  if (x < n && y < n) out[size_t(y) * n + x] = tile[threadIdx.x][threadIdx.y];
}

KERNEL transpose_32(float* out, const float* __restrict__ in, int n) { transpose<32>(out, in, n); }
KERNEL transpose_33(float* out, const float* __restrict__ in, int n) { transpose<33>(out, in, n); }

template <class T>
__device__ inline void laplacian(T* out, const T* __restrict__ in, int n) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y, z = blockIdx.z;
  if (x == 0 || x >= n - 1 || y == 0 || y >= n - 1 || z == 0 || z >= n - 1) return;
  size_t plane = size_t(n) * n, i = z * plane + y * n + x;
  out[i] = T(-6.5) * in[i] + T(1.25) * (in[i - 1] + in[i + 1]) + T(1.5) * (in[i - n] + in[i + n]) +
           T(0.5) * (in[i - plane] + in[i + plane]);
}

KERNEL laplacian_f32(float* out, const float* __restrict__ in, int n) { laplacian(out, in, n); }
KERNEL laplacian_f64(double* out, const double* __restrict__ in, int n) { laplacian(out, in, n); }
