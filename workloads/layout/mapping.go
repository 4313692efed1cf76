package layout

import (
	"cmp"
	"fmt"
	"math/bits"
	"strconv"
	"strings"
)

// Mapping is a layout as kernels use it: it takes a coordinate c to the element Swizzle(Offset + Layout(c)).
type Mapping struct {
	Layout  Layout
	Offset  int64
	Swizzle Swizzle
	// OnBytes is set if the swizzle acts on byte addresses, and not on element offsets. It needs ElementBits.
	OnBytes bool
	// ElementBits is 0 if it is not known.
	ElementBits int

	// address is the pointer under a swizzle of bytes.
	address int64
	// axes, for strides such as 1@0, map a coordinate to each entry of another coordinate.
	axes []Mapping
	// path, in one of axes, leads to its entry through the nested tuples, outermost first.
	path []int64
	// notShared is set if the pointer is to memory other than shared.
	notShared bool
	// unitAssumed is set if the text leaves open what the swizzle acts on.
	unitAssumed bool
}

// byteBits is log2 of the bytes in an element, which is negative for an element of under a byte.
// An element of unknown size counts as a byte.
func (m *Mapping) byteBits() int { return bits.TrailingZeros(uint(cmp.Or(m.ElementBits, 8))) - 3 }

// onElements is the swizzle as it acts on element offsets.
func (m *Mapping) onElements() Swizzle {
	s := m.Swizzle
	if s.Bits == 0 {
		return Swizzle{}
	}
	if m.OnBytes {
		s.Base -= m.byteBits()
	}
	return s
}

// onBytes is the swizzle as it acts on byte addresses, if that can be told.
func (m *Mapping) onBytes() (s Swizzle, known bool) {
	s = m.Swizzle
	if !m.OnBytes {
		s.Base += m.byteBits()
	}
	return s, m.OnBytes || m.ElementBits > 0 && s.Base >= 0
}

// origin is the pointer, counted in elements.
func (m *Mapping) origin() int64 {
	if !m.OnBytes {
		return 0
	}
	return m.address * 8 / int64(cmp.Or(m.ElementBits, 8))
}

func (m *Mapping) place(offset int64) int64 {
	return m.onElements().Apply(m.origin()+m.Offset+offset) - m.origin()
}

// At gives the element offset of a 1-D index.
func (m *Mapping) At(index int64) int64 { return m.place(m.Layout.At(index)) }

// SwizzleAddress applies the swizzle to a byte offset from the mapping's pointer, in an array of the given elements.
func (m *Mapping) SwizzleAddress(offset uint32, elementBytes int) uint32 {
	if m.OnBytes {
		return uint32(m.Swizzle.Apply(m.address+int64(offset)) - m.address)
	}
	s := m.Swizzle
	s.Base += bits.TrailingZeros(uint(elementBytes))
	return uint32(s.Apply(int64(offset)))
}

// offsets lists At of every index.
func (m *Mapping) offsets() []int64 {
	list := make([]int64, 1, m.Layout.Size())
	for _, mode := range m.Layout.appendLeaves(nil) {
		inner := list
		for k := range mode.last {
			for _, offset := range inner {
				list = append(list, offset+(k+1)*mode.step)
			}
		}
	}
	for i, offset := range list {
		list[i] = m.place(offset)
	}
	return list
}

// shape gives the size of each top-level mode.
func (m *Mapping) shape() (sizes []int64) {
	for _, mode := range m.Layout.topModes() {
		sizes = append(sizes, mode.Size())
	}
	return sizes
}

// coordinate splits a 1-D index into one integer per top-level mode.
func (m *Mapping) coordinate(index int64) []int64 {
	var c []int64
	for _, size := range m.shape() {
		c, index = append(c, index%size), index/size
	}
	return c
}

// String prints the mapping as CuTe does, with run-time values.
func (m *Mapping) String() string {
	switch {
	case m.axes != nil:
		return m.coordinateString()
	case m.Swizzle == Swizzle{} && m.Offset == 0:
		return m.Layout.String()
	case m.Swizzle == Swizzle{}:
		return fmt.Sprintf("%d o %v", m.Offset, m.Layout)
	case !m.OnBytes:
		return fmt.Sprintf("%v o %d o %v", m.Swizzle, m.Offset, m.Layout)
	}
	rest := Mapping{Layout: m.Layout, Offset: m.Offset}
	if m.address != 0 {
		return fmt.Sprintf("%v_smem_ptr[%db](%#x) o %v", m.Swizzle, m.ElementBits, m.address, &rest)
	}
	return fmt.Sprintf("%v o smem_ptr[%db](unset) o %v", m.Swizzle, m.ElementBits, &rest)
}

func tupleString(values []int64) string {
	parts := make([]string, len(values))
	for i, v := range values {
		parts[i] = strconv.FormatInt(v, 10)
	}
	return "(" + strings.Join(parts, ",") + ")"
}
