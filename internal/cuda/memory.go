package cuda

import (
	"cmp"
	"fmt"
	"maps"
	"math/bits"
	"slices"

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
	// flags are those of cudaHostAlloc.
	flags uint32
}

func (p *Process) memoryCalls() table {
	allocator := func(kind memoryKind) func(out, bytes uint64) error {
		return func(out, bytes uint64) error { return p.malloc(kind, out, bytes, 0) }
	}
	return table{
		"cudaMalloc cuMemAlloc_v2 cudaMallocFromPoolAsync cuMemAllocFromPoolAsync": allocator(onDevice),
		"cudaMallocAsync cuMemAllocAsync":                                          inStream{allocator(onDevice)},
		"cudaMallocManaged cuMemAllocManaged":                                      p.mallocManaged,
		"cudaMallocHost cuMemAllocHost_v2":                                         allocator(pinned),
		"cudaHostAlloc cuMemHostAlloc":                                             p.hostAlloc,
		"cudaMallocPitch cuMemAllocPitch_v2":                                       p.mallocPitch,
		"cudaMalloc3D":                                                             p.malloc3D,
		"cudaFree cuMemFree_v2":                                                    func(at uint64) error { return cmp.Or(p.free(at, false), p.waitForDevice()) },
		"cudaFreeHost cuMemFreeHost":                                               func(at uint64) error { return cmp.Or(p.free(at, true), p.waitForDevice()) },
		"cudaFreeAsync cuMemFreeAsync":                                             inStream{func(at uint64) error { return p.free(at, false) }},
		"cudaHostRegister cuMemHostRegister_v2":                                    p.register,
		"cudaHostUnregister cuMemHostUnregister":                                   p.unregister,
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

func (p *Process) freeBytes() int64 { return max(p.totalBytes()-(p.device.UsedBytes()-p.hostBytes), 0) }

// allocations lists those that the program made, by address.
func (p *Process) allocations() []*allocation {
	return slices.SortedFunc(maps.Values(p.memory), func(a, b *allocation) int { return cmp.Compare(a.Address, b.Address) })
}

// allocate makes memory of any kind but registered. It does not yet lie in the program.
func (p *Process) allocate(kind memoryKind, bytes uint64) (*allocation, error) {
	if free := p.freeBytes(); bytes > uint64(free) && kind != pinned {
		return nil, reject(outOfMemory, "%d bytes were asked for, and %s has %d free", bytes, p.preset.Name, free)
	}
	a, err := p.device.Alloc("", int64(min(bytes, maxSpanBytes)), nil)
	if err != nil {
		return nil, outOfMemory
	}
	return p.track(a, kind), nil
}

func (p *Process) track(a *driver.Allocation, kind memoryKind) *allocation {
	a.Name = fmt.Sprintf("the allocation at %#x", a.Address)
	p.memory[a.Address] = &allocation{Allocation: a, kind: kind}
	if p.memory[a.Address].onHost() {
		p.hostBytes += a.Bytes
	}
	return p.memory[a.Address]
}

func (p *Process) mallocManaged(out, bytes uint64, flags uint32) error {
	const attachGlobal, attachHost = 1, 2
	if flags != attachGlobal && flags != attachHost {
		return reject(invalidValue, "the flags are %d; they must be cudaMemAttachGlobal or cudaMemAttachHost", flags)
	}
	return p.malloc(managed, out, bytes, 0)
}

func (p *Process) hostAlloc(out, bytes uint64, flags uint32) error {
	const portableMappedWriteCombined = 7
	if flags&^portableMappedWriteCombined != 0 {
		return invalidValue
	}
	return p.malloc(pinned, out, bytes, flags)
}

func (p *Process) malloc(kind memoryKind, out, bytes uint64, flags uint32) error {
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
	if kind == onDevice {
		// The host can write the other kinds with no call, so which of their bytes are written is not known.
		a.MarkUnwritten()
		return p.put64(out, a.Address)
	}
	if p.program.Map(a.Address, a.Bytes) != nil {
		p.release(a)
		return outOfMemory
	}
	a.Mirror(a.Address)
	a.flags = flags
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
	return p.malloc(onDevice, out, product(pitchOf(widthBytes), height), 0)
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
	return p.malloc(onDevice, out, product(product(pitchOf(e.Bytes), e.Rows), e.Slices), 0)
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
	}
	p.release(a)
	return nil
}

func (p *Process) release(a *allocation) {
	if a.HostAddress == a.Address && a.kind != registered {
		p.program.Unmap(a.Address, a.Bytes)
	}
	if a.onHost() {
		p.hostBytes -= a.Bytes
	}
	delete(p.memory, a.Address)
	p.device.Free(a.Allocation)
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
		return &allocation{Allocation: a, kind: managed} // a __managed__ variable
	}
	return &allocation{Allocation: a, kind: onDevice}
}

// onHost reports whether the memory is in the host's DRAM.
func (a *allocation) onHost() bool { return a == nil || a.kind == pinned || a.kind == registered }

// addressable reports whether the host can use the memory's address too.
func (a *allocation) addressable() bool { return a.onHost() || a.kind == managed }

func bit(set bool) int {
	if set {
		return 1
	}
	return 0
}
