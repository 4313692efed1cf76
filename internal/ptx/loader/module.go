package loader

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/hopsim/hopsim/internal/ptx/legal"
	"github.com/hopsim/hopsim/internal/ptx/link"
	"github.com/hopsim/hopsim/internal/ptx/syntax"
)

// MaxBytes is the size of the largest file that Parse takes.
const MaxBytes = syntax.MaxBytes

// Module is a parsed PTX file. Several goroutines may use one at once.
type Module struct {
	name    string
	tree    *syntax.Module
	entries []*Entry
	linked  func() *link.Module
}

// Parse reads PTX for sm_90, sm_90a or an older target, with 64-bit addresses. Messages call the file name.
func Parse(name string, src []byte) (*Module, error) {
	tree, err := syntax.Parse(name, src)
	if err != nil {
		return nil, err
	}
	if target := legal.TargetOf(tree.Targets); target > legal.SM90a {
		return nil, fmt.Errorf("%s: the target %s is Blackwell or later, and hopsim models Hopper: compile for sm_90 or sm_90a", name, strings.Join(tree.Targets, ", "))
	}
	if tree.AddressBits != 64 {
		return nil, fmt.Errorf("%s: %d-bit addressing is not modelled: the module needs .address_size 64", name, tree.AddressBits)
	}
	m := &Module{name: name, tree: tree, linked: sync.OnceValue(func() *link.Module { return link.NewModule(name, tree) })}
	for _, f := range tree.Functions {
		if f.Entry && f.Defined {
			m.entries = append(m.entries, newEntry(m, f))
		}
	}
	return m, nil
}

// Architecture is that of the module's target: 90 for sm_90a.
func (m *Module) Architecture() int { return min(int(legal.TargetOf(m.tree.Targets)), 90) }

// Entries returns the kernels that the module defines, in order.
func (m *Module) Entries() []*Entry { return slices.Clone(m.entries) }

// Entry finds a kernel by its name in the PTX, or by its C++ name if only one has it: scale, ops::scale or
// scale<float, 4>. The name may be empty if the module has one kernel.
func (m *Module) Entry(name string) (*Entry, error) {
	entries := m.entries
	var matches []*Entry
	for _, e := range entries {
		if e.Name == name {
			return e, nil
		}
	}
	for _, e := range entries {
		if name == "" || link.AnswersTo(e.Name, name) {
			matches = append(matches, e)
		}
	}
	switch {
	case len(matches) == 1:
		return matches[0], nil
	case len(entries) == 0:
		return nil, fmt.Errorf("%s defines no .entry: a kernel is __global__, and a template needs an instantiation", m.name)
	case len(matches) == 0:
		return nil, fmt.Errorf("%s has no entry %q; it has:%s", m.name, name, listEntries(entries))
	case name == "":
		return nil, fmt.Errorf("%s has %d entries; name one of:%s", m.name, len(entries), listEntries(entries))
	}
	return nil, fmt.Errorf("%s has %d entries called %s; name one of:%s", m.name, len(matches), name, listEntries(matches))
}

func listEntries(entries []*Entry) string {
	var b strings.Builder
	for _, e := range entries {
		b.WriteString("\n  " + e.Name)
		if signature := e.Signature(); signature != e.Name {
			fmt.Fprintf(&b, "  %.200s", signature)
		}
	}
	return b.String()
}
