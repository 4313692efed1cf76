package sm90

// Preset describes one GPU. Each name ends in its unit; cycles are the SM's. Rates are decimal.
// A number that the first release lacked may be 0, which leaves its effect out.
type Preset struct {
	Name        string `yaml:"name" json:"name"`
	Description string `yaml:"description" json:"description"`

	// GPCSMs is the SMs of each GPC, and ClusterSMs how many of them take clusters of more than 2.
	GPCSMs     []int `yaml:"gpc_sms" json:"gpc_sms"`
	ClusterSMs []int `yaml:"cluster_sms" json:"cluster_sms"`
	// ClockMHz is the SM clock under load.
	ClockMHz float64 `yaml:"clock_mhz" json:"clock_mhz"`

	// Inside an SM.
	ALUCycles            float64 `yaml:"alu_cycles" json:"alu_cycles"`
	SharedCycles         float64 `yaml:"shared_cycles" json:"shared_cycles"`
	L1Cycles             float64 `yaml:"l1_cycles" json:"l1_cycles"`
	L1TagsPerCycle       float64 `yaml:"l1_tags_per_cycle" json:"l1_tags_per_cycle"`
	LSUQueueCycles       float64 `yaml:"lsu_queue_cycles" json:"lsu_queue_cycles"`
	CpAsyncCycles        float64 `yaml:"cp_async_cycles" json:"cp_async_cycles"`
	MBarrierInitCycles   float64 `yaml:"mbarrier_init_cycles" json:"mbarrier_init_cycles"`
	MBarrierArriveCycles float64 `yaml:"mbarrier_arrive_cycles" json:"mbarrier_arrive_cycles"`
	MBarrierExpectCycles float64 `yaml:"mbarrier_expect_cycles" json:"mbarrier_expect_cycles"`
	MBarrierWaitCycles   float64 `yaml:"mbarrier_wait_cycles" json:"mbarrier_wait_cycles"`
	BarrierCycles        float64 `yaml:"barrier_cycles" json:"barrier_cycles"`
	BarrierWarpCycles    float64 `yaml:"barrier_warp_cycles" json:"barrier_warp_cycles"`
	ProxyFenceCycles     float64 `yaml:"proxy_fence_cycles" json:"proxy_fence_cycles"`
	// FMACycles is what an f32 FMA of three registers takes of its scheduler on average, with the conflicts of register
	// banks, where a kernel's machine code is not known.
	FMACycles float64 `yaml:"fma_cycles" json:"fma_cycles"`
	// BranchCycles is what a conditional branch takes of its warp's time, beyond the latency of the comparison.
	BranchCycles float64 `yaml:"branch_cycles" json:"branch_cycles"`

	// The tensor cores. An SM does TensorFLOPPerCycle of dense f16 in each cycle of TensorClockMHz, or of ClockMHz if
	// that is lower. TensorCycles is an MMA's latency, and TensorQueueCycles the backlog that stalls a warpgroup.
	TensorFLOPPerCycle float64 `yaml:"tensor_flop_per_cycle" json:"tensor_flop_per_cycle"`
	TensorClockMHz     float64 `yaml:"tensor_clock_mhz" json:"tensor_clock_mhz"`
	TensorCycles       float64 `yaml:"tensor_cycles" json:"tensor_cycles"`
	TensorQueueCycles  float64 `yaml:"tensor_queue_cycles" json:"tensor_queue_cycles"`
	// MMASyncFLOPPerCycle is the rate of mma.sync, in each cycle of ClockMHz.
	MMASyncFLOPPerCycle float64 `yaml:"mma_sync_flop_per_cycle" json:"mma_sync_flop_per_cycle"`

	// The TMA unit.
	TMAIssueCycles      float64 `yaml:"tma_issue_cycles" json:"tma_issue_cycles"`
	TMAStartCycles      float64 `yaml:"tma_start_cycles" json:"tma_start_cycles"`
	TMATensorCycles     float64 `yaml:"tma_tensor_cycles" json:"tma_tensor_cycles"`
	TMADescriptorCycles float64 `yaml:"tma_descriptor_cycles" json:"tma_descriptor_cycles"`
	TMABytesPerCycle    float64 `yaml:"tma_bytes_per_cycle" json:"tma_bytes_per_cycle"`
	TMAQueueCopies      float64 `yaml:"tma_queue_copies" json:"tma_queue_copies"`
	MulticastCycles     float64 `yaml:"multicast_cycles" json:"multicast_cycles"`
	// MulticastBytesPerCycle is the rate at which one SM's copies reach others.
	MulticastBytesPerCycle float64 `yaml:"multicast_bytes_per_cycle" json:"multicast_bytes_per_cycle"`

	// Clusters and dispatch.
	DSMEMCycles               float64 `yaml:"dsmem_cycles" json:"dsmem_cycles"`
	DSMEMSendBytesPerCycle    float64 `yaml:"dsmem_send_bytes_per_cycle" json:"dsmem_send_bytes_per_cycle"`
	DSMEMReceiveBytesPerCycle float64 `yaml:"dsmem_receive_bytes_per_cycle" json:"dsmem_receive_bytes_per_cycle"`
	// A thread's remote access carries a header for each 128 bytes, and a load sends a request as well.
	DSMEMHeaderBytes  float64 `yaml:"dsmem_header_bytes" json:"dsmem_header_bytes"`
	DSMEMRequestBytes float64 `yaml:"dsmem_request_bytes" json:"dsmem_request_bytes"`
	// DSMEMGPCBytesPerCycle is shared by a GPC's clusters of more than 2.
	DSMEMGPCBytesPerCycle float64 `yaml:"dsmem_gpc_bytes_per_cycle" json:"dsmem_gpc_bytes_per_cycle"`
	WarpLaunchCycles      float64 `yaml:"warp_launch_cycles" json:"warp_launch_cycles"`
	ClusterBarrierCycles  float64 `yaml:"cluster_barrier_cycles" json:"cluster_barrier_cycles"`
	DispatchCTAsPerCycle  float64 `yaml:"dispatch_ctas_per_cycle" json:"dispatch_ctas_per_cycle"`
	CTATurnoverCycles     float64 `yaml:"cta_turnover_cycles" json:"cta_turnover_cycles"`

	// Ports between the SMs and L2.
	SMLoadBytesPerCycle  float64 `yaml:"sm_load_bytes_per_cycle" json:"sm_load_bytes_per_cycle"`
	SMLoadLinesInFlight  float64 `yaml:"sm_load_lines_in_flight" json:"sm_load_lines_in_flight"`
	SMReadBytesPerCycle  float64 `yaml:"sm_read_bytes_per_cycle" json:"sm_read_bytes_per_cycle"`
	SMWriteBytesPerCycle float64 `yaml:"sm_write_bytes_per_cycle" json:"sm_write_bytes_per_cycle"`
	GPCReadGBps          float64 `yaml:"gpc_read_gbps" json:"gpc_read_gbps"`
	GPCWriteGBps         float64 `yaml:"gpc_write_gbps" json:"gpc_write_gbps"`
	// QueueCycles is the backlog that the memory system takes before it stalls the sender.
	QueueCycles float64 `yaml:"queue_cycles" json:"queue_cycles"`

	// L2. A near hit takes L2HitCycles plus L2HitNs; the other partition adds L2FarNs.
	L2MiB             float64 `yaml:"l2_mib" json:"l2_mib"`
	L2Slices          float64 `yaml:"l2_slices" json:"l2_slices"`
	L2SliceGBps       float64 `yaml:"l2_slice_gbps" json:"l2_slice_gbps"`
	L2SliceWriteGBps  float64 `yaml:"l2_slice_write_gbps" json:"l2_slice_write_gbps"`
	L2LinkGBps        float64 `yaml:"l2_link_gbps" json:"l2_link_gbps"`
	L2LinkHeaderBytes float64 `yaml:"l2_link_header_bytes" json:"l2_link_header_bytes"`
	L2HitCycles       float64 `yaml:"l2_hit_cycles" json:"l2_hit_cycles"`
	L2HitNs           float64 `yaml:"l2_hit_ns" json:"l2_hit_ns"`
	L2FarNs           float64 `yaml:"l2_far_ns" json:"l2_far_ns"`
	// CacheVictimWays is how many of the oldest lines of a set L1 and L2 choose among, when one must leave.
	CacheVictimWays float64 `yaml:"cache_victim_ways" json:"cache_victim_ways"`
	// Each partition holds up to L2MergeLines reads for L2MergeNs, or a miss until its data has come, so that others of
	// the same line can join them.
	L2MergeLines float64 `yaml:"l2_merge_lines" json:"l2_merge_lines"`
	L2MergeNs    float64 `yaml:"l2_merge_ns" json:"l2_merge_ns"`
	// L2MergeReads is how many reads one access can serve.
	L2MergeReads float64 `yaml:"l2_merge_reads" json:"l2_merge_reads"`
	// L2AtomicNs is the time between two atomics on one address.
	L2AtomicNs float64 `yaml:"l2_atomic_ns" json:"l2_atomic_ns"`

	// HBM. HBMNs is what a miss adds to a hit.
	HBMChannels        float64 `yaml:"hbm_channels" json:"hbm_channels"`
	HBMPeakGBps        float64 `yaml:"hbm_peak_gbps" json:"hbm_peak_gbps"`
	HBMEfficiency      float64 `yaml:"hbm_efficiency" json:"hbm_efficiency"`
	HBMNs              float64 `yaml:"hbm_ns" json:"hbm_ns"`
	HBMActivateNs      float64 `yaml:"hbm_activate_ns" json:"hbm_activate_ns"`
	HBMWriteBurstBytes float64 `yaml:"hbm_write_burst_bytes" json:"hbm_write_burst_bytes"`
	HBMRefreshNs       float64 `yaml:"hbm_refresh_ns" json:"hbm_refresh_ns"`
	HBMRefreshPeriodNs float64 `yaml:"hbm_refresh_period_ns" json:"hbm_refresh_period_ns"`
	HBMTurnaroundNs    float64 `yaml:"hbm_turnaround_ns" json:"hbm_turnaround_ns"`

	// What a program sees under exec. A file may leave these out. A launch takes its kernel's time plus LaunchGapNs,
	// and at least LaunchIntervalNs, which is the host's pace. EventNs lies between any two events.
	HBMGiB           float64 `yaml:"hbm_gib" json:"hbm_gib"`
	HostLinkGBps     float64 `yaml:"host_link_gbps" json:"host_link_gbps"`
	LaunchGapNs      float64 `yaml:"launch_gap_ns" json:"launch_gap_ns"`
	LaunchIntervalNs float64 `yaml:"launch_interval_ns" json:"launch_interval_ns"`
	EventNs          float64 `yaml:"event_ns" json:"event_ns"`

	// Origins says, by YAML name, whether each number is documented, measured, fitted, assumed or the user's.
	Origins map[string]string `yaml:"-" json:"origins"`
}

// SMs is the number of SMs.
func (p *Preset) SMs() int {
	n := 0
	for _, sms := range p.GPCSMs {
		n += sms
	}
	return n
}

// ResidentClusters is how many clusters of a size fit on the chip at once, with that many CTAs on each SM.
// The CTAs of one cluster lie in one GPC, on different SMs.
func (p *Preset) ResidentClusters(size, ctasPerSM int) int {
	n := 0
	for _, sms := range p.usableSMs(size) {
		if sms >= size {
			n += sms * ctasPerSM / size
		}
	}
	return n
}

// usableSMs is how many SMs of each GPC take clusters of a size.
func (p *Preset) usableSMs(clusterSize int) []int {
	if clusterSize > 2 && p.ClusterSMs != nil {
		return p.ClusterSMs
	}
	return p.GPCSMs
}
