// Kernels that were written after the passes were finished, to judge them. Each takes an output, an input and a size.
#include <cuda_fp16.h>
#include <cuda_pipeline.h>
#define KERNEL(name) extern "C" __global__ void name(float* out, const float* in, int n)

KERNEL(median_of_five) {
  __shared__ float line[260];
  for (int i = threadIdx.x; i < 260; i += 256) line[i] = in[blockIdx.x * 256 + i];
  __syncthreads();
  float v[5];
  for (int j = 0; j < 5; j++) v[j] = line[threadIdx.x + j];
  for (int round = 0; round < 3; round++)
    for (int j = 0; j < 4 - round; j++) {
      float low = fminf(v[j], v[j + 1]);
      v[j + 1] = fmaxf(v[j], v[j + 1]), v[j] = low;
    }
  out[blockIdx.x * 256 + threadIdx.x] = v[2];
}

KERNEL(max_pool) {
  __shared__ float tile[32][32];
  for (int i = threadIdx.x; i < 1024; i += 256) tile[i / 32][i % 32] = in[blockIdx.x * 1024 + i];
  __syncthreads();
  int x = threadIdx.x % 16 * 2, y = threadIdx.x / 16 * 2;
  out[blockIdx.x * 256 + threadIdx.x] = fmaxf(fmaxf(tile[y][x], tile[y][x + 1]), fmaxf(tile[y + 1][x], tile[y + 1][x + 1]));
}

KERNEL(cosine_rows) {
  __shared__ float block[256][8], basis[8][8];
  if (threadIdx.x < 64) basis[threadIdx.x / 8][threadIdx.x % 8] = in[n + threadIdx.x];
  for (int j = 0; j < 8; j++) block[j * 32 + threadIdx.x / 8][threadIdx.x % 8] = in[blockIdx.x * 2048 + j * 256 + threadIdx.x];
  __syncthreads();
  for (int u = 0; u < 8; u++) {
    float sum = 0;
    for (int k = 0; k < 8; k++) sum += block[threadIdx.x][k] * basis[u][k];
    out[(blockIdx.x * 8 + u) * 256 + threadIdx.x] = sum;
  }
}

KERNEL(colours) {
  __shared__ float pixels[256 * 3];
  for (int j = 0; j < 3; j++) pixels[j * 256 + threadIdx.x] = in[blockIdx.x * 768 + j * 256 + threadIdx.x];
  __syncthreads();
  const float* p = pixels + 3 * threadIdx.x;
  out[blockIdx.x * 256 + threadIdx.x] = 0.299f * p[0] + 0.587f * p[1] + 0.114f * p[2];
}

KERNEL(spheres) {
  struct Sphere { float x, y, radius, shade; };
  __shared__ Sphere all[64];
  if (threadIdx.x < 64) all[threadIdx.x] = ((const Sphere*)in)[threadIdx.x];
  __syncthreads();
  float x = threadIdx.x % 16 / 16.f, y = threadIdx.x / 16 / 16.f, light = 0;
  for (int s = 0; s < n / 64; s++) {
    float dx = x - all[s].x, dy = y - all[s].y;
    light += fmaxf(all[s].radius - dx * dx - dy * dy, 0);
  }
  out[blockIdx.x * 256 + threadIdx.x] = light;
}

KERNEL(table_search) {
  __shared__ float edges[1024];
  for (int i = threadIdx.x; i < 1024; i += 256) edges[i] = i / 1024.f;
  __syncthreads();
  float x = in[blockIdx.x * 256 + threadIdx.x];
  int at = 0;
  for (int step = 512; step > 0; step /= 2) at += edges[at + step] <= x ? step : 0;
  out[blockIdx.x * 256 + threadIdx.x] = at;
}

KERNEL(moments) {
  __shared__ double sums[8][2];
  double first = 0, second = 0;
  for (int i = blockIdx.x * 256 + threadIdx.x; i < n; i += 512) first += in[i], second += (double)in[i] * in[i];
  for (int step = 16; step > 0; step /= 2) first += __shfl_down_sync(~0u, first, step), second += __shfl_down_sync(~0u, second, step);
  if (threadIdx.x % 32 == 0) sums[threadIdx.x / 32][0] = first, sums[threadIdx.x / 32][1] = second;
  __syncthreads();
  if (threadIdx.x > 0) return;
  for (int w = 1; w < 8; w++) first += sums[w][0], second += sums[w][1];
  out[blockIdx.x] = second - first * first;
}

KERNEL(compact) {
  __shared__ int counts[8];
  float x = in[blockIdx.x * 256 + threadIdx.x];
  unsigned kept = __ballot_sync(~0u, x > 0.5f);
  if (threadIdx.x % 32 == 0) counts[threadIdx.x / 32] = __popc(kept);
  __syncthreads();
  int at = __popc(kept & ((1u << threadIdx.x % 32) - 1));
  for (int w = 0; w < 8; w++) at += counts[w] * (w < threadIdx.x / 32);
  if (x > 0.5f) out[blockIdx.x * 256 + at] = x;
}

KERNEL(life) {
  __shared__ unsigned char cells[2][18][20];
  for (int i = threadIdx.x; i < 720; i += 256) (&cells[0][0][0])[i] = in[blockIdx.x * 720 + i] > 0.5f;
  int x = threadIdx.x % 16 + 1, y = threadIdx.x / 16 + 1;
  for (int step = 0; step < n / 512; step++) {
    __syncthreads();
    int near = 0;
    for (int j = 0; j < 9; j++) near += cells[step % 2][y + j / 3 - 1][x + j % 3 - 1];
    cells[1 - step % 2][y][x] = near == 3 || (near == 4 && cells[step % 2][y][x]);
  }
  out[blockIdx.x * 256 + threadIdx.x] = cells[0][y][x];
}

