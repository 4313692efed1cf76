package host

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/hopsim/hopsim/sim/dtype"
	"github.com/hopsim/hopsim/workloads/spec"
)

// entry is one of a buffer's values, and its path in the spec.
type entry struct {
	value any
	path  string
}

// entriesOf lists a buffer's values in row-major order, and gives the shape of their nested lists.
func entriesOf(s *spec.Spec, b *spec.Buffer) (entries []entry, shape []int64, err error) {
	for first := b.Values; first != nil; first = first[0].Fields {
		shape = append(shape, int64(len(first)))
		if len(first) == 0 {
			break
		}
	}
	var collect func(a spec.Arg, shape []int64, path string) error
	collect = func(a spec.Arg, shape []int64, path string) error {
		switch {
		case a.Type != "":
			return s.Errorf(path, "the values take their type from the buffer; write them bare, and give it a dtype")
		case len(shape) == 0 && a.Fields == nil:
			entries = append(entries, entry{a.Value, path})
			return nil
		case len(shape) == 0 || len(a.Fields) == 0 || int64(len(a.Fields)) != shape[0]:
			return s.Errorf(path, "the lists of one depth must be equally long, and not empty")
		}
		for i, field := range a.Fields {
			if err := collect(field, shape[1:], fmt.Sprint(path, ".", i)); err != nil {
				return err
			}
		}
		return nil
	}
	err = collect(spec.Arg{Fields: b.Values}, shape, "buffers."+b.Name+".values")
	return entries, shape, err
}

// isAddress reports whether a value is null or a name, and so no number.
func isAddress(v any) bool {
	_, isNumber := number(v)
	return !isNumber
}

// ResolveValues gives a buffer that has values its dtype and shape.
func ResolveValues(s *spec.Spec, b *spec.Buffer) error {
	path := "buffers." + b.Name
	if b.Fill != "" || b.File != "" {
		return s.Errorf(path+".values", "the contents come from one of values, fill and file; remove the others")
	}
	entries, shape, err := entriesOf(s, b)
	if err != nil {
		return err
	}
	if i := slices.IndexFunc(entries, func(e entry) bool { return isAddress(e.value) }); i >= 0 {
		b.DType = cmp.Or(b.DType, dtype.U64)
		if b.DType != dtype.U64 && b.DType != dtype.I64 {
			return s.Errorf(entries[i].path, "%v is no number, and an address needs the dtype u64, not %v", cmp.Or(entries[i].value, "null"), b.DType)
		}
	}
	b.DType = cmp.Or(b.DType, dtype.F32)
	if len(b.Shape) == 0 {
		b.Shape = shape
	}
	elements := 1.0
	for _, extent := range b.Shape {
		elements *= float64(extent)
	}
	if len(b.Shape) > 5 {
		return s.Errorf(path+".values", "the lists are nested %d deep, and a buffer has at most 5 axes", len(b.Shape))
	}
	if elements != float64(len(entries)) {
		return s.Errorf(path+".shape", "the shape %v does not hold the %d values; leave it out to use that of their list", b.Shape, len(entries))
	}
	return nil
}

// Values gives the bytes of a resolved buffer's values, in row-major order.
func (b *Binder) Values(buffer *spec.Buffer) (data []byte, err error) {
	entries, _, err := entriesOf(b.spec, buffer)
	if err != nil {
		return nil, err
	}
	b.subject = "the buffer " + buffer.Name
	for _, e := range entries {
		var v value
		if isAddress(e.value) {
			v, err = b.pointer(e.value, e.path)
		} else {
			v, err = b.scalar(e.value, buffer.DType, e.path)
		}
		if err != nil {
			return nil, err
		}
		data = append(data, v.bytes...)
	}
	return data, nil
}
