package main

// fit is a number of a preset file, and the patterns of the rows that it is set from.
type fit struct {
	file, key string
	rows      []string
}

// fits lists every number whose origin is "fitted". The file hopper has what all the parts share.
func fits() []fit {
	gemms := []string{"wgmma_multicast_16k", "wgmma_ladder_6144"}
	return []fit{
		{"hopper", "l1_tags_per_cycle", []string{"l1_gh200_*"}},
		{"hopper", "cp_async_cycles", []string{"tmalat_nvl_cpasync_*"}},
		{"hopper", "barrier_cycles", []string{"sync_nvl_bar_*"}},
		{"hopper", "barrier_warp_cycles", []string{"sync_nvl_bar_*"}},
		{"hopper", "tma_start_cycles", []string{"tmalat_nvl_bulk_*"}},
		{"hopper", "tma_tensor_cycles", []string{"tmalat_nvl_tensor2d_*"}},
		{"hopper", "cta_turnover_cycles", []string{"occ_gh200_read_*"}},
		{"hopper", "warp_launch_cycles", []string{"occ_gh200_read_*"}},
		{"hopper", "gpc_write_gbps", []string{"bw_nvl_gpc_write"}},
		{"hopper", "l2_hit_cycles", []string{"lat_nvl_l2_near", "chase_gh200_8298k"}},
		{"hopper", "l2_hit_ns", []string{"lat_nvl_l2_near", "chase_gh200_8298k"}},
		{"hopper", "sm_load_lines_in_flight", []string{"bw_nvl_hbm_read_1sm"}},
		{"hopper", "l2_link_header_bytes", []string{"bw_nvl_l2_store"}},
		{"hopper", "dsmem_cycles", []string{"dsm_h800_*", "dsm_nvl_pairs"}},
		{"hopper", "dsmem_header_bytes", []string{"dsm_h200_*"}},
		{"hopper", "dsmem_request_bytes", []string{"dsm_h200_*"}},
		{"hopper", "dsmem_gpc_bytes_per_cycle", []string{"dsm_nvl_ring_cs16"}},
		{"hopper", "hbm_turnaround_ns", []string{"copy_sxm_vec4"}},
		{"hopper", "hbm_write_burst_bytes", []string{"occ_gh200_scale_512x2"}},
		{"hopper", "hbm_refresh_ns", []string{"tmabw_h800_bulk4k_114"}},
		{"hopper", "hbm_refresh_period_ns", []string{"tmabw_h800_bulk4k_114"}},
		{"hopper", "cache_victim_ways", []string{"bwfoot_nvl_[456]*", "chase_nvl_[346]*", "chase_gh200_[2347]*", "chase_h800_4*"}},
		{"hopper", "multicast_cycles", []string{"multicast_ring"}},
		{"hopper", "multicast_bytes_per_cycle", []string{"multicast_ring"}},
		{"hopper", "l2_slice_write_gbps", []string{"copy_sxm_colwise", "copy_sxm_4mb", "copy_sxm_16mb"}},
		{"hopper", "l2_merge_lines", []string{"ncu_gate_*_l2"}},
		{"hopper", "l2_merge_ns", []string{"ncu_gate_*_l2"}},
		{"hopper", "l2_merge_reads", []string{"ncu_gate_*_l2"}},
		{"h100-sxm", "l2_slice_gbps", gemms},
		{"h100-sxm", "tensor_clock_mhz", gemms},
		{"h200", "hbm_efficiency", []string{"tma_ring"}},
		{"h200", "hbm_refresh_ns", []string{"tma_ring"}},
		{"gh200", "l2_far_ns", []string{"chase_gh200_44455k", "chase_gh200_597502k"}},
		{"gh200", "hbm_ns", []string{"chase_gh200_597502k"}},
		{"gh200", "hbm_efficiency", []string{"occ_gh200_init_1024x2"}},
		{"h100-nvl", "hbm_efficiency", []string{"bw_nvl_hbm_read", "bw_nvl_hbm_write", "bw_nvl_hbm_copy"}},
		{"h100-pcie", "l2_hit_cycles", []string{"chase_h800_7725k"}},
		{"h100-pcie", "l2_far_ns", []string{"chase_h800_43844k", "chase_h800_1754630k"}},
		{"h100-pcie", "hbm_ns", []string{"chase_h800_1754630k"}},
		{"h100-pcie", "hbm_efficiency", []string{"occ_pcie_read_1024x2"}},
		{"h100-pcie", "hbm_activate_ns", []string{"tmabw_h800_3d16x16x16_114"}},
		{"h100-pcie", "hbm_turnaround_ns", []string{"occ_pcie_scale_1024x2"}},
	}
}
