package ptx

import (
	"github.com/hopsim/hopsim/internal/ptx/link"
	"github.com/hopsim/hopsim/internal/ptx/loader"
	"github.com/hopsim/hopsim/sim/dtype"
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

	module *Module
	parsed *loader.Entry
}

// Param is a kernel's parameter.
type Param struct {
	// Type is a PTX type without its dot. A struct or a tensor map passed by value is an Array of b8.
	Name, Type   string
	Bytes, Align int
	// Pointer is set by the .ptr attribute, which not every compiler gives.
	Array, Pointer bool
}

// String gives the declaration without .param: ".b8 k_param_0[128]".
func (p Param) String() string {
	return loader.Param{Name: p.Name, Type: p.Type, Bytes: p.Bytes, Array: p.Array}.String()
}

// ParamUse is what a kernel's text suggests about a parameter.
type ParamUse struct {
	// Pointer is set if it serves as an address. Guessed is set if only the flow of values says so.
	Pointer, Guessed bool
	// Read and Written say how the memory that it points to is used.
	Read, Written bool
	// Type is that of the elements pointed to, or of a floating-point parameter. It is 0 if unknown.
	Type dtype.Type
	// TensorRank is the rank of the tensor map that it is or points to, or 0. Im2col gives that map's kind.
	TensorRank int
	Im2col     bool
}

func newEntry(m *Module, parsed *loader.Entry) *Entry {
	e := &Entry{
		Name: parsed.Name, RequiredBlock: parsed.RequiredBlock, MaxBlock: parsed.MaxBlock, RequiredCluster: parsed.RequiredCluster,
		ExplicitCluster: parsed.ExplicitCluster, MaxClusterRank: parsed.MaxClusterRank, MaxRegisters: parsed.MaxRegisters,
		module: m, parsed: parsed,
	}
	for _, p := range parsed.Params {
		e.Params = append(e.Params, Param{Name: p.Name, Type: p.Type, Bytes: p.Bytes, Align: p.Align, Array: p.Array, Pointer: p.Pointer})
	}
	return e
}

// current gives the loader's entry, with the name and the launch bounds that the caller may have changed.
func (e *Entry) current() *loader.Entry {
	c := *e.parsed
	c.Name, c.RequiredBlock, c.MaxBlock, c.MaxRegisters = e.Name, e.RequiredBlock, e.MaxBlock, e.MaxRegisters
	return &c
}

// Signature returns the kernel's C++ declaration, or its name if that is not mangled.
func (e *Entry) Signature() string { return link.Signature(e.Name) }

// UsesDynamicShared reports whether the kernel's own body names an extern __shared__ array.
func (e *Entry) UsesDynamicShared() (uses bool) { return e.parsed.UsesDynamicShared() }

// ParamUses returns a ParamUse for each parameter. It does not look inside the functions that the kernel calls.
func (e *Entry) ParamUses() []ParamUse {
	uses := make([]ParamUse, len(e.parsed.Params))
	for i, use := range e.current().ParamUses() {
		uses[i] = ParamUse(use)
	}
	return uses
}

// LikelyRegisters estimates the registers per thread that ptxas would report, from the values that are live at once.
// A kernel with setmaxnreg starts with all that its launch bounds allow, for its warps to divide among themselves.
func (e *Entry) LikelyRegisters(block ...int) int { return e.current().LikelyRegisters(block...) }
