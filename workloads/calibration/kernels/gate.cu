// A thin bf16 GEMM to f32, C = A transpose(B), with one tile of 128 columns for each CTA. A step is 64 along K.
#include "wgmma.cuh"

// This mirrors the type of gate.go.
enum Multicast { kNeither, kA, kB };

// Each consumer warpgroup has 64 rows, and the thread after the consumers loads. Every consumer thread releases a stage
// in its own CTA. In a cluster, each warp also releases it at rank 0, which multicasts one operand.
template <int kStages>
__device__ inline void gate(const CUtensorMap& a, const CUtensorMap& b, float* c, int steps, int multicast) {
  constexpr int kInFlight = kStages - 2;
  __shared__ uint64_t full[kStages], empty[kStages], empty_everywhere[kStages];
  const int consumers = blockDim.x - 32, rows = consumers / 2, a_bytes = 128 * rows, stage_bytes = a_bytes + 128 * 128;
  const int t = threadIdx.x, ranks = ptx::get_sreg_cluster_nctarank();
  char* const ring = dynamic + (0 - shared_address(dynamic)) % 1024;
  if (t == 0) {
    for (int s = 0; s < kStages; s++) {
      ptx::mbarrier_init(&full[s], 1);
      ptx::mbarrier_init(&empty[s], consumers);
      ptx::mbarrier_init(&empty_everywhere[s], ranks * consumers / 32);
    }
  }
  __syncthreads();
  if (ranks > 1) sync_cluster();

  if (t >= consumers) {
    const bool leads = ranks > 1 && ptx::get_sreg_cluster_ctarank() == 0;
#pragma unroll 1
    for (int step = 0; step < steps && t == consumers; step++) {
      const int s = step % kStages, lap = step / kStages;
      const auto load = [&](const CUtensorMap& map, int offset, int row, bool shared_by_all) {
        const int32_t at[2] = {64 * step, row};
        char* to = ring + s * stage_bytes + offset;
        if (!shared_by_all) box_load(to, &map, at, &full[s]);
        else if (leads) ptx::cp_async_bulk_tensor(ptx::space_cluster, ptx::space_global, to, &map, at, &full[s], uint16_t((1 << ranks) - 1));
      };
      if (lap > 0) {
        await(&empty[s], (lap - 1) % 2);
        if (leads) await(&empty_everywhere[s], (lap - 1) % 2);
      }
      ptx::fence_proxy_async(ptx::space_shared);
      expect(&full[s], stage_bytes);
      load(a, 0, blockIdx.y * rows, multicast == kA);
      load(b, a_bytes, blockIdx.x * 128, multicast == kB);
    }
    return;
  }

  float d[64] = {};
#pragma unroll 1
  for (int step = 0; step < steps; step++) {
    await(&full[step % kStages], step / kStages % 2);
    ptx::fence_proxy_async(ptx::space_shared);
    const uint32_t stage = shared_address(ring) + step % kStages * stage_bytes;
    asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
#pragma unroll
    for (int k = 0; k < 4; k++) wgmma(d, descriptor(stage + t / 128 * 64 * 128 + 32 * k), descriptor(stage + a_bytes + 32 * k));
    asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
    if (step < kInFlight) continue;
    asm volatile("wgmma.wait_group.sync.aligned %0;" :: "n"(kInFlight) : "memory");
    const int oldest = (step - kInFlight) % kStages;
    ptx::mbarrier_arrive(&empty[oldest]);
    if (ranks > 1 && t % 32 == 0) arrive_at(&empty_everywhere[oldest], 0);
  }
  asm volatile("wgmma.wait_group.sync.aligned 0;" ::: "memory");
  if (ranks > 1) {
    __syncthreads();
    sync_cluster();
  }
  const int n = 128 * gridDim.x;
  c += (blockIdx.y * rows + t / 32 * 16 + t % 32 / 4) * n + blockIdx.x * 128 + t % 4 * 2;
#pragma unroll
  for (int i = 0; i < 64; i += 2) *(float2*)&c[i % 4 / 2 * 8 * n + i / 4 * 8] = {d[i], d[i + 1]};
}

#define GATE(stages) \
  KERNEL gate_##stages(TENSOR_MAP a, TENSOR_MAP b, float* c, int steps, int multicast) { gate<stages>(a, b, c, steps, multicast); }

GATE(2) GATE(3) GATE(4) GATE(5) GATE(6)
