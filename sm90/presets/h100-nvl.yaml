# Measurements by lomolisso/h100-microbench.
name: h100-nvl
description: H100 NVL, 94 GB HBM3
base: hopper
documented:
  hbm_gib: 94
  l2_mib: 60
  hbm_channels: 94
  hbm_peak_gbps: 3939
measured:
  clock_mhz: 1635
  gpc_sms: [18, 18, 18, 18, 16, 16, 16, 12]
  cluster_sms: [18, 18, 16, 16, 16, 16, 16, 8]
  l2_slices: 94
  hbm_ns: 145
fitted:
  hbm_efficiency: 0.96
assumed:
  tensor_clock_mhz: 1545  # below its clock under load, as on the SXM part
