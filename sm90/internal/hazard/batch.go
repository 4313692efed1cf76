package hazard

import (
	"github.com/hopsim/hopsim/internal/hostcache"
	"github.com/hopsim/hopsim/internal/spin"
	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90/internal/record"
	"github.com/hopsim/hopsim/tma"
)

// A batch is full at any of these limits. It then holds well under a millisecond of work, and fits the host's cache.
const (
	batchBriefs  = 4096
	batchRecords = 512
	batchBytes   = 128 << 10
)

// batch is copies of consecutive records, which own all that the checker reads through them. The copies of each type
// lie in a slice that is reused, so filling a batch soon allocates nothing.
type batch struct {
	// briefs has an entry for each record, and records the copies of those that need more.
	briefs  []brief
	records []record.Record
	// changes has the record.Changes of each brief store in turn.
	changes record.Changes
	// sites is the launch's sites, as of the last record.
	sites []sim.Site
	// heldBytes is roughly the size of what the records point to.
	heldBytes int
	// checkerWork is all the checker's work, up to the end of this batch.
	checkerWork spin.Work

	clusterBegins   []record.ClusterBegin
	sharedAccesses  []record.SharedAccess
	globalAccesses  []record.GlobalAccess
	cpAsyncs        []record.CpAsync
	storeAsyncs     []record.StoreAsync
	bulks           []record.Bulk
	bulkWrites      []record.BulkWrite
	bulkEnds        []record.BulkEnd
	tensorMapOps    []record.TensorMapOp
	wgmmas          []record.Wgmma
	converges       []record.Converge
	exchanges       []record.Exchange
	mmas            []record.MMA
	fences          []record.Fence
	commits         []record.Commit
	waitGroups      []record.WaitGroup
	namedArrives    []record.NamedArrive
	namedRoundEnds  []record.NamedRoundEnd
	clusterArrives  []record.ClusterArrive
	clusterRounds   []record.ClusterRoundEnd
	clusterWaitEnds []record.ClusterWaitEnd
	mbarrierOps     []record.MBarrierOp
	phaseEnds       []record.PhaseEnd
	mbarrierEnds    []record.MBarrierEnd
	sleeps          []record.Sleep

	bytes       []byte
	words       []uint32
	addresses   []uint64
	scattered   []record.Scattered
	runs        []tma.Run
	writtenRuns []record.WrittenRun
	receivers   []record.Receiver
}

func (b *batch) full() bool {
	return len(b.briefs) >= batchBriefs || len(b.records) >= batchRecords || b.heldBytes >= batchBytes
}

// empty readies the batch for other records.
func (b *batch) empty() {
	*b = batch{
		briefs: b.briefs[:0], records: b.records[:0], changes: b.changes[:0], clusterBegins: b.clusterBegins[:0],
		sharedAccesses: b.sharedAccesses[:0], globalAccesses: b.globalAccesses[:0], cpAsyncs: b.cpAsyncs[:0],
		storeAsyncs: b.storeAsyncs[:0], bulks: b.bulks[:0], bulkWrites: b.bulkWrites[:0], bulkEnds: b.bulkEnds[:0],
		tensorMapOps: b.tensorMapOps[:0], wgmmas: b.wgmmas[:0], converges: b.converges[:0], exchanges: b.exchanges[:0],
		mmas: b.mmas[:0], fences: b.fences[:0], commits: b.commits[:0], waitGroups: b.waitGroups[:0],
		namedArrives: b.namedArrives[:0], namedRoundEnds: b.namedRoundEnds[:0], clusterArrives: b.clusterArrives[:0],
		clusterRounds: b.clusterRounds[:0], clusterWaitEnds: b.clusterWaitEnds[:0], mbarrierOps: b.mbarrierOps[:0],
		phaseEnds: b.phaseEnds[:0], mbarrierEnds: b.mbarrierEnds[:0], sleeps: b.sleeps[:0],
		bytes: b.bytes[:0], words: b.words[:0], addresses: b.addresses[:0], scattered: b.scattered[:0], runs: b.runs[:0],
		writtenRuns: b.writtenRuns[:0], receivers: b.receivers[:0],
	}
}

// add takes a record, if Checker.Consume has a use for it.
func (b *batch) add(r record.Record) {
	switch r := r.(type) {
	case *record.SharedAccess:
		b.addShared(r)
	case *record.GlobalAccess:
		b.addGlobal(r)
	case *record.NamedArrive:
		b.addArrival(r)
	case *record.Exit:
		b.begin(exit, &r.Op)
	case *record.WarpEnd:
		b.begin(warpEnd, &r.Op).last = r.LastOfCTA
	default:
		b.addCopy(r)
	}
}

