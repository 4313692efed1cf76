package sm90

import (
	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/smem"
)

// Bytes is the traffic at each level.
type Bytes struct {
	// GlobalRead and GlobalWritten are in-bounds payload. A multicast counts once; an atomic or reduction counts as written.
	GlobalRead    int64 `json:"global_read"`
	GlobalWritten int64 `json:"global_written"`
	// OOBFilled is what TMA loads and cp.async filled in instead of reading. A multicast counts once.
	OOBFilled int64 `json:"oob_filled"`
	// L2Read and L2Written are whole sectors between the SMs and L2.
	L2Read int64 `json:"l2_read"`
	// L2Merged is the part of L2Read that joined another SM's read on the way, so that L2 did not serve it.
	L2Merged  int64 `json:"l2_merged"`
	L2Written int64 `json:"l2_written"`
	DRAMRead  int64 `json:"dram_read"`
	// DRAMWritten is what L2 wrote back during the launch; dirty lines that remain are not in it.
	DRAMWritten int64 `json:"dram_written"`
	// MulticastSaved is the payload that receivers beyond the first did not have to read.
	MulticastSaved int64 `json:"multicast_saved"`
	// Remote is what moved between the shared memories of different CTAs.
	Remote int64 `json:"remote"`
}

// BankCounts counts warp-level shared-memory instructions and their passes through the banks.
type BankCounts struct {
	Requests   int64 `json:"requests"`
	Wavefronts int64 `json:"wavefronts"`
	Ideal      int64 `json:"ideal"`
	Conflicts  int64 `json:"conflicts"`
}

// SharedCounts splits shared accesses by kind. ldmatrix is a load and stmatrix a store.
type SharedCounts struct {
	Load    BankCounts `json:"load"`
	Store   BankCounts `json:"store"`
	Atomic  BankCounts `json:"atomic"`
	CpAsync BankCounts `json:"cp_async"`
}

// SectorCounts counts warp-level global or local instructions and the 32-byte sectors that each touched.
type SectorCounts struct {
	Requests int64 `json:"requests"`
	Sectors  int64 `json:"sectors"`
	// Ideal is the sectors that the same lanes would touch if their bytes were contiguous and aligned.
	Ideal int64 `json:"ideal"`
}

// GlobalCounts splits global accesses by kind. TMA makes no requests.
type GlobalCounts struct {
	Load    SectorCounts `json:"load"`
	Store   SectorCounts `json:"store"`
	Atomic  SectorCounts `json:"atomic"`
	CpAsync SectorCounts `json:"cp_async"`
}

// MergingCounts says which of a line's shared requests ptxas makes of several adjacent loads or stores.
type MergingCounts struct {
	// Requests stand for Accesses of the PTX, of which some may be on later lines.
	Requests int64 `json:"requests"`
	Accesses int64 `json:"accesses"`
	// Prevented counts the requests that would be merged if their addresses were provably aligned.
	Prevented int64 `json:"prevented"`
}

// LocalCounts splits accesses to local memory by kind. Spills of registers are among them.
type LocalCounts struct {
	Load  SectorCounts `json:"load"`
	Store SectorCounts `json:"store"`
}

// TMACounts counts bulk copies, tensor and plain. A multicast is one load; a reduction to global memory is a store.
type TMACounts struct {
	Loads      int64 `json:"loads"`
	Stores     int64 `json:"stores"`
	Remote     int64 `json:"remote"`
	Prefetches int64 `json:"prefetches"`
}

// MBarrierCounts sums over every barrier of every CTA.
type MBarrierCounts struct {
	ExpectedBytes  int64 `json:"expected_bytes"`
	CompletedBytes int64 `json:"completed_bytes"`
	Phases         int64 `json:"phases"`
	// Barriers is the ledger of each barrier, summed over the CTAs, by address.
	Barriers []BarrierCounts `json:"barriers"`
	// SentBytes[s][r] is what CTAs of rank s sent to the barriers of rank r. It is nil without clusters or copies.
	SentBytes [][]int64 `json:"sent_bytes,omitempty"`
}

// BarrierCounts is the ledger of the barriers at one shared address.
type BarrierCounts struct {
	Name           string `json:"name"`
	Address        uint32 `json:"address"`
	Count          int    `json:"count"`
	Phases         int64  `json:"phases"`
	Arrivals       int64  `json:"arrivals"`
	ExpectedBytes  int64  `json:"expected_bytes"`
	CompletedBytes int64  `json:"completed_bytes"`
	// WaitCycles is how long warps slept on it, summed.
	WaitCycles sim.Cycles `json:"wait_cycles"`
}

// SiteCounts has the counters of one source line.
type SiteCounts struct {
	sim.Site
	Instructions int64 `json:"instructions"`
	// StallCycles is how long warps waited here, for operands, barriers or a full queue, summed.
	StallCycles sim.Cycles    `json:"stall_cycles"`
	Shared      SharedCounts  `json:"shared"`
	Global      GlobalCounts  `json:"global"`
	Local       LocalCounts   `json:"local,omitzero"`
	Merging     MergingCounts `json:"merging,omitzero"`
	TMA         TMACounts     `json:"tma"`
	Tensor      TensorCounts  `json:"tensor,omitzero"`
	// Worst is the line's first shared access with the most conflicts, if it made any shared access.
	Worst *BankAccess `json:"worst,omitempty"`
}

// BankAccess is one warp's access to shared memory.
type BankAccess struct {
	Op         smem.Op    `json:"op"`
	WidthBytes int        `json:"width_bytes"`
	Lanes      Lanes      `json:"lanes"`
	Addresses  [32]uint32 `json:"addresses"`
	Wavefronts int        `json:"wavefronts"`
	Ideal      int        `json:"ideal"`
	// Collisions lists the lanes that met in a bank, worst first.
	Collisions []smem.Collision `json:"collisions,omitempty"`
}

// TensorCounts counts the work of the tensor cores. An integer operation counts as a FLOP.
type TensorCounts struct {
	// Wgmmas counts once for each warpgroup, and MMAs once for each warp.
	Wgmmas int64 `json:"wgmmas"`
	MMAs   int64 `json:"mmas"`
	FLOPs  int64 `json:"flops"`
	// SharedBytes is what wgmma read through descriptors.
	SharedBytes int64 `json:"shared_bytes"`
	// ConsumerCycles sums the lives of the warps that used the tensor cores. StarvedCycles is the part in which they
	// slept on a barrier that receives bytes, or on cp.async, with no MMA of their own left to run.
	// Both count at the line of a warp's last MMA.
	ConsumerCycles sim.Cycles `json:"consumer_cycles"`
	StarvedCycles  sim.Cycles `json:"starved_cycles"`
}
