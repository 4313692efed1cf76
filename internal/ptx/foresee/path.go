package foresee

import (
	"cmp"
	"slices"

	"github.com/hopsim/hopsim/internal/ptx/alu"
	"github.com/hopsim/hopsim/internal/ptx/ir"
	"github.com/hopsim/hopsim/internal/spin"
)

// path is the slice that steers a loop, in a form that one thread can run quickly.
type path struct {
	k     *Kernel
	loop  Loop
	steps []step
	// operands lists the registers and constants that the steps name. A slot is an index into it.
	operands []ir.Reg
}

type step struct {
	*ir.Instr
	pc       int32
	work     spin.Work
	src, dst []int
	guard    int
	// to is the step that a branch goes to, or one past the last if the thread leaves.
	to         int
	compares   bool
	comparison Comparison
}

func (k *Kernel) pathThrough(l Loop) *path {
	if p := k.paths[l]; p != nil {
		return p
	}
	p, slots := &path{k: k, loop: l}, map[ir.Reg]int{}
	slotsOf := func(regs ...ir.Reg) (list []int) {
		for _, r := range regs {
			if _, ok := slots[r]; !ok {
				slots[r], p.operands = len(p.operands), append(p.operands, r)
			}
			list = append(list, slots[r])
		}
		return list
	}
	for pc := range k.steering(l).members {
		in := &k.code[pc]
		s := step{Instr: in, pc: pc, work: k.WorkOf(pc), src: slotsOf(in.Src...), dst: slotsOf(in.Dst...)}
		if in.Guard.Present {
			s.guard = slotsOf(in.Guard.Reg)[0]
		}
		s.comparison, s.compares = ComparisonOf(in)
		p.steps = append(p.steps, s)
	}
	for i := range p.steps {
		s := &p.steps[i]
		s.to = len(p.steps)
		if len(s.Targets) > 0 && !l.leaves(s.Instr) {
			s.to = p.stepFrom(s.Targets[0])
		}
	}
	k.paths[l] = p
	return p
}

// stepFrom gives the first step at or after a pc.
func (p *path) stepFrom(pc int32) int {
	i, _ := slices.BinarySearchFunc(p.steps, pc, func(s step, pc int32) int { return cmp.Compare(s.pc, pc) })
	return i
}

// walk is a thread on a path.
type walk struct {
	*path
	thread Thread
	// values has an element for each slot, and trends one for each step.
	values []uint64
	trends []trend
	// hasLoaded is set once the thread has read memory.
	hasLoaded bool
	cycle     cycleFinder
	// These are storage for one instruction.
	arithmetic alu.Operands
	vectors    [len(alu.Operands{}.Src) + len(alu.Operands{}.Dst)]alu.Vector
	bytes      [32]byte
}

// follow takes a thread along the path, and also gives what is left of the budget.
func (p *path) follow(t Thread, budget spin.Work) (Sight, spin.Work) {
	w := &walk{path: p, thread: t, values: make([]uint64, len(p.operands)), trends: make([]trend, len(p.steps))}
	for slot, r := range p.operands {
		if !r.IsConstant() {
			r = p.k.origins[r]
		}
		w.values[slot] = t.Register(r)
	}
	sight := Sight{Loop: p.loop}
	for next := p.stepFrom(t.PC); next < len(p.steps); {
		i, s := next, &p.steps[next]
		next, budget = next+1, budget-s.work
		switch {
		case budget < 0:
			sight.Verdict = w.farVerdict(sight.Laps)
			return sight, budget
		case s.Guard.Present && (w.values[s.guard]&1 != 0) == s.Guard.Negated:
		case s.Op == ir.Latch:
			if i == len(p.steps)-1 {
				sight.Laps++
			}
			if latch, period := w.cycle.pass(s.pc, w.values); period != 0 {
				return Sight{Loop{p.k.code[latch].Targets[0], latch}, Repeats, sight.Laps, period}, budget
			}
			next = s.to
		case s.Op == ir.Branch || s.Op == ir.Jump || s.Traits().Ends && len(s.Targets) == 0:
			next = s.to
		default:
			if s.compares {
				w.trends[i].add(s.comparison.Distance(w.values[s.src[0]], w.values[s.src[1]]))
			}
			if !w.execute(s) {
				sight.Verdict = Unknown
				return sight, budget
			}
		}
	}
	return sight, budget
}

