package host

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/hopsim/hopsim/sim/dtype"
	"github.com/hopsim/hopsim/workloads/spec"
)

const (
	tensorMapBytes = 128
	tensorMapAlign = 64
	// maxValueBytes bounds one argument or variable.
	maxValueBytes = 16 << 20
)

// value is the memory image of an argument or a field.
type value struct {
	bytes []byte
	align int
	// sparse is set if the spec gave offsets, and so need not name every byte.
	sparse bool
}

func roundUp(n, unit int) int { return (n + unit - 1) / unit * unit }

// encode lays out a value that has no parameter to take a type from.
func (b *Binder) encode(a spec.Arg, path string) (value, error) {
	if a.Type != "" {
		path += "." + a.Type
	}
	return b.encodeAs(a, a.Type, path)
}

func (b *Binder) encodeAs(a spec.Arg, typeName, path string) (value, error) {
	name, _ := a.Value.(string)
	switch {
	case a.Fields != nil:
		return b.fields(a.Fields, typeName, path)
	case typeName == spec.ArgStruct:
		return value{}, b.errorf(path, "a struct is a list of fields")
	case typeName == spec.ArgBytes:
		return b.contents(name, path)
	case typeName == spec.ArgTensorMap, typeName == "" && b.tensorMap(name) != nil:
		return b.descriptor(name, path)
	case typeName == spec.ArgPointer, typeName == "" && (name != "" || a.Value == nil):
		return b.pointer(a.Value, path)
	case typeName == "":
		return value{}, b.errorf(path, "%v needs a type here, as in {i32: %[1]v} or {f32: %[1]v}", a.Value)
	}
	t, err := dtype.Parse(typeName)
	if err != nil {
		return value{}, b.errorf(path, "%v", err)
	}
	return b.scalar(a.Value, t, path)
}

// fields lays out a struct as C does or, given a type for its entries, an array.
func (b *Binder) fields(fields []spec.Arg, typeName, path string) (value, error) {
	if typeName == spec.ArgStruct {
		typeName = ""
	}
	out := value{align: 1}
	for i, f := range fields {
		path := fmt.Sprint(path, ".", i)
		var v value
		var err error
		if f.Type == "" {
			v, err = b.encodeAs(f, typeName, path)
		} else {
			v, err = b.encode(f, path)
		}
		if err != nil {
			return out, err
		}
		offset := *cmp.Or(f.Offset, new(roundUp(len(out.bytes), v.align)))
		switch {
		case offset < len(out.bytes):
			return out, b.errorf(path+".offset", "the fields before this one end at byte %d, past its offset of %d; list fields in order, without overlap", len(out.bytes), offset)
		case offset+len(v.bytes) > maxValueBytes:
			return out, b.errorf(path, "the value is larger than the limit of %d MiB", maxValueBytes>>20)
		}
		out.bytes = append(append(out.bytes, make([]byte, offset-len(out.bytes))...), v.bytes...)
		out.sparse = out.sparse || v.sparse || f.Offset != nil
		// A field placed off its alignment shows a packed struct.
		if offset%v.align == 0 {
			out.align = max(out.align, v.align)
		}
	}
	if !out.sparse {
		out.bytes = append(out.bytes, make([]byte, roundUp(len(out.bytes), out.align)-len(out.bytes))...)
	}
	return out, nil
}

func (b *Binder) tensorMap(name string) *spec.TensorMap {
	if i := slices.IndexFunc(b.spec.TensorMaps, func(m spec.TensorMap) bool { return m.Name == name }); i >= 0 {
		return &b.spec.TensorMaps[i]
	}
	return nil
}

func (b *Binder) mapNames() (names []string) {
	for _, m := range b.spec.TensorMaps {
		names = append(names, m.Name)
	}
	return names
}

// isName reports whether text starts with the name of a buffer or a tensor map.
func (b *Binder) isName(text string) bool {
	name, _, _ := strings.Cut(text, "+")
	name = strings.TrimSpace(name)
	return b.buffers[name] != nil || b.tensorMap(name) != nil
}

func (b *Binder) descriptor(name, path string) (value, error) {
	m := b.tensorMap(name)
	if m == nil {
		return value{}, b.errorf(path, "there is no tensor map %q; %s", name, Hint(name, b.mapNames()))
	}
	encoded, err := driverForm(m, b.buffers[m.Buffer].Address).Encode()
	if err != nil {
		return value{}, b.errorf(path, "%v", err)
	}
	return value{bytes: encoded[:], align: b.mapAlign}, nil
}

func (b *Binder) contents(name, path string) (value, error) {
	i := slices.Index(bufferNames(b.spec), name)
	if i < 0 {
		return value{}, b.errorf(path, "there is no buffer %q; %s", name, Hint(name, bufferNames(b.spec)))
	}
	buffer := b.buffers[name]
	if buffer.Bytes > maxValueBytes {
		return value{}, b.errorf(path, "%s is larger than the limit of %d MiB for a value", name, maxValueBytes>>20)
	}
	v := value{bytes: make([]byte, buffer.Bytes), align: b.spec.Buffers[i].DType.Size()}
	buffer.Read(v.bytes, 0)
	return v, nil
}

