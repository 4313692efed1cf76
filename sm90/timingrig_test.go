package sm90_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/workloads/kernel"
)

// The latencies of roundPreset, in cycles.
const (
	sharedLatency = 20
	l1Latency     = 30
	l2Latency     = 320
	hbmLatency    = 400
	dsmemLatency  = 200
	// writeLatency is the way to L2, without the way back.
	writeLatency = l2Latency / 2
	// retest is the issue slot of the test that a warp repeats when it wakes from an mbarrier.
	retest = 1
)

// roundPreset has the five latencies above and no other cost: every rate is too high to matter, and every queue too
// deep. A test sets the numbers of its own rule. At 1000 MHz a nanosecond is a cycle, and a GB/s a byte per cycle.
func roundPreset() *sm90.Preset {
	const fast, deep = 10_000, 100_000
	return &sm90.Preset{
		Name: "round", GPCSMs: []int{4}, ClockMHz: 1000, TensorClockMHz: 1000,
		SharedCycles: sharedLatency, L1Cycles: l1Latency, L2HitCycles: l2Latency, HBMNs: hbmLatency, DSMEMCycles: dsmemLatency,
		L2MiB: 1, L2Slices: 2, HBMChannels: 2, HBMEfficiency: 1,
		LSUQueueCycles: deep, QueueCycles: deep, TensorQueueCycles: deep, TMAQueueCopies: 1024, SMLoadLinesInFlight: fast,
		L1TagsPerCycle: fast, TensorFLOPPerCycle: fast, TMABytesPerCycle: fast, DispatchCTAsPerCycle: fast,
		DSMEMSendBytesPerCycle: fast, DSMEMReceiveBytesPerCycle: fast, DSMEMGPCBytesPerCycle: fast,
		SMLoadBytesPerCycle: fast, SMReadBytesPerCycle: fast, SMWriteBytesPerCycle: fast,
		GPCReadGBps: fast, GPCWriteGBps: fast, L2SliceGBps: fast, L2LinkGBps: fast, HBMPeakGBps: fast,
	}
}

// stopwatch is a rig on roundPreset, with one buffer.
type stopwatch struct {
	*rig
	buffer uint64
	// before runs in each warp, and is over by the time that the clock starts.
	before func(*warp)
}

func newStopwatch(t *testing.T, edit func(*sm90.Preset)) *stopwatch {
	p := roundPreset()
	if edit != nil {
		edit(p)
	}
	d, err := sm90.NewDevice(p)
	require.NoError(t, err)
	r := &rig{Device: d, t: t, launch: sm90.Launch{Block: sm90.Dim3{32}, SharedBytes: sharedBytes}}
	return &stopwatch{rig: r.prying(), buffer: r.alloc(1 << 16).Address, before: func(*warp) {}}
}

// times counts from the cycle in which every warp issues the first instruction of a body.
type times struct {
	// warps is when the last warp is past the body and has the value that it returned. ranks is the same for each CTA.
	warps sim.Cycles
	ranks [4]sim.Cycles
	// launch is when the launch ends.
	launch sim.Cycles
}

func (s *stopwatch) time(body func(w *warp, result *kernel.Value)) (took times) {
	s.t.Helper()
	// The start is so late that every warp has let the chip catch up, and begins a bucket of sim.Calendar.
	const start = 3200
	result := s.clean(func(w *warp) {
		s.before(w)
		w.Compute(int(start - w.Clock() - 1))
		w.Compute(0)
		var v kernel.Value
		body(w, &v)
		end := w.Clock(&v) - start
		took.warps, took.ranks[w.Rank()] = max(took.warps, end), max(took.ranks[w.Rank()], end)
	})
	took.launch = result.Time.Cycles - start
	return took
}

// sequence is a program whose warps all take the same steps, for operations that package kernel does not offer.
type sequence []func(*sm90.Warp)

type sequenceWarp struct {
	warp *sm90.Warp
	rest sequence
}

func (s sequence) Start(w *sm90.Warp) sm90.Stepper { return &sequenceWarp{w, s} }
func (s sequence) Close()                          {}

func (s *sequenceWarp) Step() {
	for w := s.warp; w.Ready() != 0 && !w.MustYield(sm90.Synchronizing); {
		if len(s.rest) == 0 {
			w.Exit(whole)
			return
		}
		s.rest[0](w)
		s.rest = s.rest[1:]
	}
}

// whole is a weak operation of every lane.
var whole = sm90.Op{Lanes: 1<<32 - 1}

// timeSteps gives the cycle, counted from the launch's start, at which the last warp is past some steps.
func (s *stopwatch) timeSteps(steps ...func(*sm90.Warp)) (end sim.Cycles) {
	s.t.Helper()
	s.launch.Program = append(sequence(steps), func(w *sm90.Warp) { end = max(end, w.Now()) })
	result, err := s.Run(s.t.Context(), s.launch, s.options)
	require.NoError(s.t, err)
	require.Empty(s.t, result.Findings)
	return end
}

func wantCycles(t *testing.T, want, got sim.Cycles, what ...any) {
	t.Helper()
	require.Equal(t, want, got, what...)
}
