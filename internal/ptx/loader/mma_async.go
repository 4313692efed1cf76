package loader

import (
	"fmt"
	"slices"

	"github.com/hopsim/hopsim/internal/ptx/syntax"
	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90"
)

// wgmmas numbers a warp's wgmmas from 1. A register that one has written holds minus that number as its time
// of readiness: wait_group takes the time, and the number tells whether a reader has come too early.
type wgmmas struct {
	issued, waited sm90.Token
	// commits holds the count issued at each commit that has yet to be waited for.
	commits []sm90.Token
}

// maxPendingGroups is the most that wgmma.wait_group may leave pending.
const maxPendingGroups = 63

func (c *compiler) decodeWgmma() {
	var act func(w *warp, op sm90.Op)
	switch c.need("mma_async", "fence", "commit_group", "wait_group") {
	case "mma_async":
		c.decodeAsyncProduct()
		return
	case "fence":
		c.operands(0, 0)
		act = func(w *warp, op sm90.Op) { w.m.Compute(op.Site, 1) }
	case "commit_group":
		c.operands(0, 0)
		act = func(w *warp, op sm90.Op) {
			g := &w.wgmmas
			g.commits = append(slices.Delete(g.commits, 0, max(len(g.commits)-maxPendingGroups, 0)), g.issued)
			w.m.Commit(op, sm90.WgmmaGroup)
		}
	default:
		c.operands(1, 1)
		keep := c.immediate(0)
		if keep < 0 || keep > maxPendingGroups {
			c.fail("its count must be 0 to %d", maxPendingGroups)
		}
		act = func(w *warp, op sm90.Op) {
			if g := &w.wgmmas; len(g.commits) > keep {
				due := len(g.commits) - keep
				g.waited = g.commits[due-1]
				g.commits = slices.Delete(g.commits, 0, due)
			}
			w.m.WaitGroup(op, sm90.WgmmaGroup, keep, false)
		}
	}
	c.emit(instr{class: ordered, reach: sm90.WithinSM, meets: mnemonic(c.in), run: func(w *warp, in *instr, active lanes) {
		if w.converge(active) {
			act(w, in.op(active))
		}
	}})
}

// decodeAsyncProduct makes two instructions of a wgmma.mma_async: its issue, at which the warp may sleep until the
// rest of its warpgroup comes, and then the update of its accumulators.
func (c *compiler) decodeAsyncProduct() {
	p, ok := c.takeProduct()
	if !ok {
		return
	}
	x := sm90.Wgmma{Product: p, AInRegisters: c.operand(1).Kind == syntax.Vector}
	c.takeImmediates(&x)
	na, _, nd := p.Registers()
	d, descriptors := c.fragment(0, nd, p.D, true), []reg{c.constant(0), c.src(2, "b64")}
	src := append(slices.Clone(d), c.src(3, "pred"))
	if x.AInRegisters {
		src = append(src, c.fragment(1, na, p.A, false)...)
	} else {
		descriptors[0] = c.src(1, "b64")
	}
	c.emit(instr{product: issuedProduct, class: ordered, reach: sm90.WithinSM, src: append(descriptors, src[nd+1:]...), meets: mnemonic(c.in), effect: true, run: func(w *warp, in *instr, active lanes) {
		if !w.converge(active) {
			return
		}
		if odd := active &^ w.alike(active, in.src[:2]); odd != 0 {
			w.trap(in, odd.First(), sim.Trap, "its matrix descriptors differ from lane %d's; a wgmma takes the same ones in all 128 threads", active.First())
		}
		x.DescriptorA, x.DescriptorB = w.arg(in, 0, 0), w.arg(in, 1, 0)
		w.m.Wgmma(in.op(active), &x)
		w.suspendIfAsleep(active, w.pc, false)
	}})
	c.emit(instr{product: asyncProduct, dst: d, src: src, run: func(w *warp, in *instr, active lanes) { w.accumulate(in, active, &x) }})
}

// takeImmediates reads the signs of a floating-point wgmma, and the transposes of a 16-bit one.
func (c *compiler) takeImmediates(x *sm90.Wgmma) {
	next := 4
	flag := func(set, unset int) bool {
		n := c.immediate(next)
		if next++; n != set && n != unset {
			c.fail("operand %d must be %d or %d", next, unset, set)
		}
		return n == set
	}
	if x.A.IsFloat() {
		negateA, negateB := flag(-1, 1), flag(-1, 1)
		x.Negate = negateA != negateB
	}
	if x.A.Size() == 2 {
		x.TransposeA = !x.AInRegisters && flag(1, 0)
		x.TransposeB = flag(1, 0)
	}
	c.operands(next, next)
}

func (w *warp) accumulate(in *instr, active lanes, x *sm90.Wgmma) {
	w.wgmmas.issued++
	mark, rest := -w.wgmmas.issued, in.src[len(in.dst):]
	if w.m.SkipsProducts() {
		for _, r := range in.dst {
			w.regs[r].ready = mark
		}
		return
	}
	keeps, a, f := w.get(rest[0]).truth(), w.copyFragment(rest[1:]), &w.p.fragments
	f.result = f.result[:0]
	for _, r := range in.dst {
		v := &w.regs[r]
		sums := w.spreadOut(v)
		for l := range (active &^ keeps).All() {
			sums[l] = 0
		}
		v.ready, f.result = mark, append(f.result, sums)
	}
	w.m.Accumulate(x, a, f.result)
}

// guardAccumulators makes the instructions that may read a wgmma's result check that it has been waited for.
// Moves only pass the mark on: compilers put them between the wgmmas of a chain, and ptxas removes them.
func guardAccumulators(code []instr, registers int) {
	results := make([]bool, registers)
	holds := func(r reg) bool { return r >= 0 && results[r] }
	for grew := true; grew; {
		grew = false
		for pc := range code {
			in := &code[pc]
			for _, r := range in.dst {
				if !holds(r) && (in.product == asyncProduct || (in.copies || in.regroups) && slices.ContainsFunc(in.src, holds)) {
					results[r], grew = true, true
				}
			}
		}
	}
	for pc := range code {
		in, first := &code[pc], 0
		if in.product == asyncProduct {
			first = len(in.dst)
		}
		if !slices.ContainsFunc(in.src[first:], holds) {
			continue
		}
		run := in.run
		if in.shortcut = (shortcut{}); in.copies || in.regroups {
			in.run = func(w *warp, in *instr, active lanes) {
				var mark sm90.Token
				for _, r := range in.src {
					mark = min(mark, w.get(r).ready)
				}
				if run(w, in, active); mark < 0 {
					for _, r := range in.dst {
						w.regs[r].ready = mark
					}
				}
			}
		} else {
			in.run = func(w *warp, in *instr, active lanes) {
				w.checkWaited(in, in.src[first:])
				run(w, in, active)
			}
		}
	}
}

func (w *warp) checkWaited(in *instr, regs []reg) {
	for _, r := range regs {
		if v := w.get(r); -v.ready > w.wgmmas.waited {
			w.m.Report(in.site, sim.Finding{
				Code: sim.Race, Severity: sim.Warning,
				Message: fmt.Sprintf("%v reads an accumulator of a wgmma that it has not waited for", w.m),
				Details: []string{"PTX leaves the value undefined; where ptxas notices, it serialises the kernel's wgmmas instead"},
				Fix:     "run wgmma.commit_group and a wgmma.wait_group that covers it first, and keep the compiler from moving the read above the wait",
			})
			return
		}
	}
}
