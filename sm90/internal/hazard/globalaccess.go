package hazard

import (
	"bytes"

	"github.com/hopsim/hopsim/sm90/internal/record"
	"github.com/hopsim/hopsim/smem"
)

// This file cuts accesses to global memory into marks, each of which lies in one line.

// globalVisit is an access on its way through the lines that it touches.
type globalVisit struct {
	*grid
	warp *Warp
	// clock is what the current lanes know, or knew when they issued a copy.
	clock *clock
	// now is the current mark, in the line at address.
	now     mark
	address uint64
	// changes is nil unless the access writes known values. Those of the mark's bytes begin at firstChange.
	changes     record.Changes
	firstChange int
	// mapAcquired is set if the map that a copy reads, at mapAddress, was acquired after all writes to it.
	mapAcquired bool
	mapAddress  uint64
	// metStrongWrite is set once a line has had a strong write, and so may be a flag.
	metStrongWrite bool
	// freshHistory is what a copy leaves in a whole line that had none, or 0 until it has met one.
	freshHistory history

	conflicts []globalConflict
	// crowded counts the marks that have found their line full, and kept is scratch space for thinning one.
	crowded int
	kept    []actor
}

// beginGlobal starts on an access by some lanes, which is over once it has been issued.
func (w *Warp) beginGlobal(op Op, kind globalKind) *globalVisit {
	g := w.cluster.grid
	g.shadow.bound()
	w.cluster.touchedGlobal = w.cluster.touchedGlobal || !kind.byTMA()
	v := &g.visit
	v.grid, v.warp, v.clock, v.conflicts = g, w, w.clockOf(op.Lanes.First()), v.conflicts[:0]
	v.changes, v.metStrongWrite, v.freshHistory = nil, false, 0
	v.now = mark{}
	v.now.site, v.now.time, v.now.done, v.now.lanes, v.now.warp, v.now.kind = op.Site, w.time, w.now(), op.Lanes, uint16(w.id), kind
	return v
}

func kindOf(r *record.GlobalAccess) globalKind {
	switch {
	case r.Kind == record.GlobalLoad:
		return threadLoad
	case r.Kind == record.GlobalStore:
		return threadStore
	case r.Kind == record.GlobalCpAsync:
		return cpAsyncRead
	case r.Unread:
		return threadRed
	}
	return threadAtom
}

func (k *Checker) globalAccess(r *record.GlobalAccess) {
	if r.Kind == record.GlobalPrefetch || !ChecksGlobal {
		return
	}
	w := k.warp(&r.Origin)
	var op Op
	op.set(&r.Op)
	op.Strong = op.Strong || r.Kind == record.GlobalAtomic
	v := w.beginGlobal(op, kindOf(r))
	m := &v.now
	m.traits = traitIf(op.Strong, strong) | traitIf(r.NonCoherent, nonCoherent) | traitIf(r.NonCoherent && r.NoAllocate, noAllocate) |
		traitIf(r.BypassL1 && !m.kind.writes(), bypassesL1) | traitIf(r.Selects && m.kind.atomic(), selects)
	if op.Strong {
		m.scope, m.elementBytes = r.Scope, uint8(r.ElementBytes)
	}
	if m.kind == cpAsyncRead {
		m.done = w.async().cpAsync.issue(w)
	}
	if m.throughL1() {
		m.l1Epoch = w.cluster.ctas[w.rank].l1.load()
	}
	if m.observes() && r.Valid != 0 {
		v.noteFlagRead(r.Addresses.At(r.Valid.First()))
	}
	// Lanes go in order, as their bytes did.
	for lanes := r.Valid; lanes != 0; lanes &^= m.lanes {
		view := w.viewOf(lanes.First())
		v.clock = view.clock
		v.touchLanes(r, lanes&view.lanes)
	}
	v.finish()
	if op.Strong || v.metStrongWrite {
		v.useGlobalFlags(op, r)
	}
}

// touchFirst is the short way for the commonest access: a whole warp's to consecutive bytes, which fill lines that nothing
// has touched. It reports whether the access is one, and otherwise does nothing. Changes is nil for a load.
func (w *Warp) touchFirst(e *brief, changes record.Changes) bool {
	c, width := w.cluster, int(e.widthBytes)
	g := c.grid
	if !ChecksGlobal || e.lanes != smem.AllLanes || int(e.stride) != width || width < wordBytes || e.base%lineBytes != 0 || len(w.views) != 1 {
		return false
	}
	g.shadow.bound()
	var room [record.WarpSize * chunkBytes / lineBytes]*globalLine
	lines := room[:uint(width)/wordBytes]
	for i := range lines {
		lines[i] = g.shadow.line(e.base + uint64(i)*lineBytes)
		if lines[i].state != 0 || changes != nil && !changes.Any(i*lineBytes, lineBytes) {
			return false
		}
	}
	c.touchedGlobal = true
	m := &g.visit.now
	*m = mark{}
	m.site, m.time, m.done, m.warp, m.end, m.laneBytes = e.site, w.time, w.now(), uint16(w.id), lineBytes, e.widthBytes
	m.kind, m.traits = threadStore, traitIf(e.nonCoherent, nonCoherent)
	if changes == nil {
		m.kind, m.traits = threadLoad, m.traits|traitIf(e.bypassL1, bypassesL1)
	}
	if m.throughL1() {
		m.l1Epoch = c.ctas[w.rank].l1.load()
	}
	lanesInLine := lineBytes / e.widthBytes
	m.lanes = 1<<lanesInLine - 1
	for _, l := range lines {
		g.shadow.pushFirst(l, m, c.serial)
		m.lanes <<= lanesInLine
	}
	return true
}

