package cuda

import (
	"cmp"
	"fmt"
	"math/bits"

	"github.com/hopsim/hopsim/internal/driver"
)

// memoryKind says how an allocation was made.
type memoryKind int

const (
	onDevice memoryKind = iota
	// managed and pinned memory lie in the program, at the device's address.
	managed
	pinned
	// registered memory is the program's own, at its own address.
	registered
	// mirrored memory counts as the device's, but lies elsewhere in the program. See hopsimMirror.
	mirrored
)

type allocation struct {
	*driver.Allocation
	kind memoryKind
}

// registerBytes is the unit in which host memory is registered.
const registerBytes = 256

func (p *Process) memoryCalls() table {
	allocator := func(kind memoryKind) func(out, bytes uint64) error {
		return func(out, bytes uint64) error { return p.malloc(kind, out, bytes) }
	}
	return table{
		"cudaMalloc cudaMallocAsync cudaMallocFromPoolAsync cuMemAlloc_v2 cuMemAllocAsync cuMemAllocFromPoolAsync": allocator(onDevice),
		"cudaMallocManaged cuMemAllocManaged":                           allocator(managed),
		"cudaMallocHost cudaHostAlloc cuMemAllocHost_v2 cuMemHostAlloc": allocator(pinned),
		"cudaMallocPitch cuMemAllocPitch_v2":                            p.mallocPitch,
		"cudaMalloc3D":                                                  p.malloc3D,
		"cudaFree cuMemFree_v2":                                         func(at uint64) error { return cmp.Or(p.free(at, false), p.synchronize()) },
		"cudaFreeHost cuMemFreeHost":                                    func(at uint64) error { return cmp.Or(p.free(at, true), p.synchronize()) },
		"cudaFreeAsync cuMemFreeAsync":                                  func(at uint64) error { return p.free(at, false) },
		"cudaHostRegister cuMemHostRegister_v2":                         p.register,
		"cudaHostUnregister cuMemHostUnregister":                        p.unregister,
		"cudaHostGetDevicePointer cuMemHostGetDevicePointer_v2":         p.hostDevicePointer,
		"cudaPointerGetAttributes":                                      p.pointerAttributes,
		"cuPointerGetAttribute":                                         p.pointerAttribute,
		"cuMemGetAddressRange_v2":                                       p.addressRange,
		"cudaDeviceGetDefaultMemPool cudaDeviceGetMemPool cuDeviceGetDefaultMemPool cuDeviceGetMemPool cudaMemPoolCreate cuMemPoolCreate": func(out uint64) error {
			return p.put64(out, p.newHandle())
		},
		// A pool caches nothing, and managed memory is always where it is needed.
		"cudaMemPoolSetAttribute cudaMemPoolTrimTo cudaMemPoolDestroy cudaDeviceSetMemPool":                                   succeed,
		"cuMemPoolSetAttribute cuMemPoolTrimTo cuMemPoolDestroy cuDeviceSetMemPool":                                           succeed,
		"cudaMemPrefetchAsync cudaMemPrefetchAsync_v2 cudaMemAdvise cudaMemAdvise_v2":                                         succeed,
		"cuMemPrefetchAsync cuMemPrefetchAsync_v2 cuMemAdvise cuMemAdvise_v2 cudaStreamAttachMemAsync cuStreamAttachMemAsync": succeed,
	}
}

// allocate makes memory of any kind but registered. It does not yet lie in the program.
func (p *Process) allocate(kind memoryKind, bytes uint64) (*allocation, error) {
	if free := max(p.totalBytes()-p.device.UsedBytes(), 0); bytes > uint64(free) {
		return nil, reject(outOfMemory, "%d bytes were asked for, and %s has %d free", bytes, p.preset.Name, free)
	}
	a, err := p.device.Alloc("", int64(bytes), nil)
	if err != nil {
		return nil, outOfMemory
	}
	return p.track(a, kind), nil
}

func (p *Process) track(a *driver.Allocation, kind memoryKind) *allocation {
	a.Name = fmt.Sprintf("the allocation at %#x", a.Address)
	p.memory[a.Address] = &allocation{a, kind}
	return p.memory[a.Address]
}

func (p *Process) malloc(kind memoryKind, out, bytes uint64) error {
	switch {
	case out == 0, bytes == 0 && p.call.Runtime == 0:
		return invalidValue
	case bytes == 0:
		return p.put64(out, 0)
	}
	a, err := p.allocate(kind, bytes)
	if err != nil {
		return err
	}
	if kind != onDevice {
		if p.program.Map(a.Address, a.Bytes) != nil {
			p.release(a)
			return outOfMemory
		}
		a.Mirror(a.Address)
	}
	return p.put64(out, a.Address)
}

func pitchOf(widthBytes uint64) uint64 {
	const unit = 512
	return (min(widthBytes, 1<<62) + unit - 1) / unit * unit
}

// product saturates, so that an absurd size stays absurd.
func product(a, b uint64) uint64 {
	if high, low := bits.Mul64(a, b); high == 0 {
		return low
	}
	return 1<<64 - 1
}

func (p *Process) mallocPitch(out, pitch, widthBytes, height uint64) error {
	if err := p.put64(pitch, pitchOf(widthBytes)); err != nil {
		return err
	}
	return p.malloc(onDevice, out, product(pitchOf(widthBytes), height))
}

