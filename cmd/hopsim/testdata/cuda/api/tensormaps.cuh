// Both encoders, with the map as an argument and in memory.
#include <cudaTypedefs.h>

// Loads a tile of 4 by 4 values, by a tiled map of rank 2 or an im2col map of rank 3.
template <bool im2col>
__device__ void load_tile(const CUtensorMap* map, int* out) {
  __shared__ alignas(128) int tile[16];
  __shared__ alignas(8) unsigned long long barrier;
  unsigned to = __cvta_generic_to_shared(tile), full = __cvta_generic_to_shared(&barrier), done = 0;
  asm volatile("mbarrier.init.shared.b64 [%0], 1; fence.proxy.async; mbarrier.arrive.expect_tx.shared.b64 _, [%0], 64;" ::"r"(full) : "memory");
  if (im2col) {
    asm volatile("cp.async.bulk.tensor.3d.shared::cluster.global.im2col.mbarrier::complete_tx::bytes [%0], [%1, {%3, %4, %3}], [%2], {%5};"
                 ::"r"(to), "l"(map), "r"(full), "r"(0), "r"(-1), "h"((short)0) : "memory");
  } else {
    asm volatile("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {%3, %4}], [%2];"
                 ::"r"(to), "l"(map), "r"(full), "r"(4), "r"(5) : "memory");
  }
  while (!done) {
    asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], 0; selp.u32 %0, 1, 0, p; }" : "=r"(done) : "r"(full) : "memory");
  }
  for (int i = 0; i < 16; i++) out[i] = tile[i];
}

__global__ void load_tiled(const __grid_constant__ CUtensorMap map, int* out) { load_tile<false>(&map, out); }
__global__ void load_im2col(const CUtensorMap* map, int* out) { load_tile<true>(map, out); }

static void check_tensor_maps() {
  int *in = managed<int>(128), *out = managed<int>(16);
  for (int i = 0; i < 128; i++) in[i] = i + 1;
  cuuint32_t box[] = {4, 4}, steps[] = {1, 1, 1};
  PFN_cuTensorMapEncodeTiled_v12000 encode_tiled;
  cudaDriverEntryPointQueryResult found;
  OK(cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", (void**)&encode_tiled, 12000, cudaEnableDefault, &found));
  OK(found);
  CUtensorMap map;
  auto tiled = [&](cuuint64_t pitch) {
    cuuint64_t dims[] = {8, 8};
    return encode_tiled(&map, CU_TENSOR_MAP_DATA_TYPE_INT32, 2, in, dims, &pitch, box, steps, CU_TENSOR_MAP_INTERLEAVE_NONE,
                        CU_TENSOR_MAP_SWIZZLE_NONE, CU_TENSOR_MAP_L2_PROMOTION_L2_128B, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  };
  EQUAL(tiled(36), CUDA_ERROR_INVALID_VALUE);
  OK(tiled(32));
  for (int start : {0, 64}) {
    OK(cuTensorMapReplaceAddress(&map, in + start));
    load_tiled<<<1, 1>>>(map, out);
    OK(cudaDeviceSynchronize());
    // The box's last row lies past the tensor's.
    for (int i = 0; i < 16; i++) EQUAL(out[i], i < 12 ? in[start + (5 + i / 4) * 8 + 4 + i % 4] : 0);
  }

  // One image of 8 pixels with 4 channels, for a filter of width 3 with a padding of 1.
  cuuint64_t dims[] = {4, 8, 1}, strides[] = {16, 128};
  int corner = -1;
  CUtensorMap* on_device;
  OK(cuTensorMapEncodeIm2col(&map, CU_TENSOR_MAP_DATA_TYPE_INT32, 3, in, dims, strides, &corner, &corner, 4, 4, steps,
                             CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_NONE, CU_TENSOR_MAP_L2_PROMOTION_NONE,
                             CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE));
  OK(cudaMalloc(&on_device, sizeof map));
  OK(cudaMemcpy(on_device, &map, sizeof map, cudaMemcpyHostToDevice));
  load_im2col<<<1, 1>>>(on_device, out);
  OK(cudaDeviceSynchronize());
  for (int i = 0; i < 16; i++) EQUAL(out[i], i < 4 ? 0 : in[i - 4]);
}
