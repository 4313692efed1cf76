package spec

import (
	"github.com/hopsim/hopsim/sim/dtype"
	"github.com/hopsim/hopsim/smem"
)

// Spec is one workload. A key that was left out is zero or nil until a run fills in its default.
//
// The tags describe each key once, for reading, validating, writing and the schema.
type Spec struct {
	Kind     Kind    `json:"kind" required:"true" doc:"What to simulate."`
	GPU      string  `json:"gpu,omitempty" doc:"The name of a preset, or the path of a preset file."`
	ClockMHz float64 `json:"clock_mhz,omitempty" range:"100 10000" doc:"The SM clock in MHz, in place of the preset's clock under load."`
	Warmup   int     `json:"warmup" range:"0 16" doc:"Untimed launches before the timed one. They leave L2 warm."`

	// The built-in kinds.
	Tensor    *Tensor       `json:"tensor,omitempty" kinds:"built-in" required:"true" doc:"The input, in global memory."`
	Tile      []int         `json:"tile,omitempty" kinds:"built-in" len:"1 5" range:"1 1048576" doc:"The elements that a CTA moves at a time, outermost first. In a stencil, a tile of the output."`
	Method    Method        `json:"method,omitempty" kinds:"built-in" doc:"How a tile is moved."`
	Swizzle   *smem.Swizzle `json:"swizzle,omitempty" kinds:"built-in" doc:"The swizzle of the shared tile."`
	Pad       *int          `json:"pad,omitempty" kinds:"built-in" range:"0 4096" doc:"Elements added to each row of the shared tile."`
	Stages    int           `json:"stages,omitempty" kinds:"built-in" range:"1 64" doc:"Shared tiles in each CTA's pipeline."`
	Threads   int           `json:"threads,omitempty" kinds:"built-in" range:"1 1024" doc:"Threads in each CTA."`
	IndexType dtype.Type    `json:"index_type,omitempty" kinds:"built-in" values:"i32 i64" doc:"The type of the kernel's address arithmetic."`
	// CTAsPerSM makes the grid persistent, with that many CTAs for each SM; 0 launches one CTA per tile.
	CTAsPerSM *int `json:"ctas_per_sm,omitempty" kinds:"built-in" range:"0 32" doc:"CTAs for each SM in a persistent grid; 0 launches one CTA per tile."`
	// Vector is bytes per access in a copy, and elements per thread in a stencil.
	Vector       int          `json:"vector,omitempty" kinds:"copy broadcast stencil" range:"1 16" doc:"In a copy or broadcast, bytes per access. In a stencil, elements per thread along the innermost axis."`
	ThreadLayout ThreadLayout `json:"thread_layout,omitempty" kinds:"copy broadcast" doc:"How threads are spread over a tile's rows and vectors."`
	ExpectTx     *int         `json:"expect_tx,omitempty" kinds:"copy broadcast" range:"0 2147483647" doc:"The bytes announced to the barrier for each tile, in place of the right number."`

	// Broadcast.
	Cluster   Dims  `json:"cluster,omitempty" kinds:"broadcast ptx" len:"1 3" range:"1 16" doc:"CTAs in each cluster, as x, y, z."`
	Mask      *int  `json:"mask,omitempty" kinds:"broadcast" range:"0 65535" form:"%#b" doc:"The CTAs that receive each tile; bit 0 is rank 0."`
	Multicast *bool `json:"multicast,omitempty" kinds:"broadcast" doc:"Whether one load serves every receiver. If not, each loads for itself."`

	// Stencil. Window, Stride, Dilation and Padding have one entry for each of Axes.
	Axes     []int    `json:"axes,omitempty" kinds:"stencil" len:"1 5" range:"-5 4" doc:"The axes that the window slides along; 0 is the outermost."`
	Window   []int    `json:"window,omitempty" kinds:"stencil" len:"1 5" range:"1 4096" doc:"Taps along each of the axes."`
	Stride   []int    `json:"stride,omitempty" kinds:"stencil" len:"1 5" range:"1 4096" doc:"Input elements between outputs, along each of the axes."`
	Dilation []int    `json:"dilation,omitempty" kinds:"stencil" len:"1 5" range:"1 4096" doc:"Input elements between taps, along each of the axes."`
	Padding  *Padding `json:"padding,omitempty" kinds:"stencil" doc:"How far the window reaches outside the input."`
	Boundary Boundary `json:"boundary,omitempty" kinds:"stencil" doc:"What a tap outside the input reads."`
	Reduce   Reduce   `json:"reduce,omitempty" kinds:"stencil" doc:"How the taps are combined."`
	Weights  *Weights `json:"weights,omitempty" kinds:"stencil" doc:"A factor for each tap of a sum, nested like the window and not flipped."`

	// A compiled kernel. It takes Cluster too.
	PTX        string      `json:"ptx,omitempty" kinds:"ptx" required:"true" doc:"The PTX file."`
	Cubin      string      `json:"cubin,omitempty" kinds:"ptx" doc:"The machine code that goes with the PTX. It gives the registers, the stack and the cost of FMAs."`
	Entry      string      `json:"entry,omitempty" kinds:"ptx" doc:"The kernel's name, mangled or as in C++. It may be left out if the file has one kernel."`
	Grid       Dims        `json:"grid,omitempty" kinds:"ptx" required:"true" len:"1 3" range:"1 2147483647" doc:"CTAs, as x, y, z."`
	Block      Dims        `json:"block,omitempty" kinds:"ptx" required:"true" len:"1 3" range:"1 1024" doc:"Threads in each CTA, as x, y, z."`
	Shared     *int        `json:"shared,omitempty" kinds:"ptx" range:"0 232448" doc:"Bytes of dynamic shared memory for each CTA."`
	Registers  int         `json:"registers,omitempty" kinds:"ptx" range:"1 255" doc:"Registers for each thread, as ptxas -v reports them. They limit occupancy."`
	Stack      *int        `json:"stack,omitempty" kinds:"ptx" range:"0 524288" doc:"Bytes of stack for each thread, as ptxas -v reports them. What the kernel's local variables do not take is spills."`
	FMACycles  float64     `json:"fma_cycles,omitempty" kinds:"ptx" range:"1 3" doc:"The mean cycles of an f32 FMA, which follow from the registers that ptxas gives it. The default is the cubin's, or else the preset's."`
	Source     []string    `json:"source,omitempty" kinds:"ptx" doc:"Patterns for file names. Counters and findings are charged to the innermost inlined call in one of those files."`
	Buffers    []Buffer    `json:"buffers,omitempty" kinds:"ptx" doc:"The tensors in global memory, by name."`
	TensorMaps []TensorMap `json:"tensormaps,omitempty" kinds:"ptx" doc:"The tensor maps that the host encodes, by name."`
	Args       []Arg       `json:"args,omitempty" kinds:"ptx" doc:"One for each parameter: a buffer, a tensor map, a number, null, a typed value such as {f16: 1.5}, or a list of a struct's fields."`
	Variables  []Variable  `json:"variables,omitempty" kinds:"ptx" doc:"Values for __device__ and __constant__ variables, by name."`

	// How a run of any kind is judged.
	Expect []Expectation `json:"expect,omitempty" doc:"What buffers must hold after the run, by name."`
	Ignore []string      `json:"ignore,omitempty" doc:"Findings that do not fail the run, each as CODE, CODE@FILE or CODE@FILE:LINE."`

	// written is the text's tree and dir its folder, for Errorf and Path. Neither changes once it is read.
	written *node
	dir     string
}

