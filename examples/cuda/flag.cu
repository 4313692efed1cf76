// CTA 0 writes 2 * in to `data` and raises a flag. CTA 1 waits for the flag and writes data + 1 to `out`.
// With `by_tma`, the data leaves by a TMA store. `fault` switches on one classic mistake.
#include "hopper.cuh"

enum Fault { None, NoRelease, NoAcquire, NoBarrier, WaitOnlyForRead };
constexpr int Threads = 128;

__device__ inline void store_release(int* flag) { asm volatile("st.release.gpu.b32 [%0], 1;" ::"l"(flag) : "memory"); }
__device__ inline void store_relaxed(int* flag) { asm volatile("st.relaxed.gpu.b32 [%0], 1;" ::"l"(flag) : "memory"); }

__device__ inline int load_acquire(const int* flag) {
  int value;
  asm volatile("ld.acquire.gpu.b32 %0, [%1];" : "=r"(value) : "l"(flag) : "memory");
  return value;
}

__device__ inline int load_relaxed(const int* flag) {
  int value;
  asm volatile("ld.relaxed.gpu.b32 %0, [%1];" : "=r"(value) : "l"(flag) : "memory");
  return value;
}

extern "C" __global__ void hand_over(const float* in, float* data, int* flag, float* out, int by_tma, int fault) {
  __shared__ alignas(128) float tile[Threads];
  const int t = threadIdx.x;
  if (blockIdx.x == 0) {
    if (by_tma) {
      tile[t] = 2 * in[t];
      fence_async();
    } else {
      data[t] = 2 * in[t];
    }
    if (fault != NoBarrier) __syncthreads();
    if (t != 0) return;
    if (by_tma) {
      ptx::cp_async_bulk(ptx::space_global, ptx::space_shared, data, tile, sizeof tile);
      ptx::cp_async_bulk_commit_group();
      if (fault == WaitOnlyForRead) wait_stores_read();
      else ptx::cp_async_bulk_wait_group(ptx::n32_t<0>{});
    }
    if (fault == NoRelease) store_relaxed(flag);
    else store_release(flag);
  } else {
    if (t == 0) {
      if (fault == NoAcquire) while (!load_relaxed(flag)) {}
      else while (!load_acquire(flag)) {}
    }
    __syncthreads();
    out[t] = data[t] + 1;
  }
}
