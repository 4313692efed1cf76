// One bf16 GEMM by TMA and wgmma, C = A transpose(B), with options for all the measured ones. A step is 64 along K.
#include <cuda_bf16.h>

#include "common.cuh"

// These mirror the types of wgmma.go.
enum Handover { kOneThreadArrives, kEveryThreadArrives, kNoPipeline };
enum Multicast { kNeither, kA, kB };
enum Epilogue { kRowsF32, kColumns, kBlended, kBlendedFromLocal, kStaged, kStagedPadded, kByTMA };

struct Plan {
  int m, n, steps, consumers, stages;
  // in_flight is how many steps' wgmmas a consumer does not wait for.
  int in_flight, handover, multicast, epilogue;
  // turns is how many tiles each CTA makes.
  int turns;
};

#define D4(i) "+f"(d[i]), "+f"(d[i + 1]), "+f"(d[i + 2]), "+f"(d[i + 3])
#define D32(i) D4(i), D4(i + 4), D4(i + 8), D4(i + 12), D4(i + 16), D4(i + 20), D4(i + 24), D4(i + 28)
#define TEN(t) "%" #t "0,%" #t "1,%" #t "2,%" #t "3,%" #t "4,%" #t "5,%" #t "6,%" #t "7,%" #t "8,%" #t "9,"
#define R30 TEN() TEN(1) TEN(2)
#define R60 R30 TEN(3) TEN(4) TEN(5)
#define R90 R60 TEN(6) TEN(7) TEN(8)
#define WGMMA(n, registers, a_and_b, ...) \
  asm volatile("wgmma.mma_async.sync.aligned.m64n" #n "k16.f32.bf16.bf16 {" registers "}, " a_and_b ", 1, 1, 1, 0, 0;" : __VA_ARGS__ : "l"(a), "l"(b))

__device__ inline void wgmma(float (&d)[32], uint64_t a, uint64_t b) { WGMMA(64, R30 "%30,%31", "%32, %33", D32(0)); }
__device__ inline void wgmma(float (&d)[64], uint64_t a, uint64_t b) { WGMMA(128, R60 "%60,%61,%62,%63", "%64, %65", D32(0), D32(32)); }
__device__ inline void wgmma(float (&d)[96], uint64_t a, uint64_t b) {
  WGMMA(192, R90 "%90,%91,%92,%93,%94,%95", "%96, %97", D32(0), D32(32), D32(64));
}
__device__ inline void wgmma(float (&d)[128], uint64_t a, uint64_t b) {
  WGMMA(256, R90 TEN(9) TEN(10) TEN(11) "%120,%121,%122,%123,%124,%125,%126,%127", "%128, %129", D32(0), D32(32), D32(64), D32(96));
}

// A K-major tile with rows of 128 bytes and the 128B swizzle.
__device__ inline uint64_t descriptor(uint32_t address) { return address >> 4 | 1ull << 16 | 64ull << 32 | 1ull << 62; }

__device__ inline void await_wgmmas(int pending) {
  if (pending == 0) asm volatile("wgmma.wait_group.sync.aligned 0;" ::: "memory");
  else if (pending == 1) asm volatile("wgmma.wait_group.sync.aligned 1;" ::: "memory");
  else if (pending == 2) asm volatile("wgmma.wait_group.sync.aligned 2;" ::: "memory");
  else if (pending == 3) asm volatile("wgmma.wait_group.sync.aligned 3;" ::: "memory");
  else asm volatile("wgmma.wait_group.sync.aligned 4;" ::: "memory");
}

// Place is a stage of the ring, and the parity of its lap.
struct Place {
  int stage = 0, parity = 0;
  __device__ void advance(int stages) {
    if (++stage == stages) stage = 0, parity ^= 1;
  }
};

// Each consumer warpgroup has kDown by kAcross wgmmas of 64 by kN. The consumers come first, and the next thread loads.
// Tiles has a row and a column of tiles for each turn of each CTA. kEpilogues has a bit for each one that is compiled.
template <int kN, int kDown, int kAcross, int kEpilogues>
__device__ inline void gemm(const CUtensorMap& a, const CUtensorMap& b, const CUtensorMap& c_map, void* c, const int2* tiles, const Plan& p) {
  constexpr int kColumnsOfTile = kN * kAcross, kSums = kN / 2;
  __shared__ uint64_t full[6], empty[6];
  const int rows = 64 * kDown * p.consumers, a_bytes = 128 * rows, stage_bytes = a_bytes + 128 * kColumnsOfTile;
  const int ranks = ptx::get_sreg_cluster_nctarank(), warpgroup = threadIdx.x / 128, t = threadIdx.x % 128;
  char* const ring = dynamic + (0 - shared_address(dynamic)) % 1024;
  const bool every_thread = p.handover != kOneThreadArrives;
  tiles += blockIdx.x * p.turns;

  if (threadIdx.x == 0) {
    for (int s = 0; s < p.stages; s++) {
      ptx::mbarrier_init(&full[s], every_thread ? 128 * p.consumers + 1 : 1);
      ptx::mbarrier_init(&empty[s], p.consumers * (every_thread ? 128 : ranks));
    }
    ptx::fence_proxy_async(ptx::space_shared);
  }
  if (ranks > 1) asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory");
  else __syncthreads();

  const auto load = [&](int2 tile, int step, int s) {
    const auto operand = [&](const CUtensorMap& map, int offset, int row, bool shared_by_all) {
      const int32_t at[2] = {64 * step, row};
      char* to = ring + s * stage_bytes + offset;
      if (!shared_by_all) {
        box_load(to, &map, at, &full[s]);
      } else if (ptx::get_sreg_cluster_ctarank() == 0) {
        ptx::cp_async_bulk_tensor(ptx::space_cluster, ptx::space_global, to, &map, at, &full[s], uint16_t((1 << ranks) - 1));
      }
    };
    expect(&full[s], stage_bytes);
    operand(a, 0, tile.x * rows, p.multicast == kA);
    operand(b, a_bytes, tile.y * kColumnsOfTile, p.multicast == kB);
  };
  const auto release = [&](Place& at) {
    if (p.handover == kEveryThreadArrives || (!every_thread && ranks == 1 && t == 0)) {
      ptx::mbarrier_arrive(&empty[at.stage]);
    } else if (ranks > 1 && t < ranks) {
      asm volatile("{ .reg .b32 at; mapa.shared::cluster.u32 at, %0, %1; mbarrier.arrive.shared::cluster.b64 _, [at]; }"
                   :: "r"(shared_address(&empty[at.stage])), "r"(t) : "memory");
    }
    at.advance(p.stages);
  };

  Place next, oldest;
  for (int turn = 0; turn < p.turns; turn++) {
    const int2 tile = tiles[turn];
    if (warpgroup == p.consumers) {
#pragma unroll 1
      for (int step = 0; step < p.steps && t == 0; step++) {
        await(&empty[next.stage], next.parity ^ 1);
        load(tile, step, next.stage);
        next.advance(p.stages);
      }
      continue;
    }

    float d[kDown * kAcross][kSums] = {};
#pragma unroll 1
    for (int step = 0; step < p.steps; step++) {
      if (p.handover == kNoPipeline && threadIdx.x == 0) load(tile, step, 0);
      if (every_thread) ptx::mbarrier_arrive(&full[next.stage]);
      await(&full[next.stage], next.parity);
      if (p.handover == kNoPipeline) __syncthreads();
      const uint32_t stage = shared_address(ring) + next.stage * stage_bytes;
      const uint64_t left = descriptor(stage + warpgroup * kDown * 64 * 128), right = descriptor(stage + a_bytes);
      asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
#pragma unroll
      for (int i = 0; i < kDown * kAcross; i++) {
#pragma unroll
        for (int k = 0; k < 4; k++) wgmma(d[i], left + i / kAcross * 64 * 8 + 2 * k, right + i % kAcross * kN * 8 + 2 * k);
      }
      asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
      await_wgmmas(p.in_flight);
      if (step >= p.in_flight) release(oldest);
      next.advance(p.stages);
    }
    await_wgmmas(0);
    for (int i = 0; i < p.in_flight; i++) release(oldest);

    // Sum i of wgmma j lies at row_of(j, i) and column_of(j, i) from the thread's corner.
    const auto row_of = [](int j, int i) { return j / kAcross * 64 + i % 4 / 2 * 8; };
    const auto column_of = [](int j, int i) { return j % kAcross * kN + i / 4 * 8 + i % 2; };
    const auto each = [&](auto use) {
#pragma unroll
      for (int j = 0; j < kDown * kAcross; j++) {
#pragma unroll
        for (int i = 0; i < kSums; i++) use(row_of(j, i), column_of(j, i), d[j][i]);
      }
    };
    const auto is = [&](Epilogue e) { return (kEpilogues >> e & 1) && p.epilogue == e; };
    const auto meet = [&] { asm volatile("bar.sync %0, 128;" :: "r"(1 + warpgroup) : "memory"); };
    const auto blend = [](__nv_bfloat16& old, float x) { old = __float2bfloat16(x + 0.5f * __bfloat162float(old)); };
    const int top = warpgroup * kDown * 64 + t / 32 * 16 + t % 32 / 4, first = t % 4 * 2;
    __nv_bfloat16* const corner = (__nv_bfloat16*)c + tile.y * kColumnsOfTile * p.m + tile.x * rows;
    __nv_bfloat16* const own = corner + first * p.m + top;
    __nv_bfloat16* const staged = (__nv_bfloat16*)(ring + p.stages * stage_bytes);
    if (is(kRowsF32)) {
      float* out = (float*)c + (tile.x * rows + top) * p.n + tile.y * kColumnsOfTile + first;
#pragma unroll
      for (int i = 0; i < kSums; i += 2) *(float2*)&out[row_of(0, i) * p.n + column_of(0, i)] = {d[0][i], d[0][i + 1]};
    } else if (is(kColumns)) {
      each([&](int row, int column, float x) { own[column * p.m + row] = __float2bfloat16(x); });
    } else if (is(kBlended)) {
      each([&](int row, int column, float x) { blend(own[column * p.m + row], x); });
    } else if (is(kBlendedFromLocal)) {
      float local[kDown * kSums];
      for (int i = 0; i < kDown * kSums; i++) local[i] = d[i / kSums][i % kSums];
#pragma unroll 1
      for (int j = 0; j < kDown; j++) {
#pragma unroll
        for (int i = 0; i < kSums; i++) blend(own[column_of(j, i) * p.m + row_of(j, i)], local[j * kSums + i]);
      }
    } else if (is(kStaged) || is(kStagedPadded)) {
      const int pitch = 128 + (is(kStagedPadded) ? 8 : 0);
      each([&](int row, int column, float x) { staged[(first + column) * pitch + top + row] = __float2bfloat16(x); });
      meet();
#pragma unroll 4
      for (int column = t / 32; column < kColumnsOfTile; column += 4) {
        uint2* out = (uint2*)(corner + column * p.m) + t % 32;
        uint2 old = *out, sums = ((uint2*)(staged + column * pitch))[t % 32];
        for (int i = 0; i < 4; i++) blend(((__nv_bfloat16*)&old)[i], __bfloat162float(((__nv_bfloat16*)&sums)[i]));
        *out = old;
      }
    } else if (is(kByTMA)) {
      __nv_bfloat16* box = staged + warpgroup * 64 * kColumnsOfTile;
      asm volatile("cp.async.bulk.wait_group.read 0;" ::: "memory");
      meet();
      each([&](int row, int column, float x) { box[(first + column) * 64 + top % 64 + row] = __float2bfloat16(x); });
      ptx::fence_proxy_async(ptx::space_shared);
      meet();
      if (t == 0) {
        const int32_t at[2] = {tile.x * rows + warpgroup * 64, tile.y * kColumnsOfTile};
        ptx::cp_async_bulk_tensor(ptx::space_global, ptx::space_shared, &c_map, at, box);
        ptx::cp_async_bulk_commit_group();
      }
    }
  }
  if (p.epilogue == kByTMA) asm volatile("cp.async.bulk.wait_group 0;" ::: "memory");
  __syncwarp();
  if (ranks > 1) asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory");
}

#define GEMM(n, down, across, epilogues) \
  KERNEL gemm_##n##_##down##x##across(TENSOR_MAP a, TENSOR_MAP b, TENSOR_MAP c_map, void* c, const int2* tiles, const __grid_constant__ Plan plan) { \
    gemm<n, down, across, epilogues>(a, b, c_map, c, tiles, plan); \
  }

GEMM(64, 2, 2, 1 << kColumns)
GEMM(128, 1, 1, 1 << kRowsF32 | 1 << kBlended)
GEMM(128, 2, 1, 1 << kColumns | 1 << kBlended | 1 << kBlendedFromLocal | 1 << kStaged | 1 << kStagedPadded)
GEMM(192, 1, 1, 1 << kColumns)
GEMM(256, 1, 1, 1 << kColumns | 1 << kByTMA)
