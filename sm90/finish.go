package sm90

import (
	"cmp"
	"slices"

	"github.com/hopsim/hopsim/internal/steps"
	"github.com/hopsim/hopsim/internal/waves"
	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90/internal/fault"
	"github.com/hopsim/hopsim/sm90/internal/record"
	"github.com/hopsim/hopsim/sm90/internal/timeline"
	"github.com/hopsim/hopsim/sm90/internal/timing"
)

// finish gathers the result of a launch that has ended.
func (m *machine) finish() *Result {
	r, l, chip, counters := new(Result), &m.launch, &m.chip, &m.observers.counters
	busy := chip.Busy()
	if m.sampler != nil {
		r.Sample = exportSample(m.sampler.Account())
		m.sampler.Extrapolate(&busy)
	}
	if m.log.Stopped {
		chip.End = chip.Now
	}
	r.Time = Time{Cycles: chip.End - chip.Start, Finished: !m.log.Stopped, Schedule: m.options.Schedule}
	r.Time.Seconds = float64(r.Time.Cycles) / (m.device.preset.ClockMHz * 1e6)
	r.Launch = LaunchInfo{Grid: l.Grid, Block: l.Block, Cluster: l.Cluster, SharedBytes: l.SharedBytes, Occupancy: l.Occupancy(), SMsUsed: chip.SMsUsed()}
	r.Launch.ResidentClusters = int64(m.device.preset.ResidentClusters(int(l.Cluster.Count()), r.Launch.Occupancy.CTAsPerSM))
	r.Launch.Waves = (r.Launch.clusters() + r.Launch.ResidentClusters - 1) / r.Launch.ResidentClusters
	if m.observers.timeline != nil {
		r.Recording = m.finishRecording()
		*steps.Of(&r.recordedSteps) = m.observers.steps.Finish(chip.End, m.log.Has(sim.Deadlock))
		r.Chains = mapSlice(m.observers.counters.Chains(), exportSite)
		r.Variables = slices.Clone(l.Variables)
	}
	for _, cl := range m.clusters.all {
		cl.closeMBarriers()
	}

	tensor := r.setCounters(counters)
	traffic := chip.Memory.Traffic
	r.Bytes.L2Read, r.Bytes.L2Written, r.Bytes.DRAMRead, r.Bytes.DRAMWritten = traffic.L2Read, traffic.L2Written, traffic.DRAMRead, traffic.DRAMWritten
	r.Bytes.L2Merged = traffic.L2Merged
	r.setResources(busy)
	r.setTensor(tensor, m.tensor.skips)

	if m.observers.across != nil {
		m.observers.across.Finish()
	}
	if m.observers.unwritten != nil {
		for _, f := range m.observers.unwritten.Findings() {
			m.log.Add(f)
		}
	}
	unjudged := sim.NotChecked{"races, proxy fences, phases, cluster lifetimes, swizzles and undefined values (--no-hazards)"}
	if m.observers.hazards != nil {
		var found []sim.Finding
		found, unjudged = m.observers.hazards.Finish()
		for _, f := range found {
			m.log.Add(f)
		}
	}
	r.Hazards, r.Findings, r.Output = m.options.hazards(), m.log.Findings(asynchronousLines(r.Sites)), m.output.String()
	r.NotChecked = m.notChecked(r.Sample, unjudged)
	return r
}

// asynchronousLines gives the lines that have issued a copy or a wgmma.
func asynchronousLines(sites []SiteCounts) fault.Lines {
	lines := fault.Lines{}
	for i := range sites {
		if s := &sites[i]; s.TMA != (TMACounts{}) || s.Shared.CpAsync.Requests > 0 || s.Tensor.Wgmmas > 0 {
			lines[sim.Frame{File: s.File, Line: s.Line}] = true
		}
	}
	return lines
}

