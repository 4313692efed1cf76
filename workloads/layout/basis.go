package layout

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// This file reads layouts whose strides are coordinates, such as 1@0, which CuTe calls basis elements. Such a layout
// gives a tuple, which may nest. Each integer in the tuple is an axis, and has an ordinary layout of its own.

// Limits on that tuple.
const (
	maxEntries = 8 // of each tuple in it
	maxAxes    = 16
)

// entry is a place in the tuple that the text mentions.
type entry struct {
	path []int64 // outermost first
	// isZero is set if the text adds only 0 to it, which CuTe allows to stand for a whole tuple too.
	isZero bool
}

// basis gives what a stride or an origin, which adds n to the entry at path, adds to the axis being read.
func (e *evaluator) basis(n int64, path []int64) (term, error) {
	if len(path) > MaxDepth || slices.ContainsFunc(path, func(i int64) bool { return i < 0 || i >= maxEntries }) {
		return term{}, fmt.Errorf("a coordinate has entries from 0 to %d, and nests up to %d deep", maxEntries-1, MaxDepth)
	}
	if e.axis == nil {
		e.entries = append(e.entries, entry{path, n == 0})
	}
	if !slices.Equal(path, e.axis) {
		n = 0
	}
	return integerTerm(n), nil
}

// eachLeaf rebuilds a shape from what f makes of each of its integers.
func eachLeaf(shape Layout, path []int64, f func(n int64, path []int64) (term, error)) (term, error) {
	if shape.modes == nil {
		return f(shape.Size(), path)
	}
	items := make([]term, len(shape.modes))
	for i, mode := range shape.modes {
		var err error
		items[i], err = eachLeaf(mode, append(slices.Clip(path), int64(i)), f)
		if err != nil {
			return term{}, err
		}
	}
	return tupleOf(items), nil
}

// origin takes the tuple that stands in a pointer's place.
func (e *evaluator) origin(tuple term) (term, error) {
	if tuple.kind != aShape {
		return term{}, tuple.mismatch("integers")
	}
	onAxis, err := eachLeaf(tuple.Layout, nil, e.basis)
	t := term{kind: aPointer}
	for _, n := range onAxis.Layout.appendLeaves(nil) {
		t.Offset += n.Size()
	}
	return t, err
}

// identity gives the layout that takes each coordinate of a shape to itself.
func (e *evaluator) identity(name string, args []term) (term, error) {
	if err := arity(name, args, 1, 1); err != nil {
		return term{}, err
	}
	if args[0].isInteger() {
		return makeLayout(args[0], integerTerm(1))
	}
	strides, err := eachLeaf(args[0].Layout, nil, func(_ int64, path []int64) (term, error) { return e.basis(1, path) })
	if err != nil {
		return term{}, err
	}
	return makeLayout(args[0], strides)
}

// eachAxis reads the text again for each axis. rest is the first reading, in which all coordinates counted as 0.
func (e *evaluator) eachAxis(text string, rest Mapping) (Mapping, error) {
	if rest.Layout.Cosize() > 1 || rest.Offset != 0 || e.usesAlgebra {
		return rest, errors.New("coordinates, such as a stride of 1@0 or an origin of (0,0), cannot be mixed with plain strides, swizzles or the algebra")
	}
	paths, err := axisPaths(e.entries, nil)
	if err != nil {
		return rest, err
	}
	axes := make([]Mapping, len(paths))
	for i, path := range paths {
		e.axis = path
		axes[i], err = e.mapping(text)
		if err != nil {
			return rest, err
		}
		axes[i].path = path
	}
	m := axes[0]
	m.axes = axes
	return m, nil
}

// axisPaths lists, in order, the integers of the smallest tuple that has all the entries. They all lie under prefix.
func axisPaths(entries []entry, prefix []int64) (paths [][]int64, err error) {
	var within [maxEntries][]entry
	length, isInteger := int64(0), false
	for _, e := range entries {
		if len(e.path) == len(prefix) {
			isInteger = isInteger || !e.isZero
			continue
		}
		i := e.path[len(prefix)]
		within[i], length = append(within[i], e), max(length, i+1)
	}
	if length == 0 {
		return [][]int64{prefix}, nil
	}
	if isInteger {
		return nil, fmt.Errorf("entry %s of the coordinate is used as both an integer and a tuple", tupleString(prefix))
	}
	for i := range length {
		inner, err := axisPaths(within[i], append(slices.Clip(prefix), i))
		if err != nil {
			return nil, err
		}
		paths = append(paths, inner...)
	}
	if len(paths) > maxAxes {
		return nil, fmt.Errorf("the coordinate has more than the limit of %d integers", maxAxes)
	}
	return paths, nil
}

// nestedTuple prints a value for each of some axes, whose paths agree up to depth.
func nestedTuple(axes []Mapping, depth int, value func(*Mapping) int64) string {
	if len(axes[0].path) == depth {
		return fmt.Sprint(value(&axes[0]))
	}
	var parts []string
	for len(axes) > 0 {
		n := 1
		for n < len(axes) && axes[n].path[depth] == axes[0].path[depth] {
			n++
		}
		parts, axes = append(parts, nestedTuple(axes[:n], depth+1, value)), axes[n:]
	}
	return "(" + strings.Join(parts, ",") + ")"
}

func (m *Mapping) coordinateString() string {
	strides := make([]any, len(m.Layout.appendLeaves(nil)))
	for i := range strides {
		strides[i] = 0
	}
	for _, a := range m.axes {
		suffix := ""
		for _, i := range a.path {
			suffix = fmt.Sprint("@", i, suffix)
		}
		for i, mode := range a.Layout.appendLeaves(nil) {
			if mode.step != 0 {
				strides[i] = fmt.Sprint(mode.step, suffix)
			}
		}
	}
	origin := nestedTuple(m.axes, 0, func(a *Mapping) int64 { return a.Offset })
	nesting := strings.ReplaceAll(m.Layout.format(func(Layout) int64 { return 0 }), "0", "%v")
	return "ArithTuple" + origin + " o " + m.Layout.format(Layout.Size) + ":" + fmt.Sprintf(nesting, strides...)
}
