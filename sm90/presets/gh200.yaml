name: gh200
description: GH200, 96 GB HBM3
base: hopper
documented:
  hbm_gib: 96
  clock_mhz: 1980
  l2_mib: 60
  hbm_channels: 96
  hbm_peak_gbps: 4023
fitted:  # RRZE-HPC/gpu-benches
  l2_far_ns: 68
  hbm_ns: 151
  hbm_efficiency: 0.99
assumed:
  host_link_gbps: 400  # what NVLink-C2C is taken to deliver of its 450
  gpc_sms: [18, 18, 16, 16, 16, 16, 16, 16]
  l2_slices: 96
  l2_slice_gbps: 122  # as on H100 SXM
  gpc_read_gbps: 1405
  tensor_clock_mhz: 1700
