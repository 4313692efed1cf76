package foresee

import (
	"slices"

	"github.com/hopsim/hopsim/internal/ptx/ir"
)

// In a program that is ready to run, a register holds several of the kernel's values in turn. A web is one of those: the
// writes and reads of a register that can reach each other. With a register for each web, the rest of this package can
// ask what writes a register without following the flow of control.

// splitRegisters gives a copy of the code in which each web has a register of its own, and for each of those the
// register that it has in the program.
func splitRegisters(p *ir.Program) (code []ir.Instr, origins []ir.Reg) {
	blocks := p.Blocks()
	w := webs{entries: map[blockRegister]ir.Reg{}, exits: map[blockRegister]ir.Reg{}}
	code = slices.Clone(p.Code)
	predecessors := make([][]int32, len(blocks))
	for id, b := range blocks {
		for _, next := range b.Next {
			predecessors[next] = append(predecessors[next], int32(id))
		}
		for pc := b.First; pc < b.End; pc++ {
			w.rename(&code[pc], int32(id))
		}
	}
	// Looking for a value in a predecessor may add that block's own entry to the list.
	for i := 0; i < len(w.entered); i++ {
		at := w.entered[i]
		for _, from := range predecessors[at.block] {
			value := w.root(w.latest(blockRegister{from, at.reg}))
			w.parents[value] = w.root(w.entries[at])
		}
	}
	for pc := range code {
		code[pc].MapSources(w.root)
		code[pc].Dst = ir.Mapped(code[pc].Dst, w.root)
	}
	return code, w.origins
}

type blockRegister struct {
	block int32
	reg   ir.Reg
}

// webs numbers values, and joins them in a union-find forest. A value is a write, or what a register holds as a block begins.
type webs struct {
	parents, origins []ir.Reg
	// entries has the values with which blocks begin, and entered lists its keys. Exits has their last writes.
	entries, exits map[blockRegister]ir.Reg
	entered        []blockRegister
}

func (w *webs) newValue(origin ir.Reg) ir.Reg {
	value := ir.Reg(len(w.parents))
	w.parents, w.origins = append(w.parents, value), append(w.origins, origin)
	return value
}

// latest gives the value that a register has after as much of a block as has been renamed.
func (w *webs) latest(at blockRegister) ir.Reg {
	if at.reg.IsConstant() {
		return at.reg
	}
	if value, ok := w.exits[at]; ok {
		return value
	}
	if _, ok := w.entries[at]; !ok {
		w.entries[at], w.entered = w.newValue(at.reg), append(w.entered, at)
	}
	return w.entries[at]
}

// rename puts values in place of the operands of a block's next instruction.
func (w *webs) rename(in *ir.Instr, block int32) {
	if in.Op == ir.Latch {
		// It does not read its sources, which only list what its loop carries.
		in.Src = nil
	}
	in.MapSources(func(r ir.Reg) ir.Reg { return w.latest(blockRegister{block, r}) })
	in.Dst = ir.Mapped(in.Dst, func(r ir.Reg) ir.Reg {
		at := blockRegister{block, r}
		// A guarded instruction may leave the earlier value.
		if !in.Guard.Present {
			w.exits[at] = w.newValue(r)
		}
		return w.latest(at)
	})
}

// root gives the value that stands for a value's whole web.
func (w *webs) root(value ir.Reg) ir.Reg {
	for !value.IsConstant() && w.parents[value] != value {
		w.parents[value] = w.parents[w.parents[value]]
		value = w.parents[value]
	}
	return value
}
