package cuda

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"github.com/hopsim/hopsim/internal/driver"
)

// Registry is what the code that nvcc generates tells the runtime before main: where the program's fatbins lie, and
// which host address stands for which kernel or variable. A forked process inherits it. The zero value is empty.
type Registry struct {
	mu      sync.Mutex
	symbols map[uint64]symbol
}

// symbol is a kernel or a variable.
type symbol struct {
	// fatbin is the address of its wrapper, which is also its handle.
	fatbin uint64
	name   string
	// managed is set if the symbol's host address is that of a pointer, which is to point to the variable.
	managed bool
}

// Clone gives the registry of a child that is forked now. It may be called while the parent is making a call.
func (r *Registry) Clone() *Registry {
	r.mu.Lock()
	defer r.mu.Unlock()
	return &Registry{symbols: maps.Clone(r.symbols)}
}

func (r *Registry) change(f func(symbols map[uint64]symbol)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.symbols == nil {
		r.symbols = map[uint64]symbol{}
	}
	f(r.symbols)
}

func (p *Process) registrationCalls() table {
	registrar := func(managed bool) func(fatbin, host, _, name uint64) error {
		return func(fatbin, host, _, nameAddress uint64) error {
			name, err := p.loadString(nameAddress, maxNameBytes)
			p.registry.change(func(symbols map[uint64]symbol) { symbols[host] = symbol{fatbin, name, managed} })
			return err
		}
	}
	return table{
		"__cudaRegisterFatBinary":                  func(wrapper uint64) { p.reply.Value = wrapper },
		"__cudaRegisterFatBinaryEnd":               succeed,
		"__cudaRegisterFunction __cudaRegisterVar": registrar(false),
		"__cudaRegisterManagedVar":                 registrar(true),
		"__cudaUnregisterFatBinary":                p.unregisterFatbin,
		"__cudaInitModule":                         p.initModule,
		// A kernel's host address serves as its handle.
		"__cudaGetKernel cudaGetKernel cudaGetFuncBySymbol cuKernelGetFunction cuLibraryGetModule": p.put64,
	}
}

func (p *Process) unregisterFatbin(fatbin uint64) {
	p.registry.change(func(symbols map[uint64]symbol) {
		maps.DeleteFunc(symbols, func(_ uint64, s symbol) bool { return s.fatbin == fatbin })
	})
	if p.gpu != nil {
		p.flushOutput()
		if p.modules[fatbin] != nil {
			p.unload(fatbin)
		}
	}
}

// initModule is called before the host first uses a __managed__ variable, and returns whether it may.
func (p *Process) initModule(fatbin uint64) error {
	if err := p.open(); err != nil {
		return err
	}
	_, err := p.registeredModule(fatbin)
	p.reply.Value = uint64(bit(err == nil))
	return err
}

// registeredModule loads a fatbin of the program's, the first time that it is needed.
func (p *Process) registeredModule(fatbin uint64) (*module, error) {
	if m := p.modules[fatbin]; m != nil {
		return m, nil
	}
	m, err := p.loadImage(p.program.Name(), fatbin)
	if err != nil {
		return nil, err
	}
	p.modules[fatbin] = m
	for _, host := range slices.Sorted(maps.Keys(p.registry.symbols)) {
		if s := p.registry.symbols[host]; s.fatbin == fatbin && s.managed {
			err = cmp.Or(err, p.manage(m, s.name, host))
		}
	}
	return m, err
}

// manage moves a __managed__ variable into the program, and points the program's pointer at it.
func (p *Process) manage(m *module, name string, pointer uint64) error {
	v, err := m.variable(name)
	if err != nil {
		return err
	}
	contents := make([]byte, v.Bytes)
	v.Read(contents, 0)
	// The mapping is never taken away, since the program may point into it after a reset and while it exits.
	if err := p.program.Map(v.Address, v.Bytes); err != nil {
		return err
	}
	v.Mirror(v.Address)
	return cmp.Or(p.writeHost(v.Address, contents), p.store(pointer, v.Address))
}

// symbol finds a __device__, __constant__ or __managed__ variable by the address that stands for it on the host.
func (p *Process) symbol(host uint64) (*driver.Allocation, error) {
	if a := p.find(host); a != nil && a.kind == managed && a.Address == host && p.memory[host] == nil {
		return a.Allocation, nil
	}
	s, known := p.registry.symbols[host]
	if !known {
		return nil, reject(invalidSymbol, "%#x is not a __device__ or __constant__ variable; pass the variable itself, not its name or its address", host)
	}
	m, err := p.registeredModule(s.fatbin)
	if err != nil {
		return nil, err
	}
	v, err := m.variable(s.name)
	if err != nil {
		return nil, reject(invalidSymbol, "%v", err)
	}
	return v, nil
}
