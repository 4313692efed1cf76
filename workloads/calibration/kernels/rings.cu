// Streams through a ring of stages, and reductions.
#include "common.cuh"

// Each cluster takes consecutive boxes of a matrix that is `across` boxes wide, and nothing reads them. Rank 0 loads
// for all. Each CTA has one thread at work, which refills a stage as soon as it is full.
KERNEL ring(TENSOR_MAP map, int boxes, int stages, int across, int rows, int columns) {
  __shared__ uint64_t full[4];
  const int ranks = ptx::get_sreg_cluster_nctarank(), bytes = 2 * rows * columns, first = blockIdx.x / ranks * boxes;
  const bool leads = ptx::get_sreg_cluster_ctarank() == 0;
  if (threadIdx.x == 0) {
    for (int s = 0; s < stages; s++) init_barrier(&full[s]);
  }
  if (ranks > 1) sync_cluster();
  if (threadIdx.x == 0) {
    for (int i = 0; i < boxes + stages; i++) {
      const int s = i & (stages - 1), box = first + i;
      if (i >= stages) await(&full[s], (i & stages) == 0);
      if (i >= boxes) continue;
      expect(&full[s], bytes);
      const int32_t at[2] = {(box & (across - 1)) * columns, (box >> (31 - __clz(across))) * rows};
      if (ranks == 1) {
        box_load(dynamic + s * bytes, &map, at, &full[s]);
      } else if (leads) {
        ptx::cp_async_bulk_tensor(ptx::space_cluster, ptx::space_global, dynamic + s * bytes, &map, at, &full[s], uint16_t((1 << ranks) - 1));
      }
    }
  }
  __syncwarp();
  if (ranks > 1) sync_cluster();
}

// The same for boxes of 64 by 64, but each CTA waits for a box before it asks for the next, and then gives its stage back to rank 0.
KERNEL handshake(TENSOR_MAP map, int boxes) {
  constexpr int kStages = 4, kBytes = 8192;
  __shared__ uint64_t full[kStages], empty[kStages];
  const int ranks = ptx::get_sreg_cluster_nctarank(), first = blockIdx.x / ranks * boxes;
  for (int s = 0; s < kStages && threadIdx.x == 0; s++) {
    ptx::mbarrier_init(&empty[s], ranks);
    init_barrier(&full[s]);
  }
  sync_cluster();
  for (int i = 0; i < boxes && threadIdx.x == 0; i++) {
    const int s = i % kStages, lap = i / kStages;
    expect(&full[s], kBytes);
    if (ptx::get_sreg_cluster_ctarank() == 0) {
      await(&empty[s], (lap + 1) % 2);
      const int32_t at[2] = {(first + i) % 64 * 64, (first + i) / 64 * 64};
      ptx::cp_async_bulk_tensor(ptx::space_cluster, ptx::space_global, dynamic + s * kBytes, &map, at, &full[s], uint16_t((1 << ranks) - 1));
    }
    await(&full[s], lap % 2);
    asm volatile("{ .reg .b32 at; mapa.shared::cluster.u32 at, %0, 0; mbarrier.arrive.release.cluster.shared::cluster.b64 _, [at]; }"
                 :: "r"(shared_address(&empty[s])) : "memory");
  }
  __syncwarp();
  sync_cluster();
}

#define GRID_STRIDE(i, n) for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < (n); i += gridDim.x * blockDim.x)

KERNEL multiply(float* c, const float* __restrict__ a, const float* __restrict__ b, int n) {
  GRID_STRIDE(i, n) c[i] = a[i] * b[i];
}

KERNEL multiply_staged(float* c, const float* __restrict__ a, const float* __restrict__ b, int n) {
  __shared__ float stages[2][2][256];
  const auto fetch = [&](int s, int i) {
    if (i < n) {
      copy_async<4>(&stages[s][0][threadIdx.x], a + i);
      copy_async<4>(&stages[s][1][threadIdx.x], b + i);
    }
    commit_copies();
  };
  const int stride = gridDim.x * blockDim.x, first = blockIdx.x * blockDim.x + threadIdx.x;
  fetch(0, first);
  fetch(1, first + stride);
  int s = 0;
  GRID_STRIDE(i, n) {
    await_copies<1>();
    c[i] = stages[s][0][threadIdx.x] * stages[s][1][threadIdx.x];
    fetch(s, i + 2 * stride);
    s ^= 1;
  }
}

