package touched

import (
	"slices"
	"sort"
)

// Unwritten is the bytes of fresh allocations that nothing has written yet. The zero value is empty.
type Unwritten struct {
	// allocations is by address. One leaves once all of it is written, so the usual case is an empty list.
	allocations []*fresh
}

type fresh struct {
	address, end uint64
	// written has only the blocks that have been written to.
	written map[uint64]*byteSet
	// linesLeft counts the lines that are not yet whole.
	linesLeft int64
}

// Allocate adds an allocation, whose address must be a multiple of BlockBytes.
func (u *Unwritten) Allocate(address uint64, bytes int64) {
	f := &fresh{address: address, end: address + uint64(bytes), written: map[uint64]*byteSet{}, linesLeft: (bytes + LineBytes - 1) / LineBytes}
	u.allocations = slices.Insert(u.allocations, u.search(address), f)
	// Its last line is whole without the bytes past its end.
	if tail := f.end % LineBytes; tail != 0 {
		eachLine(f.end, int64(LineBytes-tail), u.Write)
	}
}

// Forget takes all of the allocation that holds an address to be written.
func (u *Unwritten) Forget(address uint64) {
	if i := u.search(address); u.holds(i, address) {
		u.allocations = slices.Delete(u.allocations, i, i+1)
	}
}

// search gives the index of the first allocation that ends after an address.
func (u *Unwritten) search(address uint64) int {
	return sort.Search(len(u.allocations), func(i int) bool { return u.allocations[i].end > address })
}

func (u *Unwritten) holds(i int, address uint64) bool {
	return i < len(u.allocations) && u.allocations[i].address <= address
}

// Empty reports whether everything has been written.
func (u *Unwritten) Empty() bool { return len(u.allocations) == 0 }

// Write marks some bytes of a line as written.
func (u *Unwritten) Write(line uint64, m Mask) {
	i := u.search(line)
	if !u.holds(i, line) {
		return
	}
	f, block := u.allocations[i], line&^(BlockBytes-1)
	s := f.written[block]
	if s == nil {
		s = new(byteSet)
		f.written[block] = s
	}
	before := s.whole
	s.add(lineInBlock(line), m)
	if s.whole != before {
		f.linesLeft--
	}
	if f.linesLeft == 0 {
		u.allocations = slices.Delete(u.allocations, i, i+1)
	}
}

// WriteRange is Write for consecutive bytes of one allocation.
func (u *Unwritten) WriteRange(address uint64, bytes int64) {
	i := u.search(address)
	switch {
	case !u.holds(i, address):
	case address == u.allocations[i].address && address+uint64(bytes) >= u.allocations[i].end:
		u.Forget(address)
	default:
		eachLine(address, bytes, u.Write)
	}
}

// Among gives those of some bytes of a line that nothing has written.
func (u *Unwritten) Among(line uint64, m Mask) Mask {
	i := u.search(line)
	if !u.holds(i, line) {
		return Mask{}
	}
	if s := u.allocations[i].written[line&^(BlockBytes-1)]; s != nil {
		return m.andNot(s.line(lineInBlock(line)))
	}
	return m
}

func (u *Unwritten) clone() Unwritten {
	var c Unwritten
	for _, f := range u.allocations {
		copied := &fresh{address: f.address, end: f.end, written: make(map[uint64]*byteSet, len(f.written)), linesLeft: f.linesLeft}
		for block, s := range f.written {
			copied.written[block] = new(*s)
			if s.masks != nil {
				copied.written[block].masks = new(*s.masks)
			}
		}
		c.allocations = append(c.allocations, copied)
	}
	return c
}
