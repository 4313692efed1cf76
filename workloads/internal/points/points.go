// Package points reads the --vary options of a sweep, and numbers the points of their cross product. It is not for
// users.
package points

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// Max is the most points in a sweep.
const Max = 100_000

// Axis is one option. Keys that change together share an axis: its path and each value are then joined by +.
type Axis struct {
	Path   string
	Values []string
}

// Grid is a cross product. Its points count from 0, with the last axis changing fastest.
type Grid []Axis

// Parse reads options of the form path=a,b,c.
func Parse(options []string) (Grid, error) {
	if len(options) == 0 {
		return nil, errors.New("a sweep needs a key to vary, as in --vary stages=1,2,4 or --vary 'tile=[32,32],[64,32]'")
	}
	var grid Grid
	var paths []string
	for _, option := range options {
		a, err := parseAxis(option)
		if err != nil {
			return nil, fmt.Errorf("--vary %.80q: %w", option, err)
		}
		for path := range strings.SplitSeq(a.Path, "+") {
			for _, earlier := range paths {
				if strings.HasPrefix(earlier+".", path+".") {
					return nil, fmt.Errorf("--vary %s would overwrite the earlier --vary %s; give each key once, and a whole before its parts", path, earlier)
				}
			}
			paths = append(paths, path)
		}
		grid = append(grid, a)
		if grid.Len() > Max {
			return nil, fmt.Errorf("with --vary %s the sweep has %d points, and the limit is %d; give fewer values", a.Path, grid.Len(), Max)
		}
	}
	return grid, nil
}

// Len is the number of points.
func (g Grid) Len() int {
	n := 1
	for _, a := range g {
		n *= len(a.Values)
	}
	return n
}

// Values gives a point's value for each axis, by path.
func (g Grid) Values(point int) map[string]string {
	values := make(map[string]string, len(g))
	for _, a := range slices.Backward(g) {
		values[a.Path], point = a.Values[point%len(a.Values)], point/len(a.Values)
	}
	return values
}

// Sets gives a point as overrides of the form path=value.
func (g Grid) Sets(point int) (sets []string) {
	values := g.Values(point)
	for _, a := range g {
		paths, parts := a.parts(values[a.Path])
		for i, path := range paths {
			sets = append(sets, path+"="+parts[i])
		}
	}
	return sets
}

// Variants lists a point, and every point that differs from it in just one value that is not a whole number. Such a
// value may name a file, so these points together name every file that the sweep reads.
func (g Grid) Variants(point int) []int {
	variants, step := []int{point}, 1
	for _, a := range slices.Backward(g) {
		own := point / step % len(a.Values)
		for i, v := range a.Values {
			if _, err := strconv.Atoi(v); err != nil && i != own {
				variants = append(variants, point+(i-own)*step)
			}
		}
		step *= len(a.Values)
	}
	return variants
}

// parts takes apart a value of keys that change together.
func (a Axis) parts(value string) (paths, values []string) {
	paths = strings.Split(a.Path, "+")
	if len(paths) == 1 {
		return paths, []string{value}
	}
	values, _ = split(value, '+') // The value came out of split, so it is balanced.
	return paths, values
}

func parseAxis(option string) (Axis, error) {
	path, list, found := strings.Cut(strings.Join(strings.Fields(option), " "), "=")
	a := Axis{Path: strings.NewReplacer("[", ".", "]", "", " ", "").Replace(path)}
	if !found || a.Path == "" {
		return a, errors.New("expected path=a,b,c, such as stages=1,2,4 or tile=[32,32],[64,32]")
	}
	if strings.ContainsFunc(path+list, func(r rune) bool { return unicode.IsControl(r) || r == unicode.ReplacementChar }) {
		return a, errors.New("it holds a control character, or text that is not UTF-8")
	}
	items, err := split(list, ',')
	if err != nil {
		return a, err
	}
	seen := map[string]bool{}
	for _, item := range items {
		values, err := expand(item)
		if err != nil {
			return a, err
		}
		for _, v := range values {
			switch paths, parts := a.parts(v); {
			case slices.Contains(parts, ""):
				return a, errors.New("a value is missing; write null to leave the key out")
			case len(parts) != len(paths):
				return a, fmt.Errorf("%s must have a value for each of the %d keys, joined by +", v, len(paths))
			case seen[v]:
				return a, fmt.Errorf("%s is given twice; a list goes in brackets, as in tile=[32,32],[64,32]", v)
			case len(seen) == Max:
				return a, fmt.Errorf("there are more values than the limit of %d points", Max)
			}
			seen[v], a.Values = true, append(a.Values, v)
		}
	}
	return a, nil
}

// expand turns "1..4" into 1, 2, 3 and 4. Any other item is one value.
func expand(item string) (values []string, err error) {
	if !strings.Contains(item, "..") || !regexp.MustCompile(`^-?\d+\.\.-?\d+$`).MatchString(item) {
		return []string{item}, nil
	}
	from, to, _ := strings.Cut(item, "..")
	first, errFirst := strconv.ParseInt(from, 10, 62)
	last, errLast := strconv.ParseInt(to, 10, 62)
	if errFirst != nil || errLast != nil || last < first || last-first >= Max {
		return nil, fmt.Errorf("the range %s must rise, and hold no more than the limit of %d points", item, Max)
	}
	for n := first; n <= last; n++ {
		values = append(values, strconv.FormatInt(n, 10))
	}
	return values, nil
}

// split cuts text at each separator that is outside brackets and quotes, and trims the parts.
func split(text string, separator rune) (parts []string, err error) {
	const opening, closing = `[({"'`, `])}"'`
	var due []rune // the closing marks that are awaited, innermost last
	start, before := 0, ' '
	for i, r := range text {
		var next rune
		if len(due) > 0 {
			next = due[len(due)-1]
		}
		switch at := strings.IndexRune(opening, r); {
		case len(due) > 0 && r == next:
			due = due[:len(due)-1]
		case next == '"' || next == '\'':
		case (r == '"' || r == '\'') && !strings.ContainsRune(" ,+:[{", before): // an apostrophe inside a word
		case at >= 0:
			due = append(due, rune(closing[at]))
		case strings.ContainsRune(closing, r):
			return nil, fmt.Errorf("nothing opens its %c", r)
		case r == separator && len(due) == 0:
			parts, start = append(parts, strings.TrimSpace(text[start:i])), i+1
		}
		before = r
	}
	if len(due) > 0 {
		return nil, fmt.Errorf("it lacks a closing %c; quote an option that has spaces, as in --vary 'tile=[32, 32],[64, 32]'", due[len(due)-1])
	}
	return append(parts, strings.TrimSpace(text[start:])), nil
}
