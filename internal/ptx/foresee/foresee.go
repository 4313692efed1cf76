// Package foresee tells where a thread's loops lead without simulating them. On a full chip one iteration can be minutes
// of work, but the few instructions that decide when one thread leaves a loop take nanoseconds. It also tells which values
// steer the loops that cannot be followed like that. Users are not meant to call it.
package foresee

import (
	"slices"

	"github.com/hopsim/hopsim/internal/ptx/ir"
	"github.com/hopsim/hopsim/internal/spin"
	"github.com/hopsim/hopsim/sm90/gmem"
)

// Launch is a program whose blocks have been put in order, with what one launch gives it.
type Launch struct {
	Program *ir.Program
	Memory  *gmem.Memory
	// Constant gives the value of a constant operand.
	Constant func(ir.Reg) uint64
	// WorkOf gives the work of executing an instruction for one thread.
	WorkOf func(pc int32) spin.Work
}

// Kernel is what has been worked out about the loops of a launch.
type Kernel struct {
	Launch
	// code and origins are as splitRegisters gives them.
	code    []ir.Instr
	origins []ir.Reg
	// Loops is in the order of the latches, so an inner loop comes before those around it.
	Loops []Loop
	// pointsInto has an element for each register and constant, and written is all that the kernel may write.
	pointsInto []regions
	written    regions
	paths      map[Loop]*path
}

// Loop is the pcs from a top to a latch that goes back there.
type Loop struct{ Top, Latch int32 }

// Contains reports whether a pc lies in the loop.
func (l Loop) Contains(pc int32) bool { return pc >= l.Top && pc <= l.Latch }

// Encloses reports whether another loop lies inside this one.
func (l Loop) Encloses(inner Loop) bool {
	return l != inner && l.Contains(inner.Top) && l.Contains(inner.Latch)
}

// leaves reports whether an instruction can end its thread or go outside the loop. A recursive call or return is taken to.
func (l Loop) leaves(in *ir.Instr) bool {
	endsThread := in.Traits().Ends && len(in.Targets) == 0
	return endsThread || in.Op == ir.Call || in.Op == ir.Return ||
		slices.ContainsFunc(in.Targets, func(target int32) bool { return !l.Contains(target) })
}

// New finds the loops of a launch.
func New(l Launch) *Kernel {
	k := &Kernel{Launch: l, paths: map[Loop]*path{}}
	k.code, k.origins = splitRegisters(l.Program)
	for pc := range k.code {
		if in := &k.code[pc]; in.Op == ir.Latch {
			k.Loops = append(k.Loops, Loop{Top: in.Targets[0], Latch: int32(pc)})
		}
	}
	k.findRegions()
	return k
}

// Thread is where one thread stands.
type Thread struct {
	PC int32
	// Register gives the value of an operand, and Special that of the special register which an instruction reads.
	Register func(ir.Reg) uint64
	Special  func(pc int32) uint64
}

// Verdict says where a loop leads.
type Verdict uint8

// The verdicts.
const (
	// Ends is for a loop that the thread leaves.
	Ends Verdict = iota
	// Unknown is for one that depends on other threads, on a clock or on memory that may change.
	Unknown
	// Counted is for one whose end is too far off to be seen, but is steadily coming nearer.
	Counted
	// Lost is for one that depends on registers alone, whose end is too far off to be seen and comes no nearer.
	Lost
	// Repeats is for one in which the thread comes back to the same state. It never ends.
	Repeats
)

// Sight is a verdict on a loop.
type Sight struct {
	Loop
	Verdict Verdict
	// Laps is how many iterations were followed, and Period is after how many of them a loop Repeats.
	Laps, Period int
}

// Look follows a thread through each loop that it is in, the outermost first. Each may take a budget of work.
func (k *Kernel) Look(t Thread, budget spin.Work) (sights []Sight) {
	for _, l := range slices.Backward(k.Loops) {
		if l.Contains(t.PC) {
			s, _ := k.pathThrough(l).follow(t, budget)
			sights = append(sights, s)
		}
	}
	return sights
}

// LookBeyond follows a thread into the next few loops that lie ahead of it, and gives one that Repeats, if there is any.
// A compiler often puts the first iteration of a loop in front of it.
func (k *Kernel) LookBeyond(t Thread, budget spin.Work) (s Sight, found bool) {
	const mostLoops = 16
	tried := 0
	for _, l := range k.Loops {
		if l.Top <= t.PC {
			continue
		}
		s, budget = k.pathThrough(Loop{Top: 0, Latch: l.Latch}).follow(t, budget)
		if s.Verdict == Repeats {
			return s, true
		}
		tried++
		if tried == mostLoops || budget <= 0 {
			break
		}
	}
	return Sight{}, false
}
