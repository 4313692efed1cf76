package passes

import (
	"math/bits"
	"slices"

	"github.com/hopsim/hopsim/internal/merging"
	"github.com/hopsim/hopsim/internal/ptx/ir"
	"github.com/hopsim/hopsim/sim/dtype"
	"github.com/hopsim/hopsim/sm90"
)

// MergeSharedAccesses makes one wide access of adjacent shared loads, or stores, whose alignment can be proved.
// The rules were read off ptxas 12.9's output:
//
//   - The accesses lie in one basic block, their addresses differ by constants, and their elements have one size.
//   - Loads move up to the first, and no store to shared memory may lie between. Three words of four are enough,
//     and a word is loaded only once.
//   - Stores move down to the last, and no other access to shared memory may lie between. They have no guard, and leave no gap.
//   - Bytes are never merged, and elements of 16 bits only up to four, and not into wider registers.
func MergeSharedAccesses(p *ir.Program) {
	if !slices.ContainsFunc(p.Code, func(in ir.Instr) bool { return isMergeable(p, &in) }) {
		return
	}
	m := merger{uses: findUses(p), aligned: findAlignments(p), replaced: map[int32][]ir.Instr{}}
	values := newNumbering(p)
	for _, b := range p.Blocks() {
		values.forget()
		for pc := b.First; pc < b.End; pc++ {
			m.visit(pc, values)
			values.step(&p.Code[pc])
		}
		m.close(ir.Load)
		m.close(ir.Store)
	}
	p.Rewrite(func(code []ir.Instr, pc int, in ir.Instr) []ir.Instr {
		if replacement, ok := m.replaced[int32(pc)]; ok {
			return append(code, replacement...)
		}
		return append(code, in)
	})
}

type merger struct {
	*uses
	aligned *alignments
	// open has the runs that a later access may still join, oldest first.
	open     []*run
	replaced map[int32][]ir.Instr
}

// run is accesses that could be moved together, and whose addresses have one unknown.
type run struct {
	runKey
	members []member
}

type runKey struct {
	op ir.Opcode
	// base is the unknown of the addresses. For stores it is the whole value of the register that they name.
	base         value
	elementBytes int
	guard        value
	negated      bool
}

// member is an access, whose address is its run's unknown plus offset.
type member struct {
	pc     int32
	offset uint32
	form   *ir.Access
}

func isMergeable(p *ir.Program, in *ir.Instr) bool {
	if in.Op != ir.Load && (in.Op != ir.Store || in.Guard.Present) {
		return false
	}
	form := in.Form.(*ir.Access)
	widened := form.Element.Bytes == 2 && slices.ContainsFunc(in.Dst, func(r ir.Reg) bool { return p.Registers[r].Bits > 16 })
	return form.Space == ir.Shared && form.Semantics == sm90.Weak && form.Element.Bytes > 1 && form.WidthBytes < 16 && !widened
}

func (m *merger) visit(pc int32, values *numbering) {
	in := &m.p.Code[pc]
	t := in.Traits()
	if !isMergeable(m.p, in) {
		form, _ := in.Form.(*ir.Access)
		onlyGlobal := in.Op == ir.Atomic && form.Space == ir.Global && form.Semantics == sm90.Relaxed
		if t.Class == ir.Ordered && !onlyGlobal || t.Stores&ir.SharedMemory != 0 || in.Op == ir.CopyAsync || in.Op == ir.Nop {
			m.close(ir.Load)
			m.close(ir.Store)
		} else if t.Loads&ir.SharedMemory != 0 {
			m.close(ir.Store)
		}
		return
	}
	form, address := in.Form.(*ir.Access), values.of(in.Src[0])
	key := runKey{op: in.Op, base: value{unknown: address.unknown}, elementBytes: form.Element.Bytes}
	if in.Guard.Present {
		key.guard, key.negated = values.of(in.Guard.Reg), in.Guard.Negated
	}
	if in.Op == ir.Store {
		key.base = address
		m.close(ir.Load)
	}
	i := slices.IndexFunc(m.open, func(r *run) bool { return r.runKey == key })
	if i < 0 {
		m.close(ir.Store)
		i, m.open = len(m.open), append(m.open, &run{runKey: key})
	}
	m.open[i].members = append(m.open[i].members, member{pc, address.offset + uint32(form.Offset), form})
}

// close merges what it can of the open runs of loads, or of stores.
func (m *merger) close(op ir.Opcode) {
	m.open = slices.DeleteFunc(m.open, func(r *run) bool {
		if r.op == op && len(r.members) > 1 {
			m.mergeRun(r)
		}
		return r.op == op
	})
}

func (m *merger) mergeRun(r *run) {
	// base is what is known of the unknown: from the arithmetic, or because each access must be aligned to its own width.
	var base lowBits
	for _, x := range r.members {
		address := m.aligned.of(m.p.Code[x.pc].Src[0]).plus(lowBits{32, uint32(x.form.Offset)})
		if byWidth := bits.TrailingZeros(uint(x.form.WidthBytes)); byWidth > address.count {
			address = lowBits{count: byWidth}
		}
		if address.count > base.count {
			base = address.plus(lowBits{32, -x.offset})
		}
	}
	rest := r.members
	for width := min(16, 4*r.elementBytes, 1<<min(base.count, 4)); width >= r.elementBytes; width /= 2 {
		var windows [][]member
		windows, rest = r.windows(rest, base.bits, width)
		for _, w := range windows {
			if start := (base.bits+w[0].offset)&^uint32(width-1) - base.bits; r.op == ir.Load {
				m.mergeLoads(w, start, width)
			} else {
				m.mergeStores(w, start, width)
			}
		}
	}
	if 1<<base.count >= 2*r.elementBytes {
		return
	}
	// With any luck in the unknown bits, these would have been merged.
	for _, luck := range []uint32{0, uint32(r.elementBytes)} {
		windows, _ := r.windows(rest, luck, 2*r.elementBytes)
		for _, x := range slices.Concat(windows...) {
			form := *x.form
			form.Merging = &merging.Access{Prevented: true}
			m.p.Code[x.pc].Form = &form
		}
	}
}

