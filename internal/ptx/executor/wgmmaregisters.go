package executor

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/hopsim/hopsim/internal/ptx/alu"
	"github.com/hopsim/hopsim/internal/ptx/ir"
	"github.com/hopsim/hopsim/internal/ptx/scoreboard"
	"github.com/hopsim/hopsim/sim"
)

// This file checks how a warp treats the registers of its wgmmas (PTX ISA 9.7.15.7). A copy is no access, since ptxas
// only renames the register.

// wgmmaRegisters is what a warp remembers for that.
type wgmmaRegisters struct {
	// fences and waits count its wgmma.fence and wgmma.wait_group.
	fences, waits int
	// writes has the latest write of each register that a wgmma may take.
	writes []registerWrite
	// anyUnfenced is set if there may have been such a write since the last fence.
	anyUnfenced bool
	// issued has the latest run of each wgmma.
	issued []issuedWgmma
	// firstIssued is the storage of issued while that is short, which spares the host a cache miss.
	firstIssued [4]issuedWgmma
}

// registerWrite is a step, and the count of fences before it. The step is nil if the register needs no fence.
type registerWrite struct {
	step   *step
	fences int
}

type issuedWgmma struct {
	// pc is that of its accumulation.
	pc     int32
	number scoreboard.Wgmma
	// waits is the count of waits before it.
	waits int
	// a is its registers of A, and overwrittenBy a step that has changed one of them while it was in flight.
	a             []alu.Vector
	overwrittenBy *step
}

// wgmmaState gives the warp's wgmmaRegisters, which most kernels never need.
func (w *warp) wgmmaState() *wgmmaRegisters {
	if w.wgmmas == nil {
		w.wgmmas = &wgmmaRegisters{writes: make([]registerWrite, len(w.p.ir.Registers))}
		w.wgmmas.issued = w.wgmmas.firstIssued[:0]
	}
	return w.wgmmas
}

func (g *wgmmaRegisters) reset() {
	g.fences, g.waits, g.anyUnfenced = 0, 0, false
	clear(g.writes)
	for i := range g.issued {
		g.issued[i].number, g.issued[i].overwrittenBy = 0, nil
	}
}

// fence makes all writes so far visible to wgmmas.
func (g *wgmmaRegisters) fence() { g.fences, g.anyUnfenced = g.fences+1, false }

// latest gives the latest run of the wgmma at a pc. Its number is 0 if there has been none.
func (g *wgmmaRegisters) latest(pc int32) *issuedWgmma {
	for i := range g.issued {
		if g.issued[i].pc == pc {
			return &g.issued[i]
		}
	}
	g.issued = append(g.issued, issuedWgmma{pc: pc})
	return &g.issued[len(g.issued)-1]
}

// runBesideWgmmas runs a step that may read the result of a wgmma, or write one of its operands.
func runBesideWgmmas(w *warp, s *step, active lanes) {
	g, copies := w.wgmmaState(), s.Op == ir.Move || s.Op == ir.Repack
	write, writer := registerWrite{s, g.fences}, scoreboard.Wgmma(0)
	w.board.EndChain()
	if copies {
		write = g.unfenced(s.Src)
	}
	switch {
	case s.ReadsAccumulator && copies:
		writer = w.board.Writer(s.Src)
	case s.ReadsAccumulator && w.board.InFlight(s.Inputs()):
		reportAccumulator(w, s, "read")
	case !copies || s.Src[0].IsConstant():
		if slices.ContainsFunc(s.WritesAccumulatorOf, func(pc int32) bool { return g.inFlight(w, pc) != nil }) {
			reportAccumulator(w, s, "write")
		}
	}
	handlerOf(s.Op)(w, s, active)
	w.board.Inherit(s.Dst, writer)
	if s.FeedsWgmma {
		g.anyUnfenced = g.anyUnfenced || write.step != nil
		for _, r := range s.Dst {
			g.writes[r] = write
		}
	}
	for _, pc := range s.WritesAOf {
		g.checkA(w, s, pc, copies)
	}
}

func reportAccumulator(w *warp, s *step, access string) {
	w.m.Report(s.site, sim.Finding{
		Code: sim.Race, Severity: sim.Warning,
		Message: fmt.Sprintf("%v %ss an accumulator of a wgmma that it has not waited for", w.m, access),
		Details: []string{"PTX leaves the value undefined; where ptxas notices, it serialises the kernel's wgmmas instead"},
		Fix:     fmt.Sprintf("run wgmma.commit_group and a wgmma.wait_group that covers it first, and keep the compiler from moving the %s above the wait", access),
	})
}