// Expectation is what a buffer must hold after the run. An element may be off by ATol plus RTol times its expected value.
type Expectation struct {
	Buffer string  `form:"name"`
	File   string  `json:"file" required:"true" doc:"A .npy file with the right values, in any dtype."`
	RTol   float64 `json:"rtol,omitempty" range:"0 1000" doc:"By what share of its expected value an element may differ. The default is 0."`
	ATol   float64 `json:"atol,omitempty" range:"0 1000000000000000000" doc:"By how much more an element may differ. The default is 0."`
}

// Kind is a kind of workload.
type Kind string

// The kinds of workload.
const (
	Copy      Kind = "copy"
	Broadcast Kind = "broadcast"
	Transpose Kind = "transpose"
	Stencil   Kind = "stencil"
	PTX       Kind = "ptx"
)

// Method is how a built-in kernel moves a tile.
type Method string

// The methods.
const (
	TMA     Method = "tma"      // cp.async.bulk.tensor
	Bulk    Method = "bulk"     // cp.async.bulk
	CpAsync Method = "cp.async" // per-thread asynchronous copies
	LdSt    Method = "ldst"     // threads, through shared memory
	Direct  Method = "direct"   // threads, with no shared memory
)

// Tensor is a buffer in global memory.
type Tensor struct {
	DType   dtype.Type `json:"dtype,omitempty" required:"file values" default:"f32" doc:"The element type. The default is f32, or the file's."`
	Shape   []int64    `json:"shape,omitempty" required:"file values" len:"1 5" range:"1 1099511627776" doc:"Elements along each axis, outermost first."`
	Strides []int64    `json:"strides,omitempty" len:"1 5" range:"0 1099511627776" doc:"Elements between neighbours along each axis, outermost first."`
	Fill    Fill       `json:"fill,omitempty" doc:"What the tensor holds at the start."`
	// File names a .npy that holds the contents, in place of Fill.
	File string `json:"file,omitempty" doc:"A .npy file that holds the contents, in place of fill. It gives dtype and shape too."`
}

// Fill is what a tensor holds at the start.
type Fill string

// The fills.
const (
	FillRandom Fill = "random"
	FillZero   Fill = "zero"
	FillIndex  Fill = "index"
)

// ThreadLayout is a CuTe layout from a tile's (row, vector) to a thread. A spec may give [rows, columns] for a row-major one.
type ThreadLayout string

// Dims is x, y and z, of which the last may be left out. A spec may give a single number for x.
type Dims []int

// Padding is "same", "valid", or elements before and after each axis.
type Padding struct {
	// Valid means no padding. With neither Valid nor Explicit, it is "same".
	Valid    bool
	Explicit [][2]int
}

// Boundary is what a stencil reads outside its input.
type Boundary string

// The boundaries.
const (
	Zero  Boundary = "zero"
	Skip  Boundary = "skip"
	Clamp Boundary = "clamp"
	Wrap  Boundary = "wrap"
)

// Reduce is how a stencil combines its taps.
type Reduce string

// The reductions.
const (
	Sum Reduce = "sum"
	Max Reduce = "max"
	Avg Reduce = "avg"
)

// Weights holds one factor for each tap, in row-major order. A spec nests them like the window.
type Weights struct {
	Shape  []int
	Values []float64
}
