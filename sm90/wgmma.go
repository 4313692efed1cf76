package sm90

import (
	"fmt"
	"slices"

	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90/internal/record"
	"github.com/hopsim/hopsim/sm90/internal/tensor"
	"github.com/hopsim/hopsim/sm90/internal/timing"
)

const warpgroupWarps = record.WarpgroupWarps

// Wgmma describes a wgmma.mma_async.
type Wgmma struct {
	Product
	// DescriptorA and DescriptorB are matrix descriptors. With AInRegisters the first is unused.
	DescriptorA, DescriptorB uint64
	AInRegisters             bool
	// TransposeA and TransposeB make an operand of a 16-bit type MN-major.
	TransposeA, TransposeB bool
}

// warpgroup is four consecutive warps, which run each wgmma together.
type warpgroup struct {
	// warps may be fewer than four in a small block, which then cannot run a wgmma.
	warps []Warp
	// arrived has a bit for each warp that has issued the next wgmma. The last was past its issue slot at lastAt.
	arrived Lanes
	lastAt  sim.Cycles
	// wgmma is that instruction as its first warp gave it at a site, or else the last one that ran.
	wgmma Wgmma
	site  SiteID
	// operands is what the last one read from shared memory, by side.
	operands [2]tensor.Operand
	// registerChanges has each setmaxnreg that only some of the warps have executed so far, oldest first.
	registerChanges []registerChange
	groupSites      []groupSite
}

func (c *cta) warpgroupOf(w *Warp) *warpgroup {
	if c.warpgroups == nil {
		for first := 0; first < len(c.warps); first += warpgroupWarps {
			c.warpgroups = append(c.warpgroups, warpgroup{warps: c.warps[first:min(first+warpgroupWarps, len(c.warps))]})
		}
	}
	return &c.warpgroups[w.Index()/warpgroupWarps]
}

// Wgmma is wgmma.mma_async. The warp sleeps until all four of its warpgroup have issued it; shared memory is read then.
// Once awake, each warp takes its rows of the result with Accumulate. It completes in a WgmmaGroup.
func (w *Warp) Wgmma(op Op, x *Wgmma) {
	if !issueMMA(w, op, &x.Product, "wgmma") {
		return
	}
	g := w.cta.warpgroupOf(w)
	switch {
	case (x.TransposeA || x.TransposeB) && x.A.Size() != 2:
		w.Refuse(op.Site, fmt.Errorf("wgmma cannot transpose %v, only f16 and bf16", x.A))
		return
	case g.arrived == 0:
		g.wgmma, g.site = *x, op.Site
	case g.wgmma != *x:
		w.Fault(op.Site, g.describeMismatch(w, x))
		return
	}
	g.arrived |= 1 << (w.Index() % warpgroupWarps)
	g.lastAt = max(g.lastAt, w.clock.Now)
	if g.arrived.Count() < warpgroupWarps {
		w.sleep(op, record.Awaited{Kind: record.OnWarpgroup})
		return
	}
	g.arrived = 0
	g.run(w, op)
}

// Accumulate adds the warp's 16 rows of its last wgmma to d. If that has AInRegisters, a is the warp's fragment of A.
// It takes no time: on the chip, d must be left alone until the wgmma has been waited for.
func (w *Warp) Accumulate(x *Wgmma, a, d Fragment) {
	u := &w.m.tensor
	if w.m.log.Stopped || u.skips {
		return
	}
	g := w.cta.warpgroupOf(w)
	rows, firstRow := &g.operands[tensor.A], w.Index()%warpgroupWarps*x.warpRows()
	if x.AInRegisters {
		rows, firstRow = &u.a, 0
		u.decoder.FromRegisters(rows, tensor.A, x.A, x.warpRows(), a)
	}
	accumulator := x.accumulator(d)
	accumulator.Add(rows, &g.operands[tensor.B], firstRow)
}