KERNEL(small_patches) {
  __shared__ float a[16][68], b[16][64];
  int top = threadIdx.x / 16 * 4, start = threadIdx.x % 16 * 4;
  float sums[4][4] = {};
  for (int first = 0; first < n / 64; first += 16) {
    for (int i = threadIdx.x; i < 1024; i += 256) a[i % 16][i / 16] = in[(blockIdx.x * 64 + i / 16) * 64 + first + i % 16], b[i / 64][i % 64] = in[8192 + first * 64 + i];
    __syncthreads();
    for (int k = 0; k < 16; k++)
      for (int j = 0; j < 16; j++) sums[j / 4][j % 4] += a[k][top + j / 4] * b[k][start + j % 4];
    __syncthreads();
  }
  for (int j = 0; j < 16; j++) out[(blockIdx.x * 64 + top + j / 4) * 64 + start + j % 4] = sums[j / 4][j % 4];
}

KERNEL(half_weights) {
  __shared__ __half2 x[128];
  if (threadIdx.x < 128) x[threadIdx.x] = __floats2half2_rn(in[threadIdx.x], in[128 + threadIdx.x]);
  __syncthreads();
  const __half2* row = (const __half2*)in + (blockIdx.x * 8 + threadIdx.x / 32) * 128;
  __half2 sum = {0, 0};
  for (int j = 0; j < 4; j++) sum = __hfma2(row[4 * (threadIdx.x % 32) + j], x[4 * (threadIdx.x % 32) + j], sum);
  out[blockIdx.x * 256 + threadIdx.x] = __low2float(sum) + __high2float(sum);
}

KERNEL(two_stages) {
  __shared__ __align__(16) float stages[2][1024];
  float sum = 0;
  __pipeline_memcpy_async(&stages[0][4 * threadIdx.x], &in[4 * threadIdx.x], 16);
  __pipeline_commit();
  for (int step = 0; step < n / 512; step++) {
    __pipeline_memcpy_async(&stages[1 - step % 2][4 * threadIdx.x], &in[(step + 1) * 1024 + 4 * threadIdx.x], 16);
    __pipeline_commit();
    __pipeline_wait_prior(1);
    __syncthreads();
    for (int j = 0; j < 4; j++) sum += stages[step % 2][1020 - 4 * threadIdx.x + j];
    __syncthreads();
  }
  __pipeline_wait_prior(0);
  out[blockIdx.x * 256 + threadIdx.x] = sum;
}

KERNEL(interleave) {
  __shared__ float pairs[512];
  pairs[2 * threadIdx.x] = in[blockIdx.x * 256 + threadIdx.x];
  pairs[2 * threadIdx.x + 1] = in[n + blockIdx.x * 256 + threadIdx.x];
  __syncthreads();
  for (int j = 0; j < 2; j++) out[blockIdx.x * 512 + j * 256 + threadIdx.x] = pairs[j * 256 + threadIdx.x];
}

KERNEL(cyclic_reduction) {
  __shared__ float lower[256], diagonal[256], right[256];
  int i = threadIdx.x;
  float l = in[i], d = in[256 + i] + 4, r = in[512 + blockIdx.x * 256 + i];
  for (int span = 1; span < n / 16; span *= 2) {
    lower[i] = l, diagonal[i] = d, right[i] = r;
    __syncthreads();
    int other = (i - span) & 255;
    float factor = __fdividef(l, diagonal[other]);
    l = -factor * lower[other], r -= factor * right[other];
    __syncthreads();
  }
  out[blockIdx.x * 256 + i] = __fdividef(r, d);
}

KERNEL(hidden_layer) {
  __shared__ float weights[16][16];
  weights[threadIdx.x / 16][threadIdx.x % 16] = in[n + threadIdx.x];
  __syncthreads();
  float x[16], y[16];
  for (int k = 0; k < 16; k++) x[k] = in[k * 512 + blockIdx.x * 256 + threadIdx.x];
  for (int j = 0; j < 16; j++) {
    y[j] = 0;
    for (int k = 0; k < 16; k++) y[j] += weights[j][k] * x[k];
  }
  for (int j = 0; j < 16; j++) out[j * 512 + blockIdx.x * 256 + threadIdx.x] = fmaxf(y[j], 0);
}

KERNEL(hashes) {
  unsigned h = blockIdx.x * 256 + threadIdx.x;
  for (int i = 0; i < n / 256; i++) {
    h ^= __float_as_uint(in[i * 256 + threadIdx.x]) * 0xcc9e2d51;
    h = (h << 13 | h >> 19) * 5 + 0xe6546b64;
  }
  out[blockIdx.x * 256 + threadIdx.x] = h >> 8;
}

KERNEL(sparse_rows) {
  int row = blockIdx.x * 8 + threadIdx.x / 32;
  float sum = 0;
  for (int j = threadIdx.x % 32; j < n / 32; j += 32) sum += in[row * 128 + j] * in[n + (__float_as_uint(in[2048 + j]) >> 8 & 4095)];
  for (int step = 16; step > 0; step /= 2) sum += __shfl_xor_sync(~0u, sum, step);
  if (threadIdx.x % 32 == 0) out[row] = sum;
}

KERNEL(skewed_transpose) {
  __shared__ float tile[64][64];
  int x = threadIdx.x % 64, y = threadIdx.x / 64;
  for (int r = y; r < 64; r += 4) tile[r][x ^ r % 32] = in[blockIdx.x * 4096 + r * 64 + x];
  __syncthreads();
  for (int r = y; r < 64; r += 4) out[blockIdx.x * 4096 + r * 64 + x] = tile[x][r ^ x % 32];
}
