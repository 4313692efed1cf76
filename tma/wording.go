package tma

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Messages name each value twice: as the driver takes it, innermost first and in {braces},
// and as NumPy and specs do, outermost first and in [brackets].

func list[T any](values []T) string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprint(values), "[]"), " ", ",")
}

func braces[T any](values []T) string { return "{" + list(values) + "}" }

func outermostFirst[T any](values []T) string {
	values = slices.Clone(values)
	slices.Reverse(values)
	return "[" + list(values) + "]"
}

// oneOf gives "a, b or c".
func oneOf(choices []string) string {
	last := len(choices) - 1
	if last < 1 {
		return strings.Join(choices, "")
	}
	return strings.Join(choices[:last], ", ") + " or " + choices[last]
}

// array is one of a map's arrays, by its name in the driver and in a spec.
type array struct{ driver, spec string }

func dimsArray() array           { return array{"globalDim", "shape"} }
func boxArray() array            { return array{"boxDim", "box"} }
func elementStridesArray() array { return array{"elementStrides", "element_strides"} }

// entry names entry i of n.
func (a array) entry(i, n int) string {
	return fmt.Sprintf("%s[%d] (outermost first: %s[%d])", a.driver, i, a.spec, n-1-i)
}

// showChanged shows the whole array with entry i set to v.
func showChanged[T any](a array, values []T, i int, v T) string {
	values = withEntry(values, i, v)
	return fmt.Sprintf("%s %s (outermost first: %s %s)", a.driver, braces(values), a.spec, outermostFirst(values))
}

func withEntry[T any](values []T, i int, v T) []T {
	values = slices.Clone(values)
	values[i] = v
	return values
}

func (m *Map) strideEntry(i int) string {
	return fmt.Sprintf("globalStrides[%d] (outermost first: strides[%d])", i, len(m.StridesBytes)-1-i)
}

// showChangedStride shows all strides with entry i set to v bytes.
func (m *Map) showChangedStride(i int, v uint64) string {
	strides := withEntry(m.StridesBytes, i, v)
	elements := []string{"1"}
	for _, s := range strides {
		elements = append(elements, strconv.FormatFloat(float64(s)/float64(max(m.Type.Size(), 1)), 'f', -1, 64))
	}
	return fmt.Sprintf("globalStrides %s (outermost first, in elements: strides %s)", braces(strides), outermostFirst(elements))
}

// rowEntry names the field that gives the width of a box's row.
func (m *Map) rowEntry() string {
	if m.Im2col != nil {
		return "channelsPerPixel"
	}
	return boxArray().entry(0, len(m.Box))
}

// showChangedRow shows the box with rows of the given number of elements.
func (m *Map) showChangedRow(elements uint32) string {
	if m.Im2col != nil {
		return fmt.Sprintf("channelsPerPixel %d", elements)
	}
	return showChanged(boxArray(), m.Box, 0, elements)
}
