package cuda

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"strings"

	"github.com/hopsim/hopsim/internal/cubin"
	"github.com/hopsim/hopsim/internal/driver"
	"github.com/hopsim/hopsim/internal/ptx/loader"
)

// module is a CUmodule, a CUlibrary or a registered fatbin. It has several parts if it was compiled with -rdc.
type module struct {
	parts []*driver.Module
	// handles has those of its kernels that have been looked up, by name.
	handles map[string]uint64
}

func (m *module) kernel(name string) *driver.Kernel {
	for _, part := range m.parts {
		for _, e := range part.Parsed.Entries() {
			if e.Name == name {
				return part.Kernel(e)
			}
		}
	}
	return nil
}

func (m *module) variable(name string) (v *driver.Allocation, err error) {
	for _, part := range m.parts {
		v, err = part.Variable(name)
		if err == nil {
			break
		}
	}
	return v, err
}

func (p *Process) moduleCalls() table {
	return table{
		"cuModuleLoadData cuModuleLoadDataEx cuModuleLoadFatBinary cuLibraryLoadData cudaLibraryLoadData": func(out, image uint64) error {
			m, err := p.loadImage(p.program.Name(), image)
			return p.addModule(out, m, err)
		},
		"cuModuleLoad cuLibraryLoadFromFile cudaLibraryLoadFromFile": func(out, name uint64) error {
			m, err := p.loadFile(name)
			return p.addModule(out, m, err)
		},
		"cuModuleUnload cuLibraryUnload cudaLibraryUnload": func(handle uint64) error {
			if p.modules[handle] == nil {
				return invalidHandle
			}
			p.unload(handle)
			return nil
		},
		"cuModuleGetFunction cuLibraryGetKernel cudaLibraryGetKernel":  p.getFunction,
		"cuModuleGetGlobal_v2 cuLibraryGetGlobal cudaLibraryGetGlobal": p.getGlobal,
		"cudaGetSymbolAddress": func(out, host uint64) error {
			v, err := p.symbol(host)
			if err != nil {
				return err
			}
			return p.put64(out, v.Address)
		},
		"cudaGetSymbolSize": func(out, host uint64) error {
			v, err := p.symbol(host)
			if err != nil {
				return err
			}
			return p.put64(out, uint64(v.Bytes))
		},
	}
}

func (p *Process) addModule(out uint64, m *module, err error) error {
	if err != nil {
		return err
	}
	handle := p.newHandle()
	p.modules[handle] = m
	return p.put64(out, handle)
}

func (p *Process) unload(handle uint64) {
	m := p.modules[handle]
	for _, part := range m.parts {
		part.Unload()
	}
	maps.DeleteFunc(p.functions, func(_ uint64, f *function) bool { return f.module == m })
	delete(p.modules, handle)
}

// fatbinWrapper is __fatBinC_Wrapper_t.
type fatbinWrapper struct {
	Magic, Version uint32
	Fatbin         uint64
	// Unlinked points to a list of fatbins that ends with null, in a wrapper of linkedVersion.
	Unlinked uint64
}

const wrapperMagic, linkedVersion = 0x466243b1, 2

// loadImage loads what lies at an address of the program: PTX text, a fatbin, or the wrapper of one.
func (p *Process) loadImage(name string, address uint64) (*module, error) {
	var wrapper fatbinWrapper
	if err := p.load(address, &wrapper); err != nil {
		return nil, err
	}
	if wrapper.Magic == wrapperMagic {
		address = wrapper.Fatbin
	}
	image, err := p.readImage(address)
	if err != nil {
		return nil, err
	}
	if wrapper.Magic != wrapperMagic || wrapper.Version != linkedVersion {
		return p.loadCode(name, image)
	}
	// The linked fatbin has the machine code, and only those that went into it have PTX.
	linked, err := cubin.Unpack(image)
	if err != nil {
		return nil, err
	}
	var parts []cubin.Code
	for list := wrapper.Unlinked; ; list += 8 {
		if err := p.load(list, &address); err != nil || address == 0 {
			break
		}
		image, err := p.readImage(address)
		if err != nil {
			return nil, err
		}
		if code, err := cubin.Unpack(image); err == nil && code.PTX != nil {
			parts = append(parts, cubin.Code{PTX: code.PTX, Cubin: linked.Cubin})
		}
	}
	if parts == nil {
		parts = append(parts, linked)
	}
	return p.newModule(name, parts...)
}