// touchLanes makes one mark, of the first of some lanes and as many others as go with it.
func (v *globalVisit) touchLanes(r *record.GlobalAccess, lanes smem.Lanes) {
	m, lane, width := &v.now, lanes.First(), r.WidthBytes
	address, count := r.Addresses.At(lane), 1
	m.lanes, m.laneBytes = 1<<lane, 0
	if r.Sizes != nil && int(r.Sizes[lane]) != width {
		v.touch(address, int(r.Sizes[lane]))
		return
	}
	if v.alongside(r, lane, lanes&^m.lanes) {
		count = followers(r, lane, lanes)
	}
	if count > 1 {
		m.lanes, m.laneBytes = smem.AllLanes>>(32-count)<<lane, uint8(width)
	}
	if m.kind.writes() {
		v.changes, v.firstChange = r.Stored.Changes, lane*width
	}
	v.touch(address, count*width)
	if m.kind == threadStore && !m.is(strong) && m.lanes.Count() > count {
		v.note(sameValue, m, v.warp.cluster.serial, m.bytes())
	}
}

// alongside adds the next lanes to the mark for as long as they do just what its lane does. It reports whether none does.
func (v *globalVisit) alongside(r *record.GlobalAccess, lane int, others smem.Lanes) (alone bool) {
	m, address := &v.now, r.Addresses.At(lane)
	if m.kind == threadLoad && r.Addresses.PerLane == nil && r.Addresses.Stride == 0 {
		m.lanes |= others
		return false
	}
	// Each lane of an atom reads what the one before it left, so they are not alike.
	for ; others != 0 && m.kind != threadAtom && r.Sizes == nil; others &= others - 1 {
		l := others.First()
		if r.Addresses.At(l) != address || m.kind.writes() && !writeAlike(r, lane, l) {
			break
		}
		m.lanes |= 1 << l
	}
	return m.lanes == 1<<lane
}

// writeAlike reports whether two lanes store the same value or, in a reduction, both change memory or both leave it.
func writeAlike(r *record.GlobalAccess, a, b int) bool {
	s, width := &r.Stored, r.WidthBytes
	if r.Kind == record.GlobalAtomic {
		return s.Changes.Any(a*width, width) == s.Changes.Any(b*width, width)
	}
	return bytes.Equal(s.Data[a*width:][:width], s.Data[b*width:][:width])
}

// followers counts the lanes from one on whose bytes follow each other within a line.
func followers(r *record.GlobalAccess, lane int, lanes smem.Lanes) int {
	address, width := r.Addresses.At(lane), r.WidthBytes
	most := min((^(lanes >> lane)).First(), (lineBytes-int(address%lineBytes))/width)
	if r.Addresses.PerLane == nil && r.Addresses.Stride == int64(width) && r.Sizes == nil {
		return most
	}
	for n := 1; n < most; n++ {
		if r.Addresses.At(lane+n) != address+uint64(n*width) || r.Sizes != nil && int(r.Sizes[lane+n]) != width {
			return n
		}
	}
	return most
}

// touchRange makes a mark in each line of some consecutive bytes. The changes of a write begin at the first of them.
func (v *globalVisit) touchRange(address uint64, count int) {
	for count > 0 {
		n := min(count, lineBytes-int(address%lineBytes))
		// Most of what copies move is whole lines that nothing has touched, and these all get one history.
		l := v.shadow.line(address)
		if n < lineBytes || l.state != 0 || v.changes != nil && !v.changes.Any(v.firstChange, lineBytes) {
			v.touch(address, n)
		} else if v.freshHistory != 0 {
			l.set(v.freshHistory, v.warp.cluster.serial)
		} else {
			v.touch(address, n)
			v.freshHistory = l.history()
		}
		address, count, v.firstChange = address+uint64(n), count-n, v.firstChange+n
	}
}

// touch checks the current mark, on some bytes of one line, and enters it in the line's history.
func (v *globalVisit) touch(address uint64, count int) {
	m, l := &v.now, v.shadow.line(address)
	v.address, m.first = address&^(lineBytes-1), uint8(address%lineBytes)
	m.end = m.first + uint8(count)
	if v.changes != nil {
		m.l1Epoch = 0
		m.traits = m.traits&^(unchanged|cached) | traitIf(!v.changes.Any(v.firstChange, count), unchanged)
	}
	if l.state == 0 {
		v.shadow.pushFirst(l, m, v.warp.cluster.serial)
		return
	}
	v.check(l)
	v.enter(l)
}

// useGlobalFlags follows the order that an access passes through global memory.
func (v *globalVisit) useGlobalFlags(op Op, r *record.GlobalAccess) {
	w, kind := v.warp, v.now.kind
	use := flagUse{Op: op, reads: kind != threadStore, writes: kind.writes(), unread: kind == threadRed}
	use.Lanes = r.Valid
	if op.Strong && use.writes {
		w.noteFlagWrite(op)
	}
	flagOf := func(l int) flagBytes { return flagAt(flagKey{}, r.Addresses.At(l), r.WidthBytes) }
	switch {
	case op.Strong:
		if w.mayUseFlags(use) {
			w.useFlags(use, flagOf)
		}
	case len(v.flags) == 0 || r.Valid == 0:
	case kind == threadStore:
		flags, _ := v.gather(r.Valid, flagOf)
		v.endChains(flags)
	case kind == threadLoad && (r.BypassL1 || v.polledWeakly()):
		// ptxas makes ld.cg strong. A plain poll has been reported, and what it was meant to order need not be.
		w.useFlags(use, flagOf)
	}
}
