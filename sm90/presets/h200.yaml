name: h200
description: H200 SXM, 141 GB HBM3e
base: hopper
documented:
  hbm_gib: 141
  hbm_peak_gbps: 4800
assumed:
  clock_mhz: 1980
  gpc_sms: [18, 18, 16, 16, 16, 16, 16, 16]  # the commonest of several
  l2_mib: 60
  l2_slices: 96
  hbm_channels: 96
  l2_far_ns: 68         # as on GH200
  hbm_ns: 151           # the same
  hbm_efficiency: 0.96  # as on H100 NVL
