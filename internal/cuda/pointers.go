package cuda

import (
	"cmp"
	"errors"
	"fmt"
)

func (p *Process) pointerCalls() table {
	return table{
		"cudaHostGetDevicePointer cuMemHostGetDevicePointer_v2": p.hostDevicePointer,
		"cudaHostGetFlags cuMemHostGetFlags":                    p.hostFlags,
		"cudaPointerGetAttributes":                              p.pointerAttributes,
		"cuPointerGetAttribute":                                 p.pointerAttribute,
		"cuPointerGetAttributes":                                p.severalPointerAttributes,
		"cuMemGetAddressRange_v2":                               p.addressRange,
	}
}

func (p *Process) hostFlags(out, address uint64) error {
	// With unified addressing all pinned memory is mapped.
	const mapped = 2
	a := p.find(address)
	if a == nil || !a.onHost() {
		return invalidValue
	}
	return p.put32(out, int(a.flags|mapped))
}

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
	value, bytes, err := p.pointerValue(attribute, address)
	if err != nil {
		return err
	}
	return p.put(out, value, bytes)
}

// pointerValue gives a CUpointer_attribute. It gives the size of its C type even if the pointer does not have it.
func (p *Process) pointerValue(attribute int32, address uint64) (value uint64, bytes int, err error) {
	const context, memoryType, devicePointer, hostPointer, isManaged, ordinal, rangeStart, rangeSize = 1, 2, 3, 4, 8, 9, 11, 12
	switch attribute {
	case memoryType, isManaged, ordinal:
		bytes = 4
	case context, devicePointer, hostPointer, rangeStart, rangeSize:
		bytes = 8
	default:
		return 0, 0, refusal(fmt.Sprint(p.calledAs(), " with attribute ", attribute))
	}
	a := p.find(address)
	switch {
	case a == nil, attribute == hostPointer && !a.addressable():
		err = invalidValue
	case attribute == context:
		value = onlyContext
	case attribute == memoryType && a.onHost():
		value = typeHost
	case attribute == memoryType:
		value = typeDevice
	case attribute == devicePointer, attribute == hostPointer:
		value = address
	case attribute == isManaged:
		value = uint64(bit(a.kind == managed))
	case attribute == rangeStart:
		value = a.Address
	case attribute == rangeSize:
		value = uint64(a.Bytes)
	}
	return value, bytes, err
}

// severalPointerAttributes is unlike pointerAttribute in that it gives 0 for what a pointer does not have.
func (p *Process) severalPointerAttributes(count uint32, attributes, outs, address uint64) error {
	for i := range uint64(count) {
		var attribute int32
		var out uint64
		if err := cmp.Or(p.load(attributes+4*i, &attribute), p.load(outs+8*i, &out)); err != nil {
			return err
		}
		value, bytes, err := p.pointerValue(attribute, address)
		if err != nil && !errors.Is(err, invalidValue) {
			return err
		}
		if err := p.put(out, value, bytes); err != nil {
			return err
		}
	}
	return nil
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
