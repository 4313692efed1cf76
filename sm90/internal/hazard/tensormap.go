package hazard

import (
	"slices"

	"github.com/hopsim/hopsim/sm90/internal/record"
	"github.com/hopsim/hopsim/smem"
)

// A copy reads its tensor map through a proxy of its own. A write to the map reaches it only through a
// fence.proxy.tensormap::generic.release after the write, and then an acquire of that address in the copy's CTA.

// mapAcquire is a fence.proxy.tensormap::generic.acquire, and what its lanes knew.
type mapAcquire struct {
	warp *Warp
	time uint32
	knew *clock
}

// writeMap is tensormap.replace or tensormap.cp_fenceproxy, which count as weak writes of the whole map.
func (w *Warp) writeMap(op Op, address uint64) {
	v := w.beginGlobal(op, threadStore)
	v.touchRange(address, record.TensorMapBytes)
	v.finish()
}

// acquireMap is the acquiring fence. Of each warp, the CTA keeps the first one that covers the map's writes.
func (w *Warp) acquireMap(lanes smem.Lanes, address uint64) {
	v, t := w.beginGlobal(Op{Lanes: lanes}, mapRead), &w.cluster.ctas[w.rank]
	all := &w.cluster.grid.scratch
	all.reset()
	w.tellAll(all, lanes)
	knows := &all.clock
	if written, released := v.mapWrites(address, knows); !written || !released {
		return
	}
	list := slices.DeleteFunc(t.maps[address], func(a mapAcquire) bool {
		_, released := v.mapWrites(address, a.knew)
		return !released
	})
	if !slices.ContainsFunc(list, func(a mapAcquire) bool { return a.warp == w }) {
		list = append(list, mapAcquire{w, w.time, w.copyOf(knows)})
	}
	if t.maps == nil {
		t.maps = map[uint64][]mapAcquire{}
	}
	t.maps[address] = list
}

// mapWrites reports whether threads have written a map, and whether a clock has the release of all those writes.
func (v *globalVisit) mapWrites(address uint64, knows *clock) (written, released bool) {
	judge := globalVisit{grid: v.grid, warp: v.warp, clock: knows}
	for at, end := address, address+record.TensorMapBytes; at < end; at = at&^(lineBytes-1) + lineBytes {
		open := byteRange(uint8(at%lineBytes), uint8(min(end-at&^(lineBytes-1), lineBytes)))
		for e, cluster := range v.shadow.marks(v.shadow.line(at)) {
			if !open.meets(e.written) {
				break
			}
			if e.kind.writes() && !e.kind.byTMA() && open.meets(e.bytes()) {
				written = true
				if open.meets(judge.unknown(&e.mark, cluster, mapReleased)) {
					return true, false
				}
			}
			if e.hides() {
				open = open.without(e.bytes())
			}
		}
	}
	return written, true
}

// readMap checks a copy's read of its map, which is over at a tick.
func (w *Warp) readMap(op Op, address uint64, done, groupRead tick) {
	v := w.beginGlobal(op, mapRead)
	v.now.done, v.now.groupRead, v.mapAddress = done, groupRead, address
	v.mapAcquired = slices.ContainsFunc(w.cluster.ctas[w.rank].maps[address], func(a mapAcquire) bool {
		if a.warp != w && a.time > v.clock.ran(a.warp.id) {
			return false
		}
		_, released := v.mapWrites(address, a.knew)
		return released
	})
	v.touchRange(address, record.TensorMapBytes)
	v.finish()
}
