package driver

import (
	"cmp"
	"context"
	"slices"

	"github.com/hopsim/hopsim/internal/ptx/loader"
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
	if stored := d.results.find(key); stored != nil {
		out.Result, out.Reused, out.Touched, out.footprint = stored.result, true, stored.touched, stored.footprint
		d.spend(stored.result.Time.Seconds * 1e9)
		// L2 is nearer to what this launch would leave as it is than it would be empty.
		d.flushDue = false
	} else {
		missed := strays{device: d}
		o.ExplainAddress = missed.explain
		restore := nameAfter(out.Pointers)
		out.footprint = d.watch(func() { out.Result, err = d.Run(ctx, bound, o) })
		restore()
		if err := cmp.Or(err, out.footprint.hostErr); err != nil {
			return nil, err
		}
		out.Wild, out.Touched = missed.wild, out.footprint.allocations()
		// What a stray access finds depends on allocations that no footprint holds.
		if out.Result.Time.Finished && !compiled.RecordsTime && missed.known == nil {
			d.results.offer(key, out.Result, out.footprint)
		}
	}
	d.results.previous = key
	return out, out.footprint.apply()
}

// Image is an allocation as it was before a launch.
type Image struct {
	Address uint64
	Bytes   int64
	// Name is that of a variable or of the first pointer to it. It is empty for one that was reached through memory.
	Name string
	// Variable is the PTX name of the variable that it holds, if it does.
	Variable string
	// Pages holds the contents in order. They are shared, and must not be changed.
	Pages [][]byte
}

// Input gives, by address, the allocations that the launch touched or was given. It copies no device memory.
// It must be called before anything else is done on the device.
func (o *Outcome) Input() ([]Image, error) {
	m := o.Kernel.Module
	images := map[*Allocation]*Image{}
	add := func(a *Allocation, name string) error {
		variable := m.instance.VariableIn(a.Buffer)
		if images[a] != nil || variable == "" && slices.Contains(m.owned, a) {
			return nil // The parameters and the grid's barrier come with any launch.
		}
		if variable != "" {
			name = a.Name
		}
		images[a] = &Image{Address: a.Address, Bytes: a.Bytes, Name: name, Variable: variable}
		for index := range a.pages() {
			page, err := a.currentPage(index)
			if err != nil {
				return err
			}
			images[a].Pages = append(images[a].Pages, page)
		}
		return nil
	}
	var err error
	for _, p := range o.Pointers {
		err = cmp.Or(err, add(p.To, p.Name))
	}
	for _, a := range o.Touched {
		err = cmp.Or(err, add(a, ""))
	}
	if err != nil {
		return nil, err
	}
	for _, p := range o.footprint.pages {
		if image := images[p.allocation]; image != nil {
			image.Pages[p.index] = p.before
		}
	}
	var list []Image
	for _, image := range images {
		list = append(list, *image)
	}
	slices.SortFunc(list, func(a, b Image) int { return cmp.Compare(a.Address, b.Address) })
	return list, nil
}
