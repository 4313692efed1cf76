// Package dtype describes the element types of tensors: their names, their bits in memory,
// conversions to and from float64, reductions and reproducible fills. Users call it to name a type or an operation
// in a kernel, and to read what the kernel wrote.
//
// A value travels as its raw bits in the low Size bytes of a uint64. Higher bits are ignored
// in arguments and zero in results.
package dtype

import (
	"encoding/binary"
	"fmt"
	"strings"
)

// Type is an element type. The zero value is unset and has size 0.
type Type uint8

// The element types. A TF32 lies in memory as an F32 whose low 13 bits are normally zero.
const (
	U8 Type = iota + 1
	I8
	U16
	I16
	U32
	I32
	U64
	I64
	F16
	BF16
	F32
	F64
	TF32
	E4M3
	E5M2
)

// All lists the types in order.
func All() []Type {
	return []Type{U8, I8, U16, I16, U32, I32, U64, I64, F16, BF16, F32, F64, TF32, E4M3, E5M2}
}

// names gives the type's own name, then what NumPy, PyTorch, Triton, CUDA, CUTLASS and PTX call it.
func (t Type) names() string {
	switch t {
	case U8:
		return "u8 uint8 uint8_t uchar unsigned_char ubyte b8"
	case I8:
		return "i8 int8 int8_t s8 char signed_char"
	case U16:
		return "u16 uint16 uint16_t ushort unsigned_short b16"
	case I16:
		return "i16 int16 int16_t s16 short"
	case U32:
		return "u32 uint32 uint32_t uint unsigned unsigned_int b32"
	case I32:
		return "i32 int32 int32_t s32 int"
	case U64:
		return "u64 uint64 uint64_t ulong unsigned_long unsigned_long_long size_t b64"
	case I64:
		return "i64 int64 int64_t s64 long long_long"
	case F16:
		return "f16 float16 fp16 half __half half_t"
	case BF16:
		return "bf16 bfloat16 __nv_bfloat16 nv_bfloat16 bfloat16_t"
	case F32:
		return "f32 float32 fp32 float single"
	case F64:
		return "f64 float64 fp64 double"
	case TF32:
		return "tf32 tfloat32 tfloat32_t"
	case E4M3:
		return "e4m3 fp8 f8e4m3 fp8e4m3 fp8_e4m3 e4m3fn float8_e4m3 float8_e4m3fn fp8e4nv float8e4nv __nv_fp8_e4m3 float_e4m3_t"
	case E5M2:
		return "e5m2 f8e5m2 fp8e5m2 fp8_e5m2 float8_e5m2 fp8e5 float8e5 __nv_fp8_e5m2 float_e5m2_t"
	}
	return "unset"
}

// Parse reads a type's name or a usual alias, in any case and with any qualifier:
// "f16", "half", "torch.float16", "cutlass::half_t" and ".f16" are all F16.
func Parse(s string) (Type, error) {
	name := strings.ToLower(strings.Join(strings.Fields(s), "_"))
	name = name[strings.LastIndexAny(name, ".:")+1:]
	for _, t := range All() {
		for alias := range strings.FieldsSeq(t.names()) {
			if name == alias {
				return t, nil
			}
		}
	}
	return 0, fmt.Errorf("unknown dtype %q: use one of %s", s, strings.Trim(fmt.Sprint(All()), "[]"))
}

// String gives the short name, such as "bf16".
func (t Type) String() string {
	name, _, _ := strings.Cut(t.names(), " ")
	return name
}

// MarshalText gives the short name, or nothing for an unset type.
func (t Type) MarshalText() ([]byte, error) {
	if t == 0 {
		return []byte{}, nil
	}
	return []byte(t.String()), nil
}

// UnmarshalText reads what [Parse] reads. Empty text is the unset type.
func (t *Type) UnmarshalText(text []byte) (err error) {
	if len(text) == 0 {
		*t = 0
		return nil
	}
	*t, err = Parse(string(text))
	return err
}

// Size is the number of bytes in one element.
func (t Type) Size() int {
	switch t {
	case U8, I8, E4M3, E5M2:
		return 1
	case U16, I16, F16, BF16:
		return 2
	case U32, I32, F32, TF32:
		return 4
	case U64, I64, F64:
		return 8
	}
	return 0
}

// IsFloat reports whether t is a floating-point type.
func (t Type) IsFloat() bool { return F16 <= t && t <= E5M2 }

// IsSigned reports whether t holds negative values, as every floating-point type does.
func (t Type) IsSigned() bool { return t == I8 || t == I16 || t == I32 || t == I64 || t.IsFloat() }

// mask has a one in each bit of an element.
func (t Type) mask() uint64 { return 1<<(8*uint(t.Size())) - 1 }

// Load reads the little-endian element at the start of b.
func (t Type) Load(b []byte) uint64 {
	switch t.Size() {
	case 1:
		return uint64(b[0])
	case 2:
		return uint64(binary.LittleEndian.Uint16(b))
	case 4:
		return uint64(binary.LittleEndian.Uint32(b))
	}
	return binary.LittleEndian.Uint64(b)
}

// Store writes one little-endian element at the start of b.
func (t Type) Store(b []byte, bits uint64) {
	switch t.Size() {
	case 1:
		b[0] = byte(bits)
	case 2:
		binary.LittleEndian.PutUint16(b, uint16(bits))
	case 4:
		binary.LittleEndian.PutUint32(b, uint32(bits))
	default:
		binary.LittleEndian.PutUint64(b, bits)
	}
}