KERNEL sum_atomics(float* total, const float* __restrict__ in, int n) {
  GRID_STRIDE(i, n) atomicAdd(total, in[i]);
}

// Adds up a value of each thread, for thread 0. If kWarpTail is set, the last levels have only __syncwarp() between them.
template <int kThreads, bool kWarpTail, class T>
__device__ inline T tree(T x) {
  __shared__ T sums[kThreads];
  const int t = threadIdx.x;
  sums[t] = x;
  __syncthreads();
  for (int half = kThreads / 2; half > (kWarpTail ? 32 : 0); half /= 2) {
    if (t < half) sums[t] += sums[t + half];
    __syncthreads();
  }
  volatile T* last = sums;
  for (int half = kWarpTail ? 32 : 0; half > 0; half /= 2) {
    if (t < half) last[t] += last[t + half];
    __syncwarp();
  }
  return t == 0 ? last[0] : 0;
}

__device__ inline float warp_sum(float x) {
  for (int half = 16; half > 0; half /= 2) x += __shfl_down_sync(~0u, x, half);
  return x;
}

__device__ inline void add_by_shuffles(float* total, float x) {
  __shared__ float sums[8];
  x = warp_sum(x);
  if (threadIdx.x % 32 == 0) sums[threadIdx.x / 32] = x;
  __syncthreads();
  if (threadIdx.x >= 32) return;
  x = warp_sum(threadIdx.x < 8 ? sums[threadIdx.x] : 0);
  if (threadIdx.x == 0) atomicAdd(total, x);
}

// The stride is signed, so the compiler can count the rounds, and unrolls the loop with no branch between its loads.
__device__ inline float own_sum(const float* __restrict__ in, int n) {
  const int stride = gridDim.x * blockDim.x;
  float x = 0;
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += stride) x += in[i];
  return x;
}

KERNEL sum_tree(float* total, const float* __restrict__ in, int n) {
  const float x = tree<256, false>(own_sum(in, n));
  if (threadIdx.x == 0) atomicAdd(total, x);
}

KERNEL sum_shuffles(float* total, const float* __restrict__ in, int n) {
  add_by_shuffles(total, own_sum(in, n));
}

KERNEL sum_vectors(float* total, const float4* __restrict__ in, int n) {
  float x = 0;
  GRID_STRIDE(i, n / 4) x += in[i].x + in[i].y + in[i].z + in[i].w;
  add_by_shuffles(total, x);
}

// The integer sums have CTAs of 512.
template <bool kWarpTail>
__device__ inline void partial_sum(int* partials, const int* in, int n) {
  int x = 0;
#pragma unroll 1
  GRID_STRIDE(i, n) x += in[i];
  x = tree<512, kWarpTail>(x);
  if (threadIdx.x == 0) partials[blockIdx.x] = x;
}

KERNEL partial_sums(int* partials, const int* in, int n) { partial_sum<false>(partials, in, n); }
KERNEL partial_sums_tail(int* partials, const int* in, int n) { partial_sum<true>(partials, in, n); }

__device__ inline int total_of(int x) { return x; }
__device__ inline int total_of(int4 v) { return v.x + v.y + v.z + v.w; }

template <int kLoads, class T>
__device__ inline void batch_sum(int* total, const T* in, int n) {
  const int first = (blockIdx.x * 512 + threadIdx.x) * kLoads;
  int x = 0;
  for (int i = 0; i < kLoads; i++) {
    if ((first + i) * int(sizeof(T) / 4) < n) x += total_of(in[first + i]);
  }
  x = tree<512, true>(x);
  if (threadIdx.x == 0) atomicAdd(total, x);
}

KERNEL sum_1(int* total, const int* in, int n) { batch_sum<1>(total, in, n); }
KERNEL sum_12(int* total, const int* in, int n) { batch_sum<12>(total, in, n); }
KERNEL sum_12_vectors(int* total, const int4* in, int n) { batch_sum<3>(total, in, n); }
