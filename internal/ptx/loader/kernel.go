package loader

import (
	"cmp"
	"fmt"

	"github.com/hopsim/hopsim/internal/ptx/executor"
	"github.com/hopsim/hopsim/internal/ptx/ir"
	"github.com/hopsim/hopsim/internal/ptx/link"
	"github.com/hopsim/hopsim/internal/ptx/lower"
	"github.com/hopsim/hopsim/internal/ptx/passes"
	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/sm90/gmem"
)

// workspaceBytes is the size of the memory that a cooperative launch gives grid.sync().
const workspaceBytes = 256

// Kernel is a compiled entry.
type Kernel struct {
	Entry *Entry
	// SpillBytes is the values of a thread that ptxas keeps in local memory.
	SpillBytes int
	// RecordsTime is set if what it writes may tell when it ran: by a clock, or by %gridid.
	RecordsTime bool
	// UsesGridSync is set if it reads the address of the workspace for grid.sync().
	UsesGridSync bool

	instance   *Instance
	linked     *link.Kernel
	options    lower.Options
	stackBytes *int
	compiled   *compiled
	// withoutSetmaxnreg is compiled for the first launch that gives no register count, if that makes a difference.
	withoutSetmaxnreg *compiled

	params, workspace *gmem.Buffer
	paramData         []byte
	placed            bool
}

// Kernel compiles an entry of the module, or gives the kernel that it compiled before. It allocates no device memory.
// Its error lists every instruction that is not implemented.
// StackBytes is each thread's stack in the machine code, or nil if that is unknown and spills are to be estimated.
func (i *Instance) Kernel(e *Entry, stackBytes *int) (*Kernel, error) {
	if e.module != i.module {
		return nil, fmt.Errorf("%s is not a kernel of %s", e.Name, i.module.name)
	}
	if k := i.kernels[e.function]; k != nil {
		return k, nil
	}
	k := &Kernel{Entry: e, instance: i, linked: e.linked(), options: lower.Options{Source: i.source, OwnFiles: i.OwnFiles}, stackBytes: stackBytes}
	// setmaxnreg divides up the registers that the launch bounds allow, so it needs some.
	bounded := cmp.Or(e.RequiredBlock, e.MaxBlock) != (sm90.Dim3{}) || e.MaxRegisters != 0
	c, err := k.compile(bounded)
	if err != nil {
		// A function that only other kernels point to must not keep this one from running.
		alone := i.module.linked().KernelAlone(e.function)
		if len(alone.Callees) == len(k.linked.Callees) {
			return nil, err
		}
		// Both lists begin with the kernel's own callees.
		k.options.LeftOut, k.options.LeftOutBecause = k.linked.Callees[len(alone.Callees):], err
		k.linked = alone
		c, err = k.compile(bounded)
	}
	if err != nil {
		return nil, err
	}
	k.compiled, k.SpillBytes = c, c.code.SpillBytes
	k.RecordsTime = c.code.RecordsClock || c.code.UsesConstant(ir.GridID)
	k.UsesGridSync = c.code.UsesConstant(ir.WorkspaceHigh) || c.code.UsesConstant(ir.WorkspaceLow)
	i.kernels[e.function] = k
	return k, nil
}

// compiled is a kernel's code, and the executor that has taken it over.
type compiled struct {
	code          *ir.Program
	program       *executor.Program
	setsRegisters bool
}

// compile takes the kernel from its syntax to an executor.
func (k *Kernel) compile(registersKnown bool) (*compiled, error) {
	if err := k.instance.module.checkDefined(k.linked.Variables); err != nil {
		return nil, err
	}
	options := k.options
	options.RegistersKnown = registersKnown
	code, err := lower.Kernel(k.linked, options)
	if err != nil {
		return nil, err
	}
	if k.stackBytes == nil {
		passes.Run(code, k.Entry.likelySpillWords())
	} else {
		if *k.stackBytes == 0 {
			passes.KeepLocalsInRegisters(code)
		}
		passes.Run(code, (*k.stackBytes-code.FrameBytes)/4)
	}
	return &compiled{code: code, program: executor.New(code, k.instance.preset), setsRegisters: code.Has(ir.SetRegisters)}, nil
}

// Bind gives a launch, which is valid until the next Bind. Only the first call allocates device memory: the parameters,
// then the variables that are new to the instance, then the workspace for grid.sync(). An error about the shape of the
// launch is a *launchrule.Error.
func (k *Kernel) Bind(c Config) (sm90.Launch, error) {
	launch, shared, err := k.Entry.shape(k.linked, c)
	if err != nil {
		return sm90.Launch{}, err
	}
	kernel, err := k.compiledFor(c)
	if err != nil {
		return sm90.Launch{}, err
	}
	if err := k.place(); err != nil {
		return sm90.Launch{}, err
	}
	for i, arg := range c.Args {
		copy(k.paramData[k.linked.Params.Offsets[i]:], arg)
	}
	k.params.Write(0, k.paramData)
	b := executor.Binding{
		Grid: launch.Grid, Block: launch.Block, Cluster: launch.Cluster, ExplicitCluster: c.Cluster != sm90.Dim3{},
		SharedBytes: launch.SharedBytes, DynamicSharedBytes: c.DynamicSharedBytes, ScratchAddress: shared.ScratchAddress,
		ClockOffset: c.ClockOffset, GridID: cmp.Or(c.GridID, 1), FMACycles: cmp.Or(c.FMACycles, k.instance.preset.FMACycles),
		Params: k.params, ParamData: k.paramData, Variables: k.instance.buffers,
	}
	if k.workspace != nil {
		b.WorkspaceAddress = k.workspace.Address
		// A launch that was stopped may have left the barrier half full.
		k.workspace.Write(0, make([]byte, workspaceBytes))
	}
	kernel.program.Bind(b)
	launch.Program, launch.InertProducts, launch.NamedBarriers = kernel.program, kernel.code.InertMMA, kernel.code.NamedBarriers
	return launch, nil
}

func (k *Kernel) compiledFor(c Config) (_ *compiled, err error) {
	if c.Registers != 0 || !k.compiled.setsRegisters {
		return k.compiled, nil
	}
	if k.withoutSetmaxnreg == nil {
		k.withoutSetmaxnreg, err = k.compile(false)
	}
	return k.withoutSetmaxnreg, err
}

// place allocates the device memory that the kernel still lacks.
func (k *Kernel) place() (err error) {
	if k.placed {
		return nil
	}
	if k.params == nil {
		k.params, err = k.instance.allocate("the parameters", k.linked.Params.Bytes)
		if err != nil {
			return err
		}
		k.paramData = make([]byte, k.linked.Params.Bytes)
	}
	err = k.instance.place(k.linked.Variables)
	if err == nil && k.UsesGridSync {
		k.workspace, err = k.instance.allocate("the grid's barrier", workspaceBytes)
	}
	k.placed = err == nil
	return err
}
