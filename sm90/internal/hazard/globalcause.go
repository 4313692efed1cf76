package hazard

import (
	"fmt"
	"slices"

	"github.com/hopsim/hopsim/sm90/internal/fault"
	"github.com/hopsim/hopsim/sm90/internal/record"
)

// This file works out which part of an ordering a race on global memory lacks. It decides only the words of a finding.

const (
	releaseFix  = "run __threadfence() just before setting the flag, or set it with st.release.gpu"
	readOnlyFix = "drop __ldg, or const and __restrict__, from the pointer to data that this launch writes"
	// unorderedCTAsFix is for a race that shows no attempt at order.
	unorderedCTAsFix = "give each CTA bytes of its own, use atomics on both sides, or hand the bytes over through a flag, a lock or a second launch; if one thread waits for all, put a barrier after it"
)

// flagRead is a strong read, and the last strong write by another warp that it found, if there was one.
type flagRead struct {
	mark
	writer  actor
	written bool
}

// noteFlagRead remembers the current access, and who wrote the flag that it reads.
func (v *globalVisit) noteFlagRead(address uint64) {
	w, flag := v.warp, byteRange(uint8(address%lineBytes), uint8(address%lineBytes)+1)
	read := flagRead{mark: v.now}
	for e, cluster := range v.shadow.marks(v.shadow.line(address)) {
		if !e.written.meets(flag) {
			break
		}
		own := cluster == w.cluster.serial && int(e.warp) == w.id
		if e.kind.writes() && e.is(strong) && !e.is(unchanged) && e.bytes().meets(flag) && !own {
			read.writer, read.written = actor{e.mark, cluster}, true
			break
		}
	}
	t := &w.cluster.ctas[w.rank]
	t.flagsRead = append(slices.DeleteFunc(t.flagsRead, func(r flagRead) bool { return r.site == read.site }), read)
}

// noteFlagWrite remembers how a strong write was released.
func (w *Warp) noteFlagWrite(op Op) {
	g := w.cluster.grid
	w.cluster.flagWrites++
	for len(g.releases) <= int(op.Site) {
		g.releases = append(g.releases, releasePoint{})
	}
	g.releases[op.Site] = releasePoint{op, w.time}
	if !op.Release {
		for f := range w.fencesOf(op.Lanes & -op.Lanes) {
			g.releases[op.Site] = f.last[record.CTAScope].releasePoint
		}
	}
}

func (g *grid) releaseOf(write *actor) releasePoint {
	if int(write.site) < len(g.releases) {
		return g.releases[write.site]
	}
	return releasePoint{}
}

// flagFor gives the flag by which this CTA most likely meant to wait for an earlier mark, or nil.
func (v *globalVisit) flagFor(old *actor) *flagRead {
	var latest *flagRead
	for _, r := range slices.Backward(v.warp.cluster.ctas[v.warp.rank].flagsRead) {
		switch {
		case !r.written:
		case r.writer.cluster == old.cluster && v.rankOf(&r.writer.mark) == v.rankOf(&old.mark):
			return &r
		case latest == nil && !v.sameCTA(&old.mark, old.cluster):
			latest = &r
		}
	}
	return latest
}

// overtakenWait gives the CTA's last read of a flag if that is another warp's, which this one does not follow, or nil.
func (v *globalVisit) overtakenWait() *flagRead {
	read := v.warp.cluster.ctas[v.warp.rank].flagsRead
	if n := len(read) - 1; n >= 0 && int(read[n].warp) != v.warp.id && read[n].lanes.Count() == 1 && v.clock.ran(int(read[n].warp)) < read[n].time {
		return &read[n]
	}
	return nil
}

// cause is the part of an ordering that is missing. It may lie at a site, about which there may be a remark.
type cause struct {
	missing, fix string
	site         siteID
	remark       string
}

