// Package steps describes the start of one cluster's life, event by event: its bulk copies, its mbarriers, and what its
// threads do with the shared memory that those copies use. The machine fills it in, and the HTML report steps through
// it. It is not for users.
package steps

import "github.com/hopsim/hopsim/sim"

// ChunkBytes is the unit that a swizzle moves. A place in shared memory is given as its address over ChunkBytes.
const ChunkBytes = 16

// Log is the steps of one cluster. It is empty if the cluster has neither an mbarrier nor a bulk copy.
type Log struct {
	// CTAs has the name of each rank's CTA.
	CTAs []string
	// Barriers names the mbarriers in the order of their first use. Those at one address of several CTAs share an entry.
	Barriers []string
	// Buffers is the shared memory that the copies use, by address. It is the same in each CTA.
	Buffers []Buffer
	Copies  []Copy
	// Placements says where copies lie in shared memory: chunk i of a box, counted row by row, is at placement[i].
	Placements [][]int
	// Steps are in order of time. The last says how the cluster ended, unless the log ran out of room.
	Steps []Step
}

// Embedded is how sm90.Recording has a Log, of which users see nothing.
type Embedded struct{ log Log }

func (e *Embedded) stepLog() *Log { return &e.log }

// Of gives the Log of a pointer to an sm90.Recording, or to a result that has one.
func Of(r interface{ stepLog() *Log }) *Log { return r.stepLog() }

// Range is the chunks from its first number up to its second.
type Range [2]int

// Overlaps reports whether two ranges share a chunk.
func (r Range) Overlaps(other Range) bool { return r[0] < other[1] && other[0] < r[1] }

// Buffer is a part of shared memory.
type Buffer struct {
	Name   string
	Chunks Range
}

// Copy is one bulk copy, plain or tensor.
type Copy struct {
	// Name is the instruction, as in "TMA multicast load".
	Name string
	// Tensor and Coords, which go outermost first, say which box it moves. A plain copy has neither.
	Tensor string
	Coords []int
	// Swizzle is empty if there is none.
	Swizzle string
	// Bytes is the size of the whole box, and RowChunks that of one of its rows. A plain copy has no rows.
	Bytes, RowChunks int
	// Outside is the chunks of the box that lie wholly outside the tensor.
	Outside []Range
	// Placement and Buffer are indices in the log. They give a store's source, and any other copy's destination.
	Placement, Buffer int
	// Mask has a bit for each rank that receives the copy, which completes on its Barrier. That of a store is 0.
	Mask, Barrier int
	Multicast     bool
}

// Kind says what happens in a Step.
type Kind string

// The kinds of Step.
const (
	Init     Kind = "init"     // mbarriers are initialised
	Count    Kind = "count"    // arrivals, an expect_tx or a complete_tx reach an mbarrier
	Wait     Kind = "wait"     // warps find that an mbarrier's phase has not ended
	Pass     Kind = "pass"     // warps find that it has
	Issue    Kind = "issue"    // a copy is issued
	Land     Kind = "land"     // a piece of a copy lands in shared memory
	Leave    Kind = "leave"    // a piece of a store is read from shared memory
	Written  Kind = "written"  // the last piece of a store reaches global memory
	Read     Kind = "read"     // threads or tensor cores read a buffer
	Write    Kind = "write"    // threads write one
	Finished Kind = "finished" // every warp has exited
	Stuck    Kind = "stuck"    // nothing in the launch can move
	Stopped  Kind = "stopped"  // a fault has ended the launch
)

// Step is one event, or the like events of several warps.
type Step struct {
	Kind Kind
	// At counts from the start of the launch.
	At sim.Cycles
	// Warps has a bit for each warp of the CTA of Rank that acts, or that issued the copy.
	Rank  int
	Warps uint32
	Site  sim.Site
	// Barrier is the index of what a Wait or a Pass tests, and Phase is its phase then.
	Barrier int
	Phase   int64
	// Arrivals, ExpectBytes and CompleteBytes are what a Count or a Land brings to a barrier.
	Arrivals, ExpectBytes, CompleteBytes int
	// Copy is the index of what an Issue, a Land, a Leave or a Written is about.
	Copy int
	// Chunks are of the copy's box for a Land or a Leave, and of shared memory for a Read or a Write.
	Chunks []Range
	// Changes has each barrier that the step changes.
	Changes []Change
}

// Change is an mbarrier after a step.
type Change struct {
	Rank, Barrier int
	Phase         int64
	// Pending is the arrivals that the phase lacks, and TxBytes the bytes expected minus those completed.
	Pending, TxBytes int
	// EndsPhase is set if the step has ended the phase before Phase.
	EndsPhase bool
}
