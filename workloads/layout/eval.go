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
	text = withoutValues(text)
	if len(text) > MaxLength {
		return nil, fmt.Errorf("the layout is %d bytes long; the limit is %d", len(text), MaxLength)
	}
	if !slices.Contains([]string{"", "bytes", "elements"}, o.Unit) {
		return nil, fmt.Errorf("a swizzle's unit is bytes or elements, not %q", o.Unit)
	}
	text = withoutLabel(text)
	e := newEvaluator(o)
	m, err := e.mapping(text)
	if err == nil && e.entries != nil {
		m, err = e.eachAxis(text, m)
	}
	if err != nil {
		return nil, fmt.Errorf("layout %q: %w", text, err)
	}
	return &m, nil
}

type evaluator struct {
	parser
	EvalOptions
	words *regexp.Regexp
	depth int
	// A text with coordinate strides is read once to find the entries that it adds to, and then once for each axis.
	entries     []entry
	axis        []int64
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
	stride, err := e.term()
	if err != nil {
		return t, err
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
	case e.accept(`"`): // MLIR quotes a layout.
		t, err := e.chain()
		if err == nil && !e.accept(`"`) {
			err = e.expected("a closing quotation mark")
		}
		return t, err
	case e.accept("<"):
		items, err := e.items(">")
		return term{kind: aTiler, items: items}, err
	}
	e.accept("!") // MLIR starts a type with it.
	word := e.word()
	if word == "" {
		return term{}, e.expected("a layout, an integer or a name")
	}
	t, err := e.named(word)
	e.accept("{}")
	if err == nil && t.isInteger() && e.accept("*") {
		return e.times(t)
	}
	return t, err
}

// times reads the rest of a product of integers, such as 2*E<1>{}.
func (e *evaluator) times(left term) (term, error) {
	right, err := e.term()
	if err == nil && !right.isInteger() {
		err = right.mismatch("an integer")
	}
	product := saturatingMul(left.Layout.Size(), right.Layout.Size())
	if err == nil && magnitude(product) > MaxSize {
		err = errors.New("a product is too large: the limit is 2^60")
	}
	return integerTerm(product), err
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
		return e.pointer(name)
	}
	if strings.HasPrefix(word, "0x") {
		return e.address(word)
	}
	if name == "raw_ptr" && e.accept("(") {
		return e.rawPointer()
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
	n, err := strconv.ParseInt(digits, 10, 64)
	if err != nil || magnitude(n) > MaxSize {
		return term{}, errors.New(digits + " is not an integer of up to 2^60")
	}
	var path []int64
	for e.accept("@") {
		entry, err := e.integer()
		if err != nil {
			return term{}, err
		}
		path = slices.Insert(path, 0, entry) // The outermost is printed last.
	}
	if path == nil {
		return integerTerm(n), nil
	}
	return e.basis(n, path)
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
