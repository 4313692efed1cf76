package loader

import "github.com/hopsim/hopsim/sm90"

type lanes = sm90.Lanes

// reg names a register or, if negative, a constant. Registers are virtual until allocate gives them slots.
type reg int32

// class says how an instruction waits for its operands and for the rest of the chip.
type class uint8

const (
	// arithmetic passes its operands' delay on to its result, and never stalls the warp by itself.
	arithmetic class = iota
	// control waits for its operands.
	control
	// access also lets the chip catch up first.
	access
	// ordered also waits for everything before it: ptxas moves no load across it.
	ordered
)

// memories is a set of the state spaces that other threads can see.
type memories uint8

const (
	globalMemory memories = 1 << iota
	sharedMemory
)

// instr is a decoded instruction.
type instr struct {
	// run executes it for the lanes that pass the guard, with the warp's pc already at the next one.
	run      func(w *warp, in *instr, active lanes)
	dst, src []reg
	// spent is the sources that nothing reads afterwards.
	spent []reg
	// shortcut is tried before run.
	shortcut shortcut
	guard    reg
	guarded  bool
	negated  bool
	class    class
	// reach is how far ahead of the chip an access or an ordered instruction may run.
	reach sm90.Reach
	// copies is set on a plain move.
	copies  bool
	product product
	// steers is set, in a kernel with products, on a load from global memory whose result can steer a branch or an address.
	steers bool
	// regroups is set on a move that packs or unpacks a vector.
	regroups bool
	// unread is set if no instruction takes its results as operands.
	unread bool
	// effect is set if other threads can tell that it ran.
	effect bool
	// deferred is set on an access that does not stall for its operands, because ptxas would move a later load above it.
	deferred bool
	// loads and stores are where a plain access goes, and aliases whose earlier stores a load must follow.
	loads, stores, aliases memories
	site                   sm90.SiteID

	// targets lists where it can go other than to the next instruction, which it never reaches if it ends.
	targets []int32
	ends    bool
	exits   bool
	latch   bool
	// naps is set on nanosleep. readsClock is set on a timer's read, and on the latch of a loop that one steers.
	naps, readsClock bool
	// meets is the same for warp-wide instructions that complete each other.
	meets string
	// source indexes program.sites.
	source int32
}

func (in *instr) op(active lanes) sm90.Op { return sm90.Op{Site: in.site, Lanes: active} }

// fallsThrough reports whether any lane can go on to the next instruction.
func (in *instr) fallsThrough() bool { return !in.ends || in.guarded }

// eachUse calls f for the registers that the instruction reads. A guarded one may keep its destinations' old values.
func (in *instr) eachUse(f func(reg)) {
	for _, r := range in.src {
		if r >= 0 {
			f(r)
		}
	}
	if in.guarded {
		if in.guard >= 0 {
			f(in.guard)
		}
		for _, r := range in.dst {
			f(r)
		}
	}
}
