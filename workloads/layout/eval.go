package layout

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// EvalOptions supply what a text may leave out.
type EvalOptions struct {
	// ElementBits is the size of an element, if the text names none.
	ElementBits int
	// Unit is "bytes" or "elements", for a swizzle that has no pointer to say which it acts on.
	Unit string
	// Names give values to names such as M.
	Names map[string]int64
}

// Eval reads a layout as CuTe, the CuTe DSL or Mojo print it or as their source spells it, with any swizzle, pointer
// and algebra. A swizzle alone is laid over one period. The limits are those of [Parse].
func Eval(text string, o EvalOptions) (*Mapping, error) {
	if len(text) > MaxLength {
		return nil, fmt.Errorf("the layout is %d bytes long; the limit is %d", len(text), MaxLength)
	}
	if !slices.Contains([]string{"", "bytes", "elements"}, o.Unit) {
		return nil, fmt.Errorf("a swizzle's unit is bytes or elements, not %q", o.Unit)
	}
	label := regexp.MustCompile(`^\s*(?:[A-Za-z]\w*\s+)*[A-Za-z]\w*\s*(?:=|:\s)`)
	text = strings.TrimSpace(strings.TrimRight(label.ReplaceAllString(text, ""), " \t\r\n;:"))
	e := newEvaluator(o)
	m, err := e.mapping(text)
	if err == nil && e.axes > 0 {
		m.axes, err = e.eachAxis(text)
	}
	if err != nil {
		return nil, fmt.Errorf("layout %q: %w", text, err)
	}
	return &m, nil
}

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

type term struct {
	Mapping
	kind  termKind
	items []term
	word  string
}

type evaluator struct {
	parser
	EvalOptions
	words *regexp.Regexp
	depth int
	// A text with coordinate strides is read once for each of its axes.
	axis, axes  int
	plainStride bool // the text has a stride without an axis
	usesAlgebra bool // the text has a swizzle or uses the algebra
}

func newEvaluator(o EvalOptions) *evaluator {
	return &evaluator{EvalOptions: o, words: regexp.MustCompile(`^(?:_?-)?(?:[\w.]|::)*`)}
}

func (e *evaluator) read(text string) (term, error) {
	e.parser = parser{text: text, rest: text}
	t, err := e.chain()
	if err == nil {
		err = e.end(`"o" or the end`)
	}
	return t, err
}

func (e *evaluator) mapping(text string) (Mapping, error) {
	t, err := e.read(text)
	if err != nil {
		return Mapping{}, err
	}
	alone := t.kind == aSwizzle
	if alone {
		t.kind = aLayout
	}
	m, err := t.asLayout()
	if err != nil {
		return m, err
	}
	if e.Unit != "" && m.unitAssumed {
		m.OnBytes, m.unitAssumed = e.Unit == "bytes", false
	}
	m.ElementBits = cmp.Or(m.ElementBits, e.ElementBits)
	switch bits := m.ElementBits; {
	case bits < 0 || bits > 1024 || bits&(bits-1) != 0:
		return m, fmt.Errorf("elements of %d bits are not supported: the size must be a power of two", bits)
	case m.OnBytes && bits == 0:
		return m, errors.New("a swizzle of bytes needs the element type; give it with --dtype")
	case m.onElements().Validate() != nil:
		return m, fmt.Errorf("%v on bytes would split elements of %d bits", m.Swizzle, bits)
	case magnitude(m.Offset) > MaxSize:
		return m, errors.New("the offset is too large: the limit is 2^60")
	}
	if s := m.onElements(); alone {
		m.Layout = RowMajor(1<<s.Bits, 1<<(int64(s.Base)+magnitude(int64(s.Shift))))
	}
	return m, inRange(m.Layout)
}

func (e *evaluator) eachAxis(text string) (axes []Mapping, err error) {
	if e.plainStride || e.usesAlgebra {
		return nil, errors.New("coordinate strides such as 1@0 cannot be mixed with plain strides, swizzles or the algebra")
	}
	for e.axis = 0; e.axis < e.axes && err == nil; e.axis++ {
		var m Mapping
		m, err = e.mapping(text)
		axes = append(axes, m)
	}
	return axes, err
}

// chain reads terms joined by "o", which groups to the right.
func (e *evaluator) chain() (term, error) {
	e.depth++
	if e.depth > 2*MaxDepth {
		return term{}, fmt.Errorf("the text nests deeper than the limit of %d", 2*MaxDepth)
	}
	defer func() { e.depth-- }()
	left, err := e.strided()
	if err != nil || !e.accept("o") && !e.accept("∘") && !(left.kind == aSwizzle && e.accept("_")) {
		return left, err
	}
	right, err := e.chain()
	if err != nil {
		return right, err
	}
	return e.compose(left, right)
}

