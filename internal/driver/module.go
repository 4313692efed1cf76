package driver

import (
	"cmp"
	"crypto/sha256"

	"github.com/hopsim/hopsim/internal/cubin"
	"github.com/hopsim/hopsim/internal/ptx/loader"
	"github.com/hopsim/hopsim/sm90"
	"github.com/hopsim/hopsim/sm90/gmem"
)

// Code is a module before it is loaded.
type Code struct {
	Parsed *loader.Module
	// Name, PTX and Digest are what was parsed and its SHA-256, for a caller that will save it.
	Name   string
	PTX    []byte
	Digest [sha256.Size]byte
	// Resources is from the machine code, by kernel, if there is any.
	Resources map[string]cubin.Resources
	// Source, if set, gives the text of a file that the line tables name, or nil.
	Source func(file string) []byte
	// OwnFiles has patterns for the files to which counters and findings are to be charged.
	OwnFiles []string
}

// Module is code on a device. Its variables last until it is unloaded.
type Module struct {
	Code
	device   *Device
	instance *loader.Instance
	kernels  map[*loader.Entry]*Kernel
	// owned holds its variables, and the parameters of its kernels.
	owned []*Allocation
}

// Load puts code on the device. Nothing is compiled or allocated until it is needed.
func (d *Device) Load(code Code) *Module {
	m := &Module{Code: code, device: d, kernels: map[*loader.Entry]*Kernel{}}
	m.instance = code.Parsed.Instantiate(d.Preset, m.allocate, code.Source)
	m.instance.OwnFiles = code.OwnFiles
	return m
}

func (m *Module) allocate(name string, bytes int64) (*gmem.Buffer, error) {
	a, err := m.device.Alloc(name, bytes, nil)
	if err != nil {
		return nil, err
	}
	m.owned = append(m.owned, a)
	return a.Buffer, nil
}

// Unload frees the module's memory. Its kernels must not be launched again.
func (m *Module) Unload() {
	for _, a := range m.owned {
		m.device.Free(a)
	}
}

// Allocations lists the memory that the module has so far.
func (m *Module) Allocations() []*Allocation { return m.owned }

// Variable gives the memory of a __device__ or __constant__ variable, by its name in the PTX.
func (m *Module) Variable(ptxName string) (*Allocation, error) {
	b, err := m.instance.Variable(ptxName)
	return m.device.allocations[b], err
}

// Adopt makes an allocation, with the contents that it has, the memory of a variable that has none yet.
func (m *Module) Adopt(ptxName string, a *Allocation) error {
	return m.instance.Adopt(ptxName, a.Buffer)
}

// Kernel is an entry of a loaded module. It is compiled for its first launch, and never again.
type Kernel struct {
	Module *Module
	Entry  *loader.Entry
	// Name is as the source has it, with namespaces and template arguments.
	Name string
	// Machine is zero if the module has no machine code.
	Machine cubin.Resources
	// StackBytes is that of the machine code, or nil if it is unknown. It can be set until the first launch.
	StackBytes *int
	// SpillBytes is known after that.
	SpillBytes int
	// ParamNames has a name for each parameter. If it is nil at the first Device.Launch, they are sought in the source.
	ParamNames []string
}

// Kernel gives the kernel for an entry of the module.
func (m *Module) Kernel(e *loader.Entry) *Kernel {
	if m.kernels[e] == nil {
		k := &Kernel{Module: m, Entry: e, Name: e.DemangledName(), Machine: m.Resources[e.Name]}
		if k.Machine.Registers != 0 {
			k.StackBytes = &k.Machine.StackBytes
		}
		m.kernels[e] = k
	}
	return m.kernels[e]
}

// Registers is what each thread takes: what the machine code says, or else an estimate for a block of this shape.
func (k *Kernel) Registers(block sm90.Dim3) int {
	if k.Machine.Registers != 0 {
		return k.Machine.Registers
	}
	return k.Entry.LikelyRegisters(block[:]...)
}

// Bind gives a launch for Device.Run, which is valid until the kernel's next. If the launch breaks a rule,
// the error is a *launchrule.Error.
func (k *Kernel) Bind(c loader.Config) (sm90.Launch, error) {
	_, launch, err := k.bind(c)
	return launch, err
}

func (k *Kernel) bind(c loader.Config) (*loader.Kernel, sm90.Launch, error) {
	if err := k.Entry.Check(c); err != nil {
		return nil, sm90.Launch{}, err
	}
	compiled, err := k.Module.instance.Kernel(k.Entry, k.StackBytes)
	if err != nil {
		return nil, sm90.Launch{}, err
	}
	k.SpillBytes = compiled.SpillBytes
	c.FMACycles = cmp.Or(c.FMACycles, k.Machine.FMACycles)
	launch, err := compiled.Bind(c)
	return compiled, launch, err
}
