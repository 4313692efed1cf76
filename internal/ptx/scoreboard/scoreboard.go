// Package scoreboard says when a warp's instructions can issue, from when their registers are ready. It knows no
// values and no machine: it takes times and gives times. Users are not meant to call it.
//
// PTX is not in the order in which the chip runs it, since ptxas moves instructions to hide latency. So arithmetic and
// deferred accesses do not stall the warp for their operands. They pass the delay on to their results, and the next
// instruction that keeps order waits until all of them could really have issued.
package scoreboard

import (
	"github.com/hopsim/hopsim/internal/hostcache"
	"github.com/hopsim/hopsim/internal/ptx/ir"
	"github.com/hopsim/hopsim/sim"
)

// Needs is what one instruction waits for.
type Needs struct {
	// reads lists the registers among its sources and its guard.
	reads             []ir.Reg
	ordered, deferred bool
	stores, follows   ir.Memories
	// loadsLocal and storesLocal are those of ir.Traits.
	loadsLocal, storesLocal bool
	// pause is how long the warp stands still once it has its operands.
	pause sim.Cycles
}

// NeedsOf works out an instruction's needs, once the passes have run. A branch of the machine code takes branchCycles.
func NeedsOf(in *ir.Instr, branchCycles sim.Cycles) Needs {
	t := in.Traits()
	n := Needs{ordered: in.KeepsOrder(), deferred: in.Deferred, stores: t.Stores, follows: t.Follows}
	n.loadsLocal, n.storesLocal = t.LoadsLocal, t.StoresLocal
	if in.EndsBlock {
		n.pause = max(branchCycles-1, 0)
	}
	if in.Op == ir.Latch {
		// Its sources are only looked at, to tell whether the loop is waiting.
		return n
	}
	for _, r := range in.Src {
		if !r.IsConstant() {
			n.reads = append(n.reads, r)
		}
	}
	if in.Guard.Present && !in.Guard.Reg.IsConstant() {
		n.reads = append(n.reads, in.Guard.Reg)
	}
	return n
}

// Board is the scoreboard of one warp.
type Board struct {
	// ready is when each register's value is there. It is negative for the result of a wgmma; see wgmma.go.
	ready []sim.Cycles
	// allIssued is when the instructions that did not stall for their operands could really have issued.
	allIssued sim.Cycles
	// globalStores, sharedStores and localStores are when the stores so far, to each memory, have their operands.
	globalStores, sharedStores, localStores sim.Cycles
	// delay is how long the operands of the latest instruction still take, if it is deferred.
	delay sim.Cycles
	// wgmmas is nil until it is needed. A full chip has thousands of boards, and their size shows in the host's cache.
	wgmmas *wgmmas
}

// New gives a board on which all registers are ready.
func New(registers int) Board { return Board{ready: make([]sim.Cycles, registers)} }

// Reset makes the board as new, for another warp.
func (b *Board) Reset() {
	clear(b.ready)
	*b = Board{ready: b.ready}
}

// Settled reports whether nothing on a board without wgmmas can delay an instruction from a time on.
func (b *Board) Settled(now sim.Cycles) bool {
	latest := max(b.allIssued, b.globalStores, b.sharedStores, b.localStores)
	for _, ready := range b.ready {
		latest = max(latest, ready)
	}
	return latest <= now
}

// Fetch has the host fetch the times of the first registers into its cache.
func (b *Board) Fetch(registers int) {
	hostcache.FetchSlice(b.ready[:registers])
	if b.wgmmas != nil {
		hostcache.Fetch(b.wgmmas)
	}
}

// Ready is when one operand is ready.
func (b *Board) Ready(r ir.Reg) sim.Cycles {
	if r.IsConstant() {
		return 0
	}
	return b.ready[r]
}

// OperandsReady is when the guard and all sources of an instruction are ready.
func (b *Board) OperandsReady(n *Needs) (ready sim.Cycles) {
	for _, r := range n.reads {
		ready = max(ready, b.ready[r])
	}
	return ready
}

// Issue takes an instruction of any class but Arithmetic, and gives the time until which the warp must stall for it.
// It may be called again for the same instruction, unless that is a branch.
func (b *Board) Issue(n *Needs, now sim.Cycles) (until sim.Cycles) {
	ready := b.OperandsReady(n)
	if n.ordered {
		ready = max(ready, b.allIssued)
	}
	if n.follows&ir.GlobalMemory != 0 {
		ready = max(ready, b.globalStores)
	}
	if n.follows&ir.SharedMemory != 0 {
		ready = max(ready, b.sharedStores)
	}
	if n.stores&ir.GlobalMemory != 0 {
		b.globalStores = max(b.globalStores, ready)
	}
	if n.stores&ir.SharedMemory != 0 {
		b.sharedStores = max(b.sharedStores, ready)
	}
	if n.loadsLocal {
		ready = max(ready, b.localStores)
	}
	if n.storesLocal {
		b.localStores = max(b.localStores, ready)
	}
	if n.deferred {
		b.IssuedEarly(ready)
		b.delay = max(ready-now, 0)
		return now
	}
	b.delay = 0
	if n.pause > 0 {
		return max(ready, now) + n.pause
	}
	return ready
}

// Delay is what must be added to the result time of the access that has just issued, because it did so early.
func (b *Board) Delay() sim.Cycles { return b.delay }

// IssuedEarly takes an instruction that did not stall the warp, and the time at which it could really have issued.
func (b *Board) IssuedEarly(at sim.Cycles) { b.allIssued = max(b.allIssued, at) }

// Compute takes arithmetic that the warp comes to now, whose operands are ready at some time, and which holds the
// scheduler for some slots. It gives the time of the result.
func (b *Board) Compute(operandsReady, now, slots, latency sim.Cycles) sim.Cycles {
	b.IssuedEarly(operandsReady + slots)
	return max(operandsReady, now) + latency
}

// Write records when a register's new value is ready. If only some live lanes write it, the others keep the old value,
// and the register is ready when both are.
func (b *Board) Write(r ir.Reg, ready sim.Cycles, partial bool) {
	if partial {
		ready = max(ready, b.ready[r])
	}
	b.ready[r] = ready
}