// farVerdict judges a loop whose end has not been reached in so many iterations.
func (w *walk) farVerdict(laps int) Verdict {
	// Fewer than these say little, because the budget has gone on inner loops.
	const tellingLaps = 1 << 16
	for i, t := range w.trends {
		if t.seen && t.closes(w.steps[i].Form.(*ir.Arith).Relation) {
			return Counted
		}
	}
	if w.hasLoaded || laps < tellingLaps {
		return Unknown
	}
	return Lost
}

// execute gives a step's results, and reports whether the thread can know them by itself.
func (w *walk) execute(s *step) bool {
	v := w.values
	switch {
	case s.Op.IsArith():
		o := &w.arithmetic
		for i, slot := range s.src {
			o.Src[i] = &w.vectors[i]
			o.Src[i][0] = v[slot]
		}
		o.Dst[0], o.Dst[1] = &w.vectors[len(o.Src)], &w.vectors[len(o.Src)+1]
		s.Form.(*ir.Arith).Eval(o, 1)
		for i, slot := range s.dst {
			v[slot] = o.Dst[i][0]
		}
	case s.Op == ir.Move:
		v[s.dst[0]] = v[s.src[0]]
	case s.Op == ir.Offset:
		v[s.dst[0]] = v[s.src[0]] + v[s.src[1]]
	case s.Op == ir.Not:
		v[s.dst[0]] = ^v[s.src[0]] & 1
	case s.Op == ir.ReadSpecial:
		v[s.dst[0]] = w.thread.Special(s.pc)
	case s.Op == ir.Repack:
		form := s.Form.(*ir.Repacking)
		for i, slot := range s.src {
			form.From.Write(w.bytes[i*form.From.Bytes:], v[slot])
		}
		w.unpack(s, form.To)
	case s.Op == ir.Load:
		return w.load(s, s.Form.(*ir.Access))
	default:
		return false
	}
	return true
}

// load reads a buffer that the kernel cannot write, and refuses any other.
func (w *walk) load(s *step, form *ir.Access) bool {
	if form.Space == ir.Shared || form.Space == ir.Local {
		return false
	}
	address := w.values[s.src[0]] + form.Offset
	b := w.k.Memory.Find(address, form.WidthBytes)
	if b == nil || w.k.regionOf(b)&w.k.written != 0 {
		return false
	}
	b.Peek(w.bytes[:form.WidthBytes], int64(address-b.Address))
	w.unpack(s, form.Element)
	w.hasLoaded = true
	return true
}

func (w *walk) unpack(s *step, e ir.Element) {
	for i, slot := range s.dst {
		w.values[slot] = e.Read(w.bytes[i*e.Bytes:])
	}
}

// cycleFinder finds a state that comes again, by Brent's method: it compares each with one that it has kept, and keeps
// a new one after twice as many each time.
type cycleFinder struct {
	keptAt int32
	kept   []uint64
	// passes counts the latches since then, up to limit. The last of them in the code is outermost, which was passed laps times.
	passes, limit int
	outermost     int32
	laps          int
}

// pass takes the state at a latch. If that has come before, it gives the outermost loop of the cycle and its iterations.
func (c *cycleFinder) pass(latch int32, state []uint64) (outermost int32, period int) {
	if latch > c.outermost {
		c.outermost, c.laps = latch, 0
	}
	if latch == c.outermost {
		c.laps++
	}
	if c.limit != 0 && latch == c.keptAt && slices.Equal(state, c.kept) {
		return c.outermost, c.laps
	}
	c.passes++
	if c.passes >= c.limit {
		*c = cycleFinder{keptAt: latch, kept: append(c.kept[:0], state...), limit: 2*c.limit + 1}
	}
	return 0, 0
}
