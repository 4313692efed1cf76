package tma

import (
	"fmt"

	"github.com/hopsim/hopsim/internal/argument"
)

// Field is a field that tensormap.replace can set on sm_90a.
type Field uint8

// The fields. Values are numbered as in the PTX ISA, "tensormap.replace".
const (
	FieldGlobalAddress Field = iota
	FieldRank                // the rank less one
	FieldBoxDim
	FieldGlobalDim    // a 32-bit value, in which 0 stands for 2^32
	FieldGlobalStride // bytes; ordinal i is the stride of dimension i+1
	FieldElementStride
	FieldElemType // not the driver's numbering: 8 is f32.ftz, 9 f64 and 10 bf16
	FieldInterleaveLayout
	FieldSwizzleMode
	FieldFillMode
)

const fieldNames = "global_address rank box_dim global_dim global_stride element_stride elemtype interleave_layout swizzle_mode fill_mode"

// String gives the field's name in PTX, without the dot.
func (f Field) String() string { return nameOf(f, fieldNames) }

// ParseField reads a field's name in PTX, without the dot.
func ParseField(name string) (Field, error) {
	var f Field
	err := parseName(&f, "sm_90a tensor map field", fieldNames, []byte(name))
	return f, err
}

// limits gives the number of ordinals that a field has, or 0 if it takes none, and the range of its values.
func (f Field) limits() (ordinals int, lowest, highest uint64) {
	switch f {
	case FieldRank:
		return 0, 0, maxRank - 1
	case FieldBoxDim:
		return maxRank, 1, maxBox
	case FieldGlobalDim:
		return maxRank, 0, maxDim
	case FieldGlobalStride:
		return maxRank - 1, 0, strideLimit - granuleBytes
	case FieldElementStride:
		return maxRank, 1, maxElementStride
	case FieldElemType:
		return 0, 0, uint64(TypeTF32FTZ)
	case FieldInterleaveLayout:
		return 0, 0, uint64(Interleave32B)
	case FieldSwizzleMode:
		return 0, 0, 3
	case FieldFillMode:
		return 0, 0, uint64(FillNaN)
	}
	return 0, 0, ^uint64(0)
}

// Replace sets one field of a descriptor as tensormap.replace does; fields without ordinals ignore ordinal.
// It refuses a value that the field cannot hold. Rules that join several fields are left to [Decode],
// since a map is invalid while it is being built.
func Replace(desc *[128]byte, field Field, ordinal int, value uint64) error {
	if desc == nil {
		return argument.Missing("descriptor")
	}
	switch ordinals, lowest, highest := field.limits(); {
	case ordinals > 0 && (ordinal < 0 || ordinal >= ordinals):
		return fmt.Errorf("tensormap.replace: %v has ordinals 0 to %d, not %d", field, ordinals-1, ordinal)
	case value < lowest || value > highest:
		return fmt.Errorf("tensormap.replace: %v is %d, but on sm_90 must be %d to %d", field, value, lowest, highest)
	case field == FieldGlobalStride && value%granuleBytes != 0:
		below := value &^ (granuleBytes - 1)
		return fmt.Errorf("tensormap.replace: %v %d is %d bytes, but must be a multiple of %d, such as %d or %d",
			field, ordinal, value, granuleBytes, below, below+granuleBytes)
	}
	switch field {
	case FieldGlobalAddress:
		addressField().set(desc, value)
	case FieldRank:
		rankField().set(desc, value)
	case FieldBoxDim:
		boxField(ordinal).set(desc, value-1)
	case FieldGlobalDim:
		dimField(ordinal).set(desc, value-1)
	case FieldGlobalStride:
		setStride(desc, ordinal, value)
	case FieldElementStride:
		stepField(ordinal).set(desc, value-1)
	case FieldElemType:
		setTypeCode(desc, value)
	case FieldInterleaveLayout:
		interleaveField().set(desc, value)
	case FieldSwizzleMode:
		swizzleField().set(desc, value)
	case FieldFillMode:
		fillField().set(desc, value)
	default:
		return fmt.Errorf("tensormap.replace: unknown field %v", field)
	}
	return nil
}
