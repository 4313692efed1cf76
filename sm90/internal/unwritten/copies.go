package unwritten

import (
	"github.com/hopsim/hopsim/internal/undefined"
	"github.com/hopsim/hopsim/sm90/internal/record"
	"github.com/hopsim/hopsim/smem"
	"github.com/hopsim/hopsim/tma"
)

// This file follows the instructions that read memory into something other than a register.

func (m *Memory) cpAsync(r *record.CpAsync) {
	width := uint32(r.WidthBytes)
	m.store(&r.Op, &r.Target, width)
	if m.fresh.Empty() || !m.anyFresh(r.Lines) {
		return
	}
	for l := range (r.Valid & r.Target.Local).All() {
		bytes := width
		if r.Sizes != nil {
			bytes = r.Sizes[l]
		}
		data := m.readGlobal(actor{op: r.Op, lane: l, instruction: "cp.async"}, r.Addresses.At(l), bytes)
		m.cta(&r.Op, r.Rank).write(r.Target.Scattered.Offsets[l], data[:bytes])
	}
}

func (m *Memory) bulk(r *record.Bulk) {
	if m.changesNothing(r) {
		return
	}
	for _, run := range r.Runs {
		switch {
		case r.Kind == record.BulkLoad:
			m.bulkLoad(r, run)
		case r.Kind == record.BulkStore && run.Kind == tma.Inside:
			m.bulkStore(r, run)
		case r.Kind == record.BulkRemote:
			m.bulkRemote(r, run)
		}
	}
}

// changesNothing reports whether a copy is sure to move only defined bytes, and only over defined bytes.
func (m *Memory) changesNothing(r *record.Bulk) bool {
	if len(r.Runs) == 0 || !m.fresh.Empty() || r.Kind == record.BulkRemote {
		return false
	}
	// The runs are in the order of their offsets, and a swizzle keeps a byte within its page.
	last := &r.Runs[len(r.Runs)-1]
	first, end := r.Offset+r.Runs[0].Shared, r.Offset+last.Shared+last.Bytes
	for _, receiver := range r.Receivers {
		if !m.cta(&r.Op, receiver.Rank).pagesAreClean(first, end) {
			return false
		}
	}
	return r.Kind != record.BulkStore || m.cta(&r.Op, r.Rank).pagesAreClean(first, end)
}

func copyOf(r *record.Bulk) actor {
	return actor{op: r.Op, lane: r.Lanes.First(), instruction: r.Name()}
}

// eachChunk cuts a run at the multiples of 16 bytes. It gives each part's distance from the run's start, its swizzled
// offset in shared memory if the box starts at an offset, and its size.
func eachChunk(run tma.Run, offset uint32, swizzle smem.Swizzle, f func(distance, offset, bytes uint32)) {
	for distance := uint32(0); distance < run.Bytes; {
		from := offset + run.Shared + distance
		bytes := min(run.Bytes-distance, chunkBytes-from%chunkBytes)
		f(distance, swizzle.Apply(from), bytes)
		distance += bytes
	}
}

// staysInPlace reports whether the swizzle only moves a run's bytes among themselves.
func staysInPlace(r *record.Bulk, run tma.Run) bool {
	return (r.Offset+run.Shared|run.Bytes)&uint32(max(r.Swizzle.SpanBytes(), 1)-1) == 0
}

func (m *Memory) runIsFresh(run tma.Run) bool {
	if run.Kind != tma.Inside || m.fresh.Empty() {
		return false
	}
	m.lines = record.AppendLines(m.lines[:0], 0, run.Global, int(run.Bytes))
	return m.anyFresh(m.lines)
}

func (m *Memory) bulkLoad(r *record.Bulk, run tma.Run) {
	fresh := m.runIsFresh(run) && !m.Settled(int32(r.Site))
	for _, receiver := range r.Receivers {
		to := m.cta(&r.Op, receiver.Rank)
		if !fresh && staysInPlace(r, run) {
			to.define(r.Offset+run.Shared, run.Bytes)
			continue
		}
		eachChunk(run, r.Offset, r.Swizzle, func(distance, offset, bytes uint32) {
			if fresh {
				data := m.readGlobal(copyOf(r), run.Global+uint64(distance), bytes)
				to.write(offset, data[:bytes])
			} else {
				to.define(offset, bytes)
			}
		})
	}
}