// windows sorts members into the aligned stretches of a width that they fill well enough, if the unknown is base.
func (r *run) windows(members []member, base uint32, width int) (filled [][]member, rest []member) {
	var windows [][]member
	index := map[uint32]int{}
	for _, x := range members {
		start := (base + x.offset) / uint32(width)
		if _, known := index[start]; !known {
			index[start], windows = len(windows), append(windows, nil)
		}
		windows[index[start]] = append(windows[index[start]], x)
	}
	for _, w := range windows {
		covered, bytes, fit := uint(0), 0, true
		for _, x := range w {
			at := int(base+x.offset) % width
			covered, bytes = covered|(1<<x.form.WidthBytes-1)<<at, bytes+x.form.WidthBytes
			fit = fit && at%x.form.WidthBytes == 0 && x.form.WidthBytes <= width
		}
		used := bits.OnesCount(covered)
		enough := used == width && bytes == width
		if r.op == ir.Load {
			enough = used == width || used == 12 && r.elementBytes == 4
		}
		if fit && enough && len(w) > 1 {
			filled = append(filled, w)
		} else {
			rest = append(rest, w...)
		}
	}
	slices.SortFunc(rest, func(a, b member) int { return int(a.pc - b.pc) })
	return filled, rest
}

// widened gives an access of a whole window, which starts at an offset from the unknown, in the place of one member.
func (m *merger) widened(at member, window []member, start uint32, width int) ir.Instr {
	in, form := m.p.Code[at.pc], *at.form
	form.Offset, form.WidthBytes, form.Element.Signed = form.Offset-uint64(at.offset-start), width, false
	form.Merging = new(merging.Access)
	for _, x := range window {
		form.Merging.Parts = append(form.Merging.Parts, merging.Part{Site: m.p.Code[x.pc].Site, OffsetBytes: int(x.offset - start), WidthBytes: x.form.WidthBytes})
	}
	in.Form = &form
	return in
}

func (m *merger) mergeLoads(window []member, start uint32, width int) {
	first, element := window[0], window[0].form.Element.Bytes
	if slices.ContainsFunc(window, m.signExtends) {
		return
	}
	// Each element goes straight to its register if nothing touches that on the way, and otherwise waits in a new one.
	const none = ir.Reg(-1)
	load := m.widened(first, window, start, width)
	load.Dst = slices.Repeat([]ir.Reg{none}, width/element)
	for _, x := range window {
		original := m.p.Code[x.pc]
		m.replaced[x.pc] = nil
		for i, r := range original.Dst {
			slot := &load.Dst[int(x.offset-start)/element+i]
			switch {
			case *slot == none && len(m.writers[r]) == 1 && !m.touchedBetween(r, first.pc, x.pc):
				*slot = r
				continue
			case *slot == none:
				*slot = m.p.NewRegister(8 * element)
			}
			move := ir.Copy(r, *slot)
			move.Guard, move.Mnemonic, move.Line, move.Site = original.Guard, original.Mnemonic, original.Line, original.Site
			m.replaced[x.pc] = append(m.replaced[x.pc], move)
		}
	}
	if gap := slices.Index(load.Dst, none); gap >= 0 {
		load.Dst[gap] = m.p.NewRegister(8 * element)
	}
	m.replaced[first.pc] = append([]ir.Instr{load}, m.replaced[first.pc]...)
}

// signExtends reports whether a load fills a wider register with its element's sign.
func (m *merger) signExtends(x member) bool {
	return x.form.Element.Signed && slices.ContainsFunc(m.p.Code[x.pc].Dst, func(r ir.Reg) bool { return int(m.p.Registers[r].Bits) > 8*x.form.Element.Bytes })
}

func (m *merger) mergeStores(window []member, start uint32, width int) {
	last, element := window[len(window)-1], window[0].form.Element.Bytes
	store := m.widened(last, window, start, width)
	store.Src = append(store.Src[:1:1], make([]ir.Reg, width/element)...)
	for _, x := range window {
		original := m.p.Code[x.pc]
		m.replaced[x.pc] = nil
		for i, r := range original.Src[1:] {
			if m.writtenBetween(r, x.pc, last.pc) {
				move := ir.Copy(m.p.NewRegister(8*element), r)
				move.Mnemonic, move.Line, move.Site = original.Mnemonic, original.Line, original.Site
				r, m.replaced[x.pc] = move.Dst[0], append(m.replaced[x.pc], move)
			}
			store.Src[1+int(x.offset-start)/element+i] = r
		}
	}
	m.replaced[last.pc] = []ir.Instr{store}
}

// MarkIncrements finds the shared atomics that add one and whose results nothing reads, for which the chip has an
// instruction that counts lanes, ATOMS.POPC.INC. It needs MarkUnread.
func MarkIncrements(p *ir.Program) {
	for pc := range p.Code {
		in := &p.Code[pc]
		if in.Op != ir.Atomic || !in.Unread {
			continue
		}
		form := *in.Form.(*ir.Access)
		if one, _ := literalOf(p, in.Src[1]); one == 1 && form.Space == ir.Shared && form.Reduce == dtype.Add && form.WidthBytes == 4 && !form.Type.IsFloat() {
			form.Merging, in.Form = &merging.Access{Increments: true}, &form
		}
	}
}
