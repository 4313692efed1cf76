package loader

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/hopsim/hopsim/internal/ptx/link"
	"github.com/hopsim/hopsim/internal/ptx/syntax"
	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/sm90/gmem"
)

// Allocate gives zeroed device memory. The name is what findings call it.
type Allocate func(name string, bytes int64) (*gmem.Buffer, error)

// Instance is a module on one device. It and its kernels are for one goroutine at a time.
type Instance struct {
	// OwnFiles is as in lower.Options. It can be set until a kernel is compiled.
	OwnFiles []string

	module   *Module
	preset   *sm90.Preset
	allocate Allocate
	source   func(file string) []byte

	buffers     map[*syntax.Variable]*gmem.Buffer
	initialised map[*syntax.Variable]bool
	kernels     map[*syntax.Function]*Kernel
}

// Instantiate puts the module on a device, and allocates nothing yet. Source may be nil; otherwise it gives the text
// of a file that the line tables name, or nil.
func (m *Module) Instantiate(p *sm90.Preset, allocate Allocate, source func(file string) []byte) *Instance {
	return &Instance{
		module: m, preset: p, allocate: allocate, source: source,
		buffers: map[*syntax.Variable]*gmem.Buffer{}, initialised: map[*syntax.Variable]bool{}, kernels: map[*syntax.Function]*Kernel{},
	}
}

// Variable gives the memory of a .global or .const variable, by its name in the PTX. A variable is allocated and
// initialised when the host or a kernel first uses it. It then persists, and all kernels of the instance share it.
func (i *Instance) Variable(ptxName string) (*gmem.Buffer, error) {
	variables := i.module.tree.Variables
	index := slices.IndexFunc(variables, func(v *syntax.Variable) bool { return v.Name == ptxName && onDevice(v) })
	if index < 0 {
		return nil, fmt.Errorf("%s has no .global or .const variable %s", i.module.name, ptxName)
	}
	v := variables[index]
	if !i.initialised[v] {
		if err := i.place(link.VariablesFrom(v)); err != nil {
			return nil, err
		}
	}
	return i.buffers[v], nil
}

// onDevice reports whether a variable has a buffer. Constants live in global memory too.
func onDevice(v *syntax.Variable) bool { return v.Space == "global" || v.Space == "const" }

// checkDefined refuses the variables that another module would have to provide.
func (m *Module) checkDefined(variables []*syntax.Variable) error {
	for _, v := range variables {
		if onDevice(v) && v.Extern {
			return fmt.Errorf("%s:%d: %s is defined in another module; hopsim does not link", m.name, v.Line, link.VariableName(v.Name))
		}
	}
	return nil
}

// place allocates and initialises those of the variables that are new. The list must hold all that they point to.
func (i *Instance) place(variables []*syntax.Variable) error {
	if err := i.module.checkDefined(variables); err != nil {
		return err
	}
	for _, v := range variables {
		if onDevice(v) && i.buffers[v] == nil {
			b, err := i.allocate(link.VariableName(v.Name), v.Bytes)
			if err != nil {
				return err
			}
			i.buffers[v] = b
		}
	}
	for _, v := range variables {
		if onDevice(v) && !i.initialised[v] {
			i.initialise(v)
		}
	}
	return nil
}

func (i *Instance) initialise(v *syntax.Variable) {
	b := i.buffers[v]
	b.Write(0, v.Init)
	for _, r := range v.Relocations {
		var address uint64
		if r.Function != nil {
			address = i.module.linked().FunctionAddress(r.Function)
		} else if target := i.buffers[r.Variable]; target != nil {
			address = target.Address
		}
		b.Write(r.Offset, binary.LittleEndian.AppendUint64(nil, (address+uint64(r.Addend))>>r.Shift)[:r.Bytes])
	}
	i.initialised[v] = true
}
