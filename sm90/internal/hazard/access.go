package hazard

import (
	"github.com/hopsim/hopsim/sm90/internal/record"
	"github.com/hopsim/hopsim/smem"
)

// Kind is a kind of access to shared memory.
type Kind uint8

// The kinds of access. Those from CpAsync on complete later, and those from BulkWrite on go through the async proxy.
const (
	Load Kind = iota
	Store
	Atomic
	barrierInit
	CpAsync
	StoreAsync
	BulkWrite
	BulkRead
	MatrixRead // by a wgmma
)

func (k Kind) writes() bool       { return k != Load && k < BulkRead }
func (k Kind) asynchronous() bool { return k >= CpAsync }
func (k Kind) asyncProxy() bool   { return k >= BulkWrite }

// phase is one phase of a barrier.
type phase struct {
	barrier *Barrier
	number  uint32
}

// access is one instruction's access to one CTA's shared memory.
type access struct {
	first node // so that most accesses are one allocation
	warp  *Warp
	progress
	site siteID
	// place counts the steps before it in its stream of the cluster's course.
	place  int32
	kind   Kind
	strong bool
	remote bool
	layout Layout
	// after is the last phase that the warp had waited for.
	after phase
}

// progress is the part of an access that says when it is over. That of an asynchronous one changes after its issue.
type progress struct {
	// time is the warp's time at the access or, if it is asynchronous, at the wait_group of the lanes in waited.
	time   uint32
	waited smem.Lanes
	// completes is the phase whose end tells that an asynchronous access is over.
	completes phase
}

// allocate gives room for an access.
func (c *Cluster) allocate() *access {
	n := len(c.arena)
	if n == cap(c.arena) {
		return new(access)
	}
	c.arena = c.arena[:n+1]
	return &c.arena[n]
}

func (w *Warp) newAccess(op Op, kind Kind, rank int) *access {
	a := w.lastLoad
	// The loads of one site between two synchronisations are one access.
	plainLoad := kind == Load && rank == w.rank && !op.Strong
	if plainLoad && a != nil && a.time == w.time && a.site == op.Site && a.after == w.waited {
		return a
	}
	a = w.cluster.allocate()
	*a = access{warp: w, progress: progress{time: w.time}, site: op.Site, kind: kind, strong: op.Strong, remote: rank != w.rank, after: w.waited}
	if a.remote {
		w.checkRemote(op, a, rank)
	} else if plainLoad {
		w.lastLoad = a
	}
	return a
}

// Data lets the checker compare what a store writes. It is asked only about unordered writes.
type Data interface {
	// Alike reports whether two lanes store the same bytes.
	Alike(a, b int) bool
	// Repeats reports whether some of a lane's bytes, from an offset in its data, are what the last write left.
	Repeats(lane, offset, bytes int) bool
}

// Access is a warp's access to the shared memory of one CTA.
type Access struct {
	Op
	Kind       Kind
	Rank       int
	WidthBytes int
	// Offsets is nil if lane l is at Base + l*Stride.
	Offsets      *[32]uint32
	Base, Stride uint32
	// Distinct promises that no two lanes have the same offset, and Strided that the offsets are evenly spaced.
	Distinct, Strided bool
	// Clears is set on an atomic that may be the first write of some bits.
	Clears bool
	Data   Data
	// Barrier is what a StoreAsync completes on, in the phase that the copy was charged to.
	Barrier *Barrier
	Phase   int64
}

// Access checks an access and enters it in the history.
func (w *Warp) Access(x *Access) {
	c, views := w.cluster, w.viewsOf(x.Lanes)
	// A plain access to the warp's own CTA matters only to the shadow, so it is not made unless that is visited.
	var a *access
	if x.Kind > Store || x.Strong || x.Rank != w.rank {
		a = w.newAccess(x.Op, x.Kind, x.Rank)
	}
	switch x.Kind {
	case CpAsync:
		w.enlist(CpAsyncGroup, a, x.Lanes)
	case StoreAsync:
		a.completes = x.Barrier.phaseOf(x.Phase)
	}
	if c.reuse.watchesSteps() {
		var s step
		if a == nil {
			s.stream, s.rank, s.site, s.kind, s.time = uint16(w.id), uint8(x.Rank), x.Site, x.Kind, w.time
		} else {
			s.stepKey, a.place = keyOf(a, visitLanes, x.Rank), c.reuse.taken[w.id]
		}
		s.views, s.widthBytes, s.offsets, s.base, s.stride = views, uint8(x.WidthBytes), x.Offsets, x.Base, x.Stride
		if c.putsOff(&s, deferredRun{access: a, after: w.waited}) {
			return
		}
	}
	if a == nil {
		a = w.newAccess(x.Op, x.Kind, x.Rank)
	}
	c.visitLanes(a, x, views)
}

