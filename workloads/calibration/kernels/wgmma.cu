// One bf16 GEMM by TMA and wgmma, C = A transpose(B), with options for all the measured ones of square matrices. A step is 64 along K.
#include <cuda_bf16.h>

#include "wgmma.cuh"

// These mirror the types of wgmma.go.
enum Handover { kOneThreadArrives, kEveryThreadArrives, kNoPipeline };
enum Epilogue { kColumns, kBlended, kBlendedFromLocal, kStaged, kStagedPadded, kByTMA };

struct Plan {
  int m, steps, consumers, stages, handover, epilogue;
  // turns is how many tiles each CTA makes.
  int turns;
};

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
  if (ranks > 1) sync_cluster();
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
    operand(a, 0, tile.x * rows, false);
    operand(b, a_bytes, tile.y * kColumnsOfTile, ranks > 1);
  };
  const auto release = [&](int s) {
    if (p.handover == kEveryThreadArrives || (!every_thread && ranks == 1 && t == 0)) ptx::mbarrier_arrive(&empty[s]);
    else if (ranks > 1 && t < ranks) arrive_at(&empty[s], t);
  };

  Place next;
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
      asm volatile("wgmma.wait_group.sync.aligned 0;" ::: "memory");
      release(next.stage);
      next.advance(p.stages);
    }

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
    if (is(kColumns)) {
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
  if (ranks > 1) sync_cluster();
}

#define GEMM(n, down, across, epilogues) \
  KERNEL gemm_##n##_##down##x##across(TENSOR_MAP a, TENSOR_MAP b, TENSOR_MAP c_map, void* c, const int2* tiles, const __grid_constant__ Plan plan) { \
    gemm<n, down, across, epilogues>(a, b, c_map, c, tiles, plan); \
  }

GEMM(64, 2, 2, 1 << kColumns)
GEMM(128, 1, 1, 1 << kBlended)
GEMM(128, 2, 1, 1 << kColumns | 1 << kBlended | 1 << kBlendedFromLocal | 1 << kStaged | 1 << kStagedPadded)
GEMM(192, 1, 1, 1 << kColumns)
GEMM(256, 1, 1, 1 << kColumns | 1 << kByTMA)
