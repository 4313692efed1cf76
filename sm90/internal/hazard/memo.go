package hazard

import (
	"math/bits"

	"github.com/hopsim/hopsim/smem"
)

// memo is what the access did to the last word. Neighbouring words mostly have the same history, shifted by a lane,
// and then get the same outcome without being judged.
type memo struct {
	// bytes is zero if there is nothing to repeat.
	bytes uint8
	lanes smem.Lanes
	// before has its lanes relative to the visiting lane. A mask is zero if that lane played no part.
	before              cell
	writeMask, readMask uint8
	after               cell
}

// fits reports whether a cell has the history that the remembered one had, with lanes counted from the visiting lane.
func (m *memo) fits(c *cell, lane uint8) bool {
	return c.writes == m.before.writes && c.reads == m.before.reads &&
		(c.writeLane-lane-m.before.writeLane)&m.writeMask|(c.readLane-lane-m.before.readLane)&m.readMask == 0
}

func (m *memo) repeat(c *cell, lane uint8, writes bool) {
	c.reads = m.after.reads
	if writes {
		c.writes, c.writeLane = m.after.writes, lane
	} else {
		c.readLane = lane
	}
}

// touch checks one word's history against the access, and adds the access to it.
func (v *visit) touch(c *cell) {
	if m := &v.memo; m.fits(c, v.lane) && v.bytes == m.bytes && v.lanes>>(v.lane%32) == m.lanes {
		m.repeat(c, v.lane, v.writes)
	} else {
		v.touchAfresh(c)
	}
}

// consecutive reports whether some lanes follow each other, and so do their bytes.
func (x *Access) consecutive(lanes smem.Lanes) bool {
	first, n := lanes.First(), lanes.Count()
	if n < 2 || lanes>>first != smem.AllLanes>>(32-n) {
		return false
	}
	if x.Strided {
		// The first two lanes speak for the rest.
		n = 2
	}
	next := x.Offsets[first]
	for _, offset := range x.Offsets[first:][:n] {
		if offset != next {
			return false
		}
		next += uint32(x.WidthBytes)
	}
	return true
}

// touchRun is touch for consecutive lanes of a word or more each.
func (v *visit) touchRun(memory shadow, x *Access, lanes smem.Lanes) {
	first, shift := uint32(lanes.First()), uint(bits.TrailingZeros(uint(x.WidthBytes)))%32
	start, m, writes := x.Offsets[first], &v.memo, v.writes
	v.bytes = wholeWord
	for address, end := start, start+uint32(lanes.Count())<<shift; address < end; {
		l := &memory[address/lineBytes]
		words, plain := l.words(), l.atomics == nil
		for stop := min(end, address&^(lineBytes-1)+lineBytes); address < stop; address += wordBytes {
			word, lane := address%lineBytes/wordBytes, uint8(first+(address-start)>>shift)
			if c := &words[word]; plain && m.bytes != 0 && m.fits(c, lane) {
				m.repeat(c, lane, writes)
				continue
			}
			v.lane, v.lanes, v.address, v.start = lane, 1<<lane, address, x.Offsets[lane]
			v.checkAtomics(l, 1<<word)
			v.touchAfresh(&words[word])
		}
	}
}

// touchAfresh is touch for a word that the memo does not fit. It remembers the outcome for the next word.
func (v *visit) touchAfresh(c *cell) {
	before := cell{c.writes, c.reads, c.writeLane - v.lane, c.readLane - v.lane}
	v.unrepeatable = false
	v.examine(c)
	v.memo = (memo{before: before, after: *c, lanes: v.lanes >> v.lane})
	if v.unrepeatable {
		return
	}
	v.memo.bytes = v.bytes
	if !v.harmless(before.writes) || v.writes && before.writes != nil && (v.access.strong || c.writes.next != nil) {
		v.memo.writeMask = 0xff
	}
	if before.reads != nil && (!v.writes || !v.harmless(before.reads)) {
		v.memo.readMask = 0xff
	}
}
