package layout

import "fmt"

type termKind uint8

// What a term can be.
const (
	aShape   termKind = iota // integers with no strides yet, as the extents of Layout
	aLayout                  // all of the Mapping
	aSwizzle                 // Swizzle, and a pointer's fields if OnBytes
	aPointer                 // ElementBits, address and Offset
	aTiler                   // items
	aWord                    // a type or a tag
)

// term is the value of a part of the text.
type term struct {
	Mapping
	kind  termKind
	items []term
	word  string
}

func integerTerm(n int64) term { return term{Mapping: Mapping{Layout: leaf(n, 0)}} }

// tupleOf is a shape if all items are, and otherwise a tiler.
func tupleOf(items []term) term {
	var modes []Layout
	for _, t := range items {
		if t.kind != aShape {
			return term{kind: aTiler, items: items}
		}
		modes = append(modes, t.Layout)
	}
	return term{Mapping: Mapping{Layout: nest(modes...)}}
}

func (t term) isInteger() bool { return t.kind == aShape && t.Layout.modes == nil }

// mismatch says why t is not what was wanted.
func (t term) mismatch(wanted string) error {
	for _, item := range t.items {
		if item.kind == aWord || item.kind == aTiler {
			return item.mismatch(wanted)
		}
	}
	if t.kind == aWord {
		return fmt.Errorf("%s has no value; write its number, or give -D %[1]s=VALUE", t.word)
	}
	return fmt.Errorf("expected %s, found %s", wanted, [...]string{"a shape", "a layout", "a swizzle", "a pointer", "a tuple of layouts"}[t.kind])
}

// asLayout makes a shape column-major.
func (t term) asLayout() (Mapping, error) {
	if t.kind == aShape {
		t.Layout.pack(1)
	} else if t.kind != aLayout {
		return Mapping{}, t.mismatch("a layout")
	}
	return t.Mapping, inRange(t.Layout)
}

// asTiler takes a shape mode by mode, as CuTe does. A mode written _ stays whole.
func (t term) asTiler(whole Layout) (Tiler, error) {
	switch {
	case t.word == "_":
		return leaf(whole.Size(), 1), nil
	case t.kind == aShape && !t.isInteger():
		for _, mode := range t.Layout.modes {
			t.items = append(t.items, term{Mapping: Mapping{Layout: mode}})
		}
	case t.kind != aTiler:
		return t.plainLayout()
	}
	if len(t.items) > whole.Rank() {
		return nil, fmt.Errorf("the tiler has %d modes, but %v has rank %d", len(t.items), whole, whole.Rank())
	}
	tuple := make(Tuple, len(t.items))
	for i, item := range t.items {
		var err error
		tuple[i], err = item.asTiler(whole.Mode(i))
		if err != nil {
			return nil, err
		}
	}
	return tuple, nil
}

func (t term) plainLayout() (Layout, error) {
	m, err := t.asLayout()
	if err == nil && (m.Swizzle.Bits != 0 || m.Offset != 0) {
		err = fmt.Errorf("%v must be a plain layout here, with no swizzle or offset", &m)
	}
	return m.Layout, err
}
