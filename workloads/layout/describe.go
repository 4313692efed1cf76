package layout

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/hopsim/hopsim/smem"
)

// MaxListed is the largest size at which [Describe] lists offsets and [Compare] compares.
const MaxListed = 1 << 20

// Description holds what `hopsim layout` reports about a mapping.
type Description struct {
	Layout string `json:"layout"`
	Size   int64  `json:"size"`
	// Cosize is that of the layout under the swizzle.
	Cosize      int64   `json:"cosize"`
	Shape       []int64 `json:"shape"`
	ElementBits int     `json:"element_bits,omitempty"`
	// OnBytes and OnElements are the one swizzle in either unit.
	OnBytes    string `json:"swizzle_bytes,omitempty"`
	OnElements string `json:"swizzle_elements,omitempty"`
	// TMA is the mode with the same pattern, or nil if there is none or the element size would decide.
	TMA *smem.Swizzle `json:"tma_swizzle"`
	// Box is nil if the layout is not in shared memory, if the element size is not known, or if TMA cannot write it.
	Box   *Box     `json:"tma_box"`
	Notes []string `json:"notes"`
	// At is the element that was asked for, as "(4,0) -> 72".
	At         string      `json:"at,omitempty"`
	Comparison *Comparison `json:"comparison,omitempty"`
	// Offsets are in elements and in 1-D order. Coordinate strides give Coordinates, with a list for each axis.
	Offsets     []int64   `json:"offsets"`
	Coordinates [][]int64 `json:"coordinates,omitempty"`
	Picture     Picture   `json:"-"`
}

// Picture is the top left of a mapping, with mode 0 down the rows and the other modes along the columns.
type Picture struct {
	Rows, Columns int64
	// RowStep and ColumnStep are the distances between the rows and the columns shown. A large swizzled mapping shows
	// only the first of each run of elements that the swizzle keeps together.
	RowStep, ColumnStep int64
	Cells               [][]string
}

// Describe works out a mapping's offsets, its TMA mode and its picture. at is a coordinate to look up, or nil.
func Describe(m *Mapping, at []int64) (*Description, error) {
	if err := m.validate(); err != nil {
		return nil, err
	}
	d := &Description{
		Layout: m.String(), Size: m.Layout.Size(), Cosize: m.Layout.Cosize(), Shape: m.shape(),
		ElementBits: m.ElementBits, Notes: []string{}, Picture: m.picture(),
	}
	switch {
	case d.Size > MaxListed:
		d.note("offsets are listed only up to a size of %d", MaxListed)
	case m.axes == nil:
		d.Offsets = m.offsets()
	default:
		for _, a := range m.axes {
			d.Coordinates = append(d.Coordinates, a.offsets())
		}
	}
	if m.axes != nil {
		d.note("the strides are coordinates: n@k adds n to entry k. This layout gives a TMA copy its coordinates, and has no offsets")
	} else {
		d.describeSwizzle(m)
		d.describeOverlap()
		d.describeBox(m)
	}
	if at == nil {
		return d, nil
	}
	index, extents := int64(0), d.Shape
	if len(at) == 1 {
		extents = []int64{d.Size}
	}
	for i, c := range slices.Backward(at) {
		if len(at) != len(extents) || c < 0 || c >= extents[i] {
			return nil, fmt.Errorf("coordinate %s lies outside the shape %s", tupleString(at), tupleString(d.Shape))
		}
		index = index*extents[i] + c
	}
	d.At = tupleString(m.coordinate(index)) + " -> " + m.cell(index)
	return d, nil
}

func (d *Description) note(format string, args ...any) {
	d.Notes = append(d.Notes, fmt.Sprintf(format, args...))
}

func (d *Description) describeOverlap() {
	if n := len(slices.Compact(slices.Sorted(slices.Values(d.Offsets)))); n < len(d.Offsets) {
		d.note("coordinates share offsets: there are only %d different ones", n)
	}
}

func (d *Description) describeSwizzle(m *Mapping) {
	s := m.Swizzle
	if s.Bits == 0 {
		d.TMA = new(smem.SwizzleNone)
		if d.Cosize > d.Size {
			d.note("the layout has gaps, but TMA writes a box densely")
		}
		return
	}
	d.OnElements = m.onElements().String()
	if m.unitAssumed {
		d.note("the swizzle is taken to act on element offsets, as it does when CuTe calls this layout. If it sits on a pointer, as wgmma's do, give --unit bytes")
	}
	onBytes, known := m.onBytes()
	tmaLike := s.Bits <= 3 && s.Shift == 3
	switch mode := smem.Swizzle(s.Bits); {
	case !known && tmaLike && 1 <= s.Base && s.Base <= 4 && m.ElementBits == 0:
		d.note("this is TMA's %v pattern if elements have %d bits; give --dtype", mode, 128>>s.Base)
	case known && tmaLike && onBytes.Base == 4:
		d.TMA = &mode
		if row := m.Layout.rowElements() * int64(m.ElementBits) / 8; row%int64(mode.SpanBytes()) != 0 {
			d.note("the pattern is TMA's, but the rows are not: they have %d bytes, and TMA's %v mode lays out rows of %d", row, mode, mode.SpanBytes())
		}
		if rest := m.address % int64(mode.PeriodBytes()); m.OnBytes && rest != 0 {
			d.note("the pointer lies %d bytes past a multiple of the pattern's %d, which shifts the offsets shown", rest, mode.PeriodBytes())
		}
	case tmaLike && s.Base == 4 && m.unitAssumed:
		d.note("on element offsets, no TMA mode has this pattern. On bytes it is TMA's %v, and --unit bytes gives its box", mode)
	default:
		d.note("no TMA mode has this pattern: on bytes, TMA has Sw<1,4,3>, Sw<2,4,3> and Sw<3,4,3>")
	}
	if known {
		d.OnBytes = onBytes.String()
	}
}

// rowElements is the longest run of consecutive offsets along one top-level mode.
func (l Layout) rowElements() int64 {
	longest := int64(1)
	for _, mode := range l.topModes() {
		longest = max(longest, RightInverse(mode).Size())
	}
	return longest
}

func (m *Mapping) cell(index int64) string {
	if m.axes == nil {
		return strconv.FormatInt(m.At(index), 10)
	}
	return nestedTuple(m.axes, 0, func(a *Mapping) int64 { return a.At(index) })
}

func (m *Mapping) picture() Picture {
	const side = 16
	p := Picture{Rows: m.Layout.Mode(0).Size(), RowStep: 1, ColumnStep: 1}
	if m.Layout.Rank() == 1 {
		p.Rows = 1
	}
	p.Columns = m.Layout.Size() / p.Rows
	if whole := int64(1) << m.onElements().Base; whole < p.Rows && p.Rows > side && m.Layout.At(whole-1) == whole-1 {
		p.RowStep = whole
	} else if whole < p.Columns && p.Columns > side && m.Layout.At((whole-1)*p.Rows) == whole-1 {
		p.ColumnStep = whole
	}
	for r := int64(0); r < p.Rows && len(p.Cells) < side; r += p.RowStep {
		var row []string
		for c := int64(0); c < p.Columns && len(row) < side; c += p.ColumnStep {
			row = append(row, m.cell(r+c*p.Rows))
		}
		p.Cells = append(p.Cells, row)
	}
	return p
}