func (m *Memory) bulkStore(r *record.Bulk, run tma.Run) {
	from, addsToFresh := m.cta(&r.Op, r.Rank), r.Reduces && m.runIsFresh(run)
	if !addsToFresh && staysInPlace(r, run) && !from.isSuspect(r.Offset+run.Shared, run.Bytes) {
		return
	}
	eachChunk(run, r.Offset, r.Swizzle, func(distance, offset, bytes uint32) {
		if from.isSuspect(offset, bytes) {
			data := m.readShared(copyOf(r), r.Rank, offset, bytes)
			m.reachesGlobal(data.Origin(), copyOf(r))
		}
		if addsToFresh {
			who := copyOf(r)
			who.updates = true
			old := m.readGlobal(who, run.Global+uint64(distance), bytes)
			m.reachesGlobal(old.Origin().Computed(), who)
		}
	})
}

func (m *Memory) bulkRemote(r *record.Bulk, run tma.Run) {
	from, to := m.cta(&r.Op, r.Rank), m.cta(&r.Op, r.Receivers[0].Rank)
	eachChunk(run, r.SourceOffset, r.Swizzle, func(distance, source, bytes uint32) {
		target := r.Offset + run.Shared + distance
		switch {
		case from.isSuspect(source, bytes):
			data := m.readShared(copyOf(r), r.Rank, source, bytes)
			to.write(target, data[:bytes])
		case !r.Reduces:
			to.define(target, bytes)
		}
	})
}

func (m *Memory) tensorMap(r *record.TensorMapOp) {
	switch r.Kind {
	case record.MapSharedWrite:
		m.cta(&r.Op, r.TargetRank).define(r.Offset, record.TensorMapBytes)
	case record.MapSharedRead:
		who := actor{op: r.Op, lane: r.Lanes.First(), instruction: "tensormap.cp_fenceproxy"}
		for offset := r.Offset &^ (chunkBytes - 1); offset < r.Offset+record.TensorMapBytes; offset += chunkBytes {
			data := m.readShared(who, r.TargetRank, offset, chunkBytes)
			m.reachesGlobal(data.Origin(), who)
		}
	}
}

// wgmma tells each warp of the warpgroup which rows and columns of its result come from undefined elements.
func (m *Memory) wgmma(r *record.Wgmma) {
	const warpRows, coreRows = 16, 8
	var found *[2][256]*undefined.Origin
	memory := m.cta(&r.Op, r.Rank)
	for side := range r.Operands {
		operand := &r.Operands[side]
		if operand.Footprint == nil || memory.pagesAreClean(operand.Start, operand.End) {
			continue
		}
		for i, offset := range operand.Chunks {
			if uint16(memory.suspect[offset/blockBytes]>>(offset%blockBytes)) == 0 {
				continue
			}
			if found == nil {
				found = new([2][256]*undefined.Origin)
			}
			// Each eight rows have sixteen chunks. A chunk has a part of one row or, if MN-major, two bytes of each.
			for at, b := range m.readShared(actor{op: r.Op, instruction: "wgmma"}, r.Rank, offset, chunkBytes) {
				row := i/(2*coreRows)*coreRows + i%coreRows
				if operand.MNMajor {
					row += at/2 - i%coreRows
				}
				found[side][row] = undefined.Either(found[side][row], b.Origin)
			}
		}
	}
	if found == nil {
		return
	}
	cta, first := m.clusters[r.Slot].names.BlockIdx(r.Rank), r.Warp-r.Warp%record.WarpgroupWarps
	for i := range record.WarpgroupWarps {
		m.Products[undefined.Warp{CTA: cta, Index: first + i}] = &undefined.Product{Rows: [warpRows]*undefined.Origin(found[0][i*warpRows:]), Columns: found[1]}
	}
}
