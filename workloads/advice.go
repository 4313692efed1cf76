package workloads

import (
	"fmt"
	"slices"

	"github.com/hopsim/hopsim/internal/analysis"
	"github.com/hopsim/hopsim/internal/waves"
	"github.com/hopsim/hopsim/sm90"
)

// shortRunSeconds is the time of a handful of round trips to HBM. A shorter run is mostly start-up and drain.
const shortRunSeconds = 3e-6

// leavesSMsIdle reports whether over a quarter of the SMs had no work. A few are often left over by the size of a
// cluster or by a grid of a round size, and those are not worth advice.
func leavesSMsIdle(r *Result) bool { return 4*r.Launch.SMsUsed < 3*r.GPU.SMs }

// adviceOf says in a sentence what would help against the resource that bounds the run, and in another if that is in doubt.
func adviceOf(r *Result) (advice, caveat string) {
	if text := waveAdvice(r); text != "" {
		return text, ""
	}
	if part := unmeasuredPart(r); part != "" {
		caveat = "No measurement covers " + part + ", so check this on a GPU."
	}
	return resourceAdvice(r), caveat
}

// waveAdvice is for a launch whose last wave leaves much of the chip idle. It returns "" for any other.
func waveAdvice(r *Result) string {
	l := r.Launch
	clusters, noun := l.Grid.Count()/l.Cluster.Count(), "CTAs"
	if len(r.Resources) == 0 || !waves.Costly(clusters, l.ResidentClusters, r.Resources[0].Busy) {
		return ""
	}
	if l.Cluster.Count() > 1 {
		noun = "clusters"
	}
	return fmt.Sprintf("The last wave has %d of the %d %s that fit: size the grid to fill whole waves.",
		waves.Last(clusters, l.ResidentClusters), l.ResidentClusters, noun)
}

// unmeasuredPart names what the advice rests on, if the model of that has not been compared with hardware.
func unmeasuredPart(r *Result) string {
	switch bound := r.Time.Bound; {
	case localAdvice(r) != "":
		return "the speed of local memory"
	case bound == sm90.TensorCore && r.Tensor != nil && r.Tensor.Wgmmas == 0:
		return "the rate of mma.sync"
	case bound == sm90.TMAUnit && r.TMA.Stores > 0:
		return "the rate of TMA stores"
	}
	return ""
}

func resourceAdvice(r *Result) string {
	if text := mmaAdvice(r); text != "" {
		return text
	}
	if text := localAdvice(r); text != "" {
		return text
	}
	scattered := len(analysis.Uncoalesced(r.Sites)) > 0
	switch r.Time.Bound {
	case sm90.HBM:
		if scattered {
			return "Parts of the sectors that move go unused: coalesce the scattered accesses."
		}
		return "HBM never quite reaches its peak. Move fewer bytes: narrower types, fusion, reuse in L2."
	case sm90.L2, sm90.L2Link, sm90.GPCPort, sm90.SMPort:
		return trafficAdvice(r, scattered)
	case sm90.SharedPipe:
		switch conflicted := analysis.Conflicted(r.Sites); {
		case len(conflicted) > 0 && conflicted[0].Merging.Requests > 0:
			return "Remove the bank conflicts, with a swizzle or a padding that keeps the merged accesses aligned."
		case len(conflicted) > 0:
			return "Remove the bank conflicts, with a swizzle or with padding."
		case analysis.MostlyUnmerged(r.Sites):
			return "Keep rows of shared memory aligned to 16 bytes, so that ptxas can merge adjacent accesses."
		case scattered:
			return "Scattered accesses take many passes: give neighbouring lanes neighbouring addresses."
		}
		return "Pass fewer bytes through shared memory and L1: keep reused values in registers."
	case sm90.L1Tags:
		return "Each request touches many 128-byte lines: give neighbouring lanes neighbouring addresses."
	case sm90.TMAUnit:
		return "TMA pays for each copy and each row: use fewer, larger boxes with longer rows."
	case sm90.DSMEM:
		return "Move fewer bytes between CTAs, or spread them over more senders and receivers."
	case sm90.IssueSlots:
		return "Issue fewer instructions per byte: wider vectors, 32-bit indices, or TMA."
	case sm90.Dispatch:
		return "CTAs end faster than they can start: give each more work, or make the grid persistent."
	case sm90.Latency:
		switch {
		case leavesSMsIdle(r):
			return "The grid leaves SMs idle: use more CTAs, with smaller tiles or a larger problem."
		case r.Time.Seconds < shortRunSeconds:
			return "So short a run is mostly start-up and drain: try a larger problem before tuning."
		}
		return "Too little is in flight: use more stages, larger tiles or more warps on each SM."
	}
	return ""
}