// missingOrder says what would have ordered the two accesses of a conflict.
func (v *globalVisit) missingOrder(c *globalConflict) cause {
	now, old := &c.now, &c.old
	sameCluster := old.cluster == now.cluster
	unsharedWait := cause{
		missing: "a barrier between this access and the thread of its CTA that waits for the other one",
		fix:     fault.SyncAfterWait,
	}
	switch {
	case now.is(nonCoherent) || old.is(nonCoherent):
		return cause{missing: "any order at all, and none holds for ld.global.nc", fix: readOnlyFix + "; then order the two with a barrier or a flag"}
	case old.kind.asynchronous() && v.followsIssue(old) && !v.ctaKnows(old):
		return v.missingWait(old)
	case now.kind.byTMA() && now.kind.writes() && v.outlivesRelease(now, old):
		return v.missingWait(now)
	case v.ctaKnows(old) && (!sameCluster || old.kind.asynchronous()):
		return unsharedWait
	case sameCluster && old.warp == now.warp:
		return cause{
			missing: "a __syncwarp() between the two; lanes of a warp are not ordered by running together",
			fix:     "give each thread bytes of its own, use an atomic, or call __syncwarp() between the two",
		}
	case sameCluster && v.unordered(&old.mark, old.cluster).empty():
		return cause{
			missing: "a release of .cluster scope: the one between the two has .cta scope, which leaves this thread out",
			fix:     "release with .cluster scope, as mbarrier.arrive.release.cluster and barrier.cluster do",
		}
	case old.is(strong) != now.is(strong) && (old.kind == threadLoad || now.kind == threadLoad) && v.flagFor(old) == nil:
		return cause{
			missing: "a wait until the writes are over, or else a strong access on both sides",
			fix:     "if this is a flag, use volatile or atomic accesses on both sides; if it is data, wait for the writers first",
		}
	}
	if wait := v.overtakenWait(); wait != nil && !v.sameCTA(&old.mark, old.cluster) {
		why := unsharedWait
		why.site, why.remark = wait.site, v.thread(&actor{wait.mark, now.cluster}, wait.lanes.First())+" reads a flag here"
		return why
	}
	if flag := v.flagFor(old); flag != nil {
		return v.missingRelease(c, flag)
	}
	switch {
	case v.sameCTA(&old.mark, old.cluster):
		return cause{missing: "a barrier between the two", fix: "put __syncthreads() between them, or use atomics on both sides"}
	case sameCluster:
		return cause{missing: "a cluster barrier between the two", fix: "put cluster.sync() between them, or use atomics on both sides"}
	}
	return cause{
		missing: "a release by one CTA and an acquire by the other; CTAs are not ordered by when they run",
		fix:     unorderedCTAsFix,
	}
}

// followsIssue reports whether the current access comes after the issue of a copy.
func (v *globalVisit) followsIssue(copy *actor) bool {
	issue := copy.mark
	issue.kind, issue.done = threadLoad, tick{int32(copy.warp), copy.time}
	sameWarp := copy.cluster == v.warp.cluster.serial && int(copy.warp) == v.warp.id
	return sameWarp || v.unordered(&issue, copy.cluster).empty() || v.unreleased(&issue, copy.cluster) == 0
}

// ctaKnows reports whether any thread of this CTA follows an earlier mark.
func (v *globalVisit) ctaKnows(old *actor) bool {
	warps := v.warp.cluster.warpsOf(v.warp.rank)
	for i := range warps {
		for _, view := range warps[i].views {
			other := globalVisit{grid: v.grid, warp: &warps[i], clock: view.clock}
			known := other.unknown(&old.mark, old.cluster, ordered).empty() || other.unreleased(&old.mark, old.cluster) == 0
			if known && view.clock != v.clock && (!v.now.kind.byTMA() || !v.now.kind.writes() || i != v.warp.index) {
				return true
			}
		}
	}
	return false
}

