package layout

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// compose gives "left o right".
func (e *evaluator) compose(left, right term) (term, error) {
	if left.kind == aLayout {
		return e.algebra("composition", []term{left, right})
	}
	if left.kind == aSwizzle && right.kind == aPointer {
		right.kind, right.Swizzle, right.OnBytes = aSwizzle, left.Swizzle, true
		return right, nil
	}
	if left.kind == aShape && !left.isInteger() { // The DSL prints a coordinate tensor's origin as a bare tuple.
		origin, err := e.origin(left)
		if err != nil {
			return term{}, err
		}
		left = origin
	}
	pointed := right.word == "pointer"
	m, err := right.asLayout()
	switch {
	case err != nil:
	case m.Swizzle.Bits != 0 && left.kind != aPointer:
		err = errors.New("only a pointer can come before a swizzled layout")
	case left.isInteger():
		m.Offset += left.Layout.Size()
	case left.kind == aPointer:
		m.ElementBits = cmp.Or(left.ElementBits, m.ElementBits)
		if m.Swizzle.Bits == 0 {
			m.address, m.Offset = left.address, m.Offset+left.Offset
		}
		m.unitAssumed, m.notShared = false, left.notShared
		return term{kind: aLayout, Mapping: m, word: "pointer"}, nil
	case left.kind == aSwizzle:
		e.usesAlgebra = true
		m.Swizzle, m.OnBytes = left.Swizzle, left.OnBytes || pointed
		m.ElementBits, m.address = cmp.Or(left.ElementBits, m.ElementBits), cmp.Or(left.address, m.address)
		m.unitAssumed = !m.OnBytes
	default:
		err = left.mismatch(`a layout, a swizzle, a pointer or an offset before "o"`)
	}
	return term{kind: aLayout, Mapping: m}, err
}

func layoutTerm(l Layout) term { return term{kind: aLayout, Mapping: Mapping{Layout: l}} }

// apply evaluates a function or a template.
func (e *evaluator) apply(name string, args []term) (term, error) {
	switch name {
	case "Int", "C", "Idx", "decltype", "tensor", "Tensor", "layout", "composed_layout", "align":
		return args[0], arity(name, args, 1, 1)
	case "Shape", "Stride", "Step", "Tile", "tuple", "IntTuple", "make_shape", "make_stride", "make_step", "make_tile", "make_tuple", "MakeTileList":
		return tupleOf(args), nil
	case "Layout", "make_layout":
		if args[0].kind == aLayout && len(args) > 1 {
			return e.concatenate(args)
		}
		if err := arity(name, args, 1, 2); err != nil {
			return term{}, err
		}
		return makeLayout(args[0], append(args, term{kind: aWord, word: "LayoutLeft"})[1])
	case "row_major", "col_major":
		shape := tupleOf(args)
		if len(args) == 1 && !args[0].isInteger() {
			shape = args[0]
		}
		return makeLayout(shape, term{kind: aWord, word: name})
	case "Sw", "S", "Swizzle", "make_swizzle":
		return swizzleTerm(name, args)
	case "ComposedLayout", "make_composed_layout":
		return e.composed(name, args)
	case "make_ordered_layout":
		return orderedLayout(name, args)
	case "ArithTuple":
		return e.origin(tupleOf(args))
	case "E":
		path, err := integers(args)
		if err != nil {
			return term{}, err
		}
		return e.basis(1, path)
	case "make_identity_layout", "make_identity_tensor":
		return e.identity(name, args)
	case "smem_ptr_flag_bits":
		n, err := integers(args)
		if err != nil {
			return term{}, err
		}
		return term{kind: aPointer, Mapping: Mapping{ElementBits: int(n[0])}}, nil
	case "ptr":
		return e.typedPointer(args)
	case "memref":
		return e.memref(args)
	}
	if strings.HasPrefix(name, "Layout_") && strings.HasSuffix(name, "_Atom") {
		return wgmmaAtom(name, args[0])
	}
	return e.algebra(name, args)
}

func arity(name string, args []term, least, most int) error {
	switch n := len(args); {
	case n < least:
		return fmt.Errorf("%s needs %d arguments, not %d", name, least, n)
	case n > most:
		return fmt.Errorf("%s takes at most %d arguments, not %d", name, most, n)
	}
	return nil
}

func integers(args []term) ([]int64, error) {
	var list []int64
	for _, t := range args {
		if !t.isInteger() {
			return nil, t.mismatch("an integer")
		}
		list = append(list, t.Layout.Size())
	}
	return list, nil
}

func makeLayout(shape, stride term) (term, error) {
	if shape.kind != aShape {
		return term{}, shape.mismatch("a shape")
	}
	l := shape.Layout
	switch {
	case stride.kind == aShape:
		if err := l.setStrides(stride.Layout); err != nil {
			return term{}, err
		}
	case slices.Contains([]string{"LayoutLeft", "GenColMajor", "col_major"}, stride.word):
		l.pack(1)
	case slices.Contains([]string{"LayoutRight", "GenRowMajor", "row_major"}, stride.word):
		l = mirrored(l)
		l.pack(1)
		l = mirrored(l)
	default:
		return term{}, stride.mismatch("strides")
	}
	return layoutTerm(l), inRange(l)
}

func mirrored(l Layout) Layout {
	if l.modes == nil {
		return l
	}
	var modes []Layout
	for _, m := range slices.Backward(l.modes) {
		modes = append(modes, mirrored(m))
	}
	return nest(modes...)
}

func (e *evaluator) concatenate(args []term) (t term, err error) {
	modes := make([]Layout, len(args))
	for i := 0; i < len(args) && err == nil; i++ {
		modes[i], err = args[i].plainLayout()
	}
	return layoutTerm(nest(modes...)), err
}

