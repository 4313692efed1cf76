// What the calibration kernels share.
#pragma once
#include <cuda.h>
#include <cuda/ptx>
#include <cstdint>

namespace ptx = cuda::ptx;
#define KERNEL extern "C" __global__ void
#define TENSOR_MAP const __grid_constant__ CUtensorMap

extern __shared__ __align__(128) char dynamic[];

__device__ inline uint64_t now() {
  uint64_t t;
  asm volatile("mov.u64 %0, %%clock64;" : "=l"(t)::"memory");
  return t;
}

__device__ inline uint32_t shared_address(const void* p) { return __cvta_generic_to_shared(p); }

__device__ inline void init_barrier(uint64_t* bar) {
  ptx::mbarrier_init(bar, 1);
  ptx::fence_proxy_async(ptx::space_shared);
}

__device__ inline void expect(uint64_t* bar, uint32_t bytes) {
  ptx::mbarrier_arrive_expect_tx(ptx::sem_release, ptx::scope_cta, ptx::space_shared, bar, bytes);
}

__device__ inline void await(uint64_t* bar, uint32_t parity) {
  while (!ptx::mbarrier_try_wait_parity(bar, parity)) {}
}

__device__ inline void sync_cluster() {
  asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory");
}

// Arrives at the same barrier of a CTA of the cluster, with no fence.
__device__ inline void arrive_at(uint64_t* bar, int rank) {
  asm volatile("{ .reg .b32 at; mapa.shared::cluster.u32 at, %0, %1; mbarrier.arrive.shared::cluster.b64 _, [at]; }"
               :: "r"(shared_address(bar)), "r"(rank) : "memory");
}

__device__ inline void bulk_load(void* to, const void* from, uint32_t bytes, uint64_t* bar) {
  ptx::cp_async_bulk(ptx::space_cluster, ptx::space_global, to, from, bytes, bar);
}

template <int Rank>
__device__ inline void box_load(void* to, const CUtensorMap* map, const int32_t (&at)[Rank], uint64_t* bar) {
  ptx::cp_async_bulk_tensor(ptx::space_cluster, ptx::space_global, to, map, at, bar);
}

template <int kBytes>
__device__ inline void copy_async(void* to, const void* from) {
  if constexpr (kBytes == 16) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" :: "r"(shared_address(to)), "l"(from) : "memory");
  } else {
    asm volatile("cp.async.ca.shared.global [%0], [%1], %2;" :: "r"(shared_address(to)), "l"(from), "n"(kBytes) : "memory");
  }
}

__device__ inline void commit_copies() { asm volatile("cp.async.commit_group;" ::: "memory"); }

template <int kPending>
__device__ inline void await_copies() { asm volatile("cp.async.wait_group %0;" :: "n"(kPending) : "memory"); }
