package workloads

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/hopsim/hopsim/internal/argument"
	"github.com/hopsim/hopsim/internal/intmath"
	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/workloads/internal/builtin"
	"github.com/hopsim/hopsim/workloads/internal/reference"
	"github.com/hopsim/hopsim/workloads/layout"
	"github.com/hopsim/hopsim/workloads/spec"
)

// StencilFuncs defines a stencil by pure functions, in the manner of Mojo's stencil_gpu. For each output:
//
//	acc := Init()
//	for each tap of Window(out), row-major, in steps of the spec's dilation:
//		acc = Compute(tap, acc, the value that Load(tap) selects)
//	store Finalize(out, acc), rounded to the dtype
//
// Coordinates are outermost first. Only Compute is required.
type StencilFuncs struct {
	// Window gives the input that an output reads, from lo up to but not including hi. Only the entries of the spec's
	// axes count; on the others a tap has the output's coordinate. By default it is the spec's window, stride and padding.
	Window func(out layout.Coord) (lo, hi layout.Coord)
	// Load is the boundary. It names the input element to read for a tap, which may lie outside the input,
	// or it returns false and the value to use instead. Without it, taps outside the input are skipped.
	Load func(tap layout.Coord) (from layout.Coord, read bool, otherwise float64)
	// Init gives the first accumulator; by default 0.
	Init func() float64
	// Compute takes one tap into the accumulator.
	Compute func(tap layout.Coord, acc, x float64) float64
	// Finalize gives the output, even of an empty window; by default acc.
	Finalize func(out layout.Coord, acc float64) float64
}

// RunStencil is Run for a stencil that f defines, with one thread for each output and no shared memory. The spec's
// window, stride, dilation and padding set the shape of the output. The only check is of the output, against a plain
// loop over f.
func RunStencil(ctx context.Context, s *spec.Spec, f StencilFuncs, o sm90.Options) (*Result, error) {
	switch {
	case ctx == nil:
		return nil, argument.Missing("context")
	case s == nil:
		return nil, argument.Missing("spec")
	}
	if err := checkStencilKeys(s, f); err != nil {
		return nil, err
	}
	s = s.Clone()
	s.Method = spec.Direct
	plan, gpu, err := resolve(s)
	if err != nil {
		return nil, err
	}
	plan.Spec.Boundary, plan.Spec.Reduce, plan.Spec.Weights = "", "", nil
	f = f.withDefaults(plan)
	r, err := runPlan(ctx, plan, gpu, func(d *sm90.Device, in, out uint64) (sm90.Launch, error) {
		return plan.LaunchFuncs(builtin.Funcs(f), d, in, out)
	}, o)
	if err != nil || !r.Time.Finished {
		return r, err
	}
	in, out := r.Buffers[0], r.Buffers[1]
	boxes := []reference.Box{{Lo: make([]int64, len(out.Shape)), Hi: out.Shape}}
	if r.Sample.Partial() {
		boxes = simulatedBoxes(plan, r.Sample)
		r.leaveUnsampled(otherOutput)
	}
	output := outputCheck(0, 0, "")
	for _, box := range boxes {
		if err := f.checkOutput(ctx, r.Spec, in, out, box, &output); err != nil {
			return nil, err
		}
	}
	r.Checks = []Check{output}
	return r, nil
}

func checkStencilKeys(s *spec.Spec, f StencilFuncs) error {
	switch {
	case f.Compute == nil:
		return errors.New("StencilFuncs.Compute is nil")
	case s.Kind != spec.Stencil:
		return s.Errorf("kind", "RunStencil takes kind stencil, not %s", s.Kind)
	case s.Method != "" && s.Method != spec.Direct:
		return s.Errorf("method", "a box cannot be fitted to windows that a function gives; use method direct")
	case s.Vector > 1:
		return s.Errorf("vector", "the functions make one output at a time; use vector: 1")
	case s.Boundary != "":
		return s.Errorf("boundary", "StencilFuncs.Load is the boundary; leave this key out")
	case s.Reduce != "":
		return s.Errorf("reduce", "StencilFuncs.Compute is the reduction; leave this key out")
	case s.Weights != nil:
		return s.Errorf("weights", "StencilFuncs.Compute applies any weights; leave this key out")
	}
	return nil
}

func (f StencilFuncs) withDefaults(plan *builtin.Plan) StencilFuncs {
	if f.Window == nil {
		f.Window = plan.DefaultWindow
	}
	if f.Load == nil {
		window, s := f.Window, plan.Spec
		f.Load = func(tap layout.Coord) (layout.Coord, bool, float64) { return tap, true, 0 }
		f.Window = func(out layout.Coord) (lo, hi layout.Coord) {
			lo, hi = window(out)
			for i, d := range s.Axes {
				if step := int64(s.Dilation[i]); lo[d] < 0 {
					lo[d] = intmath.Mod(lo[d], step)
				}
				hi[d] = min(hi[d], s.Tensor.Shape[d])
			}
			return lo, hi
		}
	}
	if f.Init == nil {
		f.Init = func() float64 { return 0 }
	}
	if f.Finalize == nil {
		f.Finalize = func(_ layout.Coord, acc float64) float64 { return acc }
	}
	return f
}

// checkOutput adds a box of outputs to c. It evaluates the stencil again, one output after another, with no tiles or threads.
func (f StencilFuncs) checkOutput(ctx context.Context, s *spec.Spec, in, out Buffer, box reference.Box, c *Check) error {
	elements := int64(1)
	for d := range box.Lo {
		elements *= box.Hi[d] - box.Lo[d]
	}
	c.Expected += elements
	for i := range elements {
		if i%1024 == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		var at layout.Coord
		for d, lo := range slices.Backward(box.Lo) {
			n := box.Hi[d] - lo
			at[d], i = lo+i%n, i/n
		}
		if want, got := out.DType.FromFloat(f.evaluate(s, in, at)), out.element(at); got == want {
			c.Simulated++
		} else if c.Detail == "" {
			c.Detail = fmt.Sprintf("out%v is %v, expected %v", at[:len(out.Shape)], out.DType.Float(got), out.DType.Float(want))
		}
	}
	c.OK = c.Simulated == c.Expected
	return nil
}

func (f StencilFuncs) evaluate(s *spec.Spec, in Buffer, out layout.Coord) float64 {
	lo, hi := f.Window(out)
	var visit func(d int, tap layout.Coord, acc float64) float64
	visit = func(d int, tap layout.Coord, acc float64) float64 {
		if d == len(in.Shape) {
			from, read, x := f.Load(tap)
			if read {
				x = in.DType.Float(in.element(from))
			}
			return f.Compute(tap, acc, x)
		}
		i := slices.Index(s.Axes, d)
		if i < 0 {
			return visit(d+1, tap, acc)
		}
		for tap[d] = lo[d]; tap[d] < hi[d]; tap[d] += int64(s.Dilation[i]) {
			acc = visit(d+1, tap, acc)
		}
		return acc
	}
	return f.Finalize(out, visit(0, out, f.Init()))
}

// element gives the bits at a coordinate.
func (b Buffer) element(at layout.Coord) uint64 {
	var offset int64
	for d, stride := range b.array.Strides {
		offset += at[d] * stride
	}
	return b.DType.Load(b.memory.From(offset * int64(b.DType.Size())))
}