// notChecked gathers what the options, the sampler and each checker have left out. It is never nil.
func (m *machine) notChecked(sample *Sample, byHazards sim.NotChecked) sim.NotChecked {
	list := sim.NotChecked{}
	if m.log.Stopped {
		list.Add("what the kernel would have done after it stopped")
	}
	if sample != nil {
		list.Add(sample.NotChecked...)
	}
	list.Add(byHazards...)
	list.Add(m.log.NotChecked...)
	return list
}

func (o *Options) hazards() HazardChecks {
	switch {
	case o.NoHazards:
		return HazardsUnchecked
	case o.Strict:
		return HazardsStrict
	}
	return HazardsChecked
}

// finishRecording adds the warps and the phases that never ended to the timeline.
func (m *machine) finishRecording() Recording {
	end := m.chip.End
	var running []*cta
	for w := range m.clusters.liveWarps {
		if len(running) == 0 || running[len(running)-1] != w.cta {
			running = append(running, w.cta)
		}
		r := record.UnfinishedWarp{Origin: w.origin, BeganAt: w.clock.BeganAt, At: max(end, w.clock.Now)}
		for _, wt := range w.waits {
			r.Sleeps = append(r.Sleeps, wt.record(w, end))
		}
		m.observers.emit(&r)
	}
	for _, c := range running {
		for _, b := range c.mbarriers {
			m.observers.emit(&record.UnfinishedPhase{
				MBarrierState: b.state(), BeganAt: b.phaseAt, CompletedBytes: b.Ledger(b.Phase()).CompletedBytes, Awaited: b.awaited(),
			})
		}
	}
	ending := timeline.Ending{At: end, Stopped: m.log.Stopped, Deadlocked: m.log.Has(sim.Deadlock)}
	if w := m.watchdog.lastWarp; w != nil {
		ending.Last = &w.origin
	}
	return exportRecording(m.observers.timeline.Finish(ending))
}

// boundShare is how busy a resource must be to count as the bound.
const boundShare = 0.6

// setResources lists how busy each kind of resource was, and names the bound.
func (r *Result) setResources(busy timing.Busy) {
	for kind, name := range [timing.Resources]Resource{
		timing.HBM: HBM, timing.L2: L2, timing.L2Link: L2Link, timing.GPCPort: GPCPort, timing.SMPort: SMPort,
		timing.DataPipe: SharedPipe, timing.L1Tags: L1Tags, timing.TMAUnit: TMAUnit, timing.DSMEM: DSMEM,
		timing.IssueSlots: IssueSlots, timing.Dispatch: Dispatch, timing.TensorCores: TensorCore,
	} {
		// Four digits, so that hosts that fuse multiplication and addition agree.
		share := min(busy[kind]/float64(max(r.Time.Cycles, 1)), 1)
		r.Resources = append(r.Resources, Utilization{name, float64(int(share*1e4)) / 1e4})
	}
	slices.SortStableFunc(r.Resources, func(a, b Utilization) int { return cmp.Compare(b.Busy, a.Busy) })
	r.Time.Bound = Latency
	if busiest := r.Resources[0]; busiest.Busy >= boundShare {
		r.Time.Bound = busiest.Resource
	} else if waves.Costly(r.Launch.clusters(), r.Launch.ResidentClusters, busiest.Busy) {
		r.Time.Bound = LastWave
	}
}

func (l *LaunchInfo) clusters() int64 { return l.Grid.Count() / l.Cluster.Count() }

// setTensor adds what the tensor cores did or, if they did nothing, takes them off the list of resources.
func (r *Result) setTensor(total TensorCounts, skipped bool) {
	if total.FLOPs == 0 {
		r.Resources = slices.DeleteFunc(r.Resources, func(u Utilization) bool { return u.Resource == TensorCore })
		return
	}
	r.Tensor = &Tensor{TensorCounts: total, Skipped: skipped}
	if r.Time.Seconds > 0 {
		r.Tensor.TFLOPPerSecond = float64(total.FLOPs) / r.Time.Seconds / 1e12
	}
	if skipped {
		r.Sample.NotChecked = append(r.Sample.NotChecked, "the tensor cores' results, which were not computed")
	}
}
