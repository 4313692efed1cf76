package loader

import (
	"sync"

	"github.com/hopsim/hopsim/internal/ptx/link"
	"github.com/hopsim/hopsim/internal/ptx/syntax"
	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90"
)

// Entry is a kernel.
type Entry struct {
	// Name is spelled as in the PTX, so it may be mangled.
	Name   string
	Params []Param
	// RequiredBlock, MaxBlock and RequiredCluster come from .reqntid, .maxntid and .reqnctapercluster.
	// Each is zero without its directive.
	RequiredBlock, MaxBlock, RequiredCluster sm90.Dim3
	// ExplicitCluster is set if the kernel must be launched with a cluster shape.
	ExplicitCluster bool
	// MaxClusterRank and MaxRegisters come from .maxclusterrank and .maxnreg, or are zero.
	MaxClusterRank, MaxRegisters int
	// Source is the file and line of its definition. It is zero without line tables.
	Source sim.Frame

	module   *Module
	function *syntax.Function
	linked   func() *link.Kernel
	needs    func() needs
}

// Param is a kernel's parameter.
type Param struct {
	// Type is a PTX type without its dot. A struct or a tensor map passed by value is an Array of b8.
	Name, Type string
	// Offset is its place among the bytes of all the parameters.
	Offset, Bytes, Align int
	// Pointer is set by the .ptr attribute, which not every compiler gives.
	Array, Pointer bool
}

func newEntry(m *Module, f *syntax.Function) *Entry {
	e := &Entry{
		Name:            f.Name,
		RequiredBlock:   directiveShape(f.Directives["reqntid"]),
		MaxBlock:        directiveShape(f.Directives["maxntid"]),
		RequiredCluster: directiveShape(f.Directives["reqnctapercluster"]),
		MaxClusterRank:  directiveShape(f.Directives["maxclusterrank"])[0],
		MaxRegisters:    directiveShape(f.Directives["maxnreg"])[0],
		Source:          f.Source,
		module:          m,
		linked:          sync.OnceValue(func() *link.Kernel { return m.linked().Kernel(f) }),
		function:        f,
	}
	e.needs = sync.OnceValue(e.findNeeds)
	_, e.ExplicitCluster = f.Directives["explicitcluster"]
	offsets := link.LayOutParams(f).Offsets
	for i, v := range f.Params {
		e.Params = append(e.Params, Param{
			Name: v.Name, Type: v.Type, Offset: int(offsets[i]), Bytes: int(v.Bytes), Align: v.Align, Array: v.Array, Pointer: v.Pointer,
		})
	}
	return e
}

// Signature returns the kernel's C++ declaration, or its name if that is not mangled.
func (e *Entry) Signature() string { return link.Signature(e.Name) }

// DemangledName is Signature without the result type and the parameter list: ops::scale<float, 4>.
func (e *Entry) DemangledName() string { return link.FunctionName(e.Name) }

// StaticSharedBytes is the size of the shared variables that the kernel can reach, with the padding between them.
func (e *Entry) StaticSharedBytes() int { return int(e.linked().Shared.StaticBytes) }

func directiveShape(numbers []int) sm90.Dim3 {
	if len(numbers) == 0 {
		return sm90.Dim3{}
	}
	n := sm90.Dim3{1, 1, 1}
	copy(n[:], numbers)
	return n
}
