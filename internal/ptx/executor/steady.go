package executor

import (
	"fmt"

	"github.com/hopsim/hopsim/internal/ptx/dryrun"
	"github.com/hopsim/hopsim/internal/ptx/ir"
	"github.com/hopsim/hopsim/internal/ptx/regfile"
	"github.com/hopsim/hopsim/internal/steady"
	"github.com/hopsim/hopsim/sm90"
)

// In a sampled launch, this file tells package steady what lies ahead in each loop, and skips the iterations that it names.

// FollowLoops implements steady.Follower.
func (w *warp) FollowLoops(s *steady.Warp) {
	p := w.p
	if p.ir.RecordsClock {
		s.Launch.Unsound = "it records a clock"
		return
	}
	if p.dry == nil {
		p.dry = dryrun.New(p.ir, &p.pool)
		p.guardDecisiveReads()
	}
	w.steady = s
}

// guardDecisiveReads makes each decisive load and atomic check that it cannot read what a skip has left wrong.
func (p *Program) guardDecisiveReads() {
	for pc := range p.steps {
		s := &p.steps[pc]
		if !p.dry.Decisive(int32(pc)) || s.Op != ir.Load && s.Op != ir.LoadMatrix && s.Op != ir.Atomic {
			continue
		}
		run := s.run
		s.run = func(w *warp, s *step, active lanes) {
			if w.steady != nil && w.steady.Launch.Unsound == "" && !readsInput(w, s, &w.regs, active) {
				at := p.ir.Sites[s.Site]
				w.steady.Launch.Unsound = fmt.Sprintf("a branch or an address depends on memory that the kernel writes, at %s:%d", at.File, at.Line)
			}
			run(w, s, active)
		}
	}
}

// readsInput reports whether a step is a load of global memory that the launch has not written.
func readsInput(w *warp, s *step, regs *regfile.File, active lanes) bool {
	form := s.Form.(*ir.Access)
	if s.Op != ir.Load || form.Space == ir.Shared || form.Space == ir.Local {
		return false
	}
	for l := range active.All() {
		// A call's parameters lie in local memory, at low addresses.
		address := regs.Get(s.Src[0]).At(l) + form.Offset
		if ir.SpaceAt(address) != ir.Global || w.m.Memory().Find(address, form.WidthBytes) == nil || w.steady.Launch.Written(address) {
			return false
		}
	}
	return true
}

// followLoop comes before lanes go round a loop again.
func followLoop(w *warp, latch *step, active lanes) {
	loop := steady.Loop{Top: latch.Targets[0], Latch: w.groups.PC - 1}
	skip := w.steady.Latch(loop, active, w.m.Now(), func() steady.Course { return w.p.dry.LookAhead(loop, dryWarp(w, active)) })
	if skip > 0 && !w.p.dry.Skip(loop, dryWarp(w, active), skip) {
		w.steady.Launch.Unsound = steady.EndedEarly
	}
}

func dryWarp(w *warp, active lanes) dryrun.Warp {
	return dryrun.Warp{
		Place: w.m.Rank()*sm90.MaxThreads + w.m.Index(), Lanes: active, Regs: &w.regs,
		Evaluate: func(pc int32, regs *regfile.File, active lanes) bool {
			return evaluateDry(w, &w.p.steps[pc], regs, active)
		},
	}
}

// evaluateDry gives a step's results without the machine, and reports whether that is possible.
func evaluateDry(w *warp, s *step, regs *regfile.File, active lanes) bool {
	arg := func(i, lane int) uint64 { return regs.Get(s.Src[i]).At(lane) }
	scratch := &w.p.scratch
	switch s.Op {
	case ir.Offset:
		regs.SetEach(s.Dst[0], active, func(l int) uint64 { return arg(0, l) + arg(1, l) })
	case ir.Not:
		regs.SetEach(s.Dst[0], active, func(l int) uint64 { return ^arg(0, l) & 1 })
	case ir.MapShared:
		regs.SetEach(s.Dst[0], active, func(l int) uint64 { return mapShared(arg(0, l), int(uint32(arg(1, l)))) })
	case ir.Repack:
		form := s.Form.(*ir.Repacking)
		regs.Pack(scratch.data[:], s.Src, form.From, active)
		regs.Unpack(s.Dst, form.To, active, scratch.data[:])
	case ir.ReadSpecial:
		readSpecial(w, s, regs, active)
	case ir.Shuffle, ir.Vote, ir.Elect:
		for i, r := range s.Src {
			scratch.sources[i] = regs.Get(r).Lanes(&scratch.vectors[i])
		}
		for l := range active.All() {
			members := lanes(arg(len(s.Src)-1, l)) & w.groups.Live
			if members&^active != 0 {
				return false
			}
			scratch.results[0][l], scratch.results[1][l] = exchangeOf(s.Op)(s.Form.(*ir.Exchange), &scratch.sources, l, members)
		}
		for i, r := range s.Dst {
			regs.SetVector(r, active, &scratch.results[i])
		}
	case ir.Load:
		form := s.Form.(*ir.Access)
		if form.Semantics != sm90.Weak || !readsInput(w, s, regs, active) {
			return false
		}
		for l := range active.All() {
			address := arg(0, l) + form.Offset
			b := w.m.Memory().Find(address, form.WidthBytes)
			b.Read(scratch.data[l*form.WidthBytes:][:form.WidthBytes], int64(address-b.Address))
		}
		regs.Unpack(s.Dst, form.Element, active, scratch.data[:])
	default:
		return false
	}
	return true
}
