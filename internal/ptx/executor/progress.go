package executor

import (
	"fmt"
	"slices"

	"github.com/hopsim/hopsim/internal/ptx/foresee"
	"github.com/hopsim/hopsim/internal/ptx/ir"
	"github.com/hopsim/hopsim/internal/ptx/regfile"
	"github.com/hopsim/hopsim/internal/spin"
	"github.com/hopsim/hopsim/sim/dtype"
	"github.com/hopsim/hopsim/sm90/gmem"
)

// loopWatch tells package spin how near each loop is to its end, and what steers it. A launch has one only once it has
// gone a while with no warp ending.
type loopWatch struct {
	p      *Program
	kernel *foresee.Kernel
	// unwatched has the handlers that it has replaced.
	unwatched map[int32]handler
	// nearedAt has, for each of the kernel's loops, the work at which a warp last came nearer to its end.
	nearedAt      []spin.Work
	watchesInputs bool
}

// Outlook implements spin.Looper.
func (w *warp) Outlook(q spin.Question) (o spin.Outlook, answered bool) {
	p, g := w.p, &w.groups
	if p.watch == nil {
		p.watchLoops(w.m.Memory())
	}
	if p.progress.WantsInputs() && !p.watch.watchesInputs {
		p.watch.watchInputs()
	}
	if g.Lanes&g.Live == 0 {
		return o, false
	}
	lane := g.Lanes.First()
	thread := foresee.Thread{
		PC:       g.PC,
		Register: func(r ir.Reg) uint64 { return w.regs.Get(r).At(lane) },
		Special: func(pc int32) uint64 {
			var v regfile.Value
			setSpecial(w, &p.steps[pc], &v)
			return v.At(lane)
		},
	}
	sights := p.watch.kernel.Look(thread, q.Budget)
	if s, found := p.watch.kernel.LookBeyond(thread, spin.GlanceWork); found {
		sights = append(sights, s)
	}
	for _, s := range sights {
		if this := p.watch.outlookOf(s, w.m.Thread(lane), q); this.Prospect > o.Prospect {
			o = this
		}
	}
	return o, true
}

// outlookOf puts a sight into words.
func (lw *loopWatch) outlookOf(s foresee.Sight, thread string, q spin.Question) spin.Outlook {
	o := spin.Outlook{Site: int32(lw.p.steps[s.Latch].site)}
	switch {
	case s.Verdict == foresee.Repeats && s.Period == 1:
		o.Prospect, o.Reason = spin.Endless, thread+" goes round it, and nothing in it changes its condition"
	case s.Verdict == foresee.Repeats:
		o.Prospect, o.Reason = spin.Endless, fmt.Sprintf("%s goes round it, and all that decides its condition repeats every %d iterations", thread, s.Period)
	case !q.Far:
	case s.Verdict == foresee.Lost:
		o.Prospect, o.Reason = spin.Hopeless, fmt.Sprintf("%s comes no nearer to the end of this loop in its next %d iterations", thread, s.Laps)
	case s.Verdict == foresee.Counted && s.Laps > 0:
		o.Prospect, o.Reason = spin.Doubtful, fmt.Sprintf("%s has more than %d iterations of this loop to go", thread, s.Laps)
	case s.Verdict == foresee.Unknown && !lw.nearedOutside(s.Loop, q.Since):
		o.Prospect, o.Reason = spin.Doubtful, thread+" is still in this loop, whose end depends on data that is yet to be computed"
	}
	return o
}

// nearedOutside reports whether any loop has come nearer to its end lately, but for those inside one loop.
func (lw *loopWatch) nearedOutside(l foresee.Loop, since spin.Work) bool {
	for i, at := range lw.nearedAt {
		if at > since && !l.Encloses(lw.kernel.Loops[i]) {
			return true
		}
	}
	return false
}

