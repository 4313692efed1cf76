package executor

import (
	"github.com/hopsim/hopsim/internal/ptx/scoreboard"
	"github.com/hopsim/hopsim/internal/tape"
	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90"
)

// player drives a timer from the entries that charge.go writes.
type player struct {
	timer
	*script
	// result is when that of the instruction at resultPC is ready, as far as is known.
	result   sim.Cycles
	resultPC int32
}

// script is what players read of a program while that runs. They keep the stretches that it had at the start, because
// watchLoops replaces those. It only cuts them shorter.
type script struct {
	stretches
	fmaExcess sim.Work
}

// Players gives the source of the players of a launch that runs in two phases.
func (p *Program) Players() func() tape.Player[*sm90.Warp] {
	s := &script{stretches: p.stretches, fmaExcess: p.fmaExcess}
	return func() tape.Player[*sm90.Warp] {
		return &player{timer: timer{board: scoreboard.New(s.registers)}, script: s}
	}
}

func (p *player) Play(m *sm90.Warp, entries []tape.Entry, ready sim.Cycles) (used int, pause bool) {
	p.m = m
	for i := range entries {
		e := entries[i]
		switch pc := e.Index(); e.Kind() {
		case tape.Compute:
			m.Compute(sm90.SiteID(e.Index()), int(e.Number()))
		case tape.Hold:
			m.Hold(int(e.Number()))
		case tapeAwait:
			s := &p.steps[pc]
			p.stallFor(s)
			if s.mayYield && m.MustYield(s.reach) {
				return i, true
			}
		case tapeSkip:
			p.passOver(&p.steps[pc])
		case tapeCharge:
			slots, latency := sim.Cycles(e.Number()%(1<<latencyShift)), sim.Cycles(e.Number()>>latencyShift)
			p.addResult(pc, p.takeSlots(&p.steps[pc], slots, latency))
		case tapeSource:
			p.addResult(pc, p.board.Ready(p.steps[pc].Src[0]))
		case tapeLoaded:
			p.addResult(pc, ready+p.board.Delay())
		case tapeShuffle:
			p.addResult(pc, p.m.Shuffle(p.steps[pc].site))
		case tapeWrote:
			p.addResult(pc, 0)
			p.write(&p.steps[pc], p.result, isPartial(e))
			p.result = 0
		case tapeArithmetic:
			for j := range countOf(e) {
				p.arithmetic(&p.steps[pc+j], isPartial(e), p.fmaExcess)
			}
		case tapeStretch:
			p.stretch(&p.stretches, pc, countOf(e), isPartial(e))
		default:
			return i, false
		}
	}
	return len(entries), false
}

func isPartial(e tape.Entry) bool { return e.Number()%2 != 0 }
func countOf(e tape.Entry) int32  { return int32(e.Number() / 2) }

func (p *player) addResult(pc int32, ready sim.Cycles) {
	if pc == p.resultPC {
		ready = max(ready, p.result)
	}
	p.result, p.resultPC = ready, pc
}

func (p *player) Settled(now sim.Cycles) bool { return p.owed == 0 && p.board.Settled(now) }

func (p *player) Reset() {
	p.reset()
	p.result = 0
}

func (p *player) Fetch() { p.board.Fetch(p.registers) }
