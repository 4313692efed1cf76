package cuda

import (
	"maps"
	"slices"
)

// allocationAlign is the multiple at which an allocation of the device must start.
const allocationAlign = 256

// register lets kernels use a range of the program's own memory.
func (p *Process) register(address, bytes uint64) error {
	if bytes == 0 || bytes > uint64(p.totalBytes()) {
		return invalidValue
	}
	if a := p.find(address); a != nil && a.kind != registered {
		return invalidValue
	}
	var probe [1]byte
	if p.program.Read(probe[:], address) != nil || p.program.Read(probe[:], address+bytes-1) != nil {
		return reject(invalidValue, "the %d bytes at %#x are not host memory that the program can read", bytes, address)
	}
	for start, end := range p.registered {
		if address < end && start < address+bytes {
			return alreadyRegistered
		}
	}
	p.registered[address] = address + bytes
	if p.coverRegistered() != nil {
		delete(p.registered, address)
		return outOfMemory
	}
	return nil
}

func (p *Process) unregister(address uint64) error {
	if p.registered[address] == 0 {
		return notRegistered
	}
	delete(p.registered, address)
	return p.coverRegistered()
}

// coverRegistered makes the allocations agree with the registered ranges. Ranges share an allocation where one starts
// too soon after another to have its own, as neighbours from malloc do. The contents stay in the program throughout.
func (p *Process) coverRegistered() error {
	ends := map[uint64]uint64{}
	var last uint64
	for _, address := range slices.Sorted(maps.Keys(p.registered)) {
		if start := address / allocationAlign * allocationAlign; start >= ends[last] {
			last = start
		}
		ends[last] = p.registered[address]
	}
	for _, a := range p.allocations() {
		switch {
		case a.kind != registered:
		case ends[a.Address] == a.Address+uint64(a.Bytes):
			delete(ends, a.Address)
		default:
			p.release(a)
		}
	}
	for _, start := range slices.Sorted(maps.Keys(ends)) {
		a, err := p.device.AllocAt("", start, int64(ends[start]-start), nil)
		if err != nil {
			return err
		}
		p.track(a, registered).Mirror(start)
	}
	return nil
}
