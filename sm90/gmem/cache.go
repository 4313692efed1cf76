package gmem

import (
	"math/bits"

	"github.com/hopsim/hopsim/sim"
)

// The units of caching.
const (
	LineBytes   = 128
	SectorBytes = 32
)

const ways = 16

// line is an address in lines from the start of its window, so a line's timing does not depend on Memory.Base.
type line uint32

func lineOf(address uint64) line { return line(address % windowBytes / LineBytes) }

// Sectors is a set of a line's four sectors.
type Sectors uint8

// Count is the size of the set.
func (s Sectors) Count() int { return bits.OnesCount8(uint8(s)) }

// SectorsOf gives the sectors that hold some bytes of one line.
func SectorsOf(address uint64, bytes int) Sectors {
	first := address % LineBytes / SectorBytes
	last := (address%LineBytes + uint64(bytes) - 1) / SectorBytes
	return Sectors(2<<last - 1<<first)
}

// widen rounds a set out to aligned blocks of 64 or 128 bytes.
func (s Sectors) widen(blockBytes int) Sectors {
	if blockBytes >= LineBytes {
		return 0b1111
	}
	return s | s&0b0101<<1 | s&0b1010>>1
}

// entry is what a cache knows of one line, in one word, because the host's own cache misses set the speed of the
// simulation. From the low bits up: a tag, the valid and the dirty sectors, the bytes written to sectors that are dirty
// but not valid, and the time at which the last fill arrives.
type entry uint64

const (
	tagBits      = 21
	tagMask      = 1<<tagBits - 1
	validShift   = tagBits
	dirtyShift   = validShift + 4
	partialShift = dirtyShift + 4
	readyShift   = partialShift + 7
	// readyCycles is the unit of that time.
	readyCycles = 16
)

func (e entry) valid() Sectors      { return Sectors(e >> validShift & 0b1111) }
func (e entry) dirty() Sectors      { return Sectors(e >> dirtyShift & 0b1111) }
func (e entry) partialBytes() int   { return int(e >> partialShift & 0x7f) }
func (e entry) readyAt() sim.Cycles { return sim.Cycles(e>>readyShift) * readyCycles }

// fill makes sectors valid from a time on.
func (e *entry) fill(s Sectors, at sim.Cycles) {
	*e = *e&(1<<readyShift-1) | entry(s)<<validShift | max(*e>>readyShift, entry(at/readyCycles))<<readyShift
}

// write marks sectors dirty. Sectors written in part become valid once enough bytes have come to fill them all.
func (e *entry) write(sectors, partial Sectors, partialBytes int) {
	*e |= entry(sectors)<<dirtyShift | entry(sectors&^partial)<<validShift
	if partial&^e.valid() == 0 {
		return
	}
	total := e.partialBytes() + partialBytes
	if total >= (e.dirty()&^e.valid()).Count()*SectorBytes {
		*e |= entry(e.dirty()) << validShift
		total = 0
	}
	*e = *e&^(0x7f<<partialShift) | entry(total)<<partialShift
}

// cache is a set-associative tag store with nearly LRU replacement. A tag is the line's lap: its number among the runs
// of lines that go to consecutive sets. It fits for an L2 of 12 MiB or more; a smaller cache confuses lines gigabytes apart.
type cache struct {
	sets []set
	// lapLines is the length of a lap. It covers three quarters of the sets, so that they fill somewhat unevenly, and
	// hits fall away around the cache's size, as measured, and not all at once.
	lapLines uint32
}

func newCache(bytes int64) cache {
	n := max(bytes/LineBytes/ways, 1)
	return cache{sets: make([]set, n), lapLines: uint32(n - n/4)}
}

// mix is a 32-bit hash.
func mix(x uint32) uint32 {
	x *= 0x9e3779b1
	x ^= x >> 15
	return x * 0x85ebca77
}

// scale maps a 32-bit hash onto 0..n-1.
func scale(hash uint32, n int) int { return int(uint64(hash) * uint64(n) >> 32) }

// place is where a line belongs in the caches of one size.
type place struct {
	line     line
	set, lap uint32
}

// locate gives a line's place. Each lap starts at a hashed set, which spreads strided lines.
func (c *cache) locate(l line) place {
	lap, n := uint32(l)/c.lapLines, uint32(len(c.sets))
	index := uint32(l)%c.lapLines + uint32(uint64(mix(lap))*uint64(n)>>32)
	// Unless it has passed the end, index-n wraps around.
	return place{l, min(index, index-n), lap}
}

// claim makes a line the most recently used, and gives its age: the way that it had, or ways if it had none. If it takes
// the place of another, claim also returns what left: one of the oldest victimWays of its set. Neighbouring lines choose
// alike, so that a DRAM row is written back together.
func (c *cache) claim(p place, victimWays int) (e *entry, evicted entry, age int) {
	s := &c.sets[p.set]
	evicted, age = s.promote(entry(p.lap+1)&tagMask, ways-1-scale(mix(uint32(p.line/rowLines)), victimWays))
	return &s[0], evicted, age
}

// victim gives the line of an entry that a claim has evicted. Of the lines that have its tag, it is the first from a lap on.
func (c *cache) victim(claimed place, evicted entry, firstLap uint32) line {
	n := uint32(len(c.sets))
	lap := firstLap + (uint32(evicted)-1-firstLap)&tagMask
	inLap := claimed.set - uint32(scale(mix(lap), len(c.sets)))
	return line(lap*c.lapLines + min(inLap, inLap+n))
}
