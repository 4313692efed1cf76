package sm90

import (
	"cmp"

	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90/gmem"
	"github.com/hopsim/hopsim/sm90/internal/record"
	"github.com/hopsim/hopsim/sm90/internal/sample"
	"github.com/hopsim/hopsim/smem"
)

// globalUnit resolves threads' accesses to global memory, moves their bytes, and coalesces their lanes into lines.
type globalUnit struct {
	memory *gmem.Memory
	// written is nil unless sampling leaves out the arithmetic of MMAs.
	written *sample.Written
	// lines is the scratch space that records point to, and highestLine the greatest address in it.
	lines       []record.Line
	highestLine uint64
	cpAsyncs    pool[cpAsync]
	overwritten
	// newBytes is the scratch space for what an atomic leaves.
	newBytes [WarpSize * maxWidthBytes]byte
}

func (u *globalUnit) load(w *Warp, a *Access, at sim.Cycles, dst []byte) Token {
	r := record.GlobalAccess{Kind: record.GlobalLoad, At: at}
	u.coalesce(w, &r, a, dst, nil)
	for l := range (a.Lanes &^ r.Valid).All() {
		clear(dst[l*a.WidthBytes:][:a.WidthBytes])
	}
	w.m.observers.emitGlobal(&r)
	if s := w.m.sampler; s != nil && a.Semantics != Weak && a.Scope > ClusterScope {
		s.NoteCommunication(a.Site.internal(), "a volatile, relaxed or acquiring load")
	}
	if w.tape != nil {
		w.tape.global(tapeLoad, &r, r.Wavefronts)
		return at
	}
	w.fetchNextGlobal(r.Lines)
	return w.clock.Load(&r)
}

func (u *globalUnit) store(w *Warp, a *Access, at sim.Cycles, src []byte) {
	r := record.GlobalAccess{Kind: record.GlobalStore, At: at}
	if w.m.observers.wantGlobalChanges() {
		r.Stored.Data = src
	}
	u.coalesce(w, &r, a, src, nil)
	w.m.observers.emitGlobal(&r)
	if w.tape != nil {
		w.m.rehearsal.stores.note(r.Lines)
		w.tape.global(tapeStore, &r, r.Wavefronts)
		return
	}
	w.fetchNextGlobal(r.Lines)
	w.clock.Store(&r)
}

func (u *globalUnit) atomic(w *Warp, a *Access, at sim.Cycles, update func(int, []byte)) Token {
	if s := w.m.sampler; s != nil && !a.Unread {
		s.NoteCommunication(a.Site.internal(), "the value that a global atomic returns")
	}
	r := record.GlobalAccess{Kind: record.GlobalAtomic, At: at}
	if w.m.observers.wantGlobalChanges() {
		r.Stored.Data = u.newBytes[:]
	}
	describeLanes(&r, w, a)
	u.moveLanes(w, &r, nil, &transfer{update: update})
	w.m.observers.emitGlobal(&r)
	return w.clock.Atomic(&r)
}

// Prefetch is prefetch: it brings the line of each lane's address into L2. Addresses outside every buffer are ignored.
func (w *Warp) Prefetch(op Op, addresses Addresses) {
	u := &w.m.global
	r := record.GlobalAccess{Op: w.recordOf(op), Kind: record.GlobalPrefetch, At: w.issue(op.Site)}
	u.lines, u.highestLine = u.lines[:0], 0
	for l := range op.Lanes.All() {
		if b := u.memory.Find(addresses.At(l), 1); b != nil {
			u.lineFor(b.Address, addresses.At(l))
		}
	}
	r.Lines = u.lines
	w.m.spend(op.Lanes.Count(), workOfLane)
	w.m.spend(len(r.Lines), workOfLine)
	w.m.observers.emitGlobal(&r)
	w.clock.Prefetch(&r)
}

// describeLanes begins the record of an access.
func describeLanes(r *record.GlobalAccess, w *Warp, a *Access) {
	w.describe(&r.Op, a.Op)
	r.WidthBytes, r.ElementBytes, r.Addresses = a.WidthBytes, cmp.Or(a.ElementBytes, a.WidthBytes), record.Addresses(a.Addresses)
	r.Combines = a.Combines
	r.BypassL1, r.NonCoherent, r.NoAllocate, r.Selects, r.Unread = a.BypassL1, a.NonCoherent, a.NoAllocate, a.Selects, a.Unread
	r.Spare = a.Spare
}

// coalesce loads or stores the data of an access, and completes its record. If sizes is set, it gives each lane's
// bytes in place of the width.
func (u *globalUnit) coalesce(w *Warp, r *record.GlobalAccess, a *Access, data []byte, sizes *[WarpSize]uint32) {
	describeLanes(r, w, a)
	r.Sizes = sizes
	if sizes != nil || !u.moveContiguous(r, a, data) {
		u.moveLanes(w, r, sizes, &transfer{data: data, store: r.Kind == record.GlobalStore})
		return
	}
	w.m.spend(1+len(r.Lines), workOfLine)
}

