name: h200
description: H200 SXM, 141 GB HBM3e
base: hopper
documented:
  hbm_gib: 141
  hbm_peak_gbps: 4800
fitted:  # new-TonyWang/KernelWiki
  hbm_efficiency: 0.89
  hbm_refresh_ns: 330
assumed:
  clock_mhz: 1980
  gpc_sms: [18, 18, 16, 16, 16, 16, 16, 16]  # the commonest of several
  l2_mib: 60
  l2_slices: 96
  hbm_channels: 96
  hbm_refresh_period_ns: 2200  # which keeps the mean wait of one load near GH200's
  l2_far_ns: 68                # as on GH200
  hbm_ns: 151                  # the same
  l2_slice_gbps: 122           # as on H100 SXM
  gpc_read_gbps: 1405
  tensor_clock_mhz: 1700