// unfenced gives a write to any of some operands since the last fence, or else the zero value.
func (g *wgmmaRegisters) unfenced(operands []ir.Reg) registerWrite {
	if !g.anyUnfenced {
		return registerWrite{}
	}
	for _, r := range operands {
		if !r.IsConstant() && g.writes[r].step != nil && g.writes[r].fences == g.fences {
			return g.writes[r]
		}
	}
	return registerWrite{}
}

// inFlight gives the latest run of the wgmma at a pc, or nil if that has been waited for.
func (g *wgmmaRegisters) inFlight(w *warp, pc int32) *issuedWgmma {
	if x := g.latest(pc); w.board.Pending(x.number) {
		return x
	}
	return nil
}

// checkA follows a step that has written registers of A of the wgmma at a pc.
//
// Triton's loops write them between two waits, of which only the second covers the wgmma, and leave it to ptxas to
// use other registers meanwhile. So after any wait, the write is a mistake only if the wgmma comes round again first.
func (g *wgmmaRegisters) checkA(w *warp, s *step, pc int32, copies bool) {
	x, wgmma := g.inFlight(w, pc), &w.p.steps[pc]
	if x == nil {
		return
	}
	for i, r := range wgmma.Inputs()[1:] {
		sameWord := func(a, b uint64) bool { return uint32(a) == uint32(b) }
		if slices.Contains(s.Dst, r) && !slices.EqualFunc(w.regs.Get(r).Lanes(&w.p.scratch.vectors[0])[:], x.a[i][:], sameWord) {
			x.overwrittenBy = s
		}
	}
	if x.overwrittenBy == s && !copies && x.waits == g.waits {
		x.reportOverwrite(w, wgmma)
	}
}

func (x *issuedWgmma) reportOverwrite(w *warp, wgmma *step) {
	w.m.Report(x.overwrittenBy.site, sim.Finding{
		Code:    sim.Race,
		Message: fmt.Sprintf("%v overwrites a register of A while an earlier wgmma may still be reading it", w.m),
		Related: []sim.Related{{Site: w.p.ir.Sites[wgmma.Site], Message: "that wgmma reads it here"}},
		Details: []string{"a wgmma reads its registers until a wgmma.wait_group covers it, and ptxas neither waits nor warns"},
		Fix:     "commit that wgmma and wait for its group before the write, or let the rounds take turns with several sets of registers",
	})
	x.overwrittenBy = nil
}

// issue checks the registers of a wgmma that has just been entered in the scoreboard.
func (g *wgmmaRegisters) issue(w *warp, s *step) {
	pc, a := w.groups.PC-1, s.Inputs()[1:]
	if write := cmp.Or(g.unfenced(s.Dst), g.unfenced(a)); write.step != nil || g.fences == 0 {
		reportMissingFence(w, s, write.step)
		// The wgmmas after this one lack the same fence.
		g.fence()
	}
	x := g.latest(pc)
	if x.overwrittenBy != nil && w.board.Pending(x.number) {
		x.reportOverwrite(w, s)
	}
	x.a = slices.Grow(x.a[:0], len(a))[:len(a)]
	x.number, x.waits, x.overwrittenBy = w.board.LatestWgmma(), g.waits, nil
	for i, r := range a {
		x.a[i] = *w.regs.Get(r).Lanes(&x.a[i])
	}
}

func reportMissingFence(w *warp, wgmma, writer *step) {
	f := sim.Finding{
		Code: sim.Race, Severity: sim.Warning,
		Message: fmt.Sprintf("%v issues its first wgmma with no wgmma.fence before it", w.m),
		Details: []string{"PTX leaves the result undefined; where ptxas notices, it adds the fence itself"},
		Fix:     "run wgmma.fence after the last write to the accumulators and to A, and keep the compiler from moving a write below it",
	}
	if writer != nil {
		f.Message = fmt.Sprintf("%v issues a wgmma with no wgmma.fence after the last write to one of its registers", w.m)
		f.Related = []sim.Related{{Site: w.p.ir.Sites[writer.Site], Message: "the register is written here"}}
	}
	w.m.Report(wgmma.site, f)
}
