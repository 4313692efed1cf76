package layout

import (
	"cmp"
	"fmt"
	"slices"
)

// orderedLayout is make_ordered_layout(shape, order).
func orderedLayout(name string, args []term) (term, error) {
	if err := arity(name, args, 2, 2); err != nil {
		return term{}, err
	}
	l, err := packInOrder(args[0], args[1])
	return layoutTerm(l), err
}

// packInOrder gives a shape dense strides, as CuTe's compact_order does. order is a word such as LayoutRight, or has
// an integer for each mode; the mode with the lowest varies fastest.
func packInOrder(shape, order term) (Layout, error) {
	if shape.kind != aShape || order.kind != aShape {
		t, err := makeLayout(shape, order)
		return zeroUnitStrides(t.Layout), err
	}
	l := shape.Layout
	parts, err := rankParts(&l, order.Layout)
	if err != nil {
		return l, err
	}
	slices.SortFunc(parts, func(a, b rankedPart) int { return cmp.Compare(a.rank, b.rank) })
	stride := int64(1)
	for i, part := range parts {
		if i > 0 && part.rank == parts[i-1].rank {
			return l, fmt.Errorf("the order has %d twice", part.rank)
		}
		stride = part.modes.pack(stride)
	}
	return checked(zeroUnitStrides(l))
}

// rankedPart is the part of a shape that one integer of an order stands for.
type rankedPart struct {
	modes *Layout
	rank  int64
}

func rankParts(shape *Layout, order Layout) (parts []rankedPart, err error) {
	if order.modes == nil {
		return []rankedPart{{shape, order.Size()}}, nil
	}
	if len(order.modes) != len(shape.modes) {
		return nil, fmt.Errorf("the order %s does not fit the shape %s: it needs an entry for each mode", order.format(Layout.Size), shape.format(Layout.Size))
	}
	for i := range order.modes {
		inner, err := rankParts(&shape.modes[i], order.modes[i])
		if err != nil {
			return nil, err
		}
		parts = append(parts, inner...)
	}
	return parts, nil
}

// zeroUnitStrides gives a stride of 0 to each extent of 1, as CuTe does if the extent is static.
func zeroUnitStrides(l Layout) Layout {
	if l.modes == nil && l.Size() == 1 {
		return Layout{}
	}
	l.modes = slices.Clone(l.modes)
	for i, mode := range l.modes {
		l.modes[i] = zeroUnitStrides(mode)
	}
	return l
}

// tileToShape repeats an atom until it has the extents of shape. The copies lie in the given order.
func tileToShape(atom Layout, shape, order term) (Layout, error) {
	target, err := shape.plainLayout()
	if err != nil {
		return atom, err
	}
	if atom.Rank() > target.Rank() {
		return atom, fmt.Errorf("cannot tile %v to a shape of lower rank", atom)
	}
	copies := make([]term, target.Rank())
	for i, mode := range target.topModes() {
		each := int64(1)
		if i < atom.Rank() {
			each = atom.Mode(i).Size()
		}
		if mode.Size()%each != 0 {
			return atom, fmt.Errorf("cannot tile %v: its extent %d does not divide %d", atom, each, mode.Size())
		}
		copies[i] = integerTerm(mode.Size() / each)
	}
	grid, err := packInOrder(tupleOf(copies), order)
	if err != nil {
		return atom, err
	}
	return BlockedProduct(atom, grid)
}
