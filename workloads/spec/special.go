package spec

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
	"go.yaml.in/yaml/v4"
)

const (
	maxRank    = 5
	maxPadding = 1 << 30
	maxThreads = 1024
)

// listKey describes a list of whole numbers inside a special type.
func listKey(entries, numbers interval) key { return key{entries: &entries, numbers: &numbers} }

func threadGridKey() key { return listKey(interval{2, 2}, interval{1, maxThreads}) }

func (t *ThreadLayout) decode(n *node, path string) error {
	if n.kind == yaml.ScalarNode {
		*t = ThreadLayout(strings.TrimSpace(n.text))
		return nil
	}
	var grid []int
	if err := decode(n, reflect.ValueOf(&grid).Elem(), threadGridKey(), path); err != nil {
		return err
	}
	*t = ThreadLayout(fmt.Sprintf("(%d,%d):(%[2]d,1)", grid[0], grid[1]))
	return nil
}

func (t *ThreadLayout) encode() *node { return textNode(string(*t)) }

func (t *ThreadLayout) problem() string { return "" }

func (t *ThreadLayout) schema() *jsonschema.Schema {
	return &jsonschema.Schema{AnyOf: []*jsonschema.Schema{{Type: "string"}, schemaOf(reflect.TypeFor[[]int](), threadGridKey())}}
}

func paddingKey() key { return listKey(interval{1, 2}, interval{0, maxPadding}) }

func (p *Padding) decode(n *node, path string) error {
	if _, err := parseNumber(n.text); err != nil && n.kind != yaml.SequenceNode {
		word := fold(n.text)
		p.Valid = word == "valid"
		if !p.Valid && word != "same" {
			return n.errorf(path, "expected same, valid, or [[before, after], ...] with a pair for each axis, not %s", n.describe())
		}
		return nil
	}
	if len(n.entries()) == 0 {
		return n.errorf(path, "the list is empty; write valid for no padding")
	}
	for i, item := range n.entries() {
		var sides []int
		if err := decode(item, reflect.ValueOf(&sides).Elem(), paddingKey(), join(path, i)); err != nil {
			return err
		}
		p.Explicit = append(p.Explicit, [2]int{sides[0], sides[len(sides)-1]})
	}
	return nil
}

func (p *Padding) encode() *node {
	switch {
	case len(p.Explicit) > 0:
		return encode(reflect.ValueOf(&p.Explicit), key{})
	case p.Valid:
		return textNode("valid")
	}
	return textNode("same")
}

func (p *Padding) problem() string {
	switch {
	case p.Valid && len(p.Explicit) > 0:
		return "it is both valid and explicit; choose one"
	case len(p.Explicit) > maxRank:
		return fmt.Sprintf("the list has %d entries; give one for each axis, %d at most", len(p.Explicit), maxRank)
	case slices.ContainsFunc(p.Explicit, func(s [2]int) bool { return min(s[0], s[1]) < 0 || max(s[0], s[1]) > maxPadding }):
		return fmt.Sprintf("%v is out of range; use %v", p.Explicit, paddingKey().numbers)
	}
	return ""
}

func (p *Padding) schema() *jsonschema.Schema {
	return &jsonschema.Schema{AnyOf: []*jsonschema.Schema{
		{Enum: []any{"same", "valid"}},
		schemaOf(reflect.TypeFor[int](), paddingKey()),
		{Type: "array", MinItems: new(1), MaxItems: new(maxRank), Items: schemaOf(reflect.TypeFor[[]int](), paddingKey())},
	}}
}

func (w *Weights) decode(n *node, path string) error {
	if n.kind != yaml.SequenceNode {
		return n.errorf(path, "expected lists nested like the window, such as [[0, 1, 0], [1, -4, 1], [0, 1, 0]], not %s", n.describe())
	}
	for first := n; first.kind == yaml.SequenceNode; first = first.items[0] {
		if len(first.items) == 0 {
			return first.errorf(path, "the list is empty; give a weight for each tap")
		}
		w.Shape = append(w.Shape, len(first.items))
	}
	return w.collect(n, w.Shape, path)
}

// collect appends the numbers under n, which must have the given shape.
func (w *Weights) collect(n *node, shape []int, path string) error {
	if len(shape) == 0 {
		w.Values = append(w.Values, 0)
		return decode(n, reflect.ValueOf(&w.Values[len(w.Values)-1]).Elem(), key{}, path)
	}
	if n.kind != yaml.SequenceNode || len(n.items) != shape[0] {
		return n.errorf(path, "expected a list of %d, like the first at this depth; make the rows equally long", shape[0])
	}
	for i, item := range n.items {
		if err := w.collect(item, shape[1:], join(path, i)); err != nil {
			return err
		}
	}
	return nil
}

func (w *Weights) encode() *node {
	n := encode(reflect.ValueOf(&w.Values), key{})
	if w.problem() != "" {
		return n
	}
	for _, extent := range slices.Backward(w.Shape[1:]) {
		var rows []*node
		for row := range slices.Chunk(n.items, extent) {
			rows = append(rows, &node{kind: yaml.SequenceNode, items: row})
		}
		n.items = rows
	}
	return n
}

func (w *Weights) problem() string {
	taps := 1.0
	for _, extent := range w.Shape {
		taps *= float64(max(extent, 0))
	}
	switch {
	case len(w.Shape) == 0 || len(w.Shape) > maxRank:
		return fmt.Sprintf("the lists are nested %d deep; nest them like the window, 1 to %d deep", len(w.Shape), maxRank)
	case taps == 0 || taps != float64(len(w.Values)):
		return fmt.Sprintf("%d values do not fill the shape %v; give one for each tap", len(w.Values), w.Shape)
	case slices.ContainsFunc(w.Values, func(x float64) bool { return math.IsNaN(x) || math.IsInf(x, 0) }):
		return "a weight is infinite or NaN; use finite numbers"
	}
	return ""
}

func (w *Weights) schema() *jsonschema.Schema {
	s := &jsonschema.Schema{Type: "number"}
	for range maxRank - 1 {
		s = &jsonschema.Schema{Types: []string{"number", "array"}, MinItems: new(1), Items: s}
	}
	return &jsonschema.Schema{Type: "array", MinItems: new(1), Items: s}
}
