package sm90

//lint:file-ignore SA1019 gmem.Hierarchy is deprecated only for users.

import (
	"context"
	"errors"
	"fmt"

	"github.com/hopsim/hopsim/internal/steering"
	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90/gmem"
	"github.com/hopsim/hopsim/sm90/internal/sample"
)

// compiled is a Program of the PTX front end, which can tell what a kernel's course depends on.
type compiled interface {
	// SteeredAt gives the site at which a result of the tensor cores can reach a branch or an address.
	SteeredAt() sim.Site
	// SteersByShared reports whether a branch, an address or a tensor map can depend on bytes of shared memory.
	SteersByShared() bool
}

// runSample runs a launch with Options.Sample. If that leaves out the arithmetic of its MMAs, or iterations of its
// loops, and then turns out to need them, the launch starts again.
func (d *Device) runSample(ctx context.Context, l Launch, o Options) (*Result, error) {
	program, isCompiled := l.Program.(compiled)
	if !isCompiled && !l.InertProducts {
		return d.run(ctx, l, o)
	}
	var productsKept string
	if !l.InertProducts {
		productsKept = explainProducts("one of their results can reach a branch or an address", program.SteeredAt())
	}
	if err := d.hostMemory.Reserve(2 * d.memory.TouchedBytes()); err != nil {
		return nil, fmt.Errorf("%w; a sampled launch keeps a copy of global memory", err)
	}
	restoreMemory := d.Memory().Snapshot()
	for {
		restoreCaches, restoreTouched := d.snapshotCaches(), o.host().Touched.Snapshot()
		r, err := d.run(ctx, l, o)
		steered, isSteered := errors.AsType[*steering.Error](err)
		unsound, isUnsound := errors.AsType[*sample.UnsoundSkip](err)
		switch {
		case isSteered:
			l.InertProducts = false
			productsKept = explainProducts("a branch or an address depends on memory that may hold one of their results, which is loaded", steered.Site)
		case isUnsound:
			o.loopsKept = unsound.Reason
		case err == nil && r.Tensor == nil && l.voidsShared(o):
			// It has run none of its MMAs, so its output is expected to be right.
			l.InertProducts = false
		default:
			if r != nil && r.Tensor != nil {
				r.Tensor.KeptBecause = productsKept
			}
			return r, err
		}
		restoreMemory()
		restoreCaches()
		restoreTouched()
	}
}

// snapshotCaches gives a function that puts L2 and the clock back as they are now. It may be called once.
func (d *Device) snapshotCaches() (restore func()) {
	start := d.clock
	if !d.warm {
		return func() { d.hierarchy, d.clock, d.warm = gmem.New(d.preset.memoryConfig()), start, false }
	}
	kept := d.hierarchy.Clone()
	return func() { d.hierarchy, d.clock = kept, start }
}

// voidsShared reports whether a sampled launch needs no bytes in shared memory. The checker would compare those of stores.
func (l *Launch) voidsShared(o Options) bool {
	program, isCompiled := l.Program.(compiled)
	return isCompiled && l.InertProducts && o.NoHazards && !program.SteersByShared()
}

func explainProducts(why string, site sim.Site) string {
	return fmt.Sprintf("%s at %s:%d", why, site.File, site.Line)
}

func (m *machine) beginSampling(residentClusters int64) {
	l := &m.launch
	s := sample.Launch{
		Shape: l.itemShape(), ResidentClusters: residentClusters, L2Bytes: m.device.preset.l2Bytes(),
		TooLarge: l.checkGrid(m.options), FirstCTA: func(cluster int64) string { return l.firstCTA(cluster).String() },
		Dispatcher: m.dispatcher, Chip: &m.chip, Counters: &m.observers.counters, Memory: m.global.memory, Log: &m.log,
	}
	if l.Tiles != nil {
		s.Tiled, s.Ahead = true, l.Tiles.Ahead
	}
	m.sampler = sample.New(s)
	m.tensor.skips, m.global.written = l.InertProducts, new(sample.Written)
	_, isCompiled := l.Program.(compiled)
	m.tensor.voidsShared = l.voidsShared(m.options)
	m.tma.skipsBytes = m.tensor.voidsShared
	if isCompiled && !m.options.WholeLoops {
		m.loops = m.sampler.FollowLoops(&skippingClusters{m: m}, int(l.Cluster.Count())*l.warps())
		m.loops.Steady.Unsound = m.options.loopsKept
		m.loops.Steady.Written = func(address uint64) bool { return m.global.written.Has(m.global.memory.Find(address, 1)) }
	}
}
