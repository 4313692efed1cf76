package cexpr

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/hopsim/hopsim/sim"
)

type sharedArray struct {
	Array
	element ctype
	bytes   int64 // 0 if not known
	// touched has markRead and markWritten for each byte, as the current block has accessed it.
	touched         []uint8
	stored, escaped bool
	// unwritten describes the first block that read bytes that it did not write.
	unwritten string
}

const (
	markRead = 1 << iota
	markWritten
)

type accessKey struct {
	node       *node
	array      *sharedArray
	op         string
	widthBytes int
}

type requestKey struct {
	access *Access
	lanes  uint32
	addr   [warpSize]uint32
}

func (in *interpreter) newArray(name string, element ctype, extents []int64) *sharedArray {
	a := &sharedArray{Array: Array{Name: name, Type: element.name, ElementBytes: element.bytes, Extents: extents}, element: element}
	in.arrays = append(in.arrays, a)
	return a
}

// start points at the array's first element or row.
func (a *sharedArray) start() value {
	v := value{ctype: a.element, array: a, extents: a.Extents[min(1, len(a.Extents)):]}
	v.pointer = true
	return v
}

// element0 points at the first element, whatever the array's rank.
func (a *sharedArray) element0() value {
	v := a.start()
	v.extents = nil
	return v
}

func (in *interpreter) declareArray(n *node) value {
	if !n.shared && in.explicit {
		return unknown("it depends on " + n.op + ", which is not in shared memory")
	}
	if a := in.declared[n]; a != nil {
		return a.start()
	}
	if n.typ.class == inferred || n.typ.pointer {
		n.fail("a shared array needs elements of a plain type")
	}
	var extents []int64
	bytes := int64(n.typ.bytes)
	for _, operand := range n.operands {
		v := in.eval(operand, allLanes)
		if v.unknown != "" {
			operand.fail("cannot tell the size of %s: %s", n.op, v.unknown)
		}
		extent := v.lanes[0]
		if extent < 1 || extent > sharedBytes/bytes {
			operand.fail("%s must hold 1 to %d bytes, the most that a CTA has", n.op, sharedBytes)
		}
		extents, bytes = append(extents, extent), bytes*extent
	}
	a := in.newArray(n.op, n.typ, extents)
	in.declared[n] = a
	if extents != nil {
		a.bytes = bytes
	}
	return a.start()
}

// inMemory reports whether n stands for a place that a pointer leads to.
func inMemory(n *node) bool {
	return n.kind == subscript || n.kind == member || n.kind == cast && n.typ.reference
}

// locate gives a pointer to n, without touching it.
func (in *interpreter) locate(n *node, active uint32) value {
	switch {
	case n.kind == subscript:
		p, index := in.eval(n.operands[0], active), in.eval(n.operands[1], active)
		if p.array == nil && p.unknown == "" {
			n.fail("%s is an integer, not an array", n.operands[0].text())
		}
		if inner := n.operands[0]; inner.kind == subscript && p.array == nil && !in.explicit && len(in.arrayNodes) == 0 {
			n.fail("two subscripts need the array's declaration first, as in: __shared__ float %s[32][32];", inner.operands[0].text())
		}
		return p.advance(&index, 1)
	case n.kind == member:
		whole := n.operands[0]
		p := in.locate(whole, active)
		if p.array == nil {
			if !inMemory(whole) && isOneOf(n.op, "x y z w") {
				p.origin = "" // A part of a vector is known as well as the whole.
			}
			return p
		}
		part := strings.Index("xyzw", n.op)
		if len(n.op) != 1 || part < 0 || part >= p.parts {
			n.fail("%s has no member %s", p.name, n.op)
		}
		p.bytes, p.parts = p.bytes/p.parts, 0
		index := uniform(intType(), int64(part))
		return p.advance(&index, 1)
	case inMemory(n):
		t := n.typ
		t.pointer, t.reference = true, false
		return in.locate(n.operands[0], active).convert(t)
	}
	v := in.eval(n, active)
	d := in.declarations[n.slot]
	if d != nil && d.kind == array {
		if v.array != nil {
			v.extents = v.array.Extents
		}
		return v
	}
	in.expose(n, active)
	p := unknown(cmp.Or(v.unknown, "it depends on "+n.text()+", which is not in shared memory"))
	if d != nil && d.shared || slices.ContainsFunc(places(n), func(place *node) bool { return in.loaded[place] }) {
		p.origin = "the address of " + n.text()
	}
	return p
}