// spellOut gives evenly spaced lanes their offsets, in scratch space.
func (x *Access) spellOut(scratch *[32]uint32) {
	spaced := record.SharedLanes{Base: x.Base, Stride: int32(x.Stride)}
	x.Offsets, x.Strided, x.Distinct = spaced.Offsets(scratch), true, x.Stride != 0
}

// viewsOf gives the views of some lanes, in scratch space.
func (w *Warp) viewsOf(lanes smem.Lanes) []view {
	views := w.cluster.grid.views[:0]
	for _, v := range w.views {
		if v.lanes&lanes != 0 {
			views = append(views, view{v.lanes & lanes, v.clock})
		}
	}
	return views
}

// visitLanes takes the lanes of some views through the shadow.
func (c *Cluster) visitLanes(a *access, x *Access, views []view) {
	v, memory := c.beginVisit(a, x.Rank), c.ctas[x.Rank].shadow
	v.data, v.clears = x.Data, x.Clears
	if x.Offsets == nil {
		x.spellOut(&c.grid.offsets)
	}
	for _, view := range views {
		v.useClock(view.clock)
		if x.WidthBytes >= wordBytes && x.WidthBytes < chunkBytes && x.Kind != Atomic && x.consecutive(view.lanes) {
			v.touchRun(memory, x, view.lanes)
		} else {
			v.touchLanes(memory, x, view.lanes)
		}
	}
	v.finish()
}

// touchLanes visits the bytes of any lanes, which may share addresses and words.
func (v *visit) touchLanes(memory shadow, x *Access, lanes smem.Lanes) {
	var sharers *[32]smem.Lanes
	if !x.Distinct {
		sharers, lanes = v.group(x.Offsets, lanes, x.WidthBytes)
	}
	width, mayTally := uint32(x.WidthBytes), x.Kind == Atomic && v.access.strong
	mayBeChunks := width == chunkBytes && !v.access.strong
	firstBytes := uint8(1<<min(width, wordBytes) - 1)
	for ; lanes != 0; lanes &= lanes - 1 {
		lane := uint8(lanes.First()) % 32
		start := x.Offsets[lane]
		v.lane, v.lanes, v.start, v.address, v.bytes = lane, 1<<lane, start, start, firstBytes<<(start%wordBytes)
		if sharers != nil {
			v.lanes = sharers[lane]
		}
		if mayBeChunks && start%chunkBytes == 0 && v.touchChunk(&memory[start/lineBytes]) {
			continue
		}
		for address := start; address < start+width; address += wordBytes {
			l := &memory[address/lineBytes]
			v.address = address
			if mayTally && v.bytes == wholeWord && v.tally(l) {
				continue
			}
			if l.atomics != nil {
				v.checkAtomics(l, 1<<(address%lineBytes/wordBytes))
			}
			v.touch(l.word(address))
		}
	}
}

// group joins the lanes that have one address, and gives the first lane of each set.
func (v *visit) group(offsets *[32]uint32, lanes smem.Lanes, widthBytes int) (*[32]smem.Lanes, smem.Lanes) {
	var table [128]uint8 // a hash table of first lanes, plus one
	firsts := lanes
	for lane := range lanes.All() {
		slot := offsets[lane] * 0x9e3779b1 >> 25
		for table[slot] != 0 && offsets[table[slot]-1] != offsets[lane] {
			slot = (slot + 1) % uint32(len(table))
		}
		if table[slot] == 0 {
			table[slot], v.sharers[lane] = uint8(lane+1), 1<<lane
			continue
		}
		first := int(table[slot] - 1)
		v.sharers[first] |= 1 << lane
		firsts &^= 1 << lane
		if a := v.access; a.kind.writes() && !a.strong && !v.storeAlike(first, lane) {
			v.lane, v.address, v.bytes, v.spanBytes = uint8(lane), offsets[lane], 1, uint32(widthBytes)
			v.note(race, a, 1<<first)
			v.spanBytes = 0
		}
	}
	return &v.sharers, firsts
}

