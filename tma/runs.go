package tma

import "slices"

// Box holds the operands of one copy instruction that choose what it copies, given a map.
type Box struct {
	// Coords is the box's first element, innermost first. Entries past the rank are ignored.
	Coords [5]int32
	// Offsets are added to each pixel that an im2col load reads, as a filter tap. They do not move the range that the
	// load steps through. They are ordered W, H, D.
	Offsets [3]uint16
	// Store is set for a store or a reduction.
	Store bool
}

// RunKind says how a run lies in the tensor.
type RunKind uint8

// The kinds of run.
const (
	// Inside bytes are copied.
	Inside RunKind = iota
	// Outside bytes are filled by a load and dropped by a store.
	Outside
	// Overhang bytes lie past the end of a tensor's row, but a store writes them all the same because it
	// clips in 16-byte units. This is undocumented; triton-lang/triton issue 11583 shows it on an H100.
	Overhang
)

// String gives "inside", "outside" or "overhang".
func (k RunKind) String() string { return nameOf(k, "inside outside overhang") }

// Run is a part of a box's row: bytes that are consecutive in global memory and, before the swizzle, in shared memory.
type Run struct {
	// Global is the address of the first byte, or 0 for an Outside run.
	Global uint64
	// Shared is the unswizzled offset from the box's shared address.
	Shared uint32
	Bytes  uint32
	Kind   RunKind
}

// AppendRuns appends the runs of a box in shared order. They cover each byte of the box once,
// and none spans two rows. The map must not be interleaved, and its box must fit in shared memory.
func (m *Map) AppendRuns(runs []Run, b Box) []Run {
	var r rowCutter
	r.init(m, b)
	if m.Im2col != nil {
		return m.appendPixels(runs, &r, &b)
	}
	if len(m.Dims) == 1 {
		return r.inside(runs, m.Address)
	}
	return m.appendTiled(runs, &r, &b, len(m.Dims)-1, m.Address, true)
}

// appendTiled appends the rows of dimensions 1 to dim. address is where the coordinates of the outer dimensions point,
// and inside says whether all of those coordinates lie within the tensor.
func (m *Map) appendTiled(runs []Run, r *rowCutter, b *Box, dim int, address uint64, inside bool) []Run {
	first, step := int64(b.Coords[dim]), m.elementStride(dim)
	extent, stride := m.Dims[dim], m.StridesBytes[dim-1]
	if rows := int64(m.Box[dim]); dim == 1 && inside && step == 1 && first >= 0 && uint64(first+rows) <= extent && r.isWhole() {
		return r.wholeRows(runs, address+uint64(first)*stride, stride, int(rows))
	}
	for x, end := first, first+int64(m.Box[dim]); x < end; x += step {
		switch at, in := address+uint64(x)*stride, inside && uint64(x) < extent; {
		case dim > 1:
			runs = m.appendTiled(runs, r, b, dim-1, at, in)
		case in:
			runs = r.inside(runs, at)
		default:
			runs = r.outside(runs)
		}
	}
	return runs
}

// appendPixels walks an im2col box: along W, then H, then D, then on to the next image.
func (m *Map) appendPixels(runs []Run, r *rowCutter, b *Box) []Run {
	images := len(m.Dims) - 1
	var at, offset [maxRank]int64
	for i := 1; i <= images; i++ {
		at[i] = int64(b.Coords[i])
		if i < images {
			offset[i] = int64(b.Offsets[i-1])
		}
	}
	for range m.Im2col.Pixels {
		address, inside := m.Address, true
		for i, stride := range m.StridesBytes {
			x := uint64(at[i+1] + offset[i+1])
			address += x * stride
			inside = inside && x < m.Dims[i+1]
		}
		if inside {
			runs = r.inside(runs, address)
		} else {
			runs = r.outside(runs)
		}
		m.nextPixel(&at)
	}
	return runs
}

func (m *Map) nextPixel(at *[maxRank]int64) {
	images := len(m.Dims) - 1
	for i := 1; i < images; i++ {
		lo, hi := m.walkRange(i)
		at[i] += m.elementStride(i)
		if at[i] <= hi {
			return
		}
		at[i] = lo
	}
	at[images]++
}

// rowCutter cuts the rows of a box into runs. The tensor's innermost extent clips every row in the same way, so it
// works out the pieces of a row once.
type rowCutter struct {
	pieces               [4]Run // with Global and Shared relative to the row
	n                    int
	shared, bytes, pitch uint32
}

func (r *rowCutter) init(m *Map, b Box) {
	r.bytes, r.pitch = uint32(m.rowBytes()), uint32(m.PitchBytes())
	size := int64(m.Type.Size())
	start, edge := int64(b.Coords[0])*size, int64(m.Dims[0])*size
	at, end := start, start+int64(r.bytes)
	cut := func(limit int64, kind RunKind) {
		limit = min(limit, end)
		if limit > at {
			r.pieces[r.n] = Run{uint64(at), uint32(at - start), uint32(limit - at), kind}
			r.n++
			at = limit
		}
	}
	cut(0, Outside)
	cut(edge, Inside)
	if b.Store {
		cut((edge+granuleBytes-1)&^(granuleBytes-1), Overhang)
	}
	cut(end, Outside)
}

// inside appends a row of the tensor whose element 0 lies at address.
func (r *rowCutter) inside(runs []Run, address uint64) []Run {
	for _, piece := range r.pieces[:r.n] {
		piece.Global += address
		if piece.Kind == Outside {
			piece.Global = 0
		}
		piece.Shared += r.shared
		runs = append(runs, piece)
	}
	r.shared += r.pitch
	return runs
}

// isWhole reports whether a row of the tensor is one run that lies inside it.
func (r *rowCutter) isWhole() bool { return r.n == 1 && r.pieces[0].Kind == Inside }

// wholeRows is inside for some such rows, which lie stride bytes apart.
func (r *rowCutter) wholeRows(runs []Run, address, stride uint64, rows int) []Run {
	runs = slices.Grow(runs, rows)[:len(runs)+rows]
	global, shared := address+r.pieces[0].Global, r.shared
	for i := len(runs) - rows; i < len(runs); i++ {
		runs[i] = Run{Global: global, Shared: shared, Bytes: r.bytes}
		global, shared = global+stride, shared+r.pitch
	}
	r.shared = shared
	return runs
}

// outside appends a row that misses the tensor.
func (r *rowCutter) outside(runs []Run) []Run {
	runs = append(runs, Run{Shared: r.shared, Bytes: r.bytes, Kind: Outside})
	r.shared += r.pitch
	return runs
}
