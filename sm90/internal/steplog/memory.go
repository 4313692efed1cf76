package steplog

import (
	"cmp"
	"slices"

	"github.com/hopsim/hopsim/internal/steps"
	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90/internal/record"
	"github.com/hopsim/hopsim/smem"
	"github.com/hopsim/hopsim/tma"
)

// flight is a copy that is under way.
type flight struct {
	// index is its place in the log's copies.
	index int
	issue record.Op
	// leftBytes is how much of a store has left shared memory.
	leftBytes int
}

// placementKey is all that a placement depends on.
type placementKey struct {
	offset          uint32
	swizzle         smem.Swizzle
	bytes, rowBytes int
}

func (t *Recorder) addIssue(r *record.Bulk) {
	if r.Slot != t.slot || r.Kind == record.BulkPrefetch || r.InsideBytes+r.OutsideBytes == 0 {
		return
	}
	c := steps.Copy{Name: r.Name(), Multicast: r.Multicast, Tensor: r.Box.Tensor, RowChunks: r.Box.RowBytes / steps.ChunkBytes}
	for axis := r.Box.Rank - 1; axis >= 0; axis-- {
		c.Coords = append(c.Coords, int(r.Box.Coords[axis]))
	}
	if r.Swizzle != smem.SwizzleNone {
		c.Swizzle = r.Swizzle.String()
	}
	for _, run := range r.Runs {
		whole := steps.Range{chunksIn(c.Bytes), (c.Bytes + int(run.Bytes)) / steps.ChunkBytes}
		if run.Kind == tma.Outside && whole[0] < whole[1] {
			c.Outside = append(c.Outside, whole)
		}
		c.Bytes += int(run.Bytes)
	}
	c.Outside, c.Placement = union(c.Outside), t.placementOf(r, c.Bytes)
	for _, to := range r.Receivers {
		c.Mask |= 1 << to.Rank
		c.Barrier = t.barrierAt(to.Offset)
	}
	t.inFlight[r.Number] = flight{index: len(t.log.Copies), issue: r.Op}
	t.addAction(r.Op, steps.Step{Kind: steps.Issue, At: r.At, Copy: len(t.log.Copies)})
	t.log.Copies = append(t.log.Copies, c)
}

// chunksIn rounds up.
func chunksIn(bytes int) int { return (bytes + steps.ChunkBytes - 1) / steps.ChunkBytes }

// placementOf gives the index of a copy's placement, which it adds if it is new.
func (t *Recorder) placementOf(r *record.Bulk, bytes int) int {
	key := placementKey{r.Offset, r.Swizzle, bytes, r.Box.RowBytes}
	if index, known := t.placements[key]; known {
		return index
	}
	var placement []int
	for _, run := range r.Runs {
		// The edge of the tensor can cut a chunk into two runs. The one that has its first byte places it.
		for chunk := chunksIn(int(run.Shared)); chunk < chunksIn(int(run.Shared+run.Bytes)); chunk++ {
			placement = append(placement, int(r.Swizzle.Apply(r.Offset+uint32(chunk*steps.ChunkBytes)))/steps.ChunkBytes)
		}
	}
	t.placements[key] = len(t.log.Placements)
	t.log.Placements = append(t.log.Placements, placement)
	return t.placements[key]
}

// addPiece adds a step about the bytes of a copy's box from a first one on.
func (t *Recorder) addPiece(f flight, s steps.Step, firstByte, bytes int) {
	s.Copy, s.Chunks = f.index, []steps.Range{{chunksIn(firstByte), chunksIn(firstByte + bytes)}}
	t.addEffect(f.issue, s)
}

func (t *Recorder) addLeave(now sim.Cycles, r *record.Piece) {
	if f, ok := t.inFlight[r.Copy.Number]; ok && r.Copy.Kind == record.BulkStore {
		t.addPiece(f, steps.Step{Kind: steps.Leave, At: now}, f.leftBytes, r.Bytes)
		f.leftBytes += r.Bytes
		t.inFlight[r.Copy.Number] = f
	}
}

func (t *Recorder) addLanding(now sim.Cycles, r *record.Landing) {
	f, ok := t.inFlight[r.Copy.Number]
	if !ok {
		// A copy of no bytes still reports to its barriers.
		t.addEffect(r.Copy.Op, steps.Step{Kind: steps.Count, At: now, CompleteBytes: r.CreditBytes})
		return
	}
	firstByte := 0
	for _, run := range r.Copy.Runs[:r.FirstRun] {
		firstByte += int(run.Bytes)
	}
	t.addPiece(f, steps.Step{Kind: steps.Land, At: now, CompleteBytes: r.CreditBytes}, firstByte, r.Bytes)
}

func (t *Recorder) endCopy(now sim.Cycles, r *record.BulkEnd) {
	if f, ok := t.inFlight[r.Number]; ok && f.leftBytes > 0 {
		t.addEffect(f.issue, steps.Step{Kind: steps.Written, At: now, Copy: f.index})
	}
	delete(t.inFlight, r.Number)
}

// addAccess adds what a warp does in its own CTA's shared memory.
func (t *Recorder) addAccess(r *record.SharedAccess) {
	if r.Slot != t.slot {
		return
	}
	s := steps.Step{Kind: steps.Write, At: r.At}
	if r.Kind == smem.Load || r.Kind == smem.LoadMatrix {
		s.Kind = steps.Read
	}
	offsets := r.Target.Offsets(new([record.WarpSize]uint32))
	for lane := range r.Target.Local.All() {
		s.Chunks = append(s.Chunks, chunkAt(offsets[lane]))
	}
	s.Chunks = union(s.Chunks)
	t.addAction(r.Op, s)
}

func (t *Recorder) addWgmma(r *record.Wgmma) {
	if r.Slot != t.slot || r.Faulted {
		return
	}
	s := steps.Step{Kind: steps.Read, At: r.At}
	for _, operand := range r.Operands {
		if operand.Footprint != nil {
			for _, address := range operand.Chunks {
				s.Chunks = append(s.Chunks, chunkAt(address))
			}
		}
	}
	s.Chunks = union(s.Chunks)
	op := r.Op
	for i := range record.WarpgroupWarps {
		op.Warp = r.Warp - r.Warp%record.WarpgroupWarps + i
		t.addAction(op, s)
	}
}

func chunkAt(address uint32) steps.Range {
	chunk := int(address / steps.ChunkBytes)
	return steps.Range{chunk, chunk + 1}
}

// union sorts some ranges, and returns a new list in which those that overlap or touch are one.
func union(ranges []steps.Range) (joined []steps.Range) {
	slices.SortFunc(ranges, func(a, b steps.Range) int { return cmp.Compare(a[0], b[0]) })
	for _, r := range ranges {
		if n := len(joined); n > 0 && r[0] <= joined[n-1][1] {
			joined[n-1][1] = max(joined[n-1][1], r[1])
		} else {
			joined = append(joined, r)
		}
	}
	return joined
}
