package spec

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

// MarshalJSON writes the spec as Parse reads it.
func (s Spec) MarshalJSON() ([]byte, error) {
	return encode(reflect.ValueOf(&s), key{}).appendJSON(nil), nil
}

// UnmarshalJSON is Parse, so that a result's JSON can be read back.
func (s *Spec) UnmarshalJSON(data []byte) error {
	parsed, err := Parse("spec", data)
	if err != nil {
		return err
	}
	*s = *parsed
	s.written, s.dir = nil, ""
	return nil
}

// MarshalYAML writes the spec as Parse reads it, with lists on one line.
func (s Spec) MarshalYAML() (any, error) { return encode(reflect.ValueOf(&s), key{}).yaml(), nil }

// Clone returns a copy that shares nothing changeable with s, and gives errors at the same places.
func (s *Spec) Clone() *Spec {
	c := *s
	unshare(reflect.ValueOf(&c).Elem())
	return &c
}

// unshare replaces everything that v points to with a copy.
func unshare(v reflect.Value) {
	switch {
	case !v.CanSet() || v.IsZero():
	case v.Kind() == reflect.Pointer:
		c := reflect.New(v.Type().Elem())
		c.Elem().Set(v.Elem())
		v.Set(c)
		unshare(c.Elem())
	case v.Kind() == reflect.Slice:
		v.Set(reflect.AppendSlice(reflect.MakeSlice(v.Type(), 0, v.Len()), v))
		for i := range v.Len() {
			unshare(v.Index(i))
		}
	case v.Kind() == reflect.Struct:
		for i := range v.NumField() {
			unshare(v.Field(i))
		}
	}
}

func textNode(text string) *node { return &node{kind: yaml.ScalarNode, text: text, quoted: true} }

// encode is the inverse of decode. v is a pointer or is addressable.
func encode(v reflect.Value, k key) *node {
	v = reflect.Indirect(v)
	if s, ok := asSpecial(v); ok {
		return s.encode()
	}
	switch v.Kind() {
	case reflect.Struct:
		n := &node{kind: yaml.MappingNode}
		for _, k := range keysOf(v.Type()) {
			if field := v.FieldByIndex(k.index); !k.omitEmpty || !isEmpty(field) {
				n.add(textNode(k.name), encode(field, k))
			}
		}
		return n
	case reflect.Slice, reflect.Array:
		n := &node{kind: yaml.SequenceNode}
		name, named := nameField(v.Type().Elem())
		if named {
			n.kind = yaml.MappingNode
		}
		for i := range v.Len() {
			n.items = append(n.items, encode(v.Index(i), k))
			if named {
				n.keys = append(n.keys, textNode(v.Index(i).FieldByIndex(name).String()))
			}
		}
		return n
	}
	return encodeScalar(v, k)
}

func encodeScalar(v reflect.Value, k key) *node {
	if k.values != nil {
		return textNode(nameOf(v))
	}
	n := &node{kind: yaml.ScalarNode, text: fmt.Sprint(v.Interface()), form: k.form}
	switch v.Interface().(type) {
	case nil:
		n.text = "null"
	case string:
		n.quoted = true
	case float64:
		// Among mixed scalars, 1.0 must not come back as the integer 1.
		if v.Kind() == reflect.Interface && !strings.ContainsAny(n.text, ".e") {
			n.text += ".0"
		}
	}
	return n
}

func (n *node) appendJSON(b []byte) []byte {
	if n.kind == yaml.ScalarNode {
		if !n.quoted {
			return append(b, n.text...)
		}
		text, _ := json.Marshal(n.text) // A string always encodes.
		return append(b, text...)
	}
	brackets := "[]"
	if n.kind == yaml.MappingNode {
		brackets = "{}"
	}
	b = append(b, brackets[0])
	for i, item := range n.items {
		if i > 0 {
			b = append(b, ',')
		}
		if n.kind == yaml.MappingNode {
			b = append(n.keys[i].appendJSON(b), ':')
		}
		b = item.appendJSON(b)
	}
	return append(b, brackets[1])
}

func (n *node) yaml() *yaml.Node {
	y := &yaml.Node{Kind: n.kind, Value: n.text}
	if n.quoted {
		y.Tag = "!!str"
	}
	if number, err := parseNumber(n.text); n.form != "" && err == nil {
		y.Value = fmt.Sprintf(n.form, number)
	}
	for i, item := range n.items {
		if n.kind == yaml.MappingNode {
			y.Content = append(y.Content, n.keys[i].yaml())
		}
		y.Content = append(y.Content, item.yaml())
	}
	if n.kind != yaml.ScalarNode && !slices.ContainsFunc(n.items, func(item *node) bool { return item.kind == yaml.MappingNode }) {
		y.Style = yaml.FlowStyle
	}
	return y
}
