package kernel

import (
	"math/bits"

	"github.com/hopsim/hopsim/internal/spin"
	"github.com/hopsim/hopsim/internal/tape"
	"github.com/hopsim/hopsim/mbarrier"
	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90"
)

// hopsim's own kernels can run in two phases. This file writes their stalls and waits on a tape. The machine plays
// the stalls itself, and leaves the waits on mbarriers to a player.

// tapeWait has a site for its index. A word of lanes and the barrier's address follows, and one of the awaited state.
const tapeWait = tape.FrontEnd

// PromiseRepeatable implements tape.Repeatable. The promise includes that no Value is copied while a load into it is under way.
func (p *program) PromiseRepeatable() { p.repeatable = true }

// UseTape implements tape.User.
func (s *stepper) UseTape(t *tape.Writer) { s.tape = t }

func (w *Warp) tapeStalls(inputs []*Value) {
	for _, v := range inputs {
		if v.loader == w.number {
			w.tapeStall(v)
		}
	}
}

func (w *Warp) tapeStall(v *Value) {
	w.tape.Put(tape.Stall, uint32(v.ready), int32(w.site))
	// Once the warp has stalled for a Value, its register is free.
	w.busyRegisters &^= 1 << (uint(v.ready) % tape.Registers)
	v.loader = 0
}

// tapeCompute is the short way for the commonest operation.
func (w *Warp) tapeCompute(slots int, inputs []*Value) {
	w.tapeStalls(inputs)
	w.spend(spin.Work(slots) * workOfTapedSlot)
	w.tape.Put(tape.YieldAndCompute, uint32(slots), int32(w.site))
	// The machine weighs the rest of the tape too, at the warp's next operation. This is for arithmetic that has none.
	if len(w.tape.Entries) >= w.tape.TurnEntries {
		w.pause()
	}
}

func (w *Warp) tapeLoaded(dst *Value) {
	if dst.loader != w.number {
		register := bits.TrailingZeros32(^w.busyRegisters)
		if register == tape.Registers {
			w.tape.GiveUp("too many loads are under way")
			return
		}
		w.busyRegisters |= 1 << register
		dst.ready, dst.loader = sm90.Token(register), w.number
	}
	w.tape.Put(tape.Loaded, uint32(dst.ready), 0)
}

func (w *Warp) tapeWait(op sm90.Op, poll sm90.Poll) {
	w.tape.Put(tapeWait, 0, int32(op.Site))
	w.tape.PutWord(uint64(op.Lanes) | uint64(poll.Barrier)<<32)
	w.tape.PutWord(uint64(poll.State))
}

// player plays the waits. It remembers nothing, since the machine has the times of the loads.
type player struct{}

// Players gives the source of the players of a launch that runs in two phases, or nil if it may not.
func (p *program) Players() func() tape.Player[*sm90.Warp] {
	if !p.repeatable {
		return nil
	}
	return func() tape.Player[*sm90.Warp] { return player{} }
}

func (player) Play(m *sm90.Warp, entries []tape.Entry, _ sim.Cycles) (used int, pause bool) {
	op := sm90.Op{Site: sm90.SiteID(entries[0].Index()), Lanes: sm90.Lanes(entries[1])}
	poll := sm90.Poll{Barrier: uint32(entries[1] >> 32), State: mbarrier.State(entries[2])}
	if !testOrSleep(m, op, poll, nil) {
		m.Park(m.Ready())
		return 0, true
	}
	return 3, false
}

func (player) Settled(sim.Cycles) bool { return true }
func (player) Reset()                  {}
func (player) Fetch()                  {}