// readImage reads a whole fatbin or text, or enough of a cubin to tell that it is one.
func (p *Process) readImage(address uint64) ([]byte, error) {
	image := make([]byte, cubin.HeaderBytes)
	if err := p.readHost(image, address); err != nil || cubin.Is(image) {
		return image, err
	}
	if size, isFatbin := cubin.FatbinBytes(image); isFatbin {
		image = make([]byte, size)
		return image, p.readHost(image, address)
	}
	text, err := p.loadString(address, loader.MaxBytes)
	return []byte(text), err
}

func (p *Process) loadFile(nameAddress uint64) (*module, error) {
	name, err := p.loadString(nameAddress, maxNameBytes)
	if err != nil {
		return nil, err
	}
	image, err := driver.ReadFile(p.program.Path(name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fileNotFound
	}
	if err != nil {
		return nil, err
	}
	return p.loadCode(strings.TrimSuffix(filepath.Base(name), filepath.Ext(name)), image)
}

func (p *Process) loadCode(name string, image []byte) (*module, error) {
	if cubin.Is(image) {
		return nil, fmt.Errorf("%s was given a cubin, and hopsim runs PTX. Load PTX or a fatbin that holds some: nvcc -ptx, nvcc -fatbin, or nvrtcGetPTX", p.calledAs())
	}
	if _, isFatbin := cubin.FatbinBytes(image); !isFatbin {
		return p.newModule(name, cubin.Code{PTX: image})
	}
	code, err := cubin.Unpack(image)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return p.newModule(name, code)
}

func (p *Process) newModule(name string, parts ...cubin.Code) (*module, error) {
	m := &module{handles: map[string]uint64{}}
	for _, part := range parts {
		if part.PTX == nil {
			return nil, fmt.Errorf("%s holds no PTX that Hopper can run, only %s. Build it again with -arch=sm_90a, "+
				"or add -gencode arch=compute_90a,code=compute_90a", name, cmp.Or(strings.Join(part.Targets, ", "), "an empty fatbin"))
		}
		code := driver.Code{Name: name + ".ptx", PTX: part.PTX, Digest: sha256.Sum256(part.PTX), Source: p.sourceText, OwnFiles: p.OwnFiles}
		var err error
		code.Parsed, err = loader.Parse(code.Name, part.PTX)
		if err == nil && part.Cubin != nil {
			code.Resources, err = cubin.Read(part.Cubin)
		}
		if err != nil {
			return nil, err
		}
		m.parts = append(m.parts, p.device.Load(code))
	}
	return m, nil
}

// sourceText gives a file that line tables name, or nil.
func (p *Process) sourceText(file string) []byte {
	text, _ := driver.ReadFile(p.program.Path(file)) // A report can do without the text of its lines.
	return text
}

func (p *Process) getFunction(out, handle, nameAddress uint64) error {
	m, name, err := p.lookUp(handle, nameAddress)
	if err != nil {
		return err
	}
	if m.handles[name] == 0 {
		k := m.kernel(name)
		if k == nil {
			return reject(notFound, "the module has no kernel %s; a C++ name is mangled unless it is extern \"C\"", name)
		}
		m.handles[name] = p.newHandle()
		p.functions[m.handles[name]] = newFunction(m, k)
	}
	return p.put64(out, m.handles[name])
}

func (p *Process) getGlobal(address, bytes, handle, nameAddress uint64) error {
	m, name, err := p.lookUp(handle, nameAddress)
	if err != nil {
		return err
	}
	v, err := m.variable(name)
	if err != nil {
		return reject(notFound, "%v", err)
	}
	p.putOptional(address, v.Address, 8)
	p.putOptional(bytes, uint64(v.Bytes), 8)
	return nil
}

func (p *Process) lookUp(handle, nameAddress uint64) (*module, string, error) {
	if p.modules[handle] == nil {
		return nil, "", invalidHandle
	}
	name, err := p.loadString(nameAddress, maxNameBytes)
	return p.modules[handle], name, err
}
