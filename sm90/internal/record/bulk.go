package record

import (
	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sim/dtype"
	"github.com/hopsim/hopsim/sm90/internal/tensor"
	"github.com/hopsim/hopsim/smem"
	"github.com/hopsim/hopsim/tma"
)

// BulkKind is the direction of a bulk copy.
type BulkKind uint8

// The directions of cp.async.bulk and its relatives.
const (
	BulkLoad BulkKind = iota
	BulkStore
	BulkRemote
	BulkPrefetch
)

// TensorMapBytes is the size of an encoded tensor map.
const TensorMapBytes = 128

// Bulk is the issue of one bulk copy, plain or tensor. It travels later, as Pieces, and ends with a BulkEnd.
type Bulk struct {
	Op
	At sim.Cycles
	// Number tells the launch's copies apart.
	Number    int64
	Kind      BulkKind
	Multicast bool
	Reduces   bool
	// ElementBytes is the size of what a reduction combines.
	ElementBytes int

	// Offset is where the copy starts in shared memory: the source of a store, otherwise the destination.
	// SourceOffset is the source of a copy to another CTA.
	Offset, SourceOffset uint32
	Swizzle              smem.Swizzle
	Runs                 []tma.Run
	// InsideBytes and OutsideBytes sum the runs that lie inside and outside the tensor.
	InsideBytes, OutsideBytes int64
	// TxBytes is what each receiver's barrier is credited with.
	TxBytes   int
	Receivers []Receiver

	// Box is the zero value for a plain copy.
	Box Box
}

// Box is what a tensor copy has and a plain one lacks.
type Box struct {
	// Rank is the number of coordinates, which are innermost first.
	Rank   int
	Coords [5]int32
	// Map was decoded from the bytes at MapAddress, and never changes. Tensor names the buffer that it describes.
	Map        *tma.Map
	MapAddress uint64
	Tensor     string
	RowBytes   int
	// Whole is set if the box is tiled and lies inside its tensor, as most do. Each run is then one row. It is cleared
	// once the rows are seen not to share a buffer.
	Whole bool
}

// Name names the copy's instruction, as in "TMA multicast load".
func (b *Bulk) Name() string {
	kind := [...]string{BulkLoad: "load", BulkStore: "store", BulkRemote: "copy to another CTA", BulkPrefetch: "prefetch"}[b.Kind]
	switch {
	case b.Reduces:
		kind = "reduction"
	case b.Multicast:
		kind = "multicast " + kind
	}
	if b.Box.Rank > 0 {
		return "TMA " + kind
	}
	return "bulk " + kind
}

// Receiver is a barrier that a copy completes on, and the phase whose ledger the copy was entered in.
type Receiver struct {
	Barrier
	Phase int64
}

// Piece is some consecutive runs of a bulk copy leaving the TMA unit.
type Piece struct {
	Origin
	Copy  *Bulk
	Bytes int
	// Lines is the global memory that the runs touch.
	Lines []Line
}

// Landing is a piece of a copy landing in shared memory. The MBarrierState of each receiver follows. It is emitted only
// if steps are recorded.
type Landing struct {
	Origin
	Copy *Bulk
	// The piece has Bytes of the copy's runs from FirstRun on, and credits each barrier with CreditBytes.
	FirstRun, Bytes, CreditBytes int
}

// BulkWrite is some bytes of a bulk store landing in global memory. It is emitted only if hazards are checked.
type BulkWrite struct {
	Origin
	Number int64
	// Runs do not overlap.
	Runs []WrittenRun
	// Changes covers each run in turn. The bits of each begin a new byte.
	Changes Changes
}

// WrittenRun is consecutive bytes of a BulkWrite.
type WrittenRun struct {
	Address uint64
	Bytes   int
}

// BulkEnd is the last piece of a copy landing.
type BulkEnd struct {
	Origin
	Number int64
}

// TensorMapKind is what an operation does with a tensor map.
type TensorMapKind uint8

// The kinds of TensorMapOp.
const (
	MapAcquire     TensorMapKind = iota // fence.proxy.tensormap::generic.acquire
	MapGlobalWrite                      // tensormap.replace, or the destination of tensormap.cp_fenceproxy
	MapSharedWrite                      // tensormap.replace
	MapSharedRead                       // the source of tensormap.cp_fenceproxy
)

// TensorMapOp is an operation on the 128 bytes of a tensor map, other than a copy's use of it.
type TensorMapOp struct {
	Op
	Kind TensorMapKind
	// A map in global memory is at Address.
	Address uint64
	// A map in shared memory is at Offset in the CTA of TargetRank.
	TargetRank int
	Offset     uint32
}

// MMA is an mma.sync, and the arithmetic of a Wgmma.
type MMA struct {
	Op
	FLOPs int64
	// Type is that of the elements of A.
	Type dtype.Type
}

// Wgmma is a wgmma.mma_async that all four warps of a warpgroup have issued. Its origin is the last of them.
type Wgmma struct {
	MMA
	// At is when the last warp was past its issue slot.
	At sim.Cycles
	// Operands has A and B. One that is in registers has no footprint.
	Operands    [2]Operand
	SharedBytes int
	// Faulted is set if an operand lies outside shared memory, so that the instruction never ran.
	Faulted bool
}

// Operand is what a wgmma reads through one matrix descriptor.
type Operand struct {
	Swizzle    smem.Swizzle
	BaseOffset uint8
	MNMajor    bool
	// Footprint never changes, so a consumer may keep it.
	*tensor.Footprint
}
