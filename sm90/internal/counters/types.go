package counters

import (
	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/smem"
)

// Package sm90 has a type of the same name for each of these, which says what the fields mean.

// Bytes becomes an sm90.Bytes.
type Bytes struct {
	GlobalRead     int64
	GlobalWritten  int64
	OOBFilled      int64
	L2Read         int64
	L2Merged       int64
	L2Written      int64
	DRAMRead       int64
	DRAMWritten    int64
	MulticastSaved int64
	Remote         int64
}

// BankCounts becomes an sm90.BankCounts.
type BankCounts struct {
	Requests   int64
	Wavefronts int64
	Ideal      int64
	Conflicts  int64
}

// SharedCounts becomes an sm90.SharedCounts.
type SharedCounts struct {
	Load    BankCounts
	Store   BankCounts
	Atomic  BankCounts
	CpAsync BankCounts
}

// SectorCounts becomes an sm90.SectorCounts.
type SectorCounts struct {
	Requests int64
	Sectors  int64
	Ideal    int64
}

// GlobalCounts becomes an sm90.GlobalCounts.
type GlobalCounts struct {
	Load    SectorCounts
	Store   SectorCounts
	Atomic  SectorCounts
	CpAsync SectorCounts
}

// MergingCounts becomes an sm90.MergingCounts.
type MergingCounts struct {
	Requests  int64
	Accesses  int64
	Prevented int64
}

// LocalCounts becomes an sm90.LocalCounts.
type LocalCounts struct {
	Load  SectorCounts
	Store SectorCounts
}

// TMACounts becomes an sm90.TMACounts.
type TMACounts struct {
	Loads      int64
	Stores     int64
	Remote     int64
	Prefetches int64
}

// MBarrierCounts becomes an sm90.MBarrierCounts.
type MBarrierCounts struct {
	ExpectedBytes  int64
	CompletedBytes int64
	Phases         int64
	Barriers       []BarrierCounts
	SentBytes      [][]int64
}

// BarrierCounts becomes an sm90.BarrierCounts.
type BarrierCounts struct {
	Name           string
	Address        uint32
	Count          int
	Phases         int64
	Arrivals       int64
	ExpectedBytes  int64
	CompletedBytes int64
	WaitCycles     sim.Cycles
}

// SiteCounts becomes an sm90.SiteCounts.
type SiteCounts struct {
	sim.Site
	Instructions int64
	StallCycles  sim.Cycles
	Shared       SharedCounts
	Global       GlobalCounts
	Local        LocalCounts
	Merging      MergingCounts
	TMA          TMACounts
	Tensor       TensorCounts
	Worst        *BankAccess
}

// BankAccess becomes an sm90.BankAccess.
type BankAccess struct {
	Op         smem.Op
	WidthBytes int
	Lanes      smem.Lanes
	Addresses  [32]uint32
	Wavefronts int
	Ideal      int
	Collisions []smem.Collision
}

// TensorCounts becomes an sm90.TensorCounts.
type TensorCounts struct {
	Wgmmas         int64
	MMAs           int64
	FLOPs          int64
	SharedBytes    int64
	ConsumerCycles sim.Cycles
	StarvedCycles  sim.Cycles
}
