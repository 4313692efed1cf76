package hazard

import (
	"fmt"
	"slices"

	"github.com/hopsim/hopsim/sim"
)

// acquiredMap is a tensor map as it was at a fence.proxy.tensormap::generic.acquire.
type acquiredMap struct {
	desc   [128]byte
	fences []mapFence
}

// mapFence is the first such fence of one warp.
type mapFence struct {
	warp *Warp
	time uint32
}

// AcquireMap is the acquiring fence for a tensor map with the given bytes.
func (w *Warp) AcquireMap(address uint64, desc [128]byte) {
	t := &w.cluster.ctas[w.rank]
	if t.maps == nil {
		t.maps = map[uint64]acquiredMap{}
	}
	m := t.maps[address]
	if m.desc != desc {
		m = acquiredMap{desc: desc}
	}
	if !slices.ContainsFunc(m.fences, func(s mapFence) bool { return s.warp == w }) {
		m.fences = append(m.fences, mapFence{w, w.time})
	}
	t.maps[address] = m
}

// UseMap checks a copy whose tensor map the device has written. Released says whether any releasing fence has run.
func (w *Warp) UseMap(op Op, name string, address uint64, desc *[128]byte, released bool) {
	m := w.cluster.ctas[w.rank].maps[address]
	acquired := m.desc == *desc && slices.ContainsFunc(m.fences, func(s mapFence) bool { return s.warp == w || s.time <= w.ran(s.warp.id) })
	if acquired && released {
		return
	}
	w.report(unfencedMap, op, 0, func(f *sim.Finding) string {
		missing := "fence.proxy.tensormap::generic.acquire in this CTA"
		if !released {
			missing = "fence.proxy.tensormap::generic.release"
		}
		f.Code = sim.ProxyFence
		f.Message = fmt.Sprintf("%s uses the tensor map at %s, which the kernel wrote, with no %s after the write", w.thread(op.Lanes.First()), name, missing)
		f.Fix = "after writing a map, release it with that fence or with tensormap.cp_fenceproxy; each CTA that uses it then acquires it"
		return ""
	})
}
