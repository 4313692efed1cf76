// Package touched keeps, to the byte, which global memory a launch or a copy read and wrote, and which nothing has
// written yet. The machine fills it in, and the driver judges one piece of work against another. It is not for users.
package touched

import (
	"math/bits"

	"github.com/hopsim/hopsim/sim"
)

// LineBytes is the size of a cache line.
const LineBytes = 128

// Mask has a bit for each byte of a line, in a word for each sector.
type Mask [4]uint32

func fullMask() Mask { return Mask{^uint32(0), ^uint32(0), ^uint32(0), ^uint32(0)} }

func (m Mask) and(n Mask) Mask { return Mask{m[0] & n[0], m[1] & n[1], m[2] & n[2], m[3] & n[3]} }
func (m Mask) andNot(n Mask) Mask {
	return Mask{m[0] &^ n[0], m[1] &^ n[1], m[2] &^ n[2], m[3] &^ n[3]}
}
func (m Mask) or(n Mask) Mask { return Mask{m[0] | n[0], m[1] | n[1], m[2] | n[2], m[3] | n[3]} }

// first is the lowest byte of a mask that is not empty.
func (m Mask) first() int {
	sector := 0
	for m[sector] == 0 {
		sector++
	}
	return 32*sector + bits.TrailingZeros32(m[sector])
}

// eachLine splits a range of bytes into lines.
func eachLine(address uint64, bytes int64, f func(line uint64, m Mask)) {
	for end := address + uint64(bytes); address < end; {
		line := address &^ (LineBytes - 1)
		m := fullMask()
		if from, to := int(address-line), int(min(end-line, LineBytes)); to-from < LineBytes {
			for sector := range m {
				low, high := min(max(from-32*sector, 0), 32), min(max(to-32*sector, 0), 32)
				m[sector] = uint32(uint64(1)<<high - uint64(1)<<low)
			}
		}
		f(line, m)
		address = line + LineBytes
	}
}

const (
	blockLines = 32
	// BlockBytes is the unit in which bytes are kept. No block has parts of two allocations.
	BlockBytes = blockLines * LineBytes
)

// byteSet is some bytes of one block. A whole line costs one bit, and most lines are whole in the end.
type byteSet struct {
	whole, partial uint32
	// masks holds the lines that are in partial, and is nil while there are none.
	masks *[blockLines]Mask
}

func (s *byteSet) add(line int, m Mask) {
	bit := uint32(1) << line
	if s.whole&bit != 0 {
		return
	}
	m = m.or(s.line(line))
	if m == fullMask() {
		s.whole, s.partial = s.whole|bit, s.partial&^bit
		if s.partial == 0 {
			s.masks = nil
		}
		return
	}
	if s.masks == nil {
		s.masks = new([blockLines]Mask)
	}
	s.partial, s.masks[line] = s.partial|bit, m
}

func (s *byteSet) line(line int) Mask {
	switch bit := uint32(1) << line; {
	case s.whole&bit != 0:
		return fullMask()
	case s.partial&bit != 0:
		return s.masks[line]
	}
	return Mask{}
}

func lineInBlock(address uint64) int { return int(address % BlockBytes / LineBytes) }

// Launch is what the machine is given to fill in. Either part may be nil.
type Launch struct {
	Accesses  *Accesses
	Unwritten *Unwritten
}

// Snapshot comes before the launch. It returns a function that undoes what the machine has filled in, once.
func (l Launch) Snapshot() (restore func()) {
	var unwritten Unwritten
	if l.Unwritten != nil {
		unwritten = l.Unwritten.clone()
	}
	return func() {
		if l.Unwritten != nil {
			*l.Unwritten = unwritten
		}
		if l.Accesses != nil {
			*l.Accesses = Accesses{}
		}
	}
}

// Kind says how some bytes were accessed. The zero Kind is a weak read.
type Kind uint8

const (
	// Write is set for a store, an atomic or a reduction.
	Write Kind = 1 << iota
	// Strong is set for an atomic, a reduction, and a volatile, relaxed, acquiring or releasing access.
	Strong
	// NonCoherent is set for ld.global.nc.
	NonCoherent
	// Early is set unless a griddepcontrol.wait is known to come before the access.
	Early
)

// Has reports whether all of some flags are set.
func (k Kind) Has(flags Kind) bool { return k&flags == flags }

// Access is a kind of access at a source line.
type Access struct {
	Kind Kind
	// Site indexes Accesses.Sites.
	Site int32
}

// Accesses is all that one launch or copy did to global memory. The zero value is empty.
type Accesses struct {
	Sites []sim.Site
	// Triggers is set if any CTA executed griddepcontrol.launch_dependents, and TriggersEarly if every CTA did so
	// before its own griddepcontrol.wait. Waits is set if any executed that wait.
	Triggers, TriggersEarly, Waits bool

	blocks map[uint64]*block
	// recent spares the map for the blocks that resident CTAs are working through.
	recent *[1024]*block
}

type block struct {
	address uint64
	sets    []accessSet
	// unchanged has a bit for each line that held the same bytes afterwards as before.
	unchanged uint32
}

type accessSet struct {
	Access
	byteSet
}

// maxSitesInBlock bounds the sets of one kind in a block. The accesses of further sites are charged to the last.
const maxSitesInBlock = 8

// Add notes an access to some bytes of a line.
func (a *Accesses) Add(access Access, line uint64, m Mask) {
	b := a.block(line &^ (BlockBytes - 1))
	alike := 0
	for i := range b.sets {
		s := &b.sets[i]
		if s.Kind == access.Kind {
			alike++
		}
		if s.Access == access || alike == maxSitesInBlock {
			s.add(lineInBlock(line), m)
			return
		}
	}
	b.sets = append(b.sets, accessSet{Access: access})
	b.sets[len(b.sets)-1].add(lineInBlock(line), m)
}

// AddRange is Add for consecutive bytes.
func (a *Accesses) AddRange(access Access, address uint64, bytes int64) {
	eachLine(address, bytes, func(line uint64, m Mask) { a.Add(access, line, m) })
}

func (a *Accesses) block(address uint64) *block {
	if a.blocks == nil {
		a.blocks, a.recent = map[uint64]*block{}, new([1024]*block)
	}
	// Buffers lie at multiples of 2 MiB, which must not all fall in one place.
	recent := &a.recent[(address/BlockBytes+address>>21*37)%uint64(len(a.recent))]
	if *recent == nil || (*recent).address != address {
		if a.blocks[address] == nil {
			a.blocks[address] = &block{address: address}
		}
		*recent = a.blocks[address]
	}
	return *recent
}

// Blocks counts the blocks that were touched.
func (a *Accesses) Blocks() int { return len(a.blocks) }

// MarkUnchanged asks, of each line that was written, whether it holds what it held before.
func (a *Accesses) MarkUnchanged(unchanged func(line uint64) bool) {
	for _, b := range a.blocks {
		var written uint32
		for _, s := range b.sets {
			if s.Kind.Has(Write) {
				written |= s.whole | s.partial
			}
		}
		for ; written != 0; written &= written - 1 {
			if line := bits.TrailingZeros32(written); unchanged(b.address + uint64(line)*LineBytes) {
				b.unchanged |= 1 << line
			}
		}
	}
}
