name: h100-sxm
description: H100 SXM5, 80 GB HBM3
base: hopper
documented:
  hbm_gib: 80
  clock_mhz: 1980
  l2_mib: 50
  l2_slices: 80
  hbm_channels: 80
  hbm_peak_gbps: 3352
fitted:  # BlueSkyyyyyy/tech_record and pranjalssh/fast.cu
  l2_slice_gbps: 122
  tensor_clock_mhz: 1700
assumed:
  gpc_sms: [18, 18, 16, 16, 16, 16, 16, 16]      # differs from card to card
  cluster_sms: [18, 18, 16, 16, 16, 16, 16, 8]   # as on H100 NVL; it gives the 15 clusters of 8 that users report
  gpc_read_gbps: 1405                            # the NVL's, at this clock
  l2_far_ns: 68                                  # as on GH200, which has the same clocks
  hbm_ns: 151                                    # the same
  hbm_efficiency: 0.99                           # the same
  hbm_refresh_ns: 330                            # as on H200
  hbm_refresh_period_ns: 2200
