package executor

import (
	"github.com/hopsim/hopsim/internal/ptx/ir"
	"github.com/hopsim/hopsim/internal/ptx/scoreboard"
	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90"
)

// timer is the part of a warp that takes time. It knows no values, so a tape can drive it too.
type timer struct {
	m     *sm90.Warp
	board scoreboard.Board
	// owed is the part of a slot that its FMAs have yet to take.
	owed sim.Work
}

func (t *timer) reset() {
	t.board.Reset()
	t.owed = 0
}

// stallFor stalls until an instruction can issue.
func (t *timer) stallFor(s *step) { t.m.Stall(s.site, t.board.Issue(&s.needs, t.m.Now())) }

// passOver times an instruction whose guard no lane passes.
func (t *timer) passOver(s *step) {
	if s.class != ir.Arithmetic {
		t.stallFor(s)
	}
	if s.extra != 0 {
		t.m.Compute(s.site, int(s.extra))
	}
	t.m.Compute(s.site, int(bit(!s.Folded)))
}

// takeSlots takes the issue slots of arithmetic, and gives the time of its result. With no slots it is free, and the
// result is ready when the operands are.
func (t *timer) takeSlots(s *step, slots, latency sim.Cycles) sim.Cycles {
	ready := t.board.OperandsReady(&s.needs)
	if slots != 0 {
		ready = t.board.Compute(ready, t.m.Now(), slots, latency)
		t.m.Compute(s.site, int(slots))
	}
	return ready
}

// write tells the scoreboard when a step's destinations are ready. Partial is set if some live lanes keep the old values.
func (t *timer) write(s *step, ready sim.Cycles, partial bool) {
	for _, r := range s.Dst {
		t.board.Write(r, ready, partial)
	}
}

// arithmetic times an instruction that has an *ir.Arith.
func (t *timer) arithmetic(s *step, partial bool, fmaExcess sim.Work) {
	t.write(s, t.takeSlots(s, s.slots, s.latency+sim.Cycles(s.held)), partial)
	if s.held != 0 {
		t.m.Hold(int(s.held))
	}
	if s.readsBanks {
		t.owed += fmaExcess
		t.m.Hold(int(t.owed / sim.Cycle))
		t.owed %= sim.Cycle
	}
}

// stretch times so many instructions of a stretch, from a pc on.
func (t *timer) stretch(all *stretches, first, length int32, partial bool) {
	whole := &all.wholes[first]
	if whole.length != length {
		times := all.times[first:][:length]
		if length == 1 || int(length) != len(all.from[first].values) {
			var room [8]sourceLine
			t.board.RunEach(times, t.m.Now(), partial)
			t.computeLines(all.appendLines(room[:0], first, length))
			return
		}
		*whole = wholeStretch{scoreboard.NewStretch(times, all.registers), length, all.appendLines(nil, first, length)}
	}
	t.board.Run(whole.Stretch, t.m.Now())
	t.computeLines(whole.lines)
}

func (t *timer) computeLines(lines []sourceLine) {
	for i := range lines {
		t.m.Compute(lines[i].first.site, int(lines[i].slots))
	}
}
