package spec

import (
	"reflect"

	"github.com/google/jsonschema-go/jsonschema"
)

// Schema returns the JSON Schema of a spec, for editors and scripts.
// It describes each value's usual spelling; Parse also takes aliases, any letter case and quoted numbers.
func Schema() *jsonschema.Schema {
	t := reflect.TypeFor[Spec]()
	s := schemaOf(t, key{})
	s.Schema = "https://json-schema.org/draft/2020-12/schema"
	s.Title = "hopsim spec"
	s.Description = "One workload. Shapes, strides and tiles are outermost first and in elements, as in NumPy."
	for _, kind := range valuesOf(reflect.TypeFor[Kind]()) {
		then := &jsonschema.Schema{PropertyNames: &jsonschema.Schema{}}
		for _, k := range keysOf(t) {
			if !k.belongsTo(Kind(kind)) {
				continue
			}
			then.PropertyNames.Enum = append(then.PropertyNames.Enum, k.name)
			if k.required == "true" {
				then.Required = append(then.Required, k.name)
			}
		}
		is := &jsonschema.Schema{Required: []string{"kind"}, Properties: map[string]*jsonschema.Schema{"kind": {Enum: []any{kind}}}}
		s.AllOf = append(s.AllOf, &jsonschema.Schema{If: is, Then: then})
	}
	return s
}

func schemaOf(t reflect.Type, k key) *jsonschema.Schema {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if s, ok := asSpecial(reflect.New(t).Elem()); ok {
		return s.schema()
	}
	switch t.Kind() {
	case reflect.Struct:
		return structSchema(t)
	case reflect.Slice:
		if _, named := nameField(t.Elem()); named {
			return &jsonschema.Schema{Type: "object", AdditionalProperties: schemaOf(t.Elem(), k)}
		}
		s := &jsonschema.Schema{Type: "array", Items: schemaOf(t.Elem(), k)}
		if k.entries != nil {
			s.MinItems, s.MaxItems = new(int(k.entries.min)), new(int(k.entries.max))
			if k.entries.min > 1 {
				return s
			}
		}
		return &jsonschema.Schema{AnyOf: []*jsonschema.Schema{s, schemaOf(t.Elem(), k)}}
	}
	return scalarSchema(t, k)
}

func structSchema(t reflect.Type) *jsonschema.Schema {
	s := &jsonschema.Schema{
		Type:                 "object",
		Properties:           map[string]*jsonschema.Schema{},
		AdditionalProperties: &jsonschema.Schema{Not: &jsonschema.Schema{}},
	}
	for _, k := range keysOf(t) {
		s.Properties[k.name] = schemaOf(k.typ, k)
		s.Properties[k.name].Description = k.doc
		s.PropertyOrder = append(s.PropertyOrder, k.name)
		switch {
		case k.required == "" || k.fallback != "" || k.kinds != nil:
		case k.required == "true":
			s.Required = append(s.Required, k.name)
		default:
			either := []*jsonschema.Schema{{Required: []string{k.name}}}
			for _, excuse := range k.excuses(keysOf(t)) {
				either = append(either, &jsonschema.Schema{Required: []string{excuse.name}})
			}
			s.AllOf = append(s.AllOf, &jsonschema.Schema{AnyOf: either})
		}
	}
	return s
}

func scalarSchema(t reflect.Type, k key) *jsonschema.Schema {
	s := &jsonschema.Schema{}
	switch {
	case k.values != nil:
		for _, name := range k.values {
			s.Enum = append(s.Enum, name)
		}
	case k.form == "%#b":
		// YAML 1.2 has no binary numbers, so an editor sees 0b1011 as text.
		s.Types, s.Pattern = []string{"integer", "string"}, "^0b[01_]+$"
	case t.Kind() == reflect.Interface:
		s.Types = []string{"string", "number", "boolean", "null"}
	case t.Kind() == reflect.String:
		s.Type = "string"
	case t.Kind() == reflect.Bool:
		s.Type = "boolean"
	case t.Kind() == reflect.Float64:
		s.Type = "number"
	default:
		s.Type = "integer"
	}
	if k.numbers != nil {
		s.Minimum, s.Maximum = new(float64(k.numbers.min)), new(float64(k.numbers.max))
	}
	return s
}
