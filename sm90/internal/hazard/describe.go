package hazard

import (
	"fmt"
	"strings"

	"github.com/hopsim/hopsim/sim"
)

// This file words the findings about conflicts.

func (w *Warp) thread(lane int) string { return w.cluster.names.Thread(w.rank, w.index, lane) }

// actor names who makes an access.
func (a *access) actor(lane int) string {
	if a.kind == MatrixRead {
		return a.warpgroupName()
	}
	if !a.kind.asynchronous() {
		return a.warp.thread(lane)
	}
	return fmt.Sprintf("the %s from %s", a.noun(), a.warp.thread(lane))
}

func (a *access) verb() string {
	switch {
	case a.kind == Atomic:
		return "updates"
	case a.kind == barrierInit:
		return "initialises a barrier in"
	case a.kind.writes():
		return "writes"
	}
	return "reads"
}

// when places an access among the phases.
func (a *access) when() string {
	switch {
	case a.kind.asynchronous() && a.completes.barrier != nil && a.kind != MatrixRead:
		return fmt.Sprintf("completes on %v", a.completes)
	case a.after.barrier != nil:
		return fmt.Sprintf("follows a wait for %v", a.after)
	}
	return ""
}

// noun names an access in a word or two.
func (a *access) noun() string {
	switch {
	case a.kind == BulkRead && a.completes.barrier == nil:
		return "TMA store"
	case a.kind == BulkWrite && !a.strong && !a.remote:
		return "TMA load"
	}
	return [...]string{
		Load: "read", Store: "write", Atomic: "atomic", barrierInit: "mbarrier.init",
		CpAsync: "cp.async", StoreAsync: "st.async", BulkWrite: "TMA copy", BulkRead: "TMA copy", MatrixRead: "wgmma",
	}[a.kind]
}

// meanwhile says what an earlier access may be doing when an unordered one is made.
func (a *access) meanwhile() string {
	who, doing := "another thread", "reading"
	if a.kind.asynchronous() {
		who = "an earlier " + a.noun()
	}
	if a.kind.writes() {
		doing = "writing"
	}
	return fmt.Sprintf("%s may still be %s them", who, doing)
}

func (v *visit) describe(c *conflict) sim.Finding {
	a, old, names := v.access, c.old, v.cluster.names
	place := names.SharedRange(c.first, c.end)
	if c.bytes < int(c.end-c.first) {
		place = "some of " + place
	}
	if a.remote {
		place += fmt.Sprintf(" in rank %d", v.rank)
	}
	this := fmt.Sprintf("%s %s %s", a.actor(c.lane), a.verb(), place)
	f := sim.Finding{Code: sim.Race, Severity: sim.Error, Site: names.Site(a.site)}
	if c.problem == uninitialized {
		f.Code, f.Severity = sim.Uninitialized, sim.Warning
		f.Message = this + ", which nothing has written yet"
		f.Fix = "shared memory starts with what the last CTA left: write it first, or keep the read within what was written, unless the value is discarded"
		return f
	}
	other := fmt.Sprintf("%s %s them here", old.actor(c.oldLane), old.verb())
	f.Related = []sim.Related{{Site: names.Site(old.site), Message: other}}
	if a.when() != old.when() {
		var order []string
		if when := old.when(); when != "" {
			order = append(order, "that "+old.noun()+" "+when)
		}
		if when := a.when(); when != "" {
			order = append(order, "this "+a.noun()+" "+when)
		}
		f.Details = append(f.Details, strings.Join(order, "; "))
	}
	switch c.problem {
	case race:
		missing, fix := v.missingOrder(old)
		f.Message = this + " while " + old.meanwhile()
		f.Details, f.Fix = append(f.Details, "missing: "+missing), fix
	case laneRace:
		f.Severity = sim.Warning
		f.Message = this + " once some lanes of a warp that reads them have signalled; that is safe only while the warp stays converged"
		f.Fix = "call __syncwarp() between the reads and the arrival that one lane makes for all"
	case exchangeRace:
		describeExchangeRace(&f, old, this)
	case narrowScope:
		f.Message = this + ", which another CTA wrote and released only at .cta scope; the read can be stale"
		f.Fix = "release with .cluster scope, as mbarrier.arrive.release.cluster and barrier.cluster do, or send the data with st.async"
	case misread:
		v.describeMisread(&f, old, this)
	case liveBarrier:
		f.Code, f.Severity = sim.BarrierMisuse, sim.Warning
		f.Message, f.Related[0].Message = this+", which hold a live mbarrier", "the barrier is initialised here"
		f.Fix = "keep barriers apart from data, or run mbarrier.inval before the bytes are reused"
	default:
		v.describeProxy(&f, c, this)
	}
	return f
}

