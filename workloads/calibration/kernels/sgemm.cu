// Five steps of the usual ladder of f32 GEMMs, C = A B + C / 2 with square matrices. The last argument shortens K.

// 32x32 tiles, one output for each of 1024 threads.
extern "C" __global__ void sgemm_tiled(float* c, const float* a, const float* b, int n, int depth) {
  constexpr int kTile = 32;
  __shared__ float left[kTile][kTile], right[kTile][kTile];
  int x = threadIdx.x % kTile, y = threadIdx.x / kTile;
  int row = blockIdx.y * kTile + y, column = blockIdx.x * kTile + x;
  float sum = 0;
  for (int first = 0; first < depth; first += kTile) {
    left[y][x] = a[row * n + first + x];
    right[y][x] = b[(first + y) * n + column];
    __syncthreads();
    for (int k = 0; k < kTile; k++) sum += left[y][k] * right[k][x];
    __syncthreads();
  }
  c[row * n + column] = sum + 0.5f * c[row * n + column];
}

// Each thread has a patch of the CTA's tile, and all loads are scalar.
template <int kTile, int kRows, int kColumns>
__device__ void patches(float* c, const float* a, const float* b, int n, int depth) {
  constexpr int kDepth = 8, kThreads = kTile * kTile / (kRows * kColumns);
  __shared__ float left[kTile][kDepth], right[kDepth][kTile];
  int top = threadIdx.x / (kTile / kColumns) * kRows, start = threadIdx.x % (kTile / kColumns) * kColumns;
  a += blockIdx.y * kTile * n;
  b += blockIdx.x * kTile;
  float sums[kRows][kColumns] = {};
  for (int first = 0; first < depth; first += kDepth) {
    for (int done = 0; done < kTile * kDepth; done += kThreads) {
      int i = done + threadIdx.x;
      left[i / kDepth][i % kDepth] = a[i / kDepth * n + first + i % kDepth];
      right[i / kTile][i % kTile] = b[(first + i / kTile) * n + i % kTile];
    }
    __syncthreads();
    for (int k = 0; k < kDepth; k++) {
      float across[kColumns];
      for (int j = 0; j < kColumns; j++) across[j] = right[k][start + j];
      for (int i = 0; i < kRows; i++) {
        float down = left[top + i][k];
        for (int j = 0; j < kColumns; j++) sums[i][j] += down * across[j];
      }
    }
    __syncthreads();
  }
  c += (blockIdx.y * kTile + top) * n + blockIdx.x * kTile + start;
  for (int i = 0; i < kRows; i++)
    for (int j = 0; j < kColumns; j++) c[i * n + j] = sums[i][j] + 0.5f * c[i * n + j];
}

extern "C" __global__ void sgemm_1d(float* c, const float* a, const float* b, int n, int depth) { patches<64, 8, 1>(c, a, b, n, depth); }
extern "C" __global__ void sgemm_2d(float* c, const float* a, const float* b, int n, int depth) { patches<128, 8, 8>(c, a, b, n, depth); }

// A 128x128 tile with A transposed in shared memory, and float4 accesses to global memory. A thread has 8 rows, and
// kGroups groups of kColumns columns that lie kSpacing apart.
template <int kDepth, int kThreads, int kColumns, int kGroups, int kSpacing>
__device__ void transposed(float* c, const float* a, const float* b, int n, int depth, int top, int start) {
  constexpr int kTile = 128, kRows = 8;
  __shared__ __align__(16) float left[kDepth][kTile], right[kDepth][kTile];
  a += blockIdx.y * kTile * n;
  b += blockIdx.x * kTile;
  float sums[kRows][kGroups * kColumns] = {};
  for (int first = 0; first < depth; first += kDepth) {
    for (int done = 0; done < kTile * kDepth; done += 4 * kThreads) {
      int i = done + 4 * threadIdx.x, row = i / kDepth, k = i % kDepth;
      float4 four = *(const float4*)&a[row * n + first + k];
      left[k][row] = four.x, left[k + 1][row] = four.y, left[k + 2][row] = four.z, left[k + 3][row] = four.w;
      *(float4*)&right[i / kTile][i % kTile] = *(const float4*)&b[(first + i / kTile) * n + i % kTile];
    }
    __syncthreads();
    for (int k = 0; k < kDepth; k++) {
      float across[kGroups * kColumns];
      for (int j = 0; j < kGroups * kColumns; j++) across[j] = right[k][start + j / kColumns * kSpacing + j % kColumns];
      for (int i = 0; i < kRows; i++) {
        float down = left[k][top + i];
        for (int j = 0; j < kGroups * kColumns; j++) sums[i][j] += down * across[j];
      }
    }
    __syncthreads();
  }
  c += (blockIdx.y * kTile + top) * n + blockIdx.x * kTile + start;
  for (int i = 0; i < kRows; i++) {
    for (int j = 0; j < kGroups * kColumns; j += 4) {
      float4& out = *(float4*)&c[i * n + j / kColumns * kSpacing + j % kColumns];
      const float4 old = out;
      out = {sums[i][j] + 0.5f * old.x, sums[i][j + 1] + 0.5f * old.y, sums[i][j + 2] + 0.5f * old.z, sums[i][j + 3] + 0.5f * old.w};
    }
  }
}

extern "C" __global__ void sgemm_vectors(float* c, const float* a, const float* b, int n, int depth) {
  transposed<8, 256, 8, 1, 0>(c, a, b, n, depth, threadIdx.x / 16 * 8, threadIdx.x % 16 * 8);
}

// Each of four warps has 64x64 of the tile.
extern "C" __global__ void __launch_bounds__(128) sgemm_warps(float* c, const float* a, const float* b, int n, int depth) {
  int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
  transposed<16, 128, 4, 4, 16>(c, a, b, n, depth, warp / 2 * 64 + lane / 4 * 8, warp % 2 * 64 + lane % 4 * 4);
}