// read loads what p points at. A row of an array is not loaded, but decays to a pointer.
func (in *interpreter) read(n *node, p value, active uint32) value {
	if p.array != nil && len(p.extents) > 0 {
		row := p.lanes
		p.extents, p.row = p.extents[1:], &row
		return p
	}
	in.record(n, &p, Use{Op: "load"}, active)
	if p.array == nil {
		return unknown(p.unknown)
	}
	in.loaded[n] = true
	return unknown("it depends on a value in shared memory")
}

// standAlone records the access that a bare expression stands for. The expression may be an element of an array, a
// pointer, or an index into the only array.
func (in *interpreter) standAlone(statement *node, active uint32) {
	var p value
	n := statement.operands[0]
	if inMemory(n) {
		p = in.locate(n, active)
	} else {
		p = in.eval(n, active)
		if p.array == nil && p.unknown == "" {
			p = in.soleArray(n).element0().advance(&p, 1)
		}
	}
	switch {
	case p.array == nil:
		n.fail("cannot tell the address: %s", p.unknown)
	case len(p.extents) > 0:
		n.fail("%s needs %d subscripts", p.array.Name, len(p.array.Extents))
	}
	in.record(statement, &p, in.use, active)
}

// soleArray returns the array that a bare index refers to. If the text declares none, it makes an unnamed one.
func (in *interpreter) soleArray(n *node) *sharedArray {
	if len(in.arrays) > 1 {
		n.fail("there are several shared arrays; say which one this indexes")
	}
	if len(in.arrays) == 0 {
		in.newArray("", in.element, nil)
	}
	return in.arrays[0]
}

// resolve gives a use's operation and width, and the lanes whose addresses count.
func (u Use) resolve(typeBytes int) (op string, widthBytes int, lanes uint32) {
	parts := strings.Split(strings.ToLower(cmp.Or(u.Op, "load")), ".")
	op, widthBytes, lanes = parts[0], cmp.Or(u.WidthBytes, typeBytes), allLanes
	matrix := op == "ldmatrix" || op == "stmatrix"
	known := matrix || len(parts) == 1 && (op == "load" || op == "store" || op == "atomic")
	for _, part := range parts[1:] {
		known = known && isOneOf(part, "x1 x2 x4 trans sync aligned m8n8 shared b16")
		if known && part[0] == 'x' {
			lanes = 1<<(8*(part[1]-'0')) - 1
		}
	}
	switch {
	case !known:
		fail("unknown operation %q: use load, store, atomic, ldmatrix or stmatrix; the last two take .x1, .x2 or .x4", u.Op)
	case matrix && u.WidthBytes != 0 && u.WidthBytes != 16:
		fail("each lane of %s names a row of 16 bytes, not %d", op, u.WidthBytes)
	case matrix:
		widthBytes = 16
	case widthBytes < 1 || widthBytes > 16 || widthBytes&(widthBytes-1) != 0:
		fail("a lane moves 1, 2, 4, 8 or 16 bytes at once, not %d; write the accesses that the compiler splits it into", widthBytes)
	}
	return op, widthBytes, lanes
}

// record notes a request, if p points into shared memory.
func (in *interpreter) record(n *node, p *value, use Use, active uint32) {
	a := p.array
	if a == nil && active != 0 && p.origin != "" {
		in.uncounted(n, "if it is shared, declare it as a __shared__ array",
			"this address comes from %s and may be in shared memory; the access is not counted", p.origin)
	}
	if a == nil || active == 0 {
		return
	}
	if why := cmp.Or(p.unknown, in.unsure); why != "" {
		n.fail("cannot tell the addresses of this access: %s", why)
	}
	op, width, lanes := use.resolve(p.bytes)
	if strings.HasSuffix(op, "matrix") && active != allLanes {
		n.fail("all 32 lanes must execute %s; for fewer rows use %[1]s.x1 or %[1]s.x2", op)
	}
	in.spend(4)
	in.relyOn(p)
	access := in.accesses[accessKey{n, a, op, width}]
	if access == nil {
		access = &Access{Text: n.text(), Line: n.line(), Op: op, WidthBytes: width}
		in.accesses[accessKey{n, a, op, width}], a.Accesses = access, append(a.Accesses, access)
	}
	key := requestKey{access: access, lanes: active & lanes}
	for l, offset := range &p.lanes {
		if key.lanes>>l&1 != 0 {
			key.addr[l] = uint32(offset)
			in.check(access, p, l)
			a.touch(access, p, l)
		}
	}
	i, seen := in.requests[key]
	if !seen {
		if len(in.requests) == maxDistinct {
			fail("the launch makes more than the limit of %d different requests; use a smaller grid or fewer iterations", maxDistinct)
		}
		i, in.requests[key] = len(access.Requests), len(access.Requests)
		access.Requests = append(access.Requests, Request{Lanes: key.lanes, Addr: key.addr, Where: in.where(firstLane(active))})
	}
	access.Requests[i].Times += in.repeats
}