// addCopy is add for a record that does not fit in a brief.
func (b *batch) addCopy(r record.Record) {
	var kept record.Record
	switch r := r.(type) {
	case *record.ClusterBegin:
		begin := keep(&b.clusterBegins, r)
		begin.SMs, kept = nil, begin

	case *record.SharedAccess:
		access := keep(&b.sharedAccesses, r)
		b.ownTarget(&access.Target)
		b.ownStored(&access.Stored, r.WidthBytes)
		kept = access
	case *record.GlobalAccess:
		access := keep(&b.globalAccesses, r)
		b.ownGlobal(access)
		kept = access
	case *record.CpAsync:
		cp := keep(&b.cpAsyncs, r)
		b.ownGlobal(&cp.GlobalAccess)
		b.ownTarget(&cp.Target)
		cp.Data, kept = b.keepLanes(r.Data, r.WidthBytes), cp
	case *record.StoreAsync:
		store := keep(&b.storeAsyncs, r)
		b.ownTarget(&store.Target)
		b.ownStored(&store.Stored, r.WidthBytes)
		kept = store
	case *record.Bulk:
		bulk := keep(&b.bulks, r)
		bulk.Runs, bulk.Receivers = keepAll(&b.runs, r.Runs), keepAll(&b.receivers, r.Receivers)
		b.heldBytes += runBytes * len(r.Runs)
		hostcache.FetchRoom(b.runs, 0, len(r.Runs))
		kept = bulk
	case *record.BulkWrite:
		write := keep(&b.bulkWrites, r)
		write.Runs, write.Changes = keepAll(&b.writtenRuns, r.Runs), keepAll(&b.bytes, r.Changes)
		b.heldBytes += runBytes*len(r.Runs) + len(r.Changes)
		hostcache.FetchRoom(b.writtenRuns, 0, len(r.Runs))
		hostcache.FetchRoom(b.bytes, 0, len(r.Changes))
		kept = write
	case *record.BulkEnd:
		kept = keep(&b.bulkEnds, r)
	case *record.TensorMapOp:
		kept = keep(&b.tensorMapOps, r)
	case *record.Wgmma:
		kept = keep(&b.wgmmas, r)

	case *record.Converge:
		kept = keep(&b.converges, r)
	case *record.Exchange:
		kept = keep(&b.exchanges, r)
	case *record.MMA:
		kept = keep(&b.mmas, r)
	case *record.Fence:
		kept = keep(&b.fences, r)
	case *record.Commit:
		kept = keep(&b.commits, r)
	case *record.WaitGroup:
		kept = keep(&b.waitGroups, r)
	case *record.NamedArrive:
		kept = keep(&b.namedArrives, r)
	case *record.NamedRoundEnd:
		kept = keep(&b.namedRoundEnds, r)
	case *record.ClusterArrive:
		kept = keep(&b.clusterArrives, r)
	case *record.ClusterRoundEnd:
		kept = keep(&b.clusterRounds, r)
	case *record.ClusterWaitEnd:
		kept = keep(&b.clusterWaitEnds, r)

	case *record.MBarrierOp:
		kept = keep(&b.mbarrierOps, r)
	case *record.PhaseEnd:
		kept = keep(&b.phaseEnds, r)
	case *record.MBarrierEnd:
		kept = keep(&b.mbarrierEnds, r)
	case *record.Sleep:
		if !r.Deadlocked {
			return
		}
		kept = keep(&b.sleeps, r)
	default:
		return
	}
	b.briefs, b.records = append(b.briefs, brief{form: fullRecord, slot: int32(kept.From().Slot)}), append(b.records, kept)
}

// runBytes is about the size of a tma.Run.
const runBytes = 24

// keep appends a copy to a list, and gives that copy. It stays valid if the list grows.
// Inlined, its temporaries would make the frame of addCopy so large that every warp of a Go kernel needs twice the stack.
//
//go:noinline
func keep[T any](list *[]T, x *T) *T {
	*list = append(*list, *x)
	return &(*list)[len(*list)-1]
}

// keepAll is keep for a slice.
func keepAll[T any](list *[]T, xs []T) []T {
	*list = append(*list, xs...)
	return (*list)[len(*list)-len(xs):]
}

// The methods whose names begin with "own" point a copy at the batch's storage, in place of the machine's.

func (b *batch) ownTarget(t *record.SharedLanes) {
	if t.Scattered != nil {
		t.Scattered = keep(&b.scattered, t.Scattered)
	}
}

func (b *batch) ownGlobal(r *record.GlobalAccess) {
	r.Lines = nil
	if a := &r.Addresses; a.PerLane != nil {
		a.PerLane = (*[record.WarpSize]uint64)(keepAll(&b.addresses, a.PerLane[:]))
	}
	if r.Sizes != nil {
		r.Sizes = (*[record.WarpSize]uint32)(keepAll(&b.words, r.Sizes[:]))
	}
	b.ownStored(&r.Stored, r.WidthBytes)
}

// ownStored takes the data of a warp's store, if there is any.
func (b *batch) ownStored(s *record.Stored, widthBytes int) {
	s.Data, s.Changes = b.keepLanes(s.Data, widthBytes), keepAll(&b.bytes, s.Changes)
}

// keepLanes copies the part of a buffer that the lanes of an access can have.
func (b *batch) keepLanes(data []byte, widthBytes int) []byte {
	data = data[:min(len(data), record.WarpSize*widthBytes)]
	b.heldBytes += len(data)
	return keepAll(&b.bytes, data)
}
