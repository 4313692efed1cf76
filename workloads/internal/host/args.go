package host

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hopsim/hopsim/internal/ptx/loader"
	"github.com/hopsim/hopsim/sim/dtype"
	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/sm90/gmem"
	"github.com/hopsim/hopsim/workloads/spec"
)

// Binder turns a resolved spec's values into bytes.
type Binder struct {
	spec    *spec.Spec
	device  *sm90.Device
	buffers map[string]*gmem.Buffer
	// placed holds the addresses of the tensor maps that have been put in global memory.
	placed map[string]uint64
	// subject starts each message: the parameter or the variable being set.
	subject string
	// mapAlign is alignof(CUtensorMap): 64 up to CUDA 12 and 128 from CUDA 13, as the parameter's own shows.
	mapAlign int
}

// NewBinder takes a device that holds the spec's buffers under their names.
func NewBinder(s *spec.Spec, d *sm90.Device) *Binder {
	b := &Binder{spec: s, device: d, buffers: map[string]*gmem.Buffer{}, placed: map[string]uint64{}, mapAlign: tensorMapAlign}
	for _, buffer := range d.Memory().Buffers() {
		b.buffers[buffer.Name] = buffer
	}
	return b
}

func (b *Binder) errorf(path, format string, args ...any) error {
	return b.spec.Errorf(path, "%s: %s", b.subject, fmt.Sprintf(format, args...))
}

// CheckArgCount requires one argument for each parameter.
func CheckArgCount(s *spec.Spec, e *loader.Entry) error {
	have, want := len(s.Args), len(e.Params)
	if have == want {
		return nil
	}
	var list strings.Builder
	for i, p := range e.Params {
		fmt.Fprintf(&list, "\n  %d  %v", i, p)
	}
	if have > want {
		return s.Errorf(fmt.Sprint("args.", want), "%s has %d parameters, but args has %d; remove the extra ones%s", e.Signature(), want, have, &list)
	}
	hint := ""
	if !slices.ContainsFunc(e.Params[have:], func(p loader.Param) bool { return !p.Pointer }) && want-have <= 2 {
		hint = " (Triton adds scratch pointers at the end; null will do for one that is not used)"
	}
	return s.Errorf("args", "%s has %d parameters, but args has %d; nothing is given from parameter %[3]d on%s%s", e.Signature(), want, have, hint, &list)
}

// Args returns the bytes of each parameter.
func (b *Binder) Args(e *loader.Entry) ([][]byte, error) {
	args, uses := make([][]byte, len(e.Params)), e.ParamUses()
	for i, p := range e.Params {
		path, a := fmt.Sprint("args.", i), b.spec.Args[i]
		b.subject = fmt.Sprintf("parameter %d (%v)", i, p)
		b.mapAlign = min(max(p.Align, tensorMapAlign), tensorMapBytes)
		if p.Bytes > maxValueBytes {
			return nil, b.errorf(path, "it is larger than the limit of %d bytes", maxValueBytes)
		}
		v, err := b.parameter(a, p, uses[i], path)
		if err != nil {
			return nil, err
		}
		if size := roundUp(len(v.bytes), p.Align); len(v.bytes) > p.Bytes || len(v.bytes) < p.Bytes && !v.sparse && (size != p.Bytes || a.Fields == nil) {
			return nil, b.errorf(path, "it has %d bytes, but this value has %d%s", p.Bytes, len(v.bytes), sizeHint(a))
		}
		args[i] = append(v.bytes, make([]byte, p.Bytes-len(v.bytes))...)
	}
	return args, nil
}

func sizeHint(a spec.Arg) string {
	if a.Fields == nil {
		return ""
	}
	return "; list every field, or give one an offset to leave the rest zero"
}

// parameter encodes an argument, taking a type that it lacks from the parameter.
func (b *Binder) parameter(a spec.Arg, p loader.Param, use loader.ParamUse, path string) (value, error) {
	name, _ := a.Value.(string)
	_, isNumber := number(a.Value)
	isNumber = isNumber && !b.isName(name)
	switch {
	case a.Offset != nil:
		return value{}, b.errorf(path+".offset", "only a struct's field has an offset; for an address inside a buffer write name+bytes")
	case a.Type != "" || a.Fields != nil:
		return b.encode(a, path)
	case p.Array && a.Value == nil:
		return value{sparse: true}, nil
	case p.Array && p.Bytes == tensorMapBytes && b.buffers[name] != nil:
		return value{}, b.errorf(path, "it is a tensor map or a struct passed by value, but %s is a buffer; name an entry of tensormaps", name)
	case p.Array && isNumber:
		return value{}, b.errorf(path, "it is a struct, a tensor map or a half passed by value, so a bare number will not do; give a type or a list of fields, as in {f16: 1.5} or [out, {i32: 5}]")
	case p.Array:
		return b.encode(a, path)
	case !isNumber && (p.Bytes != 8 || p.Type == "f64") && (a.Value == nil || b.isName(name)):
		return value{}, b.errorf(path, "it takes a number, not %s; are the args in the kernel's order?", cmp.Or(name, "null"))
	case !isNumber && p.Bytes == 8:
		return b.pointer(a.Value, path)
	case use.Pointer && !use.Guessed && a.Value != int64(0):
		return value{}, b.errorf(path, "it is a pointer, so it takes a buffer, a tensor map or null, not %v; are the args in the kernel's order? A raw address is {u64: %[1]v}", a.Value)
	}
	t, err := typeFor(a.Value, p, use)
	if err != nil {
		return value{}, b.errorf(path, "%v", err)
	}
	return b.scalar(a.Value, t, path)
}

// typeFor chooses how a bare number is passed. Compilers declare an int as .u32, so either sign is taken.
func typeFor(v any, p loader.Param, use loader.ParamUse) (dtype.Type, error) {
	n, _ := number(v)
	_, isFloat := n.(float64)
	bits, untyped := 8*p.Bytes, p.Type[0] == 'b' && p.Type != "bf16"
	switch {
	case untyped && isFloat && bits == 16:
		return 0, errors.New("its type does not say which 16-bit float it is; write {f16: ...} or {bf16: ...}")
	case untyped && isFloat:
		return dtype.Parse(fmt.Sprint("f", bits))
	case untyped && use.Type.IsFloat() && n != int64(0):
		return 0, fmt.Errorf("the kernel uses it as %v, but %v would be passed as an integer; write {%[1]v: %[2]v}", use.Type, v)
	case !untyped && p.Type[0] != 'u' && p.Type[0] != 's':
		return dtype.Parse(p.Type)
	case p.Type[0] == 's' || strings.HasPrefix(fmt.Sprint(n), "-"):
		return dtype.Parse(fmt.Sprint("i", bits))
	}
	return dtype.Parse(fmt.Sprint("u", bits))
}

// Set writes the start of a module's variable, as cudaMemcpyToSymbol does.
func (b *Binder) Set(v spec.Variable, to *gmem.Buffer) error {
	path := "variables." + v.Name
	b.subject, b.mapAlign = "the variable "+v.Name, tensorMapAlign
	data, err := b.encode(v.Arg, path)
	if err != nil {
		return err
	}
	offset := int64(*cmp.Or(v.Offset, new(0)))
	if end := offset + int64(len(data.bytes)); end > to.Bytes {
		return b.errorf(path, "it has %d bytes, but this value needs %d", to.Bytes, end)
	}
	to.Write(offset, data.bytes)
	return nil
}
