// Package tma models the tensor maps of the Tensor Memory Accelerator without a clock: the rules for encoding them,
// their 128 bytes, and the bytes that a copy of one box moves. Users call it to build a [Map] for a kernel, or to judge
// one as `hopsim tensormap` does.
//
// Everything is in the driver's form: dimension 0 is innermost and strides are in bytes. The rules are those of
// cuTensorMapEncodeTiled and cuTensorMapEncodeIm2col in the CUDA Driver API and of "Tensors" in the PTX ISA.
package tma

import (
	"fmt"
	"strings"

	"github.com/hopsim/hopsim/internal/intmath"
	"github.com/hopsim/hopsim/smem"
)

const (
	maxRank = 5
	// granuleBytes is the unit in which TMA addresses global memory.
	granuleBytes = 16
)

// Map holds the arguments of a tensor map. Its rank is len(Dims).
//
// Check, Encode and String take any values. The other methods need a map in which Check finds no error.
type Map struct {
	Type    DataType
	Address uint64
	// Dims is the tensor's extent in elements.
	Dims []uint64
	// StridesBytes[i] is the stride of dimension i+1. Dimension 0 is dense.
	StridesBytes []uint64
	// Box is the extent that one copy covers in the tensor, in elements. An im2col map has none.
	Box []uint32
	// ElementStrides is the step between the elements copied. Nil means all 1.
	ElementStrides []uint32
	Interleave     Interleave
	Swizzle        smem.Swizzle
	L2Promotion    L2Promotion
	OOBFill        OOBFill
	// Im2col is nil for a tiled map.
	Im2col *Im2col
}

// Im2col describes the walk of an im2col map over a tensor with dimensions (C, W, [H, [D,]] N).
type Im2col struct {
	// Lower and Upper move the corners of the walk: in each spatial dimension it covers
	// Lower to extent-1+Upper. They are ordered W, H, D, as CUTLASS passes them.
	Lower, Upper []int32
	// Channels is the number of elements in a row of the box, and Pixels the number of rows.
	Channels, Pixels uint32
}

// BoxBytes is the size of one copy, filled elements included: what a load reports with complete_tx.
func (m *Map) BoxBytes() int { return m.rowBytes() * m.rows() }

// FootprintBytes is the shared memory that one box spans.
func (m *Map) FootprintBytes() int { return m.PitchBytes() * m.rows() }

// PitchBytes is the distance between a box's rows in shared memory.
// A row narrower than the swizzle span is padded to it.
func (m *Map) PitchBytes() int { return max(m.rowBytes(), m.Swizzle.SpanBytes()) }

func (m *Map) rowElements() uint32 {
	switch {
	case m.Im2col != nil:
		return m.Im2col.Channels
	case len(m.Box) > 0:
		return m.Box[0]
	}
	return 0
}

func (m *Map) rowBytes() int { return int(m.rowElements()) * m.Type.Size() }

func (m *Map) rows() int {
	if m.Im2col != nil {
		return int(m.Im2col.Pixels)
	}
	rows := 1
	for i := 1; i < len(m.Box); i++ {
		rows *= int(m.steps(i))
	}
	return rows
}

// steps is the number of elements that a tiled box takes from dimension i > 0.
func (m *Map) steps(i int) int64 {
	return intmath.CeilDiv(int64(m.Box[i]), m.elementStride(i))
}

func (m *Map) elementStride(i int) int64 {
	if i >= len(m.ElementStrides) {
		return 1
	}
	return max(int64(m.ElementStrides[i]), 1)
}

// walkRange returns the first and the last coordinate that an im2col map covers in the spatial dimension i.
func (m *Map) walkRange(i int) (lo, hi int64) {
	return int64(m.Im2col.Lower[i-1]), int64(m.Dims[i]) - 1 + int64(m.Im2col.Upper[i-1])
}

// String gives the map on one line in the driver's form, leaving out what has its default.
func (m *Map) String() string {
	parts := []string{fmt.Sprintf("%v at %#x", m.Type, m.Address), "globalDim " + braces(m.Dims)}
	add := func(wanted bool, format string, args ...any) {
		if wanted {
			parts = append(parts, fmt.Sprintf(format, args...))
		}
	}
	add(len(m.StridesBytes) > 0, "globalStrides %s", braces(m.StridesBytes))
	add(m.Im2col == nil, "boxDim %s", braces(m.Box))
	if c := m.Im2col; c != nil {
		add(true, "im2col of %d pixels by %d channels, corners %s and %s", c.Pixels, c.Channels, braces(c.Lower), braces(c.Upper))
	}
	add(m.ElementStrides != nil, "elementStrides %s", braces(m.ElementStrides))
	add(m.Interleave != InterleaveNone, "interleave %v", m.Interleave)
	add(m.Swizzle != smem.SwizzleNone, "swizzle %v", m.Swizzle)
	add(m.L2Promotion != L2PromotionNone, "L2 promotion %v", m.L2Promotion)
	add(m.OOBFill != FillZero, "%v fill", m.OOBFill)
	return strings.Join(parts, ", ")
}
