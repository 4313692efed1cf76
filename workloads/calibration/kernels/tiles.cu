// GEMMs of square matrices whose threads stage the tiles: 128 by 128 for each CTA of 256. The last argument shortens K.
#include "common.cuh"

// Moves 16 bytes of a matrix into a tile, or zeros if they lie outside it. With one stage the thread itself waits for them.
template <int kStages, class T>
__device__ inline void stage_chunk(T* to, const T* __restrict__ matrix, int pitch, int row, int column, int rows, int columns) {
  const bool inside = row < rows && column + 16 / int(sizeof(T)) <= columns;
  const T* from = matrix + size_t(row) * pitch + column;
  if constexpr (kStages == 1) *(uint4*)to = inside ? *(const uint4*)from : uint4{};
  else if (inside) copy_async<16>(to, from);
  else *(uint4*)to = {};
}

// f32, with 8 by 8 outputs for each thread, 16 apart. With one stage, the threads load and store the tiles themselves.
template <int kStages>
__device__ inline void strided(float* c, const float* __restrict__ a, const float* __restrict__ b, int n, int depth) {
  __shared__ __align__(16) float left[kStages][128][8], right[kStages][8][128];
  const int t = threadIdx.x, x = t % 16, y = t / 16, steps = depth / 8;
  const auto fetch = [&](int step) {
    if (kStages == 1 || step < steps) {
      stage_chunk<kStages>(&left[step % kStages][0][0] + 4 * t, a, n, blockIdx.y * 128 + t / 2, 8 * step + t % 2 * 4, n, depth);
      stage_chunk<kStages>(&right[step % kStages][0][0] + 4 * t, b, n, 8 * step + t / 32, blockIdx.x * 128 + t % 32 * 4, depth, n);
    }
    if constexpr (kStages > 1) commit_copies();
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
// The loops over a tile's chunks start at the thread's index, so the compiler cannot count their rounds or overlap their loads.
template <int kStages, int kPadding>
__device__ inline void fragments(float* c, const uint16_t* __restrict__ a, const uint16_t* __restrict__ b, int n, int depth) {
  const int t = threadIdx.x, lane = t % 32, top = t / 64 * 32, first = t / 32 % 2 * 64, steps = depth / 32;
  constexpr int left_pitch = 32 + kPadding, right_pitch = 128 + kPadding, stage_elements = 128 * left_pitch + 32 * right_pitch;
  __shared__ __align__(16) uint16_t tiles[kStages * stage_elements];
  const auto fetch = [&](int step) {
    uint16_t *left = tiles + step % kStages * stage_elements, *right = left + 128 * left_pitch;
    if (kStages == 1 || step < steps) {
      for (int i = t; i < 512; i += 256) {
        stage_chunk<kStages>(left + i / 4 * left_pitch + i % 4 * 8, a, n, blockIdx.y * 128 + i / 4, 32 * step + i % 4 * 8, n, depth);
      }
      for (int i = t; i < 512; i += 256) {
        stage_chunk<kStages>(right + i / 16 * right_pitch + i % 16 * 8, b, n, 32 * step + i / 16, blockIdx.x * 128 + i % 16 * 8, depth, n);
      }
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
#define FRAGMENTS(stages, padding) \
  KERNEL fragments_##stages##_##padding(float* c, const uint16_t* __restrict__ a, const uint16_t* __restrict__ b, int n, int depth) { \
    fragments<stages, padding>(c, a, b, n, depth); \
  }

STRIDED(1) STRIDED(2) STRIDED(3) STRIDED(4) STRIDED(5)
FRAGMENTS(1, 0) FRAGMENTS(1, 8) FRAGMENTS(2, 0) FRAGMENTS(2, 8)