// lacksOnlyAcquire reports whether a fence in some warp of this CTA would acquire an earlier mark.
func (v *globalVisit) lacksOnlyAcquire(old *actor) bool {
	warps := v.warp.cluster.warpsOf(v.warp.rank)
	for i := range warps {
		for _, f := range warps[i].fences {
			for s := range f.seen {
				other := globalVisit{grid: v.grid, warp: &warps[i], clock: &f.seen[s]}
				if other.unknown(&old.mark, old.cluster, ordered) != old.bytes() {
					return true
				}
			}
		}
	}
	return false
}

// outlivesRelease reports whether a bulk store is landing after its thread has let an earlier access go ahead.
func (v *globalVisit) outlivesRelease(store, old *actor) bool {
	w := v.warp
	if old.cluster == store.cluster {
		return old.warp == store.warp && old.time > store.time || old.warp != store.warp && w.time > store.time+1
	}
	i := slices.IndexFunc(w.async().stores, func(s pendingStore) bool { return s.mark.done == store.done })
	return w.cluster.flagWrites > w.async().stores[i].flagWrites
}

// missingWait is the cause of a race with a copy that is still in flight.
func (v *globalVisit) missingWait(copy *actor) cause {
	why := cause{site: copy.site, missing: "a wait for the " + copy.noun() + "; no barrier or release covers a copy in flight"}
	switch {
	case copy.kind == cpAsyncRead:
		why.fix = "in the issuing thread, run commit_group and wait_group before the barrier or the release"
	case copy.kind == mapRead:
		why.fix = "before rewriting a map, wait for the mbarriers of the loads that use it, and with wait_group.read for the stores"
	case copy.kind == tmaLoad:
		why.fix = "wait for the load's mbarrier before the barrier or the release"
	default:
		why.fix = "in the issuing thread, run commit_group and cp.async.bulk.wait_group 0, without .read, before the barrier or the release"
		if v.readWaits {
			why.missing = "a wait until the " + copy.noun() + " has written; wait_group.read waits only until it has read its source"
		}
	}
	return why
}

// missingRelease is the cause of a race although this CTA has read a flag.
func (v *globalVisit) missingRelease(c *globalConflict, flag *flagRead) cause {
	old, writer := &c.old, &flag.writer
	point, setter := v.releaseOf(writer), v.thread(writer, writer.lanes.First())
	scope := point.op.scope()
	switch {
	case !point.op.Release:
		return cause{
			missing: "a release: the flag is set with no fence before it, so it can overtake that " + old.noun(), fix: releaseFix,
			site: writer.site, remark: setter + " sets the flag here",
		}
	case !v.includes(scope, &old.mark, old.cluster):
		return cause{
			missing: fmt.Sprintf("a release whose scope includes this thread; %s does not", scopeName(scope)),
			fix:     "release with .gpu scope: __threadfence(), not __threadfence_block()",
			site:    point.op.Site, remark: setter + " releases here",
		}
	case old.kind.asynchronous():
		return v.missingWait(old)
	case old.warp == writer.warp && old.time > point.time:
		return cause{
			missing: "a release after that " + old.noun() + "; this one comes too early, and covers only what precedes it",
			fix:     "move the fence, or the releasing write, after the last access that it is to cover",
			site:    point.op.Site, remark: setter + " releases here",
		}
	case old.warp != writer.warp || !writer.lanes.Has(c.oldLane):
		return cause{
			missing: "a barrier between that " + old.noun() + " and the release, which covers only what its own thread follows",
			fix:     "pass __syncthreads(), or tl.debug_barrier() in Triton, after the accesses and before the fence or the releasing write",
			site:    point.op.Site, remark: setter + " releases here",
		}
	}
	return cause{
		missing: "a wait for that thread's release; the flag that this CTA has read does not tell of it",
		fix:     "wait until the flag shows every CTA whose data is used, and pass a barrier before using it",
		site:    flag.site, remark: "the flag is read here",
	}
}
