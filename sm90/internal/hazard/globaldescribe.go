package hazard

import (
	"fmt"

	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90/internal/names"
	"github.com/hopsim/hopsim/sm90/internal/record"
)

// This file words the findings about global memory.

const acquireFix = "read the flag with ld.acquire.gpu, or run __threadfence() between reading it and using the data"

func (m *mark) noun() string {
	if m.is(nonCoherent) {
		return "ld.global.nc"
	}
	return [...]string{
		threadLoad: "read", threadStore: "write", threadAtom: "atomic", threadRed: "atomic", cpAsyncRead: "cp.async",
		tmaLoad: "TMA load", tmaStore: "TMA store", tmaReduce: "TMA reduction", mapRead: "TMA copy",
	}[m.kind]
}

func (m *mark) verb() (does, doing string) {
	switch {
	case m.kind.atomic():
		return "updates", "updating"
	case m.kind.writes():
		return "writes", "writing"
	}
	return "reads", "reading"
}

// who names the thread or the copy that made a mark.
func (g *grid) who(a *actor, lane int) string {
	if a.kind.asynchronous() {
		return fmt.Sprintf("the %s from %s", a.noun(), g.thread(a, lane))
	}
	return g.thread(a, lane)
}

func scopeName(s record.Scope) string {
	return [...]string{record.CTAScope: ".cta", record.ClusterScope: ".cluster", record.GPUScope: ".gpu"}[s]
}

func (v *globalVisit) describe(c *globalConflict) *globalFinding {
	now, old, buffer := &c.now, &c.old, v.names.BufferAt(c.first)
	place := v.names.GlobalRange(c.first, c.end)
	if c.bytes < int(c.end-c.first) {
		place = "some of " + place
	}
	does, _ := now.verb()
	oldDoes, oldDoing := old.verb()
	this, other := fmt.Sprintf("%s %s %s", v.who(now, c.lane), does, place), v.who(old, c.oldLane)
	f := &globalFinding{problem: c.problem, buffer: buffer.Address}
	f.Code, f.Severity, f.Site = c.problem.code(), c.problem.severity(), v.names.Site(now.site)
	f.Related = []sim.Related{v.names.Related(old.site, "%s %s them here", other, oldDoes)}
	if f.Code == sim.Race {
		f.Space = sim.GlobalSpace
	}
	f.Message = fmt.Sprintf("%s while %s may still be %s them", this, other, oldDoing)
	if old.kind == mapRead {
		f.Message += " as its tensor map"
	}
	detail := ""
	switch c.problem {
	case globalRace:
		why := v.missingOrder(c)
		detail, f.Fix, f.cause = "missing: "+why.missing, why.fix, why.site
		if why.remark != "" {
			f.Related = append(f.Related, v.names.Related(why.site, "%s", why.remark))
		}
	case staleL1, noAcquire:
		f.Message = fmt.Sprintf("%s after the %s by %s was released, but with no acquire", this, old.noun(), other)
		detail, f.Fix = "PTX asks for the acquire; stock reductions leave it out, which works while L1 holds no old copy", acquireFix
		if c.problem == staleL1 {
			detail = "missing: an acquire. This CTA loaded the sector before that write, so the read can hit the old copy in L1"
		}
		if c.problem == noAcquire && !v.lacksOnlyAcquire(old) {
			f.Message = fmt.Sprintf("%s after the %s by %s, which a fence covers, but not one in the thread that sets the flag", this, old.noun(), other)
			detail = "PTX asks for the barrier, then the fence, then the flag, and for an acquire; the data has reached L2 all the same"
			f.Fix = "after the barrier, " + releaseFix + "; and acquire the flag"
		}
		if flag := v.flagFor(old); flag != nil {
			f.cause = flag.site
			f.Related = append(f.Related, v.names.Related(flag.site, "the flag is read here"))
		}
	case narrowAtomic:
		detail = fmt.Sprintf("missing: a scope that includes both threads; %s does not, so the two are not atomic with each other", scopeName(min(now.scope, old.scope)))
		f.Fix = "use .gpu scope on both, as atomicAdd has and atomicAdd_block has not"
	case onlyExchanged:
		f.Message = fmt.Sprintf("%s, and only a shuffle, vote, match, redux or election orders that after the %s by %s", this, old.noun(), other)
		detail, f.Fix = "those instructions do not order memory, and ptxas moves accesses across them", "call __syncwarp() as well"
	case sameValue:
		detail, f.Fix = "the write changes nothing this time, so either order gives the same bytes", "let one thread write, or use relaxed or volatile accesses on both sides"
	case oldOrNew:
		detail, f.Fix = "the read is weak, which PTX forbids; on the chip it gets the old value or the new one", "read with ld.relaxed.gpu, or through a volatile pointer"
	case partialOverlap:
		detail = fmt.Sprintf("the two have elements of %d and %d bytes, and only those of one size are atomic with each other", now.elementBytes, old.elementBytes)
		f.Fix = "give both the same size"
	case mixedProxies:
		detail, f.Fix = "the two use different proxies, which PTX forbids; on the chip both act in L2", "use one kind of operation, or order the two and put fence.proxy.async between them"
	case mapUnderLoad:
		detail, f.Fix = "by the letter wait_group.read covers only stores; CUTLASS's grouped GEMM relies on it for loads", "wait for the load's mbarrier before rewriting the map"
	case afterOwnStore:
		detail = "by the letter neither wait_group.read nor a fence covers the store's writes; libcu++'s tests rely on the two within one CTA"
		f.Fix = "run cp.async.bulk.wait_group 0, without .read"
	case readOnlyAfterWrite, readOnlyUncached:
		f.Message = fmt.Sprintf("%s with ld.global.nc, but %s wrote them earlier in this launch", this, other)
		detail, f.Fix = "no fence or barrier orders the read-only path: the load can be moved up, or hit an old line", readOnlyFix
		if c.problem == readOnlyUncached {
			detail = "with .L1::no_allocate the load finds no old line, but the compiler may still move it up"
		}
	case readOnlyBeforeWrite:
		f.Message = fmt.Sprintf("%s, which %s read earlier with ld.global.nc", this, other)
		detail, f.Fix = "that load promises that the launch does not write the bytes", readOnlyFix
	case copyAfterWrite, copyAfterRead:
		f.Message = fmt.Sprintf("%s, with no fence.proxy.async after the %s by %s", this, old.noun(), v.thread(old, c.oldLane))
		detail, f.cause = "the copy goes through the async proxy, which neither a barrier, a release nor the .shared form of the fence reaches", now.site
		f.Fix = "run fence.proxy.async, or its .global form, after that " + old.noun() + " and before the barrier or the release; or in the issuing thread before the copy"
	case unfencedMap:
		missing := "fence.proxy.tensormap::generic.acquire in this CTA after the write and its release"
		if !v.unknown(&old.mark, old.cluster, mapReleased).empty() {
			missing = "fence.proxy.tensormap::generic.release after the write"
		}
		f.Message = fmt.Sprintf("%s uses the tensor map at %s, which the kernel wrote, with no %s",
			v.thread(now, c.lane), names.Global(buffer.Name, buffer.Address, v.mapAddress), missing)
		f.Related[0].Message = other + " writes it here"
		f.Fix = "after each write of a map, release it with that fence or with tensormap.cp_fenceproxy; each CTA that uses it then acquires it"
	}
	if detail != "" {
		f.Details = []string{detail}
	}
	return f
}