// localAdvice is for a kernel that moves more sectors of local memory than of global memory, where that can be what
// bounds it. It returns "" for any other.
func localAdvice(r *Result) string {
	local := analysis.TotalLocal(r.Local)
	unrelated := []sm90.Resource{sm90.TMAUnit, sm90.DSMEM, sm90.Dispatch, sm90.TensorCore}
	switch {
	case local.Sectors <= analysis.TotalGlobal(r.Global).Sectors || local.Requests < analysis.TotalShared(r.Shared).Requests/4,
		slices.Contains(unrelated, r.Time.Bound):
		return ""
	case r.Registers != nil && r.Registers.SpillBytes > 0:
		return "Registers spill to local memory: keep fewer values in each thread, or loosen the launch bounds."
	}
	return "An array lies in local memory: index it only with constants, so that it can stay in registers."
}

// trafficAdvice is for a run that is bound by L2 or by the path between it and the SMs.
func trafficAdvice(r *Result, scattered bool) string {
	switch {
	case scattered:
		return "Scattered accesses waste the path to L2: give neighbouring lanes neighbouring addresses."
	case r.Time.Bound != sm90.L2 && r.Time.Bound != sm90.L2Link && leavesSMsIdle(r):
		return "The SMs in use are at their limit: spread the work over more of them."
	case r.Bandwidth.EffectiveGBps > 0 && !analysis.ClearlyLess(r.Bandwidth.EffectiveGBps, r.Bandwidth.PayloadGBps):
		return "Each byte moves only once, so only fewer bytes would help: a narrower type, or fusion."
	case r.Halo != nil:
		return "Neighbouring tiles load their halos again: larger, squarer tiles would ask less of L2."
	case r.Time.Bound == sm90.SMPort || r.Bytes.MulticastSaved > 0:
		return "Move fewer bytes to and from each SM: a narrower type, or more reuse in shared memory."
	}
	return "Ask less of L2: reuse data in shared memory, or multicast what several CTAs read."
}

// mmaAdvice is for a kernel that uses the tensor cores. It returns "" where the general advice applies.
func mmaAdvice(r *Result) string {
	const starving = 0.25
	if r.Tensor == nil {
		return ""
	}
	switch r.Time.Bound {
	case sm90.TensorCore:
		if leavesSMsIdle(r) {
			return "The SMs in use are at their limit: use smaller tiles, or split K, to reach more of them."
		}
		return "What is left is start-up, epilogues and the last wave; beyond that, a narrower type."
	case sm90.SharedPipe:
		if r.Tensor.Wgmmas > 0 && len(analysis.Conflicted(r.Sites)) == 0 {
			return "wgmma reads its operands again for each product: use a larger N, or keep A in registers."
		}
	case sm90.L2, sm90.L2Link, sm90.GPCPort, sm90.SMPort:
		if !leavesSMsIdle(r) {
			return "Load fewer bytes for each product: larger tiles, or a cluster that multicasts them."
		}
	case sm90.HBM:
		return "Order the CTAs so that those that run together share their tiles in L2."
	case sm90.Latency:
		if !leavesSMsIdle(r) && analysis.StarvedShare(r.Tensor) < starving {
			return "The tensor cores idle between products: let another warpgroup or CTA fill the gaps."
		}
	}
	return ""
}
