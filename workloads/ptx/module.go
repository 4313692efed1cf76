package ptx

import (
	"github.com/hopsim/hopsim/internal/argument"
	"github.com/hopsim/hopsim/internal/ptx/loader"
)

// MaxBytes is the size of the largest file that Parse takes.
const MaxBytes = loader.MaxBytes

// Module is a parsed PTX file.
type Module struct {
	parsed *loader.Module
}

// Parse reads PTX for sm_90, sm_90a or an older target, with 64-bit addresses. Messages call the file name.
func Parse(name string, src []byte) (*Module, error) {
	parsed, err := loader.Parse(name, src)
	if err != nil {
		return nil, err
	}
	return &Module{parsed}, nil
}

// Entries returns the kernels that the module defines, in order.
func (m *Module) Entries() []*Entry {
	var entries []*Entry
	for _, e := range m.parsed.Entries() {
		entries = append(entries, newEntry(m, e))
	}
	return entries
}

// Entry finds a kernel by its name in the PTX, or by its C++ name if only one has it: scale, ops::scale or
// scale<float, 4>. The name may be empty if the module has one kernel.
func (m *Module) Entry(name string) (*Entry, error) {
	if m == nil || m.parsed == nil {
		return nil, argument.Missing("module")
	}
	e, err := m.parsed.Entry(name)
	if err != nil {
		return nil, err
	}
	return newEntry(m, e), nil
}
