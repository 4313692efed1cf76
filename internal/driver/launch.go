package driver

import (
	"cmp"
	"context"
	"slices"

	"github.com/hopsim/hopsim/internal/hostside"
	"github.com/hopsim/hopsim/internal/ptx/loader"
	"github.com/hopsim/hopsim/internal/touched"
	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90"
)

// Launch is a kernel with its shape and arguments.
type Launch struct {
	Kernel *Kernel
	// A zero Cluster means the kernel's own.
	Grid, Block, Cluster sm90.Dim3
	DynamicSharedBytes   int
	// Args holds the bytes of each parameter.
	Args [][]byte
	// Stream is nil for the default one. Dependent lets the launch begin before the one before it there has ended.
	Stream    *Stream
	Dependent bool
}

// Outcome is a launch that has run.
type Outcome struct {
	Launch
	// Result is shared with the like launches that reuse it, and must not be changed.
	Result *sm90.Result
	// Reused is set if the launch was not simulated, because an earlier one had the same input.
	Reused bool
	// Wild is set if the kernel used an address that would have no page on the chip, which faults there.
	Wild     bool
	Pointers []Pointer
	// Touched lists the allocations that it read or wrote.
	Touched []*Allocation

	footprint *footprint
}

// Launch runs a kernel as a program's launch: findings name buffers by the parameters that passed them, the kernel's
// clocks go on from the device's, and an earlier result is reused where it is still right. Every buffer of the chip
// must be one of the device's allocations. If the launch breaks a rule, the error is a *launchrule.Error.
func (d *Device) Launch(ctx context.Context, l Launch, o sm90.Options) (*Outcome, error) {
	d.launches++
	compiled, bound, err := l.Kernel.bind(loader.Config{
		Grid: l.Grid, Block: l.Block, Cluster: l.Cluster, DynamicSharedBytes: l.DynamicSharedBytes, Args: l.Args,
		Registers: l.Kernel.Registers(l.Block), ClockOffset: d.clockOffset(), GridID: d.launches,
	})
	if err != nil {
		return nil, err
	}
	d.keepPages()
	if k := l.Kernel; k.ParamNames == nil {
		k.ParamNames = append([]string{}, k.paramNamesInSource()...)
	}
	out, key := &Outcome{Launch: l, Pointers: d.pointersIn(l)}, keyOf(l, o)
	defer nameAfter(out.Pointers)()
	var r run
	if stored := d.results.find(key); stored != nil {
		r, out.Reused = stored.run, true
		d.spend(r.result.Time.Seconds * 1e9)
		// L2 is nearer to what this launch would leave as it is than it would be empty.
		d.flushDue = false
	} else {
		missed := strays{device: d}
		hostside.Of(&o).ExplainAddress = missed.explain
		r, err = d.simulate(ctx, bound, o)
		if err != nil {
			return nil, err
		}
		out.Wild = missed.wild
		// What a stray access finds depends on allocations that no footprint holds.
		if r.result.Time.Finished && !compiled.RecordsTime && missed.known == nil {
			d.results.offer(key, r)
		}
	}
	d.results.previous = key
	out.Result, out.Touched, out.footprint = r.result, r.allocations, r.footprint
	if d.CheckOrder {
		accesses := r.accesses
		w := &work{name: l.Kernel.BareName(), allocations: r.allocations, blocks: accesses.Blocks()}
		w.accesses = func() *touched.Accesses { return accesses }
		races := d.enqueue(cmp.Or(l.Stream, d.DefaultStream()), w, l.Dependent)
		if len(races)+len(w.notChecked) > 0 && !o.NoHazards {
			out.Result = withFindings(r.result, races)
			out.Result.NotChecked.Add(w.notChecked...)
		}
	}
	return out, r.footprint.apply()
}

// run is what a simulation of a launch gave.
type run struct {
	result      *sm90.Result
	footprint   *footprint
	allocations []*Allocation
	// accesses is nil without CheckOrder.
	accesses *touched.Accesses
}

func (d *Device) simulate(ctx context.Context, l sm90.Launch, o sm90.Options) (r run, err error) {
	if d.CheckOrder {
		r.accesses = new(touched.Accesses)
		hostside.Of(&o).Touched = touched.Launch{Accesses: r.accesses, Unwritten: &d.unwritten}
	}
	r.footprint = d.watch(func() { r.result, err = d.Run(ctx, l, o) })
	if err := cmp.Or(err, r.footprint.hostErr); err != nil {
		return r, err
	}
	r.allocations = r.footprint.allocations()
	if d.CheckOrder {
		r.accesses.MarkUnchanged(r.footprint.unchangedLines())
	}
	if r.result.Sample.Partial() {
		// What the rest of the grid would have written is not known.
		for _, a := range r.allocations {
			d.unwritten.Forget(a.Address)
		}
	}
	return r, nil
}

// withFindings gives a copy of a result that has more findings. They come first among their severity, as causes.
func withFindings(r *sm90.Result, more []sim.Finding) *sm90.Result {
	var all sim.Findings
	for _, f := range slices.Concat(more, r.Findings) {
		all.Add(f)
	}
	with := *r
	with.Findings = all.List()
	return &with
}
