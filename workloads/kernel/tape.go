package kernel

import (
	"math/bits"

	"github.com/hopsim/hopsim/internal/hostcache"
	"github.com/hopsim/hopsim/internal/tape"
	"github.com/hopsim/hopsim/mbarrier"
	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90"
)

// hopsim's own kernels can run in two phases. This file writes their waits on a tape, and plays them.

// The entries of a tape. The index of each is a site.
const (
	// tapeStall and tapeLoaded have a register's number, and tapeYield an sm90.Reach.
	tapeStall = tape.FrontEnd + iota
	tapeLoaded
	tapeYield
	// tapeCompute is a tapeYield within the SM, and then a tape.Compute.
	tapeCompute
	// tapeWait is followed by a word of lanes and the barrier's address, and one of the awaited state.
	tapeWait
)

// maxRegisters is how many loads a warp can have under way.
const maxRegisters = 16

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
	w.tape.Put(tapeStall, uint32(v.ready), int32(w.site))
	// Once the warp has stalled for a Value, its register is free.
	w.busyRegisters &^= 1 << (uint(v.ready) % maxRegisters)
	v.loader = 0
}

// tapeCompute is the short way for the commonest operation.
func (w *Warp) tapeCompute(slots int, inputs []*Value) {
	w.tapeStalls(inputs)
	w.spend(workOfTapedCompute)
	w.tape.Put(tapeCompute, uint32(slots), int32(w.site))
	if len(w.tape.Entries) >= tape.TurnEntries {
		w.pause()
	}
}

func (w *Warp) tapeLoaded(dst *Value) {
	if dst.loader != w.number {
		register := bits.TrailingZeros32(^w.busyRegisters)
		if register == maxRegisters {
			w.tape.GiveUp("too many loads are under way")
			return
		}
		w.busyRegisters |= 1 << register
		dst.ready, dst.loader = sm90.Token(register), w.number
	}
	w.tape.Put(tapeLoaded, uint32(dst.ready), 0)
}

func (w *Warp) tapeWait(op sm90.Op, poll sm90.Poll) {
	w.tape.Put(tapeWait, 0, int32(op.Site))
	w.tape.PutWord(uint64(op.Lanes) | uint64(poll.Barrier)<<32)
	w.tape.PutWord(uint64(poll.State))
}

// player has the times of a warp's registers.
type player struct {
	ready [maxRegisters]sim.Cycles
	// latest is the last of those.
	latest sim.Cycles
	// yielded is set while the warp has paused within a tapeCompute.
	yielded bool
}

// Players gives the source of the players of a launch that runs in two phases, or nil if it may not.
func (p *program) Players() func() tape.Player[*sm90.Warp] {
	if !p.repeatable {
		return nil
	}
	return func() tape.Player[*sm90.Warp] { return new(player) }
}

func (p *player) Play(m *sm90.Warp, entries []tape.Entry, ready sim.Cycles) (used int, pause bool) {
	for used < len(entries) {
		switch e := entries[used]; e.Kind() {
		case tape.Compute:
			m.Compute(sm90.SiteID(e.Index()), int(e.Number()))
		case tapeCompute:
			p.yielded = !p.yielded && m.MustYield(sm90.WithinSM)
			if p.yielded {
				return used, true
			}
			m.Compute(sm90.SiteID(e.Index()), int(e.Number()))
		case tapeStall:
			m.Stall(sm90.SiteID(e.Index()), p.ready[e.Number()%maxRegisters])
		case tapeLoaded:
			register := &p.ready[e.Number()%maxRegisters]
			*register, p.latest = max(*register, ready), max(p.latest, ready)
		case tapeYield:
			if m.MustYield(sm90.Reach(e.Number())) {
				return used + 1, true
			}
		case tapeWait:
			op := sm90.Op{Site: sm90.SiteID(e.Index()), Lanes: sm90.Lanes(entries[used+1])}
			poll := sm90.Poll{Barrier: uint32(entries[used+1] >> 32), State: mbarrier.State(entries[used+2])}
			if !testOrSleep(m, op, poll, nil) {
				m.Park(m.Ready())
				return used, true
			}
			used += 2
		default:
			return used, false
		}
		used++
	}
	return used, false
}

func (p *player) Settled(now sim.Cycles) bool { return p.latest <= now && !p.yielded }

func (p *player) Reset() { *p = player{} }

func (p *player) Fetch() { hostcache.Fetch(p) }