func swizzleTerm(name string, args []term) (term, error) {
	n, err := integers(args)
	err = cmp.Or(err, arity(name, args, 2, 3))
	if err != nil {
		return term{}, err
	}
	fields := [3]int64{n[0], n[1], n[0]} // The shift defaults to the bits.
	for i, t := range args {
		at := i
		if k := slices.Index([]string{"bits", "base", "shift"}, t.word); k >= 0 {
			at = k
		}
		fields[at] = n[i]
	}
	s := Swizzle{int(fields[0]), int(fields[1]), int(fields[2])}
	return term{kind: aSwizzle, Mapping: Mapping{Swizzle: s, unitAssumed: true}}, s.Validate()
}

// composed reads a swizzle, an offset or pointer, and a layout. Mojo has the layout first, and then the swizzle.
func (e *evaluator) composed(name string, args []term) (term, error) {
	if err := arity(name, args, 2, 3); err != nil {
		return term{}, err
	}
	if args[1].kind == aSwizzle && len(args) == 2 {
		slices.Reverse(args)
	}
	t, err := args[len(args)-1], error(nil)
	for i := len(args) - 2; i >= 0 && err == nil; i-- {
		t, err = e.compose(args[i], t)
	}
	return t, err
}

// wgmmaAtom gives GMMA::Layout_K_SW128_Atom<T> and its kin, as CUTLASS's mma_traits_sm90_gmma.hpp defines them.
func wgmmaAtom(name string, element term) (term, error) {
	major, mode, _ := strings.Cut(strings.TrimSuffix(strings.TrimPrefix(name, "Layout_"), "_Atom"), "_")
	b := slices.Index([]string{"INTER", "SW32", "SW64", "SW128"}, mode)
	if b < 0 || major != "K" && major != "MN" {
		return term{}, fmt.Errorf("%s is not an atom of sm_90: those are Layout_K_ or Layout_MN_ with INTER, SW32, SW64 or SW128", name)
	}
	bits, err := elementBits(element)
	if err != nil {
		return term{}, err
	}
	row := int64(128 << b / bits)
	m := Mapping{Layout: RowMajor(8, row), Swizzle: Swizzle{b, 4, 3}, OnBytes: true, ElementBits: bits}
	if major == "MN" {
		m.Layout = ColumnMajor(row, 8)
	}
	return term{kind: aLayout, Mapping: m}, nil
}

const algebraNames = "coalesce composition complement right_inverse logical_divide zipped_divide tiled_divide flat_divide " +
	"logical_product blocked_product raked_product tile_to_shape"

// algebra works on the layout under any swizzle, as CuTe does.
func (e *evaluator) algebra(name string, args []term) (term, error) {
	if !slices.Contains(strings.Fields(algebraNames), name) {
		return term{}, fmt.Errorf("unknown function %q; the algebra is %s", name, strings.ReplaceAll(algebraNames, " ", ", "))
	}
	least, most := 2, 2
	switch name {
	case "coalesce", "right_inverse":
		least, most = 1, 1
	case "complement":
		least = 1
	case "tile_to_shape":
		most = 3
	case "composition":
		if args[0].kind == aSwizzle {
			return e.composed(name, args)
		}
	}
	m, err := args[0].asLayout()
	if name == "complement" || name == "right_inverse" {
		_, err = args[0].plainLayout()
	}
	err = cmp.Or(arity(name, args, least, most), err)
	if err != nil {
		return term{}, err
	}
	e.usesAlgebra = true
	if name == "tile_to_shape" {
		m.Layout, err = tileToShape(m.Layout, args[1], append(args, term{kind: aWord, word: "LayoutLeft"})[2])
	} else {
		m.Layout, err = operate(name, m.Layout, append(args, integerTerm(m.Layout.Cosize()))[1])
	}
	return term{kind: aLayout, Mapping: m}, err
}

func operate(name string, l Layout, second term) (Layout, error) {
	switch name {
	case "coalesce":
		return Coalesce(l), nil
	case "right_inverse":
		return RightInverse(l), nil
	case "complement", "blocked_product", "raked_product":
		other, err := second.plainLayout()
		switch {
		case err != nil:
			return l, err
		case name == "complement":
			return Complement(l, other.Size())
		case name == "blocked_product":
			return BlockedProduct(l, other)
		}
		return RakedProduct(l, other)
	}
	tiler, err := second.asTiler(l)
	if err != nil {
		return l, err
	}
	switch name {
	case "composition":
		return byMode(l, tiler, Composition, false)
	case "logical_product":
		return byMode(l, tiler, LogicalProduct, true)
	case "logical_divide":
		return LogicalDivide(l, tiler)
	case "zipped_divide":
		return ZippedDivide(l, tiler)
	case "tiled_divide":
		return TiledDivide(l, tiler)
	}
	return FlatDivide(l, tiler)
}

// byMode applies f to each mode of l and the matching entry of a Tuple, or to all of l if t is a Layout. The modes of l
// past the end of the Tuple stay if keep is set, and are dropped otherwise.
func byMode(l Layout, t Tiler, f func(a, b Layout) (Layout, error), keep bool) (_ Layout, err error) {
	tuple, ok := t.(Tuple)
	if !ok {
		return f(l, t.(Layout))
	}
	modes := l.topModes()
	for i := range tuple {
		modes[i], err = byMode(modes[i], tuple[i], f, keep)
		if err != nil {
			return l, err
		}
	}
	if !keep {
		modes = modes[:len(tuple)]
	}
	return checked(nest(modes...))
}