// watchLoops puts a watch on each comparison that changes in the innermost loop around it.
func (p *Program) watchLoops(memory *gmem.Memory) {
	kernel := foresee.New(foresee.Launch{
		Program: p.ir, Memory: memory,
		Constant: func(r ir.Reg) uint64 { return p.pool.Constants[^r].Base },
		WorkOf:   func(pc int32) spin.Work { return workOfOneThread(&p.steps[pc]) },
	})
	lw := &loopWatch{p: p, kernel: kernel, unwatched: map[int32]handler{}, nearedAt: make([]spin.Work, len(kernel.Loops))}
	code, seen := p.ir.Code, make([]bool, len(p.steps))
	for i, l := range kernel.Loops {
		written := map[ir.Reg]bool{}
		for pc := l.Top; pc < l.Latch; pc++ {
			for _, r := range code[pc].Dst {
				written[r] = true
			}
		}
		for pc := l.Top; pc < l.Latch; pc++ {
			in := &code[pc]
			if c, compares := foresee.ComparisonOf(in); compares && !seen[pc] && (written[in.Src[0]] || written[in.Src[1]]) {
				lw.watchTest(spin.LoopTest{PC: pc, Top: l.Top, End: l.Latch + 1}, c, &lw.nearedAt[i])
			}
			seen[pc] = true
		}
	}
	p.watch = lw
	p.findStretchesAgain()
}

// watchTest follows a comparison in the first active lane.
func (lw *loopWatch) watchTest(test spin.LoopTest, c foresee.Comparison, nearedAt *spin.Work) {
	run := lw.p.steps[test.PC].run
	lw.replace(test.PC, func(w *warp, s *step, active lanes) {
		lane := active.First()
		test.Lane = int32(lane)
		if w.course.Nearer(test, c.Distance(w.arg(s, 0, lane), w.arg(s, 1, lane))) {
			w.p.progress.Made()
			*nearedAt = w.p.progress.Work
		}
		run(w, s, active)
	})
}

// watchInputs puts a watch on each instruction that gives the loops their data.
func (lw *loopWatch) watchInputs() {
	lw.watchesInputs = true
	for pc, input := range lw.kernel.Inputs() {
		if input.Address || input.Result {
			lw.watchInput(int32(pc), input)
		}
	}
	lw.p.findStretchesAgain()
}

func (lw *loopWatch) watchInput(pc int32, input foresee.Input) {
	s := &lw.p.steps[pc]
	run := s.run
	var address, results []ir.Reg
	if input.Address {
		address = s.Src[:1]
		if s.Op == ir.BulkCopy {
			address = s.Src
		}
	}
	if input.Result {
		results = s.Dst
	}
	adds := s.Op == ir.Atomic && s.Form.(*ir.Access).Reduce == dtype.Add
	lw.replace(pc, func(w *warp, s *step, active lanes) {
		if !w.p.progress.WantsInputs() {
			run(w, s, active)
			return
		}
		place, _ := digest(w, uint64(pc), address, active)
		run(w, s, active)
		both, sum := digest(w, place, results, active)
		if input.Direct && w.course.IsCounting(pc, sum, adds) {
			both = place
		}
		w.p.progress.SteeredBy(both)
	})
}

// digest mixes some registers of some lanes into a hash, and also gives their sum.
func digest(w *warp, hash uint64, regs []ir.Reg, set lanes) (_, sum uint64) {
	w.spend(len(regs), workOfDigest)
	hash = spin.Mix(0, hash)
	for _, r := range regs {
		values := w.regs.Get(r).Lanes(&w.p.scratch.vectors[0])
		for l := range set.All() {
			hash, sum = spin.Mix(hash, values[l]), sum+values[l]
		}
	}
	return hash, sum
}

// replace gives a step another handler until the launch ends.
func (lw *loopWatch) replace(pc int32, run handler) {
	s := &lw.p.steps[pc]
	if !s.watched {
		lw.unwatched[pc] = s.run
	}
	s.run, s.watched = run, true
}

// unwatchLoops leaves the program as the launch found it.
func (p *Program) unwatchLoops() {
	if p.watch == nil {
		return
	}
	for pc, run := range p.watch.unwatched {
		p.steps[pc].run, p.steps[pc].watched = run, false
	}
	p.watch = nil
	p.findStretchesAgain()
}

// findStretchesAgain follows a change in which steps are watched.
func (p *Program) findStretchesAgain() {
	p.pool.Constants = slices.Clip(p.pool.Constants[:len(p.ir.Constants)])
	p.findStretches(p.ir.Literal(0))
}
