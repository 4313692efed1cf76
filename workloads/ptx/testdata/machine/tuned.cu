// Ordinary kernels that the passes were developed on. Each takes an output, an input and a size.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <mma.h>
#define KERNEL(name) extern "C" __global__ void name(float* out, const float* in, int n)

KERNEL(saxpy) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) out[i] = 2 * in[i] + out[i];
}

template <int kPad>
__device__ void row_sums(float* out, const float* in) {
  __shared__ float rows[256][8 + kPad];
  for (int i = threadIdx.x; i < 256 * 8; i += 256) rows[i / 8][i % 8] = in[blockIdx.x * 2048 + i];
  __syncthreads();
  float sum = 0;
  for (int j = 0; j < 8; j++) sum += rows[threadIdx.x][j];
  out[blockIdx.x * 256 + threadIdx.x] = sum;
}
KERNEL(rows_aligned) { row_sums<4>(out, in); }
KERNEL(rows_even) { row_sums<2>(out, in); }
KERNEL(rows_odd) { row_sums<1>(out, in); }

KERNEL(bodies) {
  struct Body { float x, y, z, mass; };
  __shared__ Body tile[256];
  const Body* all = (const Body*)in;
  Body own = all[blockIdx.x * 256 + threadIdx.x];
  float ax = 0, ay = 0, az = 0;
  for (int first = 0; first < n / 16; first += 256) {
    tile[threadIdx.x] = all[first + threadIdx.x];
    __syncthreads();
#pragma unroll 8
    for (int j = 0; j < 256; j++) {
      float dx = tile[j].x - own.x, dy = tile[j].y - own.y, dz = tile[j].z - own.z;
      float inverse = rsqrtf(dx * dx + dy * dy + dz * dz + 0.01f), pull = tile[j].mass * inverse * inverse * inverse;
      ax += dx * pull, ay += dy * pull, az += dz * pull;
    }
    __syncthreads();
  }
  out[blockIdx.x * 256 + threadIdx.x] = ax + ay * az;
}

KERNEL(filter) {
  __shared__ float line[1024 + 16], taps[16];
  for (int i = threadIdx.x; i < 1024 + 16; i += 256) line[i] = in[blockIdx.x * 1024 + i];
  if (threadIdx.x < 16) taps[threadIdx.x] = in[n - threadIdx.x];
  __syncthreads();
  for (int j = 0; j < 4; j++) {
    float sum = 0;
    for (int k = 0; k < 16; k++) sum += taps[k] * line[4 * threadIdx.x + j + k];
    out[blockIdx.x * 1024 + 4 * threadIdx.x + j] = sum;
  }
}

KERNEL(tree_sum) {
  extern __shared__ float partial[];
  partial[threadIdx.x] = in[blockIdx.x * blockDim.x + threadIdx.x];
  for (int half = blockDim.x / 2; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) partial[threadIdx.x] += partial[threadIdx.x + half];
  }
  if (threadIdx.x == 0) out[blockIdx.x] = partial[0];
}

KERNEL(half_pairs) {
  __shared__ __half tile[256][8];
  for (int j = 0; j < 8; j++) tile[threadIdx.x][j] = __float2half(in[blockIdx.x * 2048 + j * 256 + threadIdx.x]);
  __syncthreads();
  float sum = 0;
  for (int j = 0; j < 8; j++) sum += __half2float(tile[255 - threadIdx.x][j]) * j;
  out[blockIdx.x * 256 + threadIdx.x] = sum;
}

KERNEL(complex_products) {
  struct Complex { double re, im; };
  __shared__ Complex twiddles[256];
  twiddles[threadIdx.x] = {in[threadIdx.x], in[threadIdx.x + 256]};
  __syncthreads();
  Complex z = {1, 0};
  for (int j = 0; j < n / 256; j++) {
    const Complex& w = twiddles[(threadIdx.x * j) % 256];
    z = {z.re * w.re - z.im * w.im, z.re * w.im + z.im * w.re};
  }
  out[blockIdx.x * 256 + threadIdx.x] = z.re + z.im;
}

KERNEL(blur) {
  __shared__ float tile[12][36];
  int x = threadIdx.x % 32, y = threadIdx.x / 32;
  for (int i = threadIdx.x; i < 12 * 36; i += 256) tile[i / 36][i % 36] = in[(blockIdx.x * 8 + i / 36) * 64 + i % 36];
  __syncthreads();
  float sum = 0;
  for (int dy = 0; dy < 5; dy++)
    for (int dx = 0; dx < 5; dx++) sum += tile[y + dy][x + dx] * (1 + dy * dx);
  out[(blockIdx.x * 8 + y) * 32 + x] = sum;
}

