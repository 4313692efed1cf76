package record

import (
	"math/bits"

	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90/gmem"
	"github.com/hopsim/hopsim/smem"
)

// GlobalKind is what an access does to global memory.
type GlobalKind uint8

// The kinds of global access. GlobalCpAsync is only found inside a CpAsync.
const (
	GlobalLoad GlobalKind = iota
	GlobalStore
	GlobalAtomic
	GlobalCpAsync
	GlobalPrefetch
)

// GlobalAccess is a warp's access to global memory, both lane by lane and as L1 sees it.
type GlobalAccess struct {
	Op
	At   sim.Cycles
	Kind GlobalKind
	// These are as in sm90.Access.
	BypassL1, NonCoherent, NoAllocate, Selects, Combines, Unread bool
	Spare                                                        smem.Lanes
	// Valid is the lanes that are aligned and inside a buffer. Only they count in the fields below.
	Valid                    smem.Lanes
	WidthBytes, ElementBytes int
	Addresses                Addresses
	// Sizes, if it is set, has the bytes that each lane of a cp.async reads, in place of the width.
	Sizes *[WarpSize]uint32
	// Stored is what each lane of a store or an atomic leaves in memory. It is set only if hazards are checked.
	Stored Stored

	Lines        []Line
	PayloadBytes int
	// Wavefronts is what the data takes of the pipe that L1 shares with shared memory.
	Wavefronts int
}

// WithoutSpareLanes gives the access with only those lanes valid whose values can have an effect.
func (r *GlobalAccess) WithoutSpareLanes() *GlobalAccess {
	if r.Spare == 0 {
		return r
	}
	used := *r
	used.Valid &^= r.Spare
	return &used
}

// LocalAccess is a warp's access to local memory, as L1 sees it.
type LocalAccess struct {
	Op
	At    sim.Cycles
	Store bool
	// These are as in GlobalAccess.
	Lines                    []Line
	PayloadBytes, Wavefronts int
}

// Addresses gives each lane's address: PerLane[l] if PerLane is set, else Base + l*Stride.
type Addresses struct {
	Base    uint64
	Stride  int64
	PerLane *[WarpSize]uint64
}

// At is the address of one lane.
func (a *Addresses) At(lane int) uint64 {
	if a.PerLane != nil {
		return a.PerLane[lane]
	}
	return a.Base + uint64(int64(lane)*a.Stride)
}

// Line is the bytes that one request touches in one cache line.
type Line struct {
	Address uint64
	// Buffer is the address of the allocation that a thread's access lies in. A bulk copy leaves it 0.
	Buffer uint64
	// Bytes has a word for each sector, with a bit for each byte. Sectors is the words that are not 0.
	Bytes   [4]uint32
	Sectors gmem.Sectors
}

const wholeSector = 1<<gmem.SectorBytes - 1

// WholeLine gives the Bytes of a line that is covered.
func WholeLine() [4]uint32 { return [4]uint32{wholeSector, wholeSector, wholeSector, wholeSector} }

// Add marks some bytes, which must lie in the line.
func (l *Line) Add(address uint64, bytes int) {
	for at := uint(address % gmem.LineBytes); bytes > 0; {
		sector, within := at/gmem.SectorBytes%4, at%gmem.SectorBytes
		n := min(uint(bytes), gmem.SectorBytes-within)
		l.Bytes[sector] |= uint32(1<<n-1) << within
		l.Sectors |= 1 << sector
		at, bytes = at+n, bytes-int(n)
	}
}

// Partial gives the sectors that are touched but not covered, and how many of their bytes are touched.
func (l *Line) Partial() (sectors gmem.Sectors, bytes int) {
	if l.Bytes[0]&l.Bytes[1]&l.Bytes[2]&l.Bytes[3] == wholeSector {
		return 0, 0
	}
	for i, mask := range &l.Bytes {
		if mask != 0 && mask != wholeSector {
			sectors |= 1 << i
			bytes += bits.OnesCount32(mask)
		}
	}
	return sectors, bytes
}

// DistinctBytes is how many of the line's bytes are touched.
func (l *Line) DistinctBytes() (bytes int) {
	for _, mask := range l.Bytes {
		bytes += bits.OnesCount32(mask)
	}
	return bytes
}

// AppendLines splits consecutive bytes of a buffer into lines.
func AppendLines(lines []Line, buffer, address uint64, bytes int) []Line {
	if n := len(lines); bytes == gmem.LineBytes && address%gmem.LineBytes == 0 && n < cap(lines) {
		// One whole line is the commonest.
		lines = lines[:n+1]
		l := &lines[n]
		l.Address, l.Buffer, l.Bytes, l.Sectors = address, buffer, WholeLine(), 0b1111
		return lines
	}
	for bytes > 0 {
		n := min(bytes, gmem.LineBytes-int(address%gmem.LineBytes))
		lines = append(lines, Line{})
		l := &lines[len(lines)-1]
		l.Address, l.Buffer = address&^(gmem.LineBytes-1), buffer
		if n < gmem.LineBytes {
			l.Add(address, n)
		} else {
			l.Bytes, l.Sectors = WholeLine(), 0b1111
		}
		address, bytes = address+uint64(n), bytes-n
	}
	return lines
}

// CpAsync is the issue of a cp.async, which reads global memory at once. Its bytes land later.
type CpAsync struct {
	GlobalAccess
	Target SharedLanes
	// Cost is the wavefronts of the write to shared memory.
	Cost smem.Cost
	// Data is what will land, of which FilledBytes are zeros that were not read.
	Data        []byte
	FilledBytes int
}

// CpAsyncEnd is the bytes of a cp.async landing, the first lane's at Offset.
type CpAsyncEnd struct {
	Op
	IssuedAt sim.Cycles
	Offset   uint32
	Bytes    int
}

// CountSectors sums the sectors of some lines.
func CountSectors(lines []Line) (sectors int) {
	for i := range lines {
		sectors += lines[i].Sectors.Count()
	}
	return sectors
}
