package executor

import (
	"fmt"
	"strings"

	"github.com/hopsim/hopsim/internal/ptx/ir"
	"github.com/hopsim/hopsim/internal/spin"
)

// Once a launch has gone a while with no warp ending, this file tells package spin how near each loop is to its end, and
// stops a loop that has none.

// watchLoops puts a watch on the comparisons in loops, and on the latches of loops that cannot end. It is done once.
func (p *Program) watchLoops() {
	p.watchesLoops = true
	code := p.ir.Code
	seen := make([]bool, len(code))
	// An inner loop's latch comes first, so each comparison goes to the innermost loop around it.
	for latch := range int32(len(code)) {
		if code[latch].Op != ir.Latch {
			continue
		}
		l := ir.LoopAt(p.ir, latch)
		if l.NeverEndsOnceRepeated() {
			p.watchStep(latch, stopEndlessLoop)
		}
		for pc := l.Top; pc < latch; pc++ {
			if in := &code[pc]; !seen[pc] && isComparison(in) && (l.Writes(in.Src[0]) || l.Writes(in.Src[1])) {
				p.watchStep(pc, measureTest(spin.LoopTest{PC: pc, Top: l.Top, End: latch + 1}, comparedAs(in)))
			}
			seen[pc] = true
		}
	}
	p.findStretches(p.ir.Literal(0))
}

// watchStep runs a watch before a step, in the launches whose loops are watched.
func (p *Program) watchStep(pc int32, watch handler) {
	run := p.steps[pc].run
	p.steps[pc].watched = true
	p.steps[pc].run = func(w *warp, s *step, active lanes) {
		if w.p.progress.WatchLoops {
			watch(w, s, active)
		}
		run(w, s, active)
	}
}

func stopEndlessLoop(w *warp, latch *step, active lanes) {
	w.m.Refuse(latch.site, fmt.Errorf("this loop never ends: %s goes round it, and nothing in it changes its condition", w.m.Thread(active.First())))
}

// measureTest gives the watch on a comparison whose operands are of a type. It follows the first active lane.
func measureTest(test spin.LoopTest, operand ir.Element) handler {
	return func(w *warp, s *step, active lanes) {
		lane := active.First()
		a, b := operand.Extend(w.arg(s, 0, lane)), operand.Extend(w.arg(s, 1, lane))
		if operand.Signed && int64(a) < int64(b) || !operand.Signed && a < b {
			a, b = b, a
		}
		test.Lane = int32(lane)
		if w.course.Nearer(test, a-b) {
			w.p.progress.Made()
		}
	}
}

func isComparison(in *ir.Instr) bool {
	form, ok := in.Form.(*ir.Arith)
	return ok && (form.Name == "setp" || form.Name == "set")
}

// comparedAs gives the type of a comparison's operands. Floats of one sign are in the order of their bits.
func comparedAs(in *ir.Instr) ir.Element {
	name := in.Form.(*ir.Arith).Srcs[0]
	e := ir.Element{Bytes: 4, Signed: name[0] == 's'}
	switch {
	case strings.HasSuffix(name, "16"):
		e.Bytes = 2
	case strings.HasSuffix(name, "64"):
		e.Bytes = 8
	}
	return e
}