// run starts the wgmma that w was the last to issue, and wakes the other three warps.
func (g *warpgroup) run(w *Warp, op Op) {
	r := record.Wgmma{MMA: record.MMA{Op: w.recordOf(op), FLOPs: g.wgmma.flops(), Type: g.wgmma.A}, At: g.lastAt}
	if !g.wgmma.AInRegisters {
		g.readOperand(w, &r, tensor.A)
	}
	if !r.Faulted {
		g.readOperand(w, &r, tensor.B)
	}
	g.warps[0].emitOwn(&r)
	if r.Faulted {
		return
	}
	if !w.m.tensor.voidsShared {
		w.m.spend(r.SharedBytes, 1)
	}
	w.m.spendOnProduct(r.FLOPs)
	var clocks [warpgroupWarps]*timing.Warp
	for i := range clocks {
		clocks[i] = &g.warps[i].clock
	}
	goOnAt := w.clock.Wgmma(&r, clocks)
	for i := range g.warps {
		g.warps[i].wake(goOnAt, func(wt *wait) bool { return wt.Kind == record.OnWarpgroup })
	}
	w.Stall(op.Site, goOnAt)
}

// readOperand reads one side of the wgmma from shared memory, and enters it in the record.
func (g *warpgroup) readOperand(w *Warp, r *record.Wgmma, side tensor.Side) {
	u, x := &w.m.tensor, &g.wgmma
	d, rows, t := tensor.Decode(x.DescriptorB, x.TransposeB), x.N, x.B
	if side == tensor.A {
		d, rows, t = tensor.Decode(x.DescriptorA, x.TransposeA), x.M, x.A
	}
	footprint := u.footprints.Of(d, rows)
	chunks := footprint.Chunks
	if end := uint32(SharedBase + w.m.launch.SharedBytes); footprint.Start < SharedBase || footprint.End > end {
		stray := slices.IndexFunc(chunks, func(address uint32) bool { return address < SharedBase || address+tensor.ChunkBytes > end })
		w.m.log.NoteSharedOverrun(r.Site, int64(footprint.End))
		w.Fault(SiteID(r.Site), describeStrayOperand(w, side, &d, chunks[stray]))
		r.Faulted = true
		return
	}
	r.Operands[side] = record.Operand{Swizzle: d.Swizzle, BaseOffset: uint8(d.BaseOffset), MNMajor: d.MNMajor, Footprint: footprint}
	r.SharedBytes += rows * tensor.RowBytes
	if !u.skips {
		u.decoder.FromShared(&g.operands[side], side, t, d.MNMajor, w.cta.memory, chunks)
	}
}

// describeMismatch words a warp that issues x while others of the warpgroup wait at another wgmma.
func (g *warpgroup) describeMismatch(w *Warp, x *Wgmma) sim.Finding {
	f := sim.Finding{
		Code: sim.Trap, Message: fmt.Sprintf("%v executes another wgmma than the rest of its warpgroup", w),
		Related: []sim.Related{w.m.names.Related(g.site.internal(), "%v executes this one", &g.warps[g.arrived.First()])},
		Fix:     "all four warps must execute the same wgmma with the same descriptors; each takes its own 16 rows of A by itself",
	}
	for i, d := range [][2]uint64{{x.DescriptorA, g.wgmma.DescriptorA}, {x.DescriptorB, g.wgmma.DescriptorB}} {
		if d[0] != d[1] {
			f.Details = append(f.Details, fmt.Sprintf("its descriptor of %c is %#x, and theirs %#x", 'A'+i, d[0], d[1]))
		}
	}
	return f
}

func describeStrayOperand(w *Warp, side tensor.Side, d *tensor.Descriptor, address uint32) sim.Finding {
	names := w.cta.cluster.names
	return sim.Finding{
		Code: sim.OutOfBounds,
		Message: fmt.Sprintf("the wgmma of warpgroup %d of %s reads %c at shared address %#x, outside the CTA's %d bytes from %#x",
			w.Index()/warpgroupWarps, names.CTA(w.Rank()), 'A'+side, address, w.m.launch.SharedBytes, SharedBase),
		Details: []string{fmt.Sprintf("its descriptor has start %s, leading offset %d bytes, stride offset %d bytes and swizzle %v",
			names.Shared(d.Start), d.LeadingBytes, d.StrideBytes, d.Swizzle)},
		Fix: "a descriptor holds its address and both offsets in units of 16 bytes; check those, and the size of dynamic shared memory",
	}
}
