// The driver API, on PTX that is loaded as the program runs.
static const char fill_ptx[] = R"(
.version 8.0
.target sm_90
.address_size 64
.global .u32 base = 7;
.visible .entry fill(.param .u32 step, .param .u64 out) {
  .reg .u32 %r<3>; .reg .u64 %p;
  ld.param.u32 %r0, [step]; ld.param.u64 %p, [out];
  ld.global.u32 %r1, [base];
  mov.u32 %r2, %ctaid.y;
  mad.lo.u32 %r1, %r0, %r2, %r1;
  mad.wide.u32 %p, %r2, 4, %p;
  st.global.u32 [%p], %r1;
  ret;
})";

static void check_driver() {
  int* survivor = managed<int>(1);
  CUcontext context;
  CUmodule module;
  CUfunction fill;
  CUdeviceptr base;
  struct {
    unsigned step;
    CUdeviceptr out;
  } packed = {10, 0};
#if CUDA_VERSION < 13000
  OK(cuCtxCreate(&context, 0, 0));
#else
  OK(cuCtxCreate(&context, nullptr, 0, 0));
#endif
  OK(cuModuleLoadData(&module, fill_ptx));
  EQUAL(cuModuleGetFunction(&fill, module, "missing"), CUDA_ERROR_NOT_FOUND);
  OK(cuModuleGetFunction(&fill, module, "fill"));
  OK(cuModuleGetGlobal(&base, nullptr, module, "base"));
  OK(cuMemAlloc(&packed.out, 3 * sizeof(int)));
  auto last = [&] {
    unsigned value = 0;
    OK(cuMemcpyDtoH(&value, packed.out + 2 * sizeof(int), sizeof value));
    return value;
  };

  void* args[] = {&packed.step, &packed.out};
  OK(cuLaunchKernel(fill, 1, 3, 1, 1, 1, 1, 0, nullptr, args, nullptr));
  EQUAL(last(), 27);
  size_t bytes = sizeof packed;
  void* extra[] = {CU_LAUNCH_PARAM_BUFFER_SIZE, &bytes, CU_LAUNCH_PARAM_BUFFER_POINTER, &packed, CU_LAUNCH_PARAM_END};
  OK(cuMemsetD32(base, 1000, 1));
  OK(cuLaunchKernel(fill, 1, 3, 1, 1, 1, 1, 0, nullptr, nullptr, extra));
  EQUAL(last(), 1020);
  CUlaunchConfig config;
  memset(&config, 0xff, sizeof config);  // as its padding may be
  config.gridDimX = config.gridDimZ = config.blockDimX = config.blockDimY = config.blockDimZ = 1, config.gridDimY = 3;
  config.sharedMemBytes = config.numAttrs = 0, config.hStream = nullptr;
  packed.step = 1;
  OK(cuLaunchKernelEx(&config, fill, args, nullptr));
  EQUAL(last(), 1002);

  OK(cuModuleUnload(module));
  OK(cuCtxDestroy(context));
  // The runtime's memory belongs to another context.
  OK(cudaFree(survivor));
}
