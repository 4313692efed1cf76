package executor

import (
	"github.com/hopsim/hopsim/internal/tape"
	"github.com/hopsim/hopsim/sim"
)

// Instructions take their time through the methods in this file. Each has the warp's timer do so or, in the first
// phase of a launch, writes an entry from which a player will. A time that is given on a tape is 0, and a player takes
// the latest of those that an instruction was given as that of its result.

// The entries of a tape. The index of each is a pc.
const (
	tapeAwait = tape.FrontEnd + iota
	tapeSkip
	// The number of tapeCharge has the slots and, from latencyShift on, the latency.
	tapeCharge
	tapeSource
	tapeLoaded
	tapeShuffle
	// The numbers of these are 1 if only some live lanes write, plus twice the count of instructions.
	tapeWrote
	tapeArithmetic
	tapeStretch
)

const latencyShift = 12

// UseTape implements tape.User.
func (w *warp) UseTape(t *tape.Writer) { w.tape = t }

// keepToOneOrder comes before lanes wait or meet. Unless they do so all together, the order in which the parts of the
// warp go on can depend on time, and so has no place on a tape.
func (w *warp) keepToOneOrder(together bool) {
	if w.tape != nil && !together {
		w.tape.GiveUp("a part of a warp waits for another")
	}
}

// await stalls until an instruction can issue, and reports whether it may run in this call of Step.
func (w *warp) await(s *step) bool {
	if w.tape == nil {
		w.stallFor(s)
		return !s.mayYield || !w.m.MustYield(s.reach)
	}
	if s.mayYield && w.m.MustYield(s.reach) {
		return false
	}
	w.tape.Put(tapeAwait, 0, s.pc)
	return true
}

// skip is timer.passOver.
func (w *warp) skip(s *step) {
	if w.tape == nil {
		w.passOver(s)
	} else {
		w.tape.Put(tapeSkip, 0, s.pc)
	}
}

// charge is timer.takeSlots.
func (w *warp) charge(s *step, slots, latency sim.Cycles) sim.Cycles {
	if w.tape == nil {
		return w.takeSlots(s, slots, latency)
	}
	if max(slots, latency) >= 1<<latencyShift {
		w.tape.GiveUp("a slow instruction")
	}
	w.tape.Put(tapeCharge, uint32(slots|latency<<latencyShift), s.pc)
	return 0
}

// chargeOne is charge for one slot, with the latency of so many dependent simple instructions.
func (w *warp) chargeOne(s *step, depth sim.Cycles) sim.Cycles {
	return w.charge(s, 1, depth*w.p.aluCycles)
}

// sourceReady is when a step's first source is ready.
func (w *warp) sourceReady(s *step) sim.Cycles {
	if w.tape == nil {
		return w.board.Ready(s.Src[0])
	}
	w.tape.Put(tapeSource, 0, s.pc)
	return 0
}

// loaded takes the machine's time for the load that has just issued, and gives that of its result.
func (w *warp) loaded(s *step, ready sim.Cycles) sim.Cycles {
	if w.tape == nil {
		return ready + w.board.Delay()
	}
	w.tape.Put(tapeLoaded, 0, s.pc)
	return 0
}

// shuffle takes the data pipe, and gives the time of the result.
func (w *warp) shuffle(s *step) sim.Cycles {
	if w.tape == nil {
		return w.m.Shuffle(s.site)
	}
	w.tape.Put(tapeShuffle, 0, s.pc)
	return 0
}

// wrote notes that some lanes have written a step's destinations, and when the values are ready.
func (w *warp) wrote(s *step, active lanes, ready sim.Cycles) {
	if partial := active != w.groups.Live; w.tape == nil {
		w.write(s, ready, partial)
	} else {
		w.tape.Put(tapeWrote, uint32(bit(partial)), s.pc)
	}
}

// chargeArithmetic is timer.arithmetic. Consecutive instructions share an entry.
func (w *warp) chargeArithmetic(s *step, active lanes) {
	partial := active != w.groups.Live
	if w.tape == nil {
		w.arithmetic(s, partial, w.p.fmaExcess)
		return
	}
	if last := w.tape.Last(); last != nil {
		if count := last.Number() / 2; *last == tape.NewEntry(tapeArithmetic, 2*count+uint32(bit(partial)), s.pc-int32(count)) {
			*last = tape.NewEntry(tapeArithmetic, last.Number()+2, last.Index())
			return
		}
	}
	w.tape.Put(tapeArithmetic, 2+uint32(bit(partial)), s.pc)
}

// chargeStretch is timer.stretch.
func (w *warp) chargeStretch(first, length int32, active lanes) {
	if partial := active != w.groups.Live; w.tape == nil {
		w.stretch(&w.p.stretches, first, length, partial)
	} else {
		w.tape.Put(tapeStretch, uint32(2*length)+uint32(bit(partial)), first)
	}
}
