// Streams through a ring of stages, and reductions.
#include "common.cuh"

__device__ inline void sync_cluster() {
  asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory");
}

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

// The same for boxes of 64 by 64, but every CTA gives each one back to rank 0 before the next is loaded.
KERNEL handshake(TENSOR_MAP map, int boxes) {
  __shared__ uint64_t full, empty;
  const int ranks = ptx::get_sreg_cluster_nctarank(), first = blockIdx.x / ranks * boxes;
  if (threadIdx.x == 0) {
    ptx::mbarrier_init(&empty, ranks);
    init_barrier(&full);
  }
  sync_cluster();
  for (int i = 0; i < boxes && threadIdx.x == 0; i++) {
    expect(&full, 8192);
    if (ptx::get_sreg_cluster_ctarank() == 0) {
      await(&empty, (i + 1) % 2);
      const int32_t at[2] = {(first + i) % 64 * 64, (first + i) / 64 * 64};
      ptx::cp_async_bulk_tensor(ptx::space_cluster, ptx::space_global, dynamic, &map, at, &full, uint16_t((1 << ranks) - 1));
    }
    await(&full, i % 2);
    asm volatile("{ .reg .b32 at; mapa.shared::cluster.u32 at, %0, 0; mbarrier.arrive.release.cluster.shared::cluster.b64 _, [at]; }"
                 :: "r"(shared_address(&empty)) : "memory");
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
  int s = 0;
  fetch(s, blockIdx.x * blockDim.x + threadIdx.x);
  GRID_STRIDE(i, n) {
    fetch(s ^ 1, i + gridDim.x * blockDim.x);
    await_copies<1>();
    c[i] = stages[s][0][threadIdx.x] * stages[s][1][threadIdx.x];
    s ^= 1;
  }
}

KERNEL sum_atomics(float* total, const float* __restrict__ in, int n) {
  GRID_STRIDE(i, n) atomicAdd(total, in[i]);
}

// Adds up a value of each thread, for thread 0. The last levels stay within one warp if kWarpTail is set.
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
  if (kWarpTail && t < 32) {
    volatile T* tail = sums;
    for (int half = 32; half > 0; half /= 2) {
      tail[t] += tail[t + half];
      __syncwarp();
    }
  }
  return t == 0 ? sums[0] : 0;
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

KERNEL sum_tree(float* total, const float* __restrict__ in, int n) {
  float x = 0;
#pragma unroll 4
  GRID_STRIDE(i, n) x += in[i];
  x = tree<256, false>(x);
  if (threadIdx.x == 0) atomicAdd(total, x);
}

KERNEL sum_shuffles(float* total, const float* __restrict__ in, int n) {
  float x = 0;
#pragma unroll 4
  GRID_STRIDE(i, n) x += in[i];
  add_by_shuffles(total, x);
}

KERNEL sum_vectors(float* total, const float4* __restrict__ in, int n) {
  float x = 0;
  GRID_STRIDE(i, n / 4) x += in[i].x + in[i].y + in[i].z + in[i].w;
  add_by_shuffles(total, x);
}

// The integer sums have CTAs of 512.
template <bool kWarpTail>
__device__ inline void partial_sum(int* partials, const int* __restrict__ in) {
  const int x = tree<512, kWarpTail>(in[blockIdx.x * 512 + threadIdx.x]);
  if (threadIdx.x == 0) partials[blockIdx.x] = x;
}

KERNEL partial_sums(int* partials, const int* __restrict__ in) { partial_sum<false>(partials, in); }
KERNEL partial_sums_tail(int* partials, const int* __restrict__ in) { partial_sum<true>(partials, in); }

KERNEL sum_partials(int* total, const int* __restrict__ partials, int n) {
  int x = 0;
  GRID_STRIDE(i, n) x += partials[i];
  x = tree<512, true>(x);
  if (threadIdx.x == 0) *total = x;
}

__device__ inline int total_of(int x) { return x; }
__device__ inline int total_of(int4 v) { return v.x + v.y + v.z + v.w; }

template <int kLoads, class T>
__device__ inline void batch_sum(int* total, const T* __restrict__ in) {
  int x = 0;
  for (int i = 0; i < kLoads; i++) x += total_of(in[(blockIdx.x * 512 + threadIdx.x) * kLoads + i]);
  x = tree<512, true>(x);
  if (threadIdx.x == 0) atomicAdd(total, x);
}

KERNEL sum_1(int* total, const int* __restrict__ in) { batch_sum<1>(total, in); }
KERNEL sum_12(int* total, const int* __restrict__ in) { batch_sum<12>(total, in); }
KERNEL sum_12_vectors(int* total, const int4* __restrict__ in) { batch_sum<3>(total, in); }
