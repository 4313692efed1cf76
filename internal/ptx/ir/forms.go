package ir

import (
	"github.com/hopsim/hopsim/internal/merging"
	"github.com/hopsim/hopsim/sim/dtype"
	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/tma"
)

// Order is the semantics and the scope of an operation on memory.
type Order struct {
	Semantics sm90.Semantics
	Scope     sm90.Scope
}

// Access is the form of loads, stores, atomics and cp.async.
type Access struct {
	Order
	Space  Space
	Offset uint64
	// Each lane moves WidthBytes, as one Element for each register of data.
	WidthBytes int
	Element    Element
	BypassL1   bool
	// ReadOnly is .nc or ldu: the kernel promises not to write what it loads.
	ReadOnly bool
	// NoAllocate is .L1::no_allocate.
	NoAllocate bool
	// Reduce is the operation of an Atomic or a StoreAsync, on elements of Type. It is 0 for cas and for st.async.
	Reduce dtype.Op
	Type   dtype.Type
	// Transpose is the .trans of a matrix access.
	Transpose bool
	// A CopyAsync adds SharedOffset to its shared address. With IgnoreSource, its last source is a predicate
	// that makes it read nothing.
	SharedOffset uint64
	IgnoreSource bool
	// Merging is what the passes have made of an access to shared memory, or nil.
	Merging *merging.Access
}

// Repacking is the form of a mov that packs or unpacks a vector.
type Repacking struct {
	From, To Element
	// Slots is 1 if the machine code needs an instruction for it, and otherwise 0.
	Slots int
}

// SpaceTest is the form of isspacep.
type SpaceTest struct {
	Space Space
	// OwnCTA leaves out the shared memory of the cluster's other CTAs.
	OwnCTA bool
}

// Bulk is the form of a bulk copy.
type Bulk struct {
	// Template has the fields that the modifiers give.
	Template sm90.Bulk
	// Operands says which field each source gives.
	Operands []BulkOperand
}

// BulkOperand is a field of an sm90.Bulk. Index picks an element of the coordinates or of the offsets.
type BulkOperand struct {
	Field BulkField
	Index int
}

// BulkField names a field of an sm90.Bulk.
type BulkField uint8

// The fields that a source can give.
const (
	BulkShared BulkField = iota
	BulkSource
	BulkGlobal
	BulkMap
	BulkBarrier
	BulkBytes
	BulkMask
	BulkCoord
	BulkOffset
)

// Group is the form of a commit_group or a wait_group.
type Group struct {
	Kind sm90.Group
	// Keep is how many groups a wait leaves pending, and ReadOnly is its .read.
	Keep     int
	ReadOnly bool
}

// MaxPendingWgmmaGroups is the most that wgmma.wait_group may leave pending.
const MaxPendingWgmmaGroups = 63

// MapField is the form of tensormap.replace.
type MapField struct {
	Space   Space
	Field   tma.Field
	Ordinal int
	Value   Element
}

// MBarrier is the form of the instructions on an mbarrier.
type MBarrier struct {
	Order
	// ExpectTx makes the second source of an Arrive a number of bytes. Drop and NoComplete are its other modifiers.
	ExpectTx, Drop, NoComplete bool
	// NoIncrement is the .noinc of an ArriveAfterCopies.
	NoIncrement bool
	// Parity makes the second source of a TestWait a parity, and not a state.
	Parity bool
}

// Fencing is the form of a fence.
type Fencing struct {
	Order
	Kind sm90.Fence
}

// Exchange is the form of an instruction that computes from the registers of other lanes.
type Exchange struct {
	Mode Mode
	// Element is what a Match compares.
	Element Element
	// Reduce is the operation of a Redux, on values of Type.
	Reduce dtype.Op
	Type   dtype.Type
}

// Mode is the variant of a Shuffle, a Vote, a Match or a BarrierResult.
type Mode uint8

// The modes. Up to Index they are those of a Shuffle.
const (
	Up Mode = iota + 1
	Down
	Butterfly
	Index
	All
	Any
	Uniform
	Ballot
	Count
)

// Recursion is the form of the instructions that make a recursive call and come back from it.
type Recursion struct {
	// Function numbers the inlined copy of the callee, and Resume the call among the targets of its Return.
	Function, Resume int
	Args, Results    []Passage
}

// Passage is a parameter of a recursive call: its offsets in the two frames, and its size.
type Passage struct{ Caller, Callee, Bytes int64 }

// Message is the form of a Trap or a Refuse: what the finding or the error says.
type Message string
