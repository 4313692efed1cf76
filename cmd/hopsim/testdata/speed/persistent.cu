// The example cuda/gemm.cu as a persistent kernel: each cluster loops over pairs of tiles, and its producer runs on into
// the next tile while the consumers store the last. Build: nvcc -std=c++17 -arch=sm_90a -ptx persistent.cu
#include <cuda_fp16.h>
#include "../../../../examples/cuda/hopper.cuh"

constexpr int BM = 128, BN = 256, BK = 64, STAGES = 4, CLUSTER = 2, CONSUMERS = 2;

struct Shared {
  struct { __half a[BM][BK], b[BN][BK]; } stage[STAGES];
  // Each consumer stores its result through two swizzled boxes of 64 x 64, in two rounds.
  __half2 boxes[CONSUMERS][2][64][32];
};

// A K-major tile with rows of 128 bytes and the 128B swizzle.
__device__ inline uint64_t descriptor(const void* tile) {
  return (__cvta_generic_to_shared(tile) & 0x3ffff) >> 4 | 1ull << 16 | (1024ull >> 4) << 32 | 1ull << 62;
}

#define D4(i) "+f"(d[i]), "+f"(d[i + 1]), "+f"(d[i + 2]), "+f"(d[i + 3])
#define D16(i) D4(i), D4(i + 4), D4(i + 8), D4(i + 12)
#define D128 D16(0), D16(16), D16(32), D16(48), D16(64), D16(80), D16(96), D16(112)
#define TEN(t) "%" #t "0,%" #t "1,%" #t "2,%" #t "3,%" #t "4,%" #t "5,%" #t "6,%" #t "7,%" #t "8,%" #t "9,"
#define WGMMA "{ .reg .pred p; setp.ne.b32 p, %130, 0; wgmma.mma_async.sync.aligned.m64n256k16.f32.f16.f16 {" \
  TEN() TEN(1) TEN(2) TEN(3) TEN(4) TEN(5) TEN(6) TEN(7) TEN(8) TEN(9) TEN(10) TEN(11)                        \
  "%120,%121,%122,%123,%124,%125,%126,%127}, %128, %129, p, 1, 1, 0, 0; }"
#define ARRIVE_AT_RANK "{ .reg .b32 at; mapa.shared::cluster.u32 at, %0, %1; mbarrier.arrive.shared::cluster.b64 _, [at]; }"

// Threads 0 and 1 of a warpgroup tell one CTA each that a stage is free.
__device__ inline void release(uint64_t* empty) {
  if (int rank = threadIdx.x % 128; rank < CLUSTER) {
    asm volatile(ARRIVE_AT_RANK :: "r"(uint32_t(__cvta_generic_to_shared(empty))), "r"(rank) : "memory");
  }
}

extern "C" __global__ __cluster_dims__(CLUSTER) __launch_bounds__(128 * (1 + CONSUMERS), 1)
void gemm(TENSOR_MAP a, TENSOR_MAP b, TENSOR_MAP c, int rows, int columns, int k) {
  extern __shared__ __align__(1024) Shared shared[];
  __shared__ uint64_t full[STAGES], empty[STAGES];
  const auto stage = shared->stage;
  const int down = rows / BM, tiles = down * (columns / BN), steps = (k + BK - 1) / BK;
  const int warpgroup = threadIdx.x / 128, rank = blockIdx.x % CLUSTER;

  if (threadIdx.x == 0) {
    for (int s = 0; s < STAGES; s++) {
      ptx::mbarrier_init(&full[s], 1);
      ptx::mbarrier_init(&empty[s], CONSUMERS * CLUSTER);
    }
  }
  cluster_sync();

  int turn = 0;
  if (warpgroup == 0) {
    asm volatile("setmaxnreg.dec.sync.aligned.u32 40;");
    for (int tile = blockIdx.x; tile < tiles && threadIdx.x == 0; tile += gridDim.x) {
      const int m = tile % down * BM, n = tile / down * BN;
#pragma unroll 1
      for (int i = 0; i < steps; i++, turn++) {
        const int s = turn % STAGES;
        wait(&empty[s], (turn / STAGES + 1) % 2);
        arrive_expect(&full[s], sizeof(stage[s]));
        load_2d(stage[s].a, &a, i * BK, m, &full[s]);
        const int32_t half = rank * BN / CLUSTER, at[2] = {i * BK, n + half};
        ptx::cp_async_bulk_tensor(ptx::space_cluster, ptx::space_global, stage[s].b[half], &b, at, &full[s], uint16_t(0b11));
      }
    }
    __syncwarp();
  } else {
    asm volatile("setmaxnreg.inc.sync.aligned.u32 232;");
    const int row = (warpgroup - 1) * 64;
    for (int tile = blockIdx.x; tile < tiles; tile += gridDim.x) {
      const int m = tile % down * BM, n = tile / down * BN;
      float d[128];
#pragma unroll 1
      for (int i = 0; i < steps; i++, turn++) {
        const int s = turn % STAGES;
        wait(&full[s], turn / STAGES % 2);
        asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
#pragma unroll
        for (int j = 0; j < BK; j += 16) {
          const uint64_t tile_a = descriptor(&stage[s].a[row][j]), tile_b = descriptor(&stage[s].b[0][j]);
          asm volatile(WGMMA : D128 : "l"(tile_a), "l"(tile_b), "r"(i + j));  // The first one overwrites d.
        }
        asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
        asm volatile("wgmma.wait_group.sync.aligned 1;" ::: "memory");
        if (i > 0) release(&empty[(turn - 1) % STAGES]);
      }
      asm volatile("wgmma.wait_group.sync.aligned 0;" : D128 :: "memory");
      release(&empty[(turn - 1) % STAGES]);

      const auto boxes = shared->boxes[warpgroup - 1];
      const int lane = threadIdx.x % 32, y = threadIdx.x % 128 / 32 * 16 + lane / 4;
#pragma unroll
      for (int round = 0; round < 2; round++) {
        if (threadIdx.x % 128 == 0) wait_stores_read();
        asm volatile("bar.sync %0, 128;" :: "r"(warpgroup) : "memory");
#pragma unroll
        for (int i = 0; i < 32; i++) {
          const int at = 64 * round + 2 * i;
          boxes[i / 16][y + i % 2 * 8][(i / 2 % 8 ^ y % 8) * 4 + lane % 4] = __floats2half2_rn(d[at], d[at + 1]);
        }
        fence_async();
        asm volatile("bar.sync %0, 128;" :: "r"(warpgroup) : "memory");
        if (threadIdx.x % 128 == 0) {
          for (int i = 0; i < 2; i++) store_2d(&c, n + (2 * round + i) * 64, m + row, boxes[i]);
        }
      }
    }
    if (threadIdx.x % 128 == 0) wait_stores_read();
    __syncwarp();
  }
  // A CTA must outlive the arrivals that its peer sends it.
  cluster_sync();
}
