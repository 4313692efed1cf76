package spec

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/hopsim/hopsim/internal/argument"
)

// Validate checks each key by itself: its range, that it is there if required, and that it belongs to the kind.
// Rules that relate one key to another are checked when the spec is run. The error is an *Error.
func (s *Spec) Validate() error {
	if s == nil {
		return argument.Missing("spec")
	}
	return s.validate(reflect.ValueOf(s).Elem(), key{}, "")
}

func (s *Spec) validate(v reflect.Value, k key, path string) error {
	v = reflect.Indirect(v)
	if problem := k.problem(v); problem != "" {
		return s.Errorf(path, "%s", problem)
	}
	if _, ok := asSpecial(v); ok {
		return nil
	}
	switch v.Kind() {
	case reflect.Struct:
		return s.validateStruct(v, path)
	case reflect.Slice:
		name, named := nameField(v.Type().Elem())
		seen := map[string]bool{}
		for i := range v.Len() {
			itemPath := join(path, i)
			if named {
				itemPath = join(path, v.Index(i).FieldByIndex(name))
			}
			if seen[itemPath] {
				return s.Errorf(itemPath, "this name is given twice; rename one")
			}
			seen[itemPath] = true
			if err := s.validate(v.Index(i), k, itemPath); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *Spec) validateStruct(v reflect.Value, path string) error {
	keys := keysOf(v.Type())
	for _, k := range keys {
		field, keyPath := v.FieldByIndex(k.index), join(path, k.name)
		switch {
		case !isEmpty(field) && !k.belongsTo(s.Kind):
			return s.Errorf(keyPath, "this key is for kind %s, not %s; remove it or change the kind", list(names(k.kinds...), "or"), s.Kind)
		case !isEmpty(field):
			if err := s.validate(field, k, keyPath); err != nil {
				return err
			}
		case k.missing(v, keys) && k.belongsTo(s.Kind):
			return s.Errorf(keyPath, "%s is missing; add %s", keyPath, k.example())
		}
	}
	return nil
}

func isEmpty(v reflect.Value) bool { return v.IsZero() || v.Kind() == reflect.Slice && v.Len() == 0 }

// example shows how to write a required key.
func (k key) example() string {
	switch t := innermost(k.typ); {
	case k.values != nil:
		return k.name + ": " + list(k.values, "or")
	case t.Kind() == reflect.Struct:
		keys := keysOf(t)
		if i := slices.IndexFunc(keys, func(k key) bool { return k.required != "" && k.fallback == "" }); i >= 0 {
			return k.name + ": {" + keys[i].example() + "}"
		}
	case k.typ.Kind() == reflect.Slice:
		return k.name + ": [...]"
	}
	return k.name + ": ..."
}

// problem says how v breaks the key's limits, or is empty. It does not look inside a list or a struct.
func (k key) problem(v reflect.Value) string {
	if s, ok := asSpecial(v); ok {
		return s.problem()
	}
	switch {
	case v.Kind() == reflect.Slice:
		if k.entries != nil && !k.entries.holds(float64(v.Len())) {
			return fmt.Sprintf("the list has %d entries; give %v", v.Len(), k.entries)
		}
	case k.values != nil:
		if !slices.Contains(k.values, nameOf(v)) {
			return notOneOf(nameOf(v), k.values)
		}
	case k.numbers != nil:
		if !k.numbers.holds(v.Convert(reflect.TypeFor[float64]()).Float()) {
			return fmt.Sprintf("%v is out of range; use %v", v, k.numbers)
		}
	}
	return ""
}

func (i interval) holds(x float64) bool { return x >= float64(i.min) && x <= float64(i.max) }

func (i interval) String() string {
	if i.min == i.max {
		return fmt.Sprint(i.min)
	}
	return fmt.Sprintf("%d to %d", i.min, i.max)
}
