package cuda

import (
	"cmp"
	"encoding/binary"
	"math/bits"
)

// direction is a cudaMemcpyKind.
type direction uint32

const (
	hostToHost direction = iota
	hostToDevice
	deviceToHost
	deviceToDevice
	inferred
)

func (p *Process) copyCalls() table {
	// waiting makes the synchronous form of a call.
	waiting := func(err error) error { return cmp.Or(err, p.kernelError()) }
	directed := func(d direction) func(dst, src, bytes uint64) error {
		return func(dst, src, bytes uint64) error { return p.copy1D(dst, src, bytes, d) }
	}
	directedWaiting := func(d direction) func(dst, src, bytes uint64) error {
		return func(dst, src, bytes uint64) error { return waiting(p.copy1D(dst, src, bytes, d)) }
	}
	set1D := func(size uint64) func(dst uint64, value uint32, count uint64) error {
		return func(dst uint64, value uint32, count uint64) error {
			return p.set(rows{address: dst}, extent{product(count, size), 1, 1}, patternOf(value, size))
		}
	}
	set2D := func(size uint64) func(dst, pitch uint64, value uint32, width, height uint64) error {
		return func(dst, pitch uint64, value uint32, width, height uint64) error {
			return p.set(rows{address: dst, pitchBytes: pitch}, extent{product(width, size), height, 1}, patternOf(value, size))
		}
	}
	return table{
		"cudaMemcpy":           func(dst, src, bytes uint64, d direction) error { return waiting(p.copy1D(dst, src, bytes, d)) },
		"cudaMemcpyAsync":      inStream{p.copy1D},
		"cuMemcpy":             directedWaiting(inferred),
		"cuMemcpyHtoD_v2":      directedWaiting(hostToDevice),
		"cuMemcpyDtoH_v2":      directedWaiting(deviceToHost),
		"cuMemcpyDtoD_v2":      directed(deviceToDevice),
		"cuMemcpyDtoDAsync_v2": inStream{directed(deviceToDevice)},
		"cuMemcpyAsync":        inStream{directed(inferred)},
		"cuMemcpyHtoDAsync_v2": inStream{directed(hostToDevice)},
		"cuMemcpyDtoHAsync_v2": inStream{directed(deviceToHost)},
		"cudaMemcpyPeer":       p.copyPeer,
		"cudaMemcpyPeerAsync":  inStream{p.copyPeer},
		"cudaMemcpyBatchAsync cuMemcpyBatchAsync cuMemcpyBatchAsync_v2": p.copyBatch,
		"cudaMemcpy2D": func(dst, dstPitch, src, srcPitch, width, height uint64, d direction) error {
			return waiting(p.copy2D(dst, dstPitch, src, srcPitch, width, height, d))
		},
		"cudaMemcpy2DAsync":                    inStream{p.copy2D},
		"cuMemcpy2D_v2 cuMemcpy2DUnaligned_v2": func(at uint64) error { return waiting(p.driverCopy2D(at)) },
		"cuMemcpy2DAsync_v2":                   inStream{p.driverCopy2D},
		"cudaMemcpy3D":                         func(at uint64) error { return waiting(p.copy3D(at)) },
		"cudaMemcpy3DAsync":                    inStream{p.copy3D},
		"cuMemcpy3D_v2":                        func(at uint64) error { return waiting(p.driverCopy3D(at)) },
		"cuMemcpy3DAsync_v2":                   inStream{p.driverCopy3D},
		"cudaMemcpyToSymbol": func(symbol, src, bytes, offset uint64, d direction) error {
			return waiting(p.copyToSymbol(symbol, src, bytes, offset, d))
		},
		"cudaMemcpyFromSymbol": func(dst, symbol, bytes, offset uint64, d direction) error {
			return waiting(p.copyFromSymbol(dst, symbol, bytes, offset, d))
		},
		"cudaMemcpyToSymbolAsync":   inStream{p.copyToSymbol},
		"cudaMemcpyFromSymbolAsync": inStream{p.copyFromSymbol},

		"cudaMemset cuMemsetD8_v2":            set1D(1),
		"cudaMemsetAsync cuMemsetD8Async":     inStream{set1D(1)},
		"cuMemsetD16_v2":                      set1D(2),
		"cuMemsetD16Async":                    inStream{set1D(2)},
		"cuMemsetD32_v2":                      set1D(4),
		"cuMemsetD32Async":                    inStream{set1D(4)},
		"cudaMemset2D cuMemsetD2D8_v2":        set2D(1),
		"cudaMemset2DAsync cuMemsetD2D8Async": inStream{set2D(1)},
		"cuMemsetD2D16_v2":                    set2D(2),
		"cuMemsetD2D16Async":                  inStream{set2D(2)},
		"cuMemsetD2D32_v2":                    set2D(4),
		"cuMemsetD2D32Async":                  inStream{set2D(4)},
		"cudaMemset3D":                        p.set3D,
		"cudaMemset3DAsync":                   inStream{p.set3D},
	}
}

func patternOf(value uint32, bytes uint64) []byte {
	return binary.LittleEndian.AppendUint32(nil, value)[:bytes]
}

func (p *Process) copy1D(dst, src, bytes uint64, d direction) error {
	return p.copy(rows{address: dst}, rows{address: src}, extent{bytes, 1, 1}, d)
}

