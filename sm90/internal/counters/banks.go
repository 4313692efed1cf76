package counters

import (
	"github.com/hopsim/hopsim/sm90/internal/record"
	"github.com/hopsim/hopsim/smem"
)

// ConsumeShared counts a shared access and its bank conflicts. Lanes that point into other CTAs count only as bytes.
func (s *Set) ConsumeShared(r *record.SharedAccess) {
	if r.Target.Remote != 0 {
		s.Bytes.Remote += int64(r.Target.Remote.Count() * r.WidthBytes)
	}
	if r.Target.Local == 0 {
		return
	}
	site := &s.sites[r.Site]
	counts := &site.Shared.Atomic
	switch r.Kind {
	case smem.Load, smem.LoadMatrix:
		counts = &site.Shared.Load
	case smem.Store, smem.StoreMatrix:
		counts = &site.Shared.Store
	}
	counts.addRequest(r.Cost)
	switch m := r.Merging; {
	case m == nil:
	case m.Prevented && !areConsecutive(&r.Target, r.WidthBytes):
		site.Merging.Prevented++
	case len(m.Parts) > 0:
		site.Merging.Requests++
		site.Merging.Accesses += int64(len(m.Parts))
	}
	if s.replacesWorst(&r.Op, r.Cost.Conflicts()) {
		site.Worst = describeAccess(r.Kind, r.WidthBytes, &r.Target, r.Cost)
	}
}

// areConsecutive reports whether the first two lanes of an access are next to each other in memory, as in a stencil.
// No padding could align both.
func areConsecutive(target *record.SharedLanes, widthBytes int) bool {
	distance, others := target.Stride, target.Local&(target.Local-1)
	if s := target.Scattered; s != nil && others != 0 {
		distance = int32(s.Offsets[others.First()] - s.Offsets[target.Local.First()])
	}
	return int(max(distance, -distance)) == widthBytes
}

// countCpAsyncBanks counts the write to shared memory of a cp.async, which conflicts as a store does.
func (s *Set) countCpAsyncBanks(r *record.CpAsync) {
	site := &s.sites[r.Site]
	site.Shared.CpAsync.addRequest(r.Cost)
	if s.replacesWorst(&r.Op, r.Cost.Conflicts()) {
		site.Worst = describeAccess(smem.Store, r.WidthBytes, &r.Target, r.Cost)
	}
}

func (c *BankCounts) addRequest(cost smem.Cost) {
	c.Requests++
	c.Wavefronts += int64(cost.Wavefronts)
	c.Ideal += int64(cost.Ideal)
	c.Conflicts += int64(cost.Conflicts())
}

// replacesWorst reports whether an access is now its site's worst. Of equals, that of the first warp in the grid is
// kept, so that the choice does not depend on the order in which warps run.
func (s *Set) replacesWorst(op *record.Op, conflicts int) bool {
	const placeBits = 5
	worst, by := s.sites[op.Site].Worst, int64(op.Rank<<placeBits|op.Warp)
	if op.Slot < len(s.clusters) {
		by |= s.clusters[op.Slot] << (2 * placeBits)
	}
	if !isWorse(conflicts, worst) && (by >= s.worstBy[op.Site] || conflicts < worst.conflicts()) {
		return false
	}
	s.worstBy[op.Site] = by
	return true
}

// isWorse reports whether an access with some conflicts is to replace a site's worst so far, which may be nil.
func isWorse(conflicts int, worst *BankAccess) bool {
	return worst == nil || conflicts > worst.conflicts()
}

func (a *BankAccess) conflicts() int {
	return smem.Cost{Wavefronts: a.Wavefronts, Ideal: a.Ideal}.Conflicts()
}

func describeAccess(kind smem.Op, widthBytes int, target *record.SharedLanes, cost smem.Cost) *BankAccess {
	a := &BankAccess{Op: kind, WidthBytes: widthBytes, Lanes: target.Local, Wavefronts: cost.Wavefronts, Ideal: cost.Ideal}
	offsets := target.Offsets(new([record.WarpSize]uint32))
	for l := range target.Local.All() {
		a.Addresses[l] = offsets[l]
	}
	a.Collisions = smem.Explain(kind, widthBytes, target.Local, &a.Addresses)
	return a
}
