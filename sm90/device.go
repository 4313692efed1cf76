package sm90

//lint:file-ignore SA1019 gmem.Hierarchy is deprecated only for users.

import (
	"context"
	"errors"

	"github.com/hopsim/hopsim/internal/argument"
	"github.com/hopsim/hopsim/internal/hostmemory"
	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90/gmem"
	"github.com/hopsim/hopsim/sm90/internal/sample"
	"github.com/hopsim/hopsim/sm90/internal/timing"
	"github.com/hopsim/hopsim/tma"
)

// Device is one GPU. Its memory and L2 last from one launch to the next.
type Device struct {
	preset     Preset
	timing     timing.Config
	memory     gmem.Memory
	hierarchy  *gmem.Hierarchy
	clock      sim.Cycles
	hostMemory hostmemory.Watcher
	// warm is set once a launch has run, until L2 is flushed.
	warm bool
}

// NewDevice returns a GPU with empty memory and cold caches.
func NewDevice(p *Preset) (*Device, error) {
	if p == nil {
		return nil, errors.New("a device needs a preset; LoadPreset gives one")
	}
	if err := p.check(); err != nil {
		return nil, err
	}
	return &Device{preset: *p, timing: p.timingConfig(), hierarchy: gmem.New(p.memoryConfig())}, nil
}

// Memory is the device's global memory.
func (d *Device) Memory() *gmem.Memory { return &d.memory }

// PutTensorMap encodes a tensor map into a new buffer, and returns its address.
func (d *Device) PutTensorMap(name string, m *tma.Map) (uint64, error) {
	if d == nil || d.hierarchy == nil {
		return 0, argument.Missing("device")
	}
	desc, err := m.Encode()
	if err != nil {
		return 0, err
	}
	b, err := d.memory.Alloc(name, int64(len(desc)), nil)
	if err != nil {
		return 0, err
	}
	b.Write(0, desc[:])
	return b.Address, nil
}

// Run simulates one launch. What the kernel does wrong is in the result's findings. An error means that the
// launch is illegal, needs something that is not modelled, passed a limit, or was cancelled.
func (d *Device) Run(ctx context.Context, l Launch, o Options) (*Result, error) {
	switch {
	case d == nil || d.hierarchy == nil:
		return nil, argument.Missing("device")
	case ctx == nil:
		return nil, argument.Missing("context")
	}
	if err := l.check(); err != nil {
		return nil, err
	}
	if err := l.checkGrid(o); err != nil && (!o.Sample || l.Grid.Count() > sample.MaxItems) {
		return nil, err
	}
	l.Grid, l.Block, l.Cluster = l.Grid.filled(), l.Block.filled(), l.Cluster.filled()
	if o.Sample {
		return d.runSample(ctx, l, o)
	}
	if r := d.runInTwoPhases(ctx, l, o); r != nil {
		return r, nil
	}
	return d.run(ctx, l, o)
}

func (d *Device) run(ctx context.Context, l Launch, o Options) (*Result, error) {
	defer l.Program.Close()
	m, err := newMachine(d, l, o)
	if err != nil {
		return nil, err
	}
	defer m.observers.stop()
	d.warm = true
	err = m.run(ctx)
	defer d.advanceClock(max(m.chip.Now, m.chip.End))
	if err != nil {
		return nil, err
	}
	return m.finish(), nil
}

// advanceClock sets the cycle at which the next launch starts. The caches keep times in few bits, so the count
// starts again from 0 while there is still room for a launch of gmem.MaxCycles.
func (d *Device) advanceClock(end sim.Cycles) {
	const restartCycles = 1 << 27
	d.clock = end
	if d.clock > restartCycles {
		d.hierarchy.RestartClock()
		d.clock = 0
	}
}

// Now is the value of Warp.Now at which the next launch starts. Now and then it starts again from 0.
func (d *Device) Now() sim.Cycles { return d.clock }

// FlushL2 empties L2, as other work on a lot of memory would. It takes no time and changes no data.
func (d *Device) FlushL2() {
	d.hierarchy.FlushL2()
	d.warm = false
}
