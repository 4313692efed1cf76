package fault

import (
	"slices"
	"strings"

	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90/gmem"
)

// This file makes one finding of those that one mistake causes. They are told by their lines and their fixes, so a
// checker need only put the other access first in Related, and give the same mistake the same fix.

// The fixes for an mbarrier that may be used before its init, which both the machine and package hazard find.
const (
	SyncAfterInit        = "run mbarrier.init in one thread, then __syncthreads() before any other thread uses it"
	ClusterSyncAfterInit = "put a cluster barrier between mbarrier.init and its first use by another CTA"
)

// SyncAfterWait is the fix for a race on global memory whose barrier usually also passes the flag on, through shared memory.
const SyncAfterWait = "after one thread has waited for the flag or the copy, pass __syncthreads() before the others go on"

// Lines is a set of source lines.
type Lines map[sim.Frame]bool

// lineFacts is what is known of the kernel's lines besides their findings.
type lineFacts struct {
	// asynchronous has the lines that issue copies or wgmmas.
	asynchronous Lines
	// overrun gives the buffer that a line reaches outside of.
	overrun map[sim.Frame]*gmem.Buffer
}

// fold replaces the findings of each mistake by one, in the place of the first. The list has the most severe first.
func (k lineFacts) fold(list []sim.Finding) []sim.Finding {
	folded := list[:0:0]
	for rest := slices.Clone(list); len(rest) > 0; {
		var group []sim.Finding
		group, rest = k.takeMistake(rest)
		folded = append(folded, merge(group))
	}
	return folded
}

// takeMistake splits a list into the findings that come of the same mistake as its first, and the rest.
func (k lineFacts) takeMistake(list []sim.Finding) (group, rest []sim.Finding) {
	group, rest = []sim.Finding{list[0]}, list[1:]
	take := func(belongs func(sim.Finding) bool) {
		rest = slices.DeleteFunc(rest, func(f sim.Finding) bool {
			taken := f.Code == group[0].Code && belongs(f)
			if taken {
				group = append(group, f)
			}
			return taken
		})
	}
	for i := 0; i < len(group); i++ {
		take(func(f sim.Finding) bool { return f.Space == group[i].Space && k.sameMistake(f, group[i]) })
		if i == len(group)-1 {
			take(func(f sim.Finding) bool {
				return !slices.ContainsFunc(group, func(g sim.Finding) bool { return !k.sameGap(f, g) })
			})
		}
	}
	return group, rest
}

// sameMistake compares two findings of one code.
func (k lineFacts) sameMistake(a, b sim.Finding) bool {
	shareLine := slices.ContainsFunc(ends(a), func(line sim.Frame) bool { return slices.Contains(ends(b), line) })
	switch a.Code {
	case sim.Race:
		if len(a.Related) == 0 && len(b.Related) == 0 {
			// A race with no other line is on a wgmma's registers, and each register may be read by a line of its own.
			return a.Fix == b.Fix
		}
		// Which fix a race gets depends on which side came first. But a copy needs a wait where threads need a barrier.
		return shareLine && k.asynchronous.meets(a) == k.asynchronous.meets(b)
	case sim.ProxyFence:
		// One fence serves all that follow a write, or all the writes before a copy.
		return shareLine && (a.Fix == b.Fix || len(a.Related) > 0 && len(b.Related) > 0 && ends(a)[1] == ends(b)[1])
	case sim.BarrierMisuse:
		return a.Fix == b.Fix && (a.Fix == SyncAfterInit || a.Fix == ClusterSyncAfterInit)
	case sim.ClusterLifetime:
		return a.Fix == b.Fix
	case sim.OutOfBounds:
		buffer := k.overrun[lineOf(a.Site)]
		return a.Fix == b.Fix && buffer != nil && buffer == k.overrun[lineOf(b.Site)]
	case sim.Uninitialized, sim.WarpSync, sim.SwizzleBase, sim.SwizzleMismatch:
		return a.Fix == b.Fix && shareLine
	}
	return false
}

// sameGap reports whether one barrier, wait or fence would mend two findings of one code, as it does for two tiles
// that are both written and then both read. That takes a place that lies between the two lines of each.
func (k lineFacts) sameGap(a, b sim.Finding) bool {
	if a.Code != sim.Race && a.Code != sim.ProxyFence || len(a.Related) == 0 || len(b.Related) == 0 {
		return false
	}
	if (a.Fix != b.Fix || a.Space != b.Space) && !(k.lacksBarrier(a) && k.lacksBarrier(b)) {
		return false
	}
	x, y := ends(a), ends(b)
	if slices.ContainsFunc(slices.Concat(x, y), func(line sim.Frame) bool { return line.File != a.File }) {
		return false
	}
	first := max(min(x[0].Line, x[1].Line), min(y[0].Line, y[1].Line))
	last := min(max(x[0].Line, x[1].Line), max(y[0].Line, y[1].Line))
	return first < last
}

// lacksBarrier reports whether a finding is a race that __syncthreads() would order. In shared memory that is any race
// between threads, since a barrier that orders two warps also orders the lanes of one.
func (k lineFacts) lacksBarrier(f sim.Finding) bool {
	return f.Space == sim.SharedSpace && !k.asynchronous.meets(f) || f.Fix == SyncAfterWait
}

// ends gives a finding's line and, if it has one, that of the other access.
func ends(f sim.Finding) []sim.Frame {
	if len(f.Related) == 0 {
		return []sim.Frame{lineOf(f.Site)}
	}
	return []sim.Frame{lineOf(f.Site), lineOf(f.Related[0].Site)}
}

func hasTwoLines(f sim.Finding) bool { return len(slices.Compact(ends(f))) == 2 }

// meets reports whether either end of a finding is in the set.
func (s Lines) meets(f sim.Finding) bool {
	return slices.ContainsFunc(ends(f), func(line sim.Frame) bool { return s[line] })
}

// merge gives the finding of a group that says the most, with the lines of the others.
func merge(group []sim.Finding) sim.Finding {
	lead := max(0, slices.IndexFunc(group, func(f sim.Finding) bool { return f.Severity == group[0].Severity && hasTwoLines(f) }))
	f := group[lead]
	list := func(s sim.Site, message string) {
		listed := slices.ContainsFunc(f.Related, func(r sim.Related) bool { return lineOf(r.Site) == lineOf(s) })
		if !listed && lineOf(s) != lineOf(f.Site) {
			f.Related = append(slices.Clip(f.Related), sim.Related{Site: s, Message: "likewise, " + message})
		}
	}
	for _, other := range slices.Delete(group, lead, lead+1) {
		f.Count += other.Count
		list(other.Site, other.Message)
		for _, r := range other.Related {
			// "Them" would be the bytes of a finding that is no longer shown.
			list(r.Site, strings.Replace(r.Message, " them here", " here", 1))
		}
	}
	return f
}