func (b *Binder) pointer(v any, path string) (value, error) {
	var address uint64
	if v != nil {
		var err error
		address, err = b.address(fmt.Sprint(v))
		if err != nil {
			return value{}, b.errorf(path, "%v", err)
		}
	}
	return value{bytes: binary.LittleEndian.AppendUint64(nil, address), align: 8}, nil
}

// address reads name or name+bytes. A tensor map goes to global memory when its address is first taken.
func (b *Binder) address(text string) (address uint64, err error) {
	name, bytes, offset := strings.Cut(text, "+")
	name = strings.TrimSpace(name)
	buffer, m := b.buffers[name], b.tensorMap(name)
	switch {
	case buffer == nil && m == nil:
		return 0, fmt.Errorf("there is no buffer or tensor map %q; %s", name, Hint(name, append(bufferNames(b.spec), b.mapNames()...)))
	case m != nil && offset:
		return 0, fmt.Errorf("%s is a tensor map, so nothing can be added to it; give the map an offset", name)
	case m != nil:
		if b.placed[name] == 0 {
			b.placed[name], err = b.device.PutTensorMap(name, driverForm(m, b.buffers[m.Buffer].Address))
		}
		return b.placed[name], err
	case !offset:
		return buffer.Address, nil
	}
	n, err := strconv.ParseInt(strings.TrimSpace(bytes), 0, 64)
	if err != nil || n < 0 || n > buffer.Bytes {
		return 0, fmt.Errorf("what is added to %s must be a number of bytes from 0 to %d, not %q", name, buffer.Bytes, bytes)
	}
	return buffer.Address + uint64(n), nil
}

// number gives an int64, a uint64 or a float64. It reads true and false as 1 and 0, and the names of infinities and NaN.
func number(v any) (any, bool) {
	switch v := v.(type) {
	case int64, uint64, float64:
		return v, true
	case bool:
		if v {
			return int64(1), true
		}
		return int64(0), true
	case string:
		if i, err := strconv.ParseInt(v, 10, 64); err == nil {
			return i, true
		}
		if u, err := strconv.ParseUint(v, 10, 64); err == nil {
			return u, true
		}
		// YAML spells them .inf and .nan.
		f, err := strconv.ParseFloat(strings.NewReplacer(".i", "i", ".n", "n").Replace(strings.ToLower(v)), 64)
		return f, err == nil
	}
	return nil, false
}

func (b *Binder) scalar(v any, t dtype.Type, path string) (value, error) {
	n, ok := number(v)
	if !ok {
		return value{}, b.errorf(path, "expected a number for %v, not %v", t, cmp.Or(v, "null"))
	}
	convert := integerBits
	if t.IsFloat() {
		convert = floatBits
	}
	bits, err := convert(n, t)
	if err != nil {
		return value{}, b.errorf(path, "%v", err)
	}
	out := value{bytes: make([]byte, t.Size()), align: t.Size()}
	t.Store(out.bytes, bits)
	return out, nil
}

func floatBits(n any, t dtype.Type) (uint64, error) {
	var x float64
	switch n := n.(type) {
	case int64:
		x = float64(n)
	case uint64:
		x = float64(n)
	case float64:
		x = n
	}
	bits := t.FromFloat(x)
	// e4m3 has no infinity to overflow to; past 464 the nearest value would be above its largest.
	if math.IsInf(t.Float(bits), 0) && !math.IsInf(x, 0) || t == dtype.E4M3 && math.Abs(x) > 464 {
		return 0, fmt.Errorf("%v is out of range for %v", n, t)
	}
	return bits, nil
}

func integerBits(n any, t dtype.Type) (uint64, error) {
	least, most := int64(0), uint64(math.MaxUint64)>>(64-8*t.Size())
	if t.IsSigned() {
		most /= 2
		least = -int64(most) - 1
	}
	switch n := n.(type) {
	case float64:
		if n != math.Trunc(n) {
			return 0, fmt.Errorf("it is an integer, but %v is not whole; to pass a float's bits, give its type, as in {f32: %[1]v}", n)
		}
		if math.Abs(n) <= 1<<53 {
			return integerBits(int64(n), t)
		}
		if n >= float64(least) && n < float64(most) {
			return 0, fmt.Errorf("%v is not exact; write all of its digits", n)
		}
	case int64:
		if n >= least && (n < 0 || uint64(n) <= most) {
			return uint64(n), nil
		}
	case uint64:
		if n <= most {
			return n, nil
		}
	}
	return 0, fmt.Errorf("%v is out of range for %v, which holds %d to %d", n, t, least, most)
}
