package tma

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/hopsim/hopsim/internal/argument"
	"github.com/hopsim/hopsim/smem"
)

// NVIDIA calls the 128 bytes opaque, but kernels copy and patch them. A tiled map here has the layout
// that meta-pytorch/ptxv recovered from the driver (docs/tensormap.md there; measured on a GB300).
// Where an im2col map keeps its channels, corners and pixels is not public, so those places are our own.

// bitField is a run of bits in a descriptor, counted from bit 0 of byte 0.
type bitField struct{ first, width int }

func (f bitField) mask() uint64 { return 1<<f.width - 1 }

func (f bitField) get(desc *[128]byte) uint64 {
	return binary.LittleEndian.Uint64(desc[f.first/8:]) >> (f.first % 8) & f.mask()
}

// set stores the low bits of v.
func (f bitField) set(desc *[128]byte, v uint64) {
	b, shift := desc[f.first/8:], f.first%8
	binary.LittleEndian.PutUint64(b, binary.LittleEndian.Uint64(b)&^(f.mask()<<shift)|v&f.mask()<<shift)
}

// These functions locate the fields. The rank, the extents and the element strides are stored minus one.
func addressField() bitField         { return bitField{0, 64} }
func im2colField() bitField          { return bitField{64, 1} }
func rankField() bitField            { return bitField{64 + 4, 3} }
func typeField() bitField            { return bitField{64 + 7, 4} }
func interleaveField() bitField      { return bitField{64 + 11, 2} }
func swizzleField() bitField         { return bitField{64 + 13, 2} }
func fillField() bitField            { return bitField{64 + 15, 1} }
func tf32Field() bitField            { return bitField{64 + 16, 1} }
func l2PromotionField() bitField     { return bitField{64 + 17, 2} }
func swizzleAtomField() bitField     { return bitField{64 + 19, 2} }
func largeField() bitField           { return bitField{64 + 21, 1} }
func reservedField() bitField        { return bitField{64 + 22, 10} }
func strideLowField(i int) bitField  { return bitField{0x0C*8 + 32*i, 32} }
func strideHighField(i int) bitField { return bitField{0x1C*8 + 4*i, 4} }
func dimField(i int) bitField        { return bitField{0x20*8 + 32*i, 32} }
func stepField(i int) bitField       { return bitField{0x34*8 + 3*i, 3} }
func boxField(i int) bitField        { return bitField{0x37*8 + 8*i, 8} }
func pixelsField() bitField          { return bitField{0x3C * 8, 10} }
func boxBytesField() bitField        { return bitField{0x40 * 8, 64} }
func periodField() bitField          { return bitField{0x48 * 8, 64} }

// cornerField holds entry i of the lower (side 0) or upper (side 1) corner.
func cornerField(rank, side, i int) bitField {
	return bitField{0x38*8 + 16*side + cornerBits(rank)*i, cornerBits(rank)}
}

func setStride(desc *[128]byte, i int, bytes uint64) {
	strideLowField(i).set(desc, bytes>>4)
	strideHighField(i).set(desc, bytes>>36)
}

// typeByCode lists the types as tensormap.replace numbers them, which is not the driver's order.
func typeByCode() [13]DataType {
	return [...]DataType{TypeU8, TypeU16, TypeU32, TypeI32, TypeU64, TypeI64, TypeF16, TypeF32, TypeF32FTZ, TypeF64, TypeBF16, TypeTF32, TypeTF32FTZ}
}

// A descriptor stores the two tf32 types as the two f32 types, with a flag.
const (
	codeF32  = 7
	codeTF32 = 11
)

func setTypeCode(desc *[128]byte, code uint64) {
	var flag uint64
	if code >= codeTF32 {
		code, flag = code-codeTF32+codeF32, 1
	}
	typeField().set(desc, code)
	tf32Field().set(desc, flag)
}

// Encode gives the map's 128 bytes, or an error that lists the rules it breaks.
func (m *Map) Encode() ([128]byte, error) {
	if m == nil {
		return [128]byte{}, argument.Missing("tensor map")
	}
	var desc [128]byte
	if err := m.validate(); err != nil {
		return desc, err
	}
	d, rank, types := &desc, len(m.Dims), typeByCode()
	addressField().set(d, m.Address)
	rankField().set(d, uint64(rank-1))
	setTypeCode(d, uint64(slices.Index(types[:], m.Type)))
	interleaveField().set(d, uint64(m.Interleave))
	swizzleField().set(d, uint64(m.Swizzle))
	fillField().set(d, uint64(m.OOBFill))
	l2PromotionField().set(d, uint64(m.L2Promotion))
	for i, stride := range m.StridesBytes {
		setStride(d, i, stride)
	}
	for i, dim := range m.Dims {
		dimField(i).set(d, dim-1)
		stepField(i).set(d, uint64(m.elementStride(i)-1))
	}
	if c := m.Im2col; c != nil {
		im2colField().set(d, 1)
		boxField(0).set(d, uint64(c.Channels-1))
		pixelsField().set(d, uint64(c.Pixels-1))
		for i := range rank - 2 {
			cornerField(rank, 0, i).set(d, uint64(c.Lower[i]))
			cornerField(rank, 1, i).set(d, uint64(c.Upper[i]))
		}
	} else {
		for i, extent := range m.Box {
			boxField(i).set(d, uint64(extent-1))
		}
	}
	m.encodeDerived(d)
	return desc, nil
}