// pitchedPointer is cudaPitchedPtr, and extent is cudaExtent or cudaPos, whose first member counts bytes.
type (
	pitchedPointer struct{ Address, PitchBytes, Width, Height uint64 }
	extent         struct{ Bytes, Rows, Slices uint64 }
)

// malloc3D takes its extent by address; the stand-in sees to that.
func (p *Process) malloc3D(out, extentAddress uint64) error {
	var e extent
	if err := p.load(extentAddress, &e); err != nil {
		return err
	}
	if err := p.store(out, pitchedPointer{0, pitchOf(e.Bytes), e.Bytes, e.Rows}); err != nil {
		return err
	}
	return p.malloc(onDevice, out, product(product(pitchOf(e.Bytes), e.Rows), e.Slices))
}

func (p *Process) free(address uint64, host bool) error {
	a := p.memory[address]
	switch {
	case address == 0:
		return nil
	case a == nil || a.kind == registered:
		return reject(invalidValue, "no allocation starts at %#x; it may have been freed already", address)
	case host != (a.kind == pinned):
		return reject(invalidValue, "memory from cudaMallocHost is freed by cudaFreeHost, and all other by cudaFree")
	case a.kind == managed || a.kind == pinned:
		p.program.Unmap(a.Address, a.Bytes)
	}
	p.release(a)
	return nil
}

func (p *Process) release(a *allocation) {
	delete(p.memory, a.Address)
	p.device.Free(a.Allocation)
}

func (p *Process) register(address, bytes uint64) error {
	start := address / registerBytes * registerBytes
	if bytes == 0 || bytes > uint64(p.totalBytes()) || p.program.Read(make([]byte, 1), address+bytes-1) != nil {
		return invalidValue
	}
	a, err := p.device.AllocAt("", max(start, registerBytes), int64(address+bytes-start), nil)
	if err != nil {
		return alreadyRegistered
	}
	p.track(a, registered).Mirror(start)
	return nil
}

func (p *Process) unregister(address uint64) error {
	a := p.memory[address/registerBytes*registerBytes]
	if a == nil || a.kind != registered {
		return notRegistered
	}
	p.release(a)
	return nil
}

// find gives the allocation that holds the byte at an address, or nil.
func (p *Process) find(address uint64) *allocation {
	a := p.device.Find(address)
	switch {
	case a == nil || !a.Holds(address, 1):
		return nil
	case p.memory[a.Address] != nil:
		return p.memory[a.Address]
	case a.HostAddress != 0:
		return &allocation{a, managed} // a __managed__ variable
	}
	return &allocation{a, onDevice}
}

// onHost reports whether the memory is in the host's DRAM.
func (a *allocation) onHost() bool { return a == nil || a.kind == pinned || a.kind == registered }

// addressable reports whether the host can use the memory's address too.
func (a *allocation) addressable() bool { return a.onHost() || a.kind == managed }

func (p *Process) hostDevicePointer(out, address uint64) error {
	if a := p.find(address); a == nil || !a.addressable() {
		return invalidValue
	}
	return p.put64(out, address)
}

// The values of cudaMemoryType. CUmemorytype has the same for the host and the device.
const (
	typeUnregistered = 0
	typeHost         = 1
	typeDevice       = 2
	typeManaged      = 3
)

func (p *Process) pointerAttributes(out, address uint64) error {
	const noDevice = -2
	attributes := struct {
		Type, Device               int32
		DevicePointer, HostPointer uint64
	}{typeDevice, 0, address, address}
	switch a := p.find(address); {
	case a == nil:
		attributes.Type, attributes.Device, attributes.DevicePointer = typeUnregistered, noDevice, 0
	case a.onHost():
		attributes.Type = typeHost
	case a.kind == managed:
		attributes.Type = typeManaged
	default:
		attributes.HostPointer = 0
	}
	return p.store(out, attributes)
}

func (p *Process) pointerAttribute(out uint64, attribute int32, address uint64) error {
	const context, memoryType, devicePointer, hostPointer, isManaged, ordinal, rangeStart, rangeSize = 1, 2, 3, 4, 8, 9, 11, 12
	a := p.find(address)
	switch {
	case a == nil, attribute == hostPointer && !a.addressable():
		return invalidValue
	case attribute == context:
		return p.put64(out, onlyContext)
	case attribute == memoryType && a.onHost():
		return p.put32(out, typeHost)
	case attribute == memoryType:
		return p.put32(out, typeDevice)
	case attribute == devicePointer, attribute == hostPointer:
		return p.put64(out, address)
	case attribute == isManaged:
		return p.put32(out, bit(a.kind == managed))
	case attribute == ordinal:
		return p.put32(out, 0)
	case attribute == rangeStart:
		return p.put64(out, a.Address)
	case attribute == rangeSize:
		return p.put64(out, uint64(a.Bytes))
	}
	return refusal(fmt.Sprint("cuPointerGetAttribute with attribute ", attribute))
}

func (p *Process) addressRange(base, bytes, address uint64) error {
	a := p.find(address)
	if a == nil {
		return notFound
	}
	p.putOptional(base, a.Address, 8)
	p.putOptional(bytes, uint64(a.Bytes), 8)
	return nil
}

func bit(set bool) int {
	if set {
		return 1
	}
	return 0
}