// moveContiguous is the short way for consecutive lanes whose bytes are aligned, and follow each other inside one
// buffer. It reports whether they do.
func (u *globalUnit) moveContiguous(r *record.GlobalAccess, a *Access, data []byte) bool {
	width := a.WidthBytes
	base, stride, ok := a.strided(a.Lanes)
	if !ok || stride != int64(width) || !consecutive(a.Lanes) {
		return false
	}
	first, bytes := a.Lanes.First(), a.Lanes.Count()*width
	address := base + uint64(first*width)
	b := u.memory.Find(address, bytes)
	if b == nil || address&uint64(width-1) != 0 {
		return false
	}
	if offset := int64(address - b.Address); r.Kind == record.GlobalStore {
		u.storeContiguous(r, b, offset, data[:first*width+bytes], first*width)
	} else {
		b.Read(data[first*width:][:bytes], offset)
	}
	u.lines = record.AppendLines(u.lines[:0], b.Address, address, bytes)
	r.Lines, r.Valid, r.PayloadBytes, r.Wavefronts = u.lines, a.Lanes, bytes, (bytes+gmem.LineBytes-1)/gmem.LineBytes
	return true
}

// storeContiguous stores the data of consecutive lanes, which begins at its byte first, at an offset in a buffer.
func (u *globalUnit) storeContiguous(r *record.GlobalAccess, b *gmem.Buffer, offset int64, data []byte, first int) {
	u.noteWrite(b)
	memory := b.From(offset)
	inPlace := first == 0 && len(memory) >= len(data)
	if r.Stored.Data != nil {
		before := memory
		if !inPlace {
			before = u.oldBytes[:len(data)]
			b.Read(before[first:], offset)
		}
		r.Stored.Changes = u.compare(data, before, r.WidthBytes)
	}
	if inPlace {
		copy(memory, data)
	} else {
		b.Write(offset, data[first:])
	}
}

// moveLanes checks each lane's address. Lanes that are misaligned or out of bounds are reported and left out.
func (u *globalUnit) moveLanes(w *Warp, r *record.GlobalAccess, sizes *[WarpSize]uint32, t *transfer) {
	width, writes := r.WidthBytes, t.store || t.update != nil
	var lowBits [WarpSize]uint32
	u.lines, u.highestLine = u.lines[:0], 0
	for l := range r.Lanes.All() {
		address, bytes := r.Addresses.At(l), width
		if sizes != nil {
			bytes = int(sizes[l])
		}
		if bytes == 0 {
			continue
		}
		b := u.memory.Find(address, bytes)
		if b == nil {
			w.Report(SiteID(r.Site), badAddress{w, l, globalAccessName(r.Kind)}.outsideGlobal(address, bytes))
			continue
		}
		if address&uint64(width-1) != 0 {
			w.Report(SiteID(r.Site), badAddress{w, l, globalAccessName(r.Kind)}.misalignedGlobal(b, address, width))
			continue
		}
		memory := b.From(int64(address - b.Address))[:bytes]
		if r.Stored.Data != nil {
			copy(u.oldBytes[l*width:], memory)
		}
		t.apply(l, width, memory)
		if t.update != nil {
			copy(u.newBytes[l*width:], memory)
		}
		if writes {
			u.noteWrite(b)
		}
		u.lineFor(b.Address, address).Add(address, bytes)
		r.Valid |= 1 << l
		r.PayloadBytes += bytes
		lowBits[l] = uint32(address)
	}
	if r.Stored.Data != nil {
		r.Stored.Changes = u.compare(r.Stored.Data, u.oldBytes[:], width)
	}
	r.Lines = u.lines
	// L1 has the banks of shared memory.
	r.Wavefronts = smem.Count(smem.Load, width, r.Valid, &lowBits).Wavefronts
	w.m.spend(r.Lanes.Count(), workOfLane)
	w.m.spend(len(r.Lines), workOfLine)
	if len(r.Lines) > 0 {
		w.m.watchdog.notePlace(r.Lines[0].Address)
	}
	w.m.watchdog.lookIfDue()
}

func globalAccessName(kind record.GlobalKind) string {
	return [...]string{
		record.GlobalLoad: "global load", record.GlobalStore: "global store", record.GlobalAtomic: "global atomic", record.GlobalCpAsync: "cp.async",
	}[kind]
}

// lineFor finds or adds the line of an address. Addresses mostly rise, and then there is nothing to search.
func (u *globalUnit) lineFor(buffer, address uint64) *record.Line {
	address &^= gmem.LineBytes - 1
	if address <= u.highestLine {
		for i := len(u.lines) - 1; i >= 0; i-- {
			if u.lines[i].Address == address {
				return &u.lines[i]
			}
		}
	}
	u.highestLine = max(u.highestLine, address)
	u.lines = append(u.lines, record.Line{})
	line := &u.lines[len(u.lines)-1]
	line.Address, line.Buffer = address, buffer
	return line
}

// noteWrite is told of each buffer that the kernel writes, in whatever way.
func (u *globalUnit) noteWrite(b *gmem.Buffer) {
	if u.written != nil {
		u.written.Add(b)
	}
}