KERNEL(row_softmax) {
  __shared__ float of_warps[8];
  float values[8], most = -1e30f, sum = 0;
  for (int j = 0; j < 8; j++) most = fmaxf(most, values[j] = in[blockIdx.x * 2048 + j * 256 + threadIdx.x]);
  for (int step = 16; step > 0; step /= 2) most = fmaxf(most, __shfl_xor_sync(~0u, most, step));
  if (threadIdx.x % 32 == 0) of_warps[threadIdx.x / 32] = most;
  __syncthreads();
  for (int w = 0; w < 8; w++) most = fmaxf(most, of_warps[w]);
  for (int j = 0; j < 8; j++) sum += values[j] = expf(values[j] - most);
  for (int j = 0; j < 8; j++) out[blockIdx.x * 2048 + j * 256 + threadIdx.x] = values[j] / sum;
}

// The loop is too long for the compiler's first half to unroll, and ptxas does it.
KERNEL(long_dot) {
  __shared__ float weights[256];
  weights[threadIdx.x] = in[threadIdx.x];
  __syncthreads();
  float sum = 0, x = in[256 + blockIdx.x * 256 + threadIdx.x];
  for (int k = 0; k < 256; k++) sum = sum * x + weights[k];
  out[blockIdx.x * 256 + threadIdx.x] = sum;
}

KERNEL(many_sums) {
  float sums[40] = {};
  for (int k = 0; k < n / 512; k++) {
    float x = in[k * 256 + threadIdx.x];
    for (int j = 0; j < 40; j++) sums[j] += x *= 0.99f;
  }
  for (int j = 0; j < 40; j++) out[(blockIdx.x * 40 + j) * 256 + threadIdx.x] = sums[j];
}

KERNEL(nearest_centre) {
  __shared__ float centres[32][6];
  if (threadIdx.x < 32 * 6) centres[threadIdx.x / 6][threadIdx.x % 6] = in[n + threadIdx.x];
  __syncthreads();
  int i = blockIdx.x * 256 + threadIdx.x, best = 0;
  float point[6], least = 1e30f;
  for (int d = 0; d < 6; d++) point[d] = in[d * 512 + i];
  for (int c = 0; c < 32; c++) {
    float distance = 0;
    for (int d = 0; d < 6; d++) distance += (point[d] - centres[c][d]) * (point[d] - centres[c][d]);
    if (distance < least) least = distance, best = c;
  }
  out[i] = best;
}

KERNEL(matrix_vector) {
  __shared__ float x[512];
  for (int i = threadIdx.x; i < 512; i += blockDim.x) x[i] = in[i];
  __syncthreads();
  float sum = 0;
  for (int k = 0; k < n / 64; k++) sum += in[k * 512 + blockIdx.x * 256 + threadIdx.x] * x[k];
  out[blockIdx.x * 256 + threadIdx.x] = sum;
}

KERNEL(blocked_scan) {
  __shared__ float items[256 * 4], totals[8];
  for (int j = 0; j < 4; j++) items[j * 256 + threadIdx.x] = in[blockIdx.x * 1024 + j * 256 + threadIdx.x];
  __syncthreads();
  float own[4], sum = 0;
  for (int j = 0; j < 4; j++) own[j] = sum += items[4 * threadIdx.x + j];
  float before = sum;
  for (int step = 1; step < 32; step *= 2) {
    float other = __shfl_up_sync(~0u, before, step);
    if (threadIdx.x % 32 >= step) before += other;
  }
  if (threadIdx.x % 32 == 31) totals[threadIdx.x / 32] = before;
  __syncthreads();
  before -= sum;
  for (int w = 0; w < 8; w++) before += totals[w] * (w < threadIdx.x / 32);
  for (int j = 0; j < 4; j++) items[4 * threadIdx.x + j] = own[j] + before;
  __syncthreads();
  for (int j = 0; j < 4; j++) out[blockIdx.x * 1024 + j * 256 + threadIdx.x] = items[j * 256 + threadIdx.x];
}

KERNEL(buckets) {
  __shared__ unsigned counts[64];
  if (threadIdx.x < 64) counts[threadIdx.x] = 0;
  __syncthreads();
  for (int i = blockIdx.x * 256 + threadIdx.x; i < n; i += 512) atomicAdd(&counts[__float_as_uint(in[i]) >> 10 & 63], 1);
  __syncthreads();
  if (threadIdx.x < 64) atomicAdd(&out[threadIdx.x], counts[threadIdx.x]);
}

KERNEL(shortest_paths) {
  __shared__ float rows[32][32], columns[32][33];
  int x = threadIdx.x % 32, y = threadIdx.x / 32;
  for (int r = y; r < 32; r += 8) rows[r][x] = in[r * 64 + x], columns[x][r] = in[n + r * 64 + x];
  __syncthreads();
  for (int r = y; r < 32; r += 8) {
    float best = 1e30f;
    for (int k = 0; k < 32; k++) best = fminf(best, rows[r][k] + columns[x][k]);
    out[(blockIdx.x * 32 + r) * 32 + x] = best;
  }
}