func (e *evaluator) strided() (term, error) {
	t, err := e.term()
	if err != nil || t.kind != aShape || !e.accept(":") {
		return t, err
	}
	before := e.rest
	stride, err := e.term()
	if err != nil {
		return t, err
	}
	if e.axes > 0 && regexp.MustCompile(`(^|[(,\s])_?-?[1-9]\d*\s*([,)]|$)`).MatchString(before[:len(before)-len(e.rest)]) {
		e.plainStride = true
	}
	return makeLayout(t, stride)
}

func (e *evaluator) term() (term, error) {
	switch {
	case e.accept("?"):
		return term{}, errors.New("? stands for a value known only at run time; put the number in place of each ? and its {...}")
	case e.accept("("):
		items, err := e.items(")")
		if len(items) == 1 && items[0].kind != aShape { // Mojo prints a layout in parentheses.
			return items[0], err
		}
		return tupleOf(items), err
	case e.accept("<"):
		items, err := e.items(">")
		return term{kind: aTiler, items: items}, err
	}
	word := e.word()
	if word == "" {
		return term{}, e.expected("a layout, an integer or a name")
	}
	t, err := e.named(word)
	e.accept("{}")
	return t, err
}

// word reads a name or a number, with any namespace.
func (e *evaluator) word() string {
	word := e.words.FindString(e.rest)
	e.rest = e.rest[len(word):]
	return word
}

func (e *evaluator) named(word string) (term, error) {
	name := word[strings.LastIndexAny(word, ".:")+1:]
	if n, ok := e.Names[word]; ok {
		return integerTerm(n), nil
	}
	if number := strings.TrimPrefix(word[strings.LastIndexByte(word, ':')+1:], "_"); number != "" && strings.Trim(number, "-0123456789") == "" {
		return e.number(number)
	}
	if strings.HasSuffix(name, "ptr") && e.accept("[") {
		return e.pointer()
	}
	for _, pair := range []string{"<>", "()", "[]"} {
		if !e.accept(pair[:1]) {
			continue
		}
		args, err := e.items(pair[1:])
		if err != nil {
			return term{}, err
		}
		e.accept("()")
		return e.apply(name, args)
	}
	for i, mode := range []string{"SWIZZLE_NONE", "32B", "64B", "128B"} {
		if upper := strings.ToUpper(name); upper == mode || strings.HasSuffix(upper, "_"+mode) {
			return term{kind: aSwizzle, Mapping: Mapping{Swizzle: Swizzle{i, 4, 3}, OnBytes: true}}, nil
		}
	}
	return term{kind: aWord, word: name}, nil
}

func (e *evaluator) number(digits string) (term, error) {
	const maxAxes = 8
	n, err := strconv.ParseInt(digits, 10, 64)
	if err != nil || magnitude(n) > MaxSize {
		return term{}, errors.New(digits + " is not an integer of up to 2^60")
	}
	if e.accept("@") {
		axis, err := e.integer()
		if err != nil || axis < 0 || axis >= maxAxes || e.accept("@") {
			return term{}, fmt.Errorf("a coordinate stride needs one axis from 0 to %d after its @; nested axes are not supported", maxAxes-1)
		}
		e.axes = max(e.axes, int(axis)+1)
		if int(axis) != e.axis {
			n = 0
		}
	}
	return integerTerm(n), nil
}

// pointer reads the rest of smem_ptr[16b](0x400).
func (e *evaluator) pointer() (term, error) {
	bits, err := e.integer()
	if err != nil || bits < 1 || bits > 1024 || !e.accept("b]") {
		return term{}, e.expected(`an element's bits, as in "[16b]"`)
	}
	t := term{kind: aPointer, Mapping: Mapping{ElementBits: int(bits)}}
	if !e.accept("(") {
		return t, nil
	}
	if word := e.word(); word != "unset" {
		address, err := strconv.ParseUint(strings.TrimPrefix(word, "0x"), 16, 56)
		t.address = int64(address)
		if err != nil {
			return t, fmt.Errorf("%q is not an address", word)
		}
	}
	if !e.accept(")") {
		return t, e.expected(`")"`)
	}
	return t, nil
}

// items reads up to a closing bracket. A keyword, as in stride=(1,8), is kept in word.
func (e *evaluator) items(end string) ([]term, error) {
	var items []term
	for {
		e.accept("")
		before := e.rest
		keyword := e.word()
		if !e.accept("=") {
			keyword, e.rest = "", before
		}
		t, err := e.chain()
		if err != nil {
			return nil, err
		}
		t.word = cmp.Or(t.word, keyword)
		items = append(items, t)
		comma := e.accept(",")
		if e.accept(end) {
			return items, nil
		}
		if !comma {
			return nil, e.expected(`"," or "` + end + `"`)
		}
	}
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