func (a *sharedArray) touch(access *Access, p *value, lane int) {
	offset := p.lanes[lane]
	if rank := len(a.Extents); rank > 1 {
		a.Flat = a.Flat || p.row == nil || uint64(offset-p.row[lane]) >= uint64(a.Extents[rank-1])*uint64(a.ElementBytes)
	}
	if offset < 0 || offset >= cmp.Or(a.bytes, sharedBytes) {
		return
	}
	mark := uint8(markRead)
	if access.Op == "store" || access.Op == "stmatrix" {
		mark, a.stored = markWritten, true
	}
	end := int(offset) + access.WidthBytes
	a.touched = append(a.touched, make([]uint8, max(0, end-len(a.touched)))...)
	for i := int(offset); i < end; i++ {
		a.touched[i] |= mark
	}
}

// check reports the first lane of each access that is misaligned, and the first that is out of bounds.
func (in *interpreter) check(access *Access, p *value, lane int) {
	a, offset, width := p.array, p.lanes[lane], int64(access.WidthBytes)
	if offset&(width-1) != 0 && in.isFirstFinding(access, sim.Misaligned) {
		in.report(access, misaligned(in.thread(lane), offset, access.WidthBytes, a.ElementBytes))
	}
	if (offset < 0 || offset > cmp.Or(a.bytes, sharedBytes)-width) && in.isFirstFinding(access, sim.OutOfBounds) {
		f := sim.Finding{Code: sim.OutOfBounds, Severity: sim.Error, Fix: "guard the access, or check the block's shape"}
		limit := fmt.Sprintf("the %d bytes of %s", a.bytes, a.Name)
		if a.bytes == 0 { // The index may be meant from the middle of something.
			f.Severity, limit = sim.Warning, fmt.Sprintf("the %d bytes that a CTA can have", sharedBytes)
		}
		f.Message = fmt.Sprintf("%s touches element %d (byte %d), outside %s", in.thread(lane), offset/int64(a.ElementBytes), offset, limit)
		if p.wrapped>>lane&1 != 0 {
			f.Message += "; a 32-bit index wrapped on the way"
		}
		in.report(access, f)
	}
}

func misaligned(who string, offset int64, widthBytes, elementBytes int) sim.Finding {
	f := sim.Finding{
		Code: sim.Misaligned, Severity: sim.Error, Count: 1,
		Message: fmt.Sprintf("%s moves %d bytes at byte %d, which is not a multiple of %[2]d: the chip faults", who, widthBytes, offset),
		Fix:     "addresses count bytes, not elements",
	}
	if elementBytes > 0 {
		f.Fix = fmt.Sprintf("the index counts %d-byte elements, so make it a multiple of %d", elementBytes, max(1, widthBytes/elementBytes))
	}
	return f
}

type findingKey struct {
	subject any
	code    sim.Code
}

// isFirstFinding reports whether this is the first finding with a code about a subject, and remembers it.
func (in *interpreter) isFirstFinding(subject any, code sim.Code) bool {
	key := findingKey{subject, code}
	defer func() { in.reported[key] = true }()
	return !in.reported[key]
}

func (in *interpreter) report(at *Access, f sim.Finding) {
	f.Site, f.Count = sim.Site{Line: at.Line, Text: at.Text}, 1
	in.findings = append(in.findings, f)
}

// endBlock looks for bytes that the block read but never wrote, and forgets its marks.
func (in *interpreter) endBlock() {
	for _, a := range in.arrays {
		in.spend(len(a.touched) / 256)
		if at := slices.Index(a.touched, markRead); at >= 0 && a.unwritten == "" {
			a.unwritten = fmt.Sprintf("a block reads %d bytes of %s that no store here writes, from element %d on",
				strings.Count(string(a.touched), string(rune(markRead))), cmp.Or(a.Name, "the array"), at/a.ElementBytes)
		}
		a.touched = a.touched[:0]
	}
}