// encodeDerived sets what the driver works out from the other fields. Nothing reads it back:
// kernels that patch a descriptor leave it stale.
func (m *Map) encodeDerived(desc *[128]byte) {
	unit := uint64(m.Type.Size())
	if m.Interleave != InterleaveNone {
		unit = 8 << m.Interleave
	}
	tensorBytes, boxBytes := unit, uint64(m.BoxBytes())
	for _, dim := range m.Dims {
		tensorBytes *= dim
	}
	if tensorBytes >= 128<<10 {
		largeField().set(desc, 1)
	}
	if m.Im2col == nil {
		boxBytes = unit
		for i, extent := range m.Box {
			boxBytes *= uint64(int64(extent) / m.elementStride(i))
		}
	}
	boxBytesField().set(desc, boxBytes)
	periodField().set(desc, uint64(max(m.Swizzle.PeriodBytes(), granuleBytes)))
}

// Decode reads a descriptor that [Map.Encode] made or that [Replace] built, from zeros if need be.
// It ignores the slots past the rank and the second 64 bytes, where libraries leave other data.
// If the fields break a rule of the encoder, it gives the map along with the error.
func Decode(desc [128]byte) (Map, error) {
	d := &desc
	rank, code := int(rankField().get(d))+1, typeField().get(d)
	tf32, im2col := tf32Field().get(d) != 0, im2colField().get(d) != 0
	switch {
	case desc == [128]byte{}:
		return Map{}, errors.New("the 128 bytes are all zero: no tensor map was written there")
	case rank > maxRank || im2col && rank < 3 || reservedField().get(d) != 0 || tf32 && code != codeF32 && code != codeF32+1:
		return Map{}, errors.New("the 128 bytes are not a tensor map")
	case code >= codeTF32 || swizzleAtomField().get(d) != 0:
		return Map{}, errors.New("the 128 bytes are not a tensor map for sm_90: they name a packed type or a swizzle atom")
	case tf32:
		code += codeTF32 - codeF32
	}
	m := Map{
		Type:        typeByCode()[code],
		Address:     addressField().get(d),
		Dims:        collect(rank, func(i int) uint64 { return dimField(i).get(d) + 1 }),
		Interleave:  Interleave(interleaveField().get(d)),
		Swizzle:     smem.Swizzle(swizzleField().get(d)),
		L2Promotion: L2Promotion(l2PromotionField().get(d)),
		OOBFill:     OOBFill(fillField().get(d)),
	}
	m.StridesBytes = collect(rank-1, func(i int) uint64 { return strideLowField(i).get(d)<<4 | strideHighField(i).get(d)<<36 })
	if steps := collect(rank, func(i int) uint32 { return uint32(stepField(i).get(d)) + 1 }); slices.Max(steps) > 1 {
		m.ElementStrides = steps
	}
	if im2col {
		m.Im2col = decodeIm2col(d, rank)
	} else {
		m.Box = collect(rank, func(i int) uint32 { return uint32(boxField(i).get(d)) + 1 })
	}
	if err := m.validate(); err != nil {
		return m, fmt.Errorf("invalid tensor map: %w", err)
	}
	return m, nil
}

func decodeIm2col(desc *[128]byte, rank int) *Im2col {
	corner := func(side int) []int32 {
		unused := 32 - cornerBits(rank)
		return collect(rank-2, func(i int) int32 { return int32(cornerField(rank, side, i).get(desc)) << unused >> unused })
	}
	return &Im2col{
		Lower:    corner(0),
		Upper:    corner(1),
		Channels: uint32(boxField(0).get(desc)) + 1,
		Pixels:   uint32(pixelsField().get(desc)) + 1,
	}
}

// collect gives f(0) to f(n-1), or nil if n is 0.
func collect[T any](n int, f func(int) T) []T {
	values := slices.Grow([]T(nil), n)
	for i := range n {
		values = append(values, f(i))
	}
	return values
}
