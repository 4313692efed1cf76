// Package cuda answers a program's calls to the CUDA runtime and driver APIs with a simulated GPU. It is not for users.
//
// It knows the calls' arguments as machine words, and reads and writes what they point to in the program's memory.
// Names, numbers and layouts are those of cuda_runtime_api.h and cuda.h in CUDA 12.9 and 13.2, on 64-bit Linux.
package cuda

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/hopsim/hopsim/internal/driver"
	"github.com/hopsim/hopsim/internal/hostmemory"
	"github.com/hopsim/hopsim/sim"
	"github.com/hopsim/hopsim/sm90"
)

// Program is the process that makes the calls. It waits in one while its methods are used.
type Program interface {
	driver.Host
	// ReadEach is Read for several places at once.
	ReadEach(dsts [][]byte, addresses []uint64) error
	Write(address uint64, src []byte) error
	// Put stores the low bytes of a value, at the latest when the call returns. A bad address crashes the program.
	Put(address, value uint64, bytes int)
	// Map gives the program zeroed memory at an address of the device, in place of any that is there, and Unmap takes it away.
	Map(address uint64, bytes int64) error
	Unmap(address uint64, bytes int64)
	// NewString gives the address of a lasting copy of some text.
	NewString(text string) uint64
	// Print writes to the program's standard output.
	Print(text string)
	// Function gives the address of the function at an index of DriverFunctions.
	Function(index int) uint64
	// Path gives the name by which hopsim can open a file that the program names.
	Path(name string) string
	// Name is the program's, without its folder.
	Name() string
}

// Observer is told what a process does. Several processes may share one.
type Observer interface {
	// Hazards says how closely work is checked.
	Hazards() sm90.HazardChecks
	// Options says how to run a kernel.
	Options(k *driver.Kernel) sm90.Options
	// Launched is called for each launch that has run, before anything else happens on its device.
	Launched(o *driver.Outcome)
	// CopyRaced is given the races of a copy or a fill with work in other streams.
	CopyRaced(call string, races []sim.Finding)
	// Note tells the user of something that is no finding, such as why a call returned an error.
	Note(text string)
	// Failed tells the user that hopsim cannot do what the program asked.
	Failed(err error)
}

// MaxArguments is how many words of arguments a Call carries.
const MaxArguments = 16

// Call is one call of a function of the API.
type Call struct {
	Name string
	// Runtime is the major version of the runtime library that was called, or 0 for the driver's.
	Runtime int
	// Thread tells the program's threads apart, and Caller is the address that the call returns to.
	Thread, Caller uint64
	// Args holds the integer registers and stack slots, in order. Those past the function's own hold anything.
	Args [MaxArguments]uint64
}

// Reply is the end of a call.
type Reply struct {
	Value uint64
	// Callback, if it is not 0, is a function that the program must call with CallbackArgs, and end before its next call.
	Callback     uint64
	CallbackArgs [3]uint64
	// Stop is set if the program cannot go on, because it needs something that hopsim refuses.
	Stop bool
}

// Process is the state of CUDA in one process. It is for one goroutine at a time.
type Process struct {
	// OwnFiles is that of driver.Code, for every module.
	OwnFiles []string

	program  Program
	observer Observer
	preset   *sm90.Preset
	registry *Registry
	handlers map[string]handler

	// device is nil until a call needs it. It outlives a reset, so that no address is soon given out again.
	device *driver.Device
	// hostMemory watches the pages that copies and fills make.
	hostMemory hostmemory.Watcher
	// gpu holds all that a reset ends. It is nil until a call needs it.
	*gpu
	// contexts counts those that are alive, which here all share the one state.
	contexts   int
	threads    map[uint64]*thread
	strings    map[string]uint64
	lastHandle uint64
	// streamsMade numbers the streams, for findings.
	streamsMade int
	// driverFunctions is DriverFunctions, once one has been looked up. spares names those looked up that hopsim lacks.
	driverFunctions, spares []string

	// The call that is being answered.
	ctx   context.Context
	call  Call
	reply Reply
	// perThread is set if stream 0 is the calling thread's. streamHandle is the stream of a copy or a fill.
	perThread    bool
	streamHandle uint64
}

// gpu is what the API keeps about the device.
type gpu struct {
	// memory has the allocations that the program made, by address.
	memory map[uint64]*allocation
	// registered gives the end of each range of cudaHostRegister, by its start.
	registered map[uint64]uint64
	// hostBytes is how much of the allocations lies in the host's DRAM.
	hostBytes int64
	modules   map[uint64]*module
	functions map[uint64]*function
	streams   map[uint64]*stream
	events    map[uint64]*event
	// threadStreams has each thread's own default stream, once it has been used.
	threadStreams map[uint64]*driver.Stream
	limits        map[uint32]uint64
	// fault is the error of a kernel. It becomes sticky, and is seen, at the next call that waits for the device.
	fault  code
	sticky bool
	// output is what kernels have printed since the last such call.
	output []byte
}