func (v *visit) describeProxy(f *sim.Finding, c *conflict, this string) {
	f.Code = sim.ProxyFence
	f.Message = fmt.Sprintf("%s, with no fence.proxy.async after a thread's %s", this, c.old.noun())
	f.Details = append(f.Details, "the copy goes through the async proxy, which neither a barrier nor program order reaches")
	f.Fix = "write, then fence.proxy.async, then the barrier, then the copy; or fence in the issuing thread after the barrier"
	if v.access.kind == MatrixRead {
		describeUnfencedWgmma(f, c.old)
	}
	switch c.problem {
	case unfencedOverwrite:
		f.Severity = sim.Warning
	case unfencedRead:
		f.Severity = sim.Warning
		f.Details = append(f.Details, "PTX asks for this fence; CUTLASS's main loops leave it out, and DeepEP saw corruption without it")
		f.Fix = "run fence.proxy.async after the reads and before the arrival that frees the buffer"
	}
}

func awaitRank(waiter, user int) string {
	return fmt.Sprintf("a wait in rank %d until rank %d is done with these bytes", waiter, user)
}

// missingOrder says what would have ordered an earlier access before this one.
func (v *visit) missingOrder(old *access) (missing, fix string) {
	a := v.access
	switch {
	case old == a:
		return "lanes of one instruction store different values to one address", "let one lane store, or use an atomic"
	case old.kind == MatrixRead:
		return missingWgmmaWait()
	case old.kind.asynchronous() && old.completes.barrier != nil && old.waited == 0:
		missing = fmt.Sprintf("a wait for %v before this access", old.completes)
		fix = fmt.Sprintf("wait on %s with parity %d first, here or in a thread that this one then synchronises with", old.completes.barrier.name(), old.completes.index()&1)
		if a.after.barrier == nil || a.kind.asynchronous() {
			return missing, fix
		}
		// The thread is in step with some barrier, so it may be the copy that is early.
		early := "a wait by the copy's issuer until this thread is done with these bytes"
		if old.warp.rank != a.warp.rank {
			early = awaitRank(old.warp.rank, a.warp.rank)
		}
		return missing + "; or " + early, "if this access is meant to follow the copy, " + fix + "; if not, hold the copy back until the buffer is released"
	case old.kind == BulkRead && old.waited == 0:
		return "a wait by the issuing thread until the store has read its source",
			"in the issuing thread, run commit_group and cp.async.bulk.wait_group.read; then pass a barrier before others write"
	case old.kind == CpAsync && old.waited == 0:
		return "a wait by the issuing thread for that cp.async", "run commit_group and a wait_group that covers the copy; then pass a barrier before other threads use it"
	case old.kind.asynchronous():
		return "a barrier after the issuer's wait_group, which speaks for that thread only", "synchronise the threads after the wait_group"
	case old.warp != a.warp && !a.kind.asynchronous() && old.time <= v.clock.of[executed].at(old.warp.id).latest():
		return "a release and an acquire: the operations between the two are relaxed", "use .release and .acquire, or put a fence on each side"
	case old.warp.rank != a.warp.rank:
		return awaitRank(a.warp.rank, old.warp.rank),
			"wait for every CTA that uses these bytes: a cluster barrier, or an mbarrier that each of them arrives on afterwards"
	case a.kind.asynchronous() && a.kind.writes():
		return "an ordering from the threads' last access to the issue of the copy",
			"release the buffer only after its last access, by an empty barrier or __syncthreads(), and wait for that before refilling"
	case old.warp == a.warp:
		return "a __syncwarp() between the two; lanes of a warp are not ordered by running together", "call __syncwarp() between them, or __syncthreads() if other warps share these bytes too"
	case old.time <= v.clock.of[ordered].at(old.warp.id).some:
		return "a __syncwarp() before one lane signals for its warp", "call __syncwarp() before the arrival, or let every thread arrive"
	}
	return "a barrier between the two", "put __syncthreads(), or an mbarrier's arrive and wait, between them"
}
