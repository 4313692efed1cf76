// Package examples holds the specs that are built into hopsim. Users may call it to run one from Go.
package examples

import (
	"embed"
	"io/fs"
	"slices"
	"strings"
)

//go:embed *.yaml
var files embed.FS

//go:embed cuda triton
var kernels embed.FS

// Kernels holds the compiled kernels and their sources. A spec names one as example:cuda/ring.ptx.
func Kernels() fs.FS { return kernels }

// Example is one built-in spec.
type Example struct {
	Name string
	// Description is the spec's first comment line.
	Description string
	YAML        []byte
}

// All returns the examples, sorted by name.
func All() []Example {
	entries, _ := files.ReadDir(".") // The root of an embed.FS always reads.
	var all []Example
	for _, entry := range entries {
		if e, ok := Find(strings.TrimSuffix(entry.Name(), ".yaml")); ok {
			all = append(all, e)
		}
	}
	slices.SortFunc(all, func(a, b Example) int { return strings.Compare(a.Name, b.Name) })
	return all
}

// Find returns the example with a name, in any letter case.
func Find(name string) (Example, bool) {
	name = strings.ToLower(name)
	data, err := files.ReadFile(name + ".yaml")
	if err != nil {
		return Example{}, false
	}
	first, _, _ := strings.Cut(string(data), "\n")
	return Example{Name: name, Description: strings.TrimSpace(strings.TrimPrefix(first, "#")), YAML: data}, true
}
