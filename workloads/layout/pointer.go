package layout

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/hopsim/hopsim/sim/dtype"
)

// This file reads what is printed around the layout of a tensor: a label, a pointer and the values.

// withoutLabel drops a start such as "[rank 0] sA = " or "using L = ", and any punctuation at the end.
func withoutLabel(text string) string {
	label := regexp.MustCompile(`^\s*(?:(?:>>>|>\?\?|\[[^\]\n]*\]:?)\s*)*(?:(?:[A-Za-z][\w.]*\s+)*[A-Za-z][\w.]*\s*(?:=|:\s))?`)
	return strings.TrimSpace(strings.TrimRight(label.ReplaceAllString(text, ""), " \t\r\n;:"))
}

// withoutValues drops a tensor's values. The DSL's print_tensor puts them after "data=", its printf after "=", and
// CuTe's print_tensor after a colon that ends the line.
func withoutValues(text string) string {
	if at := regexp.MustCompile(`,\s*data\s*=`).FindStringIndex(text); at != nil {
		return text[:at[0]] + ")"
	}
	if match := regexp.MustCompile(`^\s*(.*? o .*?:.*?[)\d])(?:\s*=|:[ \t\r]*\n)`).FindStringSubmatch(text); match != nil {
		return match[1]
	}
	return text
}

func isOtherMemory(space string) bool {
	return slices.Contains([]string{"gmem", "rmem", "tmem", "cmem"}, space)
}

// parseAddress reads hexadecimal, which on Windows has no 0x.
func parseAddress(word string) (int64, error) {
	address, err := strconv.ParseUint(strings.TrimPrefix(word, "0x"), 16, 56)
	if err != nil {
		return 0, fmt.Errorf("%q is not an address", word)
	}
	return int64(address), nil
}

// pointer reads the rest of CuTe's smem_ptr[16b](0x400).
func (e *evaluator) pointer(name string) (term, error) {
	bits, err := e.integer()
	if err != nil || bits < 1 || bits > 1024 || !e.accept("b]") {
		return term{}, e.expected(`an element's bits, as in "[16b]"`)
	}
	t := term{kind: aPointer, Mapping: Mapping{ElementBits: int(bits), notShared: isOtherMemory(strings.TrimSuffix(name, "_ptr"))}}
	if !e.accept("(") {
		return t, nil
	}
	if !e.accept("unset") && !e.accept("(nil)") {
		t.address, err = parseAddress(e.word())
	}
	if err == nil && !e.accept(")") {
		err = e.expected(`")"`)
	}
	return t, err
}

// address reads the rest of 0x7f00@gmem, the pointer of a DSL tensor on the host. It has no element type.
func (e *evaluator) address(word string) (term, error) {
	address, err := parseAddress(word)
	if err == nil && !e.accept("@") {
		err = fmt.Errorf("write %s in decimal, or as a pointer such as smem_ptr[16b](%[1]s)", word)
	}
	return term{kind: aPointer, Mapping: Mapping{address: address, notShared: isOtherMemory(e.word())}}, err
}

// rawPointer reads the rest of the DSL's raw_ptr(0x400: f16, smem, align<16>).
func (e *evaluator) rawPointer() (term, error) {
	word, rest, _ := strings.Cut(e.rest, ":")
	address, err := parseAddress(strings.TrimSpace(word))
	if err != nil {
		return term{}, e.expected("an address and a colon")
	}
	e.rest = strings.TrimPrefix(rest, ":")
	args, err := e.items(")")
	if err != nil {
		return term{}, err
	}
	t, err := e.typedPointer(args)
	t.address = address
	return t, err
}

// typedPointer takes the DSL's element type, memory space, alignment and swizzle. All but the first may be left out.
func (e *evaluator) typedPointer(args []term) (term, error) {
	bits, err := elementBits(args[0])
	t := term{kind: aPointer, Mapping: Mapping{ElementBits: bits, notShared: len(args) > 1 && isOtherMemory(args[1].word)}}
	if last := args[len(args)-1]; err == nil && last.kind == aSwizzle {
		return e.compose(last, t)
	}
	return t, err
}

// memref takes the MLIR type of a tensor, which has a pointer's arguments and then a layout.
func (e *evaluator) memref(args []term) (term, error) {
	if err := arity("memref", args, 2, 5); err != nil {
		return term{}, err
	}
	pointer, err := e.typedPointer(args[:len(args)-1])
	if err != nil {
		return term{}, err
	}
	return e.compose(pointer, args[len(args)-1])
}

// elementBits knows the names of dtype.Parse, and MLIR's, which state their bits: i4, ui8, f8E4M3FN.
func elementBits(t term) (int, error) {
	if match := regexp.MustCompile(`^(?:[su]?i(\d+)|f(\d+)E\dM\d\w*)$`).FindStringSubmatch(t.word); match != nil {
		return strconv.Atoi(cmp.Or(match[1], match[2]))
	}
	element, err := dtype.Parse(strings.TrimSuffix(strings.ToLower(t.word), "fn"))
	return 8 * element.Size(), err
}
