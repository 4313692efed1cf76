package workloads

import (
	"context"
	"fmt"
	"math"

	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/workloads/internal/analytic"
	"github.com/hopsim/hopsim/workloads/internal/builtin"
	"github.com/hopsim/hopsim/workloads/internal/reference"
	"github.com/hopsim/hopsim/workloads/spec"
)

// check compares a run of the resolved spec s with its reference output, and with the figures that s and p alone
// predict. The order is output, bytes, counters, time. A kernel that did not finish has only its output checked, and a
// run under a random schedule has no time to check.
func check(ctx context.Context, s *spec.Spec, p *sm90.Preset, r *sm90.Result, in, out reference.Tensor) ([]Check, *Estimate, error) {
	expected := make(chan []analytic.Expectation, 1)
	var estimate *Estimate // It is set before expected receives.
	if r.Time.Finished {
		go func() {
			list, e := analytic.ExpectAndEstimate(s, p)
			if r.Time.Schedule == 0 {
				estimate = estimateOf(e)
			}
			expected <- list
		}()
	} else {
		expected <- nil
	}

	right, total, firstWrong, err := reference.Compare(ctx, s, in, out)
	if err != nil {
		return nil, nil, err
	}
	checks := []Check{outputCheck(right, total, firstWrong)}
	select {
	case <-ctx.Done():
		return nil, nil, ctx.Err()
	case list := <-expected:
		figures := figuresOf(r)
		for _, e := range list {
			simulated, ok := figures[e.Name]
			if !ok {
				return nil, nil, fmt.Errorf("a result has no figure %s to check", e.Name)
			}
			if e.Name == "time" && r.Time.Schedule != 0 {
				continue
			}
			if e.Max != 0 || simulated != 0 || alwaysShown(e.Name) {
				checks = append(checks, judge(e, simulated))
			}
		}
	}
	return checks, estimate, nil
}

func estimateOf(e analytic.Estimate) *Estimate {
	whole := func(cycles float64) sim.Cycles { return sim.Cycles(math.Round(cycles)) }
	return &Estimate{
		Cycles: whole(e.Cycles()), Resource: e.Resource, RooflineCycles: whole(e.Roofline), LatencyCycles: whole(e.Latency),
		FillCycles: whole(e.Fill), DrainCycles: whole(e.Drain), Rounds: e.Rounds,
	}
}

// checkSample checks the output of the tiles that a sampled run has simulated. Its counters and time are estimates, and
// are not checked.
func checkSample(ctx context.Context, plan *builtin.Plan, r *Result) error {
	if !r.Time.Finished {
		return nil
	}
	right, total, firstWrong, err := reference.Compare(ctx, plan.Spec, r.Buffers[0].tensor(), r.Buffers[1].tensor(), simulatedBoxes(plan, r.Sample)...)
	r.Checks = []Check{outputCheck(right, total, firstWrong)}
	r.leaveUnsampled(otherOutput, "the counters and the time against their closed forms")
	return err
}

const otherOutput = "the output of the other tiles"

// leaveUnsampled notes what is not checked because the run is a sample.
func (r *Result) leaveUnsampled(what ...string) {
	r.Sample.NotChecked = append(r.Sample.NotChecked, what...)
	r.NotChecked.Add(what...)
}

func simulatedBoxes(plan *builtin.Plan, s *sm90.Sample) (boxes []reference.Box) {
	for _, tiles := range s.Ranges {
		plan.Cover(tiles, func(lo, hi []int64) { boxes = append(boxes, reference.Box{Lo: lo, Hi: hi}) })
	}
	return boxes
}

func outputCheck(right, total int64, firstWrong string) Check {
	return Check{Name: "output", Expected: total, Simulated: right, Unit: "elements", OK: right == total, Detail: firstWrong}
}

func alwaysShown(name string) bool {
	return name == "bytes.global_read" || name == "bytes.global_written" || name == "time"
}

func judge(e analytic.Expectation, simulated int64) Check {
	c := Check{Name: e.Name, Expected: e.Min, Simulated: simulated, Unit: e.Unit, OK: e.Min <= simulated && simulated <= e.Max}
	if e.Max != e.Min {
		c.ExpectedMax = &e.Max
	}
	return c
}

// figuresOf names the figures that can be checked, by their JSON paths.
func figuresOf(r *sm90.Result) map[string]int64 {
	figures := map[string]int64{
		"bytes.global_read":        r.Bytes.GlobalRead,
		"bytes.global_written":     r.Bytes.GlobalWritten,
		"bytes.oob_filled":         r.Bytes.OOBFilled,
		"bytes.multicast_saved":    r.Bytes.MulticastSaved,
		"bytes.l2_read":            r.Bytes.L2Read,
		"bytes.l2_written":         r.Bytes.L2Written,
		"bytes.dram_read":          r.Bytes.DRAMRead,
		"bytes.dram_written":       r.Bytes.DRAMWritten,
		"tma.loads":                r.TMA.Loads,
		"tma.stores":               r.TMA.Stores,
		"mbarrier.expected_bytes":  r.MBarrier.ExpectedBytes,
		"mbarrier.completed_bytes": r.MBarrier.CompletedBytes,
		"mbarrier.phases":          r.MBarrier.Phases,
		"time":                     int64(r.Time.Cycles),
	}
	for path, c := range map[string]sm90.SectorCounts{"global.load": r.Global.Load, "global.store": r.Global.Store, "global.cp_async": r.Global.CpAsync} {
		figures[path+".requests"], figures[path+".sectors"] = c.Requests, c.Sectors
	}
	for path, c := range map[string]sm90.BankCounts{"shared.load": r.Shared.Load, "shared.store": r.Shared.Store, "shared.cp_async": r.Shared.CpAsync} {
		figures[path+".requests"], figures[path+".wavefronts"], figures[path+".conflicts"] = c.Requests, c.Wavefronts, c.Conflicts
	}
	return figures
}
