package sm90

import (
	"github.com/hopsim/hopsim/internal/steps"
	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/tma"
)

// Recording is what Options.Record keeps for pictures and traces. Its times are cycles from the launch's start.
type Recording struct {
	// CTAs are the chosen CTAs that began, in rising order.
	CTAs []RecordedCTA
	// Timeline is their activity, by start time.
	Timeline []Span
	// BarrierStates has their mbarriers after each change. Those of one barrier are in order of time.
	BarrierStates []BarrierState
	// Maps has the first tensor maps that any CTA loaded or stored through, and OtherMapCopies counts the copies through
	// any others.
	Maps           []MapUse
	OtherMapCopies int64
	// Deliveries has an entry for each mbarrier of the chosen CTAs that was sent bytes. It is nil without clusters.
	Deliveries []Delivery
	// Awaited has the mbarriers that warps of any CTA still waited for when the kernel stopped.
	Awaited []AwaitedBarrier
	// Variables names the kernel's shared memory.
	Variables []Variable
	// Chains has the counters of all CTAs by chain of inlined calls, where Result.Sites sums them by line.
	Chains []SiteCounts
	// StoppedIn is a CTA that hung or faulted, if the kernel did not finish and no recorded CTA is one.
	StoppedIn *int64

	recordedSteps
}

// recordedSteps is for hopsim's own HTML report, which goes through the start of a recorded cluster event by event.
type recordedSteps = steps.Embedded

// RecordedCTA is a CTA whose activity was kept.
type RecordedCTA struct {
	// Index counts through the grid, x fastest.
	Index int64
	Name  string
	SM    int
	// FullAt, if not 0, is when its share of the records ran out. Only warps, the waits under way then, and unfinished spans end later.
	FullAt sim.Cycles
	// Cluster counts through the grid's clusters, and Rank is the CTA's place in its own.
	Cluster int64
	Rank    int
}

// SpanKind says what a Span shows.
type SpanKind string

// The kinds of Span.
const (
	SpanWarp  SpanKind = "warp"  // a warp, from start to exit
	SpanWait  SpanKind = "wait"  // a warp asleep on a barrier or a group
	SpanStall SpanKind = "stall" // a warp stalled for 20 cycles or more by a result or a full queue
	SpanLoad  SpanKind = "load"  // a copy into shared memory, from issue until it has landed
	SpanStore SpanKind = "store" // a copy out of shared memory, from issue until it is written
	SpanPhase SpanKind = "phase" // one phase of an mbarrier
)

// Span is an interval in the life of one CTA.
type Span struct {
	Kind SpanKind
	CTA  int64
	// Track is whose interval it is: "warp 3", a barrier's name, or the shared variable that a copy uses.
	Track      string
	Name       string
	Start, End sim.Cycles
	Bytes      int
	// Site is where a warp waited or stalled, or issued a copy.
	Site sim.Site
	// A copy was issued by the warp whose track is Issuer, in IssuerCTA. Barrier is the one it completes on, if any.
	Issuer    string
	IssuerCTA int64
	Barrier   string
	// Unfinished is set if the kernel stopped first.
	Unfinished bool
	// Stage is set if a copy's variable is used as a ring. It names the lowest address of the copies that are waited
	// for together with this one, as "tile+4096".
	Stage string
}

// BarrierState is an mbarrier from one cycle on.
type BarrierState struct {
	CTA     int64
	Barrier string
	At      sim.Cycles
	Phase   int64
	// Pending is the arrivals that the phase lacks, and TxBytes the bytes expected minus those completed.
	Pending, TxBytes int
}

// AwaitedBarrier is an mbarrier that was still waited for in some CTAs, with its last state in the lowest of them.
type AwaitedBarrier struct {
	BarrierState
	CTAs int64
}

// Delivery is what one CTA's mbarrier was sent, in the first of its phases that was sent anything.
type Delivery struct {
	CTA     int64
	Barrier string
	Phase   int64
	// SentBytes has an entry for each sender's rank. Their sum is what the phase must expect.
	SentBytes []int64
}

// MapUse is the loads, or the stores, through the tensor maps of one buffer that differ at most in their address.
type MapUse struct {
	// Buffer names the tensor.
	Buffer string
	Store  bool
	// Copies counts those that were simulated, and EdgeCopies those of them that reach outside the tensor.
	Copies, EdgeCopies int64
	// Interior is the first box that lies within the tensor. Edge is the one that covers least of it, but some if any does.
	// One of them may be nil.
	Interior, Edge *BoxCopy
}

// BoxCopy is one tensor copy.
type BoxCopy struct {
	Map *tma.Map
	// Coords are innermost first.
	Coords        []int32
	SharedAddress uint32
	Runs          []tma.Run
	InsideBytes   int64
	Site          sim.Site
}
