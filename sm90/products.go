package sm90

import (
	"context"
	"errors"
	"fmt"

	"github.com/hopsim/hopsim/internal/steering"
	"github.com/hopsim/hopsim/sim"
)

// runSample runs a launch with Options.Sample. If that leaves out the arithmetic of its MMAs and then turns out to
// need it, the launch starts again.
func (d *Device) runSample(ctx context.Context, l Launch, o Options) (*Result, error) {
	if !l.InertProducts {
		r, err := d.run(ctx, l, o)
		if compiled, ok := l.Program.(interface{ SteeredAt() sim.Site }); ok {
			explainProducts(r, "one of their results can reach a branch or an address", compiled.SteeredAt())
		}
		return r, err
	}
	restore, cold := d.Memory().Snapshot(), !d.warm
	r, err := d.run(ctx, l, o)
	steered, ok := errors.AsType[*steering.Error](err)
	if !ok {
		return r, err
	}
	restore()
	if cold {
		d.FlushL2()
	}
	l.InertProducts = false
	r, err = d.run(ctx, l, o)
	explainProducts(r, "a branch or an address depends on memory that may hold one of their results, which is loaded", steered.Site)
	return r, err
}

func explainProducts(r *Result, why string, site sim.Site) {
	if r != nil && r.Tensor != nil {
		r.Tensor.KeptBecause = fmt.Sprintf("%s at %s:%d", why, site.File, site.Line)
	}
}
