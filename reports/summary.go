package reports

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/hopsim/hopsim/internal/analysis"
	"github.com/hopsim/hopsim/internal/ptx/link"
	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/smem"
	"github.com/hopsim/hopsim/workloads"
	"github.com/hopsim/hopsim/workloads/spec"
)

// summary says what ran, how fast, and what held it back.
func summary(p *page, r *workloads.Result) {
	if r.Spec != nil && r.Spec.Kind != "" {
		p.field("kernel", join(": ", workload(r.Spec), tiling(r.Spec)))
		if text := particulars(r.Spec); text != "" {
			p.field("", text)
		}
	}
	launch(p, r)
	sample(p, r)
	notChecked(p, r)
	if r.Time.Schedule != 0 {
		p.field("schedule", fmt.Sprintf("seed %d: times are perturbed by random delays, and predict nothing", r.Time.Schedule))
	}
	if !r.Time.Finished {
		p.field("stopped", "at cycle "+count(int64(r.Time.Cycles))+"; the figures below end there")
		return
	}
	warmups := 0
	if r.Spec != nil {
		warmups = r.Spec.Warmup
	}
	p.field("time", fmt.Sprintf("%s (%s), without launch cost, %s", duration(r.Time.Seconds),
		plural(int64(r.Time.Cycles), "cycle"), warmth(warmups)))
	if r.Time.Schedule == 0 {
		speed(p, r)
		bound(p, r)
		tensorCores(p, r)
		accuracyLine(p, r.Accuracy)
	}
}

// notChecked says what the run did not examine. A result that an older release stored has that only for its sample.
func notChecked(p *page, r *workloads.Result) {
	list := r.NotChecked
	if list == nil && r.Sample != nil {
		list = r.Sample.NotChecked
	}
	if len(list) > 0 {
		p.field("limits", notCheckedLine(list))
	}
}

func notCheckedLine(list []string) string { return "Not checked: " + strings.Join(list, "; ") + "." }

func warmth(warmups int) string {
	if warmups == 0 {
		return "from a cold L2"
	}
	return "after " + plural(warmups, "warm-up")
}

// workload gives "copy of f32 [8192, 8192] by tma".
func workload(s *spec.Spec) string {
	if s.Kind == spec.PTX {
		return analysis.ShortKernelName(link.FunctionName(s.Entry)) + " in " + filepath.Base(s.PTX)
	}
	text := string(s.Kind)
	if s.Tensor != nil {
		text += " of " + s.Tensor.DType.String() + " " + shape(s.Tensor.Shape)
	}
	return text + when(s.Method != "", " by "+string(s.Method))
}

func tiling(s *spec.Spec) string {
	return join(", ",
		when(len(s.Tile) > 0, "tile "+shape(s.Tile)),
		when(orZero(s.Swizzle) != smem.SwizzleNone, "swizzle "+orZero(s.Swizzle).String()),
		when(orZero(s.Pad) > 0, "pad "+count(orZero(s.Pad))),
		when(s.Stages > 1, plural(s.Stages, "stage")))
}

// particulars describes the keys that are particular to a broadcast or a stencil.
func particulars(s *spec.Spec) string {
	notOne := func(name string, xs []int) string {
		for _, x := range xs {
			if x != 1 {
				return name + " " + shape(xs)
			}
		}
		return ""
	}
	switch s.Kind {
	case spec.Broadcast:
		how := "multicast"
		if s.Multicast != nil && !*s.Multicast {
			how = "no multicast: each CTA loads for itself"
		}
		return join(", ", when(s.Mask != nil, fmt.Sprintf("mask %#b", orZero(s.Mask))), how)
	case spec.Stencil:
		return join(", ", fmt.Sprintf("%s over window %s on axes %s", s.Reduce, shape(s.Window), shape(s.Axes)),
			notOne("stride", s.Stride), notOne("dilation", s.Dilation), when(s.Boundary != "", "boundary "+string(s.Boundary)))
	}
	return ""
}

func orZero[T any](p *T) (v T) {
	if p != nil {
		v = *p
	}
	return v
}