// thread is what the runtime keeps for each thread of the program.
type thread struct {
	lastError   code
	captureMode int32
	// configurations holds those of the <<<...>>> launches whose arguments are being evaluated.
	configurations []launchConfig
}

// NewProcess returns a process that has made no call but those that filled the registry.
func NewProcess(program Program, observer Observer, preset *sm90.Preset, registry *Registry) *Process {
	p := &Process{
		program: program, observer: observer, preset: preset, registry: registry,
		threads: map[uint64]*thread{}, strings: map[string]uint64{}, lastHandle: firstHandle,
	}
	p.handlers = p.bind()
	return p
}

// The device's addresses lie where Linux puts nothing, so that no host pointer is taken for one of them, and so that
// managed memory can have the same address on both sides. Handles follow them.
const (
	deviceBase  = 0x2000_0000_0000
	firstHandle = 0x2100_0000_0000
)

func (p *Process) open() error {
	if p.gpu != nil {
		return nil
	}
	if p.device == nil {
		device, err := driver.New(p.preset)
		if err != nil {
			return err
		}
		device.Host, device.Chip.Memory().Base = p.program, deviceBase
		hazards := p.observer.Hazards()
		device.CheckOrder, device.Strict = hazards != sm90.HazardsUnchecked, hazards == sm90.HazardsStrict
		p.device = device
	}
	p.gpu = &gpu{
		memory: map[uint64]*allocation{}, registered: map[uint64]uint64{}, modules: map[uint64]*module{}, functions: map[uint64]*function{},
		streams: map[uint64]*stream{}, events: map[uint64]*event{}, threadStreams: map[uint64]*driver.Stream{}, limits: defaultLimits(),
	}
	return nil
}

func (p *Process) newHandle() uint64 {
	p.lastHandle += 16
	return p.lastHandle
}

func (p *Process) thread() *thread {
	if p.threads[p.call.Thread] == nil {
		p.threads[p.call.Thread] = &thread{}
	}
	return p.threads[p.call.Thread]
}

// Answer carries out a call.
func (p *Process) Answer(ctx context.Context, call Call) Reply {
	call.Name, p.perThread = strings.CutSuffix(call.Name, "_ptsz")
	p.ctx, p.call, p.reply, p.streamHandle = ctx, call, Reply{}, 0
	h, known := p.handlers[call.Name]
	var err error
	switch {
	case !known:
		err = p.refuseCall()
	case h.needsDevice:
		err = p.open()
		if err == nil && p.sticky {
			err = p.fault
		}
	}
	if err == nil {
		err = p.invoke(h)
	}
	if err != nil {
		status := p.report(err)
		p.reply.Value = uint64(status)
		if call.Runtime != 0 {
			p.thread().lastError = status
		}
	}
	return p.reply
}

// report tells the user what there is to say of a call's error, and gives its code.
func (p *Process) report(err error) code {
	if r, ok := errors.AsType[*rejection](err); ok {
		p.observer.Note(fmt.Sprintf("%s returns %s: %s", p.calledAs(), r.code.name(p.call.Runtime != 0), r.reason))
		return r.code
	}
	if c, ok := errors.AsType[code](err); ok {
		return c
	}
	if p.ctx.Err() == nil {
		p.observer.Failed(err)
	}
	p.reply.Stop = true
	return notSupported
}

// calledAs is the call's name as the program's source has it.
func (p *Process) calledAs() string {
	if p.call.Name == "__cudaLaunchKernel" {
		return "cudaLaunchKernel"
	}
	name, _ := splitVersion(p.call.Name)
	return name
}

// waitForDevice and waitFor are what a call does that waits for work. All work is done already, so they only note that
// whatever the program does next comes after it.
func (p *Process) waitForDevice() error {
	p.device.SynchronizeAll()
	return p.kernelError()
}

func (p *Process) waitFor(m driver.Moment) error {
	p.device.Synchronize(m)
	return p.kernelError()
}

// kernelError shows the program what its kernels printed, and the error of one that failed.
func (p *Process) kernelError() error {
	p.flushOutput()
	if p.fault != success {
		p.sticky = true
		return p.fault
	}
	return nil
}

func (p *Process) flushOutput() {
	if len(p.output) > 0 {
		p.program.Print(string(p.output))
		p.output = nil
	}
}

// Unprinted gives what kernels have printed and the program has not yet waited for.
func (p *Process) Unprinted() []byte {
	if p.gpu == nil {
		return nil
	}
	return p.output
}
