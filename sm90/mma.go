package sm90

import (
	"fmt"

	"github.com/hopsim/hopsim/internal/steering"
	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90/internal/record"
	"github.com/hopsim/hopsim/sm90/internal/tensor"
	"github.com/hopsim/hopsim/smem"
)

// tensorUnit does the arithmetic of all the tensor cores.
type tensorUnit struct {
	// skips is set if sampling leaves that arithmetic out.
	skips bool
	// voidsShared is set if nothing then depends on the bytes of shared memory, so that stores to it need not move them.
	voidsShared bool
	decoder     tensor.Decoder
	footprints  tensor.Footprints
	// Scratch: the operands that come from registers.
	a, b tensor.Operand
}

// SkipsProducts reports whether MMAs take their time but compute nothing, so that their fragments may be left out.
func (w *Warp) SkipsProducts() bool { return w.m.tensor.skips }

// Steer announces a load on whose result a branch or an address may depend. If MMAs compute nothing and the load could
// read one of their results back, the launch starts again with the arithmetic.
func (w *Warp) Steer(a *Access) {
	if !w.SkipsProducts() {
		return
	}
	for l := range a.Lanes.All() {
		if a.Space == Shared || w.m.global.written.Has(w.Memory().Find(a.At(l), 1)) {
			w.Refuse(a.Site, &steering.Error{Site: w.m.log.Names.Site(record.SiteID(a.Site))})
			return
		}
	}
}

// issueMMA issues the tensor-core instruction of a name, and reports whether it can run.
func issueMMA(w *Warp, op Op, p *Product, name string) bool {
	w.issue(op.Site)
	if err := p.Check(); err != nil {
		w.Refuse(op.Site, fmt.Errorf("%s: %w", name, err))
	} else if (p.M == wgmmaRows) != (name == "wgmma") {
		w.Refuse(op.Site, fmt.Errorf("%s cannot have an M of %d", name, p.M))
	} else if op.Lanes != smem.AllLanes {
		w.Fault(op.Site, sim.Finding{
			Code: sim.WarpSync, Message: fmt.Sprintf("only lanes %v of %v execute %s, which needs the whole warp", op.Lanes, w, name),
			Fix: "move it out of the divergent code, let no lane exit before it, and make the block a multiple of 32 threads",
		})
	}
	return !w.m.log.Stopped
}

// MMA is mma.sync: it adds a times b to d, and returns when d is ready. It starts no earlier than operandsAt.
// The fragments have the lengths that Product.Registers gives.
func (w *Warp) MMA(op Op, p *Product, operandsAt Token, a, b, d Fragment) Token {
	if !issueMMA(w, op, p, "mma.sync") {
		return w.clock.Now
	}
	if u := &w.m.tensor; !u.skips {
		u.decoder.FromRegisters(&u.a, tensor.A, p.A, p.M, a)
		u.decoder.FromRegisters(&u.b, tensor.B, p.B, p.N, b)
		accumulator := p.accumulator(d)
		accumulator.Add(&u.a, &u.b, 0)
	}
	r := record.MMA{Op: w.recordOf(op), FLOPs: p.flops(), Type: p.A}
	w.m.spend(1, workOfCopy)
	w.m.spendOnProduct(r.FLOPs)
	w.emit(&r)
	return w.clock.MMA(&r, operandsAt)
}
