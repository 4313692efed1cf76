package workloads_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/workloads"
)

// roundResult is a made-up run of 1 ms on a chip of 100 SMs at 1 GHz, whose HBM peaks at 2,000 GB/s.
// It moves 1 GB through HBM and through L2, and issues 40 million warp instructions.
func roundResult() *workloads.Result {
	r := &workloads.Result{
		GPU:       workloads.GPU{SMs: 100, ClockMHz: 1000},
		Bandwidth: workloads.Bandwidth{PayloadGBps: 1000, EffectiveGBps: 1000, DRAMGBps: 1000, PeakGBps: 2000},
	}
	r.Time = sm90.Time{Cycles: 1e6, Seconds: 1e-3, Bound: sm90.HBM, Finished: true}
	r.Launch.SMsUsed = 100
	r.Instructions = 40e6
	r.Bytes = sm90.Bytes{GlobalRead: 1e9, L2Read: 1e9, DRAMRead: 1e9}
	r.Resources = []sm90.Utilization{{Resource: sm90.HBM, Busy: 0.5}, {Resource: sm90.L2, Busy: 0.25}}
	return r
}

func TestAdviceFitsTheKernel(t *testing.T) {
	scattered := []sm90.SiteCounts{{Global: sm90.GlobalCounts{Load: sm90.SectorCounts{Sectors: 32, Ideal: 4}}}}
	conflicted := []sm90.SiteCounts{{Shared: sm90.SharedCounts{Load: sm90.BankCounts{Conflicts: 31}}}}
	for want, change := range map[string]func(*workloads.Result){
		"Move fewer bytes": func(*workloads.Result) {},
		"coalesce":         func(r *workloads.Result) { r.Sites = scattered },
		"bank conflicts":   func(r *workloads.Result) { r.Time.Bound, r.Sites = sm90.SharedPipe, conflicted },
		"moves only once":  func(r *workloads.Result) { r.Time.Bound = sm90.L2 },
		"multicast":        func(r *workloads.Result) { r.Time.Bound, r.Bandwidth.EffectiveGBps = sm90.L2, 500 },
		"halos": func(r *workloads.Result) {
			r.Time.Bound, r.Bandwidth.EffectiveGBps, r.Halo = sm90.L2, 500, &workloads.Halo{}
		},
		"SMs idle":    func(r *workloads.Result) { r.Time.Bound, r.Launch.SMsUsed = sm90.Latency, 74 },
		"in flight":   func(r *workloads.Result) { r.Time.Bound, r.Launch.SMsUsed = sm90.Latency, 75 },
		"short a run": func(r *workloads.Result) { r.Time.Bound, r.Time.Seconds = sm90.Latency, 1e-6 },
		"has 1 of the 15 clusters": func(r *workloads.Result) {
			r.Launch.Grid, r.Launch.Cluster, r.Launch.ResidentClusters = sm90.Dim3{128}, sm90.Dim3{8}, 15
		},
		"No measurement covers the rate of mma.sync": func(r *workloads.Result) { r.Time.Bound, r.Tensor = sm90.TensorCore, &sm90.Tensor{} },
		"share their tiles":                          func(r *workloads.Result) { r.Tensor = &sm90.Tensor{} },
	} {
		r := roundResult()
		change(r)
		r.Analyze()
		assert.Contains(t, r.Advice+r.AdviceCaveat, want)
	}
}

func TestATimeThatPredictsNothingGetsNoAdviceOrRoofline(t *testing.T) {
	for name, change := range map[string]func(*workloads.Result){
		"hung":      func(r *workloads.Result) { r.Time.Finished = false },
		"perturbed": func(r *workloads.Result) { r.Time.Schedule = 1 },
	} {
		r := roundResult()
		r.Analyze()
		change(r)
		r.Analyze()
		assert.Empty(t, r.Advice, name)
		assert.Nil(t, r.Roofline, name)
	}
}

func TestRooflineOfInstructions(t *testing.T) {
	r := roundResult()
	r.Analyze()
	line := r.Roofline
	require.NotNil(t, line)
	assert.Equal(t, sm90.IssueSlots, line.Compute)
	assert.InEpsilon(t, 40e9, line.PerSecond, 1e-12)
	assert.InEpsilon(t, 100*4*1e9, line.PeakPerSecond, 1e-12)
	// L2 moved 1,000 GB/s in a quarter of its time.
	require.Len(t, line.Levels, 2)
	assert.InEpsilon(t, 4000, line.Levels[1].PeakGBps, 1e-12)
	// At 0.04 instructions a byte, HBM allows 80 G a second, L2 160 G, and the schedulers 400 G.
	assert.Equal(t, sm90.HBM, line.LowestRoof)
	assert.InEpsilon(t, 0.5, line.Fraction, 1e-12)
}

func TestRooflineOfTheTensorCoresIsTheWholeChips(t *testing.T) {
	r := roundResult()
	r.Tensor = &sm90.Tensor{TensorCounts: sm90.TensorCounts{FLOPs: 300e9}}
	r.Launch.SMsUsed = 80
	r.Resources = append(r.Resources, sm90.Utilization{Resource: sm90.TensorCore, Busy: 0.75})
	r.Analyze()
	line := r.Roofline
	require.NotNil(t, line)
	// 80 SMs did 300 TFLOP/s in three quarters of their time, so 100 could do 500. HBM would allow 600.
	assert.InEpsilon(t, 500e12, line.PeakPerSecond, 1e-12)
	assert.Equal(t, sm90.TensorCore, line.LowestRoof)
	assert.InEpsilon(t, 0.6, line.Fraction, 1e-12)
}

func TestNoRooflineWithoutGlobalTraffic(t *testing.T) {
	r := roundResult()
	r.Bytes = sm90.Bytes{}
	r.Analyze()
	assert.Nil(t, r.Roofline)
}
