package ir

import (
	"slices"
	"strings"
)

// Special is a special register. Axis is 0, 1 or 2 for .x, .y or .z, and 0 if it has none.
type Special struct {
	Name SpecialName
	Axis uint8
}

// SpecialName names a special register, apart from its axis.
type SpecialName uint8

// The special registers, in the order of specialNames.
const (
	// These are the same in every thread of a launch.

	NTid SpecialName = iota
	NCTAID
	NClusterID
	ClusterNCTAID
	ClusterNCTARank
	IsExplicitCluster
	NWarpID
	NSMID
	GridID
	DynamicSmemSize
	TotalSmemSize
	AggrSmemSize
	ReservedBegin // the system's kilobyte of shared memory
	ReservedEnd
	ReservedCap
	ReservedFirst
	CurrentGraph
	ScratchAddress // of cooperative groups, in shared memory
	WorkspaceHigh  // the halves of the address of the memory for grid.sync()
	WorkspaceLow

	// These are the same in every lane of a warp.

	CTAID
	ClusterID
	ClusterCTAID
	ClusterCTARank
	WarpID
	SMID

	// These differ between lanes.

	Tid
	LaneID
	LaneMaskEq
	LaneMaskLt
	LaneMaskLe
	LaneMaskGt
	LaneMaskGe

	// These are clocks.

	Clock
	Clock64
	ClockHigh
	GlobalTimer
	GlobalTimerLow
	GlobalTimerHigh
)

func specialNames() []string {
	return []string{
		"ntid", "nctaid", "nclusterid", "cluster_nctaid", "cluster_nctarank", "is_explicit_cluster", "nwarpid", "nsmid", "gridid",
		"dynamic_smem_size", "total_smem_size", "aggr_smem_size",
		"reserved_smem_offset_begin", "reserved_smem_offset_end", "reserved_smem_offset_cap", "reserved_smem_offset_0", "current_graph_exec",
		"reserved_smem_offset_1", "envreg1", "envreg2",
		"ctaid", "clusterid", "cluster_ctaid", "cluster_ctarank", "warpid", "smid",
		"tid", "laneid", "lanemask_eq", "lanemask_lt", "lanemask_le", "lanemask_gt", "lanemask_ge",
		"clock", "clock64", "clock_hi", "globaltimer", "globaltimer_lo", "globaltimer_hi",
	}
}

// ParseSpecial reads a name such as "tid.x", and reports whether hopsim has that register.
func ParseSpecial(text string) (s Special, ok bool) {
	base, component, _ := strings.Cut(text, ".")
	name, axis := slices.Index(specialNames(), base), strings.Index("xyz", component)
	return Special{SpecialName(name), uint8(axis)}, name >= 0 && axis >= 0 && len(component) <= 1
}

// PerLaunch reports whether the register is the same in every thread of a launch.
func (s Special) PerLaunch() bool { return s.Name < CTAID }

// PerLane reports whether the register differs between the lanes of a warp.
func (s Special) PerLane() bool { return s.Name >= Tid && s.Name < Clock }

// IsClock reports whether the register changes with time.
func (s Special) IsClock() bool { return s.Name >= Clock }

// String gives the register's name in PTX.
func (s Special) String() string {
	name := "%" + specialNames()[s.Name]
	switch s.Name {
	case NTid, NCTAID, NClusterID, ClusterNCTAID, CTAID, ClusterID, ClusterCTAID, Tid:
		return name + "." + "xyz"[s.Axis:s.Axis+1]
	}
	return name
}
