package passes

import (
	"slices"

	"github.com/hopsim/hopsim/internal/ptx/ir"
)

// MarkUnread finds the instructions whose results nothing reads. Compilers write most reductions as such an atom.
func MarkUnread(p *ir.Program) {
	read := newRegisterSet(p)
	for pc := range p.Code {
		read.add(p.Code[pc].Src...)
	}
	for pc := range p.Code {
		p.Code[pc].Unread = !slices.ContainsFunc(p.Code[pc].Dst, read.has)
	}
}

// MarkDeferred finds the accesses above which ptxas would move a later load, so that their latencies overlap.
// It can move a load whose address needs no other load, across anything but an instruction that keeps order or a store
// that the load must follow. An access to local memory holds up no other kind of load.
func MarkDeferred(p *ir.Program) {
	movable := findMovableLoads(p)
	// canPass is indexed by the memories that an access stores to, and says whether a later load can move above it.
	var canPass [ir.AllMemories + 1]bool
	for pc := len(p.Code) - 1; pc >= 0; pc-- {
		in := &p.Code[pc]
		t := in.Traits()
		if in.KeepsOrder() {
			clear(canPass[:])
		}
		in.Deferred = t.Loads|t.Stores != 0 && canPass[t.Stores] || t.LoadsLocal || t.StoresLocal
		for stores := range ir.Memories(len(canPass)) {
			canPass[stores] = canPass[stores] || movable[pc] && t.Follows&stores == 0
		}
	}
}

// findMovableLoads finds the loads whose addresses depend on no load since the last instruction that keeps order.
func findMovableLoads(p *ir.Program) []bool {
	// Stretches of code between those instructions are numbered from 1. For a register whose value depends on
	// a load, loadedIn holds the stretch in which it was written.
	loadedIn, stretch := make([]int32, len(p.Registers)), int32(1)
	movable := make([]bool, len(p.Code))
	for pc := range p.Code {
		in := &p.Code[pc]
		t := in.Traits()
		if in.KeepsOrder() {
			stretch++
		}
		depends := slices.ContainsFunc(in.Src, func(r ir.Reg) bool { return !r.IsConstant() && loadedIn[r] == stretch })
		movable[pc] = t.Loads != 0 && t.Class == ir.Memory && !depends
		for _, r := range in.Dst {
			loadedIn[r] = 0
			if depends || t.Loads != 0 {
				loadedIn[r] = stretch
			}
		}
	}
	return movable
}
