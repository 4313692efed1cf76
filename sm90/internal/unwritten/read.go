package unwritten

import (
	"fmt"
	"math/bits"

	"github.com/hopsim/hopsim/internal/spin"
	"github.com/hopsim/hopsim/internal/touched"
	"github.com/hopsim/hopsim/internal/undefined"
	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90/internal/record"
)

// This file gives an origin to the bytes that are read before anything has written them.

// actor is a thread that accesses memory, or the copy or wgmma that it issues.
type actor struct {
	op   record.Op
	lane int
	// instruction is empty for the thread itself.
	instruction string
	updates     bool
}

func (m *Memory) name(a actor) string {
	thread := m.clusters[a.op.Slot].names.Thread(a.op.Rank, a.op.Warp, a.lane)
	if a.instruction == "" {
		return thread
	}
	return fmt.Sprintf("the %s from %s", a.instruction, thread)
}

func (m *Memory) describe(a actor, place, fix string) sim.Finding {
	verb := "reads"
	if a.updates {
		verb = "updates"
	}
	return sim.Finding{
		Code: sim.Uninitialized, Site: m.names.Site(a.op.Site), Fix: fix,
		Message: fmt.Sprintf("%s %s %s, which nothing has written yet", m.name(a), verb, place),
	}
}

// workOfRead is that of readShared or readGlobal, with what the front end then does.
const workOfRead spin.Work = 700

// readShared describes up to 16 bytes, which do not cross a multiple of 16.
func (m *Memory) readShared(a actor, rank int, offset, bytes uint32) (data undefined.Bytes) {
	m.Work += workOfRead
	memory, r := m.cta(&a.op, rank), read{first: offset % chunkBytes, bytes: bytes}
	chunk := offset - r.first
	for i := range uint32(chunkBytes) {
		b, unwritten := memory.at(chunk + i)
		if unwritten {
			r.unwritten |= 1 << i
		} else if i >= r.first && i < r.first+bytes {
			data[i-r.first] = b
		}
	}
	if r.found() == 0 || m.Settled(int32(a.op.Site)) {
		return data
	}
	r.followsGap = chunk < structBytes || memory.isSuspect(chunk-structBytes, structBytes)
	r.mark(&data, a, func() sim.Finding {
		first, end := r.span()
		place := m.names.SharedRange(chunk+first, chunk+end)
		if rank != a.op.Rank {
			place += fmt.Sprintf(" in rank %d", rank)
		}
		return m.describe(a, place, "shared memory starts with what the last CTA left: write it first, or keep the read within what was written")
	})
	return data
}

// readGlobal is readShared for global memory.
func (m *Memory) readGlobal(a actor, address uint64, bytes uint32) (data undefined.Bytes) {
	if m.Settled(int32(a.op.Site)) {
		return data
	}
	m.Work += workOfRead
	const all, sectorBytes = ^uint32(0), 32
	r := read{first: uint32(address % chunkBytes), bytes: bytes}
	chunk := address - uint64(r.first)
	line := m.fresh.Among(chunk&^(touched.LineBytes-1), touched.Mask{all, all, all, all})
	r.unwritten = uint16(line[chunk%touched.LineBytes/sectorBytes] >> (chunk % sectorBytes))
	if r.found() == 0 {
		return data
	}
	m.lines = record.AppendLines(m.lines[:0], 0, chunk-structBytes, structBytes)
	r.followsGap = chunk-m.names.BufferAt(address).Address < structBytes || m.anyFresh(m.lines)
	r.mark(&data, a, func() sim.Finding {
		first, end := r.span()
		return m.describe(a, m.names.GlobalRange(chunk+uint64(first), chunk+uint64(end)),
			"a new allocation holds whatever was there before: fill it first, with a copy, a memset or a kernel, or keep the read within what was written")
	})
	return data
}

// chunkBytes is the unit in which copies and wgmmas read, and the most that a lane does.
const chunkBytes = undefined.MaxWidthBytes

// read is some bytes of an aligned chunk.
type read struct {
	first, bytes uint32
	// unwritten has a bit for each byte of the whole chunk that nothing has written.
	unwritten uint16
	// followsGap is set unless the structBytes before the chunk are all written.
	followsGap bool
}

func (r read) wanted() uint16 { return uint16(uint32(1)<<r.bytes-1) << r.first }

// found is the unwritten bytes that are read.
func (r read) found() uint16 { return r.unwritten & r.wanted() }

// span gives the first of them, and the end of the last.
func (r read) span() (first, end uint32) {
	return uint32(bits.TrailingZeros16(r.found())), uint32(bits.Len16(r.found()))
}

// mark gives the unwritten bytes of data their origin.
func (r read) mark(data *undefined.Bytes, a actor, describe func() sim.Finding) {
	o := &undefined.Origin{Site: int32(a.op.Site), Describe: describe, MayBePadding: r.mayBePadding()}
	for i := range r.bytes {
		if r.unwritten>>(r.first+i)&1 != 0 {
			data[i] = undefined.Byte{Bits: 0xff, Origin: o}
		}
	}
}

// structBytes is how far back a read looks for the gaps that an array of structs has.
const structBytes = 64

// mayBePadding reports whether the read could be part of the copy of a struct whose fields are all written. Padding
// follows a field in its aligned 8 bytes, or 16 if they are read together. After a long run of written bytes it looks
// like the end of an array, and then passes only if it is read along with that field.
func (r read) mayBePadding() bool {
	const low, high = 0x00ff, 0xff00
	beginsWritten := func(part uint16) bool { return r.unwritten&part&-part == 0 }
	followsField := (r.found()&low == 0 || beginsWritten(low)) && (r.found()&high == 0 || beginsWritten(high))
	if r.followsGap {
		return followsField || r.bytes == chunkBytes && beginsWritten(low)
	}
	return followsField && r.found() != r.wanted()
}
