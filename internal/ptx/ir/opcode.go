package ir

// Opcode says what an instruction does. The comment on each gives "destinations = sources", and then the type of
// its Form, if it has one.
type Opcode uint8

// The opcodes.
const (
	// Copies and addressing modes. Only a Repack of parts under 32 bits takes an issue slot.

	Move         Opcode = iota // d = a
	Offset                     // d = a + a constant
	Not                        // d = !a, for a predicate
	LocalAddress               // d = the local address of a constant offset in the thread's frame
	Repack                     // d... = the bytes of a..., cut up differently; *Repacking

	// Arithmetic, each with an *Arith. All but Compute work on integers or predicates, wrap around, and have one destination.

	Add        // d = a + b
	Sub        // d = a - b
	MulLow     // d = a*b, or a*b + c
	MulWide    // d = a*b, or a*b + c, at twice the width of a and b
	Div        // d = a / b
	ShiftLeft  // d = a << b
	ShiftRight // d = a >> b
	And        // d = a & b
	Or         // d = a | b
	Extend     // d = a, extended to 64 bits
	Compare    // d = whether a and b are in the Relation
	Select     // d = a if c, or else b
	Compute    // d... = any other instruction of package alu; the carry flag comes last in both lists

	// Questions about the thread or an address.

	ReadSpecial // d = a Special that differs between warps or lanes
	ReadClock   // d = a Special that is a clock
	ActiveMask  // d = the lanes that execute it
	IsSpace     // d = whether a generic address lies in a space; SpaceTest
	MapShared   // d = address, rank: the same shared address in another CTA
	RankOf      // d = the rank of the CTA that a shared address lies in

	// Accesses. Each but the prefetches has an *Access, whose Offset is added to the first source.

	Load              // d... = address
	LoadArgument      // d = address: an argument of printf or assert, which the chip would have in a register
	Store             // address, data...
	Spill             // no operands: ptxas would store a register to the local address Offset here; it moves no bytes
	Refill            // no operands: ptxas would load it again here
	LoadMatrix        // d... = address
	StoreMatrix       // address, data...
	Atomic            // d... = address, operand..., and for cas the new value...; red has no destination
	StoreAsync        // address, mbarrier, data...: st.async and red.async
	CopyAsync         // global address, shared address, bytes to read or a predicate: cp.async
	Prefetch          // address
	PrefetchTensorMap // address

	// Bulk copies, groups of copies, and tensor maps.

	BulkCopy           // the operands that its *Bulk lists
	CommitGroup        // Group
	WaitGroup          // Group
	ReplaceInTensorMap // address, value; MapField
	CopyTensorMap      // global address, shared address; Order
	AcquireTensorMap   // address

	// mbarriers. Each has an *MBarrier.

	InitMBarrier       // address, count
	InvalidateMBarrier // address
	ExpectTx           // address, bytes
	CompleteTx         // address, bytes
	Arrive             // state = address, count or bytes
	ArriveAfterCopies  // address: cp.async.mbarrier.arrive
	TestWait           // p = address, state or parity: test_wait and try_wait
	PendingCount       // d = state

	// Other barriers, and fences.

	BarrierSync   // id, threads or 0, the predicate of a bar.red
	BarrierArrive // as BarrierSync
	BarrierResult // d = the result of the bar.red just before it; Mode
	ClusterArrive // Order
	ClusterWait   // Order
	Fence         // Fencing

	// Instructions between the lanes of a member mask, which is the last source. All but SyncWarp have an *Exchange.

	SyncWarp   // mask
	Shuffle    // d, p = a, lane, bounds, mask
	Vote       // d = p, mask
	Match      // d, p = a, mask
	Redux      // d = a, mask
	Elect      // d, p = mask
	MoveMatrix // d = a, mask

	// The tensor cores. A wgmma.mma_async is an issue, where the warp may sleep until its warpgroup has come, and then an accumulation.

	MMA             // D... = C..., A..., B...; *sm90.Product
	WgmmaIssue      // A's descriptor, B's descriptor, any registers of A...; *sm90.Wgmma
	WgmmaAccumulate // D... = D..., whether to add to D, any registers of A...; *sm90.Wgmma
	WgmmaFence
	WgmmaCommit
	WgmmaWait    // Group
	SetRegisters // a constant count: setmaxnreg

	// Control flow.

	Branch          // to its target
	IndexedBranch   // index: to that one of its targets
	BranchIfUnequal // a, b: a free test by which an indirect call finds its callee
	Jump            // a free branch, which the machine code would not have
	Latch           // the free jump back to a loop's top; its sources are the carried registers on which the loop's course depends
	Call            // registers to save...: a recursive call; *Recursion
	Return          // lanes that are in a recursive call go to its Resume, among the targets; *Recursion, of which only Function is set
	Resume          // restored registers... = what the Call before it saved; *Recursion
	Exit
	Trap   // Message
	Refuse // stops the run with an error, at something that is not modelled; Message

	// The rest.

	Sleep            // nanoseconds
	Printf           // count = the addresses of the format and of the arguments
	AssertFail       // the addresses of the text and of the file's name, the line, and two that are ignored
	WaitForGrid      // griddepcontrol.wait
	LaunchDependents // griddepcontrol.launch_dependents
	Nop              // takes an issue slot

	// Opcodes is the number of opcodes.
	Opcodes
)

// IsArith reports whether the opcode is one of those that have an *Arith.
func (op Opcode) IsArith() bool { return op >= Add && op <= Compute }

// String gives the name that listings use.
func (op Opcode) String() string {
	name, _ := op.describe()
	return name
}
