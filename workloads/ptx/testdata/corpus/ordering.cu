// The usual ways for CTAs to hand data to each other. In each kernel, `omit` names a step to leave out, and 0 none.
constexpr int kThreads = 64;
#define STEP(n) if (omit != n)

__device__ int load_relaxed(const int* flag) { return *(const volatile int*)flag; }
__device__ int load_acquire(const int* flag) {
  int value;
  asm volatile("ld.acquire.gpu.global.s32 %0, [%1];" : "=r"(value) : "l"(flag) : "memory");
  return value;
}
__device__ unsigned shared_address(const void* p) { return __cvta_generic_to_shared(p); }

// A scan of rows with decoupled look-back. Row b of `work` is the CTA's own, and row gridDim.x + b its prefix.
extern "C" __global__ void look_back(int* out, int* work, int* flags, int omit) {
  __shared__ int state;
  int b = blockIdx.x, t = threadIdx.x, sum = b + 1;
  auto publish = [&](int row, int status) {
    work[row * kThreads + t] = sum;
    STEP(1) __syncthreads();
    if (t == 0) {
      STEP(2) __threadfence();
      *(volatile int*)&flags[b] = status;
    }
  };
  publish(b, 1);
  for (int before = b - 1, status = 0; before >= 0 && status != 2; before--) {
    if (t == 0) {
      while (!(status = load_relaxed(&flags[before]))) {}
      STEP(3) __threadfence();
      state = status;
    }
    STEP(4) __syncthreads();
    status = state;
    sum += work[((status == 2 ? gridDim.x : 0) + before) * kThreads + t];
    STEP(5) __syncthreads();
  }
  publish(gridDim.x + b, 2);
  out[b * kThreads + t] = sum;
}

// Four steps in which each CTA adds its left neighbour's row to its own, with a barrier over the grid between steps.
extern "C" __global__ void grid_sync(int* out, int* work, int* flags, int omit) {
  int size = gridDim.x * kThreads, i = blockIdx.x * kThreads + threadIdx.x, value = 1;
  for (int step = 1; step <= 4; step++) {
    int* rows = work + step % 2 * size;
    rows[i] = value;
    STEP(1) __syncthreads();
    if (threadIdx.x == 0) {
      STEP(2) __threadfence();
      atomicAdd(flags, 1);
      STEP(3) while (load_relaxed(flags) < step * gridDim.x) {}
      STEP(4) __threadfence();
    }
    STEP(5) __syncthreads();
    value += rows[(i + size - kThreads) % size];
  }
  out[i] = value;
}

// Whichever CTA takes the last ticket adds up the rows of all, and clears the counter with a plain store.
extern "C" __global__ void last_block(int* out, int* work, int* flags, int omit) {
  __shared__ bool last;
  work[blockIdx.x * kThreads + threadIdx.x] = blockIdx.x + 1;
  STEP(1) __syncthreads();
  if (threadIdx.x == 0) {
    STEP(2) __threadfence();
    last = atomicAdd(flags, 1) == gridDim.x - 1;
    STEP(3) __threadfence();
  }
  STEP(4) __syncthreads();
  if (last) {
    int sum = 0;
    for (int b = 0; b < gridDim.x; b++) sum += work[b * kThreads + threadIdx.x];
    out[threadIdx.x] = sum;
    if (threadIdx.x == 0) *flags = 0;
  }
}

// Stream-K: four CTAs share a tile. Three leave partial sums and count themselves, and the fourth waits for the count.
extern "C" __global__ void stream_k(int* out, int* work, int* flags, int omit) {
  int b = blockIdx.x, t = threadIdx.x, sum = b + 1, *count = &flags[b / 4];
  if (b % 4 != 3) {
    work[b * kThreads + t] = sum;
    STEP(1) __syncthreads();
    if (t == 0) {
      STEP(2) asm volatile("fence.acq_rel.gpu;" ::: "memory");
      asm volatile("red.relaxed.gpu.global.add.s32 [%0], 1;" ::"l"(count) : "memory");
    }
    return;
  }
  if (t == 0) {
    STEP(3) while ((omit == 4 ? load_relaxed(count) : load_acquire(count)) < 3) {}
  }
  STEP(5) __syncthreads();
  for (int peer = b - 3; peer < b; peer++) sum += work[peer * kThreads + t];
  out[b / 4 * kThreads + t] = sum;
}

// Each CTA adds to one row twice, under a lock.
extern "C" __global__ void lock(int* out, int*, int* flags, int omit) {
  for (int turn = 0; turn < 2; turn++) {
    if (threadIdx.x == 0) {
      STEP(1) while (atomicCAS(flags, 0, 1) != 0) {}
      STEP(2) __threadfence();
    }
    STEP(3) __syncthreads();
    out[threadIdx.x] += blockIdx.x + 1;
    STEP(4) __syncthreads();
    if (threadIdx.x == 0) {
      omit == 5 ? __threadfence_block() : omit == 6 ? void() : __threadfence();
      atomicExch(flags, 0);
    }
  }
}

// Serial split-K: each CTA loads the sum so far with TMA, adds to it, stores it with TMA, and hands the turn on.
// The first CTA's threads store it themselves.
extern "C" __global__ void split_k(int* out, int*, int* flags, int omit) {
  __shared__ __align__(16) int tile[kThreads];
  __shared__ unsigned long long full;
  int b = blockIdx.x, t = threadIdx.x;
  unsigned barrier = shared_address(&full), at = shared_address(tile);
  if (b == 0) {
    out[t] = 1;
    STEP(1) asm volatile("fence.proxy.async.global;" ::: "memory");
  } else {
    if (t == 0) {
      STEP(2) while ((omit == 3 ? load_relaxed(flags) : load_acquire(flags)) != b) {}
      asm volatile("mbarrier.init.shared.b64 [%0], 1; mbarrier.arrive.expect_tx.shared.b64 _, [%0], 256;"
                   "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%1], [%2], 256, [%0];"
                   "{.reg .pred p; W: mbarrier.try_wait.parity.shared.b64 p, [%0], 0; @!p bra W;}" ::"r"(barrier), "r"(at), "l"(out) : "memory");
    }
    __syncthreads();
    tile[t] += b + 1;
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
  }
  STEP(4) __syncthreads();
  if (t == 0) {
    if (b > 0) {
      asm volatile("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], 256; cp.async.bulk.commit_group;" ::"l"(out), "r"(at) : "memory");
      if (omit == 5) asm volatile("cp.async.bulk.wait_group.read 0;" ::: "memory");
      else STEP(6) asm volatile("cp.async.bulk.wait_group 0;" ::: "memory");
    }
    STEP(7) __threadfence();
    *(volatile int*)flags = b + 1;
    asm volatile("cp.async.bulk.wait_group.read 0;" ::: "memory");
  }
}
