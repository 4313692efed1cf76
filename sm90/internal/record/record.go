// Package record defines what the machine tells the rest of the simulator. It is not for users.
//
// An operation of sm90.Warp resolves its addresses, moves its bytes, changes its barriers, and then describes what it
// did in one record. Whatever happens later, such as a copy landing or a phase ending, has a record of its own.
// Package timing answers a record with cycles. The other consumers, such as counters and hazard, only read it.
//
// Records follow three rules, so that a stream of them can be stored, compared or handed to another core:
//
//   - A record is plain data. It names warps, barriers and buffers by number, and never points at the machine's state.
//     If a consumer needs bytes of memory, the record carries a copy.
//   - A record is lent for one call. Its slices and pointers are the machine's scratch space, so a consumer copies
//     what it keeps, and changes nothing.
//   - A record says where in its cluster something happened, and only ClusterBegin says which cluster that is.
//     Clusters that do the same with shared memory and barriers therefore give the same records of that, apart from
//     Slot and the times.
package record

import (
	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/smem"
)

// WarpSize is the number of lanes in a warp, and WarpgroupWarps the number of warps that run a wgmma together.
const (
	WarpSize       = 32
	WarpgroupWarps = 4
)

// Record is a pointer to one of this package's structs that embed an Origin.
type Record interface{ From() Origin }

// Origin is the warp that a record comes from. A record about a whole CTA or cluster leaves the rest at zero.
type Origin struct {
	// Slot numbers the clusters that are resident, from 0. A later cluster takes over the slot of one that has ended.
	Slot int
	// Rank is the CTA's place in the cluster, and Warp the warp's place in the CTA.
	Rank, Warp int
}

// From implements Record. A call through the interface moves the record to the heap.
func (o *Origin) From() Origin { return *o }

// SiteID stands for a place in the kernel's source. The zero ID stands for no place.
type SiteID int32

// Semantics is an operation's memory ordering.
type Semantics uint8

// The semantics of the PTX memory model.
const (
	Weak Semantics = iota
	Relaxed
	Acquire
	Release
	AcquireRelease
)

// Scope is the set of threads that an ordering applies to.
type Scope uint8

// The scopes of the PTX memory model.
const (
	CTAScope Scope = iota
	ClusterScope
	GPUScope
)

// Op is what the record of every operation begins with.
type Op struct {
	Origin
	Site      SiteID
	Lanes     smem.Lanes
	Semantics Semantics
	Scope     Scope
}

// ClusterBegin is a cluster taking its slot.
type ClusterBegin struct {
	Origin
	// Index counts the grid's clusters, and First is the blockIdx of rank 0.
	Index int64
	First [3]int
	// SMs has the SM of each rank.
	SMs []int
	// SharedBytes is the size of each CTA's shared memory, from address 0.
	SharedBytes int
}

// Exit is some lanes ending.
type Exit struct{ Op }

// WarpEnd follows the exit of a warp's last lanes. Its site is that of the warp's last operation.
type WarpEnd struct {
	Op
	BeganAt, At sim.Cycles
	LastOfCTA   bool
	// MMASite is the site of the warp's last MMA, or 0 if it had none. StarvedCycles is how long it slept on loads
	// with no MMA of its own left to run.
	MMASite       SiteID
	StarvedCycles sim.Cycles
}

// UnfinishedWarp is a warp that had not ended when the launch stopped.
type UnfinishedWarp struct {
	Origin
	BeganAt, At sim.Cycles
	Sleeps      []Sleep
}

// Stall is a whole warp kept from issuing by a result or by a full queue.
type Stall struct {
	Origin
	Site         SiteID
	Since, Until sim.Cycles
}

// Sleep is some lanes asleep. It is emitted when they wake or, with Deadlocked set, when it is clear that they never will.
type Sleep struct {
	Op
	Awaited
	Since, Until sim.Cycles
	Deadlocked   bool
}

// Awaited is what sleeping lanes wait for. Kind says which of the other fields applies.
type Awaited struct {
	Kind  WaitKind
	Group Group
	// Offset is the shared address of an mbarrier.
	Offset uint32
	// BarrierID is a named barrier's number, and Registers the count that a setmaxnreg asks for.
	BarrierID, Registers int
}

// WaitKind is a kind of thing that lanes can sleep on.
type WaitKind uint8

// The kinds of wait.
const (
	OnMBarrier WaitKind = iota
	OnMemory
	OnNamedBarrier
	OnClusterBarrier
	OnGroup
	OnWarpgroup
	OnRegisters
)