func (p *Process) copyPeer(dst uint64, dstDevice int32, src uint64, srcDevice int32, bytes uint64) error {
	if err := cmp.Or(checkDevice(dstDevice), checkDevice(srcDevice)); err != nil {
		return err
	}
	return p.copy1D(dst, src, bytes, deviceToDevice)
}

func (p *Process) copy2D(dst, dstPitch, src, srcPitch, widthBytes, height uint64, d direction) error {
	return p.copy(rows{address: dst, pitchBytes: dstPitch}, rows{address: src, pitchBytes: srcPitch}, extent{widthBytes, height, 1}, d)
}

func (p *Process) copyBatch(dsts, srcs, sizes, count, _, _, _, stream, streamIn12 uint64) error {
	// CUDA 12 has one more parameter before the stream.
	if p.call.Runtime == 12 || p.call.Name == "cuMemcpyBatchAsync" {
		stream = streamIn12
	}
	if err := p.checkStream(stream); err != nil {
		return err
	}
	p.streamHandle = stream
	for i := range count {
		var dst, src, bytes uint64
		if err := cmp.Or(p.load(dsts+8*i, &dst), p.load(srcs+8*i, &src), p.load(sizes+8*i, &bytes)); err != nil {
			return err
		}
		if err := p.copy1D(dst, src, bytes, inferred); err != nil {
			return err
		}
	}
	return nil
}

// at gives the rows that start at a position.
func (pointer pitchedPointer) at(position extent) rows {
	r := rows{pitchBytes: pointer.PitchBytes, sliceBytes: pointer.PitchBytes * pointer.Height}
	r.address = pointer.Address + position.Bytes + position.Rows*r.pitchBytes + position.Slices*r.sliceBytes
	return r
}

func (p *Process) copy3D(parameters uint64) error {
	type side struct {
		Array    uint64
		Position extent
		Pointer  pitchedPointer
	}
	var c struct {
		Src, Dst  side
		Extent    extent
		Direction direction
	}
	if err := p.load(parameters, &c); err != nil {
		return err
	}
	if c.Src.Array != 0 || c.Dst.Array != 0 {
		return invalidValue // No call has made an array.
	}
	return p.copy(c.Dst.Pointer.at(c.Dst.Position), c.Src.Pointer.at(c.Src.Position), c.Extent, c.Direction)
}

// driverPointer is the part of CUDA_MEMCPY2D and CUDA_MEMCPY3D that says where one side lies.
type driverPointer struct {
	MemoryType, _       uint32
	Host, Device, Array uint64
}

func (d driverPointer) address() uint64 {
	if d.MemoryType == typeHost {
		return d.Host
	}
	return d.Device
}

func (p *Process) driverCopy2D(parameters uint64) error {
	type side struct {
		XBytes, Y  uint64
		Pointer    driverPointer
		PitchBytes uint64
	}
	var c struct {
		Src, Dst           side
		WidthBytes, Height uint64
	}
	if err := p.load(parameters, &c); err != nil {
		return err
	}
	start := func(s side) uint64 { return s.Pointer.address() + s.XBytes + s.Y*s.PitchBytes }
	return p.copy2D(start(c.Dst), c.Dst.PitchBytes, start(c.Src), c.Src.PitchBytes, c.WidthBytes, c.Height, inferred)
}

func (p *Process) driverCopy3D(parameters uint64) error {
	type side struct {
		Position              extent
		_                     uint64
		Pointer               driverPointer
		_, PitchBytes, Height uint64
	}
	var c struct {
		Src, Dst side
		Extent   extent
	}
	if err := p.load(parameters, &c); err != nil {
		return err
	}
	rowsOf := func(s side) rows {
		return pitchedPointer{Address: s.Pointer.address(), PitchBytes: s.PitchBytes, Height: s.Height}.at(s.Position)
	}
	return p.copy(rowsOf(c.Dst), rowsOf(c.Src), c.Extent, inferred)
}

// set3D takes its structs by address; the stand-in sees to that.
func (p *Process) set3D(pointerAddress uint64, value uint32, extentAddress uint64) error {
	var pointer pitchedPointer
	var e extent
	if err := cmp.Or(p.load(pointerAddress, &pointer), p.load(extentAddress, &e)); err != nil {
		return err
	}
	return p.set(pointer.at(extent{}), e, patternOf(value, 1))
}

func (p *Process) copyToSymbol(symbol, src, bytes, offset uint64, d direction) error {
	if d == hostToHost || d == deviceToHost {
		return invalidDirection
	}
	dst, err := p.symbolRange(symbol, bytes, offset)
	if err != nil {
		return err
	}
	return p.copy1D(dst, src, bytes, d)
}

func (p *Process) copyFromSymbol(dst, symbol, bytes, offset uint64, d direction) error {
	if d == hostToHost || d == hostToDevice {
		return invalidDirection
	}
	src, err := p.symbolRange(symbol, bytes, offset)
	if err != nil {
		return err
	}
	return p.copy1D(dst, src, bytes, d)
}

func (p *Process) symbolRange(symbol, bytes, offset uint64) (address uint64, err error) {
	v, err := p.symbol(symbol)
	if err != nil {
		return 0, err
	}
	if end, carry := bits.Add64(offset, bytes, 0); carry != 0 || end > uint64(v.Bytes) {
		return 0, reject(invalidValue, "%d bytes at byte %d of %s run past its %d bytes", bytes, offset, v.Name, v.Bytes)
	}
	return v.Address + offset, nil
}
