package sm90

import (
	"github.com/hopsim/hopsim/internal/merging"
	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sim/dtype"
	"github.com/hopsim/hopsim/sm90/internal/record"
	"github.com/hopsim/hopsim/smem"
)

// Lanes is a set of a warp's lanes.
type Lanes = smem.Lanes

// Token is the cycle at which an operation's result is ready.
type Token = sim.Cycles

// SiteID stands for a source site. Warp.Site hands them out; they last for one launch.
type SiteID int32

func (s SiteID) internal() record.SiteID { return record.SiteID(s) }

// Semantics is an operation's memory ordering.
type Semantics uint8

// The semantics of the PTX memory model.
const (
	Weak           Semantics = Semantics(record.Weak)
	Relaxed        Semantics = Semantics(record.Relaxed)
	Acquire        Semantics = Semantics(record.Acquire)
	Release        Semantics = Semantics(record.Release)
	AcquireRelease Semantics = Semantics(record.AcquireRelease)
)

// Scope is the set of threads that an ordering applies to.
type Scope uint8

// The scopes of the PTX memory model; .sys counts as GPUScope.
const (
	CTAScope     Scope = Scope(record.CTAScope)
	ClusterScope Scope = Scope(record.ClusterScope)
	GPUScope     Scope = Scope(record.GPUScope)
)

// Op is what every operation carries: where it stands, who runs it and how it is ordered.
type Op struct {
	Site      SiteID
	Lanes     Lanes
	Semantics Semantics
	Scope     Scope
}

// Space is a state space.
type Space uint8

// A Shared address means the executing CTA's memory unless MapShared made it.
const (
	Global Space = iota
	Shared
)

// A shared address has its CTA's rank plus one above these bits, or zero for the executing CTA.
const (
	rankShift  = 24
	offsetMask = 1<<rankShift - 1
)

// MapShared is mapa: the address of the same shared byte in the CTA of the given cluster rank.
func MapShared(address uint32, rank int) uint32 {
	return address&offsetMask | (min(uint32(rank), 254)+1)<<rankShift
}

// Addresses gives each lane's byte address: PerLane[l] if PerLane is set, else Base + l*Stride.
type Addresses struct {
	Base    uint64
	Stride  int64
	PerLane *[WarpSize]uint64
}

// At is the address of one lane.
func (a *Addresses) At(lane int) uint64 { return (*record.Addresses)(a).At(lane) }

// strided reports whether the lanes' addresses are base + lane*stride. It may miss that if the lanes have gaps.
func (a *Addresses) strided(lanes Lanes) (base uint64, stride int64, ok bool) {
	if a.PerLane == nil {
		return a.Base, a.Stride, true
	}
	first := lanes.First()
	if lanes.Has(first + 1) {
		stride = int64(a.PerLane[first+1] - a.PerLane[first])
	}
	base = a.PerLane[first] - uint64(int64(first)*stride)
	for l := range lanes.All() {
		if a.PerLane[l] != base+uint64(int64(l)*stride) {
			return 0, 0, false
		}
	}
	return base, stride, true
}

// Access is one warp-level load, store or atomic. In the data that goes with it, lane l's bytes start at l*WidthBytes.
type Access struct {
	Op
	Space Space
	// WidthBytes is 1, 2, 4, 8 or 16.
	WidthBytes int
	// ElementBytes is the size of each element of a vector. Zero stands for WidthBytes.
	ElementBytes int
	Addresses
	// BypassL1 is .cg: a global load that is cached in L2 only.
	BypassL1 bool
	// NonCoherent is .nc: a global load by the read-only path. NoAllocate is its .L1::no_allocate.
	NonCoherent, NoAllocate bool
	// Selects marks a cas, exch, min or max: an atomic that leaves either the old value or its operand.
	Selects bool
	// Combines marks an atomic that ptxas has one lane make for all, if all have one address.
	Combines bool
	// Clears marks an atomic AND, by which a kernel may give bits of shared memory their first value.
	Clears bool
	// Unread marks an atomic whose old value nothing uses, so that it tells its CTA nothing of the others.
	Unread bool
	// Spare is the lanes of a global load whose values have no effect. Their reads race with nothing.
	Spare smem.Lanes
	// Merging is for the PTX front end, and is otherwise nil.
	Merging *merging.Access
}

// BulkKind is the direction of a bulk copy.
type BulkKind uint8

// The directions of cp.async.bulk and its relatives.
const (
	BulkLoad     BulkKind = BulkKind(record.BulkLoad)     // global to shared; completes on Barrier
	BulkStore    BulkKind = BulkKind(record.BulkStore)    // shared to global; completes in a bulk group
	BulkRemote   BulkKind = BulkKind(record.BulkRemote)   // Source in this CTA to Shared in another; completes on Barrier
	BulkPrefetch BulkKind = BulkKind(record.BulkPrefetch) // global to L2
)

// Bulk describes one cp.async.bulk, cp.reduce.async.bulk or prefetch, plain or tensor.
type Bulk struct {
	Kind BulkKind
	// Shared is the shared address: a store's source, otherwise the destination.
	Shared  uint32
	Barrier uint32
	// Multicast sends a load to each CTA whose rank is a bit of Mask.
	Multicast bool
	Mask      uint16
	// Reduce, if set, combines the data with the destination, as Type in a plain copy and as the map's type in a tensor copy.
	Reduce dtype.Op
	Type   dtype.Type

	// A plain copy moves Bytes, to or from Global, or from Source if it is remote.
	Global uint64
	Source uint32
	Bytes  int

	// A tensor copy has a Rank of 1 to 5, and reads its tensor map at the global address Map.
	// Coords are innermost first, as in PTX.
	Rank    int
	Map     uint64
	Coords  [5]int32
	Im2col  bool
	Offsets [3]uint16
}

// Group is a kind of per-thread asynchronous group.
type Group uint8

// Each thread counts each kind apart.
const (
	CpAsyncGroup Group = Group(record.CpAsyncGroup)
	BulkGroup    Group = Group(record.BulkGroup)
	// WgmmaGroup is counted by whole warps.
	WgmmaGroup Group = Group(record.WgmmaGroup)
)

// Arrival describes an mbarrier.arrive by each lane of an operation.
type Arrival struct {
	Barrier uint32
	// Count is the arrivals that each lane makes.
	Count int
	// ExpectBytes is added to the tx-count first, by each lane.
	ExpectBytes int
	// Drop is arrive_drop; NoComplete is .noComplete.
	Drop, NoComplete bool
}

// Fence is a kind of fence.
type Fence uint8

// The fences of PTX.
const (
	MemoryFence      Fence = Fence(record.MemoryFence)      // fence and membar, with the Op's semantics and scope
	AsyncFence       Fence = Fence(record.AsyncFence)       // fence.proxy.async, for both spaces
	AsyncGlobalFence Fence = Fence(record.AsyncGlobalFence) // fence.proxy.async.global
	BarrierInitFence Fence = Fence(record.BarrierInitFence) // fence.mbarrier_init
	TensorMapFence   Fence = Fence(record.TensorMapFence)   // fence.proxy.tensormap::generic.release
	AsyncSharedFence Fence = Fence(record.AsyncSharedFence) // fence.proxy.async.shared
)
