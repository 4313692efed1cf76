package ir

import "github.com/hopsim/hopsim/sm90"

// Instr is an instruction. Every register that it reads or writes is in Dst, Src or Guard, so a pass can follow values
// without knowing the opcode.
type Instr struct {
	Op       Opcode
	Dst, Src []Reg
	Guard    Guard
	// Targets lists the pcs that it can go to, other than the next.
	Targets []int32
	// Form holds its modifiers, in the type that its opcode names. Instructions may share one, so a pass that
	// wants another makes a copy.
	Form any
	// OwnCTA lists its addresses that must not lie in the shared memory of another CTA.
	OwnCTA []Address

	// Mnemonic and Line are those of the PTX instruction that it comes from. Lanes on different paths meet at
	// warp-wide instructions that have the same mnemonic.
	Mnemonic string
	Line     int32
	// Site indexes Program.Sites.
	Site int32
	// NoUnroll is set on a branch whose loop has .pragma "nounroll".
	NoUnroll bool

	Facts
}

// Address is the sum of Src[Source] and an offset.
type Address struct {
	Source int
	Offset uint64
}

// Guard is the predicate after @.
type Guard struct {
	Reg              Reg
	Present, Negated bool
}

// Facts is what the passes have found out about an instruction.
type Facts struct {
	// Folded is set on arithmetic that takes no instruction of its own in the machine code.
	Folded bool
	// ExtraSlots is the instructions that the machine code has here besides this one's own.
	ExtraSlots int32
	// Unread is set if no instruction has its results as sources.
	Unread bool
	// SpareThreadBits is set on a plain load whose value has no effect in a thread whose %tid.x has any of these bits.
	SpareThreadBits uint32
	// Deferred is set on an access that does not stall the warp for its operands, because ptxas would move a later load above it.
	Deferred bool
	// EndsBlock is set on a conditional branch that the machine code has too. ptxas moves nothing across it.
	// For one that ptxas replaces by a predicate, SkippedSlots is the code between it and its target.
	EndsBlock    bool
	SkippedSlots int32
	// ControlDepends is set, in a kernel with MMAs, on a load on whose result a branch or an address may depend.
	// StoresProduct is set on a store of their results to a space that such a load reads.
	ControlDepends, StoresProduct bool
	// ReadsAccumulator is set if a source may hold the result of a wgmma. The accumulators that a wgmma adds to do not count.
	ReadsAccumulator bool
	// FeedsWgmma is set, on any instruction but a wgmma, if a result may become an accumulator or a register of A.
	// WritesAccumulatorOf and WritesAOf list the pcs of the accumulations that name one of the destinations itself.
	FeedsWgmma                     bool
	WritesAccumulatorOf, WritesAOf []int32
	// DependsOnClock is set on the latch of a loop whose course depends on a clock.
	DependsOnClock bool
	// LastUses lists the sources of a store that nothing reads afterwards.
	LastUses []Reg
}

// Copy is a Move.
func Copy(to, from Reg) Instr { return Instr{Op: Move, Dst: []Reg{to}, Src: []Reg{from}} }

// Class says how an instruction waits for its operands and for the rest of the chip.
type Class uint8

const (
	// Arithmetic passes its operands' delay on to its result, and never stalls the warp by itself.
	Arithmetic Class = iota
	// Control waits for its operands.
	Control
	// Memory also lets the rest of the chip catch up with the warp first.
	Memory
	// Ordered also waits for every instruction before it: ptxas moves no load across it.
	Ordered
)

// Traits is what the passes and the scoreboard need to know about the meaning of an instruction.
type Traits struct {
	Class Class
	// Reach is how far ahead of the chip a Memory or Ordered instruction may run.
	Reach sm90.Reach
	// Visible is set if other threads can always tell that it ran.
	Visible bool
	// Ends is set if the lanes that execute it never go on to the next instruction.
	Ends bool
	// WarpWide is set if lanes wait at it for others of their warp.
	WarpWide bool
	// Loads and Stores say where a plain access goes. Follows says which earlier stores a load must stay behind.
	Loads, Stores, Follows Memories
	// LoadsLocal and StoresLocal are set on an access to local memory, which only other such accesses keep in order.
	LoadsLocal, StoresLocal bool
}

// Traits describes the instruction.
func (in *Instr) Traits() Traits {
	_, t := in.Op.describe()
	if in.Op != Load && in.Op != Store {
		return t
	}
	a := in.Form.(*Access)
	memories := a.Space.Memories()
	switch {
	case a.Space == Local:
		t.LoadsLocal, t.StoresLocal = in.Op == Load, in.Op == Store
		return t
	case memories == 0:
		t.Class = Control
	case a.Semantics > sm90.Relaxed:
		t.Class = Ordered
	}
	switch {
	case a.Semantics != sm90.Weak:
		t.Reach = sm90.Synchronizing
	case a.Space == Shared:
		t.Reach = sm90.WithinSM
	}
	switch {
	case in.Op == Store:
		t.Stores, t.Visible = memories, a.Space == Global || a.Space == Shared
	case a.ReadOnly:
		t.Loads = memories
	default:
		t.Loads, t.Follows = memories, memories
	}
	return t
}

// KeepsOrder reports whether an instruction waits for all before it, once the passes have marked the branches.
func (in *Instr) KeepsOrder() bool { return in.EndsBlock || in.Traits().Class == Ordered }

// FallsThrough reports whether any lane can go on to the next instruction.
func (in *Instr) FallsThrough() bool { return in.Guard.Present || !in.Traits().Ends }

// EachUse calls f for the registers whose values matter to the instruction. Those of a guarded one include its
// destinations, which some lanes may keep.
func (in *Instr) EachUse(f func(Reg)) {
	for _, r := range in.Src {
		if !r.IsConstant() {
			f(r)
		}
	}
	if !in.Guard.Present {
		return
	}
	if !in.Guard.Reg.IsConstant() {
		f(in.Guard.Reg)
	}
	for _, r := range in.Dst {
		f(r)
	}
}

// Mapped gives a new list that has f(r) in place of each operand r.
func Mapped(regs []Reg, f func(Reg) Reg) []Reg {
	if len(regs) == 0 {
		return nil
	}
	mapped := make([]Reg, len(regs))
	for i, r := range regs {
		mapped[i] = f(r)
	}
	return mapped
}

// MapSources puts f(r) in place of each source r, and of the guard.
func (in *Instr) MapSources(f func(Reg) Reg) {
	in.Src = Mapped(in.Src, f)
	if in.Guard.Present {
		in.Guard.Reg = f(in.Guard.Reg)
	}
}

// Inputs is Src without the accumulators that a wgmma adds to, which need no wait between one wgmma and the next.
func (in *Instr) Inputs() []Reg {
	if in.Op == WgmmaAccumulate {
		return in.Src[len(in.Dst):]
	}
	return in.Src
}