func launch(p *page, r *workloads.Result) {
	l := r.Launch
	if l.Occupancy.CTAsPerSM == 0 {
		return
	}
	p.field("launch", join(", ", "grid "+dims(l.Grid), "block "+dims(l.Block),
		when(l.Cluster.Count() > 1, "cluster "+dims(l.Cluster)), when(l.SharedBytes > 0, size(l.SharedBytes)+" shared"))+
		fmt.Sprintf(", on %d of %d SMs of %s at %s", l.SMsUsed, r.GPU.SMs, r.GPU.Name, megahertz(r.GPU.ClockMHz)))
	limit := l.Occupancy.LimitedBy
	switch limit {
	case "shared":
		limit = "shared memory"
	case "ctas":
		limit = "CTA slots"
	case "warps":
		limit = "warp slots"
	}
	p.field("", fmt.Sprintf("room for %s per SM (%s occupancy), limited by %s",
		plural(l.Occupancy.CTAsPerSM, "CTA"), percent(l.Occupancy.Fraction), limit))
	if noun := "CTA"; l.Waves > 1 || l.Waves == 1 && l.Cluster.Count() > 1 {
		if l.Cluster.Count() > 1 {
			noun = "cluster"
		}
		p.field("", fmt.Sprintf("room for %s on the chip, so %s", plural(l.ResidentClusters, noun), plural(l.Waves, "wave")))
	}
	if g := r.Registers; g != nil {
		p.field("", join(", ", plural(g.PerThread, "register")+" for each thread", when(g.SpillBytes > 0, "and "+size(g.SpillBytes)+" spilled"))+
			when(g.Estimated, ": an estimate; set cubin or registers for the true count"))
	}
}

func speed(p *page, r *workloads.Result) {
	b := r.Bandwidth
	if b.PayloadGBps == 0 || b.PeakGBps == 0 {
		return
	}
	p.field("speed", fmt.Sprintf("%s read plus written; HBM moved %s, %s of its %s peak",
		rate(b.PayloadGBps), rate(b.DRAMGBps), percent(b.DRAMGBps/b.PeakGBps), rate(b.PeakGBps)))
	if b.EffectiveGBps > 0 && rate(b.EffectiveGBps) != rate(b.PayloadGBps) {
		p.field("", rate(b.EffectiveGBps)+" effective, counting each element of input and output once")
	}
	if b.PayloadGBps > b.PeakGBps {
		p.field("", "The kernel can beat that peak because the caches hold data that never crosses HBM.")
	}
}

func bound(p *page, r *workloads.Result) {
	if r.Time.Bound == "" {
		return
	}
	text, lead := resourceName(r.Time.Bound), "; busiest: "
	others := r.Resources
	if len(others) > 0 && others[0].Resource == r.Time.Bound {
		text, lead, others = text+", "+percent(others[0].Busy)+" busy", "; next: ", others[1:]
	}
	var busy []string
	others, _ = capped(others, 3)
	for _, u := range others {
		busy = append(busy, when(u.Busy > 0, resourceName(u.Resource)+" "+percent(u.Busy)))
	}
	list := join(", ", busy...)
	p.field("bound", text+when(list != "", lead+list))
	if r.Advice != "" {
		p.field("", join(" ", r.Advice, r.AdviceCaveat))
	}
}

func resourceName(r sm90.Resource) string {
	switch r {
	case sm90.HBM, sm90.L2, sm90.TMAUnit, sm90.DSMEM:
		return strings.ToUpper(string(r))
	case sm90.L2Link:
		return "L2 link"
	case sm90.GPCPort:
		return "GPC ports"
	case sm90.SMPort:
		return "SM ports"
	case sm90.SharedPipe:
		return "shared/L1 pipe"
	case sm90.L1Tags:
		return "L1 tags"
	case sm90.IssueSlots:
		return "issue slots"
	case sm90.Dispatch:
		return "CTA dispatch"
	case sm90.TensorCore:
		return "tensor cores"
	case sm90.LastWave:
		return "the last wave"
	}
	return string(r)
}
