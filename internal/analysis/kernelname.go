package analysis

import (
	"regexp"
	"strings"
)

// ShortKernelName shortens the name of a kernel from a template library so that it fits a table. It drops the namespaces,
// and then as many levels of template arguments as it must.
func ShortKernelName(name string) string {
	const mostColumns = 56
	if len(name) > mostColumns {
		name = regexp.MustCompile(`(\w+|\(anonymous namespace\))::`).ReplaceAllString(name, "")
	}
	for levels := 3; len(name) > mostColumns && levels > 0; levels-- {
		name = withoutDeepArguments(name, levels)
	}
	if len(name) > mostColumns {
		return strings.ToValidUTF8(name[:mostColumns-3], "") + "..."
	}
	return name
}

// withoutDeepArguments keeps so many levels of template arguments.
func withoutDeepArguments(name string, levels int) string {
	var kept strings.Builder
	depth := 0
	for _, c := range name {
		if c == '<' {
			depth++
		}
		if depth <= levels {
			kept.WriteRune(c)
		}
		if c == '>' {
			depth--
		}
	}
	return kept.String()
}
