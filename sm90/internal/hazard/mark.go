package hazard

import (
	"math/bits"

	"github.com/hopsim/hopsim/sm90/internal/record"
	"github.com/hopsim/hopsim/smem"
)

// globalKind is a kind of access to global memory.
type globalKind uint8

// The kinds of access. Those from cpAsyncRead on complete later, and those from tmaLoad on are made by the TMA unit.
const (
	threadLoad globalKind = iota
	threadStore
	// threadAtom is an atomic whose result is used, and threadRed one whose result is not.
	threadAtom
	threadRed
	cpAsyncRead
	tmaLoad
	tmaStore
	tmaReduce
	// mapRead is a tensor copy's read of its map.
	mapRead
)

func (k globalKind) writes() bool       { return k == threadStore || k == tmaStore || k.atomic() }
func (k globalKind) atomic() bool       { return k == threadAtom || k == threadRed || k == tmaReduce }
func (k globalKind) asynchronous() bool { return k >= cpAsyncRead }
func (k globalKind) byTMA() bool        { return k >= tmaLoad }

// trait is a set of the properties of an access that the rules ask about.
type trait uint8

const (
	strong trait = 1 << iota
	// unchanged is a write that left its bytes as it found them.
	unchanged
	// These are as in sm90.Access.
	selects
	bypassesL1
	nonCoherent
	noAllocate
	// cached is a store that has taken the place of its own CTA's read through L1.
	cached
)

func traitIf(has bool, t trait) trait {
	if has {
		return t
	}
	return 0
}

// tick is a time of one component of a cluster's clocks.
type tick struct {
	component int32
	time      uint32
}

// mark is one access to consecutive bytes of a line of global memory. It does not say which line or which cluster,
// so that clusters that do the same leave the same marks.
type mark struct {
	site siteID
	// time is the warp's time at the issue. The access is over for those who know of done.
	time uint32
	done tick
	// groupRead is what a wait_group.read makes known of a TMA store, or of a load's read of its map. Its time is 0 in other marks.
	groupRead tick
	lanes     smem.Lanes
	warp      uint16
	// l1Epoch is that of the CTA's L1, for a read that goes through it or a cached store.
	l1Epoch    uint16
	first, end uint8
	// laneBytes is what each lane has, in turn. If it is 0, each has all of the bytes.
	laneBytes, elementBytes uint8
	kind                    globalKind
	scope                   record.Scope
	traits                  trait
}

func (m *mark) is(t trait) bool { return m.traits&t != 0 }

func (m *mark) bytes() byteSet { return byteRange(m.first, m.end) }

// hides reports whether a mark stands for all that came before it on its bytes: a later access that conflicts with any
// of those either follows this one or races with it.
func (m *mark) hides() bool { return m.kind.writes() && !m.is(strong|unchanged) }

// observes reports whether a mark's thread learns which write it has read.
func (m *mark) observes() bool { return m.kind == threadAtom || m.kind == threadLoad && m.is(strong) }

// excuses reports whether following a mark makes some earlier writes harmless.
func (m *mark) excuses() bool { return m.excuse() != 0 }

// excuse gives the way in which it does so, or 0.
func (m *mark) excuse() class {
	switch {
	case m.observes():
		return observing
	case !m.kind.atomic() && m.is(unchanged):
		return repeating
	}
	return 0
}

func (m *mark) throughL1() bool {
	return (m.kind == threadLoad || m.kind == cpAsyncRead) && !m.is(strong|bypassesL1)
}

// inL1 reports whether a mark tells that its CTA's L1 has held its sectors.
func (m *mark) inL1() bool { return m.throughL1() || m.is(cached) }

// bytesOf gives the bytes that any of some lanes has.
func (m *mark) bytesOf(lanes smem.Lanes) (set byteSet) {
	lanes &= m.lanes
	if lanes == m.lanes || lanes != 0 && m.laneBytes == 0 {
		return m.bytes()
	}
	for l := range lanes.All() {
		first := m.first + uint8(l-m.lanes.First())*m.laneBytes
		set = set.or(byteRange(first, first+m.laneBytes))
	}
	return set
}

// lanesAt gives the lanes that have a byte.
func (m *mark) lanesAt(offset uint8) smem.Lanes {
	if m.laneBytes == 0 {
		return m.lanes
	}
	return 1 << (m.lanes.First() + int((offset-m.first)/m.laneBytes))
}

// class is a set of the sorts of access that conflict alike. Only strong accesses of GPU scope count as strong here.
type class uint8

const (
	weakRead class = 1 << iota
	strongRead
	weakWrite
	strongWrite
	anyClass = weakRead | strongRead | weakWrite | strongWrite
	// Among the marks that a line has lost, these stand for those that excuse others: reads that have observed a
	// strong write, and writes that have changed nothing.
	observing class = 1 << 4
	repeating class = 1 << 5
)

func (m *mark) class() class {
	c := weakRead
	if m.kind.writes() {
		c = weakWrite
	}
	if m.is(strong) && m.scope == record.GPUScope {
		c <<= 1
	}
	return c
}

// rivals gives the classes that one class can race with.
func (c class) rivals() class {
	switch c {
	case weakRead:
		return weakWrite | strongWrite
	case strongRead:
		return weakWrite
	case strongWrite:
		return weakWrite | weakRead
	}
	return anyClass
}

// form has a bit for the element size of a strong access, and another for its proxy. Strong accesses of one form
// cover exactly the same bytes, or none.
func (m *mark) form() uint8 {
	const genericProxy, asyncProxy = 1 << 6, 1 << 7
	switch {
	case !m.is(strong):
		return 0
	case m.kind.byTMA():
		return m.elementBytes | asyncProxy
	}
	return m.elementBytes | genericProxy
}

// byteSet has a bit for each byte of a line.
type byteSet struct{ low, high uint64 }

var wholeLine = byteRange(0, lineBytes)

func byteRange(first, end uint8) byteSet { return bytesBelow(end).without(bytesBelow(first)) }

func bytesBelow(end uint8) byteSet { return byteSet{1<<end - 1, 1<<(max(end, 64)-64) - 1} }

func (s byteSet) and(o byteSet) byteSet     { return byteSet{s.low & o.low, s.high & o.high} }
func (s byteSet) or(o byteSet) byteSet      { return byteSet{s.low | o.low, s.high | o.high} }
func (s byteSet) without(o byteSet) byteSet { return byteSet{s.low &^ o.low, s.high &^ o.high} }
func (s byteSet) empty() bool               { return s.low|s.high == 0 }
func (s byteSet) meets(o byteSet) bool      { return !s.and(o).empty() }
func (s byteSet) covers(o byteSet) bool     { return o.without(s).empty() }
func (s byteSet) count() int                { return bits.OnesCount64(s.low) + bits.OnesCount64(s.high) }

// span gives the first byte of a set that is not empty, and the byte after its last.
func (s byteSet) span() (first, end uint8) {
	first, end = uint8(bits.TrailingZeros64(s.low)), uint8(bits.Len64(s.low))
	if s.low == 0 {
		first += uint8(bits.TrailingZeros64(s.high))
	}
	if s.high != 0 {
		end = 64 + uint8(bits.Len64(s.high))
	}
	return first, end
}
