name: h100-pcie
description: H100 or H800 PCIe, 80 GB HBM2e
base: hopper
documented:
  hbm_gib: 80
  clock_mhz: 1755
  l2_mib: 50
  l2_slices: 80
  hbm_channels: 80
  hbm_peak_gbps: 2039
fitted:  # HPMLL/NVIDIA-Hopper-Benchmark and RRZE-HPC/gpu-benches
  l2_hit_cycles: 196
  l2_far_ns: 87
  hbm_ns: 162
  hbm_efficiency: 1
  hbm_activate_ns: 1.2
  hbm_turnaround_ns: 160
assumed:
  gpc_sms: [16, 16, 14, 14, 14, 14, 12, 14]  # differs from card to card
