package executor

import (
	"bytes"
	"slices"

	"github.com/hopsim/hopsim/internal/ptx/ir"
	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sim/dtype"
	"github.com/hopsim/hopsim/sm90"
)

func runAtomic(w *warp, s *step, active lanes) {
	form := s.Form.(*ir.Access)
	// The second operand is the new value of a cas.
	operands := &w.p.scratch.atomicOperands
	width, parts := form.WidthBytes, form.WidthBytes/form.Element.Bytes
	for i := 0; 1+i*parts < len(s.Src); i++ {
		w.regs.Pack(operands[i][:], s.Src[1+i*parts:][:parts], form.Element, active)
		followStore(w, s.Src[1+i*parts:][:parts], form.Element, active)
	}
	w.p.tracker.Atomic, w.p.tracker.Operands = form.Reduce, operands[0][:]
	a, old := newAccess(w, s, form, active), w.p.scratch.data[:]
	a.Clears, a.Unread = form.Reduce == dtype.And, s.Unread
	a.Selects = form.Reduce == 0 || form.Reduce == dtype.Exch || form.Reduce == dtype.Min || form.Reduce == dtype.Max
	a.Combines = combines(form)
	var ready sim.Cycles
	for remaining := active; remaining != 0; remaining &^= a.Lanes {
		space := narrow(a, form.Space, remaining)
		if space == ir.Local {
			w.fault(s, remaining.First(), sim.Trap, "an atomic cannot work on local memory")
			break
		}
		ready = max(ready, w.m.Atomic(a, func(l int, memory []byte) {
			before, operand := old[l*width:][:width], operands[0][l*width:][:width]
			copy(before, memory)
			if form.Reduce != 0 {
				reduce(form, space, memory, operand)
			} else if bytes.Equal(memory, operand) {
				copy(memory, operands[1][l*width:])
			}
			if bytes.Equal(before, memory) {
				w.loops.Looked(w.groups.PC)
			} else {
				w.loops.Acted(1 << l)
			}
		}))
	}
	w.regs.Unpack(s.Dst, form.Element, active, old)
	endStore(w)
	followLoad(w, s, form.Element, active)
	w.wrote(s, active, ready)
}

// reduce updates each element of memory. An f32 addition in global memory flushes subnormals (PTX ISA, "atom").
func reduce(form *ir.Access, space ir.Space, memory, operand []byte) {
	t := form.Type
	flush := func(x uint64) uint64 {
		if t == dtype.F32 && form.Reduce == dtype.Add && space == ir.Global && x&0x7f800000 == 0 {
			return x & 0x80000000
		}
		return x
	}
	for i := 0; i < len(memory); i += t.Size() {
		t.Store(memory[i:], flush(t.Apply(form.Reduce, flush(t.Load(memory[i:])), flush(t.Load(operand[i:])))))
	}
}

func runStoreAsync(w *warp, s *step, active lanes) {
	form, data := s.Form.(*ir.Access), w.p.scratch.data[:]
	w.regs.Pack(data, s.Src[2:], form.Element, active)
	followStore(w, s.Src[2:], form.Element, active)
	a := newAccess(w, s, form, active)
	for remaining := active; remaining != 0; remaining &^= a.Lanes {
		// One operation of the machine signals one mbarrier.
		a.Space, a.Lanes = sm90.Shared, w.regs.Alike(remaining, s.Src[1:2])
		w.m.StoreAsync(a, data, w.arg32(s, 1, a.Lanes.First()), form.Reduce, form.Type)
	}
	endStore(w)
}

// combines reports whether redux.sync has an atomic's operation, so that ptxas can reduce a warp's operands first.
func combines(form *ir.Access) bool {
	operations := []dtype.Op{dtype.Add, dtype.Min, dtype.Max, dtype.And, dtype.Or, dtype.Xor}
	return form.WidthBytes == 4 && !form.Type.IsFloat() && slices.Contains(operations, form.Reduce)
}