func (v *visit) storeAlike(laneA, laneB int) bool {
	v.cluster.reuse.particular = true
	return v.data.Alike(laneA, laneB)
}

// Range is consecutive bytes of shared memory.
type Range struct{ Offset, Bytes uint32 }

// Copy is the part of a bulk copy that lies in one CTA's shared memory.
type Copy struct {
	Op
	// Kind is BulkWrite or BulkRead. A reduction is a strong write.
	Kind   Kind
	Rank   int
	Ranges []Range
	Layout Layout
	// Barrier is what the copy completes on, in the phase that the copy was charged to. Without one it joins the bulk group.
	Barrier *Barrier
	Phase   int64
}

// Copy checks a bulk copy at its issue, and enters it in the history.
func (w *Warp) Copy(x *Copy) {
	a := w.newAccess(x.Op, x.Kind, x.Rank)
	a.layout = x.Layout
	if x.Barrier != nil {
		a.completes = x.Barrier.phaseOf(x.Phase)
	} else {
		w.enlist(BulkGroup, a, x.Lanes)
	}
	if !a.remote {
		w.cluster.ctas[x.Rank].noteUse(a, x.Lanes)
	}
	w.sweep(a, x.Rank, x.Lanes, x.Ranges)
}

// AccessRange is one lane's access to more bytes than a load or a store takes.
func (w *Warp) AccessRange(op Op, kind Kind, rank int, r Range) {
	w.sweep(w.newAccess(op, kind, rank), rank, op.Lanes, []Range{r})
}

// sweep visits whole ranges in the name of some lanes that know alike.
func (w *Warp) sweep(a *access, rank int, lanes smem.Lanes, ranges []Range) {
	w.settle(lanes)
	w.cluster.sweep(a, rank, w.clockOf(lanes.First()), lanes, ranges)
}

func (c *Cluster) sweep(a *access, rank int, knows *clock, lanes smem.Lanes, ranges []Range) {
	by := view{lanes, knows}
	if c.reuse.watchesSteps() {
		s := step{stepKey: keyOf(a, visitRanges, rank), views: append(c.grid.views[:0], by), ranges: ranges}
		a.place = c.reuse.taken[s.stream]
		if c.putsOff(&s, deferredRun{access: a}) {
			return
		}
	}
	c.visitRanges(a, rank, by, ranges)
}

func (c *Cluster) visitRanges(a *access, rank int, by view, ranges []Range) {
	v, memory := c.beginVisit(a, rank), c.ctas[rank].shadow
	v.useClock(by.clock)
	v.lane, v.lanes = uint8(by.lanes.First()), by.lanes
	for _, r := range ranges {
		end := r.Offset + r.Bytes
		for v.address = r.Offset; v.address < end; {
			if v.address%lineBytes == 0 && end-v.address >= lineBytes {
				v.touchLines(memory[v.address/lineBytes : end/lineBytes])
				continue
			}
			l := &memory[v.address/lineBytes]
			if v.address%chunkBytes == 0 && end-v.address >= chunkBytes && v.touchChunk(l) {
				continue
			}
			n := min(end-v.address, wordBytes-v.address%wordBytes)
			v.bytes = uint8(1<<n-1) << (v.address % wordBytes)
			v.checkAtomics(l, 1<<(v.address%lineBytes/wordBytes))
			v.touch(l.word(v.address))
			v.address += n
		}
	}
	v.finish()
}

func (w *Warp) clockOf(lane int) *clock { return w.viewOf(lane).clock }

func (w *Warp) viewOf(lane int) view {
	for _, v := range w.views {
		if v.lanes.Has(lane) {
			return v
		}
	}
	return view{1 << lane, &w.cluster.emptyClock}
}
