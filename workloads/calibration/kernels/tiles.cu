// GEMMs of square matrices whose threads stage the tiles: 128 by 128 for each CTA of 256. The last argument shortens K.
#include "common.cuh"

// f32, with 8 by 8 outputs for each thread, 16 apart. With one stage, the threads load and store the tiles themselves.
template <int kStages>
__device__ inline void strided(float* c, const float* __restrict__ a, const float* __restrict__ b, int n, int depth) {
  __shared__ __align__(16) float left[kStages][128][8], right[kStages][8][128];
  const int t = threadIdx.x, x = t % 16, y = t / 16, steps = depth / 8;
  a += (blockIdx.y * 128 + t / 2) * n + t % 2 * 4;
  b += t / 32 * n + blockIdx.x * 128 + t % 32 * 4;
  const auto fetch = [&](int step) {
    float *to_left = &left[step % kStages][0][0] + 4 * t, *to_right = &right[step % kStages][0][0] + 4 * t;
    if constexpr (kStages == 1) {
      *(float4*)to_left = *(const float4*)(a + 8 * step);
      *(float4*)to_right = *(const float4*)(b + 8 * step * n);
    } else {
      if (step < steps) copy_async<16>(to_left, a + 8 * step), copy_async<16>(to_right, b + 8 * step * n);
      commit_copies();
    }
  };
  for (int step = 0; step < kStages - 1; step++) fetch(step);
  float sums[8][8] = {};
#pragma unroll 1
  for (int step = 0; step < steps; step++) {
    fetch(step + kStages - 1);
    if constexpr (kStages > 1) await_copies<kStages - 1>();
    __syncthreads();
    const int s = step % kStages;
#pragma unroll
    for (int k = 0; k < 8; k++) {
      float down[8], across[8];
      for (int i = 0; i < 8; i++) down[i] = left[s][y + 16 * i][k], across[i] = right[s][k][x + 16 * i];
      for (int i = 0; i < 64; i++) sums[i / 8][i % 8] += down[i / 8] * across[i % 8];
    }
    __syncthreads();
  }
  c += (blockIdx.y * 128 + y) * n + blockIdx.x * 128 + x;
  for (int i = 0; i < 64; i++) c[i / 8 * 16 * n + i % 8 * 16] = sums[i / 8][i % 8];
}

// bf16 by mma.sync, with 32 by 64 outputs for each warp, and rows of the tiles that are padded by some elements.
template <int kStages>
__device__ inline void fragments(float* c, const uint16_t* __restrict__ a, const uint16_t* __restrict__ b, int n, int padding, int depth) {
  const int t = threadIdx.x, lane = t % 32, top = t / 64 * 32, first = t / 32 % 2 * 64, steps = depth / 32;
  const int left_pitch = 32 + padding, right_pitch = 128 + padding, stage_elements = 128 * left_pitch + 32 * right_pitch;
  uint16_t* const tiles = (uint16_t*)dynamic;
  a += (blockIdx.y * 128 + t / 4) * n + t % 4 * 8;
  b += t / 16 * n + blockIdx.x * 128 + t % 16 * 8;
  const auto move = [](uint16_t* to, const uint16_t* from) {
    if constexpr (kStages == 1) *(uint4*)to = *(const uint4*)from;
    else copy_async<16>(to, from);
  };
  const auto fetch = [&](int step) {
    uint16_t *left = tiles + step % kStages * stage_elements, *right = left + 128 * left_pitch;
    if (kStages == 1 || step < steps) {
      for (int i = 0; i < 2; i++) move(left + (t / 4 + 64 * i) * left_pitch + t % 4 * 8, a + 64 * i * n + 32 * step);
      for (int i = 0; i < 2; i++) move(right + (t / 16 + 16 * i) * right_pitch + t % 16 * 8, b + (32 * step + 16 * i) * n);
    }
    if constexpr (kStages > 1) commit_copies();
  };
  if constexpr (kStages > 1) fetch(0);
  float sums[2][8][4] = {};
#pragma unroll 1
  for (int step = 0; step < steps; step++) {
    fetch(step + kStages - 1);
    if constexpr (kStages > 1) await_copies<kStages - 1>();
    __syncthreads();
    const uint16_t *left = tiles + step % kStages * stage_elements, *right = left + 128 * left_pitch;
#pragma unroll
    for (int k = 0; k < 32; k += 16) {
      uint32_t x[2][4], y[4][4];
      for (int i = 0; i < 2; i++) {
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];" : "=r"(x[i][0]), "=r"(x[i][1]), "=r"(x[i][2]), "=r"(x[i][3])
                     : "r"(shared_address(left + (top + 16 * i + lane % 16) * left_pitch + k + lane / 16 * 8)));
      }
      for (int j = 0; j < 4; j++) {
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0,%1,%2,%3}, [%4];" : "=r"(y[j][0]), "=r"(y[j][1]), "=r"(y[j][2]), "=r"(y[j][3])
                     : "r"(shared_address(right + (k + lane % 16) * right_pitch + first + 16 * j + lane / 16 * 8)));
      }
#pragma unroll
      for (int m = 0; m < 16; m++) {
        float* d = sums[m / 8][m % 8];
        const uint32_t *p = x[m / 8], *q = &y[m % 8 / 2][m % 2 * 2];
        asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
                     : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3]) : "r"(p[0]), "r"(p[1]), "r"(p[2]), "r"(p[3]), "r"(q[0]), "r"(q[1]));
      }
    }
    __syncthreads();
  }
  c += (blockIdx.y * 128 + top + lane / 4) * n + blockIdx.x * 128 + first + lane % 4 * 2;
  for (int i = 0; i < 64; i++) c[(i / 32 * 16 + i % 4 / 2 * 8) * n + i % 32 / 4 * 8 + i % 2] = sums[i / 32][i % 32 / 4][i % 4];
}

#define STRIDED(stages) \
  KERNEL strided_##stages(float* c, const float* __restrict__ a, const float* __restrict__ b, int n, int depth) { strided<stages>(c, a, b, n, depth); }
#define FRAGMENTS(stages) \
  KERNEL fragments_##stages(float* c, const uint16_t* __restrict__ a, const uint16_t* __restrict__ b, int n, int padding, int depth) { \
    fragments<stages>(c, a, b, n, padding, depth); \
  }

STRIDED(1) STRIDED(2) STRIDED(3) STRIDED(4) STRIDED(5)
FRAGMENTS(1) FRAGMENTS(2)
