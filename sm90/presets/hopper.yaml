# What all the parts share. Measurements are of an H100 NVL at 1635 MHz, by lomolisso/h100-microbench, unless stated.
documented:
  alu_cycles: 4                       # CUDA C++ Programming Guide, "Multiprocessor Level"
  tensor_flop_per_cycle: 4096         # NVIDIA's H100 architecture whitepaper, dense f16
  tensor_clock_mhz: 1830              # the clock behind the SXM parts' rated 989.4 TFLOP/s
measured:
  branch_cycles: 14                   # the stalls that ptxas 12.9 writes: 13 from a comparison to its branch, and 5 after that
  mma_sync_flop_per_cycle: 2731       # the same: 6 between two m16n8k16 of one warp
  fma_cycles: 1.45                    # the same: the mean of the eight measured f32 GEMMs that FMAs bound
  shared_cycles: 23
  l1_cycles: 32
  mbarrier_init_cycles: 32
  mbarrier_arrive_cycles: 29
  mbarrier_expect_cycles: 38
  mbarrier_wait_cycles: 39
  tma_issue_cycles: 48
  tma_descriptor_cycles: 35
  tma_bytes_per_cycle: 128
  dsmem_send_bytes_per_cycle: 21.3
  dsmem_receive_bytes_per_cycle: 32
  cluster_barrier_cycles: 22
  dispatch_ctas_per_cycle: 0.84       # RRZE-HPC/gpu-benches, GH200: 1.66e9 CTAs/s
  sm_load_bytes_per_cycle: 82.5
  sm_read_bytes_per_cycle: 106.7
  sm_write_bytes_per_cycle: 30
  gpc_read_gbps: 1160
  l2_slice_gbps: 82                   # 7.7 TB/s over 94 slices
  l2_atomic_ns: 1.76                  # BlueSkyyyyyy/tech_record, H100 SXM
  l2_link_gbps: 1110
  l2_far_ns: 95
  launch_gap_ns: 1056
  launch_interval_ns: 1886            # BlueSkyyyyyy/tech_record, H100 SXM
  event_ns: 2528
fitted:
  l1_tags_per_cycle: 3.3              # RRZE-HPC/gpu-benches, strided L1 hits
  cp_async_cycles: 10
  barrier_cycles: 7
  barrier_warp_cycles: 2
  tma_start_cycles: 0
  tma_tensor_cycles: 11
  cta_turnover_cycles: 320            # RRZE-HPC/gpu-benches, GH200, one small CTA per SM
  gpc_write_gbps: 770                 # 730 for a GPC of 16 SMs, 820 for one of 18
  l2_hit_cycles: 205
  l2_hit_ns: 39
  sm_load_lines_in_flight: 285
  l2_link_header_bytes: 14
  dsmem_cycles: 196
  dsmem_header_bytes: 12              # seanzw/random, H200 NVL
  dsmem_request_bytes: 37             # the same
  dsmem_gpc_bytes_per_cycle: 202
  warp_launch_cycles: 5               # RRZE-HPC/gpu-benches, GH200, by CTA size
  hbm_turnaround_ns: 50
  hbm_write_burst_bytes: 16384
  hbm_refresh_ns: 200                 # with the period, a mean wait of 20 ns; it stands for every long stall of a bank
  hbm_refresh_period_ns: 1000
  cache_victim_ways: 5                # from how hit rates fall past the size of each cache
  multicast_cycles: 347               # new-TonyWang/KernelWiki, H200
  multicast_bytes_per_cycle: 28       # the same
  l2_slice_write_gbps: 72             # BlueSkyyyyyy/tech_record, H100 SXM, copies that stay in L2
  l2_merge_lines: 4096                # BlueSkyyyyyy/tech_record, H100 SXM, from sector counters
  l2_merge_ns: 10                     # the same
  l2_merge_reads: 3                   # the same
assumed:
  host_link_gbps: 55                  # what PCIe 5.0 x16 is taken to deliver of its 63
  tensor_cycles: 32
  tensor_queue_cycles: 1024
  lsu_queue_cycles: 32
  proxy_fence_cycles: 20
  tma_queue_copies: 64                # at least 52 were seen in flight
  queue_cycles: 2000
  hbm_activate_ns: 0.3                # what bank parallelism leaves of it on HBM3
