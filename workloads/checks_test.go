package workloads

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/workloads/internal/reference"
	"github.com/hopsim/hopsim/workloads/spec"
)

// A sabotage is how a run differs from what its checks are told.
type sabotage struct {
	sets   []string
	gpu    func(*sm90.Preset)
	output func(reference.Tensor) reference.Tensor
}

// checkSabotaged runs a spec with a fault, and checks it as if it had none.
func checkSabotaged(ctx context.Context, t *testing.T, text string, fault sabotage) ([]Check, error) {
	honest, err := spec.Parse("spec", []byte(text))
	require.NoError(t, err)
	honestPlan, honestGPU, err := resolve(honest)
	require.NoError(t, err)

	broken, err := spec.Parse("spec", []byte(text), fault.sets...)
	require.NoError(t, err)
	plan, gpu, err := resolve(broken)
	require.NoError(t, err)
	if fault.gpu != nil {
		fault.gpu(gpu)
	}
	r, err := runPlan(t.Context(), plan, gpu, plan.Launch, sm90.Options{})
	require.NoError(t, err)
	out := r.Buffers[1].tensor()
	if fault.output != nil {
		out = fault.output(out)
	}
	checks, _, err := check(ctx, honestPlan.Spec, honestGPU, &r.Result, r.Buffers[0].tensor(), out)
	return checks, err
}

func redChecks(t *testing.T, text string, fault sabotage) (names []string) {
	checks, err := checkSabotaged(t.Context(), t, text, fault)
	require.NoError(t, err)
	for _, c := range checks {
		if !c.OK {
			names = append(names, c.Name)
		}
	}
	return names
}

const (
	checkedCopy      = `{kind: copy, tensor: {dtype: f32, shape: [100, 100]}, method: tma, tile: [64, 32], swizzle: none}`
	checkedStream    = `{kind: copy, tensor: {dtype: f32, shape: [2048, 2048]}, method: tma}`
	checkedTranspose = `{kind: transpose, tensor: {dtype: f32, shape: [128, 128]}, method: ldst, tile: [32, 32], pad: 1}`
	checkedSwizzle   = `{kind: transpose, tensor: {dtype: f32, shape: [128, 128]}, method: ldst, tile: [32, 32], swizzle: 128B}`
	checkedBroadcast = `{kind: broadcast, tensor: {dtype: f16, shape: [128, 128]}, method: tma, cluster: 4}`
	checkedStencil   = `{kind: stencil, tensor: {dtype: f32, shape: [64, 64]}, method: direct, boundary: clamp}`
)

func TestChecksGoRed(t *testing.T) {
	sets := func(sets ...string) sabotage { return sabotage{sets: sets} }
	gpu := func(change func(*sm90.Preset)) sabotage { return sabotage{gpu: change} }
	for name, c := range map[string]struct {
		spec  string
		fault sabotage
		red   []string
	}{
		"HBM too fast": {checkedStream, gpu(func(p *sm90.Preset) {
			p.HBMPeakGBps *= 4
			p.SMWriteBytesPerCycle *= 4
			p.L2SliceGBps *= 4
			p.L2SliceWriteGBps *= 4
			p.L2LinkGBps *= 4
		}), []string{"time"}},
		"HBM too slow":     {checkedStream, gpu(func(p *sm90.Preset) { p.HBMPeakGBps /= 16 }), []string{"time"}},
		"latency too long": {checkedTranspose, gpu(func(p *sm90.Preset) { p.HBMNs *= 4; p.L2HitCycles *= 4; p.L2FarNs *= 4 }), []string{"time"}},
		"L2 too small":     {`{kind: copy, tensor: {dtype: f32, shape: [512, 1024]}}`, gpu(func(p *sm90.Preset) { p.L2MiB = 1 }), []string{"bytes.dram_written"}},
		"no pad":           {checkedTranspose, sets("pad=0"), []string{"shared.load.wavefronts", "shared.load.conflicts"}},
		"another swizzle":  {checkedSwizzle, sets("swizzle=64B"), []string{"shared.load.wavefronts", "shared.load.conflicts"}},
		"no staging":       {checkedTranspose, sets("method=direct", "pad=0"), []string{"global.store.sectors", "bytes.l2_written", "shared.store.requests"}},
		"another tile":     {checkedCopy, sets("tile=[16,32]"), []string{"bytes.oob_filled", "tma.loads", "tma.stores", "mbarrier.completed_bytes", "mbarrier.phases"}},
		"no multicast":     {checkedBroadcast, sets("multicast=false"), []string{"bytes.global_read", "bytes.multicast_saved", "bytes.l2_read"}},
		"a warm cache":     {checkedCopy, sets("warmup=1"), []string{"bytes.dram_read"}},
		"another boundary": {checkedStencil, sets("boundary=wrap"), []string{"output", "global.load.sectors"}},
		"a hang":           {checkedCopy, sets("expect_tx=16384"), []string{"output"}},
	} {
		t.Run(name, func(t *testing.T) {
			assert.Empty(t, redChecks(t, c.spec, sabotage{}))
			assert.Subset(t, redChecks(t, c.spec, c.fault), c.red)
		})
	}
}

func TestOneWrongByteFailsOnlyTheOutput(t *testing.T) {
	const wrongAt = (70*100+3)*4 + 1
	fault := sabotage{output: func(out reference.Tensor) reference.Tensor {
		read := out.Read
		out.Read = func(dst []byte, offset int64) {
			read(dst, offset)
			if i := wrongAt - offset; 0 <= i && i < int64(len(dst)) {
				dst[i] ^= 1
			}
		}
		return out
	}}
	assert.Equal(t, []string{"output"}, redChecks(t, checkedCopy, fault))
	checks, err := checkSabotaged(t.Context(), t, checkedCopy, fault)
	require.NoError(t, err)
	assert.EqualValues(t, 100*100-1, checks[0].Simulated)
	assert.Contains(t, checks[0].Detail, "out[70, 3] is ")
}

func TestChecksLeaveOutUnusedCounters(t *testing.T) {
	checks, err := checkSabotaged(t.Context(), t, checkedCopy, sabotage{})
	require.NoError(t, err)
	var names []string
	for _, c := range checks {
		names = append(names, c.Name)
	}
	assert.Equal(t, []string{"output", "bytes.global_read", "bytes.global_written", "bytes.oob_filled", "bytes.l2_read", "bytes.l2_written",
		"bytes.dram_read", "tma.loads", "tma.stores", "mbarrier.expected_bytes", "mbarrier.completed_bytes", "mbarrier.phases", "time"}, names)
}

func TestCheckStopsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := checkSabotaged(ctx, t, checkedCopy, sabotage{})
	assert.ErrorIs(t, err, context.Canceled)
}

// The last warp at the closing cluster barrier runs ahead of the chip, and so of arrivals still on their way to it.
func TestLastRemoteArrivalsCount(t *testing.T) {
	assert.Empty(t, redChecks(t, `{kind: broadcast, gpu: gh200, tensor: {dtype: u32, shape: [11, 5, 72]}, method: tma, tile: [1, 1, 8],
		swizzle: 128B, cluster: 4, mask: 6, threads: 32, ctas_per_sm: 0}`, sabotage{}))
}
