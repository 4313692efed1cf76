// Package workloads runs a spec on the simulated chip, and checks the output and the counters against what the spec
// alone predicts. docs/workloads.md describes the built-in kinds. Users' programs call it to do what `hopsim run` does.
package workloads

import (
	"context"

	"github.com/hopsim/hopsim/internal/argument"
	"github.com/hopsim/hopsim/internal/driver"
	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/workloads/internal/builtin"
	"github.com/hopsim/hopsim/workloads/spec"
)

// Run simulates s, which it does not change. A faulty kernel is no error: the result's findings and checks
// describe it. An error means that s cannot be run, and is a *spec.Error if a key is at fault, or that ctx has ended.
func Run(ctx context.Context, s *spec.Spec, o sm90.Options) (*Result, error) {
	switch {
	case ctx == nil:
		return nil, argument.Missing("context")
	case s == nil:
		return nil, argument.Missing("spec")
	}
	run := runBuiltIn
	if s.Kind == spec.PTX {
		run = runPTX
	}
	r, err := run(ctx, s, o)
	if err == nil {
		err = r.checkExpected()
	}
	if err != nil {
		return nil, err
	}
	return r, nil
}

func runBuiltIn(ctx context.Context, s *spec.Spec, o sm90.Options) (*Result, error) {
	plan, gpu, err := resolve(s)
	if err != nil {
		return nil, err
	}
	r, err := runPlan(ctx, plan, gpu, plan.Launch, o)
	if err != nil || plan.FaultsAtOnce() {
		// A launch that never began leaves nothing to check, and its buffers may be past the limits.
		return r, err
	}
	if r.Sample.Partial() {
		err = checkSample(ctx, plan, r)
	} else {
		r.Checks, r.Estimate, err = check(ctx, plan.Spec, gpu, &r.Result, r.Buffers[0].tensor(), r.Buffers[1].tensor())
	}
	if err != nil {
		return nil, err
	}
	return r, nil
}

// launcher makes a kernel for the buffers at in and out.
type launcher func(d *sm90.Device, in, out uint64) (sm90.Launch, error)

// runPlan returns a result that lacks only its checks. Its buffers are in and out.
func runPlan(ctx context.Context, plan *builtin.Plan, gpu *sm90.Preset, newLaunch launcher, o sm90.Options) (*Result, error) {
	s := plan.Spec
	if err := plan.CheckWork(o.Sample); err != nil {
		return nil, err
	}
	device, err := driver.New(gpu)
	if err != nil {
		return nil, s.Errorf("gpu", "%w", err)
	}
	fill, err := newFill(s, "tensor", s.Tensor, 1)
	if err != nil {
		return nil, err
	}
	in, err := newBuffer(device, "in", 0, plan.In, true, fill)
	if err != nil {
		return nil, s.Errorf("tensor", "%w", err)
	}
	out, err := newBuffer(device, "out", 0, plan.Out, true, nil)
	if err != nil {
		return nil, s.Errorf("tensor", "%w", err)
	}
	launch, err := newLaunch(device.Chip, in.memory.Address, out.memory.Address)
	if err != nil {
		return nil, err
	}
	// Clearing out keeps a warm-up's output from passing for that of the timed launch.
	clearOut := out.clear
	if o.Sample && s.Warmup > 0 {
		clearOut = device.Chip.Memory().Snapshot() // which touches no page
	}
	timed, err := runLaunches(ctx, device, launch, s.Warmup, clearOut, o)
	if err != nil {
		return nil, err
	}
	r := newResult(s, gpu, timed, []Buffer{in, out})
	inBytes, outBytes := plan.In.Elements()*int64(in.DType.Size()), plan.Out.Elements()*int64(out.DType.Size())
	if timed.Time.Finished {
		r.Bandwidth.EffectiveGBps = gbps(inBytes+outBytes, timed.Time.Seconds)
	}
	if box, own, overlap, alignment := plan.Halo(); box != nil {
		r.Halo = &Halo{box, own, overlap, alignment, float64(timed.Bytes.GlobalRead) / float64(inBytes)}
	}
	r.Analyze() // The advice depends on the effective bandwidth and the halo.
	return r, nil
}

// runLaunches runs the warm-ups, calling between after each, and then the timed launch.
// A warm-up that hangs or faults stands for the timed launch.
func runLaunches(ctx context.Context, d *driver.Device, l sm90.Launch, warmups int, between func(), o sm90.Options) (*sm90.Result, error) {
	progress := o.Progress
	for i := 0; ; i++ {
		if progress != nil {
			o.Progress = func(done, total int64) { progress(int64(i)*total+done, int64(warmups+1)*total) }
		}
		r, err := d.Run(ctx, l, o)
		if err != nil || i == warmups || !r.Time.Finished {
			return r, err
		}
		between()
		if r.Sample.Partial() {
			// Another would leave L2 as this one has.
			i = warmups - 1
		}
	}
}

// NewResult makes a Result, for package reports, of a launch that was run on an sm90.Device directly. The spec describes
// the launch as far as it can, and is not run. The result has no checks and no buffers.
func NewResult(s *spec.Spec, gpu *sm90.Preset, r *sm90.Result) *Result {
	result := newResult(s, gpu, r, nil)
	result.NotChecked.Add(noExpectedOutput)
	return result
}

// noExpectedOutput is the entry in NotChecked of a run that has no values to compare its output with.
const noExpectedOutput = "the output"

func newResult(s *spec.Spec, gpu *sm90.Preset, r *sm90.Result, buffers []Buffer) *Result {
	result := &Result{Schema: Schema, Spec: s, Result: *r, Checks: []Check{}, Buffers: buffers}
	result.waive()
	result.assess(gpu)
	return result
}