KERNEL(butterflies) {
  __shared__ float re[512], im[512];
  for (int i = threadIdx.x; i < 512; i += 256) re[i] = in[i], im[i] = in[n + i];
  for (int span = 256; span > 0; span /= 2) {
    __syncthreads();
    int low = threadIdx.x % span, a = (threadIdx.x - low) * 2 + low, b = a + span;
    float s, c, dr = re[a] - re[b], di = im[a] - im[b];
    __sincosf(-3.14159265f * low / span, &s, &c);
    re[a] += re[b], im[a] += im[b];
    re[b] = dr * c - di * s, im[b] = dr * s + di * c;
  }
  __syncthreads();
  out[blockIdx.x * 256 + threadIdx.x] = re[2 * threadIdx.x] * re[2 * threadIdx.x + 1] + im[threadIdx.x];
}

KERNEL(small_matrices) {
  __shared__ float m[256][20];
  for (int i = threadIdx.x; i < 256 * 16; i += 256) m[i / 16][i % 16] = in[blockIdx.x * 4096 + i];
  __syncthreads();
  const float* a = m[threadIdx.x];
  const float* b = m[(threadIdx.x + 1) % 256];
  for (int i = 0; i < 4; i++)
    for (int j = 0; j < 4; j++) {
      float sum = 0;
      for (int k = 0; k < 4; k++) sum += a[4 * i + k] * b[4 * k + j];
      out[(blockIdx.x * 16 + 4 * i + j) * 256 + threadIdx.x] = sum;
    }
}

KERNEL(planes) {
  __shared__ float plane[10][34];
  int x = threadIdx.x % 32, y = threadIdx.x / 32;
  float below = 0, here = in[threadIdx.x];
  for (int z = 0; z < n / 256; z++) {
    float above = in[(z + 1) * 512 + blockIdx.x * 256 + threadIdx.x];
    plane[y + 1][x + 1] = here;
    if (y == 0) plane[0][x + 1] = plane[9][x + 1] = 0;
    if (x == 0) plane[y + 1][0] = plane[y + 1][33] = 0;
    __syncthreads();
    out[z * 512 + blockIdx.x * 256 + threadIdx.x] = plane[y][x + 1] + plane[y + 2][x + 1] + plane[y + 1][x] + plane[y + 1][x + 2] + below + above - 6 * here;
    __syncthreads();
    below = here, here = above;
  }
}

KERNEL(polynomial) {
  int i = blockIdx.x * 256 + threadIdx.x;
  if (i >= n) return;
  float x = in[i], inner = 0.79788f * (x + 0.044715f * x * x * x);
  out[i] = 0.5f * x * (1 + tanhf(inner)) + sqrtf(fabsf(x));
}

KERNEL(warp_tiles) {
  using namespace nvcuda::wmma;
  __shared__ __align__(32) __nv_bfloat16 a[64][40], b[32][40];
  fragment<accumulator, 16, 16, 16, float> sums;
  fill_fragment(sums, 0);
  int warp = threadIdx.x / 32;
  for (int first = 0; first < n / 32; first += 32) {
    for (int i = threadIdx.x; i < 64 * 32; i += 256) a[i / 32][i % 32] = __float2bfloat16(in[i / 32 * 128 + first + i % 32]);
    for (int i = threadIdx.x; i < 32 * 32; i += 256) b[i / 32][i % 32] = __float2bfloat16(in[8192 + (first + i / 32) * 32 + i % 32]);
    __syncthreads();
    for (int k = 0; k < 32; k += 16) {
      fragment<matrix_a, 16, 16, 16, __nv_bfloat16, row_major> left;
      fragment<matrix_b, 16, 16, 16, __nv_bfloat16, row_major> right;
      load_matrix_sync(left, &a[warp / 2 * 16][k], 40);
      load_matrix_sync(right, &b[k][warp % 2 * 16], 40);
      mma_sync(sums, left, right, sums);
    }
    __syncthreads();
  }
  store_matrix_sync(out + (blockIdx.x * 64 + warp / 2 * 16) * 32 + warp % 2 * 16, sums, 32, mem_row_major);
}

KERNEL(convolve_channels) {
  __shared__ float image[4][18][20], weights[8][4][9];
  for (int i = threadIdx.x; i < 4 * 18 * 20; i += 256) (&image[0][0][0])[i] = in[blockIdx.x * 1440 + i];
  for (int i = threadIdx.x; i < 8 * 4 * 9; i += 256) (&weights[0][0][0])[i] = in[n + i];
  __syncthreads();
  int x = threadIdx.x % 16, y = threadIdx.x / 16;
  float sums[8] = {};
  for (int c = 0; c < 4; c++)
    for (int tap = 0; tap < 9; tap++)
      for (int f = 0; f < 8; f++) sums[f] += image[c][y + tap / 3][x + tap % 3] * weights[f][c][tap];
  for (int f = 0; f < 8; f++) out[(blockIdx.x * 8 + f) * 256 + threadIdx.x] = fmaxf(sums[f], 0);
}

KERNEL(ranks) {
  extern __shared__ int keys[];
  int own = keys[threadIdx.x] = __float_as_int(in[blockIdx.x * 256 + threadIdx.x]), smaller = 0;
  __syncthreads();
  for (int j = 0; j < blockDim.x; j++) smaller += keys[j] < own;
  out[blockIdx.x * 256 + threadIdx.x] = smaller;
}
