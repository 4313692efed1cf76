package spec

import (
	"encoding"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/hopsim/hopsim/sim/dtype"
	"github.com/hopsim/hopsim/smem"
)

// key is a struct field as its tags describe it:
//
//	json      its name; with omitempty, a zero value means that it was left out
//	doc       one or two sentences for the user
//	kinds     the kinds that take it, or "built-in"; all if absent
//	required  "true", or the names of the siblings that excuse it
//	default   what Parse takes for a required key that was left out
//	range     the least and greatest number, of each entry in a list
//	len       the least and greatest number of entries
//	values    its names, where they are fewer than its type's
//	form      "%#b" or "%#x" for a number that is written in binary or hexadecimal
//
// A field's Go type gives the rest. A slice of structs that have a field tagged form:"name" is a
// mapping from those names, in order. An `any` is a scalar: nil, bool, int64, uint64, float64 or string.
type key struct {
	name, doc, required string
	fallback, form      string
	index               []int
	typ                 reflect.Type
	omitEmpty           bool
	kinds               []Kind
	numbers, entries    *interval
	values              []string
}

// interval includes both ends.
type interval struct{ min, max int64 }

// special is a type with a written form of its own. Its methods have pointer receivers.
type special interface {
	decode(n *node, path string) error
	encode() *node
	// problem says what is wrong with the value, or is empty.
	problem() string
	schema() *jsonschema.Schema
}

// asSpecial takes an addressable value.
func asSpecial(v reflect.Value) (special, bool) {
	s, ok := v.Addr().Interface().(special)
	return s, ok
}

// keysOf describes a struct's keys, in order.
func keysOf(t reflect.Type) []key {
	var keys []key
	for _, f := range reflect.VisibleFields(t) {
		name, options, _ := strings.Cut(f.Tag.Get("json"), ",")
		if name == "" || name == "-" {
			continue
		}
		k := key{
			name: name, doc: f.Tag.Get("doc"), required: f.Tag.Get("required"), index: f.Index, typ: f.Type,
			omitEmpty: options == "omitempty", form: f.Tag.Get("form"),
			fallback: f.Tag.Get("default"),
			kinds:    kindsOf(f.Tag.Get("kinds")),
			numbers:  intervalOf(f.Tag.Get("range")), entries: intervalOf(f.Tag.Get("len")),
			values: strings.Fields(f.Tag.Get("values")),
		}
		if len(k.values) == 0 {
			k.values = valuesOf(innermost(f.Type))
		}
		keys = append(keys, k)
	}
	return keys
}

func kindsOf(tag string) []Kind {
	var kinds []Kind
	for name := range strings.FieldsSeq(tag) {
		if name == "built-in" {
			kinds = append(kinds, Copy, Broadcast, Transpose, Stencil)
		} else {
			kinds = append(kinds, Kind(name))
		}
	}
	return kinds
}

func intervalOf(tag string) *interval {
	var i interval
	if _, err := fmt.Sscan(tag, &i.min, &i.max); err != nil {
		return nil
	}
	return &i
}

// valuesOf gives the names of an enumerated type, and nil for any other.
func valuesOf(t reflect.Type) []string {
	switch reflect.Zero(t).Interface().(type) {
	case Kind:
		return names(Copy, Broadcast, Transpose, Stencil, PTX)
	case Method:
		return names(TMA, Bulk, CpAsync, LdSt, Direct)
	case Fill:
		return names(FillRandom, FillZero, FillIndex)
	case Boundary:
		return names(Zero, Skip, Clamp, Wrap)
	case Reduce:
		return names(Sum, Max, Avg)
	case smem.Swizzle:
		return strings.Fields("none 32B 64B 128B")
	case dtype.Type:
		return names(dtype.All()...)
	}
	return nil
}

func names[T any](values ...T) []string {
	out := make([]string, len(values))
	for i, v := range values {
		out[i] = fmt.Sprint(v)
	}
	return out
}

// innermost looks through pointers and slices.
func innermost(t reflect.Type) reflect.Type {
	for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice {
		t = t.Elem()
	}
	return t
}

// nameField finds the field that makes a slice of t a mapping.
func nameField(t reflect.Type) ([]int, bool) {
	if t.Kind() == reflect.Struct {
		for _, f := range reflect.VisibleFields(t) {
			if f.Tag.Get("form") == "name" {
				return f.Index, true
			}
		}
	}
	return nil, false
}

// nameOf spells an enumerated value.
func nameOf(v reflect.Value) string {
	if m, ok := v.Interface().(encoding.TextMarshaler); ok {
		if text, err := m.MarshalText(); err == nil {
			return string(text)
		}
	}
	return fmt.Sprint(v.Interface())
}

func (k key) belongsTo(kind Kind) bool { return k.kinds == nil || slices.Contains(k.kinds, kind) }

// missing reports whether the struct v, whose keys are siblings, requires k and lacks it.
func (k key) missing(v reflect.Value, siblings []key) bool {
	if k.required == "" || !isEmpty(v.FieldByIndex(k.index)) {
		return false
	}
	return !slices.ContainsFunc(k.excuses(siblings), func(excuse key) bool { return !isEmpty(v.FieldByIndex(excuse.index)) })
}

// excuses lists the siblings that can take the place of a required key.
func (k key) excuses(siblings []key) []key {
	return slices.DeleteFunc(slices.Clone(siblings), func(s key) bool { return !slices.Contains(strings.Fields(k.required), s.name) })
}

func findKey(keys []key, name string) (key, bool) {
	if i := slices.IndexFunc(keys, func(k key) bool { return k.name == name }); i >= 0 {
		return keys[i], true
	}
	return key{}, false
}

// join adds one step to a dotted path.
func join(path string, step any) string {
	if path == "" {
		return fmt.Sprint(step)
	}
	return fmt.Sprintf("%s.%v", path, step)
}
