package cuda

import (
	"errors"
	"strings"

	"github.com/hopsim/hopsim/internal/cubin"
	"github.com/hopsim/hopsim/internal/ptx/loader"
)

// These calls are hopsim's own, for the Python of package pydriver. No other program may rely on them.

func (p *Process) pythonHostCalls() table {
	withText := func(use func(text string)) func(address uint64) error {
		return func(address uint64) error {
			text, err := p.loadString(address, maxNameBytes)
			if err == nil {
				use(text)
			}
			return err
		}
	}
	return table{
		"hopsimNote":   withText(func(text string) { p.observer.Note(text) }),
		"hopsimRefuse": withText(func(text string) { p.observer.Failed(errors.New(text)) }),
		// hopsimResetError ends a sticky error, and keeps all memory.
		"hopsimResetError": func() {
			if p.gpu != nil {
				p.fault, p.sticky = success, false
			}
		},
	}
}

func (p *Process) pythonDeviceCalls() table {
	return table{
		"hopsimFlushL2": func() { p.device.FlushL2() },
		// hopsimKernelError gives the error of a kernel that has failed, and orders nothing.
		"hopsimKernelError": p.kernelError,
		"hopsimMirror":      p.mirror,
		"hopsimMoveMirror":  p.moveMirror,
		"hopsimModuleLoad":  p.loadWithCubin,
		"hopsimNameParameters": func(handle, list uint64) error {
			return p.withFunction(handle, func(f *function) error {
				names, err := p.loadString(list, maxNameBytes)
				f.ParamNames = strings.Split(names, ",")
				return err
			})
		},
	}
}

// mirror allocates device memory whose contents are the program's at another address, such as a CPU tensor's.
func (p *Process) mirror(out, host, bytes uint64) error {
	a, err := p.allocate(mirrored, bytes)
	if err != nil {
		return err
	}
	a.Mirror(host)
	return p.put64(out, a.Address)
}

// moveMirror gives a mirror other memory of the same size. With none, it counts as freed until it is given some.
func (p *Process) moveMirror(address, host uint64) error {
	a := p.memory[address]
	switch {
	case a == nil || a.kind != mirrored:
		return invalidValue
	case host == 0:
		p.device.Suspend(a.Allocation)
		return nil
	case p.device.Resume(a.Allocation) != nil:
		p.release(a)
		return invalidValue
	}
	a.Mirror(host)
	return nil
}

// loadWithCubin is cuModuleLoadData for PTX, with a name for messages and the machine code that was made from it.
func (p *Process) loadWithCubin(out, nameAddress, ptxAddress, cubinAddress, cubinBytes uint64) error {
	name, err := p.loadString(nameAddress, maxNameBytes)
	if err != nil {
		return err
	}
	ptx, err := p.loadString(ptxAddress, loader.MaxBytes)
	if err != nil {
		return err
	}
	code := cubin.Code{PTX: []byte(ptx)}
	if cubinBytes > 0 {
		code.Cubin = make([]byte, min(cubinBytes, cubin.MaxBytes))
		if err := p.readHost(code.Cubin, cubinAddress); err != nil {
			return err
		}
	}
	m, err := p.newModule(strings.TrimSuffix(name, ".ptx"), code)
	return p.addModule(out, m, err)
}
