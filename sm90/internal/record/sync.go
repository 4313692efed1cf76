package record

import (
	"github.com/hopsim/hopsim/mbarrier"
	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/smem"
)

// Barrier names an mbarrier of a cluster: the one that was initialised last at an offset in the CTA of a rank.
type Barrier struct {
	Rank   int
	Offset uint32
}

// MBarrierBytes is the size of an mbarrier.
const MBarrierBytes = 8

// MBarrierKind is what an operation does with an mbarrier.
type MBarrierKind uint8

// The kinds of MBarrierOp.
const (
	Init MBarrierKind = iota
	// InitFaults is an init with a bad count, or in the middle of a phase.
	InitFaults
	Invalidate
	// InvalidateAgain is an inval of a barrier that has had one since its init.
	InvalidateAgain
	Arrive
	ArriveExpectTx
	ArriveAfterCopies
	// ChangeTx is an expect_tx or a complete_tx on its own.
	ChangeTx
	TestFails
	// PassesByParity and PassesByState are a test or a wait that finds its phase over.
	PassesByParity
	PassesByState
	// NotInitialised is any operation on another CTA's barrier that does not exist yet.
	NotInitialised
)

// MBarrierOp is the issue of an operation on an mbarrier. It comes before the change that it makes.
type MBarrierOp struct {
	Op
	Kind    MBarrierKind
	Barrier Barrier
	// Phase is the barrier's phase at the issue, and Count the count that an init gives it.
	Phase int64
	Count int
}

// MBarrierCount is an operation reaching its mbarrier, which in another CTA is some time after its issue. The barrier's
// MBarrierState follows. It is emitted only if steps are recorded.
type MBarrierCount struct {
	Op
	Arrivals, ExpectBytes, CompleteBytes int
}

// MBarrierState is an mbarrier after a change. The barrier lies in the CTA of the origin.
type MBarrierState struct {
	Origin
	Offset uint32
	At     sim.Cycles
	Phase  int64
	// Pending is the arrivals that the phase lacks, and TxBytes the bytes expected minus those completed.
	Pending, TxBytes int
}

// PhaseEnd is an mbarrier completing a phase. Its origin is the warp whose arrival or copy did that.
type PhaseEnd struct {
	Origin
	Barrier        Barrier
	Phase          int64
	BeganAt, At    sim.Cycles
	CompletedBytes int64
	LastArrival    SiteID
	// Alone is set if one arrival from the barrier's own CTA was all that the phase had, so that its warp knows of the end.
	Alone bool
}

// UnfinishedPhase is an mbarrier of a running CTA, when the launch stopped.
type UnfinishedPhase struct {
	MBarrierState
	BeganAt        sim.Cycles
	CompletedBytes int64
	// Awaited is set if lanes sleep on it.
	Awaited bool
}

// MBarrierEnd is the end of an mbarrier's life, with its totals. The barrier lies in the CTA of the origin.
type MBarrierEnd struct {
	Origin
	Offset uint32
	Phases int64
	Totals mbarrier.Totals
	// CutShort is set if the launch stopped while the phase had all of its arrivals, the last of them at LastArrival.
	CutShort    bool
	LastArrival SiteID
}

// NamedArrive is an arrival at a named barrier, with or without a wait.
type NamedArrive struct {
	Op
	ID int
	// Threads is the barrier's count, or 0 for the whole CTA.
	Threads int
	// CompletesWarp is set if these are the last of the warp's live lanes to arrive, so that the barrier now counts it.
	CompletesWarp bool
}

// NamedRoundEnd is a named barrier letting its warps go on.
type NamedRoundEnd struct {
	Origin
	ID int
	// Waiters has a bit for each warp that waited. WholeCTA is set if the round needed every warp that had not exited.
	Waiters  smem.Lanes
	WholeCTA bool
}

// ClusterArrive is barrier.cluster.arrive.
type ClusterArrive struct{ Op }

// ClusterRoundEnd is the last thread of a cluster arriving or exiting.
type ClusterRoundEnd struct{ Origin }

// ClusterWaitEnd is a barrier.cluster.wait that is over.
type ClusterWaitEnd struct{ Op }

// GridDependency is griddepcontrol.wait or, if Waits is not set, griddepcontrol.launch_dependents.
type GridDependency struct {
	Op
	Waits bool
}

// Converge is some lanes meeting at a warp-wide instruction that orders their accesses.
type Converge struct{ Op }

// Exchange is some lanes meeting at one that does not, such as a shuffle or a vote.
type Exchange struct{ Op }

// FenceKind is a kind of fence.
type FenceKind uint8

// The fences of PTX, as package sm90 describes them.
const (
	MemoryFence FenceKind = iota
	AsyncFence
	AsyncGlobalFence
	BarrierInitFence
	TensorMapFence
	AsyncSharedFence
)

// Fence is a fence.
type Fence struct {
	Op
	At   sim.Cycles
	Kind FenceKind
}

// Group is a kind of asynchronous group.
type Group uint8

// Each thread counts the first two kinds apart. Whole warps count the third.
const (
	CpAsyncGroup Group = iota
	BulkGroup
	WgmmaGroup
)

// KeptWgmmaGroups bounds the committed wgmma groups that a warp remembers. A wait_group can leave far fewer pending.
const KeptWgmmaGroups = 64

// Commit is commit_group.
type Commit struct {
	Op
	Group Group
}

// WaitGroup is the issue of a wait_group, which leaves the newest Keep groups pending.
type WaitGroup struct {
	Op
	Group Group
	Keep  int
	// ReadOnly is .read: the wait is only until bulk copies have read their sources.
	ReadOnly bool
	// A wait for wgmmas does not sleep, because its end is known at once: it lasts from Since to Until.
	Since, Until sim.Cycles
}
